//! A captured frame's pixels, in MuJoCo's forms.

use bytemuck::cast_slice_mut;
use zwrite_core::{memory, parallel};
use zwrite_render::{FixedView, Output, Target, render_fixed_function};
use zwrite_scene::Camera;
use zwrite_scene::fixed_function::{FixedObject, FixedScene, Role};

use crate::description::Flags;
use crate::error::{Error, check_length};

/// The pixels that one thread converts at a time, which take about as long as waking it does.
const CHUNK_PIXELS: usize = 1 << 16;

/// One frame from one camera, ready to be drawn.
#[derive(Clone, Debug)]
pub struct View {
    pub(crate) scene: FixedScene,
    /// The haze as a surface, which is in OpenGL's depth buffer.
    pub(crate) haze_cone: Option<FixedObject>,
    pub(crate) camera: Camera,
    pub(crate) samples: usize,
    /// What each geom is known by. A geom's object ID is one more than its index here.
    pub(crate) labels: Vec<Label>,
    pub(crate) flags: Flags,
}

/// What a geom is known by in a segmentation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Label {
    pub segment: i32,
    pub object: [i32; 2],
}

/// The images of `mujoco.Renderer`, each row by row from the top. Those that are not given are not made.
#[derive(Debug, Default)]
pub struct Images<'a> {
    /// RGB.
    pub color: Option<&'a mut [[u8; 3]]>,
    /// The depth in the model's units, which is the far plane's where nothing is hit.
    pub depth: Option<&'a mut [f32]>,
    /// The ID and the type of the object, which are −1 where nothing is hit.
    pub segmentation: Option<&'a mut [[i32; 2]]>,
}

/// zwrite's own outputs, row by row from the bottom. Those that were not asked for are empty.
struct Drawn {
    color: Vec<[u8; 4]>,
    depth: Vec<f32>,
    ids: Vec<u32>,
}

impl View {
    /// The width and the height.
    pub fn size(&self) -> [usize; 2] {
        self.camera.projection().size
    }

    /// Draws the images in one pass.
    pub fn render(&self, images: Images) -> Result<(), Error> {
        self.render_one_of(1, images, true)
    }

    /// Draws each view's images. The views share the threads.
    pub fn render_all(views: Vec<(&Self, Images)>) -> Result<(), Error> {
        let batch = views.len();
        parallel::map(views, |(view, images)| view.render_one_of(batch, images, true)).into_iter().collect()
    }

    /// Draws OpenGL's colour buffer, row by row from the bottom.
    pub fn color_buffer(&self, color: &mut [[u8; 3]]) -> Result<(), Error> {
        self.render_one_of(1, Images { color: Some(color), ..Images::default() }, false)
    }

    /// Draws OpenGL's depth buffer, row by row from the bottom, from 1 at the near plane to 0 at the far one. It has the
    /// sky and the haze, and nothing transparent.
    pub fn depth_buffer(&self, depth: &mut [f32]) -> Result<(), Error> {
        self.convert(&self.buffer_depths()?, depth, false, |depth| self.reversed_depth(depth))
    }

    fn render_one_of(&self, batch: usize, images: Images, is_from_top: bool) -> Result<(), Error> {
        let Images { color, depth, segmentation } = images;
        let shows_labels = color.is_some() && self.flags.segment && !self.flags.depth;
        let shows_light = color.is_some() && !self.flags.segment && !self.flags.depth;
        let drawn =
            self.draw(&self.scene, batch, [shows_light, depth.is_some(), shows_labels || segmentation.is_some()])?;
        if let Some(color) = color {
            if shows_light {
                self.convert(&drawn.color, color, is_from_top, |[red, green, blue, _]| [red, green, blue])?;
            } else if shows_labels {
                let colors = self.by_id([0; 3], |label| label_color(label.segment, self.flags.id_color));
                self.convert(&drawn.ids, color, is_from_top, |id| colors[id as usize])?;
            } else {
                let grey = |depth: f32| [(self.reversed_depth(depth) * 255.0 + 0.5) as u8; 3];
                self.convert(&self.buffer_depths()?, color, is_from_top, grey)?;
            }
        }
        if let Some(depth) = depth {
            let far = self.planes()[1];
            self.convert(&drawn.depth, depth, is_from_top, |depth| if depth > 0.0 { depth } else { far })?;
        }
        if let Some(segmentation) = segmentation {
            let objects = self.by_id([-1; 2], |label| label.object);
            self.convert(&drawn.ids, segmentation, is_from_top, |id| objects[id as usize])?;
        }
        Ok(())
    }

