"""Slide figures of the gallery, the drawing, the kernels, the results, the landscape and the check."""

import numpy as np

from nnviz.analysis import cost_surface
from nnviz.analysis.gradient_check import check_gradient
from nnviz.datasets.dataset import predict_classes
from nnviz.export.context import ExportContext
from nnviz.export.images import Figure, compute_diagram_layout, create_figure
from nnviz.figures import charts
from nnviz.figures.axes import Axes
from nnviz.figures.gallery import TILE_SIZE_PX, compute_ranks_in_class, draw_tile
from nnviz.figures.images import render_example_image
from nnviz.figures.layers.kernels import KernelAtlas
from nnviz.figures.layers.labels import format_shape
from nnviz.figures.shapes import LEFT, Box, Image, Line, Math, Rect, Shape, Text
from nnviz.figures.typesetting import wrap_text
from nnviz.i18n import _, ngettext
from nnviz.nn.layers import Convolution
from nnviz.nn.parameters import Weight, get_flat_index
from nnviz.notation.number_format import format_number, typeset_exponents
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.project.evaluation import evaluate_project
from nnviz.steps.windows import to_upright

GALLERY_COLUMN_COUNT, GALLERY_ROW_COUNT = 6, 5
CHECK_WIDTH, CHECK_ROW_HEIGHT, MAX_CHECK_ROWS, SECANT_CHART_HEIGHT = 320, 22, 9, 160


def build_gallery_figure(context: ExportContext) -> Figure:
    data, theme = context.project.data, context.theme
    order = np.argsort(compute_ranks_in_class(data.class_indices), kind="stable")
    rows = order[: GALLERY_COLUMN_COUNT * GALLERY_ROW_COUNT]
    inputs = data.get_inputs(rows)
    predictions = predict_classes(context.project.network.predict(inputs))
    shapes: list[Shape] = []
    for index, (row, x, prediction) in enumerate(zip(rows, inputs, predictions)):
        top, left = (TILE_SIZE_PX * k for k in divmod(index, GALLERY_COLUMN_COUNT))
        shapes += draw_tile(
            Rect(left, top, TILE_SIZE_PX, TILE_SIZE_PX),
            render_example_image(data, x, theme),
            data.classes[prediction] if data.classes and prediction != data.class_indices[row] else "",
            theme,
            is_selected=row == context.example and context.probe is None,
        )
    return create_figure(TILE_SIZE_PX * GALLERY_COLUMN_COUNT, TILE_SIZE_PX * GALLERY_ROW_COUNT, theme, shapes)


def build_drawing_figure(context: ExportContext) -> Figure:
    """Return the drawing as the network receives it, with the predicted class."""
    data, theme, trace = context.project.data, context.theme, context.trace
    pixels = render_example_image(data, trace.get_activations(1)[:, 0], theme)
    rect = Rect(10, 4, 180, 180).fit_aspect_ratio(*pixels.shape[::-1])
    shapes: list[Shape] = [Image(rect, pixels, is_smooth=False), Box(rect, None, theme.border)]
    if data.classes:
        text = _("read as {answer}").format(answer=data.classes[predict_classes(trace.h.T)[0]])
        shapes.append(Text(100, 198, text, theme.text_color, 14, is_bold=True, max_width=196))
    return create_figure(200, 210, theme, shapes)


def build_kernel_figure(context: ExportContext) -> Figure:
    """Return a picture of the kernels of each convolution."""
    (scene, _layout), theme, y = compute_diagram_layout(context), context.theme, 0.0
    shapes: list[Shape] = []
    for l, values in scene.edge_values.items():
        if isinstance(layer := context.project.network.layers[l - 1], Convolution):
            kernels = to_upright(context.project, values[:, 1:].reshape(len(values), -1, *layer.window.size))
            atlas = KernelAtlas(kernels.shape, 4, y + 28, 272)
            name = context.notation.format_markup(Symbol(scene.edge_quantity, l))
            template = ngettext("{count} filter of {shape}", "{count} filters of {shape}", len(kernels))
            text = template.format(count=len(kernels), shape=format_shape(kernels.shape[1:]))
            shapes += [
                Math(3, y + 14, name, theme.text_color, 16, LEFT),
                Text(56, y + 14, text, theme.muted, 11, LEFT),
                *atlas.draw_kernels(kernels, theme),
            ]
            y = atlas.rect.y + atlas.rect.h + 6
    return create_figure(280, round(y), theme, shapes)


