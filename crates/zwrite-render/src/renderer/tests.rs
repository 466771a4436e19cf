//! A renderer's caches, its culling of whole objects, and how its work would spread over many cores.

use fastrand::Rng;
use zwrite_core::parallel::threads_for_item;
use zwrite_raster::Tiling;
use zwrite_scene::{Camera, Lens, Mesh, Object, Pose, Scene, Up, look_at};

use super::{Renderer, RendererSettings};
use crate::request::options::Options;
use crate::request::output::Output;
use crate::request::shot::Shot;
use crate::resources::bvhs::MeshBvh;

const OUTPUTS: [Output; 3] = [Output::Distance, Output::ObjectId, Output::TriangleId];

fn renderer(cache_bytes: usize) -> Renderer {
    Renderer::new(RendererSettings::default().with_threads(3).with_cache_bytes(cache_bytes)).unwrap()
}

/// Triangles within a unit of (0, 0, `depth`).
fn soup(rng: &mut Rng, count: u32, depth: f32) -> Mesh {
    let mut coordinate = || 2.0 * rng.f32() - 1.0;
    let corners: Vec<_> = (0..3 * count).map(|_| [coordinate(), coordinate(), coordinate() + depth]).collect();
    Mesh::new(&corners, (0..count).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect::<Vec<_>>()).unwrap()
}

fn scene_of(mesh: &Mesh) -> Scene {
    let mut scene = Scene::new();
    scene.add(mesh);
    scene
}

fn camera() -> Camera {
    Camera::perspective(24, 18, 60.0).unwrap()
}

/// The share of the time that `threads` threads are busy with a batch of square views, whose cost is their pixels. Each
/// thread does what the queue has it do: it draws a view's tiles while there are views, and then steals tiles.
fn simulated_efficiency(views: usize, side: usize, threads: usize) -> f64 {
    let mut clocks = vec![0; threads];
    let mut own_views = vec![None; threads];
    let mut tiles_left: Vec<Vec<usize>> = Vec::new();
    loop {
        let thread = (0..threads).min_by_key(|&thread| clocks[thread]).unwrap();
        let has_own_tiles = own_views[thread].is_some_and(|view: usize| !tiles_left[view].is_empty());
        if !has_own_tiles && tiles_left.len() < views {
            let tiling = Tiling::new(side, side, threads_for_item(threads, views - tiles_left.len()), 1);
            own_views[thread] = Some(tiles_left.len());
            tiles_left
                .push((0..tiling.count()).map(|tile| tiling.rect(tile)).map(|rect| rect.width * rect.height).collect());
        } else if !has_own_tiles {
            own_views[thread] = tiles_left.iter().position(|tiles| !tiles.is_empty());
        }
        let Some(view) = own_views[thread] else { break };
        clocks[thread] += tiles_left[view].pop().unwrap();
    }
    (views * side * side) as f64 / (threads * clocks.iter().max().unwrap()) as f64
}

#[test]
fn any_number_of_views_keeps_64_threads_busy() {
    for (views, side) in [(1, 1080), (20, 128), (20, 480), (63, 128), (65, 128), (255, 128), (255, 84), (1000, 64)] {
        let efficiency = simulated_efficiency(views, side, 64);
        assert!(efficiency > 0.8, "{views} views of {side} pixels a side: {efficiency}");
    }
}

#[test]
fn caches_keep_to_their_budget_and_let_go_of_what_is_dropped() {
    let mut rng = Rng::with_seed(1);
    let renderer = renderer(200_000);
    let scenes: Vec<_> = (0..40).map(|_| scene_of(&soup(&mut rng, 2000, 4.0))).collect();
    for scene in &scenes {
        renderer.render(scene, camera(), Output::Depth).unwrap();
        assert!((1..=200_000).contains(&renderer.cached_bytes()));
    }
    drop(scenes);
    assert_eq!(renderer.cached_bytes(), 0);
}

