import numpy as np
import pytest

from triflare.evaluate.localisation import draw_step
from triflare.simulate.arrays import load_array


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture
def vla(rng):
    return draw_step(rng, load_array("vla"), 1.4e9, 32e6, 32)


@pytest.fixture
def mwa(rng):
    return draw_step(rng, load_array("mwa").select(101), 154e6, 30e6, 32)
