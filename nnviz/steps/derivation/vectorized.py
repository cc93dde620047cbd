"""Both passes over the whole batch, as matrix statements with their numpy and Octave code.

The statements here are those of Θ: examples are rows, so each matrix is the transpose of `Propagation`'s.
`vectorized_biases` has those of the notations with a bias vector.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import _
from nnviz.nn.activations import ACTIVATIONS
from nnviz.nn.objective import ignore_float_errors
from nnviz.nn.parameters import add_bias_column, split_layers
from nnviz.nn.propagation import Propagation
from nnviz.nn.regularization import Penalty
from nnviz.nn.step_kinds import Phase
from nnviz.notation.notations import Notation, get_notation
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.project.project import Project
from nnviz.steps.derivation.local_derivatives import MAX_COST_DERIVATIVE
from nnviz.steps.derivation.statement import Statement
from nnviz.steps.derivation.vectorized_biases import BiasVectorStatements
from nnviz.steps.step import FormulaItem, Matrix, Value, build_weight_matrix, transpose_matrix
from nnviz.steps.update import build_penalty_formula

MAX_BATCH_ACTIVATIONS = 2**22  # units × examples; beyond it, the batch is the first examples only
_M, _G, _J = Quantity.EXAMPLE_COUNT, Quantity.ACTIVATION_FUNCTION, Quantity.COST
_H, _Y, _LAMBDA = Quantity.OUTPUT, Quantity.TARGET, Quantity.REGULARIZATION


@dataclass(frozen=True, eq=False)
class VectorizedPasses:
    project: Project
    X: Array  # m × n, or n × m if the notation has examples in columns
    Y: Array  # m × K, or K × m
    statements: list[Statement]
    notation: Notation

    @property
    def m(self) -> int:
        return int(self.X.shape[self.notation.has_example_columns])

    def format_code(self, language: str) -> str:
        """Return a script that needs X, Y, the parameters and, with a penalty, its strength."""
        m, has_columns = self.notation.format_identifier(_M), self.notation.has_example_columns
        header = {
            "numpy": f"import numpy as np\n\n{m} = {'X.shape[1]' if has_columns else 'len(X)'}",
            "octave": f"{m} = size(X, {1 + has_columns});",
        }[language]
        return "\n".join([header, *(statement.get_code(language) for statement in self.statements), ""])


@ignore_float_errors
def build_vectorized_passes(project: Project) -> VectorizedPasses:
    """Propagate the training rows with correct backpropagation, regardless of `project.mistakes`."""
    network, data, settings = project.network, project.data, project.settings
    rows = data.train_rows[: max(1, MAX_BATCH_ACTIVATIONS // sum(network.sizes))]
    X, Y = data.get_inputs(rows), data.Y[rows]
    propagation = Propagation(network.weights, network.architecture, len(rows))
    propagation.forward(add_bias_column(X).T)
    propagation.backward(Y.T)
    penalty = Penalty(network.weights, network.sizes, settings.lam, len(rows), settings.penalty)
    notation = get_notation()
    if notation.has_bias_vector:
        statements = BiasVectorStatements(propagation, Y.T, penalty, notation, data.m).list_statements()
        return VectorizedPasses(
            project, notation.orient_batch(X.T), notation.orient_batch(Y.T), statements, notation
        )
    statements = [
        *_list_forward_statements(propagation),
        *_list_cost_statements(propagation, Y, penalty),
        _build_output_delta_statement(propagation, Y),
        *_list_hidden_delta_statements(propagation),
        *_list_gradient_statements(propagation, penalty),
    ]
    return VectorizedPasses(project, X, Y, statements, notation)


def _get_activations(propagation: Propagation, l: int) -> Matrix:
    return Matrix(propagation.a[l].T, _H if l == propagation.L else Symbol(Quantity.ACTIVATION, l))


def _get_weighted_inputs(propagation: Propagation, l: int) -> Matrix:
    return Matrix(propagation.z[l].T, Symbol(Quantity.WEIGHTED_INPUT, l))


def _get_errors(propagation: Propagation, l: int) -> Matrix:
    return Matrix(propagation.delta[l].T, Symbol(Quantity.ERROR, l))


def _get_unbiased_weights(propagation: Propagation, l: int) -> Matrix:
    return Matrix(propagation.theta[l][:, 1:], t"{Symbol(Quantity.WEIGHT, l)}[:, 1:]")


def _list_forward_statements(propagation: Propagation) -> Iterator[Statement]:
    yield Statement(
        Phase.FORWARD,
        "A1",
        _get_activations(propagation, 1),
        ["[1  ", Matrix(propagation.a[1][1:].T, Quantity.INPUT), "]"],
        "A1 = np.c_[np.ones(m), X]",
        "A1 = [ones(m, 1), X];",
        _("Each row is one example. The column of ones is the bias unit."),
    )
    for l in range(2, propagation.L + 1):
        Z, name = _get_weighted_inputs(propagation, l), propagation.architecture.get_activation(l)
        theta = Matrix(propagation.theta[l - 1], Symbol(Quantity.WEIGHT, l - 1))
        yield Statement(
            Phase.FORWARD,
            f"Z{l}",
            Z,
            [_get_activations(propagation, l - 1), " ", transpose_matrix(theta)],
            f"Z{l} = A{l - 1} @ Theta{l - 1}.T",
            f"Z{l} = A{l - 1} * Theta{l - 1}';",
            _("One product gives every weighted sum: a row for each example, a column for each unit."),
        )
        numpy_code = ACTIVATIONS[name].numpy_batch_code[0].format(z=f"Z{l}")
        octave_code = ACTIVATIONS[name].octave_batch_code[0].format(z=f"Z{l}")
        if l < propagation.L:
            yield Statement(
                Phase.FORWARD,
                f"A{l}",
                _get_activations(propagation, l),
                [t"[1  {_G}(", Z, ")]"],
                f"A{l} = np.c_[np.ones(m), {numpy_code}]",
                f"A{l} = [ones(m, 1), {octave_code}];",
                _("g applies to each entry. A new column of ones is the bias unit of this layer."),
            )
        else:
            is_softmax = name == "softmax"
            yield Statement(
                Phase.FORWARD,
                "H",
                _get_activations(propagation, l),
                ["softmax(" if is_softmax else t"{_G}(", Z, ")"],
                f"H = {numpy_code}" + "\nH /= H.sum(1, keepdims=True)" * is_softmax,
                f"H = {octave_code};" + "\nH = H ./ sum(H, 2);" * is_softmax,
                _("Each row holds the outputs for one example. The output layer has no bias unit."),
            )


def _describe_data_cost(propagation: Propagation, Y: Matrix) -> tuple[list[FormulaItem], str, str]:
    """Return the operands, the numpy code and the Octave code of J without the penalty."""
    H, Z = _get_activations(propagation, propagation.L), f"Z{propagation.L}"
    if propagation.architecture.loss == "squared":
        return (
            [rt"\frac{{1}}{{2{_M}}} Σ (", H, " − ", Y, ")^{2}"],
            "J = np.sum((H - Y) ** 2) / (2 * m)",
            "J = sum(sum((H - Y) .^ 2)) / (2 * m);",
        )
    operands: list[FormulaItem] = [rt"\frac{{1}}{{{_M}}} Σ {Quantity.EXAMPLE_COST}(", H, ", ", Y, ")"]
    # ln H and ln(1 − H) lose their precision at a saturated output, so the code then uses Z instead.
    if propagation.architecture.output == "softmax":
        if H.values.min() > 0:
            return operands, "J = -np.sum(Y * np.log(H)) / m", "J = -sum(sum(Y .* log(H))) / m;"
        return (
            operands,
            f"S = np.logaddexp.reduce({Z}, 1, keepdims=True)\nJ = np.sum(Y * (S - {Z})) / m",
            f"S = {Z} - max({Z}, [], 2);\nJ = sum(sum(Y .* (log(sum(exp(S), 2)) - S))) / m;",
        )
    if np.minimum(H.values, 1 - H.values).min() > 1 / MAX_COST_DERIVATIVE:
        return (
            operands,
            "C = -Y * np.log(H) - (1 - Y) * np.log(1 - H)\nJ = C.sum() / m",
            "C = -Y .* log(H) - (1 - Y) .* log(1 - H);\nJ = sum(C(:)) / m;",
        )
    return (
        operands,
        f"C = np.logaddexp(0, {Z}) - Y * {Z}\nJ = C.sum() / m",
        f"C = max({Z}, 0) - Y .* {Z} + log1p(exp(-abs({Z})));\nJ = sum(C(:)) / m;",
    )


def _list_cost_statements(propagation: Propagation, Y: Array, penalty: Penalty) -> Iterator[Statement]:
    J = Value(float(propagation.compute_costs(Y.T).sum()) / len(Y), _J)
    explanation = _("The cost is summed over all outputs and averaged over the @example_count examples.")
    yield Statement(Phase.COST, "J", J, *_describe_data_cost(propagation, Matrix(Y, _Y)), explanation)
    if not penalty.lam:
        return
    if penalty.kind == "l1":
        numpy_code = "J += lam / m * np.abs(Theta{}[:, 1:]).sum()"
        octave_code = "J += lambda / m * sum(sum(abs(Theta{}(:, 2:end))));"
    else:
        numpy_code = "J += lam / (2 * m) * np.sum(Theta{}[:, 1:] ** 2)"
        octave_code = "J += lambda / (2 * m) * sum(sum(Theta{}(:, 2:end) .^ 2));"
    yield Statement(
        Phase.COST,
        "J",
        Value(J.value + penalty.compute_cost(propagation.weights), _J),
        [J, t" + {build_penalty_formula(penalty.kind)}"],
        "\n".join(map(numpy_code.format, propagation.theta)),
        "\n".join(map(octave_code.format, propagation.theta)),
        _("The penalty leaves out the bias column of each Θ."),
    )


def _build_output_delta_statement(propagation: Propagation, Y: Array) -> Statement:
    L, architecture = propagation.L, propagation.architecture
    H, targets = _get_activations(propagation, L), Matrix(Y, _Y)
    operands: list[FormulaItem] = [H, " − ", targets]
    numpy_code = octave_code = "H - Y"
    numpy_prefix = octave_prefix = ""
    if architecture.loss == "squared" and architecture.output == "softmax":
        row_sums = Matrix(((H.values - Y) * H.values).sum(axis=1, keepdims=True), "S")
        operands = [H, " ⊙ (", *operands, " − ", row_sums, ")"]
        numpy_prefix, numpy_code = "S = np.sum((H - Y) * H, 1, keepdims=True)\n", "H * (H - Y - S)"
        octave_prefix, octave_code = "S = sum((H - Y) .* H, 2);\n", "H .* (H - Y - S)"
    elif architecture.loss == "squared" and architecture.output != "linear":
        activation = ACTIVATIONS[architecture.output]
        operands = ["(", *operands, ") ⊙ ", _get_derivatives(propagation, L)]
        numpy_code = f"(H - Y) * {activation.numpy_batch_code[1].format(a='H')}"
        octave_code = f"(H - Y) .* {activation.octave_batch_code[1].format(a='H')}"
    return Statement(
        Phase.BACKWARD,
        f"delta{L}",
        _get_errors(propagation, L),
        operands,
        f"{numpy_prefix}delta{L} = {numpy_code}",
        f"{octave_prefix}delta{L} = {octave_code};",
        _("Each row holds the output errors of one example."),
    )


def _get_derivatives(propagation: Propagation, l: int) -> Matrix:
    return Matrix(propagation.derivative[l].T, t"{_G}′({Symbol(Quantity.WEIGHTED_INPUT, l)})")


def _list_hidden_delta_statements(propagation: Propagation) -> Iterator[Statement]:
    for l in reversed(propagation.hidden_layers):
        activation = ACTIVATIONS[propagation.architecture.get_activation(l)]
        errors, weights = _get_errors(propagation, l + 1), _get_unbiased_weights(propagation, l)
        yield Statement(
            Phase.BACKWARD,
            f"delta{l}",
            _get_errors(propagation, l),
            [errors, " ", weights, " ⊙ ", _get_derivatives(propagation, l)],
            f"G{l} = {activation.numpy_batch_code[1].format(a=f'A{l}[:, 1:]')}\n"
            f"delta{l} = (delta{l + 1} @ Theta{l}[:, 1:]) * G{l}",
            f"G{l} = {activation.octave_batch_code[1].format(a=f'A{l}(:, 2:end)')};\n"
            f"delta{l} = (delta{l + 1} * Theta{l}(:, 2:end)) .* G{l};",
            _("The errors go back through Θ without its bias column. ⊙ multiplies entry by entry."),
        )


def _list_gradient_statements(propagation: Propagation, penalty: Penalty) -> Iterator[Statement]:
    packed_Delta = propagation.packed_Delta
    packed_D = propagation.compute_gradient(packed_Delta, penalty.m, penalty, np.empty_like(packed_Delta))
    for l, D in split_layers(packed_D, propagation.sizes).items():
        Delta = build_weight_matrix(Symbol(Quantity.ACCUMULATOR, l), l, propagation.Delta[l])
        yield Statement(
            Phase.GRADIENT,
            f"Delta{l}",
            Delta,
            [transpose_matrix(_get_errors(propagation, l + 1)), " ", _get_activations(propagation, l)],
            f"Delta{l} = delta{l + 1}.T @ A{l}",
            f"Delta{l} = delta{l + 1}' * A{l};",
            _(
                "The inner dimension is @example_count, so this product sums over the examples: it replaces"
                " the loop."
            ),
        )
        operands: list[FormulaItem] = [rt"\frac{{1}}{{{_M}}} ", Delta]
        numpy_code, octave_code = f"D{l} = Delta{l} / m", f"D{l} = Delta{l} / m;"
        if penalty.lam:
            weights, is_l1 = _get_unbiased_weights(propagation, l), penalty.kind == "l1"
            operands += [rt" + \frac{{{_LAMBDA}}}{{{_M}}} [0  {'sign ' * is_l1}", weights, "]"]
            numpy_term, octave_term = f"Theta{l}[:, 1:]", f"Theta{l}(:, 2:end)"
            if is_l1:
                numpy_term, octave_term = f"np.sign({numpy_term})", f"sign({octave_term})"
            numpy_code += f"\nD{l}[:, 1:] += lam / m * {numpy_term}"
            octave_code += f"\nD{l}(:, 2:end) += lambda / m * {octave_term};"
        yield Statement(
            Phase.GRADIENT,
            f"D{l}",
            build_weight_matrix(Symbol(Quantity.GRADIENT, l), l, D),
            operands,
            numpy_code,
            octave_code,
            _("The gradient has the shape of Θ: one partial derivative for each weight."),
        )
