"""What is measured of every trigger, whichever search found it. What cannot be is NaN."""

from dataclasses import dataclass

from triflare.measure.brightness import Brightness
from triflare.measure.closure_view import ClosureView
from triflare.measure.focus import Focus
from triflare.measure.light_curve import LightCurve
from triflare.measure.positions import Location
from triflare.measure.scale import ScaleChange
from triflare.measure.steady_sky import OtherSources


@dataclass(frozen=True)
class Facts:
    bands: range  # the sub-bands that show it
    curve: LightCurve
    view: ClosureView
    location: Location
    focus: Focus
    brightness: Brightness
    others: OtherSources
    scale: ScaleChange
