//! Cuts one tile of a lens's image into pieces that are each nearly a pinhole image.
//!
//! The pieces are the leaves of a quadtree: a square that no pinhole fits well enough is cut in four, down to single
//! pixels, which always fit. So only the places where a lens bends sharply, such as its rim, get small pieces.

use glam::{DMat3, DVec2, DVec3, Vec2};
use zwrite_raster::{Rect, Warp};
use zwrite_scene::{Camera, Lens};

use super::cone::Cone;
use super::fit;
use super::fit::{LEAST_COSINE, Match};
use super::rays::RayImage;

/// The most that a pixel's ray may land from its centre, in pixels of the camera's image.
const MAX_ERROR: f64 = 0.012;
/// If neighbours' offsets differ by less than this, a step on the pinhole's image is at most 1 / (1 − 2 × this) pixels
/// on the camera's, so snapping by 1/512 along both axes moves a ray by at most 2·√2/512 = 0.0055 pixels, which is
/// within [`MAX_ERROR`].
const GENTLE_STRETCH: f32 = 0.25;
/// A fit is made to about this many pixels along each side.
const MATCHES_A_SIDE: usize = 5;
/// The least focal length of a single pixel's pinhole. The pixel and its margin then span at most 40°, well within what
/// a pinhole can show.
const MIN_SINGLE_FOCAL: f64 = 4.0;
/// The step that sample positions are snapped to, in pixels.
const SNAP_STEP: f32 = 1.0 / 256.0;

/// A rectangle of the camera's image.
pub(crate) struct Piece {
    /// The piece's pixels in the camera's image.
    pub pixels: Rect,
    /// The pinhole camera that draws the piece, unless the lens forms none of its pixels.
    pub pinhole: Option<Pinhole>,
}

/// A piece as a pinhole image, whose samples lie off the grid.
pub(crate) struct Pinhole {
    /// The homography from camera axes to the piece's own pixels. Its last row is the unit vector that it looks along.
    pub intrinsics: DMat3,
    /// Each pixel's position on the pinhole's image, as [`Warp::pack`] gives it, row by row.
    pub positions: Vec<i32>,
    /// The farthest that a position lies from its own pixel, along x or y.
    pub reach: f32,
    /// The pixels that the lens cannot form, as column and row.
    pub missing: Vec<[u8; 2]>,
    /// A cone that holds every ray of the piece, anti-aliasing's included.
    pub cone: Cone,
    /// The least cosine between any ray of the piece and the direction that the pinhole looks along.
    pub least_cosine: f64,
}

/// How far the samples of a square may lie from their pixels. Every triangle's box grows by that, which beyond these
/// empirical figures costs more than four smaller squares do.
fn max_reach(side: usize) -> f32 {
    match side {
        64.. => 1.0,
        32.. => 1.5,
        _ => Warp::MAX_REACH,
    }
}

/// The pieces of a tile.
pub(super) fn cut(camera: &Camera, tile: Rect) -> Vec<Piece> {
    let mut cutter = Cutter { camera, tile, rays: RayImage::new(camera, tile), pieces: Vec::new() };
    cutter.cut(tile.x, tile.y, Warp::MAX_SIDE);
    cutter.pieces
}

/// The state of one tile's subdivision.
struct Cutter<'a> {
    camera: &'a Camera,
    tile: Rect,
    rays: RayImage,
    pieces: Vec<Piece>,
}

