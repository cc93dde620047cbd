import pytest

from nnviz.io.read_options import ReadOptions
from nnviz.io.tables.table_reader import read_table


@pytest.mark.parametrize(
    ("text", "expected_lines"),
    [
        ("length,width\n0,0\n,\n4,0\nNA,NA\n0,4\n", [2, 3, 4, 5, 6]),
        ("length,width\n,\nNA,NA\n4,0\n\n0,4\n1,1\n,\n\n", [2, 3, 4, 6, 7, 8]),
        ("Title\n\nlength,width\n1,2\n# comment\n3,4\n  \n5,6\n", [4, 6, 8]),
        ("NA,NA\n1.5,2\n3,4\n5,6\n", [1, 2, 3, 4]),
        ("x\n1\n\n3\nNA\n5\n\n\n", [2, 3, 4, 5, 6]),
        ("name,a,b\np,1,2\nq,,\nr,3,4\ns,5,6\nTotal,9,12\n", [2, 3, 4, 5, 6]),
        ("a\tb\n1\t2\n\t\n3\t4\n5\t6\n", [2, 3, 4, 5]),
    ],
)
def test_keep_all_rows_preserves_every_data_row(text, expected_lines):
    assert read_table(text, ReadOptions(keep_all_rows=True)).line_numbers.tolist() == expected_lines
