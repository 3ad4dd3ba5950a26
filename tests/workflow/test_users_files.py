"""No run costs the user a file, and a table always belongs to its input."""

import json
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import pytest

from triflare.simulate.writers.files import write_observation

WORKFLOW = Path(__file__).parents[2] / "workflow"
FOREIGN = (
    *("notes.txt", "candidates.kept-1.csv", "candidate_pictures/mine.png", "logs/mine.log"),
    *("candidate_pictures/9.png", "products/pulses.ms/mine.h5", "products/gone.ms/mine.h5"),
    *("recovery/mine.png", "recovery/gone.ms.png", "recovery/completeness.csv"),
)
EDITED = (
    *("candidates.csv", "candidates.vot", "report.html", "run_settings.yaml", "logs/report.log"),
    *("candidate_pictures/1.png", "products/pulses.ms/classify.h5"),
)


def contents(folder):
    return {path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def out(undisturbed, tmp_path):
    return shutil.copytree(undisturbed, tmp_path / "out")


@pytest.fixture
def run(shell, tmp_path):
    """Search into `out` with the command, plain Snakemake or a module, or run `recover`."""

    def start(way, *paths, status=0):
        (tmp_path / "sheet").write_text("\n".join(["path", *map(str, paths)]))
        config = {"observations": "sheet", "results": "out", "imaging": {"enabled": False}}
        (tmp_path / "c.json").write_text(json.dumps(config))
        (tmp_path / "Snakefile").write_text(
            f"module triflare:\n    snakefile: '{WORKFLOW}/Snakefile'\n    config: {config}\n"
            "use rule * from triflare as triflare_*\n"
        )
        words = {
            "plain": f"snakemake report -c2 -s {WORKFLOW}/Snakefile --configfile c.json",
            "module": "snakemake triflare_report -c2",
        }.get(way, f"triflare {way} --sheet sheet --out out --closure-only")
        return shell(*words.split(), cwd=tmp_path, status=status)

    return start


@pytest.mark.parametrize("way", ["search", "plain", "module", "recover"])
def test_no_byte_is_lost_in_a_folder_full_of_the_users_files(
    way, run, out, observation, undisturbed, candidates
):
    rng, theirs = random.Random(way), set()
    for name in (*FOREIGN[:-1], "candidates.csv", *rng.sample(EDITED[1:], 4)):
        (out / name).parent.mkdir(exist_ok=True)
        with (out / name).open("ab") as file:
            file.write(rng.randbytes(20))
        theirs.add((out / name).read_bytes())
    if way == "recover":
        assert "gone.ms.png is in the way" in run(way, "gone.ms", status=1).stderr
        (out / "recovery/gone.ms.png").rename(out / "recovery/moved.png")
        assert "gone.ms: no such file" in run(way, "gone.ms", status=3).stderr
    else:
        assert "candidates.csv may have been changed" in run(way, observation).stderr
        assert candidates(out) == candidates(undisturbed)
    assert theirs <= contents(out)


@pytest.mark.parametrize(
    ("way", "name"),
    [
        ("search", "candidate_pictures/1.png"),
        ("plain", "candidates.csv"),
        ("module", "logs/report.log"),
        ("recover", FOREIGN[-1]),
    ],
)
def test_a_foreign_file_in_the_way_refuses_the_run(way, name, run, tmp_path):
    (path := tmp_path / "out" / name).parent.mkdir(parents=True)
    path.write_text("mine")
    log = run(way, "gone.ms", status=1).stderr
    assert f"{path} is in the way" in log and "Traceback" not in log
    assert path.read_text() == "mine" and not (tmp_path / "out/logs/gone.ms").exists()


@pytest.mark.parametrize("way", ["search", "module"])
def test_nothing_is_written_into_an_input(way, run, observation, tmp_path):
    path = shutil.copytree(observation, tmp_path / "out/products/pulses.ms")
    before = sorted(path.rglob("*"))
    assert "this input lies where triflare writes" in run(way, path, status=1).stderr
    assert sorted(path.rglob("*")) == before


def test_another_file_of_the_same_name_gets_its_own_table(
    out, steps_of, pulses, shell, candidates, tmp_path
):
    shutil.rmtree(out / ".snakemake")
    write_observation(tmp_path / "pulses.ms", steps_of(slice(40)))
    shell("triflare", "search", tmp_path / "pulses.ms", "--out", out, "--closure-only")
    assert [float(row["mjd"]) for row in candidates(out)] == pytest.approx(pulses[1][:1], abs=7e-6)
    assert not list(out.rglob("*.kept-*"))
    with h5py.File(out / "products/pulses.ms/ingest.0of1.h5") as file:
        assert json.loads(file.attrs["made_from"])["params"]["paths"] == [f"{tmp_path}/pulses.ms"]


def test_a_second_run_is_refused_and_a_table_saved_meanwhile_is_kept(
    observation, out, undisturbed, shell, candidates
):
    (out / "products/pulses.ms/classify.h5").write_bytes(b"damaged")
    (out / "logs/pulses.ms/classify.log").unlink()
    search = (sys.executable, "-m", "triflare", "search", "--closure-only")
    with subprocess.Popen([*search, observation, "--out", out]) as first:
        while first.poll() is None and not (out / "logs/pulses.ms/classify.log").exists():
            time.sleep(0.005)
        first.send_signal(signal.SIGSTOP)
        try:
            (out / "candidates.csv").write_text("saved from a spreadsheet")
            second = shell(*search, "other.ms", "--out", out, status=1)
        finally:
            first.send_signal(signal.SIGCONT)
    assert "another run is writing here" in second.stderr
    assert first.returncode == 0 and candidates(out) == candidates(undisturbed)
    assert (out / "candidates.kept-1.csv").read_text() == "saved from a spreadsheet"
