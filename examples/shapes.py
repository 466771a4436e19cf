"""A few shapes, poses and scenes for the examples, the tests and the benchmark. Shapes are (vertices, faces)."""

import numpy as np
import zwrite as zw


def surface(point, rows, columns):
    """The surface that point(u, v) traces for u and v from 0 to 1, and its uvs."""
    u, v = (grid.ravel() for grid in np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1)))
    first = (np.arange(rows)[:, None] * (columns + 1) + np.arange(columns)).ravel()[:, None]
    faces = (first + np.array([0, columns + 1, columns + 2, 0, columns + 2, 1])).reshape(-1, 3)
    return np.stack(np.broadcast_arrays(*point(u, v)), -1).round(12) + 0.0, faces, np.stack([u, v], -1)


def sphere(radius=1.0, rings=32, bumps=0.0):
    def point(u, v):
        turn, tilt = 2 * np.pi * u, np.pi * v
        r = radius * (1 + bumps * np.sin(7 * turn) * np.sin(6 * tilt) * np.sin(tilt))
        return r * np.sin(tilt) * np.sin(turn), r * np.cos(tilt), r * np.sin(tilt) * np.cos(turn)

    vertices, faces, _ = surface(point, rings, 2 * rings)
    sides = vertices[faces] - vertices[np.roll(faces, 1, axis=1)]
    return vertices, faces[np.abs(sides).sum(-1).all(-1)]


def knot(segments=240, sides=24, thickness=0.17):
    """A trefoil tube inside the unit sphere."""

    def centre(t):
        return np.stack([np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -1.3 * np.sin(3 * t)]) / 3.8

    def point(u, v):
        t, turn = 2 * np.pi * u, 2 * np.pi * v
        along = centre(t + 1e-4) - centre(t - 1e-4)
        across = np.cross(along, [[0], [0], [1]], axis=0)
        up = np.cross(along, across, axis=0)
        across, up = (way / np.linalg.norm(way, axis=0) for way in (across, up))
        return centre(t) + thickness * (np.cos(turn) * across + np.sin(turn) * up)

    return surface(point, sides, segments)[:2]


def box(size=(1, 1, 1)):
    corners = (np.array([[i & 1, i >> 1 & 1, i >> 2] for i in range(8)]) - 0.5) * size
    quads = np.array([[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]])
    return corners, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def pose(at=(0, 0, 0), turn=(0, 0, 0), scale=1.0):
    """A 4x4 pose that scales, turns about the vector turn by its length in radians, and moves."""
    angle, cross = np.linalg.norm(turn), np.cross(np.eye(3), turn)
    rotation = np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / np.pi / 2) ** 2 / 2 * cross @ cross
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation * scale, at
    return matrix


def joined(shapes):
    """One shape from several."""
    firsts = np.cumsum([0] + [len(vertices) for vertices, _ in shapes])
    faces = [faces + first for (_, faces), first in zip(shapes, firsts, strict=False)]
    return np.concatenate([vertices for vertices, _ in shapes]), np.concatenate(faces)


def moved(shape, matrix):
    return shape[0] @ matrix[:3, :3].T + matrix[:3, 3], shape[1]


def scene_of(*meshes):
    scene = zw.Scene()
    for mesh in meshes:
        scene.add(mesh)
    return scene


def write_ply(path, shape):
    vertices, faces = shape
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(vertices)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    rows = np.zeros(len(faces), [("count", "u1"), ("corners", "<i4", 3)])
    rows["count"], rows["corners"] = 3, faces
    with open(path, "wb") as file:
        file.write(header.encode() + vertices.astype("<f4").tobytes() + rows.tobytes())
