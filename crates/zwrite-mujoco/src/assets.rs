//! A model's meshes, height fields, textures and skins, and the shapes that its frames have needed.

use std::sync::Arc;

use glam::{Vec2, Vec3, vec3};
use rustc_hash::FxHashMap;
use zwrite_core::parallel;
use zwrite_scene::{Attribute, Mesh, Mipmaps, Picture, SceneError, Surface, Texture};

use crate::description::Quality;
use crate::error::{Error, check_length, item};
use crate::tessellation::{Builtin, Corner, Division, Faces, Plane, surface};

/// On a mesh with no uvs, a corner gets its face's normal if the cosine between that and its own is less than this.
const CREASE_COSINE: f32 = 0.8;
/// The most shapes of a kind that are kept for later frames. A program that varies a plane's size makes one a frame.
const MOST_KEPT: usize = 64;

/// One of a model's meshes.
#[derive(Clone, Debug, Default)]
pub struct MeshData {
    /// `mesh_vert`.
    pub vertices: Vec<[f32; 3]>,
    /// `mesh_face`.
    pub faces: Vec<[u32; 3]>,
    /// `mesh_normal`.
    pub normals: Vec<[f32; 3]>,
    /// `mesh_facenormal`.
    pub face_normals: Vec<[u32; 3]>,
    /// `mesh_texcoord`, if there are any.
    pub uvs: Vec<[f32; 2]>,
    /// `mesh_facetexcoord`.
    pub face_uvs: Vec<[u32; 3]>,
    /// The faces of the convex hull, from `mesh_graph`.
    pub hull: Vec<[u32; 3]>,
}

/// One of a model's height fields.
#[derive(Clone, Debug)]
pub struct HeightField {
    /// `hfield_data`, row by row.
    pub heights: Vec<f32>,
    /// `hfield_ncol` and `hfield_nrow`.
    pub counts: [usize; 2],
    /// `hfield_size`: the half sides along x and y, the greatest height, and the depth of the base.
    pub size: [f32; 4],
    /// `numquads`, which the base is cut by.
    pub quads: u32,
}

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
    faces: Vec<Texture>,
    is_srgb: bool,
    mipmaps: Option<Arc<[Arc<Mipmaps>]>>,
}

impl StoredTexture {
    pub(crate) fn mipmaps(&mut self) -> &Arc<[Arc<Mipmaps>]> {
        let of_face = |face: &Texture| face.mipmaps(self.is_srgb).expect("plain texels need no decoding");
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
    meshes: FxHashMap<i32, Mesh>,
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
    pub fn set_mesh(&mut self, id: i32, data: MeshData) -> Result<(), Error> {
        let MeshData { vertices, faces, normals, face_normals, uvs, face_uvs, hull } = data;
        let uvs_by = |corners| (!uvs.is_empty()).then(|| Attribute { corners, ..Attribute::per_vertex(&uvs) });
        let mut normals = Attribute { corners: Some(face_normals), ..Attribute::per_vertex(&normals) };
        if uvs.is_empty() {
            sharpen_creases(&mut normals, &flat_normals(&vertices, &faces)?)?;
        }
        self.meshes.insert(2 * id, Mesh::with_surface(&vertices, faces, surface(normals, uvs_by(Some(face_uvs))))?);

        let normals = Attribute::per_face(&flat_normals(&vertices, &hull)?);
        let hull_uvs = uvs_by(Some(hull.clone())).filter(|_| uvs.len() >= vertices.len());
        self.meshes.insert(2 * id + 1, Mesh::with_surface(&vertices, hull, surface(normals, hull_uvs))?);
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
            Picture::new(width, face_height, pixels).map(Texture::from)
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

    pub(crate) fn mesh(&self, data: i32) -> Result<Mesh, Error> {
        self.meshes.get(&data).cloned().ok_or(Error::Missing { name: "mesh", index: (data / 2).into() })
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

fn flat_normal([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a).normalize_or(Vec3::Z)
}

fn flat_normals(vertices: &[[f32; 3]], faces: &[[u32; 3]]) -> Result<Vec<[f32; 3]>, Error> {
    let corner = |index: u32| item("vertex", vertices, index as i32).copied().map(Vec3::from);
    faces.iter().map(|&[a, b, c]| Ok(flat_normal([corner(a)?, corner(b)?, corner(c)?]).into())).collect()
}

/// Gives each corner its face's normal where its own is far from that.
fn sharpen_creases(normals: &mut Attribute, of_faces: &[[f32; 3]]) -> Result<(), Error> {
    for (corners, &flat) in normals.corners.iter_mut().flatten().zip(of_faces) {
        let flat = Vec3::from(flat);
        let flat_index = normals.values.len() as u32;
        for corner in &mut *corners {
            if Vec3::from_slice(item("normal", &normals.values, *corner as i32)?).dot(flat) < CREASE_COSINE {
                *corner = flat_index;
            }
        }
        normals.values.extend(corners.contains(&flat_index).then_some(flat.extend(0.0).to_array()));
    }
    Ok(())
}

impl HeightField {
    /// The flat triangles of the surface, and the sides and the bottom of its base.
    fn faces(&self) -> Faces {
        let [columns, rows] = self.counts;
        let [half_x, half_y, top, base] = self.size;
        let along = |index: usize, count: usize| 2.0 * index as f32 / (count - 1) as f32 - 1.0;
        let point = |[column, row]: [usize; 2]| {
            vec3(half_x * along(column, columns), half_y * along(row, rows), top * self.heights[row * columns + column])
        };
        let mut faces = Faces::default();
        let mut add = |positions: &[Vec3], normal: Vec3| {
            faces.add(positions.iter().map(|&position| Corner { position, normal, uv: Vec2::ZERO }));
        };
        let mut wall = |ends: [[usize; 2]; 2], normal: Vec3| {
            let [left, right] = ends.map(point);
            add(&[left.with_z(-base), right.with_z(-base), right, left], normal);
        };
        for row in 1..rows {
            wall([[0, row], [0, row - 1]], Vec3::NEG_X);
            wall([[columns - 1, row - 1], [columns - 1, row]], Vec3::X);
        }
        for column in 1..columns {
            wall([[column - 1, 0], [column, 0]], Vec3::NEG_Y);
            wall([[column, rows - 1], [column - 1, rows - 1]], Vec3::Y);
        }
        for (x, y) in (1..rows).flat_map(|y| (1..columns).map(move |x| (x, y))) {
            for triangle in [[[x - 1, y], [x - 1, y - 1], [x, y]], [[x - 1, y - 1], [x, y - 1], [x, y]]] {
                add(&triangle.map(point), flat_normal(triangle.map(point)));
            }
        }
        let lines = self.quads as usize + 1;
        for (x, y) in (1..lines).flat_map(|y| (1..lines).map(move |x| (x, y))) {
            let corner = |[x, y]: [usize; 2]| vec3(half_x * along(x, lines), half_y * along(y, lines), -base);
            add(&[[x - 1, y - 1], [x - 1, y], [x, y], [x, y - 1]].map(corner), Vec3::NEG_Z);
        }
        faces
    }
}
