"""The training set of the model shipped for the paper's method.

The classes are the paper's, but on many arrays, bands and strengths. A sample is one whitened
difference, so it is simulated as a single step with no steady sky.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.closure.paper_features import composite_closure_products, feature_vector
from triflare.core.candidates import CLASSES
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S, Visibilities
from triflare.inject.events import Event, add_events
from triflare.inject.gains import apply_gains, draw_gains
from triflare.inject.interference import draw_interference
from triflare.inject.noise import add_noise, flag_at_random
from triflare.inject.transients import Transient
from triflare.simulate.arrays import random_array
from triflare.simulate.geometry import draw_offset
from triflare.simulate.schedule import blank_visibilities, plan_observation
from triflare.train.samples import LabelledFeatures

_MARGINAL_SIGMAS = 5  # of the sum over all triangles
_MAX_FLUX = 1e5  # in units of one difference's noise
_MAX_PRODUCTS = 2e6  # a sample; larger observations look the same in noise units
_EXTENT_M = 1000.0


def draw_paper_samples(rng: np.random.Generator, n_observations: int) -> LabelledFeatures:
    """One sample of each class from each of so many random observations."""
    products = np.concatenate([_draw_classes(rng) for _ in range(n_observations)])
    return LabelledFeatures(
        feature_vector(products), np.tile(np.arange(len(CLASSES)), n_observations)
    )


def _draw_classes(rng: np.random.Generator) -> NDArray[np.complex64]:
    """(class, band, bin) composite products."""
    blank = _draw_observation(rng)
    setup = blank.setup
    smeared_rad = SPEED_OF_LIGHT_M_S / setup.bandwidth_hz[0] / _EXTENT_M
    when = {"mjd": setup.mjd[0], "width_s": setup.step_s[0]}
    transient = Transient(
        **when,
        flux=1.0,
        offset=draw_offset(rng, min(np.degrees(smeared_rad) * rng.random(), 60)),
        spectral_index=rng.normal(-1, 2),
        polarised=rng.uniform(-1, 1),
    )
    if rng.random() < 0.25:  # it lights only part of the band
        low, high = np.sort(rng.choice(setup.freq_hz, 2)) + setup.bandwidth_hz[0] * np.array(
            [-0.5, 0.5]
        )
        transient = replace(transient, freq_lo_hz=low, freq_hi_hz=high)
    transient = replace(transient, flux=_draw_flux(rng, _marginal_flux(blank, transient)))
    rfi = draw_interference(rng, "random_baselines", setup, **when, flux=_draw_flux(rng, 1.0))
    scenes: dict[str, list[Event]] = {"noise": [], "transient": [transient], "rfi": [rfi]}
    whitened = [_receive(rng, add_events(blank, scenes[name])) for name in CLASSES]
    return composite_closure_products(np.stack(whitened), blank.uvw_m[0])


def _draw_observation(rng: np.random.Generator) -> Visibilities:
    n_antennas = int(4 * 16 ** rng.random())
    most_channels = min(128, _MAX_PRODUCTS / math.comb(n_antennas, 3))
    n_channels = int(most_channels ** rng.random())
    setup = plan_observation(
        random_array(rng, n_antennas, _EXTENT_M),
        n_steps=1,
        n_channels=n_channels,
        bandwidth_hz=10 ** rng.uniform(7, 8.7),
        polarisations=("XX", "YY")[: rng.integers(1, 3)],
    )
    blank = flag_at_random(rng, blank_visibilities(setup), 0.2 * rng.random() ** 4)
    if n_channels > 1 and rng.random() < 0.15:  # a stretch of the band is flagged
        n_lost = rng.integers(1, n_channels // 2 + 1)
        first = rng.integers(n_channels - n_lost + 1)
        blank.weight[first : first + n_lost] = 0
    return blank


def _marginal_flux(blank: Visibilities, of_unit_flux: Transient) -> float:
    """Roughly the flux at which a search would first find it."""
    amplitudes = np.abs(add_events(blank, [of_unit_flux]).data).mean(-1)
    n_products = math.comb(blank.setup.n_antennas, 3) * amplitudes.size
    sigmas = np.mean(amplitudes**3) * np.sqrt(2 * n_products)
    return (_MARGINAL_SIGMAS / sigmas) ** (1 / 3) if sigmas else 1.0


def _draw_flux(rng: np.random.Generator, faintest: float) -> float:
    """Most samples are faint, where the classes are hard to tell apart."""
    return faintest * (_MAX_FLUX / faintest) ** (rng.random() ** 3)


def _receive(rng: np.random.Generator, vis: Visibilities) -> NDArray[np.complex64]:
    """(sub-band, polarisation, baseline) with uneven antennas, and noise imperfectly measured."""
    vis = apply_gains(vis, draw_gains(rng, vis.setup, amplitude=0.4 * rng.random() ** 2))
    closure_errors = rng.normal(0, 0.2 * rng.random() ** 3, (vis.data.shape[-1], 2)) @ (1, 1j)
    vis = replace(vis, data=vis.data * (1 + closure_errors).astype(np.complex64))
    return add_noise(rng, vis, np.sqrt(0.5) * rng.lognormal(0, 0.06)).data[:, :, 0]
