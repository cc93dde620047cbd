"""The forward pass, the cost and the gradient, as a course with separate W and b writes them in code."""

from dataclasses import dataclass

from nnviz.nn.activations import ACTIVATIONS
from nnviz.notation.hyperparameters import get_course_value
from nnviz.notation.notation import Notation
from nnviz.notation.symbols import Quantity
from nnviz.project.project import Project


@dataclass(frozen=True)
class CourseCode:
    """Generates statements in numpy or, with `is_octave`, in Octave. Layer numbers are the stored ones."""

    project: Project
    notation: Notation
    is_octave: bool = False

    @property
    def layer_count(self) -> int:
        return self.project.network.L

    @property
    def regularization(self) -> str:
        """The course's λ or reg, as a literal."""
        return repr(float(get_course_value(self.project, "lam", self.notation)))

    def get_name(self, quantity: Quantity, layer: int | None = None) -> str:
        if (quantity, layer) == (Quantity.ACTIVATION, 1):
            return "X"
        if layer == self.layer_count and quantity in self.notation.output_aliases:
            return self.notation.output_aliases[quantity]
        return self.notation.format_identifier(quantity, layer)

    def list_parameter_names(
        self, quantities: tuple[Quantity, ...] = (Quantity.WEIGHT, Quantity.BIAS)
    ) -> list[str]:
        return [self.get_name(quantity, l) for l in range(1, self.layer_count) for quantity in quantities]

    def list_gradient_names(self) -> list[str]:
        return self.list_parameter_names((Quantity.GRADIENT, Quantity.BIAS_GRADIENT))

    def list_gradient_keys(self) -> list[str]:
        """Return the keys of `grads`. CS231n keys it like the parameters."""
        return self.list_parameter_names() if self.notation.is_error_averaged else self.list_gradient_names()

    def describe_parameters(self) -> str:
        W, b = self.list_parameter_names()[:2]
        shape = "inputs x units" if self.notation.is_source_index_first else "units x inputs"
        return f"{W} and {b} lead from the inputs to the next layer, and so on. A matrix is {shape}."

    def describe_cost(self) -> list[str]:
        """Return the lines that document the function of the cost and the gradient."""
        axis = "column" if self.notation.has_example_columns else "row"
        return [
            f"The cost and its gradient. X and Y have one example in each {axis}.",
            "X holds the inputs after preprocessing, and Y the targets of the outputs, one-hot for classes.",
        ]

    def format_penalty(self, total: str) -> str:
        """Return the penalty term, where `total` is the sum of squares or of absolute values."""
        lam, m = self.get_name(Quantity.REGULARIZATION), self.get_name(Quantity.EXAMPLE_COUNT)
        if self.project.settings.penalty == "l1":
            return f"{lam} / {m} * ({total})" if self.notation.is_penalty_averaged else f"{lam} * ({total})"
        factor = f"{lam} / (2 * {m})" if self.notation.is_penalty_averaged else f"0.5 * {lam}"
        return f"{factor} * ({total})"

    def list_forward_statements(self) -> list[str]:
        statements = []
        for l, layer in enumerate(self.project.network.layers, 1):
            W, b = self.get_name(Quantity.WEIGHT, l), self.get_name(Quantity.BIAS, l)
            z, a = self.get_name(Quantity.WEIGHTED_INPUT, l + 1), self.get_name(Quantity.ACTIVATION, l + 1)
            statements.append(f"{z} = {self._format_product(W, self.get_name(Quantity.ACTIVATION, l))} + {b}")
            if layer.activation == "softmax":
                exp = self._select_code("np.exp", "exp")
                statements += [
                    f"{a} = {exp}({z} - {self._reduce_units('max', z)})",
                    f"{a} = {a} {self._select_code('/', './')} {self._reduce_units('sum', a)}",
                ]
            else:
                statements.append(f"{a} = {self._get_templates(layer.activation)[0].format(z=z)}")
        return self._add_semicolons(statements)

    def list_gradient_statements(self) -> list[str]:
        """Return the statements that compute the cost and the gradient from X and Y."""
        m, has_columns = self.get_name(Quantity.EXAMPLE_COUNT), self.notation.has_example_columns
        count = self._select_code(f"X.shape[{int(has_columns)}]", f"size(X, {1 + has_columns})")
        return [
            *self._add_semicolons([f"{m} = {count}"]),
            *self.list_forward_statements(),
            "",
            *self._add_semicolons(self._list_cost_statements()),
            "",
            *self._add_semicolons(self._list_backward_statements()),
        ]

    def _list_cost_statements(self) -> list[str]:
        architecture, L = self.project.network.architecture, self.layer_count
        z, a = self.get_name(Quantity.WEIGHTED_INPUT, L), self.get_name(Quantity.ACTIVATION, L)
        cost, m = self.get_name(Quantity.COST), self.get_name(Quantity.EXAMPLE_COUNT)
        times, square = self._select_code("*", ".*"), self._select_code("** 2", ".^ 2")
        if architecture.loss == "squared":
            statements = [f"losses = ({a} - Y) {square} / 2"]
        elif architecture.output == "softmax":
            log, exp = self._select_code("np.log", "log"), self._select_code("np.exp", "exp")
            statements = [
                f"shifted = {z} - {self._reduce_units('max', z)}",
                f"losses = -Y {times} (shifted - {log}({self._reduce_units('sum', f'{exp}(shifted)')}))",
            ]
        else:  # from z, because log(1 - a) is infinite once a rounds to 1
            softplus = self._select_code(f"np.logaddexp(0, {z})", f"max({z}, 0) + log1p(exp(-abs({z})))")
            comment = f"  {self._select_code('#', '%')} -Y log({a}) - (1 - Y) log(1 - {a}), without overflow"
            statements = [f"losses = {softplus} - Y {times} {z}{comment}"]
        term = (
            self._select_code("np.abs({})", "abs({})")
            if self.project.settings.penalty == "l1"
            else f"{{}} {square}"
        )
        total = " + ".join(
            self._format_sum(term.format(W)) for W in self.list_parameter_names((Quantity.WEIGHT,))
        )
        return [*statements, f"{cost} = {self._format_sum('losses')} / {m} + {self.format_penalty(total)}"]

    def _list_backward_statements(self) -> list[str]:
        network, notation, L = self.project.network, self.notation, self.layer_count
        m, lam = self.get_name(Quantity.EXAMPLE_COUNT), self.get_name(Quantity.REGULARIZATION)
        times, transpose = self._select_code("*", ".*"), self._select_code(".T", "'")
        dz, a = self.get_name(Quantity.ERROR, L), self.get_name(Quantity.ACTIVATION, L)
        statements = [f"{dz} = ({a} - Y) / {m}" if notation.is_error_averaged else f"{dz} = {a} - Y"]
        if network.architecture.loss == "squared" and (output := network.architecture.output) != "linear":
            if output == "softmax":
                statements.append(
                    f"{dz} = {a} {times} ({dz} - {self._reduce_units('sum', f'{dz} {times} {a}')})"
                )
            else:
                statements.append(f"{dz} = {dz} {times} {self._get_templates(output)[1].format(a=a)}")
        mean = "" if notation.is_error_averaged else f" / {m}"
        rate = f"{lam} / {m}" if notation.is_penalty_averaged else lam
        for l in range(L - 1, 0, -1):
            W, a = self.get_name(Quantity.WEIGHT, l), self.get_name(Quantity.ACTIVATION, l)
            dz = self.get_name(Quantity.ERROR, l + 1)
            slope = (
                self._select_code(f"np.sign({W})", f"sign({W})")
                if self.project.settings.penalty == "l1"
                else W
            )
            if notation.has_example_columns:
                total = self._select_code(f"np.sum({dz}, axis=1, keepdims=True)", f"sum({dz}, 2)")
            else:
                total = self._select_code(f"np.sum({dz}, axis=0)", f"sum({dz}, 1)")
            product = self._format_product(dz, a + transpose)
            statements += [
                f"{self.get_name(Quantity.GRADIENT, l)} = {product}{mean} + {rate} * {slope}",
                f"{self.get_name(Quantity.BIAS_GRADIENT, l)} = {total}{mean}",
            ]
            if l > 1:
                derivative = self._get_templates(network.layers[l - 2].activation)[1].format(a=a)
                product = self._format_product(W + transpose, dz)
                statements.append(f"{self.get_name(Quantity.ERROR, l)} = ({product}) {times} ({derivative})")
        return statements

    def _select_code(self, numpy_code: str, octave_code: str) -> str:
        return octave_code if self.is_octave else numpy_code

    def _add_semicolons(self, statements: list[str]) -> list[str]:
        """End each Octave statement with a semicolon, before its comment."""
        parts = (statement.partition("  %") for statement in statements)
        return (
            [f"{code};{marker}{comment}" for code, marker, comment in parts] if self.is_octave else statements
        )

    def _get_templates(self, name: str) -> tuple[str, str]:
        return ACTIVATIONS[name].octave_batch_code if self.is_octave else ACTIVATIONS[name].numpy_batch_code

    def _format_product(self, left: str, right: str) -> str:
        """Return the matrix product in this order for examples in columns, and reversed for rows."""
        factors = (left, right) if self.notation.has_example_columns else (right, left)
        return self._select_code(" @ ", " * ").join(factors)

    def _reduce_units(self, function: str, operand: str) -> str:
        """Return `function`, "max" or "sum", over the units of each example."""
        axis = int(not self.notation.has_example_columns)
        octave_code = f"{function}({operand}, {'[], ' * (function == 'max')}{axis + 1})"
        return self._select_code(f"np.{function}({operand}, axis={axis}, keepdims=True)", octave_code)

    def _format_sum(self, operand: str) -> str:
        return self._select_code(f"np.sum({operand})", f"sum(sum({operand}))")
