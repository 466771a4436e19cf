//! `Mesh`, `Lines` and `PointCloud`. Each Rust mesh has at most one Python object.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;
use zwrite::{Attribute, SplatSize, Style, Surface, Vertices};

use crate::arguments::choice;
use crate::arrays::{self, ANY, Numbers};
use crate::errors::{OrRaise, bad_type, bad_value};
use crate::guard::guarded;
use crate::material::Material;
use crate::{Any, colors, pickle};

/// Triangles that any number of objects can share: (V, 3) vertices and (F, 3) faces that index them.
///
/// The arrays are copied, and float64 vertices keep their precision. normals is (V, 3), or "flat" or "smooth"; by
/// default they are smooth but for edges sharper than 40 degrees. colors is (V, 3) or (V, 4), and face_colors the same
/// for each face: integers are sRGB from 0 to 255, and floats linear. uvs and uvs2 are (V, 2), with (0, 0) at a
/// texture's top left. material is a Material, or a list of them that the (F,) face_materials index; the default is a
/// light grey.
#[pyclass(module = "zwrite", frozen, subclass, weakref)]
pub(crate) struct Mesh(pub zwrite::Mesh);

fn vertices(name: &str, value: &Any) -> PyResult<Vertices> {
    let numbers = Numbers::new(name, value)?.shaped(&[&[ANY, 3]])?;
    if numbers.is::<f32>() {
        numbers.with(|values: &[f32]| values.as_chunks().0.into())
    } else {
        numbers.with(|values: &[f64]| values.as_chunks().0.into())
    }
}

fn attribute<const N: usize>(name: &str, value: Option<&Any>) -> PyResult<Option<Attribute>> {
    let Some(value) = value else { return Ok(None) };
    let numbers = Numbers::new(name, value)?.shaped(&[&[ANY, N]])?;
    numbers.with(|values: &[f32]| Some(Attribute::per_vertex(values.as_chunks::<N>().0)))
}

/// What meshes, lines and point clouds have alike.
fn surface(normals: Option<&Any>, colors: Option<&Any>, material: Option<&Any>) -> PyResult<Surface> {
    let mut surface = Surface::default();
    match normals.map(|normals| normals.cast::<PyString>()) {
        Some(Ok(name)) => surface.smoothing = choice("normals", &name.to_cow()?)?,
        _ => surface.normals = attribute::<3>("normals", normals)?.map(Arc::new),
    }
    if let Some(colors) = colors {
        surface.colors = Some(Arc::new(Attribute { values: colors::linear("colors", colors)?, corners: None }));
    }
    if let Some(material) = material {
        let listed: Vec<Bound<Material>> = if let Ok(one) = material.cast::<Material>() {
            vec![one.clone()]
        } else if let Ok(several) = material.extract() {
            several
        } else {
            bad_type!("material", "a Material or a list of them", material)
        };
        surface.materials = listed.iter().map(|material| material.get().0.clone()).collect();
    }
    Ok(surface)
}

/// The Python object of each mesh that has one, so that a mesh is the same object wherever it is met, and in a pickle.
fn living(py: Python<'_>) -> PyResult<&Any<'_>> {
    static LIVING: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let new = || py.import("weakref")?.call_method0("WeakValueDictionary").map(Bound::unbind);
    Ok(LIVING.get_or_try_init(py, new)?.bind(py))
}

impl Mesh {
    /// Its Python object, if it has one.
    pub(crate) fn find<'py>(py: Python<'py>, mesh: &zwrite::Mesh) -> PyResult<Option<Any<'py>>> {
        Ok(Some(living(py)?.call_method1("get", (mesh.identity(),))?).filter(|found| !found.is_none()))
    }

    /// Notes that this is its mesh's Python object.
    pub(crate) fn enrol(this: &Bound<Self>) -> PyResult<zwrite::Mesh> {
        let mesh = &this.get().0;
        living(this.py())?.set_item(mesh.identity(), this)?;
        Ok(mesh.clone())
    }

    /// Its Python object, made now if need be.
    pub(crate) fn wrap(py: Python<'_>, mesh: zwrite::Mesh) -> PyResult<Any<'_>> {
        if let Some(found) = Self::find(py, &mesh)? {
            return Ok(found);
        }
        let style = mesh.shape().style();
        let base = PyClassInitializer::from(Self(mesh));
        let made = match style {
            Style::Points(_) => Bound::new(py, base.add_subclass(PointCloud))?.into_super(),
            Style::Lines(_) => Bound::new(py, base.add_subclass(Lines))?.into_super(),
            Style::Triangles | Style::Wireframe(_) => Bound::new(py, base)?,
        };
        Self::enrol(&made)?;
        Ok(made.into_any())
    }
}

