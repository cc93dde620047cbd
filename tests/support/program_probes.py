"""How to call each program in tests/fixtures/programs. See program_oracle.py."""

import copy
import itertools

import numpy as np
from scipy.special import expit, softmax

from tests.support.program_oracle import (
    BINARY,
    LABELS,
    ONE_HOT,
    UPSTREAM,
    Probe,
    X,
    classify_octave,
    classify_python,
    read_source,
)

X_WITH_ONES = np.insert(X, 0, 1, axis=1)
Y_ROW = BINARY[None]
KEYS = ["W1", "b1", "W2", "b2", "W3", "b3", "W4", "b4"]
XOR_TARGETS = np.array([[0.0], [1], [1], [0]])


def list_column_shapes(*sizes):
    return [shape for columns, rows in itertools.pairwise(sizes) for shape in ((rows, columns), (rows, 1))]


def list_row_shapes(*sizes):
    return [shape for rows, columns in itertools.pairwise(sizes) for shape in ((rows, columns), (columns,))]


def create_function_probe(name, shape, *arguments):
    def evaluate(namespace, parameter):
        cost, gradient = namespace[name](parameter, *[np.copy(value)[()] for value in arguments])
        return cost, [gradient]

    return Probe([shape], evaluate)


def evaluate_separate_functions(namespace, theta):
    arguments = (X_WITH_ONES, BINARY, 0.7)
    return namespace["cost"](theta.copy(), *arguments), [namespace["gradient"](theta, *arguments)]


def evaluate_mls_logistic(namespace, w, b):
    arguments = (X, BINARY, w, float(b), 0.7)
    return namespace["compute_cost"](*arguments), namespace["compute_gradient"](*arguments)[::-1]


def evaluate_mls_layers(namespace, W, b):
    return [
        namespace["my_dense"](X[0].copy(), W, b, expit),
        namespace["my_dense_v"](X.copy(), W, b[None], expit),
        namespace["my_softmax"](b.copy()),
        namespace["eval_mse"](W[0], W[1]),
        namespace["eval_cat_err"](LABELS, np.sort(LABELS)),
    ]


def compute_mls_layers(W, b):
    mismatches = np.mean(np.sort(LABELS) != LABELS)
    return [expit(X[0] @ W + b), expit(X @ W + b), softmax(b), np.mean((W[0] - W[1]) ** 2) / 2, mismatches]


def evaluate_dls_logistic(namespace, w, b):
    gradients, cost = namespace["propagate"](w, float(b), X.T.copy(), Y_ROW.copy())
    return cost, [gradients["dw"], gradients["db"]]


def create_dls_probe(sizes, forward, cost, backward, targets=None):
    """Each of `forward`, `cost` and `backward` is a call, evaluated in the program's namespace."""

    def evaluate(namespace, *parameters):
        variables = {"X": X.T.copy(), "Y": Y_ROW.copy(), "P": dict(zip(KEYS, parameters))}
        variables["A"], variables["cache"] = eval(forward, namespace, variables)
        value = np.copy(eval(cost, namespace, variables))
        gradients = eval(backward, namespace, variables)
        return value, [gradients["d" + key] for key in KEYS[: len(parameters)]]

    return Probe(list_column_shapes(*sizes), evaluate, targets)


def create_dls_update_probe(call, compute_expected):
    """`compute_expected(w, g, v, s)` returns the new w, then the new state, for one array."""

    def split_state(parameters):
        return [(w, np.cos(3 * w), np.sin(2 * w), w**2) for w in parameters]

    def evaluate(namespace, *parameters):
        columns = list(zip(*split_state(parameters)))
        variables = {
            name: dict(zip(["d" + key for key in KEYS], values)) for name, values in zip("PGVS", columns)
        }
        variables["P"] = dict(zip(KEYS, parameters))
        results = eval(call, namespace, variables)
        return [array for result in results for array in result.values()]

    def compute_all(*parameters):
        return [
            array
            for arrays in zip(*[compute_expected(*row) for row in split_state(parameters)])
            for array in arrays
        ]

    return Probe(list_column_shapes(4, 3, 2), evaluate, expected=compute_all)


