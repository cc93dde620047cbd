"""Conversion of labels to classes and the one-hot matrix Y."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _, ngettext
from nnviz.limits import check_cell_count
from nnviz.text.matching import CategoryIndex, format_list, parse_value
from nnviz.validation import to_finite_array


class AmbiguousClassesError(InputError):
    """Numeric labels could count from 0 or from 1. `candidates` holds the class names for both cases."""

    def __init__(self, output_count: int, min_label: int, max_label: int) -> None:
        super().__init__(output_count, min_label, max_label)
        self.candidates = [tuple(str(start + k) for k in range(output_count)) for start in (0, 1)]
        self.question = _(
            "The labels run from {lowest} to {highest}, and the network has {count} outputs with no class "
            "names, so the first output could be label 0 or label 1."
        ).format(lowest=min_label, highest=max_label, count=output_count)

    def __str__(self) -> str:
        remedy = _("Name the outputs with --classes {classes}, or in Python with Network(..., classes=...).")
        return f"{self.question} {remedy.format(classes=','.join(self.candidates[1]))}"


def infer_classes(labels: Array, output_count: int | None = None) -> tuple[tuple[str, ...], Array]:
    """Infer the class names in output order, and return them with each label's index.

    Numbers sort numerically and names alphabetically. Labels 1…K (or 0…K − 1) keep their own output even
    where a class has no example; `output_count` is K, if existing weights determine it.
    """
    if labels.dtype.kind not in "biuf":
        texts, codes = np.unique(labels.astype(str), return_inverse=True)
        try:
            numbers = texts.astype(float)  # numeric strings, as a CSV reader returns them
        except ValueError:
            order = sorted(range(len(texts)), key=lambda k: texts[k].casefold())
            return tuple(str(texts[k]) for k in order), np.argsort(order)[codes]
        return infer_classes(numbers[codes], output_count)
    values, codes = np.unique(to_finite_array(labels, "y"), return_inverse=True)
    min_label, max_label = values[0], values[-1]
    if (values % 1 == 0).all() and min_label >= 0:
        start = 0 if min_label == 0 else 1
        class_count = int(max_label) - start + 1
        if output_count == 1 and max_label <= 1:
            return ("0", "1"), values.astype(int)[codes]
        if output_count and start == 1 and max_label < output_count:
            raise AmbiguousClassesError(output_count, int(min_label), int(max_label))
        # Without `output_count`, gaps are absent classes only if at least 2/3 of the range occurs.
        if (
            class_count <= output_count
            if output_count
            else 2 < len(values) <= class_count <= 1.5 * len(values)
        ):
            return tuple(str(k + start) for k in range(output_count or class_count)), values.astype(int)[
                codes
            ] - start
    return tuple(f"{value + 0.0:.15g}" for value in values), codes


def find_class_indices(labels: Sequence[object], classes: Sequence[str]) -> Array:
    """Return the index of each label in `classes`, or −1 for a label that is not among them."""
    index = CategoryIndex(classes)
    codes = np.array([index.find_index(label) for label in labels], int)
    if tuple(classes) == tuple("1234567890"):  # the course writes the digit 0 as 10
        codes[[CategoryIndex(["10"]).find_index(label) == 0 for label in labels]] = 9
    return codes


def encode_labels(labels: Array, classes: Sequence[str], output_count: int) -> Array:
    """Return the m × K targets for `labels`, each of which must be among `classes`."""
    unique_labels, inverse = np.unique(labels, return_inverse=True)
    return encode_one_hot(
        require_class_indices(unique_labels.tolist(), classes)[inverse], len(classes), output_count
    )


def require_class_indices(labels: Sequence[object], classes: Sequence[str]) -> Array:
    codes = find_class_indices(labels, classes)
    if (codes < 0).any():
        label = labels[int(codes.argmin())]
        raise InputError(
            _("The model has no class “{name}”. Its classes are: {classes}.").format(
                name=f"{label:g}" if isinstance(label, float) else label, classes=format_list(classes, 20)
            )
        )
    return codes


def encode_one_hot(codes: Array, class_count: int, output_count: int | None = None) -> Array:
    """Return the m × K targets. Two classes use a single output, unless `output_count` is 2."""
    if class_count <= 2 and output_count in (None, 1):
        return codes.astype(float)[:, None]
    if output_count not in (None, class_count):
        raise InputError(
            ngettext(
                "The labels name {classes} classes, but the network has {outputs} output. "
                "Use one output for two classes, or one output for each class.",
                "The labels name {classes} classes, but the network has {outputs} outputs. "
                "Use one output for two classes, or one output for each class.",
                output_count or 1,
            ).format(classes=class_count, outputs=output_count)
        )
    check_cell_count(len(codes) * class_count)
    return np.asarray(codes[:, None] == np.arange(class_count), float)


def to_label_array(y: ArrayLike) -> Array:
    """Return `y` as an array of numbers or of strings."""
    try:
        labels = np.asarray(y)
    except ValueError:
        return to_finite_array(y, "y")
    if labels.dtype.kind != "O":
        return labels
    is_text = [isinstance(label, str) for label in labels.flat]
    if any(is_text) and not all(is_text):
        raise InputError(
            _("Some labels in y are missing, the first at index {index}. Leave those rows out.").format(
                index=is_text.index(False)
            )
        )
    return labels.astype(str) if any(is_text) else to_finite_array(labels, "y")


def encode_targets(
    y: ArrayLike, m: int, output_count: int, output: str, classes: tuple[str, ...] = ()
) -> tuple[Array, tuple[str, ...]]:
    """Return `y` as an m × K matrix, and the class of each output where that is known.

    `y` is an m × K matrix, or m labels in a row or a column. `classes` are the network's class names.
    """
    labels = to_label_array(y)
    if output_count > 1 and (labels.shape == (m, output_count) or (m == 1 and labels.size == output_count)):
        return to_finite_array(labels, "y").reshape(m, output_count), classes
    if labels.size != m or max(labels.shape, default=1) != m:
        raise InputError(
            _("y has the shape {shape}. Give {m} labels, or a matrix of {m} × {outputs}.").format(
                shape=labels.shape, m=m, outputs=output_count
            )
        )
    labels = labels.ravel()
    if classes and not _should_match_by_position(labels, classes):
        return encode_labels(labels, classes, output_count), classes
    is_numeric = labels.dtype.kind in "biuf"
    if output_count == 1 and is_numeric and (output == "linear" or ((labels >= 0) & (labels <= 1)).all()):
        return to_finite_array(labels, "y")[:, None], classes
    names, codes = infer_classes(labels, output_count)
    if len(names) == 1:
        raise InputError(
            _(
                "All the labels are “{name}”, which does not say which class that is. Give y as 0s and 1s."
            ).format(name=names[0])
        )
    should_keep_classes = classes and is_numeric and not _is_index_sequence(classes)
    return encode_one_hot(codes, len(names), output_count), classes if should_keep_classes else names


def _is_index_sequence(classes: tuple[str, ...]) -> bool:
    return classes == tuple(map(str, range(len(classes))))


def _should_match_by_position(labels: Array, classes: tuple[str, ...]) -> bool:
    """Return whether `labels` must be matched to `classes` by position instead of by name.

    True if a label is not in `classes`, and either `classes` are 0…K − 1 or numeric labels meet text classes.
    """
    if (find_class_indices(np.unique(labels).tolist(), classes) >= 0).all():
        return False
    has_text_classes = any(parse_value(name) is None for name in classes)
    return _is_index_sequence(classes) or (labels.dtype.kind in "biuf" and has_text_classes)
