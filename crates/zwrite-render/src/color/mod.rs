//! Lit colour for one tile: each triangle is shaded once in each pixel that it shows in, and weighted by the samples
//! that see it.

mod blend;
mod canvas;
mod illumination;
mod occlusion;
mod shadow;

use zwrite_raster::{Bits, Kernel, Lanes, STRIDE, Tile, dispatch, simd_library::prelude::*};

use crate::optics::Sight;
use crate::prepared::group;
use crate::shade::{Patch, Shader, Spot, Want};
use crate::stage::Stage;
use crate::target::TargetTile;
use crate::visibility::{self, Purpose};
pub(crate) use canvas::{Canvas, background, encode};
pub(crate) use illumination::{Illumination, Lamp};

/// The most samples a pixel.
const MOST_SAMPLES: usize = 16;
/// Samples that are not part of a whole vector are shaded once there are this many.
const LOOSE: usize = 2048;

/// Where a pixel's samples lie from its centre: Direct3D's standard patterns, of which four is the rotated grid.
pub(crate) fn sample_offsets(count: usize) -> &'static [[f32; 2]] {
    macro_rules! sixteenths {
        ($($x:literal $y:literal),*) => { &[$([$x as f32 / 16.0, $y as f32 / 16.0]),*] };
    }
    match count {
        1 => sixteenths!(0 0),
        2 => sixteenths!(4 4, -4 -4),
        4 => sixteenths!(-2 -6, 6 -2, -6 2, 2 6),
        8 => sixteenths!(1 -3, -1 3, 5 1, -3 -5, -5 5, -7 -1, 3 7, 7 -7),
        _ => {
            sixteenths!(1 1, -1 -3, -3 2, 4 -1, -5 -2, 2 5, 5 3, 3 -5, -2 6, 0 -7, -4 -6, -6 4, -8 0, 7 -4, 6 7, -7 -8)
        }
    }
}

/// What drawing a tile's colour came to.
pub(crate) struct Counts {
    pub covered: u64,
    pub shaded: u64,
}

/// Draws a tile's colour. `centre` is the tile of the geometry outputs, if there is one.
pub(crate) fn draw(
    stage: &Stage,
    illumination: &Illumination,
    sights: &[Sight],
    centre: Option<&Tile>,
    target: &mut TargetTile,
) -> Counts {
    let plain = stage.groups & !(group::SOLID | group::CUT_OUT) == 0;
    let mut blended = vec![Vec::new(); sights.len()];
    let reused = centre.filter(|_| plain && sights.len() == 1);
    Tile::with_many(if reused.is_some() { 0 } else { sights.len() }, |drawn| {
        for ((sight, tile), blended) in sights.iter().zip(&mut *drawn).zip(&mut blended) {
            visibility::draw(stage, sight, tile, Purpose::Color { blended });
        }
        let tiles: Vec<&Tile> = reused.into_iter().chain(&*drawn).collect();
        Canvas::with(sights[0].pixels, sights.len(), |canvas| {
            let mut shader = Shader::new(stage, &sights[0], Some(illumination));
            let (through, layers) = blend::draw(&mut shader, sights, &blended, canvas);
            let shaded =
                layers + dispatch(Opaque { shader: &mut shader, sights, tiles: &tiles, through: &through, canvas });
            Counts { covered: canvas.finish(stage, target), shaded }
        })
    })
}

/// Where a sample of one of `sights` lies on the first one's image.
#[inline(always)]
fn position(sights: &[Sight], place: usize, offset: [f32; 2]) -> [f32; 2] {
    let [x, y] = sights[0].position(place);
    [x + (offset[0] - sights[0].offset[0]), y + (offset[1] - sights[0].offset[1])]
}

/// Where to shade a triangle that the `samples` of a pixel see, and its key there. That is the pixel's centre if all
/// see it, and otherwise the first that does, so that nothing is shaded outside its triangle.
#[inline(always)]
fn spot(
    sights: &[Sight],
    place: usize,
    samples: u32,
    key: impl Fn(usize) -> f32,
    source: zwrite_raster::Source,
) -> Spot {
    if samples.count_ones() as usize == sights.len() {
        let sum = (0..sights.len()).fold(0.0, |sum, sample| sum + key(sample));
        return Spot { position: position(sights, place, [0.0; 2]), key: sum * (1.0 / sights.len() as f32), source };
    }
    let first = samples.trailing_zeros() as usize;
    Spot { position: position(sights, place, sights[first].offset), key: key(first), source }
}

