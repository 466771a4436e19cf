//! Each object's whole and visible mask, with the counts and boxes of BOP's ground truth.
//!
//! An object is drawn alone, and only inside its own box, so the work grows with the objects and not with the image.

use glam::DVec3;
use zwrite_core::geometry::{Style, corners};
use zwrite_core::{MAX_IMAGE_SIZE, Rays, parallel};
use zwrite_raster::Rect;
use zwrite_scene::{Camera, ObjectKey};

use crate::request::error::RenderError;
use crate::request::frame::Frame;
use crate::request::options::Options;
use crate::request::output::Output;
use crate::request::shot::Shot;
use crate::snapshot::Snapshot;
use crate::snapshot::objects::Objects;

/// A real depth image, for BOP's rule: a pixel of an object is visible where the sensor has no depth, or the object is
/// at most `delta` behind what it measured, along the ray.
#[derive(Clone, Copy, Debug)]
pub struct Sensor<'a> {
    /// Row by row, in the scene's units; 0 where there is no reading.
    pub depth: &'a [f32],
    /// In the scene's units. BOP's is 15 mm, or 5 for ITODD.
    pub delta: f64,
}

impl Sensor<'_> {
    /// What it measured at a pixel, if anything.
    fn reading(&self, pixel: usize) -> Option<f32> {
        Some(self.depth[pixel]).filter(|&measured| measured > 0.0 && measured.is_finite())
    }

    /// Whether a surface at `depth` counts as visible at a pixel.
    fn sees(&self, camera: &Camera, rays: &Rays, [x, y]: [usize; 2], depth: f32) -> bool {
        let Some(measured) = self.reading(y * camera.width() + x) else { return true };
        let behind = f64::from(depth) - f64::from(measured);
        let is_near_enough = |ray: DVec3| behind * rays.distance_per_depth(ray) <= self.delta * ray.z;
        behind <= 0.0 || camera.ray(rays, x as f64, y as f64).is_some_and(is_near_enough)
    }
}

/// One object in one view. Boxes are BOP's: x, y, and the greatest less the least of each; −1s if nothing is visible.
#[derive(Clone, Debug, PartialEq)]
pub struct InstanceMask {
    /// The object.
    pub key: ObjectKey,
    /// Its ID.
    pub id: u32,
    /// The pixels of the image that the masks cover: the box of `mask`.
    pub rect: Rect,
    /// Where it would be if it were alone, row by row within `rect`.
    pub mask: Vec<bool>,
    /// Where it is visible.
    pub mask_visib: Vec<bool>,
    /// Its pixels when alone on a canvas three times as wide and high as the image (or on the image, behind a lens).
    pub px_count_all: usize,
    /// Those of `mask` where the sensor has depth, or all of them without a sensor.
    pub px_count_valid: usize,
    /// Those of `mask_visib`.
    pub px_count_visib: usize,
    /// The box of all its pixels, which may reach outside the image.
    pub bbox_obj: [i64; 4],
    /// The box of its visible pixels.
    pub bbox_visib: [i64; 4],
}

impl InstanceMask {
    /// The share of it that is visible.
    pub fn visib_fract(&self) -> f64 {
        self.px_count_visib as f64 / self.px_count_all.max(1) as f64
    }
}

/// The box of some pixels, as the least x and y and then the greatest.
#[derive(Clone, Copy, Default)]
struct Extent(Option<[i64; 4]>);

impl Extent {
    fn add(&mut self, x: i64, y: i64) {
        let [left, top, right, bottom] = self.0.unwrap_or([x, y, x, y]);
        self.0 = Some([left.min(x), top.min(y), right.max(x), bottom.max(y)]);
    }

    /// Its pixels, which must be within the image.
    fn rect(self) -> Rect {
        let Some([x, y, right, bottom]) = self.0.map(|extent| extent.map(|at| at as usize)) else {
            return Rect::default();
        };
        Rect { x, y, width: right - x + 1, height: bottom - y + 1 }
    }

    fn bop(self) -> [i64; 4] {
        self.0.map_or([-1; 4], |[left, top, right, bottom]| [left, top, right - left, bottom - top])
    }
}

impl Snapshot {
    /// A mask for each visible object, in order. Without a sensor, visibility is exact, from the scene's own IDs.
    pub fn instance_masks(&self, camera: &Camera, sensor: Option<Sensor>) -> Result<Vec<InstanceMask>, RenderError> {
        let width = camera.width();
        let height = camera.height();
        let mut whole = Frame::default();
        match sensor {
            Some(Sensor { depth, .. }) if depth.len() != width * height => {
                return Err(RenderError::ImageSize { name: "sensor_depth", given: depth.len(), width, height });
            }
            Some(Sensor { delta, .. }) if delta.is_nan() || delta < 0.0 => {
                return Err(RenderError::OutOfRange { name: "delta", expected: "at least 0", value: delta });
            }
            Some(_) => {}
            None => {
                let all = self.objects.only(0..self.objects.len());
                let numbered = self.with_objects(Objects { ids: (1..).take(all.len()).collect(), ..all });
                numbered.render_frames(&[camera.into()], std::slice::from_mut(&mut whole), &Output::ObjectId.into())?;
            }
        }
        let mask = |object| self.instance_mask(object, camera, sensor, whole.object_id());
        self.resources.install(|| parallel::map(0..self.objects.len(), mask)).into_iter().collect()
    }

