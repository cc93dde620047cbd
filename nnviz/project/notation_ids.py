"""The values of `Project.notation`. `notation.notations` has the record of each."""

NOTATION_IDS = ("theta", "mls", "dls", "cs231n", "nielsen")
