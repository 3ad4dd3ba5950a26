import numpy as np
import pytest

from triflare.classify.labelling import load_model
from triflare.core.candidates import CLASSES
from triflare.simulate.arrays import load_array
from triflare.train.backgrounds import read_background
from triflare.train.examples import NOISE, join_examples, make_examples
from triflare.train.held_out import state_probabilities
from triflare.train.plain_cuts import fit_cuts
from triflare.train.retraining import split_examples
from triflare.train.samples import LabelledFeatures

UNSEEN_SEED = 1  # the shipped model was trained with seed 0


@pytest.fixture(scope="module")
def examples():
    return make_examples(range(40), UNSEEN_SEED)


def test_the_shipped_model_labels_the_clear_events_of_unseen_scenes(examples):
    """Fails when the features change and the model is not rebuilt."""
    clear = examples.select(examples.column("significance") > np.log(10))
    said = state_probabilities(load_model("", "matched"), clear, 0).argmax(axis=1)
    is_transient = np.array([said, clear.labelled.labels]) == CLASSES.index("transient")
    assert len(said) > 30 and np.mean(is_transient[0] == is_transient[1]) > 0.85
    assert CLASSES.index("noise") not in said


def test_nothing_far_beyond_chance_is_an_example_of_noise(examples):
    beyond_chance = examples.column("beyond_chance")[np.array(examples.kinds) == NOISE]
    assert len(beyond_chance) and beyond_chance.max() < 3


def test_a_scene_is_the_same_in_any_share_and_on_one_side_of_the_split(examples):
    shares = join_examples([make_examples(range(part, 4, 2), UNSEEN_SEED) for part in (0, 1)])
    in_order = shares.features[np.argsort(shares.scene, kind="stable")]
    assert np.array_equal(in_order, examples.features[examples.scene < 4])
    split = split_examples(examples)
    assert np.array_equal(split.test.features, examples.features[examples.scene % 10 == 9])
    sizes = [len(part.kinds) for part in (split.training, split.validation, split.test)]
    assert sum(sizes) == len(examples.kinds)


@pytest.mark.parametrize("kind", ["array", "background"])
def test_half_of_the_scenes_are_on_the_users_own(observe, kind):
    own = load_array("vla") if kind == "array" else read_background(observe(antennas=27))
    examples = make_examples(range(12), UNSEEN_SEED, own)
    on_27_antennas = np.isclose(examples.column("antennas"), np.log(27))
    assert 3 <= len(set(examples.scene[on_27_antennas])) <= 9
    assert len(set(np.array(examples.kinds)[on_27_antennas]) - {NOISE}) > 2


def test_plain_cuts_find_the_thresholds_that_made_the_labels():
    features = np.random.default_rng(0).random((600, 5), np.float32)
    labels = np.where(features[:, 3] > 0.6, 2, features[:, 1] > 0.3)
    cuts = fit_cuts(LabelledFeatures(features[:400], labels[:400]), depth=2)
    assert np.mean(cuts.predict(features[400:]).argmax(axis=1) == labels[400:]) > 0.98
