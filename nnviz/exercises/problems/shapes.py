"""The shapes of a network's arrays, and its parameter counts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.problems.numbers import create_constant_formula
from nnviz.exercises.variant import Formula, Givens, Question, Values, Variant
from nnviz.i18n import _
from nnviz.nn.architecture import Architecture
from nnviz.nn.layer_syntax import format_layers, parse_layers
from nnviz.nn.layers import AveragePooling, Convolution, Dense, Layer, Pooling
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.notations import get_notation
from nnviz.notation.symbols import Expression, Quantity, Symbol
from nnviz.steps.step import Line, Step, StepKey

DEFAULT_SIZES = (200, 40, 20, 5)  # only the number of layers is kept


def draw_shapes_givens(rng: Random, options: ExerciseOptions) -> Givens | None:
    """Keep the kinds of the layers and their windows, and draw every size."""
    architecture, layers = options.architecture, list[Layer]()
    for layer in architecture.layers if architecture else map(Dense, DEFAULT_SIZES[1:]):
        if isinstance(layer, Dense):
            layers.append(Dense(rng.randint(11, 60), "linear"))
        elif isinstance(layer, Convolution):
            layers.append(Convolution(rng.randint(4, 24), layer.window, "linear"))
        elif isinstance(layer, Pooling):
            layers.append(layer.with_activation("linear"))
    if isinstance(layers[-1], Dense):
        layers[-1] = Dense(rng.randint(3, 10), "linear")
    if architecture and architecture.has_feature_maps:
        side = min(architecture.input_shape[1], 32)
        input_shape = [rng.choice((2, 3)), *(side + offset for offset in rng.sample(range(12), 2))]
    else:
        input_shape = [rng.randint(61, 400)]
    givens = {"input_shape": input_shape, "layers": format_layers(layers), "m": rng.randrange(410, 1000, 10)}
    try:
        _parse_architecture(givens)
    except InputError:  # these sizes exceed a limit
        return None
    return givens


def _parse_architecture(givens: Givens) -> Architecture:
    return Architecture(
        tuple(givens["input_shape"]), tuple(parse_layers(givens["layers"], "linear")), "squared"
    )


def build_shapes_variant(givens: Givens) -> Variant:
    architecture, notation = _parse_architecture(givens), get_notation()
    given_lines: list[Line] = []
    if architecture.is_dense:
        statement = _(
            "A dense network has these numbers of units, from the inputs to the outputs. It is given "
            "@example_count examples at once. Write each shape as rows × columns."
        )
        statement += " " + (
            _("Each example is a column.") if notation.has_example_columns else _("Each example is a row.")
        )
        given_lines += [
            [" → ".join(map(str, architecture.sizes))],
            [t"{Quantity.EXAMPLE_COUNT} = {givens['m']}"],
        ]
        questions = [*_iterate_matrix_questions(architecture, givens["m"])]
    else:
        sentences = [
            _("The input is {shape}. Write each shape as channels × rows × columns.").format(
                shape=_format_shape(architecture.input_shape)
            ),
            *(_describe_layer(layer, l) for l, layer in enumerate(architecture.layers, 2)),
        ]
        statement = " ".join(sentences)
        questions = [*_iterate_map_questions(architecture)]
    counts = [_build_count_question(architecture, l) for l in architecture.sizes.matrix_shapes]
    return Variant(
        type_id="shapes",
        givens=givens,
        statement=statement,
        given_lines=given_lines,
        questions=[*questions, *counts, _build_total_question(architecture, counts)],
    )


def _get_layer_number(l: int) -> int:
    return l + get_notation().layer_offset


def _describe_layer(layer: Layer, l: int) -> str:
    if isinstance(layer, Dense):
        return _("Layer {number} is dense, with {count} units.").format(
            number=_get_layer_number(l), count=layer.unit_count
        )
    assert isinstance(layer, Convolution | Pooling)
    if isinstance(layer, Convolution):
        text = _("Layer {number} has {count} filters of {size}, with stride {stride} and padding {padding}.")
    elif isinstance(layer, AveragePooling):
        text = _("Layer {number} is average pooling of {size}, with stride {stride} and padding {padding}.")
    else:
        text = _("Layer {number} is max pooling of {size}, with stride {stride} and padding {padding}.")
    window = layer.window
    return text.format(
        number=_get_layer_number(l),
        count=getattr(layer, "filter_count", 0),
        size=_format_shape(window.size),
        stride=window.stride[0],
        padding=window.padding[0][0],
    )


def _format_shape(shape: Sequence[float]) -> str:
    return "×".join(f"{size:.0f}" for size in shape)


def _build_question(
    name: str,
    symbol: Expression,
    prompt: str,
    hint: str,
    expected: Sequence[int] | int,
    calculation: str = "",
) -> Question:
    value = np.asarray(expected, float)
    line = " = ".join(filter(None, (calculation, " × ".join(f"{size:.0f}" for size in value.flat))))
    return Question(
        name=name,
        symbol=symbol,
        prompt=prompt,
        hint=hint,
        expected=value,
        build_steps=lambda: [Step(StepKey(StepKind.WEIGHT), prompt, symbol, [[line]], hint)],
        rounding_count=0,
        is_shape=bool(value.ndim),
    )


def _with_wrong_values(question: Question, wrong_values: Mapping[str, Sequence[int]]) -> Question:
    return replace(question, mistakes={key: create_constant_formula(v) for key, v in wrong_values.items()})


def _iterate_matrix_questions(architecture: Architecture, m: int) -> Iterator[Question]:
    notation = get_notation()

    def build_question(quantity: Quantity, l: int, hint: str, shape: tuple[int, ...]) -> Question:
        prompt = _("The shape of {symbol}").format(symbol=notation.format_text(Symbol(quantity, l)))
        name = f"{notation.format_identifier(quantity, l)}_shape"
        return _build_question(name, t"shape({Symbol(quantity, l)})", prompt, hint, shape)

    for l, (unit_count, column_count) in architecture.sizes.matrix_shapes.items():
        shape = notation.split_matrix(np.empty((unit_count, column_count)))[0].shape
        other_shape = (unit_count, column_count - (not notation.has_bias_vector))
        if notation.is_source_index_first:
            hint, other_shape = _("Each column of @weight holds one unit’s weights."), other_shape[::-1]
        elif notation.has_bias_vector:
            hint = _("Each row of @weight holds one unit’s weights.")
        else:
            hint = _("Each row of @weight holds one unit’s weights, with its bias first.")
        bias_mistake = "inputs-count-bias" if notation.has_bias_vector else "bias-not-counted"
        question = build_question(Quantity.WEIGHT, l, hint, shape)
        yield _with_wrong_values(question, {"shape-transposed": shape[::-1], bias_mistake: other_shape})
    shape = notation.orient_batch(np.empty((architecture.sizes[1], m))).shape
    question = build_question(
        Quantity.WEIGHTED_INPUT, 2, _("There is one z for each unit and example."), shape
    )
    yield _with_wrong_values(question, {"shape-transposed": shape[::-1]})


def _get_map_name(l: int) -> str:
    return f"{get_notation().format_identifier(Quantity.ACTIVATION, l)}_shape"


def _iterate_map_questions(architecture: Architecture) -> Iterator[Question]:
    for l, layer in enumerate(architecture.layers, 2):
        if isinstance(layer, Convolution | Pooling):
            yield _build_map_question(architecture, layer, l)


def _build_map_question(architecture: Architecture, layer: Convolution | Pooling, l: int) -> Question:
    window, input_shape, output_shape = layer.window, *architecture.shapes[l - 2 : l]
    padding = np.sum(window.padding, axis=1)

    def create_formula(first_position: int) -> Formula:
        def compute_shape(values: Values) -> Array:
            channel_count, *size = values.get(_get_map_name(l - 1), input_shape)
            output_size = (np.array(size) + padding - window.size) // window.stride + first_position
            return np.append(
                output_shape[0] if isinstance(layer, Convolution) else channel_count, output_size
            )

        return compute_shape

    sides = [
        f"(⌊({side} + {pad} − {size})/{stride}⌋ + 1)"
        for side, pad, size, stride in zip(input_shape[1:], padding, window.size, window.stride)
    ]
    question = _build_question(
        _get_map_name(l),
        t"shape({Symbol(Quantity.ACTIVATION, l)})",
        _("The shape of the output of layer {number}").format(number=_get_layer_number(l)),
        _("Each side becomes ⌊(n + 2p − f)/s⌋ + 1. Each filter makes one channel."),
        output_shape,
        " × ".join([str(output_shape[0]), *sides]),
    )
    return replace(
        question,
        dependencies=(_get_map_name(l - 1),) * (l > 2),
        compute=create_formula(1),
        mistakes={"output-size-off-by-one": create_formula(0)},
    )


def _build_count_question(architecture: Architecture, l: int) -> Question:
    """Ask for the number of entries of Θ⁽ˡ⁾."""
    layer, input_shape, notation = architecture.layers[l - 1], architecture.shapes[l - 1], get_notation()
    unit_count, column_count = architecture.sizes.matrix_shapes[l]
    matrix_name = f"{notation.format_identifier(Quantity.WEIGHT, l)}_shape"
    source_name = matrix_name if architecture.is_dense else _get_map_name(l)
    has_source = architecture.is_dense or (l > 1 and len(input_shape) == 3)

    def compute_count(values: Values) -> Array:
        source = values[source_name] if has_source else np.array(input_shape)
        if architecture.is_dense:
            return np.asarray(source.prod() + unit_count * notation.has_bias_vector)
        input_count = (
            source[0] * math.prod(layer.window.size) if isinstance(layer, Convolution) else source.prod()
        )
        return np.asarray(unit_count * (input_count + 1.0))

    mistakes = {"bias-not-counted": create_constant_formula(unit_count * (column_count - 1))}
    if isinstance(layer, Convolution):
        mistakes["channels-not-counted"] = create_constant_formula(
            unit_count * (math.prod(layer.window.size) + 1)
        )
    number = _get_layer_number(l + 1)
    question = _build_question(
        f"parameters{number}",
        f"p_{{{number}}}",
        _("The number of parameters of layer {number}, with its biases").format(number=number),
        _("Each unit or filter has one bias besides its weights."),
        unit_count * column_count,
        f"{unit_count}·({column_count - 1} + 1)",
    )
    return replace(
        question, dependencies=(source_name,) * has_source, compute=compute_count, mistakes=mistakes
    )


def _build_total_question(architecture: Architecture, counts: Sequence[Question]) -> Question:
    names = tuple(question.name for question in counts)
    question = _build_question(
        "total",
        "p",
        _("The number of parameters of the network"),
        _("Add the counts of the layers."),
        architecture.weight_count,
        " + ".join(f"{float(count.expected):.0f}" for count in counts),
    )
    return replace(
        question, dependencies=names, compute=lambda values: np.sum([values[name] for name in names])
    )
