"""Write the worked keys, which take half of the rendering time. A large class gets a second process."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from nnviz.exercises.creation import Assignment
from nnviz.exercises.registry import get_exercise_type
from nnviz.export.exercises.pages import build_key_pages
from nnviz.export.exercises.pdf import open_pdf
from nnviz.export.images import ensure_qt
from nnviz.workers.process import ChildProcess, Send, unpack_result

MIN_PARALLEL_STUDENT_COUNT = 50  # below it, the child's start-up takes longer than it saves
_MAX_PENDING_COUNT = 30  # bounds how far the keys lag behind the reported progress


@contextmanager
def open_key_writer(
    directory: Path, title: str, student_count: int
) -> Iterator[Callable[[Assignment], None]]:
    """Yield a function that writes a key into `directory`. The files are complete when the block ends."""
    if student_count < MIN_PARALLEL_STUDENT_COUNT or (os.process_cpu_count() or 1) < 2:
        yield partial(_write_key, directory, title)
        return
    pending_count = 0

    def wait_for_keys(max_pending_count: int) -> None:
        nonlocal pending_count
        while pending_count > max_pending_count:
            if error := unpack_result(*child.inbox.get()):
                raise error
            pending_count -= 1

    def submit_key(assignment: Assignment) -> None:
        nonlocal pending_count
        student, variant = assignment  # a variant holds closures, so it cannot be pickled
        child.send((student, variant.type_id, variant.givens))
        pending_count += 1
        wait_for_keys(_MAX_PENDING_COUNT)

    with closing(ChildProcess(partial(_handle_key_requests, directory, title))) as child:
        yield submit_key
        wait_for_keys(0)


def _handle_key_requests(directory: Path, title: str, inbox: SimpleQueue[Any], send: Send) -> None:
    """Write each key that `inbox` requests, and reply with its `OSError` or None."""
    ensure_qt()
    for student, type_id, givens in iter(inbox.get, None):
        try:
            _write_key(
                directory, title, Assignment(student, get_exercise_type(type_id).build_variant(givens))
            )
        except OSError as error:
            send(("done", error))
        else:
            send(("done", None))


def _write_key(directory: Path, title: str, assignment: Assignment) -> None:
    student = assignment.student
    with open_pdf(directory / f"{student.file_stem}.pdf", f"{title}: {student.id}") as append_pages:
        append_pages(build_key_pages(assignment, title))
