//! The ray of each pixel of one tile of a lens's image.
//!
//! Solving for a ray is slow, so that is done on a coarse grid of nodes. Each square between four nodes is filled in by
//! cubic interpolation if that proves exact enough there, and otherwise pixel by pixel.

use glam::{DVec2, DVec3};
use zwrite_core::Rays;
use zwrite_raster::Rect;
use zwrite_scene::{Camera, Lens};

/// Pixels from one node to the next.
const STEP: usize = 8;
/// The most that interpolation may move a ray, in pixels.
const MOST_ERROR: f64 = 0.002;

/// Rays of about unit length, or NaN where the lens forms none.
pub(super) struct RayImage {
    /// The pixels that it has: the tile's, and more to the right and below, up to whole squares.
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

#[inline]
fn cubic(nodes: [DVec3; 4], pixel: usize) -> DVec3 {
    let weights = WEIGHTS[pixel];
    nodes[0] * weights[0] + nodes[1] * weights[1] + nodes[2] * weights[2] + nodes[3] * weights[3]
}

/// One square's rays, row by row.
type Square = [[DVec3; STEP]; STEP];

struct Solver<'a> {
    camera: &'a Camera,
    rays: Rays,
}

impl Solver<'_> {
    fn ray(&self, pixel: DVec2) -> DVec3 {
        self.camera.ray(&self.rays, pixel.x, pixel.y).map_or(DVec3::NAN, DVec3::normalize)
    }

    /// The square whose first pixel is `corner`, from the 4×4 nodes round it, row by row.
    fn square(&self, corner: DVec2, nodes: [[DVec3; 4]; 4]) -> Square {
        let pixel = |x: usize, y: usize| corner + DVec2::new(x as f64, y as f64);
        let mut square: Square = std::array::from_fn(|y| {
            let row = std::array::from_fn(|column| cubic(nodes.map(|row| row[column]), y));
            std::array::from_fn(|x| cubic(row, x))
        });
        let lands = |x: usize, y: usize| self.camera.image_point(square[y][x]).distance(pixel(x, y)) < MOST_ERROR;
        // A cubic errs most half-way between its nodes. Where the lens squeezes many rays into a pixel, a wrong one
        // still lands well, so the angle is checked too.
        let middle = STEP / 2;
        let is_exact = lands(middle, 0)
            && lands(0, middle)
            && lands(middle, middle)
            && self.ray(pixel(middle, middle)).distance(square[middle][middle]) * self.camera.projection().focal()
                < MOST_ERROR
            && (self.camera.lens().is_some_and(Lens::is_smooth) || (0..STEP * STEP).all(|i| lands(i % STEP, i / STEP)));
        if !is_exact {
            square = std::array::from_fn(|y| std::array::from_fn(|x| self.ray(pixel(x, y))));
        }
        square
    }
}

impl RayImage {
    pub(super) fn new(camera: &Camera, tile: Rect) -> Self {
        let rect =
            Rect { width: tile.width.next_multiple_of(STEP), height: tile.height.next_multiple_of(STEP), ..tile };
        let solver = Solver { camera, rays: camera.projection().rays() };
        let position =
            |column: usize, row: usize| DVec2::new((rect.x + column * STEP) as f64, (rect.y + row * STEP) as f64);
        // The nodes start one step before the first pixel, and end two after the last square's.
        let nodes_across = rect.width / STEP + 3;
        let nodes: Vec<_> = (0..nodes_across * (rect.height / STEP + 3))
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

    /// The rays of some of its pixels, row by row.
    pub(super) fn rows(&self, pixels: Rect) -> impl Iterator<Item = &[DVec3]> + Clone {
        let rows = self.rays.chunks(self.rect.width).skip(pixels.y - self.rect.y).take(pixels.height);
        rows.map(move |row| &row[pixels.x - self.rect.x..][..pixels.width])
    }

    /// The ray of one of its pixels.
    pub(super) fn ray(&self, x: usize, y: usize) -> DVec3 {
        self.rays[(y - self.rect.y) * self.rect.width + x - self.rect.x]
    }
}
