//! Whole traversals: culling changes no sample, and binning loses no triangle.

use fastrand::Rng;
use fearless_simd::Fallback;
use glam::{DMat3, DVec3};
use zwrite_core::Projection;
use zwrite_core::simd::Kernel;

use super::{Object, Quality, SIZE, log_uniform, random_camera};
use crate::depth::nearest::Nearest;
use crate::traverse::view::DrawTile;
use crate::{Bins, Cull, Frustum, Grids, Instance, Layout, Pass, PrimitiveId, Rect, STRIDE};
use crate::{TieBreaker, Tile, Tiling, Triangles, View};

const TILING: Tiling = Tiling { image: SIZE, tile: [32, 32] };

/// Four samples a pixel, and then the pixel's centre.
const GRIDS: [[f32; 2]; 5] = [[-0.125, -0.375], [0.375, -0.125], [-0.5, 0.125], [0.125, 0.4375], [0.0; 2]];

/// For each grid, the key and the primitive ID of every sample that sees something, tile by tile.
fn draw(
    projection: &Projection,
    instances: &[Instance],
    offsets: &[[f32; 2]],
    draw_everything: bool,
) -> Vec<Vec<Option<(f32, PrimitiveId)>>> {
    let view = View::new(projection, instances, Layout { offsets, draw_everything, ..TILING.into() });
    let pass = Pass { groups: 1, draw_everything, ..Pass::default() };
    let empty = projection.empty_key();
    let mut grids = vec![Vec::new(); offsets.len()];
    for index in 0..TILING.count() {
        Tile::with_grids(offsets, |tiles| {
            let rect = TILING.rect(index);
            tiles.iter_mut().for_each(|tile| tile.clear(rect, empty));
            let sink = &mut Nearest::<true>(Grids::new(tiles));
            DrawTile { view: &view, index, pass, offsets, sink }.run(Fallback::new());
            for ((tile, samples), [right, down]) in tiles.iter_mut().zip(&mut grids).zip(offsets) {
                let position =
                    |place| [(rect.x + place % STRIDE) as f32 + right, (rect.y + place / STRIDE) as f32 + down];
                TieBreaker::new(projection, instances).settle(tile, position, |_| empty, false);
                for y in 0..rect.height {
                    let row = tile.keys(y).iter().zip(tile.row_ids(y, 0..rect.width));
                    samples.extend(row.map(|(&key, id)| id.map(|id| (key, id))));
                }
            }
        });
    }
    grids
}

#[test]
fn culling_changes_no_key_and_no_id() {
    let mut hits = 0;
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let projection = random_camera(&mut rng);
        let objects = [
            (1, Quality::Quick),
            (3, Quality::Refined),
            (8, Quality::Quick),
            (16, Quality::Refined),
            (46, Quality::Refined),
        ]
        .map(|(cells, quality)| {
            let pixels = log_uniform(&mut rng, 3.0, 1000.0 / f64::from(cells));
            Object::sheet(&mut rng, &projection, cells, pixels, quality)
        });
        // Every object is there twice, so every sample is a tie that the first copy must win.
        let instances: Vec<_> = objects.iter().chain(&objects).map(Object::instance).collect();
        let culled = draw(&projection, &instances, &GRIDS, false);
        assert!(culled == draw(&projection, &instances, &GRIDS, true), "seed {seed}");
        assert!(culled.iter().flatten().flatten().all(|(_, id)| id.instance() < objects.len()), "seed {seed}");
        // A grid gets the same bits whichever others are drawn with it.
        for grid in [seed as usize % 4, 4] {
            assert!(culled[grid] == draw(&projection, &instances, &GRIDS[grid..=grid], false)[0], "seed {seed}");
        }
        hits += culled[4].iter().flatten().count();
    }
    assert!(hits > 5000, "{hits} hits");
}

#[test]
fn each_bin_has_every_triangle_that_covers_a_sample_of_its_tile_in_order() {
    let mut rng = Rng::with_seed(3);
    let mut positions = Vec::new();
    for _ in 0..300 {
        let middle = [rng.f32() * 60.0 - 6.0, rng.f32() * 50.0 - 5.0];
        let size = log_uniform(&mut rng, 1.0, 50.0) as f32;
        for _ in 0..3 {
            // A few corners are behind the eye.
            let w = rng.f32() * 2.0 - 0.1;
            let [x, y] = middle.map(|middle| (middle + (rng.f32() - 0.5) * size) * w);
            positions.push([x, y, 1.0, w]);
        }
    }
    let faces: Vec<_> = (0..300).map(|face| [3 * face, 3 * face + 1, 3 * face + 2]).collect();
    let lists = [&faces[..101], &faces[101..]].map(|faces| Triangles {
        positions: &positions,
        faces,
        viewport: [[1.0, 0.0]; 2],
        exact: None,
        frustum: Frustum::new(SIZE, [0.0, f32::MAX], 0.0),
        cull: Cull::None,
        scissor: Rect::of_size(SIZE),
    });
    let bins = Bins::new(&lists, &TILING);
    for tile in 0..TILING.count() {
        let entries: Vec<[u32; 2]> = bins.runs(tile).flatten().copied().collect();
        assert!(entries.is_sorted_by(|a, b| a < b) && entries.len() < faces.len());
        assert!(bins.runs(tile).all(|run| run.iter().all(|entry| entry[0] == run[0][0])));
        let rect = TILING.rect(tile);
        for (list, triangles) in lists.iter().enumerate() {
            for (index, face) in triangles.faces.iter().enumerate() {
                let corners =
                    face.map(|vertex| positions[vertex as usize]).map(|[x, y, _, w]| [x, y, w].map(f64::from));
                let to_weights = DMat3::from_cols_array_2d(&corners).inverse();
                let is_inside = |x, y| (to_weights * DVec3::new(x as f64, y as f64, 1.0)).min_element() >= 0.0;
                let covers = rect.rows().any(|y| rect.columns().any(|x| is_inside(x, y)));
                assert!(!covers || entries.contains(&[list as u32, index as u32]), "tile {tile}, triangle {index}");
            }
        }
    }
}
