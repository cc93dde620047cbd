"""The errors that are shown to users."""

from nnviz.i18n import _


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown as it is."""


def describe_memory_error() -> str:
    return _("Out of memory. Use fewer rows, columns or hidden units, or close other programs.")
