"""Signs and scales of the Stokes parameters, in every format and against WSClean."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from pyuvdata import UVData

import triflare
from triflare.core.angles import read_position_deg
from triflare.ingest.formats.uvdata import offline

AS_GIVEN = triflare.ImagingSettings(enabled=False)
BARE = {"n_sources": 0, "n_channels": 4, "bandwidth_hz": 4e6, "n_steps": 8, "offset_deg": 0.05}


def pulse_in(observation, at):
    return triflare.extract_position(observation, *at, imaging=AS_GIVEN).light_curve().flux[6]


@pytest.fixture
def uvdata(scene):
    with offline():
        return UVData.from_file(scene("uvh5", **BARE).path, run_check=False)


@pytest.mark.parametrize("feeds", ["XY", "RL"])
@pytest.mark.parametrize("suffix", ["ms", "uvfits", "uvh5"])
def test_each_format_gives_the_pulse(scene, suffix, feeds):
    truth = scene(suffix, feeds, **BARE)
    assert pulse_in(truth.path, truth.at) == pytest.approx(truth.iquv, abs=0.02 * truth.iquv[0])


@pytest.mark.parametrize("format_", ["ms", "uvfits", "miriad", "reversed", "sum"])
def test_what_pyuvdata_makes_of_a_file_gives_the_same(scene, uvdata, format_, tmp_path):
    truth, observation = scene("uvh5", **BARE), uvdata
    with offline():
        if format_ == "reversed":
            uvdata.conjugate_bls("ant2<ant1")
        elif format_ == "sum":
            uvdata.data_array, uvdata.pol_convention = uvdata.data_array / 2, "sum"
        else:
            getattr(uvdata, f"write_{format_}")(str(observation := tmp_path / "copy"))
    assert pulse_in(observation, truth.at) == pytest.approx(truth.iquv, abs=0.02 * truth.iquv[0])


@pytest.mark.skipif(not shutil.which("wsclean"), reason="WSClean is not installed")
@pytest.mark.parametrize("writer", ["XY", "RL", "pyuvdata"])
def test_wsclean_images_the_same_stokes_parameters(scene, uvdata, writer, tmp_path):
    truth = scene("ms", writer.replace("pyuvdata", "XY"), **BARE)
    if writer == "pyuvdata":  # its baselines point the other way, as CASA's do
        with offline():
            uvdata.write_ms(str(tmp_path / "obs.ms"))
    else:
        shutil.copytree(truth.path, tmp_path / "obs.ms")
    options = "-j 1 -size 96 96 -scale 5asec -weight natural -pol iquv -interval 6 7 -no-reorder"
    subprocess.run(
        ["wsclean", "-use-wgridder", *options.split(), "obs.ms"],
        cwd=tmp_path,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        check=True,
        capture_output=True,
    )
    images = np.squeeze([fits.getdata(tmp_path / f"wsclean-{name}-dirty.fits") for name in "IQUV"])
    row, column = np.unravel_index(images[0].argmax(), images[0].shape)
    frame = WCS(fits.getheader(tmp_path / "wsclean-I-dirty.fits"), fix=False).celestial
    at = frame.pixel_to_world_values(column, row)
    assert np.array(at) == pytest.approx(truth.at, abs=5 / 3600)
    expected = pytest.approx(images[:, row, column], abs=0.01 * truth.iquv[0])
    assert pulse_in(tmp_path / "obs.ms", map(float, at)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "128.75 -0.5",
        "128.75,-0.5",
        "128.75, −0.5",
        "08:35:00 -00:30:00.0",
        "08 35 00 -00 30 00",
        "8h35m00s -0d30m00s",
        "08:35:00.0 -000.30.00.0",
    ],
)
def test_a_position_is_read_as_people_write_it(text):
    assert read_position_deg(text) == pytest.approx((128.75, -0.5))


@pytest.mark.parametrize("text", ["128.75", "25:00:00 10", "10 91", "1 2 3", "nan 3", "vela x"])
def test_what_is_no_position_is_refused(text):
    with pytest.raises(triflare.InputError, match="is no position"):
        read_position_deg(text)
