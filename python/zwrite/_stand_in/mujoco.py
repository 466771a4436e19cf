"""zwrite in the place of MuJoCo's OpenGL renderer.

MuJoCo, Gymnasium, dm_control and robosuite each choose an OpenGL library by MUJOCO_GL, from a fixed list. So every
module that would load such a library is replaced by one whose context does nothing.
"""

import collections
import contextlib
import os
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, NoReturn

from .imports import Hook, add_hooks

_Run = Callable[[], None]


class GLContext:
    """Stands for an OpenGL context, which zwrite does not need."""

    def __init__(self, max_width: int = 0, max_height: int = 0, device_id: int = 0) -> None:
        pass

    def make_current(self) -> None:
        """Do nothing."""

    def as_current(self) -> "contextlib.nullcontext[GLContext]":
        """Give a context manager that does nothing."""
        return contextlib.nullcontext(self)

    def free(self) -> None:
        """Do nothing."""

    __del__ = free


def _only_a_context(name: str = "GLContext") -> Hook:
    """Give the hook for a module that is to hold nothing but a context of this name."""
    return lambda module, _: setattr(module, name, GLContext)


def _run_with_valid_backend(run: _Run) -> None:
    """Run a module that reads MUJOCO_GL as it is imported, and refuses what it does not know."""
    given = os.environ.get("MUJOCO_GL")
    os.environ["MUJOCO_GL"] = "osmesa"
    try:
        run()
    finally:
        if given is None:
            del os.environ["MUJOCO_GL"]
        else:
            os.environ["MUJOCO_GL"] = given


def _mujoco(module: ModuleType, run: _Run) -> None:
    run()
    # If the program imported zwrite.mujoco first, that is only half imported now, and its other modules are not at all.
    from ..mujoco import _context, _renderer

    replacements = {name: getattr(_context, name) for name in _context.__all__}
    vars(module).update(replacements, Renderer=_renderer.Renderer, GLContext=GLContext)
    if hasattr(module, "_render"):
        vars(module._render).update(replacements)
    classic = getattr(getattr(module, "rendering", None), "classic", module)
    if hasattr(classic, "renderer"):
        classic.renderer.Renderer = _renderer.Renderer


def _gymnasium(module: ModuleType, run: _Run) -> None:
    def refuse_window(*arguments: Any, **keywords: Any) -> NoReturn:
        raise NotImplementedError('zwrite\'s stand-in opens no window: use render_mode="rgb_array", not "human"')

    run()
    backends = collections.defaultdict(lambda: GLContext, osmesa=GLContext)
    vars(module).update(_ALL_RENDERERS=backends)
    module.WindowViewer.__init__ = refuse_window


def _dm_control_context(module: ModuleType, _: _Run) -> None:
    from dm_control._render import base, executor

    class Context(base.ContextBase):  # type: ignore[misc]  # dm_control has no types.
        """Stands for an OpenGL context. Any thread may use it, and it has none of its own, which a fork would lose."""

        def __init__(self, max_width: int, max_height: int) -> None:
            super().__init__(max_width, max_height, executor.PassthroughRenderExecutor)

        @contextlib.contextmanager
        def make_current(self) -> Iterator[Any]:
            with self._render_executor.execution_context() as calls:
                yield calls

        def _platform_init(self, max_width: int, max_height: int) -> None:
            pass

        def _platform_make_current(self) -> None:
            pass

        def _platform_free(self) -> None:
            pass

    vars(module).update(OSMesaContext=Context)


def _dm_control(module: ModuleType, run: _Run) -> None:
    _run_with_valid_backend(run)
    vars(module).update(Renderer=module._import_osmesa(), BACKEND="osmesa", USING_GPU=False)


def _robosuite(module: ModuleType, run: _Run) -> None:
    _run_with_valid_backend(run)
    vars(module).update(_MUJOCO_GL="osmesa")


def install() -> None:
    """Have these libraries draw with zwrite, whether or not they have been imported."""
    backends = ["egl", "osmesa", "glfw", "cgl", "gl_context", "rendering.classic.gl_context"]
    add_hooks(
        {
            **{f"mujoco.{backend}": _only_a_context() for backend in backends},
            "mujoco": _mujoco,
            "gymnasium.envs.mujoco.mujoco_rendering": _gymnasium,
            "dm_control._render.pyopengl": lambda module, _: None,
            "dm_control._render.pyopengl.osmesa_renderer": _dm_control_context,
            "dm_control._render": _dm_control,
            "robosuite.renderers.context.osmesa_context": _only_a_context("OSMesaGLContext"),
            "robosuite.renderers.context.glfw_context": _only_a_context("GLFWGLContext"),
            "robosuite.utils.binding_utils": _robosuite,
        }
    )
