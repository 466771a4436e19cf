"""Lit colour, against answers that can be worked out."""

import numpy as np
import pytest
import shapes
import zwrite as zw
from helpers import QUAD, QUAD_UVS, corners, square, to_linear, to_srgb
from shapes import scene_of

FLAT = zw.Camera.orthographic(64, 64, 2)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def reflected(normal, to_eye, to_light, base, metallic, roughness):
    """Appendix B of glTF's specification, times the cosine."""
    half, alpha2 = unit(to_eye + to_light), roughness**4
    nl, nv, nh, vh = (
        (a * b).sum(-1, keepdims=True)
        for a, b in [(normal, to_light), (normal, to_eye), (normal, half), (to_eye, half)]
    )
    spread = alpha2 / (np.pi * (nh**2 * (alpha2 - 1) + 1) ** 2)
    masking = abs(nv) * np.sqrt(alpha2 + (1 - alpha2) * nl**2) + abs(nl) * np.sqrt(alpha2 + (1 - alpha2) * nv**2)
    specular = spread / (2 * masking)
    edge = (1 - abs(vh)) ** 5
    fresnel = 0.04 + 0.96 * edge
    dielectric, metal = (1 - fresnel) * base / np.pi + fresnel * specular, specular * (base + (1 - base) * edge)
    return ((1 - metallic) * dielectric + metallic * metal) * np.maximum(nl, 0)


@pytest.mark.parametrize(("metallic", "roughness"), [(0, 0.5), (1, 0.3), (0.4, 0.9)])
@pytest.mark.parametrize("winding", [1, -1])
def test_lights_follow_gltfs_model_on_either_side(metallic, roughness, winding):
    base, camera = (
        np.array([0.8, 0.4, 0.2]),
        zw.Camera.perspective(60, 40, cam_to_world=zw.look_at([1, 0.5, -2], [0, 0, 2])),
    )
    material = zw.Material(base, metallic=metallic, roughness=roughness, emissive=(0, 0, 0.05))
    scene = scene_of(zw.Mesh(corners(half=9), np.array(QUAD)[:, ::winding], material=material))
    scene.add_light(zw.DirectionalLight([0.3, 0.2, 1], 1.5, color=(1, 0.5, 1)))
    scene.add_light(zw.PointLight([-1, 0, 0], 3, range=6))
    scene.add_light(zw.SpotLight([1, 0, 0], [0, 0, 1], 5, inner_degrees=10, outer_degrees=30))
    scene.ambient, scene.exposure = 0.1, 0.8
    frame = scene.render(camera, ["color", "object_xyz"], antialias=1)

    at = frame.object_xyz.astype(float)
    to_eye, to_point, to_spot = camera.cam_to_world[:3, 3] - at, [-1, 0, 0] - at, [1, 0, 0] - at
    point2, spot2 = ((offset**2).sum(-1, keepdims=True) for offset in (to_point, to_spot))
    inner, outer = np.cos(np.radians([10, 30]))
    arriving = [
        (-np.array([0.3, 0.2, 1]), 1.5 * np.array([1, 0.5, 1])),
        (to_point, 3 / point2 * np.clip(1 - (point2 / 36) ** 2, 0, 1)),
        (to_spot, 5 / spot2 * np.clip((-unit(to_spot)[..., 2:] - outer) / (inner - outer), 0, 1) ** 2),
    ]
    lit = sum(
        reflected(np.array([0, 0, -1]), unit(to_eye), unit(way), base, metallic, roughness) * light
        for way, light in arriving
    )
    assert np.abs(frame.color[..., :3] - to_srgb(0.8 * (lit + 0.1 * base + [0, 0, 0.05]))).max() < 0.6


def test_every_byte_of_a_texture_comes_back_as_albedo_and_unlit_colour():
    image = np.random.default_rng(1).permuted(np.resize(np.arange(256, dtype="u1"), (64, 64, 3)))
    frame = scene_of(square(texture=image, unlit=True)).render(FLAT, ["albedo", "color"], antialias=1)
    assert np.array_equal(frame.albedo, frame.color)
    assert np.array_equal(frame.albedo[..., :3], image)


