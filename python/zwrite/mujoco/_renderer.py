"""The stand-in for mujoco.Renderer."""

from typing import Any, SupportsIndex

import mujoco
import numpy as np
from numpy.typing import NDArray

from .._stand_in.mujoco import GLContext
from .._zwrite import _MujocoView, _render_mujoco
from ._assets import Assets
from ._buffer import Rect
from ._context import MjrContext, mjr_readPixels, mjr_render

# The shape of a pixel and the type of each output.
OUTPUTS: dict[str, tuple[tuple[int, ...], type]] = {
    "color": ((3,), np.uint8),
    "depth": ((), np.float32),
    "segmentation": ((2,), np.int32),
}


def draw(views: list[_MujocoView], images: dict[str, NDArray[Any]]) -> None:
    """Draw views into the arrays of some outputs, which each have an image for every view."""
    _render_mujoco(views, images.get("color"), images.get("depth"), images.get("segmentation"))


def find_camera(model: Any, camera: Any) -> Any:
    """Give the MjvCamera for a camera's name or number. Number −1 is the model's default free camera."""
    if isinstance(camera, mujoco.MjvCamera):
        return camera
    if not isinstance(camera, str | SupportsIndex):
        raise TypeError(f"a camera must be a name, a number or a mujoco.MjvCamera, not {type(camera).__name__}")
    number: Any = camera
    if isinstance(camera, str) and (number := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, camera)) < 0:
        raise ValueError(f'the camera "{camera}" does not exist')
    if not -1 <= number < model.ncam:
        raise ValueError(f"the camera number {number} is out of range: the model's are from -1 to {model.ncam - 1}")
    found = mujoco.MjvCamera()
    if number == -1:
        mujoco.mjv_defaultFreeCamera(model, found)
    else:
        found.type, found.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, number
    return found


class Renderer:
    """Draws a model's scenes as mujoco.Renderer does, with the same methods: colour, or else depth or segmentation."""

    def __init__(
        self, model: Any, height: int = 240, width: int = 320, max_geom: int = 10000, font_scale: Any = 150
    ) -> None:
        # Programs reach for these names of MuJoCo's, though they are private.
        self._gl_context = GLContext()
        self._mjr_context: MjrContext | None = MjrContext(model, font_scale)
        for name, side, most in (
            ("width", width, self._mjr_context.offWidth),
            ("height", height, self._mjr_context.offHeight),
        ):
            if not 0 < side <= most:
                raise ValueError(
                    f"the image's {name} is {side}, and must be from 1 to the framebuffer {name}, {most}: "
                    f'set model.vis.global_.off{name}, or <visual><global off{name}="{side}"/></visual> in the XML'
                )
        self._model = model
        self._width, self._height = width, height
        self._rect = mujoco.MjrRect(0, 0, width, height)
        self._scene = mujoco.MjvScene(model, max_geom)
        self._scene_option = mujoco.MjvOption()
        self._mjr_context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR.value
        self._depth_rendering = self._segmentation_rendering = False

    @property
    def model(self) -> Any:
        """The MjModel."""
        return self._model

    @property
    def scene(self) -> Any:
        """The MjvScene, whose flags and geoms may be changed between update_scene and render."""
        return self._scene

    @property
    def height(self) -> int:
        """The images' height."""
        return self._height

    @property
    def width(self) -> int:
        """The images' width."""
        return self._width

    def enable_depth_rendering(self) -> None:
        """Have render give depth."""
        self._depth_rendering, self._segmentation_rendering = True, False

    def disable_depth_rendering(self) -> None:
        """Have render no longer give depth."""
        self._depth_rendering = False

    def enable_segmentation_rendering(self) -> None:
        """Have render give segmentation."""
        self._depth_rendering, self._segmentation_rendering = False, True

    def disable_segmentation_rendering(self) -> None:
        """Have render no longer give segmentation."""
        self._segmentation_rendering = False

    def update_scene(self, data: Any, camera: Any = -1, scene_option: Any = None) -> None:
        """Pose the scene as an MjData has it, for a camera's name or number, or an MjvCamera."""
        option = scene_option or self._scene_option
        camera = find_camera(self._model, camera)
        mujoco.mjv_updateScene(self._model, data, option, None, camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)

    def render(self, *, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Give uint8 RGB (H, W, 3), float32 depth (H, W), or int32 object IDs and types (H, W, 2).

        If out is given, the image is written to that, whatever its type.
        """
        context = self._mjr_context
        if context is None:
            raise RuntimeError("render cannot be called after close")
        output = "depth" if self._depth_rendering else "segmentation" if self._segmentation_rendering else "color"
        channels, dtype = OUTPUTS[output]
        shape = (self._height, self._width, *channels)
        if out is not None and out.shape != shape:
            raise ValueError(f"out must have the shape {shape} for {output}, not {out.shape}")
        fits = out is not None and out.dtype == dtype and out.flags.carray
        image = out if out is not None and fits else np.empty(shape, dtype)

        scene = self._scene
        if not scene.ngeom and not scene.camera[0].frustum_near > 0:
            # The scene has never been updated.
            far = self._model.vis.map.zfar * self._model.stat.extent
            image[:] = {"color": 0, "depth": far, "segmentation": -1}[output]
        elif scene.stereo or (scene.framewidth and output == "color"):
            if output != "color":
                raise NotImplementedError(f"zwrite's Renderer gives no {output} in stereo")
            mjr_render(self._rect, scene, context)
            mjr_readPixels(image, None, self._rect, context)
            image[:] = image[::-1]
        else:
            assets = context._own_assets()
            look = assets.refresh(self._model)
            view = assets.capture(scene, look, (self._width, self._height), labels_only=output != "color")
            draw([view], {output: image})
            # A program may go on to read the context's buffers.
            context._draw(Rect.of(self._rect), view)
        if out is None or fits:
            return image
        np.copyto(out, image, casting="unsafe")
        return out

    def close(self) -> None:
        """Let go of the model's meshes and textures."""
        self._mjr_context = None

    def _own_assets(self) -> Assets:
        if self._mjr_context is None:
            raise RuntimeError("the renderer has been closed")
        return self._mjr_context._own_assets()

    def __del__(self) -> None:
        self.close()

    def __enter__(self) -> "Renderer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
