import zipfile
from pathlib import Path

import openpyxl
import pytest

from nnviz.errors import InputError
from nnviz.io.tables.dataset_reader import read_data
from nnviz.io.workbooks.workbook import read_sheet_text

FIXTURES = Path(__file__).parents[1] / "fixtures"


def write_ods(path, rows_xml):
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Sheet1">{rows_xml}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def create_row(*cells, repeat_count=1):
    return f'<table:table-row table:number-rows-repeated="{repeat_count}">{"".join(cells)}</table:table-row>'


def create_cell(text, attributes=""):
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def test_merged_labels_fill_their_range():
    read_result = read_data(FIXTURES / "merged_labels.xlsx")
    assert (read_result.row_count, read_result.class_counts) == (30, {"A": 15, "B": 15})


def test_merged_range_in_offset_table_is_filled_and_title_is_not(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for reference, value in {"C2": "Title", "C3": 1, "D3": "a", "C4": 2, "C5": 3, "D5": "b"}.items():
        sheet[reference] = value
    sheet.merge_cells("C2:D2")
    sheet.merge_cells("D3:D4")
    workbook.save(tmp_path / "a.xlsx")
    assert read_sheet_text(tmp_path / "a.xlsx", ";")[0].split() == ["Title;", "1;a", "2;a", "3;b"]


def test_isolated_cell_is_listed_and_not_read():
    read_result = read_data(FIXTURES / "stray_far_cell.xlsx")
    assert (read_result.row_count, len(read_result.columns)) == (12, 3)
    assert "Cells far from the table are not read: BE1048576." in read_result.notes


def test_repeated_cells_above_limit_are_rejected():
    with pytest.raises(InputError, match="94,371,840 cells"):
        read_data(FIXTURES / "repeated_cells.ods")


def test_ods_reader_handles_repeated_merged_and_isolated_cells(tmp_path):
    rows = [
        create_row(
            create_cell("25%", 'office:value="0.25"'), create_cell("a", 'table:number-rows-spanned="2"')
        ),
        create_row(create_cell("2"), "<table:covered-table-cell/>"),
        create_row(create_cell("3", 'table:number-columns-repeated="2"'), repeat_count=2),
        create_row('<table:table-cell table:number-columns-repeated="16384"/>', repeat_count=10**6),
        create_row(create_cell("note")),
    ]
    text, notes = read_sheet_text(write_ods(tmp_path / "a.ods", "".join(rows)), ";")
    assert text == "0.25;a\n2;a\n3;3\n3;3\n"
    assert notes == ("Cells far from the table are not read: A1000005.",)


def test_malformed_ods_is_rejected(tmp_path):
    with pytest.raises(InputError, match="could not be read"):
        read_data(write_ods(tmp_path / "a.ods", "<table:table-row>"))
