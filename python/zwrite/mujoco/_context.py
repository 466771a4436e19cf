"""MjrContext and the mjr_ functions, with MuJoCo's names for them and for their arguments."""

import math
import warnings
import weakref
from typing import Any, NoReturn, Protocol

import mujoco
import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._zwrite import ZwriteWarning, _MujocoView
from ._assets import Assets
from ._buffer import Buffer, Rect

# What the stand-in puts in the place of MuJoCo's own.
__all__ = [
    "MjrContext",
    "mjr_addAux",
    "mjr_blitAux",
    "mjr_blitBuffer",
    "mjr_changeFont",
    "mjr_drawPixels",
    "mjr_figure",
    "mjr_finish",
    "mjr_getError",
    "mjr_label",
    "mjr_maxViewport",
    "mjr_overlay",
    "mjr_readPixels",
    "mjr_rectangle",
    "mjr_render",
    "mjr_resizeOffscreen",
    "mjr_restoreBuffer",
    "mjr_setAux",
    "mjr_setBuffer",
    "mjr_text",
    "mjr_uploadHField",
    "mjr_uploadMesh",
    "mjr_uploadTexture",
]

_GL_RGB, _GL_BGR = 0x1907, 0x80E0
# The context that was last made or drawn to, which OpenGL would have as its current one.
_current: "weakref.ref[MjrContext] | None" = None


class HasAssets(Protocol):
    """An MjrContext or a Renderer."""

    def _own_assets(self) -> Assets: ...


