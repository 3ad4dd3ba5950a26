"""The Slurm profile against a real Slurm."""

import os
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

pytestmark = pytest.mark.cluster
QUICK_POLLING = (
    "--slurm-status-command=squeue",
    "--slurm-init-seconds-before-status-checks=1",
    "--seconds-between-status-checks=1",
)
# Kills the first `summarise`, as a node does when a job outgrows its memory.
KILL_ONCE = """
import os, sys
if sys.orig_argv[-1].endswith(".report.py") and not os.path.exists("killed"):
    open("killed", "w").close()
    os.kill(os.getpid(), 9)
"""


@pytest.fixture
def on_slurm(shell, tmp_path):
    """Run a command beside a Slurm; the run, and the jobs that Slurm saw, by rule."""

    def run(*words, **options):
        script, state = Path(__file__).with_name("with_slurm.sh"), tmp_path / "slurm"
        done = shell(script, state, *words, *QUICK_POLLING, **options)
        jobs = defaultdict(list)
        for line in (state / "jobs.txt").read_text().splitlines():
            comment, *fields = line.split("|")
            job = dict(zip(("state", "cpus", "memory", "time", "gpus"), fields, strict=True))
            jobs[comment.removeprefix("rule_").partition("_wildcards")[0]].append(job)
        return done, jobs

    return run


def test_a_split_batch_with_a_retry_gives_the_candidates_of_one_job(
    on_slurm, imaged, candidates, tmp_path
):
    (folder := tmp_path / "night {1} é").mkdir()
    path = shutil.copy(imaged.path, folder)
    (tmp_path / "split.yaml").write_text("jobs: {part_gb: 1e-9, max_parts: 2}")
    (tmp_path / "sitecustomize.py").write_text(KILL_ONCE)
    search = ("triflare", "search", path, "absent.ms", "--out", "a [b]", "--config", "split.yaml")
    modules = os.pathsep.join([str(tmp_path), os.getenv("PYTHONPATH", "")])
    run, jobs = on_slurm(
        *search, "--", "--profile", "slurm", cwd=tmp_path, status=3, PYTHONPATH=modules
    )
    assert candidates(tmp_path / "a [b]") == candidates(imaged.out)
    assert run.stderr.count("absent.ms: no such file") == 1
    counts = {rule: len(runs) for rule, runs in jobs.items()}
    assert {counts.pop(f"{stage}_part") for stage in ("ingest", "flag", "image", "detect")} == {3}
    assert counts.pop("model_sky") == counts.pop("summarise") == 2
    assert sum(counts.values()) == 2  # an observation's triggers, positions and labels are one job
    assert not any("gpu" in job["gpus"] for runs in jobs.values() for job in runs)
    assert sorted((job["state"], job["memory"], job["time"]) for job in jobs["summarise"]) == [
        ("COMPLETED", "4000M", "20:00"),
        ("FAILED", "2000M", "10:00"),
    ]


def test_training_asks_for_a_gpu(on_slurm, checkout, shell):
    (checkout / "tiny.yaml").write_text(
        "paper: {events: {samples_per_class: 20}, train: {epochs: 1}}"
    )
    tiny = ("--configfile", "tiny.yaml")
    shell("snakemake", "--cores", "1", "results/paper/data/snr7/closure.h5", *tiny, cwd=checkout)
    train = ("snakemake", "results/paper/models/snr7/hard_labels.h5", *tiny)
    _, jobs = on_slurm(*train, "--profile", "workflow/profiles/slurm", cwd=checkout)
    assert {job["gpus"] for job in jobs["paper_hard_labels"]} == {"gres:gpu:1"}
