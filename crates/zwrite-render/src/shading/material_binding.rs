//! One instance with one of its materials: all that shading its samples needs, looked up once.

use glam::{DMat3, DVec3};
use strum::VariantArray;
use zwrite_core::geometry::Primitives;
use zwrite_raster::Transform;
use zwrite_scene::{AlphaMode, Attribute, Finish, Mapping, Mipmaps, Slot};

use super::{Shading, Want};
use crate::vector::rows;

/// An instance as one sight has it.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub transform: Transform,
    /// From the mesh's directions and normals to the camera's. They keep lengths near 1, whatever the pose's scale.
    pub directions: [[f32; 3]; 3],
    pub normals: [[f32; 3]; 3],
}

/// A texture that is looked at.
#[derive(Clone, Copy)]
pub(super) struct Layer<'a> {
    pub mipmaps: &'a Mipmaps,
    pub mapping: &'a Mapping,
    /// Which set of uvs it takes.
    pub set: usize,
}

/// What is not needed for what is wanted is left out.
pub(super) struct MaterialBinding<'a> {
    /// Its instance, above its material.
    pub number: u64,
    /// Whether the instance has no other material.
    pub is_whole_instance: bool,
    pub shading: Shading<'a>,
    pub placement: Placement,
    pub geometry: &'a Primitives,
    pub finish: &'a Finish,
    /// Whether it needs a shading normal.
    pub oriented: bool,
    /// Whether its alpha counts.
    pub see_through: bool,
    pub normals: Option<&'a Attribute>,
    pub tangents: Option<&'a Attribute>,
    pub colors: Option<&'a Attribute>,
    pub uvs: [Option<&'a Attribute>; 2],
    layers: [Option<Layer<'a>>; 5],
}

impl Placement {
    fn new(Shading { view_scene, tile_view, .. }: Shading, instance: usize) -> Self {
        let instance = &view_scene.instances[instance];
        let level = |map: DMat3| rows(map / (map.abs() * DVec3::ONE).max_element());
        Self {
            transform: Transform::new(&tile_view.projection, instance),
            directions: level(instance.to_camera.matrix3),
            normals: level(instance.to_camera.matrix3.inverse().transpose()),
        }
    }
}

impl<'a> MaterialBinding<'a> {
    /// `last` saves work if it is of the same instance.
    #[inline(never)]
    pub(super) fn new(shading: Shading<'a>, number: u64, last: Option<&Self>) -> Self {
        let (instance, row) = ((number >> 32) as usize, number as u32 as usize);
        let (look, options) = (shading.view_scene.prepared.look(instance), shading.view_scene.options);
        let (surface, material) = (look.shape.surface(), &look.shape.surface().materials[row]);

        let bare_points = look.shape.splat_size().is_some() && look.normals.is_none();
        let lit = matches!(shading.want, Want::Lit(_)) && !(options.unlit || material.finish().unlit || bare_points);
        let colored = !matches!(shading.want, Want::Normal);
        let oriented = lit || !colored;

        let layer = |slot: Slot| {
            let needed = match slot {
                Slot::Color => colored,
                Slot::Normal => oriented,
                _ => lit,
            };
            let mapping = &material.map(slot).filter(|_| needed && surface.uvs[0].is_some())?.mapping;
            let mipmaps = look.textures.get(row)?[slot as usize].as_deref()?;
            Some(Layer { mipmaps, mapping, set: usize::from(mapping.second_uvs && surface.uvs[1].is_some()) })
        };
        let layers: [_; 5] = std::array::from_fn(|slot| layer(Slot::VARIANTS[slot]));
        let is_taken = |set: usize| layers.iter().flatten().any(|layer| layer.set == set);
        let same_instance = last.filter(|last| last.instance() == instance);
        Self {
            number,
            is_whole_instance: surface.face_materials.is_none(),
            shading,
            placement: same_instance.map_or_else(|| Placement::new(shading, instance), |last| last.placement),
            geometry: look.shape.geometry(),
            finish: material.finish(),
            oriented,
            see_through: material.finish().alpha_mode == AlphaMode::Blend && !options.solid,
            normals: look.normals.as_deref().filter(|_| oriented),
            tangents: surface.tangents.as_deref().filter(|_| layers[Slot::Normal as usize].is_some()),
            colors: surface.colors.as_deref().filter(|_| colored),
            uvs: [0, 1].map(|set| surface.uvs[set].as_deref().filter(|_| is_taken(set))),
            layers,
        }
    }

    #[inline(always)]
    pub(super) fn instance(&self) -> usize {
        (self.number >> 32) as usize
    }

    #[inline(always)]
    pub(super) fn layer(&self, slot: Slot) -> Option<Layer<'a>> {
        self.layers[slot as usize]
    }
}
