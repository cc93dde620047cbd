"""The stored form of a slide's view state and training history. Field names are keys in users' files."""

import base64
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.pixel_selection import ZOOM_SIDES, PixelSelection
from nnviz.io.matrix_record import MatrixRecord, decode_matrix, encode_matrix
from nnviz.io.records import SettingsRecord
from nnviz.nn.parameters import Unit, Weight
from nnviz.project.glossary_keys import GLOSSARY_KEYS
from nnviz.project.history import Checkpoint, History
from nnviz.project.perturbation import EPSILON_STEP_COUNT, Perturbation
from nnviz.project.project import Project
from nnviz.project.slides import (
    MAX_CAPTION_LENGTH,
    MAX_CHECKPOINT_COUNT,
    Slide,
    subsample_history,
)

Index = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
_METRIC_COUNT = 4  # J, test J, score and test score


class CheckpointRecord(msgspec.Struct, forbid_unknown_fields=True):
    iteration: Index
    settings: SettingsRecord
    metrics: bytes  # the metrics, with NaN for None, then the root mean square of each D⁽ˡ⁾
    validation: bytes = b""  # the validation cost and score, with NaN for None


class HistoryRecord(msgspec.Struct, forbid_unknown_fields=True):
    iterations: list[Index]
    costs: bytes
    stride: Annotated[int, msgspec.Meta(ge=1, le=2**53)]
    annotations: list[tuple[Index, str | dict[str, str]]]
    checkpoints: Annotated[list[CheckpointRecord], msgspec.Meta(max_length=MAX_CHECKPOINT_COUNT)]
    weights: MatrixRecord | None  # one row for each checkpoint


class PixelRecord(msgspec.Struct, forbid_unknown_fields=True):
    positions: tuple[tuple[Index, Index], tuple[Index, Index]] | None
    active: Literal[0, 1]
    zoom: Annotated[int, msgspec.Meta(ge=1, le=max(ZOOM_SIDES))]
    classes: tuple[Index, Index | None]


class PerturbationRecord(msgspec.Struct, forbid_unknown_fields=True):
    step: Annotated[int, msgspec.Meta(ge=1, le=EPSILON_STEP_COUNT)]
    original_probe: list[float | None] | None


