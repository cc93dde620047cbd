"""Steps of momentum and of Adam on three weights, with given gradients."""

from collections.abc import Callable, Mapping
from random import Random

import numpy as np

from nnviz.arrays import Array
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.problems.numbers import (
    build_given_line,
    build_item,
    create_constant_formula,
    draw_tenths,
)
from nnviz.exercises.variant import Formula, Givens, Question, Variant
from nnviz.i18n import _
from nnviz.nn.optimizers import Betas, OptimizerState, apply_adam, apply_momentum
from nnviz.nn.step_kinds import StepKind
from nnviz.notation.notations import get_notation
from nnviz.notation.symbols import Expression, Quantity
from nnviz.steps.step import FormulaItem, Step, StepKey

WEIGHT_COUNT = 3
ADAM_BETAS = Betas(0.8, 0.9)  # the usual 0.9 and 0.999 would make s vanish at three decimals
_ALPHA = Quantity.LEARNING_RATE


def _draw_vectors(rng: Random, *names: str) -> Givens:
    return {name: draw_tenths(rng, (WEIGHT_COUNT,), 4, 19).tolist() for name in names}


def _build_question(
    name: str,
    symbol: Expression,
    prompt: str,
    expected: Array,
    *,
    formula: Expression,
    terms: list[FormulaItem],
    formulas: tuple[Formula, Mapping[str, Formula]],
    dependencies: tuple[str, ...],
    rounding_count: float = 2,
) -> Question:
    """`formula` is the symbolic right side, `terms` is it with numbers, and `formulas` compute it."""
    line = [*terms, " = ", build_item(symbol, expected)]
    return Question(
        name=name,
        symbol=symbol,
        prompt=prompt,
        hint=_("Apply {formula} to each entry.").format(
            formula=get_notation().format_text(t"{symbol} = {formula}")
        ),
        expected=expected,
        build_steps=lambda: [Step(StepKey(StepKind.UPDATE), prompt, t"{symbol} = {formula}", [line], "")],
        dependencies=dependencies,
        compute=formulas[0],
        mistakes=formulas[1],
        rounding_count=rounding_count,
    )


def _build_product(factor: float, name: Expression, values: Array) -> list[FormulaItem]:
    return [build_item("factor", round(factor, 12)), "·", build_item(name, values)]


def _get_gradient_symbol(step: int | str) -> Expression:
    return t"d_{{{step}}}"


def _get_weight_symbol(step: int | str) -> Expression:
    return t"w_{{{step}}}"


def draw_momentum_givens(rng: Random, options: ExerciseOptions) -> Givens:
    return _draw_vectors(rng, "theta", "v", "gradient1", "gradient2") | {
        "alpha": options.alpha or rng.choice((0.2, 0.3, 0.4, 0.5)),
        "beta": rng.choice((0.7, 0.8)),
    }


