"""Reading a part of an observation, a single path, or a UVData."""

import numpy as np
import pytest
from casacore import tables
from pyuvdata import UVData

from triflare.core.errors import InputError
from triflare.ingest.averaging import average_visibilities
from triflare.ingest.formats.uvdata import offline
from triflare.ingest.observation import open_observation, read_observation
from triflare.ingest.origin import trace_origin
from triflare.ingest.settings import IngestSettings
from triflare.simulate.arrays import load_array
from triflare.simulate.writers.files import write_observation


@pytest.fixture(scope="module")
def scans(make_table):
    """Four scans of five steps, numbered from 1."""
    table = make_table(load_array("atca"), n_steps=20, n_scans=4, n_channels=16)
    return table.but(scan=table.scan + 1)


def assert_is_part(part, whole, channels, steps):
    np.testing.assert_array_equal(part.setup.mjd, whole.setup.mjd[steps])
    np.testing.assert_array_equal(part.setup.freq_hz, whole.setup.freq_hz[channels])
    np.testing.assert_allclose(part.data, whole.data[channels][:, :, steps], atol=1e-6)
    np.testing.assert_array_equal(part.uvw_m, whole.uvw_m[steps])


def origin_of(path, **settings):
    return trace_origin(open_observation(path, IngestSettings(**settings)).arrangement)


def test_scans_and_a_band_are_that_part_of_the_whole(scans, write, suffix, read):
    path = write(scans, suffix)
    whole = read(path, subbands=16)
    choice = {"scans": "1, 3-9", "mhz": tuple(whole.setup.freq_hz[[3, 9]] / 1e6), "subbands": 16}
    for part in (read(path, **choice), average_visibilities(whole, IngestSettings(**choice))):
        assert_is_part(part, whole, slice(3, 10), np.r_[:5, 10:20])
        assert part.setup.scan.tolist() == np.repeat([0, 1, 2], 5).tolist()
    assert origin_of(path, **choice).scan[::5].tolist() == [1, 3, 4]
    assert origin_of(path, **choice).signature == origin_of(path).signature
    assert "averaged" not in open_observation(path, IngestSettings(**choice)).description


@pytest.mark.parametrize("field", ["Target, north", "target, NORTH", "1", "1,7"])
def test_a_field_is_chosen_by_its_name_or_number(scans, write, read, field):
    path = write(scans.but(scan=10 * scans.scan), "ms")
    with tables.table(str(path / "FIELD"), readonly=False, ack=False) as fields:
        fields.copyrows(fields, nrow=1)
        fields.putcol("NAME", ["1934-638", "Target, north"])
    with tables.table(str(path), readonly=False, ack=False) as main:
        main.putcol("FIELD_ID", 1 - scans.scan % 2)
    assert_is_part(read(path, field=field), read(path), slice(None), np.r_[5:10, 15:20])
    origin = origin_of(path, field=field, scans="40")
    assert (origin.field_names, set(origin.scan)) == (("Target, north",), {40})


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"field": "Vela"}, r"no field 'Vela'; it has simulated \(0\)"),
        ({"scans": "7"}, "no scan 7; it has 1-4"),
        ({"mhz": (100, 200)}, "no channel from 100 to 200 MHz; its channels lie from 13"),
        ({"scans": "4-2"}, "rising ranges"),
        ({"scans": "1 2"}, "rising ranges"),
        ({"mhz": (1500, 1300)}, "the lower and then the upper"),
    ],
)
def test_a_choice_that_leaves_nothing_says_what_there_is(scans, write, read, choice, message):
    with pytest.raises(InputError, match=message):
        read(write(scans, "ms"), **choice)


def test_a_uvdata_reads_as_its_file_and_stays_as_it_was(observe, tmp_path, assert_same):
    write_observation(path := tmp_path / "one.uvh5", observe(antennas=5, n_steps=6))
    with offline():
        uvdata = UVData.from_file(path, run_check=False)
    before = uvdata.data_array.copy()
    assert_same(read_observation(uvdata), read_observation(str(path)))
    assert np.array_equal(uvdata.data_array, before)
    for unit, stated in (("uncalib", ""), ("Jy", "Jy"), ("K str", "")):
        uvdata.vis_units = unit
        assert origin_of(uvdata).flux_unit == stated
    with pytest.raises(InputError, match="one.uvh5: this UVData holds no visibilities"):
        read_observation(uvdata.copy(metadata_only=True))
