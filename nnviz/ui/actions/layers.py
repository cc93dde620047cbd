"""Opening the dialog that inserts or changes a layer."""

from PySide6.QtWidgets import QWidget

from nnviz.ui.session import Session


def show_layer_dialog(session: Session, parent: QWidget, l: int, *, is_new: bool) -> None:
    """Open the dialog for layer `l`, or if `is_new` for a layer that is inserted before it."""
    from nnviz.ui.dialogs.layer import LayerDialog

    session.training.pause_training()
    LayerDialog(session.document, parent, l, is_new=is_new).open()
