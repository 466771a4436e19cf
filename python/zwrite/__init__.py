"""A z-buffer renderer for the CPU: exact depth, IDs, normals and colour, with no GPU, OpenGL or display.

>>> import zwrite as zw
>>> scene = zw.Scene()
>>> thing = scene.add(zw.Mesh([[-1, -1, 2], [1, -1, 2], [0, 1, 2]], [[0, 1, 2]]))
>>> frame = scene.render(zw.Camera.perspective(64, 48), ["depth", "object_id"])
>>> float(frame.depth[24, 32]), int(frame.object_id[24, 32])
(2.0, 1)
"""

from ._stand_in import stand_in
from ._zwrite import (
    Camera,
    DirectionalLight,
    Draw,
    DrawStats,
    Frame,
    Framebuffer,
    InstanceMask,
    Lens,
    Light,
    Lines,
    Material,
    Mesh,
    Object,
    PointCloud,
    PointLight,
    Projection,
    ReadError,
    Scene,
    SpotLight,
    Stats,
    Stream,
    Texture,
    ZwriteWarning,
    __version__,
    composite,
    load,
    load_mesh,
    look_at,
    orbit,
    read_cameras,
    set_threads,
    simd,
    threads,
)

__all__ = [
    "Camera",
    "DirectionalLight",
    "Draw",
    "DrawStats",
    "Frame",
    "Framebuffer",
    "InstanceMask",
    "Lens",
    "Light",
    "Lines",
    "Material",
    "Mesh",
    "Object",
    "PointCloud",
    "PointLight",
    "Projection",
    "ReadError",
    "Scene",
    "SpotLight",
    "Stats",
    "Stream",
    "Texture",
    "ZwriteWarning",
    "__version__",
    "composite",
    "load",
    "load_mesh",
    "look_at",
    "orbit",
    "read_cameras",
    "set_threads",
    "simd",
    "stand_in",
    "threads",
]


# Type checkers take this name to be true. Importing it from typing would take longer than the rest of zwrite's import.
TYPE_CHECKING = False
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import zwrite.mujoco when it is first used, since it needs a library that zwrite itself does not."""
        if name == "mujoco":
            import importlib

            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
