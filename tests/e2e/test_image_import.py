"""Opening images and the models of other libraries in the window."""

from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtWidgets import QApplication

MODELS = Path(__file__).parents[1] / "fixtures" / "models"
IMAGES = np.random.default_rng(0).integers(0, 256, (12, 5, 6, 3), np.uint8)


def test_images_ask_for_labels_then_take_a_model_and_predict_files(app, tmp_path):
    np.save(tmp_path / "a.npy", IMAGES)
    np.save(tmp_path / "b.npy", np.arange(12) % 3)
    Image.fromarray(IMAGES[4]).save(tmp_path / "4.png")
    driver = app("xnor")
    driver.mock_file_dialogs(tmp_path / "a.npy", MODELS / "keras_dense.keras")
    driver.click_menu("File", "Open…")
    driver.wait_until(QApplication.activeModalWidget, 90)
    driver.mock_file_dialogs(tmp_path / "b.npy")
    driver.click_button("Label file…")
    driver.wait_until(QApplication.activeModalWidget().accept_button.isVisible, 90)
    driver.click_button("Use these data")
    driver.wait_until(lambda: driver.project.title == "keras_dense", 90)
    assert len(driver.project.data) == 12
    driver.focus_window()
    driver.click_menu("Run", "Predict…")
    dialog = QApplication.activeModalWidget()
    driver.mock_file_dialogs(tmp_path / "4.png")
    driver.click_button("Open files…")
    driver.wait_until(lambda: len(dialog.view.predictions))
    np.testing.assert_allclose(dialog.view.predictions.h, driver.project.predict_outputs(IMAGES[[4]]))
    driver.click_button("Close")


def test_model_opens_on_sample_rows_if_the_data_do_not_fit(app):
    driver = app("xnor")
    driver.mock_file_dialogs(MODELS / "torch_dense.onnx")
    driver.click_menu("File", "Open…")
    driver.wait_until(lambda: driver.project.title == "torch_dense", 90)
    assert driver.project.data.image_shape.dimensions == (2, 4, 6)
    assert "without data" in driver.banner_text
