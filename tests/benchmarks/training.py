"""Single-thread training time against scikit-learn and PyTorch.

The per-iteration comparison uses the same network, data, optimizer and precision in each library.
"""

import warnings
from functools import partial
from itertools import pairwise

import numpy as np
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import nnviz
from nnviz.nn.objective import MAX_BLOCK_ROWS
from tests.benchmarks.timing import measure_seconds, print_table_header, print_table_row
from tests.support.cases import get_training_kwargs

try:
    import torch
except ImportError:
    torch = None

REPEAT_COUNT = 7


def create_nnviz_run(sizes, X, Y, batch_size, iterations):
    precision = "single" if X.dtype == np.float32 else "double"
    settings = {"alpha": 0.1, "iterations": iterations, "batch_size": batch_size, "until_converged": False}
    return partial(nnviz.train, nnviz.Network.random(sizes), X, Y, precision=precision, **settings)


def create_sklearn_run(sizes, X, Y, batch_size, iterations):
    model = MLPClassifier(
        sizes[1:-1],
        "logistic",
        solver="sgd",
        alpha=0,
        batch_size=batch_size or len(X),
        learning_rate_init=0.1,
        momentum=0,
        shuffle=bool(batch_size),
        max_iter=iterations,
        n_iter_no_change=iterations,
        random_state=0,
    )
    return partial(model.fit, X, Y.squeeze().astype(int))


def create_pytorch_run(sizes, X, Y, batch_size, iterations):
    X, Y = torch.from_numpy(X), torch.from_numpy(Y)
    layers = [
        module
        for pair in pairwise(sizes)
        for module in (torch.nn.Linear(*pair, dtype=X.dtype), torch.nn.Sigmoid())
    ]
    model, cost = torch.nn.Sequential(*layers[:-1]), torch.nn.BCEWithLogitsLoss()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)

    def run_iterations():
        for _ in range(iterations):
            for rows in torch.randperm(len(X)).split(batch_size) if batch_size else [slice(None)]:
                optimizer.zero_grad()
                J = cost(model(X[rows]), Y[rows])
                J.backward()
                optimizer.step()
            J.item()

    return run_iterations


def create_matmul_run(sizes, X, Y, batch_size, iterations):
    """Return a function that runs only the five matrix products per iteration of one hidden layer."""
    n, s, K = sizes
    theta1, theta2 = np.ones((s, n + 1), X.dtype), np.ones((K, s + 1), X.dtype)
    inputs = np.column_stack([X[:, 0], X])
    blocks = [
        (x.T, *(np.ones((rows, len(x)), X.dtype) for rows in (s + 1, s, K)))
        for x in np.split(inputs, range(MAX_BLOCK_ROWS, len(X), MAX_BLOCK_ROWS))
    ]

    def run_iterations():
        for _ in range(iterations):
            for x, a, hidden, output in blocks:
                theta1.dot(x), theta2.dot(a), theta2.T.dot(output), hidden.dot(x.T), output.dot(a.T)

    return run_iterations


def measure_min_times(runs):
    """Return the minimum duration (s) of each of `runs`, interleaved so that load affects all equally."""
    return np.min([[measure_seconds(run) for run in runs] for _ in range(REPEAT_COUNT)], axis=0)


