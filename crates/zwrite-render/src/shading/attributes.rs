//! Vertex fetch and attribute set-up, once for each *span*: a run of consecutive fragments that see one triangle.
//!
//! The spans' triangles are set up one a lane, into a table. The fragments of a vector lie in consecutive spans, so one
//! load and one permutation give each fragment a value of its own triangle. A large triangle thus costs a small share
//! of one set-up for each vector, and triangles as small as a pixel cost no more than fetching each would.

use std::ops::Range;

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use zwrite_core::geometry::Style;
use zwrite_core::simd::{Lanes, MAX_LANES, gather_four, gather_rows, inverse_power_of_two};
use zwrite_core::{memory, three};
use zwrite_raster::{Barycentrics, EdgeDeltas, Projected};
use zwrite_scene::{Attribute, Slot};

use super::material_binding::{BoundTexture, MaterialBinding};
use super::packed::Packed;
use super::texture::transform_direction;
use crate::vector::V3;

/// The most spans in the table. Their attributes then stay in the L1 cache beside a wave.
pub(super) const MOST_SPANS: usize = 128;
/// The table's rows, with room for a vector to be read or written from the last span on.
const ROWS: usize = MOST_SPANS + MAX_LANES;

/// `K` numbers for each span.
#[derive(Zeroable)]
pub(super) struct Columns<const K: usize>([[f32; ROWS]; K]);

impl<const K: usize> Columns<K> {
    /// Writes the values of the vector of spans from `first` on.
    #[inline(always)]
    pub(super) fn store<L: Lanes>(&mut self, first: usize, values: [L::F; K]) {
        for k in 0..K {
            values[k].store_slice(&mut self.0[k][first..][..L::N]);
        }
    }

    /// The values of the vector of spans from `first` on.
    #[inline(always)]
    fn load<L: Lanes>(&self, l: L, first: usize) -> [L::F; K] {
        let mut values = [l.float(0.0); K];
        for k in 0..K {
            values[k] = l.floats(&self.0[k], first);
        }
        values
    }

    /// The values of each fragment's span.
    #[inline(always)]
    fn get<L: Lanes>(&self, l: L, spans: Spans<L>) -> [L::F; K] {
        let mut values = [l.float(0.0); K];
        for k in 0..K {
            values[k] = match spans.offsets {
                Some(offsets) => l.permute(l.floats(&self.0[k], spans.first), offsets),
                None => l.float(self.0[k][spans.first]),
            };
        }
        values
    }
}

/// An attribute of `K` components for each span, in the form of [`EdgeDeltas`].
#[derive(Zeroable)]
pub(super) struct AttributeColumns<const K: usize>([Columns<K>; 3]);

impl<const K: usize> AttributeColumns<K> {
    #[inline(always)]
    pub(super) fn store<L: Lanes>(&mut self, first: usize, EdgeDeltas(values): EdgeDeltas<L, K>) {
        for i in 0..3 {
            self.0[i].store::<L>(first, values[i]);
        }
    }

    /// The attribute of the vector of spans from `first` on.
    #[inline(always)]
    pub(super) fn load<L: Lanes>(&self, l: L, first: usize) -> EdgeDeltas<L, K> {
        EdgeDeltas(three!(i => self.0[i].load(l, first)))
    }

    /// The attribute of each fragment's triangle.
    #[inline(always)]
    pub(super) fn get<L: Lanes>(&self, l: L, spans: Spans<L>) -> EdgeDeltas<L, K> {
        EdgeDeltas(three!(i => self.0[i].get(l, spans)))
    }
}

/// The spans of one vector of fragments.
#[derive(Clone, Copy)]
pub(super) struct Spans<L: Lanes> {
    /// The first fragment's span.
    first: usize,
    /// How many spans after that each fragment's is, unless all are in the first.
    offsets: Option<L::I>,
}

/// The attributes of each span's triangle. Those that the material binding leaves out hold stale values.
#[derive(Zeroable)]
#[repr(C, align(64))]
pub(super) struct TriangleAttributes {
    /// The triangle's index in the mesh.
    triangles: [i32; ROWS],
    /// The indices of its vertices, by corner.
    pub vertices: [[i32; ROWS]; 3],
    /// The planes of the barycentric coordinates.
    barycentrics: AttributeColumns<3>,
    /// The edges that leave the first corner, in the mesh's axes.
    edges: [Columns<3>; 2],
    pub face_normal: Columns<3>,
    /// The vertex normals, in the mesh's axes.
    pub normals: AttributeColumns<3>,
    /// The two sets of texture coordinates.
    pub uvs: [AttributeColumns<2>; 2],
    /// The linear RGBA vertex colours.
    pub colors: AttributeColumns<4>,
    /// The vertex tangents in the mesh's axes, with the bitangent's sign last.
    pub tangents: AttributeColumns<4>,
    texture_axes: [Columns<3>; 2],
}

/// The triangles that some vectors of fragments see.
pub(super) struct TriangleTable {
    pub attributes: Box<TriangleAttributes>,
    /// For each vector, its first fragment's span, and a bit for each later fragment that starts another.
    vectors: Vec<(u16, u16)>,
    /// How many spans there are.
    pub spans: usize,
}

