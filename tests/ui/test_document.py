import pytest

import nnviz
from nnviz.nn.parameters import Weight
from nnviz.ui.actions import edits

WEIGHT = Weight(1, 1, 1)


def test_changes_of_one_gesture_are_undone_together(document):
    initial_state, gesture = document.state, object()
    for value in (1, 2, 3):
        edits.set_weight(document, WEIGHT, value, gesture)
    document.undo()
    assert document.state is initial_state
    document.redo()
    assert document.project.network[WEIGHT] == 3


def test_invalid_edit_shows_error_and_keeps_state(document, notifications, record_signals):
    initial_state, signal_names = document.state, record_signals(document)
    assert not document.apply_edit("", lambda project: project.with_settings(alpha=-1))
    assert document.state is initial_state and notifications.notice.is_error
    assert document.apply_edit("", lambda project: project)
    assert (notifications.notice, document.undo_stack.undo_changes, signal_names) == (None, [], [])


def test_unsaved_state_survives_opening_until_it_is_saved(document, notifications, tmp_path):
    edits.set_weight(document, WEIGHT, 7)
    unsaved_state = document.state
    document.open_project(nnviz.load("and"))
    assert document.get_unsaved_states() == [unsaved_state] and "unsaved" in notifications.notice.text
    document.mark_saved(unsaved_state, tmp_path / "gate.nnviz")
    assert (document.get_unsaved_states(), unsaved_state.name) == ([], "gate.nnviz")


def test_expensive_evaluation_runs_in_background(document, qtbot, monkeypatch):
    expected_cost = document.evaluation.J
    monkeypatch.setattr("nnviz.ui.models.document.MAX_SYNCHRONOUS_WORKLOAD", 0)
    with qtbot.waitSignal(document.evaluation_finished):
        edits.set_settings(document, alpha=0.123)
        assert document.evaluation is None
    assert pytest.approx(expected_cost) == document.evaluation.J
    document.executor.close()
