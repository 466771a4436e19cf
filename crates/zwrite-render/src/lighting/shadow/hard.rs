//! Shadows with hard edges, as fixed-function OpenGL reads them from a [`ShadowMap`]: one texel, with no filter.
//!
//! That map may have millions of texels for a picture of a few thousand pixels. So it too is virtual: it is the finest of
//! a set of maps, each with texels twice as large as the last, and a point looks in the one that suits its pixel.

use fearless_simd::prelude::*;
use glam::{DMat3, DVec2, DVec3, Vec2, Vec3};
use zwrite_core::simd::{Lanes, at_least, inverse_power_of_two};
use zwrite_core::{Projection, unrolled};
use zwrite_scene::fixed_function::ShadowMap;

use super::layout::EXPONENT_BITS;
use super::pages::{HeldPages, PageId, PageSource};
use crate::vector::{V3, rows};

/// A point's texel is from some share of its pixel's width to twice that, unless the finest is larger. The share is the
/// image's side over this, within [`TEXELS_A_PIXEL`]: the smaller the image, the more of it lies along a shadow's edge.
const SIDE_FOR_EQUAL_TEXELS: f32 = 300.0;
/// The least and the greatest such share.
const TEXELS_A_PIXEL: [f32; 2] = [0.5, 0.75];
/// The texels along a side of a page, which is a power of two. Smaller pages would each walk the same BVHs again.
const PAGE_SIDE: usize = 64;
/// The slope-scaled bias, in texels of the point's own map. A point lies up to half a texel from that texel's centre.
const SLOPE_BIAS: f32 = 0.6;
/// Further bias, in texels of the finest map. With the above it is about OpenGL's `glPolygonOffset(1.5, …)`.
const FINEST_SLOPE_BIAS: f32 = 0.7;
/// The constant bias, in texels of the point's own map, for the curve of its surface.
const CONSTANT_BIAS: f32 = 0.25;
/// The bias for rounding, as a share of the point's distance from the light and from the eye.
const ROUNDING: f32 = 1e-5;
/// A surface is taken to face the light by at least this cosine.
const LEAST_COSINE: f32 = 0.03;

/// Where the pages of one light's maps lie. They have no borders, and a corner of four of them is on the light's axis.
#[derive(Clone, Copy)]
pub(crate) struct HardLayout {
    map: ShadowMap,
    is_parallel: bool,
    /// The least width of a point's texel, as a share of its pixel's.
    texel_a_pixel: f32,
}

impl HardLayout {
    /// The layout for an image of this many pixels.
    pub(crate) fn new(map: ShadowMap, is_parallel: bool, pixels: usize) -> Self {
        let [least, most] = TEXELS_A_PIXEL;
        let texel_a_pixel = ((pixels as f32).sqrt() / SIDE_FOR_EQUAL_TEXELS).clamp(least, most);
        Self { map, is_parallel, texel_a_pixel }
    }

    /// The finest texels in a length or a tangent of 1. Drawing leaves the map's rim empty, and so has fewer than
    /// looking up does.
    fn focal(&self, rim: u32) -> f64 {
        f64::from(self.map.texels - 2 * rim) / 2.0 / self.map.half_side
    }

    /// The projection that a page is drawn with, from the light's axes.
    pub(crate) fn projection(&self, id: PageId) -> Projection {
        let focal = self.focal(1) / f64::from(f32::from_bits(id.map as u32));
        let principal_point = -0.5 - DVec2::from(id.at.map(f64::from)) * PAGE_SIDE as f64;
        Projection {
            size: [PAGE_SIDE; 2],
            intrinsics: DMat3::from_cols(DVec3::X * focal, DVec3::Y * focal, principal_point.extend(1.0)),
            orthographic: self.is_parallel,
            near: self.map.near,
            far: self.map.far,
        }
    }
}

/// The shadows of one light in one view.
pub(crate) struct HardShadows<'a> {
    /// Tells this light's pages from those of the view's other lights.
    number: u32,
    layout: HardLayout,
    /// The linear part of the map from the camera's axes to the light's, and then the translation.
    to_light: ([[f32; 3]; 3], Vec3),
    /// What that map multiplies lengths by.
    scale: f32,
    focal: f32,
    /// The least and the greatest place on the finest map where anything casts a shadow.
    bounds: [Vec2; 2],
    source: Box<dyn PageSource + 'a>,
}

