import importlib
import os
import shutil

import numpy as np
import pytest
import zwrite as zw

QUAD = [[0, 2, 1], [0, 3, 2]]
QUAD_UVS = [[0, 0], [1, 0], [1, 1], [0, 1]]


def corners(z=2.0, half=1.0, x=0.0, y=0.0):
    """A square that faces a camera at the origin, from its top left corner clockwise."""
    return np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * half + [x, y, z]


def square(z=2.0, half=1.0, x=0.0, y=0.0, colors=None, **material):
    return zw.Mesh(corners(z, half, x, y), QUAD, colors=colors, uvs=QUAD_UVS, material=zw.Material(**material))


def to_srgb(linear):
    linear = np.clip(linear, 0, 1)
    return 255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def to_linear(srgb):
    srgb = np.asarray(srgb) / 255
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def lacking(what):
    """Skips a test for want of something of the system's, unless everything is meant to be there, as in .ci/run."""
    (pytest.fail if os.environ.get("ZWRITE_TEST_EVERYTHING") else pytest.skip)(f"this test needs {what}")


def needs_programs(*programs):
    for program in programs:
        if not shutil.which(program):
            lacking(program)


def opengl():
    try:
        return importlib.import_module("moderngl").create_standalone_context(
            backend="egl", libegl="libEGL.so.1", libgl="libGL.so.1"
        )
    except Exception as error:
        lacking(f"moderngl and Mesa's EGL: {error}")
