//! What views are called. A name becomes a path under the output folder, and must not lead out of it or meet another.

use std::collections::{HashMap, HashSet};

use zwrite_scene::Camera;

const IMAGE_EXTENSIONS: [&str; 14] =
    ["png", "jpg", "jpeg", "tif", "tiff", "bmp", "exr", "webp", "ppm", "pgm", "tga", "heic", "dng", "gif"];
/// File systems take 255 bytes, and an extension and more must fit beside a name.
const LONGEST_PART: usize = 200;

fn parts(name: &str) -> Vec<&str> {
    name.split(['/', '\\']).filter(|part| !["", ".", ".."].contains(part)).collect()
}

/// Names each camera that has an image after that, less the extension and the folders that all share.
pub(crate) fn name_after_images(cameras: Vec<Camera>) -> Vec<Camera> {
    let paths: Vec<_> =
        cameras.iter().map(|camera| camera.image().filter(|_| camera.name().is_none()).map(parts)).collect();
    let folders = || paths.iter().flatten().map(|path| &path[..path.len().saturating_sub(1)]);
    let shared = folders().next().map_or(0, |first| {
        (0..first.len()).take_while(|&i| folders().all(|other| other.get(i) == Some(&first[i]))).count()
    });
    let short = |path: &Vec<&str>| {
        let whole = path[shared.min(path.len())..].join("/");
        let stem = whole
            .rsplit_once('.')
            .filter(|(_, extension)| IMAGE_EXTENSIONS.contains(&extension.to_lowercase().as_str()));
        stem.map_or(whole.as_str(), |(stem, _)| stem).to_owned()
    };
    let wanted: Vec<_> = cameras
        .iter()
        .zip(&paths)
        .map(|(camera, path)| path.as_ref().map(short).or(camera.name().map(String::from)))
        .collect();
    cameras
        .into_iter()
        .zip(safe_names(wanted.iter().map(Option::as_deref)))
        .map(|(camera, name)| camera.with_name(name))
        .collect()
}

/// Relative paths that stay in their folder on any system and differ even in case. A view without a name gets its
/// number, and one whose name is taken gets `_2`, `_3`, and so on.
pub fn safe_names<'a>(wanted: impl IntoIterator<Item = Option<&'a str>>) -> Vec<String> {
    let part = |part: &str| {
        let part = part[..part.floor_char_boundary(LONGEST_PART)]
            .replace(|letter: char| letter.is_control() || ":*?\"<>|".contains(letter), "_");
        if part.ends_with(['.', ' ']) { part + "_" } else { part }
    };
    let clean = |(i, name): (usize, Option<&str>)| {
        let name = parts(name.unwrap_or_default()).into_iter().map(part).collect::<Vec<_>>().join("/");
        if name.is_empty() { format!("{i:04}") } else { name }
    };
    let mut names: Vec<String> = wanted.into_iter().enumerate().map(clean).collect();
    let mut taken: HashSet<String> = names.iter().map(|name| name.to_lowercase()).collect();
    let mut repeats: HashMap<String, usize> = HashMap::new();
    for name in &mut names {
        let count = repeats.entry(name.to_lowercase()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            while !taken.insert(format!("{name}_{count}").to_lowercase()) {
                *count += 1;
            }
            *name = format!("{name}_{count}");
        }
    }
    names
}
