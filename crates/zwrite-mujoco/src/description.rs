//! What MuJoCo says of one frame. Each field's comment gives MuJoCo's name for it, where that differs.

use glam::{DAffine3, Vec2, Vec3};

/// One frame: an `mjvScene`, and the settings of its model.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// The geoms.
    pub geoms: Vec<Geom>,
    /// The lights, the headlight among them.
    pub lights: Vec<Light>,
    /// The camera.
    pub camera: Camera,
    /// The map from the model's axes to those that the camera is in: `translate`, `rotate` and `scale`.
    pub transform: DAffine3,
    /// The render flags.
    pub flags: Flags,
    /// The model's visual settings.
    pub settings: Settings,
    /// The texture of each of the model's materials.
    pub materials: Vec<TextureUse>,
    /// The flexes' vertices and faces.
    pub flexes: Flexes,
    /// The skins' vertices.
    pub skins: Skins,
}

/// `mjtGeom`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "these are MuJoCo's own names")]
pub enum GeomKind {
    Plane,
    HeightField,
    Sphere,
    Capsule,
    Ellipsoid,
    Cylinder,
    Box,
    /// A mesh, or the mesh of a signed distance field.
    Mesh,
    Arrow,
    /// An arrow whose head is no wider than its shaft.
    PlainArrow,
    DoubleArrow,
    Line,
    LineBox,
    Flex,
    Skin,
    Triangle,
    Disc,
    /// A label, or anything else that has no shape.
    #[default]
    Nothing,
}

/// `mjvGeom`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Geom {
    /// `type`.
    pub kind: GeomKind,
    /// `dataid`: the plane, the height field or the slice of a flex, or twice the mesh, plus 1 for its convex hull.
    pub data: i32,
    /// `objid` and `objtype`.
    pub object: [i32; 2],
    /// `segid`, which is −1 for a geom that is in no segmentation.
    pub segment: i32,
    /// `matid`, which is −1 for a geom with no texture.
    pub material: i32,
    /// The geom's own texture, which takes the place of its material's unless that is −1.
    pub texture: TextureUse,
    /// `texcoord`.
    pub has_uvs: bool,
    /// Whether it casts shadows, which decorations and lines do not.
    pub casts_shadows: bool,
    /// Its half sides or radii.
    pub size: Vec3,
    /// `pos`.
    pub position: Vec3,
    /// `mat`, row by row.
    pub rotation: [f32; 9],
    /// Its colour and opacity.
    pub rgba: [f32; 4],
    /// The share of its colour that it gives off.
    pub emission: f32,
    /// The grey of its highlights.
    pub specular: f32,
    /// The exponent of its highlights, over 128.
    pub shininess: f32,
    /// How much a plane or the top of a box mirrors.
    pub reflectance: f32,
}

/// A texture, and how it repeats.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextureUse {
    /// `texid`, which is −1 for none.
    pub texture: i32,
    /// `texuniform`: whether it repeats by the unit of length, and not by the geom.
    pub is_uniform: bool,
    /// `texrepeat`.
    pub repeat: Vec2,
}

/// `mjtLightType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LightKind {
    /// A spot light.
    Spot,
    /// A directional light.
    Directional,
    /// A point or an image light, which MuJoCo's OpenGL renderer leaves out.
    Other,
}

/// `mjvLight`.
#[derive(Clone, Copy, Debug)]
pub struct Light {
    /// `type`.
    pub kind: LightKind,
    /// `pos`.
    pub position: Vec3,
    /// `dir`.
    pub direction: Vec3,
    /// The constant, linear and quadratic factor.
    pub attenuation: [f32; 3],
    /// The angle of a spot light's cone from its axis, in degrees.
    pub cutoff: f32,
    /// The power of the cosine that a spot light fades with.
    pub exponent: f32,
    /// The light that reaches every face.
    pub ambient: Vec3,
    /// The light that falls with the cosine.
    pub diffuse: Vec3,
    /// The light of highlights.
    pub specular: Vec3,
    /// `castshadow`.
    pub casts_shadows: bool,
}

