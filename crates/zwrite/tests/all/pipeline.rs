//! The framebuffer, against a reference that takes one pixel of one triangle at a time.

use fastrand::Rng;
use strum::VariantArray;
use zwrite::pipeline::shader::*;
use zwrite::pipeline::{
    Blend, ClearPolicy, DepthStorage, Draw, DrawStats, Framebuffer, PipelineError, State, shade_vertices,
};
use zwrite::{Compare, Cull, Rect};

use crate::machines::on_every_machine;

/// Powers of two, so that corners on the 1/256 grid are exact in clip space too.
const SIZE: [usize; 2] = [256, 128];

/// A corner: where it is in 1/256 pixel, its depth, its w and its colour.
#[derive(Clone, Copy, Debug)]
struct Corner {
    at: [i64; 2],
    depth: f32,
    w: f32,
    color: [f32; 4],
}

impl Corner {
    fn position(&self) -> [f32; 4] {
        let [x, y] = [0, 1].map(|axis| (2.0 * self.at[axis] as f32 / 256.0 + 1.0) / SIZE[axis] as f32 - 1.0);
        [x * self.w, -y * self.w, self.depth * self.w, self.w]
    }
}

struct Reference {
    storage: DepthStorage,
    depth: Vec<f64>,
    color: Vec<[f64; 4]>,
    /// Where rounding could have decided a test either way, or a plane's clip.
    doubtful: Vec<bool>,
    /// Whether the depth held is one that involves no rounding of the rasteriser's.
    exact: Vec<bool>,
}

impl Reference {
    fn round(&self, depth: f64) -> f64 {
        self.storage.steps().map_or(f64::from(depth as f32), |steps| {
            f64::from((depth as f32 * steps as f32).round_ties_even()) / f64::from(steps)
        })
    }

    fn draw(&mut self, corners: [Corner; 3], state: &State, keeps: impl Fn([f64; 4]) -> Option<bool>) -> u64 {
        let edge =
            |a: [i64; 2], b: [i64; 2], p: [i64; 2]| (b[0] - a[0]) * (p[1] - a[1]) - (b[1] - a[1]) * (p[0] - a[0]);
        let area = edge(corners[0].at, corners[1].at, corners[2].at);
        // Rows run down, so a triangle that is counter-clockwise to the eye has a negative area.
        if area == 0 || state.cull == if area < 0 { Cull::Front } else { Cull::Back } {
            return 0;
        }
        let corners = if area > 0 { corners } else { [corners[0], corners[2], corners[1]] };
        let weights = |p: [i64; 2]| [0, 1, 2].map(|i| edge(corners[(i + 1) % 3].at, corners[(i + 2) % 3].at, p));
        let depth_at =
            |p| (0..3).map(|i| weights(p)[i] as f64 / area.abs() as f64 * f64::from(corners[i].depth)).sum::<f64>();
        let flat = corners.iter().all(|corner| corner.depth == corners[0].depth);
        let slope = if flat {
            0.0
        } else {
            (depth_at([256, 0]) - depth_at([0, 0])).abs().max((depth_at([0, 256]) - depth_at([0, 0])).abs())
        };
        let largest = corners.iter().map(|corner| corner.depth.abs()).fold(0.0, f32::max);
        let unit = self
            .storage
            .steps()
            .map_or(2f64.powf(f64::from(largest).log2().floor() - 23.0), |steps| 1.0 / f64::from(steps));
        let (bias, exact) =
            (f64::from(state.bias[0]) * unit + f64::from(state.bias[1]) * slope, flat && state.bias == [0.0; 2]);
        let (scissor, mut passed) = (state.scissor.unwrap_or(Rect::of_size(SIZE)), 0);
        for pixel in (0..SIZE[0] * SIZE[1]).filter(|pixel| {
            scissor.columns().contains(&(pixel % SIZE[0])) && scissor.rows().contains(&(pixel / SIZE[0]))
        }) {
            let p = [pixel % SIZE[0], pixel / SIZE[0]].map(|at| 256 * at as i64);
            let top_left = |i: usize| {
                Some((corners[(i + 1) % 3].at, corners[(i + 2) % 3].at))
                    .is_some_and(|(a, b)| b[1] < a[1] || b[1] == a[1] && b[0] > a[0])
            };
            let clipped = !state.depth_clamp && corners.iter().any(|corner| !(0.0..=1.0).contains(&corner.depth));
            let length = |i: usize| {
                (0..2).map(|axis| (corners[(i + 1) % 3].at[axis] - corners[(i + 2) % 3].at[axis]).abs()).sum::<i64>()
            };
            // Clipping snaps new corners, which moves the edges a little.
            self.doubtful[pixel] |= clipped && (0..3).any(|i| weights(p)[i].abs() <= length(i));
            if !(0..3).all(|i| weights(p)[i] > 0 || weights(p)[i] == 0 && top_left(i)) {
                continue;
            }
            let unbiased = if flat { corners[0].depth.into() } else { depth_at(p) };
            self.doubtful[pixel] |= clipped && unbiased.abs().min((unbiased - 1.0).abs()) < slope / 64.0 + 1e-5;
            if !state.depth_clamp && !(0.0..=1.0).contains(&unbiased) {
                continue;
            }
            let (depth, held) = (self.round((unbiased + bias).clamp(0.0, 1.0)), self.depth[pixel]);
            let step = self.storage.steps().map_or(0.0, |steps| 1.01 / f64::from(steps));
            self.doubtful[pixel] |=
                state.depth_test && !(exact && self.exact[pixel]) && (depth - held).abs() <= step + 1e-5;
            let relations =
                [false, depth < held, depth == held, depth <= held, depth > held, depth != held, depth >= held, true];
            if state.depth_test
                && !relations[Compare::VARIANTS.iter().position(|&compare| compare == state.compare).unwrap()]
            {
                continue;
            }
            let shares = [0, 1, 2].map(|i| weights(p)[i] as f64 / f64::from(corners[i].w));
            let color = [0, 1, 2, 3].map(|c| {
                (0..3).map(|i| shares[i] * f64::from(corners[i].color[c])).sum::<f64>() / shares.iter().sum::<f64>()
            });
            self.doubtful[pixel] |= keeps(color).is_none();
            if keeps(color) == Some(false) {
                continue;
            }
            passed += 1;
            if state.depth_test && state.depth_write {
                (self.depth[pixel], self.exact[pixel]) = (depth, exact);
            }
            for c in (0..4).filter(|&c| state.color_write[c]) {
                let under = self.color[pixel][c] / 255.0;
                let blended = match state.blend {
                    None => color[c],
                    Some(Blend::Add) => color[c] + under,
                    Some(Blend::Alpha) => (if c == 3 { 1.0 } else { color[c] }) * color[3] + under * (1.0 - color[3]),
                };
                self.color[pixel][c] = (blended.min(1.0) * 255.0).round();
            }
        }
        passed
    }
}

