//! `Material`, and `Texture` for its maps.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use zwrite::{AlphaMode, Finish, Map, Mapping, Slot};

use crate::arguments::{choice, each_keyword, number};
use crate::arrays::{Numbers, vector};
use crate::errors::{OrRaise, bad_value};
use crate::{Any, colors, pickle};

/// An image with how it is laid on a surface, for where a plain array will not do. uv (0, 0) is its top-left corner.
///
/// image is an array, a PIL image or a file's path. wrap is "repeat", "clamp" or "mirror", or a pair of them for u and
/// v. uv_set is 0 or 1. transform is a 2x3 map of (u, v, 1). nearest keeps magnified texels sharp.
#[pyclass(module = "zwrite", frozen)]
pub(crate) struct Texture(pub Map);

#[pymethods]
impl Texture {
    #[new]
    #[pyo3(signature = (image, *, wrap = None, uv_set = 0, transform = None, nearest = false))]
    fn new(image: &Any, wrap: Option<&Any>, uv_set: i64, transform: Option<&Any>, nearest: bool) -> PyResult<Self> {
        if !(0..=1).contains(&uv_set) {
            bad_value!("uv_set must be 0 or 1, not {uv_set}");
        }
        let mut mapping = Mapping { second_uvs: uv_set == 1, nearest, ..Mapping::default() };
        if let Some(wrap) = wrap {
            let (u, v): (String, String) = wrap.extract().unwrap_or_else(|_| (wrap.to_string(), wrap.to_string()));
            mapping.wrap = [choice("wrap", &u)?, choice("wrap", &v)?];
        }
        if let Some(transform) = transform {
            mapping.transform = Numbers::new("transform", transform)?.shaped(&[&[2, 3]])?.to_vec::<f32, _>()?[0];
        }
        Ok(Self(Map { texture: colors::picture("image", image, true)?.into(), mapping }))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<pickle::Reduced<'py>> {
        let carrier = zwrite::Material::default().with_map(Slot::Color, self.0.clone());
        pickle::reduce_material(py, "texture", Arc::new(carrier))
    }
}

/// A Texture, or whatever makes one.
pub(crate) fn map(name: &str, value: &Any, is_color: bool) -> PyResult<Map> {
    match value.cast::<Texture>() {
        Ok(texture) => Ok(texture.get().0.clone()),
        Err(_) => Ok(zwrite::Texture::from(colors::picture(name, value, is_color)?).into()),
    }
}

/// glTF's metallic-roughness material. Its colours are linear, from 0 to 1. It cannot be changed.
///
/// A texture is an array, a PIL image, a file's path or a Texture. Further keywords: unlit; emissive; double_sided;
/// alpha_mode ("opaque", "mask" or "blend"; by default "blend" if color has an alpha below 1) and alpha_cutoff;
/// metallic_roughness_texture, normal_texture, occlusion_texture and emissive_texture, with normal_scale and
/// occlusion_strength; and the depth state: depth_test, compare ("less" always means nearer) and depth_write.
#[pyclass(module = "zwrite", frozen)]
pub(crate) struct Material(pub Arc<zwrite::Material>);

#[pymethods]
impl Material {
    #[new]
    #[pyo3(signature = (color = None, texture = None, metallic = 0.0, roughness = 0.5, **keywords))]
    fn new(
        color: Option<&Any>,
        texture: Option<&Any>,
        metallic: f32,
        roughness: f32,
        keywords: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        let mut finish = Finish { metallic, roughness, ..Finish::white() };
        if let Some(color) = color {
            let given = Numbers::new("color", color)?.shaped(&[&[3], &[4]])?.to_vec::<f32, f32>()?;
            finish.color[..given.len()].copy_from_slice(&given);
            finish.alpha_mode = if finish.color[3] < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque };
        }
        let mut maps = Vec::new();
        let mut emissive = None;
        if let Some(texture) = texture {
            maps.push((Slot::Color, map("texture", texture, true)?));
        }
        each_keyword(keywords, |key, value| {
            let mut add = |slot: Slot| map(key, value, slot.is_srgb()).map(|map| maps.push((slot, map)));
            match key {
                "metallic_roughness_texture" => add(Slot::MetallicRoughness)?,
                "normal_texture" => add(Slot::Normal)?,
                "occlusion_texture" => add(Slot::Occlusion)?,
                "emissive_texture" => add(Slot::Emissive)?,
                "emissive" => emissive = Some(vector(key, value)?.map(|channel| channel as f32)),
                "normal_scale" => finish.normal_scale = number(key, value)? as f32,
                "occlusion_strength" => finish.occlusion_strength = number(key, value)? as f32,
                "alpha_cutoff" => finish.alpha_cutoff = number(key, value)? as f32,
                "alpha_mode" => finish.alpha_mode = choice(key, &value.to_string())?,
                "compare" => finish.compare = choice(key, &value.to_string())?,
                "unlit" => finish.unlit = value.is_truthy()?,
                "double_sided" => finish.double_sided = value.is_truthy()?,
                "depth_test" => finish.depth_test = value.is_truthy()?,
                "depth_write" => finish.depth_write = value.is_truthy()?,
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        let has_emissive_map = maps.iter().any(|(slot, _)| *slot == Slot::Emissive);
        finish.emissive = emissive.unwrap_or(if has_emissive_map { [1.0; 3] } else { [0.0; 3] });
        let material = zwrite::Material::new(finish).or_raise()?;
        Ok(Self(Arc::new(maps.into_iter().fold(material, |material, (slot, map)| material.with_map(slot, map)))))
    }

    /// Linear RGBA.
    #[getter]
    fn color<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.finish().color)
    }

    /// From 0 for a dielectric to 1 for a metal.
    #[getter]
    fn metallic(&self) -> f32 {
        self.0.finish().metallic
    }

    /// From 0 for a mirror to 1.
    #[getter]
    fn roughness(&self) -> f32 {
        self.0.finish().roughness
    }

    /// "opaque", "mask" or "blend".
    #[getter]
    fn alpha_mode(&self) -> String {
        self.0.finish().alpha_mode.to_string()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<pickle::Reduced<'py>> {
        pickle::reduce_material(py, "material", self.0.clone())
    }

    fn __repr__(&self) -> String {
        let Finish { color, metallic, roughness, alpha_mode, .. } = self.0.finish();
        let textured = if self.0.map(Slot::Color).is_some() { ", textured" } else { "" };
        format!("<zwrite.Material {color:?}{textured}, metallic {metallic}, roughness {roughness}, {alpha_mode}>")
    }
}
