"""The update rules and the learning-rate schedules, against PyTorch and the courses' published values."""

import numpy as np
import pytest

import nnviz
from nnviz.errors import InputError
from nnviz.io.project_file import read_project, save_project
from nnviz.nn.optimizers import OPTIMIZERS
from nnviz.nn.settings import Settings
from nnviz.steps.sequence import StepSequence

TORCH_OPTIMIZERS = [
    ({"optimizer": "gd"}, "SGD", {}),
    ({"optimizer": "momentum", "beta1": 0.7}, "SGD", {"momentum": 0.7}),
    ({"optimizer": "nesterov"}, "SGD", {"momentum": 0.9, "nesterov": True}),
    ({"optimizer": "rmsprop"}, "RMSprop", {}),
    ({"optimizer": "rmsprop", "beta2": 0.8}, "RMSprop", {"alpha": 0.8}),
    ({"optimizer": "adam"}, "Adam", {}),
    ({"optimizer": "adam", "beta1": 0.5, "beta2": 0.0}, "Adam", {"betas": (0.5, 0.0)}),
]
TORCH_SCHEDULERS = [
    ({}, "ExponentialLR", (1.0,)),
    ({"decay": 0.3}, "LambdaLR", (lambda epoch: 1 / (1 + 0.3 * epoch),)),
    ({"decay": 0.1, "schedule": "exponential"}, "ExponentialLR", (0.9,)),
    ({"decay": 0.5, "schedule": "exponential", "decay_interval": 4}, "StepLR", (4, 0.5)),
]


@pytest.mark.parametrize(("schedule", "scheduler_name", "scheduler_arguments"), TORCH_SCHEDULERS)
@pytest.mark.parametrize(("settings", "optimizer_name", "options"), TORCH_OPTIMIZERS)
def test_training_matches_torch(
    settings, optimizer_name, options, schedule, scheduler_name, scheduler_arguments
):
    torch = pytest.importorskip("torch")
    X = np.random.default_rng(0).normal(size=(20, 3))
    y, network = (X[:, :1] > X[:, 1:2]).astype(float), nnviz.Network.random([3, 4, 1], activation="tanh")
    result = nnviz.train(network, X, y, alpha=0.05, iterations=15, **settings, **schedule)
    first, second = thetas = [torch.tensor(theta, requires_grad=True) for theta in network.theta.values()]
    optimizer = getattr(torch.optim, optimizer_name)(thetas, lr=0.05, **options)
    scheduler = getattr(torch.optim.lr_scheduler, scheduler_name)(optimizer, *scheduler_arguments)
    for _iteration in range(15):
        optimizer.zero_grad()
        z = torch.tanh(torch.tensor(X) @ first[:, 1:].T + first[:, 0]) @ second[:, 1:].T + second[:, 0]
        torch.nn.functional.binary_cross_entropy_with_logits(z, torch.tensor(y)).backward()
        optimizer.step()
        scheduler.step()
    for actual, expected in zip(result.network.theta.values(), thetas, strict=True):
        np.testing.assert_allclose(actual, expected.detach(), atol=1e-10)


def apply_update(name, theta, D, alpha, optimizer_state):
    OPTIMIZERS[name].update(theta, D, alpha, optimizer_state, Settings(name).betas)
    return theta


@pytest.mark.parametrize(
    ("name", "alpha", "optimizer_state", "expected"),
    [
        ("momentum", 1e-3, {"v": np.linspace(0.6, 0.9, 20) / -1e-3}, [0.1406, 1.4096]),  # its v is −αv
        ("rmsprop", 1e-2, {"s": np.linspace(0.6, 0.9, 20)}, [-0.39223849, 0.59576619]),
        (
            "adam",
            1e-2,
            {"v": np.linspace(0.6, 0.9, 20), "s": np.linspace(0.7, 0.5, 20), "t": 5},
            [-0.40094747, 0.59801459],
        ),
    ],
)
def test_update_matches_cs231n(name, alpha, optimizer_state, expected):
    theta = apply_update(name, np.linspace(-0.4, 0.6, 20), np.linspace(-0.6, 0.4, 20), alpha, optimizer_state)
    np.testing.assert_allclose(theta[[0, -1]], expected, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "alpha", "optimizer_state", "expected"),
    [
        ("momentum", 0.01 * (1 - 0.9), {}, [1.62544598, -0.61290114, -0.52907334]),
        ("adam", 0.01, {"t": 1}, [1.63178673, -0.61919778, -0.53561312]),
    ],
)
def test_update_matches_deep_learning_specialization(name, alpha, optimizer_state, expected):
    rng = np.random.RandomState(1)
    W1, *_others, dW1 = (rng.standard_normal(size) for size in (6, 2, 9, 3, 6))
    np.testing.assert_allclose(apply_update(name, W1, dW1, alpha, optimizer_state)[:3], expected, atol=1e-8)


@pytest.mark.parametrize("optimizer", ["nesterov", "rmsprop", "adam"])
def test_resumed_run_with_decay_is_identical(optimizer):
    project = nnviz.load("spiral").with_settings(optimizer=optimizer, decay=0.2, beta1=0.8, beta2=0.9)
    uninterrupted, first = project.create_trainer(), project.create_trainer()
    list(uninterrupted.run_passes(7))
    list(first.run_passes(3))
    second = project.with_weights(first.objective.weights).create_trainer(3, first.optimizer_state)
    list(second.run_passes(4))
    np.testing.assert_array_equal(second.objective.weights, uninterrupted.objective.weights)


def test_settings_round_trip_through_project_file(tmp_path):
    project = nnviz.load("xor").with_settings(
        optimizer="rmsprop", beta1=0.5, beta2=0.7, decay=0.1, schedule="exponential", decay_interval=3
    )
    save_project(project, tmp_path / "xor.nnviz")
    assert read_project(tmp_path / "xor.nnviz").settings == project.settings


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"beta1": 1}, "β₁"),
        ({"beta2": -0.1}, "β₂"),
        ({"decay": float("nan")}, "decay"),
        ({"decay": 1, "schedule": "exponential"}, "decay"),
        ({"decay_interval": 0}, "decay interval"),
    ],
)
def test_invalid_setting_is_rejected(settings, name):
    with pytest.raises(InputError, match=name):
        Settings(**settings)


def test_update_step_shows_decayed_alpha():
    sequence = StepSequence(nnviz.load("mazur").with_settings(decay=0.25), iteration=4)
    step = sequence[sequence.update_index]
    old_theta, _minus, alpha, _times, D, _equals, new_theta = step.lines[0]
    assert alpha.value == 0.25
    np.testing.assert_allclose(old_theta.values - 0.25 * D.values, new_theta.values)
    assert "from 0.5 to 0.25" in step.explanation
