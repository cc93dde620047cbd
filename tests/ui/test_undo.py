import nnviz
from nnviz.nn.parameters import Weight
from nnviz.ui.actions import edits


def test_undo_stack_over_memory_limit_keeps_initial_and_unsaved_states(document, monkeypatch):
    monkeypatch.setattr("nnviz.ui.models.undo_stack.MAX_UNDO_BYTES", 10 * 9 * 8)
    initial_state = document.state
    for name in ("xor", "xnor-learn"):
        for value in range(40):
            edits.set_weight(document, Weight(1, 1, 1), value)
        document.open_project(nnviz.load(name))
    assert len(document.undo_stack.undo_changes) <= 10
    assert [state.project.network[Weight(1, 1, 1)] for state in document.get_unsaved_states()] == [39, 39]
    while document.undo_stack.undo_changes:
        document.undo()
    assert document.state is initial_state
