"""The playback bar for stepping through the algorithm, and the card explaining the current step."""

from collections.abc import Iterable
from functools import partial
from itertools import zip_longest

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSlider

from nnviz.figures.shapes import Box, Shape
from nnviz.figures.step_card import draw_step_card
from nnviz.i18n import _
from nnviz.nn.step_kinds import PHASE_BY_STEP_KIND, Phase
from nnviz.steps.sequence import GRANULARITIES
from nnviz.steps.step import PHASES
from nnviz.ui.panel import Panel
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import (
    KeyedComboBox,
    create_button,
    create_column,
    create_label,
    create_row,
    set_properties,
)
from nnviz.ui.widgets.maximize_button import MaximizeButton
from nnviz.ui.widgets.shape_view import FigureView

CARD_HEIGHT_PX = 162
PLAYBACK_SPEEDS = {0.5: "½×", 1.0: "1×", 2.0: "2×", 4.0: "4×"}


class PlaybackBar(Panel):
    refresh_interval = 60

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        stepper = self.stepper = session.stepper
        back_button, self.play_button, forward_button = (
            create_button(session.actions[name]) for name in ("step_back", "play", "step_forward")
        )
        for widget in (back_button, forward_button):
            widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)
            widget.setFixedSize(32, self.play_button.sizeHint().height())
        self.play_button.setFixedSize(78, self.play_button.sizeHint().height())
        self.phase_buttons = {
            phase: create_button(_(name), partial(self._jump_to_phase, phase), "quiet")
            for phase, name in PHASES.items()
        }
        for widget in self.phase_buttons.values():
            widget.setCheckable(True)
        self.chevrons = [create_label("›", "muted") for _phase in range(len(PHASES) - 1)]
        breadcrumbs = [
            widget
            for pair in zip_longest(self.phase_buttons.values(), self.chevrons)
            for widget in pair
            if widget
        ]
        self.granularity_combo = KeyedComboBox(
            _("The size of a step"),
            stepper.set_granularity,
            {k: _(v) for k, v in GRANULARITIES.items()},
            "quiet",
        )
        self.granularity_combo.setObjectName("grain")
        self.speed_combo = KeyedComboBox(
            _("The speed of the animation"),
            stepper.set_playback_rate,
            PLAYBACK_SPEEDS,
            "quiet",
        )
        self.timeline = set_properties(
            QSlider(Qt.Orientation.Horizontal), accessibleName=_("Timeline"), objectName="timeline"
        )
        self.timeline.valueChanged.connect(stepper.jump_to_step)
        self.position_label = create_label("", "muted")
        self.skip_button, self.stop_button = (
            create_button(session.actions["skip"], role="quiet"),
            create_button("✕", stepper.reset_cursor, "quiet", _("Stop stepping")),
        )
        self._top_row = create_row(
            back_button,
            self.play_button,
            forward_button,
            6,
            create_row(*breadcrumbs, spacing=0),
            None,
            self.granularity_combo,
            self.speed_combo,
            spacing=4,
        )
        self._timeline_row = create_row(
            self.position_label, self.timeline, self.skip_button, self.stop_button
        )
        self.setLayout(
            create_column(
                self._top_row,
                self._timeline_row,
                spacing=2,
                margins=(8, 6, 6, 0),
            )
        )
        self.setMinimumWidth(260)

    def _jump_to_phase(self, phase: Phase) -> None:
        self.session.training.pause_training()
        step_sequence = self.stepper.step_sequence
        self.stepper.jump_to_step(
            step_sequence.example_step_count
            if phase == "gradient" and step_sequence.final_keys
            else step_sequence.find_phase_start(phase, self.stepper.start_example_index)
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh_view()

    def refresh_view(self) -> None:
        stepper, cursor = self.stepper, self.stepper.cursor
        current_phase = PHASE_BY_STEP_KIND[stepper.step.step_key.kind] if stepper.step else None
        is_wide, has_all_phases = self.width() >= 660, self.width() >= 540
        self.play_button.setFixedWidth(78 if is_wide else 32)
        self.play_button.setToolButtonStyle(
            Qt.ToolButtonStyle.ToolButtonTextBesideIcon if is_wide else Qt.ToolButtonStyle.ToolButtonIconOnly
        )
        for phase, phase_button in self.phase_buttons.items():
            phase_button.setChecked(phase == current_phase)
            phase_button.setVisible(has_all_phases or phase == current_phase)
        for chevron in self.chevrons:
            chevron.setVisible(is_wide)
        # In a narrow bar the speed is beside the timeline, which leaves the top row to the phases.
        speed_row = self._top_row if is_wide else self._timeline_row
        if speed_row.indexOf(self.speed_combo) < 0:
            speed_row.insertWidget(-1 if is_wide else 2, self.speed_combo)
        self.speed_combo.setVisible(is_wide or cursor is not None)
        self.granularity_combo.set_selection(stepper.granularity)
        self.speed_combo.set_selection(stepper.playback_rate)
        for widget in (self.position_label, self.timeline, self.stop_button):
            widget.setVisible(cursor is not None)
        self.skip_button.setVisible(cursor is not None and stepper.step_sequence.m > 1)
        if cursor is not None:
            step_sequence = stepper.step_sequence
            self.timeline.blockSignals(True)
            self.timeline.setRange(0, min(len(step_sequence) - 1, 2**31 - 1))
            self.timeline.setPageStep(len(step_sequence.example_keys))
            self.timeline.setValue(cursor)
            self.timeline.blockSignals(False)
            self.position_label.setText(stepper.position_text)
            self.position_label.setMinimumWidth(
                max(self.position_label.minimumWidth(), 124, self.position_label.sizeHint().width())
            )


class StepCard(Panel):
    refresh_interval, refresh_phase = 12, 11

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = FigureView(_("The present step"), self.theme, self._build_shapes)
        self.view.setObjectName("step_card")
        self.view.build_overlay = self._build_overlay
        self.view.hovered.connect(self.selection.set_hover)
        self.view.clicked.connect(self.selection.set_element)
        self.maximize_button = MaximizeButton(self.view_options, lambda: "step")
        self.setLayout(create_row(self.view, create_column(4, self.maximize_button, None), spacing=0))

    def _build_shapes(self, width: float, height: float) -> list[Shape]:
        step = self.session.scene_model.explanation
        self.view.setAccessibleDescription(f"{step.title}. {step.explanation}")
        return draw_step_card(step, width, height, self.theme, scale=self.view.scale)

    def _build_overlay(self) -> Iterable[Shape]:
        hover = self.selection.hover
        return [
            Box(
                hit_region.rect._replace(y=hit_region.rect.y + hit_region.rect.h - 1, h=2.5),
                self.theme.accent,
            )
            for hit_region in self.view.hit_regions
            if hover and hit_region.target == hover
        ]

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.view.scale = max(1.0, min(self.height() / CARD_HEIGHT_PX, self.width() / 700))

    def refresh_view(self) -> None:
        self.view.invalidate_shapes()

    def update_highlight(self) -> None:
        self.view.update()
