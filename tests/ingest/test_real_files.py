"""Public observations from many telescopes and writers."""

import os
import shutil
from contextlib import closing

import numpy as np
import pytest
from pyuvdata import UVData

from triflare.core.errors import InputError
from triflare.core.geometry import track_uvw_m
from triflare.ingest.files import find_datasets
from triflare.ingest.fingerprint import fingerprint
from triflare.ingest.formats.ms import MeasurementSetReader
from triflare.ingest.formats.uvdata import offline

READ = {  # antennas, sub-bands, polarisations, steps, scans
    "askap_vela_2020.ms": (36, 1, 2, 30, 1),
    "askap_vela_2019.ms": (36, 1, 2, 29, 1),
    "hera_2458043.12552_miriad": (7, 64, 1, 60, 1),
    "vla_3DDAT.uvfits": (25, 12, 2, 99, 3),
    "evla_day2_1scan.ms": (18, 16, 2, 9, 1),
    "lofar_tDemix.ms": (7, 64, 2, 18, 1),
    "mwa_calico_1freq.uvfits": (127, 1, 2, 6, 1),
    "carma_miriad": (8, 80, 1, 23, 3),
    "eht_M87_2017_096_lo.uvfits": (7, 1, 2, 900, 25),
    "vlba_mojave.uvfits": (10, 2, 2, 87, 10),
    "alma_mssel_small.ms": (13, 64, 2, 23, 4),
}
# One follows a planet or a noise source. The UVW of the other were computed for another field.
WITHOUT_CENTRE = {"carma_miriad", "evla_day2_1scan.ms"}
REFUSED = {
    "hera_2459122_bda.uvh5": "baseline-dependent averaging",
    "atca_miriad": "only one time step",
    "meerkat_tDish.ms": "everything is flagged",
    "mwa_integration_time.uvh5": "no closed triangle",
    "mwa_gpubox_1131733552": "too little data",
    "mwax_1320409688": "only one time step",
}


@pytest.mark.parametrize("name", READ)
def test_read(name, real_data, read):
    vis = read(real_data(name), subbands=0)
    assert (vis.setup.n_antennas, *vis.setup.shape[:3], len(vis.setup.scans)) == READ[name]
    assert np.isfinite(vis.data).all()
    assert not vis.data[vis.weight == 0].any()
    assert np.isfinite(vis.setup.phase_centre_rad).all() == (name not in WITHOUT_CENTRE)


def test_askap_beam(real_data):
    with closing(MeasurementSetReader(real_data("askap_emu_beam08.ms"), "DATA")) as reader:
        field = reader.header.fields[reader.read_rows(2, 3).field[0]]
    centre_deg = np.degrees([field.longitude_rad, field.latitude_rad])
    np.testing.assert_allclose(centre_deg, [81.8144, -61.4901], atol=1e-4)


def test_atomic_time_without_a_stated_offset(real_data, read):
    """Its w fits only in UTC: 31 s would turn it by a thousandth of the baseline."""
    vis = read(real_data("vla_3DDAT.uvfits"))
    miss_m = abs(vis.uvw_m - track_uvw_m(vis.setup))[..., 2]
    assert np.nanmedian(miss_m / np.linalg.norm(vis.uvw_m, axis=2)) < 3e-4


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name, real_data, read):
    with pytest.raises(InputError, match=f"{name}: {REFUSED[name]}"):
        read(real_data(name))


@pytest.mark.parametrize(
    "name",
    ["askap_vela_2020.ms", "lofar_tDemix.ms", "evla_day2_1scan.ms", "mwa_calico_1freq.uvfits"],
)
def test_same_as_pyuvdata(name, real_data, read):
    vis = read(real_data(name), subbands=4096)
    with offline():
        uvdata = UVData.from_file(str(real_data(name)), ignore_single_chan=False)
        uvdata.select(ant_str="cross", run_check=False)
        uvdata.select(polarizations=list(vis.setup.polarisations), run_check=False)
        uvdata.conjugate_bls("ant1<ant2")
    n, numbers = vis.setup.n_antennas, np.union1d(uvdata.ant_1_array, uvdata.ant_2_array)
    first, second = np.searchsorted(numbers, [uvdata.ant_1_array, uvdata.ant_2_array])
    baseline = first * (2 * n - first - 3) // 2 + second - 1
    step = np.abs(uvdata.time_array[:, None] - 2_400_000.5 - vis.setup.mjd).argmin(axis=1)
    order = np.argsort(uvdata.freq_array)
    np.testing.assert_allclose(vis.setup.freq_hz, uvdata.freq_array[order])
    valid = (~uvdata.flag_array & (uvdata.nsample_array > 0) & (uvdata.data_array != 0))[:, order]
    found = vis.data[:, :, step, baseline].transpose(2, 0, 1)
    scale = np.abs(found).max()
    np.testing.assert_allclose(found[valid], uvdata.data_array[:, order][valid], atol=1e-6 * scale)
    assert np.count_nonzero(vis.weight) == valid.sum()
    rows = valid.any(axis=(1, 2))
    np.testing.assert_allclose(vis.uvw_m[step, baseline][rows], uvdata.uvw_array[rows], atol=0.01)


def test_ways_to_name_an_mwa_observation(real_data):
    folder = real_data("mwa_gpubox_1131733552")
    metafits, *data = files = sorted(folder.iterdir())
    for given in ([folder], [metafits], data, files):
        (dataset,) = find_datasets(given)
        assert list(dataset.members) == files
    assert list(find_datasets(data[:1])[0].members) == files[:2]
    assert fingerprint(metafits) == fingerprint(folder)
    assert not fingerprint(folder).streams


@pytest.mark.parametrize("member", ["visdata", "flags", "vartable"])
def test_truncated_miriad(member, real_data, read, tmp_path):
    path = shutil.copytree(real_data("hera_2458043.12552_miriad"), tmp_path / "cut")
    (path / member).chmod(0o644)
    os.truncate(path / member, (path / member).stat().st_size // 2)
    with pytest.raises(InputError, match="truncated"):
        read(path)
