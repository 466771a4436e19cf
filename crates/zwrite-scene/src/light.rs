//! Lights, and the rest of what decides how a scene is lit.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::error::{finite, in_range, not_negative};
use crate::{SceneError, Texture};

/// Where a light is and where it shines. Directions are the way that the light travels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the variants explain the fields")]
pub enum Emitter {
    /// From infinitely far away. Intensity is in lux.
    Directional { direction: [f64; 3] },
    /// From a point, every way. Intensity is in candela, and falls with the square of the distance.
    Point { position: [f64; 3] },
    /// A point light that fades between two angles from its direction.
    Spot { position: [f64; 3], direction: [f64; 3], inner_degrees: f64, outer_degrees: f64 },
}

/// A light, in glTF's units.
#[derive(Clone, Debug)]
pub struct Light {
    emitter: Emitter,
    intensity: f32,
    color: [f32; 3],
    range: Option<f32>,
    shadows: bool,
    texture: Option<Texture>,
}

impl Light {
    /// A white light that casts no shadows.
    pub fn new(mut emitter: Emitter, intensity: f32) -> Result<Self, SceneError> {
        if let Emitter::Point { position } | Emitter::Spot { position, .. } = &emitter {
            finite("position", position)?;
        }
        if let Emitter::Directional { direction } | Emitter::Spot { direction, .. } = &mut emitter {
            finite("direction", direction)?;
            let given = DVec3::from(*direction);
            // One that is of unit length already keeps its bits, so that a saved light reads back the same.
            if (given.length_squared() - 1.0).abs() > 1e-14 {
                *direction = given.try_normalize().ok_or(SceneError::ZeroDirection)?.into();
            }
        }
        if let Emitter::Spot { inner_degrees: inner, outer_degrees: outer, .. } = emitter {
            in_range("outer_degrees", outer, outer > 0.0 && outer <= 90.0, "above 0 and at most 90")?;
            in_range("inner_degrees", inner, (0.0..=outer).contains(&inner), "from 0 to outer_degrees")?;
        }
        not_negative("intensity", &[intensity])?;
        Ok(Self { emitter, intensity, color: [1.0; 3], range: None, shadows: false, texture: None })
    }

    /// The same light in a linear colour.
    pub fn with_color(self, color: [f32; 3]) -> Result<Self, SceneError> {
        not_negative("color", &color)?;
        Ok(Self { color, ..self })
    }

    /// The same light, fading to nothing at this distance. A directional light has no distance.
    pub fn with_range(self, range: f32) -> Result<Self, SceneError> {
        in_range("range", range.into(), range > 0.0, "above 0")?;
        Ok(Self { range: Some(range), ..self })
    }

    /// The same light, casting shadows or not.
    #[must_use]
    pub fn with_shadows(self, shadows: bool) -> Self {
        Self { shadows, ..self }
    }

    /// The same spot light, projecting an image that spans its cone.
    pub fn with_texture(self, texture: Texture) -> Result<Self, SceneError> {
        match self.emitter {
            Emitter::Spot { outer_degrees, .. } if outer_degrees < 85.0 => Ok(Self { texture: Some(texture), ..self }),
            _ => Err(SceneError::CannotProject),
        }
    }

    /// Where it is and where it shines.
    pub fn emitter(&self) -> Emitter {
        self.emitter
    }

    /// In lux or candela.
    pub fn intensity(&self) -> f32 {
        self.intensity
    }

    /// Linear.
    pub fn color(&self) -> [f32; 3] {
        self.color
    }

    /// Where it has faded to nothing, if anywhere.
    pub fn range(&self) -> Option<f32> {
        self.range
    }

    /// Whether it casts shadows.
    pub fn shadows(&self) -> bool {
        self.shadows
    }

    /// The image that it projects.
    pub fn texture(&self) -> Option<&Texture> {
        self.texture.as_ref()
    }
}

/// What shows in colour where nothing is hit.
#[derive(Clone, Debug)]
pub enum Background {
    /// sRGB, with straight alpha.
    Color([u8; 4]),
    /// Stretched over the image.
    Image(std::sync::Arc<crate::Picture>),
}

impl Default for Background {
    fn default() -> Self {
        Self::Color([0; 4])
    }
}

/// A scene's lights and background. With no lights and no ambient, a rig that follows the camera is used.
#[derive(Clone, Debug)]
pub struct Lighting {
    /// The lights.
    pub lights: Vec<Light>,
    /// What shows where nothing is hit.
    pub background: Background,
    ambient: Option<f32>,
    exposure: f32,
}

impl Default for Lighting {
    fn default() -> Self {
        Self { lights: Vec::new(), background: Background::default(), ambient: None, exposure: 1.0 }
    }
}

impl Lighting {
    /// The share of its base colour that every surface shows without a light, if it is set.
    pub fn ambient(&self) -> Option<f32> {
        self.ambient
    }

    /// Sets or unsets [`ambient`](Self::ambient).
    pub fn set_ambient(&mut self, ambient: Option<f32>) -> Result<(), SceneError> {
        not_negative("ambient", ambient.as_slice())?;
        self.ambient = ambient;
        Ok(())
    }

    /// Has every light cast shadows. The default rig follows the camera and casts none, so a sun high above takes its
    /// place, with ambient light unless that is set.
    pub fn cast_shadows(&mut self, up: crate::Up) {
        if self.lights.is_empty() {
            let direction = if up == crate::Up::Y { [0.25, -1.0, -0.35] } else { [0.25, 0.35, -1.0] };
            self.lights.extend(Light::new(Emitter::Directional { direction }, 2.6));
            self.ambient.get_or_insert(0.4);
        }
        self.lights.iter_mut().for_each(|light| light.shadows = true);
    }

    /// What lit colour is multiplied by.
    pub fn exposure(&self) -> f32 {
        self.exposure
    }

    /// Sets [`exposure`](Self::exposure).
    pub fn set_exposure(&mut self, exposure: f32) -> Result<(), SceneError> {
        not_negative("exposure", &[exposure])?;
        self.exposure = exposure;
        Ok(())
    }
}
