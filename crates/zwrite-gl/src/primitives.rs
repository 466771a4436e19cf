//! Points, sprites and lines. Each becomes two triangles, so it obeys every state and the same fill rule.

use glam::{Vec2, Vec4};
use zwrite_core::memory;
use zwrite_core::simd::sortable;

use crate::draw::Draw;
use crate::error::{MAX_SPRITES, PipelineError};
use crate::state::State;
use crate::textured::{Sampler, Textured};

/// The uvs of a quad's corners, in their order: top left, top right, bottom left and bottom right.
const CORNER_UVS: [[f32; 2]; 4] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]];

/// The position in clip space of a point on an image of this size, where (0, 0) is the top-left corner of the top-left
/// pixel.
pub fn pixel_position([width, height]: [usize; 2], [x, y]: [f32; 2], depth: f32) -> [f32; 4] {
    [2.0 * x / width as f32 - 1.0, 1.0 - 2.0 * y / height as f32, depth, 1.0]
}

/// Moves a position in clip space by some pixels to the right and down. The image spans 2w each way.
fn offset_by_pixels(position: Vec4, pixels: Vec2, [width, height]: [usize; 2]) -> [f32; 4] {
    let share_of_image = Vec4::new(pixels.x / width as f32, -pixels.y / height as f32, 0.0, 0.0);
    (position + share_of_image * (2.0 * position.w)).into()
}

/// Two front-facing triangles for each four `corners`, which are in the order of [`CORNER_UVS`].
fn quad_faces(corners: usize) -> Vec<[u32; 3]> {
    let quad = |first: u32| [[first, first + 2, first + 1], [first + 1, first + 2, first + 3]];
    memory::made(corners / 4, |i| quad(4 * i as u32)).into_flattened()
}

/// Looks up the value of any of `count` items, in a list that has one value for all or one for each.
fn broadcast<'a, T: Copy>(
    name: &'static str,
    values: &'a [T],
    count: usize,
) -> Result<impl Fn(usize) -> T + 'a, PipelineError> {
    if values.len() != 1 && values.len() != count {
        return Err(PipelineError::Length { name, given: values.len(), expected: count });
    }
    Ok(move |i: usize| values[if values.len() == 1 { 0 } else { i }])
}

/// Screen-aligned rectangles with a size in pixels and one depth each: points, particles, or a 2D game's sprites.
#[derive(Clone, Debug)]
pub struct Sprites<'a> {
    /// The sprites' centres, in clip space.
    pub positions: &'a [[f32; 4]],
    /// The width and height in pixels: one pair for all sprites, or one for each.
    pub sizes: &'a [[f32; 2]],
    /// The RGBA colour: one for all sprites, or one for each.
    pub colors: &'a [[f32; 4]],
    /// An image that spans each sprite, and is multiplied by its colour.
    pub texture: Option<Sampler>,
    /// Whether the sprites are drawn from the greatest depth to the least, and not in the order given. Then they need
    /// no depth buffer.
    pub far_to_near: bool,
}

impl<'a> Sprites<'a> {
    /// White points of one pixel.
    pub fn points(positions: &'a [[f32; 4]]) -> Self {
        Self { positions, sizes: &[[1.0; 2]], colors: &[[1.0; 4]], texture: None, far_to_near: false }
    }

    /// The draw of these sprites, for a framebuffer of this size.
    pub fn draw(&self, size: [usize; 2], state: State) -> Result<Draw<'static>, PipelineError> {
        let count = self.positions.len();
        let size_of = broadcast("sizes", self.sizes, count)?;
        let color_of = broadcast("colors", self.colors, count)?;
        if self.sizes.as_flattened().iter().any(|side| side.is_nan() || *side < 0.0) || count > MAX_SPRITES {
            return Err(PipelineError::SpriteSizes);
        }
        let order = self.drawing_order();
        let corners = memory::mapped(&order, |&sprite| {
            let centre = Vec4::from(self.positions[sprite]);
            let sides = Vec2::from(size_of(sprite));
            CORNER_UVS.map(|uv| offset_by_pixels(centre, (Vec2::from(uv) - 0.5) * sides, size))
        });
        let draw = Draw::new(corners.into_flattened(), quad_faces(4 * count))?.with_state(state);
        let Some(texture) = &self.texture else {
            return draw.with_colors(memory::mapped(&order, |&sprite| [color_of(sprite); 4]).into_flattened());
        };
        let varyings = memory::mapped(&order, |&sprite| {
            let [r, g, b, a] = color_of(sprite);
            CORNER_UVS.map(|[u, v]| [r, g, b, a, u, v])
        });
        draw.with_shader(Textured::<false>(texture.clone()), varyings.into_flattened())
    }

    /// The sprites' indices in the order in which they are drawn.
    fn drawing_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.positions.len()).collect();
        if self.far_to_near {
            order.sort_by_cached_key(|&sprite| {
                let [_, _, z, w] = self.positions[sprite];
                sortable(-z / w)
            });
        }
        order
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
    let color_of = broadcast("colors", colors, positions.len())?;
    if !(width > 0.0 && width.is_finite()) {
        return Err(PipelineError::LineWidth);
    }
    let mut corners = Vec::with_capacity(4 * segments.len());
    let mut corner_colors = Vec::with_capacity(4 * segments.len());
    for segment in segments {
        let [first, second] = segment.map(|vertex| vertex as usize);
        let direction = image_direction(positions[first].into(), positions[second].into(), size);
        let is_x_major = direction.x.abs() >= direction.y.abs();
        // The quad is front-facing if an x-major line runs to the right, or a y-major line runs up.
        let is_backwards = if is_x_major { direction.x < 0.0 } else { direction.y > 0.0 };
        let (start, end) = if is_backwards { (second, first) } else { (first, second) };
        let minor_axis = if is_x_major { Vec2::Y } else { Vec2::X };
        let half_width = minor_axis * (width / 2.0);
        for (vertex, offset) in [(start, -half_width), (end, -half_width), (start, half_width), (end, half_width)] {
            corners.push(offset_by_pixels(positions[vertex].into(), offset, size));
            corner_colors.push(color_of(vertex));
        }
    }
    let faces = quad_faces(corners.len());
    Draw::new(corners, faces)?.with_state(state).with_colors(corner_colors)
}