impl Default for TriangleTable {
    fn default() -> Self {
        Self { attributes: memory::zeroed_box(), vectors: Vec::new(), spans: 0 }
    }
}

impl TriangleTable {
    /// Sets up the triangles of the first of `fragments`, and returns how many vectors of those the table had room for.
    #[inline(always)]
    pub(super) fn set_up<L: Lanes>(
        &mut self,
        l: L,
        binding: &MaterialBinding,
        packed: &Packed,
        fragments: Range<usize>,
    ) -> usize {
        l.apart(
            #[inline(always)]
            || {
                self.spans = self.find_spans(l, packed, fragments);
                self.attributes.load(l, binding, self.spans);
            },
        );
        self.vectors.len()
    }

    /// Lists the triangle of each span until the table is full, and returns how many spans there are.
    #[inline(always)]
    fn find_spans<L: Lanes>(&mut self, l: L, packed: &Packed, fragments: Range<usize>) -> usize {
        let listed = &mut self.attributes.triangles;
        // No mesh has a triangle of index −1.
        let mut last_vector = l.int(-1);
        let mut count = 0;
        self.vectors.clear();
        for at in fragments.step_by(L::N) {
            if count + L::N > MOST_SPANS {
                break;
            }
            let triangles = packed.triangles(l, at);
            let previous_lanes = (l.ramp() + (L::N as i32 - 1)) & (L::N as i32 - 1);
            let carried = l.ramp().simd_eq(L::N as i32 - 1).select(last_vector, triangles);
            let starts_span = triangles.simd_ne(l.permute(carried.bitcast(), previous_lanes).bitcast::<L::I>());
            let starts = starts_span.to_bitmask() as usize;
            let starting = l.permute(triangles.bitcast(), l.set_lanes(starts as u64));
            starting.bitcast::<L::I>().store_slice(&mut listed[count..][..L::N]);
            self.vectors.push(((count + (starts & 1) - 1) as u16, (starts & !1) as u16));
            count += starts.count_ones() as usize;
            last_vector = triangles;
        }
        // Spare lanes set up the last triangle again.
        l.int(listed[count - 1]).store_slice(&mut listed[count..][..L::N]);
        count
    }

    /// How many vectors of fragments have been set up.
    #[inline(always)]
    pub(super) fn vector_count(&self) -> usize {
        self.vectors.len()
    }

    /// Calls `work`, which must be `#[inline(always)]`, with the spans of one of the vectors that have been set up. It is
    /// compiled twice, so that a vector within one triangle needs no permutation.
    #[inline(always)]
    pub(super) fn with_spans<L: Lanes>(&self, l: L, vector: usize, work: impl FnOnce(Spans<L>)) {
        let (first, starts) = self.vectors[vector];
        // The remainder changes nothing, and spares the bounds checks.
        debug_assert!(usize::from(first) < MOST_SPANS);
        let first = usize::from(first) % MOST_SPANS;
        if starts == 0 {
            work(Spans { first, offsets: None });
        } else {
            work(Spans { first, offsets: Some(l.running_count(starts.into())) });
        }
    }
}

impl TriangleAttributes {
    /// Each fragment's barycentric coordinates, as functions of the position on the image.
    #[inline(always)]
    pub(super) fn barycentrics<L: Lanes>(&self, l: L, spans: Spans<L>) -> Barycentrics<L> {
        Barycentrics { planes: self.barycentrics.get(l, spans).0 }
    }

    /// Each fragment's unit face normal in camera axes, on either side. Points and segments have zero.
    #[inline(always)]
    pub(super) fn face_normal<L: Lanes>(&self, l: L, spans: Spans<L>) -> V3<L> {
        V3(self.face_normal.get(l, spans))
    }

    /// The directions in which the normal map's u grows and its v falls, which is up the texture, in camera axes.
    #[inline(always)]
    pub(super) fn texture_axes<L: Lanes>(&self, l: L, spans: Spans<L>) -> [V3<L>; 2] {
        [V3(self.texture_axes[0].get(l, spans)), V3(self.texture_axes[1].get(l, spans))]
    }

    /// Fetches and sets up the first `count` listed triangles.
    ///
    /// The mesh is seldom in the nearer caches, and a vertex cannot be read before its face has come. So each step is a
    /// short loop of its own, in which the processor waits for several vectors' reads at once.
    #[inline(always)]
    fn load<L: Lanes>(&mut self, l: L, binding: &MaterialBinding, count: usize) {
        debug_assert!(count <= MOST_SPANS);
        let vectors = (0..count.min(MOST_SPANS)).step_by(L::N);
        for first in vectors.clone() {
            let vertices = binding.geometry.faces_at(l, &l.ints(&self.triangles, first));
            for corner in 0..3 {
                vertices[corner].store_slice(&mut self.vertices[corner][first..][..L::N]);
            }
        }
        if let Some(normals) = binding.normals {
            for first in vectors.clone() {
                self.normals.store(first, self.indices(l, first).gather(l, normals));
            }
        }
        for (set, uvs) in binding.uvs.into_iter().enumerate() {
            let Some(uvs) = uvs else { continue };
            for first in vectors.clone() {
                self.uvs[set].store(first, self.indices(l, first).gather(l, uvs));
            }
        }
        for (index, attribute) in [binding.colors, binding.tangents].into_iter().enumerate() {
            let Some(attribute) = attribute else { continue };
            for first in vectors.clone() {
                let values = self.indices(l, first).gather(l, attribute);
                [&mut self.colors, &mut self.tangents][index].store(first, values);
            }
        }
        for first in vectors.clone() {
            self.project(l, binding, first);
        }
        if binding.needs_normal {
            for first in vectors {
                self.set_tangent_frame(l, binding, first);
            }
        }
    }

