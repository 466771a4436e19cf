"""Copies a scene's geoms, lights and cameras as bytes. Reading each field would cost more than drawing.

MuJoCo's structures change from version to version. So each field's place is found by writing to it through MuJoCo's own
bindings, and seeing which bytes change.
"""

import ctypes
import functools
import struct
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

# The first and the last minor version whose structures and look are known.
_OLDEST, _NEWEST = (3, 3), (4, 2)

# Each field's format for struct, or else its number of floats. One that a version lacks is passed over.
_GEOM: dict[str, str | int] = {
    **dict.fromkeys(["type", "dataid", "objtype", "objid", "category", "matid", "texid", "texuniform"], "i"),
    **dict.fromkeys(["texcoord", "segid"], "i"),
    **dict.fromkeys(["emission", "specular", "shininess", "reflectance"], "f"),
    **{"size": 3, "pos": 3, "mat": 9, "rgba": 4, "texrepeat": 2, "castshadow": "B"},
}
_LIGHT: dict[str, str | int] = {
    **dict.fromkeys(["pos", "dir", "attenuation", "ambient", "diffuse", "specular"], 3),
    **{"type": "i", "cutoff": "f", "exponent": "f", "directional": "B", "castshadow": "B"},
}
_CAMERA: dict[str, str | int] = {
    **dict.fromkeys(["pos", "forward", "up"], 3),
    **{f"frustum_{name}": "f" for name in ["center", "width", "bottom", "top", "near", "far"]},
    "orthographic": "i",
}
# A value of each format, none of whose bytes is zero.
_MARKS = {"i": 0x01020304, "f": struct.unpack("f", b"\x01\x02\x03\x44")[0], "B": 1}

# The values that the compiled half takes MuJoCo's enums to have.
_ENUMS = {
    "mjtGeom": {
        **dict(enumerate(["PLANE", "HFIELD", "SPHERE", "CAPSULE", "ELLIPSOID", "CYLINDER", "BOX", "MESH", "SDF"])),
        **dict(enumerate(["ARROW", "ARROW1", "ARROW2", "LINE", "LINEBOX", "FLEX", "SKIN", "LABEL"], 100)),
        **{108: "TRIANGLE", 109: "DISC", 1001: "NONE"},
    },
    "mjtLightType": dict(enumerate(["SPOT", "DIRECTIONAL", "POINT", "IMAGE"])),
    "mjtTexture": dict(enumerate(["2D", "CUBE", "SKYBOX"])),
    "mjtCatBit": {1: "STATIC", 2: "DYNAMIC", 4: "DECOR", 7: "ALL"},
}


def version() -> tuple[int, int]:
    """Give MuJoCo's major and minor version, or raise if zwrite does not know it."""
    major, minor = map(int, mujoco.__version__.split(".")[:2])
    if not _OLDEST <= (major, minor) <= _NEWEST:
        raise _unknown("zwrite knows {}.{} to {}.{}".format(*_OLDEST, *_NEWEST))
    return major, minor


def _unknown(cause: str) -> RuntimeError:
    return RuntimeError(f"zwrite cannot draw the scenes of MuJoCo {mujoco.__version__}: {cause}")


def _address(array: Any) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


@dataclass(frozen=True)
class _Layout:
    """Where a structure's fields lie. A record is the part of it from the first of those to the end of the last."""

    # Each field's distance from a record's start, and as "stride" that from one record to the next.
    offsets: dict[str, int]
    length: int

    def copy(self, records: Any, count: int) -> bytes:
        """Give the bytes of the first of an array's records."""
        if count > len(records):
            raise ValueError(f"the scene counts {count} geoms or lights, but has room for only {len(records)}")
        if count <= 0:
            return b""
        start = _address(records[0].pos) - self.offsets["pos"]
        return ctypes.string_at(start, (count - 1) * self.offsets["stride"] + self.length)


def _find_layout(records: Any, fields: dict[str, str | int]) -> _Layout:
    """Find the layout of an array's records, and leave nonsense in the first two."""
    first, second = records[0], records[1]
    anchor = _address(first.pos)
    stride = _address(second.pos) - anchor

    def scalar_offset(name: str, form: str) -> int:
        # The bytes from one anchor to the next are the end of the first record and the start of the second.
        for record, start in (first, 0), (second, stride):
            setattr(record, name, 0)
            before = np.frombuffer(ctypes.string_at(anchor, stride), np.uint8)
            setattr(record, name, _MARKS[form])
            after = np.frombuffer(ctypes.string_at(anchor, stride), np.uint8)
            (changed,) = np.nonzero(before != after)
            if after[changed].tobytes() == struct.pack(form, _MARKS[form]):
                return int(changed[0]) - start
        raise _unknown(f"the field {name} is not what zwrite expects")

    spans = {}
    for name, form in fields.items():
        if not hasattr(first, name):
            continue
        if isinstance(form, str):
            spans[name] = scalar_offset(name, form), struct.calcsize(form)
        elif (array := getattr(first, name)).dtype == np.float32 and array.size == form:
            spans[name] = _address(array) - anchor, array.nbytes
        else:
            raise _unknown(f"the field {name} is not what zwrite expects")
    start = min(offset for offset, _ in spans.values())
    end = max(offset + length for offset, length in spans.values())
    return _Layout({name: offset - start for name, (offset, _) in spans.items()} | {"stride": stride}, end - start)


@functools.cache
def _layouts() -> tuple[_Layout, _Layout, _Layout]:
    for enum, known in _ENUMS.items():
        for name, member in getattr(getattr(mujoco, enum, None), "__members__", {}).items():
            if "_" in name and known.get(member.value) != name.partition("_")[2]:
                raise _unknown(f"zwrite does not know {name}")
    scene = mujoco.MjvScene(mujoco.MjModel.from_xml_string("<mujoco/>"), 2)
    return _find_layout(scene.geoms, _GEOM), _find_layout(scene.lights, _LIGHT), _find_layout(scene.camera, _CAMERA)


def offsets() -> list[dict[str, int]]:
    """Give the places of the fields of a geom, a light and a camera, and then those of the render flags."""
    flags = {name.removeprefix("mjRND_").lower(): flag.value for name, flag in mujoco.mjtRndFlag.__members__.items()}
    return [*(layout.offsets for layout in _layouts()), flags]


def copy(scene: Any, labels_only: bool) -> list[bytes]:
    """Give the bytes of a scene's geoms, lights, cameras and flags. With labels_only, those for segments are set."""
    geom, light, camera = _layouts()
    flags = bytearray(scene.flags.data)
    if labels_only:
        flags[mujoco.mjtRndFlag.mjRND_SEGMENT] = flags[mujoco.mjtRndFlag.mjRND_IDCOLOR] = 1
    records = geom.copy(scene.geoms, scene.ngeom), light.copy(scene.lights, scene.nlight), camera.copy(scene.camera, 2)
    return [*records, bytes(flags)]


def flex_faces(scene: Any) -> list[Any] | None:
    """Give the corners, normals and uvs of the flexes' faces, if there are any flexes.

    MuJoCo's bindings count too few faces for a rod with a square section, so the scene's own counts are used.
    """
    if not scene.nflex:
        return None
    faces = int(scene.flexfacenum.sum())
    arrays = (scene.flexface, 9), (scene.flexnormal, 9), (scene.flextexcoord, 6)
    return [np.lib.stride_tricks.as_strided(array, [width * faces]) if array.size else array for array, width in arrays]