/// `mjvGLCamera`. The frustum's sides are those on its near plane.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "these are MuJoCo's own names")]
pub struct Camera {
    pub position: Vec3,
    pub forward: Vec3,
    pub up: Vec3,
    pub center: f32,
    /// `frustum_width`, which is 0 if the image's shape decides it.
    pub half_width: f32,
    pub bottom: f32,
    pub top: f32,
    pub near: f32,
    pub far: f32,
    pub is_orthographic: bool,
}

impl Camera {
    /// The camera halfway between the two eyes.
    #[must_use]
    pub fn between(self, other: Self) -> Self {
        Self {
            position: self.position.as_dvec3().midpoint(other.position.into()).as_vec3(),
            forward: self.forward.midpoint(other.forward),
            up: self.up.midpoint(other.up),
            center: self.center.midpoint(other.center),
            half_width: self.half_width.midpoint(other.half_width),
            bottom: self.bottom.midpoint(other.bottom),
            top: self.top.midpoint(other.top),
            near: self.near.midpoint(other.near),
            far: self.far.midpoint(other.far),
            is_orthographic: self.is_orthographic,
        }
    }
}

/// `mjtRndFlag`.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "these are MuJoCo's own names")]
pub struct Flags {
    pub shadow: bool,
    pub wireframe: bool,
    pub reflection: bool,
    pub additive: bool,
    pub skybox: bool,
    pub fog: bool,
    pub haze: bool,
    pub depth: bool,
    pub segment: bool,
    pub id_color: bool,
    pub cull_face: bool,
}

/// How finely shapes are cut into triangles: `numslices`, `numstacks` and `numquads`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "these are MuJoCo's own names")]
pub struct Quality {
    pub slices: u32,
    pub stacks: u32,
    pub quads: u32,
}

/// `mjVisual`. Lengths have been multiplied by the model's extent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// How finely shapes are cut.
    pub quality: Quality,
    /// `offsamples`.
    pub samples: u32,
    /// `shadowsize`, which is 0 for no shadows.
    pub shadow_texels: u32,
    /// `shadowclip`: half the side of a directional light's shadow map.
    pub shadow_half_side: f32,
    /// `shadowscale`: the share of a spot light's cutoff that its shadow map spans.
    pub shadow_scale: f32,
    /// `zfar`.
    pub far: f32,
    /// `linewidth`, in pixels.
    pub line_width: f32,
    /// The fog's colour.
    pub fog_color: Vec3,
    /// `fogstart` and `fogend`.
    pub fog_depths: [f32; 2],
    /// The haze's colour.
    pub haze_color: Vec3,
    /// `haze`: the share of the way to the horizon that the haze covers.
    pub haze_share: f32,
}

/// The flexes of an `mjvScene`.
#[derive(Clone, Debug, Default)]
pub struct Flexes {
    /// For each flex: `flexvertadr`, `flexvertnum`, `flexedgeadr`, `flexedgenum`, `flexfaceadr` and `flexfaceused`.
    pub ranges: Vec<[i32; 6]>,
    /// `flexvert`.
    pub vertices: Vec<[f32; 3]>,
    /// `flexedge`.
    pub edges: Vec<[i32; 2]>,
    /// `flexface`: the corners of each face.
    pub corners: Vec<[[f32; 3]; 3]>,
    /// `flexnormal`.
    pub normals: Vec<[[f32; 3]; 3]>,
    /// `flextexcoord`.
    pub uvs: Vec<[[f32; 2]; 3]>,
    /// `flexvertopt`.
    pub shows_vertices: bool,
    /// `flexedgeopt`.
    pub shows_edges: bool,
    /// `flexskinopt`.
    pub shows_skin: bool,
}

/// The skins of an `mjvScene`.
#[derive(Clone, Debug, Default)]
pub struct Skins {
    /// For each skin: `skinvertadr` and `skinvertnum`.
    pub ranges: Vec<[i32; 2]>,
    /// `skinvert`.
    pub vertices: Vec<[f32; 3]>,
    /// `skinnormal`.
    pub normals: Vec<[f32; 3]>,
}
