"""What a text in each notation must not contain."""

import re

_THETA_SYMBOLS = (
    r"[ΘθΔ]|[Tt]heta|Delta|(?<![\w\\])[Dh](?![A-Za-z])|bias (?:unit|column|entry)|olumn 0|偏置(?:单元|列)"
)
_FOREIGN_SYMBOLS = {
    "theta": r"@",
    "mls": rf"@|{_THETA_SYMBOLS}|δ|\\delta",
    "dls": rf"@|{_THETA_SYMBOLS}|δ|\\delta",
    "cs231n": rf"@|{_THETA_SYMBOLS}|[δλ]|\\delta|\\lambda|(?<![A-Za-z])[Jmg](?![A-Za-z])",
    "nielsen": rf"@|{_THETA_SYMBOLS}|α|\\alpha|(?<![A-Za-z])[JWmg](?![A-Za-z])",
}


def find_foreign_symbols(text, notation):
    """Return each symbol in `text` that `notation` does not have, with its context."""
    matches = re.finditer(_FOREIGN_SYMBOLS[notation.id], text)
    return [text[max(0, match.start() - 25) : match.end() + 25] for match in matches]
