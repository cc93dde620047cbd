"""The `nnviz_model` variable of a weights file: JSON for every part of the model except its matrices."""

import json
from pathlib import Path

import msgspec

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.layer_records import ArchitectureRecord
from nnviz.io.project_file import FORMAT_VERSION, to_builtin
from nnviz.io.records import SchemaRecord
from nnviz.project.model import Model
from nnviz.project.project import Project
from nnviz.project.training_record import TrainingRecord


class _ModelRecord(msgspec.Struct):
    version: int
    network: ArchitectureRecord
    data: SchemaRecord
    trained: bool  # the rows themselves are not stored, not even as hashes: weights are meant to be shared


def encode_model(project: Project) -> str:
    """Return the model record as ASCII JSON, which MATLAB and Octave load and save unchanged."""
    record = _ModelRecord(
        FORMAT_VERSION,
        ArchitectureRecord.from_network(project.network),
        SchemaRecord.from_schema(project.model.schema),
        not project.training_record.is_empty,
    )
    return json.dumps(msgspec.to_builtins(record, enc_hook=to_builtin))


def decode_model(text: str, matrices: list[Array], path: Path) -> tuple[Model, TrainingRecord]:
    """Return the model and its training record, which treats any row as a training row if `trained`."""
    try:
        record = msgspec.convert(json.loads(text), _ModelRecord)
        model = Model(record.network.to_network(matrices), record.data.to_schema())
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise InputError(
            _(
                "The variable nnviz_model in “{path}” does not describe its matrices: {reason}. "
                "Export the model again, or delete that variable to use the matrices alone."
            ).format(path=path, reason=str(error).rstrip("."))
        ) from None
    return model, TrainingRecord(has_current_rows=record.trained)
