//! COLMAP's model, as text or binary: world-to-camera poses, and intrinsics with the corner origin.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use zwrite_scene::{Camera, Lens, LensModel, PixelOrigin};

use super::options::CameraOptions;
use super::poses::from_quaternion;
use crate::binary::Binary;
use crate::error::{Parsed, fault};
use crate::text::Scanner;
use crate::{CameraRecord, ReadError, file};

/// One of COLMAP's camera models.
struct Model {
    name: &'static str,
    /// How many focal lengths come before the principal point. A panorama has none.
    focals: usize,
    /// The lens, and how many of its first coefficients come after the principal point.
    lens: Option<(LensModel, usize)>,
}

/// The models, each at the place of its number.
const MODELS: [Model; 18] = [
    Model { name: "SIMPLE_PINHOLE", focals: 1, lens: None },
    Model { name: "PINHOLE", focals: 2, lens: None },
    Model { name: "SIMPLE_RADIAL", focals: 1, lens: Some((LensModel::OpenCv, 1)) },
    Model { name: "RADIAL", focals: 1, lens: Some((LensModel::OpenCv, 2)) },
    Model { name: "OPENCV", focals: 2, lens: Some((LensModel::OpenCv, 4)) },
    Model { name: "OPENCV_FISHEYE", focals: 2, lens: Some((LensModel::Fisheye, 4)) },
    Model { name: "FULL_OPENCV", focals: 2, lens: Some((LensModel::OpenCv, 8)) },
    Model { name: "FOV", focals: 2, lens: Some((LensModel::Fov, 1)) },
    Model { name: "SIMPLE_RADIAL_FISHEYE", focals: 1, lens: Some((LensModel::Fisheye, 1)) },
    Model { name: "RADIAL_FISHEYE", focals: 1, lens: Some((LensModel::Fisheye, 2)) },
    Model { name: "THIN_PRISM_FISHEYE", focals: 2, lens: Some((LensModel::ThinPrismFisheye, 8)) },
    Model { name: "RAD_TAN_THIN_PRISM_FISHEYE", focals: 2, lens: Some((LensModel::Fisheye624, 12)) },
    Model { name: "SIMPLE_DIVISION", focals: 1, lens: Some((LensModel::Division, 1)) },
    Model { name: "DIVISION", focals: 2, lens: Some((LensModel::Division, 1)) },
    Model { name: "SIMPLE_FISHEYE", focals: 1, lens: Some((LensModel::Fisheye, 0)) },
    Model { name: "FISHEYE", focals: 2, lens: Some((LensModel::Fisheye, 0)) },
    Model { name: "EUCM", focals: 2, lens: Some((LensModel::Eucm, 2)) },
    Model { name: "EQUIRECTANGULAR", focals: 0, lens: None },
];

type Cameras = HashMap<usize, Camera>;
/// By ID, so that text and binary give one order.
type Images = BTreeMap<usize, Camera>;

pub(super) fn read(
    folder: &Path,
    extension: &str,
    options: &CameraOptions,
    inputs: &mut Vec<PathBuf>,
) -> Result<Vec<Camera>, ReadError> {
    let path = |stem: &str| {
        let name = format!("{stem}.{extension}");
        file::entry(folder, &name).unwrap_or(folder.join(name))
    };
    inputs.extend(["cameras", "images"].map(path));
    let binary = extension == "bin";
    let cameras = file::parse(&path("cameras"), |bytes| {
        if binary { binary_cameras(Binary(bytes), options) } else { text_cameras(&file::text(bytes), options) }
    })?;
    let images = file::parse(&path("images"), |bytes| {
        if binary { binary_images(Binary(bytes), &cameras) } else { text_images(&file::text(bytes), &cameras) }
    })?;
    Ok(images.into_values().collect())
}

