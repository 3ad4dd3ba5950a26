"""Run an experiment by name and write its table."""

from pathlib import Path

import pandas as pd

from triflare.evaluate.outputs import write_table
from triflare.evaluate.sensitivity.closure_ablation import measure_closure_ablation
from triflare.evaluate.sensitivity.closure_skies import measure_closure_on_skies
from triflare.evaluate.sensitivity.common import Run
from triflare.evaluate.sensitivity.faintest import measure_faintest, measure_real_background
from triflare.evaluate.sensitivity.false_alarms import measure_false_alarms, measure_tail
from triflare.evaluate.sensitivity.flares import measure_flares
from triflare.evaluate.sensitivity.interference import measure_interference

_MEASURES = {
    "faintest": measure_faintest,
    "real_background": measure_real_background,
    "false_alarms": measure_false_alarms,
    "tail": measure_tail,
    "interference": measure_interference,
    "flares": measure_flares,
    "closure_skies": measure_closure_on_skies,
    "closure_ablation": measure_closure_ablation,
}


def run_experiment(name: str, run: Run, path: str | Path) -> None:
    write_table(path, pd.DataFrame(_MEASURES[name](run)))
