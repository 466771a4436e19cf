//! A whole scene as bytes, for Python's pickles and to tell whether a model has changed. What objects share stays
//! shared.

use std::borrow::Cow;
use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::Hasher;
use std::sync::Arc;

use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use zwrite_core::geometry::{SplatSize, Style, Vertices};
use zwrite_scene::{
    Attribute, Background, Emitter, Finish, Light, Map, Mapping, Material, Mesh, Object, Picture, Pose, Scene, Shape,
    Slot, Smoothing, Surface, Texture, TextureSource,
};

use crate::error::{Parsed, fault};
use crate::{ReadError, file, images};

/// The first byte. A change to how the records are laid out needs a new version, and the old ones must keep opening.
const VERSION: u8 = 1;

/// Numbers in the machine's byte order, which is little-endian wherever zwrite runs.
#[derive(Serialize, Deserialize)]
struct Raw<'a>(#[serde(borrow, with = "serde_bytes")] Cow<'a, [u8]>);

impl<'a> Raw<'a> {
    fn of<T: bytemuck::Pod>(values: &'a [T]) -> Self {
        Self(bytemuck::cast_slice(values).into())
    }

    fn values<T: bytemuck::Pod>(&self) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.0)
    }
}

#[derive(Serialize, Deserialize)]
enum ImageRecord<'a> {
    Pixels(usize, usize, #[serde(borrow)] Raw<'a>),
    File(&'a str, Raw<'a>),
}

/// A variant is stored by its position, so new ones go last.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum StyleRecord {
    PixelSplats(f32),
    WorldSplats(f32),
    Lines(f32),
    Wireframe(f32),
}

impl StyleRecord {
    fn of(style: Style) -> Option<Self> {
        match style {
            Style::Triangles => None,
            Style::Points(SplatSize::Pixels(side)) => Some(Self::PixelSplats(side)),
            Style::Points(SplatSize::World(side)) => Some(Self::WorldSplats(side)),
            Style::Lines(width) => Some(Self::Lines(width)),
            Style::Wireframe(width) => Some(Self::Wireframe(width)),
        }
    }

    fn style(self) -> Style {
        match self {
            Self::PixelSplats(side) => Style::Points(SplatSize::Pixels(side)),
            Self::WorldSplats(side) => Style::Points(SplatSize::World(side)),
            Self::Lines(width) => Style::Lines(width),
            Self::Wireframe(width) => Style::Wireframe(width),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct MeshRecord<'a> {
    #[serde(borrow)]
    vertices: (Raw<'a>, bool),
    faces: Raw<'a>,
    /// None for filled triangles.
    style: Option<StyleRecord>,
    attributes: [Option<(Raw<'a>, Option<Raw<'a>>)>; 5],
    smoothing: Smoothing,
    materials: Vec<usize>,
    face_materials: Option<Raw<'a>>,
}

#[derive(Serialize, Deserialize)]
struct ObjectRecord<'a> {
    mesh: usize,
    pose: [[f64; 4]; 4],
    id: u32,
    visible: bool,
    name: Cow<'a, str>,
}

#[derive(Serialize, Deserialize)]
struct LightRecord {
    emitter: Emitter,
    intensity: f32,
    color: [f32; 3],
    range: Option<f32>,
    shadows: bool,
    texture: Option<usize>,
}

type MaterialRecord = (Finish, [Option<(usize, Mapping)>; 5]);

#[derive(Default, Serialize, Deserialize)]
struct Archive<'a> {
    #[serde(borrow)]
    textures: Vec<ImageRecord<'a>>,
    materials: Vec<MaterialRecord>,
    meshes: Vec<MeshRecord<'a>>,
    objects: Vec<ObjectRecord<'a>>,
    lights: Vec<LightRecord>,
    background: ([u8; 4], Option<ImageRecord<'a>>),
    ambient: Option<f32>,
    exposure: f32,
    /// The row of each thing that is in it already, by its address.
    #[serde(skip)]
    rows: HashMap<usize, usize>,
}

fn pixels(picture: &Picture) -> ImageRecord<'_> {
    ImageRecord::Pixels(picture.width(), picture.height(), Raw::of(picture.pixels()))
}

impl<'a> Archive<'a> {
    fn texture(&mut self, texture: &'a Texture) -> usize {
        *self.rows.entry(texture.identity()).or_insert_with(|| {
            self.textures.push(match texture.source() {
                TextureSource::Texels(texels) => {
                    let bytes = texels.rows().map(<[_]>::as_flattened).collect::<Vec<_>>().concat();
                    ImageRecord::Pixels(texels.width(), texels.height(), Raw(bytes.into()))
                }
                TextureSource::File { name, bytes, .. } => ImageRecord::File(name, Raw::of(bytes)),
            });
            self.textures.len() - 1
        })
    }