#[pymethods]
impl Mesh {
    #[new]
    #[pyo3(signature = (
        vertices, faces, normals = None, colors = None, uvs = None, material = None,
        *, uvs2 = None, face_colors = None, face_materials = None
    ))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        vertices: &Any,
        faces: &Any,
        normals: Option<&Any>,
        colors: Option<&Any>,
        uvs: Option<&Any>,
        material: Option<&Any>,
        uvs2: Option<&Any>,
        face_colors: Option<&Any>,
        face_materials: Option<&Any>,
    ) -> PyResult<Self> {
        guarded(|| {
            let vertices = self::vertices("vertices", vertices)?;
            let faces: Vec<[u32; 3]> = Numbers::new("faces", faces)?.shaped(&[&[ANY, 3]])?.indices()?;
            let mut surface = surface(normals, colors, material)?;
            surface.uvs = [attribute::<2>("uvs", uvs)?.map(Arc::new), attribute::<2>("uvs2", uvs2)?.map(Arc::new)];
            if let Some(face_colors) = face_colors {
                let given = Attribute::per_face(&colors::linear("face_colors", face_colors)?);
                if surface.colors.replace(Arc::new(given)).is_some() {
                    bad_value!("give colors or face_colors, not both");
                }
            }
            if let Some(rows) = face_materials {
                surface.face_materials =
                    Some(Arc::new(Numbers::new("face_materials", rows)?.shaped(&[&[ANY]])?.indices()?));
            }
            if surface.materials.len() > 1 && surface.face_materials.is_none() {
                bad_value!("a list of materials needs face_materials");
            }
            if surface.uvs[0].is_none()
                && surface.materials.iter().any(|material| material.map(zwrite::Slot::Color).is_some())
            {
                bad_value!("the material has a texture, so the mesh needs uvs");
            }
            zwrite::Mesh::with_surface(vertices, faces, surface).map(Self).or_raise()
        })
    }

    /// Move the vertices and keep the faces, in every object that shows this mesh.
    ///
    /// The old normals would no longer fit, so unless new ones are given they are made anew when an output needs them.
    #[pyo3(signature = (vertices, normals = None))]
    fn set_vertices(&self, vertices: &Any, normals: Option<&Any>) -> PyResult<()> {
        guarded(|| {
            self.0
                .set_vertices_and_normals(self::vertices("vertices", vertices)?, attribute::<3>("normals", normals)?)
                .or_raise()
        })
    }

    /// A new Mesh that shows only the edges of these triangles, as lines that are width pixels wide.
    ///
    /// It has the same materials and attributes, and is lit, culled and labelled as the triangles are.
    #[pyo3(signature = (width = 1.0))]
    fn wireframe<'py>(&self, py: Python<'py>, width: f32) -> PyResult<Any<'py>> {
        guarded(|| Self::wrap(py, self.0.wireframe(width).or_raise()?))
    }

    /// A read-only (V, 3) float64 copy of the vertices.
    #[getter]
    fn vertices<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        guarded(|| arrays::read_only(py, &self.0.shape().vertices().iter().collect::<Vec<_>>()))
    }

    /// A read-only (F, 3) uint32 copy of the faces.
    #[getter]
    fn faces<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        guarded(|| arrays::read_only(py, self.0.shape().faces()))
    }

    /// A list of its materials.
    #[getter]
    fn materials(&self) -> Vec<Material> {
        self.0.shape().surface().materials.iter().cloned().map(Material).collect()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<pickle::Reduced<'py>> {
        pickle::reduce_mesh(py, "mesh", &self.0)
    }

    fn __repr__(&self) -> String {
        let shape = self.0.shape();
        let vertices = shape.vertices().len();
        let faces = shape.faces().len();
        match shape.style() {
            Style::Triangles => format!("<zwrite.Mesh of {vertices} vertices and {faces} triangles>"),
            Style::Wireframe(_) => {
                format!("<zwrite.Mesh of {vertices} vertices and {faces} triangles, as a wireframe>")
            }
            Style::Lines(_) => format!("<zwrite.Lines of {vertices} vertices and {faces} segments>"),
            Style::Points(_) => format!("<zwrite.PointCloud of {vertices} points>"),
        }
    }
}

