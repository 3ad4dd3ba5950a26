"""Fit the steady sky, its flares and the antennas' gains to one chunk, each in turn."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from triflare.core.antenna_uvw import antenna_uvw_m
from triflare.core.baselines import baseline_gains, count_antennas, to_matrix
from triflare.sky.chunk import Chunk, divide_out
from triflare.sky.flares import Flare, fit_flares
from triflare.sky.point_sources import PointSources
from triflare.sky.residuals import Residuals, Trust, measure_trust, subtract, weigh
from triflare.sky.sampling import PhasedSums
from triflare.sky.selfcal import follow_gains, remove_phase_slope, solve_bandpass
from triflare.sky.tuning import Tuning
from triflare.sky.variation import common_brightening, find_varying
from triflare.sky.wander import Brightening, follow_sources


class SkyFit:
    """V = conj(g_i) g_j (steady sources + flares) + residuals. It changes its chunk."""

    def __init__(
        self,
        chunk: Chunk,
        sources: PointSources,
        radius: float,
        tuning: Tuning,
        *,
        anchored: bool = False,
    ) -> None:
        """The antennas' side lobes begin at `radius`, a direction cosine. If `anchored`, the gains
        may not shift the sky, so the data keep their astrometry."""
        n_hands, n_steps, _, n_baselines = chunk.data.shape
        self.chunk, self.sources, self.tuning = chunk, sources, tuning
        self.flares: list[Flare] = []
        self.scale = np.ones(n_steps)  # of the whole sky, as when the system's gain jumps
        self._gains = np.ones((n_steps, n_hands, count_antennas(n_baselines)), complex)
        self._radius, self._anchored = radius, anchored
        self.predict()
        self.trust = self._measure_trust(*subtract(chunk, self.model, self.gains))

    @property
    def gains(self) -> NDArray[np.complex128]:
        """(step, hand, antenna)."""
        return self._gains * np.sqrt(self.scale)[:, None, None]

    @property
    def lasting_gains(self) -> NDArray[np.complex128]:
        """(hand, antenna) their usual amplitude and mean phase, apart from the scale."""
        phase = np.angle(self._gains.sum(axis=0))
        return np.median(np.abs(self._gains), axis=0) * np.exp(1j * phase)

    def predict(self) -> None:
        """Bring the model's visibilities up to date, after a change of `sources`."""
        sources = self.sources
        flux = (1 + sources.brightening[..., None]) * sources.spectrum
        self.steady = self.chunk.sampling.predict(sources.offset + sources.shift, flux)
        self._add_flares()

    def calibrate(self) -> Residuals:
        """Solve the gains and the flares for the present steady sky, and weigh what is left."""
        if self.flares:
            self._fit_flares()
        if self.tuning.follows_gains and (len(self.sources) or self.flares):
            chunk, model = self._without_side_lobes()
            if np.ptp(self.scale):
                model = model * self.scale[:, None, None].astype(np.float32)
            self._gains = self._anchor(follow_gains(chunk, model, self.trust, self._gains))
        return self.weigh()

    def weigh(self) -> Residuals:
        """What the model leaves, with weights that follow its scatter."""
        weighted, weight = subtract(self.chunk, self.model, self.gains)
        self.trust = self._measure_trust(weighted, weight, self.trust)
        return weigh(self.chunk.sampling, weighted, weight, self.trust)

    def correct_bandpass(self) -> NDArray[np.complex128]:
        """Solve the (band, hand, antenna) gains that are left, and take them out of the chunk."""
        bandpass = self._anchor(solve_bandpass(self.chunk, self.model, self.trust, self.gains))
        divide_out(self.chunk, bandpass.astype(np.complex64))
        return bandpass

    def follow(
        self, residuals: Residuals, sums: PhasedSums, overlap: NDArray, *, about_mean: bool
    ) -> None:
        """Update how the sources wander, from the residuals' sums at their places."""
        self.sources = follow_sources(
            self.sources, residuals, sums, overlap, self.tuning, about_mean=about_mean
        )

    def take_out_variation(self, residuals: Residuals, seen: Brightening, least: float) -> NDArray:
        """Move a change that all sources share into the gains, and make flares of the sources that
        change by more than the share `least`. Returns the indices of those that stay."""
        witnesses = [seen, *(flare.measure_brightening(residuals) for flare in self.flares)]
        share, precision = map(np.hstack, zip(*witnesses, strict=True))
        offsets = np.vstack([self.sources.offset, *(flare.offset for flare in self.flares)])
        in_beam = np.hypot(*offsets.T) <= self._radius  # side lobes change as the sky turns
        common = common_brightening(share * in_beam, precision * in_beam + 1e-30)
        common *= self.tuning.follows_scale
        self.scale *= 1 + common
        brightening = self.sources.brightening + seen.shrunk * (common == 0)[:, None]
        room = self.tuning.max_flares - len(self.flares)
        varying = find_varying(brightening, seen.variance, least)[:room]
        measured = replace(self.sources, brightening=brightening)
        flares = [Flare.of(measured, index, len(self.chunk.data)) for index in varying]
        # What outshines a known source may be another beside it, and must be free to move there.
        outshone = (brightening[:, varying].max(axis=0, initial=0) > 1) & in_beam[varying]
        outshone &= not self._anchored
        self.flares += [
            f.excess if is_new else f for f, is_new in zip(flares, outshone, strict=True)
        ]
        staying = np.setdiff1d(np.arange(len(self.sources)), varying[~outshone])
        self.sources = self.sources.select(staying)
        return staying

    def add_flares(self, offsets: list[NDArray[np.float64]]) -> None:
        self.flares += [Flare.at(offset, self.chunk.data.shape[:3]) for offset in offsets]
        self._add_flares()

    def untrusted_residuals(self, hands: slice = slice(None)) -> Residuals:
        """With no step turned down, since a bright event would turn itself down."""
        arrays = subtract(self.chunk, self.model, self.gains, hands)
        return weigh(
            self.chunk.sampling, *arrays, self.trust._replace(cells=np.ones_like(self.trust.cells))
        )

    def _measure_trust(
        self,
        weighted: NDArray[np.complex64],
        weight: NDArray[np.float32],
        last: Trust | None = None,
    ) -> Trust:
        trust = measure_trust(weighted, weight, last)
        return trust if self.tuning.weighs_by_scatter else Trust(*map(np.ones_like, trust))

    def _anchor(self, gains: NDArray[np.complex128]) -> NDArray[np.complex128]:
        return remove_phase_slope(gains, *self._antennas) if self._anchored else gains

    @cached_property
    def _antennas(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """(antenna, 2) uv in metres and (antenna,) weight, in the step with the most baselines."""
        weight = self.chunk.weight.sum(axis=(0, 2), dtype=float)
        step = np.count_nonzero(weight, axis=1).argmax()
        uvw_m = antenna_uvw_m(self.chunk.sampling.uvw_m[step, None].astype(float))[0]
        return uvw_m[:, :2], to_matrix(weight[step]).sum(axis=1)

    def _fit_flares(self) -> None:
        hands = [slice(hand, hand + 1) for hand in range(len(self.chunk.data))]
        self.flares = fit_flares(
            self.flares, [self.untrusted_residuals(hand) for hand in hands], self.trust.cells
        )
        self._add_flares()

    def _add_flares(self) -> None:
        self.model = self.steady[None]  # (1 or hand, step, band, baseline)
        if self.flares:
            self.model = self._predict_flares(self.flares, self.model)

    def _predict_flares(self, flares: list[Flare], sky: NDArray) -> NDArray[np.complex64]:
        """(hand, step, band, baseline) with `sky` added."""
        model = np.broadcast_to(sky, self.chunk.data.shape).astype(np.complex64, order="C")
        tracks = np.stack([flare.offset + flare.shift for flare in flares], axis=1)
        flux = np.stack([flare.flux for flare in flares], axis=2)
        for hand, visibilities in enumerate(model):
            self.chunk.sampling.predict(tracks, flux[hand], visibilities)
        return model

    def _without_side_lobes(self) -> tuple[Chunk, NDArray[np.complex64]]:
        """The data and the model, less the flares in the side lobes. Each antenna sees those with
        a gain of its own, which would pull the field out of focus."""
        far = [flare for flare in self.flares if np.hypot(*flare.offset) > self._radius]
        if not far:
            return self.chunk, self.model
        outer = self._predict_flares(far, np.zeros(1))
        model = self.model - outer
        outer *= -baseline_gains(self.gains).swapaxes(0, 1)[:, :, None]
        outer += self.chunk.data
        return replace(self.chunk, data=outer), model