/// Shows the vertices' colours, but not where they are more red than a half.
struct NotRed;

impl FragmentShader<4> for NotRed {
    const DISCARDS: bool = true;

    #[inline(always)]
    fn shade<L: Lanes>(&self, fragments: &mut Fragments<L, 4>) -> [L::F; 4] {
        fragments.discard(fragments.varyings[0].simd_gt(0.5));
        fragments.varyings
    }
}

fn random_state(rng: &mut Rng) -> State {
    State {
        depth_test: rng.u8(..8) > 0,
        compare: if rng.bool() { Compare::LessEqual } else { rng.choice(Compare::VARIANTS).copied().unwrap() },
        depth_write: rng.u8(..4) > 0,
        color_write: [[true; 4], [true; 4], [false; 4], [(); 4].map(|()| rng.bool())][rng.usize(..4)],
        blend: [None, None, Some(Blend::Alpha), Some(Blend::Add)][rng.usize(..4)],
        cull: [Cull::None, Cull::None, Cull::Back, Cull::Front][rng.usize(..4)],
        scissor: (rng.u8(..4) == 0).then(|| Rect {
            x: rng.usize(..100),
            y: rng.usize(..50),
            width: rng.usize(..300),
            height: rng.usize(..150),
        }),
        bias: if rng.u8(..4) == 0 { [rng.i8(-9..9).into(), rng.f32() - 0.5] } else { [0.0; 2] },
        depth_clamp: rng.u8(..4) == 0,
    }
}

/// Of any size. Flat ones lie at a few depths, so that ties are common; others may cross the near or far plane.
fn random_triangle(rng: &mut Rng, centre: [i64; 2], flat: bool) -> [Corner; 3] {
    let (reach, level, grid) = (256 << rng.u32(..9), f32::from(rng.u8(..=4)) / 4.0, if rng.bool() { 256 } else { 1 });
    [(); 3].map(|()| Corner {
        at: centre.map(|at| (at + rng.i64(-reach..=reach)) / grid * grid),
        depth: if flat { level } else { 1.2 * rng.f32() - 0.1 },
        w: f32::from(1u8 << rng.u32(..3)),
        color: [(); 4].map(|()| rng.f32()),
    })
}

