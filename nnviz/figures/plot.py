"""A plot of curves over the iterations of a run."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen

from nnviz.arrays import Array
from nnviz.figures.axes import Axes
from nnviz.figures.legend import LegendRow, SeriesKey, draw_legend, draw_series_legend
from nnviz.figures.painter import paint_shapes
from nnviz.figures.shapes import LEFT, RIGHT, Circle, Dots, Line, Rect, Shape, Text
from nnviz.figures.theme import Color, Theme
from nnviz.figures.typesetting import get_font
from nnviz.i18n import _
from nnviz.notation.number_format import format_number


class Series(NamedTuple):
    name: str
    iterations: Array
    values: Array
    color: Color
    is_bold: bool = False
    is_test: bool = False  # drawn with hollow markers, like the test rows on the map
    value_text: str = ""  # the current value, for the legend


class Chart(NamedTuple):
    series: Sequence[Series]
    reference_line: tuple[float, str] | None = None  # y value and label of a horizontal line
    marks: Sequence[tuple[int, str]] = ()
    current_point: tuple[int, float] | None = None  # iteration and value
    is_log_scale: bool = False
    y_max: float | None = None  # fixed upper limit of the y axis
    legend_rows: Sequence[LegendRow] = ()  # the final costs of compared runs


def _round_up_limit(value: float) -> float:
    """Round `value` up to a coarse axis limit, so that the axes are not redrawn in every frame."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(power * k for k in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if power * k >= value)


def _downsample_min_max(x: Array, y: Array, bin_count: int) -> tuple[Array, Array]:
    """Return the endpoints, and the minimum and maximum point of each of about `bin_count` bins."""
    bin_size = len(x) // bin_count
    if bin_size < 3:
        return x, y
    binned_length = len(x) // bin_size * bin_size
    bins, starts = y[:binned_length].reshape(-1, bin_size), np.arange(0, binned_length, bin_size)
    kept_indices = np.unique(
        np.concatenate([[0, len(x) - 1], starts + bins.argmin(axis=1), starts + bins.argmax(axis=1)])
    )
    return x[kept_indices], y[kept_indices]


@cache
def _get_curve_pen(color: Color, is_bold: bool) -> QPen:
    pen = QPen(pg.mkPen(color, width=1.7 if is_bold else 1))
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)  # other cap styles overlap where segments join
    return pen


