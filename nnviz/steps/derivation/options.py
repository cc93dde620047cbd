"""The view options of the derivation figures."""

from typing import NamedTuple

CODE_LANGUAGES = {"numpy": "numpy", "octave": "Octave"}


class DerivationOptions(NamedTuple):
    """An index beyond the end of its list selects the last item."""

    nudge: float = 0.1  # added to the selected weight in the chain rule figure, never in the project
    path_index: int = 0  # the highlighted path
    statement_index: int = 1  # the vectorized statement whose matrices are expanded
    code_language: str = "numpy"  # a key of CODE_LANGUAGES
