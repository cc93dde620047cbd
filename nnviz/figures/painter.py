"""Paint shapes with QPainter, for the screen and for exported files."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPaintEngine, QPainter, QPainterPath, QPen, QPolygonF

from nnviz.figures.shapes import (
    HAIRLINE,
    Box,
    Circle,
    Dots,
    Group,
    HitRegion,
    Image,
    Line,
    Math,
    Path,
    Rect,
    Shape,
    Text,
)
from nnviz.figures.theme import Color
from nnviz.figures.typesetting import (
    MATH_AXIS_EM,
    elide_text,
    get_font,
    measure_text_width,
    split_text_runs,
    typeset_formula,
)


def paint_shapes(painter: QPainter, shapes: Iterable[Shape]) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for shape in shapes:
        _PAINT_FUNCTIONS[type(shape)](painter, shape)


@lru_cache(maxsize=4096)
def get_pen(color: Color | None, width: float = 1.0, is_dashed: bool = False) -> QPen:
    if color is None:
        return QPen(Qt.PenStyle.NoPen)
    new_pen = QPen(
        QColor(color), width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.FlatCap, Qt.PenJoinStyle.RoundJoin
    )
    if is_dashed:
        dash_unit = max(width, 1.0)  # Qt measures dashes in pen widths
        new_pen.setDashPattern([(7 + 2 * width) / dash_unit, 3.5 / dash_unit])
    return new_pen


@lru_cache(maxsize=1024)
def get_brush(color: Color | None) -> QBrush:
    return QBrush(QColor(color)) if color else QBrush()


def _is_raster_device(painter: QPainter) -> bool:
    return painter.paintEngine().type() == QPaintEngine.Type.Raster


def _paint_line(painter: QPainter, line: Line) -> None:
    x1, y1, x2, y2, color, width, is_dashed = line
    if width == HAIRLINE and not _is_raster_device(painter):
        width = 0.8
    painter.setPen(get_pen(color, width, is_dashed))
    painter.drawLine(QLineF(x1, y1, x2, y2))


def _paint_path(painter: QPainter, path: Path) -> None:
    points = QPolygonF([QPointF(x, y) for x, y in np.asarray(path.points).tolist()])
    painter.setPen(get_pen(path.color, path.width, path.is_dashed))
    painter.setBrush(get_brush(path.fill))
    if path.fill:
        painter.drawPolygon(points)
    else:
        painter.drawPolyline(points)


def _paint_circle(painter: QPainter, circle: Circle) -> None:
    painter.setPen(get_pen(circle.stroke, circle.width))
    painter.setBrush(get_brush(circle.fill))
    painter.drawEllipse(QPointF(circle.x, circle.y), circle.r, circle.r)


def _paint_box(painter: QPainter, box: Box) -> None:
    if not (box.stroke or box.radius):
        painter.fillRect(QRectF(*box.rect), get_brush(box.fill))
        return
    painter.setPen(get_pen(box.stroke, box.width))
    painter.setBrush(get_brush(box.fill))
    painter.drawRoundedRect(QRectF(*box.rect), box.radius, box.radius)


def create_marker(x: float, y: float, r: float, fill: Color, stroke: Color, is_square: bool) -> Circle | Box:
    return (
        Box(Rect.from_center(x, y, 1.75 * r), fill, stroke, 1.0)
        if is_square
        else Circle(x, y, r, fill, stroke)
    )


@lru_cache(maxsize=128)
def _render_sprite(r: float, fill: Color, stroke: Color, is_square: bool, scale: float) -> QImage:
    side = math.ceil((2 * r + 2) * scale)
    image = QImage(side, side, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    image.setDevicePixelRatio(scale)
    with QPainter(image) as painter:
        paint_shapes(painter, [create_marker(side / scale / 2, side / scale / 2, r, fill, stroke, is_square)])
    return image


def _paint_dots(painter: QPainter, dots: Dots) -> None:
    if not _is_raster_device(painter):
        paint_shapes(painter, (create_marker(x, y, *dots[1:]) for x, y in dots.points.tolist()))
        return
    sprite = _render_sprite(*dots[1:], painter.deviceTransform().m11())
    for x, y in (dots.points - sprite.deviceIndependentSize().width() / 2).tolist():
        painter.drawImage(QPointF(x, y), sprite)


def _paint_text(painter: QPainter, shape: Text) -> None:
    x, y, text, color, size, align, is_bold, max_width = shape
    if max_width is not None:
        text = elide_text(text, size, is_bold, max_width)
    painter.setPen(get_pen(color))
    if align:
        x -= align * measure_text_width(text, size, is_bold)
    runs = split_text_runs(text, size)
    for run_text, run_size, rise in runs:
        painter.setFont(get_font(run_size, is_bold))
        painter.drawText(QPointF(x, y + 0.36 * size - rise), run_text)
        if len(runs) > 1:
            x += measure_text_width(run_text, run_size, is_bold)


def paint_math(painter: QPainter, shape: Math, *, embeds_font: bool = False) -> None:
    """Paint `shape`. On a vector device it is text only with `embeds_font`, and otherwise outlines."""
    formula_layout = typeset_formula(shape.markup, shape.size)
    left, baseline = shape.x - shape.align * formula_layout.width, shape.y + MATH_AXIS_EM * shape.size
    painter.setPen(get_pen(shape.color))
    is_text = embeds_font or _is_raster_device(painter)
    for x, y, text, size in formula_layout.runs:
        if is_text:
            painter.setFont(get_font(size, is_math=True))
            painter.drawText(QPointF(left + x, baseline + y), text)
        else:  # draw glyph outlines, because the math font may not be installed where the file is viewed
            outline = QPainterPath()
            outline.addText(left + x, baseline + y, get_font(size, is_math=True), text)
            painter.fillPath(outline, get_brush(shape.color))
    for x, y, length in formula_layout.bars:
        painter.fillRect(QRectF(left + x, baseline + y - 0.4, length, 0.9), get_brush(shape.color))


def _paint_image(painter: QPainter, image: Image) -> None:
    pixel_buffer = np.ascontiguousarray(image.pixels)
    qimage = QImage(
        pixel_buffer.data, pixel_buffer.shape[1], pixel_buffer.shape[0], QImage.Format.Format_RGB32
    )
    if not _is_raster_device(painter):  # upscale here, because viewers differ in interpolation
        mode = (
            Qt.TransformationMode.SmoothTransformation
            if image.is_smooth
            else Qt.TransformationMode.FastTransformation
        )
        qimage = qimage.scaled(qimage.size() * 8, Qt.AspectRatioMode.IgnoreAspectRatio, mode)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, image.is_smooth)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.drawImage(QRectF(*image.rect), qimage)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)


_PAINT_FUNCTIONS: dict[type, Callable[[QPainter, Any], None]] = {
    Line: _paint_line,
    Path: _paint_path,
    Circle: _paint_circle,
    Box: _paint_box,
    Dots: _paint_dots,
    Text: _paint_text,
    Math: paint_math,
    Image: _paint_image,
    HitRegion: lambda painter, region: None,
    Group: lambda painter, group: paint_shapes(painter, group.build_shapes()),
}
