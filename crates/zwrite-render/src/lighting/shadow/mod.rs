//! Shadows, from a virtual shadow map whose cost follows the picture's pixels (Williams, 1978; Fernando and others,
//! "Adaptive Shadow Maps", 2001).
//!
//! A light has a map at every texel size that is a power of two, each cut into `pages`. A point looks in the map whose
//! texels are about as large as its own pixel, and a page is drawn only when some point first needs it. So a shadow is
//! as sharp as the picture can show, in a scene of any size.
//!
//! A point is compared with 3×3 texels, whose weights make a soft edge two texels wide. That is percentage-closer
//! filtering (Reeves, Salesin and Cook, 1987). Each texel is compared with the depth that the point's own triangle would
//! have there, which is a receiver-plane bias (Isidoro, 2006). So a surface does not shade itself, and the other biases
//! can be small. Those are empirical. Where the plane falls away from the light it is mirrored, since the wall across a
//! crease rises there.

pub(crate) mod hard;
pub(crate) mod layout;
pub(crate) mod pages;

use std::f32::consts::SQRT_2;

use fearless_simd::prelude::*;
use glam::{DAffine3, Vec3};
use layout::{EXPONENT_BITS, MapLayout};
use pages::{HeldPages, PageSource, Taps};
use zwrite_core::simd::{Lanes, at_least, inverse_power_of_two};
use zwrite_core::{three, unrolled};
use zwrite_scene::Camera;

use crate::vector::{V3, rows};

/// The normal offset: how far a point is lifted off its surface, in texels. This keeps a crease from shading itself.
const LIFT: f32 = 0.75;
/// Further texels of lift, for each unit of √(1 − cos) between the shading normal and the triangle's own. A triangle that
/// is smoothed into the light while it faces away would otherwise be shaded by its neighbours.
const SLANT_LIFT: f32 = 2.0;
/// The slant's lift grows by one texel for so many pixels of the image's longer side, as the triangles grow with those.
const PIXELS_A_SLANT_LIFT: f32 = 200.0;
/// A point is lifted further by this share of its distance from the eye, which is twice the error of its depth.
const ROUNDING: f32 = 2e-5;
/// The share for an orthographic camera's depth. That may be far greater than the scene, but is good to a few ulps.
const ORTHOGRAPHIC_DEPTH_ROUNDING: f32 = 1e-6;
/// The share of its key by which a texel of the point's own plane may seem nearer than that is.
const KEY_ROUNDING: f32 = 2e-6;
/// The receiver plane is taken to be no steeper than this many texels of depth for each texel across, which is 88°.
const STEEPEST_SLOPE: f32 = 30.0;
/// A pixel of a surface that is seen at a slant covers many texels. Texels grow so that it covers at most this many, but
/// by no more than [`MOST_GROWTH`] a side.
const MOST_TEXELS_A_PIXEL: f32 = 2.0;
/// The most that a texel grows by, along a side.
pub(crate) const MOST_GROWTH: f32 = 4.0;
/// A texel is at least this share of its position on the map, so that `f32` can place a point within it.
const FINEST_TEXEL: f32 = 1.0 / (1 << 20) as f32;
/// The largest texel of a cube's face, which spans nearly 2. Coarser maps would serve few pixels, and each would draw all
/// that the face sees once more. The figure is empirical.
const COARSEST_CUBE_TEXEL: f32 = 1.0 / 64.0;
/// The least and the greatest texel of all, whose reciprocals and multiples stay far within `f32`'s range.
const TEXEL_RANGE: [f32; 2] = [1e-25, 1e25];

/// The shadows of one light in one view.
pub(crate) struct Shadows<'a> {
    /// Tells this light's pages from those of the view's other lights.
    number: u32,
    /// The rotation from the view's camera axes to the light's, and then the translation.
    to_light: ([[f32; 3]; 3], Vec3),
    layout: MapLayout,
    /// The share of a point's depth by which that may be off.
    depth_rounding: f32,
    slant_lift: f32,
    source: Box<dyn PageSource + 'a>,
}

/// Points that shadows may fall on, in camera axes.
#[derive(Clone, Copy)]
pub(crate) struct Receivers<L: Lanes> {
    pub position: V3<L>,
    /// The triangle's unit normal, on the side that is seen.
    pub facing: V3<L>,
    /// The unit shading normal.
    pub normal: V3<L>,
    /// The unit direction to the eye.
    pub to_eye: V3<L>,
    /// The unit direction to the light.
    pub to_light: V3<L>,
    /// The width of a pixel at the point.
    pub pixel_width: L::F,
    /// A bit for each point that the light would reach if nothing were in the way.
    pub lanes: u64,
}