    fn material(&mut self, material: &'a Arc<Material>) -> usize {
        let maps = std::array::from_fn(|slot| {
            material.map(Slot::VARIANTS[slot]).map(|map| (self.texture(&map.texture), map.mapping))
        });
        *self.rows.entry(Arc::as_ptr(material) as usize).or_insert_with(|| {
            self.materials.push((*material.finish(), maps));
            self.materials.len() - 1
        })
    }

    fn mesh(&mut self, shape: &'a Arc<Shape>) -> usize {
        if let Some(&row) = self.rows.get(&(Arc::as_ptr(shape) as usize)) {
            return row;
        }
        let surface = shape.surface();
        let (vertices, wide) = shape.vertices().bytes();
        let attribute = |attribute: &'a Option<Arc<Attribute>>| {
            attribute.as_ref().map(|own| (Raw::of(&own.values), own.corners.as_deref().map(Raw::of)))
        };
        let record = MeshRecord {
            vertices: (Raw::of(vertices), wide),
            faces: Raw::of(shape.faces()),
            style: StyleRecord::of(shape.style()),
            attributes: surface.attributes().map(attribute),
            smoothing: surface.smoothing,
            materials: surface.materials.iter().map(|material| self.material(material)).collect(),
            face_materials: surface.face_materials.as_ref().map(|rows| Raw::of(rows)),
        };
        self.meshes.push(record);
        *self.rows.entry(Arc::as_ptr(shape) as usize).or_insert(self.meshes.len() - 1)
    }
}

fn write<F: Flavor>(scene: &Scene, to: F) -> F::Output {
    let shapes: Vec<_> = scene.objects().map(|(_, object)| object.mesh.shape()).collect();
    let mut archive =
        Archive { ambient: scene.lighting.ambient(), exposure: scene.lighting.exposure(), ..Archive::default() };
    for ((_, object), shape) in scene.objects().zip(&shapes) {
        let mesh = archive.mesh(shape);
        archive.objects.push(ObjectRecord {
            mesh,
            pose: object.pose.to_rows(),
            id: object.id(),
            visible: object.visible,
            name: (&object.name).into(),
        });
    }
    for light in &scene.lighting.lights {
        let texture = light.texture().map(|texture| archive.texture(texture));
        let emitter = light.emitter();
        archive.lights.push(LightRecord {
            emitter,
            intensity: light.intensity(),
            color: light.color(),
            range: light.range(),
            shadows: light.shadows(),
            texture,
        });
    }
    match &scene.lighting.background {
        Background::Color(color) => archive.background.0 = *color,
        Background::Image(picture) => archive.background.1 = Some(pixels(picture)),
    }
    postcard::serialize_with_flavor(&(VERSION, archive), to).expect("memory takes any bytes")
}

/// A scene as bytes that [`unpack_scene`] reads.
pub fn pack_scene(scene: &Scene) -> Vec<u8> {
    write(scene, Vec::new())
}

/// A hash of all that a scene holds.
pub fn fingerprint(scene: &Scene) -> String {
    struct Hashed(twox_hash::XxHash3_64);
    impl Flavor for Hashed {
        type Output = u64;
        type PushError = Infallible;
        type FinalizeError = Infallible;

        fn try_extend(&mut self, bytes: &[u8]) -> Result<(), Infallible> {
            self.0.write(bytes);
            Ok(())
        }

        fn try_push(&mut self, byte: u8) -> Result<(), Infallible> {
            self.try_extend(&[byte])
        }

        fn finalize(self) -> Result<u64, Infallible> {
            Ok(self.0.finish())
        }
    }
    format!("{:016x}", write(scene, Hashed(Default::default())))
}

/// A hash of some bytes.
pub fn fingerprint_of(bytes: &[u8]) -> String {
    format!("{:016x}", twox_hash::XxHash3_64::oneshot(bytes))
}