impl Cutter<'_> {
    /// Adds the pieces of as much of a square as lies in the tile.
    fn cut(&mut self, x: usize, y: usize, side: usize) {
        let Some(pixels) = self.tile.within(Rect { x, y, width: side, height: side }) else { return };
        if !self.rays.rows(pixels).flatten().any(|ray| ray.is_finite()) {
            return self.pieces.push(Piece { pixels, pinhole: None });
        }
        let pinhole = if side == 1 { self.single(pixels) } else { self.fit(pixels, max_reach(side)) };
        if pinhole.is_some() || side == 1 {
            return self.pieces.push(Piece { pixels, pinhole });
        }
        let half = side / 2;
        for (across, down) in [(0, 0), (half, 0), (0, half), (half, half)] {
            self.cut(x + across, y + down, half);
        }
    }

    /// Some pixels from all over a piece and just around it, counted from its corner, with their rays.
    fn matches(&self, pixels: Rect) -> Vec<Match> {
        let grown = Rect {
            x: pixels.x.saturating_sub(1),
            y: pixels.y.saturating_sub(1),
            width: pixels.width + 1 + pixels.x.min(1),
            height: pixels.height + 1 + pixels.y.min(1),
        };
        let area = grown.within(self.rays.rect).unwrap_or(pixels);
        let on_grid = |count: usize| {
            let mut matches = Vec::new();
            for y in evenly_spaced(area.y, area.height, count) {
                for x in evenly_spaced(area.x, area.width, count) {
                    let pixel = DVec2::new(x as f64 - pixels.x as f64, y as f64 - pixels.y as f64);
                    let ray = self.rays.ray(x, y);
                    if ray.is_finite() {
                        matches.push(Match { pixel, ray });
                    }
                }
            }
            matches
        };
        // Where the lens's image ends, a finer grid finds enough of what is left.
        let coarse = on_grid(MATCHES_A_SIDE);
        if coarse.len() == MATCHES_A_SIDE.pow(2) { coarse } else { on_grid(2 * MATCHES_A_SIDE) }
    }

    /// The pinhole image of a piece, if there is one that is exact enough and within `max_reach`.
    fn fit(&self, pixels: Rect, max_reach: f32) -> Option<Pinhole> {
        let matches = self.matches(pixels);
        let intrinsics = fit::homography(&matches)?;
        // The few matches turn most bad fits away before every pixel is tried.
        if matches.iter().any(|known| offset(&intrinsics, known.pixel, known.ray).abs().max_element() > max_reach) {
            return None;
        }
        let offsets = self.offsets(pixels, &intrinsics);
        let pinhole = Pinhole::new(intrinsics, &offsets, pixels.width).filter(|pinhole| pinhole.reach <= max_reach)?;
        let is_gentle = self.camera.lens().is_some_and(Lens::is_smooth) && stretches_gently(&offsets, pixels.width);
        (is_gentle || self.lands_on_centres(&pinhole, &offsets, pixels)).then_some(pinhole)
    }

    /// The pinhole image of one pixel, whose ray lands exactly on the grid.
    fn single(&self, pixel: Rect) -> Option<Pinhole> {
        let own = Match { pixel: DVec2::ZERO, ray: self.rays.ray(pixel.x, pixel.y) };
        // A fit to its neighbours gives it the size and shape that anti-aliasing and textures need.
        let fitted = fit::homography(&self.matches(pixel)).map(|fit| fit::centred(fit, own));
        let plain = fit::along(own, self.camera.projection().focal().max(MIN_SINGLE_FOCAL));
        fitted.into_iter().chain([plain]).find_map(|intrinsics| Pinhole::new(intrinsics, &[Vec2::ZERO], 1))
    }

    /// How far from its pixel each ray of a piece lands, row by row.
    fn offsets(&self, pixels: Rect, intrinsics: &DMat3) -> Vec<Vec2> {
        let mut offsets = Vec::with_capacity(pixels.width * pixels.height);
        for (y, rays) in (0..).zip(self.rays.rows(pixels)) {
            offsets.extend(
                (0..).zip(rays).map(|(x, &ray)| offset(intrinsics, DVec2::new(f64::from(x), f64::from(y)), ray)),
            );
        }
        offsets
    }

    /// Whether the lens takes the ray of each snapped position to its pixel's centre.
    fn lands_on_centres(&self, pinhole: &Pinhole, offsets: &[Vec2], pixels: Rect) -> bool {
        let inverse = pinhole.intrinsics.inverse();
        let centres = pixels.rows().flat_map(|y| pixels.columns().map(move |x| DVec2::new(x as f64, y as f64)));
        centres.zip(&pinhole.positions).zip(offsets).all(|((centre, &position), offset)| {
            let ray = inverse * Vec2::from(Warp::unpack(position)).as_dvec2().extend(1.0);
            offset.is_nan() || self.camera.image_point(ray).distance_squared(centre) <= MAX_ERROR.powi(2)
        })
    }
}

/// Up to `count` evenly spaced numbers among the `length` from `first` on, with both ends among them.
fn evenly_spaced(first: usize, length: usize, count: usize) -> impl Iterator<Item = usize> {
    let count = count.min(length);
    (0..count).map(move |i| first + i * (length - 1) / (count - 1).max(1))
}

/// How far from its pixel a ray lands under a fit: infinitely far if the fit cannot see it, and NaN if it is NaN.
#[inline]
fn offset(intrinsics: &DMat3, pixel: DVec2, ray: DVec3) -> Vec2 {
    let landed = intrinsics * ray;
    if landed.z < LEAST_COSINE { Vec2::INFINITY } else { (landed.truncate() / landed.z - pixel).as_vec2() }
}

