"""The selection that all panels share: a unit or weight, the hovered element, and the displayed example."""

from PySide6.QtCore import QObject, Signal

from nnviz.arrays import Array
from nnviz.nn.parameters import Unit, Weight
from nnviz.notation.grid import find_adjacent_entry
from nnviz.notation.notations import get_notation
from nnviz.project.perturbation import Perturbation
from nnviz.project.project import Project
from nnviz.steps.step import Trace
from nnviz.ui.models.document import Document
from nnviz.ui.models.state import State

NetworkElement = Unit | Weight | None


class Selection(QObject):
    """Follows `document`, so that it never refers to a removed unit, weight or row."""

    element_changed = Signal()
    hover_changed = Signal()
    example_changed = Signal()  # `example_row` or `probe`

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._element: NetworkElement = None
        self._hover: NetworkElement = None
        self._example_row = document.project.data.default_example_index
        self._probe: Array | None = None
        self._perturbation: Perturbation | None = None
        self._trace_cache: tuple[Project, Trace] | None = None
        document.state_changed.connect(self._on_state_changed)

    @property
    def element(self) -> NetworkElement:
        return self._element

    @property
    def hover(self) -> NetworkElement:
        """The element under the pointer."""
        return self._hover

    @property
    def example_row(self) -> int:
        """The index of the data row that the diagram displays."""
        return self._example_row

    @property
    def probe(self) -> Array | None:
        """A raw input without a target. It overrides `example_row`."""
        return self._probe

    @property
    def perturbation(self) -> Perturbation | None:
        """The perturbation that produced `probe`, if any."""
        return self._perturbation

    @property
    def trace(self) -> Trace:
        """The Trace of `probe` if it is set, else of `example_row`."""
        project = self._document.project
        if not self._trace_cache or self._trace_cache[0] is not project:
            self._trace_cache = project, Trace.from_row(project, self._example_row, self._probe)
        return self._trace_cache[1]

    def set_element(self, element: NetworkElement) -> None:
        """Select `element`, or nothing if it is a bias unit and the notation has none."""
        if isinstance(element, Unit) and element.j < get_notation().first_unit_index:
            element = None
        if element != self._element:
            self._element = element
            self.element_changed.emit()

    def select_adjacent_weight(self, offset: int) -> bool:
        """Move a weight selection by `offset` in typing order. Return False if there is no such weight."""
        element, architecture = self._element, self._document.project.network.architecture
        weight = (
            find_adjacent_entry(get_notation(), element, architecture, offset)
            if isinstance(element, Weight)
            else None
        )
        if weight:
            self.set_element(weight)
        return weight is not None

    def set_hover(self, element: NetworkElement) -> None:
        """Set `hover` to `element`, or to None if the network has no such element."""
        element = self._get_existing_element(element)
        if element != self._hover:
            self._hover = element
            self.hover_changed.emit()

    def set_example(
        self, example_row: int, probe: Array | None = None, perturbation: Perturbation | None = None
    ) -> None:
        """Set the displayed example. Panels call `Stepper.select_example`, which also moves the cursor."""
        if example_row != self._example_row or probe is not self._probe:
            self._example_row, self._probe, self._trace_cache = example_row, probe, None
            self._perturbation = perturbation
            self.example_changed.emit()

    def _get_existing_element(self, element: NetworkElement) -> NetworkElement:
        sizes = self._document.project.network.sizes
        if isinstance(element, Unit):
            return (
                element
                if element.l <= len(sizes) and (element.l == len(sizes)) <= element.j <= sizes[element.l - 1]
                else None
            )
        return element if element and self._document.project.has_weight(element) else None

    def _on_state_changed(self, previous_state: State) -> None:
        project, previous_project = self._document.project, previous_state.project
        data, previous_data = project.data, previous_project.data
        if self._document.state.origin is not previous_state.origin:
            example_row, element = data.default_example_index, None
        elif project.network.sizes != previous_project.network.sizes or data is not previous_data:
            example_row, element = self._example_row, self._get_existing_element(self._element)
            has_new_inputs = project.network.sizes[0] != previous_project.network.sizes[0]
            if has_new_inputs and data.has_boolean_inputs and previous_data.has_boolean_inputs:
                example_row = example_row * len(data) // len(previous_data)  # each input doubles the rows
        else:
            return
        self.set_example(min(example_row, len(data) - 1))
        self.set_element(element)
        self.set_hover(None)
