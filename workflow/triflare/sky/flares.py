"""Bright sources that change. Each has a free flux in every hand, step and sub-band, so that none
of it is left to leak into the gains or the steady sky."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from triflare.sky.point_sources import PointSources, beam_axes, limit_move
from triflare.sky.residuals import Residuals
from triflare.sky.wander import Brightening

_SHIFT_RAD = 0.05  # rms phase over the baselines by which a source may move from step to step


@dataclass(frozen=True)
class Flare:
    offset: NDArray[np.float64]  # (2,) direction cosines
    shift: NDArray[np.float64]  # (step, 2) added to the offset
    flux: NDArray[np.float64]  # (hand, step, band), the steady part included
    steady: NDArray[np.float64]  # (band,) what the model of the steady sky had at this place

    @classmethod
    def at(cls, offset: NDArray[np.float64], shape: tuple[int, ...]) -> "Flare":
        """One with no flux yet, of shape (hand, step, band)."""
        return cls(offset, np.zeros((shape[1], 2)), np.zeros(shape), np.zeros(shape[2]))

    @classmethod
    def of(cls, sources: PointSources, index: int, n_hands: int) -> "Flare":
        spectrum = sources.spectrum[index]
        flux = np.tile(np.outer(1 + sources.brightening[:, index], spectrum), (n_hands, 1, 1))
        return cls(sources.offset[index], sources.shift[:, index], flux, spectrum)

    @property
    def excess(self) -> "Flare":
        """Without its steady part."""
        return replace(self, flux=self.flux - self.steady, steady=np.zeros_like(self.steady))

    def measure_brightening(self, residuals: Residuals) -> Brightening:
        """Over its steady flux. One that has none says nothing."""
        weight = residuals.band_weight * self.steady
        pull = np.sum(weight * (self.flux.mean(axis=0) - self.steady), axis=1, keepdims=True)
        precision = weight @ self.steady[:, None] + 1e-30
        return Brightening(pull / precision, precision)


def fit_flares(
    flares: list[Flare], hands: list[Residuals], trust: NDArray[np.float32]
) -> list[Flare]:
    """One Gauss-Newton step in each flare's fluxes and position, from each hand's residuals.

    `trust`, (step, band), keeps the interference that a free flux soaks up out of the position.
    """
    tracks = np.stack([flare.offset + flare.shift for flare in flares], axis=1)
    sums = [hand.phase_to(tracks) for hand in hands]
    weight = np.array([hand.band_weight for hand in hands], float)  # (hand, step, band)
    fitted = []
    for index, flare in enumerate(flares):
        precision = weight * np.array([each.response[:, index, None] for each in sums]) + 1e-300
        flux = flare.flux + np.array([each.real[:, index] for each in sums]) / precision
        step_precision = precision.sum(axis=2)
        level = np.sum(flux * precision, axis=2) / step_precision  # (hand, step)
        axes = beam_axes(max(hands, key=lambda hand: hand.band_weight.sum()), flare.offset[None])[0]
        pull = np.sum(level[..., None] * [each.pull[:, index] for each in sums], axis=0) @ axes
        snr2 = np.sum(level**2 * step_precision, axis=0)[:, None] + 1e-30
        moves = flare.shift @ np.linalg.inv(axes).T + limit_move(pull / snr2)
        snr2 *= trust.min(axis=1, keepdims=True)
        mean = np.sum(moves * snr2, axis=0) / snr2.sum()
        shift = ((moves - mean) * snr2 / (snr2 + _SHIFT_RAD**-2)) @ axes.T
        # A mostly steady source stays where it is, which keeps the gains from moving the sky.
        moved = axes @ mean * (np.std(level) > flare.steady.mean() / 2)
        fitted.append(replace(flare, offset=flare.offset + moved, shift=shift, flux=flux))
    return fitted
