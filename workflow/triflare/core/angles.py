"""Read angles and positions as people write them."""

import re
from math import inf, nan

from triflare.core.errors import InputError

_UNKNOWN = {"", "*", "-", "--", "~", "nan", "null", "none", "n/a", "na", "#n/a"}
_PARTS = re.compile(
    r"""([+-]?) ?(\d+)[hd°: ]+(\d+(?:\.\d*)?)(?:[m'′: ]+(\d+(?:\.\d*)?))?[ms'′"″ ]*"""
)
POSITION_ADVICE = "give degrees, or 08:35:20.6 and -45:10:35"


def read_position_deg(text: str) -> tuple[float, float]:
    """RA and Dec, with a space or a comma between them."""
    words = re.sub(r",\s|\s,|,(?=[+−–-])|,(?=\d+[.:])", " ", text).split()
    ra, dec = " ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])
    try:
        ra_deg, dec_deg = read_angle_deg(ra, 1, 15), read_angle_deg(dec, 1, 1)
    except ValueError:
        ra_deg = dec_deg = inf
    if len(words) % 2 or not (abs(ra_deg) <= 360 and abs(dec_deg) <= 90):
        raise InputError(f"{text!r} is no position; {POSITION_ADVICE}")
    return ra_deg % 360, dec_deg


def read_angle_deg(text: str, number_deg: float, part_deg: float) -> float:
    """NaN if unknown. The unit of a plain number is `number_deg`, and of 12:30 `part_deg`."""
    text = " ".join(text.split()).lower().lstrip("'").replace(",", ".")
    text = re.sub("[−–]", "-", text)
    text = re.sub(r"^([+-]?\d+)\.(\d\d)\.(\d\d)", r"\1d\2m\3", text)  # as CASA writes degrees
    if text in _UNKNOWN:
        return nan
    if parts := _PARTS.fullmatch(text):
        whole, minutes, seconds = (float(part or 0) for part in parts.groups()[1:])
        if max(minutes, seconds) > 60:
            raise ValueError(text)
        size = (whole + minutes / 60 + seconds / 3600) * (
            1 if re.search("[d°]", text) else part_deg
        )
        return -size if parts[1] == "-" else size
    if text.endswith("h"):
        return float(text[:-1]) * 15
    return float(re.sub("(°|d|deg)$", "", text)) * number_deg
