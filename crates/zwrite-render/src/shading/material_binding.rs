//! One instance with one of its materials: all that shading its samples needs, looked up once.

use glam::{DMat3, DVec3};
use strum::VariantArray;
use zwrite_core::geometry::Primitives;
use zwrite_raster::Transform;
use zwrite_scene::fixed_function::{FixedObject, FixedTexture, Role};
use zwrite_scene::{AlphaMode, Attribute, Finish, Mapping, Mipmaps, Slot};

use super::{ShadeOutput, Shading};
use crate::vector::rows;

/// Names a [`MaterialBinding`]: the instance index in the high 32 bits and the material index in the low 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct BindingId(u64);

impl BindingId {
    /// The ID of an instance's material, which is given by its index in the mesh's materials.
    #[inline(always)]
    pub(super) fn new(instance: usize, material: usize) -> Self {
        debug_assert!(u32::try_from(instance).is_ok() && u32::try_from(material).is_ok());
        Self((instance as u64) << 32 | material as u64)
    }

    /// The instance's index in the view.
    #[inline(always)]
    pub(super) fn instance(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline(always)]
    fn material(self) -> usize {
        self.0 as u32 as usize
    }
}

/// The transforms of one instance in one tile view.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    /// Projects the mesh's vertices to the image.
    pub transform: Transform,
    /// The rows of the matrix that takes the mesh's tangents to camera axes, scaled to keep lengths near 1.
    pub direction_matrix: [[f32; 3]; 3],
    /// The rows of the inverse transpose, which takes the mesh's normals to camera axes, scaled to keep lengths near 1.
    pub normal_matrix: [[f32; 3]; 3],
}

impl Placement {
    fn new(Shading { view_scene, tile_view, .. }: Shading, instance: usize) -> Self {
        let instance = &view_scene.instances[instance];
        // Dividing by the infinity norm takes out the pose's scale, which may be beyond `f32`'s range once squared.
        let normalized = |matrix: DMat3| rows(matrix / (matrix.abs() * DVec3::ONE).max_element());
        Self {
            transform: Transform::new(&tile_view.projection, instance),
            direction_matrix: normalized(instance.to_camera.matrix3),
            normal_matrix: normalized(instance.to_camera.matrix3.inverse().transpose()),
        }
    }
}

/// A texture that the shader samples.
#[derive(Clone, Copy)]
pub(super) struct BoundTexture<'a> {
    /// The texels.
    pub mipmaps: &'a Mipmaps,
    /// The wrap modes, filter and uv transform.
    pub mapping: &'a Mapping,
    /// Which of the mesh's two sets of uvs the texture takes.
    pub uv_set: usize,
}

/// How the lighting step turns a point of the G-buffer into radiance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LightingModel {
    /// The base colour as it is, as in glTF's `KHR_materials_unlit`.
    Unlit,
    /// glTF's metallic-roughness BRDF, under the view's lights.
    MetallicRoughness,
    /// OpenGL's lighting of vertices, with the object's own material in place of the mesh's.
    FixedFunction,
}

