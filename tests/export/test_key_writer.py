import os

import pytest

from nnviz.exercises.creation import Assignment
from nnviz.exercises.options import ExerciseOptions
from nnviz.exercises.registry import generate_variant
from nnviz.exercises.students import create_students
from nnviz.export.exercises.key_writer import MIN_PARALLEL_STUDENT_COUNT, open_key_writer
from nnviz.notation.notations import NOTATIONS, use_notation
from tests.support.viewers import run_program


def write_key_file(directory, student_count):
    (student,) = create_students([("s1", "Ada")])
    with use_notation(NOTATIONS["dls"]), open_key_writer(directory, "Title", student_count) as write_key:
        write_key(Assignment(student, generate_variant(ExerciseOptions(), student.id)))
    return directory / "s1.pdf"


def read_page_texts(path):
    return run_program("pdftotext", "-layout", path, "-").split("\f")


@pytest.fixture(autouse=True)
def two_cores(monkeypatch, qapp):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)


def test_child_process_writes_the_same_key(tmp_path):
    expected = read_page_texts(write_key_file(tmp_path, 1))
    (tmp_path / "s1.pdf").unlink()
    assert read_page_texts(write_key_file(tmp_path, MIN_PARALLEL_STUDENT_COUNT)) == expected
    assert "dW1" in "".join(expected)


def test_write_error_in_child_process_is_raised(tmp_path):
    with pytest.raises(OSError, match=r"\w"):
        write_key_file(tmp_path / "absent", MIN_PARALLEL_STUDENT_COUNT)