/// Where a vector of points looks in the maps, and what it expects there.
#[derive(Clone, Copy)]
pub(crate) struct ShadowLookup<L: Lanes> {
    /// A bit for each point that needs an answer.
    lanes: u64,
    /// Each point's [`map`](pages::PageId::map).
    map: L::I,
    /// The column and the row of each point's page.
    page: [L::I; 2],
    /// The index in the page of the first of the 3×3 texels.
    first_texel: L::I,
    /// How far past the centre of the middle texel the point lies along x and y, from −½ to ½.
    offset: [L::F; 2],
    /// The greatest key at the point that casts no shadow on it.
    key: L::F,
    /// How much that key changes with each texel along x and y, either way.
    slope: [L::F; 2],
}

impl<'a> Shadows<'a> {
    /// The shadows of the light with this `number`. `to_light` maps the axes of `camera` to the light's, from the
    /// layout's origin.
    pub(crate) fn new(
        number: usize,
        camera: &Camera,
        to_light: DAffine3,
        layout: MapLayout,
        source: Box<dyn PageSource + 'a>,
    ) -> Self {
        Self {
            number: number as u32,
            to_light: (rows(to_light.matrix3), to_light.translation.as_vec3()),
            layout,
            depth_rounding: if camera.is_orthographic() { ORTHOGRAPHIC_DEPTH_ROUNDING } else { ROUNDING },
            slant_lift: SLANT_LIFT + camera.width().max(camera.height()) as f32 / PIXELS_A_SLANT_LIFT,
            source,
        }
    }

    /// Finds the texels that a vector of points must be compared with.
    #[inline(always)]
    pub(crate) fn locate<L: Lanes>(&self, l: L, receivers: &Receivers<L>) -> ShadowLookup<L> {
        let Receivers { position, facing, normal, .. } = *receivers;
        let light_cosine = facing.dot(receivers.to_light).abs();
        let eye_cosine = at_least::<L>(facing.dot(receivers.to_eye), l.float(f32::MIN_POSITIVE));
        let growth = (light_cosine / (eye_cosine * MOST_TEXELS_A_PIXEL)).sqrt();
        let wanted_texel = receivers.pixel_width * at_least::<L>(growth, l.float(1.0)).min(MOST_GROWTH);

        let [x, y, z] = position.0;
        let rounding = (x.abs() + y.abs()) * ROUNDING + z.abs() * self.depth_rounding;
        let slant = at_least::<L>(-facing.dot(normal) + 1.0, l.float(0.0)).sqrt();
        let lifted = position + normal.scaled(wanted_texel * (slant * self.slant_lift + LIFT) + rounding);
        let (rotation, translation) = &self.to_light;
        let mut point = lifted.mapped(rotation) + V3::splat(l, *translation);
        let mut facing = facing.mapped(rotation);

        // `on_map` and `texel` are lengths for a directional light. For any other they are scaled tangents of angles, and
        // the texels are counted from the corner of a cube's face.
        let mut face = l.int(0);
        let on_map;
        let mut first_centre = 0.0;
        let mut shift = [l.float(0.0); 2];
        let texel;
        let key;
        let key_a_texel;
        let towards_light;
        if self.layout.is_parallel() {
            on_map = [point.0[0], point.0[1]];
            let finest = on_map[0].abs().max(on_map[1].abs()) * FINEST_TEXEL;
            texel = nearest_power_of_two::<L>(
                at_least::<L>(wanted_texel.max(finest), l.float(TEXEL_RANGE[0])).min(TEXEL_RANGE[1]),
            );
            shift = self.layout.shifts(l, texel);
            key = -point.0[2];
            key_a_texel = texel;
            towards_light = -facing.0[2];
        } else {
            (face, [point, facing]) = onto_cube_face(l, [point, facing]);
            key = l.float(1.0) / point.0[2];
            let scale = self.layout.cube_scale();
            on_map = unrolled!(0 1, axis => (point.0[axis] * key + 1.0) * scale);
            first_centre = 0.5;
            texel = nearest_power_of_two::<L>(
                at_least::<L>(wanted_texel * key, l.float(FINEST_TEXEL)).min(COARSEST_CUBE_TEXEL),
            );
            key_a_texel = texel * (1.0 / scale) * key;
            towards_light = -facing.dot(point) * key;
        }

        let inverse_texel = inverse_power_of_two::<L>(texel);
        let at = unrolled!(0 1, axis => on_map[axis] * inverse_texel - first_centre);
        let middle = unrolled!(0 1, axis => at[axis].round_ties_even());
        let step = (self.layout.side - 2) as f32;
        let from_page_zero = unrolled!(0 1, axis => middle[axis] + shift[axis]);
        // The half keeps the quotient half a texel from any whole number, and at 2²¹ texels it errs by a quarter.
        let page = unrolled!(0 1, axis => ((from_page_zero[axis] + 0.5) * (1.0 / step)).floor());
        let in_page = unrolled!(0 1, axis => from_page_zero[axis] - page[axis] * step);
        let is_on_map = (at[0].abs() + at[1].abs()).simd_le(4.0 / FINEST_TEXEL);
        let steepness = l.float(1.0) / at_least::<L>(towards_light, l.float(0.02));
        ShadowLookup {
            lanes: receivers.lanes & is_on_map.to_bitmask(),
            map: texel.bitcast::<L::I>() | face,
            page: unrolled!(0 1, axis => page[axis].to_int()),
            first_texel: (in_page[1] * self.layout.side as f32 + in_page[0]).to_int(),
            offset: unrolled!(0 1, axis => at[axis] - middle[axis]),
            key: key + (key_a_texel * 0.25 + key.abs() * KEY_ROUNDING),
            slope: unrolled!(0 1, axis => (facing.0[axis].abs() * steepness).min(STEEPEST_SLOPE) * key_a_texel),
        }
    }

