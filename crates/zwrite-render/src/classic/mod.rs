//! The classic ways to find hidden surfaces, for comparison with the deferred z-buffer.
//!
//! They share its cameras, clipping, fill rule, tie rule and shading. Each draws on one thread, into a [`ForwardTarget`].

mod bsp;
mod edge_table;
mod forward_target;
mod painter;
mod painter_objects;
mod plane_equation;
mod prepass;
mod scanline;
mod scanline_zbuffer;
mod soup;
mod zbuffer;

use zwrite_core::parallel;

use crate::deferred;
use crate::request::error::RenderError;
use crate::request::frame::Frame;
use crate::request::method::Method;
use crate::request::options::Options;
use crate::request::output::Output;
use crate::request::shot::Shot;
use crate::request::target::Target;
use crate::snapshot::Snapshot;
use crate::view::prepared::{Prepared, group};
use crate::view::view_scene::ViewScene;
use forward_target::{ForwardTarget, MethodReport};
use soup::TriangleSoup;

/// The most triangles, instances counted, that these methods take: each holds them all, projected.
const MOST_TRIANGLES: usize = 20_000_000;

/// A view by one method, with what it took.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The images.
    pub frame: Frame,
    /// How many times each pixel was shaded.
    pub overdraw: Vec<u32>,
    /// The memory that the method worked in, beside the scene and the images.
    pub bytes: usize,
}

impl Snapshot {
    /// Renders one view on one thread, so that methods can be compared, and says what that took.
    pub fn survey(&self, shot: &Shot, options: &Options) -> Result<Survey, RenderError> {
        options.check(&shot.camera)?;
        let outputs = Options::new(options.outputs.iter().copied().chain([Output::Mask])).outputs;
        parallel::alone(|| {
            let prepared = Prepared::new(self, 1, &outputs, options);
            let view_scene = ViewScene::new(&prepared, shot, options);
            let mut frame = Frame::default();
            let target = frame.target(shot.camera.width(), shot.camera.height(), &outputs);
            if options.method != Method::Deferred {
                let MethodReport { stats, overdraw, bytes } = render(&view_scene, target)?;
                frame.stats = stats;
                return Ok(Survey { frame, overdraw, bytes });
            }
            let illumination = crate::prepass::illumination_for(&view_scene, &target);
            frame.stats = deferred::render(&view_scene, illumination.as_ref(), target);
            let overdraw = frame.mask().into_iter().flatten().map(|&hit| hit.into()).collect();
            Ok(Survey { frame, overdraw, bytes: prepared.meshes.iter().map(|mesh| mesh.bvh.bytes()).sum() })
        })
    }
}

/// Renders by any method but the deferred one.
pub(crate) fn render(view_scene: &ViewScene, target: Target) -> Result<MethodReport, RenderError> {
    let options = view_scene.options;
    let method = options.method;
    let lit = target.outputs().any(Output::is_lit);
    let beyond = [
        (lit && options.samples() > 1, "anti-aliasing"),
        (options.layer != 0, "layers"),
        (options.backdrop.is_some(), "a backdrop"),
        (view_scene.camera.distorting_lens().is_some(), "lenses"),
        (view_scene.prepared.meshes.iter().any(|mesh| mesh.shape.splat_size().is_some()), "point clouds"),
        (view_scene.prepared.meshes.iter().any(|mesh| mesh.shape.style().line_width().is_some()), "lines"),
        (view_scene.groups & group::CUT_OUT != 0, "cut-out materials, unless solid makes them opaque"),
        (lit && view_scene.groups & group::BLENDED != 0, "blended materials, unless solid makes them opaque"),
        (
            view_scene.groups >= group::STATEFUL,
            "materials with a depth state of their own, unless solid makes them opaque",
        ),
    ];
    if let Some(&(_, what)) = beyond.iter().find(|beyond| beyond.0) {
        return Err(RenderError::Unsupported { method, what });
    }
    let limit = if method == Method::Bsp { bsp::MOST_TRIANGLES } else { MOST_TRIANGLES };
    if view_scene.prepared.counts.triangles > limit as u64 {
        return Err(RenderError::TooLarge { method, limit, what: "triangles" });
    }

    let soup = TriangleSoup::whole(view_scene.camera.projection(), &view_scene.instances);
    let pass = view_scene.pass(group::ALL);
    ForwardTarget::with(view_scene, target, |forward| {
        let own = match method {
            Method::Zbuffer | Method::Deferred => zbuffer::draw(&soup, pass, forward),
            Method::Prepass => prepass::draw(&soup, pass, forward),
            Method::ScanlineZbuffer => scanline_zbuffer::draw(&soup, pass, forward),
            Method::Scanline => scanline::draw(&soup, pass, forward),
            Method::Bsp => bsp::draw(view_scene, &soup, pass, forward)?,
            Method::Painter => painter::draw(view_scene, &soup, pass, forward),
            Method::PainterObjects => painter_objects::draw(view_scene, &soup, pass, forward),
        };
        Ok(own + soup.bytes())
    })
}
