"""Read tables that have a row for each student. Every cell stays text, so that 007 is not 7."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nnviz.errors import InputError
from nnviz.exercises.students import Student, create_students
from nnviz.i18n import _
from nnviz.io.formats import detect_format
from nnviz.io.streams import check_byte_count, read_text
from nnviz.io.tables.layout import create_malformed_row_error
from nnviz.io.workbooks.workbook import read_sheet_text
from nnviz.text.cells import clean_text, to_name_key
from nnviz.text.matching import format_list

MAX_STUDENTS, MAX_ID_LENGTH, MAX_TABLE_BYTES = 20_000, 200, 50_000_000
_DELIMITERS, _HEADER_SEARCH_ROWS = ",;\t|，；", 30
# Keys of `to_name_key`, most specific first.
_ID_COLUMNS = (
    *(
        "id",
        "studentid",
        "学号",
        "idnumber",
        "studentnumber",
        "studentno",
        "sisuserid",
        "matriculationnumber",
    ),
    *("matrikelnummer", "identifier", "userid", "netid", "username", "login", "email", "emailaddress"),
)
_NAME_COLUMNS = ("name", "fullname", "studentname", "student", "姓名", "名字")
_NAME_PART_COLUMNS = ("firstname", "givenname", "first", "lastname", "surname", "familyname", "last")
_TEXT_FORMULA = re.compile(r"""="(.*)"|'(.+)""")  # how spreadsheets are told to keep leading zeros
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_SUMMARY_CELL = re.compile(r"(?:(?:grand )?total|sum|count|average|合计|总计)\b.*|#.*", re.IGNORECASE)


class StudentRow(NamedTuple):
    number: int  # in the file, from 1
    id: str  # empty if the row has none
    cells: list[str]  # as many as the header has, or more


class StudentTable(NamedTuple):
    header: list[str]
    rows: list[StudentRow]


class MissingHeaderError(InputError):
    """No row names a column of identifiers."""


def read_table_text(path: Path, encoding: str | None = None, *, require_confidence: bool = False) -> str:
    """Return the text of `path`, or the delimited text of its largest sheet."""
    is_workbook = detect_format(path) == "workbook"
    check_byte_count(path.stat().st_size, MAX_TABLE_BYTES)
    text = (
        read_sheet_text(path, "\t")[0]
        if is_workbook
        else read_text(path, encoding, require_confidence=require_confidence)
    )
    check_byte_count(len(text), MAX_TABLE_BYTES)
    return text.replace("\ufeff", "")


def parse_student_table(text: str, id_column: str | None = None) -> StudentTable:
    """Split `text` with the delimiter that reveals a column of identifiers. Rows above it are titles."""
    id_keys = (to_name_key(id_column),) if id_column else _ID_COLUMNS
    candidates = []
    for delimiter in _DELIMITERS:
        with suppress(InputError):
            for number, cells in islice(_iterate_rows(text, delimiter, is_strict=False), _HEADER_SEARCH_ROWS):
                keys = [to_name_key(cell.lstrip("# ")) for cell in cells]
                if id_key := next((key for key in id_keys if key in keys), None):
                    candidates.append((len(cells), number, delimiter, cells, keys.index(id_key)))
                    break
    if not candidates:
        raise MissingHeaderError(
            _("No column is named “{name}”. Put that name above the students’ identifiers.").format(
                name=id_column or "id"
            )
        )
    _width, header_number, delimiter, header, id_index = max(candidates, key=lambda item: item[0])
    rows = [
        _create_row(number, cells + [""] * (len(header) - len(cells)), id_index)
        for number, cells in _iterate_rows(text, delimiter)
        if number > header_number and cells != header
    ]
    return StudentTable(header, rows)


