import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Self, Unpack, disjoint_base

__all__ = [
    "Camera",
    "DirectionalLight",
    "Draw",
    "DrawStats",
    "Frame",
    "Framebuffer",
    "InstanceMask",
    "Lens",
    "Light",
    "Lines",
    "Material",
    "Mesh",
    "Object",
    "PointCloud",
    "PointLight",
    "Projection",
    "ReadError",
    "Scene",
    "SpotLight",
    "Stats",
    "Stream",
    "Texture",
    "ZwriteWarning",
    "_MujocoAssets",
    "_MujocoView",
    "__version__",
    "_command",
    "_render_mujoco",
    "_restore",
    "composite",
    "load",
    "load_mesh",
    "look_at",
    "orbit",
    "read_cameras",
    "set_threads",
    "simd",
    "threads",
]

__version__: str

_Path: TypeAlias = str | os.PathLike[str]
_Doubles: TypeAlias = NDArray[np.float64]
_Floats: TypeAlias = NDArray[np.float32]
_Bools: TypeAlias = NDArray[np.bool_]
_Image: TypeAlias = ArrayLike | _Path
_Box: TypeAlias = tuple[int, int, int, int]
_Compare: TypeAlias = Literal["never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always"]
_Storage: TypeAlias = Literal["unorm8", "unorm16", "unorm24", "float32"]
_Wrap: TypeAlias = Literal["repeat", "clamp", "mirror"]
_Method: TypeAlias = Literal[
    "deferred", "zbuffer", "prepass", "scanline_zbuffer", "scanline", "bsp", "painter", "painter_objects"
]

class _CameraKeywords(TypedDict, total=False):
    cam_to_world: ArrayLike | None
    world_to_cam: ArrayLike | None
    axes: Literal["opencv", "opengl"]
    pixel_origin: Literal["center", "centre", "corner"]
    near: float | None
    far: float | None
    lens: Lens | None
    name: str | None

class _CameraFileKeywords(TypedDict, total=False):
    size: tuple[int, int] | None
    intrinsics: ArrayLike | None
    pixel_origin: Literal["center", "centre", "corner"] | None
    world: Literal["original", "transformed"] | None
    bop_object: int | None
    scale: float | None
    views: str | Iterable[str | int] | None

class _RenderKeywords(TypedDict, total=False):
    cull: Literal["back", "front", "material"] | None
    layer: int
    backdrop_depth: ArrayLike | None
    backdrop_distance: ArrayLike | None
    antialias: int | None
    ssao: bool
    unlit: bool
    solid: bool
    method: _Method

class _MaterialKeywords(TypedDict, total=False):
    unlit: bool
    emissive: ArrayLike
    double_sided: bool
    alpha_mode: Literal["opaque", "mask", "blend"]
    alpha_cutoff: float | None
    metallic_roughness_texture: _Image | Texture | None
    normal_texture: _Image | Texture | None
    occlusion_texture: _Image | Texture | None
    emissive_texture: _Image | Texture | None
    normal_scale: float
    occlusion_strength: float
    depth_test: bool
    compare: _Compare
    depth_write: bool

class _LightKeywords(TypedDict, total=False):
    color: ArrayLike
    shadows: bool

class _PointLightKeywords(_LightKeywords, total=False):
    range: float | None

class _SpotLightKeywords(_PointLightKeywords, total=False):
    texture: _Image | None

class _State(TypedDict, total=False):
    depth_test: bool
    compare: _Compare
    depth_write: bool
    color_write: bool | Sequence[bool]
    blend: Literal["alpha", "add"] | None
    cull: Literal["back", "front", "material"] | None
    scissor: _Box | None
    bias: tuple[float, float]
    depth_clamp: bool

class ReadError(OSError): ...
class ZwriteWarning(UserWarning): ...

_LensModel: TypeAlias = Literal[
    "opencv",
    "fisheye",
    "thin_prism_fisheye",
    "fisheye624",
    "fov",
    "division",
    "eucm",
    "equirectangular",
    "metashape",
    "metashape_fisheye",
    "metashape_equisolid",
]