def compute_adam(w, g, v, s):
    v, s = 0.8 * v + 0.2 * g, 0.9 * s + 0.1 * g**2
    return w - 0.1 * v / (1 - 0.8**3) / (np.sqrt(s / (1 - 0.9**3)) + 0.01), v, s


def evaluate_cs231n_updates(namespace, w, g, v, s):
    common = {"learning_rate": 0.1, "epsilon": 0.01}
    adam_config = {**common, "beta1": 0.8, "beta2": 0.9, "m": v.copy(), "v": s**2, "t": 2}
    w1, config1 = namespace["sgd_momentum"](
        w.copy(), g.copy(), {**common, "momentum": 0.8, "velocity": v.copy()}
    )
    w2, config2 = namespace["rmsprop"](w.copy(), g.copy(), {**common, "decay_rate": 0.9, "cache": s**2})
    w3, config3 = namespace["adam"](w.copy(), g.copy(), adam_config)
    return [w1, config1["velocity"], w2, config2["cache"], w3, config3["m"], config3["v"]]


def compute_cs231n_updates(w, g, v, s):
    velocity, cache = 0.8 * v - 0.1 * g, 0.9 * s**2 + 0.1 * g**2
    return [
        w + velocity,
        velocity,
        w - 0.1 * g / (np.sqrt(cache) + 0.01),
        cache,
        *compute_adam(w, g, v, s**2),
    ]


def create_layer_probe(name, shapes):
    def evaluate(namespace, *parameters):
        output, cache = namespace[f"{name}_forward"](*parameters)
        value = np.sum(output * UPSTREAM)
        gradients = namespace[f"{name}_backward"](UPSTREAM.copy(), cache)
        return value, gradients if len(shapes) > 1 else [gradients]

    return Probe(shapes, evaluate)


def create_pair_probe(forward, backward, shapes, *settings):
    """`settings` follow the parameters of `forward`. A string among them is also passed to `backward`."""

    def evaluate(namespace, *parameters):
        output, cache = namespace[forward](*parameters, *copy.deepcopy(settings))
        upstream = np.cos(np.arange(output.size)).reshape(output.shape)
        modes = [setting for setting in settings if isinstance(setting, str)]
        gradients = namespace[backward](upstream.copy(), cache, *modes)
        return np.sum(output * upstream), gradients if len(shapes) > 1 else [gradients]

    return Probe(shapes, evaluate)


def create_model_probe(sizes, constructor, **options):
    def evaluate(namespace, *parameters):
        model = eval(constructor, namespace)
        model.params = dict(zip(KEYS, parameters))
        loss, gradients = model.loss(X.copy(), LABELS, **options)
        return loss, [gradients[key] for key in model.params]

    return Probe(list_row_shapes(*sizes), evaluate)


def evaluate_nielsen(namespace, *parameters):
    network = namespace["Network"]([4, 5, 2, 3])
    network.weights, network.biases = list(parameters[::2]), list(parameters[1::2])
    output = network.feedforward(X[:1].T.copy())
    nabla_b, nabla_w = network.backprop(X[:1].T.copy(), ONE_HOT[:1].T.copy())
    return output, [gradient for pair in zip(nabla_w, nabla_b) for gradient in pair]


def create_loop_probe(names, shapes, value_name, learning_rate, targets=None):
    def evaluate(namespace, *parameters):
        variables = namespace | {name: parameter.copy() for name, parameter in zip(names, parameters)}
        exec(namespace["loop_body"], variables)
        steps = [parameter - variables[name] for name, parameter in zip(names, parameters)]
        return variables[value_name], [step / learning_rate for step in steps]

    return Probe(shapes, evaluate, targets)


def evaluate_plain_class(namespace, *parameters):
    network = namespace["NeuralNetwork"](4, 5, 3)
    vars(network).update(zip(KEYS, [parameter.copy() for parameter in parameters]))
    output = network.forward(X.copy()).copy()
    network.backward(X.copy(), ONE_HOT.copy(), 0.5)
    return output, [parameter - getattr(network, key) for key, parameter in zip(KEYS, parameters)]