#[test]
fn random_states_and_triangles_agree_with_the_reference_in_every_format() {
    for (seed, &storage) in (0..24).zip(DepthStorage::VARIANTS.iter().cycle()) {
        let (mut rng, flat, pixels) = (Rng::with_seed(seed), seed < 8, SIZE[0] * SIZE[1]);
        let mut reference = Reference {
            storage,
            depth: vec![],
            color: vec![[51.0, 102.0, 0.0, 255.0]; pixels],
            doubtful: vec![false; pixels],
            exact: vec![true; pixels],
        };
        reference.depth = vec![reference.round(0.75); pixels];
        let (mut draws, mut counts) = (Vec::new(), Vec::new());
        for _ in 0..10 {
            let (mut state, discards, centre) =
                (random_state(&mut rng), !flat && rng.u8(..4) == 0, SIZE.map(|side| rng.i64(0..256 * side as i64)));
            state.bias = if flat { [0.0; 2] } else { state.bias };
            let triangles: Vec<_> =
                (0..rng.usize(1..20)).map(|i| random_triangle(&mut rng, centre, flat || i % 2 == 0)).collect();
            let keeps =
                |color: [f64; 4]| (!discards || (color[0] - 0.5).abs() > 1e-3).then_some(!discards || color[0] < 0.5);
            counts.push(triangles.iter().map(|&corners| reference.draw(corners, &state, keeps)).sum::<u64>());
            let (positions, colors): (Vec<_>, Vec<_>) =
                triangles.iter().flatten().map(|corner| (corner.position(), corner.color)).unzip();
            let draw = Draw::new(
                positions,
                (0..triangles.len() as u32).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect::<Vec<_>>(),
            )
            .unwrap()
            .with_state(state);
            draws.push(if discards { draw.with_shader(NotRed, colors) } else { draw.with_colors(colors) }.unwrap());
        }
        let run = |together: bool| {
            let mut target = Framebuffer::with_depth(SIZE[0], SIZE[1], storage, ClearPolicy::Tiles).unwrap();
            target.clear([0.2, 0.4, 0.0, 1.0], 0.75).unwrap();
            let stats = if together {
                target.submit(&draws).unwrap()
            } else {
                draws.iter().map(|draw| target.draw(draw).unwrap()).collect()
            };
            (stats, target.depth().unwrap(), target.color())
        };
        let (stats, depth, color) = on_every_machine(|| run(true));
        assert!(run(false) == (stats.clone(), depth.clone(), color.clone()), "a call each differs from one submission");
        if flat {
            assert_eq!(stats.iter().map(|stats| stats.passed).collect::<Vec<_>>(), counts, "seed {seed}");
        }
        let step = storage.steps().map_or(0.0, |steps| 1.01 / f64::from(steps));
        let sure: Vec<_> = (0..pixels).filter(|&pixel| !reference.doubtful[pixel]).collect();
        assert!(sure.len() > if flat { pixels - 1 } else { pixels / 4 }, "seed {seed}: {}", sure.len());
        for pixel in sure {
            let allowed = if reference.exact[pixel] { 6e-8 } else { step + 1e-5 };
            assert!(
                (f64::from(depth[pixel]) - reference.depth[pixel]).abs() <= allowed,
                "seed {seed}, pixel {pixel}: {} for {}",
                depth[pixel],
                reference.depth[pixel]
            );
            let apart =
                (0..4).map(|c| (f64::from(color[pixel][c]) - reference.color[pixel][c]).abs()).fold(0.0, f64::max);
            assert!(apart <= 2.0, "seed {seed}, pixel {pixel}: {:?} for {:?}", color[pixel], reference.color[pixel]);
        }
    }
}

/// A rectangle of clip space at one depth.
fn rectangle([left, bottom, right, top]: [f32; 4], depth: f32) -> Draw<'static> {
    let positions = [[left, bottom], [right, bottom], [right, top], [left, top]].map(|[x, y]| [x, y, depth, 1.0]);
    Draw::new(positions.to_vec(), &[[0, 1, 2], [0, 2, 3]])
        .unwrap()
        .with_colors(vec![[depth, 0.0, 1.0, 1.0]; 4])
        .unwrap()
}

#[test]
fn every_clear_policy_gives_the_same_frames_whatever_they_leave_uncovered() {
    for storage in [DepthStorage::Unorm8, DepthStorage::Unorm24] {
        let mut targets: Vec<_> = ClearPolicy::VARIANTS
            .iter()
            .map(|&policy| Framebuffer::with_depth(300, 150, storage, policy).unwrap())
            .collect();
        let mut rng = Rng::with_seed(1);
        for _ in 0..100 {
            let clear = [1.0, 1.0, 0.0, rng.f32()][rng.usize(..4)];
            let draws: Vec<_> =
                (0..rng.usize(..3)).map(|_| rectangle([(); 4].map(|()| 2.0 * rng.f32() - 1.0), rng.f32())).collect();
            let frames: Vec<_> = targets
                .iter_mut()
                .map(|target| (target.clear([0.0; 4], clear), target.submit(&draws), target.depth(), target.color()))
                .collect();
            assert!(frames.iter().all(|frame| *frame == frames[0]));
        }
    }
}