@final
class Lens:
    def __new__(cls, model: _LensModel, coefficients: ArrayLike | None = None) -> Self: ...
    @staticmethod
    def opencv(coefficients: ArrayLike) -> Lens: ...
    @staticmethod
    def fisheye(k1: float = 0.0, k2: float = 0.0, k3: float = 0.0, k4: float = 0.0) -> Lens: ...
    @property
    def model(self) -> _LensModel: ...
    @property
    def coefficients(self) -> tuple[float, ...]: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class Camera:
    @staticmethod
    def from_intrinsics(K: ArrayLike, width: int, height: int, **keywords: Unpack[_CameraKeywords]) -> Camera: ...
    @staticmethod
    def perspective(
        width: int, height: int, fov_y_degrees: float = 45.0, **keywords: Unpack[_CameraKeywords]
    ) -> Camera: ...
    @staticmethod
    def orthographic(
        width: int, height: int, view_height: float = 2.0, **keywords: Unpack[_CameraKeywords]
    ) -> Camera: ...
    @property
    def K(self) -> _Doubles: ...
    @property
    def cam_to_world(self) -> _Doubles: ...
    @property
    def world_to_cam(self) -> _Doubles: ...
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def near(self) -> float: ...
    @property
    def far(self) -> float | None: ...
    @property
    def name(self) -> str | None: ...
    @property
    def image(self) -> str | None: ...
    @property
    def lens(self) -> Lens | None: ...
    @property
    def is_orthographic(self) -> bool: ...
    def project(self, points: ArrayLike) -> _Doubles: ...
    def unproject(self, depth: ArrayLike | None = None, *, distance: ArrayLike | None = None) -> _Doubles: ...
    def resized(self, width: int, height: int) -> Camera: ...
    def boxes_visible(self, depth: ArrayLike, boxes: ArrayLike) -> _Bools: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Texture:
    def __new__(
        cls,
        image: _Image,
        *,
        wrap: _Wrap | tuple[_Wrap, _Wrap] | None = None,
        uv_set: int = 0,
        transform: ArrayLike | None = None,
        nearest: bool = False,
    ) -> Self: ...

@final
class Material:
    def __new__(
        cls,
        color: ArrayLike | None = None,
        texture: _Image | Texture | None = None,
        metallic: float = 0.0,
        roughness: float = 0.5,
        **keywords: Unpack[_MaterialKeywords],
    ) -> Self: ...
    @property
    def color(self) -> tuple[float, float, float, float]: ...
    @property
    def metallic(self) -> float: ...
    @property
    def roughness(self) -> float: ...
    @property
    def alpha_mode(self) -> Literal["opaque", "mask", "blend"]: ...

@disjoint_base
class Light:
    @property
    def intensity(self) -> float: ...
    @property
    def color(self) -> tuple[float, float, float]: ...
    @property
    def shadows(self) -> bool: ...

@final
class DirectionalLight(Light):
    def __new__(cls, direction: ArrayLike, intensity: float = 3.0, **keywords: Unpack[_LightKeywords]) -> Self: ...

@final
class PointLight(Light):
    def __new__(cls, position: ArrayLike, intensity: float = 60.0, **keywords: Unpack[_PointLightKeywords]) -> Self: ...

@final
class SpotLight(Light):
    def __new__(
        cls,
        position: ArrayLike,
        direction: ArrayLike,
        intensity: float = 60.0,
        *,
        inner_degrees: float = 0.0,
        outer_degrees: float = 45.0,
        **keywords: Unpack[_SpotLightKeywords],
    ) -> Self: ...

@disjoint_base
class Mesh:
    def __new__(
        cls,
        vertices: ArrayLike,
        faces: ArrayLike,
        normals: ArrayLike | Literal["auto", "flat", "smooth"] | None = None,
        colors: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        material: Material | Sequence[Material] | None = None,
        *,
        uvs2: ArrayLike | None = None,
        face_colors: ArrayLike | None = None,
        face_materials: ArrayLike | None = None,
    ) -> Self: ...
    def set_vertices(self, vertices: ArrayLike, normals: ArrayLike | None = None) -> None: ...
    def wireframe(self, width: float = 1.0) -> Mesh: ...
    @property
    def vertices(self) -> _Doubles: ...
    @property
    def faces(self) -> NDArray[np.uint32]: ...
    @property
    def materials(self) -> list[Material]: ...

@final
class Lines(Mesh):
    def __new__(
        cls,
        vertices: ArrayLike,
        segments: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        *,
        width: float = 1.0,
        normals: ArrayLike | None = None,
        material: Material | None = None,
    ) -> Self: ...
    @property
    def segments(self) -> NDArray[np.uint32]: ...

@final
class PointCloud(Mesh):
    def __new__(
        cls,
        points: ArrayLike,
        colors: ArrayLike | None = None,
        *,
        size: float = 2.0,
        world_size: float | None = None,
        normals: ArrayLike | None = None,
        material: Material | None = None,
    ) -> Self: ...