/// Whether there are offsets all round, and those of neighbours differ by less than [`GENTLE_STRETCH`].
fn stretches_gently(offsets: &[Vec2], width: usize) -> bool {
    let all_near = |offsets: &[Vec2], apart: usize| {
        let is_near = |(a, b): (&Vec2, &Vec2)| (*a - *b).abs().cmplt(Vec2::splat(GENTLE_STRETCH)).all();
        // A fold has no early exit, so it is vectorised.
        offsets.len() > apart && offsets.iter().zip(&offsets[apart..]).fold(true, |all, pair| all & is_near(pair))
    };
    all_near(offsets, width) && offsets.chunks(width).all(|row| all_near(row, 1))
}

impl Pinhole {
    /// Packs each pixel's offset, given row by row and NaN where it has no ray. There is no pinhole if its image would
    /// reach round to the side of its axis.
    fn new(intrinsics: DMat3, offsets: &[Vec2], width: usize) -> Option<Self> {
        let height = offsets.len() / width;
        debug_assert!(width <= Warp::MAX_SIDE && height <= Warp::MAX_SIDE && width * height == offsets.len());
        let mut positions = Vec::with_capacity(offsets.len());
        let mut missing = Vec::new();
        let mut reach = 0.0f32;
        for (y, row) in (0u8..).zip(offsets.chunks(width)) {
            for (x, &offset) in (0u8..).zip(row) {
                let offset = if offset.is_nan() {
                    missing.push([x, y]);
                    Vec2::ZERO
                } else {
                    offset
                };
                reach = reach.max(offset.abs().max_element());
                positions.push(Warp::pack([f32::from(x) + offset.x, f32::from(y) + offset.y]));
            }
        }
        let reach = reach + SNAP_STEP;

        // The rays of the image's corners bound all others. One pixel more makes room for anti-aliasing's samples.
        let inverse = intrinsics.inverse();
        let margin = f64::from(reach) + 1.0;
        let [across, down] = [width, height].map(|side| [-margin, (side - 1) as f64 + margin]);
        let corners: [_; 4] = std::array::from_fn(|i| inverse * DVec3::new(across[i % 2], down[i / 2], 1.0));
        let least_cosine = corners.iter().map(|corner| corner.length_recip()).fold(1.0, f64::min);
        let cone = Cone::around(corners.into_iter().map(Cone::along))?.convex();
        // The corners lie beyond the samples, so they are allowed a wider angle than those.
        let is_usable = least_cosine > 0.5 * LEAST_COSINE;
        is_usable.then_some(Self { intrinsics, positions, reach, missing, cone, least_cosine })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_a_tile_once_and_land_each_ray_on_its_pixel() {
        let tile = Rect::of_size([64, 50]);
        let lenses =
            [Lens::opencv(&[-0.3, 0.1, 0.01, -0.02]), Lens::fisheye([0.0; 4]), Lens::fisheye([-0.2, 0.0, 0.0, 0.0])];
        for lens in lenses {
            let camera = Camera::perspective(64, 50, 80.0).unwrap().with_lens(lens.unwrap()).unwrap();
            let mut times_covered = vec![0; 64 * 50];
            for Piece { pixels, pinhole } in cut(&camera, tile) {
                let centres = pixels.rows().flat_map(|y| pixels.columns().map(move |x| [x, y]));
                for (index, [x, y]) in centres.enumerate() {
                    times_covered[y * 64 + x] += 1;
                    let own = [(x - pixels.x) as u8, (y - pixels.y) as u8];
                    let Some(pinhole) = pinhole.as_ref().filter(|pinhole| !pinhole.missing.contains(&own)) else {
                        assert!(camera.ray(&camera.projection().rays(), x as f64, y as f64).is_none());
                        continue;
                    };
                    let position = Vec2::from(Warp::unpack(pinhole.positions[index]));
                    let ray = pinhole.intrinsics.inverse() * position.as_dvec2().extend(1.0);
                    assert!(camera.image_point(ray).distance(DVec2::new(x as f64, y as f64)) <= MAX_ERROR);
                    assert!((position - Vec2::from(own.map(f32::from))).abs().max_element() <= pinhole.reach);
                }
            }
            assert!(times_covered.iter().all(|&times| times == 1));
        }
    }
}
