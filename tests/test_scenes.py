"""Scenes, cameras and frames, as Python has them."""

import itertools

import numpy as np
import pytest
import shapes
import zwrite as zw
from helpers import QUAD, corners, square
from shapes import scene_of

CAMERA = zw.Camera.perspective(32, 24, 90)
OUTPUTS = {
    "depth": ("f4", ()),
    "distance": ("f4", ()),
    "mask": ("?", ()),
    "object_id": ("u4", ()),
    "triangle_id": ("i4", ()),
    **dict.fromkeys(["barycentric", "normal", "shading_normal", "camera_xyz", "object_xyz"], ("f4", (3,))),
    **dict.fromkeys(["albedo", "color"], ("u1", (4,))),
}


def test_every_output_has_its_type_shape_and_blank():
    scene = scene_of(square())
    for frame in scene.render(CAMERA, OUTPUTS), next(scene.stream([CAMERA], OUTPUTS)):
        for name, (dtype, channels) in OUTPUTS.items():
            image = getattr(frame, name)
            assert (image.dtype, image.shape, image.flags.writeable) == (dtype, (24, 32, *channels), True)
            assert (image[0, 0] == (-1 if name == "triangle_id" else 0)).all()
        assert (frame.stats.triangles, frame.stats.covered_pixels) == (2, 12 * 12)
    with pytest.raises(AttributeError, match="mask was not rendered"):
        _ = scene.render(CAMERA).mask


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i1", "i8", "longdouble"])
def test_arrays_of_any_type_order_and_stride_are_taken(dtype):
    vertices = np.asfortranarray(np.repeat(corners(), 2, axis=0).astype(dtype))[::2]
    faces = np.array(QUAD, dtype)[::-1][::-1]
    expected = scene_of(square()).render(CAMERA).depth
    assert np.array_equal(scene_of(zw.Mesh(vertices, faces)).render(CAMERA).depth, expected)
    assert np.array_equal(scene_of(zw.Mesh(memoryview(corners()), QUAD)).render(CAMERA).depth, expected)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: zw.Mesh(corners(), [[0, 1, 4]]), ValueError, r"faces\[0\] refers to vertex 4"),
        (lambda: zw.Mesh(corners(), [[0, 1, -1]]), ValueError, "faces holds -1"),
        (lambda: zw.Mesh(corners(), [[0, 1, 2**32]]), ValueError, "faces holds 4294967296"),
        (lambda: zw.Mesh(corners(), [[0, 1, 1.5]]), ValueError, "faces holds 1.5"),
        (lambda: zw.Mesh(corners().T, QUAD), ValueError, r"vertices must have the shape \(N, 3\), not \(3, 4\)"),
        (lambda: zw.Mesh("box.obj", QUAD), TypeError, "vertices must hold real numbers"),
        (lambda: zw.Mesh(corners(), QUAD, colors=np.ones((3, 3))), ValueError, "colors has 3"),
        (lambda: zw.Mesh(corners(), QUAD, colors=np.full((4, 3), 255.0)), ValueError, "colors holds 255"),
        (lambda: square().set_vertices(corners()[:3]), ValueError, "vertices has 3 rows"),
        (lambda: zw.Camera.perspective(0, 5), ValueError, "width and height"),
        (lambda: zw.Camera.perspective(5, 16385), ValueError, "16384"),
        (lambda: zw.Camera.perspective(-1, 5), ValueError, "width"),
        (lambda: zw.Camera.perspective(5.5, 5), TypeError, "width"),
        (lambda: zw.Camera.perspective(5, 5, near=0), ValueError, "near"),
        (lambda: zw.Camera.perspective(5, 5, near=2, far=1), ValueError, "far"),
        (lambda: zw.Camera.perspective(5, 5, axes="blender"), ValueError, "axes must be one of opencv, opengl"),
        (lambda: zw.Camera.perspective(5, 5, cam_to_world=np.diag([1, 1, -1, 1])), ValueError, "cam_to_world.*mirrors"),
        (lambda: zw.Camera.from_intrinsics(np.diag([1, 0, 1]), 5, 5), ValueError, "K is singular"),
        (lambda: zw.Camera.from_intrinsics([[9, 0, 0], [0, 9, 0], [2, 2, 1]], 5, 5), ValueError, "transposed"),
        (lambda: zw.look_at([0, 1, 0], [0, 0, 0], [0, 1, 0]), ValueError, "up"),
        (lambda: zw.Scene().add(square(), np.diag([1, 0, 1, 1])), ValueError, "pose is singular"),
        (lambda: zw.Scene().add(square(), shapes.pose([1, 2, 3]).T), ValueError, "transposed"),
        (lambda: zw.Scene().add(square(), id=0), ValueError, "id"),
        (lambda: zw.Scene().add(corners()), TypeError, "mesh must be"),
        (lambda: zw.Scene().render(CAMERA, ["dept"]), ValueError, "outputs must be one of depth"),
        (lambda: zw.Scene().render(CAMERA, antialias=3), ValueError, "antialias"),
        (lambda: zw.Scene().render(CAMERA, backdrop_depth=np.ones((32, 24))), ValueError, "backdrop_depth is 24x32"),
        (lambda: zw.Scene().render(CAMERA, shadow=True), TypeError, "shadow"),
        (lambda: zw.Scene().render([CAMERA, CAMERA.resized(5, 5)]), ValueError, "of one size"),
        (lambda: zw.orbit(zw.Scene(), 1, 5, 5), ValueError, "no visible"),
        (lambda: zw.DirectionalLight([0, 0, 0]), ValueError, "direction is zero"),
        (lambda: zw.PointLight([0, np.nan, 0]), ValueError, "position"),
        (lambda: zw.PointLight([0, 0, 0], np.inf), ValueError, "intensity"),
        (lambda: zw.Lens.opencv([0.1] * 6), ValueError, "coefficients"),
        (lambda: zw.set_threads(0), ValueError, "thread count"),
        (lambda: zw.load("no such file.ply"), FileNotFoundError, "no such file.ply"),
    ],
)
def test_bad_input_is_named(make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_what_is_read_from_a_scene_cannot_be_changed_in_vain():
    scene = scene_of(square())
    thing = scene.objects[0]
    for array in thing.pose, thing.mesh.vertices, thing.mesh.faces, scene.bounds, CAMERA.K, CAMERA.cam_to_world:
        with pytest.raises(ValueError, match="read-only"):
            array[0, 0] = 1


def test_objects_have_ids_in_order_and_can_be_moved_hidden_and_removed():
    scene, mesh = zw.Scene(), square()
    first, chosen, third, fourth = scene.add(mesh), scene.add(mesh, id=4), scene.add(mesh), scene.add(mesh)
    assert [thing.id for thing in scene.objects] == [1, 4, 3, 5]
    assert first.mesh is mesh

    def middle():
        frame = scene.render(CAMERA, ["object_id", "depth"])
        return frame.object_id[12, 16], frame.depth[12, 16]

    assert middle() == (1, 2)
    first.visible = False
    assert (middle(), scene.triangle_count) == ((4, 2), 6)
    scene.remove(chosen)
    assert middle() == (3, 2)
    fourth.pose, fourth.id = shapes.pose([0, 0, -1]), 2**32 - 1
    assert (middle(), scene.objects) == ((2**32 - 1, 1), [first, third, fourth])
    with pytest.raises(ValueError, match="removed"):
        _ = chosen.pose


def test_bounds_are_tight_and_leave_out_stray_vertices():
    vertices, faces = shapes.knot(40, 6)
    scene, poses = zw.Scene(), [shapes.pose([i, 5e6, 0], [i, 1, 2]) for i in range(3)]
    for pose in poses:
        scene.add(zw.Mesh(np.vstack([vertices, [99, 99, 99]]), faces), pose)
    points = np.vstack([shapes.moved((vertices, faces), pose)[0] for pose in poses])
    assert np.allclose(scene.bounds, [points.min(0), points.max(0)], rtol=0, atol=1e-8)


def test_a_scene_added_to_another_is_one_object_with_its_triangles_in_order():
    inner, outer = scene_of(square(x=-1.1, half=0.5)), zw.Scene()
    inner.add(square(x=-1.1, half=0.5), np.diag([-1, 1, 1, 1]))
    outer.add(inner, shapes.pose([0, 0, 1]), id=7)
    frame = outer.render(CAMERA, ["object_id", "triangle_id", "depth"], cull="back")
    assert (set(frame.object_id.flat), set(frame.depth.flat)) == ({0, 7}, {0, 3})
    assert (set(frame.triangle_id[:, :16].flat), set(frame.triangle_id[:, 16:].flat)) == ({-1, 0, 1}, {-1, 2, 3})


def test_other_conventions_go_in_and_opencvs_come_out():
    K, pose = np.array([[50, 2, 16], [0, 40, 12], [0, 0, 1]]), shapes.pose([1, 2, 3], [0.1, 0.2, 0.3])
    opengl = pose @ np.diag([1, -1, -1, 1])
    camera = zw.Camera.from_intrinsics(
        K, 32, 24, world_to_cam=np.linalg.inv(opengl), axes="opengl", pixel_origin="corner"
    )
    assert np.allclose(camera.cam_to_world, pose)
    assert np.array_equal(camera.K, [[50, 2, 15.5], [0, 40, 11.5], [0, 0, 1]])
    assert np.allclose(camera.project(pose[:3] @ [0.2, 0.4, 2, 1]), [15.5 + 5 + 0.4, 11.5 + 8, 2])
    assert np.allclose(zw.look_at([0, 0, 5], [0, 0, 0], [0, 1, 0]), shapes.pose([0, 0, 5], [np.pi, 0, 0]))


@pytest.mark.parametrize("make", [zw.Camera.perspective, zw.Camera.orthographic])
def test_unproject_undoes_project(make):
    scene = scene_of(zw.Mesh(*shapes.knot()))
    camera = make(40, 30, cam_to_world=zw.look_at([1, 1, 3], [0, 0, 0]))
    frame = scene.render(camera, ["depth", "distance", "mask", "object_xyz"])
    for points in camera.unproject(frame.depth), camera.unproject(distance=frame.distance):
        assert np.allclose(points[frame.mask], frame.object_xyz[frame.mask], atol=3e-4)
        assert np.isnan(points[~frame.mask]).all()
    projected = camera.project(camera.unproject(frame.depth)[frame.mask])
    assert np.allclose(projected, np.c_[np.argwhere(frame.mask)[:, ::-1], frame.depth[frame.mask]])
    assert np.allclose(camera.project(camera.unproject(projected)), projected)


def test_batches_and_streams_equal_single_views():
    scene = scene_of(zw.Mesh(*shapes.knot(40, 6)), square(z=0, half=0.3))
    thing, cameras = scene.objects[0], zw.orbit(scene, 40, 33, 21)
    stack = np.stack([shapes.pose(turn=[i, 0, 0]) for i in range(40)])
    names = ["depth", "mask", "color"]
    batch, one_camera = (
        scene.render(cameras, names, poses={thing: stack}),
        scene.render(cameras[0], poses={thing: stack}),
    )
    for i, streamed in enumerate(scene.stream(cameras, names, poses={thing: stack})):
        thing.pose = stack[i]
        single = scene.render(cameras[i], names)
        for name in names:
            assert np.array_equal(getattr(batch, name)[i], getattr(single, name))
            assert np.array_equal(getattr(streamed, name), getattr(batch[i], name))
        assert np.array_equal(one_camera.depth[i], scene.render(cameras[0]).depth)
    with pytest.raises(ValueError, match="40 poses"):
        scene.render(cameras[:3], poses={thing: stack})


def test_one_pose_holds_in_every_view_and_adds_no_axis():
    scene = scene_of(square(x=-1), square(x=1))
    left, right = scene.objects
    back = np.asfortranarray(shapes.pose((0, 0, 1)), "f4")
    assert set(np.unique(scene.render(CAMERA, poses={left: back}).depth)) == {0, 2, 3}
    assert scene.render(CAMERA, poses={left: back}).depth.shape == (24, 32)
    stack = [shapes.pose((0, 0, z)) for z in (2, 6)]
    batch = scene.render(CAMERA, poses={left: back, right: stack})
    assert [set(np.unique(depth)) for depth in batch.depth] == [{0, 3, 4}, {0, 3, 8}]
    with pytest.raises(ValueError, match=r"poses\[1\]: the pose is singular"):
        scene.render(CAMERA, poses={left: [np.eye(4), np.diag([1, 1, 0, 1])]})


def test_a_preview_needs_depth(tmp_path):
    with pytest.raises(ValueError, match="depth was not rendered"):
        scene_of(square()).render(CAMERA, "mask").save(tmp_path / "preview.png", "preview")


def test_a_stream_takes_any_sizes_and_an_endless_generator():
    scene = scene_of(square())
    stream = scene.stream(CAMERA.resized(side, 9) for side in itertools.count(5))
    scene.objects[0].visible = False
    assert [(frame.depth.shape[1], frame.depth.max()) for frame in itertools.islice(stream, 3)] == [
        (5, 2),
        (6, 2),
        (7, 2),
    ]
    with pytest.raises(TypeError, match="each camera"):
        list(scene.stream(iter([CAMERA, None])))


def test_out_is_written_in_place_and_checked():
    frame = scene_of(square(half=9)).render(CAMERA, ["depth", "mask"])
    depth, scene = frame.depth, scene_of(square(z=3))
    assert scene.render(CAMERA, ["mask", "depth"], out=frame) is frame
    assert np.array_equal(depth, scene.render(CAMERA).depth)
    with pytest.raises(ValueError, match="out holds depth, mask"):
        scene.render(CAMERA, out=frame)
    with pytest.raises(ValueError, match=r"out\.depth has the shape"):
        scene.render([CAMERA], ["depth", "mask"], out=frame)


def test_culling_by_material_spares_double_sided_ones():
    backs = [zw.Mesh(corners(z), np.flip(QUAD, 1), material=zw.Material(double_sided=z == 3)) for z in (2, 3)]
    scene = scene_of(*backs, square(z=4, double_sided=False))
    depths = [scene.render(CAMERA, cull=cull).depth[12, 16] for cull in (None, "material", "back", "front")]
    assert depths == [2, 3, 4, 2]


def test_parts_composite_into_exactly_the_whole():
    rng, names = np.random.default_rng(1), ["depth", "object_id", "triangle_id", "normal", "albedo"]
    whole, parts, mesh = zw.Scene(), [zw.Scene() for _ in range(3)], zw.Mesh(*shapes.knot(40, 6))
    for i in range(9):
        pose = shapes.pose(rng.normal(size=3) / 2, rng.normal(size=3))
        parts[i % 3].add(mesh, pose, id=whole.add(mesh, pose).id)
    cameras = zw.orbit(whole, 2, 120, 90)
    merged, expected = zw.composite([part.render(cameras, names) for part in parts]), whole.render(cameras, names)
    assert all(np.array_equal(getattr(merged, name), getattr(expected, name)) for name in names)


def test_composite_keeps_the_earlier_frame_at_a_tie_and_refuses_colliding_ids():
    frames = [scene_of(square(x=x)).render(CAMERA, ["depth", "object_id"]) for x in (0, 1)]
    with pytest.raises(ValueError, match="both show object ID 1"):
        zw.composite(frames)
    assert list(zw.composite(frames, id_offsets=[0, 10]).object_id[12, 8:30:4]) == [0, 1, 1, 1, 11, 0]
    with pytest.raises(ValueError, match="one size"):
        zw.composite([frames[0], zw.Frame(depth=np.ones((2, 2)), object_id=np.ones((2, 2)))])


def test_a_backdrop_hides_what_is_not_nearer_and_zero_is_no_reading():
    scene = scene_of(zw.Mesh(*shapes.moved(shapes.sphere(), shapes.pose([0, 0, 2]))))
    depth = scene.render(CAMERA).depth
    sensor = depth.copy()
    sensor[:8], sensor[8:12] = 0, np.nextafter(depth[8:12], np.inf)
    frame = scene.render(CAMERA, ["depth", "color"], backdrop_depth=sensor, antialias=1)
    assert np.array_equal(frame.depth[:12], depth[:12])
    assert not frame.depth[12:].any()
    assert np.array_equal(frame.color[..., 3] > 0, frame.depth > 0)


def test_points_are_sized_depth_tested_squares_with_ids():
    points, colors = (
        [[0, 0, 2], [0, 0, 4], [1, 0, 2], [0, 0, -1]],
        np.array([[255, 0, 0], [0, 128, 0], [1, 2, 3], [0] * 3]),
    )
    camera = zw.Camera.from_intrinsics([[20, 0, 10], [0, 20, 10], [0, 0, 1]], 32, 21)
    frame = scene_of(zw.PointCloud(points, colors, size=3)).render(
        camera, ["depth", "triangle_id", "color"], antialias=1
    )
    assert [(frame.triangle_id == point).sum() for point in range(4)] == [9, 0, 9, 0]
    assert (list(frame.color[9, 21]), frame.depth[11, 11]) == ([1, 2, 3, 255], 2)
    far = scene_of(zw.PointCloud(points, world_size=0.9)).render(camera, ["triangle_id"], layer=1).triangle_id
    assert ((far == 1).sum(), (far >= 0).sum()) == (25, 25)


@pytest.mark.parametrize(
    ("mesh", "keywords", "words"),
    [
        (square(z=-3), {}, "behind the camera.*OpenGL's axes"),
        (square(x=30), {}, "out of view"),
        (square(z=900, half=0.1), {}, "thousand times too small"),
        (square(), {"far": 1}, "beyond far"),
    ],
)
def test_an_empty_frame_explains_itself_once(mesh, keywords, words):
    scene, camera = scene_of(mesh), zw.Camera.perspective(32, 24, **keywords)
    with pytest.warns(zw.ZwriteWarning, match=words):
        scene.render(camera)
    assert not scene.render(camera).depth.any()


def test_instance_masks_count_what_is_hidden_and_what_is_outside():
    camera = zw.Camera.from_intrinsics([[10, 0, -0.5], [0, 10, -0.5], [0, 0, 1]], 30, 20)
    scene = scene_of(square(2, 1, 0, 2), square(1, 0.2, 0.2, 1), square(-5))
    behind, front, unseen = scene.instance_masks(camera)
    assert (behind.px_count_all, behind.px_count_valid, behind.px_count_visib, behind.visib_fract) == (
        100,
        50,
        34,
        0.34,
    )
    assert (behind.bbox_obj, behind.bbox_visib, unseen.bbox_obj) == ((-5, 5, 9, 9), (0, 5, 4, 9), (-1,) * 4)
    assert np.array_equal(scene.render(camera, "object_id").object_id[behind.slices] == 1, behind.mask_visib)
    assert (front.object, front.mask.shape) == (scene.objects[1], (4, 4))
    sensor = np.zeros((20, 30))
    sensor[:, :2], sensor[:, 2:4] = 1.5, 1.95
    behind = scene.instance_masks(camera, sensor, delta=0.1)[0]
    assert (behind.px_count_valid, behind.px_count_visib) == (40, 30)


@pytest.mark.parametrize("metre", [0.001, 1, 1000])
def test_a_sensor_needs_a_delta_in_the_scenes_own_unit(metre):
    scene = scene_of(square(2 * metre, 0.2 * metre))
    wall = np.full((24, 32), 0.5 * metre)
    with pytest.raises(TypeError, match="needs delta"):
        scene.instance_masks(CAMERA, wall)
    shares = [
        scene.instance_masks(CAMERA, sensor, delta=0.015 * metre)[0].visib_fract for sensor in (wall, wall * 3.99)
    ]
    assert shares == [0, 1]


def test_a_lens_that_sees_backwards_composites_and_takes_backdrops():
    camera = zw.Camera.from_intrinsics([[20, 0, 40], [0, 20, 40], [0, 0, 1]], 81, 81, lens=zw.Lens.fisheye())
    outer, inner = (scene_of(zw.Mesh(*shapes.sphere(radius))) for radius in (3, 2))
    # Rays are placed to 1/256 pixel, so the exact depth is asked of a flat patch and not of the sphere's own corner.
    inner.add(zw.Mesh([[-0.1, -0.1, 1.99], [0.1, -0.1, 1.99], [0, 0.1, 1.99]], [[0, 1, 2]]))
    frame = zw.composite([outer.render(camera), inner.render(camera)])
    assert (frame.depth[0, 0], frame.depth[40, 40]) == (0, pytest.approx(1.99))
    assert np.allclose(frame.distance, 2, rtol=0.01)
    assert not outer.render(camera, "mask", backdrop_distance=2.5).mask.any()
    assert list(outer.render(camera, "mask", backdrop_depth=2.5).mask[[0, 40], 40]) == [True, False]
