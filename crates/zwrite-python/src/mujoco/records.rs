//! Reads MuJoCo's geoms, lights and cameras from copies of their bytes.
//!
//! `zwrite.mujoco` finds where each field lies in the installed MuJoCo, so no layout is written down here.

use std::collections::HashMap;

use bytemuck::Pod;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use zwrite::glam::Vec3;
use zwrite::mujoco::{Camera, Flags, Geom, GeomKind, Light, LightKind, TextureUse};

/// `mjCAT_DECOR`.
const DECORATION: i32 = 4;

/// Where each field lies, in bytes from a record's first. `stride` is the distance from one record to the next.
type Offsets = HashMap<String, usize>;

/// Declares where the fields of one of MuJoCo's structures lie. Those after the semicolon are not in every version.
macro_rules! layout {
    ($name:ident: $($field:ident)*; $($optional:ident)*) => {
        struct $name {
            $($field: usize,)*
            $($optional: Option<usize>,)*
        }

        impl $name {
            fn new(offsets: &Offsets) -> PyResult<Self> {
                let find = |name: &'static str| offsets.get(name.trim_start_matches("r#")).copied();
                Ok(Self {
                    $($field: find(stringify!($field)).ok_or_else(|| PyKeyError::new_err(stringify!($field)))?,)*
                    $($optional: find(stringify!($optional)),)*
                })
            }
        }
    };
}

layout! {
    GeomLayout: stride r#type dataid objtype objid category matid texcoord segid size pos mat rgba emission specular
    shininess reflectance; texid texuniform texrepeat castshadow
}
layout!(LightLayout: stride pos dir attenuation cutoff exponent ambient diffuse specular castshadow; r#type directional);
layout! {
    CameraLayout: stride pos forward up frustum_center frustum_width frustum_bottom frustum_top frustum_near frustum_far
    orthographic;
}
layout!(FlagLayout: shadow wireframe reflection additive skybox fog haze segment idcolor cull_face; depth);

/// The bytes of one structure.
struct Record<'a>(&'a [u8]);

impl Record<'_> {
    fn get<T: Pod>(&self, offset: usize) -> T {
        bytemuck::pod_read_unaligned(&self.0[offset..][..size_of::<T>()])
    }

    fn vector(&self, offset: usize) -> Vec3 {
        self.get::<[f32; 3]>(offset).into()
    }

    fn is_set<T: Pod + Default + PartialEq>(&self, offset: usize) -> bool {
        self.get::<T>(offset) != T::default()
    }
}

/// The layouts of the installed MuJoCo.
pub(super) struct Layouts {
    geom: GeomLayout,
    light: LightLayout,
    camera: CameraLayout,
    flags: FlagLayout,
}

impl Layouts {
    pub(super) fn new([geom, light, camera, flags]: &[Offsets; 4]) -> PyResult<Self> {
        Ok(Self {
            geom: GeomLayout::new(geom)?,
            light: LightLayout::new(light)?,
            camera: CameraLayout::new(camera)?,
            flags: FlagLayout::new(flags)?,
        })
    }

