"""Explain why code could not be checked."""

import traceback

from nnviz.code_check.check import Assessment
from nnviz.code_check.loader import InputRequested
from nnviz.code_check.program import Program
from nnviz.errors import describe_memory_error
from nnviz.i18n import _


def describe_obstacle(error: BaseException, program: Program) -> str | None:
    """Describe an exception that is no fault in the computation."""
    source, name = program.source, getattr(error, "name", None)
    lines = [
        line
        for frame, line in traceback.walk_tb(error.__traceback__)
        if source and frame.f_code.co_filename == str(source.path)
    ]
    prefix = f"{source.describe_line(lines[-1])}: " if source and lines else ""
    if isinstance(error, InputRequested):
        return prefix + _(
            "The code calls input(), which nobody can answer here. Pass the value as a parameter."
        )
    if isinstance(error, ImportError):
        return prefix + _(
            "The module {name} is missing. Install it, or put its file beside the code."
        ).format(name=name)
    if isinstance(error, MemoryError):
        return prefix + describe_memory_error()
    if isinstance(error, SystemExit | OSError):
        return prefix + _("The code exits or uses a file: {error!r}. Move that out of the function.").format(
            error=error
        )
    if type(error) is NameError and name in program.skipped and source:
        text = _(
            "`{name}` comes from a statement that nnviz does not run ({location}). Pass it as a parameter."
        )
        return prefix + text.format(name=name, location=source.describe_line(program.skipped[name]))
    if type(error) is NameError and program.missing_modules:
        text = _(
            "`{name}` is not defined. It may come from the missing module {modules}. Put "
            "that file beside the code."
        )
        return prefix + text.format(name=name, modules=", ".join(program.missing_modules))
    return None


def describe_guess(assessment: Assessment) -> str:
    return _(
        "No way of calling it gave a known result, so it has an error or a convention "
        "that nnviz does not know. "
        "nnviz tried examples in rows and in columns, both orientations of W, and labels "
        "from 0, from 1 and one-hot. "
        "{summary}\nTo say more, pass --activation, --output and --cost, or wrap it in a function of "
        "(W1, b1, W2, b2, X, y) that works for any layer sizes and select that with --function."
    ).format(summary=assessment.summary)
