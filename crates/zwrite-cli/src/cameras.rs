//! The options that say where the cameras are.

use std::path::PathBuf;

use zwrite::{Camera, CameraFile, CameraOptions, Lens, PixelOrigin, Scene, SceneError, Up, World};

use crate::{parse, report};

/// The size of a camera that no file describes.
const SIZE: [usize; 2] = [1024, 768];

#[derive(clap::Args)]
#[command(next_help_heading = "Cameras")]
pub(crate) struct Cameras {
    /// The images' size; cameras from a file are resized to it [default: the file's, or 1024x768]
    #[arg(long, value_name = "WxH", value_parser = parse::size)]
    pub size: Option<[usize; 2]>,
    /// The world axis that points up
    #[arg(long, default_value = "y", value_parser = parse::choice::<Up>())]
    pub up: Up,
    /// A camera file or its folder: COLMAP, transforms.json, Metashape, BOP, EuRoC, MVSNet, ScanNet, a trajectory,
    /// glTF or zwrite.json
    #[arg(long, value_name = "PATH", conflicts_with_all = ["orbit", "eye", "fov", "orthographic"])]
    cameras: Option<PathBuf>,
    /// So many views round the model [default: 1]
    #[arg(long, value_name = "N", conflicts_with = "eye")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    orbit: Option<u32>,
    /// Where the camera stands
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse::numbers::<3>)]
    eye: Option<[f64; 3]>,
    /// What it looks at [default: the model's middle]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = parse::numbers::<3>)]
    #[arg(requires = "eye")]
    pub target: Option<[f64; 3]>,
    /// In pixels; for a camera file, only if that has none
    #[arg(long, value_name = "FX,FY,CX,CY", allow_hyphen_values = true, value_parser = parse::numbers::<4>)]
    #[arg(conflicts_with_all = ["fov", "orthographic"])]
    intrinsics: Option<[f64; 4]>,
    /// The angle from the image's top to its bottom [default: 45]
    #[arg(long, value_name = "DEGREES", value_parser = parse::positive, conflicts_with = "orthographic")]
    fov: Option<f64>,
    /// Parallel rays, seeing this much from top to bottom
    #[arg(long, value_name = "HEIGHT", value_parser = parse::positive)]
    orthographic: Option<f64>,
    /// OpenCV's distortion coefficients, or another model's after its name, as in eucm:0.6,1.1
    #[arg(long, value_name = "[MODEL:]K1,K2,...", allow_hyphen_values = true, value_parser = lens)]
    #[arg(conflicts_with = "fisheye")]
    lens: Option<Lens>,
    /// OpenCV's fisheye coefficients
    #[arg(long, value_name = "K1,K2,K3,K4", allow_hyphen_values = true, value_parser = parse::numbers::<4>)]
    fisheye: Option<[f64; 4]>,
    /// The least depth that is drawn [default: 1e-9]
    #[arg(long, value_parser = parse::positive)]
    near: Option<f64>,
    /// The greatest depth that is drawn [default: none]
    #[arg(long, value_parser = parse::positive)]
    far: Option<f64>,
    /// What the first pixel samples under the given intrinsics: 0,0 or 0.5,0.5 [default: the format's, or center]
    #[arg(long, value_parser = parse::among::<PixelOrigin>(["center", "centre", "corner"]))]
    pixel_origin: Option<PixelOrigin>,
    /// Multiply the sides of a camera file's images by this
    #[arg(long, value_parser = parse::positive, requires = "cameras")]
    scale: Option<f64>,
    /// Keep only these views of a camera file: names, or slices of places such as 0:100:10
    #[arg(long, value_name = "VIEW,...", value_delimiter = ',', requires = "cameras")]
    views: Vec<String>,
    /// The world that the mesh is in, where nerfstudio or Metashape has moved the poses
    #[arg(long, value_parser = parse::choice::<World>(), requires = "cameras")]
    world: Option<World>,
    /// Put a BOP scene's cameras round the object with this number
    #[arg(long, value_name = "ID", requires = "cameras")]
    bop_object: Option<u32>,
}

fn lens(text: &str) -> Result<Lens, String> {
    let (model, listed) = text.split_once(':').unwrap_or(("opencv", text));
    let coefficients = if listed.is_empty() { Vec::new() } else { parse::list(listed)? };
    Lens::named(model, &coefficients).map_err(|error| error.to_string())
}

impl Cameras {
    /// The cameras, which do not yet need the model: those of a file, or one that is still to be posed.
    pub(crate) fn read(&self) -> anyhow::Result<CameraFile> {
        let file = match &self.cameras {
            Some(path) => {
                let Self { size, intrinsics, pixel_origin, world, scale, .. } = *self;
                let object = self.bop_object;
                let views = self.views.clone();
                let options = CameraOptions { size, intrinsics, pixel_origin, world, scale, object, views };
                let file = zwrite::read_cameras(path, &options)?;
                report::warn(&file.warnings);
                file
            }
            None => CameraFile { cameras: vec![self.unposed().map_err(report::usage)?], ..CameraFile::default() },
        };
        let lens = self.fisheye.map(Lens::fisheye).transpose()?.or(self.lens.clone());
        let finish = |camera: Camera| {
            let near = self.near.unwrap_or(camera.near());
            let far = self.far.or(camera.far());
            let camera = camera.with_planes(Some(near), far)?;
            match &lens {
                Some(lens) => camera.with_lens(lens.clone()),
                None => Ok(camera),
            }
        };
        let cameras = file.cameras.into_iter().map(finish).collect::<Result<_, _>>().map_err(report::usage)?;
        Ok(CameraFile { cameras, ..file })
    }

    fn unposed(&self) -> Result<Camera, SceneError> {
        let [width, height] = self.size.unwrap_or(SIZE);
        match (self.intrinsics, self.orthographic) {
            (Some([fx, fy, cx, cy]), _) => {
                let camera = Camera::from_intrinsics([[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]], width, height)?;
                Ok(camera.with_pixel_origin(self.pixel_origin.unwrap_or_default()))
            }
            (_, Some(view_height)) => Camera::orthographic(width, height, view_height),
            _ => Camera::perspective(width, height, self.fov.unwrap_or(45.0)),
        }
    }

    /// Poses what [`read`](Self::read) gave.
    pub(crate) fn pose(&self, cameras: Vec<Camera>, scene: &Scene) -> anyhow::Result<Vec<Camera>> {
        if self.cameras.is_some() {
            return Ok(cameras);
        }
        let Some(eye) = self.eye else {
            return Ok(zwrite::orbit(scene, self.orbit.unwrap_or(1) as usize, &cameras[0], self.up)?);
        };
        let middle = || scene.bounds().map(|[low, high]| [0, 1, 2].map(|axis| low[axis].midpoint(high[axis])));
        let pose = zwrite::look_at(eye, self.target.or_else(middle).unwrap_or_default(), self.up)
            .map_err(|error| report::usage(format!("--eye, --target and --up: {error}")))?;
        Ok(vec![cameras[0].clone().with_pose(pose)?])
    }
}
