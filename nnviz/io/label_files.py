"""Find the file that holds the labels of a data file, by its name."""

import re
from pathlib import Path

from nnviz.errors import InputError
from nnviz.i18n import _

_INPUTS = re.compile(r"images?|imgs?|features?|inputs?|data|(?<![a-z])x|x(?![a-z])")
_LABELS = re.compile(r"labels?|targets?|(?<![a-z])y|y(?![a-z])")
_FORMAT = re.compile(r"[-._]idx\d.*|\.(?:npy|npz|csv|txt|idx)(?:\.gz)?$|\.gz$")


class MissingLabelsError(InputError):
    """The data file holds images without labels. The window offers to choose a label file."""

    @property
    def question(self) -> str:
        return _("This file holds images, but no labels for them.")

    def __str__(self) -> str:
        return f"{self.question} {_('Name the file of labels with --labels.')}"


def _list_name_keys(path: Path, role_pattern: re.Pattern[str]) -> set[tuple[str, str]]:
    """Return the text before and after each word of the file name that matches `role_pattern`."""
    stem = _FORMAT.sub("", path.name.lower())
    return {(stem[: match.start()], stem[match.end() :]) for match in role_pattern.finditer(stem)}


def is_label_file_for(label_path: Path, data_path: Path) -> bool:
    """Return whether the names differ only as in X_train.npy and y_train.npy, or in images and labels."""
    return bool(_list_name_keys(label_path, _LABELS) & _list_name_keys(data_path, _INPUTS))


def find_label_file(data_path: Path) -> Path | None:
    """Return the label file in the directory of `data_path`, preferring one with the same suffix."""
    try:
        paths = [path for path in data_path.parent.iterdir() if is_label_file_for(path, data_path)]
    except OSError:
        return None
    files = filter(Path.is_file, paths)
    return min(files, key=lambda path: (path.suffix != data_path.suffix, path.name), default=None)
