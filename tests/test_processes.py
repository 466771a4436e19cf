"""Threads, forks, pickles and clusters."""

import copy
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import shapes
import zwrite as zw
from helpers import QUAD, corners, square
from PIL import Image
from shapes import scene_of

CAMERA = zw.Camera.perspective(200, 150, cam_to_world=zw.look_at([1, 1, -3], [0, 0, 0]))


def rich_scene():
    image = np.arange(48, dtype="u1").reshape(4, 4, 3) * 5
    scene = scene_of(
        square(z=1, texture=image, normal_texture=image), zw.PointCloud(corners(0), np.eye(4)[:, :3], size=5)
    )
    scene.add(
        zw.Mesh(*shapes.knot(30, 5), material=zw.Material((1, 0, 0, 0.5))), shapes.pose(scale=0.5), id=9, name="é"
    )
    scene.add_light(zw.SpotLight([0, 0, -3], [0, 0, 1], 20, texture=image, shadows=True))
    scene.ambient, scene.exposure, scene.background = 0.1, 1.5, image
    return scene


def picture(scene):
    frame = scene.render(CAMERA, ["depth", "color", "object_id"])
    return frame.depth.tobytes() + frame.color.tobytes() + frame.object_id.tobytes()


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_child_renders_that_was_forked_while_other_threads_render():
    expected, stop = picture(rich_scene()), threading.Event()

    def churn():
        while not stop.is_set():
            picture(shared[0])
            shared[0] = rich_scene()

    shared = [rich_scene()]
    with ThreadPoolExecutor(2) as pool:
        busy = [pool.submit(churn) for _ in range(2)]
        try:
            for _ in range(12):
                if (child := os.fork()) == 0:
                    try:
                        signal.alarm(60)
                        alone = zw.threads() == 1 and picture(shared[0]) == expected
                        zw.set_threads(2)
                        os._exit(0 if alone and picture(shared[0]) == expected else 1)
                    finally:
                        os._exit(2)
                assert os.waitpid(child, 0)[1] == 0
        finally:
            stop.set()
    assert [job.exception() for job in busy] == [None, None]


def test_threads_share_a_scene_that_changes_and_each_frame_is_of_one_moment():
    vertices, faces = shapes.knot()
    mesh, shapes_in_turn = zw.Mesh(vertices, faces), [vertices, vertices * 0.7]
    scene = scene_of(mesh)
    moments = [scene_of(zw.Mesh(shape, faces)).render(CAMERA).depth.tobytes() for shape in shapes_in_turn]

    def work(turn):
        mesh.set_vertices(shapes_in_turn[turn % 2])
        scene.remove(scene.add(square(z=-50)))
        return {depth.tobytes() for depth in scene.render([CAMERA] * 20).depth}

    with ThreadPoolExecutor(6) as pool:
        assert all(len(seen) == 1 and seen <= set(moments) for seen in pool.map(work, range(60)))


def test_everything_pickles_and_what_belonged_together_still_does():
    scene = rich_scene()
    thing, lens_camera = scene.objects[2], zw.Camera.perspective(9, 9, lens=zw.Lens.fisheye(0.1), far=5, name="é")
    frame = scene.render([CAMERA] * 2, ["mask", "color"])
    new_scene, new_thing, new_mesh, new_camera, new_frame = pickle.loads(
        pickle.dumps((scene, thing, thing.mesh, lens_camera, frame))
    )
    assert picture(new_scene) == picture(scene) == picture(copy.deepcopy(scene))
    assert (new_thing, new_thing.name, new_thing.mesh, new_camera) == (new_scene.objects[2], "é", new_mesh, lens_camera)
    assert (new_frame.stats, new_frame.color.tobytes()) == (frame.stats, frame.color.tobytes())
    new_mesh.set_vertices(new_mesh.vertices * 0.5)
    assert picture(new_scene) != picture(scene)
    for value in scene.lights[0], thing.mesh.materials[0], scene.objects[1].mesh, lens_camera.lens:
        again = pickle.loads(pickle.dumps(value))
        assert (type(again), repr(again)) == (type(value), repr(value))


def test_an_instanced_mesh_is_pickled_once():
    mesh = zw.Mesh(*shapes.knot())
    assert len(pickle.dumps(scene_of(*[mesh] * 100))) < 1.2 * len(pickle.dumps(mesh))


