"""Stepping through forward propagation, backpropagation and the weight update."""

import math

import pytest
from numpy.testing import assert_allclose
from PySide6.QtTest import QTest

import nnviz
from nnviz.figures.diagram.edges import draw_pulses
from nnviz.figures.shapes import Line
from nnviz.io.arrays.literals import parse_number
from nnviz.nn.parameters import Unit, Weight
from tests.support import oracle
from tests.support.cases import REFERENCE, XNOR, create_forum_project
from tests.support.window import get_view_texts


def compute_oracle_traces(project):
    thetas, data = list(project.network.theta.values()), project.data
    return [oracle.trace_example(thetas, x, y) for x, y in zip(data.get_inputs(), data.Y)]


def test_backward_steps_show_reference_deltas(app):
    driver = app(create_forum_project())
    for row, deltas in enumerate(REFERENCE["forum_case"]["computed"]["delta2"]):
        driver.click_cell("examples", row, 0)
        driver.click_button("Backward")
        driver.press_keys("PgDown", "PgDown", "PgDown")
        assert {f"δ = {delta:.5g}" for delta in deltas} <= set(get_view_texts(driver.canvas))
        tooltip_values = [
            parse_number(region.tooltip) for region in driver.find_widget("step_card").hit_regions
        ]
        assert_allclose(tooltip_values[-2:], deltas, rtol=1e-14)


def test_weight_tables_show_accumulator_gradient_and_update(app):
    driver = app(create_forum_project())
    oracle_traces, (_J, D) = (
        compute_oracle_traces(driver.project),
        oracle.compute_cost_and_gradient(
            [driver.read_theta(1), driver.read_theta(2)],
            driver.project.data.get_inputs(),
            driver.project.data.Y,
            4,
        ),
    )
    driver.select_option("quantity", "Δ, the sums")
    driver.click_cell("examples", 0, 0)
    driver.select_option("grain", "By example")
    for count in (1, 2):
        driver.click_button("Step forward")
        assert_allclose(driver.read_theta(1), sum(trace["added"][1] for trace in oracle_traces[:count]))
    driver.click_button("Skip to the end of the examples")
    assert_allclose(driver.read_theta(2), sum(trace["added"][2] for trace in oracle_traces))
    driver.select_option("quantity", "D, the gradient")
    assert_allclose(driver.read_theta(1), D[0])
    driver.select_option("quantity", "The last change")
    driver.click_button("Update")
    assert_allclose(driver.read_theta(1), -D[0])


def test_update_step_is_reverted_by_undo_and_step_back(app):
    driver = app("xnor-learn")
    initial, data = driver.project, driver.project.data
    driver.click_button("Step forward")
    driver.find_widget("timeline").setFocus()
    driver.press_keys("End")
    assert driver.session.stepper.step.step_key.kind == "J"
    assert driver.project.network == nnviz.train(initial.network, data.values, data.Y, iterations=1).network
    assert driver.document.state.iteration == 1
    driver.press_keys("Ctrl+Z")
    assert (driver.project, driver.session.stepper.step.step_key.kind) == (initial, "D")
    driver.press_keys("PgDown")
    assert driver.project != initial
    driver.press_keys("PgUp")
    assert driver.project is initial


def test_weight_edit_keeps_current_step_and_recomputes_values(app):
    driver = app()
    driver.select_option("grain", "By unit")
    driver.press_keys("PgDown", "PgDown", "PgDown")
    driver.enter_theta(1, [-25])
    driver.press_keys("Esc")
    assert driver.session.scene_model.explanation.step_key == ("z", 2, 1)
    assert driver.find_widget("step_card").hit_regions[-1].tooltip.endswith("= -25.0")


def test_hovering_over_term_highlights_its_edge(app):
    driver = app()
    card = driver.find_widget("step_card")
    x, y, w, h = next(region.rect for region in card.hit_regions if region.target == Weight(2, 1, 1))
    QTest.mouseMove(card, card.to_widget_point(x + w / 2, y + h / 2).toPoint())
    assert driver.session.selection.hover == Weight(2, 1, 1)
    assert any(isinstance(shape, Line) for shape in driver.canvas.build_overlay())


