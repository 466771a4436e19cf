//! Points, sprites and lines. Each becomes two triangles, so it obeys every state and the same fill rule.

use glam::{Vec2, Vec4};
use zwrite_core::memory;

use crate::draw::Draw;
use crate::error::PipelineError;
use crate::state::State;
use crate::textured::{Sampler, Textured};

/// The position in clip space of a point on an image of this size, where (0, 0) is the top-left corner of the top-left
/// pixel.
pub fn pixel_position([width, height]: [usize; 2], [x, y]: [f32; 2], depth: f32) -> [f32; 4] {
    [2.0 * x / width as f32 - 1.0, 1.0 - 2.0 * y / height as f32, depth, 1.0]
}

/// A position moved by so many pixels to the right and down.
fn moved(position: Vec4, pixels: Vec2, [width, height]: [usize; 2]) -> [f32; 4] {
    (position + Vec4::new(pixels.x / width as f32, -pixels.y / height as f32, 0.0, 0.0) * (2.0 * position.w)).into()
}

/// Two front-facing triangles for each four corners: top left, top right, bottom left and bottom right.
fn quads(corners: usize) -> Vec<[u32; 3]> {
    let quad = |first: u32| [[first, first + 2, first + 1], [first + 1, first + 2, first + 3]];
    memory::made(corners / 4, |i| quad(4 * i as u32)).into_flattened()
}

/// One value for all, or one each.
fn each<'a, T: Copy>(
    name: &'static str,
    values: &'a [T],
    count: usize,
) -> Result<impl Fn(usize) -> T + 'a, PipelineError> {
    if values.len() != 1 && values.len() != count {
        return Err(PipelineError::Length { name, given: values.len(), expected: count });
    }
    Ok(move |i: usize| values[if values.len() == 1 { 0 } else { i }])
}

/// Upright rectangles with a size in pixels and one depth each: points, particles, or a 2D game's sprites.
#[derive(Clone, Debug)]
pub struct Sprites<'a> {
    /// Their middles, in clip space.
    pub positions: &'a [[f32; 4]],
    /// Width and height in pixels: one for all, or one each.
    pub sizes: &'a [[f32; 2]],
    /// RGBA: one for all, or one each.
    pub colors: &'a [[f32; 4]],
    /// An image that spans each, and is multiplied by its colour.
    pub texture: Option<Sampler>,
    /// Whether they are drawn from the greatest depth to the least, and not in the order given. Then they need no depth
    /// buffer.
    pub far_to_near: bool,
}

impl<'a> Sprites<'a> {
    /// White points of one pixel.
    pub fn points(positions: &'a [[f32; 4]]) -> Self {
        Self { positions, sizes: &[[1.0; 2]], colors: &[[1.0; 4]], texture: None, far_to_near: false }
    }

    /// Their draw for a framebuffer of this size.
    pub fn draw(&self, size: [usize; 2], state: State) -> Result<Draw<'static>, PipelineError> {
        let count = self.positions.len();
        let (sizes, colors) = (each("sizes", self.sizes, count)?, each("colors", self.colors, count)?);
        if self.sizes.as_flattened().iter().any(|side| side.is_nan() || *side < 0.0) || count > i32::MAX as usize / 4 {
            return Err(PipelineError::Senseless("sizes must be at least 0, for at most 536870911 sprites"));
        }
        let mut order: Vec<usize> = (0..count).collect();
        if self.far_to_near {
            order.sort_by_cached_key(|&i| zwrite_core::simd::sortable(-self.positions[i][2] / self.positions[i][3]));
        }
        let uvs = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]];
        let corners = memory::made(count, |turn| {
            let (middle, sides) = (self.positions[order[turn]].into(), Vec2::from(sizes(order[turn])));
            uvs.map(|uv| moved(middle, (Vec2::from(uv) - 0.5) * sides, size))
        });
        let draw = Draw::new(corners.into_flattened(), quads(4 * count))?.with_state(state);
        let Some(texture) = &self.texture else {
            return draw.with_colors(memory::made(count, |turn| [colors(order[turn]); 4]).into_flattened());
        };
        let varyings = memory::made(count, |turn| {
            let [r, g, b, a] = colors(order[turn]);
            uvs.map(|[u, v]| [r, g, b, a, u, v])
        });
        draw.with_shader(Textured::<false>(texture.clone()), varyings.into_flattened())
    }
}

/// The draw of line segments, `width` pixels wide, for a framebuffer of this size. `colors` has one for all, or one a
/// position. As in OpenGL, a line that is nearer level than upright covers `width` pixels of each column, and any other
/// that many of each row.
pub fn lines(
    size: [usize; 2],
    positions: &[[f32; 4]],
    segments: &[[u32; 2]],
    colors: &[[f32; 4]],
    width: f32,
    state: State,
) -> Result<Draw<'static>, PipelineError> {
    Draw::check_indices("segments", segments.as_flattened(), positions.len())?;
    let color = each("colors", colors, positions.len())?;
    if !(width > 0.0 && width.is_finite()) {
        return Err(PipelineError::Senseless("width must be finite and above 0"));
    }
    let (mut corners, mut corner_colors) =
        (Vec::with_capacity(4 * segments.len()), Vec::with_capacity(4 * segments.len()));
    for segment in segments {
        let [mut a, mut b] = segment.map(|end| (Vec4::from(positions[end as usize]), Vec4::from(color(end as usize))));
        // The way that the line runs on the image, in a form that holds for ends behind the eye.
        let run = (Vec2::new(b.0.x, -b.0.y) * a.0.w - Vec2::new(a.0.x, -a.0.y) * b.0.w)
            * Vec2::new(size[0] as f32, size[1] as f32);
        let level = run.x.abs() >= run.y.abs();
        let backwards = if level { run.x < 0.0 } else { run.y > 0.0 };
        if backwards {
            std::mem::swap(&mut a, &mut b);
        }
        let across = if level { Vec2::Y } else { Vec2::X } * (width / 2.0);
        corners.extend([
            moved(a.0, -across, size),
            moved(b.0, -across, size),
            moved(a.0, across, size),
            moved(b.0, across, size),
        ]);
        corner_colors.extend([a.1, b.1, a.1, b.1].map(<[f32; 4]>::from));
    }
    let faces = quads(corners.len());
    Draw::new(corners, faces)?.with_state(state).with_colors(corner_colors)
}
