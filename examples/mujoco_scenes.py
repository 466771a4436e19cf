"""Small MuJoCo models that between them use every part of its look."""

from dataclasses import dataclass, field

import mujoco
import numpy as np
import shapes

ASSETS = """
<texture type="skybox" builtin="gradient" rgb1=".4 .6 .9" rgb2="0 0 .1" width="64" height="384"/>
<texture name="tiles" type="2d" builtin="checker" rgb1=".2 .3 .4" rgb2=".6 .6 .5" width="100" height="100"/>
<texture name="stripes" type="2d" builtin="checker" rgb1="1 .5 .2" rgb2=".3 .6 1"
    mark="edge" markrgb="1 1 1" width="64" height="32"/>
<texture name="cube" type="cube" builtin="gradient" rgb1="1 .8 .2" rgb2=".2 .4 1"
    mark="cross" markrgb="1 1 1" width="64"/>
<material name="floor" texture="tiles" texrepeat="2 2" texuniform="true" reflectance=".3"/>
<material name="flat" texture="stripes" texrepeat="2 1"/>
<material name="flat_uniform" texture="stripes" texrepeat="6 5" texuniform="true"/>
<material name="cube" texture="cube"/>
<material name="cube_uniform" texture="cube" texuniform="true"/>
<material name="shiny" rgba=".8 .2 .2 1" specular="1" shininess=".2" emission=".2"/>
<material name="mirror" rgba=".3 .3 .3 1" reflectance=".6"/>
"""
FLOOR = '<geom name="floor" type="plane" size="0 0 .05" material="floor"/>'
SPOT = """<light name="spot" pos=".6 -1 2.5" dir="-.2 .4 -1" diffuse=".6 .6 .5" cutoff="50" exponent="4"
    attenuation="1 .05 .02"/>"""
SUN = '<light directional="true" pos="-1 -1 3" dir=".4 .3 -1" diffuse=".3 .3 .4" ambient=".05 .05 .05"/>'
CAMERA = '<camera name="front" pos=".3 -1.9 1.1" xyaxes="1 .15 0 -.06 .4 .9" {}/>'


def numbers(array):
    return " ".join(map(str, np.ravel(array)))


def primitives(attributes=""):
    """One of each kind, in a body that can move."""
    kinds = [
        ("sphere", ".2", "-.7 -.2 .25"),
        ("capsule", ".12 .2", "-.25 .3 .4"),
        ("ellipsoid", ".25 .12 .18", ".1 -.4 .3"),
        ("cylinder", ".15 .2", ".4 .3 .3"),
        ("box", ".12 .18 .22", ".75 -.2 .32"),
    ]
    geoms = [
        f'<geom name="{kind}" type="{kind}" size="{size}" pos="{at}" euler="20 {25 * turn} 10" {attributes}/>'
        for turn, (kind, size, at) in enumerate(kinds)
    ]
    return f'<body name="things"><joint name="turn" axis="0 0 1"/>{"".join(geoms)}</body>'


