import numpy as np
import pytest

from triflare.classify.labelling import load_model
from triflare.classify.network import predict
from triflare.core.candidates import CLASSES
from triflare.simulate.arrays import load_array
from triflare.train.backgrounds import read_background
from triflare.train.examples import join_examples, make_examples
from triflare.train.retraining import split_examples

UNSEEN_SEED = 1  # the shipped model was trained with seed 0


@pytest.fixture(scope="module")
def examples():
    return make_examples(range(120), UNSEEN_SEED)


def test_the_shipped_model_labels_the_clear_events_of_unseen_scenes(examples):
    """Fails when the features change and the model is not rebuilt."""
    clear = examples.select(examples.features[:, 0] > np.log(10))
    posteriors = predict(load_model("", "matched"), clear.features, passes=30, seed=0)
    is_transient = posteriors.mean(1).argmax(1) == CLASSES.index("transient")
    assert len(clear.labels) > 60
    assert np.mean(is_transient == (clear.labels == CLASSES.index("transient"))) > 0.93


def test_a_scene_is_the_same_in_any_share_and_on_one_side_of_the_split(examples):
    shares = join_examples([make_examples(range(part, 10, 2), UNSEEN_SEED) for part in (0, 1)])
    in_order = shares.features[np.argsort(shares.scene, kind="stable")]
    assert np.array_equal(in_order, examples.features[examples.scene < 10])
    split = split_examples(examples)
    assert np.array_equal(split.test.features, examples.features[examples.scene % 10 == 9])
    sizes = [len(part.labels) for part in (split.training, split.validation, split.test)]
    assert sum(sizes) == len(examples.kinds)


@pytest.mark.parametrize("kind", ["array", "background"])
def test_half_of_the_scenes_are_on_the_users_own(observe, kind):
    own = load_array("vla") if kind == "array" else read_background(observe(antennas=27))
    examples = make_examples(range(30), UNSEEN_SEED, own)
    on_27_antennas = np.isclose(examples.features[:, 2], np.log(27))
    assert 0.25 < on_27_antennas.mean() < 0.8
    assert len(set(np.array(examples.kinds)[on_27_antennas]) - {"noise"}) > 2
