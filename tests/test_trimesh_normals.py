"""Only the normals that a trimesh mesh was given are drawn, and only while they belong to its vertices."""

import copy
import io

import numpy as np
import pytest
import shapes
import trimesh
import zwrite as zw
from helpers import QUAD, corners
from shapes import scene_of

CAMERA = zw.Camera.perspective(48, 48, cam_to_world=zw.look_at([2, 3, 5], [0, 0, 0]))
TURN = shapes.pose([0.1, 0.2, 0], [0.3, 0.5, 0.2])
STEPS = {
    "nothing": lambda mesh: mesh,
    "turn": lambda mesh: mesh.apply_transform(TURN),
    "mirror": lambda mesh: mesh.apply_transform(np.diag([-1, 1, 1, 1])),
    "move": lambda mesh: mesh.apply_translation([0.1, 0, 0]),
    "scale": lambda mesh: mesh.apply_scale(1.5),
    "invert": lambda mesh: mesh.invert(),
    "copy": copy.copy,
    "scene": lambda mesh: trimesh.Scene(mesh).apply_transform(TURN),
}


def shading(mesh):
    return scene_of(mesh).render(CAMERA, "shading_normal").shading_normal


def with_a_degenerate_face():
    vertices, faces = shapes.joined([shapes.box(), ([[0, 0, 0], [1, 0, 0], [2, 0, 0]], np.array([[0, 1, 2]]))])
    return trimesh.Trimesh(vertices, faces)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(
    "make", [trimesh.creation.box, lambda: trimesh.creation.cylinder(1, 2), with_a_degenerate_face]
)
def test_reading_vertex_normals_does_not_change_the_picture(make, step):
    read = make()
    assert read.vertex_normals.shape == read.vertices.shape
    assert np.array_equal(shading(STEPS[step](read)), shading(STEPS[step](make())))


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("source", ["constructor", "file", "edit"])
def test_given_normals_are_kept(source, step):
    # Seen from the middle of a cube, its corners lie just where trimesh's own normals point.
    box = trimesh.creation.box()
    mesh = trimesh.Trimesh(box.vertices, box.faces, vertex_normals=trimesh.unitize(box.vertices))
    if source == "file":
        mesh = trimesh.load(io.BytesIO(mesh.export(file_type="ply")), "ply")
    if source == "edit":
        mesh = box
        mesh.vertex_normals = np.vstack([mesh.vertex_normals[:-1], [0, 1, 0]])
    assert mesh.face_angles.shape == mesh.face_normals.shape
    stepped = STEPS[step](mesh)
    expected = zw.Mesh(mesh.vertices, mesh.faces, normals=mesh.vertex_normals)
    if step == "scene":
        placed = zw.Scene()
        placed.add(expected, TURN)
        expected = placed
    assert np.array_equal(shading(stepped), shading(expected))


def assign(mesh):
    mesh.vertices = mesh.vertices @ TURN[:3, :3].T


def edit_in_place(mesh):
    mesh.vertices[:2, 2] += 1


def shrink(mesh):
    mesh.vertices = mesh.vertices[:3]
    mesh.faces = [[0, 1, 2]]


@pytest.mark.parametrize("change", [assign, edit_in_place, shrink])
def test_normals_for_other_vertices_are_not_used(change):
    mesh = trimesh.Trimesh(corners(0), QUAD, vertex_normals=[[0.6, 0, -0.8]] * 4)
    change(mesh)
    assert np.array_equal(shading(trimesh.Scene(mesh)), shading(trimesh.Scene(mesh.copy())))
    assert np.array_equal(shading(mesh), shading(zw.Mesh(mesh.vertices, mesh.faces)))


def test_computed_normals_that_trimesh_fails_to_drop_are_not_used():
    mesh = trimesh.creation.box()
    assert mesh.vertex_normals.shape == (8, 3)
    assign(mesh)
    mesh.apply_translation([0.1, 0, 0])
    assert np.array_equal(shading(mesh), shading(zw.Mesh(mesh.vertices, mesh.faces)))
