"""The flux in one direction, in each step and channel, with the rest of the sky taken out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d

from triflare.core.baselines import antenna_pairs
from triflare.core.fields import list_fields
from triflare.core.geometry import radec_deg_to_direction
from triflare.core.hands import SEARCHED_HANDS
from triflare.core.jit import kernel
from triflare.core.threads import spread
from triflare.core.visibilities import Setup, Visibilities, VisibilityStream
from triflare.extract.channel_sky import ChannelSky, band_of_channel
from triflare.extract.stokes import STOKES, Fluxes, to_stokes
from triflare.flag.mask import Mask
from triflare.sky.sampling import Sampling, Smearing
from triflare.sky.survey import UNFOCUSED, FieldSky

if TYPE_CHECKING:
    from triflare.imaging.product import StoredImages

Position = tuple[float, float]  # ICRS RA and Dec in degrees
_SCATTER_SAMPLES = 64  # from which a variance is measured, over several channels if need be
_ROUNDING = 1e-6  # of the power: a smaller scatter is lost in single precision
_CALIBRATED = 0.8  # of a source's amplitude, which the given phases keep
_OWN_SHARE = 0.05  # of the sky's power; V/I is too small by as much where the gains were solved


class Beamformer:
    """For steps of one chunk. The sky that the image search fitted to it is subtracted, if any.

        S = sum w conj(G R) (V - G M) / sum w |G| |R|^2

    over the baselines, for each step, channel and hand. R is the fringe of a source of flux 1 in
    the direction, with its smearing, M is the rest of the sky, and G are the baseline's gains. So
    the data keep their own scale of flux. Where the phases were solved, there is none to keep, and
    |G|^2 stands for |G|. The error is from the scatter of the baselines about S.
    """

    def __init__(
        self,
        setup: Setup,
        subbands: Setup,
        mask: Mask | None,
        images: StoredImages | None,
        field: FieldSky,
        step: int,
    ) -> None:
        """`setup` is that of the blocks to come, and `subbands` that of the mask and the images.
        `step` is any of the chunk's, which belongs to `field`."""
        self._mask, self._band, self._field = mask, band_of_channel(setup, subbands), field
        self._is_solved = has_solved_phases(field)
        self._hands, self._sky = setup.polarisations, None
        self._measured = np.ones((1, len(self._hands), 1), np.float32)
        if field.plan and images:
            self._sky = ChannelSky(setup, subbands, field.plan.sky, images.fitted_sky(step))
            self._measured = self._sky.measured_weight(self._is_solved)

    def measure(
        self, block: Visibilities, start: int, positions: Sequence[Position]
    ) -> list[Fluxes]:
        """For each position. `start` is the block's first step in the observation."""
        sky, (n_channels, n_hands, n_steps, n_baselines) = self._sky, block.data.shape
        sampling = Sampling.of(block, np.arange(n_steps))
        sampling = replace(sampling, smearing=sky.smearing if sky else Smearing())
        if sky:
            first = np.searchsorted(sky.fitted.steps, start)
            rows = slice(first, first + n_steps)
            (offsets, flux), bandpass, gains = sky.sources(rows), sky.bandpass, sky.gains(rows)
        else:
            offsets, flux = np.empty((n_steps, 0, 2)), np.empty((n_steps, 0, 1), np.float32)
            bandpass = np.ones((1, n_hands, n_baselines), np.complex64)
            gains = np.ones((n_steps, n_hands, n_baselines), np.complex64)
        model, weight = sampling.predict(offsets, flux), self._weigh(block, start, sampling)
        sees_model = np.isin(self._hands, SEARCHED_HANDS).astype(np.float32)
        data, given = (np.ascontiguousarray(each) for each in (block.data, block.weight))

        def measure_at(position: Position) -> Fluxes:
            centres_rad = block.setup.phase_centre_rad
            towards = np.array([radec_deg_to_direction(*position, each) for each in centres_rad])
            seen = towards[:, 2] > 0
            offset = np.where(seen[:, None], towards[:, :2], 0)
            fringe = sampling.predict(offset[:, None], np.ones((1, 1)))
            own, rest = sky.is_at(offset[0]) if sky else np.empty(0, bool), model
            if own.any():
                rest = sampling.predict(offsets[:, own], -flux[:, own], model.copy())
            sums = np.zeros((n_steps, 6, n_hands, n_channels), np.float32)

            def add_up(step: int) -> None:
                seen_as = bandpass, gains[step], sees_model, rest[step], fringe[step]
                weighted_by = given, weight[step] * self._measured, self._band
                _sum_baselines(data, step, *weighted_by, *seen_as, sums[step])

            spread(add_up, np.flatnonzero(seen).tolist())
            if self._mask:
                sums *= ~self._mask.cells[self._band, start : start + n_steps].T[:, None, None]
            mean, variance = _estimate(sums, n_baselines, self._is_solved)
            return to_stokes(self._hands, mean, variance, self.given(own))

        return [measure_at(position) for position in positions]

    def _weigh(self, block: Visibilities, start: int, sampling: Sampling) -> NDArray[np.float32]:
        """(step, baseline) factors on the file's weights."""
        weight = sampling.uvw_m.any(axis=2).astype(float)
        if self._mask:
            masked = self._mask.antennas[start : start + len(weight)]
            first, second = antenna_pairs(masked.shape[1])
            weight *= ~(masked[:, first] | masked[:, second])
        largest = block.weight.max(axis=(0, 1))
        if not self._sky:  # with a sky, the baselines' measured noise replaces their stated one
            largest = largest.max(axis=1, keepdims=True)
        return (weight / np.where(largest > 0, largest, np.inf)).astype(np.float32)

    def given(self, own: NDArray[np.bool_] | slice = slice(0)) -> str:
        """The Stokes parameters that the calibration gives. `own` picks the source from the model.

        Solved gains leave the phase between the hands unknown. They do level RR with LL, on the
        assumption that the sky is unpolarised, which the source itself must then not dominate.
        """
        if self._sky and self._is_solved:
            power = self._sky.steady_flux**2
            is_levelled = power[own].sum() < _OWN_SHARE * power.sum()
            return "IV" if is_levelled and {"RR", "LL"} <= {*self._hands} else "I"
        return "I" if self._field.remark == UNFOCUSED else STOKES


