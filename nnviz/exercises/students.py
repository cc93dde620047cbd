"""Students, and file names for their identifiers that are valid on every file system."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

MAX_STEM_BYTES = 80
_UNSAFE_CHARACTERS = re.compile(r"[^\w@+=,()' .-]|^[-. ]|[. ]$")
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|(?:com|lpt)[\d¹²³]) *(?:\..*)?", re.IGNORECASE)


class Student(NamedTuple):
    id: str
    name: str
    file_stem: str  # the name of each of the student's files, without the suffix


def normalize_identifier(text: str) -> str:
    """Return a comparison key that ignores letter case and the Unicode form."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def create_students(names_by_id: Sequence[tuple[str, str]]) -> list[Student]:
    """Return a student for each distinct (identifier, name).

    The file stem is the identifier, unless that is unsafe or differs from another only in letter case.
    """
    key_counts = Counter(normalize_identifier(student_id) for student_id, _name in names_by_id)
    return [
        Student(
            student_id, name, _create_file_stem(student_id, key_counts[normalize_identifier(student_id)] == 1)
        )
        for student_id, name in names_by_id
    ]


def _create_file_stem(student_id: str, is_unique: bool) -> str:
    stem = _UNSAFE_CHARACTERS.sub("_", student_id).encode()[:MAX_STEM_BYTES].decode(errors="ignore")
    if stem == student_id and is_unique and not _WINDOWS_DEVICE.fullmatch(stem):
        return stem
    return f"{stem.replace('.', '_')}~{hashlib.sha256(student_id.encode()).hexdigest()[:8]}"
