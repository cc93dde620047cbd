"""Values that courses publish for dense networks. Each test names its source.

ML is Ng's Machine Learning, MLS his Machine Learning Specialization, DLS his Deep Learning Specialization,
CS231n Stanford's course, and Nielsen the book Neural Networks and Deep Learning.
"""

import numpy as np
import pytest
from pytest import approx

import nnviz
from nnviz import Network
from nnviz.analysis.gradient_check import compute_course_ratio
from nnviz.nn.optimizers import OPTIMIZERS
from nnviz.nn.settings import Settings
from nnviz.notation.hyperparameters import with_course_settings
from nnviz.notation.notations import DLS


def draw_normal(seed, *shapes):
    generator = np.random.RandomState(seed)
    return [generator.standard_normal(shape) for shape in shapes]


def create_ramp(start, stop, *shape):
    return np.linspace(start, stop, int(np.prod(shape))).reshape(shape)


def create_dls_network(parameters, activation="relu"):
    """`parameters` is W1, b1, W2, b2, …, where W is units × inputs."""
    return Network([np.column_stack([b, W]) for W, b in zip(parameters[::2], parameters[1::2])], activation)


def create_cs231n_network(W1, b1, W2, b2):
    thetas = [np.column_stack([b1, W1.T]), np.column_stack([b2, W2.T])]
    return Network(thetas, "relu", "softmax", classes=range(len(b2)))


def apply_update(weights, gradient, settings, **optimizer_state):
    OPTIMIZERS[settings.optimizer].update(weights, gradient, settings.alpha, optimizer_state, settings.betas)
    return weights


def test_ml_exercise_4_test_case():
    parameters = np.arange(1, 19) / 10
    network = Network([parameters[:6].reshape(2, 3, order="F"), parameters[6:].reshape(4, 3, order="F")])
    X, y = np.cos([[1, 2], [3, 4], [5, 6]]), [4, 2, 3]
    assert network.cost(X, y) == approx(7.4070, abs=5e-5)
    assert network.gradient(X, y)[1].T.ravel()[:3] == approx([0.766138, 0.979897, -0.027540], abs=5e-7)


def test_mls_course_2_week_1_dense_layer():
    network = Network([np.column_stack([[0.1, 0.2, 0.3], create_ramp(0.1, 0.6, 2, 3).T])])
    assert network.predict([0.1, 0.2])[0] == approx([0.54735762, 0.57932425, 0.61063923], abs=5e-9)


def test_mls_course_2_week_2_computation_graph():
    network = Network([[[8, -2]]], output="linear")
    assert network.cost([[2]], [1]) == 4.5
    assert network.gradient([[2]], [1])[1].tolist() == [[3, 6]]


def test_dls_course_1_week_3_planar_data():
    generator, petals = np.random.RandomState(1), []
    for j in range(2):
        angle = np.linspace(3.12 * j, 3.12 * (j + 1), 200) + 0.2 * generator.standard_normal(200)
        radius = 4 * np.sin(4 * angle) + 0.2 * generator.standard_normal(200)
        petals.append(np.column_stack([radius * np.sin(angle), radius * np.cos(angle)]))
    W1, W2 = draw_normal(2, (4, 2), (1, 4))
    network = create_dls_network([0.01 * W1, np.zeros(4), 0.01 * W2, np.zeros(1)], "tanh")
    result = nnviz.train(network, np.vstack(petals), np.repeat([0, 1], 200), alpha=1.2, iterations=7000)
    assert result.costs[[0, 1000, 2000, 7000]] == approx([0.693048, 0.288083, 0.254385, 0.217504], abs=2e-6)


def test_dls_course_1_week_4_forward_pass():
    X, *parameters = draw_normal(6, (5, 4), (4, 5), (4, 1), (3, 4), (3, 1), (1, 3), (1, 1))
    AL = create_dls_network(parameters).predict(X.T)[:, 0]
    assert approx([0.03921668, 0.70498921, 0.19734387, 0.04728177], abs=5e-9) == AL


def test_dls_course_2_week_1_he_initialization():
    X, y = pytest.importorskip("sklearn.datasets").make_circles(300, noise=0.05, random_state=1)
    matrices = [W * np.sqrt(2 / W.shape[1]) for W in draw_normal(3, (10, 2), (5, 10), (1, 5))]
    network = create_dls_network([array for W in matrices for array in (W, np.zeros(len(W)))])
    costs = nnviz.train(network, X, y, alpha=0.01, iterations=14000).costs[[0, 1000, 14000]]
    assert costs == approx([0.8830537463419761, 0.6879825919728063, 0.07357895962677362], abs=1e-10)


