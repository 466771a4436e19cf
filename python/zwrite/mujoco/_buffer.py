"""An offscreen buffer that draws only what is read."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

# With more draws than this waiting, they are all done.
_MOST_WAITING = 16


class Rect(NamedTuple):
    """Pixels, counted from the bottom left."""

    left: int
    bottom: int
    width: int
    height: int

    @classmethod
    def of(cls, viewport: Any) -> "Rect":
        """Copy an MjrRect."""
        return cls(viewport.left, viewport.bottom, max(viewport.width, 0), max(viewport.height, 0))

    def within(self, other: "Rect") -> "Rect":
        """Give the pixels that are in both."""
        left, bottom = max(self.left, other.left), max(self.bottom, other.bottom)
        right = min(self.left + self.width, other.left + other.width)
        top = min(self.bottom + self.height, other.bottom + other.height)
        return Rect(left, bottom, max(right - left, 0), max(top - bottom, 0))

    def slices(self, image: "Rect") -> tuple[slice, slice]:
        """Give the rows and columns of these pixels in an image that holds them."""
        row, column = self.bottom - image.bottom, self.left - image.left
        return slice(row, row + self.height), slice(column, column + self.width)


# Writes a rectangle's pixels, row by row from the bottom.
Draw = Callable[[NDArray[Any]], None]


class Buffer:
    """Colour or depth. Most programs read only one of the two, so a draw waits until its pixels are asked for."""

    def __init__(self, width: int, height: int, channels: tuple[int, ...], dtype: DTypeLike) -> None:
        self._whole = Rect(0, 0, width, height)
        self._channels = channels
        self._pixels = np.zeros((height, width, *channels), dtype)
        self._waiting: list[tuple[Rect, Draw]] = []

    def draw(self, rect: Rect, draw: Draw) -> None:
        """Have draw replace a rectangle's pixels."""
        if rect.width and rect.height:
            self._waiting = [(other, later) for other, later in self._waiting if other.within(rect) != other]
            self._waiting.append((rect, draw))
        if len(self._waiting) > _MOST_WAITING:
            self._flush()

    def pixels(self, rect: Rect) -> NDArray[Any]:
        """Give those of a rectangle's pixels that are in the buffer, to be changed in place."""
        self._flush()
        return self._pixels[rect.within(self._whole).slices(self._whole)]

    def read(self, rect: Rect, image: NDArray[Any]) -> None:
        """Copy a rectangle to an image of its size. What lies outside the buffer is left as it is."""
        inside = rect.within(self._whole)
        if self._waiting and self._waiting[-1][0] == rect == inside:
            self._waiting[-1][1](image)
        else:
            image[inside.slices(rect)] = self.pixels(rect)

    def _flush(self) -> None:
        while self._waiting:
            rect, draw = self._waiting[0]
            image = np.empty((rect.height, rect.width, *self._channels), self._pixels.dtype)
            draw(image)
            inside = rect.within(self._whole)
            self._pixels[inside.slices(self._whole)] = image[inside.slices(rect)]
            del self._waiting[0]
