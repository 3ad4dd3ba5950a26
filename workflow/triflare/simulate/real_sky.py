"""A sky as bright and crowded as a real one, whose sources wander."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from triflare.core.antenna_uvw import antenna_uvw_m
from triflare.core.baselines import antenna_pairs
from triflare.core.geometry import from_phase_centre
from triflare.core.jit import kernel
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S, Setup, Visibilities
from triflare.simulate.modes import MODES, Mode
from triflare.simulate.population import ARCSEC_RAD, Components
from triflare.simulate.predict import sweep_of_step_m
from triflare.simulate.schedule import blank_visibilities
from triflare.simulate.wander import draw_wander

__all__ = ["MODES", "Mode", "WanderingSky", "predict_sky", "set_wandering"]

_FLUX_WANDER, _SIDE_LOBE_WANDER, _FLUX_WANDER_S = 0.005, 0.1, 300.0
_SHIFT_RAD, _SHIFT_HZ, _SHIFT_S = 5 * ARCSEC_RAD, 154e6, 60.0
_RAD_PER_M_HZ = 2 * np.pi / SPEED_OF_LIGHT_M_S


@dataclass(frozen=True)
class WanderingSky:
    components: Components
    brightness: NDArray[np.float64]  # (step, component) about 1
    shift_rad: NDArray[np.float64]  # (step, component, 2) at 154 MHz; goes as 1 / frequency^2


def set_wandering(rng: np.random.Generator, setup: Setup, components: Components) -> WanderingSky:
    n = len(components.flux_jy)
    size = np.where(components.in_side_lobe, _SIDE_LOBE_WANDER, _FLUX_WANDER)
    brightness = np.exp(size * draw_wander(rng, setup, _FLUX_WANDER_S, (n,)))
    shift_rad = _SHIFT_RAD * draw_wander(rng, setup, _SHIFT_S, (n, 2))
    return WanderingSky(components, brightness, shift_rad)


def predict_sky(setup: Setup, sky: WanderingSky, *, smear: bool = False) -> Visibilities:
    """Noiseless visibilities with perfect gains, smeared or not within each channel and step.

    V(i, j) = sum over components of conj(e[i]) e[j], e = sqrt(S) exp(2 pi i path freq / c).
    """
    vis, components = blank_visibilities(setup), sky.components
    antennas_m = antenna_uvw_m(vis.uvw_m)
    antennas_m -= antennas_m.mean(axis=1, keepdims=True)  # keeps phases small, for float32
    sweeps_m = sweep_of_step_m(antennas_m, setup)
    towards = from_phase_centre(components.offset).T
    spectra_jy = components.spectra_jy(setup.freq_hz / setup.freq_hz.mean())
    point = components.fwhm_rad == 0
    for step, at_m in enumerate(antennas_m):
        path_m, shift_m = at_m @ towards, at_m[:, :2] @ sky.shift_rad[step].T
        amplitude = np.sqrt(spectra_jy * sky.brightness[step]).astype(np.float32)
        voltage = _voltages(setup.freq_hz, amplitude[:, point], path_m[:, point], shift_m[:, point])
        if smear:
            coherence = _sinc(path_m[:, point], setup.bandwidth_hz[0])
            coherence *= _sinc(sweeps_m[step] @ towards[:, point], setup.freq_hz.mean())
            total = _correlate_smeared(voltage, coherence)
        else:
            total = _correlate(voltage)
        for cloud in np.flatnonzero(~point)[:, None]:
            voltage = _voltages(
                setup.freq_hz, amplitude[:, cloud], path_m[:, cloud], shift_m[:, cloud]
            )
            taper = _gaussian_taper(setup, vis.uvw_m[step], components.fwhm_rad[cloud])
            total += _correlate(voltage) * taper
        vis.data[:, :, step] = total[:, None]
    return vis


def _voltages(
    freq_hz: NDArray[np.float64],
    amplitude: NDArray[np.float32],
    path_m: NDArray[np.float64],
    shift_m: NDArray[np.float64],
) -> NDArray[np.float32]:
    """(channel, real or imaginary, antenna, component), from paths (antenna, component)."""
    rad_per_m = _RAD_PER_M_HZ * np.column_stack([freq_hz, _SHIFT_HZ**2 / freq_hz])
    paths_m = np.array([path_m, shift_m], np.float32)
    angle = np.tensordot(rad_per_m.astype(np.float32), paths_m, 1)
    voltage = np.empty((len(freq_hz), 2, *path_m.shape), np.float32)
    np.cos(angle, out=voltage[:, 0])
    np.sin(angle, out=voltage[:, 1])
    voltage *= amplitude[:, None, None]
    return voltage


def _correlate(voltage: NDArray[np.float32]) -> NDArray[np.complexfloating]:
    """(channel, baseline), by one symmetric matrix product a channel."""
    n_channels, _, n, n_components = voltage.shape
    parts = voltage.reshape(n_channels, 2 * n, n_components)
    products = parts @ parts.transpose(0, 2, 1)
    i, j = antenna_pairs(n)
    real = products[:, i, j] + products[:, n + i, n + j]
    return real + 1j * (products[:, i, n + j] - products[:, n + i, j])


@partial(kernel, fastmath=True)
def _correlate_smeared(
    voltage: NDArray[np.float32], coherence: NDArray[np.float32]
) -> NDArray[np.complex64]:
    """(channel, baseline), with each component scaled by `coherence` (baseline, component)."""
    n_channels, _, n_antennas, n_components = voltage.shape
    total = np.empty((n_channels, len(coherence)), np.complex64)
    for channel in range(n_channels):
        x, y, baseline = voltage[channel, 0], voltage[channel, 1], 0
        for i in range(n_antennas):
            for j in range(i + 1, n_antennas):
                real = imaginary = np.float32(0)
                for k in range(n_components):
                    real += coherence[baseline, k] * (x[i, k] * x[j, k] + y[i, k] * y[j, k])
                    imaginary += coherence[baseline, k] * (x[i, k] * y[j, k] - y[i, k] * x[j, k])
                total[channel, baseline] = complex(real, imaginary)
                baseline += 1
    return total


def _sinc(path_m: NDArray[np.float64], freq_hz: float) -> NDArray[np.float32]:
    """(baseline, component): what is left of a fringe that turns by path x freq / c in a sample."""
    first, second = antenna_pairs(len(path_m))
    turns = np.ascontiguousarray(path_m * freq_hz / SPEED_OF_LIGHT_M_S, np.float32)
    return np.sinc(turns[second] - turns[first])


def _gaussian_taper(
    setup: Setup, uvw_m: NDArray[np.float64], fwhm_rad: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(channel, baseline) exp(-(pi FWHM q)^2 / (4 ln 2)), for a length q in wavelengths."""
    length = np.outer(setup.freq_hz / SPEED_OF_LIGHT_M_S, np.hypot(uvw_m[:, 0], uvw_m[:, 1]))
    return np.exp(-np.minimum((np.pi * fwhm_rad * length) ** 2 / (4 * np.log(2)), 30))
