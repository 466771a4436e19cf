//! A scene as draws, for any depth state.

use std::sync::Arc;

use glam::{DMat3, DVec3, Mat3, Vec4};
use zwrite_core::geometry::SplatSize;
use zwrite_core::interrupt::paced;
use zwrite_core::parallel;
use zwrite_raster::Cull;
use zwrite_scene::{AlphaMode, Attribute, Material, Object, Scene, Shape, Slot, srgb};

use crate::draw::Draw;
use crate::error::PipelineError;
use crate::primitives::{Sprites, lines};
use crate::projection::Projection;
use crate::state::State;
use crate::textured::{AlphaTested, AlphaTestedGouraud, Sampler, Textured};

/// The share of its colour that a surface shows edge-on to the headlight. The value is a matter of taste.
const AMBIENT: f32 = 0.2;
/// The share that is added as a surface turns to face the headlight.
const DIFFUSE: f32 = 0.8;

/// The draws of a scene's visible objects, in order, for [`submit`](crate::Framebuffer::submit).
///
/// Each vertex has its base colour, lit from the camera and encoded as sRGB, times the base colour texture. The state
/// takes the place of the materials' own. A cut-out material has holes where alpha is below its `alpha_cutoff`.
pub fn scene_draws(scene: &Scene, projection: &Projection, state: State) -> Result<Vec<Draw<'static>>, PipelineError> {
    let objects = scene.objects().map(|(_, object)| object).filter(|object| object.visible);
    let draws: Result<Vec<_>, _> =
        parallel::map(objects, |object| object_draws(object, projection, state)).into_iter().collect();
    Ok(draws?.into_iter().flatten().collect())
}

/// One corner of one face.
#[derive(Clone, Copy)]
struct Corner {
    face: usize,
    /// Which of the face's corners this is, from 0 to 2.
    index: usize,
}

/// An attribute's value at a corner.
fn value_at(attribute: &Attribute, shape: &Shape, Corner { face, index }: Corner) -> Vec4 {
    let rows = attribute.corners.as_ref().map_or_else(|| shape.geometry().face(face), |corners| corners[face]);
    attribute.values[rows[index] as usize].into()
}

/// The material's base colour times the vertex colour and `brightness`, encoded as sRGB.
fn color_at(shape: &Shape, corner: Corner, brightness: f32) -> [f32; 4] {
    let surface = shape.surface();
    let base_color = Vec4::from(surface.materials[surface.material_of(corner.face)].finish().color);
    let vertex_color = surface.colors.as_deref().map_or(Vec4::ONE, |colors| value_at(colors, shape, corner));
    let [r, g, b, alpha] = (base_color * vertex_color).to_array();
    let encode = |channel: f32| srgb::from_linear(channel * brightness);
    [encode(r), encode(g), encode(b), alpha]
}

/// One draw for points or lines, or one for each run of a mesh's faces that share a material.
fn object_draws(object: &Object, projection: &Projection, state: State) -> Result<Vec<Draw<'static>>, PipelineError> {
    let shape = &*object.mesh.shape();
    let positions = projection.clip(shape.vertices().iter(), &object.pose);
    if let Some(size) = shape.splat_size() {
        return Ok(vec![point_cloud_draw(shape, &positions, size, projection, state)?]);
    }
    if let Some(width) = shape.style().line_width() {
        return Ok(vec![line_draw(shape, &positions, width, projection, state)?]);
    }
    let to_camera = projection.camera().to_camera(&object.pose).matrix3;
    let mesh = ProjectedMesh {
        shape,
        positions,
        normals: if state.writes_color() { shape.shading_normals() } else { None },
        normal_matrix: normal_matrix(to_camera),
        winding: if to_camera.determinant() < 0.0 { [0, 2, 1] } else { [0, 1, 2] },
    };
    let faces: Vec<usize> = (0..shape.faces().len()).collect();
    let runs = faces.chunk_by(|&a, &b| shape.surface().material_of(a) == shape.surface().material_of(b));
    runs.map(|run| mesh.draw(run, state)).collect()
}

