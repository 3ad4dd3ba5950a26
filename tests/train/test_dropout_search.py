from types import SimpleNamespace

import numpy as np
import pytest

from triflare.train.dropout_search import Trials, narrowed_rates, random_rates, score_models
from triflare.train.settings import DropoutSettings, TrainSettings
from triflare.train.trainer import train_models

SETTINGS = DropoutSettings(n_rates=10)


@pytest.mark.parametrize("optimum", [0.01, 0.03, 0.2, 0.48])
@pytest.mark.parametrize("seed", range(3))
def test_the_two_stages_close_in_on_a_known_optimum(optimum, seed):
    def trials(rates):
        assert len(rates) == 10 and 0 < min(rates) < max(rates) < 0.5
        models = tuple(SimpleNamespace(dropout=rate) for rate in rates)
        return Trials(models, np.abs(np.log(np.divide(rates, optimum))))

    first = trials(random_rates(SETTINGS, seed))
    rates = narrowed_rates(first, SETTINGS)
    np.testing.assert_allclose(np.diff(np.log(rates), 2), 0, atol=1e-12)
    assert (first + trials(rates)).best.dropout == pytest.approx(optimum, rel=0.25)


def test_models_are_scored_by_their_monte_carlo_passes(blobs):
    settings = TrainSettings(epochs=3)
    models = train_models(*blobs, settings, rates=[0.4, 0.02], seeds=[0, 0], features="x")
    trials = score_models(models, blobs[1], lambda p, _: p.std(1).mean(), passes=20, seed=0)
    assert trials.best is models[1]