    /// Reads the texels that have been located into `taps`. Pages are drawn now if need be.
    #[inline(always)]
    pub(crate) fn fetch<L: Lanes>(&self, l: L, lookup: &ShadowLookup<L>, held: &mut HeldPages, taps: &mut Taps) {
        if lookup.lanes == 0 {
            return;
        }
        let slots = held.slots_of(l, (self.number, lookup.map, lookup.page), lookup.lanes, &*self.source);
        held.read_taps(self.layout.side, slots.as_slice(), lookup.first_texel.as_slice(), taps);
    }
}

impl<L: Lanes> ShadowLookup<L> {
    /// The share of the light that reaches each point, from the texels that have been fetched for it.
    #[inline(always)]
    pub(crate) fn filter(&self, l: L, taps: &Taps) -> L::F {
        if self.lanes == 0 {
            return l.float(1.0);
        }
        // A box two texels wide round the point covers these shares of the texels before, at and after the middle. They
        // are multiples of 1/512, so every sum below is exact and full light is exactly 1.
        let [columns, rows] = unrolled!(0 1, axis => {
            let after = (self.offset[axis] * 256.0).round_ties_even() * (1.0 / 512.0) + 0.25;
            [-after + 0.5, l.float(0.5), after]
        });
        let along_row = three!(column => self.slope[0] * (self.offset[0] - (column as f32 - 1.0)).abs());
        let mut light = l.float(0.0);
        for row in 0..3 {
            let seen = l.gather(
                #[inline(always)]
                |lane| taps[row][lane],
            );
            let own = self.key + self.slope[1] * (self.offset[1] - (row as f32 - 1.0)).abs();
            let lit = three!(i => seen[i].simd_gt(own + along_row[i]).select(l.float(0.0), columns[i]));
            light += (lit[0] + lit[1] + lit[2]) * rows[row];
        }
        L::M::from_bitmask(l, self.lanes).select(light, l.float(1.0))
    }

    /// A lookup of no points.
    #[inline(always)]
    pub(crate) fn blank(l: L) -> Self {
        let zero = l.float(0.0);
        let none = l.int(0);
        Self { lanes: 0, map: none, page: [none; 2], first_texel: none, offset: [zero; 2], key: zero, slope: [zero; 2] }
    }
}

/// The power of two that is within a factor of √2 of a positive value.
#[inline(always)]
fn nearest_power_of_two<L: Lanes>(value: L::F) -> L::F {
    ((value * SQRT_2).bitcast::<L::I>() & EXPONENT_BITS).bitcast()
}

