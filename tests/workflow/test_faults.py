"""A run that is killed or runs out of disk leaves no false result, and the next one finishes."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from triflare.planning.refusals import FAILED

STAGES = ("ingest", "flag", "detect", "triggers", "measure", "classify", "report")
# Strikes the job that reads crash.ms.
FAULT = """
import os, sys
def strike(event, arguments):
    if event == "open" and str(arguments[0]).endswith("data/crash.ms"):
        with open(os.path.dirname(arguments[0]) + "/attempts", "a") as file:
            file.write("x")
        {}
sys.addaudithook(strike)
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
    shutil.copytree(undisturbed, tmp_path, dirs_exist_ok=True)  # the table of an earlier run
    for later in STAGES[STAGES.index(stage) :]:
        for path in [*tmp_path.glob(f"products/*/{later}.*"), *tmp_path.glob(f"logs/**/{later}.*")]:
            path.unlink()
    (tmp_path / "report.html").unlink()
    command = [
        sys.executable,
        "-m",
        "triflare",
        "search",
        observation,
        "--out",
        tmp_path,
        "--closure-only",
    ]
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
    search = ("triflare", "search", observation, "--out", "disk", "--closure-only")
    shell(*isolated, "bash", "-ec", script, "-", *search, cwd=tmp_path)
    assert "No space left" in (tmp_path / "first.txt").read_text()
    assert candidates(tmp_path) == candidates(undisturbed)


def test_reflagging_in_place_reruns_the_search(observation, pulses, shell, candidates, tmp_path):
    path = shutil.copytree(observation, tmp_path / "pulses.ms")
    search = ("triflare", "search", path, "--out", tmp_path / "out", "--closure-only")
    shell(*search)
    before = path.stat()
    flag = f"update '{path}' set FLAG=T where abs(TIME - {pulses[1][0] * 86400}) < 0.5"
    shell("python", "-c", "import sys, casacore.tables as t; t.taql(sys.argv[1])", flag)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    shell(*search)
    times = [float(row["mjd"]) for row in candidates(tmp_path / "out")]
    assert times == pytest.approx(pulses[1][1:], abs=0.6 / 86400)


@pytest.mark.parametrize(
    ("fault", "retries", "cause"),
    [
        ("os.kill(os.getpid(), 11)", 0, "ingest_part crashed with SIGSEGV"),
        ("os.kill(os.getpid(), 9)", 0, "ingest_part was killed, as when memory runs out"),
        ("os._exit(7)", 0, "ingest_part ended with status 7"),
        ("raise AssertionError('a bug')", 1, "a job failed or was killed"),
    ],
)
def test_a_failure_is_retried_is_no_refusal_and_spares_the_batch(
    observation, undisturbed, shell, candidates, tmp_path, fault, retries, cause
):
    shutil.copytree(undisturbed, tmp_path / "out")
    (tmp_path / "sitecustomize.py").write_text(FAULT.format(fault))
    (tmp_path / "data").mkdir()
    (tmp_path / "data/crash.ms").touch()
    search = ("triflare", "search", observation, "data/crash.ms", "--out", "out", "--closure-only")
    path = os.pathsep.join([str(tmp_path), os.getenv("PYTHONPATH", "")])
    run = shell(*search, "--", "--retries", retries, cwd=tmp_path, status=3, PYTHONPATH=path)
    assert f"{tmp_path}/data/crash.ms: {FAILED}{cause}" in run.stderr
    assert (tmp_path / "data/attempts").read_text() == "x" * (1 + retries)
    assert candidates(tmp_path / "out") == candidates(undisturbed)
    assert "<dt>crash.ms</dt>" in (tmp_path / "out/report.html").read_text()


def test_a_crash_is_named_where_each_job_has_its_own_python(shell, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAULT.format("os.kill(os.getpid(), 11)"))
    (tmp_path / "data").mkdir()
    (tmp_path / "data/crash.ms").touch()
    search = ("triflare", "search", "data/crash.ms", "--out", "out")
    path = os.pathsep.join([str(tmp_path), os.getenv("PYTHONPATH", "")])
    shell(*search, "--", "--no-hooks", "--until", "ingest_part", cwd=tmp_path, PYTHONPATH=path)
    assert "crashed with SIGSEGV" in (tmp_path / "out/products/crash.ms/ingest.0of1.h5").read_text()
