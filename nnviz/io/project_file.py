"""Read and write the project file: versioned JSON that stores a complete `Project`."""

import base64
import json
import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec.structs import asdict

from nnviz.datasets.dataset import Dataset
from nnviz.datasets.schema import Schema
from nnviz.datasets.synthetic import POINT_GENERATORS
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.atomic import atomic_write
from nnviz.io.layer_records import ArchitectureRecord, LayerRecord
from nnviz.io.matrix_record import MatrixRecord, PackedMatrix, decode_matrix, encode_matrix
from nnviz.io.records import (
    GeneratorConfigRecord,
    SchemaRecord,
    SettingsRecord,
)
from nnviz.io.slide_records import Index, ViewRecord, decode_slide, encode_view
from nnviz.io.streams import check_byte_count, create_read_error
from nnviz.limits import MAX_LAYERS, MAX_TOTAL_LAYERS, MAX_WEIGHTS, check_cell_count
from nnviz.nn.parameters import Weight
from nnviz.project.project import Project
from nnviz.project.slides import MAX_SLIDE_COUNT, Slide
from nnviz.project.training_record import TrainingRecord

FORMAT_NAME, FORMAT_VERSION = "nnviz", 2


class _NetworkRecord(ArchitectureRecord):
    theta: Annotated[list[MatrixRecord], msgspec.Meta(max_length=MAX_TOTAL_LAYERS)]


class _DataRecord(SchemaRecord, kw_only=True):
    recipe: GeneratorConfigRecord | None
    test_rows: list[Annotated[int, msgspec.Meta(ge=0)]]
    validation_rows: list[Index] = msgspec.field(default_factory=list)
    own_split: bool = False
    values: MatrixRecord
    targets: MatrixRecord


class _TrainedOnRecord(msgspec.Struct, forbid_unknown_fields=True):
    training_rows: bool
    earlier_rows: bytes


class _Header(msgspec.Struct):
    format: Literal["nnviz"]
    version: Annotated[int, msgspec.Meta(ge=1)]


class _CommonRecord(_Header, forbid_unknown_fields=True):
    """The keys that are the same in every version."""

    title: str
    settings: SettingsRecord
    locks: list[tuple[int, int, int]]
    mistakes: frozenset[str]
    data: _DataRecord


class _SlideRecord(ViewRecord):
    title: str
    network: _NetworkRecord
    settings: SettingsRecord
    locks: list[tuple[int, int, int]]
    mistakes: frozenset[str]
    trained_on: _TrainedOnRecord
    data_index: Index  # 0 is `data`, and the following indices are `scene_data`


class _ProjectRecord(_CommonRecord):
    network: _NetworkRecord
    trained_on: _TrainedOnRecord
    notation: str | None = None
    scenes: Annotated[list[_SlideRecord], msgspec.Meta(max_length=MAX_SLIDE_COUNT)] = []
    scene_data: Annotated[list[_DataRecord], msgspec.Meta(max_length=MAX_SLIDE_COUNT)] = []


class _NetworkRecordV1(msgspec.Struct, forbid_unknown_fields=True):
    activation: str
    output: str
    cost: str
    theta: Annotated[list[MatrixRecord], msgspec.Meta(max_length=MAX_LAYERS)]


class _ProjectRecordV1(_CommonRecord):
    network: _NetworkRecordV1


def _encode_project_fields(project: Project) -> dict[str, Any]:
    """Return the keys that a project and a slide share: all but the data."""
    record = project.training_record
    return {
        "title": project.title,
        "network": msgspec.to_builtins(ArchitectureRecord.from_network(project.network))
        | {"theta": map(encode_matrix, project.network.theta.values())},
        "settings": asdict(SettingsRecord.from_settings(project.settings)),
        "locks": sorted(project.locks),
        "mistakes": sorted(project.mistakes),
        "trained_on": {
            "training_rows": record.has_current_rows,
            "earlier_rows": base64.b64encode(record.fingerprints).decode(),
        },
    }


