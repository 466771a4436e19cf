"""MuJoCo's cameras with no GPU or OpenGL. It needs the `mujoco` package, from 3.3 to 4.2.

`Renderer` takes the place of `mujoco.Renderer`, and `render` draws many worlds and cameras in one call. For a program
that is not to change, see `zwrite.stand_in`.
"""

import mujoco as _mujoco  # noqa: F401  # Under the stand-in, this import needs the modules below not to have begun.

from ._batch import render
from ._context import MjrContext, mjr_uploadHField, mjr_uploadMesh, mjr_uploadTexture
from ._renderer import Renderer

__all__ = ["MjrContext", "Renderer", "mjr_uploadHField", "mjr_uploadMesh", "mjr_uploadTexture", "render"]
