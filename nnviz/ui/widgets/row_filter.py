"""The row filter for example lists: all, misclassified, test, or one confusion matrix cell."""

from collections.abc import Callable

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import _
from nnviz.project.evaluation import compute_correct_mask
from nnviz.ui.models.document import Document
from nnviz.ui.models.view_options import ViewOptions
from nnviz.ui.widgets.controls import KeyedComboBox


class RowFilterComboBox(KeyedComboBox):
    def __init__(self, document: Document, view_options: ViewOptions, on_change: Callable[[], None]) -> None:
        super().__init__(_("Which examples to list"), self._on_filter_selected, role="quiet")
        self._document, self._view_options = document, view_options
        self._on_change, self._filter_key = on_change, "all"
        self.setMaximumWidth(130)

    def _on_filter_selected(self, filter_key: str) -> None:
        if filter_key != "cell":
            self._filter_key = filter_key
            self._view_options.set_row_filter(None)
        self._on_change()

    def apply_filter(self) -> Array:
        data, evaluation, row_filter = (
            self._document.project.data,
            self._document.evaluation,
            self._view_options.row_filter,
        )
        options = {"all": _("All rows")}
        if data.task != "values" and not data.has_boolean_inputs:
            options["mistakes"] = _("Mistakes")
        if len(data.validation_rows):
            options["validation"] = _("Validation rows")
        if len(data.test_rows):
            options["test"] = _("Test rows")
        if row_filter:
            options["cell"] = row_filter.description
        filter_key = "cell" if row_filter else self._filter_key if self._filter_key in options else "all"
        self.set_selection(filter_key, options)
        self.setVisible(len(options) > 1)
        if row_filter:
            return row_filter.row_indices
        if filter_key == "mistakes" and evaluation:
            return np.flatnonzero(~compute_correct_mask(data, evaluation.h))
        if filter_key == "validation":
            return data.validation_rows
        return data.test_rows if filter_key == "test" else np.arange(len(data))
