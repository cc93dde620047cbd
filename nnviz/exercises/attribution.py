"""Decide whose a submission is, from its file name, its “id = …” line, or the name that an LMS gave it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from nnviz.exercises.answer_files import find_declared_id
from nnviz.exercises.students import Student, normalize_identifier
from nnviz.exercises.submissions import Submission

_COPY_SUFFIX = re.compile(r"(?: ?\(\d+\)|[ -]+(?:copy|副本)(?: \d+)?)+$", re.IGNORECASE)
_TOKEN = re.compile(r"[^\W_]+")
_MAX_NAME_LENGTH, _MAX_TOKENS, _MAX_RUN_LENGTH = 255, 40, 6
_MIN_EMBEDDED_LENGTH = 3  # a shorter identifier inside a file name could be a version or a sheet number


class StudentIndex:
    def __init__(self, students: Sequence[Student]) -> None:
        self._exact = _group_students((key, s) for s in students for key in (s.id, s.file_stem))
        self._normalized = _group_students(
            (normalize_identifier(key), s) for s in students for key in (s.id, s.file_stem)
        )
        self._unpadded = _group_students((s.id.lstrip("0"), s) for s in students if s.id.isdecimal())
        self._tokenized = _group_students(
            (" ".join(_split_tokens(key)), s)
            for s in students
            for key in (s.id, s.file_stem)
            if len(key) >= _MIN_EMBEDDED_LENGTH
        )
        self._names = _group_students((key, s) for s in students for key in _list_name_keys(s.name))

    def find_by_id(self, text: str) -> set[Student]:
        return self._exact.get(text) or self._normalized.get(normalize_identifier(text), set())

    def find_candidates(self, submission: Submission) -> set[Student]:
        """Return the students that the strongest evidence points to. Only one of them is a match."""
        if (row_id := submission.row_id) is not None:  # a spreadsheet drops leading zeros
            is_number = row_id.isdecimal()
            return self.find_by_id(row_id) or self._unpadded.get(
                row_id.lstrip("0") if is_number else "-", set()
            )
        return next(filter(None, self._iterate_matches(submission)), set())

    def _iterate_matches(self, submission: Submission) -> Iterator[set[Student]]:
        path = PurePosixPath(submission.source)
        stem = _COPY_SUFFIX.sub("", path.stem.removesuffix(".txt")[:_MAX_NAME_LENGTH])
        for name in (path.stem, path.name, stem):
            yield self.find_by_id(name)
        if declared_id := find_declared_id(submission.text):
            yield self.find_by_id(declared_id)
        directories = [name.removesuffix(".zip") for name in reversed(path.parts[:-1])]
        yield self._find_embedded(stem)
        for name in directories:
            yield self.find_by_id(name) or self._find_embedded(name)
        for name in (stem, *directories):  # Moodle and Canvas put the name before the first underscore
            for text in (name, name.partition("_")[0]):
                yield self._names.get("".join(_split_tokens(text)), set())

    def _find_embedded(self, name: str) -> set[Student]:
        """Return the students whose identifier is the longest run of whole words in `name` that is one."""
        tokens = _split_tokens(name)[:_MAX_TOKENS]
        for length in range(min(_MAX_RUN_LENGTH, len(tokens)), 0, -1):
            runs = (" ".join(tokens[start : start + length]) for start in range(len(tokens) - length + 1))
            if students := {student for run in runs for student in self._tokenized.get(run, ())}:
                return students
        return set()


def _split_tokens(text: str) -> list[str]:
    return _TOKEN.findall(normalize_identifier(text))


def _list_name_keys(name: str) -> list[str]:
    """Return `name` without separators, in each rotation of its words."""
    tokens = _split_tokens(name)[:_MAX_RUN_LENGTH]
    return ["".join(tokens[start:] + tokens[:start]) for start in range(len(tokens))]


def _group_students(pairs: Iterable[tuple[str, Student]]) -> dict[str, set[Student]]:
    groups: dict[str, set[Student]] = {}
    for key, student in pairs:
        groups.setdefault(key, set()).add(student)
    return groups
