"""The steady sky about a candidate, on the pixels of the event's own image."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import baseline_gains
from triflare.core.candidates import Candidate
from triflare.core.geometry import direction_of, tangent_axes
from triflare.core.visibilities import VisibilitySource
from triflare.measure.fringes import Fringes
from triflare.measure.imaging import transform
from triflare.measure.steady_sky import SkyModels

_MOST_STEPS, _MOST_SAMPLES = 16, 250_000


def add_steady_sky(
    source: VisibilitySource, sky: SkyModels, candidate: Candidate, steps: Sequence[int]
) -> Candidate:
    """With `evidence.steady_sky`, over the whole band: the dirty image of what `source` holds
    beside the event, plus the modelled sources that were taken out of it, each as a Gaussian beam.

    `steps` are those of the candidate's light curve.
    """
    evidence, image = candidate.evidence, candidate.image
    assert evidence and image
    quiet = np.asarray(steps)[
        _find_quiet(evidence.time_s / candidate.width_s, evidence.light_curve)
    ]
    most = np.clip(_MOST_SAMPLES // (source.setup.shape[0] * source.setup.shape[3]), 1, _MOST_STEPS)
    axes = tangent_axes(*np.radians([candidate.ra_deg, candidate.dec_deg]))
    axes = axes @ tangent_axes(*evidence.phase_centre_rad).T
    model, n_pixels, pixel_rad = sky.model(steps[0]), len(image.sigmas), np.radians(image.pixel_deg)
    dirty, moments, total = np.zeros(image.sigmas.shape), np.zeros((2, 2)), 0.0
    runs = np.split(quiet, np.flatnonzero(np.diff(quiet) != 1) + 1)
    for each in _read(source, max(runs, key=len)[:most], model.bandpass if model else None):
        fringes = each.recentred(axes)
        uv, weight = fringes.uvw.reshape(-1, 3)[:, :2], fringes.variance.ravel()
        dirty += transform(fringes.values.ravel(), uv, pixel_rad, n_pixels)
        moments, total = moments + (uv.T * weight) @ uv, total + weight.sum(dtype=float)
    if not total:
        return candidate
    restored = dirty / total
    if model:
        line = (np.arange(n_pixels) - n_pixels // 2) * pixel_rad
        pixels = np.stack(np.meshgrid(line, line), axis=-1)
        places = direction_of(model.offset) @ axes[:2].T
        for place, flux in zip(places, model.spectrum.mean(axis=1), strict=True):
            turns_squared = np.vecdot((pixels - place) @ moments / total, pixels - place)
            restored += flux * np.exp(-2 * np.pi**2 * turns_squared)
    return replace(candidate, evidence=replace(evidence, steady_sky=restored.astype(np.float32)))


def _find_quiet(widths: NDArray[np.float64], curve: NDArray[np.float32]) -> NDArray[np.bool_]:
    """The steps beside the event, but for the farthest from their level, such as other pulses."""
    beside = np.isfinite(curve) & (np.abs(widths) > 0.5)
    if not beside.any():
        return beside
    departure = np.abs(curve - np.median(curve[beside]))
    return beside & (departure <= 3 * np.median(departure[beside]))


def _read(
    source: VisibilitySource, steps: NDArray[np.int64], bandpass: NDArray[np.complex64] | None
) -> Iterator[Fringes]:
    """For each of a run of steps, W V conj(G) with W |G|^2 as its variance, for (band, hand,
    antenna) gains."""
    setup, (n_bands, n_hands, _, n_baselines) = source.setup, source.setup.shape
    values = np.empty((len(steps), n_bands, n_hands, n_baselines), np.complex64)
    weight = np.empty(values.shape, np.float32)
    for band, hand in np.ndindex(n_bands, n_hands * bool(len(steps))):
        cell = slice(None), band, hand
        values[cell], weight[cell] = source.read(band, hand, steps[0], steps[-1] + 1)
    values *= weight
    if bandpass is not None:
        gains = baseline_gains(bandpass)
        values, weight = values * gains.conj(), weight * np.abs(gains) ** 2
    for row, step in enumerate(steps):
        uvw_m = np.broadcast_to(source.read_uvw(step), (n_bands, n_baselines, 3))
        yield Fringes.from_bands(setup, np.arange(n_bands), values[row], weight[row], uvw_m)
