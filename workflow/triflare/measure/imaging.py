"""Find the peaks of the dirty image, from coarse to fine.

The short baselines image the whole field; ever longer ones image small patches about its peaks.
The w-term is split in two. Its best plane, w = a u + b v, only warps the image's coordinates to
(l, m) + (a, b) (n - 1). What is left of it is applied in layers of n.
"""

from itertools import chain
from typing import NamedTuple

import finufft
import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import dip_of_warped, from_phase_centre
from triflare.core.jit import kernel
from triflare.measure.fringes import Fringes, phasor

_PIXELS_PER_FRINGE = 3  # of the longest baseline in an image
_FIELD_PIXELS = 128, 1536  # the least and the most along a side
_PATCH_PIXELS = 64
_PATCH_RADIUS = 2  # in pixels of the level above
_COARSE_WEIGHT = 0.35  # the share of the data in the image of the whole field
_COARSE_BASELINES = 80  # but at least this many, to keep its sidelobes low
_MAX_LAYERS = 8
_RIVAL_HEIGHT = 0.7  # of the highest peak; lower ones are not followed
_PEAK_BUDGET = 400_000  # visibilities times peaks followed
_PEAKS_FOLLOWED = 3, 24  # the least and the most


class Peak(NamedTuple):
    significance: float
    offset: NDArray[np.float64]  # (2,) direction cosines


def transform(
    values: NDArray[np.complex64], uv: NDArray[np.float64], pixel: float, n_pixels: int
) -> NDArray[np.float32]:
    """(v, u) dirty image of (visibility,) values at uv (visibility, 2); 0 is at n_pixels // 2.

    I(l, m) = Re sum V exp(-2 pi i (u l + v m)), with uv in wavelengths and `pixel` in radians.
    """
    turns = uv.T * pixel
    u, v = np.ascontiguousarray(2 * np.pi * (turns - np.rint(turns)), np.float32)
    shape = n_pixels, n_pixels
    return finufft.nufft2d1(
        v, u, values, shape, isign=-1, eps=1e-2, nthreads=1, upsampfac=1.25
    ).real


