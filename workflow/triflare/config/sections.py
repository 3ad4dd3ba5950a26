"""The whole config: a few general keys, then one section a stage."""

from dataclasses import dataclass

from triflare.classify.settings import ClassifySettings
from triflare.core.settings import setting
from triflare.detect.settings import DetectSettings


@dataclass(frozen=True)
class Config:
    observations: str = setting(
        "config/observations.tsv",
        "The sample sheet. `triflare search` takes its observations from the command line instead.",
    )
    results: str = setting(
        "results",
        "The folder for all outputs. `triflare search` takes `--out` instead.",
        pattern="^[^{}]+$",
    )
    seed: int = setting(0, "Seeds every random draw.", minimum=0)
    detect: DetectSettings = setting(DetectSettings(), "Time filters and closure statistics.")
    classify: ClassifySettings = setting(ClassifySettings(), "The cut and the labels.")
