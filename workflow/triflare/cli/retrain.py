"""Train a model of your own, on simulated scenes and on events put into an observation."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from triflare.cli.launcher import launch_workflow
from triflare.cli.search import add_run_options
from triflare.config.loading import load_config, read_config_file
from triflare.config.samples import group_observations, input_paths
from triflare.config.schema import to_plain
from triflare.core.device import require_torch
from triflare.core.errors import InputError
from triflare.planning.ledger import STATE
from triflare.planning.locks import lock_results
from triflare.planning.ownership import require_apart


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "background", metavar="OBS", nargs="?", help="an observation for half of the scenes"
    )
    add_run_options(parser)
    parser.add_argument("--config", type=Path, metavar="YAML", help="a file of settings")
    parser.add_argument("--scenes", metavar="N", help="how many scenes to learn from")
    parser.epilog = "Options after --, such as `--profile slurm`, go to Snakemake."


def run(arguments: Namespace) -> int:
    require_torch("retrain")
    config = load_config(read_config_file(arguments.config) if arguments.config else {})
    config = load_config({"retrain": {"scenes": arguments.scenes}}, defaults=config)
    settings, folder = config.retrain, arguments.out.resolve()
    if background := arguments.background or settings.background:
        paths = input_paths(group_observations([("", background)]))
        if not paths or not paths[0].exists():
            raise InputError(f"{background}: no such file or folder")
        require_apart(folder, paths)
        settings = replace(settings, background=str(paths[0]))
    if Path(settings.array).is_file():
        settings = replace(settings, array=str(Path(settings.array).absolute()))
    lock_results(folder)
    staged = json.dumps(to_plain(replace(config, retrain=settings)))
    (folder / STATE / "retrain.json").write_text(staged)
    options, snakefile = arguments.snakemake_options, "rules/launch_retraining.smk"
    status = launch_workflow(folder, arguments.cores, options, "retrain", snakefile)
    if not status and not options:
        print(f"Model:  {folder / 'models/matched.h5'}  (name it in the setting classify.model)")
        print(f"Scores: {folder / 'models/scores.csv'}")
    return status
