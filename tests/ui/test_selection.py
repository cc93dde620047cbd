import numpy as np
import pytest

import nnviz
from nnviz.nn.parameters import Unit, Weight
from nnviz.ui.actions import edits
from nnviz.ui.models.selection import Selection


@pytest.fixture
def selection(document):
    return Selection(document)


def test_each_setter_emits_its_own_signal_on_change_only(selection, record_signals):
    signal_names = record_signals(selection)
    example_row = (selection.example_row + 1) % 4
    for _repetition in range(2):
        selection.set_element(Unit(2, 1))
        selection.set_hover(Weight(1, 1, 0))
        selection.set_example(example_row)
    assert signal_names == ["element_changed", "hover_changed", "example_changed"]


@pytest.mark.parametrize(
    ("element", "expected"), [(Unit(2, 2), None), (Weight(2, 1, 2), None), (Unit(2, 1), Unit(2, 1))]
)
def test_removing_unit_deselects_only_missing_element(document, selection, element, expected):
    selection.set_element(element)
    edits.remove_unit(document, Unit(2, 2))
    selection.set_hover(element)
    assert selection.element == selection.hover == expected


def test_trace_follows_row_probe_and_weights(document, selection):
    selection.set_example(2)
    assert selection.trace.get_activations(1).ravel().tolist() == [1, 0]
    selection.set_example(2, np.array([0.25, 0.5]))
    edits.set_unit_weights(document, Unit(2, 1), np.array([-2.0, 4.0, 2.0]))
    assert selection.trace.get_activations(2)[0, 0] == 0.5  # z = −2 + 4 × 0.25 + 2 × 0.5 = 0


def test_opening_project_resets_selection(document, selection):
    selection.set_element(Unit(1, 1))
    selection.set_example(1, np.zeros(2))
    document.open_project(project := nnviz.load("and"))
    assert (selection.element, selection.probe) == (None, None)
    assert selection.example_row == project.data.default_example_index
