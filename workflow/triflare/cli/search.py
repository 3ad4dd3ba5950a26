"""Search observations, and write a table of candidates and a report."""

import csv
import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from triflare.cli import options
from triflare.cli.launcher import launch_workflow
from triflare.config.samples import write_sample_sheet
from triflare.config.schema import to_plain
from triflare.core.errors import InputError
from triflare.planning.refusals import SKIPPED_STATUS

SHOWN_TRANSIENTS = 5


def add_arguments(parser: ArgumentParser) -> None:
    options.add_observation_options(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="the results folder")
    options.add_setting_options(parser)
    parser.add_argument("--cores", metavar="N", help="default: all")
    parser.epilog = (
        "Options after --, such as `--profile slurm`, go to Snakemake. The exit status is 0 if "
        f"every observation was searched, and {SKIPPED_STATUS} if one was refused."
    )


def run(arguments: Namespace) -> int:
    status, folder = launch(arguments, "all"), arguments.out.resolve()
    searched = status in (0, SKIPPED_STATUS) and (folder / "candidates.csv").exists()
    if searched and not arguments.snakemake_options:
        _print_summary(folder)
    return status


def launch(arguments: Namespace, target: str) -> int:
    """Make a target of the workflow for the chosen observations; the exit status."""
    observations, config = options.chosen_observations(arguments), options.chosen_config(arguments)
    folder = arguments.out.resolve()
    for path in (path for observation in observations for path in observation.paths):
        if folder.is_relative_to(path.resolve()):
            raise InputError(f"{path}: --out lies inside this input, which is never written to")
    staging = folder / ".triflare"  # what workflow/launch.smk reads
    staging.mkdir(parents=True, exist_ok=True)
    write_sample_sheet(staging / "observations.tsv", observations)
    (staging / "config.json").write_text(json.dumps(to_plain(config)))
    return launch_workflow(folder, arguments.cores, arguments.snakemake_options, target)


def _print_summary(folder: Path) -> None:
    with (folder / "candidates.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in [row for row in rows if row["label"] == "transient"][:SHOWN_TRANSIENTS]:
        print("#{id}  {utc}  {significance} sigma  {width_s} s  {observation}".format(**row))
    labels = Counter(row["label"] for row in rows)
    print(f"{labels['transient']} transient, {labels['rfi']} rfi, {labels['noise']} noise")
    print(f"Table:  {folder / 'candidates.csv'}\nReport: {folder / 'report.html'}")
