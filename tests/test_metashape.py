"""The XML that Metashape exports cameras as."""

import numpy as np
import pytest
import shapes
import zwrite as zw

POSE = shapes.pose([1, 2, 3], [0.3, 1.1, -0.4])
CHUNK = shapes.pose([500, -20, 7], [1.5, 0.2, 0.1])
TERMS = {"f": 300, "cx": 3.5, "cy": -2, "b1": 1.5, "b2": -0.8, "k1": -0.1, "k2": 0.04, "k3": -0.02, "k4": 0.01}
TERMS |= {"p1": 0.003, "p2": -0.005, "p3": 0.4, "p4": -0.2}


def element(name, values):
    return f"<{name}>{' '.join(map(str, np.ravel(values)))}</{name}>"


SIMILARITY = f"<transform>{element('rotation', CHUNK[:3, :3])}{element('translation', CHUNK[:3, 3])}<scale>4</scale>"
SIMILARITY += "</transform>"


def camera(label="a.JPG", attributes="", inside=""):
    return f'<camera id="0" sensor_id="0" label="{label}" {attributes}>{element("transform", POSE)}{inside}</camera>'


def read(folder, kind="frame", terms=TERMS, cameras=None, more="", **options):
    (folder / "cameras.xml").write_text(f"""<?xml version="1.0" encoding="UTF-8"?>
<document version="2.0.0"><chunk label="Chunk 1" enabled="true">
<sensors><sensor id="1" type="rpc"/><sensor id="0" type="{kind}"><resolution width="320" height="240"/>
<calibration type="{kind}" class="initial"><f>1</f></calibration>
<calibration type="{kind}" class="adjusted">{"".join(element(*term) for term in terms.items())}</calibration>
</sensor></sensors>
<cameras>{cameras or camera()}</cameras>{more}
</chunk></document>""")
    return zw.read_cameras(folder, **options)


@pytest.mark.parametrize(
    ("kind", "radius"),
    [("frame", np.tan), ("fisheye", np.abs), ("equisolid_fisheye", lambda angle: 2 * np.sin(angle / 2))],
)
def test_each_pixel_follows_the_formula_of_metashapes_manual(tmp_path, kind, radius):
    (view,) = read(tmp_path, kind)
    assert (view.name, view.image) == ("a", "a.JPG")
    assert np.allclose(view.cam_to_world, POSE)
    points = shapes.scene_of(zw.Mesh(*shapes.sphere(9, 8))).render(view, "camera_xyz").camera_xyz.astype(float)
    across = np.hypot(points[..., 0], points[..., 1])
    x, y = np.moveaxis(points[..., :2], -1, 0) / across * radius(np.arctan2(across, points[..., 2]))
    f, cx, cy, b1, b2, k1, k2, k3, k4, p1, p2, p3, p4 = TERMS.values()
    s = x * x + y * y
    radial = np.polyval([k4, k3, k2, k1, 1], s)
    growth = np.polyval([p4, p3, 1], s)
    bent_x = x * radial + (p1 * (s + 2 * x * x) + 2 * p2 * x * y) * growth
    bent_y = y * radial + (p2 * (s + 2 * y * y) + 2 * p1 * x * y) * growth
    rows, columns = np.mgrid[:240, :320] + 0.5
    assert np.hypot(160 + cx + bent_x * (f + b1) + bent_y * b2 - columns, 120 + cy + bent_y * f - rows).max() < 0.02


def test_a_spherical_camera_is_a_panorama(tmp_path):
    (view,) = read(tmp_path, "spherical", {}, scale=0.5)
    right, half_up = view.project(np.array([[1, 0, 0], [0, -1, 1]]) @ POSE[:3, :3].T + POSE[:3, 3])[:, :2] + 0.5
    assert np.allclose([right, half_up], [[120, 60], [80, 30]])


def test_photoscans_principal_point_counts_from_the_corner(tmp_path):
    (view,) = read(tmp_path, terms={"fx": 300, "fy": 310, "cx": 161, "cy": 119, "skew": 2})
    assert view.K.tolist() == [[300, 2, 160.5], [0, 310, 118.5], [0, 0, 1]]


@pytest.mark.parametrize(
    "more", [SIMILARITY, f'<components active_id="3"><component id="3">{SIMILARITY}</component></components>']
)
def test_the_chunks_similarity_moves_the_cameras(tmp_path, more):
    expected = CHUNK @ POSE
    expected[:3, 3] = CHUNK[:3, :3] @ POSE[:3, 3] * 4 + CHUNK[:3, 3]
    listed = camera(attributes='component_id="3"')
    local = more + '<reference>LOCAL_CS["Local Coordinates (m)"]</reference>'
    assert np.allclose(read(tmp_path, cameras=listed, more=local)[0].cam_to_world, expected)
    assert np.allclose(read(tmp_path, cameras=listed, more=local, world="original")[0].cam_to_world, POSE)

    on_earth = more + '<reference>GEOGCS["WGS 84"]</reference>'
    with pytest.raises(zw.ReadError, match="georeferenced"):
        read(tmp_path, cameras=listed, more=on_earth)
    assert np.allclose(read(tmp_path, cameras=listed, more=on_earth, world="transformed")[0].cam_to_world, expected)


def test_cameras_that_have_no_place_in_the_models_world_are_reported(tmp_path):
    grouped = f"<group>{camera('b &amp; c')}</group>"
    listed = grouped + '<camera sensor_id="1" label="loose"/>' + camera("apart", 'component_id="1"')
    with pytest.warns(UserWarning, match="skipped") as caught:
        cameras = read(tmp_path, cameras=listed, more='<components active_id="0"/>')
    assert [view.name for view in cameras] == ["b & c"]
    assert [str(warning.message).split()[-1] for warning in caught] == ["loose", "apart"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"kind": "cylindrical"}, "line 3.*cylindrical"),
        ({"terms": TERMS | {"corrections": 1}}, "line 5.*corrections"),
        ({"terms": TERMS | {"k1": "0,1"}}, "line 5.*k1.*decimal points"),
        ({"terms": {"fx": 300, "fy": 300, "p1": 0.1}}, "p1 and p2"),
        ({"cameras": camera(inside="<rolling_shutter><rotation>0 0.1 0</rotation></rolling_shutter>")}, "shutter"),
        ({"more": "<a>" * 200_000}, "cameras.xml"),
    ],
)
def test_what_cannot_be_applied_is_refused_by_name(tmp_path, changes, words):
    with pytest.raises(zw.ReadError, match=words):
        read(tmp_path, **changes)
