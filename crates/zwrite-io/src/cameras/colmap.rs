//! COLMAP's model, as text or binary: world-to-camera poses, and intrinsics with the corner origin.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use zwrite_scene::{Camera, Lens, PixelOrigin};

use super::options::CameraOptions;
use super::poses::from_quaternion;
use crate::binary::Binary;
use crate::error::{Parsed, fault};
use crate::text::Scanner;
use crate::{CameraRecord, ReadError, file};

/// Each model by its number: its name, and its counts of focal lengths and of distortion coefficients. Those with no
/// focal length cannot be read.
const MODELS: [(&str, usize, usize); 18] = [
    ("SIMPLE_PINHOLE", 1, 0),
    ("PINHOLE", 2, 0),
    ("SIMPLE_RADIAL", 1, 1),
    ("RADIAL", 1, 2),
    ("OPENCV", 2, 4),
    ("OPENCV_FISHEYE", 2, 4),
    ("FULL_OPENCV", 2, 8),
    ("FOV", 0, 0),
    ("SIMPLE_RADIAL_FISHEYE", 1, 1),
    ("RADIAL_FISHEYE", 1, 2),
    ("THIN_PRISM_FISHEYE", 0, 0),
    ("RAD_TAN_THIN_PRISM_FISHEYE", 0, 0),
    ("SIMPLE_DIVISION", 0, 0),
    ("DIVISION", 0, 0),
    ("SIMPLE_FISHEYE", 1, 0),
    ("FISHEYE", 2, 0),
    ("EUCM", 0, 0),
    ("EQUIRECTANGULAR", 0, 0),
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
    let Some(&(name, focals @ 1.., coefficients)) = MODELS.iter().find(|model| model.0.eq_ignore_ascii_case(name))
    else {
        return Err(fault!(
            "the camera model {} cannot be read: undistort the images with colmap image_undistorter",
            name.to_uppercase()
        ));
    };
    let values = (0..focals + 2 + coefficients).map(|_| next()).collect::<Parsed<Vec<_>>>()?;
    let camera = options.pinhole(
        [values[0], values[focals - 1], values[focals], values[focals + 1]],
        size,
        PixelOrigin::Corner,
    )?;
    let k: [f64; 8] = std::array::from_fn(|i| values.get(focals + 2 + i).copied().unwrap_or(0.0));
    Ok(match coefficients {
        _ if name.contains("FISHEYE") => camera.with_lens(Lens::fisheye([k[0], k[1], k[2], k[3]])?)?,
        0 => camera,
        _ => camera.with_lens(Lens::opencv(&k[..coefficients.max(4)])?)?,
    })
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
    let (mut text, mut cameras) = (Scanner::with_commas(text), Cameras::new());
    while text.more() {
        let (id, name, size) = (text.count()?, text.keyword(), [text.count()?, text.count()?]);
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
    let (mut text, mut images, mut after_image) = (Scanner::with_commas(text), Images::new(), false);
    while text.more() {
        // An image's second line holds its points in threes, but when empty it is often lost.
        let mut line = text.clone();
        let numbers = std::iter::from_fn(|| line.try_number()).count();
        after_image = !(after_image && numbers % 3 == 0 && line.peek().is_none());
        if after_image {
            let start = text.rest();
            let (id, pose, camera) = (text.count()?, text.numbers()?, text.count()?);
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
        let (id, model, size) = (bytes.whole(4)?, bytes.whole(4)?, [bytes.whole(8)?, bytes.whole(8)?]);
        let name = MODELS.get(model).map_or(format!("number {model}"), |model| model.0.into());
        Ok((id, camera(&name, size, options, || bytes.number())?))
    };
    (0..count).map(next).collect()
}

fn binary_images(mut bytes: Binary, cameras: &Cameras) -> Parsed<Images> {
    let mut images = Images::new();
    for _ in 0..bytes.whole(8)? {
        let (id, mut pose) = (bytes.whole(4)?, [0.0; 7]);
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
