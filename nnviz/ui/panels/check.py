"""The gradient check: D beside the central differences, and J along the selected weight."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import shiboken6

from nnviz.analysis.verdict import Verdict
from nnviz.arrays import Array
from nnviz.figures.charts import draw_secant_chart
from nnviz.figures.shapes import Box, Math, Rect, Shape, Text
from nnviz.i18n import N_, _
from nnviz.nn.parameters import Weight, get_flat_index
from nnviz.notation.notations import get_notation
from nnviz.notation.number_format import format_number, typeset_exponents
from nnviz.notation.symbols import Quantity, Symbol
from nnviz.project.project import Project
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import (
    NumberField,
    create_button,
    create_column,
    create_label,
    create_row,
    escape_tooltip,
    set_properties,
    set_role,
)
from nnviz.ui.widgets.shape_view import FigureView
from nnviz.ui.widgets.table import Role, ShapeTable

if TYPE_CHECKING:
    from nnviz.analysis.gradient_check import GradientCheck

_HEADLINES = {
    Verdict.RIGHT: (N_("✓ @gradient is right"), "good"),
    Verdict.WRONG: (N_("✗ @gradient is wrong"), "bad"),
    Verdict.INCONCLUSIVE: (N_("? Not confirmed"), "strong"),
}
_RATIO_FORMULAS = {
    "norm_of_sum": "‖a − b‖ / ‖a + b‖",
    "sum_of_norms": "‖a − b‖ / (‖a‖ + ‖b‖)",
    "max_entry": "max |a − b| / max(10⁻⁸, |a| + |b|)",
}


class _GradientTable(ShapeTable):
    def __init__(self, session: Session) -> None:
        super().__init__(_("The gradient, entry by entry"), session.view_options.theme)
        self.session = session
        self.check: GradientCheck | None = None
        self.is_up_to_date = False
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(22)
        self.horizontalHeader().setSectionResizeMode(self.horizontalHeader().ResizeMode.Stretch)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setMinimumHeight(70)

    def _get_entry(self, row: int) -> tuple[Weight, float, float, bool]:
        check = self.check
        assert check
        return (
            check.weights[row],
            float(check.analytic[row]),
            float(check.numeric[row]),
            bool(check.agreement_mask[row]),
        )

    def get_header_text(self, section: int, is_horizontal: bool) -> str:
        return ("", _("backpropagation"), _("differences"))[section] if is_horizontal else ""

    def build_header_shapes(self, section: int, is_horizontal: bool, rect: Rect) -> list[Shape]:
        return [
            Text(
                rect.x + rect.w / 2,
                rect.h / 2,
                self.get_header_text(section, is_horizontal),
                self.theme.muted,
                11,
            )
        ]

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        if role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        value = self._get_entry(row)[column]
        return (
            get_notation().format_text(Symbol(Quantity.GRADIENT, *value))
            if isinstance(value, Weight)
            else typeset_exponents(repr(value))
        )

    def build_cell_shapes(self, row: int, column: int, rect: Rect) -> Iterator[Shape]:
        (weight, *values, agrees), theme, y = self._get_entry(row), self.theme, rect.y + rect.h / 2
        stale_color = None if self.is_up_to_date else theme.blend_with_surface(theme.muted, 0.5)
        if weight == self.session.selection.element:
            yield Box(rect, theme.blend_with_surface(theme.accent, 0.12))
        is_inconclusive = self.check is not None and self.check.status is Verdict.INCONCLUSIVE
        if column:
            yield Text(
                rect.x + rect.w / 2,
                y,
                format_number(values[column - 1], 6),
                stale_color or (theme.text_color if agrees else theme.error),
                12,
            )
        else:
            yield Text(
                rect.x + 14,
                y,
                "?" if is_inconclusive else "✓" if agrees else "✗",
                stale_color or (theme.muted if is_inconclusive else theme.success if agrees else theme.error),
                12,
                is_bold=True,
            )
            yield Math(
                rect.x + rect.w / 2,
                y,
                get_notation().format_markup(Symbol(Quantity.GRADIENT, *weight)),
                theme.text_color,
                14,
            )

    def currentChanged(self, current: Any, previous: Any) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and self.session.document.project.has_weight(
            weight := self._get_entry(current.row())[0]
        ):
            self.session.selection.set_element(weight)


class GradientCheckPane(Pane):
    refresh_interval = 30

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.headline_label, self.verdict_label = (
            create_label("", "strong"),
            create_label("", "muted", wrap=True),
        )
        self.verdict_label.setObjectName("verdict")
        self.epsilon_field = NumberField(
            _("The step of the differences, ε"),
            session.gradient_check.start_check,
            self.notifications.show_error,
            width=64,
        )
        self.epsilon_field.setObjectName("check_epsilon")
        self.table = _GradientTable(session)
        self.view = FigureView(_("@cost along the selected weight"), self.theme, self._build_shapes)
        set_properties(self.view, objectName="secant", minimumHeight=110)
        header_row = create_row(
            self.headline_label,
            None,
            create_label("ε"),
            self.epsilon_field,
            create_button(_("Check"), session.gradient_check.start_check),
        )
        self.setLayout(
            create_column(
                header_row, self.verdict_label, self.table, self.view, spacing=3, margins=(8, 2, 4, 2)
            )
        )
        self._curve: tuple[tuple[Project, Weight, float], Array, Array] | None = None
        self._curve_request: tuple[Project, Weight, float] | None = None

    def refresh_view(self) -> None:
        last_check, selection, project = (
            self.session.gradient_check.result,
            self.selection.element,
            self.document.project,
        )
        self.table.check = last_check
        self.table.table_model.set_shape(len(last_check.weights) if last_check else 0, 3)
        self.table.viewport().update()
        self.view.setVisible(isinstance(selection, Weight))
        self.epsilon_field.set_value(last_check.epsilon if last_check else get_notation().check_epsilon)
        is_up_to_date = self.table.is_up_to_date = self.session.gradient_check.current_result is not None
        if last_check and is_up_to_date:
            headline, role = _HEADLINES[last_check.status]
            self.headline_label.setText(_(headline))
        else:
            self.headline_label.setText(_("Out of date") if last_check else "")
            role = "muted"
        set_role(self.headline_label, role)
        self.verdict_label.setText(
            typeset_exponents(last_check.verdict)
            if last_check and is_up_to_date
            else _("Press Check to compare @gradient with central differences.")
        )
        ratio = _RATIO_FORMULAS[get_notation().check_ratio]
        definition = _("The relative difference of a and b is {formula}.").format(formula=ratio)
        self.verdict_label.setToolTip(escape_tooltip(f"{self.verdict_label.text()} {definition}"))
        self.verdict_label.setMaximumHeight(48 if isinstance(selection, Weight) else 130)
        if (
            last_check
            and isinstance(selection, Weight)
            and self._curve_request != (request := (project, selection, last_check.epsilon))
        ):
            self._curve_request = request
            if project.data.m * project.network.architecture.operation_count < 100_000:
                self._show_curve(_compute_cost_curve(*request))
            else:
                self.document.executor.submit_task(
                    "secant", lambda: _compute_cost_curve(*request), self._show_curve
                )
        self.view.invalidate_shapes()

    def _show_curve(self, curve: tuple[tuple[Project, Weight, float], Array, Array]) -> None:
        if shiboken6.isValid(self):
            self._curve = curve
            self.view.invalidate_shapes()

    def _build_shapes(self, width: float, height: float) -> Iterable[Shape]:
        evaluation = self.document.evaluation
        if not (self._curve and evaluation and self._curve[0][0] is self.document.project):
            return ()
        (project, weight, _epsilon), values, costs = self._curve
        slope = float(evaluation.D[get_flat_index(weight, project.network.sizes)])
        secant_points = np.column_stack([values[-3:], costs[-3:]])
        return draw_secant_chart(
            weight, values[:-3], costs[:-3], secant_points, slope, width, height, self.theme
        )


def _compute_cost_curve(
    project: Project, weight: Weight, epsilon: float
) -> tuple[tuple[Project, Weight, float], Array, Array]:
    """Return the arguments, 44 values of `weight`, and J at each value.

    The first 41 values are evenly spaced around θ. The last three are θ − ε, θ and θ + ε.
    """
    from nnviz.analysis.cost_surface import compute_cost_curve, compute_secant_values

    values = compute_secant_values(project.network[weight], epsilon)
    return (project, weight, epsilon), values, compute_cost_curve(project, weight, values)