@final
class Object:
    visible: bool
    id: int
    name: str
    mesh: Mesh
    @property
    def pose(self) -> _Doubles: ...
    @pose.setter
    def pose(self, pose: ArrayLike) -> None: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Stats:
    @property
    def triangles(self) -> int: ...
    @property
    def skipped(self) -> int: ...
    @property
    def covered_pixels(self) -> int: ...
    @property
    def shaded(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class Frame:
    def __new__(cls, **images: ArrayLike) -> Self: ...
    @property
    def depth(self) -> _Floats: ...
    @property
    def distance(self) -> _Floats: ...
    @property
    def mask(self) -> _Bools: ...
    @property
    def object_id(self) -> NDArray[np.uint32]: ...
    @property
    def triangle_id(self) -> NDArray[np.int32]: ...
    @property
    def barycentric(self) -> _Floats: ...
    @property
    def normal(self) -> _Floats: ...
    @property
    def shading_normal(self) -> _Floats: ...
    @property
    def camera_xyz(self) -> _Floats: ...
    @property
    def object_xyz(self) -> _Floats: ...
    @property
    def albedo(self) -> NDArray[np.uint8]: ...
    @property
    def radiance(self) -> NDArray[np.float32]: ...
    @property
    def color(self) -> NDArray[np.uint8]: ...
    @property
    def outputs(self) -> list[str]: ...
    @property
    def stats(self) -> Stats: ...
    def save(
        self, path: _Path, output: str | None = None, *, steps_per_unit: float = 1000.0, overwrite: bool | None = None
    ) -> None: ...
    def __getitem__(self, index: int | slice, /) -> Frame: ...
    def _repr_png_(self) -> bytes: ...

@final
class Stream:
    def __iter__(self) -> Self: ...
    def __next__(self) -> Frame: ...

@final
class InstanceMask:
    @property
    def object(self) -> Object: ...
    @property
    def id(self) -> int: ...
    @property
    def slices(self) -> tuple[slice, slice]: ...
    @property
    def mask(self) -> _Bools: ...
    @property
    def mask_visib(self) -> _Bools: ...
    @property
    def px_count_all(self) -> int: ...
    @property
    def px_count_valid(self) -> int: ...
    @property
    def px_count_visib(self) -> int: ...
    @property
    def visib_fract(self) -> float: ...
    @property
    def bbox_obj(self) -> _Box: ...
    @property
    def bbox_visib(self) -> _Box: ...

@final
class Scene:
    ambient: float | None
    exposure: float
    def __new__(cls) -> Self: ...
    def add(
        self, mesh: Mesh | Scene | Any, pose: ArrayLike | None = None, id: int | None = None, *, name: str = ""
    ) -> Object: ...
    def remove(self, object: Object) -> None: ...
    def add_light(self, light: Light) -> Light: ...
    @property
    def objects(self) -> list[Object]: ...
    @property
    def bounds(self) -> _Doubles | None: ...
    @property
    def triangle_count(self) -> int: ...
    @property
    def lights(self) -> tuple[Light, ...]: ...
    @lights.setter
    def lights(self, lights: Sequence[Light]) -> None: ...
    @property
    def background(self) -> _Box | NDArray[np.uint8]: ...
    @background.setter
    def background(self, background: _Image | None) -> None: ...
    def render(
        self,
        camera: Camera | Iterable[Camera],
        outputs: str | Iterable[str] | None = None,
        *,
        poses: Mapping[Object, ArrayLike] | None = None,
        out: Frame | None = None,
        **keywords: Unpack[_RenderKeywords],
    ) -> Frame: ...
    def stream(
        self,
        cameras: Camera | Iterable[Camera],
        outputs: str | Iterable[str] | None = None,
        *,
        poses: Mapping[Object, ArrayLike] | None = None,
        **keywords: Unpack[_RenderKeywords],
    ) -> Stream: ...
    def points_visible(self, camera: Camera, points: ArrayLike, *, tolerance: float = 0.0001) -> _Bools: ...
    def instance_masks(
        self, camera: Camera, sensor_depth: ArrayLike | None = None, *, delta: float | None = None
    ) -> list[InstanceMask]: ...
    def _snapshot(self) -> Scene: ...

@final
class Projection:
    def __new__(cls, camera: Camera, *, reversed: bool = False) -> Self: ...
    @property
    def matrix(self) -> _Doubles: ...
    def clip(self, points: ArrayLike, pose: ArrayLike | None = None) -> _Floats: ...
    def stored_depth(self, distance: float) -> float: ...
    def linear_depth(self, depth: ArrayLike) -> _Floats: ...
    def separation(self, distance: float, depth_storage: _Storage = "float32") -> float: ...

@final
class DrawStats:
    @property
    def passed(self) -> int: ...
    @property
    def shaded(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class Draw:
    def __new__(
        cls,
        positions: ArrayLike,
        faces: ArrayLike,
        colors: ArrayLike | None = None,
        *,
        uvs: ArrayLike | None = None,
        texture: _Image | Texture | None = None,
        **state: Unpack[_State],
    ) -> Self: ...

@final
class Framebuffer:
    def __new__(
        cls,
        width: int,
        height: int,
        depth_storage: _Storage | None = "float32",
        clear_policy: Literal["tiles", "full", "alternate_sign", "frame_offset"] = "tiles",
    ) -> Self: ...
    def clear(self, color: ArrayLike | None = ..., depth: ArrayLike | None = ...) -> None: ...
    def draw(
        self,
        positions: ArrayLike,
        faces: ArrayLike,
        colors: ArrayLike | None = None,
        *,
        uvs: ArrayLike | None = None,
        texture: _Image | Texture | None = None,
        **state: Unpack[_State],
    ) -> DrawStats: ...
    def submit(self, draws: Sequence[Draw]) -> list[DrawStats]: ...
    def draw_sprites(
        self,
        positions: ArrayLike,
        size: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        *,
        texture: _Image | Texture | None = None,
        far_to_near: bool = False,
        **state: Unpack[_State],
    ) -> DrawStats: ...
    def draw_lines(
        self,
        positions: ArrayLike,
        segments: ArrayLike,
        colors: ArrayLike | None = None,
        *,
        width: float = 1.0,
        **state: Unpack[_State],
    ) -> DrawStats: ...
    def draw_scene(self, scene: Scene, projection: Projection, **state: Unpack[_State]) -> DrawStats: ...
    @property
    def depth(self) -> _Floats: ...
    @property
    def color(self) -> NDArray[np.uint8]: ...
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    def save_color(self, path: _Path, *, overwrite: bool = True) -> None: ...
    def save_depth(
        self,
        path: _Path,
        projection: Projection | None = None,
        *,
        steps_per_unit: float | None = None,
        overwrite: bool = True,
    ) -> None: ...

def load(
    path: _Path, *, asset_root: _Path | None = None, point_size: float = 2.0, point_world_size: float | None = None
) -> Scene: ...
def load_mesh(
    path: _Path, *, asset_root: _Path | None = None, point_size: float = 2.0, point_world_size: float | None = None
) -> Mesh: ...
def read_cameras(path: _Path, **keywords: Unpack[_CameraFileKeywords]) -> list[Camera]: ...
def look_at(eye: ArrayLike, target: ArrayLike, up: ArrayLike | Literal["y", "z"] | None = None) -> _Doubles: ...
def orbit(
    scene: Scene, count: int, width: int, height: int, up: Literal["y", "z"] = "y", *, fov_y_degrees: float = 45.0
) -> list[Camera]: ...
def composite(frames: Sequence[Frame], id_offsets: ArrayLike | None = None) -> Frame: ...
def set_threads(count: int) -> None: ...
def threads() -> int: ...
def simd() -> str: ...
def _command(arguments: Sequence[str]) -> int: ...
def _restore(kind: str, state: Any) -> Any: ...

@final
class _MujocoView:
    def color_buffer(self, color: NDArray[np.uint8]) -> None: ...
    def depth_buffer(self, depth: NDArray[np.float32]) -> None: ...

@final
class _MujocoAssets:
    def __new__(cls, version: tuple[int, int], layouts: list[dict[str, int]]) -> Self: ...
    def set_mesh(self, id: int, arrays: list[ArrayLike]) -> None: ...
    def set_height_field(
        self, id: int, heights: ArrayLike, counts: tuple[int, int], size: list[float], quads: int
    ) -> None: ...
    def set_texture(self, id: int, kind: int, size: tuple[int, int], pixels: ArrayLike, is_srgb: bool) -> None: ...
    def set_skin(self, id: int, vertices: int, faces: ArrayLike, uvs: ArrayLike) -> None: ...
    def capture(
        self,
        scene: object,
        records: list[bytes],
        flex_faces: list[ArrayLike] | None,
        model: tuple[list[float], ArrayLike],
        size: tuple[int, int],
        eye: int | None,
    ) -> _MujocoView: ...

def _render_mujoco(
    views: list[_MujocoView],
    color: NDArray[np.uint8] | None,
    depth: NDArray[np.float32] | None,
    segmentation: NDArray[np.int32] | None,
) -> None: ...
