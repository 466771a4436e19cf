//! The scan-line method: all faces at once, a row at a time, with no depth buffer.
//!
//! Between two neighbouring edges the set of faces does not change. Depth is linear along a row, so a face that is the
//! nearest at both ends of such a span is the nearest all along it. Where the ends differ, faces cross, and the span is
//! halved.

use std::ops::Range;

use zwrite_raster::{Fragment, LargeTriangle, Pass};

use super::edge_table::{EdgeTable, Equation};
use super::sheet::Sheet;
use super::soup::TriangleSoup;

pub(super) fn draw(soup: &TriangleSoup, pass: Pass, sheet: &mut Sheet) -> usize {
    let (faces, mut table) = (soup.set_up(pass), EdgeTable::default());
    let planes: Vec<_> = faces.iter().map(|face| Equation::new(&face.plane)).collect();
    table.fill(&faces, sheet.height);
    // The faces that the row is now inside, and each face's place in that list.
    let (mut inside, mut places): (Vec<usize>, _) = (Vec::new(), vec![None; faces.len()]);
    while let Some((y, edges)) = table.next_row() {
        for (i, edge) in edges.iter().enumerate() {
            match places[edge.face].take() {
                None => {
                    places[edge.face] = Some(inside.len());
                    inside.push(edge.face);
                }
                Some(place) => {
                    inside.swap_remove(place);
                    inside.get(place).into_iter().for_each(|&moved| places[moved] = Some(place));
                }
            }
            let columns = edge.x.max(0)..edges.get(i + 1).map_or(0, |next| next.x.min(sheet.width as i64));
            if !columns.is_empty() && !inside.is_empty() {
                Row { faces: &faces, planes: &planes, inside: &inside, y }.span(columns, sheet);
            }
        }
    }
    size_of_val(&faces[..]) + size_of_val(&planes[..]) + size_of_val(&places[..]) + table.bytes()
}

struct Row<'a> {
    faces: &'a [LargeTriangle],
    planes: &'a [Equation],
    inside: &'a [usize],
    y: usize,
}

impl Row<'_> {
    fn key(&self, face: usize, x: i64) -> f32 {
        self.planes[face].key(self.planes[face].z(x, self.y))
    }

    fn nearest(&self, x: i64, sheet: &mut Sheet) -> usize {
        let place = (self.y * sheet.width) as u32 + x as u32;
        let fragments = self.inside.iter().map(|&face| ((self.key(face, x), self.faces[face].source), face));
        let nearest = fragments.reduce(|best, other| if sheet.wins(place, other.0, best.0) { other } else { best });
        nearest.expect("the span is inside a face").1
    }

    fn span(&self, columns: Range<i64>, sheet: &mut Sheet) {
        let face = self.nearest(columns.start, sheet);
        if columns.end - columns.start > 1 && face != self.nearest(columns.end - 1, sheet) {
            let middle = columns.start.midpoint(columns.end).max(columns.start + 1);
            self.span(columns.start..middle, sheet);
            return self.span(middle..columns.end, sheet);
        }
        for x in columns {
            let key = self.key(face, x);
            if key > sheet.empty {
                sheet.put(Fragment {
                    place: (self.y * sheet.width) as u32 + x as u32,
                    key,
                    source: self.faces[face].source,
                });
            }
        }
    }
}
