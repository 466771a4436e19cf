//! Shadows, from depth maps that the same rasteriser makes from each light.
//!
//! A point is compared with 4×4 texels, whose weights make a soft edge three texels wide. Each is compared with the
//! depth that the point's own triangle would have there, so a surface does not shade itself and needs next to no bias.

use std::sync::Arc;

use fearless_simd::prelude::*;
use glam::{DAffine3, DMat3, DVec3, Vec3};
use zwrite_core::simd::{Lanes, gather_four};
use zwrite_core::{four, memory, parallel};
use zwrite_scene::{Camera, Emitter, Light, SceneError, bounds, corners};

use crate::deferred;
use crate::request::options::Options;
use crate::request::output::Output;
use crate::request::target::Target;
use crate::vector::{V3, rows};
use crate::view::view_scene::ViewScene;

/// Texels along a side of a map, and of each of a point light's six.
const SIDE: usize = 2048;
const CUBE_SIDE: usize = 1024;
/// Texels at each side of a map that only the filter reaches.
const BORDER: usize = 4;
/// A wider spot light gets six maps.
const WIDEST_SPOT_DEGREES: f64 = 60.0;
/// How far a point is lifted off its surface, in texels. This keeps the inside of a crease from shading itself.
const LIFT: f32 = 0.75;
/// It is lifted further by this share of its distance from the eye, for the rounding of its position.
const ROUNDING: f32 = 2e-5;
/// The share for an orthographic camera's depth. That may be far greater than the scene, but is good to a few ulps.
const ORTHOGRAPHIC_DEPTH_ROUNDING: f32 = 1e-6;

/// What a light sees one way.
struct DepthMap {
    camera: Camera,
    /// Infinite where it sees nothing.
    depths: Vec<f32>,
}

/// What a light keeps between renders of one arrangement of objects.
struct LightMaps {
    /// Whether every material was drawn as opaque. No other option of a render reaches the maps.
    solid: bool,
    maps: Vec<DepthMap>,
}

/// A light's maps as one view needs them. A point takes the first that holds it.
pub(crate) struct Shadows {
    kept: Arc<LightMaps>,
    /// For each, the turn and then the shift from the view's camera axes to the map's.
    placements: Vec<([[f32; 3]; 3], Vec3)>,
    /// One of the shares above.
    depth_rounding: f32,
}

/// The axes of a camera that looks along `direction`, upright in a y-up world unless it looks nearly up or down.
pub(super) fn aim(direction: DVec3) -> DMat3 {
    let right = direction.cross(if direction.y.abs() > 0.999 { DVec3::NEG_Z } else { DVec3::Y }).normalize();
    DMat3::from_cols(right, direction.cross(right), direction)
}

impl Shadows {
    pub(super) fn new(view_scene: &ViewScene, light: &Light) -> Self {
        let solid = view_scene.options.solid;
        let recalled = light.shadow_maps().recall::<LightMaps>(view_scene.arrangement());
        let kept = recalled.filter(|kept| kept.solid == solid).unwrap_or_else(|| {
            let cameras = cameras(view_scene, light.emitter()).into_iter().flatten();
            let maps = parallel::map(cameras, |camera| draw(view_scene, camera));
            light.shadow_maps().keep(view_scene.arrangement(), Arc::new(LightMaps { solid, maps }))
        });
        let placement = |map: &DepthMap| {
            let to_map = map.camera.to_camera(&view_scene.camera.cam_to_world());
            (rows(to_map.matrix3), to_map.translation.as_vec3())
        };
        let depth_rounding = if view_scene.camera.is_orthographic() { ORTHOGRAPHIC_DEPTH_ROUNDING } else { ROUNDING };
        Self { placements: kept.maps.iter().map(placement).collect(), kept, depth_rounding }
    }

