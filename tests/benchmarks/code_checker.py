"""python -m tests.benchmarks.code_checker [FILTER] [--count N] [--seed N] [--output-directory DIRECTORY]

Runs the code checker on the programs in tests/fixtures/programs whose names match the regular expression
FILTER, and on N seeded mutants of each program in each group. Prints each failure, then a Markdown table.
The checker runs in this process, so the times omit the start-up of Python and of the child process.
"""

import argparse
import contextlib
import io
import os
import random
import re
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from nnviz.code_check import source
from nnviz.code_check.engine import check_source
from nnviz.code_check.octave.engine import check_octave_source
from nnviz.code_check.report import CheckOptions
from tests.support.mutations import (
    OTHER_KINDS,
    Mutation,
    combine_mutations,
    list_octave_mutations,
    list_python_mutations,
)
from tests.support.program_oracle import PROGRAM_DIRECTORY, read_source
from tests.support.program_probes import OCTAVE_PROBES, PYTHON_PROBES, classify_variant

GROUPS = ("correct", "small edits", "other kinds", "raises")
MAX_ATTEMPTS_PER_MUTANT = 25


@dataclass(frozen=True)
class Measurement:
    exit_status: int
    is_located: bool
    has_fix: bool
    is_repaired: bool
    seconds: float
    cpu_seconds: float


def sample_mutants(name, count, seed):
    """Return {group: mutations} with up to `count` faulty mutants in each group, spread over the kinds.

    Mutants that raise an exception form a group of their own, a third as large.
    """
    original, generator = read_source(name), random.Random(f"{seed} {name}")
    candidates = defaultdict(list)
    for mutation in (list_octave_mutations if name in OCTAVE_PROBES else list_python_mutations)(original):
        candidates[mutation.kind].append(mutation)
    samples = {group: [] for group in GROUPS[1:]}
    sources = {original}
    for group in ("small edits", "other kinds"):
        kinds = [kind for kind in candidates if (kind in OTHER_KINDS) == (group == "other kinds")]
        if group == "other kinds" and len(samples["small edits"]) > 1:
            kinds.append("two bugs")
        for _ in range(count * MAX_ATTEMPTS_PER_MUTANT):
            if len(samples[group]) == count:
                break
            kind = generator.choice(kinds)
            if sum(sample.kind == kind for sample in samples[group]) >= max(1, count // 3):
                continue
            if kind == "two bugs":
                first, second = generator.sample(samples["small edits"], 2)
                if first.lines & second.lines:
                    continue
                mutation = combine_mutations(first, second)
            else:
                mutation = generator.choice(candidates[kind])
            mutant = mutation.apply_to(original)
            if mutant in sources:
                continue
            sources.add(mutant)
            classification = classify_variant(name, mutant)
            if classification == "faulty":
                samples[group].append(mutation)
            elif classification == "raises" and len(samples["raises"]) < count // 3:
                samples["raises"].append(mutation)
    return samples


def measure_check(name, mutation, directory):
    """Check the program `name` with `mutation` (None for the original). Print a wrong result."""
    path = directory / name
    shutil.copytree(PROGRAM_DIRECTORY, directory, dirs_exist_ok=True)
    if mutation:
        path.write_text(mutation.apply_to(read_source(name)), encoding="utf-8")
    start, start_cpu = time.perf_counter(), sum(os.times()[:4])
    with contextlib.redirect_stdout(io.StringIO()):
        check = check_octave_source if name in OCTAVE_PROBES else check_source
        result = check(source.read_source(path), CheckOptions())
    seconds, cpu_seconds = time.perf_counter() - start, sum(os.times()[:4]) - start_cpu
    report = result.to_json()
    finding = (report["findings"] or [{}])[0]
    is_located = bool(mutation) and finding.get("line") in mutation.lines
    has_fix, is_repaired = bool(mutation and finding.get("fix")), False
    if has_fix:
        repaired = path.read_text(encoding="utf-8")
        for item in report["findings"]:  # two bugs need the fixes of two findings
            if item["fix"] and not is_repaired:
                line = repaired.split("\n")[item["line"] - 1]
                fix = line[: len(line) - len(line.lstrip())] + item["fix"].lstrip()
                repaired = Mutation("fix", {item["line"]: fix}, frozenset()).apply_to(repaired)
                is_repaired = classify_variant(name, repaired) in ("unchanged", "correct")
    if (not is_located or has_fix != is_repaired) if mutation else result.exit_status:
        print(f"{path}: exit {result.exit_status}", mutation.kind if mutation else "CORRECT PROGRAM")
        for number, line in mutation.replacements.items() if mutation else ():
            print(f"  {number}: {read_source(name).splitlines()[number - 1].strip()}  =>  {line.strip()}")
        print("  got:", str(finding or result.summary)[:400], flush=True)
    return Measurement(result.exit_status, is_located, has_fix, is_repaired, seconds, cpu_seconds)


def format_row(convention, group, measurements):
    def format_rate(predicate):
        return f"{sum(map(predicate, measurements)) / len(measurements):.0%}"

    cells = [convention, group, len(measurements)]
    cells += [format_rate(lambda item, status=status: item.exit_status == status) for status in (0, 1, 2)]
    cells += [
        "" if group == "correct" else format_rate(predicate)
        for predicate in (
            lambda item: item.is_located,
            lambda item: item.is_repaired,
            lambda item: item.has_fix and not item.is_repaired,
        )
    ]
    for times in ([item.seconds for item in measurements], [item.cpu_seconds for item in measurements]):
        cells.append(f"{statistics.median(times):.1f} / {max(times):.1f}")
    return "| " + " | ".join(map(str, cells)) + " |"


def run_benchmark(pattern, count, seed, output_directory):
    measurements = defaultdict(list)
    for name in [*PYTHON_PROBES, *OCTAVE_PROBES]:
        if not re.search(pattern, name):
            continue
        samples = {"correct": [None]}
        if count and not name.endswith(".ipynb"):
            samples |= sample_mutants(name, count, seed)
        for group, mutations in samples.items():
            for index, mutation in enumerate(mutations):
                directory = output_directory / f"{Path(name).stem}-{group.split()[0]}-{index}"
                measurement = measure_check(name, mutation, directory)
                for convention in (re.split("[_/]", name)[0], "all"):
                    measurements[convention, group].append(measurement)
    print(
        "\n| Convention | Group | Files | Accepted | Detected | Exit 2 | Line found | Fix confirmed "
        "| Fix not confirmed | Seconds, median / max | CPU seconds |\n" + "|---" * 11 + "|"
    )
    for convention, group in sorted(
        measurements, key=lambda key: (key[0] == "all", key[0], GROUPS.index(key[1]))
    ):
        print(format_row(convention, group, measurements[convention, group]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--count", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output-directory", type=Path, help="keep the mutants in this directory")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_benchmark(
            options.pattern,
            options.count,
            options.seed,
            options.output_directory or Path(temporary_directory),
        )