#[test]
fn every_lens_of_a_rig_is_kept() {
    let renderer = renderer(1 << 30);
    let rig: Vec<_> =
        (0..12).map(|i| camera().with_lens(Lens::fisheye([0.01 * f64::from(i); 4]).unwrap()).unwrap()).collect();
    let first_map = || crate::camera::lens::LensMap::of(&renderer.0, &rig[0], rig[0].lens().unwrap());
    let before = first_map();
    renderer.render_batch(&Scene::new(), &rig, Output::Depth).unwrap();
    assert!(std::sync::Arc::ptr_eq(&before, &first_map()));
    renderer.clear_caches();
    assert_eq!(renderer.cached_bytes(), 0);
}

#[test]
fn single_frames_come_to_a_refined_bvh_and_never_change() {
    let renderer = renderer(1 << 30);
    let mesh = soup(&mut Rng::with_seed(2), 20_000, 4.0);
    let scene = scene_of(&mesh);
    let first = renderer.render(&scene, camera(), OUTPUTS).unwrap();
    let is_refined = || MeshBvh::find(&renderer.0.cache, mesh.shape().geometry(), 0).get().order().is_refined();
    assert!(!is_refined());
    // Each frame does at least one step, and this mesh takes under twenty.
    for _ in 0..30 {
        assert_eq!(renderer.render(&scene, camera(), OUTPUTS).unwrap(), first);
    }
    assert!(is_refined());
}

#[test]
fn a_clone_of_a_scene_keeps_its_vertices() {
    let mut rng = Rng::with_seed(3);
    let mesh = soup(&mut rng, 50, 4.0);
    let scene = scene_of(&mesh);
    let copy = scene.clone();
    let depth = |scene: &Scene| Renderer::default().render(scene, camera(), Output::Depth).unwrap();
    let before = depth(&scene);
    mesh.set_vertices(soup(&mut rng, 50, 6.0).shape().vertices().clone()).unwrap();
    assert_ne!(depth(&scene), before);
    assert_eq!(depth(&copy), before);
}

#[test]
fn culling_whole_objects_changes_no_byte_however_the_scene_changes() {
    let mut rng = Rng::with_seed(4);
    let renderer = renderer(1 << 30);
    let meshes = [soup(&mut rng, 5, 0.0), soup(&mut rng, 9, 0.0)];
    let mut point = || [5e6 + 200.0 * rng.f64(), 4.0 * rng.f64(), 200.0 * rng.f64()];
    let mut scene = Scene::new();
    let posed = |place: usize| Object::new(&meshes[place % 2]).with_pose(Pose::from_translation(point()).unwrap());
    let keys: Vec<_> = (0..3000).map(posed).map(|object| scene.add(object)).collect();

    let mut culled_views = 0;
    for round in 0..36 {
        let eye = point();
        let unposed = match round % 3 {
            0 => camera().with_planes(None, Some(40.0)),
            1 => Camera::orthographic(24, 18, 8.0),
            _ => Camera::perspective(24, 18, 20.0).unwrap().with_lens(Lens::opencv(&[-0.1, 0.0, 0.0, 0.0]).unwrap()),
        };
        let camera = unposed.unwrap().with_pose(look_at(eye, point(), Up::Y).unwrap()).unwrap();
        let in_view = Pose::from_translation(camera.unproject([9.0, 9.0, 3.0])).unwrap();
        let shot = Shot { camera, poses: vec![(keys[round], in_view)] };
        match round {
            12 => scene.get_mut(keys[100]).unwrap().pose = in_view,
            24 => meshes[0].set_vertices(soup(&mut Rng::with_seed(5), 5, 30.0).shape().vertices().clone()).unwrap(),
            _ => {}
        }
        let everything = Options { draw_everything: true, ..Options::new(OUTPUTS) };
        let expected = renderer.render(&scene, shot.clone(), everything).unwrap();
        assert_eq!(renderer.render(&scene, shot.clone(), OUTPUTS).unwrap(), expected, "round {round}");
        let snapshot = renderer.snapshot(&scene);
        culled_views +=
            usize::from(snapshot.objects.bvh.get().is_some_and(|bvh| snapshot.seen_by(&shot, &bvh).is_some()));
    }
    assert!(culled_views > 15, "{culled_views}");
}