def test_textures_and_vertex_colours_are_filtered_in_linear_space():
    ramp = (np.arange(64) + 0.5) / 64
    texture = zw.Texture(np.array([[0, 255]], "u1"), wrap="clamp")
    for mesh, expected in (
        (square(texture=texture), 2 * ramp - 0.5),
        (square(colors=np.outer([0, 255, 255, 0], [1] * 3)), ramp),
    ):
        assert np.abs(scene_of(mesh).render(FLAT, "albedo").albedo[9, :, 0] - to_srgb(expected)).max() < 0.8


@pytest.mark.parametrize(("texels_a_pixel", "contrast"), [(1, 1), (4, 1), (4 * 2**0.5, 0.5), (8, 0), (50, 0)])
def test_mip_levels_follow_the_texels_in_a_pixel(texels_a_pixel, contrast):
    # Stripes four texels wide last until level 2, and are even grey from level 3 on. Only v is squeezed.
    stripes = np.resize(np.repeat(np.array([0, 255], "u1"), 4), (64, 64))
    texture = zw.Texture(stripes, transform=[[0, 0, 6 / 64], [0, texels_a_pixel, 0]])
    albedo = to_linear(scene_of(square(texture=texture)).render(FLAT, "albedo").albedo[..., 0])
    assert np.allclose(albedo, 0.5 + contrast / 2, atol=0.01)


@pytest.mark.parametrize(
    ("wrap", "expected"), [("repeat", [0, 9, 0, 9]), ("clamp", [0, 0, 0, 9]), ("mirror", [9, 0, 0, 9])]
)
def test_wrap_modes_on_the_second_uvs(wrap, expected):
    material = zw.Material(texture=zw.Texture(np.array([[0, 9]], "u1"), wrap=wrap, uv_set=1, nearest=True))
    mesh = zw.Mesh(corners(), QUAD, uvs=np.zeros((4, 2)), uvs2=2 * np.array(QUAD_UVS) - 1, material=material)
    assert list(scene_of(mesh).render(FLAT, "albedo").albedo[5, 2::16, 0]) == expected


def test_a_normal_map_leans_to_the_right_and_up_its_image():
    leaning = unit(np.array([0.3, 0.5, 0.8]))
    frame = scene_of(square(normal_texture=[[leaning / 2 + 0.5]])).render(FLAT, ["shading_normal", "normal"])
    assert np.allclose(frame.shading_normal, leaning * [1, -1, -1], atol=0.01)
    assert (frame.normal == [0, 0, -1]).all()


def test_a_normal_map_bends_flat_and_smooth_normals_alike_on_a_back_face():
    material = zw.Material(normal_texture=np.array([[[200, 170, 230]]], "u1"))
    meshes = (zw.Mesh(corners(), np.flip(QUAD), kind, uvs=QUAD_UVS, material=material) for kind in ("flat", "smooth"))
    flat, smooth = (scene_of(mesh).render(FLAT, "shading_normal").shading_normal for mesh in meshes)
    assert abs(flat[9, 9, 0]) > 0.4
    assert np.allclose(flat, smooth, atol=1e-6)


@pytest.mark.parametrize("target_height", [0.95, 1.05])
def test_the_normals_of_points_turn_to_the_eye_and_not_to_the_cameras_axis(target_height):
    x, z = np.mgrid[-2:2:200j, 1:6:200j].reshape(2, -1)
    floor = zw.PointCloud(np.c_[x, 0 * x, z], size=3, normals=np.tile([0, 1, 0], (len(x), 1)))
    camera = zw.Camera.perspective(64, 64, 70, cam_to_world=zw.look_at([0, 1, 0], [0, target_height, 5]))
    normal = scene_of(floor).render(camera, "shading_normal").shading_normal[50, 32]
    assert np.allclose(camera.cam_to_world[:3, :3] @ normal, [0, 1, 0], atol=1e-6)


def test_a_triangle_keeps_its_flat_normal_in_a_far_larger_mesh():
    vertices = [[-1, -1, 2], [1, -1, 4], [0, 1, 3], [1e15, 0, 0], [1e15, 1e15, 0], [1e15, 0, 1e15]]
    frame = scene_of(zw.Mesh(vertices, [[0, 1, 2], [3, 4, 5]], "flat")).render(FLAT, "shading_normal")
    assert np.allclose(frame.shading_normal[32, 32], unit(np.array([1, 0, -1])), atol=1e-6)


