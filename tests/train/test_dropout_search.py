from types import SimpleNamespace

import numpy as np
import pytest

from triflare.train.dropout_search import ScoredModels, narrowed_rates, random_rates, search_dropout
from triflare.train.settings import DropoutSettings, TrainSettings

SETTINGS = DropoutSettings(n_rates=10)


@pytest.mark.parametrize("optimum", [0.01, 0.03, 0.2, 0.48])
@pytest.mark.parametrize("seed", range(3))
def test_the_two_stages_close_in_on_a_known_optimum(optimum, seed):
    def scored(rates):
        assert len(rates) == 10 and 0 < min(rates) < max(rates) < 0.5
        models = tuple(SimpleNamespace(dropout=rate) for rate in rates)
        return ScoredModels(models, np.abs(np.log(np.divide(rates, optimum))))

    first = scored(random_rates(SETTINGS, seed))
    rates = narrowed_rates(first, SETTINGS)
    np.testing.assert_allclose(np.diff(np.log(rates), 2), 0, atol=1e-12)
    assert (first + scored(rates)).best.dropout == pytest.approx(optimum, rel=0.25)


def test_models_are_scored_by_their_monte_carlo_passes(blobs):
    def spread(posteriors, labels):
        return posteriors.std(1).mean()

    arguments = *blobs, TrainSettings(epochs=3), DropoutSettings(n_rates=3, passes=20), spread
    first = search_dropout(*arguments, seed=0, features="x")
    second = search_dropout(*arguments, first_stage=first, seed=0, features="x")
    assert first.best is first.models[0]
    assert (first + second).best.dropout < first.best.dropout
