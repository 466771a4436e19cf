//! A model's meshes, height fields, textures and skins, and the shapes that its frames have needed.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use zwrite_core::parallel;
use zwrite_scene::{Attribute, Mesh, Mipmaps, Picture, SceneError, Surface, Texels};

use crate::description::Quality;
use crate::error::{Error, check_length};
use crate::height_field::HeightField;
use crate::meshes::{MeshData, Piece};
use crate::tessellation::{Builtin, Division, Plane, surface};

/// The most shapes of a kind that are kept for later frames. A program that varies a plane's size makes one a frame.
const MOST_KEPT: usize = 64;

/// `mjtTexture`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextureKind {
    /// An image.
    Flat,
    /// One square for all the faces of a cube, or six squares one below the other.
    Cube,
    /// A cube map that is shown as the sky.
    Skybox,
}

/// One of a model's textures.
#[derive(Clone, Copy, Debug)]
pub struct TextureData<'a> {
    /// `tex_type`.
    pub kind: TextureKind,
    /// The width and the height.
    pub size: [usize; 2],
    /// RGB or RGBA, row by row.
    pub bytes: &'a [u8],
    /// Whether the bytes are decoded from sRGB, which only a flat texture's ever are.
    pub is_srgb: bool,
}

/// A texture, whose mip levels are made when a frame first needs them.
#[derive(Debug)]
pub(crate) struct StoredTexture {
    pub kind: TextureKind,
    faces: Vec<Arc<Texels>>,
    is_srgb: bool,
    mipmaps: Option<Arc<[Arc<Mipmaps>]>>,
}

impl StoredTexture {
    pub(crate) fn mipmaps(&mut self) -> &Arc<[Arc<Mipmaps>]> {
        let of_face = |face: &Arc<Texels>| Arc::new(Mipmaps::as_in_opengl(face.clone(), self.is_srgb));
        self.mipmaps.get_or_insert_with(|| parallel::map(&self.faces, of_face).into())
    }
}

/// The last values that were made, each with what it was made from.
#[derive(Debug)]
struct Kept<K, V>(Vec<(K, V)>);

impl<K, V> Default for Kept<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: PartialEq, V: Clone> Kept<K, V> {
    fn get_or_make(&mut self, key: K, make: impl FnOnce() -> Result<V, SceneError>) -> Result<V, SceneError> {
        let kept = self.0.iter().rposition(|(kept, _)| *kept == key);
        let entry = match kept {
            Some(index) => self.0.remove(index),
            None => (key, make()?),
        };
        if self.0.len() == MOST_KEPT {
            self.0.remove(0);
        }
        let value = entry.1.clone();
        self.0.push(entry);
        Ok(value)
    }
}

/// What a model's frames are drawn from, as an `mjrContext` has it.
#[derive(Debug, Default)]
pub struct Assets {
    /// Whether spheres, boxes and the like have uvs of their own, as they do from MuJoCo 3.12 on.
    pub(crate) primitives_have_uvs: bool,
    /// By `dataid`: each mesh, and then its convex hull.
    meshes: FxHashMap<i32, Vec<Piece>>,
    height_fields: FxHashMap<i32, Mesh>,
    pub(crate) textures: FxHashMap<i32, StoredTexture>,
    skins: FxHashMap<i32, Mesh>,
    /// The last mesh of each flex and slice, whose faces later frames use again.
    flexes: FxHashMap<[i32; 2], Mesh>,
    builtins: Kept<(Builtin, Quality), Mesh>,
    planes: Kept<[Division; 2], Plane>,
}

impl Assets {
    /// No assets yet, for the MuJoCo whose major and minor version are given.
    pub fn new(version: [u32; 2]) -> Self {
        Self { primitives_have_uvs: version >= [3, 12], ..Self::default() }
    }

    /// Adds or replaces a mesh.
    pub fn set_mesh(&mut self, id: i32, data: &MeshData) -> Result<(), Error> {
        self.meshes.extend([(2 * id, data.pieces()?), (2 * id + 1, vec![data.hull()?])]);
        Ok(())
    }

    /// Adds or replaces a height field.
    pub fn set_height_field(&mut self, id: i32, field: &HeightField) -> Result<(), Error> {
        check_length("the height field", field.heights.len(), field.counts[0] * field.counts[1])?;
        self.height_fields.insert(id, field.faces().to_mesh()?);
        Ok(())
    }

