"""A small tidy observation as a table of rows, which tests rearrange and write in each format."""

import itertools
from dataclasses import dataclass, fields, replace

import h5py
import numpy as np
import pytest
from astropy.io import fits
from casacore import tables

from triflare.core.visibilities import SECONDS_PER_DAY, SPEED_OF_LIGHT_M_S, Setup, Visibilities
from triflare.ingest.observation import read_observation
from triflare.ingest.settings import IngestSettings
from triflare.simulate.arrays import load_array
from triflare.simulate.schedule import blank_visibilities, plan_observation
from triflare.simulate.writers.files import FORMATS, write_observation
from triflare.simulate.writers.rows import aips_order, to_rows

SETTINGS = IngestSettings(subbands=4)


@dataclass(frozen=True)
class Table:
    setup: Setup
    numbers: np.ndarray  # (antenna,) as the file gives them
    step: np.ndarray  # (row,) from here on
    mjd: np.ndarray
    antenna1: np.ndarray
    antenna2: np.ndarray
    scan: np.ndarray
    uvw_m: np.ndarray
    data: np.ndarray  # (row, channel, polarisation) from here on
    flags: np.ndarray
    weights: np.ndarray

    def but(self, **changes):
        return replace(self, **changes)

    def rows(self, which):
        return self.but(**{f.name: getattr(self, f.name)[which] for f in fields(self)[2:]})

    def channels(self, which):
        axes = {name: getattr(self.setup, name)[which] for name in ("freq_hz", "bandwidth_hz")}
        return self._select(replace(self.setup, **axes), (slice(None), which))

    def polarisations(self, names, columns):
        return self._select(replace(self.setup, polarisations=names), (..., columns))

    def flag(self, where):
        flags = self.flags.copy()
        flags[where] = True
        return self.but(flags=flags)

    def _select(self, setup, index):
        arrays = {name: getattr(self, name)[index] for name in ("data", "flags", "weights")}
        return self.but(setup=setup, **arrays)


def simulate_table(array, seed=0, **plan):
    """Noise with uneven weights and a tenth of it flagged."""
    rng = np.random.default_rng(seed)
    setup = plan_observation(array, **plan)
    rows = to_rows(blank_visibilities(setup), aips_order(setup))
    shape = rows.data.shape
    return Table(
        setup,
        np.arange(setup.n_antennas),
        np.repeat(np.arange(len(setup.mjd)), setup.shape[3]),
        *(rows.mjd, rows.antenna1, rows.antenna2, rows.scan, rows.uvw_m),
        rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0],
        rng.random(shape) < 0.1,
        rng.uniform(0.5, 2, shape).astype(np.float32),
    )


def write_table(path, table):
    """Headers from the simulator's writer, and then the table's own rows."""
    setup = table.setup.select_steps(slice(1))
    if path.suffix == ".uvfits":
        setup = replace(setup, bandwidth_hz=np.gradient(setup.freq_hz))
    write_observation(path, blank_visibilities(setup))
    {".ms": fill_ms, ".uvfits": fill_uvfits, ".uvh5": fill_uvh5}[path.suffix](path, table)
    return path


def fill_ms(path, table):
    order = np.argsort([{"XY": 1, "YX": 2, "YY": 3}.get(n, 0) for n in aips_order(table.setup)])
    columns = {
        "TIME": table.mjd * SECONDS_PER_DAY,
        "ANTENNA1": table.numbers[table.antenna1],
        "ANTENNA2": table.numbers[table.antenna2],
        "SCAN_NUMBER": table.scan,
        "STATE_ID": np.full(len(table.mjd), -1),
        "UVW": table.uvw_m,
        "DATA": table.data[..., order],
        "FLAG": table.flags[..., order],
        "WEIGHT_SPECTRUM": table.weights[..., order],
        "WEIGHT": table.weights[:, 0, order],
    }
    with tables.table(str(path), readonly=False, ack=False) as main:
        assert len(table.mjd) >= main.nrows()
        main.addrows(len(table.mjd) - main.nrows())
        for name, values in columns.items():
            main.putcol(name, np.ascontiguousarray(values))
    with tables.table(str(path / "ANTENNA"), readonly=False, ack=False) as antennas:
        listed = {name: antennas.getcol(name) for name in ("NAME", "POSITION", "DISH_DIAMETER")}
        antennas.addrows(table.numbers.max() + 1 - antennas.nrows())
        antennas.putcol("NAME", [""] * antennas.nrows())
        with antennas.selectrows(table.numbers) as used:
            for name, values in listed.items():
                used.putcol(name, values)


