//! What the window shows, and what its keys do.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use strum::VariantArray;
use zwrite::picture::{self, Board};
use zwrite::{Frame, Image, Lighting, Method, Options, Output, Render, Scene};

use super::controls::Controls;
use crate::report;

pub(super) const KEYS: [&str; 7] = [
    "drag: turn    right drag: pan    wheel: zoom",
    "F: fly or orbit    W A S D Q E: move    R: back to the start",
    "O: next output    M: next method",
    "L: shadows    B: ambient occlusion",
    "P: save a screenshot",
    "C: print the camera, as render takes it",
    "H: show or hide these keys    Esc: close",
];

const OUTPUTS: [Output; 7] = [
    Output::Color,
    Output::Depth,
    Output::Normal,
    Output::ShadingNormal,
    Output::Albedo,
    Output::ObjectId,
    Output::TriangleId,
];

/// While the view moves, frames that would take longer than this are drawn at half the width and height.
const SLOW_FRAME: Duration = Duration::from_millis(20);

pub(super) struct Viewer {
    scene: Scene,
    options: Options,
    /// The lighting that is not in use: with shadows while they are off, and without while they are on.
    other_lighting: Lighting,
    shadows: bool,
    output: Output,
    help: bool,
    pub controls: Controls,
    start: Controls,
    frame: Frame,
    picture: Board,
    /// How many of the window's pixels wide a rendered one is while the view moves: 1 or 2.
    zoom_while_moving: usize,
    /// The last frame's time, or why there is none.
    outcome: String,
}

fn next<T: Copy + PartialEq>(all: &[T], current: T) -> T {
    all[all.iter().position(|&other| other == current).map_or(0, |place| (place + 1) % all.len())]
}

impl Viewer {
    pub(super) fn new(scene: Scene, options: Options, shadows: bool, controls: Controls) -> Self {
        let mut other_lighting = scene.lighting.clone();
        other_lighting.cast_shadows(controls.up);
        let frame = Frame::default();
        let picture = Board::new(controls.size);
        let start = controls.clone();
        let mut viewer = Self {
            scene,
            options,
            other_lighting,
            shadows: false,
            output: Output::Color,
            help: true,
            controls,
            start,
            frame,
            picture,
            zoom_while_moving: 1,
            outcome: String::new(),
        };
        if shadows {
            viewer.press('l');
        }
        viewer
    }

    /// Does what a key says, and says whether the view must be rendered again.
    pub(super) fn press(&mut self, key: char) -> bool {
        match key {
            'o' => self.output = next(&OUTPUTS, self.output),
            'm' => self.options.method = next(Method::VARIANTS, self.options.method),
            'b' => self.options.ssao ^= true,
            'l' => {
                std::mem::swap(&mut self.scene.lighting, &mut self.other_lighting);
                self.shadows ^= true;
            }
            'r' => {
                self.start.size = self.controls.size;
                self.controls = self.start.clone();
            }
            'f' => self.controls.flying ^= true,
            'h' => self.help ^= true,
            'c' => drop(report::print(self.controls.arguments())),
            'p' => self.screenshot(),
            _ => {}
        }
        "omblr".contains(key)
    }

    /// Saves the picture, without its labels, under a name that no file has.
    fn screenshot(&self) {
        let free = (1..)
            .map(|number| PathBuf::from(format!("zwrite-{number:04}.png")))
            .find(|path| path.symlink_metadata().is_err())
            .unwrap_or_default();
        match Image::color(self.picture.size, &self.picture.pixels).save_new(&free, 1.0) {
            Ok(()) => report::tell("wrote ", free.display()),
            Err(error) => report::tell("error: ", error),
        }
    }

    /// Renders the view. While it moves, anti-aliasing is left out, and so is what lies under the pointer.
    pub(super) fn render(&mut self, moving: bool) {
        let start = Instant::now();
        let zoom = if moving { self.zoom_while_moving } else { 1 };
        match self.draw(moving, zoom) {
            Ok(picture) => {
                let time = start.elapsed();
                self.picture = picture;
                self.outcome = format!("{:.1} ms", time.as_secs_f64() * 1e3);
                if moving {
                    // A frame of full size takes at most this long.
                    let at_full_size = time * (zoom * zoom) as u32;
                    self.zoom_while_moving = if at_full_size > SLOW_FRAME { 2 } else { 1 };
                }
            }
            Err(error) => {
                self.picture = Board::new(self.controls.size);
                self.outcome = error.to_string();
            }
        }
    }

    /// Renders a frame whose pixels are `zoom` times as wide as the window's, and gives its picture.
    fn draw(&mut self, moving: bool, zoom: usize) -> anyhow::Result<Board> {
        let mut options = self.options.clone();
        let under_pointer: &[Output] =
            if moving { &[] } else { &[Output::Depth, Output::ObjectId, Output::TriangleId] };
        options.outputs = Options::new(under_pointer.iter().copied().chain([self.output])).outputs;
        options.solid = options.method != Method::Deferred;
        options.antialias = if moving || options.solid { Some(1) } else { options.antialias };
        let size = self.controls.size.map(|side| side.div_ceil(zoom));
        let mut camera = self.controls.camera()?;
        if zoom > 1 {
            camera = camera.resized(size[0], size[1])?;
        }
        self.scene.render_into(camera, options, &mut self.frame)?;
        report::warn(&self.frame.stats.warnings);
        let picture = Board::showing(size, picture::of(&self.frame, self.output).unwrap_or_default());
        Ok(if zoom > 1 { picture.doubled(self.controls.size) } else { picture })
    }

    /// What is shown, and what is under the pointer.
    pub(super) fn status(&self, pointer: Option<[usize; 2]>) -> [String; 2] {
        let switches = [
            (self.shadows, ", shadows"),
            (self.options.ssao, ", ambient occlusion"),
            (self.controls.flying, ", flying"),
        ];
        let switches: String = switches.iter().filter(|switch| switch.0).map(|switch| switch.1).collect();
        let under = |[x, y]: [usize; 2]| {
            let pixel = (x < self.frame.width()).then_some(y * self.frame.width() + x)?;
            let depth = self.frame.depth()?.get(pixel)?;
            let object = self.frame.object_id()?[pixel];
            let triangle = self.frame.triangle_id()?[pixel];
            (object != 0).then(|| format!("pixel {x},{y}: depth {depth}, object {object}, triangle {triangle}"))
        };
        [
            format!("{}, {}{switches}: {}", self.output, self.options.method, self.outcome),
            pointer.and_then(under).unwrap_or_default(),
        ]
    }

    /// The picture with its labels.
    pub(super) fn labelled(&self, pointer: Option<[usize; 2]>) -> Board {
        let mut board = self.picture.clone();
        let status = self.status(pointer);
        for (i, line) in status.iter().filter(|line| !line.is_empty()).enumerate() {
            board.label([4, 4 + i * Board::LINE], line);
        }
        for (i, line) in KEYS.iter().rev().enumerate().filter(|_| self.help) {
            board.label([4, board.size[1].saturating_sub(4 + (i + 1) * Board::LINE)], line);
        }
        board
    }
}
