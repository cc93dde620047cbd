from nnviz.ui.models.notifications import Notice


def test_error_replaces_notice(notifications):
    notifications.show_notice(Notice("first"))
    notifications.show_error(ValueError("second"))
    assert notifications.notice == Notice("second", is_error=True)


def test_dismissal_keeps_persistent_notice_and_emits_once(notifications, record_signals):
    signal_names = record_signals(notifications)
    notifications.set_persistent_notice(Notice("persistent"))
    notifications.show_notice(Notice("transient"))
    notifications.dismiss_notice()
    notifications.dismiss_notice()
    assert (notifications.notice, notifications.persistent_notice) == (None, Notice("persistent"))
    assert signal_names == ["persistent_notice_changed", "notice_changed", "notice_changed"]
