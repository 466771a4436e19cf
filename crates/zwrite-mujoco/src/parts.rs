//! The posed meshes that each type of geom is made of.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DQuat, DVec3, Mat3, Vec3, dvec3};
use zwrite_scene::Mesh;
use zwrite_scene::fixed_function::Grid;

use crate::assets::Assets;
use crate::description::{Description, Geom, GeomKind};
use crate::error::{Error, item, items};
use crate::meshes::Piece;
use crate::tessellation::{Builtin, Division};

/// How much wider an arrow's head is than its shaft.
const HEAD_WIDTH: f64 = 1.75;
/// How much wider the edges of a box of lines are than the model's lines.
const LINE_BOX_WIDTH: f32 = 1.5;
/// A size of 0 is raised to this share of the geom's greatest, so that a flat geom's pose has an inverse.
const LEAST_SIZE_SHARE: f64 = 1e-6;
/// The widest line that OpenGL's drivers draw, in pixels.
const WIDEST_LINE: f32 = 255.0;

/// One mesh of a geom.
pub(crate) struct Part {
    pub mesh: Mesh,
    pub grid: Option<Arc<Grid>>,
    /// The map from the mesh's axes to the model's.
    pub to_model: DAffine3,
    /// Whether the geom's texture lies on it.
    pub is_textured: bool,
    /// How many copies the geom has of each face.
    pub copies: u8,
}

impl Part {
    fn new(mesh: Mesh, to_model: DAffine3) -> Self {
        Self { mesh, grid: None, to_model, is_textured: true, copies: 1 }
    }
}

impl Geom {
    /// The map from the geom's axes to the model's.
    pub(crate) fn frame(&self) -> DAffine3 {
        let matrix3 = Mat3::from_cols_array(&self.rotation).transpose().as_dmat3();
        DAffine3 { matrix3, translation: self.position.into() }
    }

    /// Whether a point of the model lies below the geom's plane z = 0.
    pub(crate) fn is_above(&self, point: DVec3) -> bool {
        let frame = self.frame();
        (point - frame.translation).dot(frame.matrix3.z_axis) < 0.0
    }
}

/// The width that a line is drawn with.
pub(crate) fn line_width(pixels: f32) -> f32 {
    if pixels > 1.0 { pixels.min(WIDEST_LINE) } else { 1.0 }
}

/// Lists the parts of one frame's geoms.
pub(crate) struct PartList<'a> {
    pub assets: &'a mut Assets,
    pub description: &'a Description,
    /// Where the camera is, in the model.
    pub head: DVec3,
    /// The parts of the last geom.
    pub parts: Vec<Part>,
}

