"""The TOML schema of a lesson: texts, a starting project, panes and goals. A lesson contains no code."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct, ValidationError, convert
from msgspec.structs import asdict, replace

from nnviz.errors import InputError
from nnviz.i18n import LANGUAGES, _
from nnviz.io.streams import read_prefix
from nnviz.lessons.goals import Condition, validate_answer, validate_condition
from nnviz.lessons.markup import (
    Formula,
    LocalizedText,
    list_translations,
    parse_paragraphs,
    replace_spans,
    typeset_formulas,
)
from nnviz.lessons.setup import StartConfig, build_start_project
from nnviz.notation.notations import NIELSEN, NOTATIONS, Notation
from nnviz.project.project import Project
from nnviz.resources import get_resource_path
from nnviz.validation import check_choice

MAX_FILE_BYTES, MAX_GOALS, MAX_TEXT_LENGTH, MAX_TITLE_LENGTH = 100_000, 20, 3000, 80
_GOAL_TEXTS = ("text", "hint", "after")
PANES = (
    *("chain", "graph", "batch"),
    *("examples", "gallery", "results", "map", "hidden", "draw", "saliency"),
    *("neuron", "glossary", "shares", "pixels"),
    *("weights", "check", "homework", "code", "landscape", "cost", "score", "gradients"),
    *("histograms", "bias_variance"),
    *("step", "more"),
)
CONTROLS = (
    *("validation_share", "shift", "flip", "early_stopping"),
    *("beta1", "beta2", "decay", "schedule", "decay_interval"),
    *("data_size", "data_noise", "data_seed", "test_share", "degree", "squares", "product", "sin"),
    *("activation", "output", "init", "epsilon", "seed"),
    *(
        "alpha",
        "lam",
        "cost",
        "penalty",
        "optimizer",
        "batch_size",
        "iterations",
        "until_converged",
        "precision",
    ),
)


class LessonVariant(Struct, frozen=True, forbid_unknown_fields=True):
    """The text that replaces the lesson's in `notations`."""

    notations: list[str]
    text: LocalizedText


class GoalVariant(Struct, frozen=True, forbid_unknown_fields=True):
    """The fields that replace a goal's in `notations`. None keeps the goal's own."""

    notations: list[str]
    text: LocalizedText | None = None
    hint: LocalizedText | None = None
    after: LocalizedText | None = None
    check: Annotated[dict[str, Condition], Meta(max_length=20)] | None = None
    answer: float | str | None = None


class Goal(Struct, frozen=True, forbid_unknown_fields=True):
    """Met when every condition of `check` is true, or `answer` is entered. `after` is then displayed."""

    text: LocalizedText
    hint: LocalizedText = ""
    after: LocalizedText = ""
    check: Annotated[dict[str, Condition], Meta(max_length=20)] = {}
    answer: float | str | None = None
    tolerance: Annotated[float, Meta(ge=0, le=1)] | None = None
    variants: list[GoalVariant] = []


class Lesson(Struct, frozen=True, forbid_unknown_fields=True):
    title: LocalizedText
    start: StartConfig
    goals: Annotated[list[Goal], Meta(min_length=1, max_length=MAX_GOALS)]
    text: LocalizedText = ""
    panes: tuple[str, ...] = ("examples", "map", "step")
    controls: tuple[str, ...] | None = None  # the only settings to display; None does not restrict them
    variants: list[LessonVariant] = []

    def collect_texts(self) -> dict[str, LocalizedText]:
        """Return every text except the title, keyed by its location in the file."""
        return {"text": self.text} | {
            f"{_format_goal_name(k)}, {name}": getattr(goal, name)
            for k, goal in enumerate(self.goals)
            for name in _GOAL_TEXTS
        }

    def collect_formulas(self) -> set[str]:
        texts = (
            text
            for localized_text in self.collect_texts().values()
            for text in list_translations(localized_text)
        )
        spans = (span for text in texts for paragraph in parse_paragraphs(text) for span in paragraph)
        return {span.text for span in spans if span.kind == "formula"}


class PreparedLesson(NamedTuple):
    project: Project
    formulas: dict[str, Formula | None]


def _format_goal_name(index: int) -> str:
    return _("goal {number}").format(number=index + 1)