    pub(super) fn geoms(&self, bytes: &[u8]) -> Vec<Geom> {
        let at = &self.geom;
        let read = |record: Record| {
            let kind = geom_kind(record.get(at.r#type));
            let may_cast =
                !matches!(kind, GeomKind::Line | GeomKind::LineBox) && record.get::<i32>(at.category) != DECORATION;
            Geom {
                kind,
                data: record.get(at.dataid),
                object: [record.get(at.objid), record.get(at.objtype)],
                segment: record.get(at.segid),
                material: record.get(at.matid),
                texture: TextureUse {
                    texture: at.texid.map_or(-1, |at| record.get(at)),
                    is_uniform: at.texuniform.is_some_and(|at| record.is_set::<i32>(at)),
                    repeat: at.texrepeat.map_or([0.0; 2], |at| record.get(at)).into(),
                },
                has_uvs: record.is_set::<i32>(at.texcoord),
                casts_shadows: may_cast && at.castshadow.is_none_or(|at| record.is_set::<u8>(at)),
                size: record.vector(at.size),
                position: record.vector(at.pos),
                rotation: record.get(at.mat),
                rgba: record.get(at.rgba),
                emission: record.get(at.emission),
                specular: record.get(at.specular),
                shininess: record.get(at.shininess),
                reflectance: record.get(at.reflectance),
            }
        };
        bytes.chunks(at.stride).map(Record).map(read).collect()
    }

    pub(super) fn lights(&self, bytes: &[u8]) -> Vec<Light> {
        let at = &self.light;
        let read = |record: Record| Light {
            kind: match at.r#type.map(|at| record.get(at)).or(at.directional.map(|at| record.get::<u8>(at).into())) {
                Some(0) => LightKind::Spot,
                Some(1i32) => LightKind::Directional,
                _ => LightKind::Other,
            },
            position: record.vector(at.pos),
            direction: record.vector(at.dir),
            attenuation: record.get(at.attenuation),
            cutoff: record.get(at.cutoff),
            exponent: record.get(at.exponent),
            ambient: record.vector(at.ambient),
            diffuse: record.vector(at.diffuse),
            specular: record.vector(at.specular),
            casts_shadows: record.is_set::<u8>(at.castshadow),
        };
        bytes.chunks(at.stride).map(Record).map(read).collect()
    }

    /// The camera of one eye, or the one between both.
    pub(super) fn camera(&self, bytes: &[u8], eye: Option<usize>) -> Camera {
        let at = &self.camera;
        let of_eye = |eye: usize| {
            let record = Record(&bytes[eye * at.stride..]);
            Camera {
                position: record.vector(at.pos),
                forward: record.vector(at.forward),
                up: record.vector(at.up),
                center: record.get(at.frustum_center),
                half_width: record.get(at.frustum_width),
                bottom: record.get(at.frustum_bottom),
                top: record.get(at.frustum_top),
                near: record.get(at.frustum_near),
                far: record.get(at.frustum_far),
                is_orthographic: record.is_set::<i32>(at.orthographic),
            }
        };
        eye.map_or_else(|| of_eye(0).between(of_eye(1)), of_eye)
    }

    pub(super) fn flags(&self, bytes: &[u8]) -> Flags {
        let at = &self.flags;
        let is_set = |at: usize| bytes[at] != 0;
        Flags {
            shadow: is_set(at.shadow),
            wireframe: is_set(at.wireframe),
            reflection: is_set(at.reflection),
            additive: is_set(at.additive),
            skybox: is_set(at.skybox),
            fog: is_set(at.fog),
            haze: is_set(at.haze),
            depth: at.depth.is_some_and(is_set),
            segment: is_set(at.segment),
            id_color: is_set(at.idcolor),
            cull_face: is_set(at.cull_face),
        }
    }
}

/// The kind for a value of `mjtGeom`. `zwrite.mujoco` checks that the installed MuJoCo has the same values.
fn geom_kind(value: i32) -> GeomKind {
    match value {
        0 => GeomKind::Plane,
        1 => GeomKind::HeightField,
        2 => GeomKind::Sphere,
        3 => GeomKind::Capsule,
        4 => GeomKind::Ellipsoid,
        5 => GeomKind::Cylinder,
        6 => GeomKind::Box,
        7 | 8 => GeomKind::Mesh,
        100 => GeomKind::Arrow,
        101 => GeomKind::PlainArrow,
        102 => GeomKind::DoubleArrow,
        103 => GeomKind::Line,
        104 => GeomKind::LineBox,
        105 => GeomKind::Flex,
        106 => GeomKind::Skin,
        108 => GeomKind::Triangle,
        109 => GeomKind::Disc,
        _ => GeomKind::Nothing,
    }
}
