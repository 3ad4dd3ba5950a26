"""The names by which `triflare inspect` imports `detect.trials`."""

from triflare.detect.trials import list_blocks as plan_blocks
from triflare.detect.trials import list_dms as plan_dms
from triflare.detect.trials import list_levels as plan_levels

__all__ = ["plan_blocks", "plan_dms", "plan_levels"]
