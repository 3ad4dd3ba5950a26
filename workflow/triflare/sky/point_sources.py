"""The steady sky as point sources, and their least-squares fit."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial import KDTree

from triflare.core.geometry import from_phase_centre
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.sky.residuals import Residuals
from triflare.sky.sampling import PhasedSums
from triflare.sky.smoothing import wiener_smooth

SAME_SOURCE_RAD = 0.4  # rms phase over the baselines
MAX_MOVE_RAD = 0.6  # rms phase over the baselines by which one step of a fit may move a source
_SAMPLES_PER_SOURCE, _LEAST_SAMPLES = 20, 3000  # visibilities that stand in for all in a Hessian
_DAMPING = 0.02


@dataclass(frozen=True)
class PointSources:
    offset: NDArray[np.float64]  # (source, 2) direction cosines
    spectrum: NDArray[np.float64]  # (source, band) apparent Stokes I, in the data's unit
    brightening: NDArray[np.float64]  # (step, source) as a share of the spectrum
    shift: NDArray[np.float64]  # (step, source, 2) added to the offset

    @classmethod
    def at_rest(cls, offset: NDArray, spectrum: NDArray, n_steps: int) -> "PointSources":
        return cls(
            offset, spectrum, np.zeros((n_steps, len(offset))), np.zeros((n_steps, *offset.shape))
        )

    @property
    def flux(self) -> NDArray[np.float64]:
        """(source,) the mean over the band."""
        return self.spectrum.mean(axis=1)

    def select(self, chosen: NDArray) -> "PointSources":
        wander = self.brightening[:, chosen], self.shift[:, chosen]
        return PointSources(self.offset[chosen], self.spectrum[chosen], *wander)

    def __add__(self, other: "PointSources") -> "PointSources":
        return PointSources(
            np.vstack([self.offset, other.offset]),
            np.vstack([self.spectrum, other.spectrum]),
            np.hstack([self.brightening, other.brightening]),
            np.hstack([self.shift, other.shift]),
        )

    def __len__(self) -> int:
        return len(self.offset)


def beam_axes(residuals: Residuals, offsets: NDArray) -> NDArray[np.float64]:
    """(source, 2, 2) whose columns are the moves in l and m that turn phases by 1 radian rms."""
    curvature = residuals.sampling.curvature(offsets, residuals.baseline_weight)
    values, vectors = np.linalg.eigh(curvature)
    return vectors / np.sqrt(values.clip(min=1e-3 * values[:, 1:] + 1e-30))[:, None]


def measure_overlap(residuals: Residuals, offsets: NDArray, n_terms: int) -> NDArray[np.float32]:
    """The fit's Hessian over the total weight, for terms (1 or 3, source): the flux, and the flux
    times a move along each of `beam_axes`. It is taken on a sample of the visibilities."""
    sampling, rng = residuals.sampling, np.random.default_rng(0)
    n_samples = max(_LEAST_SAMPLES, _SAMPLES_PER_SOURCE * len(offsets))
    uvw_m, weight = sampling.uvw_m.reshape(-1, 3), residuals.baseline_weight.ravel().astype(float)
    length2 = uvw_m[:, 0] ** 2 + uvw_m[:, 1] ** 2
    favour = 1 + length2 / np.average(length2, weights=weight)  # long baselines fix positions
    rows = rng.choice(len(weight), n_samples, p=weight * favour / np.sum(weight * favour))
    bands = residuals.band_weight.sum(axis=0, dtype=float)
    rad_per_m = (
        2
        * np.pi
        / SPEED_OF_LIGHT_M_S
        * rng.choice(sampling.freq_hz, n_samples, p=bands / bands.sum())
    )
    uvw = (uvw_m[rows] * rad_per_m[:, None]).astype(np.float32)
    directions = from_phase_centre(offsets)
    phase = uvw @ directions.T.astype(np.float32)
    scale = np.sqrt(1 / favour[rows] / np.sum(1 / favour[rows])).astype(np.float32)[:, None]
    terms = np.empty((2, n_samples, n_terms, len(offsets)), np.float32)
    terms[:, :, 0] = scale * np.cos(phase), scale * np.sin(phase)
    axes = beam_axes(residuals, offsets)
    for axis in range(n_terms - 1):
        move = axes[..., axis]
        dip = -np.sum(move * offsets, axis=1) / (directions[:, 2] + 1).clip(min=0.01)
        slope = uvw @ np.vstack([move.T, dip]).astype(np.float32)
        terms[:, :, axis + 1] = -slope * terms[1, :, 0], slope * terms[0, :, 0]
    flat = terms.reshape(2 * n_samples, n_terms * len(offsets))
    return flat.T @ flat


def fit_sources(
    sources: PointSources, residuals: Residuals, sums: PhasedSums, overlap: NDArray[np.float32]
) -> tuple[PointSources, NDArray[np.float64]]:
    """One Gauss-Newton step in all fluxes, spectra and positions; and each flux's thermal error."""
    n, axes = len(sources), beam_axes(residuals, sources.offset)
    band_weight = residuals.band_weight.sum(axis=0, dtype=float)
    total, step_weight = band_weight.sum(), residuals.band_weight.sum(axis=1)
    response = np.sqrt(np.average(sums.response, axis=0, weights=step_weight)).clip(min=0.05)
    by_band = sums.real.sum(axis=0, dtype=float) / response[:, None]
    pull = np.einsum("sl,slm->ms", sums.pull.sum(axis=0, dtype=float), axes) / response
    damped = overlap + _DAMPING * np.eye(3 * n)
    change = cho_solve(cho_factor(damped), np.append(by_band.sum(axis=1), pull) / total)
    change = change.reshape(3, n) / response
    inverse = np.linalg.inv(damped[:n, :n])
    colour = inverse @ (by_band / np.maximum(band_weight, band_weight.mean())) / response[:, None]
    spectrum = sources.spectrum + change[0, :, None] + colour - colour.mean(axis=1, keepdims=True)
    error = np.sqrt(np.diag(inverse) / total) / response
    size = np.maximum(np.abs(spectrum.mean(axis=1)), error)
    variance = (error / size) ** 2 * len(band_weight)
    spectrum = wiener_smooth(spectrum.T / size, variance, free_modes=1).T * size[:, None]
    move = limit_move(change[1:].T / np.copysign(size, spectrum.mean(axis=1))[:, None])
    offset = sources.offset + np.einsum("slm,sm->sl", axes, move)
    return replace(sources, offset=offset, spectrum=spectrum), error


