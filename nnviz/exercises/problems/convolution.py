"""Convolve a small image with one kernel, apply ReLU, and pool the result."""

from random import Random

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nnviz.arrays import Array
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.problems.numbers import build_given_line, build_item, create_constant_formula
from nnviz.exercises.variant import Formula, Givens, Question, Values, Variant
from nnviz.i18n import _
from nnviz.nn.architecture import Architecture
from nnviz.nn.layers import AveragePooling, Convolution, MaxPooling, Pooling, Window
from nnviz.nn.network import Network
from nnviz.nn.propagation import Propagation
from nnviz.nn.step_kinds import StepKind
from nnviz.steps.step import FormulaItem, Line, Step, StepKey, Value, build_product_sum

IMAGE_SIZE, KERNEL_SIZE, POOL_SIZE = 5, 2, 2
MAP_SIZE = IMAGE_SIZE - KERNEL_SIZE + 1
_POOL_WINDOW = Window.create_square(POOL_SIZE, stride=POOL_SIZE)
_NEGATIVE_COUNTS = range(5, 9)  # of the entries of z


def draw_convolution_givens(rng: Random, _options: ExerciseOptions) -> Givens | None:
    image = np.reshape(rng.choices(range(4), k=IMAGE_SIZE**2), (IMAGE_SIZE, IMAGE_SIZE))
    weights = [*rng.sample((1, 2, 3), 2), *rng.sample((-1, -2, -3), 2)]
    kernel, bias = (
        np.reshape(rng.sample(weights, len(weights)), (KERNEL_SIZE, -1)),
        rng.choice((-2, -1, 1, 2)),
    )
    propagation = _compute_forward_pass(image, kernel, bias, MaxPooling(_POOL_WINDOW))
    if np.count_nonzero(propagation.z[2] < 0) not in _NEGATIVE_COUNTS or propagation.z[3].min() <= 0:
        return None
    return {"image": image.tolist(), "kernel": kernel.tolist(), "bias": bias}


def _compute_forward_pass(image: Array, kernel: Array, bias: float, pooling: Pooling) -> Propagation:
    layers = (Convolution(1, Window.create_square(KERNEL_SIZE), "relu"), pooling)
    architecture = Architecture((1, IMAGE_SIZE, IMAGE_SIZE), layers, "squared")
    network = Network.from_architecture(architecture, [np.append(bias, kernel)[None]])
    return network.propagate(image.reshape(1, -1))


def build_convolution_variant(givens: Givens) -> Variant:
    image, kernel = np.array(givens["image"], float), np.array(givens["kernel"], float)
    bias, max_pooling = float(givens["bias"]), MaxPooling(_POOL_WINDOW)
    propagation = _compute_forward_pass(image, kernel, bias, max_pooling)
    z, a = (values[2].reshape(MAP_SIZE, -1) for values in (propagation.z, propagation.a_without_bias))
    flipped_z = _compute_forward_pass(image, kernel[::-1, ::-1], bias, max_pooling).z[2].reshape(z.shape)
    averages = _compute_forward_pass(image, kernel, bias, AveragePooling(_POOL_WINDOW)).z[3]
    activation_step = Step(
        StepKey(StepKind.ACTIVATION, 2),
        _("Activate"),
        "A = max(0, Z)",
        [["max(0, ", build_item("Z", z), ") = ", build_item("A", a)]],
        "",
    )
    return Variant(
        type_id="convolution",
        givens=givens,
        statement=_(
            "Slide the kernel K over the image X, with stride 1 and no padding, and add the bias b. Apply "
            "ReLU. Then pool the result in both ways, with 2×2 windows and stride 2."
        ),
        given_lines=[
            build_given_line(build_item("X", image), build_item("K", kernel), build_item("b", bias)),
            ["Z_{r,c} = b + Σ_{i,j} K_{i,j} X_{r+i−1,c+j−1}"],
        ],
        questions=[
            Question(
                name="Z",
                symbol="Z",
                prompt=_("The feature map before ReLU"),
                hint=_("At each position, multiply the kernel by the pixels under it, add up, and add b."),
                expected=z,
                build_steps=lambda: [_build_convolution_step(image, kernel, bias, z)],
                mistakes={
                    "bias-omitted": create_constant_formula(z - bias),
                    "kernel-flipped": create_constant_formula(flipped_z),
                },
                rounding_count=0,
            ),
            Question(
                name="A",
                symbol="A",
                prompt=_("The feature map after ReLU"),
                hint=_("Replace each negative value by 0."),
                expected=a,
                build_steps=lambda: [activation_step],
                dependencies=("Z",),
                compute=lambda values: np.maximum(values["Z"], 0.0),
                mistakes={"activation-omitted": lambda values: values["Z"]},
                rounding_count=0,
            ),
            _build_pooling_question(a, propagation.z[3], is_max=True),
            _build_pooling_question(a, averages, is_max=False),
        ],
    )


