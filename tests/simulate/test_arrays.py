import numpy as np
import pytest

from triflare.core.errors import InputError
from triflare.core.geometry import ground_positions_m
from triflare.simulate.arrays import array_of, load_array, random_array
from triflare.simulate.schedule import plan_observation


def longest_baseline_m(array):
    return np.linalg.norm(array.antenna_xyz_m[:, None] - array.antenna_xyz_m, axis=-1).max()


@pytest.mark.parametrize(
    ("name", "n_antennas", "longest_m"),
    [
        ("atca", 6, 5939),
        ("VLA", 27, 11130),
        ("mwa", 128, 2874),
        ("askap", 36, 6440),
        ("meerkat", 62, 7698),
    ],
)
def test_built_in_arrays_are_flat_and_of_their_known_size(name, n_antennas, longest_m):
    array = load_array(name)
    assert len(set(array.antenna_names)) == n_antennas
    assert longest_baseline_m(array) == pytest.approx(longest_m, rel=0.01)
    assert np.abs(ground_positions_m(array.antenna_xyz_m)[:, 2]).max() < 0.01 * longest_m


def test_antennas_are_selected_by_count_or_by_index():
    vla = load_array("vla")
    assert vla.select(3).antenna_names == ("W04", "W08", "W12")
    np.testing.assert_array_equal(vla.select([9, 0]).antenna_xyz_m, vla.antenna_xyz_m[[9, 0]])
    with pytest.raises(InputError, match="has 27 antennas, not 28"):
        vla.select(28)


@pytest.mark.parametrize("n_antennas", [4, 512])
def test_a_random_array_fills_its_extent_and_survives_a_setup(n_antennas):
    array = random_array(np.random.default_rng(1), n_antennas, 3000)
    assert 500 < longest_baseline_m(array) <= 3000
    again = array_of(plan_observation(array, n_steps=1))
    np.testing.assert_array_equal(again.antenna_xyz_m, array.antenna_xyz_m)


def test_a_local_layout_is_placed_about_its_centre(tmp_path):
    path = tmp_path / "small.cfg"
    rows = "0 0 0 12\r\n100\t0 0 12 # east\r\n\r\n0 50 2 12\r\n"
    path.write_text(f"# coordsys=LOC (tangent plane)\r\n# COFA=21.4, -30.7\r\n{rows}", "utf-8-sig")
    array = load_array(path)
    ground_m = ground_positions_m(array.antenna_xyz_m)
    np.testing.assert_allclose(ground_m[1:] - ground_m[0], [(100, 0, 0), (0, 50, 2)], atol=0.01)
    assert (array.telescope, array.dish_diameter_m) == ("small", 12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "0 antennas"),
        ("1 2 3\n" * 4, "each row"),
        ("east north up size\n", "each row"),
        ("# coordsys=LOC\n" + "1 2 3 12\n" * 4, "COFA"),
    ],
)
def test_a_bad_layout_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "bad.cfg").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_array(tmp_path / "bad.cfg")


def test_an_unknown_array_is_refused():
    with pytest.raises(InputError, match="give askap, atca, meerkat, vla, mwa"):
        load_array("ska")


def test_a_local_layout_with_no_centre_is_placed_at_its_observatory():
    (folder,) = pytest.importorskip("casadata").__path__
    array = load_array(f"{folder}/__data__/alma/simmos/meerkat.cfg")
    apart_m = array.antenna_xyz_m.mean(axis=0) - load_array("meerkat").antenna_xyz_m.mean(axis=0)
    assert np.linalg.norm(apart_m) < 1000
