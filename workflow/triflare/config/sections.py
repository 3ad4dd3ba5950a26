"""The whole config: a few general keys, then one section a stage."""

from dataclasses import dataclass

from triflare.classify.settings import ClassifySettings
from triflare.closure.settings import ClosureSettings
from triflare.core.settings import setting
from triflare.detect.settings import DetectSettings
from triflare.evaluate.depth.settings import DepthSettings
from triflare.evaluate.recovery.settings import RecoverySettings
from triflare.evaluate.sensitivity.settings import SensitivitySettings
from triflare.extract.settings import ExtractSettings
from triflare.imaging.settings import ImagingSettings
from triflare.ingest.settings import IngestSettings
from triflare.inject.settings import InjectSettings
from triflare.measure.settings import LocaliseSettings
from triflare.paper.settings import PaperEventSettings, PaperSkySettings, SharkFinSettings
from triflare.planning.settings import JobSettings
from triflare.report.settings import ReportSettings
from triflare.simulate.settings import SimulateSettings
from triflare.sources.settings import SourceSettings
from triflare.train.settings import DropoutSettings, RetrainSettings, TrainSettings


@dataclass(frozen=True)
class PaperSettings:
    skies: PaperSkySettings = setting(PaperSkySettings(), "The steady skies.")
    events: PaperEventSettings = setting(PaperEventSettings(), "Noise, transients and RFI.")
    closure: ClosureSettings = setting(ClosureSettings(), "The network's inputs.")
    train: TrainSettings = setting(TrainSettings(), "The network and its training.")
    dropout: DropoutSettings = setting(DropoutSettings(), "Soft labels and the dropout search.")
    shark_fin: SharkFinSettings = setting(SharkFinSettings(), "The MWA experiment.")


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
    ingest: IngestSettings = setting(IngestSettings(), "Reading, and averaging to sub-bands.")
    imaging: ImagingSettings = setting(ImagingSettings(), "Phasing, the steady sky and images.")
    detect: DetectSettings = setting(DetectSettings(), "Time filters and closure statistics.")
    classify: ClassifySettings = setting(ClassifySettings(), "The cut and the labels.")
    localise: LocaliseSettings = setting(LocaliseSettings(), "Positions.")
    sources: SourceSettings = setting(SourceSettings(), "Counterparts in catalogues.")
    extract: ExtractSettings = setting(ExtractSettings(), "The light curve of one position.")
    report: ReportSettings = setting(ReportSettings(), "The report of the whole batch.")
    jobs: JobSettings = setting(
        JobSettings(), "How a search is divided. No candidate depends on it."
    )
    simulate: SimulateSettings = setting(SimulateSettings(), "The simulated observation's sky.")
    inject: InjectSettings = setting(InjectSettings(), "Its noise, transients and interference.")
    recovery: RecoverySettings = setting(RecoverySettings(), "Injection and recovery.")
    retrain: RetrainSettings = setting(RetrainSettings(), "Training the default search's model.")
    sensitivity: SensitivitySettings = setting(
        SensitivitySettings(), "The sensitivity experiments."
    )
    depth: DepthSettings = setting(DepthSettings(), "The depth of the search on real skies.")
    paper: PaperSettings = setting(PaperSettings(), "The paper's experiments, at a quick size.")
