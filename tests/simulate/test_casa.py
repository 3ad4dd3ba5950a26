import numpy as np
import pytest

from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.ingest.observation import read_observation
from triflare.ingest.settings import IngestSettings
from triflare.paper.settings import PaperSkySettings
from triflare.paper.skies import draw_sky
from triflare.simulate import sky
from triflare.simulate.casa import simulate_with_casa

pytest.importorskip("casadata", reason="needs the casa extra")


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """A plan, its sources, and what CASA makes of them as `ingest` reads it."""
    path = tmp_path_factory.mktemp("casa") / "sky.ms"
    setup, sources = draw_sky(np.random.default_rng(3), PaperSkySettings(max_flux=1))
    simulate_with_casa(path, setup, sources)
    return setup, sources, read_observation([path], IngestSettings(subbands=10))


def test_casa_observes_what_was_planned(simulated):
    setup, _, found = simulated
    assert found.data.shape == (10, 1, 48, 15)
    assert found.weight.all()
    np.testing.assert_allclose(found.setup.freq_hz, 1.42e9 + 1e5 * np.arange(-4.5, 5))
    np.testing.assert_allclose((found.setup.mjd - setup.mjd) * SECONDS_PER_DAY, 0, atol=1e-3)
    np.testing.assert_allclose(found.uvw_m, sky.blank_visibilities(setup).uvw_m, atol=0.05)


def test_our_predictor_agrees_with_casa_on_its_uvw(simulated, monkeypatch):
    setup, sources, found = simulated
    monkeypatch.setattr("triflare.simulate.schedule.track_uvw_m", lambda _: found.uvw_m)
    ours = sky.observe_sky(setup, sources, smear=False)
    assert np.abs(ours.data).mean() > 0.5
    np.testing.assert_allclose(ours.data, found.data, rtol=0, atol=1e-5)