def test_made_normals_are_smooth_on_a_ball_and_sharp_on_a_box():
    camera = zw.Camera.orthographic(64, 64, 2.4, cam_to_world=zw.look_at([2, 3, 4], [0, 0, 0]))

    def normals(shape, **options):
        soup = shape[0][shape[1]].reshape(-1, 3)
        scene = scene_of(zw.Mesh(soup, np.arange(len(soup)).reshape(-1, 3), **options))
        frame = scene.render(camera, ["shading_normal", "normal", "object_xyz", "mask"])
        true = unit(frame.object_xyz[frame.mask]) @ camera.cam_to_world[:3, :3]
        return [np.abs(frame.shading_normal[frame.mask] - other).max() for other in (true, frame.normal[frame.mask])]

    assert normals(shapes.sphere(rings=12))[0] < 0.03
    assert normals(shapes.sphere(rings=12), normals="flat")[1] < 1e-5
    assert normals(shapes.box())[1] < 1e-5
    assert normals(shapes.box(), normals="smooth")[1] > 0.3


def test_anti_aliasing_counts_samples_and_leaves_geometry_alone():
    scene = scene_of(square(x=-1 + 0.75 / 32, color=(1, 1, 1), unlit=True))
    frame = scene.render(FLAT, ["color", "mask"])
    assert [list(pixel) for pixel in frame.color[9, 31:34]] == [[255] * 4, [255, 255, 255, 191], [0] * 4]
    assert list(frame.mask[9, 31:34]) == [True, True, False]
    assert frame.stats.shaded <= 33 * 64 + 2 * 64
    scene.background = (0, 0, 255)
    assert list(scene.render(FLAT, "color").color[9, 32]) == [round(float(to_srgb(0.75)))] * 2 + [255, 255]
    scene.background = np.random.default_rng(1).integers(0, 256, (64, 64, 4), "u1")
    assert np.array_equal(scene.render(FLAT, "color").color[:, 33:], scene.background[:, 33:])


def test_crossing_blended_surfaces_are_ordered_at_each_pixel():
    def pane(slope, color):
        vertices = corners() + np.outer(corners()[:, 0], [0, 0, slope])
        return zw.Mesh(vertices, QUAD, material=zw.Material(color, unlit=True))

    meshes = [pane(0.5, (1, 0, 0, 0.5)), pane(-0.5, (0, 1, 0, 0.25)), square(z=5, color=(0, 0, 1), unlit=True)]
    for order in meshes, meshes[::-1]:
        frame = scene_of(*order).render(FLAT, ["color", "depth"])
        assert (
            np.abs(frame.color[20, [5, 60], :3] - to_srgb(np.array([[0.5, 0.125, 0.375], [0.375, 0.25, 0.375]]))).max()
            < 0.6
        )
        assert frame.depth.max() <= 2
    assert list(scene_of(meshes[0]).render(FLAT, "color").color[20, 5]) == [255, 0, 0, 128]


def test_cut_outs_are_holes_in_every_output_and_in_shadows():
    holed = zw.Texture(np.array([[[255] * 4, [255, 255, 255, 0]]], "u1"), nearest=True)
    scene = scene_of(square(texture=holed, alpha_mode="mask"), square(z=3, half=3))
    frame = scene.render(FLAT, ["depth", "object_id"])
    assert (frame.depth == np.repeat([2, 3], 32)).all()
    assert list(scene.points_visible(FLAT, [[-0.5, 0, 3], [0.5, 0, 3]])) == [False, True]
    scene.add_light(zw.DirectionalLight([0, 0, 1], shadows=True))
    between = zw.Camera.orthographic(64, 64, 2, near=2.5)
    assert list(scene.render(between, "color").color[32, [16, 48], 0] > 0) == [False, True]


