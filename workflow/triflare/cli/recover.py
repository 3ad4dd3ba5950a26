"""Put pulses into observations, without changing them, and count how many a search finds."""

from argparse import Namespace

from triflare.cli.search import add_arguments, launch
from triflare.planning.ledger import Ledger
from triflare.planning.refusals import SKIPPED_STATUS

__all__ = ["add_arguments", "run"]


def run(arguments: Namespace) -> int:
    status, results = launch(arguments, "recover"), arguments.out.resolve()
    table = results / "recovery" / "completeness.csv"
    if status in (0, SKIPPED_STATUS) and table.exists() and not arguments.snakemake_options:
        print(f"Table: {table}")
        print(f"Depth: {table.with_name('half_points.csv')}")
        for path in sorted(Ledger(results).listed_in(table.parent)):
            if path.suffix == ".png":
                print(f"Plot:  {path}")
    return status
