"""Export of the chain rule, the computation graph and the vectorized passes."""

import math

from nnviz.export.context import ExportContext
from nnviz.export.images import Figure, create_figure
from nnviz.figures.derivation.builders import build_chain_rule_figure, build_neuron_graph_figure
from nnviz.figures.derivation.common import ResizableFigure
from nnviz.figures.derivation.vectorized import VectorizedFigure
from nnviz.project.evaluation import evaluate_project
from nnviz.steps.derivation.vectorized import build_vectorized_passes


def _create_page(figure: ResizableFigure, context: ExportContext) -> Figure:
    width, height = math.ceil(figure.min_width) + 60, math.ceil(figure.min_height) + 10
    return create_figure(width, height, context.theme, figure.draw(width, height))


def build_chain_rule_page(context: ExportContext) -> Figure:
    figure = build_chain_rule_figure(
        context.project,
        context.example,
        context.element,
        context.derivation,
        evaluate_project(context.project),
        context.theme,
        context.notation,
    )
    return _create_page(figure.create_figure(), context)


def build_neuron_graph_page(context: ExportContext) -> Figure:
    figure = build_neuron_graph_figure(
        context.project, context.example, context.element, context.theme, context.notation
    )
    return _create_page(figure.create_figure(), context)


def build_vectorized_page(context: ExportContext) -> Figure:
    passes = build_vectorized_passes(context.project)
    figure = VectorizedFigure(passes, context.derivation, context.theme, context.notation)
    return _create_page(figure.create_figure(), context)


def build_derivation_page(panes: frozenset[str], context: ExportContext) -> Figure | None:
    """Return the page of the first derivation pane in `panes`, or None if there is none."""
    builders = {
        "chain": build_chain_rule_page,
        "graph": build_neuron_graph_page,
        "batch": build_vectorized_page,
    }
    return next((build_page(context) for name, build_page in builders.items() if name in panes), None)
