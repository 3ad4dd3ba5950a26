"""Options that several commands share."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from triflare.config.loading import load_config, read_config_file
from triflare.config.samples import ObservationFiles, group_observations, read_sample_sheet
from triflare.config.sections import Config
from triflare.core.errors import InputError

SHORTCUTS = {"method": "detect", "dm_max": "detect", "data_column": "ingest"}  # key: its section


def add_observation_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="OBS",
        nargs="*",
        help="a Measurement Set, or a UVFITS, UVH5, MIRIAD or MWA correlator file or folder",
    )
    parser.add_argument(
        "--join",
        metavar="NAME",
        default="",
        help="take all OBS as one observation, consecutive in time or adjacent in frequency",
    )
    parser.add_argument("--sheet", type=Path, help="a sample sheet of more observations")


def add_setting_options(parser: ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="YAML", help="a file of settings")
    parser.add_argument("--method", choices=("matched", "paper"), help="default: matched")
    parser.add_argument(
        "--closure-only", action="store_true", help="skip phasing and imaging: the quickest look"
    )
    parser.add_argument("--dm-max", metavar="DM", help="the highest DM tried, in pc/cm^3")
    parser.add_argument("--data-column", metavar="NAME", help="a Measurement Set's data column")


def chosen_observations(arguments: Namespace) -> list[ObservationFiles]:
    if "" in arguments.paths or not (arguments.paths or arguments.sheet):
        raise InputError("give the path of an observation, or a sample sheet with --sheet")
    entries = [(arguments.join, path) for path in arguments.paths]
    return group_observations(
        entries + (read_sample_sheet(arguments.sheet) if arguments.sheet else [])
    )


def chosen_config(arguments: Namespace) -> Config:
    """The defaults, overlaid with the file of settings and then with the options."""
    config = load_config(read_config_file(arguments.config) if arguments.config else {})
    for key, section in SHORTCUTS.items():
        config = load_config({section: {key: getattr(arguments, key)}}, defaults=config)
    if arguments.closure_only:
        config = replace(config, imaging=replace(config.imaging, enabled=False))
    if model := config.classify.model:
        absolute = str(Path(model).expanduser().absolute())
        config = replace(config, classify=replace(config.classify, model=absolute))
    return config
