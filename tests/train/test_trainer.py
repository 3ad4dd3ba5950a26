import logging
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from triflare.classify.model import Model
from triflare.classify.network import predict
from triflare.core import products
from triflare.core.device import choose_device
from triflare.core.errors import InputError
from triflare.train import trainer
from triflare.train.settings import TrainSettings
from triflare.train.stack import Stack

SETTINGS = TrainSettings(hidden_widths=(64, 45, 10), epochs=12, device="cpu")
HAS_GPU = torch.cuda.is_available()
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not HAS_GPU, reason="no GPU"))]


def train(blobs, rates=(0.1,), seed=1, settings=SETTINGS, **options):
    return trainer.train_models(*blobs, settings, rates=rates, seed=seed, features="x", **options)


def parameters(model):
    return np.concatenate([array.ravel() for array in model.weights + model.biases])


def test_learns_hard_labels_and_survives_storage(blobs, tmp_path):
    products.save(tmp_path / "model.h5", train(blobs)[0])
    model = products.load(tmp_path / "model.h5", Model)
    posteriors = predict(model, blobs[1].features, passes=20, seed=0)
    assert np.mean(posteriors.mean(1).argmax(1) == blobs[1].labels) > 0.9
    assert (model.dropout, model.features) == (0.1, "x")


def test_soft_labels_are_learnt_as_two_thirds(blobs):
    (model,) = train(blobs, [0.01], settings=replace(SETTINGS, epochs=40), soft_label_std=0.01)
    posteriors = predict(model, blobs[1].features, passes=20, seed=0)
    assert np.median(posteriors.max(-1)) == pytest.approx(2 / 3, abs=0.05)


def test_a_stacked_model_learns_as_it_does_alone(blobs):
    options = {"settings": replace(SETTINGS, epochs=3), "soft_label_std": 0.01}
    stack = train(blobs, [0.4, 0.1], threads=2, **options)
    (alone,) = train(blobs, [0.1], **options)
    np.testing.assert_allclose(parameters(stack[1]), parameters(alone), atol=2e-4)
    assert not np.allclose(parameters(stack[0]), parameters(alone), atol=2e-3)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("widths", "batch_size"), [((9,), 1000), ((64, 45, 10), 64), ((5, 7), 65)])
def test_the_steps_are_those_of_autograd_with_torch_adam(blobs, device, widths, batch_size):
    settings = TrainSettings(hidden_widths=widths, batch_size=batch_size)
    inputs, rates = (blobs[0].features - np.float32(5e4)) / np.float32(2e4), [0, 0.3]
    start = trainer._start("", (13, *widths, 3), len(rates), seed=0)
    stack = Stack(start.parameters, start.adam_state, inputs, inputs, settings, device)
    arrays = [torch.tensor(array, requires_grad=True) for array in start.parameters]
    adam = torch.optim.Adam(arrays, lr=settings.learning_rate)
    for epoch in range(3):
        draws = trainer._draw_epoch(blobs[0].labels, settings, 0.05, rates, epoch, seed=0)
        stack.run_epoch(*draws)
        order, targets, masks = map(torch.tensor, draws)
        for step, batch in enumerate(torch.arange(len(order)).split(batch_size)):
            values, row = torch.tensor(inputs)[order[batch]].T, step
            for layer, width in enumerate(widths):
                values = (arrays[2 * layer] @ values + arrays[2 * layer + 1]).relu()
                values, row = values * masks[:, row : row + width, : len(batch)], row + width
            logits = arrays[-2] @ values + arrays[-1]
            adam.zero_grad()
            sum(cross_entropy(each.T, targets[:, batch].T) for each in logits).backward()
            adam.step()
    for found, expected in zip(stack.read_parameters(), arrays, strict=True):
        np.testing.assert_allclose(found, expected.detach(), atol=2e-5)


def test_each_unit_is_dropped_at_the_models_rate_and_keeps_its_mean(blobs):
    *_, masks = trainer._draw_epoch(blobs[0].labels, SETTINGS, None, [0, 0.1, 0.5], 0, seed=0)
    np.testing.assert_allclose((masks == 0).mean((1, 2)), [0, 0.1, 0.5], atol=0.02)
    np.testing.assert_allclose(masks.mean((1, 2)), 1, atol=0.03)


@pytest.mark.skipif(not HAS_GPU, reason="no GPU")
def test_a_gpu_resumes_a_training_that_a_cpu_began(blobs, interrupted):
    (on_gpu,) = train(blobs, settings=replace(SETTINGS, device="cuda"), checkpoint=interrupted)
    np.testing.assert_allclose(parameters(on_gpu), parameters(train(blobs)[0]), atol=1e-3)


def test_the_best_epoch_is_kept_not_the_last(blobs):
    (long,) = train(blobs, [0], settings=replace(SETTINGS, epochs=150))
    (short,) = train(blobs, [0], settings=replace(SETTINGS, epochs=long.epoch))
    assert long.epoch < 150
    np.testing.assert_array_equal(parameters(long), parameters(short))


@pytest.fixture
def interrupted(blobs, tmp_path, monkeypatch):
    """The checkpoint of a training that was stopped in its sixth epoch."""
    draw_epoch = trainer._draw_epoch

    def failing(labels, settings, std, rates, epoch, seed):
        if epoch == 5:
            raise KeyboardInterrupt
        return draw_epoch(labels, settings, std, rates, epoch, seed)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "CHECKPOINT_EVERY_S", 0)
        patch.setattr(trainer, "_draw_epoch", failing)
        train(blobs, checkpoint=tmp_path / "progress.h5")
    return tmp_path / "progress.h5"


@pytest.mark.parametrize(("seed", "resumes"), [(1, True), (2, False)])
def test_only_the_same_training_resumes(blobs, interrupted, caplog, seed, resumes):
    with caplog.at_level(logging.INFO, "triflare"):
        (model,) = train(blobs, seed=seed, checkpoint=interrupted)
    assert ("Resuming after epoch 5" in caplog.text) == resumes
    assert "on the device cpu" in caplog.text
    np.testing.assert_array_equal(parameters(model), parameters(train(blobs, seed=seed)[0]))
    assert not interrupted.exists()


@pytest.mark.skipif(HAS_GPU, reason="needs a machine without a GPU")
def test_asking_for_an_absent_gpu_is_an_error(blobs):
    assert choose_device("auto") == "cpu"
    with pytest.raises(InputError, match="no GPU"):
        train(blobs, settings=replace(SETTINGS, device="cuda"))


def test_features_that_are_not_finite_are_refused(blobs):
    with pytest.raises(InputError, match="not finite"):
        train((replace(blobs[0], features=blobs[0].features * np.nan), blobs[1]))


def test_training_without_torch_says_what_to_install(blobs, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="training needs PyTorch.*pip install"):
        train(blobs)
