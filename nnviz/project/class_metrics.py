"""Precision, recall and F1 of a classifier."""

from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset, predict_classes


class ClassMetrics(NamedTuple):
    """As in scikit-learn, a ratio with a zero denominator is 0."""

    name: str
    precision: float
    recall: float
    f1: float
    support: int  # the number of rows of this class


class ClassificationReport(NamedTuple):
    classes: tuple[ClassMetrics, ...]  # each class; or each output, if outputs are independent bits
    is_binary: bool
    summary: ClassMetrics  # the second class if `is_binary`, else the mean over the classes that occur


def compute_classification_report(data: Dataset, h: Array, rows: Array) -> ClassificationReport | None:
    """Return the metrics of the outputs `h` on `rows`, or None for regression or no rows."""
    if data.task == "values" or not len(rows):
        return None
    is_multilabel = data.task == "bits" and len(data.outputs) > 1
    if is_multilabel:
        names = tuple(output.name for output in data.outputs)
        actual, predicted = data.Y[rows] >= 0.5, h[rows] >= 0.5
        masks = (actual, predicted, actual & predicted)
        support, predicted_count, correct_count = (mask.sum(axis=0) for mask in masks)
    else:
        names = data.classes or ("0", "1")
        actual, predicted = data.class_indices[rows], predict_classes(h[rows])
        support, predicted_count, correct_count = (
            np.bincount(indices, minlength=len(names))
            for indices in (actual, predicted, actual[actual == predicted])
        )
    ratios = correct_count / np.maximum([predicted_count, support, (predicted_count + support) / 2], 0.5)
    classes = tuple(map(ClassMetrics, names, *ratios.tolist(), support.tolist()))
    if len(names) == 2 and not is_multilabel:
        return ClassificationReport(classes, True, classes[1])
    precision, recall, f1 = ratios[:, is_multilabel | (support + predicted_count > 0)].mean(axis=1).tolist()
    return ClassificationReport(classes, False, ClassMetrics("", precision, recall, f1, int(support.sum())))
