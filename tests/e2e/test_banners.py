"""The position and lifetime of banners, and the invitation on the first launch."""

from nnviz.ui.models.notifications import Notice
from tests.e2e.test_lessons import start_lesson


def test_banner_covers_nothing_and_expires(app):
    driver = app()
    driver.session.notifications.show_notice(Notice("Written."))
    driver.process_events()
    workspace = driver.window.workspace
    banners = workspace.banners
    assert driver.banner_text == "Written."
    assert workspace.canvas.geometry().bottom() < banners.y()
    assert banners.geometry().bottom() < workspace.step_area.y()
    assert 5000 < banners.expiry_timer.interval() < 10000 and banners.expiry_timer.isActive()
    banners.expiry_timer.start(0)
    driver.wait_until(lambda: not banners.isVisible(), 3)


def test_errors_and_questions_do_not_expire(app):
    driver = app()
    for notice in (Notice("Failed.", is_error=True), Notice("Which?", (("This", print),))):
        driver.session.notifications.show_notice(Notice("Written."))
        driver.session.notifications.show_notice(notice)
        assert not driver.window.workspace.banners.expiry_timer.isActive()


def test_separability_banner_can_be_dismissed_and_is_withheld_in_lesson(app):
    driver = app("and")
    driver.select_option("target", "XOR")
    assert "no weights can work" in driver.banner_text
    driver.click_button("Dismiss")
    assert driver.banner_text == ""
    start_lesson(driver, 4)
    assert driver.session.separability.lacks_hidden_layer
    assert "no weights can work" not in driver.banner_text


def test_first_launch_explains_symbols_and_starts_lesson_1(app):
    driver = app()
    driver.window.show_welcome_once()
    driver.process_events()
    for text in ("J The cost", "α The learning rate", "λ The regularisation"):
        assert text in driver.banner_text
    driver.click_button("Start lesson 1")
    driver.wait_for_jobs()
    assert driver.session.lesson_controller.attempt.path.name.startswith("01") and driver.banner_text == ""
    second_driver = app()
    second_driver.window.show_welcome_once()
    assert not second_driver.session.notifications.is_welcome_visible
    second_driver.click_menu("Help", "Getting started")
    assert "The learning rate" in second_driver.banner_text
