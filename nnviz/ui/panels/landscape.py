"""J as a function of two weights, with all others fixed. A click sets both weights.

In a race, every optimizer descends this surface from the current weights.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shiboken6
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QMouseEvent

from nnviz.analysis.cost_surface import (
    compute_cost_surface,
    compute_surface_ranges,
    compute_trajectory,
    get_default_weight_pair,
    get_surface_resolution,
    is_surface_expensive,
)
from nnviz.analysis.optimizer_race import OptimizerPath, compute_optimizer_paths
from nnviz.arrays import Array
from nnviz.figures.axes import Axes, Range
from nnviz.figures.charts import draw_cost_surface, draw_descent_path
from nnviz.figures.optimizer_race import RACE_TABLE_HEIGHT, draw_race_paths, draw_race_table
from nnviz.figures.shapes import LEFT, Group, Rect, Shape, Text
from nnviz.i18n import _
from nnviz.nn.parameters import Weight, get_flat_index, get_weight_at
from nnviz.notation.notations import get_notation
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.project.project import Project
from nnviz.ui.controllers.jobs import Job
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import KeyedComboBox, create_button, create_column, create_row
from nnviz.ui.widgets.keyboard_pointer import KeyboardPointer
from nnviz.ui.widgets.shape_view import FigureView

MAX_LISTED_WEIGHTS = 200
RACE_FRAME_INTERVAL_MS = 33
WeightPair = tuple[Weight, Weight]


class _CostSurface(NamedTuple):
    base_project: Project  # both weights set to 0; the cache key of the surface
    weight_pair: WeightPair
    ranges: tuple[Range, Range]
    costs: Array


class _Race(NamedTuple):
    project: Project
    weight_pair: WeightPair
    paths: list[OptimizerPath]
    step_count: int


class _LandscapeView(FigureView):
    def __init__(self, pane: LandscapePane) -> None:
        super().__init__(_(pane.spec.title), pane.theme, pane.build_shapes)
        self.setObjectName("landscape")
        self.pane, self._gesture = pane, object()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._gesture = object()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        axes, (x, y) = self.pane.get_axes(), self.to_figure_point(event.position())
        if axes and axes.rect.contains(x, y) and event.buttons() & Qt.MouseButton.LeftButton:
            values = {
                weight: round(value, 3) for weight, value in zip(self.pane.weight_pair, axes.from_page(x, y))
            }
            self.pane.document.apply_edit(
                _("Edit a weight"), lambda project: project.with_weight_values(values), self._gesture
            )


class LandscapePane(Pane):
    refresh_interval, refresh_phase = 12, 3

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.surface: _CostSurface | None = None
        self.view = _LandscapeView(self)
        KeyboardPointer(self.view)
        self.x_axis_combo, self.y_axis_combo = (
            KeyedComboBox(name, self._on_axis_selected, role="quiet") for name in (_("Across"), _("Up"))
        )
        self.race_button = create_button(
            _("Race"), self._toggle_race, "quiet", _("Race the optimisers down this surface")
        )
        self.race_button.setCheckable(True)
        controls = create_row(None, self.x_axis_combo, self.y_axis_combo, self.race_button, None)
        self.setLayout(create_column(self.view, controls, spacing=0))
        self._race: _Race | None = None
        self.race_step = 0
        self._race_timer = QTimer(self, interval=RACE_FRAME_INTERVAL_MS)
        self._race_timer.timeout.connect(self._advance_race)
        self._job: Job | None = None
        self._options_key: tuple[object, ...] = ()
        self._debounce_timer = QTimer(self, singleShot=True)
        self._debounce_timer.timeout.connect(self._start_next_job)

    @property
    def race(self) -> _Race | None:
        """The race to display: None if it is switched off, or is that of other weights or settings."""
        race = self._race
        is_current = race and race.weight_pair == self.weight_pair and race.project is self.document.project
        return race if is_current and self.race_button.isChecked() else None

    @property
    def _needs_race(self) -> bool:
        return self.race_button.isChecked() and not self.race and not self.session.training.is_running

    def _toggle_race(self) -> None:
        self.race_step = 0
        self.refresh_view()

    def _advance_race(self) -> None:
        if (race := self.race) and self.race_step < race.step_count:
            self.race_step += 1
            self.view.invalidate_shapes()
        else:
            self._race_timer.stop()

    def _start_next_job(self) -> None:
        """Compute the race before the surface, whose ranges must contain its paths."""
        if self._needs_race:
            self._compute_race()
        elif not self.is_up_to_date:
            self._compute_surface()

    def _compute_race(self) -> None:
        project, weight_pair = self.document.project, self.weight_pair
        step_count = 40 if is_surface_expensive(project) else 150

        def show_race(paths: list[OptimizerPath]) -> None:
            if shiboken6.isValid(self) and self.isVisible():
                self._race, self.race_step = _Race(project, weight_pair, paths, step_count), 0
                self.refresh_view()

        label = _("Racing the optimisers…") * is_surface_expensive(project)
        self._job = self.session.jobs.start_job(
            label, compute_optimizer_paths, project, weight_pair, step_count, on_success=show_race
        )

    def _list_race_points(self) -> list[Array]:
        return [path.points for path in self.race.paths] if self.race else []

    @property
    def weight_pair(self) -> WeightPair:
        return self.view_options.landscape_weights or get_default_weight_pair(self.document.project)

    def _create_base_project(self) -> Project:
        return self.document.project.with_weight_values(dict.fromkeys(self.weight_pair, 0.0))

    def _compute_trajectory(self) -> Array:
        state = self.document.state
        return compute_trajectory(state.project, state.history, state.iteration, self.weight_pair)

    @property
    def is_up_to_date(self) -> bool:
        surface = self.surface
        if (
            not surface
            or self._needs_race
            or surface.weight_pair != self.weight_pair
            or surface.base_project != self._create_base_project()
        ):
            return False
        points = np.vstack(
            [[self.document.project.network[w] for w in self.weight_pair], *self._list_race_points()]
        )
        low, high = np.transpose(surface.ranges)
        return bool(((low <= points) & (points <= high)).all())

    def refresh_view(self) -> None:
        project, selection = self.document.project, self.selection.element
        sizes = project.network.sizes
        if (options_key := (sizes, self.weight_pair, selection)) != self._options_key:
            self._options_key = options_key
            # The selected weight is always listed, even beyond MAX_LISTED_WEIGHTS.
            weights = [
                get_weight_at(k, sizes)
                for k in range(min(MAX_LISTED_WEIGHTS, project.network.architecture.weight_count))
            ]
            weights = [*([selection] if isinstance(selection, Weight) else []), *weights, *self.weight_pair]
            for combo, arrow, weight in zip((self.x_axis_combo, self.y_axis_combo), "→↑", self.weight_pair):
                combo.set_selection(
                    weight,
                    {
                        w: f"{arrow} {get_notation().format_text(Symbol(Quantity.WEIGHT, *w))}"
                        for w in weights
                    },
                )
        if self.is_up_to_date:
            if self.race:
                self._race_timer.start()
        elif not (self._debounce_timer.isActive() or self._job in self.session.jobs.running_jobs):
            self._debounce_timer.start(1000 if self.session.training.is_running else 100)
        self.view.invalidate_shapes()

    def _on_axis_selected(self, _weight: Weight) -> None:
        selection = (self.x_axis_combo.current_key, self.y_axis_combo.current_key)
        self.view_options.set_landscape_weights(
            selection if selection[0] != selection[1] else self.weight_pair[::-1]
        )
        self.refresh_view()

    def _compute_surface(self) -> None:
        base_project, weight_pair = self._create_base_project(), self.weight_pair
        ranges = compute_surface_ranges(self._compute_trajectory(), self._list_race_points())
        xs, ys = Axes(Rect(0, 0, 1, 1), *ranges).compute_grid(get_surface_resolution(base_project))

        def show_surface(costs: Array) -> None:
            if shiboken6.isValid(self) and self.isVisible():
                self.surface = _CostSurface(base_project, weight_pair, ranges, costs)
                self.refresh_view()

        self._job = self.session.jobs.start_job(
            _("Surveying @cost…") * is_surface_expensive(base_project),
            compute_cost_surface,
            base_project,
            *weight_pair,
            xs,
            ys,
            on_success=show_surface,
        )

    def hideEvent(self, event: QHideEvent) -> None:
        self._debounce_timer.stop()
        self._race_timer.stop()
        self.session.jobs.cancel_job(self._job)

    def get_axes(self) -> Axes | None:
        if (
            not self.surface
            or self.surface.weight_pair != self.weight_pair
            or self.surface.base_project.data is not self.document.project.data
        ):
            return None
        height = self.view.height() - 40 - RACE_TABLE_HEIGHT * self.race_button.isChecked()
        return Axes(
            Rect(40, 20, max(20, self.view.width() - 50), max(20, height)),
            *self.surface.ranges,
        )

    def build_shapes(self, width: float, height: float) -> Iterator[Shape]:
        axes, surface, evaluation, theme = self.get_axes(), self.surface, self.document.evaluation, self.theme
        if axes and surface:
            yield Group(
                (axes, id(surface.costs)),
                lambda: draw_cost_surface(axes, surface.weight_pair, surface.costs, theme),
            )
        if axes and (race := self.race) and self.is_up_to_date:
            table_rect = Rect(12, height - RACE_TABLE_HEIGHT, width - 22, RACE_TABLE_HEIGHT)
            yield from draw_race_paths(axes, race.paths, self.race_step, theme)
            yield from draw_race_table(table_rect, race.paths, self.race_step, race.project.data.m, theme)
        elif axes:
            flat_indices = [
                get_flat_index(weight, self.document.project.network.sizes) for weight in self.weight_pair
            ]
            yield from draw_descent_path(
                axes,
                self._compute_trajectory(),
                -evaluation.D[flat_indices] if evaluation else np.zeros(2),
                theme,
            )
        if not self.is_up_to_date:
            yield Text(8, 11, _("Updating…"), theme.accent, 11, LEFT)
