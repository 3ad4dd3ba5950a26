"""Observations for the tests: real ones, which are not part of the repository, and simulated."""

import os
import tarfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from triflare.inject.events import add_events
from triflare.inject.gains import apply_gains, draw_gains
from triflare.inject.noise import add_noise
from triflare.inject.transients import Transient
from triflare.simulate.arrays import random_array
from triflare.simulate.schedule import mjd_at, plan_observation
from triflare.simulate.sky import draw_sources, observe_sky

DEFAULT_FOLDER = Path(__file__).parents[2] / "shared" / "data"


def pytest_collection_modifyitems(items):
    """The long files first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name != "workflow")


@pytest.fixture(scope="session")
def real_data(tmp_path_factory):
    """A function from an observation's name to its path, unpacked if need be. Not to be changed."""
    folder = Path(os.environ.get("TRIFLARE_TEST_DATA", DEFAULT_FOLDER))

    @cache
    def find(name):
        if (folder / name).exists():
            return folder / name
        if not (folder / f"{name}.tar.gz").exists():
            pytest.skip(f"{name} is not in {folder}; set TRIFLARE_TEST_DATA to its folder")
        unpacked = tmp_path_factory.mktemp("real")
        with tarfile.open(folder / f"{name}.tar.gz") as archive:
            archive.extractall(unpacked, filter="data")
        (only,) = unpacked.iterdir()
        return only.rename(unpacked / name)

    return find


@pytest.fixture(scope="session")
def observe():
    """A function that simulates an uncalibrated observation of some events, with a noise of 1.

    Each event is a function of the setup. Further keywords go to `plan_observation`.
    """

    def simulate(*events, antennas=20, sky=1.0, seed=0, **plan):
        rng = np.random.default_rng(seed)
        plan = {"n_steps": 60, "n_channels": 8, "bandwidth_hz": 2e6} | plan
        setup = plan_observation(random_array(rng, antennas, 2000), **plan)
        vis = observe_sky(setup, draw_sources(rng, 3, 0.3, sky))
        vis = add_events(vis, [event(setup) for event in events])
        return apply_gains(add_noise(rng, vis), draw_gains(rng, setup, amplitude=0.1))

    return simulate


@pytest.fixture(scope="session")
def pulse():
    """A function that makes a transient for `observe`, from a time and a width in steps."""

    def make(step, width, flux, **fields):
        return lambda setup: Transient(
            mjd=mjd_at(setup, step), width_s=width * setup.step_s[0], flux=flux, **fields
        )

    return make
