//! Screen-space ambient occlusion (SSAO), worked out at half size from the points and normals that the camera sees.
//!
//! The reach is a share of the image, so it looks the same whatever the scene's units.

use fearless_simd::prelude::*;
use glam::Vec3;
use zwrite_core::simd::{Kernel, Lanes, dispatch, saturate};
use zwrite_core::{parallel, three};

use crate::deferred;
use crate::lighting::occlusion::{Occlusion, SAME_SURFACE};
use crate::request::options::Options;
use crate::request::output::Output;
use crate::request::target::Target;
use crate::vector::V3;
use crate::view::view_scene::ViewScene;

/// How far round a point is looked, as a share of the image's diagonal.
const REACH: f32 = 0.03;
/// Points that are looked at. Each of four rows in turn looks at others, and a blur down the columns merges them.
const TAPS: usize = 12;
const PATTERNS: usize = 4;
/// What lies less than this sine above a surface does not occlude it, so that a faceted sphere stays clean.
const LEAST_RISE: f32 = 0.15;
const STRENGTH: f32 = 2.6;

/// Planes of x, y and z with a margin all round, so that no tap needs a check.
struct Points {
    planes: [Vec<f32>; 3],
    stride: usize,
    margin: usize,
}

pub(super) fn compute(view_scene: &ViewScene) -> Occlusion {
    let [width, height] = view_scene.camera.projection().size.map(|side| side.div_ceil(2).max(2));
    let camera = view_scene.camera.clone().resized(width, height).expect("it is no larger than the camera's own size");
    let mut points = vec![[0.0f32; 3]; width * height];
    let mut normals = vec![[0.0f32; 3]; width * height];
    let images = [
        (Output::CameraXyz, bytemuck::cast_slice_mut(&mut points)),
        (Output::Normal, bytemuck::cast_slice_mut(&mut normals)),
    ];
    let options = Options::default().with_cull(view_scene.options.cull);
    deferred::render(&view_scene.opaque_from(&camera, &options), None, Target::new(images));

    let reach = (REACH * (width as f32).hypot(height as f32)).max(2.0);
    let margin = reach as usize + 1;
    let stride = width + 2 * margin + 16;
    let plane = |axis: usize| {
        let mut plane = vec![0.0; stride * (height + 2 * margin)];
        for (row, points) in plane.chunks_mut(stride).skip(margin).zip(points.chunks(width)) {
            row[margin..].iter_mut().zip(points).for_each(|(value, point)| *value = point[axis]);
        }
        plane
    };
    let padded = Points { planes: parallel::map(0..3, plane).try_into().expect("there are three"), stride, margin };
    // A spiral of golden angles, dealt out to the patterns in turn.
    let spiral = |i: usize| {
        let radius = 1.0 + (reach - 1.0) * (i as f32 + 0.5) / (TAPS * PATTERNS) as f32;
        let (sine, cosine) = libm::sincosf(2.399_963 * i as f32);
        (radius * sine).round() as isize * stride as isize + (radius * cosine).round() as isize
    };
    let taps: [[isize; TAPS]; PATTERNS] =
        std::array::from_fn(|pattern| std::array::from_fn(|tap| spiral(tap * PATTERNS + pattern)));

    let mut noisy = vec![[0.0; 2]; width * height];
    let is_orthographic = camera.is_orthographic();
    let radius = reach / camera.projection().focal() as f32;
    parallel::for_each(
        noisy.chunks_mut(width * 16).zip(normals.chunks(width * 16)).enumerate(),
        |(band, (noisy, normals))| {
            for (y, (row, normals)) in (band * 16..).zip(noisy.chunks_mut(width).zip(normals.chunks(width))) {
                dispatch(Row { points: &padded, y, taps: &taps[y % PATTERNS], normals, radius, is_orthographic, row });
            }
        },
    );
    let mut pixels = vec![[0.0; 2]; width * height];
    parallel::for_each(pixels.chunks_mut(width * 16).enumerate(), |(band, rows)| {
        (band * 16..).zip(rows.chunks_mut(width)).for_each(|(y, row)| blur(&noisy, y, row));
    });
    Occlusion {
        width,
        height,
        pixels,
        scale: [width as f32 / view_scene.camera.width() as f32, height as f32 / view_scene.camera.height() as f32],
    }
}

/// Merges the patterns of the rows round row `y`.
fn blur(noisy: &[[f32; 2]], y: usize, row: &mut [[f32; 2]]) {
    let width = row.len();
    let last = noisy.len() / row.len() - 1;
    let rows = [0, 1, 2, 3, 4].map(|i| &noisy[(y + i).saturating_sub(2).min(last) * width..][..width]);
    for (x, pixel) in row.iter_mut().enumerate() {
        let distance = rows[2][x][1];
        let mut sum = 1e-6;
        let mut total = 1e-6;
        for (row, share) in rows.iter().zip([0.5, 1.0, 1.0, 1.0, 0.5]) {
            let weight = distance - (row[x][1] - distance).abs() * SAME_SURFACE;
            let weight = if weight > 0.0 { share * weight / distance } else { 0.0 };
            sum += weight * row[x][0];
            total += weight;
        }
        *pixel = [sum / total, distance];
    }
}

struct Row<'a> {
    points: &'a Points,
    y: usize,
    taps: &'a [isize; TAPS],
    normals: &'a [[f32; 3]],
    /// The reach in the world, at unit distance unless `is_orthographic`.
    radius: f32,
    is_orthographic: bool,
    row: &'a mut [[f32; 2]],
}

impl Kernel for Row<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) {
        let Points { planes, stride, margin } = self.points;
        for (chunk, (pixels, normals)) in self.row.chunks_mut(L::N).zip(self.normals.chunks(L::N)).enumerate() {
            let place = (self.y + margin) * stride + margin + chunk * L::N;
            let point = V3::<L>(three!(axis => l.floats(&planes[axis], place)));
            let normal = V3(l.gather(
                #[inline(always)]
                |lane| normals[lane.min(normals.len() - 1)],
            ));
            let distance = point.dot(point).sqrt();
            let scale = l.float(0.5 / self.radius) / if self.is_orthographic { l.float(1.0) } else { distance };
            let mut blocked = l.float(0.0);
            for &tap in self.taps.iter().filter(|_| distance.simd_gt(0.0).any_true()) {
                let other = V3(three!(axis => l.floats(&planes[axis], place.wrapping_add_signed(tap))));
                let offset = (other - point).scaled(scale);
                let squared = offset.dot(offset);
                let seen = other.dot(V3::splat(l, Vec3::ONE)).simd_ne(0.0);
                let rise = saturate::<L>(offset.dot(normal) / (squared + 1e-4).sqrt() - LEAST_RISE);
                blocked += seen.select(rise * saturate::<L>(-squared + 1.0), l.float(0.0));
            }
            let unoccluded = saturate::<L>(blocked * (-STRENGTH / TAPS as f32) + 1.0);
            pixels.iter_mut().enumerate().for_each(|(lane, pixel)| *pixel = [unoccluded[lane], distance[lane]]);
        }
    }
}
