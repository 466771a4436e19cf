//! A Metashape sensor's calibration. Its pixel origin is the corner, and `cx` and `cy` count from the image's middle.

use roxmltree::Node;
use zwrite_scene::{Camera, Lens, LensModel, PixelOrigin};

use super::xml::{attribute, child, children, fault_in, numbers_in};
use crate::cameras::options::CameraOptions;
use crate::error::Parsed;

/// The elements of a calibration that give its size and K. PhotoScan wrote `fx`, `fy` and `skew`.
const INTRINSICS: [&str; 9] = ["resolution", "f", "cx", "cy", "b1", "b2", "fx", "fy", "skew"];
const COEFFICIENTS: [&str; 8] = ["k1", "k2", "k3", "k4", "p1", "p2", "p3", "p4"];

fn resolution(sensor: Node, calibration: Option<Node>) -> Parsed<[usize; 2]> {
    let element = calibration.into_iter().chain([sensor]).find_map(|node| child(node, "resolution"));
    let element = element.ok_or_else(|| fault_in(sensor, "it has no <resolution>"))?;
    Ok([attribute(element, "width")?, attribute(element, "height")?])
}

/// The value of a term. Metashape leaves out those that are zero.
fn term(calibration: Node, name: &'static str) -> Parsed<f64> {
    Ok(numbers_in(calibration, name)?.map_or(0.0, |[value]| value))
}

fn intrinsics(calibration: Node, [width, height]: [usize; 2]) -> Parsed<[[f64; 3]; 3]> {
    let term = |name| term(calibration, name);
    let last_row = [0.0, 0.0, 1.0];
    if child(calibration, "f").is_some() {
        let cx = width as f64 / 2.0 + term("cx")?;
        let cy = height as f64 / 2.0 + term("cy")?;
        return Ok([[term("f")? + term("b1")?, term("b2")?, cx], [0.0, term("f")?, cy], last_row]);
    }
    if child(calibration, "fx").is_none() {
        return Err(fault_in(calibration, "it has no focal length <f>"));
    }
    if [term("p1")?, term("p2")?] != [0.0; 2] {
        let cause = "it is in PhotoScan's old form, whose versions give p1 and p2 in different orders: \
                     import it into Metashape and export it again";
        return Err(fault_in(calibration, cause));
    }
    Ok([[term("fx")?, term("skew")?, term("cx")?], [0.0, term("fy")?, term("cy")?], last_row])
}

/// A sensor's camera at the origin.
pub(super) fn camera(sensor: Node, options: &CameraOptions) -> Parsed<Camera> {
    let adjusted = children(sensor, "calibration").find(|node| node.attribute("class") == Some("adjusted"));
    let calibration = adjusted.or(child(sensor, "calibration"));
    let size = resolution(sensor, calibration)?;
    let kind = calibration.and_then(|node| node.attribute("type")).or(sensor.attribute("type"));
    let model = match kind.unwrap_or("frame") {
        "frame" => LensModel::Metashape,
        "fisheye" | "equidistant_fisheye" => LensModel::MetashapeFisheye,
        "equisolid_fisheye" => LensModel::MetashapeEquisolid,
        "spherical" => return options.panorama(size),
        other => return Err(fault_in(sensor, format!("a camera of the type {other} cannot be read"))),
    };
    let calibration = calibration.ok_or_else(|| fault_in(sensor, "it has aligned cameras, but no <calibration>"))?;
    let is_known = |node: &Node| INTRINSICS.iter().chain(&COEFFICIENTS).any(|&name| node.has_tag_name(name));
    if let Some(unknown) = calibration.children().find(|node| node.is_element() && !is_known(node)) {
        return Err(fault_in(unknown, "this part of a calibration cannot be read: optimise the cameras without it"));
    }
    let camera = options.camera(intrinsics(calibration, size)?, size, PixelOrigin::Corner);
    let coefficients = COEFFICIENTS.iter().map(|name| term(calibration, name)).collect::<Parsed<Vec<_>>>()?;
    let with_lens = |camera: Camera| Ok(camera.with_lens(Lens::new(model, &coefficients)?)?);
    camera.and_then(with_lens).map_err(|fault| fault_in(calibration, fault.cause))
}