def _encode_dataset(data: Dataset) -> dict[str, Any]:
    schema = SchemaRecord.from_schema(Schema.from_dataset(data))
    return asdict(schema) | {
        "outputs": iter(schema.outputs),
        "preparation": asdict(schema.preparation) | {"columns": iter(schema.preparation.columns)},
        "recipe": data.generator_config
        and GeneratorConfigRecord.from_generator_config(data.generator_config),
        "test_rows": data.test_rows.tolist(),
        "validation_rows": data.validation_rows.tolist(),
        "own_split": data.has_own_split,
        "values": encode_matrix(data.values),
        "targets": encode_matrix(data.targets),
    }


def _encode_slides(project: Project) -> dict[str, Any]:
    """Return the keys `scenes` and `scene_data`. Equal datasets are stored once."""
    datasets, records = [project.data], []
    for slide in project.slides:
        if slide.project.data not in datasets:
            datasets.append(slide.project.data)
        data_index = datasets.index(slide.project.data)
        records.append(
            encode_view(slide) | _encode_project_fields(slide.project) | {"data_index": data_index}
        )
    check_cell_count(
        sum(data.values.size for data in datasets[1:]) + sum(map(_count_slide_weights, project.slides))
    )
    return {"scenes": iter(records), "scene_data": map(_encode_dataset, datasets[1:])}


def _count_slide_weights(slide: Slide) -> int:
    return len(slide.project.network.weights) * (2 + len(slide.history.checkpoints))


def save_project(project: Project, path: Path) -> None:
    contents = {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        **({"notation": project.notation} if project.notation else {}),
        **_encode_project_fields(project),
        "data": _encode_dataset(project.data),
        **(_encode_slides(project) if project.slides else {}),
    }
    with atomic_write(path) as file:
        file.writelines(text.encode(errors="replace") for text in _format_json(contents))
        file.write(b"\n")


def to_builtin(value: Any) -> Any:
    """Convert a record or a numpy scalar to a built-in type, as the `default` hook of `json.dumps`."""
    return value.item() if isinstance(value, np.generic) else asdict(value)


def _format_json(value: Any, line_start: str = "\n") -> Iterator[str]:
    """Yield JSON with a line for each entry of a dict or an iterator; lists and records stay on one line."""
    if not isinstance(value, dict | Iterator):
        yield json.dumps(value, ensure_ascii=False, default=to_builtin)
        return
    is_object = isinstance(value, dict)
    yield "{" if is_object else "["
    for index, entry in enumerate(value):
        yield ("," if index else "") + line_start + "  " + (f'"{entry}": ' if is_object else "")
        yield from _format_json(value[entry] if isinstance(value, dict) else entry, line_start + "  ")
    yield line_start + ("}" if is_object else "]")


def read_project(path: Path) -> Project:
    try:
        check_byte_count(path.stat().st_size)
        raw_bytes = path.read_bytes()
    except OSError as error:
        raise create_read_error(path, error.strerror) from None
    try:
        encoding = json.detect_encoding(raw_bytes)
        text = raw_bytes if encoding == "utf-8" else raw_bytes.decode(encoding)
        version = msgspec.json.decode(text, type=_Header).version
        if version == 1:
            return _migrate_version_1(msgspec.json.decode(text, type=_ProjectRecordV1))
        if version == FORMAT_VERSION:
            return _decode_project(msgspec.json.decode(text, type=_ProjectRecord))
    except (msgspec.MsgspecError, ValueError, OverflowError, RecursionError, zlib.error) as error:
        raise InputError(
            _("“{path}” is damaged, or is not an nnviz project: {reason}. Open another copy of it.").format(
                path=path, reason=str(error).rstrip(".")
            )
        ) from None
    raise InputError(
        _("“{path}” was saved by a newer nnviz, in format {version}. Upgrade nnviz to open it.").format(
            path=path, version=version
        )
    )


