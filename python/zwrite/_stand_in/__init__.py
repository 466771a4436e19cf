"""Puts zwrite in the place of other libraries' renderers, in this process and in those that it starts."""

import os

# The libraries that have a stand-in. Each has a module of its name in this package.
NAMES = ("mujoco",)
# Lists the stand-ins that a child process gets, with commas between.
VARIABLE = "ZWRITE_STAND_IN"
# Python imports this folder's sitecustomize as it starts, once the folder is on its path.
_STARTUP = os.path.join(os.path.dirname(__file__), "startup")


def stand_in(*names: str) -> None:
    """Have zwrite draw in place of these libraries' own renderers, or of all that it has a stand-in for.

    Call it before the program's other imports. Child processes get the stand-ins too, whether forked or spawned.
    """
    for name in names:
        if name not in NAMES:
            raise ValueError(f"there is no stand-in for {name!r}, only for {', '.join(map(repr, NAMES))}")
    install(names or NAMES)
    pass_to_children(names or NAMES)


def install(names: "tuple[str, ...] | list[str]") -> None:
    """Set up the stand-ins in this process. None of their libraries is imported for that."""
    import importlib

    for name in names:
        importlib.import_module(f"{__name__}.{name}").install()


def pass_to_children(names: tuple[str, ...]) -> None:
    """Set the environment so that Python sets up the stand-ins as it starts."""
    earlier = os.environ.get(VARIABLE, "").split(",")
    os.environ[VARIABLE] = ",".join(name for name in NAMES if name in names or name in earlier)
    paths = os.environ["PYTHONPATH"].split(os.pathsep) if os.environ.get("PYTHONPATH") else []
    if _STARTUP not in paths:
        os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP, *paths])
