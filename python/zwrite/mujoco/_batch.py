"""Many worlds and cameras in one call."""

import copy
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from ._assets import Assets, check_type
from ._renderer import OUTPUTS, draw, find_camera

_LONGEST_SIDE = 16384
# The room that a scene starts with for tendons and decorations.
_SPARE_GEOMS = 1000
# What the last call for each model has left for the next. A call takes it out, so threads never share a scene.
_kept: "weakref.WeakKeyDictionary[Any, tuple[Assets, Any]]" = weakref.WeakKeyDictionary()


def render(
    model: Any,
    data: Any,
    cameras: Any = -1,
    width: int = 320,
    height: int = 240,
    outputs: str | Iterable[str] = "color",
    *,
    scene_option: Any = None,
    flags: Mapping[Any, bool] | None = None,
    reload: bool = False,
) -> dict[str, NDArray[Any]]:
    """Draw each MjData of one model from each camera, and give each output as (worlds, cameras, H, W, ...).

    The images are those that Renderer gives. outputs are any of "color", "depth" and "segmentation", which come from
    one pass. A camera is a name, a number or an MjvCamera. flags turns members of mjtRndFlag on or off. With reload,
    all the model's meshes and textures are read again, which shows even the smallest change to one.
    """
    check_type("model", model, mujoco.MjModel)
    worlds = list(data) if isinstance(data, Iterable) else [data]
    for world in worlds:
        check_type("each world", world, mujoco.MjData)
        if world.model.nbuffer != model.nbuffer:
            raise ValueError("one of the worlds is the MjData of another model")
    for flag in flags or {}:
        check_type("each key of flags", flag, mujoco.mjtRndFlag)
    if not (0 < width <= _LONGEST_SIDE and 0 < height <= _LONGEST_SIDE):
        raise ValueError(f"width and height must be from 1 to {_LONGEST_SIDE}, not {width} and {height}")
    names = [outputs] if isinstance(outputs, str) else list(outputs)
    for name in names:
        if name not in OUTPUTS:
            raise ValueError(f"there is no output {name!r}, only {', '.join(map(repr, OUTPUTS))}")
    kept = _kept.pop(model, None)
    if kept is None or reload:
        kept = Assets(model), mujoco.MjvScene(model, _SPARE_GEOMS + model.ngeom + model.nsite)
    assets, scene = kept
    try:
        is_list = isinstance(cameras, Iterable) and not isinstance(cameras, str)
        # MuJoCo writes to a tracking camera, so the caller's own are left alone.
        found = [copy.copy(find_camera(model, camera)) for camera in (cameras if is_list else [cameras])]
        option = scene_option or mujoco.MjvOption()
        chosen_flags = np.array([int(row[1]) for row in mujoco.mjRNDSTRING], np.uint8)
        for flag, is_set in (flags or {}).items():
            chosen_flags[int(flag)] = is_set
        look = assets.refresh(model)
        views = []
        for world in worlds:
            for camera in found:
                scene = _updated(scene, model, world, option, camera)
                scene.flags[:] = chosen_flags
                views.append(assets.capture(scene, look, (width, height), labels_only="color" not in names))
    finally:
        _kept[model] = assets, scene
    shape = len(worlds), len(found), height, width
    images: dict[str, NDArray[Any]] = {name: np.empty(shape + OUTPUTS[name][0], OUTPUTS[name][1]) for name in names}
    draw(views, images)
    return images


def _updated(scene: Any, model: Any, data: Any, option: Any, camera: Any) -> Any:
    """Give the scene posed as data has it, or a larger one if it has no room for every geom."""
    while True:
        # MuJoCo moves an endless floor under the scene's last camera, which would be that of another view.
        mujoco.mjv_updateCamera(model, data, camera, scene)
        mujoco.mjv_updateScene(model, data, option, None, camera, mujoco.mjtCatBit.mjCAT_ALL, scene)
        if scene.ngeom < scene.maxgeom:
            return scene
        scene = mujoco.MjvScene(model, 4 * scene.maxgeom)