def _build_convolution_step(image: Array, kernel: Array, bias: float, z: Array) -> Step:
    def build_entry_line(column: int) -> list[FormulaItem]:
        pixels, weights = image[:KERNEL_SIZE, column : column + KERNEL_SIZE].ravel(), kernel.ravel()
        terms = build_product_sum(weights * pixels, lambda k: (Value(weights[k], "K"), Value(pixels[k], "X")))
        bias_item = Value(bias, "b", needs_parentheses=True)
        return [f"Z_{{1,{column + 1}}} = ", *terms, " + ", bias_item, " = ", Value(z[0, column], "Z")]

    lines: list[Line] = [build_entry_line(0), build_entry_line(1), build_given_line(build_item("Z", z))]
    formula = "Z_{r,c} = b + Σ_{i,j} K_{i,j} X_{r+i−1,c+j−1}"
    return Step(StepKey(StepKind.WEIGHTED_INPUT, 2), _("Weigh and add"), formula, lines, "")


def _create_pooling_formula(*, is_max: bool, stride: int = POOL_SIZE, source: str = "A") -> Formula:
    def compute_pooling(values: Values) -> Array:
        windows: Array = sliding_window_view(values[source], (POOL_SIZE, POOL_SIZE))[::stride, ::stride]
        windows = windows[: MAP_SIZE // POOL_SIZE, : MAP_SIZE // POOL_SIZE]
        return np.asarray(windows.max(axis=(2, 3)) if is_max else windows.mean(axis=(2, 3)))

    return compute_pooling


def _build_pooling_question(a: Array, pooled: Array, *, is_max: bool) -> Question:
    symbol, operation = ("P_{max}", "max") if is_max else ("P_{avg}", "mean")
    prompt = _("The result of max pooling") if is_max else _("The result of average pooling")
    expected = pooled.reshape(MAP_SIZE // POOL_SIZE, -1)
    lines: list[Line] = [
        [
            f"{operation} ",
            build_item("A", a[:POOL_SIZE, :POOL_SIZE]),
            " = ",
            build_item(symbol, expected[0, 0]),
        ],
        build_given_line(build_item(symbol, expected)),
    ]
    mistakes = {
        "pooling-swapped": _create_pooling_formula(is_max=not is_max),
        "pooling-stride-one": _create_pooling_formula(is_max=is_max, stride=1),
    }
    if not is_max:
        mistakes["activation-omitted"] = _create_pooling_formula(is_max=False, source="Z")
    return Question(
        name="P_max" if is_max else "P_avg",
        symbol=symbol,
        prompt=prompt,
        hint=_("Split A into four 2×2 windows, and reduce each to one number."),
        expected=expected,
        build_steps=lambda: [Step(StepKey(StepKind.WEIGHTED_INPUT, 3), prompt, symbol, lines, "")],
        dependencies=("A",),
        compute=_create_pooling_formula(is_max=is_max),
        mistakes=mistakes,
        rounding_count=0,
        aliases=("max_pool",) if is_max else ("avg_pool", "average_pool"),
    )
