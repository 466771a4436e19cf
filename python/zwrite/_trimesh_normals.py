"""The vertex normals that a trimesh mesh was given, as opposed to those that trimesh has computed.

trimesh keeps both kinds under one key of its cache, with no mark of which they are. The computed ones are smooth across
every edge, and merely reading `mesh.vertex_normals` makes them, so they must not decide a picture. They are known by
two signs: the face normals that they are made from entered the cache before them, and they equal the angle-weighted
mean of the faces' normals.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

# trimesh takes angles from cosines, so it has no reliable weights for a triangle with a smaller angle, in radians.
_LEAST_ANGLE = 1e-5
# What rounding may leave of a weighted sum of unit normals, also after the mesh has been moved far away.
_ROUNDING = 1e-6
# A cached face normal is out of date if the cosine between it and its triangle's is less than this.
_LEAST_COSINE = 0.999


def given_normals(mesh: Any) -> _Floats | None:
    """The normals that the user or a file gave, if they still belong to the mesh's vertices."""
    # Indexing the cache, unlike its dict, first drops what was stored for other vertices or faces.
    normals: _Floats | None = mesh._cache["vertex_normals"]
    if normals is None or np.shape(normals) != mesh.vertices.shape:
        return None
    keys = list(mesh._cache.cache)
    if "face_normals" not in keys[: keys.index("vertex_normals")]:
        return normals

    faces = np.asarray(mesh.faces)
    cached = mesh._cache["face_normals"]
    if np.shape(cached) != faces.shape:
        return None
    face_normals, angles = _normals_and_angles(np.asarray(mesh.vertices)[faces])
    is_sound = (angles.min(axis=1) > _LEAST_ANGLE) & cached.any(axis=1)
    # A translation or invert() marks the cache as fresh without looking, even if the vertices changed just before.
    if (np.abs((face_normals * cached).sum(axis=1))[is_sound] < _LEAST_COSINE).any():
        return None

    sums = np.zeros(normals.shape)
    np.add.at(sums, faces[is_sound], angles[is_sound, :, None] * face_normals[is_sound, None])
    errors = np.abs(sums - np.linalg.norm(sums, axis=1, keepdims=True) * normals)
    errors[faces[~is_sound]] = 0
    return None if (errors <= _ROUNDING).all() else normals


def _normals_and_angles(triangles: _Floats) -> tuple[_Floats, _Floats]:
    """For (F, 3, 3) corners, each triangle's unit normal and the angles at its corners."""
    with np.errstate(all="ignore"):
        to_next = np.roll(triangles, -1, axis=1) - triangles
        to_previous = np.roll(triangles, 1, axis=1) - triangles
        cross = np.cross(to_next[:, 0], to_previous[:, 0])
        double_area = np.linalg.norm(cross, axis=1, keepdims=True)
        return cross / double_area, np.arctan2(double_area, (to_next * to_previous).sum(axis=2))
