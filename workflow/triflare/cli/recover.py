"""Put pulses into observations, without changing them, and count how many a search finds."""

from argparse import Namespace

from triflare.cli.search import add_arguments, launch
from triflare.planning.refusals import SKIPPED_STATUS

__all__ = ["add_arguments", "run"]


def run(arguments: Namespace) -> int:
    status, folder = launch(arguments, "recover"), arguments.out.resolve() / "recovery"
    if (
        status in (0, SKIPPED_STATUS)
        and not arguments.snakemake_options
        and any(folder.glob("*.png"))
    ):
        print(f"Table: {folder / 'completeness.csv'}")
        print(*(f"Plot:  {plot}" for plot in sorted(folder.glob("*.png"))), sep="\n")
    return status