impl<'a> HardShadows<'a> {
    /// The shadows of the light with this `number`. `casters` has the least and the greatest corner of each box that
    /// casts any, in the light's axes.
    pub(crate) fn new(
        number: usize,
        layout: HardLayout,
        casters: impl Iterator<Item = [DVec3; 2]>,
        source: Box<dyn PageSource + 'a>,
    ) -> Self {
        let ShadowMap { to_light, near, texels, .. } = layout.map;
        let mut least = DVec2::MAX;
        let mut most = DVec2::MIN;
        for [low, high] in casters.filter(|[_, high]| high.z > near) {
            for depth in if layout.is_parallel { [1.0; 2] } else { [low.z.max(near), high.z] } {
                least = least.min(low.truncate() / depth);
                most = most.max(high.truncate() / depth);
            }
        }
        let rim = DVec2::splat(f64::from(texels) / 2.0 - 1.0);
        let focal = layout.focal(0);
        Self {
            number: number as u32,
            layout,
            to_light: (rows(to_light.matrix3), to_light.translation.as_vec3()),
            scale: to_light.matrix3.x_axis.length() as f32,
            focal: focal as f32,
            bounds: [(least * focal - 2.0).max(-rim).as_vec2(), (most * focal + 2.0).min(rim).as_vec2()],
            source,
        }
    }

    /// Which of some points are in shadow, of those in the mask `lanes`. They have the unit normals of their triangles,
    /// and the widths of their pixels.
    #[inline(always)]
    pub(crate) fn hides<L: Lanes>(
        &self,
        l: L,
        (position, face_normal, pixel_width): (V3<L>, V3<L>, L::F),
        lanes: L::M,
        held: &mut HeldPages,
    ) -> L::M {
        let HardLayout { is_parallel, map, texel_a_pixel } = self.layout;
        let (linear, translation) = &self.to_light;
        let V3([x, y, depth]) = position.mapped(linear) + V3::splat(l, *translation);
        let texels_a_length = if is_parallel { l.float(self.focal) } else { l.float(self.focal) / depth };
        let at = [x * texels_a_length, y * texels_a_length];
        let [least, most] = self.bounds;
        let [across, down] = unrolled!(0 1, axis => at[axis].simd_ge(least[axis]) & at[axis].simd_lt(most[axis]));
        let lanes = lanes & across & down & depth.simd_gt(map.near as f32);
        if !lanes.any_true() {
            return lanes;
        }

        let wanted = at_least::<L>(pixel_width * texels_a_length * (2.0 * texel_a_pixel * self.scale), l.float(1.0));
        let level = wanted.min(map.texels as f32).bitcast::<L::I>() & EXPONENT_BITS;
        let inverse_texel = inverse_power_of_two::<L>(level.bitcast());
        let [column, row] = unrolled!(0 1, axis => (at[axis] * inverse_texel).floor().to_int::<L::I>());
        let side_bits = PAGE_SIDE.ilog2();
        let pages = [column >> side_bits, row >> side_bits];
        let slots = held.slots_of(l, (self.number, level, pages), lanes.to_bitmask(), &*self.source);
        let in_page = (row << side_bits) + (column & (PAGE_SIDE as i32 - 1));
        let seen = held.read_texels(l, PAGE_SIDE, slots, in_page);

        let V3([normal_x, normal_y, normal_z]) = face_normal.mapped(linear);
        let facing = if is_parallel { normal_z } else { (normal_x * x + normal_y * y) / depth + normal_z };
        let slope = (normal_x.abs() + normal_y.abs()) / at_least::<L>(facing.abs(), l.float(LEAST_COSINE * self.scale));
        let texels = (slope * SLOPE_BIAS + CONSTANT_BIAS) * level.bitcast::<L::F>() + slope * FINEST_SLOPE_BIAS;
        let biased = depth - texels / texels_a_length - (depth + position.0[2] * self.scale) * ROUNDING;
        // Where nothing has been drawn, a page has the far plane's key. That must not hide what lies beyond it.
        let biased = biased.min(map.far as f32 * (1.0 - ROUNDING));
        // A key is minus the depth, or else its reciprocal.
        lanes & if is_parallel { seen.simd_gt(-biased) } else { (seen * biased).simd_gt(1.0) }
    }
}