#[test]
fn the_classic_policies_clear_as_seldom_as_they_promise() {
    for (policy, clears) in [
        (ClearPolicy::Tiles, 0),
        (ClearPolicy::Full, 64),
        (ClearPolicy::AlternateSign, 0),
        (ClearPolicy::FrameOffset, 2),
    ] {
        let mut target = Framebuffer::with_depth(64, 64, DepthStorage::Unorm16, policy).unwrap();
        for frame in 0..64 {
            target.clear(None, 1.0).unwrap();
            assert_eq!(target.draw(&rectangle([-1.0, -1.0, 1.0, 1.0], frame as f32 / 64.0)).unwrap().passed, 64 * 64);
        }
        assert_eq!(target.tiles_really_cleared(), clears, "{policy}");
    }
}

#[test]
fn the_early_z_pass_shades_each_pixel_once() {
    let mut rng = Rng::with_seed(2);
    let mut positions: Vec<_> = (0..600)
        .map(|_| [(); 4].map(|()| rng.f32()))
        .map(|[x, y, z, w]| [4.0 * x - 2.0, 4.0 * y - 2.0, (z - 0.1) * (w + 0.5), w + 0.5])
        .collect();
    positions.extend([[-1.0, -1.0, 0.99, 1.0], [3.0, -1.0, 0.99, 1.0], [-1.0, 3.0, 0.99, 1.0]]);
    let faces: Vec<_> = (0..201).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect();
    let draw = |state| Draw::new(&positions, &faces).unwrap().with_colors(&positions).unwrap().with_state(state);
    let (mut plain, mut early) = (Framebuffer::new(97, 61).unwrap(), Framebuffer::new(97, 61).unwrap());
    assert!(plain.draw(&draw(State::OPAQUE)).unwrap().shaded > 2 * 97 * 61);
    let stats = early.submit(&[draw(State::DEPTH_ONLY), draw(State::SHADE_EQUAL)]).unwrap();
    assert_eq!((stats[0].shaded, stats[1]), (0, DrawStats { passed: 97 * 61, shaded: 97 * 61 }));
    assert!(early.color() == plain.color() && early.depth() == plain.depth());
}

#[test]
fn a_vertex_shader_gives_what_plain_arithmetic_does() {
    struct Wave;
    impl VertexShader<2, 1> for Wave {
        #[inline(always)]
        fn shade<L: Lanes>(&self, lanes: L, [x, y]: [L::F; 2]) -> ([L::F; 4], [L::F; 1]) {
            ([x, y, x * y, lanes.float(1.0)], [x + y])
        }
    }
    let vertices: Vec<_> = (0..20_003).map(|i| [i as f32, 0.5]).collect();
    let expected: (Vec<_>, Vec<_>) = vertices.iter().map(|&[x, y]| ([x, y, x * y, 1.0], [x + y])).unzip();
    assert!(on_every_machine(|| shade_vertices(&Wave, &vertices)) == expected);
}

#[test]
fn what_makes_no_sense_is_an_error() {
    assert!(matches!(Framebuffer::new(0, 5), Err(PipelineError::Size { .. })));
    assert!(matches!(
        Framebuffer::with_depth(5, 5, DepthStorage::Float32, ClearPolicy::FrameOffset),
        Err(PipelineError::NeedsUnorm(_))
    ));
    let mut target = Framebuffer::with_depth(2, 2, DepthStorage::Unorm8, ClearPolicy::AlternateSign).unwrap();
    assert!(matches!(target.clear_depth_to_image(&[0.5; 4]), Err(PipelineError::NeedsScalarClear(_))));
    assert!(matches!(target.clear(None, 1.5), Err(PipelineError::NotUnit { name: "depth", .. })));
    assert!(matches!(
        Framebuffer::new(2, 2).unwrap().clear_depth_to_image(&[0.5; 3]),
        Err(PipelineError::Length { .. })
    ));
    assert!(matches!(Draw::new(&[[0.0; 4]; 3], &[[0, 1, 3]]), Err(PipelineError::IndexOutOfRange { index: 3, .. })));
    assert!(Framebuffer::without_depth(2, 2).unwrap().draw(&rectangle([0.0; 4], 0.5)).is_err());
}