@pytest.mark.parametrize(("wrap", "padding"), [("repeat", "wrap"), ("clamp", "edge"), ("mirror", "symmetric")])
def test_holes_and_albedo_follow_a_bilinear_texture_over_its_borders(wrap, padding):
    texels = np.random.default_rng(5).integers(0, 256, (5, 7, 4), "u1")
    padded, linear = np.pad(texels, [(8, 8), (8, 8), (0, 0)], padding), np.zeros((64, 64, 4))
    values = np.dstack([to_linear(padded[..., :3]), padded[..., 3] / 255])
    v, u = (np.mgrid[:64, :64] + 0.5) / 32 - 0.5
    y, x = 5 * v + 7.5, 7 * u + 7.5
    for down, right in np.ndindex(2, 2):
        weights = (1 - abs(y % 1 - down)) * (1 - abs(x % 1 - right))
        linear += weights[..., None] * values[y.astype(int) + down, x.astype(int) + right]

    def render(alpha_mode, output):
        material = zw.Material(color=(1, 1, 1), texture=zw.Texture(texels, wrap=wrap), alpha_mode=alpha_mode)
        mesh = zw.Mesh(corners(), QUAD, uvs=2 * np.array(QUAD_UVS) - 0.5, material=material)
        return getattr(scene_of(mesh).render(FLAT, output), output)

    assert np.abs(render("opaque", "albedo")[..., :3] - to_srgb(linear[..., :3])).max() < 0.7
    clear = abs(linear[..., 3] - 0.5) > 1e-3
    assert (render("mask", "mask") == (linear[..., 3] > 0.5))[clear].all()


@pytest.mark.parametrize(
    ("z", "state", "shown", "depth"),
    [
        (3, {"depth_test": False}, True, 2),
        (3, {"compare": "greater"}, True, 3),
        (1, {"compare": "greater"}, False, 2),
        (2, {"compare": "less"}, False, 2),
        (1, {"compare": "less"}, True, 1),
        (1, {"depth_write": False}, True, 2),
        (3, {"depth_write": False}, False, 2),
        (1, {"depth_write": False, "alpha_mode": "blend"}, True, 2),
        (3, {"depth_write": False, "alpha_mode": "blend"}, False, 2),
    ],
)
def test_a_materials_own_depth_state(z, state, shown, depth):
    scene = scene_of(square(z, color=(1, 0, 0), unlit=True, **state), square(color=(0, 1, 0), unlit=True))
    frame = scene.render(FLAT, ["color", "depth", "object_id"])
    assert (frame.color[9, 20, 0] == 255, frame.depth[9, 20], frame.object_id[9, 20]) == (
        shown,
        depth,
        2 if depth == 2 else 1,
    )


def test_a_blended_surface_shows_where_a_depth_state_has_pushed_depth_back():
    wall, pushing = (
        square(1, 3, color=(0, 0, 0), unlit=True),
        square(3, 3, color=(0, 0, 0), unlit=True, compare="greater"),
    )
    glass = square(2, 3, color=(1, 1, 1, 0.5), unlit=True, alpha_mode="blend")
    assert (scene_of(wall, pushing, glass).render(FLAT, "color").color[..., 0] == 188).all()


def test_materials_with_their_own_state_are_drawn_in_the_order_added():
    near, far = (square(z, color=color, unlit=True, depth_write=False) for z, color in [(1, (1, 0, 0)), (2, (0, 1, 0))])
    assert list(scene_of(near, far).render(FLAT, "color").color[9, 20]) == [0, 255, 0, 255]


@pytest.mark.parametrize(
    ("light", "left", "right"),
    [
        (zw.DirectionalLight([0.5, 0, 1], shadows=True), 0.25, 0.75),
        (zw.PointLight([0.1, 0, 1], 9, shadows=True), -0.6, 0.4),
        (zw.SpotLight([0.1, 0, 1], [0, 0, 1], 9, inner_degrees=39, outer_degrees=40, shadows=True), -0.6, 0.4),
    ],
)
@pytest.mark.parametrize("floor", [2, 3000])
def test_shadows_have_their_place_and_size_and_follow_the_geometry(light, left, right, floor):
    scene, camera = scene_of(square(half=0.25), square(z=3, half=floor)), zw.Camera.orthographic(400, 400, 2, near=2.5)
    scene.add_light(light)
    lit = to_linear(scene.render(camera, "color", antialias=1).color[200, :, 0])
    scene.objects[0].visible = False
    share = lit / to_linear(scene.render(camera, "color", antialias=1).color[200, :, 0])
    x = (np.arange(400) - 199.5) / 200
    assert (share[(x > left + 0.015) & (x < right - 0.015)] == 0).all()
    assert (share[(x < left - 0.015) | (x > right + 0.015)] == 1).all()


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_shadows_leave_no_acne_on_a_ball_and_no_gap_under_a_box(scale):
    def render(shape, make, shadows):
        scene = zw.Scene()
        scene.add(zw.Mesh(*shape), shapes.pose(scale=scale))
        scene.add_light(make(shadows))
        camera = zw.Camera.perspective(200, 200, cam_to_world=zw.look_at(np.array([-1, 2, 3]) * scale, [0, 0, 0]))
        frame = scene.render(camera, ["color", "object_xyz"], antialias=1)
        return frame.color[..., 0].astype(int), frame.object_xyz

    for make in (
        lambda shadows: zw.DirectionalLight([-1, -0.6, 0], shadows=shadows),
        lambda shadows: zw.PointLight(np.array([4, 2.5, 0]) * scale, 50 * scale**2, shadows=shadows),
    ):
        shaded, plain = (render(shapes.sphere(), make, shadows)[0] for shadows in (True, False))
        assert np.abs(shaded - plain)[plain > 60].max() <= 1
        color, at = render(
            shapes.joined([shapes.box(), shapes.moved(shapes.box([4, 1, 4]), shapes.pose([0, -1, 0]))]), make, True
        )
        foot = (abs(at[..., 1] + 0.5) < 1e-6) & (abs(at[..., 0] + 0.6) < 0.1) & (abs(at[..., 2]) < 0.45)
        assert foot.sum() > 100
        assert not color[foot].any()


