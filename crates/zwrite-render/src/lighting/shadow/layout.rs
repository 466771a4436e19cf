//! Where the pages of a light's maps lie.
//!
//! A point or a spot light has a set of maps for each face of a cube, whose pages start at the face's corner. A directional
//! light has one set, whose pages start at its eye. Points are looked up in that from an *origin* near the camera, so
//! that `f32` will do in a scene of any size. Either way the texels stand still in the world, and shadows do not crawl as
//! the camera moves.

use std::sync::Arc;

use fearless_simd::prelude::*;
use glam::{DMat3, DVec2, DVec3};
use zwrite_core::Projection;
use zwrite_core::simd::Lanes;

use super::pages::PageId;

/// The exponent's bits in an `f32`.
pub(super) const EXPONENT_BITS: i32 = 0x7f80_0000;
/// The bits below those.
const MANTISSA_WIDTH: u32 = 23;
/// The values that those bits can take.
const EXPONENTS: usize = 256;
/// A light's near plane, which is a camera's default one.
const NEAR: f64 = 1e-9;

/// The pages of one light, as one view finds them.
#[derive(Clone)]
pub(crate) struct MapLayout {
    /// The texels along a side of a page, with its border.
    pub side: usize,
    /// The origin, from a directional light's eye. It is a multiple of every texel.
    origin: DVec2,
    /// For a directional light, and by the exponent of a map's texels: how many texels into its page the origin lies.
    shifts: Option<Arc<[[f32; 2]; EXPONENTS]>>,
}

/// Names a page among all that a light has, whatever the view.
#[derive(Clone, Copy)]
pub(crate) struct PagePlace {
    /// As [`PageId::map`].
    map: i32,
    /// The column and the row in that map of the page's first texel within its border.
    first_texel: DVec2,
}

impl PagePlace {
    pub(crate) fn to_bits(self) -> [u64; 3] {
        [self.map as u64, self.first_texel.x.to_bits(), self.first_texel.y.to_bits()]
    }
}

impl MapLayout {
    /// The layout of a light that has a position.
    pub(crate) fn cube(side: usize) -> Self {
        Self { side, origin: DVec2::ZERO, shifts: None }
    }

    /// The layout of a directional light, for a camera that is at `camera` from its eye and sees no texel larger than
    /// the power of two `largest_texel`.
    pub(crate) fn parallel(side: usize, camera: DVec2, largest_texel: f64) -> Self {
        let step = (side - 2) as f64;
        let in_texels = (camera / largest_texel).floor();
        let mut shift = in_texels.rem_euclid(DVec2::splat(step));
        let mut shifts = [[0.0; 2]; EXPONENTS];
        let largest_exponent = ((largest_texel as f32).to_bits() >> MANTISSA_WIDTH) as usize % EXPONENTS;
        for of_map in shifts[..=largest_exponent].iter_mut().rev() {
            *of_map = shift.as_vec2().into();
            // Texels half as large are twice as many.
            shift = (shift * 2.0).map(|texels| if texels < step { texels } else { texels - step });
        }
        Self { side, origin: in_texels * largest_texel, shifts: Some(shifts.into()) }
    }

    /// Whether the light's rays are parallel, along its z axis. If not, they leave its eye through a cube's faces.
    #[inline(always)]
    pub(super) fn is_parallel(&self) -> bool {
        self.shifts.is_some()
    }

    /// Where points are looked up from, across the light's rays and from its eye.
    pub(crate) fn origin(&self) -> DVec2 {
        self.origin
    }

    /// What tangents on a cube's face are multiplied by, so that a whole number of pages, less their borders, covers it.
    #[inline(always)]
    pub(super) fn cube_scale(&self) -> f32 {
        (self.side - 2) as f32 / self.side as f32
    }

    /// How many texels into its page the origin lies along x and y, in each lane's map.
    #[inline(always)]
    pub(super) fn shifts<L: Lanes>(&self, l: L, texel: L::F) -> [L::F; 2] {
        let maps = texel.bitcast::<L::I>();
        if maps.simd_eq(maps[0]).all_true() {
            return l.spread(self.shift(maps[0]));
        }
        l.gather(
            #[inline(always)]
            |lane| self.shift(maps[lane]),
        )
    }

    #[inline(always)]
    fn shift(&self, map: i32) -> [f32; 2] {
        self.shifts.as_ref().map_or([0.0; 2], |shifts| shifts[(map >> MANTISSA_WIDTH) as usize % EXPONENTS])
    }

    /// Where a page lies, whose column and row count from the origin's page.
    pub(crate) fn place(&self, id: PageId) -> PagePlace {
        let origins_page = self.origin / texel_of(id.map) - DVec2::from(self.shift(id.map).map(f64::from));
        let first_texel = origins_page + DVec2::from(id.at.map(f64::from)) * (self.side - 2) as f64;
        PagePlace { map: id.map, first_texel }
    }

    /// The projection that a page is drawn with, from the light's axes and its eye.
    pub(crate) fn projection(&self, place: PagePlace) -> Projection {
        let focal = if self.is_parallel() { 1.0 } else { self.cube_scale().into() } / texel_of(place.map);
        let axis_on_map = if self.is_parallel() { 0.0 } else { focal - 0.5 };
        // A page starts with a border of one texel.
        let principal_point = axis_on_map + 1.0 - place.first_texel;
        let intrinsics = DMat3::from_cols(DVec3::X * focal, DVec3::Y * focal, principal_point.extend(1.0));
        Projection {
            size: [self.side; 2],
            intrinsics: intrinsics * cube_face_axes((place.map & !EXPONENT_BITS) as usize),
            orthographic: self.is_parallel(),
            near: NEAR,
            far: f64::INFINITY,
        }
    }
}

/// The size of a map's texels.
fn texel_of(map: i32) -> f64 {
    f32::from_bits((map & EXPONENT_BITS) as u32).into()
}

/// The rotation from a light's axes to those of one of its cube's faces: +z, −z, +x, −x, +y or −y.
fn cube_face_axes(face: usize) -> DMat3 {
    let sign = if face.is_multiple_of(2) { 1.0 } else { -1.0 };
    let [x, y, z] = [0, 1, 2].map(|k| DVec3::AXES[(k + face / 2) % 3]);
    DMat3::from_cols(x * sign, y, z * sign).transpose()
}