/// The draw of a point cloud as unlit squares, each at least one pixel wide.
fn point_cloud_draw(
    shape: &Shape,
    positions: &[[f32; 4]],
    size: SplatSize,
    projection: &Projection,
    state: State,
) -> Result<Draw<'static>, PipelineError> {
    let pinhole = projection.camera().projection();
    let side_in_pixels = |&[_, _, _, w]: &[f32; 4]| match size {
        SplatSize::Pixels(side) => side,
        SplatSize::World(side) => side * pinhole.focal() as f32 / w,
    };
    let sizes: Vec<_> = positions.iter().map(|position| [side_in_pixels(position).max(1.0); 2]).collect();
    let point_color = |point| color_at(shape, Corner { face: point, index: 0 }, 1.0);
    let colors: Vec<_> = paced(0..positions.len()).map(point_color).collect();
    let sprites = Sprites { sizes: &sizes, colors: &colors, ..Sprites::points(positions) };
    sprites.draw(pinhole.size, State { cull: Cull::None, ..state })
}

/// The draw of a mesh's segments, or of its triangles' edges, as unlit lines.
fn line_draw(
    shape: &Shape,
    positions: &[[f32; 4]],
    width: f32,
    projection: &Projection,
    state: State,
) -> Result<Draw<'static>, PipelineError> {
    let edges = if shape.style().has_planes() { 3 } else { 1 };
    let ends_of =
        move |face| (0..edges).flat_map(move |edge| [edge, (edge + 1) % 3].map(|index| Corner { face, index }));
    let ends: Vec<_> = paced(0..shape.faces().len()).flat_map(ends_of).collect();
    let at_ends: Vec<_> = ends.iter().map(|end| positions[shape.faces()[end.face][end.index] as usize]).collect();
    let colors: Vec<_> = ends.iter().map(|&end| color_at(shape, end, 1.0)).collect();
    let segments: Vec<_> = (0..ends.len() as u32 / 2).map(|i| [2 * i, 2 * i + 1]).collect();
    let size = projection.camera().projection().size;
    lines(size, &at_ends, &segments, &colors, width, State { cull: Cull::None, ..state })
}

/// The inverse transpose, which transforms normals, scaled so that its entries fit in `f32` at any size of object.
fn normal_matrix(to_camera: DMat3) -> Mat3 {
    let inverse_transpose = to_camera.inverse().transpose();
    let largest_row_sum = (inverse_transpose.abs() * DVec3::ONE).max_element();
    (inverse_transpose / largest_row_sum).as_mat3()
}

/// A triangle mesh as one camera sees it.
struct ProjectedMesh<'a> {
    shape: &'a Shape,
    /// The vertices in clip space.
    positions: Vec<[f32; 4]>,
    /// The shading normals. Without them, faces are flat.
    normals: Option<Arc<Attribute>>,
    /// The transform of normals to the camera's axes.
    normal_matrix: Mat3,
    /// The order of each face's corners. It is reversed under a pose that mirrors, so that fronts stay fronts.
    winding: [usize; 3],
}

impl ProjectedMesh<'_> {
    /// Lambertian lighting of either side by a headlight along the camera's axis, with some ambient light.
    fn brightness(&self, corner: Corner) -> f32 {
        let normal = match &self.normals {
            Some(normals) => value_at(normals, self.shape, corner).truncate(),
            None => {
                let [a, b, c] = self.shape.geometry().triangle(corner.face);
                (b - a).cross(c - a).normalize_or_zero().as_vec3()
            }
        };
        AMBIENT + DIFFUSE * (self.normal_matrix * normal).normalize_or_zero().z.abs()
    }

    /// A material's base colour texture with its uvs, if there are both and the texture can be decoded.
    fn base_color_texture(&self, material: &Material) -> Option<(Sampler, &Attribute)> {
        let map = material.map(Slot::Color)?;
        let uv_sets = &self.shape.surface().uvs;
        let uvs = uv_sets[usize::from(map.mapping.second_uvs)].as_deref().or(uv_sets[0].as_deref())?;
        Some((Sampler::new(map.clone()).ok()?, uvs))
    }

    /// The draw of some faces that share a material. Each corner becomes a vertex of its own.
    fn draw(&self, faces: &[usize], mut state: State) -> Result<Draw<'static>, PipelineError> {
        let shape = self.shape;
        let material = &shape.surface().materials[shape.surface().material_of(faces[0])];
        let finish = material.finish();
        if state.cull == Cull::Material {
            state.cull = if finish.double_sided { Cull::None } else { Cull::Back };
        }
        let corners = || paced(faces).flat_map(|&face| self.winding.map(|index| Corner { face, index }));
        let position = |corner: Corner| self.positions[shape.faces()[corner.face][corner.index] as usize];
        let positions: Vec<_> = corners().map(position).collect();
        let indices: Vec<_> = (0..faces.len() as u32).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect();
        let draw = Draw::new(positions, indices)?.with_state(state);

        let is_cut_out = finish.alpha_mode == AlphaMode::Mask;
        if !state.writes_color() && !is_cut_out {
            return Ok(draw);
        }
        let color = |corner| color_at(shape, corner, if finish.unlit { 1.0 } else { self.brightness(corner) });
        let Some((sampler, uvs)) = self.base_color_texture(material) else {
            let colors: Vec<_> = corners().map(color).collect();
            return if is_cut_out {
                draw.with_shader(AlphaTestedGouraud { cutoff: finish.alpha_cutoff }, colors)
            } else {
                draw.with_colors(colors)
            };
        };
        let color_and_uv = |corner| {
            let [r, g, b, a] = color(corner);
            let uv = value_at(uvs, shape, corner);
            [r, g, b, a, uv.x, uv.y]
        };
        let varyings: Vec<_> = corners().map(color_and_uv).collect();
        if is_cut_out {
            draw.with_shader(AlphaTested { sampler, cutoff: finish.alpha_cutoff }, varyings)
        } else {
            draw.with_shader(Textured::<false>(sampler), varyings)
        }
    }
}