    /// Adds or replaces a texture.
    pub fn set_texture(&mut self, id: i32, data: TextureData) -> Result<(), Error> {
        let TextureData { kind, size: [width, height], bytes, is_srgb } = data;
        let channels = if bytes.len() == 4 * width * height { 4 } else { 3 };
        check_length("the texture", bytes.len(), channels * width * height)?;
        let face_height = if kind == TextureKind::Flat { height } else { width };
        let face = |bytes: &[u8]| {
            let pixels = match channels {
                4 => bytes.as_chunks().0.to_vec(),
                _ => bytes.as_chunks().0.iter().map(|&[red, green, blue]| [red, green, blue, 255]).collect(),
            };
            Picture::new(width, face_height, pixels).map(|picture| Arc::new(picture.into()))
        };
        let faces = parallel::map(bytes.chunks((channels * width * face_height).max(1)), face);
        let faces: Vec<_> = faces.into_iter().collect::<Result<_, _>>()?;
        check_length("the cube map's list of faces", faces.len(), if height == face_height { 1 } else { 6 })?;
        let is_srgb = is_srgb && kind == TextureKind::Flat;
        self.textures.insert(id, StoredTexture { kind, faces, is_srgb, mipmaps: None });
        Ok(())
    }

    /// Adds or replaces a skin of so many vertices. `uvs` has one for each, or none.
    pub fn set_skin(&mut self, id: i32, vertices: usize, faces: Vec<[u32; 3]>, uvs: &[[f32; 2]]) -> Result<(), Error> {
        let uvs = (!uvs.is_empty()).then(|| Arc::new(Attribute::per_vertex(uvs)));
        let surface = Surface { uvs: [uvs, None], ..Surface::default() };
        self.skins.insert(id, Mesh::with_surface(&vec![[0.0f32; 3]; vertices], faces, surface)?);
        Ok(())
    }

    pub(crate) fn mesh(&self, data: i32) -> Result<&[Piece], Error> {
        self.meshes.get(&data).map(Vec::as_slice).ok_or(Error::Missing { name: "mesh", index: (data / 2).into() })
    }

    pub(crate) fn height_field(&self, id: i32) -> Result<Mesh, Error> {
        self.height_fields.get(&id).cloned().ok_or(Error::Missing { name: "height field", index: id.into() })
    }

    /// A skin with this frame's vertices.
    pub(crate) fn skin(&self, id: i32, vertices: &[[f32; 3]], normals: &[[f32; 3]]) -> Result<Mesh, Error> {
        let skin = self.skins.get(&id).ok_or(Error::Missing { name: "skin", index: id.into() })?;
        let posed = Mesh::from(skin.shape());
        posed.set_vertices_and_normals(vertices, Some(Attribute::per_vertex(normals)))?;
        Ok(posed)
    }

    /// A flex's faces, each with corners of its own. If the last ones under this `name` had as many and the same uvs, their
    /// BVH is refitted.
    pub(crate) fn flex(
        &mut self,
        name: [i32; 2],
        corners: &[[f32; 3]],
        normals: &[[f32; 3]],
        uvs: Option<&[[f32; 2]]>,
    ) -> Result<Mesh, Error> {
        let normals = Attribute::per_vertex(normals);
        let uvs = uvs.map(Attribute::per_vertex);
        let last = self.flexes.get(&name).map(Mesh::shape);
        if let Some(last) = last
            .filter(|last| last.vertices().len() == corners.len() && last.surface().uvs[0].as_deref() == uvs.as_ref())
        {
            let moved = Mesh::from(last);
            moved.set_vertices_and_normals(corners, Some(normals))?;
            return Ok(moved);
        }
        let faces: Vec<_> = (0..corners.len() as u32).step_by(3).map(|first| [first, first + 1, first + 2]).collect();
        let mesh = Mesh::with_surface(corners, faces, surface(normals, uvs))?;
        self.flexes.insert(name, mesh.clone());
        Ok(mesh)
    }

    pub(crate) fn builtin(&mut self, builtin: Builtin, quality: Quality) -> Result<Mesh, Error> {
        Ok(self.builtins.get_or_make((builtin, quality), || builtin.mesh(quality))?)
    }

    pub(crate) fn plane(&mut self, divisions: [Division; 2]) -> Result<Plane, Error> {
        Ok(self.planes.get_or_make(divisions, || Plane::new(divisions))?)
    }
}
