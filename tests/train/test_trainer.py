import logging
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from triflare.classify.model import Model
from triflare.classify.network import predict
from triflare.core import products
from triflare.core.device import choose_device
from triflare.core.errors import InputError
from triflare.train import trainer
from triflare.train.settings import TrainSettings
from triflare.train.torch_stepper import TorchStepper

SETTINGS = TrainSettings(hidden_widths=(64, 45, 10), epochs=12, device="cpu")
HAS_GPU = torch.cuda.is_available()


def train(blobs, rates=(0.1,), seeds=(1,), settings=SETTINGS, **options):
    return trainer.train_models(*blobs, settings, rates=rates, seeds=seeds, features="x", **options)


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
    stack = train(blobs, [0.4, 0.1, 0.1], [7, 1, 2], soft_label_std=0.01, threads=2)
    (alone,) = train(blobs, [0.1], [1], soft_label_std=0.01)
    np.testing.assert_array_equal(parameters(stack[1]), parameters(alone))
    assert not np.allclose(parameters(stack[2]), parameters(alone))


@pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not HAS_GPU, reason="no GPU"))],
)
def test_pytorch_takes_the_same_steps_as_the_compiled_kernel(blobs, monkeypatch, device):
    options = {"settings": replace(SETTINGS, epochs=3), "soft_label_std": 0.05}
    compiled = train(blobs, [0, 0.3], [1, 2], **options)
    monkeypatch.setattr(trainer, "_make_stepper", lambda stack, *_: TorchStepper(stack, device))
    for expected, found in zip(compiled, train(blobs, [0, 0.3], [1, 2], **options), strict=True):
        np.testing.assert_allclose(parameters(found), parameters(expected), atol=2e-4)


def test_the_steps_are_those_of_torch_nn_with_torch_adam(blobs):
    """With one batch an epoch and no dropout, nothing random is left after the start."""
    settings = replace(SETTINGS, batch_size=1000, epochs=8)
    (start,) = train(blobs, [0], settings=replace(settings, learning_rate=0))
    (model,) = train(blobs, [0], settings=settings)
    arrays = [torch.tensor(array, requires_grad=True) for array in start.weights + start.biases]
    inputs = torch.tensor((blobs[0].features - model.input_mean) / model.input_scale)
    adam = torch.optim.Adam(arrays, lr=1e-3)
    for _ in range(model.epoch):
        values = inputs
        for layer in range(4):
            values = (values.relu() if layer else values) @ arrays[layer] + arrays[4 + layer]
        adam.zero_grad()
        torch.nn.functional.cross_entropy(values, torch.tensor(blobs[0].labels)).backward()
        adam.step()
    expected = torch.cat([array.detach().ravel() for array in arrays])
    assert model.epoch > 3
    np.testing.assert_allclose(parameters(model), expected, atol=1e-5)


def test_the_best_epoch_is_kept_not_the_last(blobs):
    (long,) = train(blobs, [0], settings=replace(SETTINGS, epochs=150))
    (short,) = train(blobs, [0], settings=replace(SETTINGS, epochs=long.epoch))
    assert long.epoch < 150
    np.testing.assert_array_equal(parameters(long), parameters(short))


@pytest.fixture
def interrupted(blobs, tmp_path, monkeypatch):
    """The checkpoint of a training that was stopped in its sixth epoch."""
    draw_epoch = trainer._draw_epoch

    def failing(labels, settings, std, epoch, *member):
        if epoch == 5:
            raise KeyboardInterrupt
        return draw_epoch(labels, settings, std, epoch, *member)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "CHECKPOINT_EVERY_S", 0)
        patch.setattr(trainer, "_draw_epoch", failing)
        train(blobs, checkpoint=tmp_path / "progress.h5")
    return tmp_path / "progress.h5"


@pytest.mark.parametrize(("seed", "resumes"), [(1, True), (2, False)])
def test_only_the_same_training_resumes(blobs, interrupted, caplog, seed, resumes):
    with caplog.at_level(logging.INFO, "triflare"):
        (model,) = train(blobs, seeds=[seed], checkpoint=interrupted)
    assert ("Resuming after epoch 5" in caplog.text) == resumes
    assert "on the device cpu" in caplog.text
    np.testing.assert_array_equal(parameters(model), parameters(train(blobs, seeds=[seed])[0]))
    assert not interrupted.exists()


@pytest.mark.skipif(HAS_GPU, reason="needs a machine without a GPU")
def test_asking_for_an_absent_gpu_is_an_error(blobs):
    assert choose_device("auto") == "cpu"
    with pytest.raises(InputError, match="no GPU"):
        train(blobs, settings=replace(SETTINGS, device="cuda"))


def test_features_that_are_not_finite_are_refused(blobs):
    with pytest.raises(InputError, match="not finite"):
        train((replace(blobs[0], features=blobs[0].features * np.nan), blobs[1]))


def test_training_and_closure_import_nothing_heavy():
    modules = "triflare.train.trainer, triflare.train.cpu_stepper, triflare.closure.paper_features"
    heavy = "{'torch', 'pyuvdata', 'casatools', 'snakemake'}"
    code = f"import sys, {modules}; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