class MjrContext:
    """A model's meshes and textures, and an offscreen buffer of the model's offwidth and offheight."""

    def __init__(self, model: Any = None, fontscale: int = 150) -> None:
        self._model = model
        self._assets = None if model is None else Assets(model)
        self.fontScale = int(fontscale)
        self.offSamples = 0 if model is None else model.vis.quality.offsamples
        self.currentBuffer = mujoco.mjtFramebuffer.mjFB_OFFSCREEN.value
        self.windowAvailable = self.windowSamples = 0
        # Programs lay text out by these, though none is drawn.
        self.charHeight = self.charHeightBig = self.fontScale // 7
        self.charWidth = self.charWidthBig = np.full(127, self.fontScale // 14, np.int32)
        self.readPixelFormat = _GL_RGB
        self.readDepthMap: Any = mujoco.mjtDepthMap.mjDEPTH_ZERONEAR.value
        if model is None:
            self._resize(0, 0)
        else:
            self._resize(model.vis.global_.offwidth, model.vis.global_.offheight)

    def free(self) -> None:
        """Let go of the model's assets and the buffer."""
        self._model = self._assets = None
        self._resize(0, 0)

    def _resize(self, width: int, height: int) -> None:
        global _current
        self.offWidth, self.offHeight = width, height
        self._color = Buffer(width, height, (3,), np.uint8)
        self._depth = Buffer(width, height, (), np.float32)
        if width:
            _current = weakref.ref(self)

    def _draw(self, rect: Rect, view: _MujocoView) -> None:
        self._color.draw(rect, view.color_buffer)
        self._depth.draw(rect, view.depth_buffer)

    def _own_assets(self) -> Assets:
        if self._assets is None:
            raise mujoco.FatalError("the MjrContext has no model, or has been freed")
        return self._assets


def mjr_render(viewport: Any, scn: Any, con: MjrContext) -> None:
    """Draw a scene into a rectangle of the buffer."""
    global _current
    _current = weakref.ref(con)
    whole = Rect.of(viewport)
    # A scene that has never been updated has no camera.
    if not (whole.width and whole.height and (scn.ngeom or scn.camera[0].frustum_near > 0)):
        return
    assets = con._own_assets()
    look = assets.refresh(con._model)
    eyes: dict[int | None, Rect] = {None: whole}
    if scn.stereo:
        half = whole._replace(width=whole.width // 2)
        eyes = {0: half, 1: half._replace(left=half.left + half.width)} if half.width else {}
        for buffer in con._color, con._depth:
            buffer.draw(whole, lambda pixels: pixels.fill(0))
    for eye, rect in eyes.items():
        con._draw(rect, assets.capture(scn, look, (rect.width, rect.height), eye=eye))
    if (border := scn.framewidth) > 0:
        left, bottom, width, height = whole
        across = [whole._replace(bottom=row, height=border) for row in (bottom, bottom + height - border)]
        upright = [whole._replace(left=column, width=border) for column in (left, left + width - border)]
        for side in across + upright:
            con._color.pixels(side)[:] = np.rint(scn.framergb.clip(0, 1) * 255)


def _image(name: str, array: Any, dtype: DTypeLike, shape: tuple[int, ...]) -> NDArray[Any]:
    """Give an array of any shape, with room for an image, as that image."""
    if not (isinstance(array, np.ndarray) and array.dtype == dtype):
        raise TypeError(f"the {name} buffer must be an array of {np.dtype(dtype)}")
    if not array.flags.c_contiguous:
        raise ValueError(f"the {name} buffer must be C-contiguous")
    size = math.prod(shape)
    if array.size < size:
        raise ValueError(f"the {name} buffer is too small: it needs room for {size} values, not {array.size}")
    return array.reshape(-1)[:size].reshape(shape)


def _pixels_to_copy(viewport: Any) -> Rect:
    if min(viewport.width, viewport.height) < 0:
        raise ValueError("the viewport's width and height must be non-negative")
    return Rect.of(viewport)


def mjr_readPixels(rgb: Any, depth: Any, viewport: Any, con: MjrContext) -> None:
    """Copy colour, depth or both from the buffer, row by row from the bottom."""
    rect = _pixels_to_copy(viewport)
    if rgb is not None:
        if con.readPixelFormat not in (_GL_RGB, _GL_BGR):
            raise NotImplementedError("zwrite's stand-in reads pixels only as GL_RGB or GL_BGR")
        colors = _image("rgb", rgb, np.uint8, (rect.height, rect.width, 3))
        con._color.read(rect, colors)
        if con.readPixelFormat == _GL_BGR:
            colors[:] = colors[..., ::-1]
    if depth is not None:
        image = _image("depth", depth, np.float32, (rect.height, rect.width))
        con._depth.read(rect, image)
        if int(con.readDepthMap) == mujoco.mjtDepthMap.mjDEPTH_ZERONEAR.value:
            np.subtract(1, image, out=image)


def mjr_drawPixels(rgb: Any, depth: Any, viewport: Any, con: MjrContext) -> None:
    """Copy colour, depth or both to the buffer, row by row from the bottom."""
    rect = _pixels_to_copy(viewport)
    if rgb is not None:
        colors = _image("rgb", np.array(rgb, np.uint8, order="C"), np.uint8, (rect.height, rect.width, 3))
        con._color.draw(rect, lambda pixels: np.copyto(pixels, colors))
    if depth is not None:
        depths = _image("depth", np.array(depth, np.float32, order="C"), np.float32, (rect.height, rect.width))
        con._depth.draw(rect, lambda pixels: np.copyto(pixels, depths))


def mjr_rectangle(viewport: Any, r: float, g: float, b: float, a: float) -> None:
    """Blend a colour over a rectangle, in the context that was last made or drawn to."""
    if _current is not None and (con := _current()) is not None:
        pixels = con._color.pixels(Rect.of(viewport))
        *color, alpha = np.clip([r, g, b, a], 0, 1)
        pixels[:] = np.rint(pixels * (1 - alpha) + np.multiply(color, 255 * alpha))


def mjr_uploadTexture(m: Any, con: HasAssets, texid: int) -> None:
    """Read a texture from the model again, for an MjrContext or a Renderer."""
    con._own_assets().upload_texture(m, texid)


def mjr_uploadMesh(m: Any, con: HasAssets, meshid: int) -> None:
    """Read a mesh from the model again, for an MjrContext or a Renderer."""
    con._own_assets().upload_mesh(m, meshid)


def mjr_uploadHField(m: Any, con: HasAssets, hfieldid: int) -> None:
    """Read a height field from the model again, for an MjrContext or a Renderer."""
    con._own_assets().upload_height_field(m, hfieldid)


def mjr_resizeOffscreen(width: int, height: int, con: MjrContext) -> None:
    """Give the buffer another size."""
    if (width, height) != (con.offWidth, con.offHeight):
        con._resize(width, height)


def mjr_maxViewport(con: MjrContext) -> Any:
    """Give the buffer's whole rectangle."""
    return mujoco.MjrRect(0, 0, con.offWidth, con.offHeight)


def mjr_getError() -> int:
    """Give 0, since there is no OpenGL to have an error."""
    return 0


def _do_nothing(*arguments: Any, **keywords: Any) -> None:
    """Do nothing. There is one buffer, which is offscreen, and no font."""


def _leave_out_text(*arguments: Any, **keywords: Any) -> None:
    """Warn that text is not drawn."""
    warnings.warn("zwrite's stand-in for MuJoCo draws no text", ZwriteWarning, stacklevel=2)


def _refuse(*arguments: Any, **keywords: Any) -> NoReturn:
    """Raise, since the picture would be wrong without this call."""
    raise NotImplementedError("zwrite's stand-in for MuJoCo has no figures, no auxiliary buffers and no window")


mjr_setBuffer = mjr_restoreBuffer = mjr_changeFont = mjr_finish = _do_nothing
mjr_overlay = mjr_text = mjr_label = _leave_out_text
mjr_figure = mjr_addAux = mjr_setAux = mjr_blitAux = mjr_blitBuffer = _refuse
