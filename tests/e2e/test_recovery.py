"""Recovery copies of unsaved projects."""

import os

import pytest

import nnviz
from nnviz.io.project_file import save_project
from nnviz.nn.parameters import Weight
from nnviz.ui import preferences

BIAS = Weight(1, 1, 0)


def create_recovery_copy(bias):
    """Write a recovery directory as a killed process leaves it, with `bias` as the BIAS weight."""
    path = preferences.get_config_directory() / "recovery" / f"killed-{bias}" / "1.nnviz"
    path.parent.mkdir(parents=True)
    save_project(nnviz.load("xnor").with_weight_values({BIAS: bias}), path)
    os.utime(path, (bias, bias))


def read_bias(path):
    return nnviz.load(path).network[BIAS]


def read_recovery_biases():
    return sorted(map(read_bias, preferences.get_config_directory().glob("recovery/*/*.nnviz")))


def flush_recovery(driver):
    finished = []
    driver.window.recovery.update_copies()
    driver.window.recovery._executor.submit_task("flush", tuple, finished.append)
    driver.wait_until(lambda: finished)


@pytest.fixture
def restored_user(app):
    driver = app()
    for bias in (1, 2):
        create_recovery_copy(bias)
    driver.window.recovery.prompt_for_recovery()
    assert "2 unsaved projects" in driver.banner_text
    driver.click_button("Restore")
    driver.canvas.setFocus()
    return driver


def test_recovery_copy_is_offered_only_after_lock_release(app):
    first_driver = app()
    first_driver.enter_theta(1, [7])
    first_driver.wait_until(lambda: list(first_driver.window.recovery.directory.glob("*.nnviz")))
    second_driver = app()
    second_driver.window.recovery.prompt_for_recovery()
    assert second_driver.banner_text == ""
    first_driver.window.recovery._lock.unlock()  # simulate the lock release at process exit
    second_driver.window.recovery.prompt_for_recovery()
    second_driver.click_button("Restore")
    assert second_driver.project == first_driver.project
    assert second_driver.window.isWindowModified()


def test_corrupt_recovery_copy_is_kept(app):
    driver = app()
    copy_path = driver.window.recovery.directory.with_name("crashed") / "1.nnviz"
    copy_path.parent.mkdir(parents=True)
    copy_path.write_text("{")
    driver.window.recovery.prompt_for_recovery()
    driver.click_button("Randomize")
    driver.click_button("Restore")
    assert "1.nnviz" in driver.banner_text
    assert copy_path.exists()


def test_restored_copies_survive_undo_and_a_new_edit(restored_user):
    driver = restored_user
    driver.press_keys("Ctrl+Z", "Ctrl+Z")
    driver.enter_theta(1, [7])
    flush_recovery(driver)
    assert read_recovery_biases() == [1, 2, 7]
    assert "2 unsaved projects" in driver.banner_text
    driver.click_button("Restore")
    assert driver.project.network[BIAS] == 2
    assert len(driver.document.get_unsaved_states()) == 3
    assert len(driver.answer_dialogs("Discard all", driver.window.close)) == 1
    assert read_recovery_biases() == []


def test_close_prompts_for_copy_whose_restore_was_undone(restored_user):
    restored_user.press_keys("Ctrl+Z")
    assert len(restored_user.document.get_unsaved_states()) == 2
    assert len(restored_user.answer_dialogs("Discard all", restored_user.window.close)) == 1


def test_recovery_copy_is_removed_when_saved_or_discarded(restored_user, tmp_path):
    driver = restored_user
    driver.mock_file_dialogs(tmp_path / "second.nnviz")
    driver.press_keys("Ctrl+S", "Ctrl+Z", "Ctrl+Z")
    flush_recovery(driver)
    assert (read_bias(tmp_path / "second.nnviz"), read_recovery_biases()) == (2, [1])
    driver.click_button("Discard")
    flush_recovery(driver)
    assert (read_recovery_biases(), driver.banner_text) == ([], "")


def test_discard_removes_only_the_offered_copies(app):
    driver = app()
    create_recovery_copy(1)
    driver.window.recovery.prompt_for_recovery()
    create_recovery_copy(2)
    driver.click_button("Discard")
    assert read_recovery_biases() == [2]
