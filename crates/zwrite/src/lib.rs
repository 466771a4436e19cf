//! A z-buffer renderer for the CPU: exact depth, IDs, normals and lit colour, with no GPU, OpenGL or display.
//!
//! ```
//! use zwrite::{Camera, Mesh, Output, Render, Scene};
//!
//! let mut scene = Scene::new();
//! scene.add(&Mesh::new(&[[-1.0, -1.0, 2.0], [1.0, -1.0, 2.0], [0.0, 1.0, 2.0]], [[0, 1, 2]])?);
//! let camera = Camera::perspective(64, 48, 60.0)?;
//! let frame = scene.render(&camera, [Output::Depth, Output::ObjectId])?;
//! assert_eq!(frame.depth().unwrap()[24 * 64 + 32], 2.0);
//! # Ok::<(), zwrite::Error>(())
//! ```
//!
//! [`Camera`] explains the conventions, and [`Output`] each image. [`pipeline`] has the z-buffer itself, as a GPU has
//! it.

mod error;
#[cfg(feature = "files")]
pub mod job;
pub mod picture;

/// The examples of the manual's Rust page run as tests.
#[cfg(all(doctest, feature = "files"))]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;

pub use error::Error;
/// The library of the vectors and matrices in zwrite's signatures, in the version that zwrite uses.
pub use glam;
/// The error of parsing a name, such as an [`Output`]'s, that is not known.
pub use strum::ParseError;
pub use zwrite_core::cache::{Identity, WeakIdentity};
pub use zwrite_core::geometry::{GeometryError, Primitives, SplatSize, Style, Vertices};
pub use zwrite_core::out_of_memory::OutOfMemory;
pub use zwrite_core::simd::{SimdLevel, set_simd, simd};
pub use zwrite_core::{Compare, MAX_IMAGE_SIZE, SettingError, check_environment, set_threads, threads};
pub use zwrite_core::{Conditioning, ExactTriangle, Point, Projection, Rays};
#[cfg(feature = "files")]
pub use zwrite_io::{
    CameraFile, CameraOptions, Format, Image, LoadOptions, ReadError, Samples, World, WriteError, load, load_mesh,
    read_cameras, read_image, read_texture,
};
/// MuJoCo's scenes, with the look of its own renderer.
pub use zwrite_mujoco as mujoco;
pub use zwrite_raster::{Cull, Rect};
pub use zwrite_render::{
    Backdrop, CompositeError, Element, Frame, FrameLayout, InstanceMask, Method, Occluders, Options, Output, Render,
    RenderError, Renderer, RendererSettings, Sensor, Shot, Snapshot, Stats, Stream, Survey, Target, composite,
    explain_empty,
};
pub use zwrite_scene::{
    AlphaBlocks, AlphaMode, Arrangement, Attribute, Axes, Background, Camera, Emitter, Finish, Lens, LensModel, Light,
    Lighting, Map, Mapping, Material, Mesh, Mipmaps, Object, ObjectKey, Picture, PixelOrigin, Pose, Revision, Scene,
    SceneError, Shape, Slot, Smoothing, Surface, Texels, Texture, TextureError, TextureSource, Up, Wrap, look_at,
    orbit, srgb,
};

/// The depth pipeline, directly: a framebuffer with a GPU's depth state, blending and shaders.
///
/// ```
/// use zwrite::pipeline::{Draw, Framebuffer, Projection, State};
/// use zwrite::{Camera, Pose};
///
/// let projection = Projection::reversed(&Camera::perspective(320, 240, 60.0)?.with_planes(Some(0.1), None)?)?;
/// let (corners, colors) = ([[-1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [0.0, -1.0, 0.0]], [[1.0, 0.5, 0.0, 1.0]; 3]);
/// let mut target = Framebuffer::new(320, 240)?;
/// for frame in 0..3 {
///     let positions = projection.clip(corners, &Pose::from_translation([0.0, 0.0, 3.0 + f64::from(frame)])?);
///     target.clear([0.0, 0.0, 0.0, 1.0], 0.0)?;
///     let draw = Draw::new(positions, &[[0, 1, 2]])?.with_colors(&colors)?.with_state(State::REVERSED);
///     let stats = target.draw(&draw)?;
///     assert!(stats.passed > 0 && target.color()[120 * 320 + 160] == [255, 128, 0, 255]);
/// }
/// # Ok::<(), zwrite::Error>(())
/// ```
pub mod pipeline {
    pub use zwrite_gl::{
        Blend, ClearPolicy, DepthStorage, Draw, DrawStats, Framebuffer, Gouraud, PipelineError, State, shade_vertices,
        transform,
    };
    pub use zwrite_gl::{Projection, Sampler, Sprites, Textured, lines, pixel_position, scene_draws};

    /// What a shader of your own needs. Its values are vectors, one fragment or vertex a lane, with the usual
    /// operators.
    ///
    /// ```
    /// use zwrite::pipeline::shader::*;
    /// use zwrite::pipeline::{Draw, Framebuffer};
    ///
    /// /// A disc that fades towards its rim.
    /// struct Disc;
    ///
    /// impl FragmentShader<2> for Disc {
    ///     const DISCARDS: bool = true;
    ///
    ///     #[inline(always)]
    ///     fn shade<L: Lanes>(&self, fragments: &mut Fragments<L, 2>) -> [L::F; 4] {
    ///         let ([u, v], one) = (fragments.varyings, fragments.lanes.float(1.0));
    ///         let radius = (u * u + v * v).sqrt();
    ///         fragments.discard(radius.simd_gt(1.0));
    ///         [one, one - radius, one - radius, one]
    ///     }
    /// }
    ///
    /// let positions = [[-1.0, -1.0, 0.5, 1.0], [3.0, -1.0, 0.5, 1.0], [-1.0, 3.0, 0.5, 1.0]];
    /// let draw = Draw::new(&positions, &[[0, 1, 2]])?.with_shader(Disc, &[[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]])?;
    /// let stats = Framebuffer::new(100, 100)?.draw(&draw)?;
    /// assert_eq!((stats.shaded, stats.passed), (10_000, 7_860));
    /// # Ok::<(), zwrite::Error>(())
    /// ```
    pub mod shader {
        pub use fearless_simd;
        pub use fearless_simd::prelude::{Select, SimdBase, SimdFloat, SimdInt, SimdMask};
        pub use zwrite_core::simd::Lanes;
        pub use zwrite_gl::{FragmentShader, Fragments, VertexShader};
    }
}