    /// The indices of the vector of listed triangles from `first` on.
    #[inline(always)]
    fn indices<L: Lanes>(&self, l: L, first: usize) -> Indices<L> {
        Indices { triangles: l.ints(&self.triangles, first), vertices: three!(i => l.ints(&self.vertices[i], first)) }
    }

    /// Sets up the barycentric coordinates and the edges of the vector of listed triangles from `first` on.
    #[inline(always)]
    fn project<L: Lanes>(&mut self, l: L, binding: &MaterialBinding, first: usize) {
        let indices = self.indices(l, first);
        let transform = &binding.placement.transform;
        let Projected { corners, edges } =
            transform.triangles(l, binding.geometry, &indices.triangles, &indices.vertices);
        // A common factor leaves the barycentric coordinates unchanged. This one keeps products within `f32`'s range.
        let scale = l.float(1.0) / (corners[0].w.abs() + corners[1].w.abs() + corners[2].w.abs());
        let corners = three!(i => [corners[i].x * scale, corners[i].y * scale, corners[i].w * scale]);
        let corners = EdgeDeltas::<L, 3>::new(corners);
        let barycentrics = match binding.geometry.style() {
            Style::Lines(_) => Barycentrics::along_segment(l, corners),
            _ => Barycentrics::new(corners),
        };
        self.barycentrics.store(first, EdgeDeltas::<L, 3>(barycentrics.planes));
        self.edges[0].store::<L>(first, edges[0]);
        self.edges[1].store::<L>(first, edges[1]);
    }

    /// Sets the face normal and the texture axes of the vector of listed triangles from `first` on.
    #[inline(always)]
    fn set_tangent_frame<L: Lanes>(&mut self, l: L, binding: &MaterialBinding, first: usize) {
        let ab = V3::<L>(self.edges[0].load(l, first));
        let ac = V3::<L>(self.edges[1].load(l, first));
        // The edges are scaled to about unit length, which keeps their products within `f32`'s range.
        let extents = three!(axis => ab.0[axis].abs() + ac.0[axis].abs());
        let scale = inverse_power_of_two::<L>(extents[0] + extents[1] + extents[2]);
        let ab = ab.scaled(scale);
        let ac = ac.scaled(scale);
        self.face_normal.store::<L>(first, ab.cross(ac).mapped(&binding.placement.normal_matrix).unit().0);

        if let Some(BoundTexture { mapping, uv_set, .. }) = binding.texture(Slot::Normal) {
            // Solves ab = u1·∂p/∂u + v1·∂p/∂v and ac = u2·∂p/∂u + v2·∂p/∂v by Cramer's rule. Only directions are
            // wanted, so the determinant's sign stands in for the determinant.
            let EdgeDeltas([_, along_ab, along_ac]) = self.uvs[uv_set].load(l, first);
            let [u1, v1] = transform_direction::<L>(mapping, along_ab);
            let [u2, v2] = transform_direction::<L>(mapping, along_ac);
            let sign = l.float(1.0).copysign(u1 * v2 - u2 * v1);
            let to_camera = &binding.placement.direction_matrix;
            let right = (ab.scaled(v2) - ac.scaled(v1)).scaled(sign).mapped(to_camera).unit();
            let up = (ab.scaled(u2) - ac.scaled(u1)).scaled(sign).mapped(to_camera);
            self.texture_axes[0].store::<L>(first, right.0);
            self.texture_axes[1].store::<L>(first, up.0);
        }
    }
}

/// The indices by which a vector of triangles finds its attributes.
struct Indices<L: Lanes> {
    triangles: L::I,
    vertices: [L::I; 3],
}

impl<L: Lanes> Indices<L> {
    /// The first `K` components of an attribute at each corner.
    #[inline(always)]
    fn gather<const K: usize>(&self, l: L, Attribute { values, corners }: &Attribute) -> EdgeDeltas<L, K> {
        let rows = match corners {
            Some(corners) => gather_rows(l, corners, &self.triangles),
            None => self.vertices,
        };
        let mut fetched = [[l.float(0.0); K]; 3];
        for corner in 0..3 {
            fetched[corner].copy_from_slice(&gather_four::<L, 4>(l, values.as_flattened(), &rows[corner])[..K]);
        }
        EdgeDeltas::new(fetched)
    }
}
