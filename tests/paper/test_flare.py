from dataclasses import replace

import numpy as np
import pytest

from triflare.closure.settings import ClosureSettings
from triflare.core.errors import InputError
from triflare.ingest.settings import IngestSettings
from triflare.paper.backgrounds import make_background
from triflare.paper.flare import CHANGES_SIGMA, observe_flares
from triflare.paper.settings import MwaSettings

READING = IngestSettings(subbands=32)


def background(name, scratch):
    return make_background(name, MwaSettings(), READING, 0, scratch)


def flares(vis, *offsets_deg):
    return observe_flares("test", vis, np.array(offsets_deg), ClosureSettings())


def test_n_sigma_gives_the_network_what_it_gives_on_atca(tmp_path):
    """There a change of n sigma is n / 2 of a difference's rms modulus, and is then cubed."""
    products = flares(background("simulated", tmp_path), 0, 12).products
    one_triangle = np.random.default_rng(0).rayleigh(0.5**0.5, (3, 100_000)).prod(0)
    quiet = np.abs(products[0, [1, 2, 11]])
    assert np.median(quiet) == pytest.approx(np.median(one_triangle), rel=0.15)
    centre, edge = products.real  # a little low, as the flare raises the measured noise
    np.testing.assert_allclose(
        centre.mean((1, 2)), (np.array(CHANGES_SIGMA) / 2) ** 3, rtol=0.2, atol=0.2
    )
    smeared = edge[3].mean(0) / centre[3].mean(0)
    assert smeared[0] > 0.9 > smeared[-1]


def test_the_flux_unit_does_not_matter(tmp_path):
    vis = background("simulated", tmp_path)
    expected, found = flares(vis, 1), flares(replace(vis, data=vis.data * 1e6), 1)
    assert found.sigma == pytest.approx(1e6 * expected.sigma, rel=1e-4)
    np.testing.assert_allclose(found.products, expected.products, rtol=0.03, atol=0.1)


def test_a_real_background_gives_one_scan(tmp_path):
    pytest.importorskip("casadata", reason="needs the casa extra")
    vis = background("vla", tmp_path)
    assert (len(vis.setup.mjd), len(vis.setup.scans)) == (32, 1)
    assert flares(vis, 0).products[0].real.mean((1, 2)).argmax() == 3
    assert not list(tmp_path.iterdir())


def test_unusable_backgrounds_are_refused(tmp_path):
    with pytest.raises(InputError, match="absent.ms"):
        background(str(tmp_path / "absent.ms"), tmp_path)
    vis = background("simulated", tmp_path)
    with pytest.raises(InputError, match="no UVW"):
        flares(replace(vis, uvw_m=vis.uvw_m * np.nan), 0)
