"""Options that several commands share."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from triflare.config.loading import load_config, read_config_file
from triflare.config.samples import ObservationFiles, group_observations, read_sample_sheet
from triflare.config.sections import Config
from triflare.core.errors import InputError

SHORTCUTS = {  # the settings that have an option, by section
    "detect": ("method", "dm_max"),
    "ingest": ("data_column", "field", "scans", "mhz"),
}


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


def add_reading_options(parser: ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="YAML", help="a file of settings")
    parser.add_argument(
        "--closure-only", action="store_true", help="skip phasing and imaging: the quickest look"
    )
    parser.add_argument("--data-column", metavar="NAME", help="a Measurement Set's data column")
    parser.add_argument("--field", metavar="NAME", help="only this field, by its name or number")
    parser.add_argument("--scans", metavar="LIST", help="only these scans, as in 3,5-9")
    parser.add_argument("--mhz", nargs=2, metavar=("LO", "HI"), help="only this part of the band")


def add_setting_options(parser: ArgumentParser) -> None:
    add_reading_options(parser)
    parser.add_argument("--method", choices=("matched", "paper"), help="default: matched")
    parser.add_argument("--dm-max", metavar="DM", help="the highest DM tried, in pc/cm^3")
    parser.add_argument(
        "--catalogue",
        action="append",
        default=[],
        metavar="FILE",
        help="name counterparts from a CSV, VOTable or FITS table; may be repeated",
    )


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
    for section, keys in SHORTCUTS.items():
        given = {key: getattr(arguments, key) for key in keys}
        config = load_config({section: given}, defaults=config)
    if arguments.closure_only:
        config = replace(config, imaging=replace(config.imaging, enabled=False))
    if model := config.classify.model:
        config = replace(config, classify=replace(config.classify, model=_absolute(model)))
    catalogues = dict.fromkeys(map(_absolute, [*config.sources.catalogues, *arguments.catalogue]))
    return replace(config, sources=replace(config.sources, catalogues=tuple(catalogues)))


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())
