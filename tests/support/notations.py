"""The symbols that must not appear in each notation, written independently of the records."""

import re

_THETA_ONLY = r"[ΘθΔ⁽]|Theta|[Bb]ias unit|[Cc]olumn 0|@[a-z]|\^\{\(|(?<![A-Za-z\d+&(’_.-])[Dh](?![A-Za-z])"
FOREIGN_PATTERNS = {
    "mls": re.compile(rf"{_THETA_ONLY}|[δη]|\bdW\b"),
    "dls": re.compile(rf"{_THETA_ONLY}|[δη]"),
    "cs231n": re.compile(rf"{_THETA_ONLY}|[δλη]|(?<![A-Za-z\d+&’_.-])[Jmg](?![A-Za-z])"),
    "nielsen": re.compile(rf"{_THETA_ONLY}|α|(?<![A-Za-z\d+&’_.-])[JmgW](?![A-Za-z])"),
}


def filter_foreign_texts(notation_id, texts):
    return {text for text in texts if isinstance(text, str) and FOREIGN_PATTERNS[notation_id].search(text)}
