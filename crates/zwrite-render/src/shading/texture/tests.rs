use std::sync::Arc;

use fastrand::Rng;
use fearless_simd::{Fallback, f32x4};
use glam::DVec4;
use zwrite_scene::{Picture, Texels, Texture, Wrap};

use super::*;

const WRAPS: [Wrap; 3] = [Wrap::Repeat, Wrap::Clamp, Wrap::Mirror];
/// Trilinear filtering rounds seven weights, each by up to half a step. One half more covers the rounding of `uv`.
const TOLERANCE: f64 = 4.0 / WEIGHT_ONE as f64;

fn mipmaps(width: usize, height: usize, pixel: impl FnMut(usize) -> [u8; 4]) -> Arc<Mipmaps> {
    let picture = Picture::new(width, height, (0..width * height).map(pixel).collect()).unwrap();
    Texture::from(picture).mipmaps(false).unwrap()
}

fn noise(rng: &mut Rng) -> Arc<Mipmaps> {
    mipmaps(rng.usize(1..=16), rng.usize(1..=16), |_| rng.u32(..).to_le_bytes())
}

fn random_wraps(rng: &mut Rng) -> Mapping {
    Mapping { wrap: [WRAPS[rng.usize(..3)], WRAPS[rng.usize(..3)]], ..Mapping::default() }
}

/// A vector whose lanes each have their own value from `-reach` to `reach`.
fn random_lanes(rng: &mut Rng, reach: f32) -> f32x4<Fallback> {
    Fallback::new().floats(&[(); 4].map(|()| (rng.f32() * 2.0 - 1.0) * reach), 0)
}

fn random_coordinates(rng: &mut Rng) -> TextureCoordinates<Fallback> {
    let step = rng.f32().powi(3);
    let uv = [(); 2].map(|()| random_lanes(rng, 3.0));
    TextureCoordinates { uv, slopes: [(); 2].map(|()| [(); 2].map(|()| random_lanes(rng, step))) }
}

fn look_up(mipmaps: &Mipmaps, mapping: &Mapping, at: TextureCoordinates<Fallback>) -> Lookup<Fallback> {
    let mut lookups = [Lookup::blank(Fallback::new())];
    sample(Fallback::new(), mipmaps, mapping, &[at], &mut lookups);
    lookups[0]
}

fn rgba(lookup: &Lookup<Fallback>, lane: usize) -> DVec4 {
    lookup.texels.map(|channel| f64::from(channel[lane])).into()
}

fn level_size(mipmaps: &Mipmaps, level: usize) -> [i64; 2] {
    [mipmaps.finest.width(), mipmaps.finest.height()].map(|side| (side >> level).max(1) as i64)
}

/// A texel at any whole coordinates, wrapped as OpenGL wraps them.
fn texel(mipmaps: &Mipmaps, mapping: &Mapping, level: usize, at: [i64; 2]) -> DVec4 {
    let size = level_size(mipmaps, level);
    let [x, y] = [0, 1].map(|axis| match mapping.wrap[axis] {
        Wrap::Repeat => at[axis].rem_euclid(size[axis]),
        Wrap::Clamp => at[axis].clamp(0, size[axis] - 1),
        Wrap::Mirror => at[axis].rem_euclid(2 * size[axis]).min((-1 - at[axis]).rem_euclid(2 * size[axis])),
    });
    let index = i64::from(mipmaps.starts[level]) + y * (size[0] + Texels::PADDING as i64) + x;
    DVec4::from(mipmaps.texels_of(level as i32)[index as usize].map(f64::from)) / 255.0
}

fn bilinear(mipmaps: &Mipmaps, mapping: &Mapping, level: usize, uv: [f32; 2]) -> DVec4 {
    let size = level_size(mipmaps, level);
    let [x, y] = [0, 1].map(|axis| f64::from(uv[axis]) * size[axis] as f64 - 0.5);
    let corner =
        |right: i64, down: i64| texel(mipmaps, mapping, level, [x.floor() as i64 + right, y.floor() as i64 + down]);
    let row = |down: i64| corner(0, down).lerp(corner(1, down), x - x.floor());
    row(0).lerp(row(1), y - y.floor())
}

#[test]
fn magnification_is_bilinear_in_every_wrap_mode() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..500 {
        let mipmaps = noise(rng);
        let mapping = random_wraps(rng);
        let uv = random_coordinates(rng).uv;
        let lookup = look_up(&mipmaps, &mapping, TextureCoordinates::finest_level(Fallback::new(), uv));
        let alphas = Lookup::blank(Fallback::new()).finest_alpha(Fallback::new(), &mipmaps, &mapping, uv);
        for lane in 0..4 {
            let expected = bilinear(&mipmaps, &mapping, 0, uv.map(|axis| axis[lane]));
            assert!(rgba(&lookup, lane).abs_diff_eq(expected, TOLERANCE), "{mapping:?} at {uv:?}");
            assert!((f64::from(alphas[lane]) - expected.w).abs() <= TOLERANCE);
        }
    }
}

