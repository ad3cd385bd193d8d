"""Each person's colours by height. Every view keeps its own layers, since no two cameras agree on a colour."""

from collections.abc import Mapping, Sequence

import numpy as np

from rgbdgpu.geometry.pose import raised
from rgbdgpu.multiview.foreground import Foreground
from rgbdgpu.multiview.layout import ViewModel

_LAYERS, _BINS = 4, (8, 4, 4)
_SHADES = int(np.prod(_BINS))
# Of the logarithms of blue, green and red: brightness, red against green, and blue against both.
_AXES = np.array([[1 / 3, 1 / 3, 1 / 3], [0, -1, 1], [1, -0.5, -0.5]])
_LOW, _HIGH = np.array([2.3, -0.3, -0.4]), np.array([5.6, 0.3, 0.4])
_BLACK = 8  # Added to each channel, or noise would decide the hue of dark clothes.


def appearances(
    view_models: Sequence[ViewModel], seen: Mapping[int, Foreground], owners: Sequence[np.ndarray], bodies: np.ndarray
) -> np.ndarray:
    """(people, views x layers, shades), from the foreground in which each is the nearest. Each sums to 1, or 0."""
    counts = np.zeros((len(bodies), len(view_models), _LAYERS, _SHADES), np.float32)
    for view, foreground in seen.items() if len(bodies) else ():
        counts[:, view] = _counts(view_models[view], foreground, owners[view], bodies)
    counts /= np.maximum(counts.sum(axis=(1, 2, 3), keepdims=True), 1)
    return counts.reshape(len(bodies), len(view_models) * _LAYERS, _SHADES)


def _counts(model: ViewModel, foreground: Foreground, owners: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    shown = np.flatnonzero((owners >= 0) & (foreground.evidence > 0))
    owner, (rows, columns) = owners.ravel()[shown].astype(int), np.divmod(shown, owners.shape[1])
    feet = model.pixels(raised(bodies[:, :2], 0))
    spine = model.pixels(bodies[:, :3]) - feet
    spine *= _LAYERS / ((spine**2).sum(axis=1, keepdims=True) + 1e-3)
    up = columns * spine[owner, 0] + rows * spine[owner, 1] - (feet * spine).sum(axis=1)[owner]
    image, light = (planes.reshape(3, -1).take(shown, axis=1) for planes in (foreground.image, foreground.light))
    place = ((_AXES @ np.log(image / light + _BLACK)).T - _LOW) / (_HIGH - _LOW) * _BINS
    shape = len(bodies), _LAYERS, *_BINS
    bins = np.ravel_multi_index((owner, up.astype(int), *place.astype(int).T), shape, mode="clip")
    return np.bincount(bins, minlength=int(np.prod(shape))).reshape(len(bodies), _LAYERS, _SHADES)
