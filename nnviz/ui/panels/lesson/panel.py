"""The lesson panel: text, goals and navigation buttons."""

import re
from functools import partial
from unicodedata import normalize

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QLabel,
    QLineEdit,
    QScrollArea,
    QToolButton,
    QWidget,
)

from nnviz.errors import InputError
from nnviz.figures.theme import Color
from nnviz.i18n import _
from nnviz.io.arrays.literals import parse_number
from nnviz.lessons.markup import LocalizedText, localize_text
from nnviz.lessons.schema import Goal, load_builtin_lessons
from nnviz.ui.controllers.lessons import Attempt
from nnviz.ui.panel import Panel
from nnviz.ui.panels.lesson.prose import FormulaLabel
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import create_button, create_column, create_label, create_row, set_properties

PANEL_WIDTH_PX = 308


def _parse_answer(text: str) -> float:
    """Parse a numeric answer. Accept thousands separators (5,050 is 5050) and full-width characters."""
    text = normalize("NFKC", text)
    thousands_match = re.fullmatch(r"[1-9]\d{0,2}([, ]\d{3})+", text.strip())
    return parse_number(re.sub("[, ]", "", text) if thousands_match else text)


class LessonPanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.lesson_controller = session.lesson_controller
        self.setObjectName("lesson")
        self.setAccessibleName(_("Lesson"))
        self.setFixedWidth(PANEL_WIDTH_PX)
        self._scale = self._displayed_scale = 1.0
        self.progress_label = create_label("", "muted")
        leave_button = create_button(
            _("Leave"),
            self.lesson_controller.leave_lesson,
            "quiet",
            _("Leave the lesson and go back to your own work"),
        )
        self.scroll_area = set_properties(
            QScrollArea(widgetResizable=True), focusPolicy=Qt.FocusPolicy.TabFocus
        )
        self.scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.scroll_area.verticalScrollBar().rangeChanged.connect(self._scroll_to_current_goal)
        card = set_properties(QFrame(), objectName="card")
        header = create_row(self.progress_label, None, leave_button, margins=(11, 2, 2, 0))
        card.setLayout(create_column(header, self.scroll_area, spacing=2, margins=(4, 5, 4, 6)))
        self.setLayout(create_row(card))
        self.answer_field: QLineEdit | None = None
        self._current_goal_widget: QWidget | None = None
        self._displayed_attempt: Attempt | None = None

    def set_scale(self, scale: float) -> None:
        """Magnify the panel's width and text by `scale`."""
        if scale != self._scale:
            self._scale = scale
            self.setFixedWidth(round(PANEL_WIDTH_PX * scale))
            self.refresh_view()

    def refresh_view(self) -> None:
        attempt, previous_attempt = self.lesson_controller.attempt, self._displayed_attempt
        if attempt is None or (attempt is previous_attempt and self._scale == self._displayed_scale):
            return
        self._displayed_scale = self._scale
        self._displayed_attempt, paths = attempt, list(load_builtin_lessons())
        self.progress_label.setText(
            _("Lesson {number} of {count}").format(number=paths.index(attempt.path) + 1, count=len(paths))
            if attempt.path in paths
            else _("Lesson")
        )
        is_same_lesson = previous_attempt is not None and previous_attempt.source is attempt.source
        answer_text = (
            self.answer_field.text()
            if self.answer_field
            and is_same_lesson
            and previous_attempt
            and previous_attempt.completed_goal_count == attempt.completed_goal_count
            else ""
        )
        focus, scroll_bar = self.window().focusWidget(), self.scroll_area.verticalScrollBar()
        had_focus, scroll_position = (
            focus is not None and self.isAncestorOf(focus),
            scroll_bar.value() * is_same_lesson,
        )
        if had_focus:
            self.scroll_area.setFocus()
        if old_page := self.scroll_area.takeWidget():
            old_page.setParent(self)
            old_page.hide()
            old_page.deleteLater()  # it may contain the button whose signal is being handled
        self.scroll_area.setWidget(self._build_page(attempt))
        scroll_bar.setValue(scroll_position)
        if self.answer_field:
            self.answer_field.setText(answer_text)
            if had_focus:
                self.answer_field.setFocus()
        QTimer.singleShot(0, self, self._scroll_to_current_goal)

    def focus_current_goal(self) -> None:
        """Focus the first control of the current goal: the answer field, Hint or Next lesson."""
        goal_widget = self._current_goal_widget
        controls = goal_widget.findChildren(QToolButton) if goal_widget else []
        control = self.answer_field or next(iter(controls), self.scroll_area)
        control.setFocus(Qt.FocusReason.ShortcutFocusReason)
        if goal_widget:
            self.scroll_area.ensureVisible(0, goal_widget.geometry().bottom(), 0, 10)

    def _scroll_to_current_goal(self) -> None:
        """Scroll to the current goal, unless no goal is met yet and no hint is visible."""
        if (
            self._current_goal_widget
            and self._displayed_attempt
            and (self._displayed_attempt.completed_goal_count or self._displayed_attempt.is_hint_visible)
        ):
            self.scroll_area.ensureVisible(0, self._current_goal_widget.geometry().bottom(), 0, 10)

    def _build_page(self, attempt: Attempt) -> QWidget:
        lesson, self.answer_field = attempt.lesson, None
        title = create_label(localize_text(lesson.title), wrap=True)
        title.setStyleSheet(f"font-size: {round(17 * self._scale)}px; font-weight: 600")
        intro_layout = create_column(
            title,
            *self._create_text_widgets(lesson.text, self.theme.text_color),
            spacing=8,
            margins=(7, 0, 7, 6),
        )
        goals = [
            self._build_goal_widget(attempt, goal_index, goal) for goal_index, goal in enumerate(lesson.goals)
        ]
        if not attempt.goal:
            goals.append(self._build_completion_widget(attempt))
        self._current_goal_widget = goals[attempt.completed_goal_count]
        page = set_properties(QWidget(), objectName="page")
        page.setLayout(create_column(intro_layout, *goals, None, spacing=3, margins=(4, 0, 4, 2)))
        return page

    def _create_text_widgets(self, text: LocalizedText, color: Color) -> list[QWidget]:
        return (
            [FormulaLabel(localize_text(text), self.lesson_controller.formulas, color, self._scale)]
            if localize_text(text)
            else []
        )

    def _build_goal_widget(self, attempt: Attempt, goal_index: int, goal: Goal) -> QWidget:
        theme, is_met, is_current = (
            self.theme,
            goal_index < attempt.completed_goal_count,
            goal_index == attempt.completed_goal_count,
        )
        parts: list[QWidget | QBoxLayout] = [
            *self._create_text_widgets(goal.text, theme.text_color if is_current else theme.muted)
        ]
        if is_met:
            parts += self._create_text_widgets(goal.after, theme.text_color)
        elif is_current:
            parts += self._create_text_widgets(goal.hint if attempt.is_hint_visible else "", theme.accent)
            parts += self._build_goal_controls(goal, attempt.is_hint_visible)
        goal_row = create_row(
            create_column(self._create_badge(goal_index, is_met, is_current), None),
            create_column(*parts),
            spacing=8,
        )
        goal_row.setStretch(1, 1)
        return self._create_frame(goal_row, theme.accent if is_current else None)

    def _create_frame(self, layout: QBoxLayout, color: Color | None) -> QFrame:
        frame = set_properties(QFrame(), objectName="goal")
        layout.setContentsMargins(7, 9 if color else 5, 7, 9 if color else 5)
        frame.setLayout(layout)
        if color:
            frame.setStyleSheet(
                f"#goal {{background: {self.theme.blend_with_surface(color, 0.1)}; border-radius: 8px}}"
            )
        return frame

    def _create_badge(self, goal_index: int, is_met: bool, is_current: bool) -> QLabel:
        theme, badge = self.theme, create_label("✓" if is_met else str(goal_index + 1))
        fill_color = (
            theme.blend_with_surface(theme.success, 0.16)
            if is_met
            else theme.accent
            if is_current
            else theme.border
        )
        text_color = theme.success if is_met else theme.surface if is_current else theme.muted
        badge.setStyleSheet(
            f"background: {fill_color}; color: {text_color}; "
            "border-radius: 9px; font-size: 11px; font-weight: 600"
        )
        badge.setAlignment(Qt.AlignmentFlag.AlignCenter)
        badge.setFixedSize(18, 18)
        return badge

    def _build_goal_controls(self, goal: Goal, is_hint_visible: bool) -> list[QWidget | QBoxLayout]:
        hint_buttons = (
            [create_button(_("Hint"), self.lesson_controller.show_hint)]
            if localize_text(goal.hint) and not is_hint_visible
            else []
        )
        if goal.answer is None:
            return [create_row(*hint_buttons, None)] if hint_buttons else []
        field = self.answer_field = set_properties(
            QLineEdit(),
            objectName="answer",
            accessibleName=_("Your answer"),
            placeholderText=_("Your answer"),
            maxLength=40,
        )
        verdict_label = create_label("", wrap=True)
        verdict_label.setObjectName("answer_verdict")
        verdict_label.setStyleSheet(f"color: {self.theme.error}; font-size: 12px")
        verdict_label.hide()
        submit = partial(self._submit_answer, field, verdict_label)
        field.returnPressed.connect(submit)
        field.textEdited.connect(verdict_label.hide)
        return [
            create_row(field, create_button(_("Submit"), submit, "primary"), *hint_buttons, spacing=4),
            verdict_label,
        ]

    def _submit_answer(self, field: QLineEdit, verdict_label: QLabel) -> None:
        try:
            answer = _parse_answer(field.text())
            if self.lesson_controller.submit_answer(answer):
                return
            verdict_label.setText(
                _("The size is right, but the sign is wrong.")
                if self.lesson_controller.has_sign_error(answer)
                else _("Not quite. Try again.")
            )
        except InputError as error:
            verdict_label.setText(str(error))
        verdict_label.show()
        field.selectAll()

    def _build_completion_widget(self, attempt: Attempt) -> QWidget:
        paths = list(load_builtin_lessons())
        remaining_paths = paths[paths.index(attempt.path) + 1 :] if attempt.path in paths else []
        next_button = (
            create_button(
                _("Next lesson"), partial(self.lesson_controller.start_lesson, remaining_paths[0]), "primary"
            )
            if remaining_paths
            else create_button(_("Back to your work"), self.lesson_controller.leave_lesson, "primary")
        )
        return self._create_frame(
            create_row(2, create_label(_("Finished"), "good"), None, next_button), self.theme.success
        )
