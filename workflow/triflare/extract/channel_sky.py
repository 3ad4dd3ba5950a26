"""A chunk's sky and gains, which were fitted in sub-bands, carried over to any channels."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import baseline_gains
from triflare.core.hands import SEARCHED_HANDS
from triflare.core.visibilities import Setup
from triflare.sky.fitted import FittedSky
from triflare.sky.model import SteadySky
from triflare.sky.sampling import Smearing

_OWN_RAD = 1.0  # rms phase over the baselines: about the half-power radius of the synthesised beam


def band_of_channel(setup: Setup, subbands: Setup) -> NDArray[np.intp]:
    """(channel,) the sub-band that holds each."""
    lower, upper = subbands.edges_hz
    return np.searchsorted((upper[:-1] + lower[1:]) / 2, setup.freq_hz)


class ChannelSky:
    """Rows count the steps of the chunk. Sources are the steady ones and then the flares."""

    def __init__(self, setup: Setup, subbands: Setup, sky: SteadySky, fitted: FittedSky) -> None:
        self.fitted, self._hands = fitted, setup.polarisations
        self._band = band_of_channel(setup, subbands)
        self.smearing = sky.smearing
        if setup.shape[0] > subbands.shape[0] and sky.smearing.frequencies < Smearing.frequencies:
            self.smearing = replace(sky.smearing, frequencies=1)  # each channel is one of them
        spectra = [np.interp(setup.freq_hz, subbands.freq_hz, s) for s in fitted.sources.spectrum]
        self._spectra = np.reshape(spectra, (-1, len(self._band))).astype(np.float32)
        off_centre_hz = setup.freq_hz - subbands.freq_hz[self._band]
        turn = np.multiply.outer(off_centre_hz, _phase_slope(sky.bandpass, subbands.freq_hz))
        gains = (sky.bandpass[self._band] * np.exp(1j * turn)).astype(np.complex64)
        self.bandpass = self._in_all_hands(baseline_gains(gains))  # (channel, hand, baseline)

    def gains(self, rows: slice) -> NDArray[np.complex64]:
        """(step, hand, baseline) on top of the bandpass."""
        return self._in_all_hands(baseline_gains(self.fitted.gains[rows]))

    def measured_weight(self, is_raw: bool) -> NDArray[np.float32]:
        """(band, hand, baseline). Raw gains make each hand and sub-band of a baseline differ in
        noise. In calibrated data the file's weights tell that, so one band stands for all."""
        weight = self.fitted.weight
        if not is_raw:
            count = np.count_nonzero(weight, axis=(0, 1)).clip(1).astype(np.float32)
            weight = np.broadcast_to(weight.sum(axis=(0, 1)) / count, weight[:1].shape)
        return self._in_all_hands(weight)

    def sources(self, rows: slice) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """Their (step, source, 2) offsets and (step, source, channel) Stokes I."""
        steady, flares = self.fitted.sources, self.fitted.flares
        offsets = [steady.offset + steady.shift[rows]]
        offsets += [(flare.offset + flare.shift[rows])[:, None] for flare in flares]
        flux = [(1 + steady.brightening[rows, :, None]).astype(np.float32) * self._spectra]
        flux += [flare.flux[:, rows].mean(axis=0)[:, None, self._band] for flare in flares]
        return np.concatenate(offsets, axis=1), np.concatenate(flux, axis=1, dtype=np.float32)

    def is_at(self, offset: NDArray[np.float64]) -> NDArray[np.bool_]:
        """(source,) whether the synthesised beam cannot tell it from this (2,) offset."""
        fitted = self.fitted
        apart = (
            np.vstack([fitted.sources.offset, *(each.offset for each in fitted.flares)]) - offset
        )
        return np.vecdot(apart @ fitted.curvature, apart) < _OWN_RAD**2

    @property
    def steady_flux(self) -> NDArray[np.float64]:
        """(source,) the mean over the band."""
        of_flares = [flare.steady.mean() for flare in self.fitted.flares]
        return np.append(self.fitted.sources.flux, of_flares)

    def _in_all_hands(self, searched: NDArray) -> NDArray:
        """(..., hand, baseline) from the same for the searched hands. The others take their mean,
        which for gains leaves the phase between X and Y as it was given."""
        n_others = sum(hand not in SEARCHED_HANDS for hand in self._hands)
        others = searched.mean(axis=-2, keepdims=True).repeat(n_others, axis=-2)
        return np.concatenate([searched, others], axis=-2)


def _phase_slope(bandpass: NDArray[np.complex64], freq_hz: NDArray) -> NDArray[np.float64]:
    """(hand, antenna) in radians a hertz, from neighbours among (band, hand, antenna) gains."""
    if len(freq_hz) < 2:
        return np.zeros(bandpass.shape[1:])
    spacing_hz = np.diff(freq_hz)
    near = spacing_hz < 1.5 * np.median(spacing_hz)
    turns = (bandpass[1:] * bandpass[:-1].conj())[near]
    turns *= np.exp(-1j * np.angle(turns.sum(axis=2, keepdims=True)))  # which no baseline sees
    return np.angle(turns.sum(axis=0)) / spacing_hz[near].mean()
