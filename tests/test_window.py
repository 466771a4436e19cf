"""zwrite view, driven under Xvfb with real key and mouse events."""

import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import needs_programs
from PIL import Image

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs X11")


def test_without_a_display_it_points_to_render(run, knot):
    assert "zwrite render" in run("view", knot, status=1, DISPLAY="", WAYLAND_DISPLAY="").stderr


@pytest.fixture
def display():
    needs_programs("Xvfb", "xdotool")
    # A server that resets when its last client leaves would refuse the next one for a moment.
    command = ["Xvfb", "-noreset", "-displayfd", "1", "-screen", "0", "800x600x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        server.terminate()


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def test_keys_and_mouse_drive_the_window(display, run, knot, tmp_path):
    def xdotool(*arguments):
        return subprocess.run(["xdotool", *map(str, arguments)], env=display, capture_output=True, text=True).stdout

    def title(pattern):
        return until(lambda: re.search(pattern, xdotool("getwindowname", window)))

    def camera():
        xdotool("key", "c")
        arguments = shlex.split(viewer.stdout.readline())
        return arguments, *(np.array(arguments[i].split(","), float) for i in (1, 3))

    def drag(button):
        xdotool("mousemove", 200, 150, "mousedown", button, "mousemove", 260, 170, "mouseup", button)
        return camera()

    def ticks():
        return sum(map(int, Path(f"/proc/{viewer.pid}/stat").read_text().split()[13:15]))

    command = [sys.executable, "-m", "zwrite", "view", knot, "--size", "400x300"]
    with subprocess.Popen(command, cwd=tmp_path, env=display, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            window = until(lambda: xdotool("search", "--name", "zwrite - ").strip())
            xdotool("windowfocus", "--sync", window, "mousemove", 5, 5)
            _, eye, target = camera()
            distance = np.linalg.norm(eye - target)

            _, turned, same_target = drag(1)
            assert (np.linalg.norm(turned - target), *same_target) == pytest.approx((distance, *target))
            assert not np.allclose(turned, eye)
            _, panned, panned_target = drag(3)
            assert np.allclose(panned - turned, panned_target - target)
            assert not np.allclose(panned, turned)
            xdotool("click", 4)
            assert np.linalg.norm(camera()[1] - panned_target) < 0.9 * distance
            xdotool("key", "r", "key", "f", "keydown", "w", "sleep", 0.2, "keyup", "w")
            _, flown, _ = camera()
            assert np.linalg.norm(flown - target) < distance
            arguments, still, _ = drag(1)
            assert np.array_equal(still, flown)

            # The printed camera draws what the window shows, and the pointer reads the same depth.
            run("render", knot, *arguments, "--outputs", "depth,preview,triangle_id", "-o", "out")
            depth, triangles = (np.load(tmp_path / f"out/{name}/0000.npy") for name in ("depth", "triangle_id"))
            y, x = np.argwhere(depth)[99]
            xdotool("key", "o", "mousemove", "--window", window, x, y)
            shown = title(rf"depth, deferred, flying: .* ms  pixel {x},{y}: depth (.*), object 1, triangle (\d+)")
            assert (np.float32(shown[1]), int(shown[2])) == (depth[y, x], triangles[y, x])
            xdotool("key", "p")
            until((tmp_path / "zwrite-0001.png").exists)
            assert np.array_equal(
                *(Image.open(tmp_path / name) for name in ("zwrite-0001.png", "out/preview/0000.png"))
            )

            xdotool("key", "m", "key", "l", "key", "b")
            title("zbuffer, shadows, ambient occlusion")
            # It comes to rest: a whole second passes in which it takes no processor time.
            until(lambda: (ticks(), time.sleep(1))[0] == ticks())
            xdotool("key", "Escape")
            assert viewer.wait(60) == 0
        finally:
            viewer.kill()
