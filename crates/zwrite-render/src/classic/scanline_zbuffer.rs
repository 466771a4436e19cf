//! The z-buffer as textbooks give it: one face at a time, row by row, with depth stepped along each span.

use zwrite_raster::{Fragment, Pass};

use super::edge_table::{EdgeTable, Equation};
use super::sheet::Sheet;
use super::soup::TriangleSoup;

pub(super) fn draw(soup: &TriangleSoup, pass: Pass, sheet: &mut Sheet) -> usize {
    let (faces, mut table) = (soup.set_up(pass), EdgeTable::default());
    for face in &faces {
        let plane = Equation::new(&face.plane);
        table.fill(std::slice::from_ref(face), sheet.height);
        while let Some((y, edges)) = table.next_row() {
            for [left, right] in edges.as_chunks().0 {
                let columns = left.x.max(0)..right.x.min(sheet.width as i64);
                let mut z = plane.z(columns.start, y);
                for x in columns {
                    sheet.put_if_nearer(Fragment {
                        place: (y * sheet.width) as u32 + x as u32,
                        key: plane.key(z),
                        source: face.source,
                    });
                    z += -plane.a / plane.c;
                }
            }
        }
    }
    sheet.depth_bytes() + size_of_val(&faces[..])
}
