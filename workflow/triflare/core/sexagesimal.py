"""Positions in hours or degrees, minutes and seconds."""

import erfa
import numpy as np


def ra_parts(ra_deg: float, decimals: int = 3) -> tuple[str, str, str]:
    """Hours, minutes and seconds."""
    hours, minutes, seconds, fraction = erfa.a2tf(decimals, np.radians(ra_deg % 360))[1].item()
    return f"{hours % 24:02}", f"{minutes:02}", _seconds(seconds, fraction, decimals)


def dec_parts(dec_deg: float, decimals: int = 2) -> tuple[str, str, str]:
    """Degrees with their sign, minutes and seconds."""
    sign, parts = erfa.a2af(decimals, np.radians(dec_deg))
    degrees, minutes, seconds, fraction = parts.item()
    return f"{sign.decode()}{degrees:02}", f"{minutes:02}", _seconds(seconds, fraction, decimals)


def _seconds(whole: int, fraction: int, decimals: int) -> str:
    return f"{whole:02}.{fraction:0{decimals}}" if decimals else f"{whole:02}"