class _Momentum:
    """Two steps in the form of the active notation: v ← βv + `gain`·d, and w ← w + `step_size`·v."""

    def __init__(self, givens: Givens) -> None:
        self.alpha, self.beta, self.form = givens["alpha"], givens["beta"], get_notation().momentum_form
        self.gain = {"sum": 1.0, "average": 1 - self.beta, "step": -self.alpha}[self.form]
        self.step_size = 1.0 if self.form == "step" else -self.alpha
        self.gradients = {t: np.array(givens[f"gradient{t}"], float) for t in (1, 2)}
        self.theta, self.v = [np.array(givens["theta"], float)], [np.array(givens["v"], float)]
        state: OptimizerState = {"v": self.v[0] / self.gain}
        for gradient in self.gradients.values():
            self.theta.append(self.theta[-1].copy())
            apply_momentum(self.theta[-1], gradient, -self.gain * self.step_size, state, Betas(self.beta, 0))
            self.v.append(self.gain * state["v"])

    def build_velocity_formula(self, step: int | str, previous_step: int | str) -> Expression:
        gain = {"sum": t"+ ", "average": t"+ (1 − β) ", "step": t"− {_ALPHA} "}[self.form]
        return t"β v_{{{previous_step}}} {gain}{_get_gradient_symbol(step)}"

    def build_update_formula(self, step: int | str, previous_step: int | str) -> Expression:
        factor = t"+ " if self.form == "step" else t"− {_ALPHA} "
        return t"{_get_weight_symbol(previous_step)} {factor}v_{{{step}}}"

    def build_velocity_question(self, step: int) -> Question:
        previous_name, gradient = f"v{step - 1}", self.gradients[step]

        def create_formula(beta: float, gain: float) -> Formula:
            return lambda values: beta * values.get(previous_name, self.v[0]) + gain * gradient

        other_gain = 1.0 if self.form == "average" else self.gain * (1 - self.beta)
        mistakes = {
            "momentum-omitted": create_formula(0.0, self.gain),
            "momentum-other-form": create_formula(self.beta, other_gain),
        }
        if self.form == "average":
            mistakes["betas-swapped"] = create_formula(1 - self.beta, self.beta)
        elif self.form == "step":
            mistakes["update-sign-flipped"] = create_formula(self.beta, -self.gain)
        return _build_question(
            f"v{step}",
            f"v_{{{step}}}",
            _("The velocity of step {step}").format(step=step),
            self.v[step],
            formula=self.build_velocity_formula(step, step - 1),
            terms=[
                *_build_product(self.beta, "v", self.v[step - 1]),
                " − " if self.gain < 0 else " + ",
                *_build_product(abs(self.gain), "d", gradient),
            ],
            formulas=(create_formula(self.beta, self.gain), mistakes),
            dependencies=(previous_name,) * (step > 1),
        )

    def build_update_question(self, step: int) -> Question:
        previous_name = f"w{step - 1}"

        def create_formula(step_size: float) -> Formula:
            return lambda values: values.get(previous_name, self.theta[0]) + step_size * values[f"v{step}"]

        mistakes = {"update-sign-flipped": create_formula(-self.step_size)}
        if self.form != "step" and abs(self.alpha - 1) > 0.15:
            mistakes["learning-rate-omitted"] = create_formula(-1.0)
        return _build_question(
            f"w{step}",
            _get_weight_symbol(step),
            _("The weights after step {step}").format(step=step),
            self.theta[step],
            formula=self.build_update_formula(step, step - 1),
            terms=[
                build_item("w", self.theta[step - 1]),
                " − " if self.step_size < 0 else " + ",
                *_build_product(abs(self.step_size), "v", self.v[step]),
            ],
            formulas=(create_formula(self.step_size), mistakes),
            dependencies=(f"v{step}", *(previous_name,) * (step > 1)),
        )


def build_momentum_variant(givens: Givens) -> Variant:
    momentum = _Momentum(givens)
    velocity, update = momentum.build_velocity_formula("t", "t−1"), momentum.build_update_formula("t", "t−1")
    return Variant(
        type_id="momentum",
        givens=givens,
        statement=_("Make two steps of gradient descent with momentum on the weights w. d is the gradient."),
        given_lines=[
            build_given_line(build_item("w_{0}", givens["theta"]), build_item("v_{0}", givens["v"])),
            build_given_line(
                *(build_item(_get_gradient_symbol(t), g) for t, g in momentum.gradients.items())
            ),
            build_given_line(build_item(_ALPHA, givens["alpha"]), build_item("β", givens["beta"])),
            [t"v_{{t}} = {velocity},\u2003w_{{t}} = {update}"],
        ],
        questions=[
            build(step)
            for step in momentum.gradients
            for build in (momentum.build_velocity_question, momentum.build_update_question)
        ],
    )


def draw_adam_givens(rng: Random, options: ExerciseOptions) -> Givens:
    """Draw the second step, so that v and s are those of a first gradient."""
    first_gradient, (beta1, beta2) = draw_tenths(rng, (WEIGHT_COUNT,), 4, 19), ADAM_BETAS
    return _draw_vectors(rng, "theta", "gradient") | {
        "v": np.round((1 - beta1) * first_gradient, 9).tolist(),
        "s": np.round((1 - beta2) * first_gradient**2, 9).tolist(),
        "t": 2,
        "alpha": options.alpha or rng.choice((0.2, 0.3, 0.4, 0.5)),
        "beta1": beta1,
        "beta2": beta2,
    }


