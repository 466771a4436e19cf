//! A scene as draws, for any depth state.

use glam::{DMat3, Vec4};
use zwrite_core::geometry::SplatSize;
use zwrite_core::interrupt::paced;
use zwrite_core::parallel;
use zwrite_raster::Cull;
use zwrite_scene::{AlphaMode, Attribute, Object, Scene, Shape, Slot, srgb};

use crate::draw::Draw;
use crate::error::PipelineError;
use crate::primitives::Sprites;
use crate::projection::Projection;
use crate::state::State;
use crate::textured::{Sampler, Textured};

/// The draws of a scene's visible objects, in order, for [`submit`](zwrite_raster::pipeline::Framebuffer::submit).
///
/// Each vertex has its base colour, lit from the camera and encoded as sRGB, times the base colour texture. The state
/// takes the place of the materials' own.
pub fn scene_draws(scene: &Scene, projection: &Projection, state: State) -> Result<Vec<Draw<'static>>, PipelineError> {
    let objects = scene.objects().map(|(_, object)| object).filter(|object| object.visible);
    let draws: Result<Vec<_>, _> =
        parallel::map(objects, |object| object_draws(object, projection, state)).into_iter().collect();
    Ok(draws?.into_iter().flatten().collect())
}

/// An attribute at one corner of a face.
fn value(attribute: Option<&Attribute>, shape: &Shape, face: usize, corner: usize) -> Option<Vec4> {
    let attribute = attribute?;
    let row = attribute.corners.as_ref().map_or_else(|| shape.geometry().face(face), |corners| corners[face])[corner];
    Some(attribute.values[row as usize].into())
}

fn object_draws(object: &Object, projection: &Projection, state: State) -> Result<Vec<Draw<'static>>, PipelineError> {
    let (shape, to_camera) = (&*object.mesh.shape(), projection.camera().to_camera(&object.pose));
    let (surface, positions) = (shape.surface(), projection.clip(shape.vertices().iter(), &object.pose));
    let color = |face: usize, corner: usize, light: f32| {
        let own = Vec4::from(surface.materials[surface.material_of(face)].finish().color);
        let [r, g, b, a] =
            (own * value(surface.colors.as_deref(), shape, face, corner).unwrap_or(Vec4::ONE)).to_array();
        [srgb::from_linear(r * light), srgb::from_linear(g * light), srgb::from_linear(b * light), a]
    };
    if let Some(size) = shape.splat_size() {
        let side = |position: &[f32; 4]| match size {
            SplatSize::Pixels(side) => side,
            SplatSize::World(side) => side * projection.camera().projection().focal() as f32 / position[3],
        };
        let sizes: Vec<_> = positions.iter().map(|position| [side(position).max(1.0); 2]).collect();
        let colors: Vec<_> = paced(0..positions.len()).map(|point| color(point, 0, 1.0)).collect();
        let sprites = Sprites { sizes: &sizes, colors: &colors, ..Sprites::points(&positions) };
        return Ok(vec![sprites.draw(projection.camera().projection().size, State { cull: Cull::None, ..state })?]);
    }

    let normals = if state.color_write.contains(&true) { shape.shading_normals() } else { None };
    let turn = to_camera.matrix3.inverse().transpose();
    let turn = DMat3::as_mat3(&(turn / (turn.abs() * glam::DVec3::ONE).max_element()));
    let light = |face: usize, corner: usize| {
        let flat = || {
            let [a, b, c] = shape.geometry().triangle(face);
            (b - a).cross(c - a).normalize_or_zero().as_vec3()
        };
        let normal = value(normals.as_deref(), shape, face, corner).map_or_else(flat, Vec4::truncate);
        0.2 + 0.8 * (turn * normal).normalize_or_zero().z.abs()
    };
    // A mirrored triangle is wound the other way, so that its front stays its front.
    let order = if to_camera.matrix3.determinant() < 0.0 { [0, 2, 1] } else { [0, 1, 2] };
    let all: Vec<usize> = (0..shape.faces().len()).collect();
    let run_draw = |faces: &[usize]| {
        let material = &surface.materials[surface.material_of(faces[0])];
        let (finish, corners) =
            (material.finish(), || paced(faces).flat_map(|&face| order.map(|corner| (face, corner))));
        let by_material = if finish.double_sided { Cull::None } else { Cull::Back };
        let state = State { cull: if state.cull == Cull::Material { by_material } else { state.cull }, ..state };
        let own: Vec<_> = corners().map(|(face, corner)| positions[shape.faces()[face][corner] as usize]).collect();
        let draw = Draw::new(own, (0..faces.len() as u32).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect::<Vec<_>>())?
            .with_state(state);
        let cut_out = finish.alpha_mode == AlphaMode::Mask;
        if !state.color_write.contains(&true) && !cut_out {
            return Ok(draw);
        }
        let color = |(face, corner)| color(face, corner, if finish.unlit { 1.0 } else { light(face, corner) });
        let textured = material.map(Slot::Color).and_then(|map| {
            let uvs = surface.uvs[usize::from(map.mapping.second_uvs)].as_deref().or(surface.uvs[0].as_deref())?;
            Some((Sampler::new(map.clone()).ok()?, uvs))
        });
        let Some((sampler, uvs)) = textured else { return draw.with_colors(corners().map(color).collect::<Vec<_>>()) };
        let varying = |(face, corner)| {
            let ([r, g, b, a], uv) = (color((face, corner)), value(Some(uvs), shape, face, corner).unwrap_or_default());
            [r, g, b, a, uv.x, uv.y]
        };
        let varyings: Vec<_> = corners().map(varying).collect();
        if cut_out {
            draw.with_shader(Textured::<true>(sampler), varyings)
        } else {
            draw.with_shader(Textured::<false>(sampler), varyings)
        }
    };
    Ok(all
        .chunk_by(|&a, &b| surface.material_of(a) == surface.material_of(b))
        .map(run_draw)
        .collect::<Result<_, _>>()?)
}