/// A camera of the model called `name`, whose parameters `next` gives.
fn camera(
    name: &str,
    size: [usize; 2],
    options: &CameraOptions,
    mut next: impl FnMut() -> Parsed<f64>,
) -> Parsed<Camera> {
    let Some(model) = MODELS.iter().find(|model| model.name.eq_ignore_ascii_case(name)) else {
        return Err(fault!(
            "the camera model {} cannot be read: undistort the images with colmap image_undistorter",
            name.to_uppercase()
        ));
    };
    if model.focals == 0 {
        // A panorama's parameters are its size again.
        let repeated = [next()?, next()?];
        if repeated != size.map(|side| side as f64) {
            return Err(fault!("a panorama's parameters must be its width and height"));
        }
        return options.panorama(size);
    }
    let fx = next()?;
    let fy = if model.focals == 2 { next()? } else { fx };
    let camera = options.pinhole([fx, fy, next()?, next()?], size, PixelOrigin::Corner)?;
    let Some((lens, given)) = model.lens else { return Ok(camera) };
    let mut coefficients = (0..given).map(|_| next()).collect::<Parsed<Vec<_>>>()?;
    coefficients.resize(given.max(lens.counts()[0]), 0.0);
    Ok(camera.with_lens(Lens::new(lens, &coefficients)?)?)
}

fn add_image(
    images: &mut Images,
    cameras: &Cameras,
    [id, camera]: [usize; 2],
    [w, x, y, z, tx, ty, tz]: [f64; 7],
    name: &str,
) -> Parsed<()> {
    let camera =
        cameras.get(&camera).ok_or_else(|| fault!("image {id} has camera {camera}, which the cameras' file lacks"))?;
    let camera = camera.clone().with_pose(from_quaternion([x, y, z, w], [tx, ty, tz])?.inverse())?.with_image(name);
    match images.insert(id, camera) {
        Some(_) => Err(fault!("two images have the ID {id}")),
        None => Ok(()),
    }
}

fn text_cameras(text: &str, options: &CameraOptions) -> Parsed<Cameras> {
    let mut text = Scanner::with_commas(text);
    let mut cameras = Cameras::new();
    while text.more() {
        let id = text.count()?;
        let name = text.keyword();
        let size = [text.count()?, text.count()?];
        let camera = camera(&name, size, options, || text.number()).map_err(|fault| text.fault(fault.cause))?;
        if text.peek().is_some() {
            return Err(text.fault("there are more numbers than the camera's model has: are there decimal commas?"));
        }
        let record = CameraRecord::from(&camera);
        if cameras.insert(id, camera).is_some_and(|earlier| CameraRecord::from(&earlier) != record) {
            return Err(text.fault(format!("two different cameras have the ID {id}")));
        }
        text.end_line();
    }
    Ok(cameras)
}

fn text_images(text: &str, cameras: &Cameras) -> Parsed<Images> {
    let mut text = Scanner::with_commas(text);
    let mut images = Images::new();
    let mut after_image = false;
    while text.more() {
        // An image's second line holds its points in threes, but when empty it is often lost.
        let mut line = text.clone();
        let numbers = std::iter::from_fn(|| line.try_number()).count();
        after_image = !(after_image && numbers % 3 == 0 && line.peek().is_none());
        if after_image {
            let start = text.rest();
            let id = text.count()?;
            let pose = text.numbers()?;
            let camera = text.count()?;
            // The name would take up the numbers that they leave over.
            text.check_decimal_points(start)?;
            let name = text.name();
            if name.is_empty() {
                return Err(text.expected("the image's name"));
            }
            add_image(&mut images, cameras, [id, camera], pose, &name).map_err(|fault| text.fault(fault.cause))?;
        }
        text.end_line();
    }
    Ok(images)
}

fn binary_cameras(mut bytes: Binary, options: &CameraOptions) -> Parsed<Cameras> {
    let count = bytes.whole(8)?;
    let next = |_| {
        let id = bytes.whole(4)?;
        let model = bytes.whole(4)?;
        let size = [bytes.whole(8)?, bytes.whole(8)?];
        let name = MODELS.get(model).map_or(format!("number {model}"), |model| model.name.into());
        Ok((id, camera(&name, size, options, || bytes.number())?))
    };
    (0..count).map(next).collect()
}

fn binary_images(mut bytes: Binary, cameras: &Cameras) -> Parsed<Images> {
    let mut images = Images::new();
    for _ in 0..bytes.whole(8)? {
        let id = bytes.whole(4)?;
        let mut pose = [0.0; 7];
        for value in &mut pose {
            *value = bytes.number()?;
        }
        let camera = bytes.whole(4)?;
        let name = bytes.bytes(memchr::memchr(0, bytes.0).unwrap_or(usize::MAX))?;
        let _terminator = bytes.bytes(1)?;
        let points = bytes.whole(8)?;
        bytes.bytes(points.saturating_mul(24))?;
        add_image(&mut images, cameras, [id, camera], pose, &String::from_utf8_lossy(name))?;
    }
    Ok(images)
}
