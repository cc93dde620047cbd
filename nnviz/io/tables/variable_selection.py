"""Select the variables that are X and y, for training and for testing. docs/formats.md states the rules."""

import re
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.preprocessing import format_subscript
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.arrays.variable_names import VariableName, parse_variable_name
from nnviz.io.arrays.variables import ArrayFile, format_array_shapes, get_default_example_axis, get_leaf_name
from nnviz.io.formats import THETA_NAME_PATTERN, create_model_error
from nnviz.io.read_options import Alternative, AmbiguousInputError, ReadOptions
from nnviz.text.matching import format_list

_MAX_CANDIDATES = 200  # bounds the quadratic search for pairs
_MAX_ALTERNATIVES = 8
_WEIGHTS = re.compile(r"(?:.*[_/])?(?:weights?|kernel|coefs?_?|[IL]?W|theta)_?\d*(?::0)?", re.IGNORECASE)
_BIASES = re.compile(r"(?:.*[_/])?(?:bias(?:es)?|intercepts?_?|b(?=_?\d))_?\d*(?::0)?", re.IGNORECASE)
_SUBSET_PRECEDENCE = ("test", "validation", None, "train")


class Selection(NamedTuple):
    """X, and y unless X is a table that includes its label."""

    inputs: VariableName
    label: VariableName | None = None


def find_example_axes(X: Array, y: Array) -> tuple[int, int] | None:
    """Return the axes of `X` and `y` that index examples: the first or the last, with equal lengths."""
    axes = product((-1, 0) if get_default_example_axis(X) else (0, -1), (0, -1))
    return next(
        ((i, j) for i, j in axes if X.shape[i] == y.shape[j] and (X.shape[i] > 1 or y.size == 1)), None
    )


def is_one_hot(Y: Array) -> bool:
    return Y.dtype.kind != "U" and bool(np.isin(Y, (0, 1)).all() and (Y.sum(axis=1) == 1).all())