#[test]
fn the_alpha_test_reads_the_same_bits_as_filtering_where_blocks_are_plain() {
    let rng = &mut Rng::with_seed(6);
    let l = Fallback::new();
    for _ in 0..300 {
        let bands = rng.u32(..).to_le_bytes();
        let mipmaps = mipmaps(23, 30, |index| [0, 0, 0, bands[index % 23 / 12 + index / 23 / 15 * 2]]);
        let mapping = random_wraps(rng);
        let uv = random_coordinates(rng).uv;
        let filtered = look_up(&mipmaps, &mapping, TextureCoordinates::finest_level(l, uv)).texels[3];
        assert_eq!(Lookup::blank(l).finest_alpha(l, &mipmaps, &mapping, uv).to_array(), filtered.to_array());
    }
}

#[test]
fn minification_picks_and_blends_the_two_nearest_levels() {
    let rng = &mut Rng::with_seed(2);
    let mut blended = 0;
    for _ in 0..1000 {
        let mipmaps = noise(rng);
        let mapping = random_wraps(rng);
        let at = random_coordinates(rng);
        let lookup = look_up(&mipmaps, &mapping, at);
        let coarsest = mipmaps.levels - 1;
        for lane in 0..4 {
            let [across, down] = at.slopes.map(|[du, dv]| {
                (f64::from(du[lane]) * mipmaps.finest.width() as f64)
                    .hypot(f64::from(dv[lane]) * mipmaps.finest.height() as f64)
            });
            let lod = f64::from(lookup.lod[lane]);
            assert!((lod - across.max(down).log2().clamp(0.0, coarsest as f64)).abs() <= 0.004);

            let in_level =
                |level: usize| bilinear(&mipmaps, &mapping, level.min(coarsest), at.uv.map(|axis| axis[lane]));
            let expected = in_level(lod as usize).lerp(in_level(lod as usize + 1), lod.fract());
            assert!(rgba(&lookup, lane).abs_diff_eq(expected, TOLERANCE), "{mapping:?} at level {lod}");
            blended += usize::from(lod.fract() > 0.0);
        }
    }
    assert!(blended > 1000);
}

#[test]
fn a_step_of_a_power_of_two_texels_selects_exactly_one_level() {
    for level in 0..16 {
        let step_squared = Fallback::new().float(4.0f32.powi(level));
        assert_eq!(lod::level_of_detail::<Fallback>(step_squared)[0], level as f32);
    }
}

#[test]
fn a_plain_colour_is_the_same_wherever_it_is_sampled() {
    let rng = &mut Rng::with_seed(3);
    let plain = mipmaps(13, 6, |_| [255, 0, 51, 102]);
    let first = rgba(&look_up(&plain, &Mapping::default(), random_coordinates(rng)), 0);
    assert!(first.abs_diff_eq(DVec4::new(1.0, 0.0, 0.2, 0.4), f32::EPSILON.into()));
    for _ in 0..200 {
        let lookup = look_up(&plain, &random_wraps(rng), random_coordinates(rng));
        assert!((0..4).all(|lane| rgba(&lookup, lane) == first));
    }
}

#[test]
fn unfiltered_and_magnified_nearest_textures_give_one_texel() {
    let rng = &mut Rng::with_seed(4);
    for _ in 0..200 {
        let mipmaps = noise(rng);
        let mapping = random_wraps(rng);
        let at = random_coordinates(rng);
        let magnified = TextureCoordinates::finest_level(Fallback::new(), at.uv);
        let nearest = look_up(&mipmaps, &Mapping { nearest: true, ..mapping }, magnified);
        let unfiltered = look_up(&mipmaps, &Mapping { unfiltered: true, ..mapping }, at);
        for lane in 0..4 {
            let size = level_size(&mipmaps, 0);
            let inside = [0, 1].map(|axis| (f64::from(at.uv[axis][lane]) * size[axis] as f64).floor() as i64);
            assert!(rgba(&nearest, lane).abs_diff_eq(texel(&mipmaps, &mapping, 0, inside), f32::EPSILON.into()));
            assert_eq!(rgba(&unfiltered, lane), rgba(&nearest, lane));
        }
    }
}

#[test]
fn the_transform_moves_coordinates_and_scales_their_derivatives() {
    let rng = &mut Rng::with_seed(5);
    let mipmaps = mipmaps(16, 8, |_| rng.u32(..).to_le_bytes());
    let mapping = Mapping { transform: [[0.0, 4.0, 0.25], [-2.0, 0.0, 0.5]], ..Mapping::default() };
    for _ in 0..100 {
        let at = random_coordinates(rng);
        let uv = [at.uv[1] * 4.0 + 0.25, at.uv[0] * -2.0 + 0.5];
        let moved = TextureCoordinates { uv, slopes: at.slopes.map(|[du, dv]| [dv * 4.0, du * -2.0]) };
        assert_eq!(rgba(&look_up(&mipmaps, &mapping, at), 0), rgba(&look_up(&mipmaps, &Mapping::default(), moved), 0));
    }
}

#[test]
fn coordinates_that_are_not_finite_read_inside_the_texture() {
    let wild = Fallback::new().floats(&[f32::NAN, f32::INFINITY, f32::MIN, 0.1], 0);
    let widest = mipmaps(Picture::MAX_SIDE, 1, |_| [255; 4]);
    for wrap in WRAPS {
        let mapping = Mapping { wrap: [wrap; 2], ..Mapping::default() };
        let lookup = look_up(&widest, &mapping, TextureCoordinates { uv: [wild; 2], slopes: [[wild; 2]; 2] });
        assert!((0..4).all(|lane| rgba(&lookup, lane).abs_diff_eq(DVec4::ONE, f32::EPSILON.into())));
    }
}