/// Straight lines that are width pixels wide, between (V, 3) vertices. triangle_id then gives the segment.
///
/// segments is (S, 2) and indexes the vertices; by default each vertex is joined to the next. colors has one for each
/// vertex. Without normals, the lines show their colours unlit.
#[pyclass(module = "zwrite", frozen, extends = Mesh)]
pub(crate) struct Lines;

#[pymethods]
impl Lines {
    #[new]
    #[pyo3(signature = (vertices, segments = None, colors = None, *, width = 1.0, normals = None, material = None))]
    fn new(
        vertices: &Any,
        segments: Option<&Any>,
        colors: Option<&Any>,
        width: f32,
        normals: Option<&Any>,
        material: Option<&Any>,
    ) -> PyResult<PyClassInitializer<Self>> {
        guarded(|| {
            let vertices = self::vertices("vertices", vertices)?;
            let segments: Vec<[u32; 2]> = match segments {
                Some(segments) => Numbers::new("segments", segments)?.shaped(&[&[ANY, 2]])?.indices()?,
                None => (1..vertices.len() as u32).map(|end| [end - 1, end]).collect(),
            };
            let lines = zwrite::Mesh::lines(vertices, &segments, width, surface(normals, colors, material)?);
            Ok(PyClassInitializer::from(Mesh(lines.or_raise()?)).add_subclass(Self))
        })
    }

    /// A read-only (S, 2) uint32 copy of the segments.
    #[getter]
    fn segments<'py>(this: &Bound<'py, Self>) -> PyResult<Any<'py>> {
        guarded(|| {
            let shape = this.as_super().get().0.shape();
            let segments: Vec<_> = shape.faces().iter().map(|&[start, end, _]| [start, end]).collect();
            arrays::read_only(this.py(), &segments)
        })
    }
}

/// (N, 3) points, each drawn as a square that faces the camera, at one depth. triangle_id then gives the point.
///
/// size is the square's side in pixels; world_size is the same in the world's units, so that nearer points are larger.
/// Without normals, the points show their colors unlit.
#[pyclass(module = "zwrite", frozen, extends = Mesh)]
pub(crate) struct PointCloud;

pub(crate) fn splat_size(size: f32, world_size: Option<f32>) -> SplatSize {
    world_size.map_or(SplatSize::Pixels(size), SplatSize::World)
}

#[pymethods]
impl PointCloud {
    #[new]
    #[pyo3(signature = (points, colors = None, *, size = 2.0, world_size = None, normals = None, material = None))]
    fn new(
        points: &Any,
        colors: Option<&Any>,
        size: f32,
        world_size: Option<f32>,
        normals: Option<&Any>,
        material: Option<&Any>,
    ) -> PyResult<PyClassInitializer<Self>> {
        guarded(|| {
            let cloud = zwrite::Mesh::point_cloud(
                vertices("points", points)?,
                splat_size(size, world_size),
                surface(normals, colors, material)?,
            );
            Ok(PyClassInitializer::from(Mesh(cloud.or_raise()?)).add_subclass(Self))
        })
    }
}
