//! What an MTL library leaves to be worked out from the texels of its images. These are decoded as the model loads.

use std::collections::HashMap;

use glam::Vec3;
use image::{DynamicImage, GrayImage, RgbaImage, imageops};
use zwrite_scene::{Texture, TextureSource};

use super::decode::decode;
use super::texture::picture;

fn open(texture: &Texture) -> Result<DynamicImage, String> {
    match texture.source() {
        TextureSource::File { name, bytes, .. } => decode(bytes).map_err(|fault| fault.within(name).cause),
        TextureSource::Texels(_) => Err("it comes from no file".into()),
    }
}

/// A colour texture, or white, with its alpha from another: from that one's own alpha if it has any, else its grey.
pub(crate) fn masked(color: Option<&Texture>, mask: &Texture) -> Result<Texture, String> {
    if color.is_some_and(|color| color.identity() == mask.identity()) {
        return Ok(mask.clone());
    }
    let mask = open(mask)?;
    let mut color = match color {
        Some(color) => open(color)?.into_rgba8(),
        None => RgbaImage::from_pixel(mask.width(), mask.height(), [255; 4].into()),
    };
    let mask = imageops::resize(&mask.into_luma_alpha8(), color.width(), color.height(), imageops::Triangle);
    let channel = usize::from(mask.pixels().any(|pixel| pixel[1] < 255));
    color.pixels_mut().zip(mask.pixels()).for_each(|(pixel, mask)| pixel[3] = mask[channel]);
    picture(color.into()).map(Into::into)
}

/// Whether most texels are unit vectors that point out of the surface, which heights and colours are not.
fn holds_normals(texture: &Texture) -> Result<bool, String> {
    let is_normal = |texel: &&image::Rgb<u8>| {
        let normal = Vec3::from(texel.0.map(f32::from)) / 127.5 - 1.0;
        let is_grey = normal.max_element() - normal.min_element() < 0.1;
        !is_grey && normal.z > 0.5 && (normal.length() - 1.0).abs() < 0.15
    };
    let image = open(texture)?.into_rgb8();
    Ok(2 * image.pixels().filter(is_normal).count() > image.pixels().len())
}

/// One texture with the greys of two, roughness in green and metalness in blue. One that is missing is white.
fn packed(greys: [Option<&Texture>; 2]) -> Result<Texture, String> {
    let [roughness, metalness] =
        greys.map(|grey| grey.map(|grey| open(grey).map(DynamicImage::into_luma8)).transpose());
    let greys: [Option<GrayImage>; 2] = [roughness?, metalness?];
    let largest = greys.iter().flatten().max_by_key(|grey| grey.len());
    let (width, height) = largest.map_or((1, 1), GrayImage::dimensions);
    let mut both = RgbaImage::from_pixel(width, height, [255; 4].into());
    for (channel, grey) in (1..).zip(&greys) {
        let Some(grey) = grey else { continue };
        let grey = imageops::resize(grey, width, height, imageops::Triangle);
        both.pixels_mut().zip(grey.pixels()).for_each(|(texel, grey)| texel[channel] = grey[0]);
    }
    picture(both.into()).map(Into::into)
}

/// The answers so far, by the textures' identities, since many materials may share an image.
#[derive(Default)]
pub(crate) struct Derived {
    holds_normals: HashMap<usize, Result<bool, String>>,
    packed: HashMap<[Option<usize>; 2], Result<Texture, String>>,
}

impl Derived {
    /// See [`holds_normals`].
    pub(crate) fn holds_normals(&mut self, texture: &Texture) -> Result<bool, String> {
        self.holds_normals.entry(texture.identity()).or_insert_with(|| holds_normals(texture)).clone()
    }

    /// See [`packed`].
    pub(crate) fn packed(&mut self, greys: [Option<&Texture>; 2]) -> Result<Texture, String> {
        self.packed.entry(greys.map(|grey| grey.map(Texture::identity))).or_insert_with(|| packed(greys)).clone()
    }
}