class _Axis(pg.AxisItem):  # type: ignore[misc]
    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{v / 1000:g}k" if v >= 10_000 > v / 1000 else format_number(v) for v in values]


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """pyqtgraph draws the axes and curves. Labels are `Text` shapes, so they are never parsed as markup."""

    def __init__(self, theme: Theme) -> None:
        axes = {
            side: _Axis(side, pen=theme.border, textPen=theme.muted, maxTickLength=-3)
            for side in ("left", "bottom")
        }
        super().__init__(background=theme.surface, axisItems=axes, enableMenu=False)
        self.theme, self.chart = theme, Chart(())
        self.curves: list[pg.PlotCurveItem] = []
        self._view_range: tuple[float, float, float, bool] | None = None
        for axis in axes.values():
            axis.setStyle(tickFont=get_font(10), maxTickLevel=1, maxTextLevel=0, tickTextOffset=4)
            axis.enableAutoSIPrefix(False)
        axes["left"].setWidth(46)
        axes["bottom"].setHeight(30)
        axes["bottom"].setTickDensity(0.9)
        self.plotItem.layout.setContentsMargins(0, 8, 14, 0)
        self.hideButtons()
        self.setMouseEnabled(False, False)
        self.disableAutoRange()
        self.setFrameStyle(0)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def _to_axis_values(self, values: Array | float) -> Array:
        array: Array = np.asarray(values, float)
        array = np.nan_to_num(array).clip(-1e300, 1e300)
        if self.chart.is_log_scale:
            array = np.log10(array.clip(min=1e-16))
        return np.asarray(array)

    def show_chart(self, chart: Chart) -> None:
        self.chart = chart
        while len(self.curves) < len(chart.series):
            self.curves.append(pg.PlotCurveItem(antialias=True, skipFiniteCheck=True))
            self.curves[-1].setSegmentedLineMode("on")  # ten times faster with a wide pen
            self.addItem(self.curves[-1])
        while len(self.curves) > len(chart.series):
            self.removeItem(self.curves.pop())
        for curve, series in zip(self.curves, chart.series):
            x, y = _downsample_min_max(
                series.iterations.astype(float), self._to_axis_values(series.values), self.width() // 6 + 1
            )
            curve.setData(
                x, y, pen=_get_curve_pen(series.color, series.is_bold), antialias=True, skipFiniteCheck=True
            )
        self._update_range()
        self.viewport().update()

    def _update_range(self) -> None:
        chart = self.chart
        levels = [pair[k] for pair, k in ((chart.reference_line, 0), (chart.current_point, 1)) if pair]
        y_values = self._to_axis_values(
            np.concatenate([levels or [1e-3], *(series.values for series in chart.series)])
        )
        last_iteration = max(
            [
                10,
                chart.current_point[0] if chart.current_point else 0,
                *(s.iterations[-1] for s in chart.series if len(s.iterations)),
            ]
        )
        if chart.is_log_scale:
            low, high = math.floor(y_values.min() - 0.01), math.ceil(y_values.max() + 0.01) * 1.0
        else:
            low, high = 0, chart.y_max or _round_up_limit(max(1e-12, 1.08 * float(y_values.max())))
        view_range = (_round_up_limit(last_iteration), low, high, chart.is_log_scale)
        if view_range != self._view_range:
            self._view_range, axis = view_range, self.getAxis("left")
            decades = range(low, int(high) + 1, max(1, (int(high) - low) // 4)) if chart.is_log_scale else ()
            axis.setTicks(
                [[(k, format_number(10.0**k, 1)) for k in decades if k < 300]] if chart.is_log_scale else None
            )
            self.setRange(xRange=(0, view_range[0]), yRange=(low - 0.01 * (high - low), high), padding=0)

    def get_plot_area(self) -> QRectF:
        return QRectF(self.plotItem.vb.sceneBoundingRect())

    def get_iteration_at(self, x: float) -> float:
        assert self._view_range
        return (x - self.get_plot_area().left()) / self.get_plot_area().width() * self._view_range[0]

    def _sample_curves(self) -> Array:
        """Return points along every curve and the reference line, as n × 2 pixel coordinates."""
        x0, x1 = self.viewRange()[0]
        x = np.linspace(x0, x1, 40)
        points = [
            self._to_pixel_points(x, np.interp(x, curve.xData, curve.yData, right=np.nan))
            for curve in self.curves
        ]
        if self.chart.reference_line:
            line_points = self._to_pixel_points(
                x, np.full_like(x, self._to_axis_values(self.chart.reference_line[0]))
            )
            points += [line_points, line_points[14:26] - [0, 10]]  # the line and its label
        return np.concatenate(points)

    def _to_pixel_points(self, x: Array, y: Array) -> Array:
        """Convert the axis coordinates `x` and `y` to n × 2 pixel coordinates."""
        area, ((x0, x1), (y0, y1)) = self.get_plot_area(), self.viewRange()
        return Axes(Rect(area.left(), area.top(), area.width(), area.height()), (x0, x1), (y0, y1)).to_page(
            x, y
        )

    def draw_annotations(self) -> list[Shape]:
        chart, theme, area = self.chart, self.theme, self.get_plot_area()
        (x0, x1), (y0, y1) = self.viewRange()

        def to_pixel_point(iteration: float, value: float) -> tuple[float, float]:
            y_fraction = (float(self._to_axis_values(value)) - y0) / (y1 - y0)
            return area.left() + area.width() * (iteration - x0) / (
                x1 - x0
            ), area.bottom() - area.height() * y_fraction

        shapes: list[Shape] = [Text(area.center().x(), area.bottom() + 24, _("iteration"), theme.muted, 10)]
        if chart.reference_line:
            y = to_pixel_point(0, chart.reference_line[0])[1]
            shapes += [
                Line(area.left(), y, area.right(), y, theme.muted, 0, True),
                Text(area.center().x(), y - 8, chart.reference_line[1], theme.muted, 10),
            ]
        for k, (iteration, label) in enumerate(chart.marks[-6:]):
            x = to_pixel_point(iteration, 1)[0]
            align = RIGHT if x > area.center().x() else LEFT
            shapes += [
                Line(x, area.top(), x, area.bottom(), theme.blend_with_surface(theme.muted, 0.5), 0),
                Text(
                    x + 3 - 6 * align,
                    area.top() + 5 + 11 * (k % 3),
                    label,
                    theme.muted,
                    10,
                    align,
                    max_width=130,
                ),
            ]
        for series, curve in zip(chart.series, self.curves):
            if series.is_test:
                marker_x = np.linspace(curve.xData[-1], curve.xData[0], 12)
                marker_x = marker_x[
                    :: math.ceil((x1 - x0) / (curve.xData[-1] - curve.xData[0] or 1e-9) / 1.5)
                ]
                marker_y = np.interp(marker_x, curve.xData, curve.yData)
                shapes.append(Dots(self._to_pixel_points(marker_x, marker_y), 3, theme.surface, series.color))
        bounds = Rect(area.left(), area.top(), area.width(), area.height())
        series_keys = [
            SeriesKey(series.name, series.value_text, series.color, series.is_test)
            for series in chart.series
            if series.name
        ]
        if series_keys:
            shapes += draw_series_legend(series_keys, bounds, self._sample_curves(), theme)
        if chart.legend_rows:
            shapes += draw_legend(chart.legend_rows, bounds, self._sample_curves(), theme)
        if chart.current_point and chart.current_point[0] < max(
            (s.iterations[-1] for s in chart.series[-1:]), default=0
        ):
            x = to_pixel_point(*chart.current_point)[
                0
            ]  # the current iteration precedes the end of the history
            shapes.append(Line(x, area.top(), x, area.bottom(), theme.accent, 1.5))
        if chart.current_point:
            shapes.append(Circle(*to_pixel_point(*chart.current_point), 3.5, theme.accent, theme.surface))
        return shapes

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            paint_shapes(painter, self.draw_annotations())

    @classmethod
    def paint_chart(cls, painter: QPainter, chart: Chart, theme: Theme, width: int, height: int) -> None:
        """Paint `chart` with `painter` through an off-screen widget, for export."""
        plot, page_rect = cls(theme), QRectF(0, 0, width, height)
        plot.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        plot.resize(width, height)
        plot.show()
        plot.show_chart(chart)
        plot.plotItem.layout.activate()
        plot.scene().prepareForPaint()
        plot.scene().render(painter, page_rect, page_rect)
        paint_shapes(painter, plot.draw_annotations())
        plot.hide()
        plot.deleteLater()