    /// The share of the light that reaches points in camera axes, whose triangles have the normal `facing`.
    #[inline(never)]
    pub(crate) fn light<L: Lanes>(&self, l: L, position: V3<L>, facing: V3<L>, normal: V3<L>) -> L::F {
        l.vectorize(
            #[inline(always)]
            || {
                let (mut light, mut waiting) = (l.float(1.0), L::M::splat(l, true));
                let [x, y, z] = position.0;
                let doubt = (x.abs() + y.abs()) * ROUNDING + z.abs() * self.depth_rounding;
                for (map, (turn, shift)) in self.kept.maps.iter().zip(&self.placements) {
                    let point = position.mapped(turn) + V3::splat(l, *shift);
                    if let Some((inside, share)) = map.light(l, point, [facing, normal], turn, doubt, waiting) {
                        (light, waiting) = (inside.select(share, light), waiting & !inside);
                    }
                    if !waiting.any_true() {
                        break;
                    }
                }
                light
            },
        )
    }
}

impl DepthMap {
    /// Which of the `waiting` points, in its own axes, it holds, and the share of light that reaches those.
    #[inline(always)]
    fn light<L: Lanes>(
        &self,
        l: L,
        point: V3<L>,
        [facing, normal]: [V3<L>; 2],
        turn: &[[f32; 3]; 3],
        doubt: L::F,
        waiting: L::M,
    ) -> Option<(L::M, L::F)> {
        let (side, flat, k) = (self.camera.width(), self.camera.is_orthographic(), self.camera.projection().intrinsics);
        let (focal, centre) = (k.x_axis.x as f32, k.z_axis.x as f32);
        let spread = |point: V3<L>| if flat { l.float(1.0 / focal) } else { point.0[2] * (1.0 / focal) };
        let reach = spread(point) * (centre - (BORDER - 1) as f32);
        let inside = waiting & point.0[0].abs().simd_lt(reach) & point.0[1].abs().simd_lt(reach);
        if !inside.any_true() {
            return None;
        }
        let (facing, normal) = (facing.mapped(turn), normal.mapped(turn));
        // A triangle that is smoothed into the light while it faces away would be shaded by its own neighbours.
        let slant = (-facing.dot(normal) + 1.0).max(0.0).sqrt();
        let point = point + normal.scaled(spread(point) * (slant * 12.0 + LIFT) + doubt);
        let texel = spread(point);
        let at = [0, 1].map(
            #[inline(always)]
            |axis| (point.0[axis] / texel + centre).max_precise(1.0).min((side - 3) as f32),
        );

        // What the triangle's own depth gains with each texel, to first order and no steeper than 88°.
        let across = if flat { -facing.0[2] } else { -facing.dot(point) / point.0[2] };
        let slope = [0, 1].map(
            #[inline(always)]
            |axis| (facing.0[axis] / across.max(0.02)).max(-30.0).min(30.0) * texel,
        );
        let steep = (slope[0].abs() + slope[1].abs()) * if flat { 0.0 } else { 16.0 / focal };
        let depth = point.0[2] - texel * 0.25 - steep - point.0[2].abs() * 2e-6;

        let (first, part) = ([at[0].floor(), at[1].floor()], [at[0] - at[0].floor(), at[1] - at[1].floor()]);
        let starts = (first[1].to_int::<L::I>() - 1) * side as i32 + first[0].to_int::<L::I>() - 1;
        let weight = |axis: usize, tap: usize| [-part[axis] + 1.0, l.float(1.0), l.float(1.0), part[axis]][tap];
        let columns = four!(tap => slope[0] * (-part[0] + (tap as f32 - 1.0)));
        let mut sum = l.float(0.0);
        for row in 0..4 {
            let seen = gather_four::<L, 1>(l, &self.depths[row * side..], &starts);
            let own = depth + slope[1] * (-part[1] + (row as f32 - 1.0));
            let lit = four!(tap => seen[tap].simd_ge(own + columns[tap]).select(weight(0, tap), l.float(0.0)));
            sum += (lit[0] + lit[1] + lit[2] + lit[3]) * weight(1, row);
        }
        Some((inside, sum * (1.0 / 9.0)))
    }
}

