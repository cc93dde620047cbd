"""The commands that open the dialogs for scenes."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from nnviz.i18n import _
from nnviz.ui.session import Session


def prompt_new_slide(session: Session, window: QWidget, panes: frozenset[str]) -> None:
    from nnviz.ui.dialogs.slides import prompt_caption

    controller = session.slide_controller
    session.training.pause_training()
    session.stepper.pause_playback()
    prompt_caption(
        window,
        _("Save a scene"),
        controller.default_caption,
        lambda caption: controller.add_slide(caption, panes),
    )


def show_slide_list(
    session: Session, window: QWidget, get_visible_panes: Callable[[], frozenset[str]], owner: QWidget
) -> None:
    """Open the list of scenes. It closes when `owner`, the parent of the actions, is destroyed."""
    from nnviz.ui.dialogs.slides import SlideListDialog

    dialog = window.findChild(SlideListDialog)
    if dialog is None or dialog.isHidden():
        add_action, *shared_actions = (
            session.actions[name] for name in ("add_slide", "undo", "redo", "save")
        )
        dialog = SlideListDialog(
            session.slide_controller, session.changes, get_visible_panes, add_action, shared_actions, window
        )
        owner.destroyed.connect(dialog.close)
    dialog.show()
    dialog.activateWindow()