class Imager:
    """Radii are direction cosines."""

    def __init__(self, fringes: Fringes) -> None:
        self._fringes = fringes
        weight, uvw = fringes.variance.sum(axis=0), fringes.uvw
        lengths = np.sqrt(uvw[..., 0] ** 2 + uvw[..., 1] ** 2).max(axis=0)
        self._lengths, self._longest = lengths, lengths.max()
        present = fringes.variance.argmax(axis=0), np.arange(len(weight))
        rows = uvw[present] * np.sqrt(weight)[:, None]
        self._tilt = np.linalg.lstsq(rows[:, :2], rows[:, 2], rcond=1e-3)[0]
        self._coarse = max(
            np.quantile(lengths, _COARSE_WEIGHT, weights=weight, method="inverted_cdf"),
            np.sort(lengths[weight > 0])[:_COARSE_BASELINES][-1],
        )
        self._n_peaks = int(np.clip(_PEAK_BUDGET // fringes.values.size, *_PEAKS_FOLLOWED))
        self._patches: dict[tuple[float, ...], list[Peak]] = {}

    def reach(self, n_pixels: int) -> float:
        """The radius of the field that so many pixels along a side can hold."""
        return n_pixels / (2 * _PIXELS_PER_FRINGE * self._coarse)

    def find_peaks(self, radius: float, most: int = 0) -> list[Peak]:
        """The highest peak and its rivals, to a third of the finest fringe, highest first.

        The field shrinks if even the short baselines would need too many pixels for it. Without
        `most`, as many peaks are followed as is cheap.
        """
        most = most or self._n_peaks
        radius = min(radius, self.reach(_FIELD_PIXELS[1]))
        edge = from_phase_centre((radius, 0))[2]
        side = 2 * (radius - np.hypot(*self._tilt) * edge)
        n_pixels = int(np.clip(np.ceil(side * self._coarse * _PIXELS_PER_FRINGE), *_FIELD_PIXELS))
        finest = 1 / (_PIXELS_PER_FRINGE * self._longest)
        peaks = [Peak(0.0, np.zeros(2))]
        while True:
            pixel = side / n_pixels
            patches = (self._patch_peaks(peak.offset, pixel, n_pixels, edge) for peak in peaks)
            found = sorted(chain(*patches), key=lambda peak: -peak.significance)
            peaks = [
                peak
                for peak in found[:most]
                if peak.significance >= _RIVAL_HEIGHT * found[0].significance
            ]
            if pixel <= finest:
                return peaks
            side = 2 * _PATCH_RADIUS * pixel
            n_pixels = min(int(side / finest) + 1, _PATCH_PIXELS)

    def _patch_peaks(
        self, centre: NDArray[np.float64], pixel: float, n_pixels: int, edge: float
    ) -> list[Peak]:
        """Each patch is imaged once."""
        if (patch := (*centre, pixel, n_pixels, edge)) not in self._patches:
            self._patches[patch] = self._find_patch_peaks(centre, pixel, n_pixels, edge)
        return self._patches[patch]

    def _find_patch_peaks(
        self, centre: NDArray[np.float64], pixel: float, n_pixels: int, edge: float
    ) -> list[Peak]:
        """`edge` is n - 1 at the edge of the field."""
        used = self._lengths * pixel * _PIXELS_PER_FRINGE <= 1.001
        fringes = self._fringes.select(used).toward(centre)
        if not fringes.variance.any():
            return []
        centre_dip = from_phase_centre(centre)[2]
        steps = (np.arange(n_pixels) - n_pixels // 2) * pixel
        x, y = (centre + self._tilt * centre_dip)[:, None] + steps
        dip = dip_of_warped(x, y[:, None], self._tilt)
        inside = dip >= edge
        image = self._image(fringes, pixel, np.where(inside, dip - centre_dip, 0))
        image[~inside], sigma = 0, fringes.sigma
        return [
            Peak(height / sigma, np.array([x[j], y[i]]) - self._tilt * dip[i, j])
            for height, i, j in sorted(_summits(image), reverse=True)[: self._n_peaks]
        ]

    def _image(self, fringes: Fringes, pixel: float, dip: NDArray) -> NDArray[np.float32]:
        """`dip` is each pixel's n less that of the direction that `fringes` is phased to."""
        uvw, values = fringes.uvw.reshape(-1, 3), fringes.values.ravel()
        w = uvw[:, 2] - uvw[:, :2] @ self._tilt
        rms_w = np.sqrt(np.average(w**2, weights=fringes.variance.ravel()))
        n_layers = min(int(2 * np.pi * rms_w * np.ptp(dip)) + 1, _MAX_LAYERS)
        edges = np.linspace(dip.min(), dip.max(), n_layers + 1)
        image = np.empty(dip.shape, np.float32)
        for low, high in zip(edges, edges[1:], strict=False):
            layer = transform(values * phasor(-w * (low + high) / 2), uvw[:, :2], pixel, len(dip))
            np.copyto(image, layer, where=dip >= low)
        return image


@kernel
def _summits(image: NDArray[np.float32]) -> list[tuple[float, int, int]]:
    """The high pixels that no neighbour exceeds: the top of a parabola there, row and column."""
    padded = np.zeros((image.shape[0] + 2, image.shape[1] + 2))
    padded[1:-1, 1:-1] = image
    summits = []
    for i, j in np.argwhere(image > _RIVAL_HEIGHT * max(image.max(), 0)):
        around = padded[i : i + 3, j : j + 3]
        top = height = around[1, 1]
        if height == around.max():
            for before, after in (around[0, 1], around[2, 1]), (around[1, 0], around[1, 2]):
                if before * after != 0 and before + after < 2 * height:
                    top += (after - before) ** 2 / (8 * (2 * height - before - after))
            summits.append((top, i, j))
    return summits
