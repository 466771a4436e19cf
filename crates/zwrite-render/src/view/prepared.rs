//! What all the views of one call share: each shape's BVH, and the normals and textures that its outputs need.

use std::sync::Arc;
use std::time::Instant;

use glam::DAffine3;
use strum::VariantArray;
use zwrite_core::geometry::Style;
use zwrite_core::parallel;
use zwrite_raster::{Bvh, Groups, PrimitiveId};
use zwrite_scene::{AlphaMode, Attribute, Finish, Material, Mipmaps, Shape, Slot, Texture};

use crate::request::frame::Stats;
use crate::request::options::Options;
use crate::request::output::Output;
use crate::resources::bvhs::MeshBvh;
use crate::snapshot::Snapshot;
use crate::snapshot::instance_bvh::InstanceBvh;

/// After drawing, a call may spend this share of that time on refining BVHs.
const REFINING_SHARE: f64 = 0.6;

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
    /// Opaque, but only in colour. It is not among [`ALL`].
    pub(crate) const SKY: u8 = 32;
    /// The groups that the geometry outputs and depth peeling treat as opaque.
    pub(crate) const SOLID_OR_BLENDED: u8 = SOLID | BLENDED;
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
    pub meshes: Vec<PreparedMesh<'a>>,
    /// The meshes' places in the cache, which keep their BVHs there.
    cached: Vec<MeshBvh<'a>>,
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

/// A texture, and whether it holds sRGB colour.
type TextureUse<'a> = (&'a Texture, bool);

/// What a call's outputs need to know of surfaces.
#[derive(Clone, Copy)]
struct Needs {
    color: bool,
    /// Whether lights shine on the colour.
    lighting: bool,
    base_color: bool,
    shading_normals: bool,
    alpha_test: bool,
}

impl Needs {
    fn new(outputs: &[Output], options: &Options) -> Self {
        let color = outputs.iter().any(|output| output.is_lit());
        let lighting = color && !options.unlit;
        Self {
            color,
            lighting,
            base_color: color || outputs.contains(&Output::Albedo),
            shading_normals: lighting || outputs.contains(&Output::ShadingNormal),
            alpha_test: !options.solid,
        }
    }

    /// The texture in a material's slot, if there is one and it is needed.
    fn texture(self, material: &Material, slot: Slot) -> Option<TextureUse<'_>> {
        let is_needed = match slot {
            Slot::Color => self.base_color || self.alpha_test && material.finish().alpha_mode == AlphaMode::Mask,
            Slot::Normal => self.shading_normals,
            _ => self.lighting && !material.finish().unlit,
        };
        Some((&material.map(slot).filter(|_| is_needed)?.texture, slot.is_srgb()))
    }

    /// For each light, the texture that it projects, if there is one and it is needed.
    fn projected(self, snapshot: &Snapshot) -> impl Iterator<Item = Option<TextureUse<'_>>> {
        snapshot.lighting.lights.iter().map(move |light| Some((light.texture().filter(|_| self.color)?, true)))
    }
}

/// What `ready` gives for each item or, failing that, what `build` does. Only building is shared among threads.
fn ready_or_built<T: Sync, R: Send>(
    items: &[T],
    ready: impl Fn(&T) -> Option<R>,
    build: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let mut results: Vec<_> = items.iter().map(ready).collect();
    let missing: Vec<_> = items.iter().zip(&mut results).filter(|(_, result)| result.is_none()).collect();
    parallel::for_each(missing, |(item, result)| *result = Some(build(item)));
    results.into_iter().flatten().collect()
}

/// Decodes the textures that are needed, on all threads, and gives a warning for each that cannot be decoded.
fn decode_textures(snapshot: &Snapshot, needs: Needs) -> Vec<String> {
    let materials = snapshot.objects.shapes.iter().flat_map(|(shape, _)| &shape.surface().materials);
    let mapped = materials.flat_map(|material| Slot::VARIANTS.iter().map(move |&slot| needs.texture(material, slot)));
    let needed = mapped.chain(needs.projected(snapshot)).flatten();
    let mut undecoded: Vec<_> = needed.filter(|(texture, srgb)| !texture.is_prepared(*srgb)).collect();
    undecoded.sort_by_key(|(texture, srgb)| (texture.identity(), *srgb));
    undecoded.dedup_by_key(|(texture, srgb)| (texture.identity(), *srgb));
    let warnings = parallel::map(undecoded, |(texture, srgb)| texture.prepare(srgb));
    let mut warnings: Vec<_> = warnings.into_iter().flatten().collect();
    warnings.sort();
    warnings
}