class ViewRecord(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    caption: Annotated[str, msgspec.Meta(max_length=MAX_CAPTION_LENGTH)]
    panes: frozenset[str]
    example_row: Index
    probe: list[float | None] | None
    selection: Annotated[list[Index], msgspec.Meta(min_length=2, max_length=3)] | None  # (l, j) or (l, j, i)
    grain: Literal["unit", "layer", "example"]
    step: Index | None
    quantity: Literal["Θ", "Δ", "D", "change"]
    plane_columns: Annotated[tuple[Index, ...], msgspec.Meta(max_length=2)]
    log_scale: bool
    symbols: bool
    derivation: (
        tuple[float, Index, Index, Literal["numpy", "octave"]] | None
    )  # nudge, path, statement, language
    maximized_pane: str | None
    iteration: Index
    history: HistoryRecord | None
    previous_weights: MatrixRecord | None  # one row
    pixels: PixelRecord
    glossary: str
    landscape: tuple[tuple[Index, Index, Index], tuple[Index, Index, Index]] | None = None
    perturbation: PerturbationRecord | None = None


def _encode_floats(values: Iterable[float | None]) -> str:
    """Return `values` as base64 of little-endian float64, because JSON has no infinity. None becomes NaN."""
    return base64.b64encode(np.array(list(values), "<f8").tobytes()).decode()


def _encode_history(history: History) -> dict[str, Any]:
    weights = [checkpoint.project.network.weights for checkpoint in history.checkpoints]
    return {
        "iterations": history.iterations.tolist(),
        "costs": _encode_floats(history.costs),
        "stride": history.stride,
        "annotations": history.annotations,
        "checkpoints": (
            {
                "iteration": entry.iteration,
                "settings": SettingsRecord.from_settings(entry.project.settings),
                "metrics": _encode_floats(
                    [entry.J, entry.test_cost, entry.score, entry.test_score, *entry.gradient_rms]
                ),
                "validation": _encode_floats([entry.validation_cost, entry.validation_score]),
            }
            for entry in history.checkpoints
        ),
        "weights": encode_matrix(np.array(weights)) if weights else None,
    }


def _encode_probe(probe: Array | None) -> list[float | None] | None:
    return None if probe is None else [None if np.isnan(x) else float(x) for x in probe]


def encode_view(slide: Slide) -> dict[str, Any]:
    """Return the keys of a ViewRecord."""
    return {
        "caption": slide.caption,
        "panes": sorted(slide.panes),
        "example_row": slide.example_row,
        "probe": _encode_probe(slide.probe),
        "perturbation": slide.perturbation
        and PerturbationRecord(slide.perturbation.step, _encode_probe(slide.perturbation.original_probe)),
        "selection": slide.element,
        "grain": slide.granularity,
        "step": slide.step_index,
        "quantity": slide.quantity,
        "plane_columns": slide.plane_columns,
        "log_scale": slide.is_log_scale,
        "symbols": slide.has_symbols,
        "pixels": {
            "positions": slide.pixel_selection.positions or None,
            "active": slide.pixel_selection.active_index,
            "zoom": slide.pixel_selection.zoom_side,
            "classes": slide.pixel_selection.class_indices,
        },
        "glossary": slide.glossary_key,
        "landscape": slide.landscape_weights,
        "maximized_pane": slide.maximized_pane,
        "derivation": slide.derivation,
        "iteration": slide.iteration,
        "history": _encode_history(subsample_history(slide.history, slide.project))
        if len(slide.history.costs)
        else None,
        "previous_weights": None
        if slide.previous_weights is None
        else encode_matrix(slide.previous_weights[None]),
    }


def _decode_checkpoint(record: CheckpointRecord, weights: Array, project: Project) -> Checkpoint:
    metrics, expected_count = np.frombuffer(record.metrics, "<f8"), _METRIC_COUNT + len(project.network.theta)
    if len(metrics) != expected_count or len(weights) != len(project.network.weights):
        raise ValueError(
            f"a checkpoint has {len(metrics)} metrics and {len(weights)} weights, "
            f"but its network needs {expected_count} and {len(project.network.weights)}"
        )
    test_cost, score, test_score = (None if np.isnan(x) else float(x) for x in metrics[1:_METRIC_COUNT])
    project = replace(project.with_weights(weights.astype(float)), settings=record.settings.to_settings())
    gradient_rms = tuple(metrics[_METRIC_COUNT:].tolist())
    validation = np.frombuffer(record.validation, "<f8") if record.validation else (np.nan, np.nan)
    validation_cost, validation_score = (None if np.isnan(x) else float(x) for x in validation)
    return Checkpoint(
        record.iteration,
        project,
        {},
        float(metrics[0]),
        test_cost,
        score,
        test_score,
        gradient_rms,
        validation_cost,
        validation_score,
    )


def _decode_history(record: HistoryRecord, project: Project) -> History:
    costs = np.frombuffer(record.costs, "<f8")
    if len(costs) != len(record.iterations):
        raise ValueError(f"a history has {len(costs)} costs for {len(record.iterations)} iterations")
    weights = np.empty((0, 0)) if record.weights is None else decode_matrix(record.weights)
    if len(weights) != len(record.checkpoints):
        raise ValueError(
            f"a history has {len(weights)} weight rows for {len(record.checkpoints)} checkpoints"
        )
    checkpoints = tuple(
        _decode_checkpoint(entry, row, project) for entry, row in zip(record.checkpoints, weights)
    )
    return History(
        np.array(record.iterations, int),
        costs,
        record.stride,
        checkpoints,
        annotations=tuple(record.annotations),
    )


def _decode_element(indices: list[int], project: Project) -> Unit | Weight:
    sizes, (l, j) = project.network.sizes, indices[:2]
    if len(indices) == 3 and project.has_weight(weight := Weight(*indices)):
        return weight
    if len(indices) == 2 and 1 <= l <= len(sizes) and (l == len(sizes)) <= j <= sizes[l - 1]:
        return Unit(l, j)
    raise ValueError(f"a scene has selection={indices}, which is not in a network with sizes={sizes}")


def _decode_weight_pair(indices: tuple[tuple[int, int, int], ...], project: Project) -> tuple[Weight, Weight]:
    x_weight, y_weight = (Weight(*entry) for entry in indices)
    if x_weight == y_weight or not (project.has_weight(x_weight) and project.has_weight(y_weight)):
        raise ValueError(f"a scene has landscape={indices}, which is not two weights of its network")
    return x_weight, y_weight


def _decode_probe(values: list[float | None] | None, project: Project) -> Array | None:
    if values is None:
        return None
    probe, columns = np.array(values, float), project.data.preprocessor.columns
    if len(probe) != len(columns):
        raise ValueError(f"a scene has a probe of {len(probe)} values for {len(columns)} columns")
    for column, value in zip(columns, probe):
        if column.categories and value >= len(column.categories):
            raise ValueError(f"a scene's probe has no such category: code {value:g} in {column.name!r}")
    return probe


def decode_slide(record: ViewRecord, project: Project) -> Slide:
    if record.example_row >= len(project.data):
        raise ValueError(f"a scene has example_row={record.example_row}, row count {len(project.data)}")
    previous_weights = None if record.previous_weights is None else decode_matrix(record.previous_weights)
    if previous_weights is not None and previous_weights.shape != (1, len(project.network.weights)):
        raise ValueError(
            f"a scene has previous_weights of shape {previous_weights.shape} "
            f"for {len(project.network.weights)} weights"
        )
    if record.glossary not in ("", *GLOSSARY_KEYS):
        raise ValueError(f"a scene has glossary={record.glossary[:40]!r}, which is no entry of the glossary")
    pixels, perturbation = record.pixels, record.perturbation
    return Slide(
        record.caption,
        project,
        record.panes,
        record.example_row,
        _decode_probe(record.probe, project),
        _decode_element(record.selection, project) if record.selection else None,
        record.grain,
        record.step,
        record.quantity,
        record.plane_columns,
        record.log_scale,
        record.iteration,
        _decode_history(record.history, project) if record.history else History(),
        None if previous_weights is None else previous_weights[0].astype(float),
        record.symbols,
        record.maximized_pane,
        pixel_selection=PixelSelection(pixels.positions or (), pixels.active, pixels.zoom, pixels.classes),
        glossary_key=record.glossary,
        derivation=record.derivation,
        landscape_weights=_decode_weight_pair(record.landscape, project) if record.landscape else None,
        perturbation=Perturbation(perturbation.step, _decode_probe(perturbation.original_probe, project))
        if perturbation
        else None,
    )
