import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morava.errors import Refused
from morava.tables.reading import read_table
from morava.tables.table import Reading
from rigs.weka import internal_values

AWKWARD = r"""% a comment
@RELATION 'odd one'
@attribute 'it\'s' {'a b',"c,d",'?',e} % why not
@attribute n integer [1,10]
@attribute when date "dd/MM/yyyy HH:mm"
@attribute note string
@data
'a b', 1e3, "02/01/1970 12:00", 'line\none % kept'
"c,d"	-.5	?	x
'?',?,?,?,{2}

{1 4, 3 y}
"""


def test_every_shared_file_gives_the_values_that_weka_holds(data, tmp_path):
    (tmp_path / "awkward.arff").write_text(AWKWARD)
    paths = [tmp_path / "awkward.arff", *sorted((data / "tables" / "arff").glob("*.arff"))]
    assert len(paths) == 13
    for path, (names, values) in zip(paths, internal_values(paths, tmp_path), strict=True):
        table = read_table(path)
        assert table.names == names
        ours = np.column_stack([c.values * (86_400_000 if c.kind == "date" else 1) for c in table.columns])
        # Weka numbers strings from 1, and keeps 0 for one that a sparse row leaves out.
        text = [column.kind == "text" for column in table.columns]
        values[:, text] = np.where(values[:, text] > 0, values[:, text] - 1, np.nan)
        np.testing.assert_allclose(ours, values, rtol=1e-12, err_msg=path.name)


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"]), max_size=6), min_size=1, max_size=5, unique=True))
def test_any_quoted_label_comes_back(labels):
    escapes = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"})
    quoted = [f"'{label.translate(escapes)}'" for label in labels]
    (column,) = read_table("\n".join([f"@attribute a {{{','.join(quoted)}}}", "@data", *quoted]).encode()).columns
    assert [*map(column.text, column.values)] == labels


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("@data\n1,x\n2,z", "line 6: the value of 'b' is not one of its declared labels"),
        ("@data\none,x", "line 5: the value of 'a' is not a valid numeric"),
        ("@data\n1", "line 5 has 1 values for 2"),
        ("@data\n1,'x", "line 5 opens a quotation"),
        ("@data\n{7 1}", "line 5 is not a sparse row"),
        ("@attribute c relational\n@data", "flatten a relation"),
        ("", "no @data"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(rest, cause):
    with pytest.raises(Refused, match=cause):
        read_table(f"@relation r\n@attribute a real\n@attribute b {{x,y}}\n{rest}".encode())


def test_declared_kinds_can_be_corrected():
    text = b"@relation r\n@attribute a real\n@attribute b {05,10}\n@data\n1,05\n2,10"
    a, b = read_table(text, Reading(kinds={"a": "nominal", "b": "numeric"})).columns
    assert (a.labels, b.values.tolist()) == (("1", "2"), [5, 10])