def build_confusion_figure(context: ExportContext) -> Figure:
    """Return the confusion matrix of the test rows, or of the training rows if there are none."""
    data, theme = context.project.data, context.theme
    has_test_rows = len(data.test_rows) > 0
    rows, h = data.test_rows if has_test_rows else data.train_rows, evaluate_project(context.project).h
    height = min(270, 38 + 40 * max(2, len(data.classes)))
    shapes = [
        *charts.draw_confusion_matrix(data, h, rows, 280, height, theme),
        Text(140, height + 8, _("Test rows") if has_test_rows else _("Training rows"), theme.muted, 11),
    ]
    return create_figure(280, height + 18, theme, shapes)


def build_landscape_figure(
    context: ExportContext, weights: tuple[Weight, Weight] | None, iteration: int
) -> Figure:
    project, theme = context.project, context.theme
    weights = weights or cost_surface.get_default_weight_pair(project)
    trajectory = cost_surface.compute_trajectory(project, context.history, iteration, weights)
    axes = Axes(Rect(40, 20, 270, 240), *cost_surface.compute_surface_ranges(trajectory))
    xs, ys = axes.compute_grid(cost_surface.get_surface_resolution(project))
    costs = cost_surface.compute_cost_surface(project, *weights, xs, ys)
    D = evaluate_project(project).D[[get_flat_index(weight, project.network.sizes) for weight in weights]]
    shapes = [
        *charts.draw_cost_surface(axes, weights, costs, theme, context.notation),
        *charts.draw_descent_path(axes, trajectory, -D, theme, context.notation),
    ]
    return create_figure(320, 280, theme, shapes)


def build_check_figure(context: ExportContext) -> Figure:
    """Return the first entries of the gradient check and its verdict, below a selected weight's secant."""
    project, theme, weight = context.project, context.theme, context.element
    check, y = check_gradient(project), 12.0
    shapes: list[Shape] = []
    if isinstance(weight, Weight):
        values = cost_surface.compute_secant_values(project.network[weight], check.epsilon)
        points = np.column_stack([values, cost_surface.compute_cost_curve(project, weight, values)])
        slope = float(evaluate_project(project).D[get_flat_index(weight, project.network.sizes)])
        shapes += charts.draw_secant_chart(
            weight,
            points[:-3, 0],
            points[:-3, 1],
            points[-3:],
            slope,
            CHECK_WIDTH,
            SECANT_CHART_HEIGHT,
            theme,
            context.notation,
        )
        y += SECANT_CHART_HEIGHT
    shapes += [
        Text(140, y, _("backpropagation"), theme.muted, 12),
        Text(256, y, _("differences"), theme.muted, 12),
        Line(0, y + 10, CHECK_WIDTH, y + 10, theme.border),
    ]
    for index, entry in enumerate(check.weights[:MAX_CHECK_ROWS]):
        y += CHECK_ROW_HEIGHT
        color = theme.text_color if check.agreement_mask[index] else theme.error
        shapes += [
            Math(40, y, context.notation.format_markup(Symbol(Quantity.GRADIENT, *entry)), color, 14),
            Text(140, y, format_number(check.analytic[index], 6), color, 13),
            Text(256, y, format_number(check.numeric[index], 6), color, 13),
        ]
    if len(check.weights) > MAX_CHECK_ROWS:
        y += CHECK_ROW_HEIGHT
        shapes.append(Text(40, y, "⋮", theme.muted, 13))
    y += 8
    for line in wrap_text(typeset_exponents(check.verdict), 12, CHECK_WIDTH - 8):
        y += 16
        shapes.append(Text(4, y, line, theme.muted, 12, LEFT))
    return create_figure(CHECK_WIDTH, round(y) + 12, theme, shapes)
