"""The HTML pages of a graded exercise: feedback for each student, and the summary of the class."""

from collections.abc import Iterable, Sequence

from nnviz.exercises.class_report import ClassReport
from nnviz.exercises.html_format import escape_text, format_line
from nnviz.exercises.marking import Mark, MarkStatus, find_first_error
from nnviz.exercises.mistakes import describe_mistake
from nnviz.exercises.student_grade import StudentGrade
from nnviz.i18n import N_, _, get_language

MAX_QUOTED_LENGTH = 200
_STYLE_SHEET = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2330; max-width: 52em; margin: 2em auto; }
body { padding: 0 1em; overflow-wrap: anywhere; }
h1 { font-size: 1.5em; margin-bottom: 0; } h2 { font-size: 1.15em; }
body > table { border-collapse: collapse; width: 100%; margin: 1.2em 0; }
body > table > * > tr > * { border-bottom: 1px solid #dfded8; padding: 0.45em 1em 0.45em 0; }
th, td { text-align: left; vertical-align: top; }
th, small { color: #636c7c; font-size: 0.85em; } small { display: block; }
aside { background: #fbeaeb; border-radius: 8px; padding: 0.7em 1em; } aside p { margin: 0.2em 0 0; }
pre, code { white-space: pre-wrap; } .good { color: #17854a; } .bad { color: #d02f36; }
"""
MARK_LABELS = {
    MarkStatus.CORRECT: N_("Right"),
    MarkStatus.FOLLOW_THROUGH: N_("Right, given your earlier values"),
    MarkStatus.WRONG: N_("Wrong"),
    MarkStatus.MISSING: N_("Not answered"),
    MarkStatus.UNREADABLE: N_("Unreadable"),
}


def describe_mark(mark: Mark) -> str:
    """Return the advice on an answer without credit: its mistake and the fix, or else the hint."""
    if mark.mistake_id:
        return _("{title}. {fix}").format(**describe_mistake(mark.mistake_id)._asdict())
    return "" if mark.has_credit else mark.message or mark.question.hint


def _format_element(tag: str, text: str, css_class: str = "") -> str:
    return f"<{tag}{f' class="{css_class}"' * bool(css_class)}>{escape_text(text)}</{tag}>"


def _format_table(titles: Sequence[str], rows: Iterable[str]) -> str:
    header = "".join(_format_element("th", title) for title in titles)
    return "\n".join(["<table>", f"<tr>{header}</tr>", *(f"<tr>{row}</tr>" for row in rows), "</table>"])


def _format_mark_row(mark: Mark) -> str:
    question, label = mark.question, f"{'✓' if mark.has_credit else '✗'} {_(MARK_LABELS[mark.status])}"
    return (
        f"<td>{_format_element('code', question.name)}{_format_element('small', question.prompt)}</td>"
        f"<td>{_format_element('code', mark.text[:MAX_QUOTED_LENGTH])}</td>"
        f"<td>{_format_element('b', label, 'good' if mark.has_credit else 'bad')}"
        f"{_format_element('small', describe_mark(mark))}</td>"
    )


def render_feedback(title: str, grade: StudentGrade) -> str:
    """Return one student's page. It has the given values, and no expected value."""
    parts = [_format_element("p", " · ".join(filter(None, (grade.student.name, grade.student.id))))]
    if grade.score is None:
        parts.append(_format_element("p", _("This submission has not been graded. Ask your teacher.")))
    else:
        parts.append(_format_element("h2", _("Score: {score:.0%}").format(score=grade.score)))
    if first_error := find_first_error(grade.marks):
        heading = _("First wrong step: {name}").format(name=first_error.question.name)
        advice = _format_element("p", describe_mark(first_error))
        parts.append(f"<aside>{_format_element('b', heading)}{advice}</aside>")
    if grade.marks and grade.variant:
        parts.append(
            _format_table((_("Step"), _("Your answer"), _("Result")), map(_format_mark_row, grade.marks))
        )
        parts += [_format_element("h2", _("Given values")), _format_element("p", grade.variant.statement)]
        parts += map(format_line, grade.variant.given_lines)
    if grade.code_report:
        parts.append(_format_element("pre", grade.code_report.message))
    return _render_page(title, parts)


def render_summary(report: ClassReport) -> str:
    return _render_page(report.title, [_format_element("pre", report.format_summary())])


def _render_page(title: str, parts: list[str]) -> str:
    head = (
        f'<!DOCTYPE html>\n<html lang="{get_language().replace("_", "-")}"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
    )
    titles = (_format_element(tag, title) for tag in ("title", "h1"))
    return "\n".join([head, f"<style>{_STYLE_SHEET}</style>", *titles, *parts, "</html>\n"])
