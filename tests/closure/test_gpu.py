"""Which device computes a search's closure sums, and that the candidates do not depend on it."""

import subprocess
import sys

import pytest
import torch

from triflare import DetectSettings, search
from triflare.closure.backend import choose_closure_sums
from triflare.closure.sums import closure_sums
from triflare.core import device

WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
import numpy as np
import triflare as t
from triflare.simulate.schedule import blank_visibilities, mjd_at

setup = t.plan_observation(t.load_array("atca"), n_steps=40, n_channels=2)
pulse = t.Transient(mjd=mjd_at(setup, 20), width_s=setup.step_s[0], flux=10)
vis = t.add_noise(np.random.default_rng(0), t.add_events(blank_visibilities(setup), [pulse]))
print(t.search(vis).candidates[0].label)
try:
    t.search(vis, detect=t.DetectSettings(device="cuda"))
except t.InputError as error:
    print(error)
"""


def test_a_search_needs_no_torch_unless_it_is_told_to_use_a_gpu():
    label, refusal = subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH]).splitlines()
    assert label == b"transient"
    assert b"device: cuda needs PyTorch" in refusal


def test_a_search_takes_a_gpu_when_told_to_or_for_the_largest_arrays(monkeypatch):
    monkeypatch.setattr(device, "_has_gpu", lambda: True)
    assert choose_closure_sums("auto", 256) is closure_sums
    assert choose_closure_sums("auto", 512) is not closure_sums
    assert choose_closure_sums("cuda", 6) is not closure_sums


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("antennas", [6, 40, 130])
def test_a_gpu_finds_the_same_candidates(observe, pulse, antennas):
    faint = 3 / antennas**0.5
    vis = observe(pulse(15, 1, faint), pulse(40, 3, 100 * faint), antennas=antennas)
    vis.weight[2, :, 10:20, ::7] = vis.weight[5] = 0
    on_cpu, on_gpu = (
        search(vis, detect=DetectSettings(device=each), threads=2).candidates
        for each in ("cpu", "cuda")
    )
    assert len(on_cpu) >= 2
    for expected, found in zip(on_cpu, on_gpu, strict=True):
        assert (found.mjd, found.label) == (expected.mjd, expected.label)
        assert found.significance == pytest.approx(expected.significance, rel=1e-3)