def fill_uvh5(path, table):
    arrays = {
        "Header/antenna_numbers": table.numbers,
        "Header/time_array": table.mjd + 2_400_000.5,
        "Header/ant_1_array": table.numbers[table.antenna1],
        "Header/ant_2_array": table.numbers[table.antenna2],
        "Header/phase_center_id_array": np.zeros_like(table.scan),
        "Header/scan_number_array": table.scan,
        "Header/uvw_array": table.uvw_m,
        "Data/visdata": table.data,
        "Data/flags": table.flags,
        "Data/nsamples": table.weights,
    }
    with h5py.File(path, "r+") as file:
        for name, values in arrays.items():
            file.pop(name, None)
            file[name] = values


def fill_uvfits(path, table):
    first, second = table.numbers[table.antenna1] + 1, table.numbers[table.antenna2] + 1
    coded = np.where(np.maximum(first, second) < 256, 256 * first, 2048 * first + 65_536) + second
    antennas = (
        {"ANTENNA1": first, "ANTENNA2": second} if first.max() > 2047 else {"BASELINE": coded}
    )
    jd = table.mjd + 2_400_000.5
    days = np.floor(jd)
    fraction = np.float32(jd - days)
    names = ["UU", "VV", "WW", "DATE", "DATE", "DATE", *antennas]
    values = [*-table.uvw_m.T / SPEED_OF_LIGHT_M_S, days, fraction, jd - days - fraction]
    weights = np.where(table.flags, -abs(table.weights), table.weights)
    samples = np.stack([table.data.real, -table.data.imag, weights], axis=-1)[:, None, None, None]
    groups = fits.GroupData(samples, -32, values + list(antennas.values()), names)
    with fits.open(path, memmap=False) as file:
        primary, antenna_table = fits.GroupsHDU(groups), file[1].copy()
        for card in file[0].header.cards:
            if card.keyword not in primary.header and not card.keyword.startswith("P"):
                primary.header.append(card)
    antenna_table.data["NOSTA"] = table.numbers + 1
    fits.HDUList([primary, antenna_table]).writeto(path, overwrite=True)


@pytest.fixture(scope="session")
def make_table():
    return simulate_table


@pytest.fixture(scope="session")
def tidy():
    return simulate_table(load_array("atca"), n_steps=12, step_s=2, n_channels=24)


@pytest.fixture(params=FORMATS)
def suffix(request):
    return request.param


@pytest.fixture
def write(tmp_path):
    """A function from a table and a suffix to a new file."""
    names = (f"obs{number}" for number in itertools.count())
    return lambda table, suffix: write_table(tmp_path / f"{next(names)}.{suffix}", table)


@pytest.fixture(scope="session")
def read():
    return lambda *paths, **changes: read_observation(paths, replace(SETTINGS, **changes))


@pytest.fixture(scope="session")
def expect():
    """A function from a tidy table to what reading it should give, worked out directly."""

    def average(table, n_bands=SETTINGS.subbands):
        setup = table.setup
        _, n_hands, n_steps, n_baselines = setup.shape
        shape = n_steps, n_baselines, n_bands, -1, n_hands
        weights = np.where(table.flags, 0, table.weights).astype(float).reshape(shape)
        weight = weights.sum(axis=3)
        data = (weights * table.data.reshape(shape)).sum(axis=3) / np.where(weight, weight, 1)
        bands = replace(
            setup,
            freq_hz=setup.freq_hz.reshape(n_bands, -1).mean(axis=1),
            bandwidth_hz=setup.bandwidth_hz.reshape(n_bands, -1).sum(axis=1),
        )
        uvw_m = table.uvw_m.reshape(n_steps, n_baselines, 3)
        return Visibilities(bands, data.transpose(2, 3, 0, 1), weight.transpose(2, 3, 0, 1), uvw_m)

    return average


@pytest.fixture(scope="session")
def assert_same():
    def compare(found, expected, time_s=1e-3):
        setup, wanted = found.setup, expected.setup
        assert setup.shape == wanted.shape
        assert setup.antenna_names == wanted.antenna_names
        assert setup.polarisations == wanted.polarisations
        np.testing.assert_array_equal(setup.scan, wanted.scan)
        np.testing.assert_allclose(setup.mjd, wanted.mjd, rtol=0, atol=time_s / SECONDS_PER_DAY)
        np.testing.assert_allclose(setup.step_s, wanted.step_s, rtol=0, atol=time_s)
        for name in ("freq_hz", "bandwidth_hz", "antenna_xyz_m", "phase_centre_rad"):
            np.testing.assert_allclose(getattr(setup, name), getattr(wanted, name), rtol=1e-9)
        np.testing.assert_allclose(found.weight, expected.weight, rtol=1e-5)
        scale = np.abs(expected.data).max()
        np.testing.assert_allclose(found.data, expected.data, rtol=0, atol=1e-5 * scale)
        present = expected.weight.any(axis=(0, 1))
        np.testing.assert_allclose(found.uvw_m[present], expected.uvw_m[present], rtol=1e-6)

    return compare