def knot(name, has_uvs=False, copies=1):
    vertices, faces = shapes.knot(60, 8)
    uvs = f'texcoord="{numbers(vertices[:, :2])}"' if has_uvs else ""
    listed = np.concatenate([faces] + [faces[: len(faces) // 2]] * (copies - 1))
    return f'<mesh name="{name}" vertex="{numbers(vertices * 0.3)}" face="{numbers(listed)}" {uvs} inertia="shell"/>'


def meshes(attributes):
    return "".join(
        f'<geom type="mesh" mesh="{name}" pos="{x} 0 .4" {attributes}/>'
        for name, x in [("plain", -0.45), ("mapped", 0.45)]
    )


@dataclass
class Case:
    """A model, with the render flags and the visualisation flags that differ from MuJoCo's defaults."""

    world: str
    assets: str = ""
    rest: str = ""
    floor: str = FLOOR
    lights: str = SPOT + SUN
    camera: str = ""
    flags: dict = field(default_factory=dict)
    shown: dict = field(default_factory=dict)

    def model(self):
        return mujoco.MjModel.from_xml_string(
            f"""<mujoco><statistic extent="2" center="0 0 .3"/><asset>{ASSETS}{self.assets}</asset>
            <visual><quality shadowsize="2048"/></visual>
            <worldbody>{self.floor}{self.lights}{CAMERA.format(self.camera)}{self.world}</worldbody>{self.rest}</mujoco>"""
        )

    def update(self, renderer, data):
        option = mujoco.MjvOption()
        for name, is_on in self.shown.items():
            option.flags[getattr(mujoco.mjtVisFlag, f"mjVIS_{name}")] = is_on
        renderer.update_scene(data, "front", option)
        for name, is_on in self.flags.items():
            renderer.scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{name}")] = is_on


def posed(model, turn=0.0):
    data = mujoco.MjData(model)
    data.qpos[:1] += turn
    mujoco.mj_forward(model, data)
    return data


def flex(dimensions, count, attributes=""):
    return f"""<flexcomp name="soft" type="grid" count="{count}" spacing=".15 .15 .15" dim="{dimensions}" radius=".03"
        pos="0 0 .5" euler="30 20 0" {attributes}><edge equality="true"/></flexcomp>"""


KNOTS = knot("plain") + knot("mapped", has_uvs=True)
HILLS = np.add.outer(np.sin(np.arange(9)), np.cos(1.3 * np.arange(12)))
ARM = """<body pos="-.5 0 .5"><joint axis="0 1 0"/><geom type="capsule" fromto="0 0 0 .5 0 .1" size=".06"/>
    <site name="start" pos="0 0 .2" size=".05" rgba="0 1 0 1"/>
    <body name="hand" pos=".5 0 .1"><joint type="ball"/><geom type="box" pos=".3 0 0" size=".2 .1 .05"/>
    <site name="end" type="box" pos=".4 0 .2" size=".04 .04 .04"/></body></body>"""
TENDON = '<tendon><spatial width=".02" rgba="1 0 1 1"><site site="start"/><site site="end"/></spatial></tendon>'
SKIN = """<deformable><skin material="flat" vertex="-.6 0 .1 .6 0 .1 .6 .3 .9 -.6 .3 .9"
    texcoord="0 0 1 0 1 1 0 1" face="0 1 2 0 2 3">
    <bone body="hand" bindpos="0 0 .5" bindquat="1 0 .2 0" vertid="0 1 2 3" vertweight="1 1 1 1"/>
    </skin></deformable>"""
GLASS = primitives('rgba=".9 .5 .2 .4"') + '<geom size=".2" pos="0 .9 .3"/>'

CASES = {
    "primitives": Case(primitives('material="shiny"')),
    "no lights": Case(primitives(), lights="", rest='<visual><headlight active="0"/></visual>'),
    "distant light": Case(
        primitives(), lights='<light pos="0 0 9" dir="0 0 -1"/>', rest='<visual><map zfar="3"/></visual>'
    ),
    "no effects": Case(primitives(), flags={"SHADOW": 0, "REFLECTION": 0, "SKYBOX": 0}),
    "one sample": Case(primitives(), rest='<visual><quality offsamples="0"/></visual>'),
    "coarse": Case(primitives(), rest='<visual><quality numslices="7" numstacks="4" numquads="1"/></visual>'),
    **{
        f"texture {name}": Case(primitives(f'material="{name}"'))
        for name in ["flat", "flat_uniform", "cube", "cube_uniform"]
    },
    "meshes": Case(meshes('material="shiny"'), KNOTS),
    "textured meshes": Case(meshes('material="flat"'), KNOTS),
    "convex hulls": Case(meshes('material="shiny"'), KNOTS, shown={"CONVEXHULL": 1}),
    "repeated faces": Case(meshes('rgba=".4 .4 .4 1"'), knot("plain", copies=2) + knot("mapped", copies=3)),
    "coincident geoms": Case(
        "".join(f'<geom type="box" size=".3 .3 .3" pos="0 0 .4" rgba="{color} 1"/>' for color in ["1 0 0", "0 1 0"]),
        flags={"SHADOW": 0},
    ),
    "height field": Case(
        '<geom type="hfield" hfield="hills" pos="0 0 .1" material="flat"/>',
        f'<hfield name="hills" nrow="9" ncol="12" size=".8 .6 .3 .05" elevation="{numbers(HILLS)}"/>',
    ),
    "finite floor": Case(primitives(), floor='<geom type="plane" size="1.3 .9 .2" material="floor"/>'),
    "floor from below": Case(
        primitives(), floor='<geom type="plane" size="1 1 .2" euler="-120 0 0" pos="0 -.6 0" material="floor"/>'
    ),
    "mirror box": Case(primitives(), floor='<geom type="box" size="1.1 .8 .1" material="mirror"/>'),
    "tendon": Case(ARM, rest=TENDON),
    "decorations": Case(ARM, shown={"JOINT": 1, "COM": 1, "INERTIA": 1, "LIGHT": 1, "AUTOCONNECT": 1}),
    "skin": Case(ARM, rest=SKIN),
    "rope": Case(flex(1, "8 1 1")),
    "cloth": Case(flex(2, "6 5 1", 'material="flat"')),
    "jelly": Case(flex(3, "4 3 3", 'rgba=".2 .8 .4 1"')),
    "flex edges": Case(flex(2, "6 5 1"), shown={"FLEXSKIN": 0, "FLEXVERT": 1, "FLEXEDGE": 1}),
    "transparent": Case(GLASS),
    "additive": Case(GLASS, flags={"ADDITIVE": 1}),
    "back faces": Case(ARM, rest=SKIN.replace("0 1 2 0 2 3", "2 1 0 3 2 0"), flags={"CULL_FACE": 0}),
    "fog": Case(
        GLASS, rest='<visual><map fogstart=".5" fogend="3"/><rgba fog=".7 .6 .5 1"/></visual>', flags={"FOG": 1}
    ),
    "haze": Case(
        primitives(), rest='<visual><map haze=".6" zfar="6"/><rgba haze=".9 .7 .6 1"/></visual>', camera='fovy="90"'
    ),
    "segment colours": Case(GLASS, flags={"SEGMENT": 1}),
    "intrinsics": Case(
        primitives(), camera='resolution="200 150" sensorsize=".04 .03" focal=".03 .04" principal=".004 -.003"'
    ),
    "orthographic": Case(
        primitives(),
        camera=('projection="orthographic"' if hasattr(mujoco, "mjtProjection") else 'orthographic="true"')
        + ' fovy="1.6"',
    ),
}