def measure_iteration_time():
    xnor, spiral, digits = (nnviz.load(name).data for name in ("xnor", "spiral", "digits"))
    print_table_header(
        "µs per pass", "nnviz", "scikit-learn", "PyTorch", "Against the faster", "In matrix products"
    )
    for name, sizes, data, dtype, batch_size, iterations in (
        ("2-2-1, 4 examples", [2, 2, 1], xnor, float, None, 1000),
        ("2-8-8-1, 500 points", [2, 8, 8, 1], spiral, float, None, 400),
        ("the same, batches of 10", [2, 8, 8, 1], spiral, float, 10, 20),
        ("400-25-10, 5,000 digits", [400, 25, 10], digits, float, None, 50),
        ("the same, single precision", [400, 25, 10], digits, np.float32, None, 50),
    ):
        arguments = (sizes, data.get_inputs().astype(dtype), data.Y.astype(dtype), batch_size, iterations)
        factories = [
            create_nnviz_run,
            create_sklearn_run,
            *[create_pytorch_run] * bool(torch),
            *[create_matmul_run] * (data is digits),
        ]
        times = dict(
            zip(
                factories,
                1e6 * measure_min_times([factory(*arguments) for factory in factories]) / iterations,
            )
        )
        best_baseline_time = min(times[create_sklearn_run], times.get(create_pytorch_run, np.inf))
        matmul_fraction = (
            f"{times[create_matmul_run] / times[create_nnviz_run]:.0%}" if create_matmul_run in times else ""
        )
        cells = (
            f"{times[library]:,.0f}" if library in times else "–"
            for library in (create_nnviz_run, create_sklearn_run, create_pytorch_run)
        )
        print_table_row(name, *cells, f"{best_baseline_time / times[create_nnviz_run]:.1f}×", matmul_fraction)


def measure_time_to_accuracy():
    """Print each library's time to 95% training accuracy.

    The required iteration count is determined first, so the timed runs exclude scoring.
    """
    project = nnviz.load("digits")
    X, y = (
        project.data.get_inputs(project.data.train_rows),
        project.data.class_indices[project.data.train_rows],
    )

    def find_nnviz_run(seed):
        initial_project, settings = project.reinitialize_weights(seed=seed), get_training_kwargs(project)
        runs = (
            partial(nnviz.train, initial_project.network, X, y, **settings | {"iterations": k})
            for k in range(1, 99)
        )
        return next(run for run in runs if (run().network.predict(X).argmax(axis=1) == y).mean() >= 0.95)

    def find_sklearn_run(seed, inputs=X, **options):
        model = MLPClassifier(random_state=seed, **options)
        iterations = (
            k
            for k in range(1, 201)
            if model.partial_fit(inputs, y, classes=range(10)).score(inputs, y) >= 0.95
        )
        return partial(
            MLPClassifier(random_state=seed, max_iter=next(iterations, 200), **options).fit, inputs, y
        )

    def measure_median_ms(factory):
        return 1000 * np.median(
            [min(measure_seconds(run) for _ in range(3)) for run in map(factory, range(3))]
        )

    architecture_options = {"hidden_layer_sizes": [25], "activation": "logistic"}
    inputs = X.astype(project.settings.select_dtype(project.network.weights))
    tuned_times = {
        (alpha, batch_size): measure_median_ms(
            partial(
                find_sklearn_run,
                inputs=inputs,
                learning_rate_init=alpha,
                batch_size=batch_size,
                **architecture_options,
            )
        )
        for alpha in (0.01, 0.03, 0.1)
        for batch_size in (100, 200, 500)
    }
    nnviz_ms, (alpha, batch_size) = measure_median_ms(find_nnviz_run), min(tuned_times, key=tuned_times.get)
    print_table_header("To 95% of the digits’ training rows", "ms", "nnviz is faster by")
    print_table_row("nnviz, the preset’s defaults", f"{nnviz_ms:,.0f}", "")
    for name, sklearn_ms in (
        (
            "scikit-learn’s defaults, on the same 400-25-10",
            measure_median_ms(partial(find_sklearn_run, **architecture_options)),
        ),
        ("scikit-learn’s defaults, with its own 100 ReLU units", measure_median_ms(find_sklearn_run)),
        (
            f"scikit-learn’s best Adam of nine (α = {alpha}, batches of {batch_size})",
            tuned_times[alpha, batch_size],
        ),
    ):
        print_table_row(name, f"{sklearn_ms:,.0f}", f"{sklearn_ms / nnviz_ms:.1f}×")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if torch:
        torch.set_num_threads(1)
    with threadpool_limits(1):
        measure_iteration_time()
        measure_time_to_accuracy()
