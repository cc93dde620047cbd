"""A widget that paints shapes, caches each `Group` as a pixmap, and hit-tests the pointer."""

import math
import time
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from nnviz.figures.painter import get_brush, paint_shapes
from nnviz.figures.shapes import Group, HitRegion, Shape
from nnviz.figures.theme import Theme
from nnviz.nn.objective import ignore_float_errors
from nnviz.notation.number_format import typeset_exponents
from nnviz.ui.widgets.controls import escape_tooltip, set_properties

REDRAW_BUDGET_SECONDS = 0.004  # per frame; a throttled view defers the remaining groups
MAGNIFICATION_PROPERTY = "magnification"  # of a window that a QGraphicsView scales


class _GroupCache:
    """The cached pixmap and hit regions of one `Group`."""

    def __init__(self) -> None:
        self.key: tuple[Any, ...] = (None,)
        self.pixmap, self.top_left = QPixmap(), QPointF()
        self.hit_regions: list[HitRegion] = []
        self.render_time = self.render_duration = 0.0  # seconds

    def render_group(self, group: Group, view: FigureView) -> None:
        area, pixel_ratio = QRectF(view.rect()), view.pixel_ratio
        if group.bounds:
            x, y, w, h = group.bounds
            area &= QRectF(view.to_widget_point(x, y), view.to_widget_point(x + w, y + h))
        pixel_rect = QRectF(area.topLeft() * pixel_ratio, area.size() * pixel_ratio).toAlignedRect()
        if self.pixmap.size() != pixel_rect.size():
            self.pixmap = QPixmap(pixel_rect.size())
            self.pixmap.setDevicePixelRatio(pixel_ratio)
        self.key, self.top_left, self.render_time = (
            group.key,
            QPointF(pixel_rect.topLeft()) / pixel_ratio,
            time.perf_counter(),
        )
        shapes = list(group.build_shapes())
        self.hit_regions = [shape for shape in shapes if isinstance(shape, HitRegion)]
        if not self.pixmap.isNull():
            self.pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(self.pixmap) as painter:
                painter.translate(-self.top_left)
                view.apply_transform(painter)
                paint_shapes(painter, shapes)
        self.render_duration = time.perf_counter() - self.render_time


class FigureView(QWidget):
    """Paints the shapes from `build_shapes(width, height)`, cached until `invalidate_shapes`.

    The shapes from `build_overlay()` are painted on top and are not cached.
    """

    clicked = Signal(object)  # the target of a HitRegion
    hovered = Signal(object)

    def __init__(
        self, accessible_name: str, theme: Theme, build_shapes: Callable[[float, float], Iterable[Shape]]
    ) -> None:
        super().__init__()
        set_properties(self, accessibleName=accessible_name, mouseTracking=True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.theme, self.build_shapes = theme, build_shapes
        self.build_overlay: Callable[[], Iterable[Shape]] = tuple
        self.is_throttled = self.has_stale_groups = False
        self.scale, self.offset = 1.0, QPointF()
        self._shapes: list[Shape] | None = None
        self._group_caches: list[_GroupCache] = []
        self._cache_key: tuple[Any, ...] = ()

    def invalidate_shapes(self) -> None:
        self._shapes = None
        self.update()

    @property
    def shapes(self) -> list[Shape]:
        if self._shapes is None:
            self._shapes = list(self.build_shapes(self.width() / self.scale, self.height() / self.scale))
        return self._shapes

    @property
    def hit_regions(self) -> list[HitRegion]:
        ungrouped_regions = [shape for shape in self.shapes if isinstance(shape, HitRegion)]
        return [
            *(hit_region for cache in self._group_caches for hit_region in cache.hit_regions),
            *ungrouped_regions,
        ]

    @property
    def pixel_ratio(self) -> float:
        """Device pixels per widget pixel."""
        return self.devicePixelRatioF() * float(self.window().property(MAGNIFICATION_PROPERTY) or 1)

    def apply_transform(self, painter: QPainter) -> None:
        painter.translate(self.offset)
        painter.scale(self.scale, self.scale)

    def to_figure_point(self, point: QPointF) -> tuple[float, float]:
        figure_point = (point - self.offset) / self.scale
        return figure_point.x(), figure_point.y()

    def to_widget_point(self, x: float, y: float) -> QPointF:
        return QPointF(x, y) * self.scale + self.offset

    def find_hit_region(self, point: QPointF) -> HitRegion | None:
        x, y = self.to_figure_point(point)
        return next(
            (hit_region for hit_region in reversed(self.hit_regions) if hit_region.rect.contains(x, y)), None
        )

    def _render_stale_groups(self, groups: list[Group]) -> None:
        """Render the groups whose key has changed, least recently rendered first.

        If `is_throttled`, a group after the first is deferred if its previous duration would exceed
        REDRAW_BUDGET_SECONDS, unless `key[0]` has changed.
        """
        cache_key = (self.size(), self.pixel_ratio, self.scale, QPointF(self.offset), len(groups))
        if cache_key != self._cache_key:
            self._cache_key, self._group_caches = cache_key, [_GroupCache() for _group in groups]
        deadline = time.perf_counter() + REDRAW_BUDGET_SECONDS if self.is_throttled else math.inf
        stale_pairs = [pair for pair in zip(self._group_caches, groups) if pair[0].key != pair[1].key]
        for index, (cache, group) in enumerate(sorted(stale_pairs, key=lambda pair: pair[0].render_time)):
            is_within_budget = time.perf_counter() + cache.render_duration < deadline
            if index == 0 or is_within_budget or cache.key[0] != group.key[0]:
                cache.render_group(group, self)
        self.has_stale_groups = any(
            cache.key != group.key for cache, group in zip(self._group_caches, groups)
        )

    @ignore_float_errors  # extreme weights such as 1e300 may overflow while painting
    def paintEvent(self, event: QPaintEvent) -> None:
        self._render_stale_groups([shape for shape in self.shapes if isinstance(shape, Group)])
        caches = iter(self._group_caches)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), get_brush(self.theme.surface))
            self.apply_transform(painter)
            for is_group, shapes in groupby(
                [*self.shapes, *self.build_overlay()], lambda shape: isinstance(shape, Group)
            ):
                painter.setWorldMatrixEnabled(not is_group)
                if is_group:
                    for _group, cache in zip(shapes, caches):
                        painter.drawPixmap(cache.top_left, cache.pixmap)
                else:
                    paint_shapes(painter, shapes)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.invalidate_shapes()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        hit_region = self.find_hit_region(event.position())
        target = hit_region.target if hit_region else None
        self.setCursor(Qt.CursorShape.ArrowCursor if target is None else Qt.CursorShape.PointingHandCursor)
        self.hovered.emit(target)

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        hit_region = self.find_hit_region(event.position())
        if hit_region and hit_region.target is not None and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(hit_region.target)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            hit_region = self.find_hit_region(QPointF(event.pos()))
            QToolTip.showText(
                event.globalPos(),
                escape_tooltip(typeset_exponents(hit_region.tooltip) if hit_region else ""),
                self,
            )
            return True
        return super().event(event)