def _migrate_version_1(record: _ProjectRecordV1) -> Project:
    """Version 1 has one activation for all hidden layers, and does not say what was trained on."""
    old = record.network
    activations = [*[old.activation] * (len(old.theta) - 1), old.output]
    layers = [LayerRecord("dense", activation) for activation in activations]
    network = _NetworkRecord(layers=layers, default_activation=old.activation, cost=old.cost, theta=old.theta)
    fields: dict[str, Any] = asdict(record) | {"network": network, "trained_on": _TrainedOnRecord(False, b"")}
    project = _decode_project(_ProjectRecord(**fields))
    return replace(project, training_record=TrainingRecord(not project.has_initial_weights))


def _count_packed_cells(matrices: Iterable[MatrixRecord | None]) -> int:
    return sum(math.prod(matrix.shape) for matrix in matrices if isinstance(matrix, PackedMatrix))


def _decode_project(record: _ProjectRecord) -> Project:
    matrices: list[MatrixRecord | None] = [data.values for data in record.scene_data]
    for scene in record.scenes:
        matrices += [
            *scene.network.theta,
            scene.previous_weights,
            scene.history.weights if scene.history else None,
        ]
    check_cell_count(_count_packed_cells(matrices))
    check_cell_count(_count_packed_cells(data.targets for data in record.scene_data))
    datasets, slides = [_decode_dataset(data) for data in (record.data, *record.scene_data)], []
    for scene in record.scenes:
        if scene.data_index >= len(datasets):
            raise ValueError(f"a scene has data_index={scene.data_index}, dataset count {len(datasets)}")
        slides.append(decode_slide(scene, _decode_project_fields(scene, datasets[scene.data_index])))
    return replace(
        _decode_project_fields(record, datasets[0]), slides=tuple(slides), notation=record.notation
    )


def _decode_project_fields(record: _ProjectRecord | _SlideRecord, data: Dataset) -> Project:
    matrices = record.network.theta
    if _count_packed_cells(matrices) > MAX_WEIGHTS:
        raise ValueError(f"more than {MAX_WEIGHTS} weights in `$.network.theta`")
    project = Project(
        record.network.to_network(map(decode_matrix, matrices)),
        data,
        record.settings.to_settings(),
        record.title,
        frozenset(Weight(*lock) for lock in record.locks),
        record.mistakes,
    ).validate_targets()
    trained_on = record.trained_on
    if len(trained_on.earlier_rows) % 8:
        raise ValueError(
            f"`$.trained_on.earlier_rows` has {len(trained_on.earlier_rows)} bytes, not a multiple of 8"
        )
    return replace(project, training_record=TrainingRecord(trained_on.training_rows, trained_on.earlier_rows))


def _decode_dataset(record: _DataRecord) -> Dataset:
    schema, values, generator_config = record.to_schema(), decode_matrix(record.values), record.recipe
    for key, rows in (("test_rows", record.test_rows), ("validation_rows", record.validation_rows)):
        if max(rows, default=0) >= len(values):
            raise ValueError(f"no such row in `$.data.{key}`: index {max(rows)}, row count {len(values)}")
    if generator_config:
        check_cell_count(generator_config.size)
        if (
            generator_config.shape not in POINT_GENERATORS
            or min(generator_config.size - 1, generator_config.noise, generator_config.seed) < 0
        ):
            raise ValueError(f"invalid `$.data.recipe`: {asdict(generator_config)}")
    for column, column_values in zip(schema.preprocessor.columns, values.T):
        if column.categories and (column_values >= len(column.categories)).any():
            raise ValueError(
                f"no such category in `$.data.values`: code {np.nanmax(column_values):g} "
                f"in column {column.name!r}"
            )
    test_mask = np.zeros(len(values), bool)
    test_mask[record.test_rows + record.validation_rows] = True
    data = schema.create_dataset(values, decode_matrix(record.targets), test_mask)
    return replace(
        data,
        generator_config=generator_config.to_generator_config() if generator_config else None,
        has_own_split=record.own_split,
        validation=np.isin(np.arange(len(values)), record.validation_rows),
    )
