"""Programs that are written for MuJoCo's OpenGL renderer, run unchanged where OpenGL cannot be loaded."""

import os
import subprocess
import sys
from importlib.resources import files

import mujoco
import numpy as np
import pytest
import zwrite as zw
from zwrite.mujoco import render

WALKER = files("dm_control") / "suite/walker.xml"
# The last lines of every program. The dynamic loader would have mapped any of these libraries.
NO_OPENGL = """
import re
assert not re.findall(r"lib(?:E?GL|OSMesa|OpenGL)\\S*", open("/proc/self/maps").read())
"""
DRAW = f"""
import mujoco, numpy as np

def draw(_=None):
    model = mujoco.MjModel.from_xml_path({str(WALKER)!r})
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    with mujoco.Renderer(model, 30, 40) as renderer:
        renderer.update_scene(data, 0)
        return renderer.render()
"""


@pytest.fixture(scope="module")
def walker():
    model = mujoco.MjModel.from_xml_path(str(WALKER))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return render(model, data, 0, 40, 30)["color"][0, 0]


@pytest.fixture
def saved(run, tmp_path):
    """Runs a program under `zwrite run`, and gives the array that it saves."""

    def saved(source, **environment):
        (tmp_path / "program.py").write_text(source + NO_OPENGL * (sys.platform == "linux"))
        run("run", "program.py", **environment)
        return np.load(tmp_path / "saved.npy")

    return saved


@pytest.mark.parametrize("backend", ["egl", "osmesa", "glfw", "disable", "nonsense", ""])
def test_mujoco_draws_whatever_the_backend(saved, walker, backend):
    assert (saved(DRAW + "np.save('saved', draw())", MUJOCO_GL=backend) == walker).all()


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_draw(saved, walker, method):
    program = f"""{DRAW}
import multiprocessing
if __name__ == "__main__":
    first = draw()
    with multiprocessing.get_context({method!r}).Pool(2) as pool:
        np.save("saved", [first, *pool.map(draw, range(2))])
"""
    assert (saved(program) == walker).all()


@pytest.mark.parametrize("first", ["", "import mujoco", "import zwrite.mujoco"])
@pytest.mark.parametrize("second", ["", "import zwrite.mujoco"])
def test_stand_in_works_before_or_after_the_imports(tmp_path, walker, first, second):
    program = f"{first}\nimport zwrite\nzwrite.stand_in()\n{second}\n{DRAW}np.save('saved', draw())"
    environment = {name: value for name, value in os.environ.items() if name != "MUJOCO_GL"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    assert (np.load(tmp_path / "saved.npy") == walker).all()


@pytest.mark.parametrize("backend", ["egl", "nonsense"])
def test_dm_control_draws_all_three_images(saved, walker, backend):
    program = f"""
import numpy as np
from dm_control import mujoco, suite
physics = mujoco.Physics.from_xml_path({str(WALKER)!r})
np.save("saved", physics.render(30, 40, 0))
environment = suite.load("walker", "walk")
environment.reset()
depth = environment.physics.render(30, 40, 0, depth=True)
labels = environment.physics.render(30, 40, 0, segmentation=True)
assert (labels[..., 0] > 0).sum() > 20 and 1 < np.median(depth[labels[..., 0] > 0]) < 4
"""
    assert (saved(program, MUJOCO_GL=backend) == walker).all()


@pytest.mark.parametrize("backend", ["egl", "nonsense"])
def test_gymnasium_draws_in_vectors_of_environments(saved, backend):
    program = """
import gymnasium, numpy as np
if __name__ == "__main__":
    options = dict(render_mode="rgb_array", width=40, height=30)
    one = gymnasium.make("Hopper-v5", **options)
    one.reset(seed=0)
    first = one.render()
    many = gymnasium.make_vec("Hopper-v5", 2, "async", **options)
    many.reset(seed=[0, 0])
    np.save("saved", [first, *many.render()])
    many.close()
    one.close()
"""
    pictures = saved(program, MUJOCO_GL=backend)
    assert pictures.shape == (3, 30, 40, 3)
    assert (pictures == pictures[0]).all()
    # The floor is green, and the sky above it is blue.
    assert pictures[0, -5:].mean((0, 1)).argmax() == 1
    assert pictures[0, :3].mean((0, 1)).argmax() == 2


def test_run_passes_on_arguments_status_and_the_users_own_startup(run, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/sitecustomize.py").write_text("print('own startup')")
    (tmp_path / "program.py").write_text(
        "import sys; print(__name__, sys.argv[1:], 'mujoco' in sys.modules); sys.exit(3)"
    )
    done = run("run", "program.py", "--help", "a b", status=3, PYTHONPATH=str(tmp_path / "own"))
    assert done.stdout.endswith("own startup\n__main__ ['--help', 'a b'] False\n")


@pytest.mark.parametrize("options", ["-I", "-u -E", "-uS"])
def test_run_refuses_options_that_would_turn_it_off(run, options):
    assert "stand-ins off" in run("run", *options.split(), "-c", "pass", status=2).stderr


def test_an_unknown_name_is_refused():
    with pytest.raises(ValueError, match="no stand-in for 'vtk', only for 'mujoco'"):
        zw.stand_in("vtk")