    /// Draws those of colour, depth and IDs that are `wanted`.
    fn draw(&self, scene: &FixedScene, batch: usize, wanted: [bool; 3]) -> Result<Drawn, Error> {
        let [width, height] = self.size();
        let [colors, depths, ids] = wanted.map(|is_wanted| if is_wanted { width * height } else { 0 });
        let mut drawn =
            Drawn { color: memory::zeroed(colors), depth: memory::zeroed(depths), ids: memory::zeroed(ids) };
        let images: [(_, &mut [u8]); 3] = [
            (Output::Color, cast_slice_mut(&mut drawn.color)),
            (Output::Depth, cast_slice_mut(&mut drawn.depth)),
            (Output::ObjectId, cast_slice_mut(&mut drawn.ids)),
        ];
        if wanted.contains(&true) {
            let target = Target::new(images.into_iter().filter(|(_, bytes)| !bytes.is_empty()));
            render_fixed_function(scene, FixedView { camera: &self.camera, samples: self.samples, batch }, target)?;
        }
        Ok(drawn)
    }

    /// The depths of what writes to OpenGL's depth buffer.
    fn buffer_depths(&self) -> Result<Vec<f32>, Error> {
        let writers =
            self.scene.objects.iter().chain(&self.haze_cone).filter(|object| object.role != Role::Transparent);
        let objects = writers.map(|object| FixedObject { role: Role::Opaque, ..object.clone() }).collect();
        let scene = FixedScene { objects, culls_back_faces: self.scene.culls_back_faces, ..FixedScene::default() };
        Ok(self.draw(&scene, 1, [false, true, false])?.depth)
    }

    /// The depths of the near and the far plane.
    #[inline]
    fn planes(&self) -> [f32; 2] {
        let projection = self.camera.projection();
        [projection.near as f32, projection.far as f32]
    }

    /// A depth as the buffer holds it, from 1 at the near plane to 0 at the far one and where nothing is hit.
    #[inline]
    fn reversed_depth(&self, depth: f32) -> f32 {
        let [near, far] = self.planes();
        let linear = (far - depth) / (far - near);
        let reversed = if self.camera.projection().orthographic { linear } else { linear * near / depth };
        if depth > 0.0 { reversed.clamp(0.0, 1.0) } else { 0.0 }
    }

    /// A value for each object ID, which is `nothing` for 0.
    fn by_id<T>(&self, nothing: T, of_label: impl Fn(&Label) -> T) -> Vec<T> {
        std::iter::once(nothing).chain(self.labels.iter().map(of_label)).collect()
    }

    /// Fills an image from one that has been drawn, which is turned over if the image `is_from_top`.
    fn convert<S: Copy + Sync, T: Send>(
        &self,
        drawn: &[S],
        image: &mut [T],
        is_from_top: bool,
        pixel: impl Fn(S) -> T + Sync,
    ) -> Result<(), Error> {
        let [width, height] = self.size();
        check_length("the image", image.len(), width * height)?;
        let rows_a_chunk = CHUNK_PIXELS.div_ceil(width);
        parallel::for_each(image.chunks_mut(rows_a_chunk * width).enumerate(), |(chunk, rows)| {
            for (row, y) in rows.chunks_mut(width).zip(chunk * rows_a_chunk..) {
                let source = &drawn[if is_from_top { height - 1 - y } else { y } * width..][..width];
                row.iter_mut().zip(source).for_each(|(to, &from)| *to = pixel(from));
            }
        });
        Ok(())
    }
}

/// The colour of a segment: one more than its number as three bytes, or else a point of the Halton sequence.
fn label_color(segment: i32, is_id: bool) -> [u8; 3] {
    if is_id {
        let [red, green, blue, _] = segment.wrapping_add(1).to_le_bytes();
        return [red, green, blue];
    }
    [2, 3, 5].map(|base| ((0.1 + 0.8 * radical_inverse(segment.saturating_add(10), base)) * 255.0 + 0.5) as u8)
}

/// A number's digits in some base, mirrored about the point.
fn radical_inverse(number: i32, base: i32) -> f32 {
    if number > 0 { ((number % base) as f32 + radical_inverse(number / base, base)) / base as f32 } else { 0.0 }
}
