"""`triflare search`, from the command line to the table."""

import csv
import os
import pty
import re
import shutil
import subprocess
import sys
import termios
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import yaml

from triflare.simulate.writers.files import write_observation

SEARCHED = {  # the name in the table: the file, and its format
    "night [1]/{obs} é.MS": ("night [1]/{obs} é.MS", "ms"),
    "$(touch pwned); 'q'/{obs} é.MS": ("$(touch pwned); 'q'/{obs} é.MS", "uvh5"),
    "'=no suffix": ("=no suffix", "uvfits"),
}
REFUSED = ("missing.ms", "text.uvfits", "cut.uvfits", "one_step.uvh5", "flagged.uvh5")


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def batch(pulses, steps_of, shell, isolated, tmp_path_factory):
    """One search of good and bad files, with awkward paths, from a read-only mount, offline."""
    vis, data = pulses[0], tmp_path_factory.mktemp("batch")
    for name, suffix in SEARCHED.values():
        write_observation(data / f"new.{suffix}", vis)
        (data / name).parent.mkdir(exist_ok=True)
        (data / f"new.{suffix}").rename(data / name)
    (data / "text.uvfits").write_text("not visibilities")
    (data / "cut.uvfits").write_bytes((data / "=no suffix").read_bytes()[:200_000])
    write_observation(data / "one_step.uvh5", steps_of(slice(1)))
    write_observation(data / "flagged.uvh5", replace(vis, weight=0 * vis.weight))
    out = tmp_path_factory.mktemp("out") / "a {b} [é]"
    paths = [f"{name}/" for name, _ in SEARCHED.values()] + list(REFUSED)
    script = 'mount --bind -o ro "$PWD" "$PWD" && cd "$PWD" && exec "$@"'
    command = (*isolated, "bash", "-c", script, "-", "triflare", "search", *paths, "--out", out)
    return out, lambda: shell(*command, cwd=data, status=3), shell(*command, cwd=data, status=3)


def test_each_pulse_is_found_once_and_alike_in_every_format(batch, pulses, candidates):
    rows = candidates(batch[0])
    assert {row["observation"] for row in rows} == set(SEARCHED)
    sigmas = []
    for name in SEARCHED:
        found = [row for row in rows if row["observation"] == name]
        assert [row["label"] for row in found] == ["transient"] * 3
        assert [float(row["mjd"]) for row in found] == pytest.approx(pulses[1], abs=0.6 / 86400)
        sigmas.append([float(row["significance"]) for row in found])
    assert np.ptp(sigmas, axis=0).max() < 0.05
    assert not list(batch[0].rglob("pwned"))


def test_each_bad_file_of_a_batch_gets_one_line_and_leaves_nothing(batch):
    out, _, run = batch
    lines = run.stderr.splitlines()
    assert len(lines) == len(REFUSED)
    skipped = (out / "report.html").read_text("utf-8").partition('id="skipped"')[2]
    for name, line in zip(REFUSED, lines, strict=True):
        assert name in line and "triflare failed" not in line
        assert f"<dt>{name}</dt>" in skipped
        assert not (out / "products" / name).exists()
    assert str(out / "report.html") in run.stdout


def test_a_repeated_batch_refuses_again_and_searches_nothing_twice(batch):
    out, repeat, first = batch
    products = {path: date for path, date in snapshot(out / "products").items() if path.is_file()}
    assert repeat().stderr == first.stderr
    assert products.items() <= snapshot(out / "products").items()


def test_a_refusal_takes_the_last_results_away(undisturbed, shell, tmp_path):
    out = shutil.copytree(undisturbed, tmp_path / "out")
    run = shell("triflare", "search", tmp_path / "gone.ms", "--out", out, status=3)
    assert (run.stdout, run.stderr) == ("", f"{tmp_path / 'gone.ms'}: no such file or folder\n")
    assert not [path for path in out.iterdir() if path.name.startswith(("candidate", "report"))]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--dm-max", "-5"], "detect.dm_max"),
        (["--config", "absent.yaml"], "absent.yaml"),
        (["--sheet", "absent.tsv"], "absent.tsv"),
        (["--catalogue", "absent.csv"], "absent.csv: cannot read the catalogue"),
        (["--mhz", "low", "1400"], "ingest.mhz"),
        (["--out", "x.ms/results"], "inside this input"),
        (["--", "--config", "classify={model: /absent.h5}"], "classify.model: no file /absent.h5"),
        (["--", "--config", "detect={dm: 5}"], "unknown key detect.dm;"),
    ],
)
def test_a_bad_option_is_named_without_a_traceback(shell, tmp_path, options, message):
    run = shell("triflare", "search", "x.ms", "--out", "out", *options, cwd=tmp_path, status=1)
    assert message in run.stderr.splitlines()[-1]
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize("cores", ["two", "0", "-1", "1.5"])
def test_a_bad_number_of_cores_is_named(shell, tmp_path, cores):
    run = shell("triflare", "search", "x.ms", "--out", tmp_path, "--cores", cores, status=2)
    assert f"{cores!r} is not a number of cores" in run.stderr


def test_the_terminal_says_when_much_goes_unsearched(pulses, shell, tmp_path):
    weight = pulses[0].weight.copy()
    weight[:, :, 48:] = 0
    write_observation(tmp_path / "half.uvh5", replace(pulses[0], weight=weight))
    run = shell("triflare", "search", "half.uvh5", "--out", "out", "--closure-only", cwd=tmp_path)
    assert run.stderr.startswith("half.uvh5: Much of it is not searched: 50% of the steps")