/// A hash of a file's bytes.
pub fn fingerprint_of_file(path: &std::path::Path) -> Result<String, ReadError> {
    Ok(fingerprint_of(&file::read(path)?))
}

/// The scene that was packed.
pub fn unpack_scene(bytes: &[u8]) -> Result<Scene, ReadError> {
    unpack(bytes).map_err(|fault| fault.of("the packed scene".as_ref()))
}

fn unpack(bytes: &[u8]) -> Parsed<Scene> {
    let [VERSION, bytes @ ..] = bytes else { return Err(fault!("it is damaged, or from a newer zwrite")) };
    let archive: Archive = postcard::from_bytes(bytes)?;
    let textures: Vec<_> = archive.textures.iter().map(ImageRecord::texture).collect::<Parsed<_>>()?;
    let materials: Vec<_> = archive.materials.iter().map(|own| material(own, &textures)).collect::<Parsed<_>>()?;
    let meshes: Vec<_> = archive.meshes.iter().map(|record| record.mesh(&materials)).collect::<Parsed<_>>()?;

    let mut scene = Scene::new();
    for record in archive.objects {
        let mut object = Object::new(&row(&meshes, record.mesh)?)
            .with_pose(Pose::from_rows(record.pose)?)
            .with_name(record.name)
            .with_id(record.id)?;
        object.visible = record.visible;
        scene.add(object);
    }
    for record in archive.lights {
        scene.add_light(record.light(&textures)?);
    }
    scene.lighting.background = match &archive.background {
        (_, Some(ImageRecord::Pixels(width, height, pixels))) => {
            Background::Image(Arc::new(Picture::new(*width, *height, pixels.values())?))
        }
        (color, _) => Background::Color(*color),
    };
    scene.lighting.set_ambient(archive.ambient)?;
    scene.lighting.set_exposure(archive.exposure)?;
    Ok(scene)
}

fn row<T: Clone>(list: &[T], row: usize) -> Parsed<T> {
    list.get(row).cloned().ok_or_else(|| fault!("it is damaged"))
}

fn material((finish, maps): &MaterialRecord, textures: &[Texture]) -> Parsed<Arc<Material>> {
    let mut material = Material::new(*finish)?;
    for (&slot, &map) in Slot::VARIANTS.iter().zip(maps) {
        if let Some((texture, mapping)) = map {
            material = material.with_map(slot, Map { texture: row(textures, texture)?, mapping });
        }
    }
    Ok(Arc::new(material))
}

impl ImageRecord<'_> {
    fn texture(&self) -> Parsed<Texture> {
        Ok(match self {
            Self::Pixels(width, height, pixels) => Picture::new(*width, *height, pixels.values())?.into(),
            Self::File(name, bytes) => images::lazy_texture((*name).into(), bytes.values()),
        })
    }
}

impl MeshRecord<'_> {
    fn mesh(&self, materials: &[Arc<Material>]) -> Parsed<Mesh> {
        let mut surface = Surface {
            smoothing: self.smoothing,
            materials: self.materials.iter().map(|&own| row(materials, own)).collect::<Parsed<_>>()?,
            face_materials: self.face_materials.as_ref().map(|rows| Arc::new(rows.values())),
            ..Surface::default()
        };
        for (attribute, given) in surface.attributes_mut().into_iter().zip(&self.attributes) {
            *attribute = given.as_ref().map(|(values, corners)| {
                Arc::new(Attribute { values: values.values(), corners: corners.as_ref().map(Raw::values) })
            });
        }
        let (vertices, wide) = &self.vertices;
        let vertices = if *wide {
            Vertices::from(&vertices.values::<[f64; 3]>())
        } else {
            Vertices::from(&vertices.values::<[f32; 3]>())
        };
        Ok(Mesh::in_style(
            self.style.map_or(Style::Triangles, StyleRecord::style),
            vertices,
            self.faces.values(),
            surface,
        )?)
    }
}

impl LightRecord {
    fn light(&self, textures: &[Texture]) -> Parsed<Light> {
        let mut light = Light::new(self.emitter, self.intensity)?.with_color(self.color)?.with_shadows(self.shadows);
        if let Some(range) = self.range {
            light = light.with_range(range)?;
        }
        if let Some(texture) = self.texture {
            light = light.with_texture(row(textures, texture)?)?;
        }
        Ok(light)
    }
}
