"""Hands a model's meshes, height fields, textures and skins to the compiled half, and again when they change."""

import warnings
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from .._zwrite import ZwriteWarning, _MujocoAssets, _MujocoView
from . import _records

# How many of each asset's values are compared at every frame. Comparing all would take longer than a small render.
_PROBES = 256

# The model's settings in the order that the compiled half takes them, and a row for each of its materials.
Look = tuple[list[float], NDArray[np.float32]]


class _Watch:
    """Tells which assets in one of a model's arrays have changed, from values that are spread evenly over each."""

    def __init__(self, values: Any, starts: Any, lengths: Any) -> None:
        (self._ids,) = np.nonzero((starts >= 0) & (lengths > 0))
        # The multiples of the golden ratio fall into step with no row or channel.
        shares = np.sort(np.arange(_PROBES) * (5**0.5 - 1) / 2 % 1)
        self._places = starts[self._ids, None] + (lengths[self._ids, None] * shares).astype(np.intp)
        self._values = values.reshape(-1).view(f"u{values.itemsize}")
        self._seen = self._values.take(self._places)

    def changed(self) -> list[int]:
        """Give the IDs of those that have changed since the last call."""
        if not self._ids.size:
            return []
        before, self._seen = self._seen, self._values.take(self._places)
        if before.tobytes() == self._seen.tobytes():
            return []
        changed: list[int] = self._ids[(before != self._seen).any(1)].tolist()
        return changed


