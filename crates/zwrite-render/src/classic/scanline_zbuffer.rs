//! The z-buffer as textbooks give it: one face at a time, row by row, with depth stepped along each span.

use zwrite_raster::{Fragment, Pass};

use super::edge_table::EdgeTable;
use super::forward_target::ForwardTarget;
use super::plane_equation::PlaneEquation;
use super::soup::TriangleSoup;

/// Scan-converts each face, and depth-tests its fragments. Returns the bytes of working memory.
pub(super) fn draw(soup: &TriangleSoup, pass: Pass, forward: &mut ForwardTarget) -> usize {
    let faces = soup.set_up(pass);
    let mut edge_table = EdgeTable::default();
    for face in &faces {
        let plane = PlaneEquation::new(&face.plane);
        edge_table.fill(std::slice::from_ref(face), forward.height);
        while let Some((y, edges)) = edge_table.next_row() {
            for [left, right] in edges.as_chunks().0 {
                let span = left.x.max(0)..right.x.min(forward.width as i64);
                let mut z = plane.z(span.start, y);
                for x in span {
                    forward.put_if_nearer(Fragment {
                        place: forward.place(x, y),
                        key: plane.key(z),
                        source: face.source,
                    });
                    z += plane.z_per_column();
                }
            }
        }
    }
    forward.depth_bytes() + size_of_val(&faces[..])
}
