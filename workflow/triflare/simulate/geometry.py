"""Choose where on the sky a simulated source lies."""

import numpy as np

from triflare.core.geometry import Offset


def offset_at(distance_deg: float, position_angle_deg: float = 0.0) -> Offset:
    """The offset at a distance from the phase centre, and an angle from north through east."""
    radius, angle = np.sin(np.radians(distance_deg)), np.radians(position_angle_deg)
    return float(radius * np.sin(angle)), float(radius * np.cos(angle))


def draw_offset(rng: np.random.Generator, radius_deg: float) -> Offset:
    """An offset drawn evenly from a disc."""
    return offset_at(radius_deg * np.sqrt(rng.random()), rng.uniform(0, 360))
