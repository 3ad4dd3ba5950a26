"""The flux in one direction, about a trigger of the closure search."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import SPEED_OF_LIGHT_M_S, VisibilitySource
from triflare.detect.trials import delay_steps
from triflare.measure.changes import Curves
from triflare.measure.cutouts import Cutout
from triflare.measure.fringes import phasor


def form_beam(
    source: VisibilitySource,
    cutout: Cutout,
    gains: NDArray[np.complex64],
    direction: NDArray[np.float64],
    steps: range,
    bands: range,
) -> tuple[Curves, float]:
    """The dedispersed (step, band) flux, which is missing outside `bands`, and the rms that the
    steady sky's side lobes give its level.

    flux(t) = Re sum W V conj(R) / sum W |R|^2, where R = G a exp(2 pi i (u l + v m + w (n - 1)))
    is what a source of flux 1 in the (3,) `direction` gives, with the smearing a. The gains G are
    in the shape of `cutout.filtered`. Baselines are weighted as the search weighted them.
    """
    setup, trigger = source.setup, cutout.trigger
    scan = setup.scan_of(trigger.start)
    shifts = np.rint(delay_steps(setup, trigger.dm, scan.start)).astype(int)
    read = range(steps.start, min(steps.stop + shifts.max(), scan.stop))
    path_m = np.array([source.read_uvw(step) @ (direction - (0, 0, 1)) for step in read])
    placed, delay_s = np.isfinite(path_m), np.nan_to_num(path_m) / SPEED_OF_LIGHT_M_S
    sums = np.zeros((3, setup.shape[1], len(steps), setup.shape[0]))
    level, level_weight = np.zeros((2, setup.shape[3]), complex)
    for row, band in enumerate(np.flatnonzero(trigger.bands).tolist()):
        own = slice(shifts[band], min(shifts[band] + len(steps), len(read)))
        if band not in bands or own.start >= own.stop:
            continue
        unturned = phasor(-delay_s[own] * setup.freq_hz[band])
        smearing = np.sinc(delay_s[(own.start + own.stop) // 2] * setup.bandwidth_hz[band])
        beside = np.abs(np.array(steps[: len(unturned)]) - trigger.start) >= 2 * trigger.width
        for polarisation in range(setup.shape[1]):
            where = row, polarisation
            data, weight = source.read(band, polarisation, read[own].start, read[own].stop)
            weight, trust = weight * placed[own], cutout.variance[where]
            response = gains[where] * smearing
            precision = 2 * trust * cutout.inverse_rms[where].astype(float) ** 2
            phased = data * unturned * weight
            beam, power = precision * response.conj(), precision * np.abs(response) ** 2
            terms = (phased @ beam).real, weight @ power, weight @ (power * trust)
            sums[:, polarisation, : len(data), band] = terms
            level += phased[beside].sum(axis=0) * beam
            level_weight += weight[beside].sum(axis=0) * power
    total = max(level_weight.real.sum(), 1e-300)
    confusion = np.linalg.norm(level - level_weight * level.real.sum() / total) / total
    return _stokes_i(*sums), float(confusion)


def _stokes_i(weighted: NDArray, weight: NDArray, variance: NDArray) -> Curves:
    """The plain mean of (polarisation, step, band) curves, however the search weighted them."""
    per_weight = 1 / np.where(weight > 0, weight * np.count_nonzero(weight, axis=0), np.inf)
    flux, noise = np.sum(weighted * per_weight, axis=0), np.sum(variance * per_weight**2, axis=0)
    precision = 1 / np.where(noise > 0, noise, np.inf)
    return Curves(flux * precision, precision, precision)
