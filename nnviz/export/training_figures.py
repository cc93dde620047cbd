"""Export figures for the layers' histograms and the learning curves."""

from collections.abc import Sequence

from nnviz.analysis.layer_statistics import sample_layers
from nnviz.analysis.learning_curves import LearningCurve
from nnviz.export.context import ExportContext
from nnviz.export.images import Figure, create_figure
from nnviz.figures.histograms import draw_layer_histograms
from nnviz.figures.learning_curves import draw_learning_curve, split_chart_area
from nnviz.project.evaluation import evaluate_project


def build_histogram_figure(context: ExportContext, width: int = 720, height: int = 500) -> Figure:
    samples = sample_layers(context.project, evaluate_project(context.project).D)
    shapes = draw_layer_histograms(samples, width, height, context.theme)
    return create_figure(width, height, context.theme, shapes)


def build_learning_curve_figure(curves: Sequence[LearningCurve], context: ExportContext) -> Figure:
    shapes = [
        shape
        for curve, area in zip(curves, split_chart_area(920, 360))
        for shape in draw_learning_curve(curve, area, context.theme)
    ]
    return create_figure(920, 360, context.theme, shapes)
