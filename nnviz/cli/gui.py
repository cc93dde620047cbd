"""`nnviz-gui [SOURCE]`: the window without a console, so start-up errors go to a dialog."""

import ctypes
import sys
import traceback

import click

from nnviz.cli.process import configure_streams, describe_error, get_arguments
from nnviz.errors import InputError
from nnviz.figures.display import check_display
from nnviz.i18n import set_language

_MB_ICONERROR = 0x10


def start_window() -> None:
    """Run `nnviz window` with sys.argv, and exit with status 2 if the window cannot open."""
    configure_streams()
    try:
        check_display()
        from PySide6.QtCore import QLocale

        from nnviz.cli.window import run_window_command

        set_language(QLocale.system().uiLanguages()[0])
        run_window_command.main(get_arguments(), "nnviz-gui", standalone_mode=False)
        return
    except click.ClickException as error:
        message = error.format_message()
    except (InputError, MemoryError, OSError) as error:
        message = describe_error(error)
    except Exception:
        message = traceback.format_exc(limit=-3)
    click.echo(f"nnviz: {message}", err=True)
    _show_error_dialog(message)
    sys.exit(2)


def _show_error_dialog(message: str) -> None:
    try:
        check_display()
    except InputError:  # Qt cannot start
        if sys.platform == "win32":
            ctypes.windll.user32.MessageBoxW(None, message, "nnviz", _MB_ICONERROR)
        return
    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QMessageBox

    from nnviz.ui.application import ensure_application

    ensure_application()
    dialog = QMessageBox(QMessageBox.Icon.Critical, "nnviz", message)
    dialog.setTextFormat(Qt.TextFormat.PlainText)
    dialog.exec()
