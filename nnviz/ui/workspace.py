"""The layout of the panels in the main window."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QMenu, QSizePolicy, QWidget

from nnviz.ui import pane_sizes
from nnviz.ui.card import Card
from nnviz.ui.pane_navigation import PaneNavigator
from nnviz.ui.pane_sizes import MIN_CENTER_WIDTH, MIN_SIDE_WIDTH
from nnviz.ui.panel import CardPosition
from nnviz.ui.panel_registry import PANELS
from nnviz.ui.panels.banners import Banners
from nnviz.ui.panels.diagram.canvas import Canvas
from nnviz.ui.panels.settings.panel import SettingsPanel
from nnviz.ui.panels.settings.specs import (
    DATA_GROUP,
    NETWORK_GROUP,
    SETTING_GROUPS,
    TRAINING_GROUP,
    SettingGroup,
)
from nnviz.ui.panels.steps import CARD_HEIGHT_PX, PlaybackBar, StepCard
from nnviz.ui.panels.toolbar import Toolbar
from nnviz.ui.session import Session
from nnviz.ui.widgets.adaptive_splitter import AdaptiveSplitter
from nnviz.ui.widgets.controls import create_column, create_row, set_properties
from nnviz.ui.widgets.maximize_button import MaximizeButton

if TYPE_CHECKING:
    from nnviz.ui.panels.lesson.panel import LessonPanel
    from nnviz.ui.panels.practice.questions import PracticePanel
    from nnviz.ui.panels.practice.worksheet import WorksheetPanel

_CURVE_PANES = {"cost", "score", "gradients"}  # empty until there is a run
_TALL_WORKSPACE_HEIGHT = 900  # pixels that the data settings, the examples and a large map need together


class _Column(QWidget):
    """A column of the workspace: `content`, and a group of settings above or below it."""

    def __init__(self, content: QWidget, group: SettingGroup, minimum_width: int) -> None:
        super().__init__()
        self.content, self.group = content, group
        self.settings_panel: SettingsPanel | None = None
        self._layout: QBoxLayout = create_column(content, spacing=8)
        self._layout.setStretch(0, 1)
        set_properties(self, layout=self._layout, minimumWidth=minimum_width)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def set_visible_parts(self, session: Session, *, has_content: bool, has_settings: bool) -> None:
        if has_settings and not self.settings_panel:
            self.settings_panel = SettingsPanel(session, self.group)
            # The training settings are under the curves.
            index = int(self.group is TRAINING_GROUP)
            self._layout.insertWidget(index, self.settings_panel, 0, Qt.AlignmentFlag.AlignTop)
        if self.settings_panel:
            self.settings_panel.setVisible(has_settings)
        self.content.setVisible(has_content)
        self.setVisible(has_content or has_settings)


class Workspace(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.navigator = PaneNavigator(session.view_options, self.get_panes, self)
        self.lesson_column: LessonPanel | None = None
        self._practice_panels: tuple[PracticePanel, WorksheetPanel] | None = None
        self._layout_key: tuple[object, ...] = ()
        self._applied_maximized_pane: str | None = None
        self._is_plane = False

    def create_panels(self, preset_menu: QMenu) -> None:
        """Create the panels. `session.actions` must be populated first."""
        session = self.session
        self.toolbar = Toolbar(session, preset_menu)
        self.cards = [
            Card(session, [spec for spec in PANELS if spec.position is position]) for position in CardPosition
        ]
        self.cards[0].width_requested.connect(self._set_left_minimum_width)
        self._create_center_frame()
        self._create_columns()
        self.column_layout = create_row(self.column_splitter, spacing=8)
        self.main_layout = create_column(self.toolbar, self.column_layout, spacing=8, margins=(8, 4, 8, 8))
        self.main_layout.setStretch(1, 1)
        self.setLayout(self.main_layout)
        session.changes.changed.connect(self.update_layout)
        session.view_options.pane_requested.connect(self._select_pane)
        self.update_layout()

    def _create_center_frame(self) -> None:
        session = self.session
        self.canvas, self.banners = Canvas(session), Banners(session)
        self.diagram_maximize_button = MaximizeButton(session.view_options, lambda: "diagram")
        self.canvas.setLayout(create_column(create_row(None, self.diagram_maximize_button), None))
        self.strip, self.step_card = PlaybackBar(session), StepCard(session)
        rule = set_properties(QFrame(), objectName="rule", minimumHeight=1, maximumHeight=1)
        # The top gap keeps the card outside the margin that a QGraphicsView repaints around the diagram.
        self.step_area = set_properties(
            QWidget(), layout=create_column(3, rule, self.strip, self.step_card, spacing=0)
        )
        self.center_card = set_properties(self.cards[4], objectName="center_card")  # has no border of its own
        self.center_layout = create_column(
            self.center_card, self.canvas, self.banners, self.step_area, spacing=0, margins=(4, 4, 4, 4)
        )
        for index in (0, 1):
            self.center_layout.setStretch(index, 1)
        self.center_frame = set_properties(QFrame(), objectName="card", layout=self.center_layout)

    def _create_columns(self) -> None:
        vertical = Qt.Orientation.Vertical
        self.left_splitter = AdaptiveSplitter("left", vertical, self._compute_left_heights, *self.cards[:2])
        self.right_splitter = AdaptiveSplitter("right", vertical, self._compute_right_sizes, *self.cards[2:4])
        self.left_column = _Column(self.left_splitter, DATA_GROUP, MIN_SIDE_WIDTH)
        self.center_column = _Column(self.center_frame, NETWORK_GROUP, MIN_CENTER_WIDTH)
        self.right_column = _Column(self.right_splitter, TRAINING_GROUP, MIN_SIDE_WIDTH)
        self.center_splitter = AdaptiveSplitter(
            "center", vertical, self._compute_center_heights, self.center_column
        )
        self.column_splitter = AdaptiveSplitter(
            "columns",
            Qt.Orientation.Horizontal,
            self._compute_column_widths,
            *(self.left_column, self.center_splitter, self.right_column),
        )
        self._splitters = (
            self.column_splitter,
            self.center_splitter,
            self.left_splitter,
            self.right_splitter,
        )

    def _compute_column_widths(self) -> list[int]:
        column_count = self.column_splitter.count()
        return pane_sizes.compute_column_widths(
            self.column_splitter.width(),
            has_left=not self.left_column.isHidden(),
            has_right=column_count == 3 and not self.right_column.isHidden(),
            is_plane=self._is_plane,
            is_map_presented=self.session.view_options.is_presenting
            and self.cards[0].isHidden()
            and self.cards[1].get_current_name() == "map"
            and len(self.session.document.project.data.preprocessor.columns) <= 2,
        )[:column_count]

    def _compute_center_heights(self) -> list[int]:
        height = self.center_splitter.height()
        fractions = (0.57, 0.43) if all(card.pane_names for card in self.cards[2:4]) else (0.62, 0.38)
        return [round(fraction * height) for fraction in fractions][: self.center_splitter.count()]

    def _compute_left_heights(self) -> list[int]:
        splitter = self.left_splitter
        return pane_sizes.compute_left_heights(splitter.width(), splitter.height(), is_plane=self._is_plane)

    def _compute_right_sizes(self) -> list[int]:
        if self.right_splitter.orientation() == Qt.Orientation.Horizontal:
            return [round(fraction * self.right_splitter.width()) for fraction in (0.6, 0.4)]
        return pane_sizes.compute_right_heights(
            self.right_splitter.height(),
            self.session.document.project.network.sizes if self.cards[2].pane_names == ["weights"] else None,
            is_bottom_empty=not self._has_run() and set(self.cards[3].pane_names) <= _CURVE_PANES,
        )

    def _has_run(self) -> bool:
        return bool(len(self.session.document.state.history.costs) or self.session.comparison.pinned_runs)

    def _select_pane(self, name: str) -> None:
        self.update_layout()  # inside a batch of changes, the tab does not exist yet
        for card in self.cards:
            card.select_pane(name)
        view_options = self.session.view_options
        if view_options.maximized_pane != name and name != "more":
            view_options.set_maximized_pane(None)  # it would hide the requested pane

    def get_panes(self) -> dict[str, QWidget]:
        """Return the widget of each enabled pane by name, in reading order. Tabs share their card."""
        panes: dict[str, QWidget] = {}
        if self.lesson_column and not self.lesson_column.isHidden():
            panes["lesson"] = self.lesson_column
        if self._practice_panels and self.session.practice.attempt:
            panes["lesson"] = self._practice_panels[0]  # it has the lesson's column
        panes |= {name: card for card in (*self.cards[:2], self.center_card) for name in card.pane_names}
        if not self.center_card.pane_names:
            panes["diagram"] = self.canvas
            if "step" in self.session.view_options.panes:
                panes["step"] = self.step_area
        return panes | {name: card for card in self.cards[2:4] for name in card.pane_names}

    def _get_maximized_pane(self) -> str | None:
        return self.session.view_options.maximized_pane

    def _list_setting_groups(self) -> list[SettingGroup]:
        """Return the groups to display: those of a lesson's controls, or else all if "more" is enabled."""
        view_options, controls = self.session.view_options, self.session.lesson_controller.controls
        if controls is None and "more" not in view_options.panes:
            return []
        project = self.session.document.project
        return [group for group in SETTING_GROUPS if group.list_settings(project, controls)]

    def update_layout(self) -> None:
        session, project = self.session, self.session.document.project
        view_options, groups = session.view_options, self._list_setting_groups()
        is_lesson_visible = session.lesson_controller.attempt is not None
        layout_key = (
            *(view_options.panes, view_options.maximized_pane, view_options.is_presenting),
            *(
                is_lesson_visible,
                bool(session.practice.attempt),
                groups,
                self._has_run(),
                self.height() < _TALL_WORKSPACE_HEIGHT,
            ),
            *(id(project.data), project.network.sizes),
        )
        if layout_key == self._layout_key:
            return
        # The reference prevents reuse of id(project.data).
        self._layout_key, self._data = layout_key, project.data
        for card in self.cards:
            card.update_tabs()
        maximized_name = self._get_maximized_pane()
        if maximized_name and maximized_name not in self.get_panes():
            view_options.set_maximized_pane(None)
            self.update_layout()
            return
        self._is_plane = "map" in self.cards[1].pane_names and pane_sizes.is_plane_data(project.data)
        self._set_lesson_visible(is_lesson_visible)
        self._update_cards(groups, is_lesson_visible=is_lesson_visible)
        self._update_center_frame()
        self._update_practice_panels()
        self._update_columns(groups, is_lesson_visible=is_lesson_visible)
        if maximized_name and maximized_name != self._applied_maximized_pane:
            self.navigator.focus_pane(maximized_name)
        self._applied_maximized_pane = maximized_name

    def _update_cards(self, groups: list[SettingGroup], *, is_lesson_visible: bool) -> None:
        maximized_name = self._get_maximized_pane()
        # In a low window the data settings replace the examples, so that the map keeps its size.
        are_examples_replaced = (
            self._is_plane
            and DATA_GROUP in groups
            and not is_lesson_visible
            and self.height() < _TALL_WORKSPACE_HEIGHT
        )
        for card in self.cards:
            if maximized_name:
                card.select_pane(maximized_name)
                card.setVisible(maximized_name in card.pane_names)
            else:
                card.setVisible(
                    bool(card.pane_names) and not (are_examples_replaced and card is self.cards[0])
                )

    def _update_center_frame(self) -> None:
        view_options, has_center_pane = self.session.view_options, bool(self.center_card.pane_names)
        self.canvas.setVisible(not has_center_pane and self._get_maximized_pane() != "step")
        self.step_area.setVisible(not has_center_pane and "step" in view_options.panes)
        for widget in (
            self.strip,
            self.diagram_maximize_button,
            self.step_card.maximize_button,
        ):
            widget.setVisible(not view_options.is_presenting)
        has_settings = self.session.lesson_controller.attempt is not None or "more" in view_options.panes
        self.toolbar.setVisible(has_settings or not view_options.is_presenting)
        self._update_step_area_height()

    def _update_columns(self, groups: list[SettingGroup], *, is_lesson_visible: bool) -> None:
        maximized_name = self._get_maximized_pane()
        # A lesson, a large map and the diagram leave no width for a third column.
        right_card_count = sum(bool(card.pane_names) for card in self.cards[2:4])
        is_stacked = (
            is_lesson_visible
            and right_card_count > 0
            and (self.session.view_options.is_presenting or (self._is_plane and right_card_count == 1))
            and self.step_area.isHidden()
            and TRAINING_GROUP not in groups
            and not self.center_card.pane_names
            and not maximized_name
        )
        self.right_splitter.setOrientation(
            Qt.Orientation.Horizontal if is_stacked else Qt.Orientation.Vertical
        )
        parent_splitter = self.center_splitter if is_stacked else self.column_splitter
        if self.right_column.parentWidget() is not parent_splitter:
            parent_splitter.addWidget(self.right_column)
            parent_splitter.setStretchFactor(parent_splitter.count() - 1, 1)
        has_center = maximized_name in (None, "diagram", "step", *self.center_card.pane_names)
        for column, has_content in (
            (self.left_column, not all(card.isHidden() for card in self.cards[:2])),
            (self.center_column, has_center),
            (self.right_column, not all(card.isHidden() for card in self.cards[2:4])),
        ):
            has_settings = column.group in groups and (has_content or not maximized_name)
            column.set_visible_parts(self.session, has_content=has_content, has_settings=has_settings)
        self.center_splitter.setVisible(has_center)
        if not has_center:
            self.main_layout.addWidget(self.banners)
        elif self.banners.parentWidget() is not self.center_frame:
            self.center_layout.insertWidget(2, self.banners)
        self.banners.refresh_view()
        subject = "stacked" if is_stacked else "plane" if self._is_plane else "diagram"
        for splitter in self._splitters:
            splitter.set_arrangement(f"{subject}-lesson" if is_lesson_visible else subject)

    def _set_left_minimum_width(self, requested_width: int) -> None:
        """Widen the left column to `requested_width` pixels, as far as the diagram's minimum allows."""
        available_width = self.column_splitter.width() - MIN_SIDE_WIDTH - MIN_CENTER_WIDTH - 120
        self.left_column.setMinimumWidth(max(MIN_SIDE_WIDTH, min(requested_width, 520, available_width)))

    def focus_lesson_goal(self) -> None:
        if self._practice_panels and self.session.practice.attempt:
            self._practice_panels[0].focus_answer()
        elif self.lesson_column:
            self.lesson_column.focus_current_goal()

    def _update_practice_panels(self) -> None:
        attempt = self.session.practice.attempt
        if attempt and not self._practice_panels:
            from nnviz.ui.panels.practice.questions import PracticePanel
            from nnviz.ui.panels.practice.worksheet import WorksheetPanel

            self._practice_panels = PracticePanel(self.session), WorksheetPanel(self.session)
            self.column_layout.insertWidget(0, self._practice_panels[0])
            self.center_layout.addWidget(self._practice_panels[1], 1)
        for panel in self._practice_panels or ():
            panel.setVisible(attempt is not None)
        if attempt and not attempt.has_network:
            self.canvas.hide()
            self.toolbar.hide()

    def _set_lesson_visible(self, is_visible: bool) -> None:
        if is_visible and not self.lesson_column:
            from nnviz.ui.panels.lesson.panel import LessonPanel

            self.lesson_column = LessonPanel(self.session)
            self.column_layout.insertWidget(0, self.lesson_column)
        if self.lesson_column:
            self._update_lesson_scale()
            self.lesson_column.setVisible(is_visible)

    def _update_lesson_scale(self) -> None:
        if self.lesson_column:
            self.lesson_column.set_scale(pane_sizes.compute_lesson_scale(self.width(), self.height()))

    def _update_step_area_height(self) -> None:
        if self._get_maximized_pane() == "step":
            set_properties(self.step_area, minimumHeight=0, maximumHeight=self.maximumHeight())
            return
        height_fraction = 0.33 if self.session.view_options.is_presenting else 0.25
        self.step_area.setFixedHeight(
            max(CARD_HEIGHT_PX, round(height_fraction * self.height()))
            + (3 if self.session.view_options.is_presenting else 51)
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.update_layout()
        self._update_lesson_scale()
        self._update_step_area_height()

    def save_layout(self) -> None:
        for splitter in self._splitters:
            splitter.save_states()
