"""What only a Measurement Set can do."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from casacore import tables

from triflare.core.errors import InputError
from triflare.ingest.observation import open_observation
from triflare.ingest.settings import IngestSettings

BULK = {"DATA": "complex", "FLAG": "boolean", "WEIGHT_SPECTRUM": "float"}


def edit(path):
    return tables.table(str(path), readonly=False, ack=False)


def put(path, **columns):
    with edit(path) as table:
        for name, values in columns.items():
            table.putcol(name, values)
    return path


def replace_bulk(main, manager, tile=None, shape=()):
    """Empty DATA, FLAG and WEIGHT_SPECTRUM under another storage manager."""
    main.removecols(list(BULK))
    for name, kind in BULK.items():
        description = tables.makearrcoldesc(name, None, 2, list(shape), valuetype=kind)
        spec = {"DEFAULTTILESHAPE": np.array(tile, np.int32)} if tile else {}
        main.addcols(description, {"TYPE": manager, "NAME": f"New{name}", "SPEC": spec})


def split_into_windows(path, table, windows, order):
    """Repeat the rows for each window (a table of some channels), sorted by the keys `order`."""
    n_rows = len(table.mjd)
    keys = {"window": np.repeat(np.arange(len(windows)), n_rows)}
    keys["row"] = np.tile(np.arange(n_rows), len(windows))
    keys["step"] = table.step[keys["row"]]
    rows = np.lexsort([keys[key] for key in reversed(order)])
    window, row = keys["window"][rows], keys["row"][rows]
    with edit(path) as main:
        kept = {
            name: main.getcol(name) for name in ("TIME", "ANTENNA1", "ANTENNA2", "UVW", "WEIGHT")
        }
        replace_bulk(main, "TiledShapeStMan", (2, 64, 16))
        main.addrows(len(rows) - n_rows)
        for name, values in (kept | {"STATE_ID": np.full(n_rows, -1)}).items():
            main.putcol(name, values[row])
        main.putcol("DATA_DESC_ID", window)
        for index, part in enumerate(windows):
            with main.selectrows(np.flatnonzero(window == index)) as own:
                for name, values in zip(BULK, (part.data, part.flags, part.weights), strict=True):
                    own.putcol(name, np.ascontiguousarray(values))
    with edit(path / "SPECTRAL_WINDOW") as spectral, edit(path / "DATA_DESCRIPTION") as described:
        spectral.addrows(len(windows) - 1)
        described.addrows(len(windows) - 1)
        described.putcol("SPECTRAL_WINDOW_ID", np.arange(len(windows)))
        for index, part in enumerate(windows):
            spectral.putcell("CHAN_FREQ", index, part.setup.freq_hz.copy())
            spectral.putcell("CHAN_WIDTH", index, part.setup.bandwidth_hz.copy())
    return path


@pytest.mark.parametrize("order", [("window", "row"), ("step", "window", "row"), ("row", "window")])
@pytest.mark.parametrize(
    "cuts",
    [
        [np.s_[16:], np.s_[:8], np.s_[15:7:-1]],
        [np.s_[:5], np.s_[5:23], np.s_[23:]],
        [np.s_[:14], np.s_[10:]],
    ],
    ids=["equal", "unequal", "overlapping"],
)
def test_windows(cuts, order, tidy, write, read, expect, assert_same):
    windows = [tidy.channels(cut) for cut in cuts]
    assert_same(read(split_into_windows(write(tidy, "ms"), tidy, windows, order)), expect(tidy))


def test_channel_average_window_is_left_out(tidy, write, read, expect, assert_same):
    average = tidy.channels([12])
    average.setup.bandwidth_hz[:] *= 22
    path = split_into_windows(write(tidy, "ms"), tidy, [average, tidy], ("window", "row"))
    assert_same(read(path), expect(tidy))
    assert "1 channel that other" in open_observation([path], IngestSettings()).description


@pytest.mark.parametrize(
    ("manager", "tile"),
    [("StandardStMan", None), ("TiledColumnStMan", (2, 5, 7)), ("TiledShapeStMan", (1, 5, 3))],
)
def test_storage_managers(manager, tile, tidy, write, read, expect, assert_same):
    path = write(tidy, "ms")
    with edit(path) as main:
        replace_bulk(main, manager, tile, (24, 2))
    put(path, DATA=tidy.data, FLAG=tidy.flags, WEIGHT_SPECTRUM=tidy.weights)
    assert_same(read(path), expect(tidy))


def test_selection_and_big_endian_copy(tidy, write, read, expect, assert_same, tmp_path):
    with edit(write(tidy, "ms")) as main:
        main.sort("ANTENNA2 desc", name=str(tmp_path / "view")).close()
        main.copy(str(tmp_path / "big"), valuecopy=True, deep=True, endian="big").close()
    assert_same(read(tmp_path / "view"), expect(tidy))
    assert_same(read(tmp_path / "big"), expect(tidy))


@pytest.mark.parametrize("spectrum", ["absent", "empty", "partly empty", "empty in the middle"])
def test_row_weights(spectrum, tidy, write, read, expect, assert_same):
    path = write(tidy, "ms")
    weights = np.broadcast_to(tidy.weights[:, :1], tidy.weights.shape).copy()
    with edit(path) as main:
        replace_bulk(main, "TiledShapeStMan", (2, 24, 16))
        if spectrum == "absent":
            main.removecols("WEIGHT_SPECTRUM")
        filled = {"partly empty": [(0, 50)], "empty in the middle": [(0, 50), (53, 180)]}
        for start, stop in filled.get(spectrum, []):
            weights[start:stop] = tidy.weights[start:stop]
            main.putcol("WEIGHT_SPECTRUM", weights[start:stop], start, stop - start)
    put(path, DATA=tidy.data, FLAG=tidy.flags)
    assert_same(read(path), expect(tidy.but(weights=weights)))


def test_flag_row_alone(tidy, write, read, expect, assert_same):
    flagged = np.arange(len(tidy.mjd)) % 7 == 0
    assert_same(read(put(write(tidy, "ms"), FLAG_ROW=flagged)), expect(tidy.flag(flagged)))


def test_data_column(tidy, write, read, expect, assert_same):
    path = write(tidy, "ms")
    with edit(path) as main:
        main.addcols(
            tables.makearrcoldesc("CORRECTED_DATA", 0j, shape=[24, 2], valuetype="complex")
        )
    put(path, CORRECTED_DATA=0 * tidy.data)  # or it holds whatever was in memory
    assert_same(read(path), expect(tidy))
    stray = np.random.default_rng(0).bytes(tidy.data.nbytes)
    put(path, CORRECTED_DATA=np.frombuffer(stray, np.complex64).reshape(tidy.data.shape).copy())
    assert_same(read(path), expect(tidy))
    put(path, CORRECTED_DATA=2j * tidy.data * (tidy.step < 4)[:, None, None])
    assert "Column         DATA" in open_observation([path], IngestSettings()).description
    put(path, CORRECTED_DATA=2j * tidy.data)
    assert "CORRECTED_DATA" in open_observation([path], IngestSettings()).description
    assert_same(read(path), expect(tidy.but(data=2j * tidy.data)))
    assert_same(read(path, data_column="DATA"), expect(tidy))
    assert_same(read(path, data_column="CORRECTED_DATA"), expect(tidy.but(data=2j * tidy.data)))
    with pytest.raises(InputError, match="named MODEL_DATA; it has DATA, CORRECTED_DATA"):
        read(path, data_column="MODEL_DATA")


def add_fields(path, field_of_row, offsets_rad):
    with edit(path / "FIELD") as fields:
        centre = fields.getcell("PHASE_DIR", 0)
        fields.addrows(len(offsets_rad) - 1)
        fields.putcol("PHASE_DIR", centre + np.array(offsets_rad)[:, None])
    return put(path, FIELD_ID=field_of_row)


@pytest.mark.parametrize("offset_rad", [0, 0.0005])
def test_change_of_field_starts_a_scan(offset_rad, tidy, write, read, expect):
    field = np.isin(tidy.step, [4, 5, 6]).astype(int)
    found = read(add_fields(write(tidy, "ms"), field, [(0, 0), (0, offset_rad)]))
    assert found.setup.scans == [range(4), range(4, 7), range(7, 12)]
    moved = found.setup.phase_centre_rad - tidy.setup.phase_centre_rad
    np.testing.assert_allclose(moved[[0, 5, 9], 1], [0, offset_rad, 0], atol=1e-12)
    np.testing.assert_allclose(found.data, expect(tidy).data, atol=1e-5)


@pytest.mark.parametrize("n_steps", [2, 3, 6])
def test_fields_that_hop_east_as_the_earth_turns_are_scans(n_steps, tidy, write, read):
    offsets_rad = [(7.292e-5 * 2 * field, 0) for field in range(12 // n_steps)]
    setup = read(add_fields(write(tidy, "ms"), tidy.step // n_steps, offsets_rad)).setup
    np.testing.assert_array_equal(setup.scan, np.arange(12) // n_steps)
    moved_rad = setup.phase_centre_rad - tidy.setup.phase_centre_rad
    np.testing.assert_allclose(moved_rad[::n_steps], offsets_rad, atol=1e-12)


def test_no_position_where_w_disagrees_with_the_centre(tidy, write):
    path = add_fields(write(tidy, "ms"), tidy.step // 8, [(0, 0), (0.01, 0.01)])
    observation = open_observation([path], IngestSettings())
    centre_rad = observation.setup.phase_centre_rad
    np.testing.assert_allclose(centre_rad[:8], tidy.setup.phase_centre_rad[:8])
    assert np.isnan(centre_rad[8:]).all()
    assert "unknown in 4 steps (the file's w points about 0." in observation.description


def test_askap_beam(tidy, write, read):
    """Each field has an offset of its own, for the time that FEED gives."""
    table = tidy.but(setup=replace(tidy.setup, telescope="ASKAP"))
    centre = SkyCoord(*tidy.setup.phase_centre_rad[0], unit="rad")
    north_rad, east_rad = 0.02, 0.015
    # Going due east along a great circle bends towards the equator.
    dec = np.arcsin(np.sin(centre.dec.rad) / np.cos(east_rad))
    ra = centre.ra.rad - np.arcsin(np.sin(east_rad) / np.cos(centre.dec.rad))
    offsets_rad = [(ra - centre.ra.rad, dec - north_rad - centre.dec.rad), (0, 0.03)]
    path = add_fields(write(table, "ms"), tidy.step // 6, offsets_rad)
    put(path, FEED1=np.full(len(tidy.mjd), 5))
    with edit(path / "FEED") as feeds:
        feeds.putcol("FEED_ID", np.array([4, 5, 5, 6, 6, 6]))
        feeds.putcol("TIME", tidy.setup.mjd[[3, 9, 3, 3, 3, 3]] * 86_400 - 1)
        feeds.putcol("INTERVAL", np.full(6, 12.0))
        beams_rad = np.array([(0.1, 0.1), (0, -0.03), (-east_rad, north_rad), *[(0.2, 0.2)] * 3])
        feeds.putcol("BEAM_OFFSET", beams_rad[:, None].repeat(2, axis=1))
    np.testing.assert_allclose(read(path).setup.phase_centre_rad, tidy.setup.phase_centre_rad)


def test_weight_spectrum_of_zeros(tidy, write, read, expect, assert_same):
    path = put(write(tidy, "ms"), WEIGHT_SPECTRUM=0 * tidy.weights)
    weights = np.broadcast_to(tidy.weights[:, :1], tidy.weights.shape)
    assert_same(read(path), expect(tidy.but(weights=weights)))


def test_change_of_state_starts_a_scan(tidy, write, read):
    assert len(read(put(write(tidy, "ms"), STATE_ID=tidy.step // 4)).setup.scans) == 3


def test_simultaneous_fields_and_beams_are_refused(tidy, write, read):
    with pytest.raises(InputError, match="several fields at the same time"):
        read(add_fields(write(tidy, "ms"), tidy.antenna1 % 2, [(0, 0), (0, 0.01)]))
    with pytest.raises(InputError, match="several beams"):
        read(put(write(tidy, "ms"), FEED1=tidy.antenna1 % 2))


def test_atomic_time(tidy, write, read, expect, assert_same):
    path = write(tidy.but(mjd=tidy.mjd + 37 / 86_400), "ms")
    with edit(path) as main:
        main.putcolkeyword("TIME", "MEASINFO", {"type": "epoch", "Ref": "TAI"})
    assert_same(read(path), expect(tidy))


def test_dysco(tidy, write, read, expect, assert_same):
    path = write(tidy, "ms")
    spec = {"dataBitCount": 12, "weightBitCount": 12, "distribution": "TruncatedGaussian"}
    spec |= {"normalization": "RF", "distributionTruncation": 5.0, "studentTNu": 0.0}
    with edit(path) as main:
        main.removecols("DATA")
        description = tables.makearrcoldesc(
            "DATA", 0j, shape=[24, 2], valuetype="complex", options=5
        )
        main.addcols(description, {"TYPE": "DyscoStMan", "NAME": "dysco", "SPEC": spec})
        main.putcol("DATA", tidy.data)
    with edit(path) as main:
        quantised = main.getcol("DATA")
    assert_same(read(path), expect(tidy.but(data=quantised)))


def test_absent_storage_manager(tidy, write, read):
    path = write(tidy, "ms")
    description = path / "table.dat"
    description.write_bytes(
        description.read_bytes().replace(b"TiledShapeStMan", b"FancyShapeStMan")
    )
    with pytest.raises(InputError, match="(?i)storage manager.*fancyshape.*plain copy"):
        read(path)


def test_rows_without_data_are_missing(tidy, write, read, expect, assert_same):
    path = write(tidy, "ms")
    with edit(path) as main:
        replace_bulk(main, "TiledShapeStMan", (2, 24, 16))
        main.putcol("DATA", tidy.data[:50], 0, 50)
        main.putcol("DATA", tidy.data[53:], 53, 127)
    put(path, FLAG=tidy.flags, WEIGHT_SPECTRUM=tidy.weights)
    assert_same(read(path), expect(tidy.flag(slice(50, 53))))


def test_channels_that_disagree_with_the_data_are_refused(tidy, write, read):
    path = write(tidy, "ms")
    with edit(path / "SPECTRAL_WINDOW") as spectral:
        for name in ("CHAN_FREQ", "CHAN_WIDTH"):
            spectral.putcell(name, 0, spectral.getcell(name, 0)[:20].copy())
    with pytest.raises(InputError, match="damaged"):
        read(path)


def test_corrected_data_without_cells_is_passed_over(tidy, write, read, expect, assert_same):
    path = write(tidy, "ms")
    with edit(path) as main:
        main.addcols(tables.makearrcoldesc("CORRECTED_DATA", 0j, 2, valuetype="complex"))
    assert_same(read(path), expect(tidy))
