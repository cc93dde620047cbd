"""The vectorized passes in a notation with a bias vector, in its layout and with its variable names."""

from collections.abc import Iterator

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import _
from nnviz.nn.activations import ACTIVATIONS
from nnviz.nn.parameters import split_layers
from nnviz.nn.propagation import Propagation
from nnviz.nn.regularization import Penalty
from nnviz.nn.step_kinds import Phase
from nnviz.notation.notations import Notation
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.steps.derivation.local_derivatives import MAX_COST_DERIVATIVE
from nnviz.steps.derivation.statement import Statement
from nnviz.steps.parameters import build_parameter_items
from nnviz.steps.step import FormulaItem, Matrix, Value, group_factor, order_factors, transpose_matrix
from nnviz.steps.update import build_penalty_formula

_M, _G, _LAMBDA = Quantity.EXAMPLE_COUNT, Quantity.ACTIVATION_FUNCTION, Quantity.REGULARIZATION
_Z, _A, _ERROR = Quantity.WEIGHTED_INPUT, Quantity.ACTIVATION, Quantity.ERROR


class BiasVectorStatements:
    """`propagation` holds both passes for the K × m targets `Y`, which may be the first of `total_count`."""

    def __init__(
        self, propagation: Propagation, Y: Array, penalty: Penalty, notation: Notation, total_count: int
    ) -> None:
        self._propagation, self._notation, self._penalty = propagation, notation, penalty
        if not notation.is_penalty_averaged:  # the code's reg does not depend on the size of the batch
            lam = penalty.lam * penalty.m / total_count
            self._penalty = Penalty(propagation.weights, propagation.sizes, lam, penalty.m, penalty.kind)
        self._L, self._stored_Y = propagation.L, Y
        self._Y = Matrix(notation.orient_batch(Y), Quantity.TARGET)
        self._m, self._lam = notation.format_identifier(_M), notation.format_identifier(_LAMBDA)
        self._unit_axis = int(not notation.has_example_columns)  # in numpy; Octave counts from 1

    def list_statements(self) -> list[Statement]:
        statements = [*self._list_forward_statements(), *self._list_cost_statements()]
        statements.append(self._build_output_error_statement())
        for l in range(self._L - 1, 0, -1):
            statements += self._list_gradient_statements(l)
            if l > 1:
                statements += self._list_hidden_error_statements(l)
        return statements

    def _get_name(self, quantity: Quantity, l: int) -> str:
        notation = self._notation
        if quantity is _A and l == 1:
            return "X"
        if l == self._L and notation.output_aliases:
            output_name = notation.format_identifier(Quantity.OUTPUT)
            return {_A: output_name, **notation.output_aliases}[quantity]
        return notation.format_identifier(quantity, l)

    def _get_matrix(self, quantity: Quantity, l: int) -> Matrix:
        propagation, notation = self._propagation, self._notation
        if quantity is _A and l == 1:
            return Matrix(notation.orient_batch(propagation.a[1][1:]), Quantity.INPUT)
        if quantity is Quantity.ACTIVATION_GRADIENT:
            values = propagation.weighted_delta[l][1:]
        else:
            values = {_Z: propagation.z, _A: propagation.a_without_bias, _ERROR: propagation.delta}[quantity][
                l
            ]
        name = (
            self._get_name(quantity, l) if l == self._L and notation.output_aliases else Symbol(quantity, l)
        )
        return Matrix(notation.orient_batch(values) * notation.get_scale(quantity, self._penalty.m), name)

    def _get_factor(self, quantity: Quantity, l: int) -> Matrix:
        matrix = self._get_matrix(quantity, l)
        return matrix._replace(name=group_factor(matrix.name))

    def _get_parameters(self, l: int) -> list[Matrix]:
        return build_parameter_items(self._notation, Quantity.WEIGHT, l, self._propagation.theta[l])

    def _get_derivatives(self, l: int) -> Matrix:
        values = self._notation.orient_batch(self._propagation.derivative[l])
        return Matrix(values, t"{_G}′({self._get_matrix(_Z, l).name})")

    def _list_forward_statements(self) -> Iterator[Statement]:
        for l in range(2, self._L + 1):
            (W, b), Z = self._get_parameters(l - 1), self._get_matrix(_Z, l)
            z, a, bias = self._get_name(_Z, l), self._get_name(_A, l), self._get_name(Quantity.BIAS, l - 1)
            left, right = order_factors(W, self._get_matrix(_A, l - 1))
            first, second = order_factors(self._get_name(Quantity.WEIGHT, l - 1), self._get_name(_A, l - 1))
            yield Statement(
                Phase.FORWARD,
                z,
                Z,
                [left, " ", right, " + ", b],
                f"{z} = {first} @ {second} + {bias}",
                f"{z} = {first} * {second} + {bias};",
                _("One product gives every weighted sum. Broadcasting adds @bias to every example."),
            )
            name, axis = self._propagation.architecture.get_activation(l), self._unit_axis
            numpy_code = f"{a} = {ACTIVATIONS[name].numpy_batch_code[0].format(z=z)}"
            octave_code = f"{a} = {ACTIVATIONS[name].octave_batch_code[0].format(z=z)};"
            explanation = _("@activation_function applies to each entry.")
            if name == "softmax":
                numpy_code = f"{a} = np.exp({z} - {z}.max({axis}, keepdims=True))\n"
                numpy_code += f"{a} /= {a}.sum({axis}, keepdims=True)"
                octave_code = (
                    f"{a} = exp({z} - max({z}, [], {axis + 1}));\n{a} = {a} ./ sum({a}, {axis + 1});"
                )
                explanation = _(ACTIVATIONS[name].explanation)
            operands: list[FormulaItem] = ["softmax(" if name == "softmax" else t"{_G}(", Z, ")"]
            yield Statement(
                Phase.FORWARD, a, self._get_matrix(_A, l), operands, numpy_code, octave_code, explanation
            )

    def _describe_data_cost(self, J: str) -> tuple[list[FormulaItem], str, str]:
        """Return the operands, the numpy code and the Octave code of the cost `J` without the penalty."""
        architecture, A, m = self._propagation.architecture, self._get_matrix(_A, self._L), self._m
        a, z, axis = self._get_name(_A, self._L), self._get_name(_Z, self._L), self._unit_axis
        if architecture.loss == "squared":
            return (
                [rt"\frac{{1}}{{2{_M}}} Σ (", A, " − ", self._Y, ")^{2}"],
                f"{J} = np.sum(({a} - Y) ** 2) / (2 * {m})",
                f"{J} = sum(sum(({a} - Y) .^ 2)) / (2 * {m});",
            )
        # The logarithms lose their precision at a saturated output, so the code then uses z instead.
        if architecture.output == "softmax" and A.values.min() > 0:
            numpy_terms, octave_terms = f"-Y * np.log({a})", f"-Y .* log({a})"
        elif architecture.output == "softmax":
            shifted = f"{z} - max({z}, [], {axis + 1})"
            numpy_terms = f"Y * (np.logaddexp.reduce({z}, {axis}, keepdims=True) - {z})"
            octave_terms = f"Y .* (log(sum(exp({shifted}), {axis + 1})) - ({shifted}))"
        elif np.minimum(A.values, 1 - A.values).min() > 1 / MAX_COST_DERIVATIVE:
            numpy_terms = f"-Y * np.log({a}) - (1 - Y) * np.log(1 - {a})"
            octave_terms = f"-Y .* log({a}) - (1 - Y) .* log(1 - {a})"
        else:
            numpy_terms = f"np.logaddexp(0, {z}) - Y * {z}"
            octave_terms = f"max({z}, 0) - Y .* {z} + log1p(exp(-abs({z})))"
        terms = self._notation.format_identifier(Quantity.EXAMPLE_COST)
        return (
            [rt"\frac{{1}}{{{_M}}} Σ {Quantity.EXAMPLE_COST}(", A, ", ", self._Y, ")"],
            f"{terms} = {numpy_terms}\n{J} = {terms}.sum() / {m}",
            f"{terms} = {octave_terms};\n{J} = sum({terms}(:)) / {m};",
        )

    @property
    def _penalty_coefficient(self) -> str:
        """The code of the factor of W in the gradient."""
        return f"{self._lam} / {self._m}" if self._notation.is_penalty_averaged else self._lam

    def _list_cost_statements(self) -> Iterator[Statement]:
        propagation, penalty = self._propagation, self._penalty
        name = self._notation.format_identifier(Quantity.COST)
        J = Value(float(propagation.compute_costs(self._stored_Y).sum()) / penalty.m, Quantity.COST)
        explanation = _("The cost is summed over all outputs and averaged over the @example_count examples.")
        yield Statement(Phase.COST, name, J, *self._describe_data_cost(name), explanation)
        if not penalty.lam:
            return
        numpy_sum, octave_sum = (
            ("np.abs({}).sum()", "sum(abs({}(:)))")
            if penalty.kind == "l1"
            else ("np.sum({} ** 2) / 2", "sum({}(:) .^ 2) / 2")
        )
        weight_names = [self._get_name(Quantity.WEIGHT, l) for l in propagation.theta]
        prefix = f"{name} += {self._penalty_coefficient} * "
        yield Statement(
            Phase.COST,
            name,
            J._replace(value=J.value + penalty.compute_cost(propagation.weights)),
            [J, t" + {build_penalty_formula(penalty.kind)}"],
            "\n".join(prefix + numpy_sum.format(W) for W in weight_names),
            "\n".join(f"{prefix}{octave_sum.format(W)};" for W in weight_names),
            _("The penalty leaves out the biases."),
        )

    def _build_output_error_statement(self) -> Statement:
        L, architecture, axis = self._L, self._propagation.architecture, self._unit_axis
        A, a, name = self._get_matrix(_A, L), self._get_name(_A, L), self._get_name(_ERROR, L)
        operands: list[FormulaItem] = [A, " − ", self._Y]
        numpy_code = octave_code = f"{a} - Y"
        numpy_prefix = octave_prefix = ""
        if architecture.loss == "squared" and architecture.output == "softmax":
            sums = Matrix(((A.values - self._Y.values) * A.values).sum(axis=axis, keepdims=True), "S")
            operands = [A, " ⊙ (", *operands, " − ", sums, ")"]
            numpy_prefix = f"S = np.sum(({a} - Y) * {a}, {axis}, keepdims=True)\n"
            octave_prefix = f"S = sum(({a} - Y) .* {a}, {axis + 1});\n"
            numpy_code, octave_code = f"{a} * ({a} - Y - S)", f"{a} .* ({a} - Y - S)"
        elif architecture.loss == "squared" and architecture.output != "linear":
            activation = ACTIVATIONS[architecture.output]
            operands = ["(", *operands, ") ⊙ ", self._get_derivatives(L)]
            numpy_code = f"({a} - Y) * {activation.numpy_batch_code[1].format(a=a)}"
            octave_code = f"({a} - Y) .* {activation.octave_batch_code[1].format(a=a)}"
        explanation = _("The output errors of all the examples, in the layout of the outputs.")
        if self._notation.is_error_averaged:
            operands = [rt"\frac{{1}}{{{_M}}} ", "(", *operands, ")"]
            numpy_code, octave_code = f"({numpy_code}) / {self._m}", f"({octave_code}) / {self._m}"
            explanation = _(
                "@cost is the mean of @example_count costs, so 1/@example_count enters here, "
                "and every earlier gradient inherits it."
            )
        return Statement(
            Phase.BACKWARD,
            name,
            self._get_matrix(_ERROR, L),
            operands,
            f"{numpy_prefix}{name} = {numpy_code}",
            f"{octave_prefix}{name} = {octave_code};",
            explanation,
        )

    def _list_hidden_error_statements(self, l: int) -> Iterator[Statement]:
        activation = ACTIVATIONS[self._propagation.architecture.get_activation(l)]
        da, error, a = (
            self._get_name(quantity, l) for quantity in (Quantity.ACTIVATION_GRADIENT, _ERROR, _A)
        )
        W, next_error = self._get_name(Quantity.WEIGHT, l), self._get_name(_ERROR, l + 1)
        left, right = order_factors(
            transpose_matrix(self._get_parameters(l)[0]), self._get_factor(_ERROR, l + 1)
        )
        yield Statement(
            Phase.BACKWARD,
            da,
            self._get_matrix(Quantity.ACTIVATION_GRADIENT, l),
            [left, " ", right],
            f"{da} = {' @ '.join(order_factors(f'{W}.T', next_error))}",
            f"{da} = {' * '.join(order_factors(f"{W}'", next_error))};",
            _("The errors go back through the transpose of @weight."),
        )
        yield Statement(
            Phase.BACKWARD,
            error,
            self._get_matrix(_ERROR, l),
            [self._get_factor(Quantity.ACTIVATION_GRADIENT, l), " ⊙ ", self._get_derivatives(l)],
            f"{error} = {da} * ({activation.numpy_batch_code[1].format(a=a)})",
            f"{error} = {da} .* ({activation.octave_batch_code[1].format(a=a)});",
            _("⊙ multiplies entry by entry."),
        )

    def _list_gradient_statements(self, l: int) -> Iterator[Statement]:
        propagation, notation, penalty = self._propagation, self._notation, self._penalty
        Delta = propagation.packed_Delta
        D = propagation.compute_gradient(Delta, penalty.m, penalty, np.empty_like(Delta))
        dW, db = build_parameter_items(notation, Quantity.GRADIENT, l, split_layers(D, propagation.sizes)[l])
        error, a, W = self._get_name(_ERROR, l + 1), self._get_name(_A, l), self._get_name(Quantity.WEIGHT, l)
        errors = self._get_factor(_ERROR, l + 1)
        mean: list[FormulaItem] = [] if notation.is_error_averaged else [rt"\frac{{1}}{{{_M}}} "]
        division = "" if notation.is_error_averaged else f" / {self._m}"
        left, right = order_factors(errors, transpose_matrix(self._get_matrix(_A, l)))
        name, operands = self._get_name(Quantity.GRADIENT, l), [*mean, left, " ", right]
        numpy_code = f"{name} = {' @ '.join(order_factors(error, f'{a}.T'))}{division}"
        octave_code = f"{name} = {' * '.join(order_factors(error, f"{a}'"))}{division}"
        if penalty.lam:
            is_l1 = penalty.kind == "l1"
            factor = rt"\frac{{{_LAMBDA}}}{{{_M}}}" if notation.is_penalty_averaged else t"{_LAMBDA}"
            operands += [t" + {factor} {'sign ' * is_l1}", self._get_parameters(l)[0]]
            numpy_code += f" + {self._penalty_coefficient} * {f'np.sign({W})' if is_l1 else W}"
            octave_code += f" + {self._penalty_coefficient} * {f'sign({W})' if is_l1 else W}"
        explanation = _(
            "The inner dimension is @example_count, so this product sums over the examples: it replaces"
            " the loop."
        )
        yield Statement(Phase.GRADIENT, name, dW, operands, numpy_code, f"{octave_code};", explanation)
        name, axis = self._get_name(Quantity.BIAS_GRADIENT, l), 1 - self._unit_axis
        yield Statement(
            Phase.GRADIENT,
            name,
            db,
            [*mean, "Σ ", errors],
            f"{name} = {error}.sum({axis}{', keepdims=True' * notation.has_example_columns}){division}",
            f"{name} = sum({error}, {axis + 1}){division};",
            _("Every example uses the same @bias, so its gradient sums their errors."),
        )