def test_selecting_unit_or_weight_shows_its_derivative(app):
    driver = app(create_forum_project())
    driver.click_element(Unit(2, 2))
    oracle_traces, tooltips = (
        compute_oracle_traces(driver.project),
        dict(region.tooltip.split(" = ") for region in driver.find_widget("step_card").hit_regions),
    )
    assert parse_number(tooltips["δ₂⁽²⁾"]) == pytest.approx(oracle_traces[0]["delta"][2][1])
    driver.click_button("Backward")
    driver.click_cell("theta_1", 1, 1)
    tooltips = dict(region.tooltip.rsplit(" = ", 1) for region in driver.find_widget("step_card").hit_regions)
    assert parse_number(tooltips["D₂₁⁽¹⁾"]) == pytest.approx(
        REFERENCE["forum_case"]["published"]["grad4"][3], abs=1e-5
    )


def test_play_runs_forward_backward_and_update_in_order(app):
    driver, phases, backward_pulses = app("xnor-learn"), [], []
    stepper, initial = driver.session.stepper, driver.project.network
    stepper.playback_rate = 40

    def record_phase():
        if stepper.step and stepper.step.step_key.kind not in phases:
            phases.append(stepper.step.step_key.kind)
            if phases[-1] == "back":
                backward_pulses.extend(
                    draw_pulses(driver.session.scene_model.scene, driver.canvas.diagram_layout, 1.0)
                )

    driver.session.changes.changed.connect(record_phase)
    driver.click_button("Play")
    driver.wait_until(lambda: not stepper.is_playing)
    assert phases.index("z") < phases.index("output") < phases.index("delta") < phases.index("update")
    assert len(backward_pulses) == 2  # none into the bias unit
    assert driver.project.network == nnviz.train(initial, XNOR["X"], XNOR["y"], iterations=1).network


@pytest.mark.parametrize("button", ["Step forward", "Play", "Forward"])
def test_stepping_starts_at_first_example_with_zero_accumulator(app, button):
    driver = app("xnor-learn")
    driver.select_option("quantity", "Δ, the sums")
    driver.click_button(button)
    assert (driver.session.stepper.cursor, driver.session.selection.example_row) == (0, 0)
    assert not driver.read_theta(1).any() and not driver.read_theta(2).any()


def test_stepping_starts_at_selected_example_and_next_iteration_at_first(app):
    driver = app("xnor-learn")
    driver.click_cell("examples", 2, 0)
    driver.press_keys("PgDown")
    assert driver.session.stepper.position_text == "Example 3 of 4"
    driver.find_widget("timeline").setFocus()
    driver.press_keys("End", "PgDown")
    assert (driver.session.stepper.cursor, driver.document.state.iteration) == (0, 1)


def test_selected_weight_shows_z_and_a_outside_backward_phases(app):
    driver = app("course-3-3-1")
    z = driver.read_theta(1)[1] @ [1, 0.5, -1.5, 2]
    for phase in (None, "Forward", "Cost", "Backward", "Gradient"):
        if phase:
            driver.click_button(phase)
        driver.click_cell("theta_1", 1, 2)
        regions = driver.find_widget("step_card").hit_regions
        tooltips = dict(region.tooltip.rsplit(" = ", 1) for region in regions)
        assert ("D₂₂⁽¹⁾" in tooltips) == (phase in ("Backward", "Gradient"))
        if "D₂₂⁽¹⁾" not in tooltips:
            assert parse_number(tooltips["z₂⁽²⁾"]) == pytest.approx(z)
            assert parse_number(tooltips["a₂⁽²⁾"]) == pytest.approx(1 / (1 + math.exp(-z)))
            old_a, new_a = (1 / (1 + math.exp(-value)) for value in (z, z - 1.5))
            expected_text = f"by −1.5, and takes a from {old_a:.4g} to {new_a:.4g}."
            assert expected_text in driver.session.scene_model.explanation.explanation
