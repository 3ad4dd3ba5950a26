"""The shipped model of the paper's method, on data that passed through the whole pipeline."""

from importlib.resources import files

import numpy as np
import pytest

from triflare.classify.model import Model
from triflare.classify.network import predict
from triflare.closure.paper_features import feature_vector, measure_closure_products
from triflare.core.candidates import CLASSES
from triflare.core.products import load
from triflare.filters.difference import difference
from triflare.ingest.observation import read_observation
from triflare.ingest.settings import IngestSettings
from triflare.inject.events import add_events
from triflare.inject.gains import apply_gains, draw_gains
from triflare.inject.interference import draw_interference
from triflare.inject.noise import add_noise, flag_at_random
from triflare.inject.transients import Transient
from triflare.paper.samples import draw_paper_samples
from triflare.simulate.arrays import load_array
from triflare.simulate.schedule import blank_visibilities, plan_observation

MODEL = load(files("triflare") / "models/paper.h5", Model)


def classify(features):
    return predict(MODEL, features, passes=20, seed=0).mean(1).argmax(1)


def label_steps(vis):
    products = measure_closure_products(difference(vis)).products
    return [CLASSES[index] for index in classify(feature_vector(products))]


@pytest.mark.parametrize("flux", [10, 300, 1e4])
@pytest.mark.parametrize(
    ("array", "n_antennas", "n_channels"),
    [("atca", 4, 1), ("atca", 5, 2), ("atca", 6, 128), ("vla", 27, 16), ("mwa", 128, 4)],
)
def test_bright_pulses_are_transients_and_random_baselines_rfi(array, n_antennas, n_channels, flux):
    rng = np.random.default_rng(0)
    setup = plan_observation(
        load_array(array).select(n_antennas), n_steps=24, n_channels=n_channels
    )
    events = [
        Transient(mjd=setup.mjd[5], width_s=1, flux=flux),
        draw_interference(rng, "random_baselines", setup, mjd=setup.mjd[15], width_s=1, flux=flux),
    ]
    vis = add_noise(rng, add_events(blank_visibilities(setup), events))
    vis = apply_gains(vis, draw_gains(rng, setup, amplitude=0.3))
    labels = label_steps(flag_at_random(rng, vis, 0.01))
    assert labels[5] == "transient"
    assert labels[15] == "rfi" or n_antennas == 4  # whose three phases often close by chance
    assert labels.count("noise") >= 18


def test_the_model_belongs_to_the_samples_that_its_rule_draws():
    samples = draw_paper_samples(np.random.default_rng(123), 150)
    assert np.mean(classify(samples.features) == samples.labels) > 0.94


def test_velas_brightest_step_is_a_transient(real_data):
    vis = read_observation([real_data("askap_vela_2020.ms")], IngestSettings())
    assert label_steps(vis)[18] == "transient"
