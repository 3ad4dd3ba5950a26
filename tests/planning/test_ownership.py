"""The ledger's decisions, with a stand-in for Snakemake that deletes what Snakemake deletes."""

import random
import re
import shutil
from dataclasses import replace

import pytest

from triflare.core.errors import InputError
from triflare.planning.ledger import Ledger
from triflare.planning.ownership import JobFiles, require_apart, require_clear_way
from triflare.simulate.writers.files import write_observation

LOG_LINE = "2026-01-02 03:04:05,678 INFO summarise on 2 threads: {}\n"
NAMES = (
    *("candidates.csv", "candidates.kept-1.csv", "report.html", "notes.txt", "simulated"),
    *("candidate_pictures", "candidate_pictures/1.png", "candidate_pictures/7.png"),
    *("candidate_pictures/1.kept-1.png", "candidate_pictures/mine.png", "logs", "logs/report.log"),
    *("logs/a/ingest.log", "products/a", "products/a/ingest.h5", "products/a/mine.h5"),
    *("simulated/a.ms/table.dat", "simulated/a.ms/mine.txt"),
)


def jobs_of(folder, setting=0):
    def job(inputs, outputs, log, **params):
        paths = (tuple(folder / name for name in names) for names in (inputs, outputs))
        return JobFiles(Ledger(folder), *paths, folder / "logs" / log, params)

    pictures = ("candidate_pictures", r"\d+\.png")
    product = "products/a/ingest.h5"
    return [
        job([], ["simulated/a.ms"], "simulated.log"),
        job([], [product], "a/ingest.log", fingerprints=setting),
        job([product], ["candidates.csv", "report.html"], "report.log", also_writes=pictures),
    ]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def run(jobs, n_pictures=2):
    """The jobs that ran."""
    require_apart(jobs[0].ledger.results, [])
    for job in jobs:
        require_clear_way(job.owners())
    ran = []
    for job in jobs:
        job.keep_changed()
        if job.is_current(job.owners()) and all(path.exists() for path in job.outputs):
            continue
        job.remove(job.extras)
        for path in (*job.outputs, job.log):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            write(path / "table.dat" if path.suffix == ".ms" else path, LOG_LINE + job.stamp)
        for number in range(n_pictures * ("also_writes" in job.params)):
            write(job.ledger.results / f"candidate_pictures/{number + 1}.png", "a picture")
        job.record()
        job.ledger.record(job.log)
        ran.append(job)
    return ran


def contents(folder):
    return {path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("seed", range(60))
def test_no_byte_of_the_users_is_lost(tmp_path, seed):
    rng, theirs = random.Random(seed), set()
    for _ in range(4):
        for name in rng.sample(NAMES, rng.randrange(4)):
            path = tmp_path / name
            if path.is_dir() or any(parent.is_file() for parent in path.parents):
                continue
            old = path.read_text() if path.exists() else ""
            write(path, new := f"{old * rng.randrange(2)}{rng.random()}")
            theirs = {text for text in theirs if text in contents(tmp_path)} | {new}
        before = contents(tmp_path)
        try:
            run(jobs_of(tmp_path, rng.randrange(2)), rng.randrange(9))
        except InputError as refusal:
            assert contents(tmp_path) == before
            blocker = tmp_path / str(refusal).partition(" is in the way")[0]
            blocker.rename(tmp_path / f"moved {rng.random()}")
        assert theirs <= contents(tmp_path)


def test_only_what_is_outdated_or_damaged_runs_again_and_nothing_piles_up(tmp_path):
    jobs = jobs_of(tmp_path)
    assert run(jobs) == jobs and run(jobs) == []
    other = jobs_of(tmp_path, setting=1)
    assert run(other, n_pictures=1) == other[1:]
    assert [path.name for path in (tmp_path / "candidate_pictures").iterdir()] == ["1.png"]
    assert not list(tmp_path.rglob("*.kept-*"))
    product = other[1].outputs[0]
    product.write_text(product.read_text().upper())
    assert run(other) == [other[1]]
    assert [path.name for path in tmp_path.rglob("*.kept-*")] == ["ingest.kept-1.h5"]


def test_a_copied_folder_is_still_current(tmp_path):
    run(jobs_of(tmp_path / "first"))
    assert run(jobs_of(shutil.copytree(tmp_path / "first", tmp_path / "second"))) == []


def test_parts_of_two_states_of_a_file_are_told_apart(tmp_path):
    _, part, reader = jobs_of(tmp_path)
    later = replace(jobs_of(tmp_path, 1)[1], outputs=(tmp_path / "products/a/later.h5",))
    run([part, later])
    assert len(reader.raw_data) == 1
    assert len(replace(reader, inputs=(*part.outputs, *later.outputs)).raw_data) == 2


@pytest.mark.parametrize("name", ["products/a.ms", "logs", "recovery/b/a.ms", ".", "..", "link"])
def test_results_never_lie_in_or_around_an_input(tmp_path, name):
    (results := tmp_path / "out").mkdir()
    (results / "link").symlink_to("products/a.ms")
    with pytest.raises(InputError, match=re.escape(f"{results / name}: ")):
        require_apart(results, [results / "beside.ms", results / name])


def test_a_linked_folder_does_not_lead_into_an_input(tmp_path):
    (tmp_path / "a.ms").mkdir()
    (tmp_path / "products").mkdir()
    require_apart(tmp_path, [tmp_path / "a.ms"], [tmp_path / "products/a/ingest.h5"])
    (tmp_path / "products/a").symlink_to(tmp_path / "a.ms")
    with pytest.raises(InputError, match="a.ms: this input lies where triflare writes"):
        require_apart(tmp_path, [tmp_path / "a.ms"], [tmp_path / "products/a/ingest.h5"])


def test_a_simulation_does_not_replace_an_observation(observe, tmp_path):
    write(tmp_path / "a.ms/table.dat", "real data")
    write_observation(tmp_path / "a.ms", observe(antennas=4, n_steps=2))
    assert (tmp_path / "a.kept-1.ms/table.dat").read_text() == "real data"
    assert (tmp_path / "a.ms/ANTENNA").is_dir()
