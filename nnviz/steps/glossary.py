"""The symbols of the notation, each with its meaning, its value and the objects that it denotes."""

from collections.abc import Callable
from typing import NamedTuple

from nnviz.i18n import _
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number_markup
from nnviz.notation.symbols import Expression, Quantity, Symbol
from nnviz.project.evaluation import Evaluation
from nnviz.project.glossary_keys import GLOSSARY_KEYS
from nnviz.steps.step import Trace, order_factors


class GlossaryEntry(NamedTuple):
    symbol: Expression
    meaning: str
    value: str  # markup; empty if the symbol has no short value
    includes_unit: Callable[[Unit], bool] = lambda unit: False
    includes_weight: Callable[[Weight], bool] = lambda weight: False


def get_example_weight(trace: Trace, element: Unit | Weight | None) -> Weight:
    """Return the weight whose indices the entries use: `element`, one into it, or else Θ⁽¹⁾₂₁ or Θ⁽¹⁾₁₁."""
    if isinstance(element, Weight):
        return element
    if element and element.l > 1 and element.j:
        return Weight(element.l - 1, element.j, 1)
    return Weight(1, min(2, trace.project.network.sizes[1]), 1)


def build_glossary(
    trace: Trace, evaluation: Evaluation | None, element: Unit | Weight | None = None
) -> dict[str, GlossaryEntry]:
    """Return an entry for each of GLOSSARY_KEYS. Indexed symbols refer to the selected `element`."""
    project, L, weight = trace.project, trace.L, get_example_weight(trace, element)
    sizes, settings, source_layer = project.network.sizes, project.settings, weight.l
    l, j = source_layer + 1, weight.j
    notation, m = get_notation(), project.data.m
    offset = notation.layer_offset
    numbers = {"l": l + offset, "j": j, "i": weight.i, "source": source_layer + offset}
    is_separate_bias = notation.has_bias_vector and weight.i == 0

    def format_shape(unit_count: int, source_count: int = 1) -> str:
        return "{} × {}".format(*order_factors(unit_count, source_count))

    def format_value(value: float | None) -> str:
        return "" if value is None else format_number_markup(float(value), 4 if abs(value) > 0.99 else 3)

    def is_output(unit: Unit) -> bool:
        return unit.l == L

    def is_example_unit(unit: Unit) -> bool:
        return unit == (l, j)

    def is_incoming(other: Weight) -> bool:
        return other[:2] == weight[:2]

    def is_in_matrix(other: Weight) -> bool:
        return other.l == source_layer and other.i >= notation.first_unit_index

    has_target, is_scalar = trace.y is not None, sizes[-1] == 1
    matrix_shape = format_shape(sizes[l - 1], sizes[l - 2] + 1 - notation.first_unit_index)
    output_shape = format_shape(sizes[-1])
    bias_entry = GlossaryEntry(
        Symbol(Quantity.ACTIVATION, source_layer, 0),
        _("the bias unit of layer {source}").format(**numbers),
        "1",
        lambda unit: unit == (source_layer, 0),
    )
    if notation.has_bias_vector:
        bias_entry = GlossaryEntry(
            Symbol(Quantity.BIAS, source_layer),
            _("the biases of layer {l}").format(**numbers),
            format_shape(sizes[l - 1]),
            includes_weight=lambda other: other.l == source_layer and other.i == 0,
        )
    entries = (
        GlossaryEntry(
            Quantity.INPUT, _("the inputs"), format_shape(sizes[0]), lambda unit: unit.l == 1 and unit.j > 0
        ),
        bias_entry,
        GlossaryEntry(
            "layers" if notation.letters[Quantity.COST] == "L" else "L",
            _("layers, without the input") if offset else _("the number of layers"),
            str(L + offset),
            lambda unit: unit.l + offset > 0,
        ),
        GlossaryEntry(
            f"n^{{[{l + offset}]}}" if notation.layer_format == "^{[#]}" else f"s_{{{l + offset}}}",
            (
                _("units in layer {l}")
                if notation.has_bias_vector
                else _("units in layer {l}, without the bias")
            ).format(**numbers),
            str(sizes[l - 1]),
            lambda unit: unit.l == l and unit.j > 0,
        ),
        GlossaryEntry(
            Symbol(Quantity.WEIGHT, source_layer),
            _("weights from layer {source} to {l}").format(**numbers),
            matrix_shape,
            includes_weight=is_in_matrix,
        ),
        GlossaryEntry(
            Symbol(Quantity.WEIGHT, *weight),
            (_("bias of unit {j}") if is_separate_bias else _("weight to unit {j} from unit {i}")).format(
                **numbers
            ),
            format_value(project.network[weight]),
            lambda unit: unit in ((l, j), (source_layer, weight.i)),
            lambda other: other == weight,
        ),
        GlossaryEntry(
            Symbol(Quantity.WEIGHTED_INPUT, l, j),
            _("weighted sum into unit {j}").format(**numbers),
            format_value(trace.z[l][j - 1, 0]),
            is_example_unit,
            is_incoming,
        ),
        GlossaryEntry(
            Quantity.ACTIVATION_FUNCTION,
            _("the activation function"),
            "",
            lambda unit: unit.l > 1 and unit.j > 0,
        ),
        GlossaryEntry(
            Symbol(Quantity.ACTIVATION, l, j),
            _("activation of unit {j} in layer {l}").format(**numbers),
            format_value(trace.get_activations(l)[j - 1, 0]),
            is_example_unit,
        ),
        GlossaryEntry(
            Quantity.HYPOTHESIS,
            _("the network’s output"),
            format_value(trace.h[0, 0]) if is_scalar else output_shape,
            is_output,
        ),
        GlossaryEntry(
            Quantity.TARGET,
            _("the target for the output"),
            "" if trace.y is None else format_value(trace.y[0, 0]) if is_scalar else output_shape,
            is_output,
        ),
        GlossaryEntry(
            Quantity.EXAMPLE_COUNT,
            _("the number of training examples"),
            str(m),
            lambda unit: unit.l in (1, L) and unit.j > 0,
        ),
        GlossaryEntry(
            Quantity.COST,
            _("the cost, over all examples"),
            format_value(evaluation.J if evaluation else None),
            is_output,
        ),
        GlossaryEntry(
            Symbol(Quantity.ERROR, l, j),
            _("error of unit {j} in layer {l}").format(**numbers),
            format_value(trace.get_errors(l)[j - 1, 0] if has_target else None),
            is_example_unit,
        ),
        GlossaryEntry(
            Symbol(Quantity.GRADIENT, source_layer),
            _("the slope of @cost for each weight"),
            matrix_shape,
            includes_weight=is_in_matrix,
        ),
        GlossaryEntry(
            Quantity.LEARNING_RATE,
            _("the learning rate"),
            format_value(settings.alpha * notation.get_scale(Quantity.LEARNING_RATE, m, settings)),
            includes_weight=lambda other: other not in project.locks,
        ),
        GlossaryEntry(
            Quantity.REGULARIZATION,
            _("penalty on all but the biases"),
            format_value(settings.lam * notation.get_scale(Quantity.REGULARIZATION, m)),
            includes_weight=lambda other: other.i > 0,
        ),
    )
    return dict(zip(GLOSSARY_KEYS, entries, strict=True))
