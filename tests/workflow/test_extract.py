"""`triflare extract` under the ledger. The manual's test runs it to its end."""


def test_a_users_own_light_curve_stays(observation, shell, tmp_path):
    (tmp_path / "light_curve.csv").write_text("mine")
    words = "--at", "10:00:00", "-30:00:00", "--out", tmp_path
    assert "is in the way" in shell("triflare", "extract", observation, *words, status=1).stderr
    assert (tmp_path / "light_curve.csv").read_text() == "mine"


def test_a_bad_position_gets_one_line(observation, shell, tmp_path):
    done = shell("triflare", "extract", observation, "--at", 1, -95, "--out", tmp_path, status=1)
    assert done.stderr == "'1 -95' is no position; give degrees, or 08:35:20.6 and -45:10:35\n"