@contextmanager
def _prefix_errors(location: str) -> Iterator[None]:
    """Prefix the message of any InputError raised in the block with `location`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from None


def _validate_text(localized_text: LocalizedText, max_length: int, *, is_required: bool) -> None:
    for code in () if isinstance(localized_text, str) else localized_text:
        check_choice(_("language"), code, list(LANGUAGES))
    if is_required and not any(text.strip() for text in list_translations(localized_text)):
        raise InputError(_("This text is empty. Write a few words."))
    if (length := max(map(len, list_translations(localized_text)), default=0)) > max_length:
        raise InputError(
            _("This text is too long: {length:,} characters. Shorten it to {limit:,}.").format(
                length=length, limit=max_length
            )
        )
    try:
        _expand_symbols(localized_text, NIELSEN)  # any notation parses the same indices
    except TypeError, ValueError:
        raise InputError(
            _(
                "A symbol has invalid indices. Give a layer, a unit and a source unit, as in {example}."
            ).format(example="@weight[1,2,0]")
        ) from None


def _validate_goal(goal: Goal) -> None:
    if bool(goal.check) == (goal.answer is not None):
        raise InputError(_("Give either a check or an answer, such as check = { score = 1 } or answer = 12."))
    for name, expected in goal.check.items():
        validate_condition(name, expected)
    if goal.answer is not None:
        validate_answer(goal.answer)


def _decode_lesson(text: str) -> Lesson:
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            _("This is not valid TOML: {reason}. Text with a backslash needs 'single quotes'.").format(
                reason=str(error)[:200]
            )
        ) from None
    try:
        return convert(table, Lesson)
    except ValidationError as error:
        reason, _dash, location = str(error).partition(" - at `$.")
        location = re.sub(
            r"^goals\[(\d+)\]", lambda match: _format_goal_name(int(match[1])), location.rstrip("`")
        )
        with _prefix_errors(location.replace("[...]", "").replace(".", ", ") or _("top of the file")):
            raise InputError(
                _("{reason}. Compare it with the example in docs/lessons.md.").format(reason=reason[:200])
            ) from None


def adapt_lesson(lesson: Lesson, notation: Notation) -> Lesson:
    """Return `lesson` with the variants of `notation` applied and its symbols expanded."""
    lesson = _apply_variants(lesson, notation.id)
    goals = [
        replace(goal, **{name: _expand_symbols(getattr(goal, name), notation) for name in _GOAL_TEXTS})
        for goal in lesson.goals
    ]
    return replace(lesson, text=_expand_symbols(lesson.text, notation), goals=goals)


def _expand_symbols(text: LocalizedText, notation: Notation) -> LocalizedText:
    expand = partial(replace_spans, replace_text=notation.expand_text, replace_formula=notation.expand_latex)
    return expand(text) if isinstance(text, str) else {code: expand(item) for code, item in text.items()}


def _apply_variants(lesson: Lesson, notation_id: str) -> Lesson:
    def collect_changes(variants: Sequence[LessonVariant | GoalVariant]) -> dict[str, Any]:
        return {"variants": []} | {
            name: value
            for variant in variants
            if notation_id in variant.notations
            for name, value in asdict(variant).items()
            if name != "notations" and value is not None
        }

    goals = [replace(goal, **collect_changes(goal.variants)) for goal in lesson.goals]
    return replace(lesson, goals=goals, **collect_changes(lesson.variants))


def parse_lesson(text: str) -> Lesson:
    lesson = _decode_lesson(text)
    _validate_lesson(lesson)
    variants: list[LessonVariant | GoalVariant] = [*lesson.variants]
    variants += (variant for goal in lesson.goals for variant in goal.variants)
    for notation_id in dict.fromkeys(name for variant in variants for name in variant.notations):
        with _prefix_errors("variants"):
            check_choice("notations", notation_id, list(NOTATIONS))
        with _prefix_errors(notation_id):
            _validate_lesson(_apply_variants(lesson, notation_id))
    return lesson


def _validate_lesson(lesson: Lesson) -> None:
    with _prefix_errors("title"):
        _validate_text(lesson.title, MAX_TITLE_LENGTH, is_required=True)
    for location, localized_text in lesson.collect_texts().items():
        with _prefix_errors(location):
            _validate_text(localized_text, MAX_TEXT_LENGTH, is_required=location.endswith(", text"))
    with _prefix_errors("panes"):
        for pane in lesson.panes:
            check_choice(_("pane"), pane, PANES)
    with _prefix_errors("controls"):
        for control in lesson.controls or ():
            check_choice(_("control"), control, CONTROLS)
    with _prefix_errors("start"):
        lesson.start.validate_fields()
    for k, goal in enumerate(lesson.goals):
        with _prefix_errors(_format_goal_name(k)):
            _validate_goal(goal)


def read_lesson(path: Path) -> Lesson:
    with _prefix_errors(path.name):
        if not path.is_file():
            raise InputError(_("There is no such lesson file. Check the name."))
        content = read_prefix(path, MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(
                _("A lesson takes up to {limit} kB. Split it in two.").format(limit=MAX_FILE_BYTES // 1000)
            )
        try:
            return parse_lesson(content.decode("utf-8-sig"))
        except UnicodeError:
            raise InputError(_("A lesson must be UTF-8 text. Save it in that encoding.")) from None


def prepare_lesson(lesson: Lesson, path: Path, formulas: set[str]) -> PreparedLesson:
    """Build the starting project of `lesson` and typeset `formulas`: the slow part of opening a lesson."""
    with _prefix_errors(f"{path.name}: start"):
        project = build_start_project(lesson.start, path.parent)
    return PreparedLesson(project, typeset_formulas(formulas))


@cache
def load_builtin_lessons() -> dict[Path, Lesson]:
    """Return the bundled lessons, sorted by path."""
    return {path: read_lesson(path) for path in sorted(get_resource_path("lessons").glob("*.toml"))}
