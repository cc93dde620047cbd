"""Export of a project's slides as a vector PDF, with one 16:9 page for each."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QBuffer, QMarginsF, QSizeF
from PySide6.QtGui import QPageSize, QPainter, QPdfWriter

from nnviz.analysis.learning_curves import compute_learning_curves, has_learning_curves
from nnviz.analysis.saliency import has_saliency
from nnviz.errors import InputError
from nnviz.export import explanations, images, pane_figures, training_figures
from nnviz.export.context import ExportContext, ProgressCallback
from nnviz.export.derivation import build_derivation_page
from nnviz.export.images import Figure, create_figure
from nnviz.figures.curves import build_gradient_chart, build_score_chart
from nnviz.figures.decision_boundary import get_class_names, has_boundary_plot
from nnviz.figures.hidden_layer import draw_hidden_representation
from nnviz.figures.network_figure import compute_layout, draw_network
from nnviz.figures.plot import Chart, Plot
from nnviz.figures.shapes import LEFT, RIGHT, Box, Line, Rect, Shape, Text
from nnviz.figures.step_card import draw_step_card
from nnviz.figures.typesetting import fit_font_size, wrap_text
from nnviz.i18n import _
from nnviz.nn.layers import Convolution
from nnviz.nn.parameters import Unit, Weight, pack_matrices
from nnviz.notation.number_format import format_number
from nnviz.notation.symbols import Quantity
from nnviz.project.evaluation import evaluate_project
from nnviz.project.slides import Slide
from nnviz.steps.derivation.options import DerivationOptions
from nnviz.steps.inspection import explain_unit, explain_weight, explain_weight_effect, is_gradient_displayed
from nnviz.steps.parameters import build_parameter_items
from nnviz.steps.sequence import StepSequence
from nnviz.steps.step import Trace

PAGE_WIDTH, PAGE_HEIGHT, MARGIN = 960, 540, 24  # points
HEADER_HEIGHT, STEP_CARD_HEIGHT = 60, 156
MAX_TABLE_ROWS, MAX_TABLE_COLUMNS = 10, 7


def _create_slide_context(slide: Slide, context: ExportContext) -> ExportContext:
    """Return the context of the state that the window displays for `slide`."""
    project, previous_weights, step, Delta = slide.project, slide.previous_weights, None, None
    trace = Trace.from_row(project, slide.example_row, slide.probe)
    if slide.step_index is not None:
        is_held_out = slide.probe is not None or project.data.test[slide.example_row]
        sequence = StepSequence(project, slide.granularity, trace if is_held_out else None, slide.iteration)
        index = min(sequence.from_stored_index(slide.step_index), len(sequence) - 1)
        step = sequence[index]
        if index >= sequence.update_index:
            project, previous_weights = sequence.updated_project, project.network.weights
            trace = Trace.from_row(project, slide.example_row, slide.probe)
        elif not is_held_out:
            Delta = pack_matrices(sequence.compute_Delta(index).values())
            if index < sequence.example_step_count:
                trace = sequence.get_trace(sequence.locate_step(index)[0])
    evaluation, weights = evaluate_project(project), project.network.weights
    if isinstance(slide.element, Weight):
        explanation = (
            explain_weight(trace, slide.element, evaluation)
            if is_gradient_displayed(step, slide.quantity)
            else explain_weight_effect(trace, slide.element)
        )
        if not project.mistakes:  # the text then describes the window's controls
            explanation = replace(explanation, explanation="")
    elif slide.element and slide.element.j >= context.notation.first_unit_index:
        explanation = explain_unit(trace, slide.element)
    else:
        output_unit = Unit(trace.L, int(trace.h.argmax()) + 1)
        explanation = step or replace(explain_unit(trace, output_unit, include_delta=False), explanation="")
    values = {
        "Δ": evaluation.Delta if Delta is None else Delta,
        "D": evaluation.D,
        "change": weights - (weights if previous_weights is None else previous_weights),
    }
    return ExportContext(
        project,
        context.theme,
        slide.example_row,
        slide.probe,
        slide.history,
        is_log_scale=slide.is_log_scale,
        plane_columns=slide.plane_columns,
        step_key=step.step_key if step else None,
        step=explanation,
        step_trace=trace,
        matrix_symbol=slide.quantity,
        values=values.get(slide.quantity),
        notation=context.notation,
        has_symbols=slide.has_symbols,
        element=slide.element,
        pixel_selection=slide.pixel_selection,
        glossary_key=slide.glossary_key,
        derivation=DerivationOptions(*slide.derivation or ()),
        perturbation=slide.perturbation,
    )


def _build_table_figure(context: ExportContext, rows: list[list[str]], header_rows: set[int]) -> Figure:
    theme, width = context.theme, max(280, 62 * max(map(len, rows)))
    shapes: list[Shape] = []
    for index, row in enumerate(rows):
        y, cell_width, is_header = 14 + 24 * index, width // len(row), index in header_rows
        shapes += [
            Text(
                (column + 0.5) * cell_width,
                y,
                text,
                theme.text_color,
                14 if is_header else max(9, fit_font_size(text, 14, cell_width - 6)),
                is_bold=is_header,
                max_width=cell_width - 4,
            )
            for column, text in enumerate(row)
        ]
        shapes += [Line(0, y + 11, width, y + 11, theme.border)] * is_header
    return create_figure(width, 24 * len(rows) + 6, theme, shapes)


def _elide_cells(cells: list[str]) -> list[str]:
    return cells if len(cells) <= MAX_TABLE_COLUMNS else [*cells[:3], "⋯", *cells[-3:]]


def _build_examples_figure(context: ExportContext) -> Figure:
    """Tabulate x, y and h as the network receives and computes them, for the rows around the example."""
    data = context.project.data
    start = max(0, min(context.example - MAX_TABLE_ROWS // 2, len(data) - MAX_TABLE_ROWS))
    indices = np.arange(start, min(len(data), start + MAX_TABLE_ROWS))
    inputs = data.get_inputs(indices)
    suffixes = [""] if data.Y.shape[1] == 1 else [f" {output.name}" for output in data.outputs]
    symbols = map(context.notation.format_text, (Quantity.TARGET, Quantity.OUTPUT))
    names = [*data.preprocessor.input_names, *(symbol + suffix for symbol in symbols for suffix in suffixes)]
    values = np.column_stack([inputs, data.Y[indices], context.project.network.predict(inputs)])
    rows = [names, *([format_number(value, 3) for value in row] for row in values)]
    rows = [_elide_cells(row) for row in rows] + [["⋮"]] * (len(indices) < len(data))
    return _build_table_figure(context, rows, {0})


def _build_weights_figure(context: ExportContext) -> Figure:
    network = context.project.network
    if len(network.theta) > 1 and any(isinstance(layer, Convolution) for layer in network.layers):
        return pane_figures.build_kernel_figure(context)  # tables of all the matrices would be illegible
    scene, _layout = images.compute_diagram_layout(context)
    rows: list[list[str]] = []
    header_rows = set()
    items = (
        item
        for l, values in scene.edge_values.items()
        for item in build_parameter_items(context.notation, scene.edge_quantity, l, values)
    )
    for item in items:
        header_rows.add(len(rows))
        matrix, name = item.values, context.notation.format_text(item.name)
        change_label = _("The last change") + "  " if context.matrix_symbol == "change" else ""
        rows.append([f"{change_label}{name}   {len(matrix)}×{matrix.shape[1]}"])
        rows += [_elide_cells([format_number(value, 3) for value in row]) for row in matrix[:5]]
        rows += [["⋮"]] * (len(matrix) > 5)
    return _build_table_figure(context, rows, header_rows)


def _build_chart_figure(context: ExportContext, title: str, chart: Chart) -> Figure:
    theme = context.theme
    background = create_figure(380, 270, theme, [Text(12, 12, title, theme.text_color, 14, LEFT)])

    def draw_chart(painter: QPainter) -> None:
        background.draw(painter)
        painter.translate(0, 24)
        Plot.paint_chart(painter, chart, theme, 380, 244)

    return background._replace(draw=draw_chart)


def _iter_pane_figures(panes: frozenset[str], slide: Slide, context: ExportContext) -> Iterator[Figure]:
    project, history, theme = context.project, context.history, context.theme
    has_history, has_images = bool(len(history.costs)), project.data.image_shape is not None
    # Pane name: (whether it has content, builder).
    builders: dict[str, tuple[bool, Callable[[ExportContext], Figure]]] = {
        "map": (
            has_boundary_plot(project.data),
            partial(images.build_boundary_figure, width=300, has_marker=True),
        ),
        "hidden": (
            project.network.L > 2 and project.data.task == "classes",
            lambda _context: create_figure(
                320, 320, theme, draw_hidden_representation(project, 320, 320, theme)
            ),
        ),
        "examples": (not has_images, _build_examples_figure),
        "gallery": (has_images, pane_figures.build_gallery_figure),
        "results": (
            bool(get_class_names(project.data)) and not project.data.has_boolean_inputs,
            pane_figures.build_confusion_figure,
        ),
        "draw": (has_images and context.probe is not None, pane_figures.build_drawing_figure),
        "saliency": (has_saliency(project), partial(explanations.build_saliency_figure, width=320)),
        "check": (True, pane_figures.build_check_figure),
        "landscape": (
            True,
            partial(
                pane_figures.build_landscape_figure,
                weights=slide.landscape_weights,
                iteration=slide.iteration,
            ),
        ),
        "neuron": (project.network.architecture.is_dense, explanations.build_neuron_figure),
        "histograms": (
            True,
            training_figures.build_histogram_figure
            if slide.maximized_pane == "histograms"
            else partial(training_figures.build_histogram_figure, width=340, height=440),
        ),
        "weights": (True, _build_weights_figure),
        "cost": (has_history, partial(images.build_cost_figure, width=380, height=270)),
        "score": (
            has_history,
            lambda _context: _build_chart_figure(
                context, _("Accuracy"), build_score_chart(project, history, theme)
            ),
        ),
        "gradients": (
            has_history,
            lambda _context: _build_chart_figure(
                context, _("Gradients"), build_gradient_chart(history, theme)
            ),
        ),
    }
    for name, (has_content, build_figure) in builders.items():
        if name in panes and has_content:
            yield build_figure(context)


def _paint_fitted(painter: QPainter, figure: Figure, rect: Rect) -> None:
    """Paint `figure` centered in `rect`, at the largest scale that fits, up to 1.5."""
    scale = min(1.5, rect.w / figure.width, rect.h / figure.height)
    painter.save()
    painter.translate(
        rect.x + (rect.w - scale * figure.width) / 2, rect.y + (rect.h - scale * figure.height) / 2
    )
    painter.scale(scale, scale)
    figure.draw(painter)
    painter.restore()


def _draw_header(caption: str, page_label: str, context: ExportContext) -> Iterator[Shape]:
    theme, max_width = context.theme, PAGE_WIDTH - 2 * MARGIN - 60
    size = next((size for size in (26, 22) if len(wrap_text(caption, size, round(0.93 * max_width))) < 2), 15)
    lines = wrap_text(caption, size, round(0.93 * max_width))  # the factor allows for the bold face
    for index, line in enumerate(lines):
        y = 32 + 17 * (index - (len(lines) - 1) / 2)
        yield Text(MARGIN, y, line, theme.text_color, size, LEFT, True, max_width)
    yield Text(PAGE_WIDTH - MARGIN, 34, page_label, theme.muted, 13, RIGHT)
    yield Box(Rect(MARGIN, HEADER_HEIGHT - 2, PAGE_WIDTH - 2 * MARGIN, 1), theme.border)


def _paint_slide(
    painter: QPainter, slide: Slide, page_label: str, context: ExportContext, on_progress: ProgressCallback
) -> None:
    theme = context.theme
    create_figure(PAGE_WIDTH, PAGE_HEIGHT, theme, _draw_header(slide.caption, page_label, context)).draw(
        painter
    )
    if page := build_derivation_page(slide.panes, replace(context, element=slide.element)):
        _paint_fitted(painter, page, Rect(0, HEADER_HEIGHT, PAGE_WIDTH, PAGE_HEIGHT - HEADER_HEIGHT))
        return
    body_width, top = PAGE_WIDTH - 2 * MARGIN, HEADER_HEIGHT + 4
    if figure := explanations.build_full_page_figure(slide.panes, context):
        _paint_fitted(painter, figure, Rect(MARGIN, top, body_width, PAGE_HEIGHT - top - 10))
        return
    if "bias_variance" in slide.panes and has_learning_curves(slide.project):
        figure = training_figures.build_learning_curve_figure(
            compute_learning_curves(slide.project, on_progress), context
        )
        _paint_fitted(painter, figure, Rect(MARGIN, top, body_width, PAGE_HEIGHT - top - 10))
        return
    main_name = slide.maximized_pane or "diagram"
    main_figure = next(_iter_pane_figures(frozenset({main_name}), slide, context), None)
    # The map stands beside the main figure, above the step card. The other panes share a full-height column.
    map_figure = next(_iter_pane_figures((slide.panes & {"map"}) - {main_name}, slide, context), None)
    figures = list(_iter_pane_figures(slide.panes - {main_name, "map"}, slide, context))
    column_width = 0 if not figures else 210 if map_figure else 280
    width, height = body_width - column_width, PAGE_HEIGHT - top - 10
    for index, figure in enumerate(figures):
        cell_height = height / len(figures)
        cell = Rect(MARGIN + width, top + index * cell_height, column_width, cell_height)
        _paint_fitted(painter, figure, cell.with_margin(-4))
    if "step" in slide.panes:
        height -= STEP_CARD_HEIGHT
        shapes = draw_step_card(context.explanation, width, STEP_CARD_HEIGHT, theme, context.notation)
        card = create_figure(width, STEP_CARD_HEIGHT, theme, shapes)
        _paint_fitted(painter, card, Rect(MARGIN, top + height, width, STEP_CARD_HEIGHT))
    if map_figure:
        map_width = 270 if figures else 380
        width -= map_width
        _paint_fitted(painter, map_figure, Rect(MARGIN + width, top, map_width, height).with_margin(-4))
    rect = Rect(MARGIN, top, width, height)
    _paint_fitted(painter, main_figure or _build_diagram_figure(slide, context, rect), rect)


def _build_diagram_figure(slide: Slide, context: ExportContext, rect: Rect) -> Figure:
    scene, default_layout = images.compute_diagram_layout(context)
    scene = replace(scene, has_gate_captions="neuron" not in slide.panes)
    scale = min(1.3, rect.w / (0.7 * default_layout.width), rect.h / (0.8 * default_layout.height))
    layout = compute_layout(scene, rect.w / scale, rect.h / scale, slide.element)
    shapes = draw_network(scene, layout, slide.element)
    return create_figure(layout.width, layout.height, context.theme, shapes)


def render_slides(context: ExportContext, on_progress: ProgressCallback) -> bytes:
    slides = context.project.slides
    if not slides:
        raise InputError(
            _("This project has no scenes. Save some in the window, with Scenes ▸ Save as a scene.")
        )

    def report_progress(slide_index: int, fraction: float) -> None:
        on_progress((slide_index + fraction) / len(slides))

    images.ensure_qt()
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageSize(QPageSize(QSizeF(PAGE_WIDTH, PAGE_HEIGHT), QPageSize.Unit.Point))
    writer.setPageMargins(QMarginsF())
    writer.setResolution(96)  # the plots' axes are QPictures, which Qt scales at any other resolution
    with QPainter(writer) as painter, np.errstate(all="ignore"):
        painter.scale(writer.width() / PAGE_WIDTH, writer.height() / PAGE_HEIGHT)
        for index, slide in enumerate(slides):
            report_progress(index, 0)
            if index:
                writer.newPage()
            _paint_slide(
                painter,
                slide,
                f"{index + 1} / {len(slides)}",
                _create_slide_context(slide, context),
                partial(report_progress, index),
            )
    return bytes(buffer.data().data())
