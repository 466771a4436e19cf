"""Rendering as lazy Dask arrays, on one machine or a cluster. It needs `pip install zwrite[dask]`."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

try:
    import dask
    import dask.array
except ImportError as error:
    raise ImportError("zwrite.dask needs Dask: pip install 'zwrite[dask]'") from error

from ._zwrite import Camera, Frame, Scene, composite, load

__all__ = ["render", "render_parts"]

Part = Scene | str | os.PathLike[str] | Callable[[], Scene]

# A chunk holds about this many pixels, unless told otherwise.
_CHUNK_PIXELS = 1 << 23


def render(
    scene: Part,
    cameras: Sequence[Camera],
    outputs: Sequence[str] = ("depth",),
    *,
    views_per_chunk: int | None = None,
    **keywords: Any,
) -> dict[str, dask.array.Array]:
    """Give a lazy array for each output, with a leading axis over the cameras, which must be of one size.

    scene is a Scene, as it is at this call; or a file's path, or a function that makes a Scene, for a worker to run.
    It is one task, so each worker gets it once, and it is made again if a worker dies. The keywords are those of
    Scene.render, but for poses and out.
    """
    return render_parts([scene], cameras, outputs, views_per_chunk=views_per_chunk, **keywords)


def render_parts(
    parts: Sequence[Part],
    cameras: Sequence[Camera],
    outputs: Sequence[str] = ("depth",),
    *,
    id_offsets: Sequence[int] | None = None,
    views_per_chunk: int | None = None,
    **keywords: Any,
) -> dict[str, dask.array.Array]:
    """Like render, for a model too large for one machine: each part is rendered alone, and they are merged by depth.

    Give paths or functions, so that no one process holds every part. id_offsets is as for zwrite.composite.
    """
    cameras, outputs = list(cameras), [outputs] if isinstance(outputs, str) else list(outputs)
    if not parts or len({(camera.width, camera.height) for camera in cameras}) != 1:
        raise ValueError("there must be a part, and cameras that are all of one size")
    if len(parts) > 1 and keywords.get("layer"):
        raise ValueError("only the nearest layer can be merged from parts")
    if {"poses", "out"} & keywords.keys():
        raise TypeError("poses and out cannot be used with Dask")
    if views_per_chunk is not None and views_per_chunk < 1:
        raise ValueError(f"views_per_chunk must be at least 1, not {views_per_chunk}")
    rendered = outputs if len(parts) == 1 else [*outputs, "depth"]
    # An empty scene's frame checks the arguments now, and shows each output's type and shape.
    sample = Scene().render(cameras[0], rendered, **keywords)

    step = views_per_chunk or max(1, min(64, _CHUNK_PIXELS // (cameras[0].width * cameras[0].height)))
    scenes = [_task(_open, _frozen(part)) for part in parts]
    chunks: dict[str, list[dask.array.Array]] = {name: [] for name in outputs}
    for first in range(0, len(cameras), step):
        some = _Opaque((cameras[first : first + step], rendered, keywords))
        frames = [_task(_render, scene, some) for scene in scenes]
        merged = frames[0] if len(frames) == 1 and id_offsets is None else _task(composite, frames, id_offsets)
        for name, arrays in chunks.items():
            like: NDArray[Any] = getattr(sample, name)
            shape, meta = (len(some.value[0]), *like.shape), np.empty((0,) * (like.ndim + 1), like.dtype)
            arrays.append(_untyped.from_delayed(_task(getattr, merged, name), shape, meta=meta))
    return {name: _untyped.concatenate(arrays) for name, arrays in chunks.items()}


_untyped = cast(Any, dask.array)


class _Opaque:
    """Keeps Dask from looking inside a value, or calling it."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _task(function: Callable[..., Any], *arguments: Any) -> Any:
    name = f"zwrite-{function.__name__.strip('_')}-{uuid.uuid4().hex}"
    return cast(Any, dask).delayed(function)(*arguments, dask_key_name=name)


def _frozen(part: Part) -> _Opaque:
    """Later changes to a scene, or to the working folder, must not reach a graph that is already made."""
    if isinstance(part, Scene):
        return _Opaque(part._snapshot())
    return _Opaque(part if callable(part) else os.path.abspath(part))


def _open(part: _Opaque) -> Scene:
    scene = part.value() if callable(part.value) else part.value
    return (scene if isinstance(scene, Scene) else load(scene))._snapshot()


def _render(scene: Scene, views: _Opaque) -> Frame:
    cameras, outputs, keywords = views.value
    return scene.render(cameras, outputs, **keywords)
