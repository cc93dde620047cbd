"""The activation functions g. Each is one record in `ACTIVATIONS`."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import N_

DEFAULT_LEAKY_SLOPE = 0.01

# Every function here writes into `out`, because training calls them millions of times on small arrays.
ElementwiseFunction = Callable[[Array, Array], Array]


@dataclass(frozen=True, kw_only=True)
class Activation:
    """An activation function, with everything that the steps, the menus and the exports need of it."""

    title: str
    g: ElementwiseFunction
    derivative: ElementwiseFunction  # g′(z), computed from a = g(z)
    formula: str  # g(z), in the syntax of `notation.symbols.parse_formula`
    derivative_formula: str  # g′(z), in the same syntax
    explanation: str
    numpy_code: str  # computes a from z, with one example in each column
    octave_code: str  # likewise, with one example in each row
    # Templates of the expressions g({z}) and g′, given {a}, with one example in each row.
    numpy_batch_code: tuple[str, str]
    octave_batch_code: tuple[str, str]
    torch_module: str  # a constructor call in torch.nn
    is_hidden: bool = True  # may be used in a hidden layer
    is_output: bool = False  # may be used in the output layer
    has_kink: bool = False  # g′ is discontinuous at z = 0


def sigmoid(z: Array, out: Array) -> Array:
    """1 / (1 + e⁻ᶻ)"""
    np.exp(np.negative(z, out), out)
    out += 1.0
    return np.reciprocal(out, out)


def compute_sigmoid_derivative(a: Array, out: Array) -> Array:
    """a (1 − a)"""
    np.subtract(1.0, a, out)
    out *= a
    return out


def compute_tanh_derivative(a: Array, out: Array) -> Array:
    """1 − a²"""
    np.subtract(1.0, np.square(a, out), out)
    return out


def softmax(z: Array, out: Array) -> Array:
    """eᶻ / Σ eᶻ, summed over each column"""
    np.exp(np.subtract(z, z.max(axis=0), out), out)
    out /= out.sum(axis=0)
    return out


def _create_leaky_relu(slope: float) -> Activation:
    def compute_derivative(a: Array, out: Array) -> Array:
        np.maximum(a > 0, out.dtype.type(slope), out=out)
        return out

    return Activation(
        title=N_("leaky ReLU"),
        g=lambda z, out: np.maximum(z, z * slope, out=out),
        derivative=compute_derivative,
        formula=f"max({slope:g} $weighted_input, $weighted_input)",
        derivative_formula=f"max({slope:g}, [$weighted_input > 0])",
        explanation=N_("Leaky ReLU lets a positive z through and keeps a small part of a negative one."),
        numpy_code=f"a = np.maximum(z, {slope} * z)",
        octave_code=f"a = max(z, {slope} * z);",
        numpy_batch_code=(f"np.maximum({{z}}, {slope} * {{z}})", f"np.where({{a}} > 0, 1, {slope})"),
        octave_batch_code=(f"max({{z}}, {slope} * {{z}})", f"max({{a}} > 0, {slope})"),
        torch_module=f"LeakyReLU({slope})",
        has_kink=True,
    )


def get_leaky_slope(name: str) -> float | None:
    """Return the slope, between 0 and 1, that `name` gives as in "leaky-relu:0.2"; None for other names."""
    match = re.fullmatch(r"leaky-relu(?::(0?\.\d*[1-9]\d*|[1-9](?:\.\d+)?e-0?[1-9]))?", name)
    return match and float(match[1] or DEFAULT_LEAKY_SLOPE)


class _ActivationRegistry(dict[str, Activation]):
    """Also has a leaky ReLU for every slope."""

    def __missing__(self, name: str) -> Activation:
        if (slope := get_leaky_slope(name)) is None:
            raise KeyError(name)
        return _create_leaky_relu(slope)


ACTIVATIONS = _ActivationRegistry({
    "sigmoid": Activation(
        title="sigmoid",
        g=sigmoid,
        derivative=compute_sigmoid_derivative,
        formula=r"\frac{1}{1 + e^{−$weighted_input}}",
        derivative_formula="$activation (1 − $activation)",
        explanation=N_("The sigmoid squeezes any z into the range from 0 to 1."),
        numpy_code="a = 1 / (1 + np.exp(-z))",
        octave_code="a = 1 ./ (1 + exp(-z));",
        numpy_batch_code=("1 / (1 + np.exp(-{z}))", "{a} * (1 - {a})"),
        octave_batch_code=("1 ./ (1 + exp(-{z}))", "{a} .* (1 - {a})"),
        torch_module="Sigmoid()",
        is_output=True,
    ),
    "tanh": Activation(
        title="tanh",
        g=np.tanh,
        derivative=compute_tanh_derivative,
        formula="tanh $weighted_input",
        derivative_formula="1 − $activation^{2}",
        explanation=N_("tanh squeezes any z into the range from −1 to 1."),
        numpy_code="a = np.tanh(z)",
        octave_code="a = tanh(z);",
        numpy_batch_code=("np.tanh({z})", "1 - {a} ** 2"),
        octave_batch_code=("tanh({z})", "1 - {a} .^ 2"),
        torch_module="Tanh()",
    ),
    "relu": Activation(
        title="ReLU",
        g=lambda z, out: np.maximum(z, 0.0, out=out),
        derivative=lambda a, out: np.greater(a, 0.0, out),
        formula="max(0, $weighted_input)",
        derivative_formula="[$weighted_input > 0]",
        explanation=N_("ReLU lets a positive z through and turns a negative one into 0."),
        numpy_code="a = np.maximum(z, 0)",
        octave_code="a = max(z, 0);",
        numpy_batch_code=("np.maximum({z}, 0)", "1.0 * ({a} > 0)"),
        octave_batch_code=("max({z}, 0)", "double({a} > 0)"),
        torch_module="ReLU()",
        has_kink=True,
    ),
    "leaky-relu": _create_leaky_relu(DEFAULT_LEAKY_SLOPE),
    "softmax": Activation(
        title="softmax",
        g=softmax,
        derivative=compute_sigmoid_derivative,  # only the Jacobian's diagonal, ∂aₖ/∂zₖ
        formula=r"\frac{exp $weighted_input}{Σ_{k} exp $weighted_input_{k}}",
        derivative_formula="$activation (1 − $activation)",
        explanation=N_("Softmax turns the outputs into chances that add up to 1."),
        numpy_code="a = np.exp(z - z.max(axis=0))\na /= a.sum(axis=0)  # softmax",
        octave_code="a = exp(z - max(z, [], 2));\na = a ./ sum(a, 2);",
        # The caller divides each row by its sum.
        numpy_batch_code=("np.exp({z} - {z}.max(1, keepdims=True))", "{a} * (1 - {a})"),
        octave_batch_code=("exp({z} - max({z}, [], 2))", "{a} .* (1 - {a})"),
        torch_module="Softmax(dim=1)",
        is_hidden=False,
        is_output=True,
    ),
    "linear": Activation(
        title=N_("linear"),
        g=np.positive,
        derivative=lambda a, out: np.power(a, 0.0, out),
        formula="$weighted_input",
        derivative_formula="1",
        explanation=N_("A linear unit passes z on as it is."),
        numpy_code="a = z",
        octave_code="a = z;",
        numpy_batch_code=("{z}", "np.ones_like({a})"),
        octave_batch_code=("{z}", "ones(size({a}))"),
        torch_module="Identity()",
        is_output=True,
    ),
})  # fmt: skip
HIDDEN_ACTIVATIONS = tuple(name for name, activation in ACTIVATIONS.items() if activation.is_hidden)
OUTPUT_ACTIVATIONS = tuple(name for name, activation in ACTIVATIONS.items() if activation.is_output)
