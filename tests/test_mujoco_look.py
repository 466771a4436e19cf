"""zwrite's pictures of MuJoCo's scenes, against those of MuJoCo's own renderer on Mesa."""

import importlib
import inspect
from importlib.resources import files

import mujoco
import numpy as np
import pytest
import zwrite.mujoco
from helpers import lacking
from mujoco_scenes import CASES, posed

WIDTH, HEIGHT = 200, 150


@pytest.fixture
def opengl(monkeypatch):
    """Gives MuJoCo's renderer Mesa's contexts, and makes one current."""
    try:
        kind = importlib.import_module("mujoco.egl").GLContext
        context = kind(WIDTH, HEIGHT)
    except Exception as error:
        lacking(f"Mesa's EGL: {error}")
    monkeypatch.setattr(inspect.getmodule(mujoco.Renderer).gl_context, "GLContext", kind, raising=False)
    context.make_current()
    yield
    context.free()


def images(kind, model, update, size=(HEIGHT, WIDTH)):
    with kind(model, *size) as renderer:
        update(renderer)
        color = renderer.render()
        renderer.enable_depth_rendering()
        depth = renderer.render()
        renderer.enable_segmentation_rendering()
        return color, depth, renderer.render()


def assert_alike(ours, theirs, mean_steps=1.0, share_off=0.02):
    """Colours are alike if they differ by little on average, and few differ by more than 16 steps."""
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    steps = np.abs(ours.astype(int) - theirs)
    assert theirs.any()
    assert steps.mean() <= mean_steps
    assert (steps.max(-1) > 16).mean() <= share_off


def assert_same_images(model, update, size=(HEIGHT, WIDTH)):
    color, depth, labels = images(zwrite.mujoco.Renderer, model, update, size)
    their_color, their_depth, their_labels = images(mujoco.Renderer, model, update, size)
    assert_alike(color, their_color)
    assert (depth.dtype, labels.dtype) == (their_depth.dtype, their_labels.dtype)
    assert np.isclose(depth, their_depth, rtol=2e-3).mean() > 0.999
    assert (labels == their_labels).mean() > 0.999


@pytest.mark.parametrize("name", CASES)
def test_each_part_of_the_look(opengl, name):
    model = CASES[name].model()
    assert_same_images(model, lambda renderer: CASES[name].update(renderer, posed(model)))


@pytest.mark.parametrize(
    ("package", "path"),
    [
        ("dm_control", "suite/walker.xml"),
        ("dm_control", "suite/fish.xml"),
        ("dm_control", "suite/manipulator.xml"),
        ("gymnasium", "envs/mujoco/assets/ant.xml"),
    ],
)
def test_other_peoples_models(opengl, package, path):
    model = mujoco.MjModel.from_xml_path(str(files(package) / path))
    assert_same_images(model, lambda renderer: renderer.update_scene(posed(model), 0), size=(84, 84))


def test_geoms_that_a_program_adds(opengl):
    def update(renderer):
        renderer.update_scene(posed(model), "front")
        scene = renderer.scene
        kinds = "ARROW", "ARROW1", "ARROW2", "CAPSULE", "LINE", "TRIANGLE", "LINEBOX", "PLANE"
        for place, kind in enumerate(kinds):
            sizes = [0.04, 0.04, 0.5] if place < 4 else [2, 2, 0.5] if kind == "LINE" else [0.1, 0.2, 0.1]
            geom = scene.geoms[scene.ngeom]
            kind = getattr(mujoco.mjtGeom, f"mjGEOM_{kind}")
            mujoco.mjv_initGeom(
                geom, kind, sizes, [place / 4 - 0.8, -0.6, 0.5], np.eye(3).ravel(), [1, place / 8, 0, 1]
            )
            scene.ngeom += 1

    model = CASES["primitives"].model()
    pictures = []
    for kind in zwrite.mujoco.Renderer, mujoco.Renderer:
        with kind(model, HEIGHT, WIDTH) as renderer:
            update(renderer)
            pictures.append(renderer.render())
    assert_alike(*pictures)


@pytest.mark.parametrize("setting", ["one sample", "stereo", "frame", "transform", "rectangle", "depth direction"])
def test_the_mjr_functions(opengl, setting):
    def buffers(calls):
        context = calls.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        calls.mjr_resizeOffscreen(WIDTH, HEIGHT, context)
        calls.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        whole = calls.mjr_maxViewport(context)
        calls.mjr_render(whole, scene, context)
        if setting == "rectangle":
            calls.mjr_render(mujoco.MjrRect(150, 20, 80, 60), scene, context)
            calls.mjr_rectangle(mujoco.MjrRect(10, 90, 70, 40), 1, 0.5, 0, 0.6)
        if setting == "depth direction":
            context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        color, depth = np.zeros((HEIGHT, WIDTH, 3), np.uint8), np.zeros((HEIGHT, WIDTH), np.float32)
        calls.mjr_readPixels(color, depth, whole, context)
        context.free()
        return color, depth

    model = CASES["transparent"].model()
    model.vis.quality.offsamples = 0 if setting == "one sample" else 4
    # Once the scene is scaled, Mesa speckles the floor with its own shadow from the sun.
    model.light_castshadow[1] = False
    scene = mujoco.MjvScene(model, 100)
    if setting == "transform":
        scene.enabletransform, scene.scale = 1, 0.7
        scene.translate, scene.rotate = [0.1, 0.2, 0.1], [0.99, 0, 0, 0.141]
    camera = mujoco.MjvCamera()
    camera.distance, camera.elevation = 2.5, -20
    mujoco.mjv_updateScene(model, posed(model), mujoco.MjvOption(), None, camera, mujoco.mjtCatBit.mjCAT_ALL, scene)
    if setting == "transform":
        scene.enabletransform = 1
    if setting == "stereo":
        scene.stereo = mujoco.mjtStereo.mjSTEREO_SIDEBYSIDE
    if setting == "frame":
        scene.framewidth, scene.framergb = 3, [1, 0.5, 0]
    (color, depth), (their_color, their_depth) = buffers(zwrite.mujoco._context), buffers(mujoco)
    assert_alike(color, their_color)
    nearness, their_nearness = (depth, their_depth) if setting == "depth direction" else (1 - depth, 1 - their_depth)
    assert np.isclose(nearness, their_nearness, rtol=5e-3, atol=1e-6).mean() > 0.99