def evaluate_plain_functions(namespace, W1, b1, W2, b2):
    values = namespace["forward_prop"](W1, b1, W2, b2, X.T.copy())
    return values[-1].copy(), namespace["backward_prop"](*values, W1, W2, X.T.copy(), LABELS)


PLANAR_CALLS = ("forward_propagation(X, P)", "backward_propagation(P, cache, X, Y)")
NIELSEN_PROBE = Probe(list_column_shapes(4, 5, 2, 3), evaluate_nielsen, ONE_HOT[:1].T)
PYTHON_PROBES = {
    "ex2_regularized.py": [
        create_function_probe("costFunction", (5,), X_WITH_ONES, BINARY),
        create_function_probe("costFunctionReg", (5,), X_WITH_ONES, BINARY, 0.7),
    ],
    "ex2_separate_functions.py": [Probe([(5,)], evaluate_separate_functions)],
    "ex4_vectorized.py": [create_function_probe("nnCostFunction", (43,), 4, 5, 3, X, LABELS, 0.7)],
    "ex4_example_loop.py": [create_function_probe("nnCostFunction", (43,), 4, 5, 3, X, LABELS + 1, 0.7)],
    "mls_layers.py": [Probe([(4, 3), (3,)], evaluate_mls_layers, expected=compute_mls_layers)],
    "mls_logistic.py": [Probe([(4,), ()], evaluate_mls_logistic)],
    "dls_logistic.py": [Probe([(4, 1), ()], evaluate_dls_logistic)],
    "dls_planar.py": [create_dls_probe((4, 5, 1), PLANAR_CALLS[0], "compute_cost(A, Y, P)", PLANAR_CALLS[1])],
    "dls_notebook.ipynb": [
        create_dls_probe((4, 5, 1), PLANAR_CALLS[0], "compute_cost(A, Y)", PLANAR_CALLS[1])
    ],
    "dls_deep.py": [
        create_dls_probe(
            (4, 5, 3, 1), "L_model_forward(X, P)", "compute_cost(A, Y)", "L_model_backward(A, Y, cache)"
        ),
        create_dls_update_probe("[update_parameters(P, G, 0.1)]", lambda w, g, v, s: [w - 0.1 * g]),
    ],
    "dls_regularization.py": [
        create_dls_probe(
            (4, 5, 3, 1),
            "forward_propagation(X, P)",
            "compute_cost_with_regularization(A, Y, P, 0.7)",
            "backward_propagation_with_regularization(X, Y, cache, 0.7)",
        )
    ],
    "dls_dropout.py": [
        create_dls_probe(
            (4, 5, 3, 1),
            "forward_propagation_with_dropout(X, P, 0.7)",
            "A",
            "backward_propagation_with_dropout(X, Y, cache, 0.7)",
            Y_ROW,
        )
    ],
    "dls_updates.py": [
        create_dls_update_probe(
            "update_parameters_with_momentum(P, G, V, 0.8, 0.1)",
            lambda w, g, v, s: [w - 0.08 * v - 0.02 * g, 0.8 * v + 0.2 * g],
        ),
        create_dls_update_probe(
            "update_parameters_with_adam(P, G, V, S, 3, 0.1, 0.8, 0.9, 0.01)[:3]", compute_adam
        ),
    ],
    "dls_convolution.py": [
        create_pair_probe(
            "conv_forward",
            "conv_backward",
            [(2, 3, 5, 1), (3, 3, 1, 2), (1, 1, 1, 2)],
            {"stride": 2, "pad": 1},
        ),
        *(
            create_pair_probe("pool_forward", "pool_backward", [(2, 3, 5, 2)], {"stride": 2, "f": 3}, mode)
            for mode in ("max", "average")
        ),
    ],
    "cs231n_convolution.py": [
        create_pair_probe(
            "conv_forward_naive",
            "conv_backward_naive",
            [(2, 1, 3, 5), (2, 1, 3, 3), (2,)],
            {"stride": 2, "pad": 1},
        ),
        create_pair_probe(
            "max_pool_forward_naive",
            "max_pool_backward_naive",
            [(2, 2, 4, 6)],
            {"pool_height": 2, "pool_width": 2, "stride": 2},
        ),
    ],
    "cs231n_normalization.py": [
        create_pair_probe("batchnorm_forward", "batchnorm_backward", [(7, 3), (3,), (3,)], {"mode": "train"}),
        create_pair_probe(
            "dropout_forward", "dropout_backward", [(7, 3)], {"mode": "train", "p": 0.7, "seed": 0}
        ),
        create_layer_probe("leaky_relu", [(7, 3)]),
    ],
    "cs231n_layers.py": [
        create_layer_probe("affine", [(7, 2, 2), (4, 3), (3,)]),
        create_layer_probe("relu", [(7, 3)]),
        create_function_probe("softmax_loss", (7, 3), LABELS),
    ],
    "cs231n_softmax.py": [
        create_function_probe(name, (4, 3), X, LABELS, 0.7)
        for name in ("softmax_loss_naive", "softmax_loss_vectorized")
    ],
    "cs231n_two_layer_2020.py": [create_model_probe((4, 5, 3), "TwoLayerNet(4, 5, 3)", reg=0.7)],
    "cs231n_two_layer_2026.py": [create_model_probe((4, 5, 3), "TwoLayerNet(4, 5, 3, reg=0.7)")],
    "cs231n_fully_connected.py": [
        create_model_probe((4, 5, 6, 3), "FullyConnectedNet([5, 6], 4, 3, reg=0.7, dtype=np.float64)")
    ],
    "cs231n_updates.py": [Probe([(4, 3)] * 4, evaluate_cs231n_updates, expected=compute_cs231n_updates)],
    "nielsen_quadratic.py": [NIELSEN_PROBE],
    "nielsen_cross_entropy.py": [NIELSEN_PROBE],
    "plain_xor_loop.py": [
        create_loop_probe(KEYS[:4], [(2, 3), (1, 3), (3, 1), (1, 1)], "output", 0.5, XOR_TARGETS)
    ],
    "plain_tanh_regression.py": [
        create_loop_probe(["w1", "b1", "w2", "b2"], list_row_shapes(1, 5, 1), "loss", 0.05)
    ],
    "plain_class.py": [Probe([(4, 5), (1, 5), (5, 3), (1, 3)], evaluate_plain_class, ONE_HOT)],
    "plain_relu_softmax.py": [Probe(list_column_shapes(4, 6, 3), evaluate_plain_functions, ONE_HOT.T)],
}
# The parameter count, and the statements that compute J and its gradient g from the parameters p.
OCTAVE_PROBES = {
    "octave/sigmoidGradient.m": (6, "J = sum(sigmoid(p)); g = sigmoidGradient(reshape(p, 2, 3));"),
    "octave/costFunction.m": (5, "[J, g] = costFunction(p, [ones(7, 1) X], binary);"),
    "octave/costFunctionReg.m": (5, "[J, g] = costFunctionReg(p, [ones(7, 1) X], binary, 0.7);"),
    "octave/nnCostFunction.m": (43, "[J, g] = nnCostFunction(p, 4, 5, 3, X, labels, 0.7);"),
    "octave/nnCostFunctionLoop.m": (43, "[J, g] = nnCostFunctionLoop(p, 4, 5, 3, X, labels, 0.7);"),
    "octave/xor_script.m": (
        19,
        "[J, a, b, c, d] = computeGradients(reshape(p(1:12), 4, 3), p(13:15)', p(16:18), p(19), X, binary);"
        "g = [a(:); b(:); c(:); d(:)];",
    ),
}


def classify_variant(name, source):
    """Classify `source`, a variant of the program `name`: "unchanged", "correct", "faulty" or "raises"."""
    if name in OCTAVE_PROBES:
        return classify_octave(name, source, *OCTAVE_PROBES[name])
    return classify_python(source, read_source(name), PYTHON_PROBES[name])
