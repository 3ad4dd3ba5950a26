import numpy as np
import pytest

from triflare.train import metrics
from triflare.train.labels import draw_targets

LABELS = np.arange(3000) % 3


def test_f1_and_mcc_of_a_known_matrix():
    labels, predicted = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 1, 2, 2])
    confusion = metrics.confusion_matrix(labels, predicted)
    assert confusion.tolist() == [[2, 1, 0], [0, 1, 1], [0, 0, 1]]
    assert metrics.macro_f1(confusion) == pytest.approx((4 / 5 + 1 / 2 + 2 / 3) / 3)
    assert metrics.mcc(confusion) == pytest.approx(12 / np.sqrt(22 * 24))
    assert metrics.mcc(metrics.confusion_matrix(labels, 0 * labels)) == 0


def test_log_loss_is_that_of_the_mean_over_passes():
    posteriors = np.array([[[1, 0, 0], [0, 1, 0]]])
    assert metrics.log_loss(posteriors, np.array([1])) == pytest.approx(np.log(2))


@pytest.mark.parametrize("std", [0.01, 0.1])
def test_soft_labels_are_probabilities_about_two_thirds(std):
    rng = np.random.default_rng(0)
    targets = draw_targets(LABELS, std, rng)
    assert targets.min() >= 0
    np.testing.assert_allclose(targets.sum(1), 1, rtol=1e-6)
    np.testing.assert_allclose(targets[LABELS == 1].mean(0), [1 / 6, 2 / 3, 1 / 6], atol=0.015)
    assert targets[LABELS == 0, 0].std() == pytest.approx(std, rel=0.15)
    assert not np.array_equal(targets, draw_targets(LABELS, std, rng))


def test_kl_sees_a_wrong_spread_and_only_dice_sees_swapped_classes():
    def distances(labels, std):
        drawn = draw_targets(labels, std, np.random.default_rng(1))
        return metrics.soft_label_distances(drawn[:, None], LABELS, 0.01)

    assert max(distances(LABELS, 0.01)) < 0.01
    assert min(distances(LABELS, 0.04)) > 0.2
    kl, dice = distances((LABELS + 1) % 3, 0.01)
    assert kl < 0.01 and dice > 0.6
