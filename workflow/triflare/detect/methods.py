"""The search methods. Each says which time filters, statistics and features it uses."""

from collections.abc import Callable
from dataclasses import dataclass

from triflare.filters.bank import FIRST_DIFFERENCE, TimeFilter, matched_bank
from triflare.imaging.settings import ImagingSettings


@dataclass(frozen=True)
class Method:
    # From a scan's steps, the greatest width, and `dense`: see `matched_bank`.
    time_filters: Callable[..., list[TimeFilter]]
    averages_subbands: bool  # before the closure product, at every level of the pyramid
    dedisperses: bool
    uses_eigenvalue: bool  # in place of the triangle sum, where that is more sensitive
    separates_narrowband: bool  # bright sub-bands leave the sum, and trigger by themselves
    cleans: bool  # faults are masked, and bright events taken out before the rest is scored again
    bins_closure_products: bool  # by perimeter, for every trigger
    images: bool  # the fields that can be phased, beside the closure search
    features: str  # the network's inputs: a name in `classify.feature_sets`


METHODS = {
    "matched": Method(
        time_filters=matched_bank,
        averages_subbands=True,
        dedisperses=True,
        uses_eigenvalue=True,
        separates_narrowband=True,
        cleans=True,
        bins_closure_products=False,
        images=True,
        features="findings",
    ),
    "paper": Method(
        time_filters=lambda scan_steps, max_width, dense: [FIRST_DIFFERENCE],
        averages_subbands=False,
        dedisperses=False,
        uses_eigenvalue=False,
        separates_narrowband=False,
        cleans=False,
        bins_closure_products=True,
        images=False,
        features="paper",
    ),
}


def uses_images(method: str, imaging: ImagingSettings) -> bool:
    return imaging.enabled and METHODS[method].images
