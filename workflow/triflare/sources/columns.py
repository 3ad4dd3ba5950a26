"""Which columns of a catalogue hold the name and the position, by their headings."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

_FRAME = "(j|j?2000|icrs|fk5)"
_OTHER = "(jd|deg|degrees?|hms|dms|hhmmss?|ddmmss?|hours?|hrs?|rad|radians?|str|cont|decimal)"
_NAMES = (  # the best first
    *("name", "mainid", "(source|object|target|j|iau|psr)name", "psrj?|source|object|target"),
    *("designation|identifier", ".*name", "id", "(source|object|component)id"),
)


class Heading(NamedTuple):
    name: str
    unit: str = ""
    ucd: str = ""

    @property
    def key(self) -> str:
        """The name's letters and digits, without what stands in brackets."""
        return re.sub(r"^col_|[(\[].*|[^a-z0-9]", "", self.name.strip().lower())

    @property
    def unit_deg(self) -> float:
        """What a plain number stands for: degrees, unless its unit or its name says otherwise."""
        words = set(re.findall("[a-z]+", (self.unit or self.name).lower()))
        if words & {"rad", "radian", "radians"}:
            return math.degrees(1)
        return 15.0 if words & {"h", "hr", "hrs", "hour", "hours", "hourangle"} else 1.0


def choose_columns(headings: Sequence[Heading]) -> tuple[int, int, int] | None:
    """The places of the name, or -1, and of RA and Dec. None without a position of J2000."""
    ra = _find_coordinate(headings, "ra|rightascension|alpha", "pos.eq.ra")
    dec = _find_coordinate(headings, "de|decl?|declination|delta", "pos.eq.dec")
    if min(ra, dec) < 0:
        return None
    return _find(headings, _NAMES, "meta.id"), ra, dec


def _find_coordinate(headings: Sequence[Heading], stem: str, ucd: str) -> int:
    usable = [Heading("") if re.search("19[05]0|fk4", h.name.lower()) else h for h in headings]
    keys = f"({stem}){_FRAME}+{_OTHER}*", f"({stem})", f"({stem})({_FRAME}|{_OTHER})+"
    return _find(usable, keys, ucd)


def _find(headings: Sequence[Heading], keys: Sequence[str], ucd: str) -> int:
    own = [heading.key for heading in headings]
    found = [i for key in keys for i in range(len(own)) if re.fullmatch(key, own[i])]
    ucds = [heading.ucd.lower() for heading in headings]
    found += [ucds.index(each) for each in (f"{ucd};meta.main", ucd) if each in ucds]
    return found[0] if found else -1
