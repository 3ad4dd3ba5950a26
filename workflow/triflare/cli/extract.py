"""Write the full-Stokes light curve and dynamic spectrum of one position."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from triflare.cli import options, search
from triflare.config.loading import load_config, read_config_file
from triflare.planning.ledger import STATE
from triflare.planning.refusals import SKIPPED_STATUS

FILES = {
    "Table:   ": "light_curve.csv",
    "Spectrum:": "dynamic_spectrum.fits",
    "Profile: ": "folded/profile.csv",
    "Picture: ": "light_curve.png",
}


def add_arguments(parser: ArgumentParser) -> None:
    options.add_observation_options(parser)
    search.add_run_options(parser)
    parser.add_argument(
        "--at",
        nargs=2,
        metavar=("RA", "DEC"),
        required=True,
        help="ICRS, as 128.836 -45.176 or 08:35:20.6 -45:10:35",
    )
    parser.add_argument("--dm", help="take out this dispersion measure, in pc/cm^3")
    parser.add_argument("--period", metavar="SECONDS", help="fold at this barycentric period")
    options.add_reading_options(parser)
    parser.set_defaults(method=None, dm_max=None, catalogue=[])
    parser.epilog = search.EPILOG


def run(arguments: Namespace) -> int:
    at = " ".join(word.strip() for word in arguments.at)
    given = {
        "extract": {"at": at, "dm": arguments.dm, "period_s": arguments.period},
        "detect": _as_last_searched(arguments.out),
    }
    config = load_config(given, defaults=options.chosen_config(arguments))
    status, folder = search.launch(arguments, "extract", config), arguments.out.resolve()
    notes = folder / "light_curve.txt"
    if status in (0, SKIPPED_STATUS) and notes.exists() and not arguments.snakemake_options:
        sys.stdout.write(notes.read_text("utf-8") + "\n")
        for label, name in FILES.items():
            if (folder / name).exists():
                print(label, folder / name)
    return status


def _as_last_searched(folder: Path) -> dict[str, Any]:
    """The `detect` settings of the folder's last run, so that its images are not made again."""
    last = folder / STATE / "config.json"
    return read_config_file(last).get("detect", {}) | {"method": None} if last.exists() else {}
