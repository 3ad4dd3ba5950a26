"""A name for each candidate that does not depend on the batch or the settings.

It is the UTC of the event's middle step and a tag for the observation: 20230225T120010.250-3fa9c.
"""

import hashlib
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count
from pathlib import PurePath

import numpy as np

from triflare.core.candidates import SearchResult
from triflare.core.visibilities import SECONDS_PER_DAY, Setup

MJD_EPOCH = datetime(1858, 11, 17)
# Events are often centred on a step or between two, so a name changes at neither place.
_LATEST_SHARE = 0.75
_SLACK_STEPS = 0.6  # a pulse on the edge of two steps may be found in either


def name_candidates(observation: str, result: SearchResult, in_use: Collection[str]) -> list[str]:
    """A further event of the same step gets -2, -3 and so on, in the order of significance.

    Other settings may move the middle of an event. It then keeps the name that is `in_use`.
    """
    tag, setup, names = _tag(observation, result), result.setup, []
    taken: set[str] = set()
    for candidate in result.candidates:
        stamp = re.sub("[-:]", "", utc_text(setup.mjd[middle_step(setup, candidate.mjd)]))
        names.append(numbered(f"{stamp}-{tag}", taken))
    for name in sorted(name for name in in_use if name.endswith(tag) and name not in taken):
        at_its_time = _events_at(result, name.removesuffix(f"-{tag}"))
        if len(holders := [each for each in at_its_time if names[each] not in in_use]) == 1:
            names[holders[0]] = name
    return names


def numbered(name: str, taken: set[str]) -> str:
    """The first of name, name-2, name-3 and so on that is free, which is then taken."""
    free = next(each for n in count(1) if (each := name + f"-{n}" * (n > 1)) not in taken)
    taken.add(free)
    return free


def middle_step(setup: Setup, mjd: float) -> int:
    later = min(int(np.searchsorted(setup.mjd, mjd)), len(setup.mjd) - 1)
    earlier = max(later - 1, 0)
    is_late = (mjd - setup.mjd[earlier]) * SECONDS_PER_DAY > _LATEST_SHARE * setup.step_s[earlier]
    return later if is_late else earlier


def utc_text(mjd: float) -> str:
    moment = MJD_EPOCH + timedelta(milliseconds=round(mjd * 86_400_000))
    return moment.isoformat(timespec="milliseconds")


def _tag(observation: str, result: SearchResult) -> str:
    """A batch puts folders before an observation's name where it must, so those do not count."""
    identity = PurePath(observation).name, result.origin.signature if result.origin else ""
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:5]


def _events_at(result: SearchResult, stamp: str) -> list[int]:
    with suppress(ValueError):
        mjd = (datetime.strptime(stamp, "%Y%m%dT%H%M%S.%f") - MJD_EPOCH) / timedelta(days=1)
        slack_s = _SLACK_STEPS * result.setup.step_s[middle_step(result.setup, mjd)]
        return [
            index
            for index, each in enumerate(result.candidates)
            if abs(each.mjd - mjd) * SECONDS_PER_DAY <= each.width_s / 2 + slack_s
        ]
    return []