def test_a_split_closure_search_gives_the_same_candidates(
    observation, undisturbed, shell, candidates, tmp_path
):
    config = tmp_path / "split.yaml"
    config.write_text("jobs: {part_gb: 1e-9, max_parts: 5}")
    shell(
        "triflare", "search", observation, "--out", tmp_path, "--config", config, "--closure-only"
    )
    assert len(list(tmp_path.glob("products/*/detect.*"))) == 5
    assert not [*tmp_path.glob("*/*/sky.*"), *tmp_path.glob("*/*/imaging.*")]
    assert not yaml.safe_load((tmp_path / "run_settings.yaml").read_text())["imaging"]["enabled"]
    assert candidates(tmp_path) == candidates(undisturbed)


def test_joined_files_give_the_candidates_of_one(
    steps_of, undisturbed, shell, candidates, tmp_path
):
    write_observation(tmp_path / "late.ms", steps_of(slice(48, None)))
    write_observation(tmp_path / "early.ms", steps_of(slice(48)))
    files = ("late.ms", "early.ms")
    shell(
        "triflare",
        "search",
        *files,
        "--join",
        "pulses.ms",
        "--out",
        "out",
        "--closure-only",
        cwd=tmp_path,
    )
    assert candidates(tmp_path / "out") == candidates(undisturbed)


def test_a_verdict_and_a_name_outlast_another_file_and_a_narrower_band(
    observation, undisturbed, steps_of, shell, candidates, tmp_path
):
    out, first = shutil.copytree(undisturbed, tmp_path / "out"), candidates(undisturbed)
    assert (first[0]["field"], first[0]["scan"]) == ("simulated", "1")
    verdicts = f"name,verdict,note\n{first[1]['name']},=real,mine\n"
    (out / "verdicts.csv").write_text(verdicts)
    search = ("triflare", "search", observation, "--out", "out", "--closure-only")
    shell(*search, cwd=tmp_path)
    assert [row["verdict"] for row in candidates(out)] == ["", "'=real", ""]

    write_observation(tmp_path / "x.ms", steps_of(slice(40)))
    part = ("--field", "simulated", "--scans", "1", "--mhz", "1394", "1500")
    shell(*search[:2], "x.ms", *search[2:], *part, cwd=tmp_path)
    *rows, other = (row for row in candidates(out) if float(row["false_alarms"]) < 1e-3)
    assert [row["name"] for row in rows] == [row["name"] for row in first]
    assert [row["verdict"] for row in (*rows, other)] == ["", "'=real", "", ""]
    assert float(rows[0]["freq_lo_mhz"]) > float(first[0]["freq_lo_mhz"])
    assert (out / "verdicts.csv").read_text() == verdicts


def test_a_catalogue_names_a_source_and_a_change_to_it_shows(imaged, shell, candidates, tmp_path):
    out, catalogue = shutil.copytree(imaged.out, tmp_path / "out"), tmp_path / "known.csv"
    for name in ("first", "second"):
        catalogue.write_text("name,ra,dec\n{},{},{}\n".format(name, *imaged.truth_deg))
        shell(
            "triflare",
            "search",
            imaged.path,
            "--out",
            "out",
            "--catalogue",
            "known.csv",
            cwd=tmp_path,
        )
        (source,) = csv.DictReader((out / "sources.csv").read_text().splitlines())
        assert (source["match"], source["n_events"], source["period_s"]) == (name, "3", "")
    assert {row["source"] for row in candidates(out)} == {source["source"]}


def test_saved_settings_repeat_a_run(observation, pulses, shell, candidates, tmp_path):
    search = ("triflare", "search", observation, "--out", tmp_path)
    shell(*search, "--method", "paper")
    assert [row["label"] for row in candidates(tmp_path)].count("transient") == len(pulses[1])
    saved = tmp_path / "run_settings.yaml"
    assert yaml.safe_load(saved.read_text())["detect"]["method"] == "paper"
    assert f"numpy=={np.__version__}" in (tmp_path / "run_versions.txt").read_text()
    assert "Nothing to be done" in shell(*search, "--config", saved, "--", "--cores", "1").stderr


def test_a_terminal_shows_progress_bars(observation, tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = [sys.executable, "-m", "triflare", "search", observation, "--out", tmp_path]
    shown = b""
    with subprocess.Popen([*command, "--", "--until", "detect_part"], stderr=terminal):
        os.close(terminal)
        with suppress(OSError):  # a terminal ends with an error
            while text := os.read(screen, 4096):
                shown += text
    os.close(screen)
    assert shown.count(b" 0%|") >= 2  # ingest and detect


def test_inspect_describes_and_refuses_without_writing(observation, shell, tmp_path):
    before = snapshot(observation)
    run = shell("triflare", "inspect", observation, "absent.ms", cwd=tmp_path, status=3)
    assert "Measurement Set" in run.stdout and "96 steps" in run.stdout
    assert re.search(r"Time filters +1, 2, .*, 16 steps wide", run.stdout)
    assert re.search(r"Field +RA 150.0000°.*: closure and imaging, if its phases", run.stdout)
    assert "closure only" in shell("triflare", "inspect", observation, "--closure-only").stdout
    assert run.stderr == f"{tmp_path / 'absent.ms'}: no such file or folder\n"
    assert snapshot(observation) == before and not snapshot(tmp_path)