def build_adam_variant(givens: Givens) -> Variant:
    theta, gradient, v, s = (np.array(givens[name], float) for name in ("theta", "gradient", "v", "s"))
    alpha, step, betas = givens["alpha"], givens["t"], Betas(givens["beta1"], givens["beta2"])
    new_theta, state = theta.copy(), {"t": step - 1, "v": v.copy(), "s": s.copy()}
    apply_adam(new_theta, gradient, alpha, state, betas)
    averages = [
        _build_average_question("v", v, gradient, 1, betas.beta1, state["v"]),
        _build_average_question("s", s, gradient, 2, betas.beta2, state["s"]),
    ]
    v_hat, s_hat = (
        _build_correction_question(letter, power, beta, step, state[letter])
        for power, (letter, beta) in enumerate(zip("vs", betas), 1)
    )

    def create_formula(
        step_size: float, suffix: str = "_hat", root: Callable[[Array], Array] = np.sqrt
    ) -> Formula:
        return lambda values: theta - step_size * values[f"v{suffix}"] / root(values[f"s{suffix}"])

    formula = rt"w − {_ALPHA} \frac{{v_{{hat}}}}{{√s_{{hat}}}}"
    update = _build_question(
        "w_new",
        "w_{new}",
        _("The weights after step {step}").format(step=step),
        new_theta,
        formula=formula,
        terms=[
            *(build_item("w", theta), " − ", *_build_product(alpha, "v", v_hat.expected)),
            *(" / ", build_item("√s", np.sqrt(s_hat.expected))),
        ],
        formulas=(
            create_formula(alpha),
            {
                "update-sign-flipped": create_formula(-alpha),
                "correction-omitted": create_formula(alpha, "_new"),
                "square-root-omitted": create_formula(alpha, root=np.positive),
            },
        ),
        dependencies=("v_hat", "s_hat"),
        rounding_count=3 + 4 * alpha,
    )
    scalars: dict[Expression, float] = {_ALPHA: alpha, "β_{1}": betas.beta1, "β_{2}": betas.beta2, "t": step}
    return Variant(
        type_id="adam",
        givens=givens,
        statement=_(
            "Make step t of Adam on the weights w. d is the gradient, and v and s are the averages from the "
            "step before. Work entry by entry, and ignore ε."
        ),
        given_lines=[
            build_given_line(build_item("w", theta), build_item("d", gradient)),
            build_given_line(build_item("v", v), build_item("s", s)),
            build_given_line(*(build_item(name, value) for name, value in scalars.items())),
            [
                t"v_{{new}} = {_build_average_formula('v', 1)},\u2003"
                t"s_{{new}} = {_build_average_formula('s', 2)}"
            ],
            [
                t"v_{{hat}} = {_build_correction_formula('v', 1)},\u2003"
                t"s_{{hat}} = {_build_correction_formula('s', 2)},\u2003w_{{new}} = {formula}"
            ],
        ],
        questions=[*averages, v_hat, s_hat, update],
    )


def _build_average_formula(letter: str, power: int) -> str:
    return f"β_{{{power}}} {letter} + (1 − β_{{{power}}}) d{'^{2}' * (power == 2)}"


def _build_correction_formula(letter: str, power: int) -> str:
    return rf"\frac{{{letter}_{{new}}}}{{1 − β_{{{power}}}^{{t}}}}"


def _build_average_question(
    letter: str, previous: Array, gradient: Array, power: int, beta: float, expected: Array
) -> Question:
    term = gradient**power
    mistakes = {
        "momentum-omitted": create_constant_formula((1 - beta) * term),
        "betas-swapped": create_constant_formula((1 - beta) * previous + beta * term),
    }
    if power == 2:
        mistakes["gradient-not-squared"] = create_constant_formula(beta * previous + (1 - beta) * gradient)
    return _build_question(
        f"{letter}_new",
        f"{letter}_{{new}}",
        _("The average of the gradient") if power == 1 else _("The average of the squared gradient"),
        expected,
        formula=_build_average_formula(letter, power),
        terms=[*_build_product(beta, letter, previous), " + ", *_build_product(1 - beta, "d", term)],
        formulas=(create_constant_formula(expected), mistakes),
        dependencies=(),
    )


def _build_correction_question(letter: str, power: int, beta: float, step: int, average: Array) -> Question:
    def create_formula(divisor: float) -> Formula:
        return lambda values: values[f"{letter}_new"] / divisor

    correction = 1 - beta**step
    mistakes = {
        "correction-omitted": create_formula(1.0),
        "correction-exponent-omitted": create_formula(1 - beta),
    }
    return _build_question(
        f"{letter}_hat",
        f"{letter}_{{hat}}",
        _("{name} with its bias correction").format(name=letter),
        average / correction,
        formula=_build_correction_formula(letter, power),
        terms=[build_item(letter, average), " / ", build_item("correction", correction)],
        formulas=(create_formula(correction), mistakes),
        dependencies=(f"{letter}_new",),
    )
