from pathlib import Path

import pytest
from scipy.io.arff import loadarff

from nnviz.errors import InputError
from nnviz.io.tables.dataset_reader import read_data

ARFF = """% A comment
@RELATION pets
@ATTRIBUTE 'body mass' REAL
@attribute site {1, 2, 3}
@attribute class {'big, dog', cat}
@DATA
1.5, 1, 'big, dog'
?,2,cat % A comment
-3e1,3,cat
4,1,"big, dog"
"""


def test_arff_matches_scipy():
    path = Path(__file__).parents[1] / "fixtures" / "plain_iris.arff"
    data, expected = read_data(path).data, loadarff(path)[0].tolist()
    assert data.values.tolist() == [list(row[:-1]) for row in expected]
    assert [data.classes[code] for code in data.class_indices] == [row[-1].decode() for row in expected]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_arff_uses_declared_names_and_types(tmp_path, encoding, newline):
    (tmp_path / "a").write_text(ARFF, encoding, newline=newline)
    read_result = read_data(tmp_path / "a")
    assert [(column.name, column.kind, column.missing) for column in read_result.columns] == [
        ("body mass", "number", 1),
        ("site", "category", 0),
        ("class", "category", 0),
    ]
    assert read_result.class_counts == {"big, dog": 2, "cat": 2}


@pytest.mark.parametrize(("row", "message"), [("1,2", "line 11 is 2"), ("{0 1}", "Line 11 is a sparse")])
def test_invalid_row_is_rejected_with_line_number(tmp_path, row, message):
    (tmp_path / "a").write_text(ARFF + row)
    with pytest.raises(InputError, match=message):
        read_data(tmp_path / "a")