def keep_sources(sources: PointSources, kept: NDArray, overlap: NDArray) -> PointSources:
    """Drop the other sources, and let those that stay stand in for them as well as they can."""
    dropped = np.setdiff1d(np.arange(len(sources)), kept)
    among_kept = overlap[np.ix_(kept, kept)] + _DAMPING * np.eye(len(kept))
    handed_on = np.linalg.solve(
        among_kept, overlap[np.ix_(kept, dropped)] @ sources.spectrum[dropped]
    )
    return replace(sources.select(kept), spectrum=sources.spectrum[kept] + handed_on)


def merge_twins(sources: PointSources, residuals: Residuals) -> PointSources:
    """Of two sources that have run together, the earlier takes the flux of both."""
    offset, spectrum = sources.offset.copy(), sources.spectrum.copy()
    for first, second in sorted(KDTree(in_radians(offset, residuals)).query_pairs(SAME_SOURCE_RAD)):
        sizes = np.abs(spectrum[[first, second]].mean(axis=1)) + 1e-300
        offset[first] = np.average(offset[[first, second]], axis=0, weights=sizes)
        spectrum[first], spectrum[second] = spectrum[first] + spectrum[second], 0
    return replace(sources, offset=offset, spectrum=spectrum)


def in_radians(offsets: NDArray[np.float64], residuals: Residuals) -> NDArray[np.float64]:
    """Coordinates in which a distance is the rms phase between two sources' fringes."""
    return offsets @ np.linalg.inv(beam_axes(residuals, np.zeros((1, 2)))[0]).T


def limit_move(move_rad: NDArray[np.float64]) -> NDArray[np.float64]:
    """Shorten (..., 2) moves along `beam_axes` to where the beam is still a parabola."""
    return move_rad / np.maximum(np.linalg.norm(move_rad, axis=-1, keepdims=True) / MAX_MOVE_RAD, 1)
