//! OBJ's material libraries, mapped onto metallic-roughness materials. What makes no sense in one is passed over.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use zwrite_scene::{AlphaMode, Finish, Map, Mapping, Material, Slot, Wrap};

use crate::assets::Assets;
use crate::error::Parsed;
use crate::images::Derived;
use crate::reach::Reached;
use crate::text::Scanner;
use crate::{file, images};

/// The statements that hold only numbers, and what each gives.
const NUMERIC: [(&str, &str); 7] = [
    ("kd", "colour"),
    ("ke", "emission"),
    ("d", "opacity"),
    ("tr", "transparency"),
    ("ns", "shininess"),
    ("pr", "roughness"),
    ("pm", "metalness"),
];
/// What faces with no material are given, here and by Blender.
const NO_MATERIAL: [&str; 3] = ["", "None", "(null)"];

/// One material's statements by their keyword, each with what follows it, and its library.
struct Entry<'a> {
    statements: HashMap<String, Scanner<'a>>,
    library: &'a Reached,
}

/// The materials of these names. One that no library has is plain. `colored` says that the vertices have colours.
pub(super) fn materials(
    libraries: &[String],
    names: &[String],
    colored: bool,
    assets: &mut Assets,
) -> Parsed<Vec<Arc<Material>>> {
    let mut files = Vec::new();
    let mut seen = HashSet::new();
    for library in libraries.iter().filter(|&library| seen.insert(library)) {
        match read_libraries(library, assets) {
            Ok(read) => files.extend(read),
            Err(fault) => assets.warn(format!("the material library {library} is left out: {}", fault.cause)),
        }
    }
    let entries: HashMap<_, _> = files.iter().flat_map(|(text, library)| entries(text, library)).collect();
    let plain = if colored { Finish::white() } else { Finish::default() };
    let mut materials = Vec::new();
    let mut derived = Derived::default();
    for name in names {
        let entry = entries.get(name);
        if entry.is_none() && !files.is_empty() && !NO_MATERIAL.contains(&name.as_str()) {
            assets.warn(format!("the material {name} is in no material library, and the plain colour is used"));
        }
        materials.push(Arc::new(match entry {
            Some(entry) => entry.material(name, plain, colored, assets, &mut derived)?,
            None => Material::new(plain)?,
        }));
    }
    Ok(materials)
}

/// The text and path of each file in a `mtllib` line, which holds one name with spaces, or several names.
fn read_libraries(line: &str, assets: &Assets) -> Parsed<Vec<(String, Reached)>> {
    let libraries: Vec<Reached> = match assets.find(line) {
        Ok(library) => vec![library],
        Err(fault) => {
            let several: Parsed<_> = line.split_whitespace().map(|name| assets.find(name)).collect();
            several.map_err(|_| fault)?
        }
    };
    libraries.into_iter().map(|library| Ok((file::text(&file::read(&library.real)?).into_owned(), library))).collect()
}

/// One library's materials, with their names.
fn entries<'a>(text: &'a str, library: &'a Reached) -> Vec<(String, Entry<'a>)> {
    let mut text = Scanner::new(text.as_bytes());
    let mut entries = Vec::new();
    while text.more() {
        let keyword = text.keyword();
        if keyword == "newmtl" {
            entries.push((text.name(), Entry { statements: HashMap::new(), library }));
        } else if let Some((_, entry)) = entries.last_mut() {
            entry.statements.insert(keyword, text.clone());
        }
        text.end_line();
    }
    entries
}

/// Whether there is a comma in the rest of a line, before any comment.
fn has_comma(mut text: Scanner) -> bool {
    text.each_word(Scanner::word).any(|word| word.contains(&b','))
}

