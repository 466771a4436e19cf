use pyo3::prelude::*;
use zwrite::Vertices;

use crate::arrays::{self, ANY, Numbers};
use crate::errors::OrRaise;

/// Triangles that any number of objects can share: (V, 3) vertices and (F, 3) faces that index them.
///
/// The arrays are copied. float64 vertices keep their precision.
#[pyclass(module = "zwrite", frozen)]
pub(crate) struct Mesh(pub zwrite::Mesh);

fn vertices(value: &Bound<PyAny>) -> PyResult<Vertices> {
    let numbers = Numbers::new("vertices", value)?.shaped(&[&[ANY, 3]])?;
    if numbers.is::<f32>() {
        numbers.with(|values: &[f32]| values.as_chunks().0.into())
    } else {
        numbers.with(|values: &[f64]| values.as_chunks().0.into())
    }
}

#[pymethods]
impl Mesh {
    #[new]
    fn new(vertices: &Bound<PyAny>, faces: &Bound<PyAny>) -> PyResult<Self> {
        let vertices = self::vertices(vertices)?;
        let faces: Vec<[u32; 3]> = Numbers::new("faces", faces)?.shaped(&[&[ANY, 3]])?.indices()?;
        zwrite::Mesh::new(vertices, faces).map(Self).or_raise()
    }

    /// Move the vertices and keep the faces, in every object that shows this mesh.
    fn set_vertices(&self, vertices: &Bound<PyAny>) -> PyResult<()> {
        self.0.set_vertices(self::vertices(vertices)?).or_raise()
    }

    /// A read-only (V, 3) float64 copy of the vertices.
    #[getter]
    fn vertices<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        arrays::read_only(py, &self.0.shape().vertices().iter().collect::<Vec<_>>())
    }

    /// A read-only (F, 3) uint32 copy of the faces.
    #[getter]
    fn faces<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        arrays::read_only(py, self.0.shape().faces())
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0.identity() == other.0.identity()
    }

    fn __hash__(&self) -> usize {
        self.0.identity()
    }

    fn __repr__(&self) -> String {
        let shape = self.0.shape();
        format!("<zwrite.Mesh of {} vertices and {} triangles>", shape.vertices().len(), shape.faces().len())
    }
}
