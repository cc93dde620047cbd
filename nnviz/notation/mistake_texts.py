"""The titles and fixes of mistakes, in the terms of the active notation."""

from nnviz.i18n import N_, _
from nnviz.nn.mistakes import ALL_MISTAKES, MISTAKES
from nnviz.notation.notations import Notation, get_notation

# Mistakes that need the bias to be column 0 of a matrix.
_BIAS_COLUMN_MISTAKES = ("wrong-bias-entry-dropped", "row-major-unrolling")

# (title, fix) where b is its own vector. An empty text is the record's own.
_BIAS_VECTOR_TEXTS = {
    "lambda-not-divided-by-m": (
        "",
        N_(
            "The penalty adds (@regularization/@example_count)@weight to @gradient, "
            "not @regularization@weight."
        ),
    ),
    "bias-regularized": ("", N_("Only @weight is penalised, so add no penalty term to @bias_gradient.")),
    "no-regularization": (
        "",
        N_("Add the slope of the penalty, (@regularization/@example_count)@weight, to @gradient."),
    ),
    "not-divided-by-m": (
        N_("The gradient is not divided by @example_count"),
        N_("@cost is a mean over the examples, so divide @gradient and @bias_gradient by @example_count."),
    ),
    "extra-output-derivative": (
        "",
        N_(
            "With the cross-entropy, the output’s @error is just @output − y: @activation_function′ has "
            "already cancelled. Drop the extra factor."
        ),
    ),
    "missing-hidden-derivative": (
        "",
        N_(
            "In each hidden layer, multiply the propagated error by @activation_function′(z), entry by entry."
        ),
    ),
    "sign-flipped": ("", N_("Subtract the target from the output: @output − y, not y − @output.")),
    "cost-bias-regularized": ("", N_("Sum the squares of each @weight only, without @bias.")),
    "cost-no-regularization": (
        "",
        N_(
            "Add the penalty to @cost: (@regularization/2@example_count) Σ @weight², or "
            "(@regularization/@example_count) Σ |@weight| for L1."
        ),
    ),
}
# Likewise, where the penalty is ½ reg ΣW² and 1/N enters at the scores.
_REG_TEXTS = {
    "lambda-not-divided-by-m": (
        N_("reg is multiplied by N"),
        N_("Add reg·W to dW once, not once for each example."),
    ),
    "no-regularization": ("", N_("Add the slope of the penalty, reg·W, to dW.")),
    "not-divided-by-m": (
        N_("dscores is not divided by N"),
        N_("L is a mean over the examples, so divide dscores by N."),
    ),
    "extra-output-derivative": (
        "",
        N_(
            "With the cross-entropy, dscores is just (p − y)/N: f′ has already cancelled. "
            "Drop the extra factor."
        ),
    ),
    "cost-no-regularization": ("", N_("Add the penalty to L: ½ reg Σ W², or reg Σ |W| for L1.")),
    "cost-penalty-not-halved": ("", N_("The gradient reg·W belongs to the penalty ½ reg Σ W².")),
    "cost-lambda-not-divided-by-m": (
        N_("L’s penalty is multiplied by N"),
        N_("Add the penalty to L once, not once for each example."),
    ),
}


def list_applicable_mistakes(notation: Notation) -> list[str]:
    """Return the IDs of the backpropagation mistakes that can be made in `notation`."""
    return [name for name in MISTAKES if not (notation.has_bias_vector and name in _BIAS_COLUMN_MISTAKES)]


def get_mistake_title(name: str) -> str:
    return _(_select_text(name, 0) or ALL_MISTAKES[name].title)


def get_mistake_fix(name: str) -> str:
    return _(_select_text(name, 1) or ALL_MISTAKES[name].fix)


def _select_text(name: str, index: int) -> str:
    notation = get_notation()
    tables = [_REG_TEXTS] * (not notation.is_penalty_averaged) + [
        _BIAS_VECTOR_TEXTS
    ] * notation.has_bias_vector
    return next((table[name][index] for table in tables if name in table and table[name][index]), "")
