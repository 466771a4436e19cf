"""Anti-aliasing, blending and radiance, against pictures that are put together one sample at a time."""

import numpy as np
import pytest
import shapes
import zwrite as zw
from helpers import QUAD, corners, square, to_linear, to_srgb
from shapes import scene_of

# Direct3D's standard patterns, in sixteenths of a pixel.
PATTERNS = {
    1: [(0, 0)],
    2: [(4, 4), (-4, -4)],
    4: [(-2, -6), (6, -2), (-6, 2), (2, 6)],
    8: [(1, -3), (-1, 3), (5, 1), (-3, -5), (-5, 5), (-7, -1), (3, 7), (7, -7)],
}
GEOMETRY = ["depth", "distance", "object_id", "triangle_id", "barycentric", "normal", "shading_normal", "albedo"]


def sample_cameras(samples, width=96, height=70):
    """For each sample, a camera whose pixels' centres lie where that sample does."""
    for right, down in np.array(PATTERNS[samples]) / 16:
        yield zw.Camera.from_intrinsics([[80, 0, 47 - right], [0, 80, 35 - down], [0, 0, 1]], width, height)


def shards(rng, alphas):
    """Triangles from far under a pixel to larger than the image, which cut through each other, and their colours."""
    colors = np.c_[rng.random((len(alphas), 3)), alphas]
    scene = zw.Scene()
    for color in colors:
        sizes = 10 ** rng.uniform(-2, 0.2, (40, 1, 1))
        vertices = rng.uniform(-1.5, 1.5, (40, 1, 3)) + [0, 0, 4] + sizes * rng.normal(size=(40, 3, 3))
        material = zw.Material(color, unlit=True)
        scene.add(zw.Mesh(vertices.reshape(-1, 3), np.arange(120).reshape(-1, 3), material=material))
    return scene, colors


@pytest.mark.parametrize("samples", PATTERNS)
@pytest.mark.parametrize("alphas", [[1] * 6, [0.3, 0.6, 1, 0.1, 0.9, 1]])
def test_a_pixel_is_the_mean_of_its_samples_each_composited_by_depth(samples, alphas):
    scene, colors = shards(np.random.default_rng(samples), alphas)
    by_id = np.r_[[[0, 0, 0, 0]], colors]
    expected = np.zeros((70, 96, 4))
    for camera in sample_cameras(samples):
        through = np.ones((70, 96, 1))
        for layer in range(24):
            color = by_id[scene.render(camera, "object_id", layer=layer).object_id]
            expected += through * color[..., 3:] * np.dstack([color[..., :3], np.ones((70, 96))]) / samples
            through *= 1 - color[..., 3:]
        assert not color.any()

    radiance = scene.render(next(sample_cameras(1)), "radiance", antialias=samples).radiance
    premultiplied = np.dstack([radiance[..., :3] * radiance[..., 3:], radiance[..., 3]])
    # The two cameras round differently, so a vertex may snap the other way at a rare sample.
    assert (np.abs(premultiplied - expected).max(-1) > 1e-5).sum() <= samples
    assert (expected[..., 3] > 0).mean() > 0.5


@pytest.mark.parametrize("lens", [None, zw.Lens.fisheye(0.05)])
@pytest.mark.parametrize("alpha_mode", ["opaque", "mask", "blend"])
def test_outputs_have_the_same_bytes_together_as_alone(lens, alpha_mode):
    texture = np.random.default_rng(0).integers(256, size=(16, 16, 4), dtype="u1")
    knot = zw.Mesh(*shapes.moved(shapes.knot(400, 24), shapes.pose([0, 0, 3])))
    scene = scene_of(knot, square(z=2.8, half=0.7, texture=texture, alpha_mode=alpha_mode), square(z=5, half=2))
    camera = zw.Camera.perspective(150, 100, lens=lens)
    for samples in 1, 4, 16:
        together = scene.render(camera, [*GEOMETRY, "color", "radiance"], antialias=samples)
        for name in together.outputs:
            alone = scene.render(camera, name, antialias=samples)
            assert getattr(alone, name).tobytes() == getattr(together, name).tobytes(), (name, samples)


@pytest.mark.parametrize("lens", [None, zw.Lens.opencv([-0.1, 0, 0, 0])])
@pytest.mark.parametrize(("layers", "size"), [(300, (70, 50)), (3000, (70, 2))])
def test_a_stack_too_deep_for_one_pass_is_still_blended_in_order(lens, layers, size):
    rng = np.random.default_rng(1)
    depths = 2 + rng.permutation(layers) / layers
    colors = np.c_[rng.random((layers, 3)), np.full(layers, 2 / layers)]
    vertices = np.concatenate([corners(depth, half=9) for depth in depths])
    faces = (np.arange(layers)[:, None, None] * 4 + QUAD).reshape(-1, 3)
    glass = zw.Material((1, 1, 1), alpha_mode="blend", unlit=True)
    scene = scene_of(zw.Mesh(vertices, faces, colors=colors.repeat(4, 0), material=glass))
    scene.add(square(z=2.7502, half=9, color=(0, 1, 0), unlit=True))

    in_front = colors[np.argsort(depths)][: (depths < 2.7502).sum()]
    through = np.cumprod(np.r_[1, 1 - in_front[:, 3]])
    expected = (through[:-1] * in_front[:, 3]) @ in_front[:, :3] + through[-1] * np.array([0, 1, 0])
    camera = zw.Camera.from_intrinsics([[80, 0, 35], [0, 80, size[1] / 2], [0, 0, 1]], *size, lens=lens)
    frame = scene.render(camera, "radiance", backdrop_depth=9)
    assert np.abs(frame.radiance - [*expected, 1]).max() < 1e-4
    assert frame.stats.covered_pixels == size[0] * size[1]


def test_radiance_is_what_colour_encodes_and_shows_the_background(tmp_path):
    scene = scene_of(zw.Mesh(*shapes.moved(shapes.sphere(), shapes.pose([0, 0, 4]))))
    scene.add_light(zw.DirectionalLight([0, 0, 1], 20))
    scene.background = np.random.default_rng(0).integers(256, size=(30, 37, 4), dtype="u1")
    camera = zw.Camera.perspective(37, 30)
    for method in "deferred", "zbuffer":
        frame = scene.render(camera, ["radiance", "color", "mask"], antialias=1, method=method)
        assert frame.radiance.dtype == "f4"
        assert frame.radiance.max() > 3
        assert np.abs(to_srgb(frame.radiance[..., :3]) - frame.color[..., :3]).max() < 0.55
        behind = frame.color[~frame.mask]
        assert np.allclose(frame.radiance[~frame.mask], np.c_[to_linear(behind[:, :3]), behind[:, 3] / 255], atol=1e-6)
    frame.save(tmp_path / "saved")
    assert np.array_equal(np.load(tmp_path / "saved/radiance.npy"), frame.radiance)
