"""The five notations, and the active one. Like the language, it is global to the process."""

from collections.abc import Iterator
from contextlib import contextmanager

from nnviz.i18n import N_, set_symbols
from nnviz.notation.notation import Notation
from nnviz.notation.symbols import Quantity

__all__ = ["NOTATIONS", "THETA", "Notation", "get_notation", "set_notation", "use_notation"]


def _by_quantity(**names: str) -> dict[Quantity, str]:
    return {Quantity[key.upper()]: name for key, name in names.items()}


# fmt: off
THETA = Notation(
    id="theta",
    title=N_("Machine Learning (Ng, 2011)"),
    letters=_by_quantity(
        weight="Θ", accumulator="Δ", gradient="D", bias="Θ", bias_accumulator="Δ", bias_gradient="D",
        weighted_input="z", activation="a", error="δ", input="x", target="y", output="h",
        hypothesis="h_{Θ}(x)", activation_function="g", cost="J", example_cost="cost", example_count="m",
        learning_rate="α", regularization="λ", parameters="Θ", activation_gradient="∂cost/∂a",
    ),
    identifiers=_by_quantity(
        weight="Theta", accumulator="Delta", gradient="D", bias="Theta", bias_accumulator="Delta",
        bias_gradient="D", weighted_input="z", activation="a", error="delta", input="X", target="Y",
        output="h", hypothesis="h", activation_function="g", cost="J", example_cost="cost",
        example_count="m", learning_rate="alpha", regularization="lambda", parameters="Theta",
        activation_gradient="da",
    ),
)
MLS = Notation(
    id="mls",
    title=N_("Machine Learning Specialization"),
    letters=THETA.letters | _by_quantity(
        weight="W", accumulator="Σ∂L/∂W", gradient="∂J/∂W", bias="b", bias_accumulator="Σ∂L/∂b",
        bias_gradient="∂J/∂b", error="∂L/∂z", output="f", hypothesis="f_{w,b}(x)", example_cost="L",
        parameters="W, b", activation_gradient="∂L/∂a",
    ),
    identifiers=THETA.identifiers | _by_quantity(
        weight="W", accumulator="sum_dW", gradient="dJ_dW", bias="b", bias_accumulator="sum_db",
        bias_gradient="dJ_db", weighted_input="Z", activation="A", error="dL_dZ", output="f_wb",
        hypothesis="f_wb", example_cost="loss", regularization="lambda_", parameters="parameters",
        activation_gradient="dL_dA",
    ),
    layer_offset=-1, layer_format="^{[#]}", has_bias_vector=True, is_source_index_first=True,
)
DLS = Notation(
    id="dls",
    title=N_("Deep Learning Specialization"),
    letters=THETA.letters | _by_quantity(
        weight="W", accumulator="ΣdW", gradient="dW", bias="b", bias_accumulator="Σdb", bias_gradient="db",
        error="dZ", output="ŷ", hypothesis="ŷ", example_cost="ℒ", parameters="W, b", activation_gradient="dA",
    ),
    identifiers=THETA.identifiers | _by_quantity(
        weight="W", accumulator="sum_dW", gradient="dW", bias="b", bias_accumulator="sum_db",
        bias_gradient="db", weighted_input="Z", activation="A", error="dZ", output="AL", hypothesis="AL",
        cost="cost", example_cost="loss", learning_rate="learning_rate", regularization="lambd",
        parameters="parameters", activation_gradient="dA",
    ),
    array_letters=_by_quantity(weighted_input="Z", activation="A"),
    layer_offset=-1, layer_format="^{[#]}", has_bias_vector=True, has_example_columns=True,
    momentum_form="average", check_ratio="sum_of_norms", check_epsilon=1e-7,
    check_threshold=2e-7,
)
CS231N = Notation(
    id="cs231n",
    title=N_("Stanford CS231n"),
    letters=DLS.letters | _by_quantity(
        error="dz", output="p", hypothesis="p", activation_function="f", cost="L", example_cost="L_{i}",
        example_count="N", regularization="reg", activation_gradient="da",
    ),
    identifiers=DLS.identifiers | _by_quantity(
        weighted_input="z", activation="a", error="dz", output="probs", hypothesis="probs",
        activation_function="f", cost="loss", example_cost="losses", example_count="N", regularization="reg",
        parameters="params", activation_gradient="da",
    ),
    output_aliases=_by_quantity(weighted_input="scores", error="dscores"),
    layer_offset=-1, layer_format="#", has_input_layer=False, has_bias_vector=True,
    is_source_index_first=True, is_error_averaged=True, is_penalty_averaged=False,
    momentum_form="step", check_ratio="max_entry", check_epsilon=1e-5, check_threshold=1e-7,
)
NIELSEN = Notation(
    id="nielsen",
    title=N_("Neural Networks and Deep Learning (Nielsen)"),
    letters=THETA.letters | _by_quantity(
        weight="w", accumulator="∇w", gradient="∂C/∂w", bias="b", bias_accumulator="∇b",
        bias_gradient="∂C/∂b", output="a^{L}", hypothesis="a^{L}", activation_function="σ", cost="C",
        example_cost="C_{x}", example_count="n", learning_rate="η", parameters="w, b",
        activation_gradient="∂C_{x}/∂a",
    ),
    identifiers=THETA.identifiers | _by_quantity(
        weight="w", accumulator="sum_nabla_w", gradient="nabla_w", bias="b", bias_accumulator="sum_nabla_b",
        bias_gradient="nabla_b", output="aL", hypothesis="aL", activation_function="sigma", cost="C",
        example_cost="C_x", example_count="n", learning_rate="eta", regularization="lmbda",
        parameters="parameters",
    ),
    matrix_layer_offset=1, layer_format="^{#}", has_bias_vector=True, has_example_columns=True,
    momentum_form="step",
)
# fmt: on
NOTATIONS = {notation.id: notation for notation in (THETA, MLS, DLS, CS231N, NIELSEN)}

_active_notation = THETA


def get_notation() -> Notation:
    return _active_notation


def set_notation(notation: Notation) -> None:
    """Make `notation` the result of `get_notation` and the source of the symbols in translated messages."""
    global _active_notation
    _active_notation = notation
    set_symbols(notation.prose_symbols)


@contextmanager
def use_notation(notation: Notation) -> Iterator[None]:
    """Activate `notation`, and restore the previous one on exit."""
    previous_notation = _active_notation
    if notation is previous_notation:  # a worker thread must not undo a change that the main thread makes
        yield
        return
    set_notation(notation)
    try:
        yield
    finally:
        set_notation(previous_notation)
