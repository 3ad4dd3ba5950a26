"""The whole config: a few general keys, then one section a stage."""

from dataclasses import dataclass

from triflare.classify.settings import ClassifySettings
from triflare.core.settings import setting
from triflare.detect.settings import DetectSettings
from triflare.inject.settings import InjectSettings
from triflare.plan.settings import JobSettings
from triflare.report.settings import ReportSettings
from triflare.simulate.settings import SimulateSettings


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
    report: ReportSettings = setting(ReportSettings(), "The report of the whole batch.")
    jobs: JobSettings = setting(
        JobSettings(), "How a search is divided. No candidate depends on it."
    )
    simulate: SimulateSettings = setting(SimulateSettings(), "The simulated observation's sky.")
    inject: InjectSettings = setting(InjectSettings(), "Its noise, transients and interference.")
