"""zwrite.mujoco beside MuJoCo's own renderer on llvmpipe: how much faster, and how alike.

MUJOCO_MODELS may name a folder of further models, such as `model` in MuJoCo's source.
"""

import copy
import importlib.util
import os
import resource
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import zwrite as zw
from PIL import Image
from renderers import use_mesa
from timing import best_pass, main, milliseconds, seconds

use_mesa()
os.environ["MUJOCO_GL"] = "egl"
mujoco = importlib.import_module("mujoco")
scenes = importlib.import_module("mujoco_scenes")
mujoco.set_mju_user_warning(lambda _: None)

ALOHA = "gym_aloha/assets/bimanual_viperx_transfer_cube.xml"
# Each program's model, camera, width, height and image.
PROGRAMS = {
    "cheetah": ("dm_control/suite/cheetah.xml", 0, 84, 84, "color"),
    "humanoid": ("gymnasium/envs/mujoco/assets/humanoid.xml", 0, 480, 480, "color"),
    "aloha": (ALOHA, "angle", 640, 480, "color"),
    "sawyer": ("metaworld/assets/sawyer_xyz/sawyer_pick_place_v3.xml", "corner2", 224, 224, "color"),
    "ur5e": ("ogbench/manipspace/descriptions/universal_robots_ur5e/scene.xml", -1, 64, 64, "color"),
    "aloha-depth": (ALOHA, "top", 640, 480, "depth"),
    "aloha-labels": (ALOHA, "top", 256, 256, "segmentation"),
}


def packaged(path):
    """The file or folder whose path starts with the package that ships it."""
    package, _, rest = path.partition("/")
    return Path(importlib.util.find_spec(package).submodule_search_locations[0], rest)


def load(path, width, height):
    model = mujoco.MjModel.from_xml_path(str(path))
    model.vis.global_.offwidth, model.vis.global_.offheight = width, height
    return model


def states(model, count):
    """The model under random controls, at every fifteenth step."""
    rng, data, found = np.random.default_rng(1), mujoco.MjData(model), []
    for _ in range(count):
        data.ctrl[:] = rng.uniform(-0.5, 0.5, model.nu)
        mujoco.mj_step(model, data, 15)
        found.append(copy.copy(data))
    return found


def loop(kind, model, worlds, camera, output="color", has_effects=True):
    """Work that draws each world with a renderer of this kind, at the model's size."""
    if not has_effects:
        model = copy.copy(model)
        model.vis.quality.offsamples = 0
    renderer = kind(model, model.vis.global_.offheight, model.vis.global_.offwidth)
    renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = has_effects
    renderer.scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = has_effects
    if output != "color":
        getattr(renderer, f"enable_{output}_rendering")()

    def work():
        images = []
        for world in worlds:
            renderer.update_scene(world, camera)
            images.append(renderer.render())
        return images

    return work


def difference(ours, theirs):
    """The mean difference in steps of 255, and the share of pixels that are wrong or over 16 steps off."""
    ours, theirs = np.array(ours), np.array(theirs)
    if theirs.dtype != np.uint8:
        return 0.0, (~np.isclose(ours, theirs, rtol=5e-3)).mean()
    # An empty background earns nothing.
    steps = np.abs(ours.astype(int) - theirs)[ours.any(-1) | theirs.any(-1)]
    return (steps.mean(), (steps.max(-1) > 16).mean()) if steps.size else (0.0, 0.0)


def programs():
    print(
        f"{'ms a view':14}{'MuJoCo':>9}{'zwrite':>8}{'ratio':>8}{'steps':>7}{'off':>7}"
        f"{'plain':>9}{'both plain':>12}{'ours full':>11}"
    )
    ratios = []
    for name, (path, camera, width, height, output) in PROGRAMS.items():
        model = load(packaged(path), width, height)
        worlds = states(model, 4)
        works = [
            loop(kind, model, worlds, camera, output, has_effects)
            for has_effects in (True, False)
            for kind in (mujoco.Renderer, zw.mujoco.Renderer)
        ]
        steps, off = difference(works[1](), works[0]())
        passes = [best_pass(partial(seconds, work), pause=0.1, duration=2) for work in works]
        theirs, ours, their_plain, our_plain = np.multiply(passes, 1e3 / len(worlds))
        ratios.append([theirs / ours, their_plain / our_plain, their_plain / ours])
        print(
            f"{name:14}{theirs:9.1f}{ours:8.2f}{ratios[-1][0]:7.1f}x{steps:7.2f}{off:7.2%}"
            f"{their_plain:9.1f}{ratios[-1][1]:11.1f}x{ratios[-1][2]:10.1f}x",
            flush=True,
        )
    print("geometric means", *(f"{geometric_mean(column):.1f}x" for column in zip(*ratios, strict=True)))


