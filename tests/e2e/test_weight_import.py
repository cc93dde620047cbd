"""Opening weight files."""

from pathlib import Path

import numpy as np

from nnviz import load
from nnviz.export.weights import encode_weights
from nnviz.project.evaluation import evaluate_project
from tests.support.window import drop_files

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_course_mat_files_load_step_and_train(app, public_data):
    driver = app()
    drop_files(driver, public_data / "ex4data1_rebuilt.mat", public_data / "ex4weights.mat")
    driver.click_button("Use these data")
    driver.wait_for_jobs()
    driver.focus_window()
    driver.fill_field("lambda", "1")
    assert (driver.J, driver.document.evaluation.score) == (0.383770, 0.9752)
    for phase in ("Forward", "Backward", "Gradient"):
        driver.click_button(phase)
    assert driver.session.stepper.step.step_key.kind == "D"
    driver.click_button("Train")
    driver.wait_until(lambda: driver.document.state.iteration >= 3)
    driver.click_button("Pause")
    assert driver.J < 0.383770


def test_mismatched_weights_show_error_and_open_without_data(app, tmp_path):
    np.savez(tmp_path / "w.npz", Theta1=np.ones((2, 4)), Theta2=np.ones((1, 3)))
    driver = app()
    drop_files(driver, tmp_path / "w.npz")
    assert "2 inputs need 3 columns; column 0 is the bias" in driver.banner_text
    driver.click_button("Open them by themselves")
    driver.wait_for_jobs()
    assert driver.project.network.sizes == (3, 2, 1)


def test_imported_weights_keep_their_activation(app, tmp_path):
    (tmp_path / "r.npz").write_bytes(encode_weights(load(FIXTURES / "version1/relu_classes.nnviz"), "npz"))
    driver = app(load(FIXTURES / "three_classes_reordered.csv"))
    driver.mock_file_dialogs(tmp_path / "r.npz")
    driver.press_keys("Ctrl+O")
    driver.wait_until(lambda: driver.project.network.sizes == (2, 4, 3, 3))
    assert evaluate_project(driver.project).score == 87 / 90  # 69 training rows and 18 test rows, as saved


def test_ambiguous_label_base_prompts_user(app):
    driver = app(load(FIXTURES / "labels_1_2_only.csv"))
    driver.mock_file_dialogs(FIXTURES / "weights_for_labels_0_1_2.npz")
    driver.press_keys("Ctrl+O")
    driver.wait_until(lambda: "label 0 or label 1" in driver.banner_text)
    driver.click_button("Labels count from 0")
    driver.wait_until(lambda: driver.project.data.classes == ("0", "1", "2"))
    assert evaluate_project(driver.project).score == 1