def test_a_stored_pickle_opens():
    scene = pickle.loads((Path(__file__).parent / "stored/scene-1.pickle").read_bytes())
    assert picture(scene) == picture(rich_scene())


def test_trimesh_goes_straight_in():
    trimesh = pytest.importorskip("trimesh")
    camera, image = zw.Camera.orthographic(2, 2, 2), np.arange(12, dtype="u1").reshape(2, 2, 3) * 20

    def albedo(value):
        return scene_of(value).render(camera, "albedo").albedo[..., :3]

    def quad(**looks):
        return trimesh.Trimesh(corners(), QUAD, process=False, **looks)

    assert (albedo(quad(vertex_colors=[[9, 99, 199]] * 4)) == [9, 99, 199]).all()
    assert albedo(quad(face_colors=[[255, 0, 0], [0, 9, 0]]))[[0, 1], [1, 0]].tolist() == [[255, 0, 0], [0, 9, 0]]
    assert (albedo(trimesh.PointCloud([[0, 0, 1]], [[1, 2, 3, 255]])) == [1, 2, 3]).all()
    textured = quad(
        visual=trimesh.visual.TextureVisuals([[0, 1], [1, 1], [1, 0], [0, 0]], image=Image.fromarray(image))
    )
    assert np.array_equal(albedo(textured), image)
    textured.visual.material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.fromarray(image))
    nested = trimesh.Scene()
    nested.add_geometry(textured, transform=np.diag([-1, 1, 1, 1]))
    assert np.array_equal(albedo(nested), image[:, ::-1])


def test_importing_zwrite_brings_nothing_else_in():
    script = "import sys, zwrite; print({'trimesh', 'dask', 'PIL'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_a_frame_shows_and_saves_itself(tmp_path):
    frame = rich_scene().render(CAMERA, ["depth", "color"])
    assert Image.open(io.BytesIO(frame._repr_png_())).size == (400, 150)
    for name, output in ("a.png", None), ("a.npy", None), ("b.png", "depth"), ("all", None):
        frame.save(tmp_path / name, output)
    assert np.array_equal(Image.open(tmp_path / "a.png"), frame.color)
    assert np.array_equal(np.load(tmp_path / "a.npy"), np.load(tmp_path / "all/depth.npy"))
    assert np.array_equal(Image.open(tmp_path / "b.png"), np.round(frame.depth.astype(float) * 1000))
    with pytest.raises(FileExistsError):
        frame.save(tmp_path / "all")
    with pytest.raises(ValueError, match="steps_per_unit=10000,"):
        frame.save(tmp_path / "b.png", "depth", steps_per_unit=1e5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("in_parts", [False, True])
def test_a_cluster_that_loses_a_worker_gives_the_local_depth(tmp_path, in_parts):
    distributed = pytest.importorskip("distributed")
    import zwrite.dask

    paths, whole = [tmp_path / f"{i}.ply" for i in range(3)], zw.Scene()
    for i, path in enumerate(paths):
        shapes.write_ply(path, shapes.moved(shapes.knot(), shapes.pose(turn=[i, i, 0])))
        whole.add(zw.load(path))
    cameras = zw.orbit(whole, 90, 160, 120)
    expected, options = (
        whole.render(cameras, ["depth", "object_id"]),
        {"outputs": ["depth", "object_id"], "views_per_chunk": 3},
    )
    if in_parts:
        lazy = zwrite.dask.render_parts(paths, cameras, id_offsets=[0, 1, 2], **options)
    else:
        lazy = zwrite.dask.render(whole, cameras, **options)
    whole.objects[0].mesh.set_vertices(whole.objects[0].mesh.vertices * 2)

    def dying(block, block_id=None):
        # The first worker to get halfway is killed, with the scene and the chunks that it holds.
        if block_id[0] == 15 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**settings, local_directory=tmp_path) as cluster, distributed.Client(cluster):
        assert (
            lazy["depth"].map_blocks(dying, dtype="f4", meta=np.empty((0, 0, 0), "f4")).compute().tobytes()
            == expected.depth.tobytes()
        )
        assert (lazy["object_id"][:6].compute() == expected.object_id[:6]).mean() > 0.9999
    assert (tmp_path / "killed").exists()
