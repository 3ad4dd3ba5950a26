import numpy as np
import pytest

from triflare.simulate.arrays import load_array
from triflare.simulate.schedule import blank_visibilities, plan_observation


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def blank():
    array = load_array("vla").select(12)
    return blank_visibilities(plan_observation(array, n_steps=60, centre_hz=1e8, bandwidth_hz=16e6))
