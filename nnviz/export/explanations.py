"""Export figures for the cost breakdown, the pixels, the saliency, the glossary and the neuron analogy."""

from PySide6.QtGui import QPainter

from nnviz.analysis.example_costs import compute_example_costs
from nnviz.analysis.saliency import compute_displayed_saliency, get_epsilon, has_saliency
from nnviz.datasets.pixel_selection import has_pixel_columns
from nnviz.errors import InputError
from nnviz.export.context import ExportContext
from nnviz.export.images import Figure, compute_diagram_layout, create_figure
from nnviz.figures import glossary, neuron_analogy
from nnviz.figures.cost_breakdown import draw_cost_breakdown
from nnviz.figures.diagram.composition import draw_diagram
from nnviz.figures.diagram.layout import Layout
from nnviz.figures.pixels import PixelFigure
from nnviz.figures.saliency import draw_saliency
from nnviz.figures.shapes import Rect, Text
from nnviz.i18n import _
from nnviz.project.evaluation import evaluate_project
from nnviz.steps.glossary import build_glossary


def build_cost_breakdown_figure(context: ExportContext) -> Figure:
    costs, row = compute_example_costs(context.project), context.example if context.probe is None else None
    shapes = draw_cost_breakdown(costs, context.trace, row, 720, 460, context.theme, context.notation)
    return create_figure(720, 460, context.theme, shapes)


def build_pixel_figure(context: ExportContext) -> Figure:
    data = context.project.data
    if not has_pixel_columns(data):
        raise InputError(_("These data are not images, so they have no pixels. Try the preset “digits”."))
    values = data.values[context.example] if context.probe is None else context.probe
    selection = context.pixel_selection.resolve_defaults(data)
    figure = PixelFigure(data, values, selection, context.theme, context.notation)
    return create_figure(780, 420, context.theme, figure.draw_page(780, 420))


def build_saliency_figure(context: ExportContext, width: int = 600) -> Figure:
    if not has_saliency(context.project):
        raise InputError(_("A saliency map needs images with classes. Try the preset “digits-cnn-trained”."))
    saliency = compute_displayed_saliency(
        context.project, context.example, context.probe, context.perturbation
    )
    step = context.perturbation.step if context.perturbation else 0
    epsilon, height, theme = get_epsilon(step), width // 3 + 56, context.theme
    shapes = [
        *draw_saliency(saliency, epsilon, width, height, theme),
        Text(width / 2, height - 13, f"ε = {epsilon:.3f}", theme.muted, 11),
    ]
    return create_figure(width, height, theme, shapes)


def build_glossary_figure(context: ExportContext) -> Figure:
    """Return the diagram, with the objects of the current entry highlighted, beside the glossary."""
    (scene, layout), key = compute_diagram_layout(context), context.glossary_key or "weight"
    assert isinstance(layout, Layout)
    entries = build_glossary(scene.trace, evaluate_project(context.project), context.element)
    table_rect = Rect(layout.width, 12, 340, glossary.TABLE_HEIGHT)
    shapes = [
        *draw_diagram(scene, layout),
        *glossary.draw_entry_highlight(entries[key], scene, layout),
        *glossary.draw_glossary(entries, key, table_rect, context.theme, context.notation),
    ]
    return create_figure(
        layout.width + 352, max(layout.height, glossary.TABLE_HEIGHT + 24), context.theme, shapes
    )


def build_neuron_figure(context: ExportContext) -> Figure:
    unit = neuron_analogy.get_analogy_unit(context.element)
    shapes = neuron_analogy.draw_neuron_analogy(context.trace, unit, context.theme, context.notation)
    page = create_figure(neuron_analogy.PAGE_WIDTH, neuron_analogy.PAGE_HEIGHT, context.theme, shapes)

    def draw_enlarged(painter: QPainter) -> None:
        painter.save()
        painter.scale(2, 2)
        page.draw(painter)
        painter.restore()

    return Figure(2 * page.width, 2 * page.height, draw_enlarged)


def build_full_page_figure(panes: frozenset[str], context: ExportContext) -> Figure | None:
    """Return the figure of the first of `panes` that takes a whole slide, or None if there is none."""
    if "shares" in panes:
        return build_cost_breakdown_figure(context)
    if "pixels" in panes and has_pixel_columns(context.project.data):
        return build_pixel_figure(context)
    has_glossary = "glossary" in panes and context.project.network.architecture.is_dense
    return build_glossary_figure(context) if has_glossary else None
