"""Export of a project as a standalone script that does not import nnviz."""

from typing import Literal

from nnviz.export.scripts.octave import generate_octave_script
from nnviz.export.scripts.python import generate_python_script
from nnviz.project.project import Project
from nnviz.validation import check_choice

Language = Literal["numpy", "octave", "torch"]


def generate_script(project: Project, language: Language) -> str:
    """Return a program with the weights and preprocessing that prints h for the rows of a CSV file.

    User-supplied names appear in it only as string literals.
    """
    check_choice("language", language, ("numpy", "octave", "torch"))
    if language == "octave":
        return generate_octave_script(project)
    return generate_python_script(project, language)