/// The direction of a segment on the image, with y down. It divides by neither w, so an end may lie behind the eye.
fn image_direction(start: Vec4, end: Vec4, [width, height]: [usize; 2]) -> Vec2 {
    let in_clip_space = Vec2::new(end.x, -end.y) * start.w - Vec2::new(start.x, -start.y) * end.w;
    in_clip_space * Vec2::new(width as f32, height as f32)
}

#[cfg(test)]
mod tests {
    use zwrite_raster::Cull;

    use super::*;
    use crate::framebuffer::Framebuffer;

    const SIZE: [usize; 2] = [8, 4];
    const RED: [f32; 4] = [1.0, 0.0, 0.0, 1.0];
    const GREEN: [f32; 4] = [0.0, 1.0, 0.0, 1.0];
    const FRONT_ONLY: State = State { cull: Cull::Back, ..State::OVERLAY };

    /// The rows of the image, with a letter for each red or green pixel.
    fn picture(draw: Result<Draw, PipelineError>) -> Vec<String> {
        let mut target = Framebuffer::without_depth(SIZE[0], SIZE[1]).unwrap();
        target.draw(&draw.unwrap()).unwrap();
        let letter = |pixel: &[u8; 4]| match pixel {
            [0, 0, 0, 0] => '.',
            [255, 0, 0, 255] => 'r',
            [0, 255, 0, 255] => 'g',
            _ => '?',
        };
        target.color().chunks(SIZE[0]).map(|row| row.iter().map(letter).collect()).collect()
    }

    #[test]
    fn sprites_keep_their_size_at_any_w_and_can_be_sorted() {
        let near = pixel_position(SIZE, [2.5, 1.0], 0.25).map(|coordinate| 4.0 * coordinate);
        let positions = [near, pixel_position(SIZE, [5.0, 2.0], 0.5)];
        let sprites =
            Sprites { sizes: &[[3.0, 2.0], [4.0, 2.0]], colors: &[RED, GREEN], ..Sprites::points(&positions) };
        assert_eq!(picture(sprites.draw(SIZE, FRONT_ONLY)), [".rrr....", ".rrgggg.", "...gggg.", "........"]);
        let sorted = Sprites { far_to_near: true, ..sprites };
        assert_eq!(picture(sorted.draw(SIZE, FRONT_ONLY)), [".rrr....", ".rrrggg.", "...gggg.", "........"]);
    }

    #[test]
    fn a_line_covers_its_width_along_the_minor_axis_in_either_direction() {
        let cases = [
            ([[0.0, 0.0], [8.0, 4.0]], 1.0, ["rr......", "..rr....", "....rr..", "......rr"]),
            ([[4.0, 0.0], [2.0, 4.0]], 2.0, ["...rr...", "..rr....", "..rr....", ".rr....."]),
        ];
        for (ends, width, expected) in cases {
            let positions = ends.map(|end| pixel_position(SIZE, end, 0.5));
            for segment in [[0, 1], [1, 0]] {
                assert_eq!(picture(lines(SIZE, &positions, &[segment], &[RED], width, FRONT_ONLY)), expected);
            }
        }
    }

    #[test]
    fn bad_sizes_widths_and_indices_are_refused() {
        let positions = [[0.0, 0.0, 0.0, 1.0]; 3];
        let sprites = |sizes| Sprites { sizes, ..Sprites::points(&positions) }.draw(SIZE, FRONT_ONLY).unwrap_err();
        assert_eq!(sprites(&[[1.0, -1.0]]).to_string(), "sizes must be at least 0, for at most 536870911 sprites");
        assert_eq!(sprites(&[[1.0; 2]; 2]), PipelineError::Length { name: "sizes", given: 2, expected: 3 });
        let line = |end, width| lines(SIZE, &positions, &[[0, end]], &[RED], width, FRONT_ONLY).unwrap_err();
        assert_eq!(line(1, 0.0), PipelineError::LineWidth);
        assert_eq!(line(3, 1.0), PipelineError::IndexOutOfRange { name: "segments", index: 3, vertices: 3 });
    }
}
