"""Run the workflow that is installed with the package."""

import atexit
import gc
import logging
from collections.abc import Sequence
from pathlib import Path

from triflare.planning.refusals import SKIPPED_STATUS

PACKAGE = Path(__file__).parents[1]
WORKFLOW = PACKAGE / "workflow" if (PACKAGE / "workflow").is_dir() else PACKAGE.parent
OPTIONS = "--workflow-profile none --scheduler greedy --keep-going --rerun-incomplete"


def launch_workflow(
    folder: Path,
    cores: str | None,
    options: Sequence[str],
    target: str,
    snakefile: str = "launch.smk",
) -> int:
    """Run Snakemake in this process with `folder` as its working directory; the exit status."""
    gc.set_threshold(200_000)  # loading makes many objects and no garbage
    atexit.register(gc.freeze)
    from snakemake.cli import args_to_api, parse_args  # a second that `inspect` need not wait
    from snakemake.logging import logger
    from snakemake.utils import available_cpu_count

    words = ["--snakefile", str(WORKFLOW / snakefile), "--directory", str(folder)]
    words += [*OPTIONS.split(), *map(_shipped_profile, ["", *options], options)]
    parser, arguments = parse_args([*words, "--cores", cores] if cores else words)
    arguments.targets = arguments.targets or [target]
    if arguments.executor in (None, "local"):
        arguments.cores = arguments.cores or arguments.jobs or available_cpu_count()
        arguments.max_jobs_per_timespan = None  # its timer would delay the exit by a second
        # Or it would weigh every waiting job of a batch each time that one ends.
        arguments.scheduler_subsample = arguments.scheduler_subsample or 2 * available_cpu_count()
    if not options:
        logger.addFilter(lambda record: record.levelno >= logging.WARNING)
    try:
        return 0 if args_to_api(arguments, parser) else 1
    except SystemExit as stop:
        if stop.code != SKIPPED_STATUS:
            raise
        return SKIPPED_STATUS


def _shipped_profile(previous: str, word: str) -> str:
    """`--profile slurm` means the profile that ships here, unless the user has one of that name."""
    from snakemake.cli import get_profile_dir

    shipped = WORKFLOW / "profiles" / word
    if previous == "--profile" and get_profile_dir(word) is None and shipped.is_dir():
        return str(shipped)
    return word
