"""The controllers that derive results from the models, without widgets."""

import numpy as np

import nnviz
from nnviz.logic.parser import parse_expression
from nnviz.nn.parameters import Weight
from nnviz.project.project import Project
from nnviz.ui.actions import edits
from nnviz.ui.controllers.comparison import MAX_PINNED_RUNS


def test_pinned_runs_are_limited_and_cleared_on_open(session):
    comparison = session.comparison
    comparison.pin_run()
    assert comparison.pinned_runs == ()
    session.stepper.jump_to_step(10**9)  # applies one weight update
    for _index in range(MAX_PINNED_RUNS + 1):
        comparison.pin_run()
    assert [run.iterations.tolist() for run in comparison.pinned_runs] == [[0, 1]] * MAX_PINNED_RUNS
    session.document.open_project(nnviz.load("and"))
    assert comparison.pinned_runs == ()


def test_gradient_check_expires_on_edit_and_keeps_epsilon(session):
    controller = session.gradient_check
    controller.start_check(1e-3)
    assert controller.current_result.passed and "check" in session.view_options.panes
    edits.set_weight(session.document, Weight(1, 1, 1), 2)
    assert controller.current_result is None and controller.result.passed
    controller.start_check()
    assert controller.current_result.epsilon == 1e-3


def test_scene_is_cached_until_quantity_changes(session):
    scene = session.scene_model.scene
    session.selection.set_element(Weight(1, 1, 1))
    assert session.scene_model.scene is scene
    session.view_options.set_quantity("D")
    np.testing.assert_array_equal(session.scene_model.scene.values, session.document.evaluation.D)


def test_explanation_prefers_selection_to_current_step(session):
    session.stepper.step_forward()
    assert session.scene_model.explanation is session.stepper.step
    session.selection.set_element(Weight(1, 1, 1))
    assert session.scene_model.explanation.title != session.stepper.step.title


def test_parity_of_four_inputs_is_found_inseparable_in_background(session, qtbot):
    session.document.open_project(Project(nnviz.Network.random([4, 1]), parse_expression("a ^ b ^ c ^ d")))
    with qtbot.waitSignal(session.separability.changed, timeout=30_000):
        assert not session.separability.lacks_hidden_layer
    assert session.separability.lacks_hidden_layer