impl PartList<'_> {
    /// Makes `parts` those of a geom.
    pub(crate) fn list(&mut self, geom: &Geom) -> Result<(), Error> {
        self.parts.clear();
        let frame = geom.frame();
        let size = geom.size.as_dvec3();
        let least = size.abs().max_element() * LEAST_SIZE_SHARE;
        let size = size.map(|side| if side.abs() < least { least } else { side });
        // The geom's frame, moved along its z axis and then scaled.
        let placed =
            |z: f64, scale: DVec3| frame * DAffine3::from_translation(DVec3::Z * z) * DAffine3::from_scale(scale);
        let whole = placed(0.0, size);
        let is_seen_from_behind = geom.is_above(self.head);
        let width = self.description.settings.line_width;
        match geom.kind {
            GeomKind::Plane => self.add_plane(geom, placed(0.0, size.with_z(1.0)))?,
            GeomKind::HeightField if geom.data >= 0 => self.add(self.assets.height_field(geom.data)?, frame),
            GeomKind::Mesh if geom.data >= 0 => {
                let part = |piece: &Piece| Part { copies: piece.copies, ..Part::new(piece.mesh.clone(), frame) };
                self.parts.extend(self.assets.mesh(geom.data)?.iter().map(part));
            }
            GeomKind::Sphere | GeomKind::Ellipsoid => self.add_builtin(Builtin::Sphere, whole)?,
            GeomKind::Cylinder => self.add_builtin(Builtin::Cylinder, whole)?,
            GeomKind::Box => self.add_builtin(Builtin::Box, whole)?,
            GeomKind::Capsule => {
                let radius = size.x.midpoint(size.y);
                self.add_builtin(Builtin::Tube, whole)?;
                self.add_builtin(Builtin::Cap { is_top: true }, placed(size.z - radius, size.with_z(radius)))?;
                self.add_builtin(Builtin::Cap { is_top: false }, placed(radius - size.z, size.with_z(radius)))?;
            }
            GeomKind::Arrow | GeomKind::PlainArrow => {
                let sixth = size.z / 6.0;
                let widening = if geom.kind == GeomKind::Arrow { HEAD_WIDTH } else { 1.0 };
                self.add_builtin(Builtin::Cylinder, placed(sixth, size.with_z(sixth)))?;
                self.add_builtin(Builtin::Cone, placed(2.0 * sixth, (size * widening).with_z(sixth)))?;
            }
            GeomKind::DoubleArrow => {
                let third = size.z / 3.0;
                let head = (size * HEAD_WIDTH).with_z(third / 2.0);
                self.add_builtin(Builtin::Tube, placed(0.0, size.with_z(third)))?;
                self.add_builtin(Builtin::Cone, placed(-third, head * dvec3(1.0, -1.0, -1.0)))?;
                self.add_builtin(Builtin::Cone, placed(third, head))?;
            }
            GeomKind::Line => {
                let line = Builtin::Line { width: line_width(geom.size.x * width) };
                self.add_builtin(line, placed(0.0, DVec3::splat(geom.size.z.into())))?;
            }
            GeomKind::LineBox => {
                self.add_builtin(Builtin::LineBox { width: line_width(LINE_BOX_WIDTH * width) }, whole)?
            }
            GeomKind::Triangle => {
                self.add_builtin(Builtin::Triangle { is_seen_from_behind }, placed(0.0, size.with_z(size.x.abs())))?
            }
            GeomKind::Disc if geom.size.x > geom.size.y.max(0.0) => {
                let disc = Builtin::Disc { hole: geom.size.y.max(0.0) / geom.size.x, is_seen_from_behind };
                self.add_builtin(disc, placed(0.0, DVec3::splat(size.x)))?;
            }
            GeomKind::Flex => self.add_flex(geom)?,
            GeomKind::Skin => self.add_skin(geom.object[0])?,
            GeomKind::HeightField | GeomKind::Mesh | GeomKind::Disc | GeomKind::Nothing => {}
        }
        Ok(())
    }

    fn add(&mut self, mesh: Mesh, to_model: DAffine3) {
        self.parts.push(Part::new(mesh, to_model));
    }

    fn add_builtin(&mut self, builtin: Builtin, to_model: DAffine3) -> Result<(), Error> {
        let mesh = self.assets.builtin(builtin, self.description.settings.quality)?;
        self.add(mesh, to_model);
        Ok(())
    }

    /// Adds a plane. One that belongs to no model is a square from −1 to 1 under the map `scaled`.
    fn add_plane(&mut self, geom: &Geom, scaled: DAffine3) -> Result<(), Error> {
        let Description { settings, materials, .. } = self.description;
        let repeat = item("material", materials, geom.material).map(|texture| texture.repeat).unwrap_or_default();
        let division = |axis: usize| match geom.size[axis] {
            _ if geom.data < 0 => Division::of_unit(settings.quality.quads),
            half_side if half_side > 0.0 => Division::of_finite(half_side, geom.size.z),
            _ => Division::of_endless(settings.far, repeat[axis]),
        };
        let plane = self.assets.plane([0, 1].map(division))?;
        let mesh = if geom.is_above(self.head) { plane.back } else { plane.front };
        let to_model = if geom.data < 0 { scaled } else { geom.frame() };
        self.parts.push(Part { grid: Some(plane.grid), ..Part::new(mesh, to_model) });
        Ok(())
    }

    fn add_skin(&mut self, id: i32) -> Result<(), Error> {
        let skins = &self.description.skins;
        let [start, count] = item("skin", &skins.ranges, id)?.map(i64::from);
        let vertices = items("skin vertex", &skins.vertices, start, count)?;
        let normals = items("skin normal", &skins.normals, start, count)?;
        self.add(self.assets.skin(id, vertices, normals)?, DAffine3::IDENTITY);
        Ok(())
    }

    /// Adds a flex: balls at its vertices and tubes along its edges if those are shown, and then its faces.
    fn add_flex(&mut self, geom: &Geom) -> Result<(), Error> {
        let flexes = &self.description.flexes;
        let id = geom.object[0];
        let [first_vertex, vertex_count, first_edge, edge_count, mut first_face, mut face_count] =
            item("flex", &flexes.ranges, id)?.map(i64::from);
        let radius = f64::from(geom.size.x);
        let is_skinned = flexes.shows_skin && face_count > 0;
        if radius > 0.0 && geom.data <= 0 && !is_skinned {
            let vertices = items("flex vertex", &flexes.vertices, first_vertex, vertex_count)?;
            for &vertex in vertices.iter().filter(|_| flexes.shows_vertices || flexes.shows_skin) {
                let ball = DAffine3::from_mat3_translation(DMat3::IDENTITY * radius, Vec3::from(vertex).into());
                self.add_builtin(Builtin::Sphere, ball)?;
            }
            let edges = items("flex edge", &flexes.edges, first_edge, edge_count)?;
            for edge in edges.iter().filter(|_| flexes.shows_edges || flexes.shows_skin) {
                let [start, end] =
                    edge.map(|end| item("flex vertex", vertices, end).map(|&at| Vec3::from(at).as_dvec3()));
                self.add_builtin(Builtin::Tube, tube_between(start?, end?, radius))?;
            }
            self.parts.iter_mut().for_each(|part| part.is_textured = false);
        }

        // A flex with several materials is one geom for each, whose size says which faces it has.
        if geom.data >= 0 {
            first_face += geom.size.y as i64;
            face_count = geom.size.z as i64;
        }
        if face_count > 0 {
            let corners = items("flex face", &flexes.corners, first_face, face_count)?.as_flattened();
            let normals = items("flex normal", &flexes.normals, first_face, face_count)?.as_flattened();
            let uvs = geom.has_uvs.then(|| items("flex uv", &flexes.uvs, first_face, face_count)).transpose()?;
            let mesh = self.assets.flex([id, geom.data], corners, normals, uvs.map(<[_]>::as_flattened))?;
            self.add(mesh, DAffine3::IDENTITY);
        }
        Ok(())
    }
}

/// The map that lays the unit tube from one point to another, turned by the least angle.
fn tube_between(start: DVec3, end: DVec3, radius: f64) -> DAffine3 {
    let along = (end - start).normalize_or(DVec3::Z);
    let halfway = DVec3::Z.cross(along).extend(1.0 + along.z).try_normalize();
    let rotation = halfway.map_or(DQuat::from_xyzw(1.0, 0.0, 0.0, 0.0), DQuat::from_vec4);
    DAffine3::from_scale_rotation_translation(
        dvec3(radius, radius, start.distance(end) / 2.0),
        rotation,
        start.midpoint(end),
    )
}