def test_dls_course_2_week_1_l2_gradient():
    X, *parameters = draw_normal(1, (3, 5), (2, 3), (2, 1), (3, 2), (3, 1), (1, 3), (1, 1))
    dW3 = create_dls_network(parameters).gradient(X.T, [1, 1, 0, 1, 0], lam=0.7)[3][0, 1:]
    assert dW3 == approx([-1.77691347, -0.11832879, -0.09397446], abs=5e-9)


def test_dls_course_2_week_1_gradient_check_with_planted_faults():
    X, *parameters = draw_normal(1, (4, 3), (5, 4), (5, 1), (3, 5), (3, 1), (1, 3), (1, 1))
    gradient = create_dls_network(parameters).gradient(X.T, [1, 1, 0])
    faulty = {l: matrix.copy() for l, matrix in gradient.items()}
    faulty[2][:, 1:] *= 2
    faulty[1][:, 0] *= 4
    a, b = (np.concatenate([matrix.ravel() for matrix in item.values()]) for item in (gradient, faulty))
    assert compute_course_ratio(a, b, DLS) == approx(0.285093156781, abs=2e-8)


@pytest.mark.parametrize(
    ("optimizer", "expected"),
    [("momentum", [1.62544598, -0.61290114, -0.52907334]), ("adam", [1.63178673, -0.61919778, -0.53561312])],
)
def test_dls_course_2_week_2_updates(optimizer, expected):
    W1, *_parameters, dW1 = draw_normal(1, (2, 3), (2, 1), (3, 3), (3, 1), (2, 3))
    settings = with_course_settings(nnviz.load("xnor"), DLS, optimizer=optimizer, alpha=0.01).settings
    assert apply_update(W1, dW1, settings, t=1)[0] == approx(expected, abs=5e-9)


def test_cs231n_updates():
    def update_ramp(optimizer, alpha, **state):
        settings = Settings(optimizer=optimizer, alpha=alpha)
        return apply_update(create_ramp(-0.4, 0.6, 20), create_ramp(-0.6, 0.4, 20), settings, **state)[
            [0, -1]
        ]

    # CS231n's velocity is the step itself, which is −α times nnviz's v.
    assert update_ramp("momentum", 1e-3, v=create_ramp(0.6, 0.9, 20) / -1e-3) == approx([0.1406, 1.4096])
    assert update_ramp("rmsprop", 1e-2, s=create_ramp(0.6, 0.9, 20)) == approx(
        [-0.39223849, 0.59576619], abs=5e-9
    )
    weights = update_ramp("adam", 1e-2, v=create_ramp(0.6, 0.9, 20), s=create_ramp(0.7, 0.5, 20), t=5)
    assert weights == approx([-0.40094747, 0.59801459], abs=5e-9)


@pytest.mark.parametrize(("reg", "expected"), [(0, 3.4702243556), (1, 26.5948426952)])
def test_cs231n_2026_two_layer_net(reg, expected):
    network = create_cs231n_network(
        create_ramp(-0.7, 0.3, 5, 50),
        create_ramp(-0.1, 0.9, 50),
        create_ramp(-0.3, 0.4, 50, 7),
        create_ramp(-0.9, 0.1, 7),
    )
    X = create_ramp(-5.5, 4.5, 5, 3).T
    assert network.cost(X, [0, 5, 1], lam=len(X) * reg) == approx(expected, abs=1e-10)


def test_cs231n_2020_two_layer_net():
    (W1, W2), [X] = draw_normal(0, (4, 10), (10, 3)), draw_normal(1, (5, 4))
    network = create_cs231n_network(0.1 * W1, np.zeros(10), 0.1 * W2, np.zeros(3))
    assert network.cost(10 * X, [0, 1, 2, 2, 1], lam=2 * len(X) * 0.05) == approx(1.30378789133, abs=1e-11)


def test_cs231n_notes_computation_graph():
    """f = (x + y) z is a linear network with the weights x, y and z. Its target makes ∂J/∂f = 1."""
    network = Network([[[0, -2, 5]], [[0, -4]]], "linear", "linear")
    assert network.predict([1, 1]).item() == -12
    gradient = network.gradient([[1, 1]], [-13])
    assert [*gradient[1][0, 1:], gradient[2][0, 1]] == [-4, -4, 3]


@pytest.mark.parametrize(("w", "b", "expected"), [(0.6, 0.9, [0.82, 0.09]), (2, 2, [0.98, 0.20])])
def test_nielsen_chapter_3_saturated_neuron(w, b, expected):
    network = Network([[[b, w]]], cost="squared")
    trained_network = nnviz.train(network, [[1]], [0], alpha=0.15, iterations=300).network
    assert [item.predict([1]).item() for item in (network, trained_network)] == approx(expected, abs=5e-3)
