"""The values that a correct implementation of a network may compute on the way to J and the gradient."""

from collections.abc import Iterator

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.check import Reference
from nnviz.code_check.probe import PROBE_LEARNING_RATE, Probe, Structure, add_ones_column
from nnviz.code_check.report import Mismatch, QuantityKind
from nnviz.i18n import _


def describe_layer(l: int, depth: int) -> str:
    """Name the layer that weight matrix `l` leads to. The courses number it differently."""
    return _("the output layer") if l == depth else _("hidden layer {number}").format(number=l)


def create_gradient_reference(value: Array, key: str, depth: int) -> Reference:
    text = (
        _("the gradient of the weights of {layer}")
        if key[0] == "W"
        else _("the gradient of the biases of {layer}")
    )
    l = int(key[1:])
    return Reference(value, text.format(layer=describe_layer(l, depth)), QuantityKind.GRADIENT, l)


def list_network_references(
    probe: Probe, structure: Structure, factors: tuple[float, float], has_bias_column: bool
) -> Iterator[Reference]:
    """Yield the quantities in the order of computation. `factors` multiply the data term and ΣW²/2m."""
    solution, depth, Y, m = probe.compute_solution(structure), len(probe.thetas), probe.Y, probe.m
    z, h = solution.layers[-1].z, solution.layers[-1].a
    weights = [theta[:, 1:] for theta in probe.thetas]
    intermediates: list[Array] = [probe.X, Y, 1 - Y, Y.argmax(axis=1), Y.argmax(axis=1) + 1]
    for l, layer in enumerate(solution.layers, 1):
        name = describe_layer(l, depth)
        yield Reference(layer.z, _("the weighted input of {layer}").format(layer=name), QuantityKind.Z, l + 1)
        text = _("the activation of {layer}").format(layer=name)
        yield Reference(layer.a, text, QuantityKind.ACTIVATION, l + 1)
        intermediates += [layer.inputs, layer.slopes, 1 - layer.a]
        intermediates += [np.exp(-layer.z), add_ones_column(layer.z), layer.z > 0, layer.z <= 0]
    squares = [(W**2).sum() for W in weights]
    cost = factors[0] * solution.cost + factors[1] * sum(squares) / (2 * m)
    yield Reference(np.array(cost), _("the cost"), QuantityKind.COST)
    parts: list[list[Array]] = []  # of each layer, for code that keeps its matrices in a list
    for l, layer in reversed(list(enumerate(solution.layers, 1))):
        name, theta = describe_layer(l, depth), probe.thetas[l - 1]
        text = _("the derivative of the cost by the activation of {layer}").format(layer=name)
        yield Reference(layer.activation_gradient, text)
        text = _("the error term of {layer}").format(layer=name)
        yield Reference(layer.delta, text, QuantityKind.DELTA, l + 1)
        penalized = theta * (np.arange(theta.shape[1]) > 0)
        gradient = factors[0] * layer.gradient + factors[1] / m * penalized
        yield create_gradient_reference(gradient if has_bias_column else gradient[:, 1:], f"W{l}", depth)
        if not has_bias_column:
            yield create_gradient_reference(gradient[:, 0], f"b{l}", depth)
        updated = theta - PROBE_LEARNING_RATE * gradient
        matrices = (theta, penalized, theta**2, layer.gradient, gradient, updated)
        parts.insert(0, [part for matrix in matrices for part in (matrix, matrix[:, 1:], matrix[:, 0])])
        intermediates += parts[0]
        backpropagated = layer.delta @ theta
        intermediates += [backpropagated, backpropagated[:, 1:]]
        if l > 1:
            intermediates.append(backpropagated * layer.inputs * (1 - layer.inputs))
    intermediates += [np.concatenate([array.ravel() for array in arrays]) for arrays in zip(*parts)]
    for scores in (z, z - z.max(axis=1, keepdims=True), z - z.max()):
        intermediates += [scores, np.exp(scores), np.exp(scores).sum(axis=1)]
    positive, negative = Y * np.log(h), (1 - Y) * np.log(1 - h)
    intermediates += [h - Y, (h - Y) ** 2, np.log(h), np.log(1 - h), positive, negative, (Y * h).sum(axis=1)]
    intermediates += [solution.costs, solution.costs.sum(axis=1), solution.costs.sum(axis=0)]
    numbers = [
        solution.cost,
        positive.sum(),
        negative.sum(),
        *solution.costs.sum(axis=1),
        sum(squares),
        *squares,
    ]
    numbers += [factors[1] * square for square in (sum(squares), *squares)]
    numbers += [
        factors[0] * solution.cost + factors[1] * square / (2 * m) for square in np.cumsum(squares[::-1])
    ]
    yield from (Reference(np.asarray(value, float)) for value in (*intermediates, *numbers))


def create_mismatch(
    probe: Probe, structure: Structure, reference: Reference, actual: Array, expected: Array
) -> Mismatch | None:
    """`actual` and `expected` are shaped like `reference.value`."""
    if reference.kind is None:
        return None
    example = 0
    if reference.kind is QuantityKind.GRADIENT:
        gradient = probe.compute_solution(structure).layers[reference.layer - 1].gradient
        columns = 0 if actual.ndim == 1 else slice(-actual.shape[1], None)
        actual_matrix, expected_matrix = gradient.copy(), gradient.copy()
        actual_matrix[:, columns], expected_matrix[:, columns] = actual, expected
        actual, expected = actual_matrix, expected_matrix
    elif reference.kind is not QuantityKind.COST:
        example = int(np.nan_to_num(np.abs(actual - expected), nan=np.inf).max(axis=1).argmax())
    network = (probe.thetas, probe.X, probe.Y, probe.lam, *structure)
    return Mismatch(reference.kind, reference.layer, actual, expected, example, *network)
