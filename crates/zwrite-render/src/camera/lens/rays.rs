//! The ray of each pixel of one tile of a lens's image.
//!
//! Inverting a lens's distortion is slow, so that is done on a coarse grid of nodes. Each square between four nodes is
//! filled in by bicubic interpolation if that proves exact enough there, and otherwise pixel by pixel.

use glam::{DVec2, DVec3};
use zwrite_core::Rays;
use zwrite_raster::Rect;
use zwrite_scene::{Camera, Lens};

/// The pixels from one node to the next.
const STEP: usize = 8;
/// The most that interpolation may move a ray, in pixels. It is about the 1/512 pixel that snapping moves it by later.
const MAX_ERROR: f64 = 0.002;

/// The ray of each pixel of a tile, of about unit length, or NaN where the lens forms none.
pub(super) struct RayImage {
    /// The pixels that have a ray here: the tile's, and more to the right and below, up to whole squares.
    pub rect: Rect,
    rays: Vec<DVec3>,
}

/// The weights of Lagrange's cubic through the nodes at −1, 0, 1 and 2, for each pixel from node 0 to node 1.
const WEIGHTS: [[f64; 4]; STEP] = {
    let mut weights = [[0.0; 4]; STEP];
    let mut pixel = 0;
    while pixel < STEP {
        let t = pixel as f64 / STEP as f64;
        weights[pixel] = [
            -t * (t - 1.0) * (t - 2.0) / 6.0,
            (t + 1.0) * (t - 1.0) * (t - 2.0) / 2.0,
            -(t + 1.0) * t * (t - 2.0) / 2.0,
            (t + 1.0) * t * (t - 1.0) / 6.0,
        ];
        pixel += 1;
    }
    weights
};

/// Interpolates four nodes at `pixel` pixels past the second.
#[inline]
fn cubic(nodes: [DVec3; 4], pixel: usize) -> DVec3 {
    let weights = WEIGHTS[pixel];
    nodes[0] * weights[0] + nodes[1] * weights[1] + nodes[2] * weights[2] + nodes[3] * weights[3]
}

/// One square's rays, row by row.
type Square = [[DVec3; STEP]; STEP];

/// Finds the rays of a camera's pixels.
struct Solver<'a> {
    camera: &'a Camera,
    rays: Rays,
}

impl Solver<'_> {
    /// The exact unit ray of an image point, or NaN if the lens forms none there.
    fn ray(&self, pixel: DVec2) -> DVec3 {
        self.camera.ray(&self.rays, pixel.x, pixel.y).map_or(DVec3::NAN, DVec3::normalize)
    }

    /// The square whose first pixel is `corner`, from the 4×4 nodes round it, row by row.
    fn square(&self, corner: DVec2, nodes: [[DVec3; 4]; 4]) -> Square {
        let interpolated: Square = std::array::from_fn(|y| {
            let row = std::array::from_fn(|column| cubic(nodes.map(|row| row[column]), y));
            std::array::from_fn(|x| cubic(row, x))
        });
        if self.is_exact_enough(corner, &interpolated) {
            return interpolated;
        }
        std::array::from_fn(|y| std::array::from_fn(|x| self.ray(corner + DVec2::new(x as f64, y as f64))))
    }

    /// Whether the interpolated rays of a square are within [`MAX_ERROR`]. They are not if any node is NaN.
    fn is_exact_enough(&self, corner: DVec2, square: &Square) -> bool {
        let pixel = |x: usize, y: usize| corner + DVec2::new(x as f64, y as f64);
        let lands = |x: usize, y: usize| self.camera.image_point(square[y][x]).distance(pixel(x, y)) < MAX_ERROR;
        // A cubic errs most half-way between its nodes.
        let middle = STEP / 2;
        if !(lands(middle, 0) && lands(0, middle) && lands(middle, middle)) {
            return false;
        }
        // Where the lens squeezes many rays into a pixel, a wrong one still lands well, so the angle is checked too.
        let angle = self.ray(pixel(middle, middle)).distance(square[middle][middle]);
        let points_right = angle * self.camera.projection().focal() < MAX_ERROR;
        // Only a smooth lens can be judged by a few of its pixels.
        let is_smooth = self.camera.lens().is_some_and(Lens::is_smooth);
        points_right && (is_smooth || (0..STEP * STEP).all(|i| lands(i % STEP, i / STEP)))
    }
}

impl RayImage {
    /// Finds the rays of a tile of the camera's image.
    pub(super) fn new(camera: &Camera, tile: Rect) -> Self {
        let rect =
            Rect { width: tile.width.next_multiple_of(STEP), height: tile.height.next_multiple_of(STEP), ..tile };
        let solver = Solver { camera, rays: camera.projection().rays() };
        let position =
            |column: usize, row: usize| DVec2::new((rect.x + column * STEP) as f64, (rect.y + row * STEP) as f64);
        // The nodes start one step before the first pixel, and end two after the last square's.
        let nodes_across = rect.width / STEP + 3;
        let nodes_down = rect.height / STEP + 3;
        let nodes: Vec<_> = (0..nodes_across * nodes_down)
            .map(|node| solver.ray(position(node % nodes_across, node / nodes_across) - STEP as f64))
            .collect();

        let mut rays = vec![DVec3::NAN; rect.width * rect.height];
        for (row, band) in rays.chunks_mut(rect.width * STEP).enumerate() {
            for column in 0..rect.width / STEP {
                let around =
                    std::array::from_fn(|y| std::array::from_fn(|x| nodes[(row + y) * nodes_across + column + x]));
                let square = solver.square(position(column, row), around);
                for (line, square_line) in band.chunks_mut(rect.width).zip(square) {
                    line[column * STEP..][..STEP].copy_from_slice(&square_line);
                }
            }
        }
        Self { rect, rays }
    }

    /// The rays of `pixels`, which must lie within [`rect`](Self::rect), row by row.
    pub(super) fn rows(&self, pixels: Rect) -> impl Iterator<Item = &[DVec3]> + Clone {
        let rows = self.rays.chunks(self.rect.width).skip(pixels.y - self.rect.y).take(pixels.height);
        rows.map(move |row| &row[pixels.x - self.rect.x..][..pixels.width])
    }

    /// The ray of one pixel, which must lie within [`rect`](Self::rect).
    pub(super) fn ray(&self, x: usize, y: usize) -> DVec3 {
        debug_assert!(self.rect.columns().contains(&x) && self.rect.rows().contains(&y));
        self.rays[(y - self.rect.y) * self.rect.width + x - self.rect.x]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rays_match_the_equidistant_fisheye_formula() {
        let intrinsics = [[150.0, 0.0, 20.0], [0.0, 150.0, 30.5], [0.0, 0.0, 1.0]];
        let lens = Lens::fisheye([0.0; 4]).unwrap();
        let camera = Camera::from_intrinsics(intrinsics, 300, 200).unwrap().with_lens(lens).unwrap();
        let tile = Rect { x: 192, y: 128, width: 61, height: 35 };
        let rays = RayImage::new(&camera, tile);
        for (y, row) in tile.rows().zip(rays.rows(tile)) {
            for (x, &ray) in tile.columns().zip(row) {
                // A ray's angle from the axis is its pixel's distance from the principal point over the focal length.
                let landed = ray.truncate().normalize() * ray.truncate().length().atan2(ray.z) * 150.0;
                assert!(landed.distance(DVec2::new(x as f64 - 20.0, y as f64 - 30.5)) < MAX_ERROR);
            }
        }
    }
}