/// The inputs of the shader for one instance and material. Attributes and textures that the wanted result does not
/// depend on are `None`.
pub(super) struct MaterialBinding<'a> {
    /// The instance and the material.
    pub id: BindingId,
    /// How the surface answers light.
    pub model: LightingModel,
    /// The view, and what is to be computed.
    pub shading: Shading<'a>,
    /// The instance's transforms.
    pub placement: Placement,
    /// The mesh's vertices and faces.
    pub geometry: &'a Primitives,
    /// The material's factors.
    pub finish: &'a Finish,
    /// Whether the surface is lit, or its shading normal is wanted.
    pub needs_normal: bool,
    /// Whether the material is alpha-blended. If not, the result's alpha is 1.
    pub is_blended: bool,
    /// The vertex normals. Without any, triangles are flat.
    pub normals: Option<&'a Attribute>,
    /// The vertex tangents. Without any, the uvs give the normal map's axes.
    pub tangents: Option<&'a Attribute>,
    /// The vertex colours.
    pub colors: Option<&'a Attribute>,
    /// The two sets of texture coordinates.
    pub uvs: [Option<&'a Attribute>; 2],
    /// The textures, indexed by [`Slot`].
    textures: [Option<BoundTexture<'a>>; 5],
}

impl<'a> MaterialBinding<'a> {
    /// Looks up a binding. If `previous` is of the same instance, its transforms are used again.
    #[inline(never)]
    pub(super) fn new(shading: Shading<'a>, id: BindingId, previous: Option<&Self>) -> Self {
        let options = shading.view_scene.options;
        let mesh = shading.view_scene.prepared.mesh_of(id.instance());
        let surface = mesh.shape.surface();
        if let Some(fixed) = shading.illumination.and_then(|illumination| illumination.fixed.as_ref()) {
            return Self::of_fixed_function(shading, id, &fixed.scene.objects[id.instance()]);
        }
        let material = &surface.materials[id.material()];
        let finish = material.finish();

        let has_no_normals = !mesh.shape.style().has_planes() && mesh.normals.is_none();
        let is_unlit = options.unlit || finish.unlit || has_no_normals;
        let is_lit = shading.illumination.is_some() && !is_unlit;
        let needs_color = shading.outputs != [ShadeOutput::Normal];
        let needs_normal = is_lit || shading.outputs.contains(&ShadeOutput::Normal);

        let bind_texture = |slot: Slot| {
            let is_needed = match slot {
                Slot::Color => needs_color,
                Slot::Normal => needs_normal,
                _ => is_lit,
            };
            if !is_needed || surface.uvs[0].is_none() {
                return None;
            }
            let mapping = &material.map(slot)?.mapping;
            let mipmaps = mesh.textures.get(id.material())?[slot as usize].as_deref()?;
            let uv_set = usize::from(mapping.second_uvs && surface.uvs[1].is_some());
            Some(BoundTexture { mipmaps, mapping, uv_set })
        };
        let textures: [_; 5] = std::array::from_fn(|slot| bind_texture(Slot::VARIANTS[slot]));
        let is_sampled = |uv_set: usize| textures.iter().flatten().any(|texture| texture.uv_set == uv_set);

        let placement = match previous {
            Some(previous) if previous.id.instance() == id.instance() => previous.placement,
            _ => Placement::new(shading, id.instance()),
        };
        Self {
            id,
            model: if is_unlit { LightingModel::Unlit } else { LightingModel::MetallicRoughness },
            shading,
            placement,
            geometry: mesh.shape.geometry(),
            finish,
            needs_normal,
            is_blended: finish.alpha_mode == AlphaMode::Blend && !options.solid,
            normals: mesh.normals.as_deref().filter(|_| needs_normal),
            tangents: surface.tangents.as_deref().filter(|_| textures[Slot::Normal as usize].is_some()),
            colors: surface.colors.as_deref().filter(|_| needs_color),
            uvs: [0, 1].map(|uv_set| surface.uvs[uv_set].as_deref().filter(|_| is_sampled(uv_set))),
            textures,
        }
    }

    /// The binding of an object that has its own material and texture.
    fn of_fixed_function(shading: Shading<'a>, id: BindingId, object: &'a FixedObject) -> Self {
        let shape =
            object.grid.as_ref().map_or(shading.view_scene.prepared.mesh_of(id.instance()).shape, |grid| &grid.shape);
        let surface = shape.surface();
        let has_own_uvs = matches!(object.material.texture, Some(FixedTexture::Flat { is_projected: false, .. }));
        Self {
            id,
            model: LightingModel::FixedFunction,
            shading,
            placement: Placement::new(shading, id.instance()),
            geometry: shape.geometry(),
            finish: surface.materials[0].finish(),
            needs_normal: false,
            is_blended: object.role == Role::Transparent,
            normals: surface.normals.as_deref().filter(|_| object.material.is_lit),
            tangents: None,
            colors: None,
            uvs: [surface.uvs[0].as_deref().filter(|_| has_own_uvs), None],
            textures: [None; 5],
        }
    }

    /// The texture in a slot, if the material has one and the wanted result depends on it.
    #[inline(always)]
    pub(super) fn texture(&self, slot: Slot) -> Option<BoundTexture<'a>> {
        self.textures[slot as usize]
    }
}
