"""Create and grade a simulated class through the command line. Arguments: class sizes (300 and 3000)."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.timing import print_table_header, print_table_row
from tests.support.simulated_students import Student, format_submission

ERROR_SIZES = (-0.3, -0.05, 0.02, 0.1)


def run_command(*arguments):
    """Return the output of `nnviz exercise`, and its wall-clock and CPU seconds."""
    start_time, start_cpu_time = time.perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, "-m", "nnviz", "exercise", *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return output, f"{time.perf_counter() - start_time:.1f} ({sum(os.times()[2:4]) - start_cpu_time:.1f})"


def write_submissions(key_directory, output_directory):
    """Plant an error for every second student. Return the name of each student's wrong answer, or None."""
    rng, planted_errors = random.Random(0), {}
    output_directory.mkdir()
    for index, path in enumerate(sorted(key_directory.glob("*.json"))):
        key, size = json.loads(path.read_text()), rng.choice(ERROR_SIZES)
        name = planted_errors[key["id"]] = rng.choice(list(key["answers"])) if index % 2 else None
        student = Student(rng.choice((None, 3, 4)), {name: lambda value, size=size: add_error(value, size)})
        text = format_submission(student.compute_answers(key))
        text = text.replace(".", ",").replace("-", "−") if index % 3 == 0 else text
        (output_directory / f"{key['id']}.txt").write_text(text, "utf-8")
    return planted_errors


def add_error(value, size):
    """Add `size`, with the sign that keeps a probability between 0 and 1."""
    return value + (size if ((value + size > 0) & (value + size < 1)).all() else -size)


def measure_class(student_count, directory):
    roster, exercise, submissions = directory / "class.csv", directory / "exercise", directory / "submissions"
    roster.write_text(
        "id,name\n" + "".join(f"{index:06},Student {index}\n" for index in range(student_count))
    )
    create_time = run_command("create", "--roster", roster, "--seed", 1, "-o", exercise)[1]
    planted_errors = write_submissions(exercise / "keys", submissions)
    output, grade_time = run_command("grade", exercise, submissions, "-o", directory / "grades.csv", "--json")
    rows = json.loads(output)
    correct_rows = [row for row in rows if not planted_errors[row["id"]]]
    wrong_rows = [row for row in rows if planted_errors[row["id"]]]
    print_table_row(
        student_count,
        len(list(exercise.rglob("*.pdf"))),
        create_time,
        grade_time,
        f"{sum(row['score'] == 1 for row in correct_rows)} of {len(correct_rows)}",
        f"{sum(row['first_error'] == planted_errors[row['id']] for row in wrong_rows)} of {len(wrong_rows)}",
        f"{sum(round(row['score'] * 11) == 10 for row in wrong_rows)} of {len(wrong_rows)}",
    )


if __name__ == "__main__":
    print_table_header(
        *("Students", "PDFs", "Create, s (CPU)", "Grade, s (CPU)"),
        *("Correct, with full marks", "Errors located", "Errors that cost one mark"),
    )
    for count in map(int, sys.argv[1:] or (300, 3000)):
        with TemporaryDirectory() as temporary_directory:
            measure_class(count, Path(temporary_directory))
