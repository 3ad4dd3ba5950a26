"""Search observations, and write a table of candidates and a report."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from triflare.cli import options
from triflare.cli.launcher import launch_workflow
from triflare.config.samples import input_paths, write_observations
from triflare.config.schema import to_plain
from triflare.config.sections import Config
from triflare.planning.ledger import STATE
from triflare.planning.locks import lock_results
from triflare.planning.ownership import require_apart
from triflare.planning.refusals import SKIPPED_STATUS
from triflare.planning.worker_pool import start_worker

EPILOG = (
    "Options after --, such as `--profile slurm`, go to Snakemake. The exit status is 0 if "
    f"every observation was done, and {SKIPPED_STATUS} if one was skipped."
)


def add_arguments(parser: ArgumentParser) -> None:
    options.add_observation_options(parser)
    add_run_options(parser)
    options.add_setting_options(parser)
    parser.epilog = EPILOG


def add_run_options(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="the results folder")
    parser.add_argument("--cores", type=_core_count, metavar="N", help="default: all")


def run(arguments: Namespace) -> int:
    status, folder = launch(arguments, "all"), arguments.out.resolve()
    searched = status in (0, SKIPPED_STATUS) and (folder / "candidates.csv").exists()
    if searched and not arguments.snakemake_options:
        _print_summary(folder)
    return status


def launch(arguments: Namespace, target: str, config: Config | None = None) -> int:
    """Make a target of the workflow for the chosen observations; the exit status."""
    if not arguments.snakemake_options:
        start_worker()  # which loads the library while Snakemake loads
    observations = options.chosen_observations(arguments)
    config = config or options.chosen_config(arguments)
    folder = arguments.out.resolve()
    require_apart(folder, input_paths(observations))
    lock_results(folder)
    staging = folder / STATE  # what workflow/launch.smk reads
    write_observations(staging / "observations.json", observations)
    (staging / "config.json").write_text(json.dumps(to_plain(config)))
    return launch_workflow(folder, arguments.cores, arguments.snakemake_options, target)


def _core_count(text: str) -> str:
    if text != "all" and not (text.strip().isdecimal() and int(text) > 0):
        raise ArgumentTypeError(f"{text!r} is not a number of cores; give 1 or more, or `all`")
    return text


def _print_summary(folder: Path) -> None:
    sys.stderr.write((folder / STATE / "notices.txt").read_text("utf-8"))
    sys.stdout.write((folder / STATE / "totals.txt").read_text("utf-8"))
    print(f"Table:  {folder / 'candidates.csv'}\nReport: {folder / 'report.html'}")