/// The cameras that a light's maps are drawn through.
fn cameras(view_scene: &ViewScene, emitter: Emitter) -> Vec<Result<Camera, SceneError>> {
    let posed = |camera: Result<Camera, SceneError>, matrix3, translation| {
        camera?.with_pose(DAffine3 { matrix3, translation }.try_into()?)
    };
    let outwards = |position: [f64; 3], direction: DVec3, side: usize, degrees: f64| {
        let (focal, centre) =
            ((side / 2 - 2 * BORDER) as f64 / libm::tan(degrees.to_radians()), (side - 1) as f64 / 2.0);
        posed(
            Camera::from_intrinsics([[focal, 0.0, centre], [0.0, focal, centre], [0.0, 0.0, 1.0]], side, side),
            aim(direction),
            position.into(),
        )
    };
    match emitter {
        Emitter::Spot { position, direction, outer_degrees, .. } if outer_degrees <= WIDEST_SPOT_DEGREES => {
            vec![outwards(position, direction.into(), SIDE, outer_degrees)]
        }
        Emitter::Spot { position, .. } | Emitter::Point { position } => DVec3::AXES
            .into_iter()
            .flat_map(|axis| [axis, -axis])
            .map(|direction| outwards(position, direction, CUBE_SIDE, 45.0))
            .collect(),
        Emitter::Directional { direction } => {
            let axes = aim(direction.into());
            let areas = areas(view_scene, axes);
            let (front, back) = areas.last().map_or((0.0, 0.0), |whole| (whole[0].z, whole[1].z));
            let over = |[low, high]: &[DVec3; 2]| {
                let width = (high - low).truncate().max_element() * (1.0 + 4.0 * BORDER as f64 / SIDE as f64);
                let eye = low.midpoint(*high).with_z(front - 0.01 * (back - front + width));
                posed(Camera::orthographic(SIDE, SIDE, width), axes, axes * eye)
            };
            areas.iter().map(over).collect()
        }
    }
}

/// Boxes in the light's axes, from the smallest, of which the last holds the whole scene. Small objects on a wide floor
/// get one of their own, and so a map of their own.
fn areas(view_scene: &ViewScene, axes: DMat3) -> Vec<[DVec3; 2]> {
    let object = |(shape, pose): (&Arc<zwrite_scene::Shape>, zwrite_scene::Pose)| {
        bounds(
            corners(shape.bounds()?.map(DVec3::from))
                .map(|corner| axes.transpose() * pose.affine().transform_point3(corner)),
        )
    };
    let width = |[low, high]: &[DVec3; 2]| (high - low).truncate().max_element();
    let mut boxes: Vec<_> = view_scene.arrangement().filter_map(object).collect();
    boxes.sort_by(|a, b| width(a).total_cmp(&width(b)));
    let (mut areas, mut so_far) = (Vec::new(), None);
    for own in boxes {
        areas.extend(so_far.filter(|so_far| 3.0 * width(so_far) < width(&own)));
        so_far = bounds(so_far.into_iter().chain([own]).flatten());
    }
    areas.extend(so_far);
    areas.split_off(areas.len().saturating_sub(3))
}

fn draw(view_scene: &ViewScene, camera: Camera) -> DepthMap {
    let (mut depths, options) = (memory::zeroed::<f32>(camera.width() * camera.height()), Options::default());
    let target = Target::new([(Output::Depth, bytemuck::cast_slice_mut(&mut depths))]);
    deferred::render(&view_scene.opaque_from(&camera, &options), target);
    depths.iter_mut().for_each(|depth| *depth = if *depth == 0.0 { f32::INFINITY } else { *depth });
    DepthMap { camera, depths }
}
