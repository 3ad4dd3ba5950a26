"""Parse the command line and hand it to a command."""

import argparse
import re
import sys
from collections.abc import Sequence

from triflare.cli import extract, inspect, recover, retrain, search
from triflare.core.errors import InputError
from triflare.core.version import __version__

COMMANDS = {
    "search": search,
    "inspect": inspect,
    "extract": extract,
    "recover": recover,
    "retrain": retrain,
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(
        prog="triflare", description="Find short radio transients in interferometer visibilities."
    )
    parser.add_argument("--version", action="version", version=f"triflare {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in COMMANDS.items():
        about = command.__doc__
        command.add_arguments(commands.add_parser(name, help=about, description=about))
    arguments = parser.parse_args(_shield_positions(words[:split]))
    arguments.snakemake_options = words[split + 1 :]
    try:
        return COMMANDS[arguments.command].run(arguments)
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _shield_positions(words: list[str]) -> list[str]:
    """A space before a declination such as -45:10:35, which argparse would take for an option."""
    after_at = {place + 2 for place, word in enumerate(words) if word == "--at"}
    return [
        f" {word}" if place in after_at and re.match(r"-[\d.]", word) else word
        for place, word in enumerate(words)
    ]