fn mipmaps(used: Option<TextureUse>) -> Option<Arc<Mipmaps>> {
    used.and_then(|(texture, srgb)| texture.mipmaps(srgb).ok())
}

impl<'a> PreparedMesh<'a> {
    fn new(shape: &'a Shape, bvh: Arc<Bvh>, normals: Option<Arc<Attribute>>, needs: Needs, options: &Options) -> Self {
        let surface = shape.surface();
        let group_and_sides = |material: &Arc<Material>| (group_of(material, options), !material.finish().double_sided);
        let face_materials = surface.face_materials.as_deref().map(Vec::as_slice);
        let groups = Groups::new(face_materials, surface.materials.iter().map(group_and_sides));
        let may_test_alpha = groups.present & (group::CUT_OUT | group::STATEFUL) != 0;
        let textured = surface.materials.iter().filter(|_| needs.base_color || needs.shading_normals || may_test_alpha);
        let slots = |material| std::array::from_fn(|slot| mipmaps(needs.texture(material, Slot::VARIANTS[slot])));
        Self { shape, bvh, groups, normals, textures: textured.map(|material| slots(material)).collect() }
    }
}

impl<'a> Prepared<'a> {
    /// Prepares for `views` views.
    pub(crate) fn new(snapshot: &'a Snapshot, views: usize, outputs: &[Output], options: &Options) -> Self {
        let needs = Needs::new(outputs, options);
        let shapes = &snapshot.objects.shapes;
        let cache = &snapshot.resources.cache;
        let cached: Vec<_> =
            shapes.iter().map(|(shape, uses)| MeshBvh::find(cache, shape.geometry(), uses * views)).collect();
        let bvhs = ready_or_built(&cached, MeshBvh::ready, MeshBvh::get);
        let normals = ready_or_built(
            shapes,
            |(shape, _)| if needs.shading_normals { shape.ready_normals() } else { Some(None) },
            |(shape, _)| shape.shading_normals(),
        );
        let warnings = decode_textures(snapshot, needs);

        let mut counts = Stats::default();
        let mut meshes = Vec::with_capacity(shapes.len());
        for (((shape, uses), bvh), normals) in shapes.iter().zip(bvhs).zip(normals) {
            counts.triangles += (shape.triangle_count() * uses) as u64;
            counts.skipped += (bvh.skipped() * uses) as u64;
            meshes.push(PreparedMesh::new(shape, bvh, normals, needs, options));
        }
        let groups = meshes.iter().fold(0, |groups, mesh| groups | mesh.groups.present);
        let mut finishes =
            meshes.iter().flat_map(|mesh| &mesh.shape.surface().materials).map(|material| material.finish());
        let stateful_writers =
            groups >= group::STATEFUL && finishes.any(|finish| !finish.has_default_depth() && finish.writes_depth());
        let light_textures = needs.projected(snapshot).map(mipmaps).collect();
        Self { snapshot, meshes, cached, groups, stateful_writers, counts, light_textures, warnings }
    }

    /// Prepares the BVHs for `views` views, and nothing of the surfaces.
    pub(crate) fn of_geometry(snapshot: &'a Snapshot, views: usize) -> Self {
        Self::new(snapshot, views, &[], &Options { solid: true, ..Options::default() })
    }

    /// Works on the meshes' refined BVHs, for a share of the time that has passed since drawing began at `start`.
    pub(crate) fn refine_after(&self, start: Instant) {
        let drawn = Instant::now();
        let spare_time = (drawn - start).mul_f64(REFINING_SHARE);
        for (cached, _) in self.cached.iter().zip(&self.meshes).filter(|(_, mesh)| !mesh.bvh.order().is_refined()) {
            cached.refine_after(drawn, spare_time);
        }
    }

    /// A BVH over the objects, each of which `placement` maps into the BVH's axes.
    pub(crate) fn instance_bvh(&self, placement: impl Fn(usize) -> DAffine3 + Sync) -> InstanceBvh {
        InstanceBvh::new(self.snapshot.objects.len(), self.counts.clone(), |object| {
            let mesh = self.mesh_of(object);
            (mesh.shape.style() == Style::Triangles).then(|| (&*mesh.bvh, placement(object)))
        })
    }

    /// The material of a triangle.
    #[inline(always)]
    pub(crate) fn finish(&self, source: PrimitiveId) -> &Finish {
        let surface = self.mesh_of(source.instance()).shape.surface();
        surface.materials[surface.material_of(source.triangle())].finish()
    }

    /// One object's shape.
    #[inline(always)]
    pub(crate) fn mesh_of(&self, object: usize) -> &PreparedMesh<'a> {
        &self.meshes[self.snapshot.objects.shape_of[object] as usize]
    }
}