impl Entry<'_> {
    /// The numbers that a statement starts with. There are none if a comma puts them in doubt.
    fn numbers(&self, keyword: &str) -> impl Iterator<Item = f32> {
        let mut text = self.statements.get(keyword).cloned().filter(|text| !has_comma(text.clone()));
        std::iter::from_fn(move || text.as_mut()?.try_number()).map(|value| value as f32)
    }

    fn number(&self, keyword: &str) -> Option<f32> {
        self.numbers(keyword).next().filter(|value| value.is_finite() && *value >= 0.0)
    }

    /// One number is a grey.
    fn color(&self, keyword: &str) -> Option<[f32; 3]> {
        let mut numbers = self.numbers(keyword);
        let grey = self.number(keyword)?;
        Some([(); 3].map(|()| numbers.next().filter(|value| value.is_finite()).unwrap_or(grey).max(0.0)))
    }

    /// A texture statement: options, and then a file's name.
    fn map(&self, keyword: &str, assets: &mut Assets) -> Option<Map> {
        let mut text = self.statements.get(keyword)?.clone();
        let mut mapping = Mapping::default();
        let mut scale = [1.0; 2];
        let mut offset = [0.0; 2];
        while text.peek() == Some(b'-') {
            let option = text.keyword();
            let numbers: Vec<f32> =
                std::iter::from_fn(|| text.try_number()).take(3).map(|value| value as f32).collect();
            match option.as_str() {
                "-s" => scale.iter_mut().zip(numbers).for_each(|(to, from)| *to = from),
                "-o" => offset.iter_mut().zip(numbers).for_each(|(to, from)| *to = from),
                "-clamp" if numbers.is_empty() && text.keyword() == "on" => mapping.wrap = [Wrap::Clamp; 2],
                "-blendu" | "-blendv" | "-cc" | "-imfchan" | "-type" | "-colorspace" if numbers.is_empty() => {
                    text.word();
                }
                _ => {}
            }
        }
        mapping.transform = [[scale[0], 0.0, offset[0]], [0.0, scale[1], 1.0 - scale[1] - offset[1]]];
        let name = Some(text.name()).filter(|name| !name.is_empty())?;
        Some(Map { texture: assets.texture(&name, Some(self.library))?, mapping })
    }

    /// The number after a texture statement's `-bm`.
    fn bump_multiplier(&self, keyword: &str) -> Option<f32> {
        let mut text = self.statements.get(keyword)?.clone();
        text.each_word(Scanner::keyword).find(|word| word == "-bm")?;
        text.try_number().map(|value| value as f32).filter(|value| value.is_finite())
    }

    /// The normal map and its strength. Blender writes it as a bump map, where others write heights.
    fn normal_map(&self, assets: &mut Assets, derived: &mut Derived) -> Option<(Map, f32)> {
        let keyword = ["norm", "map_bump", "bump"].into_iter().find(|&word| self.statements.contains_key(word))?;
        let map = self.map(keyword, assets)?;
        let holds_normals = if keyword == "norm" { Ok(true) } else { derived.holds_normals(&map.texture) };
        match holds_normals {
            Ok(true) => return Some((map, self.bump_multiplier(keyword).unwrap_or(1.0))),
            Ok(false) => assets.warn("bump maps that hold heights, and not normals, are left out".into()),
            Err(cause) => assets.warn(format!("a bump map is left out: {cause}")),
        }
        None
    }

    /// `map_Pr` and `map_Pm` as one map. Each replaces its number in `finish`.
    fn metallic_roughness(&self, finish: &mut Finish, assets: &mut Assets, derived: &mut Derived) -> Option<Map> {
        let roughness = self.map("map_pr", assets);
        let metalness = self.map("map_pm", assets);
        let mapping = roughness.as_ref().or(metalness.as_ref())?.mapping;
        if metalness.as_ref().is_some_and(|map| map.mapping != mapping) {
            assets.warn("a map_Pm is laid on like its material's map_Pr, and its own options are left out".into());
        }
        let greys = [&roughness, &metalness].map(|map| map.as_ref().map(|map| &map.texture));
        let packed = derived.packed(greys);
        let texture = packed.map_err(|cause| assets.warn(format!("map_Pr and map_Pm are left out: {cause}"))).ok()?;
        if roughness.is_some() {
            finish.roughness = 1.0;
        }
        if metalness.is_some() {
            finish.metallic = 1.0;
        }
        Some(Map { texture, mapping })
    }

    fn material(
        &self,
        name: &str,
        mut finish: Finish,
        colored: bool,
        assets: &mut Assets,
        derived: &mut Derived,
    ) -> Parsed<Material> {
        for (keyword, what) in NUMERIC {
            if self.statements.get(keyword).cloned().is_some_and(has_comma) {
                assets.warn(format!(
                    "the {what} of the material {name} is left out: use decimal points, and spaces between numbers"
                ));
            }
        }
        let mut color = self.map("map_kd", assets);
        let emissive = self.map("map_ke", assets);
        // Exporters write any Kd at all beside a texture or vertex colours, and viewers leave it out.
        match self.color("kd") {
            _ if color.is_some() || colored => finish.color = [1.0; 4],
            Some([r, g, b]) => finish.color = [r, g, b, 1.0].map(|channel| channel.min(1.0)),
            None => {}
        }
        // Tr is 1 − d, but those who write 1 mean opaque.
        if let Some(alpha) =
            self.number("d").or(self.number("tr").map(|clear| 1.0 - clear)).filter(|alpha| *alpha > 0.0 && *alpha < 1.0)
        {
            (finish.color[3], finish.alpha_mode) = (alpha, AlphaMode::Blend);
        }
        if let Some(mask) = self.map("map_d", assets) {
            match images::masked(color.as_ref().map(|map| &map.texture), &mask.texture) {
                Ok(texture) => color = Some(Map { texture, ..color.unwrap_or(mask) }),
                Err(cause) => assets.warn(format!("the cut-out of the material {name} is left out: {cause}")),
            }
            finish.alpha_mode = if finish.color[3] < 1.0 { AlphaMode::Blend } else { AlphaMode::Mask };
        }
        let from_shininess = self.number("ns").map(|exponent| (2.0 / (exponent + 2.0)).sqrt().sqrt());
        finish.roughness = self.number("pr").or(from_shininess).unwrap_or(finish.roughness).min(1.0);
        finish.metallic = self.number("pm").unwrap_or(0.0).min(1.0);
        finish.emissive = if emissive.is_some() { [1.0; 3] } else { self.color("ke").unwrap_or_default() };
        let metallic_roughness = self.metallic_roughness(&mut finish, assets, derived);
        let (normal, strength) = self.normal_map(assets, derived).unzip();
        finish.normal_scale = strength.unwrap_or(1.0);
        let maps = [
            (Slot::Color, color),
            (Slot::Emissive, emissive),
            (Slot::Normal, normal),
            (Slot::MetallicRoughness, metallic_roughness),
        ];
        let mut material = Material::new(finish)?;
        for (slot, map) in maps {
            if let Some(map) = map {
                material = material.with_map(slot, map);
            }
        }
        Ok(material)
    }
}
