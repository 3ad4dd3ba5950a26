"""The part of the band that shows an event."""

import numpy as np
from numpy.typing import NDArray

_CLEAR_SIGMAS = 4.0  # by which a part must fit better than the whole
_DARK = 0.25  # of the height of the lit part


def find_occupied_bands(bands: NDArray[np.intp], spectrum: NDArray[np.float64]) -> range:
    """Of ascending sub-bands with a spectrum in sigmas, which is 0 where they have no data.

    The lit part is the run of n sub-bands with the highest sum / sqrt(n). What lies on either side
    of it is left out if it is below a quarter of that height, and clearly below the height itself.
    """
    if spectrum.any():
        bands, spectrum = bands[spectrum != 0], spectrum[spectrum != 0]
    running, edges = np.append(0, spectrum.cumsum()), np.arange(len(spectrum) + 1)
    lengths = edges - edges[:, None]
    sigmas = np.where(lengths > 0, running - running[:, None], -np.inf) / np.sqrt(lengths.clip(1))
    start, stop = np.unravel_index(sigmas.argmax(), sigmas.shape)
    if sigmas.max() ** 2 - max(sigmas[0, -1], 0) ** 2 < _CLEAR_SIGMAS**2 or sigmas.max() <= 0:
        return range(bands[0], bands[-1] + 1)
    surplus = running - _DARK * spectrum[start:stop].mean() * edges
    first, last = surplus[: start + 1].argmin(), stop + surplus[stop:].argmax() - 1
    return range(bands[first], bands[last] + 1)
