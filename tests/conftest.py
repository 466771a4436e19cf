import os
import subprocess
import sys
from pathlib import Path

import pytest
import shapes

# MuJoCo then loads no OpenGL as it is imported.
os.environ["MUJOCO_GL"] = "disable"


@pytest.fixture
def data():
    """Other people's meshes and camera files, which are no part of the project."""
    if not os.environ.get("ZWRITE_TEST_DATA"):
        pytest.skip("ZWRITE_TEST_DATA names no folder of test data")
    return Path(os.environ["ZWRITE_TEST_DATA"]).resolve()


@pytest.fixture
def run(tmp_path):
    """Runs the command in a scratch folder, and checks its exit status."""

    def run(*arguments, status=0, **environment):
        command = [sys.executable, "-m", "zwrite", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def knot(tmp_path):
    shapes.write_ply(tmp_path / "knot.ply", shapes.knot(60, 8))
    return tmp_path / "knot.ply"
