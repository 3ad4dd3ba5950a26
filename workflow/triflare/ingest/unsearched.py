"""A sentence for the user when much of an observation goes unsearched. Light to import."""

from collections.abc import Mapping

LABEL = "Not searched"  # of the sentence's line in an observation's description
_MUCH = 0.1


def say_unsearched(shares: Mapping[str, float]) -> str:
    """From the share of the observation that each cause takes. Empty if none takes much.

    A cause continues "40% of ...", as in "the steps are in scans of one step".
    """
    parts = [f"{share:.0%} of {cause}" for cause, share in shares.items() if share >= _MUCH]
    return "; ".join(parts)


def unsearched_sentence(description: str) -> str:
    """What an observation's description says goes unsearched, or "" if little does."""
    lines = (line for line in description.splitlines() if line.startswith(LABEL))
    causes = "; ".join(line.removeprefix(LABEL).strip() for line in lines)
    return causes and f"Much of it is not searched: {causes}."
