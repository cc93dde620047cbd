"""Detect missing libraries and displays before Qt aborts with a misleading message."""

import ctypes
import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.resources import get_resource_path


def _create_missing_library_error(error: Exception) -> InputError:
    packages = " ".join(get_resource_path("debian-packages.txt").read_text(encoding="utf-8").split())
    return InputError(
        _("Qt needs a system library that is missing: {cause}\nOn Debian or Ubuntu, install it with:").format(
            cause=error
        )
        + f"\n  sudo apt-get install {packages}"
    )


def _create_display_error(cause: str) -> InputError:
    return InputError(
        _(
            "The window cannot open: {cause}. Run nnviz on a desktop, or over “ssh -X”. "
            "The other commands, such as “nnviz train”, need no display."
        ).format(cause=cause)
    )


def _get_plugin_directory() -> Path:
    """Return the wheel's platform plugin directory.

    It does not exist for a distribution's Qt package, which installs its own library dependencies.
    """
    spec = find_spec("PySide6")
    assert spec and spec.origin
    return Path(spec.origin).parent / "Qt/plugins/platforms"


def check_libraries(*, for_x11: bool = False) -> None:
    try:
        import PySide6.QtWidgets  # noqa: F401

        if for_x11 and (plugin := _get_plugin_directory() / "libqxcb.so").exists():
            ctypes.CDLL(str(plugin))
    except (ImportError, OSError) as error:
        raise _create_missing_library_error(error) from None


def _can_connect_to_x11() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    error_code = xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    return not error_code


def _has_wayland_socket() -> bool:
    socket_name = os.environ.get("WAYLAND_DISPLAY", "wayland-0")
    return bool(socket_name) and Path(os.environ.get("XDG_RUNTIME_DIR", ""), socket_name).exists()


def _check_platform(name: str) -> None:
    """Raise InputError if the Qt platform plugin `name` cannot start on Linux."""
    display = os.environ.get("DISPLAY")
    if name == "xcb" and not display:
        raise _create_display_error(_("there is no display"))
    check_libraries(for_x11=name == "xcb")
    if name == "xcb" and not _can_connect_to_x11():
        raise _create_display_error(_("the display “{name}” does not answer").format(name=display))
    if name.startswith("wayland"):
        if not _has_wayland_socket():
            raise _create_display_error(_("there is no Wayland display"))
    elif _get_plugin_directory().is_dir() and not (_get_plugin_directory() / f"libq{name}.so").exists():
        raise InputError(
            _("QT_QPA_PLATFORM asks for “{name}”, which Qt does not have. Unset it.").format(name=name)
        )


def check_display() -> None:
    if sys.platform != "linux":
        check_libraries()
        return
    default_platforms = "wayland;" * ("WAYLAND_DISPLAY" in os.environ) + "xcb"
    *preferred_platforms, last_platform = (
        platform_spec.split(":")[0]
        for platform_spec in (os.environ.get("QT_QPA_PLATFORM") or default_platforms)
        .lower()
        .strip(";")
        .split(";")
    )
    for name in preferred_platforms:  # Qt uses the first platform that initializes
        with suppress(InputError):
            _check_platform(name)
            return
    _check_platform(last_platform)


if __name__ == "__main__":  # for the `run` script
    try:
        check_libraries(for_x11=True)
    except InputError as missing:
        sys.exit(str(missing).splitlines()[0])
