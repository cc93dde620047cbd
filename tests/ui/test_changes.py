import pytest

import nnviz
from nnviz.nn.parameters import Unit
from nnviz.ui.models.changes import ChangeNotifier


def test_nested_batches_emit_once_at_the_end(qapp, record_signals):
    signal_names = record_signals(changes := ChangeNotifier())
    with changes.batch_changes():
        with changes.batch_changes():
            changes.notify_change()
        changes.notify_change()
        assert signal_names == []
    with changes.batch_changes():
        pass
    assert signal_names == ["changed"]


def test_exception_ends_batch(qapp, record_signals):
    signal_names = record_signals(changes := ChangeNotifier())
    with pytest.raises(KeyError), changes.batch_changes():
        raise KeyError
    changes.notify_change()
    assert signal_names == ["changed"]


def test_opening_project_refreshes_once_after_all_models_reset(session):
    session.stepper.step_forward()
    session.selection.set_element(Unit(2, 2))
    session.view_options.set_quantity("D")
    session.notifications.show_error("error")
    snapshots = []
    session.changes.changed.connect(
        lambda: snapshots.append(
            (
                session.stepper.cursor,
                session.selection.element,
                session.view_options.quantity,
                session.notifications.notice,
            )
        )
    )
    session.document.open_project(nnviz.load("and"))
    assert snapshots == [(None, None, "Θ", None)]


def test_hover_does_not_refresh(session, record_signals):
    signal_names = record_signals(session.changes)
    session.selection.set_hover(Unit(2, 1))
    assert signal_names == []
