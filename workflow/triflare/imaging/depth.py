"""The noise of a field's images in flux, at each width, from the light curves of empty places."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.robust import MEDIAN_SIGMAS
from triflare.imaging.field_images import FieldImages
from triflare.imaging.trials import plan_spans, span_variances, sum_spans

_N_PLACES, _MOST_STEPS = 48, 256
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def measure_flux_noise(field: FieldImages, widths: list[int]) -> NDArray[np.float64]:
    """(width,) the error of a top-hat's flux, for a typical time and place in the searched disc.

    It is sqrt(var x) / (W_pulse (1 - W_pulse / W)) for the trial x, where the variance is thermal.
    Light curves that scatter r times as much raise it by r. Those that scatter less have lost
    part of every signal to the fringe filter, which raises it by 1 / r.
    """
    order = np.arange(_N_PLACES) + 0.5
    places = np.sqrt(order / _N_PLACES) * np.exp(1j * _GOLDEN_ANGLE * order)
    offsets = field.plan.whole_grid.radius * np.column_stack([places.real, places.imag])
    steps = field.clip((len(field) - _MOST_STEPS) // 2, (len(field) + _MOST_STEPS) // 2)
    sums = [piece.phase_to(offsets) for piece, _ in field.read(steps)]
    curves = np.vstack([each.real.sum(axis=2, dtype=float) for each in sums])  # (step, place)
    response = np.vstack([each.response for each in sums]).max(axis=0).clip(min=1e-3)
    weight, variance = (each.sum(axis=1, dtype=float) for each in (field.weight, field.variance))
    sampled = weight[steps], variance[steps]
    curves -= np.outer(sampled[0] / max(sampled[0].sum(), 1e-300), curves.sum(axis=0))
    curves /= np.sqrt(response)

    def scatter(width: int) -> float:
        spans = plan_spans(len(steps), [min(width, len(steps) // 2)], 2)
        rms = np.sqrt(span_variances(spans, *sampled))
        sigmas = np.array([sum_spans(spans, curve) / rms for curve in curves.T])
        found = np.median(np.abs(sigmas[:, np.isfinite(rms)])) if np.isfinite(rms).any() else 0
        return max(found / MEDIAN_SIGMAS, MEDIAN_SIGMAS / found) if found else np.inf

    def thermal(width: int) -> float:
        spans = plan_spans(len(field), [width], 2)
        on = sum_spans(spans, weight)
        errors = np.sqrt(span_variances(spans, weight, variance)) / (on * (1 - on / weight.sum()))
        return np.median(errors[np.isfinite(errors)]) if np.isfinite(errors).any() else np.inf

    with np.errstate(divide="ignore", invalid="ignore"):
        return np.array([thermal(w) * scatter(w) for w in widths]) / np.sqrt(np.median(response))
