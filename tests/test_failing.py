"""Running out of memory, Ctrl-C, and two threads at odds."""

import os
import pickle
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import shapes
import zwrite as zw
from helpers import square
from shapes import scene_of

ENVIRONMENT = os.environ | {
    "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path]),
    "OPENBLAS_NUM_THREADS": "1",
    "ZWRITE_THREADS": "2",
    # Otherwise glibc serves allocations from address space that it already holds, and no limit is met.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": "131072",
}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it limits the address space as only Linux can")


def python(*arguments, **keywords):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=120, **keywords)


def outcomes(*arguments, **keywords):
    done = python("-m", "heavy_calls", *arguments, **keywords)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return dict(line.split(": ") for line in done.stdout.splitlines())


def limit_to_a_gigabyte():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


@on_linux
def test_every_call_raises_memory_error_and_the_next_one_works(tmp_path):
    found = outcomes("memory", tmp_path)
    assert len(found) > 20
    assert found == dict.fromkeys(found, "MemoryError")


@on_linux
def test_decoders_and_encoders_give_the_right_result_or_memory_error_at_any_limit(tmp_path):
    found = outcomes("libraries", tmp_path)
    assert len(found) == 4
    assert found == dict.fromkeys(found, "MemoryError done")


@on_linux
def test_a_stream_goes_on_after_a_frame_that_does_not_fit():
    script = """
import heavy_calls as heavy
frames = heavy.scene_of(heavy.square()).stream([heavy.SMALL, heavy.LARGEST, heavy.SMALL], "normal")
print(*[heavy.outcome(frames.__next__) for _ in range(4)])
"""
    assert python("-c", script, preexec_fn=limit_to_a_gigabyte).stdout == "done MemoryError done StopIteration\n"


@on_linux
def test_the_command_exits_with_1_when_memory_runs_out(knot):
    arguments = ["render", knot, "-o", knot.parent / "out", "--size", "16384x16384", "--outputs", "normal"]
    done = python("-m", "zwrite", *arguments, preexec_fn=limit_to_a_gigabyte)
    assert (done.returncode, done.stderr.split(":")[:2]) == (1, ["error", " out of memory"])


def test_ctrl_c_stops_every_call_even_in_a_background_job():
    found = outcomes("time", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
    assert len(found) > 5
    assert found == dict.fromkeys(found, "KeyboardInterrupt")


class Slow:
    """A number that lets other threads run while it is being read."""

    def __float__(self):
        time.sleep(0.001)
        return 0.5


def test_threads_at_odds_over_a_frame_a_scene_or_a_framebuffer_get_ordinary_exceptions(tmp_path):
    scene = scene_of(zw.Mesh(*shapes.knot()), square())
    camera = zw.orbit(scene, 1, 300, 200)[0]
    frame, target = scene.render(camera, ["depth", "mask"]), zw.Framebuffer(300, 200)
    projection = zw.Projection(zw.Camera.perspective(300, 200, near=0.1, cam_to_world=camera.cam_to_world))
    first, second = scene.objects
    poses, frames = {first: np.eye(4).tolist()}, scene.stream(iter(lambda: camera, None))
    calls = [
        lambda: scene.render(camera, ["depth", "mask"], out=frame),
        lambda: scene.render(camera, poses=poses, backdrop_depth=frame.depth),
        lambda: poses.pop(second) if second in poses else poses.update({second: np.eye(4)}),
        lambda: frame.save(tmp_path / "depth.npy"),
        lambda: zw.composite([frame, frame]),
        lambda: (frame._repr_png_(), frame.stats, pickle.dumps((frame, scene))),
        lambda: (camera.unproject(frame.depth), scene.instance_masks(camera, frame.depth, delta=0.1)),
        lambda: setattr(scene, "exposure", Slow()),
        lambda: (scene.remove(scene.add(scene_of(square(), square()))), scene.bounds),
        lambda: first.mesh.set_vertices(first.mesh.vertices),
        lambda: target.draw_scene(scene, projection),
        lambda: (target.clear(), target.depth),
        lambda: next(frames),
    ]

    def work(seed):
        done = 0
        for index in np.random.default_rng(seed).integers(len(calls), size=300):
            try:
                calls[index]()
                done += 1
            except (RuntimeError, TypeError, ValueError, KeyError):
                pass
        return done

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert min(pool.map(work, range(4))) > 100
    finally:
        sys.setswitchinterval(interval)
