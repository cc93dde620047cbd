"""Detection of a Boolean target that the network cannot represent without a hidden layer."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from nnviz.datasets.dataset import Dataset
from nnviz.logic.gates import needs_hidden_layer
from nnviz.ui.models.document import Document


class SeparabilityController(QObject):
    changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._cache: tuple[Dataset | None, bool] = None, False

    @property
    def lacks_hidden_layer(self) -> bool:
        """Whether the target is known to need a hidden layer that the network lacks."""
        project = self._document.project
        if project.network.L > 2 or not project.data.has_boolean_inputs:
            return False
        if project.network.sizes[0] <= 3:
            return needs_hidden_layer(project)
        if self._cache[0] is not project.data:  # may import scipy and solve a linear program
            self._cache = project.data, False
            self._document.executor.submit_task(
                "separable", partial(needs_hidden_layer, project), partial(self._store_result, project.data)
            )
        return self._cache[1]

    def _store_result(self, data: Dataset, is_inseparable: bool) -> None:
        self._cache = data, is_inseparable
        self.changed.emit()