    /// The first pixel and the size of the part of the canvas that an object may cover.
    fn window(&self, object: usize, camera: &Camera) -> Option<([i64; 2], [usize; 2])> {
        let shape = self.objects.shape(object);
        let size = camera.projection().size;
        let world = corners(shape.bounds()?.map(DVec3::from))
            .map(|corner| self.objects.poses[object].affine().transform_point3(corner));
        if camera.distorting_lens().is_some() {
            return Some(([0; 2], size));
        }
        let [low, high] = zwrite_core::geometry::bounds(world.map(|corner| camera.project(corner.into()).into()))
            .filter(|[_, high]| high.z > 0.0)?;
        let bounded = low.z > camera.near() && shape.style() == Style::Triangles;
        let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
            let margin = size[axis].min((MAX_IMAGE_SIZE - size[axis]) / 2) as i64;
            let canvas = [-margin, size[axis] as i64 + margin];
            if bounded {
                [(low[axis] - 1.0) as i64, (high[axis] + 2.0) as i64].map(|at| at.clamp(canvas[0], canvas[1]))
            } else {
                canvas
            }
        });
        (left < right && top < bottom).then_some(([left, top], [(right - left) as usize, (bottom - top) as usize]))
    }

    fn instance_mask(
        &self,
        object: usize,
        camera: &Camera,
        sensor: Option<Sensor>,
        numbers: Option<&[u32]>,
    ) -> Result<InstanceMask, RenderError> {
        let mut alone = Frame::default();
        let window = self.window(object, camera);
        if let Some((corner, [width, height])) = window {
            let shot = Shot::from(camera.clone().cropped(corner, width, height)?);
            self.with_objects(self.objects.only([object])).render_frames(
                &[shot],
                std::slice::from_mut(&mut alone),
                &Options::new([Output::Depth, Output::Mask]),
            )?;
        }
        let [left, top] = window.unwrap_or_default().0;
        let rays = camera.projection().rays();
        let hits = alone.mask().unwrap_or_default();
        let depths = alone.depth().unwrap_or_default();
        let mut all = Extent::default();
        let mut in_image = Extent::default();
        let mut visible = Extent::default();
        let mut px_count_all = 0;
        let mut px_count_valid = 0;
        let mut pixels = Vec::new();
        for (y, (hits, depths)) in
            (top..).zip(hits.chunks(alone.width().max(1)).zip(depths.chunks(alone.width().max(1))))
        {
            for (x, (&hit, &depth)) in (left..).zip(hits.iter().zip(depths)) {
                let inside = (0..camera.width() as i64).contains(&x) && (0..camera.height() as i64).contains(&y);
                let pixel = inside.then(|| y as usize * camera.width() + x as usize);
                // The window's own rounding may differ from the whole image's at the rim, and what is seen is there.
                let seen = pixel.zip(numbers).is_some_and(|(pixel, numbers)| numbers[pixel] as usize == object + 1);
                if !(hit || seen) {
                    continue;
                }
                px_count_all += 1;
                all.add(x, y);
                let Some(pixel) = pixel else { continue };
                let seen = sensor.map_or(seen, |sensor| sensor.sees(camera, &rays, [x as usize, y as usize], depth));
                px_count_valid += usize::from(sensor.is_none_or(|sensor| sensor.reading(pixel).is_some()));
                in_image.add(x, y);
                if seen {
                    visible.add(x, y);
                }
                pixels.push(([x as u32, y as u32], seen));
            }
        }
        let rect = in_image.rect();
        let mut mask = vec![false; rect.width * rect.height];
        let mut mask_visib = vec![false; rect.width * rect.height];
        for &([x, y], seen) in &pixels {
            let at = (y as usize - rect.y) * rect.width + x as usize - rect.x;
            (mask[at], mask_visib[at]) = (true, seen);
        }
        let px_count_visib = pixels.iter().filter(|pixel| pixel.1).count();
        let bbox_obj = Extent(visible.0.and(all.0)).bop();
        let key = self.objects.keys[object];
        let id = self.objects.ids[object];
        Ok(InstanceMask {
            key,
            id,
            rect,
            mask,
            mask_visib,
            px_count_all,
            px_count_valid,
            px_count_visib,
            bbox_obj,
            bbox_visib: visible.bop(),
        })
    }
}
