"""Parse a variable's path, such as `train.X` or `y_test`, into a role and a subset."""

import re
from dataclasses import dataclass
from typing import Literal

type Role = Literal["inputs", "label"]
type Subset = Literal["train", "validation", "test"]

_INPUTS = "data|features?|inputs?|images?"
_LABEL = "labels?|targets?|class(?:es)?|outputs?"
_SUBSETS: dict[str, Subset] = {
    **dict.fromkeys(("train", "training", "trn", "tr"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "cv", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "tst", "te"), "test"),
}
_SUBSET, _ROLE = "|".join(_SUBSETS), f"x|y|set|{_INPUTS}|{_LABEL}"
_COMPOUND = re.compile(f"({_ROLE})({_SUBSET})|({_SUBSET})({_ROLE})")
_TOKEN_BOUNDARY = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\D)(?=\d)")
# In order of precedence: `y_data` and `image_labels` are labels.
_ROLE_PATTERNS: tuple[tuple[str, Role], ...] = (
    ("x", "inputs"),
    (f"y|t|{_LABEL}", "label"),
    (_INPUTS, "inputs"),
)


@dataclass(frozen=True)
class VariableName:
    """For `iris.X_train_scaled`: role "inputs", subset "train", group ("iris",), qualifiers ("scaled",)."""

    path: str
    role: Role | None
    subset: Subset | None
    group: tuple[str, ...]
    qualifiers: tuple[str, ...]
    stem: tuple[str, ...]  # the tokens of the name without the subset: ("x", "scaled")

    @property
    def is_standard(self) -> bool:
        """Whether the name consists only of a role and an optional subset."""
        return self.role is not None and not self.qualifiers

    @property
    def precedence(self) -> tuple[bool, bool, bool]:
        """Sort key: `X` is greater than `data`, then `X_scaled`, then a name without a role."""
        return self.role is not None, self.is_standard, self.stem in (("x",), ("y",))


def parse_variable_name(path: str) -> VariableName:
    components = [_split_tokens(component) for component in re.split(r"[./]", path)]
    subset = next((_SUBSETS[t] for tokens in components[::-1] for t in tokens if t in _SUBSETS), None)
    stems = [stem for tokens in components if (stem := [t for t in tokens if t not in (*_SUBSETS, "set")])]
    *parents, stem = stems or [[]]
    group = tuple(token for tokens in parents for token in tokens if not _find_role([token]))
    qualifiers = tuple(token for token in stem if not _find_role([token]))
    return VariableName(path, _find_role(stem), subset, group, qualifiers, tuple(stem))


def _split_tokens(component: str) -> list[str]:
    """Split `train_set_x`, `trainX`, `Xtrain` and `ytr` into lowercase tokens."""
    tokens: list[str] = []
    for token in map(str.lower, _TOKEN_BOUNDARY.split(component)):
        compound = _COMPOUND.fullmatch(token)
        tokens += filter(None, compound.groups() if compound else [token])
    return tokens


def _find_role(tokens: list[str]) -> Role | None:
    return next(
        (role for pattern, role in _ROLE_PATTERNS if any(re.fullmatch(pattern, token) for token in tokens)),
        None,
    )
