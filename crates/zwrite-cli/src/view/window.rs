//! The window's events. It draws only when something has changed, and otherwise sleeps.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use glam::{DVec2, DVec3};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::{KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::{Key, NamedKey};
use winit::window::{Window, WindowId};

use super::viewer::Viewer;

/// How long the view must stand still before it is drawn again with anti-aliasing.
const SETTLING: Duration = Duration::from_millis(150);

type Surface = softbuffer::Surface<Rc<Window>, Rc<Window>>;

struct App {
    viewer: Viewer,
    surface: Option<Surface>,
    pointer: Option<DVec2>,
    dragging: Option<MouseButton>,
    held: HashSet<char>,
    /// When the camera last flew, while a key holds it in flight.
    flown: Instant,
    stale: bool,
    /// When a view that was drawn roughly is to be drawn well.
    settles: Option<Instant>,
    failure: Option<anyhow::Error>,
}

pub(super) fn show(events: EventLoop<()>, viewer: Viewer) -> anyhow::Result<()> {
    let mut app = App {
        viewer,
        surface: None,
        pointer: None,
        dragging: None,
        held: HashSet::new(),
        flown: Instant::now(),
        stale: true,
        settles: None,
        failure: None,
    };
    events.run_app(&mut app)?;
    app.failure.map_or(Ok(()), Err)
}

impl App {
    fn open(&mut self, events: &ActiveEventLoop) -> anyhow::Result<()> {
        let [width, height] = self.viewer.controls.size.map(|side| side as u32);
        let window = Rc::new(events.create_window(
            Window::default_attributes().with_title("zwrite").with_inner_size(PhysicalSize::new(width, height)),
        )?);
        let surface = softbuffer::Context::new(window.clone()).and_then(|context| Surface::new(&context, window));
        self.surface = Some(surface.map_err(|error| anyhow!("cannot draw to the window: {error}"))?);
        Ok(())
    }

    fn fail(&mut self, error: anyhow::Error, events: &ActiveEventLoop) {
        self.failure.get_or_insert(error);
        events.exit();
    }

    fn moved(&mut self) {
        (self.stale, self.settles) = (true, Some(Instant::now() + SETTLING));
    }

    /// The way that the keys which are down say to fly.
    fn way(&self) -> DVec3 {
        let along = |more, less| f64::from(self.held.contains(&more)) - f64::from(self.held.contains(&less));
        DVec3::new(along('d', 'a'), along('e', 'q'), along('w', 's'))
    }

    fn fly(&mut self) {
        let seconds = std::mem::replace(&mut self.flown, Instant::now()).elapsed().as_secs_f64();
        if self.way() != DVec3::ZERO {
            self.viewer.controls.fly(self.way(), seconds.min(0.25));
            self.moved();
        }
    }

    fn draw(&mut self) -> Result<(), softbuffer::SoftBufferError> {
        self.fly();
        if std::mem::take(&mut self.stale) {
            self.viewer.render(self.settles.is_some());
        }
        let pointer = self.pointer.filter(|at| at.min_element() >= 0.0).map(|at| at.to_array().map(|at| at as usize));
        let board = self.viewer.labelled(pointer);
        let (Some(surface), [Some(width), Some(height)]) =
            (&mut self.surface, board.size.map(|side| NonZeroU32::new(side as u32)))
        else {
            return Ok(());
        };
        surface.window().set_title(&format!("zwrite - {}", self.viewer.status(pointer).join("  ").trim_end()));
        surface.resize(width, height)?;
        let mut buffer = surface.buffer_mut()?;
        buffer.iter_mut().zip(board.pixels).for_each(|(to, from)| *to = u32::from_be_bytes(from) >> 8);
        buffer.present()
    }

    fn key(&mut self, event: KeyEvent, events: &ActiveEventLoop) {
        self.fly();
        match (event.logical_key.to_text().and_then(|text| text.to_lowercase().pop()), event.state.is_pressed()) {
            _ if event.logical_key == Key::Named(NamedKey::Escape) => events.exit(),
            (Some(key), true) if self.held.insert(key) => self.stale |= self.viewer.press(key),
            (Some(key), false) => drop(self.held.remove(&key)),
            _ => {}
        }
    }

    fn redraw(&self) {
        self.surface.iter().for_each(|surface| surface.window().request_redraw());
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if let Err(error) = self.open(events) {
            self.fail(error, events);
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::RedrawRequested => {
                if let Err(error) = self.draw() {
                    self.fail(anyhow!("cannot draw to the window: {error}"), events);
                }
                return;
            }
            WindowEvent::CloseRequested | WindowEvent::Destroyed => events.exit(),
            WindowEvent::Resized(size) => {
                self.viewer.controls.size =
                    [size.width, size.height].map(|side| (side as usize).clamp(1, zwrite::MAX_IMAGE_SIZE));
                self.moved();
            }
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. } => self.key(event, events),
            WindowEvent::Focused(false) => self.held.clear(),
            WindowEvent::MouseInput { state, button, .. } => self.dragging = state.is_pressed().then_some(button),
            WindowEvent::CursorLeft { .. } => self.pointer = None,
            WindowEvent::CursorMoved { position, .. } => {
                let at = DVec2::new(position.x, position.y);
                if let (Some(before), Some(button)) = (self.pointer.replace(at), self.dragging) {
                    if button == MouseButton::Left {
                        self.viewer.controls.turn(at - before)
                    } else {
                        self.viewer.controls.pan(at - before)
                    }
                    self.moved();
                }
            }
            WindowEvent::MouseWheel { delta, .. } => {
                self.viewer.controls.zoom(match delta {
                    MouseScrollDelta::LineDelta(_, lines) => lines.into(),
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y / 40.0,
                });
                self.moved();
            }
            _ => return,
        }
        self.redraw();
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        let flying = self.way() != DVec3::ZERO;
        if !flying && self.settles.take_if(|settles| *settles <= Instant::now()).is_some() {
            self.stale = true;
        }
        if flying || self.stale {
            self.redraw();
        }
        events.set_control_flow(self.settles.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
    }
}