def _iterate_rows(text: str, delimiter: str, *, is_strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the cells of each row that is not blank."""
    lines = io.StringIO(text + "\n", newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    number, row_count, line_count = 1, 0, lines.getvalue().count("\n")
    try:
        for cells in reader:
            # An unclosed quotation mark takes the rest of the text into the last cell.
            if is_strict and cells and cells[-1].endswith("\n") and reader.line_num == line_count:
                raise create_malformed_row_error(number)
            if any(map(clean_text, cells)) and not cells[0].startswith("```"):
                yield number, [cell.strip() for cell in cells]
                row_count += 1
            if row_count > MAX_STUDENTS + _HEADER_SEARCH_ROWS:
                raise InputError(
                    _("This table has more than {limit:,} students. Split it.").format(limit=MAX_STUDENTS)
                )
            number += 1  # as in a spreadsheet, a cell with line breaks occupies one row
    except csv.Error:
        raise create_malformed_row_error(number) from None


def _create_row(number: int, cells: list[str], id_index: int) -> StudentRow:
    student_id = clean_text(cells[id_index])
    if match := _TEXT_FORMULA.fullmatch(student_id):
        student_id = match[1] or match[2] or ""
    return StudentRow(number, student_id, cells)


def _parse_headerless_table(text: str) -> StudentTable | None:
    """Return identifiers from column 1 and names from the others, if every row has a digit or @ there."""
    first_line = text.strip().partition("\n")[0]
    rows = list(_iterate_rows(text, max(_DELIMITERS, key=first_line.count)))
    if not rows or not all(re.fullmatch(r"\S*[\d@]\S*", cells[0]) for _number, cells in rows):
        return None
    return StudentTable(
        ["id", "name"], [_create_row(number, [cells[0], " ".join(cells[1:])], 0) for number, cells in rows]
    )


def _find_name_indices(header: Sequence[str]) -> list[int]:
    keys = [to_name_key(cell) for cell in header]
    full_name_indices = [keys.index(key) for key in _NAME_COLUMNS if key in keys]
    return full_name_indices[:1] or [keys.index(key) for key in _NAME_PART_COLUMNS if key in keys]


def read_roster(
    path: Path,
    id_column: str | None = None,
    encoding: str | None = None,
    on_note: Callable[[str], None] = lambda note: None,
) -> list[Student]:
    """Read the students of a CSV file or a workbook. `on_note` is told of the rows that are skipped."""
    text = read_table_text(path, encoding, require_confidence=True)
    try:
        table = parse_student_table(text, id_column)
    except MissingHeaderError:
        if id_column or not (headerless_table := _parse_headerless_table(text)):
            raise
        table = headerless_table
    name_indices, skipped_numbers = _find_name_indices(table.header), []
    entries: dict[str, tuple[int, str]] = {}  # the row number and the name, by identifier
    for number, student_id, cells in table.rows:
        name = clean_text(" ".join(cells[index] for index in name_indices))
        if not student_id or (_SUMMARY_CELL.fullmatch(student_id) and not any(map(str.isalpha, name))):
            skipped_numbers.append(number)
            continue
        _check_identifier(number, student_id)
        first_number, first_name = entries.setdefault(student_id, (number, name))
        if first_name != name:
            raise InputError(
                _("Rows {0} and {1} have the identifier “{id}” with different names. Correct one.").format(
                    first_number, number, id=student_id
                )
            )
        skipped_numbers += [number] * (first_number != number)
    if not entries:
        raise InputError(_("“{path}” lists no students. Give a row for each student.").format(path=path))
    if skipped_numbers:
        note = _("These rows are skipped, because they repeat a student or have no identifier: {rows}.")
        on_note(note.format(rows=format_list(skipped_numbers)))
    return create_students([(student_id, name) for student_id, (_number, name) in entries.items()])


def _check_identifier(row_number: int, student_id: str) -> None:
    if len(student_id) > MAX_ID_LENGTH:
        raise InputError(
            _("The identifier in row {row} is longer than {limit} characters. Shorten it.").format(
                row=row_number, limit=MAX_ID_LENGTH
            )
        )
    if _ROUNDED_NUMBER.fullmatch(student_id):
        raise InputError(
            _(
                "A spreadsheet has rounded the identifier in row {row} to {id}. Format the column as text, "
                "and enter the identifiers again."
            ).format(row=row_number, id=student_id)
        )
