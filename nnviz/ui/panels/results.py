"""The confusion matrix, or precision, recall and F1. Clicking a cell of the matrix lists its examples."""

from collections.abc import Iterable

from nnviz.figures.charts import ConfusionCell, draw_confusion_matrix
from nnviz.figures.class_metrics import draw_class_metrics
from nnviz.figures.decision_boundary import get_class_names
from nnviz.figures.shapes import Shape
from nnviz.i18n import _
from nnviz.project.class_metrics import compute_classification_report
from nnviz.project.project import Project
from nnviz.ui.models.view_options import RowFilter
from nnviz.ui.panel import Pane, PanelSpec
from nnviz.ui.session import Session
from nnviz.ui.widgets.controls import KeyedComboBox, create_button, create_column, create_label, create_row
from nnviz.ui.widgets.keyboard_pointer import KeyboardPointer
from nnviz.ui.widgets.score_text import format_score
from nnviz.ui.widgets.shape_view import FigureView


class ConfusionMatrixPane(Pane):
    refresh_interval, refresh_phase = 12, 7

    def __init__(self, session: Session, spec: PanelSpec) -> None:
        super().__init__(session, spec)
        self.view = FigureView(_("Confusion matrix"), self.theme, self._build_shapes)
        self.view.setObjectName("confusion")
        KeyboardPointer(self.view)
        self.view.clicked.connect(self._show_cell_examples)
        self.split_combo = KeyedComboBox(
            _("Which examples to count"), lambda key: self.refresh_view(), role="quiet"
        )
        self.split_combo.setObjectName("results_rows")
        self.metrics_button = create_button("F1", self.refresh_view, "quiet", _("Precision, recall and F1"))
        self.metrics_button.setCheckable(True)
        self.header_tools.setLayout(create_row(self.metrics_button))
        self.score_label = create_label("", "muted")
        self.score_label.setMinimumWidth(10)
        self.setLayout(
            create_column(
                self.view,
                create_row(self.split_combo, None, self.score_label, margins=(4, 2, 6, 2)),
                spacing=2,
            )
        )

    @staticmethod
    def is_applicable(project: Project) -> bool:
        return bool(get_class_names(project.data)) and not project.data.has_boolean_inputs

    def _build_shapes(self, width: float, height: float) -> Iterable[Shape]:
        data, evaluation = self.document.project.data, self.document.evaluation
        rows = {"test": data.test_rows, "validation": data.validation_rows}.get(self.split_combo.current_key)
        if rows is None or not len(rows):
            rows = data.train_rows
        if not evaluation:
            return ()
        if self.metrics_button.isChecked() and (
            report := compute_classification_report(data, evaluation.h, rows)
        ):
            return draw_class_metrics(report, width, height, self.theme)
        return draw_confusion_matrix(data, evaluation.h, rows, width, height, self.theme)

    def get_dependencies(self) -> tuple[object, ...]:
        return (self.document.evaluation,)

    def refresh_view(self) -> None:
        data = self.document.project.data
        subsets = (
            ("test", _("Test rows"), data.test_rows),
            ("validation", _("Validation rows"), data.validation_rows),
            ("training", _("Training rows"), data.train_rows),
        )
        options, combo = {key: label for key, label, rows in subsets if len(rows)}, self.split_combo
        is_selection_kept = len(combo.options) > 1 and combo.current_key in options
        combo.set_selection(combo.current_key if is_selection_kept else next(iter(options)), options)
        combo.setVisible(len(options) > 1)
        self.score_label.setText(format_score(data, self.document.evaluation))
        self.view.invalidate_shapes()

    def _show_cell_examples(self, cell: ConfusionCell) -> None:
        data = self.document.project.data
        names = get_class_names(data)
        description = f"{names[cell.true_class]} → {names[cell.predicted_class]}"
        self.view_options.set_row_filter(RowFilter(description, cell.rows))
        self.view_options.show_pane("gallery" if data.image_shape else "examples")
