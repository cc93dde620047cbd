"""Export of figures as PNG, SVG and PDF, with the same painter as the screen."""

import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QMarginsF, QRect, QSize, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from nnviz.errors import InputError
from nnviz.export.context import ExportContext
from nnviz.export.svg import make_svg_portable
from nnviz.figures.decision_boundary import draw_decision_boundary, draw_example_marker, has_boundary_plot
from nnviz.figures.diagram.scene import Scene
from nnviz.figures.input_plane import get_cached_plane
from nnviz.figures.layers.composition import list_shapes
from nnviz.figures.layers.layout import get_min_width
from nnviz.figures.network_figure import DiagramLayout, compute_layout, draw_network
from nnviz.figures.neuron_lines import draw_neuron_lines, has_neuron_lines
from nnviz.figures.painter import paint_shapes
from nnviz.figures.shapes import LEFT, Box, Math, Rect, Shape, Text
from nnviz.figures.step_card import draw_step_card
from nnviz.figures.theme import Theme
from nnviz.i18n import _
from nnviz.notation.symbols import Quantity


class Figure(NamedTuple):
    width: int
    height: int
    draw: Callable[[QPainter], None]


def ensure_qt() -> None:
    """Create a QApplication if none exists. Fonts require one; no display is needed."""
    if QApplication.instance() is None:
        # On Windows the offscreen platform sees no system fonts, and the bundled fonts have no Chinese.
        QApplication(["nnviz", "-platform", "windows" if sys.platform == "win32" else "offscreen"])


def create_figure(width: int, height: int, theme: Theme, shapes: Iterable[Shape]) -> Figure:
    page_shapes = [Box(Rect(0, 0, width, height), theme.surface), *shapes]
    return Figure(width, height, lambda painter: paint_shapes(painter, page_shapes))


def compute_diagram_layout(context: ExportContext) -> tuple[Scene, DiagramLayout]:
    scene = Scene(
        context.trace,
        context.theme,
        context.step_key,
        context.matrix_symbol,
        context.values,
        context.notation,
        context.has_symbols,
        step_unit=context.step.unit if context.step else context.step_unit,
    )
    if not context.project.network.architecture.is_dense:
        width = max(720, round(1.35 * get_min_width(list_shapes(context.project))))
        return scene, compute_layout(scene, width, 500, context.element)
    sizes, has_image_input = context.project.network.sizes, context.project.data.image_shape is not None
    width = max(760 if has_image_input else 660, 140 + 130 * len(sizes))
    return scene, scene.compute_layout(width, min(560, max(420, 100 + 66 * (max(sizes) + 1))))


def build_diagram_figure(context: ExportContext) -> Figure:
    scene, layout = compute_diagram_layout(context)
    element = None if context.project.network.architecture.is_dense else context.element
    return create_figure(layout.width, layout.height, context.theme, draw_network(scene, layout, element))


def build_step_figure(context: ExportContext) -> Figure:
    return create_figure(
        860,
        210,
        context.theme,
        draw_step_card(context.explanation, 860, 210, context.theme, context.notation),
    )


def build_boundary_figure(context: ExportContext, width: int = 440, *, has_marker: bool = False) -> Figure:
    project, theme = context.project, context.theme
    if not has_boundary_plot(project.data):
        raise InputError(_("These data have no plane to draw a boundary in. Export the diagram instead."))
    plane = get_cached_plane(project.data, context.plane_columns)
    axes, fixed_values_text = plane.create_axes(width, width - 10), plane.format_fixed_values()
    shapes = draw_decision_boundary(project, plane, axes, theme)
    if has_neuron_lines(project):
        shapes += draw_neuron_lines(project, axes, theme, None)
    if has_marker:
        shapes += draw_example_marker(plane, axes, theme, context.example, context.probe)
    shapes += [Text(width / 2, width - 2, fixed_values_text, theme.muted, 11, max_width=width - 10)] * bool(
        fixed_values_text
    )
    return create_figure(width, width + (10 if fixed_values_text else -10), theme, shapes)


def build_cost_figure(
    context: ExportContext,
    current_point: tuple[int, float] | None = None,
    width: int = 560,
    height: int = 350,
) -> Figure:
    from nnviz.figures.curves import build_cost_chart
    from nnviz.figures.plot import Plot

    theme = context.theme
    chart = build_cost_chart(context.project, context.history, theme, context.pins)
    label = context.notation.format_markup(t"{Quantity.COST}({Quantity.PARAMETERS})")
    background = create_figure(width, height, theme, [Math(12, 16, label, theme.text_color, 16, LEFT)])

    def draw_plot(painter: QPainter) -> None:
        background.draw(painter)
        painter.translate(0, 26)
        Plot.paint_chart(
            painter,
            chart._replace(is_log_scale=context.is_log_scale, current_point=current_point),
            theme,
            width,
            height - 30,
        )
        painter.translate(0, -26)

    return Figure(width, height, draw_plot)


def render_figure(
    build_figure: Callable[[ExportContext], Figure], context: ExportContext, suffix: str
) -> bytes:
    ensure_qt()
    return encode_figure(build_figure(context), suffix)


def render_image(figure: Figure, scale: float = 2.0) -> QImage:
    image = QImage(QSize(figure.width, figure.height) * scale, QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        painter.scale(scale, scale)
        figure.draw(painter)
    return image


def encode_figure(figure: Figure, suffix: str) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    device: QSvgGenerator | QPdfWriter
    if suffix == ".png":
        render_image(figure).save(buffer, "PNG")  # type: ignore[call-overload]
        return bytes(buffer.data().data())
    if suffix == ".svg":
        device = QSvgGenerator()
        device.setOutputDevice(buffer)
        device.setSize(QSize(figure.width, figure.height))
        device.setViewBox(QRect(0, 0, figure.width, figure.height))
        device.setTitle("nnviz")
        device.setDescription("")
    else:
        device = QPdfWriter(buffer)
        device.setPageSize(QPageSize(QSizeF(figure.width, figure.height) * 0.75, QPageSize.Unit.Point))
        device.setPageMargins(QMarginsF())
    device.setResolution(96)
    with QPainter(device) as painter:
        if suffix == ".pdf":  # the PDF page size is rounded to integer points
            painter.scale(device.width() / figure.width, device.height() / figure.height)
        figure.draw(painter)
    content = bytes(buffer.data().data())
    return make_svg_portable(content.decode()).encode() if suffix == ".svg" else content
