"""Check a code file that a student handed in."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from nnviz.analysis.verdict import Verdict
from nnviz.code_check.child import check_file
from nnviz.errors import InputError
from nnviz.exercises.student_grade import CodeReport


def check_submission(name: str, content: bytes) -> CodeReport:
    """Run `content` in the checker's child process, from a temporary file with the suffix of `name`."""
    stem, _dot, suffix = name.rpartition(".")
    stem = stem if re.fullmatch(r"[A-Za-z]\w{4,62}", stem) else "submission"  # Octave calls a file by name
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        path = Path(directory, f"{stem}.{suffix.lower()}")
        path.write_bytes(content)
        try:
            report = check_file(path)
        except InputError as error:
            return CodeReport(Verdict.INCONCLUSIVE, [], str(error))
    is_unfinished = report.verdict is Verdict.RIGHT and report.not_written  # must not earn full marks
    return CodeReport(
        Verdict.INCONCLUSIVE if is_unfinished else report.verdict, report.mistakes, report.message
    )
