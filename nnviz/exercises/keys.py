"""The JSON files of an exercise directory: the manifest, and the key of each student.

Grading rebuilds a variant from the given values in its key, so it does not depend on the random generator.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnviz.errors import InputError
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.registry import get_exercise_title, get_exercise_type
from nnviz.exercises.students import Student, create_students
from nnviz.exercises.variant import Variant
from nnviz.i18n import _
from nnviz.notation.notations import NOTATIONS, Notation, get_notation

MANIFEST_NAME, FORMAT_VERSION = "exercise.json", 1


class Manifest(NamedTuple):
    title: str
    notation: Notation
    students: list[Student]


def format_manifest(students: Sequence[Student], options: ExerciseOptions) -> str:
    record = {
        "version": FORMAT_VERSION,
        "title": get_exercise_title(options),
        "type": options.type_id,
        "seed": options.seed,
        "notation": get_notation().id,
        "students": [{"id": student.id, "name": student.name} for student in students],
    }
    return json.dumps(record, indent=1) + "\n"


def format_key(student: Student, variant: Variant) -> str:
    record = {
        "id": student.id,
        "type": variant.type_id,
        "notation": get_notation().id,
        **variant.givens,
        "answers": {name: value.tolist() for name, value in variant.expected_values.items()},
        "tolerances": {name: round(value, 6) for name, value in variant.tolerances.items()},
    }
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def read_manifest(directory: Path) -> Manifest:
    path = directory / MANIFEST_NAME
    if not path.is_file():
        raise InputError(
            _("“{path}” has no {name}. Give the directory in which the exercises were created.").format(
                path=directory, name=MANIFEST_NAME
            )
        )
    with _translate_errors(path):
        record = json.loads(path.read_bytes())
        if record["version"] != FORMAT_VERSION:
            raise ValueError(f"version={record['version']}")
        students = create_students([(str(entry["id"]), str(entry["name"])) for entry in record["students"]])
        return Manifest(str(record["title"]), NOTATIONS[record["notation"]], students)


def read_variant(directory: Path, student: Student) -> Variant:
    """Rebuild the variant of `student`. The manifest's notation must be active."""
    path = directory / "keys" / f"{student.file_stem}.json"
    with _translate_errors(path):
        record = json.loads(path.read_bytes())
        if record["id"] != student.id:
            raise ValueError(f"id={record['id']}")
        variant = get_exercise_type(record["type"]).build_variant(record)
        for name, value in variant.expected_values.items():
            if not np.abs(value - record["answers"][name]).max() < 1e-6:
                raise ValueError(f"{name}={record['answers'][name]}")
        return variant


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, ArithmeticError, RecursionError) as error:
        raise InputError(
            _(
                "“{path}” is missing or was changed ({reason}). "
                "Create the exercises again, with the same seed."
            ).format(path=path, reason=getattr(error, "strerror", None) or error)
        ) from None
