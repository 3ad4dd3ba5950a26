"""Find whether a field's phases are good and, if they are not, solve them on its steady sky."""

from triflare.sky.phasing.field import Phasing, phase_field

__all__ = ["Phasing", "phase_field"]