def test_a_spot_light_projects_its_texture_upright():
    slide = np.kron([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [0, 0, 0]]], np.ones((8, 8, 1), int))
    scene = scene_of(square(z=-2, half=9, roughness=1))
    scene.add_light(zw.SpotLight([0, 0, 0], [0, 0, -1], 9, texture=slide))
    color = scene.render(zw.Camera.perspective(40, 40, axes="opengl"), "color").color
    assert (color[10::20, 10::20, :3] > 0).tolist() == (slide[::8, ::8] > 0).tolist()


def test_ambient_occlusion_darkens_a_crease_and_not_a_plane():
    scene = scene_of(zw.Mesh(*shapes.box([20, 20, 20])))
    scene.ambient = 1
    camera = zw.Camera.perspective(200, 150, 30, cam_to_world=zw.look_at([0, 0, 0], [1, 0, 1]))
    plain, occluded = (
        scene.render(camera, "color", ssao=ssao).color[20:-20, :, 0].astype(int) for ssao in (False, True)
    )
    assert np.array_equal(plain[:, :80], occluded[:, :80])
    assert (plain - occluded)[:, 99:101].min() > 15


def test_the_default_rig_follows_the_camera_and_leaves_no_metal_black():
    scene = scene_of(zw.Mesh(*shapes.sphere(rings=64), material=zw.Material(metallic=1, roughness=0.1)))
    front, back = (scene.render(camera, ["color", "mask"]) for camera in zw.orbit(scene, 2, 90, 90))
    assert front.color[front.mask][:, :3].min() > 80
    assert np.abs(front.color.astype(int) - back.color).mean() < 0.5


@pytest.mark.parametrize("alpha_mode", ["blend", "mask"])
def test_a_picture_does_not_depend_on_the_renders_before_it(alpha_mode):
    def new_scene():
        scene = scene_of(square(z=3, half=2), square(z=2, half=0.4, color=(1, 1, 1, 0.2), alpha_mode=alpha_mode))
        scene.add_light(zw.DirectionalLight((0.6, 0, 1), shadows=True))
        return scene

    camera, used = zw.Camera.perspective(80, 60), new_scene()
    options = [{"solid": True}, {}, {"cull": "front"}, {"solid": True, "method": "bsp"}, {"layer": 1}, {"unlit": True}]
    for keywords in [*options, {"ssao": True}, *options[::-1]]:
        expected = new_scene().render(camera, "color", **keywords).color
        assert np.array_equal(used.render(camera, "color", **keywords).color, expected), keywords


def test_colour_and_shadows_stay_put_as_an_orthographic_camera_backs_away():
    scene = scene_of(zw.Mesh(*shapes.knot()), square(z=1, half=2))
    scene.add_light(zw.DirectionalLight((0.6, 0.3, 1), shadows=True))

    def picture(distance):
        pose = zw.look_at(np.array([0.3, 0.2, -1]) * distance, [0, 0, 0])
        return scene.render(zw.Camera.orthographic(200, 200, 3, cam_to_world=pose), "color").color.astype(int)

    assert (np.abs(picture(1000) - picture(5)).max(-1) > 16).mean() < 0.01
