"""The rivals keep their false-alarm rate, and the experiments run at a token size."""

from dataclasses import replace

import numpy as np
import pandas as pd

from triflare.evaluate.sensitivity.common import Run
from triflare.evaluate.sensitivity.experiments import run_experiment
from triflare.evaluate.sensitivity.rivals import DifferenceSearch, imaging_finds, sum_triangles
from triflare.evaluate.sensitivity.settings import SensitivitySettings
from triflare.inject.events import add_events
from triflare.inject.noise import add_noise
from triflare.simulate.schedule import blank_visibilities


def table_of(name, size, folder, **settings):
    run_experiment(name, Run(SensitivitySettings(size, **settings), seed=1), folder / "rows.csv")
    return pd.read_csv(folder / "rows.csv").set_index(["quantity", "case"])["value"].sort_index()


def test_the_reference_has_a_tenth_of_a_false_alarm_on_new_observations(observe):
    reference = DifferenceSearch(subbands=1)
    quiet = (observe(antennas=6, n_channels=1, seed=seed) for seed in range(600))
    sums = [sum_triangles(reference.differences(vis)) for vis in quiet]
    threshold = reference.calibrated(sums[:300]).threshold
    assert 15 < np.count_nonzero(np.array(sums[300:]) > threshold) < 60


def test_imaging_finds_9_sigma_and_not_3(observe, pulse):
    setup = observe().setup
    noise = add_noise(np.random.default_rng(0), blank_visibilities(setup))
    one_sigma = pulse(30, 1, 1 / np.sqrt(np.prod(setup.shape) / 60), offset=(0.002, 0))(setup)
    pulses = [replace(one_sigma, flux=sigmas * one_sigma.flux) for sigmas in (3, 9)]
    assert [imaging_finds(add_events(noise, [each]), each, 0.5) for each in pulses] == [False, True]


def test_pulses_in_the_real_vla_file_are_found_far_below_the_reference(real_data, tmp_path):
    table = table_of(
        "real_background", 0.15, tmp_path, background=str(real_data("vla_3DDAT.uvfits"))
    )
    # The reference's median scatters by a factor of two over so few pulses, and ours far less.
    assert table["flux for 50%, ours"].item() < 0.3 and table["reference over ours"].item() > 1.5
    assert table["transients"].item() == 0


def test_flares_are_found_once_and_placed_across_the_field(tmp_path):
    table = table_of("flares", 0.03, tmp_path)
    assert (table["share found and placed"] == 1).all()
    assert (table["share with one row, a transient"] == 1).all()
    assert table["largest position error, arcminutes"].max() < 2
    assert table["largest relative error of the DM"].item() < 0.25


def test_the_faintest_pulses_lie_between_imaging_and_one_difference(tmp_path):
    table = table_of("faintest", 0.01, tmp_path)
    imaging, ours, reference = (
        table[f"flux for 50%, {name}"] for name in ("imaging", "ours", "reference")
    )
    assert len(ours) == 6 and imaging.median() < ours.median() < reference.median()


def test_quiet_observations_give_few_rows_and_more_at_a_looser_cut(tmp_path):
    table = table_of("false_alarms", 0.02, tmp_path)
    strict, loose = (table[f"rows an observation, at a stated {cut}"] for cut in (0.1, 1))
    assert len(strict) == 8 and strict.mean() < 0.5 and strict.mean() < loose.mean() < 3


def test_most_interference_is_rejected_and_few_transients_are_lost(tmp_path):
    table = table_of("interference", 0.01, tmp_path)
    assert table["share rejected"].mean() > 0.8 and table["share lost"].mean() < 0.25
