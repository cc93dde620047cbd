"""J as it is computed with mistakes."""

from nnviz.nn.mistakes import ALL_MISTAKES, get_formula_terms
from nnviz.nn.objective import Objective
from nnviz.nn.regularization import Penalty
from nnviz.nn.step_kinds import StepKind


def list_cost_mistakes(objective: Objective) -> list[str]:
    """Return the IDs of the mistakes in J that apply to the loss and penalty of `objective`."""
    return [
        mistake.id
        for mistake in ALL_MISTAKES.values()
        if mistake.step_kind is StepKind.TOTAL_COST
        and mistake.is_for_loss(objective.architecture.loss)
        and mistake.penalty_kind in (None, objective.penalty.kind)
    ]


def compute_cost_with_mistakes(objective: Objective, mistakes: tuple[str, ...]) -> float:
    """Return J as computed with `mistakes`. Call `objective.compute_cost` first."""
    m, penalty = objective.m, objective.penalty
    data_cost, penalty_cost = objective.data_cost, objective.penalty_cost
    cost_mistakes = [
        ALL_MISTAKES[name] for name in mistakes if ALL_MISTAKES[name].step_kind is StepKind.TOTAL_COST
    ]
    if get_formula_terms(frozenset(mistake.id for mistake in cost_mistakes)).is_bias_penalized:
        penalty_with_bias = Penalty(objective.weights, objective.sizes, penalty.lam, m, penalty.kind)
        penalty_with_bias.mask.fill(1.0)
        penalty_cost = penalty_with_bias.compute_cost(objective.weights)
    for mistake in cost_mistakes:
        data_cost *= mistake.data_cost_factor(m)
        penalty_cost *= mistake.penalty_cost_factor(m)
    return data_cost + penalty_cost