def list_field_skies(subbands: Setup, images: StoredImages | None) -> Sequence[FieldSky]:
    if images:
        return images.sky.fields
    return [FieldSky(field, "imaging is off") for field in list_fields(subbands)]


def has_solved_phases(field: FieldSky) -> bool:
    """Also where they passed for good at first, and the fit of the sky then turned them far."""
    if not field.plan:
        return False
    gains = field.plan.sky.bandpass
    kept = np.sum(abs(gains.sum(axis=2)) ** 2) / np.sum(abs(gains).sum(axis=2) ** 2)
    return bool(field.plan.frame_error_rad or kept < _CALIBRATED)


def stream_steps(
    channels: VisibilityStream, steps: NDArray[np.int64]
) -> Iterator[tuple[int, Visibilities]]:
    """Ascending steps in blocks, each with its first step."""
    for run in np.split(steps, np.flatnonzero(np.diff(steps) != 1) + 1):
        start = int(run[0])
        for block in channels.stream(range(start, run[-1] + 1)):
            yield start, block
            start += len(block.setup.mjd)


def _estimate(
    sums: NDArray[np.float32], n_baselines: int, is_solved: bool
) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
    """(hand, step, channel) the flux, and the variance of its real part; NaN without data."""
    real, imag, precision, level, power, count = sums.transpose(1, 2, 0, 3).astype(float)
    precision[precision == 0] = np.nan
    scatter = np.fmax(power - (real**2 + imag**2) / precision, _ROUNDING * power)
    window = np.ones(min(_SCATTER_SAMPLES // n_baselines, real.shape[2]) | 1)
    scatter, freedom = (convolve1d(each, window) for each in (scatter, (count - 1).clip(0)))
    scale = np.where((freedom > 0) & (scatter > 0), precision if is_solved else level, np.nan)
    scale[np.isnan(precision)] = np.nan
    return (real + 1j * imag) * (1 / scale), scatter / (2 * freedom.clip(1)) * precision / scale**2


@partial(kernel, fastmath=True)
def _sum_baselines(
    data: NDArray,
    step: int,
    given: NDArray,
    weight: NDArray,
    band: NDArray,
    bandpass: NDArray,
    gains: NDArray,
    sees_model: NDArray,
    model: NDArray,
    fringe: NDArray,
    sums: NDArray,
) -> None:
    """Fill (6, hand, channel) with the sums of w conj(G R) r, real and imaginary, w |G R|^2,
    w |G| |R|^2, w |r|^2 and 1, where r = V - G M."""
    for channel, hand in np.ndindex(data.shape[:2]):
        values, stated = data[channel, hand, step], given[channel, hand, step]
        lasting, passing = bandpass[channel % len(bandpass), hand], gains[hand]
        sky, fringes, share = model[channel], fringe[channel], sees_model[hand]
        factors = weight[band[channel] % len(weight), hand]
        real = imag = precision = level = power = count = np.float32(0)
        for baseline in range(len(values)):
            gain, unit = lasting[baseline] * passing[baseline], fringes[baseline]
            size = gain.real * gain.real + gain.imag * gain.imag
            w = stated[baseline] * factors[baseline] * np.float32(size > 0)
            seen = gain * sky[baseline]
            x = values[baseline].real - share * seen.real
            y = values[baseline].imag - share * seen.imag
            response, kept = gain * unit, w * (unit.real * unit.real + unit.imag * unit.imag)
            real += w * (response.real * x + response.imag * y)
            imag += w * (response.real * y - response.imag * x)
            precision += kept * size
            level += kept * np.sqrt(size)
            power += w * (x * x + y * y)
            count += np.float32(w > 0)
        for index, total in enumerate((real, imag, precision, level, power, count)):
            sums[index, hand, channel] = total
