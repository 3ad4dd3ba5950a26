"""What the models of the imaged fields say of a trigger, whichever search found it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import baseline_gains
from triflare.imaging.field_images import N_BRIGHTEST, FieldImages
from triflare.imaging.product import StoredImages
from triflare.imaging.pulses import NearTest, flare_flux
from triflare.measure.changes import Curves, measure_changes
from triflare.measure.cutouts import Cutout
from triflare.measure.steady_sky import OtherSources, SkyModels
from triflare.sky.model import SteadySky
from triflare.sky.point_sources import beam_axes
from triflare.sky.survey import ImagingPlan

_OWN_RAD = 4.0  # rms phase over the baselines, within which a source counts as the trigger's own
_WELL_MEASURED = 0.02  # sources whose change is known better than this have equal votes
_LEAST_MARGIN_STEPS, _MARGIN_WIDTHS = 64, 8


class _Witnesses(NamedTuple):
    """The brightest steady sources of a field."""

    to_rad: NDArray[np.float64]  # (2, 2) from an offset to rms phases over the baselines
    offset: NDArray[np.float64]  # (source, 2)
    curves: Curves  # of their brightening, along the field


class ImagedSky(SkyModels):
    def __init__(self, images: StoredImages) -> None:
        super().__init__(images.source)
        self._images = images
        self._field_of = np.full(len(images.setup.mjd), -1)
        for index in images.imaged_fields:
            self._field_of[images.sky.fields[index].field.steps] = index
        self._witnesses = lru_cache(8)(lambda index: _follow_brightest(images.field(index)))

    def model(self, step: int) -> SteadySky | None:
        return plan.sky if (plan := self._plan(step)) else None

    def gains(self, cutout: Cutout) -> NDArray[np.complex64]:
        if plan := self._plan(cutout.trigger.start):
            return baseline_gains(plan.sky.bandpass[cutout.trigger.bands])
        return super().gains(cutout)

    def frame_error_rad(self, step: int) -> float:
        return plan.frame_error_rad if (plan := self._plan(step)) else 0.0

    def steady_pattern(self, cutout: Cutout) -> NDArray[np.complex64]:
        trigger, pattern = cutout.trigger, cutout.steady.copy()
        if not self._plan(trigger.start):
            return pattern
        step, bands = trigger.start + trigger.width // 2, np.flatnonzero(trigger.bands).tolist()
        for row, polarisation in np.ndindex(pattern.shape[:2]):
            where, noise = (
                (bands[row], polarisation, step, step + 1),
                cutout.noise[row, polarisation],
            )
            (data, _), (rest, weight) = self.as_read.read(*where), self._images.read(*where)
            usable = (noise > 0) & (weight[0] > 0)
            pattern[row, polarisation] += (data - rest)[0] / np.where(usable, noise, np.inf)
        return pattern

    def modelled_flux(self, step: int, offset: NDArray, bands: range) -> tuple[float, float]:
        if not (plan := self._plan(step)) or not len(plan.sky.offset):
            return 0.0, 0.0
        to_rad = self._witnesses(self._field_of[step]).to_rad
        apart_rad = np.linalg.norm((plan.sky.offset - offset) @ to_rad, axis=1)
        fluxes = plan.sky.spectrum[:, bands].mean(axis=1)
        envelope = 1 / (1 + apart_rad**2 / 4)
        return float(fluxes @ np.exp(-(apart_rad**2) / 2)), float(np.abs(fluxes) @ envelope)

    def other_sources(self, first_step: int, n_steps: int, offset: NDArray) -> OtherSources:
        if not (plan := self._plan(first_step)) or not len(plan.sky.offset):
            return OtherSources()
        index = self._field_of[first_step]
        to_rad, offsets, curves = self._witnesses(index)
        start = int(np.searchsorted(self._images.sky.fields[index].field.steps, first_step))
        margin = max(_LEAST_MARGIN_STEPS, _MARGIN_WIDTHS * n_steps)
        near = slice(max(start - margin, 0), start + n_steps + margin)
        pulse = slice(start - near.start, start - near.start + n_steps)
        change, error, scatter = measure_changes(Curves(*(each[near] for each in curves)), pulse)
        is_own = np.linalg.norm((offsets - offset) @ to_rad, axis=1) < _OWN_RAD
        votes = np.where(is_own, np.nan, 1 / (error**2 + _WELL_MEASURED**2))
        return OtherSources(
            count=int(np.isfinite(votes).sum()),
            change=_median(change, votes),
            error=_median(error, votes),
            scatter=float(np.sqrt(np.maximum(_median(scatter**2 - error**2, votes), 0))),
        )

    def _plan(self, step: int) -> ImagingPlan | None:
        index = self._field_of[step]
        return self._images.sky.fields[index].plan if index >= 0 else None


def _follow_brightest(field: FieldImages) -> _Witnesses:
    """In the residuals, with the flares and the wander that were taken out put back."""
    sky, steps = field.plan.sky, range(len(field))
    best = int(field.weight.sum(axis=1).argmax())
    ((piece, _),) = field.read(range(best, best + 1))
    axes, fluxes = beam_axes(piece, np.zeros((1, 2)))[0], sky.spectrum.mean(axis=1)
    chosen = np.argsort(-fluxes)[: min(N_BRIGHTEST, np.count_nonzero(fluxes > 0))]
    offsets, spectra = sky.offset[chosen], sky.spectrum[chosen]
    weighted, response = np.zeros((2, len(field), len(chosen)))
    for piece, some in field.read(steps):
        sums = piece.phase_to(offsets)
        weighted[some], response[some] = np.einsum("tsb,sb->ts", sums.real, spectra), sums.response
    for index, offset in enumerate(offsets):
        flare = flare_flux(field, steps, NearTest(offset, axes))
        weighted[:, index] += (flare * field.weight) @ spectra[index] * response[:, index]
    weight, variance = (each @ spectra.T**2 * response for each in (field.weight, field.variance))
    for chunk, _, asked in field.overlaps(steps):
        is_same = (chunk.brightest.offset[:, None] == offsets).all(axis=2)
        weighted[asked] += chunk.brightest.brightening @ is_same * weight[asked]
    return _Witnesses(np.linalg.inv(axes).T, offsets, Curves(weighted, weight, variance))


def _median(values: NDArray[np.float64], votes: NDArray[np.float64]) -> float:
    known = np.isfinite(values * votes)
    if not known.any():
        return np.nan
    return float(np.quantile(values[known], 0.5, weights=votes[known], method="inverted_cdf"))
