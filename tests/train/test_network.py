from dataclasses import replace

import numpy as np
import pytest

from triflare.classify.network import predict
from triflare.train.settings import TrainSettings
from triflare.train.trainer import train_models


@pytest.fixture(scope="module")
def model(blobs):
    return train_models(*blobs, TrainSettings(epochs=3), rates=[0.2], seed=0, features="x")[0]


def test_a_sample_is_not_swayed_by_its_batch(model, blobs):
    features = blobs[1].features
    together = predict(model, features, passes=30, seed=4)
    assert together.shape == (300, 30, 3)
    np.testing.assert_allclose(together.sum(-1), 1, rtol=1e-6)
    np.testing.assert_array_equal(predict(model, features[[77]], passes=30, seed=4), together[[77]])
    assert not np.allclose(predict(model, features, passes=30, seed=5), together)


def test_the_spread_follows_the_dropout_rate(model, blobs):
    spreads = [
        predict(replace(model, dropout=rate), blobs[1].features, passes=50, seed=0).std(1).mean()
        for rate in (0, 0.05, 0.4)
    ]
    assert spreads[0] < 1e-6 < spreads[1] < spreads[2] / 2


def test_no_samples_give_no_rows(model):
    assert predict(model, np.empty((0, 13)), passes=5, seed=0).shape == (0, 5, 3)