#[cfg(test)]
mod tests {
    use zwrite_scene::{Camera, Finish, Map, Mapping, Mesh, Picture, Surface, Texture};

    use super::*;
    use crate::framebuffer::Framebuffer;

    /// A cut-out whose texels have alphas of 0.2, 0.4, 0.6 and 0.8.
    fn textured(finish: Finish) -> Surface {
        let picture = Picture::new(4, 1, [51, 102, 153, 204].map(|alpha| [255, 255, 255, alpha]).to_vec()).unwrap();
        let map = Map { texture: Texture::from(picture), mapping: Mapping { unfiltered: true, ..Mapping::default() } };
        Surface {
            materials: vec![Arc::new(Material::new(finish).unwrap().with_map(Slot::Color, map))],
            uvs: [Some(Arc::new(Attribute::per_vertex(&[[0.0, 0.0], [2.0, 0.0], [0.0, 2.0]]))), None],
            ..Surface::default()
        }
    }

    /// A cut-out whose vertex colours give the four pixels alphas of 0.125, 0.375, 0.625 and 0.875.
    fn vertex_colored(finish: Finish) -> Surface {
        let colors = [0.0, 2.0, 0.0].map(|alpha| [1.0, 1.0, 1.0, alpha]);
        Surface {
            materials: vec![Arc::new(Material::new(finish).unwrap())],
            colors: Some(Arc::new(Attribute::per_vertex(&colors))),
            ..Surface::default()
        }
    }

    /// Which of four pixels are covered by a cut-out.
    fn covered(surface_of: fn(Finish) -> Surface, alpha_cutoff: f32, state: State) -> Vec<bool> {
        let surface = surface_of(Finish { alpha_mode: AlphaMode::Mask, alpha_cutoff, ..Finish::white() });
        let vertices = [[-2.0_f64, -0.5, 1.0], [6.0, -0.5, 1.0], [-2.0, 1.5, 1.0]];
        let mut scene = Scene::new();
        scene.add(&Mesh::with_surface(&vertices[..], vec![[0, 1, 2]], surface).unwrap());
        let camera = Camera::orthographic(4, 1, 1.0).unwrap().with_planes(None, Some(2.0)).unwrap();
        let mut target = Framebuffer::new(4, 1).unwrap();
        target.submit(&scene_draws(&scene, &Projection::standard(&camera).unwrap(), state).unwrap()).unwrap();
        target.depth().unwrap().iter().map(|&depth| depth < 1.0).collect()
    }

    #[test]
    fn a_cut_out_has_holes_below_its_own_cutoff() {
        for surface in [textured, vertex_colored] {
            for state in [State::OPAQUE, State::DEPTH_ONLY] {
                assert_eq!(covered(surface, 0.0, state), [true; 4]);
                assert_eq!(covered(surface, 0.3, state), [false, true, true, true]);
                assert_eq!(covered(surface, 0.5, state), [false, false, true, true]);
                assert_eq!(covered(surface, 0.7, state), [false, false, false, true]);
            }
        }
    }
}
