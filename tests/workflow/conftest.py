"""Run the workflow as a user does, on small simulated observations."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from triflare.core.geometry import offset_to_radec_deg
from triflare.core.visibilities import Visibilities
from triflare.inject.events import add_events
from triflare.inject.gains import apply_gains, draw_gains
from triflare.inject.noise import add_noise
from triflare.inject.transients import Transient
from triflare.simulate.arrays import load_array
from triflare.simulate.geometry import offset_at
from triflare.simulate.schedule import mjd_at, plan_observation
from triflare.simulate.sky import draw_sources, observe_sky
from triflare.simulate.writers.files import write_observation

ROOT = Path(__file__).parents[2]
PULSES = ((15, 1), (47.5, 4), (80.5, 2))  # centre and width in steps; the second is on a seam


@pytest.fixture(scope="session")
def shell():
    """Run a command with the tests' own environment first on the PATH."""

    def run(*words, cwd=None, status=0, **variables):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        done = subprocess.run(
            list(map(str, words)),
            cwd=cwd,
            env=os.environ | {"PATH": path} | {key: str(value) for key, value in variables.items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def candidates():
    """The rows of a results folder in time order, less the columns that are named."""

    def read(folder, *without):
        with (folder / "candidates.csv").open(encoding="utf-8") as file:
            rows = sorted(csv.DictReader(file), key=lambda row: (row["observation"], row["mjd"]))
        return [{key: row[key] for key in row if key not in without} for row in rows]

    return read


@pytest.fixture(scope="session")
def pulses():
    """Three bright pulses on a steady sky, with random antenna gains, and their times."""
    rng = np.random.default_rng(11)
    setup = plan_observation(load_array("vla").select(12), n_steps=96, n_channels=8)
    vis = add_noise(rng, observe_sky(setup, draw_sources(rng, 3, 0.1, 1.0)))
    events = [
        Transient(mjd=mjd_at(setup, step), width_s=width, flux=1.5, shape="top_hat")
        for step, width in PULSES
    ]
    vis = apply_gains(add_events(vis, events), draw_gains(rng, setup, amplitude=0.05))
    return vis, [event.mjd for event in events]


@pytest.fixture(scope="session")
def steps_of(pulses):
    """A slice of the pulses' observation."""
    vis = pulses[0]

    def select(steps):
        data, weight = vis.data[:, :, steps], vis.weight[:, :, steps]
        return Visibilities(vis.setup.select_steps(steps), data, weight, vis.uvw_m[steps])

    return select


@pytest.fixture(scope="session")
def observation(pulses, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "pulses.ms"
    write_observation(path, pulses[0])
    return path


@pytest.fixture(scope="session")
def undisturbed(observation, shell, tmp_path_factory):
    """The results folder of a closure search of the pulses, for the tests of the plumbing."""
    folder = tmp_path_factory.mktemp("undisturbed")
    shell("triflare", "search", observation, "--out", folder, "--closure-only")
    return folder


@pytest.fixture(scope="session")
def imaged(shell, tmp_path_factory):
    """A raw observation that can be phased, its default search, and where its pulses are."""
    rng, array = np.random.default_rng(3), load_array("vla").select(np.arange(0, 27, 2))
    setup = plan_observation(array, n_steps=140, n_channels=8, bandwidth_hz=4e6, dec_deg=30)
    offset = offset_at(0.05, 40)
    # The first is faint, and the second lies on the seam between two chunks.
    events = [
        Transient(mjd=mjd_at(setup, step), width_s=width, flux=flux, offset=offset)
        for step, width, flux in ((20, 1, 0.33), (69.5, 4, 0.5), (110.5, 2, 1.5))
    ]
    vis = add_events(observe_sky(setup, draw_sources(rng, 3, 0.1, 1.0)), events)
    folder = tmp_path_factory.mktemp("imaged")
    path, out = folder / "raw.uvh5", folder / "out"
    write_observation(path, apply_gains(add_noise(rng, vis), draw_gains(rng, setup)))
    terminal = shell("triflare", "search", path, "--out", out).stdout
    truth_deg = offset_to_radec_deg(offset, setup.phase_centre_rad[0])
    return SimpleNamespace(path=path, out=out, terminal=terminal, truth_deg=truth_deg)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy of the project. It keeps the files' dates, and so the compiled kernels."""
    copy = tmp_path_factory.mktemp("checkout")
    for name in ("config", "envs", "profiles", "workflow"):
        # Another test may be writing a kernel or bytecode just now.
        shutil.copytree(
            ROOT / name, copy / name, ignore=shutil.ignore_patterns("*.tmp.*", "*.pyc.*")
        )
    for name in ("Snakefile", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy2(ROOT / name, copy / name)
    return copy


@pytest.fixture(scope="session")
def isolated(shell):
    """The words that run a command without network, and with mounts of its own."""
    words = ("unshare", "--map-root-user", "--net", "--mount")
    if not shutil.which("unshare") or shell(*words, "true", status=None).returncode:
        pytest.skip("this system does not allow namespaces")
    return words
