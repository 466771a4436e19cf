"""trimesh's meshes, scenes and point clouds as zwrite's, without importing trimesh."""

from typing import Any

import numpy as np

from ._trimesh_normals import given_normals
from ._zwrite import Material, Mesh, PointCloud, Scene

_TEXTURES = {
    "metallicRoughnessTexture": "metallic_roughness_texture",
    "normalTexture": "normal_texture",
    "occlusionTexture": "occlusion_texture",
    "emissiveTexture": "emissive_texture",
}

# What has been converted, by the id of trimesh's own object, so that what it shares stays shared.
_Made = dict[int, Any]


def convert(value: Any) -> Mesh | Scene | None:
    """Give None for what is none of the three."""
    if hasattr(value, "graph") and hasattr(value, "geometry"):
        return _scene(value)
    return _mesh(value, {})


def _scene(given: Any) -> Scene:
    scene = Scene()
    made: _Made = {}
    for node in given.graph.nodes_geometry:
        pose, name = given.graph[node]
        geometry = given.geometry[name]
        if id(geometry) not in made:
            made[id(geometry)] = _mesh(geometry, made)
        if made[id(geometry)] is not None:
            scene.add(made[id(geometry)], pose)
    return scene


def _mesh(given: Any, made: _Made) -> Mesh | None:
    visual = getattr(given, "visual", None)
    if visual is None or not hasattr(given, "vertices") or hasattr(given, "entities"):
        return None
    if not hasattr(given, "faces"):
        return PointCloud(given.vertices, given.colors if len(given.colors) else None)

    looks: dict[str, Any] = {"normals": given_normals(given)}
    if visual.kind == "vertex":
        # glTF's colours are linear even as integers.
        looks["colors"] = (
            visual.vertex_colors / 255 if "from_gltf_primitive" in given.metadata else visual.vertex_colors
        )
    elif visual.kind == "face":
        looks["face_colors"] = visual.face_colors
    elif visual.kind == "texture":
        textured = visual.uv is not None and len(visual.uv) == len(given.vertices)
        if textured:
            looks["uvs"] = np.asarray(visual.uv)[:, :2] * (1, -1) + (0, 1)
        materials = getattr(visual.material, "materials", [visual.material])
        looks["material"] = [_material(material, textured, made) for material in materials]
        if len(materials) > 1:
            looks["face_materials"] = visual.face_materials
        # These are glTF's, which are linear even as integers.
        colors = getattr(visual, "vertex_attributes", {}).get("color")
        if colors is not None:
            looks["colors"] = colors / np.iinfo(colors.dtype).max if colors.dtype.kind == "u" else colors
    return Mesh(given.vertices, given.faces, **looks)


def _material(given: Any, textured: bool, made: _Made) -> Material:
    if textured and id(given) in made:
        shared: Material = made[id(given)]
        return shared
    if hasattr(given, "baseColorFactor"):
        material = _metallic_roughness(given, textured)
    elif textured and given.image is not None:
        material = Material(texture=given.image)
    else:
        material = Material(np.asarray(given.diffuse) / 255)
    if textured:
        made[id(given)] = material
    return material


def _metallic_roughness(given: Any, textured: bool) -> Material:
    def or_one(value: float | None) -> float:
        return 1.0 if value is None else float(value)

    textures = {ours: getattr(given, theirs) for theirs, ours in _TEXTURES.items() if textured}
    return Material(
        None if given.baseColorFactor is None else np.asarray(given.baseColorFactor) / 255,
        given.baseColorTexture if textured else None,
        or_one(given.metallicFactor),
        or_one(given.roughnessFactor),
        emissive=(0, 0, 0) if given.emissiveFactor is None else given.emissiveFactor,
        alpha_mode=str(given.alphaMode or "opaque").lower(),  # type: ignore[arg-type]  # Material checks it.
        alpha_cutoff=given.alphaCutoff,
        double_sided=bool(given.doubleSided),
        **textures,
    )
