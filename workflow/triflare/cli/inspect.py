"""Print what observations hold, and what a search would do with them."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from triflare.cli import options
from triflare.config.sections import Config
from triflare.core.errors import InputError
from triflare.planning.jobs import ObservationJobs, divide_into_jobs
from triflare.planning.refusals import SKIPPED_STATUS, refusal_line

_BOTH_SEARCHES = "closure and imaging, if its phases are good or can be solved"
_NOT_ASKED = "phasing and imaging were not asked for"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_observation_options(parser)
    options.add_setting_options(parser)


def run(arguments: Namespace) -> int:
    observations, config = options.chosen_observations(arguments), options.chosen_config(arguments)
    status = 0
    for plan in divide_into_jobs(observations, Path(), config.jobs).values():
        try:
            print(f"{plan.observation.name}\n{_describe(plan, config)}\n")
        except InputError as error:
            print(refusal_line(plan.observation.paths, str(error)), file=sys.stderr)
            status = SKIPPED_STATUS
    return status


def _describe(plan: ObservationJobs, config: Config) -> str:
    # Imported here, so that the other commands start without NumPy and Numba.
    from triflare.core.fields import describe_fields, list_fields
    from triflare.detect.methods import uses_images
    from triflare.detect.trials import list_blocks, list_dms, list_levels
    from triflare.ingest.observation import open_observation

    observation = open_observation(plan.observation.paths, config.ingest)
    setup, settings = observation.setup, config.detect
    blocks = list_blocks(setup, settings)
    widths = sorted({each.time_filter.width for block in blocks for each in block.series})
    levels = [len(level) for level in list_levels(len(setup.freq_hz), settings)]
    dms = list_dms(setup, settings)
    lines = {
        "Method": settings.method,
        "Time filters": f"{', '.join(map(str, widths))} steps wide",
        "Band split in": ", ".join(map(str, levels)),
        "Dispersion": f"{len(dms)} trials up to {dms[-1]:.4g} pc/cm^3" if dms[-1] else "one trial",
        "Jobs": f"{plan.n_parts} a stage, each for {plan.part_gb:.3g} GB of input",
    }
    verdicts = []
    for field in list_fields(setup):
        obstacle = field.obstacle if uses_images(settings.method, config.imaging) else _NOT_ASKED
        verdicts.append((field, f"closure only, as {obstacle}" if obstacle else _BOTH_SEARCHES))
    options_text = (f"{name:<15}{text}" for name, text in lines.items())
    return "\n".join([observation.description, *options_text, describe_fields(setup, verdicts)])
