"""trimesh's meshes, scenes, paths and point clouds as zwrite's, without importing trimesh."""

from typing import Any

import numpy as np

from ._trimesh_normals import given_normals
from ._zwrite import Lines, Material, Mesh, PointCloud, Scene

_TEXTURES = {
    "metallicRoughnessTexture": "metallic_roughness_texture",
    "normalTexture": "normal_texture",
    "occlusionTexture": "occlusion_texture",
    "emissiveTexture": "emissive_texture",
}

_PLACEHOLDER = np.full((2, 2, 4), (100, 100, 100, 255))

# What has been converted, by the id of trimesh's own object, so that what it shares stays shared.
_Made = dict[int, Any]


def convert(value: Any) -> Mesh | Scene | None:
    """Give None for what is none of these."""
    if hasattr(value, "graph") and hasattr(value, "geometry"):
        return _scene(value)
    return _mesh(value, {})


def _scene(given: Any) -> Scene:
    scene = Scene()
    made: _Made = {}
    # An id is only unique while its object lives.
    copies = []
    for node in given.graph.nodes_geometry:
        pose, name = given.graph[node]
        geometry = given.geometry[name]
        if np.linalg.matrix_rank(pose[:3, :3]) < 3:
            # A node that is scaled flat has no inverse, and so gets its own flattened copy.
            geometry = geometry.copy().apply_transform(pose)
            pose = None
            copies.append(geometry)
        if id(geometry) not in made:
            made[id(geometry)] = _mesh(geometry, made)
        if made[id(geometry)] is not None:
            scene.add(made[id(geometry)], pose)
    return scene


def _mesh(given: Any, made: _Made) -> Mesh | None:
    if hasattr(given, "entities"):
        return _lines(given)
    visual = getattr(given, "visual", None)
    if visual is None or not hasattr(given, "vertices"):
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
        if not _is_placeholder(visual.material):
            looks["material"] = [_material(material, textured, made) for material in materials]
        if len(materials) > 1:
            looks["face_materials"] = visual.face_materials
        # These are glTF's, which are linear even as integers.
        colors = getattr(visual, "vertex_attributes", {}).get("color")
        if colors is not None:
            looks["colors"] = colors / np.iinfo(colors.dtype).max if colors.dtype.kind == "u" else colors
    return Mesh(given.vertices, given.faces, **looks)


def _lines(path: Any) -> Lines | None:
    """Give a path's curves as the straight pieces that trimesh cuts them into. A flat path lies at z = 0."""
    curves = [curve for entity in path.entities if len(curve := entity.discrete(path.vertices)) > 1]
    if not curves:
        return None
    ends = np.concatenate([np.stack([curve[:-1], curve[1:]], 1).reshape(-1, curve.shape[1]) for curve in curves])
    return Lines(np.pad(ends, [(0, 0), (0, 3 - ends.shape[1])]), np.arange(len(ends)).reshape(-1, 2))


def _is_placeholder(material: Any) -> bool:
    """Tell whether this is the grey that trimesh makes up for a mesh with uvs and no material."""
    image = getattr(material, "image", None)
    return getattr(image, "size", None) == (2, 2) and np.array_equal(np.asarray(image), _PLACEHOLDER)


def _material(given: Any, textured: bool, made: _Made) -> Material:
    if textured and id(given) in made:
        shared: Material = made[id(given)]
        return shared
    material = _metallic_roughness(given, textured) if hasattr(given, "baseColorFactor") else _simple(given, textured)
    if textured:
        made[id(given)] = material
    return material


def _simple(given: Any, textured: bool) -> Material:
    """Give what `zw.load` gives for the statements of an MTL file, as far as trimesh keeps them."""
    statements = getattr(given, "kwargs", {})
    image = given.image if textured else None

    def numbers(keyword: str, default: float) -> Any:
        try:
            return np.ravel(np.asarray(statements.get(keyword, default), float))
        except ValueError:
            return np.array([default])

    color = np.ones(4) if image is not None else np.asarray(given.diffuse) / 255
    opacity = numbers("d", 1 - numbers("tr", 0)[0])[0]
    if 0 < opacity < 1:
        color[3] = opacity
    from_shininess = (2 / (max(numbers("ns", 0)[0], 0) + 2)) ** 0.25 if "ns" in statements else 0.5
    return Material(
        color,
        image,
        float(np.clip(numbers("pm", 0)[0], 0, 1)),
        float(np.clip(numbers("pr", from_shininess)[0], 0, 1)),
        emissive=np.resize(numbers("ke", 0), 3).clip(min=0),
    )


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
