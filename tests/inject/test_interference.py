from dataclasses import replace

import numpy as np
import pytest

from triflare.core.baselines import to_matrix
from triflare.core.errors import InputError
from triflare.core.geometry import direction_of, ground_axes, uvw_axes
from triflare.inject.events import add_events
from triflare.inject.interference import EMITTER_KINDS, SKY_LIKE_KIND, draw_interference
from triflare.inject.transients import Transient
from triflare.simulate.geometry import offset_at
from triflare.simulate.sky import Source, observe_sky


def draw(rng, vis, kind):
    return draw_interference(rng, kind, vis.setup, mjd=vis.setup.mjd[30], width_s=3, flux=2)


def closure_coherence(values):
    matrix = to_matrix(values)
    return np.trace(matrix @ matrix @ matrix).real / np.trace(
        np.linalg.matrix_power(abs(matrix), 3)
    )


@pytest.mark.parametrize("kind", [*EMITTER_KINDS, SKY_LIKE_KIND])
def test_an_emitter_closes_and_has_its_flux_band_and_evenness(rng, blank, kind):
    for _ in range(5):
        plain = {"shape": "top_hat", "smeared": False, "polarised": 0, "spectral_index": 0}
        data = add_events(blank, [replace(draw(rng, blank, kind), **plain)]).data[:, 0, 30]
        lit = data[data.any(axis=1)]
        assert len(lit) <= 2 if kind.startswith("narrowband") else len(lit) == 16
        assert np.sqrt(np.mean(np.abs(lit) ** 2)) == pytest.approx(2, rel=1e-3)
        assert closure_coherence(lit[0]) == pytest.approx(1, abs=1e-4)
        assert (np.abs(lit).std() < 1e-3) == (kind == SKY_LIKE_KIND)


def test_a_far_emitter_looks_like_a_source_in_its_direction(rng, blank):
    setup, offset = blank.setup, offset_at(20, 130)
    in_itrf = direction_of(offset) @ uvw_axes(setup.mjd, setup.phase_centre_rad)[30]
    position_m = 1e11 * ground_axes(setup.antenna_xyz_m) @ in_itrf
    emitter = draw(rng, blank, SKY_LIKE_KIND)
    emitter = replace(emitter, position_m=position_m, shape="top_hat", smeared=True)
    source = Transient(mjd=emitter.mjd, width_s=3, flux=2, offset=offset)
    seen, expected = (add_events(blank, [event]).data[:, :, 30] for event in (emitter, source))
    np.testing.assert_allclose(seen, expected, atol=1e-3)


def test_the_papers_interference_does_not_close(rng, blank):
    data = add_events(blank, [draw(rng, blank, "random_baselines")]).data[0, 0, 30]
    assert abs(closure_coherence(data)) < 0.25
    assert np.sqrt(np.mean(np.abs(data) ** 2)) == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize("kind", ["gain_jump", "phase_jump"])
def test_a_jump_changes_one_antenna_briefly_or_for_good(rng, blank, kind):
    sky, lasting = observe_sky(blank.setup, [Source(1)]), set()
    for _ in range(12):
        data = add_events(sky, [draw(rng, sky, kind)]).data[0, 0]
        changed = np.abs(data - 1) > 1e-3
        assert not changed[:29].any()
        assert sorted(to_matrix(changed[30] * 1.0).sum(axis=0)) == [1] * 11 + [11]
        assert np.allclose(np.abs(data[30]), 1) == (kind == "phase_jump")
        lasting.add(changed[-1].any())
    assert lasting == {True, False}


def test_a_dropout_lowers_the_amplitude_and_its_zeros_are_missing(rng, blank):
    sky, zeros = observe_sky(blank.setup, [Source(1)]), set()
    for _ in range(12):
        vis = add_events(sky, [draw(rng, sky, "dropout")])
        assert np.abs(vis.data[:, :, 30]).min() < 0.81
        np.testing.assert_array_equal(vis.weight == 0, vis.data == 0)
        np.testing.assert_array_equal(vis.data[:, :, 32:], sky.data[:, :, 32:])
        zeros.add(vis.weight.all())
    assert zeros == {True, False}


def test_an_unknown_kind_is_refused_with_the_known_ones(rng, blank):
    with pytest.raises(InputError, match="'radar'; the kinds are narrowband_near"):
        draw(rng, blank, "radar")