/// The face of a cube that each lane of the first vector points through, and both vectors in that face's axes, which
/// are those of its pages' [projection](MapLayout::projection).
#[inline(always)]
fn onto_cube_face<L: Lanes>(l: L, vectors: [V3<L>; 2]) -> (L::I, [V3<L>; 2]) {
    let [x, y, z] = three!(axis => vectors[0].0[axis].abs());
    let is_x = x.simd_gt(y.max(z));
    let is_y = y.simd_gt(z) & !is_x;
    let rotated = unrolled!(0 1, i => {
        let v = vectors[i].0;
        three!(k => is_x.select(v[(k + 1) % 3], is_y.select(v[(k + 2) % 3], v[k])))
    });
    let sign = l.float(1.0).copysign(rotated[0][2]);
    let face = is_x.select(l.int(2), is_y.select(l.int(4), l.int(0))) - sign.simd_lt(0.0).to_vector();
    (face, unrolled!(0 1, i => V3([rotated[i][0] * sign, rotated[i][1], rotated[i][2] * sign])))
}

#[cfg(test)]
mod tests {
    use fearless_simd::Fallback;
    use glam::DVec2;
    use pages::{Page, PageId, spare_keys};

    use super::*;

    /// Pages in which the light sees nothing.
    struct Empty;

    impl PageSource for Empty {
        fn page(&self, _: PageId) -> std::sync::Arc<Page> {
            vec![f32::MIN; 32 * 32 + spare_keys(32)].into()
        }
    }

    #[test]
    fn a_point_lands_on_its_page_where_the_pages_projection_puts_it() {
        let l = Fallback::new();
        let mut rng = fastrand::Rng::with_seed(1);
        let camera = Camera::perspective(64, 64, 60.0).unwrap();
        let mut faces = [0; 6];
        for round in 0..3000 {
            let is_directional = round % 3 == 0;
            let camera_at = DVec2::new(rng.f64() - 0.5, rng.f64() - 0.5) * 1e4;
            let layout = if is_directional { MapLayout::parallel(32, camera_at, 1.0) } else { MapLayout::cube(32) };
            let shadows = Shadows::new(0, &camera, DAffine3::IDENTITY, layout.clone(), Box::new(Empty));
            let position = Vec3::from([(); 3].map(|()| 20.0 * rng.f32() - 10.0));
            let pixel_width = 0.5f32.powf(1.0 + 7.0 * rng.f32());
            let facing = V3::splat(l, Vec3::Y);
            // A normal of zero lifts the point nowhere.
            let receivers = Receivers {
                position: V3::splat(l, position),
                facing,
                normal: V3::splat(l, Vec3::ZERO),
                to_eye: facing,
                to_light: facing,
                pixel_width: l.float(pixel_width),
                lanes: 1,
            };
            let lookup = shadows.locate(l, &receivers);
            let id = PageId { light: 0, map: lookup.map[0], at: lookup.page.map(|page| page[0]) };
            let projection = layout.projection(layout.place(id));
            let point = if is_directional { position.with_z(1.0) } else { position };
            let projected = projection.intrinsics * (point.as_dvec3() + layout.origin().extend(0.0));
            let first = [lookup.first_texel[0] % 32, lookup.first_texel[0] / 32];
            for axis in 0..2 {
                assert!((0..30).contains(&first[axis]), "the filter lies within the page");
                let expected = f64::from(first[axis] + 1) + f64::from(lookup.offset[axis][0]);
                // Coordinates reach 2¹³ texels, where `f32` has steps of 2⁻¹⁰.
                assert!((projected[axis] / projected.z - expected).abs() < 2e-3, "round {round}");
            }
            let scale = if is_directional { 1.0 } else { layout.cube_scale().into() };
            let texel = projected.z / projection.focal() * scale;
            let is_coarsest = !is_directional && projection.focal() == 60.0;
            assert!(is_coarsest || (texel / f64::from(pixel_width)).log2().abs() < 0.501, "round {round}");
            faces[(id.map & 7) as usize] += 1;

            let mut taps = bytemuck::Zeroable::zeroed();
            shadows.fetch(l, &lookup, &mut HeldPages::default(), &mut taps);
            assert_eq!(lookup.filter(l, &taps).to_array(), [1.0; 4]);
        }
        assert!(faces.iter().all(|&count| count > 200), "{faces:?}");
    }
}
