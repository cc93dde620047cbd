"""The derivation figures of a project and a selection, for both the panes and the exports."""

from nnviz.figures.derivation.chain_rule import ChainRuleFigure
from nnviz.figures.derivation.computation_graph import NeuronGraphFigure
from nnviz.figures.theme import Theme
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.notations import Notation, get_notation
from nnviz.project.evaluation import Evaluation
from nnviz.project.project import Project
from nnviz.steps.derivation.chain_rule import build_chain_rule, resolve_weight
from nnviz.steps.derivation.computation_graph import build_neuron_graph, resolve_unit
from nnviz.steps.derivation.local_derivatives import trace_without_mistakes
from nnviz.steps.derivation.options import DerivationOptions


def build_chain_rule_figure(
    project: Project,
    row: int,
    element: Unit | Weight | None,
    options: DerivationOptions,
    evaluation: Evaluation | None,
    theme: Theme,
    notation: Notation | None = None,
) -> ChainRuleFigure:
    notation = notation or get_notation()
    chain = build_chain_rule(trace_without_mistakes(project, row), resolve_weight(element), options.nudge)
    evaluation = None if project.data.test[row] else evaluation  # a test row is not part of J
    return ChainRuleFigure(chain, project, evaluation, options.path_index, theme, notation)


def build_neuron_graph_figure(
    project: Project, row: int, element: Unit | Weight | None, theme: Theme, notation: Notation | None = None
) -> NeuronGraphFigure:
    notation = notation or get_notation()
    required_input = element.i if isinstance(element, Weight) else 0
    graph = build_neuron_graph(trace_without_mistakes(project, row), resolve_unit(element), required_input)
    return NeuronGraphFigure(graph, project, theme, notation)
