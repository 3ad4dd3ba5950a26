"""The workflow under plain Snakemake: targets, reruns, modules."""

import csv
import re
from contextlib import contextmanager

import pytest

SIMULATION = ["simulate_observed_sky", "inject_events"]
IMAGING = ["model_sky", "image_part"]
SEARCH = ["detect_part", "find_triggers", "localise_candidates", "classify_events", "summarise"]
ORDER = [*SIMULATION, "ingest_part", "flag_part", *IMAGING, *SEARCH]


def planned(shell, folder, *options):
    """The working rules that a dry run would run."""
    text = shell("snakemake", "--dry-run", *options, cwd=folder).stdout
    return [rule for rule in ORDER if re.search(rf"^{rule} +\d+$", text, re.M)]


@contextmanager
def edited(path):
    original = path.read_bytes()
    path.write_bytes(original + b"\n")
    yield
    path.write_bytes(original)


@pytest.fixture(scope="module")
def searched(checkout, shell):
    shell("snakemake", "--cores", "2", "report", cwd=checkout)
    return checkout


def test_the_simulated_observation_gives_its_truth(searched, candidates):
    with (searched / "results/simulated/truth.csv").open() as file:
        truth = [row for row in csv.DictReader(file) if row["label"] == "transient"]
    found = [row for row in candidates(searched / "results") if row["label"] == "transient"]
    for row, true in zip(found, truth, strict=True):
        assert float(row["dec_deg"]) == pytest.approx(float(true["dec_deg"]), abs=1e-3)
        assert abs(float(row["mjd"]) - float(true["mjd"])) * 86400 <= float(true["width_s"])


def test_a_second_run_does_nothing(searched, shell):
    assert planned(shell, searched, "report") == []


@pytest.mark.parametrize(
    ("setting", "first"),
    [
        ("inject={noise: 2}", "inject_events"),
        ("ingest={subbands: 2}", "ingest_part"),
        ("localise={field_radius_deg: 0.1}", "model_sky"),
        ("detect={dm_max: 50}", "image_part"),
        ("imaging={enabled: false}", "detect_part"),
        ("imaging={max_width_steps: 4}", "find_triggers"),
        ("classify={max_false_alarms: 1}", "find_triggers"),
        ("localise={veto: false}", "localise_candidates"),
        ("classify={max_pictures: 1}", "classify_events"),
        ("report={max_pictures: 1}", "summarise"),
    ],
)
def test_a_setting_reruns_its_stage_and_what_follows(searched, shell, setting, first):
    assert planned(shell, searched, "report", "--config", setting) == ORDER[ORDER.index(first) :]


@pytest.mark.parametrize(
    ("source", "first"),
    [
        ("ingest/batches.py", "ingest_part"),
        ("flag/finding.py", "flag_part"),
        ("sky/phasing/gains.py", "model_sky"),
        ("imaging/chunk_search.py", "image_part"),
        ("detect/scoring.py", "detect_part"),
        ("classify/labelling.py", "classify_events"),
        ("report/templates/report.css", "summarise"),
    ],
)
def test_library_code_reruns_its_stage_and_what_follows(searched, shell, source, first):
    with edited(searched / "workflow/triflare" / source):
        assert planned(shell, searched, "report") == ORDER[ORDER.index(first) :]


@pytest.mark.parametrize(
    ("target", "last"),
    [
        ("simulate_sky", "simulate_observed_sky"),
        ("inject", "inject_events"),
        ("ingest", "ingest_part"),
        ("flag", "flag_part"),
        ("sky", "model_sky"),
        ("imaging", "image_part"),
        ("detect", "find_triggers"),
        ("measure", "localise_candidates"),
        ("classify", "classify_events"),
        ("localise", "localise_candidates"),
        ("everything", "summarise"),
    ],
)
def test_each_stage_is_a_target(checkout, shell, target, last):
    rules = planned(shell, checkout, target, "--config", "results=fresh")
    assert rules == ORDER[: ORDER.index(last) + 1]


@pytest.mark.parametrize(
    ("setting", "absent"),
    [("imaging={enabled: false}", IMAGING), ("detect={method: paper}", ["flag_part", *IMAGING])],
)
def test_a_search_without_images_has_no_jobs_for_them(checkout, shell, setting, absent):
    rules = planned(shell, checkout, "report", "imaging", "--config", "results=fresh", setting)
    assert rules == [rule for rule in ORDER if rule not in absent]


def test_the_stages_of_small_observations_can_be_one_job_on_a_cluster(checkout, shell):
    groups = "--groups", "ingest_part=candidates", "detect_part=candidates"
    slurm = "--profile", "workflow/profiles/slurm"
    assert planned(shell, checkout, "report", *slurm, *groups, "--config", "results=fresh") == ORDER


def test_a_refusal_fails_plain_snakemake_every_time(checkout, shell):
    (checkout / "bad.csv").write_text("path\nabsent.ms\n")
    command = ("snakemake", "-c2", "report", "--config", "observations=bad.csv", "results=bad")
    for _ in range(2):
        log = shell(*command, cwd=checkout, status=3).stderr
        assert log.count(f"{checkout}/absent.ms: no such file") == 1
        assert "Traceback" not in log and not (checkout / "bad/candidates.csv").exists()


def test_another_workflow_uses_this_one_as_a_module(
    checkout, observation, undisturbed, shell, candidates, tmp_path
):
    (tmp_path / "night.tsv").write_text(f"path\n{observation}\n")
    (tmp_path / "Snakefile").write_text(
        "module triflare:\n"
        f"    snakefile: '{checkout}/workflow/Snakefile'\n"
        "    config: {'observations': 'night.tsv', 'results': 'transients',"
        " 'imaging': {'enabled': False}}\n"
        "use rule * from triflare as triflare_*\n"
    )
    shell("snakemake", "--cores", "2", "triflare_report", cwd=tmp_path)
    assert candidates(tmp_path / "transients") == candidates(undisturbed)


def test_a_simulation_takes_the_array_of_an_observation(checkout, observation, shell):
    simulate = f"simulate={{array: {observation}, n_steps: 20, n_channels: 2}}"
    config = ("--config", simulate, "inject={format: ms}", "results=like")
    shell("snakemake", "-c2", "like/simulated/truth.csv", *config, cwd=checkout)
    run = shell("triflare", "inspect", checkout / "like/simulated/observation.ms")
    assert re.search(r"Antennas +12,", run.stdout)