class VariableSelector:
    def __init__(self, array_file: ArrayFile, options: ReadOptions) -> None:
        self.array_file, self.arrays, self.options = array_file, array_file.arrays, options
        self.names = [
            parse_variable_name(p) for p in self.arrays if not THETA_NAME_PATTERN.fullmatch(get_leaf_name(p))
        ]
        self.explicit_inputs = self._find_variables(options.inputs)
        self.explicit_labels = self._find_variables(options.label)  # empty if `label` names a column of X

    def select_training_set(self) -> Selection:
        candidates = self._list_input_candidates()
        pairs = [Selection(x, y) for x in candidates for y in self._list_label_candidates(x)]
        self._check_labels(candidates, pairs)
        tables = [Selection(x) for x in candidates if x.role or len(self.arrays[x.path]) > 1]
        if not (selections := pairs or tables):
            raise self._create_no_data_error()
        max_precedence = max(map(_get_precedence, selections))
        selections = [selection for selection in selections if _get_precedence(selection) == max_precedence]
        if len(selections) > 1:
            raise _create_ambiguity_error(selections)
        return selections[0]

    def select_test_set(self, training: Selection) -> Selection | None:
        """Return the test variables that correspond to `training`, or else the validation variables."""
        if training.inputs.subset not in (None, "train"):
            return None
        for subset in ("test", "validation"):
            inputs = self._find_counterpart(training.inputs, subset)
            label = training.label and self._find_counterpart(training.label, subset)
            if inputs and bool(label) == bool(training.label):
                return Selection(inputs, label)
        return None

    def _find_counterpart(self, name: VariableName, subset: str) -> VariableName | None:
        key = subset, name.group, name.role, name.qualifiers
        matches = [n for n in self.names if (n.subset, n.group, n.role, n.qualifiers) == key]
        characters = set(name.path)  # distinguishes `ytest` from `Ytest`
        return max(matches, key=lambda n: (n.stem == name.stem, len(characters & set(n.path))), default=None)

    def _find_variables(self, text: str | None) -> list[VariableName]:
        """Match `text` to a path, a name, or the column names of a matrix: `Y₁,Y₂`."""
        if not text:
            return []
        path = text.strip().strip("/").replace("/", ".")
        return [n for n in self.names if n.path.replace("/", ".") == path] or [
            n
            for n in self.names
            if get_leaf_name(n.path) == path or text.startswith(format_subscript(n.path, 1) + ",")
        ]

    def _list_input_candidates(self) -> list[VariableName]:
        numeric = [name for name in self.names if self.arrays[name.path].dtype.kind != "U"]
        if self.options.inputs:
            if matches := [name for name in self.explicit_inputs if name in numeric]:
                return matches
            raise InputError(
                _("--inputs “{name}” is not a numeric variable of this file, which holds {contents}.").format(
                    name=self.options.inputs, contents=format_array_shapes(self.arrays)
                )
            )
        numeric = [name for name in numeric if name.role != "label" and name not in self.explicit_labels]
        if not any(name.is_standard for name in numeric):
            self._check_not_model()
        numeric = [name for name in numeric if name.is_standard or self.arrays[name.path].size > 1]
        candidates = [name for name in numeric if name.role] or numeric
        if len(candidates) > _MAX_CANDIDATES:
            raise self._create_no_data_error()
        return candidates

    def _list_label_candidates(self, x: VariableName) -> list[VariableName]:
        X = self.arrays[x.path]
        if len(self.explicit_inputs) == len(self.explicit_labels) == 1:
            return [y for y in self.explicit_labels if y != x and find_example_axes(X, self.arrays[y.path])]
        siblings = [y for y in _filter_siblings(x, self.explicit_labels or self.names) if y != x]
        compatible = [y for y in siblings if find_example_axes(X, self.arrays[y.path])]
        if self.explicit_labels:
            return compatible
        labels = [y for y in compatible if y.role == "label"]
        if labels or any(y.role == "label" and y.is_standard for y in siblings):
            matching = [y for y in labels if y.qualifiers == x.qualifiers]
            return matching or [y for y in labels if y.is_standard] or labels
        return [y for y in compatible if not y.role and _has_label_shape(X, self.arrays[y.path])]

    def _check_not_model(self) -> None:
        if model_class := self.array_file.find_model_class():
            raise create_model_error(model_class)
        leaf_names = list(map(get_leaf_name, self.arrays))
        if any(map(_WEIGHTS.fullmatch, leaf_names)) and any(map(_BIASES.fullmatch, leaf_names)):
            raise create_model_error(format_list(self.arrays, 4))

    def _check_labels(self, candidates: list[VariableName], pairs: list[Selection]) -> None:
        """Refuse to skip labels that the file has, because a column of X would silently replace them."""
        labels = self.explicit_labels or [y for y in self.names if y.role == "label" and y.is_standard]
        for x in candidates:
            is_paired = any(_filter_siblings(x, [pair.inputs for pair in pairs]))
            if (
                x.is_standard
                and not is_paired
                and not self.explicit_labels
                and any(_filter_siblings(x, labels))
            ):
                raise self._create_no_data_error()
        if pairs or (self.options.inputs and not self.explicit_labels):
            return
        if labels or (self.array_file.object_classes and not self.array_file.find_model_class()):
            raise self._create_no_data_error()

    def _create_no_data_error(self) -> InputError:
        if objects := [
            f"{name} ({class_name})" for name, class_name in self.array_file.object_classes.items()
        ]:
            return InputError(
                _(
                    "nnviz cannot read these objects: {objects}. Save them as numeric arrays or cell arrays "
                    "of text (double, cellstr, table2array), or as CSV."
                ).format(objects=format_list(objects))
            )
        return InputError(
            _(
                "This file holds {contents}. Data need a matrix X with one example in each row, and a y with "
                "one label for each example. Name them with --inputs and --label."
            ).format(contents=format_array_shapes(self.arrays))
        )


def _filter_siblings(x: VariableName, names: Iterable[VariableName]) -> Iterator[VariableName]:
    return (name for name in names if (name.group, name.subset) == (x.group, x.subset))


def _has_label_shape(X: Array, y: Array) -> bool:
    """Return whether `y` is a vector or a one-hot matrix along the first or the longest axis of `X`."""
    axes = find_example_axes(X, y)
    if not axes or y.size == 1 or y.ndim > 2 or (X.ndim == 2 and X.shape[axes[0]] < len(X)):
        return False
    return 1 in y.shape or is_one_hot(y.T if axes[1] else y)


def _get_precedence(selection: Selection) -> tuple[object, ...]:
    inputs, label = selection
    return _SUBSET_PRECEDENCE.index(inputs.subset), inputs.precedence, label and label.precedence


def _create_ambiguity_error(selections: list[Selection]) -> AmbiguousInputError:
    alternatives = tuple(
        Alternative(f"X = {x.path}, y = {y.path}", {"inputs": x.path, "label": y.path})
        if y
        else Alternative(f"X = {x.path}", {"inputs": x.path})
        for x, y in selections[:_MAX_ALTERNATIVES]
    )
    arguments = (" ".join(f"--{name} {value}" for name, value in a.changes.items()) for a in alternatives)
    return AmbiguousInputError(
        _("Several variables of this file could be the data. Which should be read?"),
        _("Give one of: {options}.").format(options="; ".join(arguments)),
        alternatives,
    )
