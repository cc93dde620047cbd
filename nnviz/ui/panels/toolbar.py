"""The toolbar: preset menu, Train button, α, λ, training speed and J."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QMenu, QSlider, QWidget

from nnviz.figures.typesetting import elide_text
from nnviz.i18n import _, expand_symbols
from nnviz.notation.hyperparameters import get_course_value
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_cost, format_full_number
from nnviz.presets import get_display_title
from nnviz.ui.actions import edits
from nnviz.ui.controllers.training import SPEEDS
from nnviz.ui.panel import Panel
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import (
    NumberField,
    create_button,
    create_label,
    create_row,
    escape_mnemonics,
    escape_tooltip,
    set_properties,
)


def format_speed(speed: float) -> str:
    return (
        _("every step")
        if speed == 0
        else _("flat out")
        if speed == math.inf
        else _("{count} a second").format(count=speed)
    )


class Toolbar(Panel):
    refresh_interval = 2

    def __init__(self, session: Session, preset_menu: QMenu) -> None:
        super().__init__(session)
        document = self.document
        self.preset_button = create_button("", preset_menu, "menu", _("Choose a preset"))
        self.preset_button.setObjectName("presets")
        self.preset_button.setMinimumWidth(150)
        train_button = create_button(session.actions["train"], role="primary")
        train_button.setFixedWidth(86)
        self.alpha_field = NumberField(
            _("The learning rate, @learning_rate"),
            lambda value: edits.set_settings(document, alpha=float(value)),
            self.notifications.show_error,
        )
        self.lambda_field = NumberField(
            _("The strength of regularisation, @regularization"),
            self._set_lambda,
            self.notifications.show_error,
        )
        self.speed_slider = set_properties(
            QSlider(Qt.Orientation.Horizontal),
            maximum=len(SPEEDS) - 1,
            pageStep=1,
            accessibleName=_("Training speed"),
        )
        self.speed_slider.setToolTip(
            escape_tooltip(_("Iterations a second: from animating every step to flat out"))
        )
        self.speed_slider.setFixedWidth(96)
        self.speed_slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.speed_slider.valueChanged.connect(lambda index: session.training.set_speed(SPEEDS[index]))
        self.speed_label, self.iteration_label, self.cost_label = (
            create_label("", "muted"),
            create_label("", "muted"),
            create_label("", "strong"),
        )
        self.alpha_title, self.lambda_title = (
            create_label(title, "muted") for title in (_("Learning rate"), _("Regularisation"))
        )
        self.alpha_control, self.lambda_control = (
            set_properties(
                QWidget(),
                layout=create_row(title, create_label(symbol, "strong"), field, margins=(0, 0, 6, 0)),
            )
            for title, symbol, field in (
                (self.alpha_title, expand_symbols("@learning_rate"), self.alpha_field),
                (self.lambda_title, expand_symbols("@regularization"), self.lambda_field),
            )
        )
        self.more_button = create_button(session.actions["more"], role="quiet")
        self.speed_title = create_label(_("Speed"), "muted")
        for widget, name in (
            (self.alpha_field, "alpha"),
            (self.lambda_field, "lambda"),
            (self.speed_slider, "speed"),
            (self.cost_label, "cost_value"),
        ):
            widget.setObjectName(name)
        # Fixed sizes prevent a window relayout when the text changes.
        for value_label, width in (
            (self.speed_label, 92),
            (self.iteration_label, 118),
            (self.cost_label, 136),
        ):
            value_label.setFixedSize(width, 20)
        for value_label in (self.iteration_label, self.cost_label):
            value_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.setLayout(
            create_row(
                self.preset_button,
                8,
                train_button,
                create_button(session.actions["randomize"]),
                8,
                self.alpha_control,
                self.lambda_control,
                self.speed_title,
                self.speed_slider,
                self.speed_label,
                self.more_button,
                None,
                self.iteration_label,
                self.cost_label,
                margins=(0, 0, 6, 0),
            )
        )
        self.setMinimumWidth(850)
        self._displayed_values: tuple[object, ...] = ()

    def _set_lambda(self, value: float | None) -> None:
        """Set λ to `value`. None enables automatic selection of λ when training starts."""
        edits.set_settings(self.document, lam=float(value or 0), auto_lambda=value is None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        for widget, min_width in (
            (self.alpha_title, 1420),
            (self.lambda_title, 1420),
            (self.speed_label, 1130),
            (self.iteration_label, 1030),
            (self.speed_title, 910),
        ):
            widget.setVisible(self.width() >= min_width)

    def refresh_view(self) -> None:
        project, evaluation, speed = (
            self.document.project,
            self.document.evaluation,
            self.session.training.speed,
        )
        self.iteration_label.setText(_("iteration {count:,}").format(count=self.document.state.iteration))
        cost_name = expand_symbols("@cost" if get_notation().has_bias_vector else "@cost(@parameters)")
        self.cost_label.setText(f"{cost_name} = {format_cost(evaluation.J) if evaluation else '…'}")
        self.cost_label.setToolTip(format_full_number(evaluation.J) if evaluation else "")
        controls = () if self.session.practice.attempt else self.session.lesson_controller.controls
        if (
            values := (project.title, project.settings, project.data.m, speed, controls)
        ) != self._displayed_values:
            self._displayed_values = values
            self.preset_button.setText(
                escape_mnemonics(elide_text(get_display_title(project), 13, True, 175))
            )
            self.alpha_field.set_value(get_course_value(project, "alpha"))
            self.alpha_control.setVisible(
                not project.settings.has_line_search and (controls is None or "alpha" in controls)
            )
            self.lambda_control.setVisible(controls is None or "lam" in controls)
            self.more_button.setVisible(controls is None)
            self.lambda_field.setPlaceholderText(_("auto") if project.data.source else "")
            lam = None if project.settings.auto_lambda else get_course_value(project, "lam")
            self.lambda_field.set_value(lam)
            self.speed_slider.blockSignals(True)
            self.speed_slider.setValue(SPEEDS.index(speed))
            self.speed_slider.blockSignals(False)
            self.speed_label.setText(format_speed(speed))
