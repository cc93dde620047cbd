"""The practice panel: the statement, the finished steps, and the field for the current one."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QLineEdit, QScrollArea, QWidget

from nnviz.exercises.answer_values import format_answer, format_placeholder
from nnviz.exercises.creation import describe_precision
from nnviz.exercises.registry import EXERCISE_TYPES
from nnviz.i18n import _
from nnviz.ui.controllers.practice import PracticeAttempt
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

PANEL_WIDTH_PX = 350


class PracticePanel(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        set_properties(self, objectName="practice", accessibleName=_("Practise"), fixedWidth=PANEL_WIDTH_PX)
        controller = self.controller = session.practice
        titles = {type_id: _(exercise_type.title) for type_id, exercise_type in EXERCISE_TYPES.items()}
        self.type_combo = KeyedComboBox(_("The type of exercise"), controller.start_exercise, titles)
        self.type_combo.setObjectName("practice_type")
        leave_button = create_button(
            _("Leave"), controller.stop_practice, "quiet", _("Stop practising and go back to your own work")
        )
        self.statement_label = create_label(wrap=True)
        self.results_label = set_properties(create_label(wrap=True), objectName="practice_results")
        page = set_properties(QWidget(), objectName="page")
        page.setLayout(
            create_column(
                self.statement_label,
                self._create_question_frame(),
                self.results_label,
                None,
                spacing=12,
                margins=(7, 4, 7, 4),
            )
        )
        self.scroll_area = set_properties(
            QScrollArea(widgetResizable=True),
            widget=page,
            focusPolicy=Qt.FocusPolicy.TabFocus,
            horizontalScrollBarPolicy=Qt.ScrollBarPolicy.ScrollBarAlwaysOff,
        )
        header = create_row(self.type_combo, None, leave_button, margins=(7, 4, 2, 0))
        layout = create_column(header, self.scroll_area, margins=(5, 5, 5, 5))
        layout.setStretch(1, 1)
        self.setLayout(create_row(set_properties(QFrame(), objectName="card", layout=layout)))
        self._displayed_attempt: PracticeAttempt | None = None

    def _create_question_frame(self) -> QFrame:
        controller = self.controller
        self.progress_label = create_label("", "muted")
        self.prompt_label = create_label("", "strong", wrap=True)
        self.name_label = create_label()
        self.answer_field = set_properties(QLineEdit(maxLength=1000), objectName="practice_answer")
        self.answer_field.returnPressed.connect(self._submit_answer)
        self.feedback_label = set_properties(create_label(wrap=True), objectName="practice_feedback")
        self.answer_controls = QWidget()
        buttons = create_row(
            create_button(_("Submit"), self._submit_answer, "primary"),
            create_button(_("Hint"), controller.show_hint),
            create_button(_("Show the solution"), controller.show_solution),
            None,
            spacing=4,
        )
        self.answer_controls.setLayout(create_column(create_row(self.name_label, self.answer_field), buttons))
        self.next_button = create_button(
            _("New exercise"), lambda: controller.start_exercise(self.type_combo.current_key), "quiet"
        )
        layout = create_column(
            create_row(self.progress_label, None, self.next_button),
            *(self.prompt_label, self.feedback_label, self.answer_controls),
            margins=(10, 6, 10, 10),
        )
        color = self.theme.blend_with_surface(self.theme.accent, 0.1)
        style_sheet = f"#question {{background: {color}; border-radius: 8px}}"
        return set_properties(QFrame(), objectName="question", styleSheet=style_sheet, layout=layout)

    def _submit_answer(self) -> None:
        self.controller.submit_answer(self.answer_field.text())

    def focus_answer(self) -> None:
        attempt = self.controller.attempt
        (self.answer_field if attempt and attempt.question else self.next_button).setFocus()

    def refresh_view(self) -> None:
        attempt, previous_attempt = self.controller.attempt, self._displayed_attempt
        if attempt is None or attempt is previous_attempt:
            return
        self._displayed_attempt, variant, question = attempt, attempt.variant, attempt.question
        self.type_combo.set_selection(variant.type_id)
        self.statement_label.setText(f"{variant.statement} {describe_precision(variant)}")
        self.results_label.setText(
            "\n".join(
                f"{'✓' if is_solved else '→'}  {q.name} = {format_answer(q, q.expected)}"
                for q, is_solved in zip(variant.questions, attempt.results)
            )
        )
        color = self.theme.error if attempt.is_feedback_error else self.theme.accent
        set_properties(
            self.feedback_label,
            text=attempt.feedback,
            visible=bool(attempt.feedback),
            styleSheet=f"color: {color}",
        )
        self.answer_controls.setVisible(question is not None)
        self.answer_field.setAccessibleDescription(attempt.feedback)
        number, count = len(attempt.results) + 1, len(variant.questions)
        if question:
            self.progress_label.setText(_("Step {number} of {count}").format(number=number, count=count))
            self.prompt_label.setText(question.prompt)
            self.name_label.setText(f"{question.name} =")
            set_properties(
                self.answer_field,
                placeholderText=format_placeholder(question),
                accessibleName=question.prompt,
            )
        else:
            self.progress_label.setText(_("Finished"))
            self.prompt_label.setText(_("{right} of {m} right").format(right=sum(attempt.results), m=count))
        if previous_attempt is None or previous_attempt.question is not question:
            self.answer_field.clear()
        if not self.type_combo.hasFocus():  # its arrow keys must be able to pass over a type
            QTimer.singleShot(0, self, self.focus_answer)
