"""The three outcomes of a check."""

from enum import StrEnum


class Verdict(StrEnum):
    """INCONCLUSIVE means that no error was found, but the case, precision or names do not exclude one."""

    RIGHT = "right"
    WRONG = "wrong"
    INCONCLUSIVE = "inconclusive"
