"""Say in plain words what was measured that speaks for a row's label."""

from math import exp, sinh

import numpy as np

from triflare.classify.features import Features, describe
from triflare.classify.findings import Finding
from triflare.classify.steady_sources import measure_rise
from triflare.core.visibilities import Setup
from triflare.measure.measurements import Measurement
from triflare.measure.positions import IN_FIELD

_MOST_SIGNS = 2


def give_reason(setup: Setup, finding: Finding, label: str) -> str:
    """The reason for the label, then why there is no position, if there is none."""
    measured, location = finding.basis, finding.basis.location
    if label == "rfi" and (location.vetoed or location.body):
        return location.remark
    features = describe(setup, finding)
    share = len(measured.bands) / len(setup.freq_hz)
    if label == "noise":
        reason = f"chance gives {measured.trigger.false_alarms:.2g} as strong in this observation"
    elif label == "rfi":
        reason = " and ".join(_list_signs(finding, features, share))
    elif label == "variable":
        reason = f"a steady source brightens by {_percent(measure_rise(measured))}"
    elif location.origin != "unknown":
        return location.remark
    else:
        antennas = round(exp(features["antennas"]))
        reason = f"{antennas} antennas receive it as one source, in {share:.0%} of the band"
    return "; ".join(filter(None, [reason, location.remark * (location.remark != IN_FIELD)]))


def _list_signs(finding: Finding, features: Features, band_share: float) -> list[str]:
    """The clearest signs of interference or of a fault. One of strength 1 is clear, and the
    strongest is given even if none is."""
    measured = finding.basis
    rival = max(finding.rival_in_field, finding.rival_elsewhere, finding.rival_unplaced)
    scale, others, focus = measured.scale, measured.others, measured.focus
    uneven, closes = exp(features["uneven"]) - 0.05, sinh(features["closes"])
    if not isinstance(measured, Measurement):
        uneven = 2 * focus.unevenness
    is_clear = min(max(features["power_sigmas"], 0), 1)
    is_steady = min(max(sinh(features["steady_sigmas"]) / 3, 0), 1)
    signs = {
        f"the noise changes with it, by {_percent(scale.noise_change)}": (
            min(abs(scale.noise_change) / 0.1, 3) * features["noise_follows_scale"]
        ),
        f"the other steady sources change with it, by {_percent(others.change)}": (
            abs(sinh(features["others_change_sigmas"])) / 4
        ),
        f"it fills only {band_share:.0%} of the band": (
            min(0.3 / band_share, 2) * (measured.location.origin != "field")
        ),
        f"the antennas receive it unevenly, by {_percent(uneven)} in power": min(uneven / 0.6, 2),
        "one antenna has nearly all of it": 1.5 * exp(features["top_antenna"]) / 0.6 * is_clear,
        "its baselines do not close as those of one source do": (1 - closes) / 0.6 * is_clear,
        f"one point holds only {_percent(focus.explained)} of it": (1 - focus.explained) / 0.5,
        f"it is the steady sky, changed by {_percent(exp(features['steady_share']))}": (
            abs(features["steady_likeness"]) / 0.6 * is_steady
        ),
        "a change of gain for each antenna explains it": (
            min(sinh(features["gain_likeness"]), 1.2)
        ),
        "its level does not return, as after a step": (1 - sinh(features["returns"])) / 0.7
        + features["never_returns"],
        "its light curve scatters all the time, far more than noise": (
            min((exp(features["restless"]) - 1.5) / 2, 1.5)
        ),
        f"something {rival:.2g} times as strong happens at the same time": min(rival / 2, 1.5),
        f"the steady sky about it is {sinh(features['nearby_flux']):.0f} times as bright": (
            min(features["nearby_flux"] / 3, 1.2)
        ),
    }
    ranked = sorted(signs, key=lambda text: -np.nan_to_num(signs[text]))[:_MOST_SIGNS]
    return [text for text in ranked if signs[text] >= 1] or [f"no sign is clear, but {ranked[0]}"]


def _percent(share: float) -> str:
    return f"{share:.0%}" if abs(share) >= 0.03 else f"{share:.1%}"
