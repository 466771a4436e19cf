//! A scene as fixed-function OpenGL lights it, which is the look of simulators such as MuJoCo.
//!
//! Light is worked out at the vertices by the formula of OpenGL 2.1, section 2.14.1, with a local viewer and one side. A
//! texture multiplies the result, and nothing is gamma-encoded. Everything is given in camera axes, for one view.

use std::sync::Arc;

use glam::{DAffine3, DVec3, Vec2, Vec3};

use crate::{Mesh, Mipmaps, Pose, Shape};

/// The most lights, as in OpenGL. Any more are left out.
pub const MAX_LIGHTS: usize = 8;

/// All that one view shows.
#[derive(Clone, Debug, Default)]
pub struct FixedScene {
    /// The objects. Where their faces coincide, the earlier one shows.
    pub objects: Vec<FixedObject>,
    /// The lights.
    pub lights: Vec<FixedLight>,
    /// The ambient light that comes from none of the lights.
    pub ambient: f32,
    /// Whether back faces are left out.
    pub culls_back_faces: bool,
    /// How transparent objects are blended.
    pub blending: Blending,
    /// The one surface that reflects the others.
    pub mirror: Option<Mirror>,
    /// A distance from the camera that the sky is nowhere nearer than.
    pub sky_distance: f64,
    /// The fog.
    pub fog: Option<Fog>,
    /// The haze below the horizon.
    pub haze: Option<Haze>,
}

/// A posed mesh. Of the mesh's surface, only the normals and the first uvs count.
#[derive(Clone, Debug)]
pub struct FixedObject {
    /// What is rasterised.
    pub mesh: Mesh,
    /// For a flat mesh, a finer one that is shaded in its place.
    pub grid: Option<Arc<Grid>>,
    /// The map from the mesh's axes to the camera's.
    pub pose: Pose,
    /// The object's ID, which is not 0.
    pub id: u32,
    /// When it is drawn.
    pub role: Role,
    /// Whether it casts shadows.
    pub casts_shadows: bool,
    /// How many times OpenGL would draw each face. Every copy adds the light of the lights that cast shadows.
    pub copies: u8,
    /// How it answers light.
    pub material: FixedMaterial,
}

/// When an object is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It hides what is behind it, and receives shadows.
    Opaque,
    /// It is blended, and receives no shadows. Geometry outputs see it as solid.
    Transparent,
    /// It is opaque, but is in no geometry output and no reflection.
    Sky,
}

/// A rectangle in the plane z = 0, cut into cells so that light can vary across it.
///
/// Rasterising two triangles and looking up each fragment's cell gives the same picture as rasterising every cell.
#[derive(Debug)]
pub struct Grid {
    /// Two triangles for each cell, row by row. The diagonal between them runs from the cell's greatest x to its greatest
    /// y, and the first triangle has the cell's least corner.
    pub shape: Arc<Shape>,
    /// The cells along x and along y.
    pub cells: [u32; 2],
    /// The rectangle's greatest corner. Its middle is the origin.
    pub half_sides: Vec2,
    /// The size of a cell. Those at the rim may be smaller, by as much on both sides.
    pub spacing: Vec2,
}

/// OpenGL's material, whose ambient and diffuse colour are one.
#[derive(Clone, Debug)]
pub struct FixedMaterial {
    /// The colour.
    pub color: Vec3,
    /// The opacity, which counts only for a transparent object.
    pub alpha: f32,
    /// Whether light shines on it. If not, it shows its colour as it is.
    pub is_lit: bool,
    /// The share of its colour that it gives off.
    pub emission: f32,
    /// The grey of its highlights.
    pub specular: f32,
    /// The exponent of its highlights.
    pub shininess: f32,
    /// The texture.
    pub texture: Option<FixedTexture>,
}

/// A texture, with where its coordinates come from.
#[derive(Clone, Debug)]
pub enum FixedTexture {
    /// An image that repeats.
    Flat {
        /// The image.
        mipmaps: Arc<Mipmaps>,
        /// Whether the coordinates are the vertices' own x and y, and not the mesh's uvs.
        is_projected: bool,
        /// What the coordinates are multiplied by.
        scale: Vec2,
        /// What is then added to them.
        offset: Vec2,
    },
    /// A cube map, which is looked up in the direction of each point of the mesh.
    Cube {
        /// The faces +x, −x, +y, −y, +z and −z, or one that stands for all.
        faces: Arc<[Arc<Mipmaps>]>,
        /// The map from the mesh's axes to the cube's, row by row.
        axes: [[f32; 3]; 3],
    },
}

/// OpenGL's light.
#[derive(Clone, Copy, Debug)]
pub struct FixedLight {
    /// The light that reaches every face.
    pub ambient: Vec3,
    /// The light that falls with the cosine.
    pub diffuse: Vec3,
    /// The light of highlights.
    pub specular: Vec3,
    /// The unit direction that the light travels.
    pub direction: Vec3,
    /// None for a directional light.
    pub spot: Option<Spot>,
    /// The shadow map, if the light has one. Such a light is added to opaque objects after the others have been clamped.
    pub shadow_map: Option<ShadowMap>,
}

/// Where a spot light is, and how it fades.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    /// Where the light is.
    pub position: Vec3,
    /// The cosine of the angle from its direction, beyond which it gives no light.
    pub least_cosine: f32,
    /// The power of that cosine which it fades with.
    pub exponent: f32,
    /// The factors of 1, the distance and its square, whose sum the light is divided by.
    pub attenuation: [f32; 3],
}

/// A square shadow map that is read without filtering. What lies outside it is lit.
#[derive(Clone, Copy, Debug)]
pub struct ShadowMap {
    /// The map from the camera's axes to the light's, which looks along its z axis.
    pub to_light: DAffine3,
    /// Half the map's side: a length for a directional light, and a tangent for a spot light.
    pub half_side: f64,
    /// The texels along a side, of which the first and the last stay empty. There are at least 3.
    pub texels: u32,
    /// The least depth of what casts a shadow.
    pub near: f64,
    /// The greatest.
    pub far: f64,
}

/// How a pixel's transparent surfaces are blended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Blending {
    /// Each is laid over those behind it.
    #[default]
    Over,
    /// They are laid over each other from the front, and then again from the back.
    Twice,
    /// Each is added to what is behind it.
    Additive,
}

/// A flat face of an opaque object, to which a darker image of the other objects is added.
#[derive(Clone, Copy, Debug)]
pub struct Mirror {
    /// The index of the object.
    pub object: usize,
    /// A point of the face.
    pub point: DVec3,
    /// The face's unit normal, on the camera's side.
    pub normal: DVec3,
    /// What the reflected objects' colours are multiplied by.
    pub reflectance: f32,
}

/// Fog that thickens evenly between two depths.
#[derive(Clone, Copy, Debug)]
pub struct Fog {
    /// The fog's colour.
    pub color: Vec3,
    /// The depth where it starts.
    pub start: f32,
    /// The depth where it hides everything.
    pub end: f32,
}

/// A band of a cone round the camera, which hides where an endless floor meets the sky. It is clear at both rims.
#[derive(Clone, Copy, Debug)]
pub struct Haze {
    /// The haze's colour.
    pub color: Vec3,
    /// The floor's unit normal.
    pub up: Vec3,
    /// The radius of the upper rim, which is level with the camera.
    pub radius: f32,
    /// How far below that the lower rim is.
    pub height: f32,
    /// The share by which the lower rim's radius is less.
    pub narrowing: f32,
}
