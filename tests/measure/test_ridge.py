"""Which pulses are taken to drift, in dynamic spectra of plain noise."""

import numpy as np
import pytest

from triflare.measure.brightness import measure_brightness
from triflare.measure.changes import Curves
from triflare.measure.ridge import find_ridge

BANDS, ONES = range(16), np.ones((60, 16))


def spectrum(rng, height, sweep):
    """A Gaussian of 3 steps, on a steady source whose flux differs between the bands."""
    time = np.arange(60)[:, None] - 30 - sweep * np.linspace(-0.5, 0.5, 16)
    flux = np.linspace(20, 40, 16) + height * 16 ** -((time / 3) ** 2) + rng.normal(size=(60, 16))
    return Curves(flux, ONES, ONES)


@pytest.mark.parametrize("height", [1, 1000])
def test_noise_gives_no_pulse_a_drift(rng, height):
    ridges = [find_ridge(spectrum(rng, height, 0), slice(28, 33), BANDS, BANDS) for _ in range(30)]
    assert not any(ridge.delays.any() for ridge in ridges)


@pytest.mark.parametrize("sweep", [-24, 9])
def test_a_drift_is_taken_out_and_the_steady_level_stays(rng, sweep):
    fluxes = spectrum(rng, 10, sweep)
    ridge = find_ridge(fluxes, slice(18, 43), BANDS, BANDS)
    assert ridge.delays[-1] - ridge.delays[0] == pytest.approx(sweep, abs=1.5)
    found = measure_brightness(ridge.light_curve(fluxes), ridge.pulse, (0.0, 0.0))
    assert (found.flux, found.steady_flux) == pytest.approx((10, 30), rel=0.07)