class Assets:
    """What one model's frames are drawn from. It does not keep the model alive, so each call is given that."""

    def __init__(self, model: Any) -> None:
        check_type("model", model, mujoco.MjModel)
        self._compiled = _MujocoAssets(_records.version(), _records.offsets())
        texture_bytes = model.tex_width.astype(np.intp) * model.tex_height * model.tex_nchannel
        self._textures = _Watch(model.tex_data, model.tex_adr, texture_bytes)
        self._meshes = _Watch(model.mesh_vert, 3 * model.mesh_vertadr, 3 * model.mesh_vertnum)
        self._height_fields = _Watch(model.hfield_data, model.hfield_adr, model.hfield_nrow * model.hfield_ncol)
        self._height_field_sizes = model.hfield_size.copy()
        for texture in range(model.ntex):
            self.upload_texture(model, texture)
        for mesh in range(model.nmesh):
            self.upload_mesh(model, mesh)
        for height_field in range(model.nhfield):
            self.upload_height_field(model, height_field)
        for skin in range(model.nskin):
            count = model.skin_vertnum[skin]
            faces = _rows(model.skin_face, model.skin_faceadr[skin], model.skin_facenum[skin])
            self._compiled.set_skin(skin, count, faces, _rows(model.skin_texcoord, model.skin_texcoordadr[skin], count))

    def upload_texture(self, model: Any, texture: int) -> None:
        """Read a texture from the model again."""
        _check_id("texture", texture, model.ntex)
        height, width, channels = (
            int(sizes[texture]) for sizes in (model.tex_height, model.tex_width, model.tex_nchannel)
        )
        if model.tex_adr[texture] < 0:
            try:
                pixels, color_space = mujoco.mj_loadTexture(model, texture)
            except ValueError as error:
                return _warn_not_uploaded(texture, str(error))
            height, width, channels = pixels.shape
        else:
            pixels = _rows(model.tex_data, model.tex_adr[texture], height * width * channels)
            color_space = model.tex_colorspace[texture] if hasattr(model, "tex_colorspace") else None
        if channels not in (3, 4):
            return _warn_not_uploaded(texture, f"it has {channels} channels, not 3 or 4")
        is_srgb = color_space is not None and int(color_space) == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB.value
        self._compiled.set_texture(texture, model.tex_type[texture], (width, height), pixels, is_srgb)

    def upload_mesh(self, model: Any, mesh: int) -> None:
        """Read a mesh from the model again."""
        _check_id("mesh", mesh, model.nmesh)
        faces = model.mesh_faceadr[mesh], model.mesh_facenum[mesh]
        hull = model.mesh_graph[:0]
        if (graph := model.mesh_graphadr[mesh]) >= 0:
            # The graph has its two counts, three numbers for each vertex and for each face, and then the faces.
            hull_vertices, hull_faces = model.mesh_graph[graph : graph + 2]
            hull = _rows(model.mesh_graph, graph + 2 + 3 * hull_vertices + 3 * hull_faces, 3 * hull_faces)
        arrays = [
            _rows(model.mesh_vert, model.mesh_vertadr[mesh], model.mesh_vertnum[mesh]),
            _rows(model.mesh_face, *faces),
            _rows(model.mesh_normal, model.mesh_normaladr[mesh], model.mesh_normalnum[mesh]),
            _rows(model.mesh_facenormal, *faces),
            _rows(model.mesh_texcoord, model.mesh_texcoordadr[mesh], model.mesh_texcoordnum[mesh]),
            _rows(model.mesh_facetexcoord, *faces),
            hull,
        ]
        self._compiled.set_mesh(mesh, arrays)

    def upload_height_field(self, model: Any, field: int) -> None:
        """Read a height field from the model again."""
        _check_id("height field", field, model.nhfield)
        columns, rows = model.hfield_ncol[field], model.hfield_nrow[field]
        heights = _rows(model.hfield_data, model.hfield_adr[field], columns * rows)
        size = model.hfield_size[field].tolist()
        self._compiled.set_height_field(field, heights, (columns, rows), size, model.vis.quality.numquads)

    def refresh(self, model: Any) -> Look:
        """Read the assets that have changed again, and give the model's look as it is now."""
        for texture in self._textures.changed():
            self.upload_texture(model, texture)
        for mesh in self._meshes.changed():
            self.upload_mesh(model, mesh)
        if model.nhfield:
            (resized,) = np.nonzero((model.hfield_size != self._height_field_sizes).any(1))
            self._height_field_sizes = model.hfield_size.copy()
            for height_field in {*self._height_fields.changed(), *resized.tolist()}:
                self.upload_height_field(model, height_field)

        visual, extent = model.vis, model.stat.extent
        quality, scales, colors = visual.quality, visual.map, visual.rgba
        settings = [
            *(quality.numslices, quality.numstacks, quality.numquads, quality.offsamples, quality.shadowsize),
            *(scales.shadowclip * extent, scales.shadowscale, scales.zfar * extent, visual.global_.linewidth),
            *(scales.fogstart * extent, scales.fogend * extent, scales.haze),
            *colors.fog.tolist()[:3],
            *colors.haze.tolist()[:3],
        ]
        materials = np.empty((model.nmat, 4), np.float32)
        materials[:, 0] = model.mat_texid[:, mujoco.mjtTextureRole.mjTEXROLE_RGB.value]
        materials[:, 1] = model.mat_texuniform
        materials[:, 2:] = model.mat_texrepeat
        return settings, materials

    def capture(
        self, scene: Any, look: Look, size: tuple[int, int], *, labels_only: bool = False, eye: int | None = None
    ) -> _MujocoView:
        """Give the view of a scene as it is now, from one eye or from between both."""
        check_type("the scene", scene, mujoco.MjvScene)
        return self._compiled.capture(
            scene, _records.copy(scene, labels_only), _records.flex_faces(scene), look, size, eye
        )


def check_type(name: str, value: Any, kind: type) -> None:
    """Raise unless a value has one of MuJoCo's types."""
    if not isinstance(value, kind):
        hint = ": pass its .ptr" if isinstance(getattr(value, "ptr", None), kind) else ""
        given = f"{type(value).__module__}.{type(value).__name__}"
        raise TypeError(f"{name} must be a mujoco.{kind.__name__}, not {given}{hint}")


def _warn_not_uploaded(texture: int, cause: str) -> None:
    """Warn as MuJoCo does of a texture that it leaves out: through the program's handler, if it has set one."""
    message = f"texture {texture}: not uploaded, {cause}"
    if handler := mujoco.get_mju_user_warning():
        handler(message)
    else:
        warnings.warn(message, ZwriteWarning, stacklevel=3)


def _rows(array: Any, start: int, count: int) -> Any:
    """Give an asset's rows of one of the model's arrays. It has none if its start is −1."""
    return array[start : start + count] if start >= 0 else array[:0]


def _check_id(kind: str, number: int, count: int) -> None:
    if not 0 <= number < count:
        raise mujoco.FatalError(f"the model has no {kind} {number}")
