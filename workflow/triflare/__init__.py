"""Find short radio transients in interferometer visibilities with closure products.

The stages are plain functions, imported on first use so that `import triflare` stays light.
"""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "pipeline": ("Pipeline", "search"),
    "core.errors": ("InputError",),
    "core.products": ("load", "save"),
    "core.candidates": ("Candidate", "SearchResult"),
    "core.visibilities": ("Setup", "Visibilities"),
    "simulate.arrays": ("load_array",),
    "simulate.schedule": ("plan_observation",),
    "simulate.sky": ("observe_sky",),
    "inject.events": ("add_events",),
    "inject.noise": ("add_noise",),
    "inject.transients": ("Transient",),
    "ingest.observation": ("read_observation",),
    "ingest.settings": ("IngestSettings",),
    "extract.library": ("extract_position", "write_extraction"),
    "filters.difference": ("difference",),
    "imaging.settings": ("ImagingSettings",),
    "detect.scoring": ("score_trials",),
    "detect.triggers": ("find_triggers",),
    "detect.settings": ("DetectSettings",),
    "classify.labelling": ("classify_triggers",),
    "classify.settings": ("ClassifySettings",),
    "measure.measurements": ("measure_triggers",),
    "measure.settings": ("LocaliseSettings",),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'triflare' has no attribute {name!r}")
    return getattr(import_module(f"triflare.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
