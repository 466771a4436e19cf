"""zwrite.mujoco, with no OpenGL."""

import copy
import gc
import hashlib
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mujoco
import numpy as np
import pytest
import zwrite.mujoco
from mujoco_scenes import CASES, HILLS, KNOTS, Case, meshes, numbers, posed
from zwrite.mujoco import Renderer, render

GL_BGR = 0x80E0
OUTPUTS = ["color", "depth", "segmentation"]


def picture(renderer, data, camera="front", option=None):
    """MuJoCo moves an endless floor under the last camera, so a second update is needed to forget that."""
    renderer.update_scene(data, camera)
    renderer.update_scene(data, camera, option)
    return renderer.render()


def test_depth_and_labels_of_a_tilted_floor_are_analytic():
    model = mujoco.MjModel.from_xml_string(
        """<mujoco><statistic extent="1"/><worldbody><geom size=".01" pos="0 0 -5"/><geom type="plane" size="0 0 1"/>
        <camera pos="0 0 2" euler="80 0 0" fovy="60"/></worldbody></mujoco>"""
    )
    images = render(model, posed(model), 0, 40, 30, OUTPUTS)
    upwards = (14.5 - np.arange(30)) / 15 * np.tan(np.radians(30))
    sinking = np.cos(np.radians(80)) - upwards * np.sin(np.radians(80))
    far = model.vis.map.zfar
    depth = np.where(sinking > 2 / far, 2 / sinking, far)
    np.testing.assert_allclose(images["depth"][0, 0], np.tile(depth[:, None], 40), rtol=1e-5)
    labels = np.where((depth < far)[:, None], [1, mujoco.mjtObj.mjOBJ_GEOM.value], -1)
    assert (images["segmentation"][0, 0] == labels[:, None]).all()


@pytest.mark.parametrize("name", ["primitives", "transparent", "cloth", "skin", "tendon", "mirror box"])
def test_a_batch_has_the_renderers_images(name):
    model = CASES[name].model()
    worlds = [posed(model, turn) for turn in (0, 0.3, -0.2)]
    batch = render(model, worlds, ["front", -1], 50, 37, OUTPUTS)
    assert [batch[output].shape[:4] for output in OUTPUTS] == [(3, 2, 37, 50)] * 3
    with Renderer(model, 37, 50) as renderer:
        for output, enable in zip(
            OUTPUTS, [None, renderer.enable_depth_rendering, renderer.enable_segmentation_rendering], strict=True
        ):
            if enable:
                enable()
            for world, camera in np.ndindex(3, 2):
                expected = picture(renderer, worlds[world], ["front", -1][camera])
                np.testing.assert_array_equal(batch[output][world, camera], expected)
    assert not np.array_equal(batch["color"][0], batch["color"][1])


def test_a_batchs_flags_last_for_one_call():
    model = CASES["primitives"].model()
    before, without, after = (
        render(model, posed(model), "front", 60, 40, flags=flags)["color"].astype(int)
        for flags in (None, {mujoco.mjtRndFlag.mjRND_REFLECTION: False}, None)
    )
    assert (before == after).all()
    assert (without <= before).all()
    assert (without < before).mean() > 0.02


def test_a_batch_makes_room_for_every_geom():
    model = Case(
        '<replicate count="48" offset=".01 0 0"><body><freejoint/><geom size=".3" pos="0 0 1"/></body></replicate>'
    ).model()
    option = mujoco.MjvOption()
    option.flags[mujoco.mjtVisFlag.mjVIS_CONTACTPOINT] = option.flags[mujoco.mjtVisFlag.mjVIS_CONTACTFORCE] = 1
    with Renderer(model, 24, 32) as renderer:
        expected = picture(renderer, posed(model), option=option)
        assert renderer.scene.ngeom > 1100
        assert (render(model, posed(model), "front", 32, 24, scene_option=option)["color"] == expected).all()


def digest():
    total = hashlib.sha256()
    for name in "texture cube", "textured meshes", "fog", "haze", "mirror box", "orthographic", "flex edges":
        model = CASES[name].model()
        with Renderer(model, 110, 150) as renderer:
            CASES[name].update(renderer, posed(model))
            total.update(renderer.render().tobytes())
    return total.hexdigest()


@pytest.mark.parametrize(("threads", "simd"), [("1", "scalar"), ("3", "sse4"), ("16", "avx2")])
def test_the_bytes_are_the_same_on_any_threads_and_instruction_set(threads, simd):
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"ZWRITE_THREADS": threads, "ZWRITE_SIMD": simd, "PYTHONPATH": paths}
    printed = subprocess.check_output(
        [sys.executable, "-c", "import test_mujoco as t; print(t.digest())"], env=environment
    )
    assert printed.decode().strip() == digest()


def test_renderers_work_side_by_side_in_threads():
    model = CASES["meshes"].model()

    def draw(turn):
        with Renderer(model, 40, 50) as renderer:
            return picture(renderer, posed(model, turn)), render(model, posed(model, turn), "front", 50, 40)["color"][
                0, 0
            ]

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(draw, range(8))), list(map(draw, range(8))))


