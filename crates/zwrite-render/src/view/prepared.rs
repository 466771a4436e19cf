//! What all the views of one call share: each shape's tree, and the normals and textures that its outputs need.

use std::sync::Arc;

use strum::VariantArray;
use zwrite_core::parallel;
use zwrite_raster::{Bvh, Groups, PrimitiveId};
use zwrite_scene::{AlphaMode, Attribute, Finish, Material, Mipmaps, Shape, Slot, Texture};

use crate::request::frame::Stats;
use crate::request::options::Options;
use crate::request::output::Output;
use crate::snapshot::Snapshot;

/// A mesh with more triangles is prepared on all threads. Smaller ones get a thread each.
const LARGE_MESH: usize = 50_000;

/// The groups that triangles are drawn in, by their material.
pub(crate) mod group {
    pub(crate) const SOLID: u8 = 1;
    pub(crate) const CUT_OUT: u8 = 2;
    /// Blended, with the default depth state.
    pub(crate) const BLENDED: u8 = 4;
    /// Opaque or cut out, with a depth state of its own.
    pub(crate) const STATEFUL: u8 = 8;
    pub(crate) const STATEFUL_BLENDED: u8 = 16;
    pub(crate) const ALL: u8 = 31;
}

fn group_of(material: &Material, options: &Options) -> u8 {
    match (material.finish().has_default_depth(), material.finish().alpha_mode) {
        _ if options.solid => group::SOLID,
        (true, AlphaMode::Opaque) => group::SOLID,
        (true, AlphaMode::Mask) => group::CUT_OUT,
        (true, AlphaMode::Blend) => group::BLENDED,
        (false, AlphaMode::Blend) => group::STATEFUL_BLENDED,
        (false, _) => group::STATEFUL,
    }
}

/// One distinct shape.
pub(crate) struct PreparedMesh<'a> {
    pub shape: &'a Shape,
    pub bvh: Arc<Bvh>,
    pub groups: Groups<'a>,
    pub normals: Option<Arc<Attribute>>,
    /// By material and then by slot; empty if no output needs any.
    pub textures: Vec<[Option<Arc<Mipmaps>>; 5]>,
}

pub(crate) struct Prepared<'a> {
    pub snapshot: &'a Snapshot,
    pub looks: Vec<PreparedMesh<'a>>,
    /// The groups that any shape has.
    pub groups: u8,
    /// Whether any material with a depth state of its own writes depth.
    pub stateful_writers: bool,
    /// The counts that are the same for every view.
    pub counts: Stats,
    /// Each light's projected texture.
    pub light_textures: Vec<Option<Arc<Mipmaps>>>,
    pub warnings: Vec<String>,
}

/// What `quick` gives for each shape or, failing that, what `make` does, shared among threads one way or the other.
fn each_shape<R: Send>(
    snapshot: &Snapshot,
    quick: impl Fn(&Shape, usize) -> Option<R>,
    make: impl Fn(&Shape, usize) -> R + Sync,
) -> Vec<R> {
    let mut made: Vec<_> = snapshot.shapes.iter().map(|(shape, uses)| quick(shape, *uses)).collect();
    let small = snapshot
        .shapes
        .iter()
        .zip(&mut made)
        .filter(|(shape, made)| made.is_none() && shape.0.geometry().len() < LARGE_MESH);
    parallel::for_each(small.collect::<Vec<_>>(), |((shape, uses), made)| *made = Some(make(shape, *uses)));
    snapshot.shapes.iter().zip(made).map(|((shape, uses), made)| made.unwrap_or_else(|| make(shape, *uses))).collect()
}

