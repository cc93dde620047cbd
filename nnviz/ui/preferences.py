"""User preferences, persisted in an INI file."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QSettings

from nnviz.i18n import LANGUAGES
from nnviz.project.notation_ids import NOTATION_IDS

MAX_RECENT_FILES = 8
_ALLOWED_VALUES = {
    "theme": ("system", "light", "dark"),
    "language": ("system", *LANGUAGES),
    "notation": NOTATION_IDS,
}


def _open_settings() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "nnviz", "nnviz")


def get_config_directory() -> Path:
    return Path(_open_settings().fileName()).parent


def get_preference(key: str, default: Any) -> Any:
    """Return the value under `key`, or `default` if it is missing or invalid.

    A valid value has the type of `default`. A list holds names, and a QByteArray has the length
    of `default`, because Qt accepts a truncated widget state.
    """
    value = _open_settings().value(key)
    match default:
        case list():
            items = [value] if isinstance(value, str) else value  # INI stores one item as a plain string
            is_valid = isinstance(items, list) and all(map(_is_valid_name, items))
            return items if is_valid else default
        case QByteArray():
            is_valid = isinstance(value, QByteArray) and value.size() == default.size()
        case _:
            is_valid = isinstance(value, type(default)) and value in _ALLOWED_VALUES.get(key, [value])
    return value if is_valid else default


def _is_valid_name(item: object) -> bool:
    return isinstance(item, str) and item != "" and "\0" not in item


def set_preference(key: str, value: Any) -> None:
    _open_settings().setValue(key, value)


def remove_preference(key: str) -> None:
    _open_settings().remove(key)


def get_recent_files() -> list[Path]:
    return [Path(name) for name in get_preference("recent", []) if Path(name).is_absolute()]


def add_recent_file(path: Path) -> None:
    paths = dict.fromkeys([path.absolute(), *get_recent_files()])
    set_preference("recent", [str(recent_path) for recent_path in paths][:MAX_RECENT_FILES])


def get_last_directory() -> Path:
    return next((path.parent for path in get_recent_files() if path.parent.is_dir()), Path.cwd())
