//! A captured frame's pixels, in MuJoCo's forms.

use bytemuck::cast_slice_mut;
use zwrite_core::{memory, parallel};
use zwrite_render::{FixedView, Output, Target, render_fixed_function, sample_offsets};
use zwrite_scene::Camera;
use zwrite_scene::fixed_function::{FixedObject, FixedScene, Role};

use crate::description::{self, Flags};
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
    /// What `camera` was made from.
    pub(crate) frustum: description::Camera,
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
    /// sky and the haze, and nothing transparent. With anti-aliasing, a pixel has its first sample's depth.
    pub fn depth_buffer(&self, depth: &mut [f32]) -> Result<(), Error> {
        self.draw_depth_buffer(depth, false)
    }

    fn render_one_of(&self, batch: usize, images: Images, is_from_top: bool) -> Result<(), Error> {
        let Images { color, mut depth, segmentation } = images;
        let shows_labels = color.is_some() && self.flags.segment && !self.flags.depth;
        let shows_light = color.is_some() && !self.flags.segment && !self.flags.depth;
        let pixels = self.size().iter().product();
        let mut lit: Vec<[u8; 4]> = memory::zeroed(if shows_light { pixels } else { 0 });
        let mut ids: Vec<u32> = memory::zeroed(if shows_labels || segmentation.is_some() { pixels } else { 0 });
        let outputs: [(_, &mut [u8]); 3] = [
            (Output::Color, cast_slice_mut(&mut lit)),
            (Output::Depth, cast_slice_mut(depth.as_deref_mut().unwrap_or_default())),
            (Output::ObjectId, cast_slice_mut(&mut ids)),
        ];
        if outputs.iter().any(|(_, bytes)| !bytes.is_empty()) {
            let target = Target::new(outputs.into_iter().filter(|(_, bytes)| !bytes.is_empty()));
            render_fixed_function(&self.scene, self.fixed(batch, is_from_top), target)?;
        }

        if let Some(color) = color {
            if shows_light {
                convert(&lit, color, drop_alpha)?;
            } else if shows_labels {
                look_up(&ids, &self.by_id([0; 3], |label| label_color(label.segment, self.flags.id_color)), color)?;
            } else {
                let mut depths = memory::zeroed(pixels);
                self.draw_depth_buffer(&mut depths, is_from_top)?;
                convert(&depths, color, each(|depth: f32| [(depth * 255.0 + 0.5) as u8; 3]))?;
            }
        }
        if let Some(depth) = depth {
            let far = self.planes()[1];
            // Most rows have no pixel to change, and need not leave the cache of the thread that drew them.
            let has_holes = |row: &&mut [f32]| row.iter().fold(false, |any, &depth| any | (depth == 0.0));
            parallel::for_each(depth.chunks_mut(CHUNK_PIXELS), |chunk| {
                for row in chunk.chunks_mut(256).filter(has_holes) {
                    row.iter_mut().for_each(move |depth| *depth = if *depth > 0.0 { *depth } else { far });
                }
            });
        }
        if let Some(segmentation) = segmentation {
            look_up(&ids, &self.by_id([-1; 2], |label| label.object), segmentation)?;
        }
        Ok(())
    }

    fn fixed(&self, batch: usize, is_from_top: bool) -> FixedView<'_> {
        FixedView { camera: &self.camera, samples: self.samples, batch, is_upside_down: is_from_top }
    }

    fn draw_depth_buffer(&self, depth: &mut [f32], is_from_top: bool) -> Result<(), Error> {
        let writers =
            self.scene.objects.iter().chain(&self.haze_cone).filter(|object| object.role != Role::Transparent);
        let objects = writers.map(|object| FixedObject { role: Role::Opaque, ..object.clone() }).collect();
        let scene = FixedScene { objects, culls_back_faces: self.scene.culls_back_faces, ..FixedScene::default() };
        let target = Target::new([(Output::Depth, cast_slice_mut(depth))]);
        let camera = self.camera_of_first_sample()?;
        render_fixed_function(&scene, FixedView { camera: &camera, ..self.fixed(1, is_from_top) }, target)?;
        let (planes, is_orthographic) = (self.planes(), self.camera.projection().orthographic);
        parallel::for_each(depth.chunks_mut(CHUNK_PIXELS), |chunk| {
            chunk.iter_mut().for_each(move |depth| *depth = reversed_depth(*depth, planes, is_orthographic));
        });
        Ok(())
    }

    /// The camera whose pixels' centres lie at this one's first samples. Segments are drawn without anti-aliasing.
    fn camera_of_first_sample(&self) -> Result<Camera, Error> {
        let offset = sample_offsets(if self.flags.segment { 1 } else { self.samples })[0];
        self.frustum.at_size(self.size(), offset).map_err(Error::Camera)
    }

    /// The depths of the near and the far plane.
    #[inline]
    fn planes(&self) -> [f32; 2] {
        let projection = self.camera.projection();
        [projection.near as f32, projection.far as f32]
    }

    /// A value for each object ID, which is `nothing` for 0.
    fn by_id<T>(&self, nothing: T, of_label: impl Fn(&Label) -> T) -> Vec<T> {
        std::iter::once(nothing).chain(self.labels.iter().map(of_label)).collect()
    }
}

/// A depth as the buffer holds it, from 1 at the near plane to 0 at the far one and where nothing is hit.
#[inline]
fn reversed_depth(depth: f32, [near, far]: [f32; 2], is_orthographic: bool) -> f32 {
    let linear = (far - depth) / (far - near);
    let reversed = if is_orthographic { linear } else { linear * near / depth };
    if depth > 0.0 { reversed.clamp(0.0, 1.0) } else { 0.0 }
}

/// Fills an image from one that has been drawn, a chunk at a time.
fn convert<S: Sync, T: Send>(drawn: &[S], image: &mut [T], fill: impl Fn(&[S], &mut [T]) + Sync) -> Result<(), Error> {
    check_length("the image", image.len(), drawn.len())?;
    parallel::for_each(drawn.chunks(CHUNK_PIXELS).zip(image.chunks_mut(CHUNK_PIXELS)), |(from, to)| fill(from, to));
    Ok(())
}

/// What fills a chunk pixel by pixel.
fn each<S: Copy, T>(pixel: impl Fn(S) -> T + Copy) -> impl Fn(&[S], &mut [T]) {
    move |from, to| to.iter_mut().zip(from).for_each(move |(to, &from)| *to = pixel(from))
}

fn look_up<T: Copy + Send + Sync>(ids: &[u32], values: &[T], image: &mut [T]) -> Result<(), Error> {
    convert(ids, image, each(move |id: u32| values[id as usize]))
}

/// Packs RGBA pixels as RGB, four at a time in three words.
fn drop_alpha(from: &[[u8; 4]], to: &mut [[u8; 3]]) {
    let (fours, rest) = from.as_chunks::<4>();
    let (packed, packed_rest) = to.as_chunks_mut::<4>();
    for (pixels, packed) in fours.iter().zip(packed) {
        let [a, b, c, d] = pixels.map(|pixel| u32::from_le_bytes(pixel) & 0xff_ffff);
        *packed = bytemuck::cast([a | b << 24, b >> 8 | c << 16, c >> 16 | d << 8].map(u32::to_le_bytes));
    }
    each(|[red, green, blue, _]: [u8; 4]| [red, green, blue])(rest, packed_rest);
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
