"""Weights, repeats and zeros that would mislead a search."""

import numpy as np
import pytest

from triflare.ingest.averaging import average_visibilities
from triflare.ingest.product import StoredVisibilities, ingest
from triflare.ingest.settings import IngestSettings
from triflare.simulate.arrays import load_array


@pytest.mark.parametrize("suffix", ["ms", "uvh5"])
def test_no_weights_at_all_are_equal_ones(suffix, tidy, write, read, expect, assert_same):
    found = read(write(tidy.but(weights=0 * tidy.weights), suffix))
    assert_same(found, expect(tidy.but(weights=np.ones_like(tidy.weights))))


def test_zero_weights_beside_good_ones_stay_missing(suffix, tidy, write, read, expect, assert_same):
    bad = (tidy.antenna1 == 0) | (tidy.step < 3)
    table = tidy.but(weights=tidy.weights * ~bad[:, None, None])
    assert_same(read(write(table, suffix)), expect(tidy.flag(bad)))


@pytest.mark.parametrize("where", ["beside", "at the end"])
def test_repeated_rows_count_once(where, suffix, tidy, write, read, expect, assert_same):
    again = np.flatnonzero(np.isin(tidy.step, [4, 5]) & (tidy.antenna1 < 3))
    rows = np.append(np.arange(len(tidy.mjd)), again)
    rows = np.sort(rows) if where == "beside" else rows
    assert_same(read(write(tidy.rows(rows), suffix)), expect(tidy))


@pytest.fixture(scope="module")
def noise(make_table):
    table = make_table(load_array("vla").select(np.arange(10)), n_steps=24, n_channels=8)
    return table.but(data=table.data / np.sqrt(table.weights))


@pytest.mark.parametrize("factor", [64, 3, 1e-3])
@pytest.mark.parametrize("steps", [range(11, 24), range(5, 9), [7], [0], [23]], ids=str)
@pytest.mark.parametrize("noise_follows", [False, True])
def test_a_change_of_scale_stays_only_if_the_noise_shares_it(
    noise_follows, steps, factor, noise, write, read, expect
):
    scale = np.where(np.isin(noise.step, steps), factor, 1)[:, None, None].astype(np.float32)
    table = noise.but(weights=noise.weights * scale, data=noise.data / scale ** (noise_follows / 2))
    ratio = read(write(table, "uvh5")).weight / expect(
        table if noise_follows else noise
    ).weight.clip(1e-9)
    level = np.median(ratio, axis=(0, 1, 3))
    np.testing.assert_allclose(level, level[0], rtol=0.12)


def test_stored_parts_undo_the_same_change_of_scale(noise, write, read, tmp_path):
    scale = np.where(noise.step < 12, 1, 64)[:, None, None]
    path = write(noise.but(weights=noise.weights * scale), "uvh5")
    parts = [tmp_path / "0.h5", tmp_path / "1.h5"]
    for k, part in enumerate(parts):
        ingest([path], part, IngestSettings(subbands=4), part=k, n_parts=2)
    found = StoredVisibilities(parts).read(2, 1, 3, 20)
    np.testing.assert_equal(found, read(path).read(2, 1, 3, 20))
    assert found[1].max() < 8


def test_single_zeros_of_integers_are_data(suffix, tidy, write, read, expect, assert_same):
    table = tidy.but(data=np.round(tidy.data / 2))
    assert np.mean(table.data == 0) > 0.4
    dropout = (table.step == 4) | ((table.antenna1 == 0) & (table.step == 9))
    path = write(table.but(data=table.data * ~dropout[:, None, None]), suffix)
    assert_same(read(path), expect(table.flag(dropout)))
    averaged = average_visibilities(read(path, subbands=24), IngestSettings(subbands=4))
    assert_same(averaged, expect(table.flag(dropout)))
