"""Streams: one item for each camera, whatever goes wrong."""

import gc
import itertools
import threading
import warnings
import weakref

import numpy as np
import pytest
import shapes
import zwrite as zw
from helpers import square
from shapes import scene_of


def camera_at(index):
    """A camera whose frame of `wall()` has the depth `index + 2`."""
    return zw.Camera.perspective(8, 6, cam_to_world=shapes.pose([0, 0, -index]))


def wall():
    return scene_of(square(half=1000))


def items(stream):
    """Which camera each frame is of, or the type of the exception in its place."""
    found = []
    while True:
        try:
            found.append(round(float(next(stream).depth.max())) - 2)
        except StopIteration:
            return found
        except Exception as error:
            found.append(type(error))


AWAY = zw.Camera.perspective(8, 6, cam_to_world=shapes.pose([0, 0, 9]))
FAULTS = {
    "no camera": (None, {}, TypeError),
    "backdrop": (zw.Camera.perspective(6, 8), {"backdrop_depth": np.zeros((6, 8))}, ValueError),
    "method": (zw.Camera.perspective(8, 6, lens=zw.Lens.fisheye(0.1)), {"method": "zbuffer"}, ValueError),
}


@pytest.mark.parametrize("container", [list, tuple, iter])
@pytest.mark.parametrize("fault", FAULTS)
def test_an_error_takes_its_own_cameras_place(fault, container):
    bad, keywords, error = FAULTS[fault]
    places = {0, 10, 11, 31, 32, 99}
    cameras = [bad if index in places else camera_at(index) for index in range(100)]
    expected = [error if index in places else index for index in range(100)]
    assert items(wall().stream(container(cameras), **keywords)) == expected


def test_a_warning_that_is_an_error_takes_its_own_cameras_place():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert items(wall().stream([camera_at(0), AWAY, camera_at(2)])) == [0, zw.ZwriteWarning, 2]


def test_what_the_cameras_iterator_raises_comes_after_the_frames_before_it():
    def generator():
        yield from map(camera_at, range(3))
        raise OSError

    assert items(wall().stream(generator())) == [0, 1, 2, OSError]
    assert items(wall().stream(map({0: camera_at(0), 2: camera_at(2)}.__getitem__, range(3)))) == [0, KeyError, 2]


def test_an_interrupt_among_the_cameras_comes_at_once_and_loses_no_frame():
    def generator():
        yield from map(camera_at, range(3))
        raise KeyboardInterrupt

    stream = wall().stream(generator())
    with pytest.raises(KeyboardInterrupt):
        next(stream)
    assert items(stream) == [0, 1, 2]


def test_poses_stay_in_step_with_their_cameras():
    scene = wall()
    poses = {scene.objects[0]: np.stack([shapes.pose([0, 0, index]) for index in range(3)])}
    still = camera_at(0)
    for cameras, expected in [
        (still, [0, 1, 2]),
        ([still], [0, 1, 2]),
        (iter([still]), [0, 1, 2]),
        (iter([None]), [TypeError, ValueError]),
        ([still, None, still], [0, TypeError, 2]),
        (iter([still, None, still]), [0, TypeError, 2]),
        (iter([still, still]), [0, 1, ValueError]),
        (itertools.repeat(still), [0, 1, 2, ValueError]),
    ]:
        assert items(scene.stream(cameras, poses=poses)) == expected
    with pytest.raises(ValueError, match="3 poses for an object, but there are 2 views"):
        scene.stream([still, still], poses=poses)


def test_a_list_is_taken_as_it_is_at_the_call():
    cameras = [camera_at(0), camera_at(1)]
    stream = wall().stream(cameras)
    cameras.clear()
    assert items(stream) == [0, 1]


class Loader:
    """Holds a stream whose cameras, or whose pending exception, hold the loader."""

    def __init__(self, count):
        self.frames = wall().stream(self.cameras(count))

    def cameras(self, count):
        yield from itertools.repeat(camera_at(0), count)
        raise OSError(self)


@pytest.mark.parametrize("count", [2, 10**9])
def test_a_stream_in_a_cycle_is_collected(count):
    loader = Loader(count)
    next(loader.frames)
    alive = weakref.ref(loader)
    del loader
    gc.collect()
    assert alive() is None


def test_a_frame_in_a_cycle_is_collected():
    class Tagged(np.ndarray):
        pass

    depth = np.ones((2, 2), "f4").view(Tagged)
    depth.frame = zw.Frame(depth=depth)
    alive = weakref.ref(depth)
    del depth
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("from_another_thread", [False, True])
def test_a_running_stream_refuses_a_second_next_and_stays_in_step(from_another_thread):
    refusals = []

    def intrude():
        try:
            next(stream)
        except RuntimeError as error:
            refusals.append(str(error))

    def cameras():
        yield camera_at(0)
        if from_another_thread:
            thread = threading.Thread(target=intrude)
            thread.start()
            thread.join()
        else:
            intrude()
        yield camera_at(1)

    stream = wall().stream(cameras())
    assert items(stream) == [0, 1]
    assert ["already running" in refusal for refusal in refusals] == [True]
