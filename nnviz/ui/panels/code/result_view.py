"""The state of a code check in words: the verdict, one finding, its fix and its diagram."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLabel, QScrollArea, QWidget

from nnviz.analysis.verdict import Verdict
from nnviz.figures.shapes import Shape
from nnviz.figures.typesetting import get_font
from nnviz.i18n import N_, _
from nnviz.notation.number_format import typeset_exponents
from nnviz.ui.panels.code.mismatch_figure import describe_figure, draw_mismatch, select_values
from nnviz.ui.panels.code.source_view import create_code_font
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import (
    KeyedComboBox,
    create_button,
    create_column,
    create_label,
    create_row,
    set_properties,
    set_role,
)
from nnviz.ui.widgets.shape_view import FigureView

_HEADLINES = {
    Verdict.RIGHT: (N_("✓ Right"), "good"),
    Verdict.WRONG: (N_("✗ Not right"), "bad"),
    Verdict.INCONCLUSIVE: (N_("? Could not be checked"), "strong"),
}
_FIGURE_WIDTH, _FIGURE_HEIGHT = 520, 290  # at scale 1


def _create_paragraph(name: str, role: str = "") -> QLabel:
    label = set_properties(create_label("", role, wrap=True), objectName=name, minimumWidth=1)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def _set_paragraph(label: QLabel, text: str) -> None:
    label.setText(text)
    label.setVisible(bool(text))


class ResultView(QScrollArea):
    def __init__(self, session: Session) -> None:
        super().__init__(widgetResizable=True)
        set_properties(self, accessibleName=_("Diagnosis"))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._controller, self._view_options = session.code_check, session.view_options
        self.headline_label = set_properties(create_label(), objectName="code_verdict")
        self.summary_label = _create_paragraph("code_summary")
        self.location_label = _create_paragraph("code_location", "strong")
        self.finding_box = KeyedComboBox(_("Faulty lines"), self._controller.select_finding)
        self.finding_box.setObjectName("code_findings")
        self.message_label = _create_paragraph("code_message")
        self.fix_button = create_button(_("Show the corrected line"), self._controller.show_fix)
        self.fix_label = set_properties(_create_paragraph("code_fix"), font=create_code_font(13))
        self.fix_label.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.figure = FigureView(_("The first wrong quantity"), self._view_options.theme, self._build_shapes)
        self.figure.setObjectName("code_figure")
        self.caption_label = _create_paragraph("code_caption", "muted")
        self.caption_label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.convention_label = _create_paragraph("code_convention", "muted")
        layout = create_column(
            self.headline_label,
            self.summary_label,
            self.convention_label,
            6,
            self.location_label,
            create_row(self.finding_box, None),
            self.message_label,
            create_row(self.fix_button, None),
            self.fix_label,
            6,
            self.figure,
            self.caption_label,
            None,
            spacing=10,
            margins=(14, 6, 10, 6),
        )
        self.setWidget(set_properties(QWidget(), objectName="page", layout=layout))

    def _describe_state(self) -> tuple[str, str, str]:
        """Return the headline, its role and the summary."""
        controller = self._controller
        if controller.read_error:
            return _("The file cannot be read"), "bad", controller.read_error
        if controller.is_running:
            return _("Checking…"), "strong", _("Your functions are running on small random networks.")
        if controller.report is not None:
            headline, role = _HEADLINES[controller.report.verdict]
            return _(headline), role, typeset_exponents(controller.report.summary)
        summary = _(
            "“Run and check” runs the code in this file on your computer, with your permissions, "
            "and again each time you save it. Use it only on code that you trust."
        )
        return _("Not checked yet"), "strong", summary

    def show_state(self) -> None:
        controller = self._controller
        report, finding = controller.report, controller.finding
        headline, role, summary = self._describe_state()
        self.headline_label.setText(headline)
        set_role(self.headline_label, role)
        _set_paragraph(self.summary_label, summary)
        titles = [
            _("{heading}: {title}").format(heading=item.describe_location(), title=item.quantity)
            if item.quantity
            else item.describe_location()
            for item in controller.findings
        ]
        _set_paragraph(self.location_label, titles[0] if len(titles) == 1 else "")
        self.finding_box.set_selection(controller.finding_index, dict(enumerate(titles)))
        self.finding_box.setVisible(len(titles) > 1)
        _set_paragraph(self.message_label, typeset_exponents(finding.message) if finding else "")
        fix = finding.fix.strip() if finding and finding.fix else ""
        _set_paragraph(self.fix_label, fix if controller.is_fix_visible else "")
        if self.fix_button.hasFocus() and controller.is_fix_visible:
            self.fix_label.setFocus()
        self.fix_button.setVisible(bool(fix) and not controller.is_fix_visible)
        mismatch = finding.mismatch if finding else None
        self.figure.setVisible(mismatch is not None)
        self.figure.invalidate_shapes()
        if mismatch:
            values = select_values(mismatch)
            self.figure.setAccessibleDescription(
                _("Your code: {actual}. Correct: {expected}.").format(
                    actual=", ".join(values.actual_labels), expected=", ".join(values.expected_labels)
                )
            )
        _set_paragraph(self.caption_label, describe_figure(mismatch) if mismatch else "")
        _set_paragraph(self.convention_label, "" if report is None else report.convention)

    def _build_shapes(self, width: float, height: float) -> Iterable[Shape]:
        finding, options = self._controller.finding, self._view_options
        if finding is None or finding.mismatch is None:
            return ()
        return draw_mismatch(
            finding.mismatch, finding.quantity, options.notation, options.theme, width, height
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.figure.scale = max(
            1.0, min(self.width() / _FIGURE_WIDTH, self.height() / (2.1 * _FIGURE_HEIGHT))
        )
        font_size = 15 if self.figure.scale > 1.3 else 13
        self.fix_label.setFont(create_code_font(font_size))
        for label in (self.summary_label, self.location_label, self.message_label):
            label.setFont(get_font(font_size))
        self.figure.setFixedHeight(round(self.figure.scale * _FIGURE_HEIGHT))