/// Shades what the samples see behind any blended surfaces.
struct Opaque<'a, 'b> {
    shader: &'a mut Shader<'b>,
    sights: &'a [Sight<'a>],
    tiles: &'a [&'a Tile],
    /// For each sample, by place, the share of light that blended surfaces let through; empty if there are none.
    through: &'a [Vec<f32>],
    canvas: &'a mut Canvas,
}

impl Kernel for Opaque<'_, '_> {
    type Output = u64;

    #[inline(always)]
    fn run<L: Lanes>(self, l: L) -> u64 {
        let Self { shader, sights, tiles, through, canvas } = self;
        let (rect, all) = (sights[0].rect, (1 << L::N) - 1);
        let (mut spots, mut shares): (Vec<Spot>, Vec<(u32, f32)>) =
            (Vec::with_capacity(LOOSE), Vec::with_capacity(LOOSE));
        let (mut patch, mut held, mut shaded) = (Patch::blank(l), None, 0);
        // Going down a column of vectors stays longest in one triangle.
        for x in (0..rect.width).step_by(L::N) {
            let in_tile = all >> L::N.saturating_sub(rect.width - x);
            for place in (x..).step_by(STRIDE).take(rect.height) {
                let (mut waiting, mut any) = ([0; MOST_SAMPLES], 0);
                for (waiting, tile) in waiting.iter_mut().zip(tiles) {
                    *waiting = tile.hits(l, place).to_bitmask() & in_tile;
                    any |= *waiting;
                }
                let mut sample = 0;
                while any != 0 && sample < tiles.len() {
                    if waiting[sample] == 0 {
                        sample += 1;
                        continue;
                    }
                    // The lanes in which each sample sees the first triangle that is still waiting.
                    let source = tiles[sample].source(place + waiting[sample].trailing_zeros() as usize);
                    let (mut seeing, mut whole, mut some, mut keys) = ([0; MOST_SAMPLES], all, 0, l.float(0.0));
                    for (i, tile) in tiles.iter().enumerate() {
                        let (own, lanes) = tile.seeing(l, place, source);
                        seeing[i % MOST_SAMPLES] = lanes.to_bitmask() & waiting[i % MOST_SAMPLES];
                        waiting[i % MOST_SAMPLES] &= !seeing[i % MOST_SAMPLES];
                        (whole, some, keys) =
                            (whole & seeing[i % MOST_SAMPLES], some | seeing[i % MOST_SAMPLES], keys + own);
                    }
                    shaded += u64::from(some.count_ones());
                    if whole.count_ones() as usize > L::N / 2 {
                        let subject = shader.subject(source);
                        if held.replace(source) != Some(source) {
                            patch.load(l, subject, &[source.triangle() as u32; 16], Want::Lit);
                        }
                        let [x, y] = sights[0].positions(l, place);
                        let centre = [x + (0.0 - sights[0].offset[0]), y + (0.0 - sights[0].offset[1])];
                        let color = patch.shade(l, subject, centre, keys * (1.0 / tiles.len() as f32), Want::Lit);
                        let mut share = l.float(if through.is_empty() { tiles.len() as f32 } else { 0.0 });
                        for through in through {
                            share += l.floats(through, place);
                        }
                        canvas.add_run(l, place, color, L::M::from_bitmask(l, whole).select(share, l.float(0.0)));
                        some &= !whole;
                    }
                    for lane in Bits(some) {
                        let samples = (0..tiles.len())
                            .fold(0, |samples, i| samples | ((seeing[i % MOST_SAMPLES] >> lane & 1) as u32) << i);
                        let share = Bits(samples.into())
                            .fold(0.0, |share, i| share + through.get(i).map_or(1.0, |through| through[place + lane]));
                        spots.push(spot(sights, place + lane, samples, |i| tiles[i].key(place + lane), source));
                        shares.push(((place + lane) as u32, share));
                    }
                }
            }
            if spots.len() >= LOOSE || x + L::N >= rect.width {
                for (color, &(place, share)) in shader.shade(&spots, Want::Lit).iter().zip(&shares) {
                    canvas.add(place as usize, *color, share);
                }
                spots.clear();
                shares.clear();
            }
        }
        shaded
    }
}
