import numpy as np
import pytest
from astropy.utils import iers
from pyuvdata import UVData

from triflare.core.errors import InputError
from triflare.ingest.observation import read_observation
from triflare.ingest.settings import IngestSettings
from triflare.ingest.stretches import read_stretch
from triflare.inject.noise import add_noise, flag_at_random
from triflare.simulate.arrays import load_array, random_array
from triflare.simulate.casa import import_casatools
from triflare.simulate.schedule import blank_visibilities, plan_observation
from triflare.simulate.writers.files import FORMATS, write_blocks, write_observation


def noise_of(array, n_steps=6, **plan):
    rng = np.random.default_rng(0)
    setup = plan_observation(array, n_steps=n_steps, n_channels=3, hour_angle_h=-2, **plan)
    return flag_at_random(rng, add_noise(rng, blank_visibilities(setup)), 0.1)


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("hands", ["I", "RR LL", "XX XY YX YY"])
def test_pyuvdata_reads_what_was_written_and_agrees_on_the_geometry(tmp_path, suffix, hands):
    vis = noise_of(load_array("vla").select(9), polarisations=tuple(hands.split()), n_scans=2)
    path = tmp_path / f"noise.{suffix}"
    write_blocks(path, vis.setup, [read_stretch(vis, steps) for steps in (range(4), range(4, 6))])
    with iers.conf.set_temp("auto_download", False):
        theirs = UVData.from_file(str(path))
        np.testing.assert_allclose(theirs.uvw_array, vis.uvw_m.reshape(-1, 3), atol=1e-3)
        with pytest.warns(UserWarning, match="Recalculating uvw_array"):
            theirs.set_uvws_from_antenna_positions(update_vis=False)
    np.testing.assert_allclose(theirs.uvw_array, vis.uvw_m.reshape(-1, 3), atol=0.1)  # 4 arcseconds
    np.testing.assert_allclose(np.unique(theirs.time_array) - 2400000.5, vis.setup.mjd, rtol=1e-13)
    np.testing.assert_allclose(theirs.freq_array, vis.setup.freq_hz)
    for index, hand in enumerate(hands.replace("I", "pI").split()):
        ours = vis.data[:, index].reshape(3, -1).T
        # pyuvdata's XY is U - iV, but a Measurement Set is written for imagers.
        stored = hand[::-1] if hand in ("XY", "YX") and suffix != "ms" else hand
        np.testing.assert_array_equal(theirs.get_data(stored), ours)
        np.testing.assert_array_equal(theirs.get_flags(stored), ours == 0)


@pytest.mark.parametrize("suffix", FORMATS)
def test_more_than_255_antennas_come_back(tmp_path, suffix):
    vis = noise_of(random_array(np.random.default_rng(0), 260, 5000), n_steps=2)
    write_observation(tmp_path / f"large.{suffix}", vis)
    again = read_observation([tmp_path / f"large.{suffix}"], IngestSettings(subbands=3))
    np.testing.assert_allclose(again.data, vis.data, rtol=1e-5)
    np.testing.assert_allclose(again.setup.antenna_xyz_m, vis.setup.antenna_xyz_m, atol=1e-3)


def test_casa_reads_the_measurement_set(tmp_path):
    pytest.importorskip("casadata", reason="needs the casa extra")
    vis = noise_of(load_array("atca"))
    write_observation(tmp_path / "noise.ms", vis)
    ms = import_casatools().ms()
    ms.open(str(tmp_path / "noise.ms"))
    data = ms.getdata(["data"])["data"]
    ms.close()
    np.testing.assert_array_equal(data, vis.data.reshape(3, 2, -1).transpose(1, 0, 2))


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_failed_write_leaves_nothing_and_a_second_one_replaces_the_first(tmp_path, suffix):
    vis, path = noise_of(load_array("atca")), tmp_path / f"noise.{suffix}"

    def failing():
        yield read_stretch(vis, range(3))
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        write_blocks(path, vis.setup, failing())
    assert not list(tmp_path.iterdir())
    write_observation(path, vis)
    write_observation(path, read_stretch(vis, range(3)))
    assert len(read_observation([path], IngestSettings()).setup.mjd) == 3


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.ms, \.uvfits or \.uvh5"):
        write_observation(tmp_path / "noise.txt", noise_of(load_array("atca")))
