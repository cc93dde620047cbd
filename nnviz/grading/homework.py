"""Check a student's values against the expected results."""

from collections.abc import Mapping
from dataclasses import replace

from nnviz.analysis.cost_surface import ProgressCallback
from nnviz.arrays import Array
from nnviz.grading.answers import read_answer
from nnviz.grading.diagnosis import Diagnosis, diagnose_answer
from nnviz.grading.solution import Solution
from nnviz.i18n import _
from nnviz.nn.objective import ignore_float_errors
from nnviz.notation.notations import Notation, get_notation, use_notation
from nnviz.project.project import Project

__all__ = ["Diagnosis", "diagnose_variables"]


@ignore_float_errors
def diagnose_variables(
    project: Project,
    variables: Mapping[str, Array],
    written_units: Mapping[str, float] | None = None,
    on_progress: ProgressCallback | None = None,
    notation: Notation | None = None,
) -> Diagnosis:
    """Check each of `variables` against `project`, and name the mistakes that reproduce the wrong ones.

    `written_units` holds the unit of each variable's last typed digit, which counts trailing zeros.
    `notation` defaults to the active one.
    """
    notation, settings = notation or get_notation(), project.settings
    with use_notation(notation):
        solution = Solution(project, on_progress, notation)
        diagnosis = diagnose_answer(read_answer(variables, solution, written_units), solution)
        if not (diagnosis.ok or notation.is_penalty_averaged) and settings.lam and settings.penalty == "l2":
            doubled_solution = Solution(project.with_settings(lam=2 * settings.lam), None, notation)
            doubled_solution.course_lambda = solution.course_lambda
            if other := diagnose_answer(
                read_answer(variables, doubled_solution, written_units), doubled_solution
            ):
                note = _("That is for the penalty reg ΣW², which some CS231n assignments use, not ½ reg ΣW².")
                diagnosis = replace(other, message=f"{other.message}\n{note}")
    if on_progress:
        on_progress(1.0)
    return diagnosis
