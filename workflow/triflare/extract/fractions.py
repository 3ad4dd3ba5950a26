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
from triflare.core.fields import list_fields
from triflare.core.visibilities import SECONDS_PER_DAY, Setup, VisibilityStream
from triflare.extract.beam import Beamformer, stream_steps
from triflare.extract.stokes import STOKES, Fluxes
from triflare.flag.mask import Mask
from triflare.sky.survey import FieldSky

if TYPE_CHECKING:
    from triflare.imaging.product import StoredImages

_LEAST_SIGMAS = 5.0  # of I, so that V/I is good to about 0.2
_FLANK_WIDTHS, _FLANK_STEPS = 2, 4  # the steady level is taken over the longer, on each side
_I_AND_V = [STOKES.index("I"), STOKES.index("V")]


class _Event:
    """Adds up a candidate's fluxes in each channel, during the event and beside it."""

    def __init__(self, candidate: Candidate, setup: Setup) -> None:
        self.position, self._setup = (candidate.ra_deg, candidate.dec_deg), setup
        freq_mhz = setup.freq_hz / 1e6
        self._in_band = (freq_mhz >= candidate.freq_lo_mhz) & (freq_mhz <= candidate.freq_hi_mhz)
        self._time_s = (setup.mjd - candidate.mjd) * SECONDS_PER_DAY
        self._delay_s = dispersion_delay_s(setup, float(np.nan_to_num(candidate.dm)))
        delays_s = self._delay_s[self._in_band]
        scan = setup.scan_of(abs(self._time_s - delays_s.min()).argmin())
        step_s = setup.step_s[scan.start]
        self._half_s = max(candidate.width_s, step_s) / 2 + 0.01 * step_s
        reach_s = self._half_s + max(_FLANK_WIDTHS * candidate.width_s, _FLANK_STEPS * step_s)
        near = (self._time_s > delays_s.min() - reach_s) & (self._time_s < delays_s.max() + reach_s)
        centres_rad = setup.phase_centre_rad
        on_field = (setup.scan == setup.scan[scan.start]) | np.all(
            centres_rad == centres_rad[scan.start], axis=1
        )
        self.steps = np.flatnonzero(near & on_field)
        self._sums = np.zeros((2, 2, len(_I_AND_V), len(freq_mhz)))  # during and beside

    def add(self, steps: NDArray[np.int64], fluxes: Fluxes) -> None:
        own = np.isin(steps, self.steps)[:, None] & self._in_band
        during = abs(self._time_s[steps, None] - self._delay_s) <= self._half_s
        sums = fluxes.sums()[:, :, _I_AND_V]
        sums *= np.all(sums[1] > 0, axis=1, keepdims=True)
        self._sums += np.einsum("ktsc,wtc->wksc", sums, [own & during, own & ~during])

    @property
    def v_fraction(self) -> float:
        """(V during - V beside) / (I during - I beside), with the same weights for both."""
        during, beside = map(Fluxes.from_sums, self._sums)
        error = np.hypot(during.error, beside.error).max(axis=0, keepdims=True).repeat(2, axis=0)
        (i, v), (i_error, _) = Fluxes(during.flux - beside.flux, error).mean(axis=1)
        return float(v / i) if i > _LEAST_SIGMAS * i_error else nan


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
    fields = images.sky.fields if images else [FieldSky(each, "") for each in list_fields(subbands)]
    wanted = np.zeros(len(setup.mjd), bool)
    for event in events.values():
        wanted[event.steps] = True
    for field in fields:
        for chunk in field.field.chunks(subbands):
            if not len(steps := chunk[wanted[chunk]]):
                continue
            fitted = images.fitted_sky(steps[0]) if images and field.plan else None
            beamformer = Beamformer(setup, subbands, mask, field, fitted)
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
