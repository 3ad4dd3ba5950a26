"""The sources in a primary beam, drawn from the counts of the radio sky."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from triflare.simulate.geometry import draw_offset, offset_at
from triflare.simulate.modes import Mode

ARCSEC_RAD = np.radians(1 / 3600)
_COUNTS_HZ, _BREAK_JY, _PER_DEG2_ABOVE_BREAK = 1.4e9, 0.1, 2.1
_FAINT_SLOPE, _BRIGHT_SLOPE = -0.85, -1.45  # of N(>S)
_INDEX, _INDEX_SCATTER = -0.75, 0.3
_REACH_FWHM = 1.2
_DRAWN_PER_KEPT = 12  # the beam leaves at least 1 in 6 above any flux
_DOUBLES, _DOUBLE_ARCSEC = 0.2, 20.0
_N_EXTENDED = _N_IN_SIDE_LOBES = 3


@dataclass(frozen=True)
class Components:
    """Unpolarised components of the sky; a double is two. Each array is (component, ...)."""

    flux_jy: NDArray[np.float64]  # apparent, at the centre of the band
    offset: NDArray[np.float64]  # (component, 2) direction cosines east and north
    spectral_index: NDArray[np.float64]
    attenuation: NDArray[np.float64]  # -ln(beam) at the centre of the band
    fwhm_rad: NDArray[np.float64]  # of a round Gaussian; 0 for a point
    in_side_lobe: NDArray[np.bool_]

    def spectra_jy(self, relative_freq: NDArray[np.float64]) -> NDArray[np.float64]:
        """(channel, component) S x^index exp(-attenuation (x^2 - 1)): the beam narrows with x."""
        x = relative_freq[:, None]
        return self.flux_jy * x**self.spectral_index * np.exp(-self.attenuation * (x**2 - 1))

    def __add__(self, other: "Components") -> "Components":
        names = [field.name for field in fields(self)]
        return Components(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))


def draw_population(rng: np.random.Generator, mode: Mode) -> Components:
    """The brightest sources as the beam shows them, in order, then the doubles' second lobes."""
    n_drawn = _DRAWN_PER_KEPT * mode.n_sources
    cap = 1 - np.cos(np.radians(min(_REACH_FWHM * mode.beam_fwhm_deg, 90)))
    area_deg2 = 2 * np.pi * cap * np.degrees(1) ** 2
    brighter = np.cumsum(rng.exponential(size=n_drawn)) / (area_deg2 * _PER_DEG2_ABOVE_BREAK)
    flux_jy = _BREAK_JY * brighter ** (1 / np.where(brighter < 1, _BRIGHT_SLOPE, _FAINT_SLOPE))
    radius_rad = np.arccos(1 - cap * rng.random(n_drawn))
    attenuation = 4 * np.log(2) * (np.degrees(radius_rad) / mode.beam_fwhm_deg) ** 2
    flux_jy *= (mode.centre_hz / _COUNTS_HZ) ** _INDEX * np.exp(-attenuation)
    kept = np.argsort(-flux_jy)[: mode.n_sources]
    offset = _at_random_angles(rng, np.sin(radius_rad[kept]))
    index = rng.normal(_INDEX, _INDEX_SCATTER, len(kept))

    doubles = np.flatnonzero(rng.random(len(kept)) < _DOUBLES)
    source = np.concatenate([np.arange(len(kept)), doubles])
    share, offset = np.ones(len(source)), offset[source]
    share[len(kept) :] = rng.uniform(0.3, 0.5, len(doubles))
    share[doubles] -= share[len(kept) :]
    apart_rad = _DOUBLE_ARCSEC * ARCSEC_RAD * rng.uniform(0.5, 1.5, len(doubles))
    offset[len(kept) :] += _at_random_angles(rng, apart_rad)
    return Components(
        flux_jy[kept][source] * share,
        offset,
        index[source],
        attenuation[kept][source],
        np.zeros(len(source)),
        np.zeros(len(source), bool),
    )


def draw_extended(rng: np.random.Generator, mode: Mode, brightest_jy: float) -> Components:
    """Clouds 2 to 15% of the beam across, with 1 to 10 times the flux of the brightest source."""
    n = _N_EXTENDED
    offset = np.array([draw_offset(rng, mode.half_power_radius_deg) for _ in range(n)])
    return Components(
        brightest_jy * 10 ** rng.random(n),
        offset,
        rng.normal(_INDEX, _INDEX_SCATTER, n),
        4 * np.log(2) * np.sum(offset**2, axis=1) / np.radians(mode.beam_fwhm_deg) ** 2,
        np.radians(mode.beam_fwhm_deg) * rng.uniform(0.02, 0.15, n),
        np.zeros(n, bool),
    )


def draw_side_lobes(rng: np.random.Generator, mode: Mode, brightest_jy: float) -> Components:
    """Sources 1.5 to 3 FWHM out that appear with 0.1 to 1 times the flux of the brightest."""
    n = _N_IN_SIDE_LOBES
    distance_deg = np.minimum(mode.beam_fwhm_deg * rng.uniform(1.5, 3, n), 60)
    return Components(
        brightest_jy * 0.1 ** rng.random(n),
        np.array([offset_at(distance, rng.uniform(0, 360)) for distance in distance_deg]),
        rng.normal(_INDEX, 2, n),  # side lobes move with frequency
        np.zeros(n),
        np.zeros(n),
        np.ones(n, bool),
    )


def _at_random_angles(rng: np.random.Generator, radius: NDArray[np.float64]) -> NDArray[np.float64]:
    angle = rng.uniform(0, 2 * np.pi, len(radius))
    return radius[:, None] * np.column_stack([np.sin(angle), np.cos(angle)])
