//! Small renders that check which surface each pass lets a sample see.

use zwrite_core::Compare;
use zwrite_scene::{AlphaMode, Camera, Finish, Lens, Map, Mapping, Material, Mesh, Slot};

use crate::shading::tests::{CENTRE, SIDE, colors, flat_camera, scene_of, sheet, texture, unlit_finish, wall};
use crate::{Options, Output, Render};

fn sheets<const N: usize>(depths: [f32; N]) -> [Mesh; N] {
    depths.map(|depth| sheet([depth; 2], Material::default()))
}

/// The object IDs along the image's middle row.
fn middle_row(meshes: &[Mesh], options: Options) -> Vec<u32> {
    scene_of(meshes).render(flat_camera(), options).unwrap().object_id().unwrap()[4 * SIDE..5 * SIDE].to_vec()
}

#[test]
fn peeling_counts_layers_from_either_end_and_coplanar_faces_once() {
    let scene = scene_of(&sheets([2.0, 4.0, 1.0, 2.0]));
    for (layer, depth) in [(0, 1.0), (1, 2.0), (2, 4.0), (3, 0.0), (-1, 4.0), (-2, 2.0), (-3, 1.0), (-4, 0.0)] {
        let frame = scene.render(flat_camera(), Options::default().with_layer(layer)).unwrap();
        assert_eq!(frame.depth().unwrap(), [depth; SIDE * SIDE], "layer {layer}");
    }
}

#[test]
fn a_backdrop_hides_what_is_not_nearer_and_nothing_where_it_is_unknown() {
    let row = [1.0, 2.0, 2.0f32.next_up(), 3.0, 0.0, f32::NAN, f32::INFINITY, -1.0, 1.5];
    let options = Options::from(Output::ObjectId).with_backdrop_depth(row.repeat(SIDE));
    assert_eq!(middle_row(&sheets([2.0]), options), [0, 0, 1, 1, 1, 1, 1, 1, 0]);
}

#[test]
fn a_cut_out_shows_what_is_behind_where_alpha_is_below_the_cutoff() {
    let alphas = texture(3, &[[0, 0, 0, 127], [0, 0, 0, 128], [0; 4]]);
    let map = Map { texture: alphas, mapping: Mapping { nearest: true, ..Mapping::default() } };
    let material = Material::new(Finish { alpha_mode: AlphaMode::Mask, ..Finish::default() }).unwrap();
    let meshes = [sheet([1.0; 2], material.with_map(Slot::Color, map)), sheet([2.0; 2], Material::default())];
    assert_eq!(middle_row(&meshes, Output::ObjectId.into()), [2, 2, 2, 1, 1, 1, 2, 2, 2]);
}

#[test]
fn a_material_is_tested_with_its_own_comparison() {
    // The second sheet is nearer on the left, and farther on the right.
    for (compare, expected) in [(Compare::Less, [2, 1]), (Compare::Greater, [1, 2]), (Compare::Always, [2, 2])] {
        let material = Material::new(Finish { compare, ..Finish::default() }).unwrap();
        let row =
            middle_row(&[sheet([2.0; 2], Material::default()), sheet([1.0, 3.0], material)], Output::ObjectId.into());
        assert_eq!([row[3], row[5]], expected);
    }
}

#[test]
fn a_material_without_a_depth_test_shows_in_colour_alone() {
    let overlay = Material::new(Finish { depth_test: false, ..unlit_finish([1.0, 0.0, 0.0, 1.0]) }).unwrap();
    let meshes = [sheet([3.0; 2], overlay), sheet([1.0; 2], Material::default())];
    assert_eq!(middle_row(&meshes, Output::ObjectId.into()), [2; SIDE]);
    assert_eq!(colors(&scene_of(&meshes), &flat_camera(), 1)[CENTRE], [255, 0, 0, 255]);
}

#[test]
fn the_planes_of_a_fisheye_are_spheres() {
    let camera = Camera::perspective(SIDE, SIDE, 70.0).unwrap().with_lens(Lens::fisheye([0.0; 4]).unwrap()).unwrap();
    let focal = camera.intrinsics()[0][0];
    let camera = camera.with_planes(Some(1.1), Some(1.3)).unwrap();
    let frame = scene_of(&[wall(1.0, Material::default())]).render(&camera, Output::Mask).unwrap();
    for (pixel, &is_hit) in frame.mask().unwrap().iter().enumerate() {
        let angle = ((pixel % SIDE) as f64 - 4.0).hypot((pixel / SIDE) as f64 - 4.0) / focal;
        assert_eq!(is_hit, (1.1..1.3).contains(&(1.0 / angle.cos())), "pixel {pixel}");
    }
}