def compare_model(path):
    """The ratio, and the differences in colour and depth, of a model at rest from its first or its free camera."""
    model = load(path, 240, 180)
    data = mujoco.MjData(model)
    for stage in mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight, mujoco.mj_flex, mujoco.mj_tendon:
        stage(model, data)
    both = [
        partial(loop, kind, model, [data], min(model.ncam - 1, 0)) for kind in (zw.mujoco.Renderer, mujoco.Renderer)
    ]
    ours, theirs = (make() for make in both)
    steps, off = difference(ours(), theirs())
    ratio = np.divide(*milliseconds(theirs, ours, rounds=1))
    return ratio, steps, off, difference(*(make("depth")() for make in both))[1]


def models():
    folders = [packaged("dm_control/suite").glob("*.xml"), packaged("gymnasium/envs/mujoco/assets").glob("*.xml")]
    if "MUJOCO_MODELS" in os.environ:
        folders.append(Path(os.environ["MUJOCO_MODELS"]).rglob("*.xml"))
    for paths in folders:
        rows = []
        for path in sorted(paths):
            try:
                rows.append(compare_model(path))
            except ValueError as error:
                print(f"{path.name} is left out: {str(error).splitlines()[0]}")
                continue
            print(
                "{:44}{:7.1f}x{:7.2f} steps{:7.2%} off{:7.2%} of depth".format(
                    f"{path.parent.name}/{path.stem}", *rows[-1]
                ),
                flush=True,
            )
        ratios, steps, off, depth = zip(*rows, strict=True)
        alike = sum(mean <= 1.5 and share <= 0.02 for mean, share in zip(steps, off, strict=True))
        print(
            f"{alike} of {len(rows)} alike; {geometric_mean(ratios):.1f}x, at least {min(ratios):.1f}x; "
            f"{median(steps):.2f} steps and {median(off):.2%} off in the median; at most {max(depth):.2%} of depth\n"
        )


def worlds():
    for name in "aloha", "sawyer":
        path, camera, *_ = PROGRAMS[name]
        model = load(packaged(path), 84, 84)
        many = states(model, 256)
        ours = milliseconds(partial(zw.mujoco.render, model, many, camera, 84, 84, ["color", "depth"]))[0] / 1e3
        theirs = sum(seconds(loop(mujoco.Renderer, model, many, camera, output)) for output in ("color", "depth"))
        print(f"{name:14}MuJoCo {theirs:6.1f} s   zwrite {ours:6.3f} s {theirs / ours:6.1f}x", flush=True)


def memory():
    def report(what):
        print(f"{what:20}{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:7.1f} MiB at the peak", flush=True)

    model = load(packaged("dm_control/suite/walker.xml"), 32, 32)
    some = states(model, 100)
    work = loop(zw.mujoco.Renderer, model, some, 0)
    for hundreds in range(1, 1001):
        work()
        if hundreds in (10, 100, 1000):
            report(f"{hundreds * 100} frames")
    for count in range(1, 1001):
        loop(zw.mujoco.Renderer, model, some[:1], 0)()
        if count in (10, 100, 1000):
            report(f"{count} renderers")


def pictures():
    """Writes mujoco.png, which has MuJoCo's pictures above zwrite's."""
    rows = [[], []]
    for case in map(scenes.CASES.get, ["texture flat", "textured meshes", "transparent", "cloth"]):
        model = case.model()
        for row, kind in zip(rows, [mujoco.Renderer, zw.mujoco.Renderer], strict=True):
            with kind(model, 180, 240) as renderer:
                case.update(renderer, scenes.posed(model))
                row.append(renderer.render())
    Image.fromarray(np.vstack([np.hstack(row) for row in rows])).save("mujoco.png", optimize=True)


if __name__ == "__main__":
    main(memory, programs, worlds, models, pictures)