impl<'a> Prepared<'a> {
    pub(crate) fn new(snapshot: &'a Snapshot, views: usize, outputs: &[Output], options: &Options) -> Self {
        let lit = outputs.contains(&Output::Color);
        let (colored, smooth) = (
            lit || outputs.contains(&Output::Albedo),
            lit && !options.unlit || outputs.contains(&Output::ShadingNormal),
        );
        let draws = views * if lit { options.samples() } else { 1 };
        let trees = each_shape(
            snapshot,
            |shape, uses| shape.geometry().ready_bvh(uses * draws),
            |shape, uses| shape.geometry().bvh(uses * draws),
        );
        let normals = each_shape(
            snapshot,
            |shape, _| if smooth { shape.ready_normals() } else { Some(None) },
            |shape, _| shape.shading_normals(),
        );

        let needs = |material: &Material, slot: Slot| match slot {
            Slot::Color => colored || material.finish().alpha_mode == AlphaMode::Mask && !options.solid,
            Slot::Normal => smooth,
            _ => lit && !options.unlit && !material.finish().unlit,
        };
        let texture = |material: &'a Material, slot: Slot| {
            Some((&material.map(slot).filter(|_| needs(material, slot))?.texture, slot.is_srgb()))
        };
        let projected = || {
            snapshot.lighting.lights.iter().map(|light| light.texture().filter(|_| lit).map(|texture| (texture, true)))
        };
        let materials = snapshot.shapes.iter().flat_map(|(shape, _)| &shape.surface().materials);
        let wanted = materials
            .flat_map(|material| Slot::VARIANTS.iter().map(move |&slot| texture(material, slot)))
            .chain(projected());
        let mut undecoded: Vec<(&Texture, bool)> =
            wanted.flatten().filter(|(texture, srgb)| !texture.is_decoded(*srgb)).collect();
        undecoded.sort_by_key(|(texture, srgb)| (texture.identity(), *srgb));
        undecoded.dedup_by_key(|(texture, srgb)| (texture.identity(), *srgb));
        let mut warnings: Vec<_> = parallel::map(undecoded, |(texture, srgb)| texture.mipmaps(srgb).err().flatten())
            .into_iter()
            .flatten()
            .collect();
        warnings.sort();
        let levels = |wanted: Option<(&Texture, bool)>| wanted.and_then(|(texture, srgb)| texture.mipmaps(srgb).ok());

        let (mut counts, mut looks) = (Stats::default(), Vec::with_capacity(trees.len()));
        for (((shape, uses), bvh), normals) in snapshot.shapes.iter().zip(trees).zip(normals) {
            counts.triangles += (shape.faces().len() * uses) as u64;
            counts.skipped += (bvh.skipped() * uses) as u64;
            let surface = shape.surface();
            let traits =
                surface.materials.iter().map(|material| (group_of(material, options), !material.finish().double_sided));
            let groups = Groups::new(surface.face_materials.as_deref().map(Vec::as_slice), traits);
            let textured = surface
                .materials
                .iter()
                .filter(|_| colored || smooth || groups.present & (group::CUT_OUT | group::STATEFUL) != 0);
            let textures = textured
                .map(|material| std::array::from_fn(|slot| levels(texture(material, Slot::VARIANTS[slot]))))
                .collect();
            looks.push(PreparedMesh { shape, bvh, groups, normals, textures });
        }
        let groups = looks.iter().fold(0, |groups, look| groups | look.groups.present);
        let mut finishes =
            looks.iter().flat_map(|look| &look.shape.surface().materials).map(|material| material.finish());
        let stateful_writers =
            groups >= group::STATEFUL && finishes.any(|finish| !finish.has_default_depth() && finish.writes_depth());
        Self {
            snapshot,
            looks,
            groups,
            stateful_writers,
            counts,
            light_textures: projected().map(levels).collect(),
            warnings,
        }
    }

    /// The material of a triangle.
    #[inline(always)]
    pub(crate) fn finish(&self, source: PrimitiveId) -> &Finish {
        let surface = self.look(source.instance()).shape.surface();
        surface.materials[surface.material_of(source.triangle())].finish()
    }

    /// One object's shape.
    #[inline(always)]
    pub(crate) fn look(&self, object: usize) -> &PreparedMesh<'a> {
        &self.looks[self.snapshot.shape_of[object] as usize]
    }
}
