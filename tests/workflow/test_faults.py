"""A run that is killed or runs out of disk leaves no false result, and the next one finishes."""

import os
import shutil
import signal
import subprocess
import sys
import time

import h5py
import pytest

# Makes the job that reads crash.ms die as a C library does on a damaged file.
CRASH = """
import os, sys
def crash(event, arguments):
    if event == "open" and str(arguments[0]).endswith("data/crash.ms"):
        os.kill(os.getpid(), 11)
sys.addaudithook(crash)
"""


@pytest.mark.parametrize(
    ("stage", "kill"),
    [
        ("ingest", os.killpg),
        ("detect", os.kill),  # Snakemake alone: its job goes on beside the next run
        ("classify", os.killpg),
        ("report", os.killpg),
    ],
)
def test_a_killed_run_is_finished_by_the_next(
    observation, undisturbed, shell, candidates, tmp_path, stage, kill
):
    (tmp_path / "candidates.csv").write_text("the table of an earlier run")
    command = [sys.executable, "-m", "triflare", "search", observation, "--out", tmp_path]
    with subprocess.Popen(command, start_new_session=True) as run:
        while run.poll() is None and not any(tmp_path.glob(f"logs/**/{stage}*.log")):
            time.sleep(0.005)
        kill(run.pid, signal.SIGKILL)
    assert run.returncode == -signal.SIGKILL
    assert not (tmp_path / "candidates.csv").exists()
    shell(*command)
    assert candidates(tmp_path) == candidates(undisturbed)


@pytest.mark.parametrize("share", [0.3, 0.95])
def test_a_full_disk_is_no_result(
    observation, undisturbed, shell, isolated, candidates, tmp_path, share
):
    needed = sum(path.stat().st_size for path in undisturbed.rglob("*") if path.is_file())
    script = f"""
        mkdir disk && mount -t tmpfs -o size={int(share * needed)} tmpfs disk
        if "$@" 2> first.txt || test -e disk/candidates.csv; then exit 1; fi
        mount -o remount,size=100m disk && "$@" && cp disk/candidates.csv .
    """
    search = ("triflare", "search", observation, "--out", "disk")
    shell(*isolated, "bash", "-ec", script, "-", *search, cwd=tmp_path)
    assert "No space left" in (tmp_path / "first.txt").read_text()
    assert candidates(tmp_path) == candidates(undisturbed)


def test_reflagging_in_place_reruns_the_search(observation, pulses, shell, candidates, tmp_path):
    path = shutil.copytree(observation, tmp_path / "pulses.ms")
    search = ("triflare", "search", path, "--out", tmp_path / "out")
    shell(*search)
    before = path.stat()
    flag = f"update '{path}' set FLAG=T where abs(TIME - {pulses[1][0] * 86400}) < 0.5"
    shell("python", "-c", "import sys, casacore.tables as t; t.taql(sys.argv[1])", flag)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    shell(*search)
    times = [float(row["mjd"]) for row in candidates(tmp_path / "out")]
    assert times == pytest.approx(pulses[1][1:], abs=0.6 / 86400)


def test_a_product_of_a_newer_format_is_refused_by_name(observation, undisturbed, shell, tmp_path):
    out = shutil.copytree(undisturbed, tmp_path / "out")
    with h5py.File(out / "products/pulses.ms/detect.0of1.h5", "r+") as file:
        file.attrs["format_version"] = 99
    (line,) = shell("triflare", "search", observation, "--out", out, status=3).stderr.splitlines()
    assert "detect.0of1.h5: format version 99 is newer" in line


def test_a_crash_on_one_file_spares_the_batch(
    observation, undisturbed, shell, candidates, tmp_path
):
    (tmp_path / "sitecustomize.py").write_text(CRASH)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/crash.ms").touch()
    search = ("triflare", "search", observation, "data/crash.ms", "--out", "out")
    (line,) = shell(*search, cwd=tmp_path, status=3, PYTHONPATH=tmp_path).stderr.splitlines()
    assert line.startswith(f"{tmp_path}/data/crash.ms: ingest_part crashed with SIGSEGV")
    assert candidates(tmp_path / "out") == candidates(undisturbed)