CHANGES = {
    "colour": lambda model: model.mat_rgba.__imul__([0.5, 1, 0.7, 1]),
    "light": lambda model: model.light_pos.__iadd__(0.4),
    "camera": lambda model: model.cam_fovy.__imul__(1.2),
    "size": lambda model: model.geom("floor").size.put([0, 1], 0.9),
    "texels": lambda model: np.subtract(255, model.tex_data, out=model.tex_data),
    "repeat": lambda model: model.mat_texrepeat.__imul__(2),
    "texture": lambda model: model.mat_texid.__setitem__(model.mat("floor").id, model.mat_texid[model.mat("flat").id]),
    "vertices": lambda model: model.mesh_vert.__imul__(0.8),
    "heights": lambda model: np.subtract(1, model.hfield_data, out=model.hfield_data),
    "height field's size": lambda model: model.hfield_size.__imul__(0.7),
    "quality": lambda model: setattr(model.vis.quality, "offsamples", 0),
    "haze": lambda model: model.vis.rgba.haze.put([0, 1], 0),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_the_model_shows_in_the_next_frame(change):
    world = meshes('material="flat"') + '<geom type="hfield" hfield="hills" pos="0 .8 .1"/>'
    hills = f'<hfield name="hills" nrow="9" ncol="12" size=".8 .6 .3 .05" elevation="{numbers(HILLS)}"/>'
    model = Case(world, KNOTS + hills, camera='fovy="60"').model()
    with Renderer(model, 60, 80) as renderer:
        before = picture(renderer, posed(model))
        render(model, posed(model), "front", 80, 60)
        CHANGES[change](model)
        after = picture(renderer, posed(model))
    assert (before != after).any()
    assert (after == picture(Renderer(copy.copy(model), 60, 80), posed(model))).all()
    assert (after == render(model, posed(model), "front", 80, 60)["color"]).all()


def test_a_change_to_a_few_texels_shows_after_an_upload():
    model = CASES["texture flat"].model()
    data, texture = posed(model), model.tex("stripes")
    with Renderer(model, 120, 160) as renderer:
        before = picture(renderer, data)
        render(model, data, "front", 160, 120)
        texture.data[8, 8:11] = 0
        zwrite.mujoco.mjr_uploadTexture(model, renderer, texture.id)
        after = picture(renderer, data)
    assert (before != after).any()
    assert (after == render(model, data, "front", 160, 120, reload=True)["color"]).all()


def test_nothing_keeps_a_model_alive():
    model = CASES["meshes"].model()
    render(model, posed(model), "front", 8, 8)
    picture(Renderer(model, 8, 8), posed(model))
    gone = weakref.ref(model)
    del model
    gc.collect()
    assert gone() is None


def test_a_diverged_body_is_left_out():
    model = CASES["primitives"].model()
    data = posed(model)
    data.geom_xpos[1:3] = np.nan
    data.geom_xmat[3] = np.inf
    data.geom_xpos[4] = 1e30
    assert set(render(model, data, "front", 60, 40, OUTPUTS)["segmentation"][..., 0].flat) == {0, 5}


def test_out_may_have_any_type_and_strides():
    model = CASES["primitives"].model()
    with Renderer(model, 20, 30) as renderer:
        expected = picture(renderer, posed(model))
        for out in np.zeros((20, 30, 3), np.uint8), np.zeros((20, 30, 4), np.uint8)[..., :3], np.zeros((20, 30, 3)):
            assert renderer.render(out=out) is out
            assert (out == expected).all()
        with pytest.raises(ValueError, match=r"shape \(20, 30, 3\)"):
            renderer.render(out=np.zeros((30, 20, 3), np.uint8))


def test_the_contexts_buffers_hold_the_renderers_last_frame():
    model = CASES["primitives"].model()
    color, depth = np.zeros((20, 30, 3), np.uint8), np.zeros((20, 30), np.float32)
    with Renderer(model, 20, 30) as renderer:
        expected = picture(renderer, posed(model))
        renderer._gl_context.make_current()
        renderer._mjr_context.readPixelFormat = GL_BGR
        zwrite.mujoco._context.mjr_readPixels(color, depth, renderer._rect, renderer._mjr_context)
    assert (color[::-1, :, ::-1] == expected).all()
    assert (depth[0] > depth[-1]).all()


def test_mistakes_are_named():
    model = CASES["meshes"].model()
    data = posed(model)
    closed = Renderer(model)
    closed.close()
    other = Renderer(CASES["primitives"].model())
    mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, mujoco.MjvCamera(), 7, other.scene)
    for call, kind, message in [
        (lambda: Renderer(model, 10, 641), ValueError, "offwidth"),
        (lambda: Renderer(data), TypeError, "MjModel, not mujoco.*MjData"),
        (lambda: render(model, data, "back"), ValueError, '"back" does not exist'),
        (lambda: render(model, data, 1), ValueError, "out of range"),
        (lambda: render(model, data, outputs="normal"), ValueError, "no output 'normal'"),
        (lambda: render(model, data, width=0), ValueError, "width"),
        (lambda: render(model, posed(CASES["rope"].model())), ValueError, "another model"),
        (lambda: render(model, data, None), TypeError, "a camera must be a name"),
        (lambda: render(model, [data, None]), TypeError, "each world must be a mujoco.MjData"),
        (lambda: render(model, data, flags={mujoco.mjtVisFlag.mjVIS_TEXTURE: True}), TypeError, "mjtRndFlag"),
        (closed.render, RuntimeError, "after close"),
        (other.render, ValueError, "the same model"),
    ]:
        with pytest.raises(kind, match=message):
            call()


@pytest.mark.parametrize("version", ["3.2.7", "4.3.0"])
def test_an_unknown_version_is_refused(monkeypatch, version):
    monkeypatch.setattr(mujoco, "__version__", version)
    with pytest.raises(RuntimeError, match=rf"MuJoCo {version}: zwrite knows 3\.3 to 4\.2"):
        Renderer(CASES["primitives"].model())
