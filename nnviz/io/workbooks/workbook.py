"""Convert the largest sheet of an Excel or OpenDocument workbook to delimited text."""

import csv
import io
import zipfile
from pathlib import Path
from typing import BinaryIO
from xml.etree.ElementTree import ParseError

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.streams import ProgressCallback, check_byte_count, create_read_error, open_bytes
from nnviz.io.workbooks.ods import read_ods
from nnviz.io.workbooks.sheet import Sheet, fill_merged_cells, format_number
from nnviz.io.workbooks.xlsx import remove_isolated_cells
from nnviz.limits import check_cell_count
from nnviz.text.matching import format_list


def read_sheet_text(
    path: Path, delimiter: str, on_progress: ProgressCallback = lambda done: None
) -> tuple[str, tuple[str, ...]]:
    """Return the delimited text of the largest visible sheet, and notes on what was not read."""
    from python_calamine import CalamineError

    with open_bytes(path) as file:
        try:
            sheets, isolated_cells = _read_sheets(file, on_progress)
        except InputError:
            raise
        except (CalamineError, ParseError, ValueError, OverflowError, RuntimeError) as error:
            raise create_read_error(path, error) from None
    if not sheets:
        return "", ()
    sheet = max(sheets, key=lambda sheet: sheet.cell_count)
    check_cell_count(sheet.cell_count)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    character_count = 0
    for index, row in enumerate(fill_merged_cells(sheet)):
        if index % 200 == 0:
            on_progress(min(1.0, index / sheet.row_count))
        character_count += writer.writerow(row if any(row) else ())
        check_byte_count(character_count)
    notes = []
    if len(sheets) > 1:
        note = _(
            "The sheet “{name}” is read, the largest of {count}. For another, copy it to a file of its own."
        )
        notes.append(note.format(name=sheet.name, count=len(sheets)))
    if isolated_cells:
        notes.append(
            _("Cells far from the table are not read: {cells}.").format(cells=format_list(isolated_cells))
        )
    return text.getvalue(), tuple(notes)


def _read_sheets(file: BinaryIO, on_progress: ProgressCallback) -> tuple[list[Sheet], list[str]]:
    """Return the visible, non-empty sheets, and the references of the isolated cells."""
    if not zipfile.is_zipfile(file):
        return _read_excel(file), []
    archive = zipfile.ZipFile(file)
    check_byte_count(sum(member.file_size for member in archive.infolist()))
    if "content.xml" in archive.namelist():
        return read_ods(archive.open("content.xml"), on_progress)
    copy, isolated_cells = remove_isolated_cells(archive, on_progress)
    return _read_excel(copy or file), isolated_cells


def _read_excel(file: BinaryIO) -> list[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    file.seek(0)
    workbook, sheets = CalamineWorkbook.from_filelike(file), []
    for metadata in workbook.sheets_metadata:
        if metadata.visible != SheetVisibleEnum.Visible or metadata.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=True)
        if sheet.start and sheet.end:
            rows = (
                [format_number(cell) if isinstance(cell, float) else str(cell) for cell in row]
                for row in sheet.iter_rows()
            )
            cell_count, row_count = sheet.height * sheet.width, sheet.end[0] + 1
            sheets.append(
                Sheet(sheet.name, cell_count, row_count, rows, sheet.start[1], sheet.merged_cell_ranges)
            )
    return sheets
