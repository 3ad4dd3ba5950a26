"""The V/I of each placed candidate, from its own steps and a few on either side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite, nan
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from triflare.core.candidates import Candidate
from triflare.core.dispersion import dispersion_delay_s
from triflare.core.visibilities import SECONDS_PER_DAY, Setup, VisibilityStream
from triflare.extract.beam import Beamformer, list_field_skies, stream_steps
from triflare.extract.stokes import STOKES, Fluxes
from triflare.flag.mask import Mask

if TYPE_CHECKING:
    from triflare.imaging.product import StoredImages

_LEAST_SIGMAS = 5.0  # of I, so that V/I is good to about 0.2
_FWHM = 0.84  # of a Gaussian, over the width of the top-hat that matches it best
_LEVEL_SIGMAS = 2.0
_MOST_POLARISED, _EXCESS_SIGMAS = 1.1, 4.0  # more V than that is another source's side lobe
_FLANK_WIDTHS, _FLANK_STEPS = 2, 4  # the steady level is taken over the longer, on each side
_I_AND_V = [STOKES.index("I"), STOKES.index("V")]


class _Event:
    """Adds up a candidate's fluxes in each channel, about the time of the event."""

    def __init__(self, candidate: Candidate, setup: Setup) -> None:
        self.position, self._setup = (candidate.ra_deg, candidate.dec_deg), setup
        freq_mhz = setup.freq_hz / 1e6
        self._in_band = (freq_mhz >= candidate.freq_lo_mhz) & (freq_mhz <= candidate.freq_hi_mhz)
        self._time_s = (setup.mjd - candidate.mjd) * SECONDS_PER_DAY
        self._delay_s = dispersion_delay_s(setup, float(np.nan_to_num(candidate.dm)))
        delays_s = self._delay_s[self._in_band]
        scan = setup.scan_of(abs(self._time_s - delays_s.min()).argmin())
        step_s = setup.step_s[scan.start]
        width_s = max(candidate.width_s, step_s)
        self._fwhm_s = _FWHM * width_s
        reach_s = width_s / 2 + max(_FLANK_WIDTHS * width_s, _FLANK_STEPS * step_s)
        near = (self._time_s > delays_s.min() - reach_s) & (self._time_s < delays_s.max() + reach_s)
        centres_rad = setup.phase_centre_rad
        on_field = (setup.scan == setup.scan[scan.start]) | np.all(
            centres_rad == centres_rad[scan.start], axis=1
        )
        self.steps = np.flatnonzero(near & on_field)
        self._weight = np.zeros((3, len(freq_mhz)))  # the sums of w, w p and w p^2
        self._flux = np.zeros((2, len(_I_AND_V), len(freq_mhz)))  # of w S and w p S

    def add(self, steps: NDArray[np.int64], fluxes: Fluxes) -> None:
        flux, error = (each[:, _I_AND_V].astype(float) for each in fluxes)
        own = np.isin(steps, self.steps)[:, None] & self._in_band
        weight = np.nan_to_num(error.max(axis=1) ** -2) * own
        profile = np.exp2(-4 * ((self._time_s[steps, None] - self._delay_s) / self._fwhm_s) ** 2)
        terms = np.array([weight, weight * profile, weight * profile**2])
        self._weight += terms.sum(axis=1)
        self._flux += np.einsum("ktc,tsc->ksc", terms[:2], np.nan_to_num(flux))

    @property
    def v_fraction(self) -> float:
        """The ratio of the peaks in S = level + peak x p(t), a Gaussian of the event's width.

        I and V have the same weights, so the ratio holds whatever the true shape. Each channel has
        its own level, unless the data show none, since fitting one adds noise.
        """
        (w, wp, wpp), (level, pull) = self._weight, self._flux
        if not wpp.sum():
            return nan
        precision = wpp.sum()
        rest = level.sum(axis=1) - pull.sum(axis=1) * wp.sum() / precision
        if np.any(rest**2 > _LEVEL_SIGMAS**2 * (w.sum() - wp.sum() ** 2 / precision)):
            mean = wp / np.where(w > 0, w, 1)
            pull, precision = pull - mean * level, np.sum(wpp - mean * wp)
        (i, v), error = pull.sum(axis=1), max(precision, 0) ** 0.5
        is_physical = abs(v) < _MOST_POLARISED * i + _EXCESS_SIGMAS * error
        return float(v / i) if i > _LEAST_SIGMAS * error and is_physical else nan


def add_v_fractions(
    candidates: Sequence[Candidate],
    channels: VisibilityStream,
    subbands: Setup,
    mask: Mask | None,
    images: StoredImages | None,
) -> tuple[Candidate, ...]:
    """`channels` has all the hands. Each step is read once, however many candidates it has."""
    setup = channels.setup
    events = {
        row: _Event(each, setup) for row, each in enumerate(candidates) if isfinite(each.ra_deg)
    }
    wanted = np.zeros(len(setup.mjd), bool)
    for event in events.values():
        wanted[event.steps] = True
    for field in list_field_skies(subbands, images):
        for chunk in field.field.chunks(subbands):
            if not len(steps := chunk[wanted[chunk]]):
                continue
            beamformer = Beamformer(setup, subbands, mask, images, field, steps[0])
            if "V" not in beamformer.given():
                continue
            for start, block in stream_steps(channels, steps):
                read = np.arange(start, start + len(block.setup.mjd))
                here = [
                    e for e in events.values() if e.steps[0] <= read[-1] and start <= e.steps[-1]
                ]
                measured = beamformer.measure(block, start, [event.position for event in here])
                for event, fluxes in zip(here, measured, strict=True):
                    event.add(read, fluxes)
    return tuple(
        replace(each, v_fraction=events[row].v_fraction) if row in events else each
        for row, each in enumerate(candidates)
    )
