"""Text files as people and spreadsheets write them."""

import csv
import gzip
import io

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayespao as bp
from bayespao.logs import delimited
from bayespao.logs.categories import categorical
from bayespao.logs.read import outcome_matrix
from bayespao.logs.tables import open_table

pytestmark = pytest.mark.usefixtures("any_batching")

BOTH = bp.Structure("lint & `unit test`", costs={"lint": 1, "unit test": 1})
HEADER = "note,lint,unit test\n"
ROWS = "café,1,0\nslow one,0,\nanother long note,1,1\nlast,1,0\n"
PLAIN = HEADER + ROWS
EXPECTED = [[1, 0], [0, -1], [1, 1], [1, 0]]

SAME_LOG = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "windows": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": PLAIN.replace("\n", "\r"),
    "mixed line ends": PLAIN.replace("\n", "\r\n", 2),
    "utf-16": PLAIN.encode("utf-16"),
    "cp1252 in an ignored column": PLAIN.encode("cp1252"),
    "no last line end": PLAIN.rstrip(),
    "blank lines": "\n" + PLAIN.replace("\nlast", "\n\n  \nlast") + "\n\n",
    "bare separators": PLAIN.replace("\nlast", "\n,,\nlast") + ',,\n"","",""\n',
    "title": "Nightly report,,\n,,\n" + PLAIN,
    "export details": "# Exported: today, late; by cron\nsep=,\n" + PLAIN,
    "capitals and spaces": "Note , LINT,Unit  Test \n" + ROWS,
    "space after separators": PLAIN.replace("1,1", '"1","1"').replace(",", ", "),
    "separator ends each line": PLAIN.replace("\n", ",\n"),
    "separator ends each row": HEADER + ROWS.replace("\n", ",\n"),
    "separator ends the header": HEADER.replace("\n", ",\n") + ROWS,
    "quoted separator": PLAIN.replace("last", '"a, ""b"""'),
    "line breaks in a cell": PLAIN.replace("slow one", '"' + "x,1,1\n" * 20 + '"'),
    "inch mark": PLAIN.replace("slow one", '5" disk'),
    "decimal points": PLAIN.replace("1", "1.0"),
    "two files joined": "\ufeff" + PLAIN.replace("last", "\ufeff" + HEADER + "last"),
}


def read(path, **options):
    return outcome_matrix(BOTH, path, **options).tolist()


@pytest.mark.parametrize("form", SAME_LOG)
def test_ordinary_files_read_alike(written, form):
    path = written(SAME_LOG[form])
    assert read(path) == EXPECTED
    assert bp.read_log(path).astype("Int8").fillna(-1).to_numpy().tolist() == EXPECTED


def test_compressed_text_and_a_name_that_looks_like_a_pattern(written):
    assert read(written(gzip.compress(PLAIN.encode()), "log [1].csv.gz")) == EXPECTED


@pytest.mark.parametrize(
    "content", ["s;y\n1,5;1\n2,5;0\n", "note;y\na, b, c;1\nd, e, f;0\n", "y,who\n1,al\n0,jo\n"]
)
def test_one_experiment_is_enough_to_find_the_header(written, content):
    assert bp.read_log(written(content)).to_dict("list") == {"y": [True, False]}


def test_parquet_with_binary_identifiers_and_nested_columns(tmp_path):
    columns = {"item": [b"\xff1", b"\xfe1"], "tags": [[1], [2]], "a": [True, None]}
    pd.DataFrame(columns).to_parquet(tmp_path / "log")
    assert bp.read_log(tmp_path / "log").to_dict("list") == {"a": [True, None]}


def test_a_code_page_is_named_by_option(written):
    path, accented = written("café\n1\n".encode("cp1252")), bp.Structure("café", {"café": 1})
    with pytest.raises(bp.BayesPAOError, match=r"caf\\\\xe9.*option encoding"):
        bp.read_log(path, accented)
    assert bp.read_log(path, accented, encoding="cp1252")["café"].tolist() == [True]
    with pytest.raises(bp.BayesPAOError, match="encoding is 'klingon'"):
        bp.read_log(path, encoding="klingon")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "x,1,oops\n", "row 6 of the file, column 'unit test', the value 'oops'"),
        ("Title\n\n" + PLAIN + '"two\nlines",1,1\n\nx,2,1\n', "row 11 of the file, column 'lint'"),
        (PLAIN + "a, b,1,1\n", r"row 6 of the file has 4 cell\(s\) where the header has 3"),
        (PLAIN + "Total: 4\n", "row 6 of the file has 1 cell"),
        (PLAIN.replace("slow", '"slow'), "row 3 of the file opens a quote"),
        ('lint,unit test,note\n1,1,"open\n0,0,x\n', "row 2 of the file opens a quote"),
        (ROWS, "no column 'lint'"),
        ("", "nothing in"),
        (b"PK\x03\x04rest", "save the log as CSV"),
        (b"PAR1 and no more", "Cannot read"),
        (bytes(range(256)), "no column"),
    ],
)
def test_a_faulty_file_is_refused_at_its_line(written, content, message):
    with pytest.raises(bp.BayesPAOError, match=message):
        read(written(content))


def test_a_path_that_cannot_be_read(tmp_path, written):
    cut_short = written(gzip.compress(PLAIN.encode() * 50)[:-20], "log.csv.gz")
    for path, cause in [(tmp_path / "x", "No such file"), (tmp_path, "folder"), (cut_short, "")]:
        with pytest.raises(bp.BayesPAOError, match=f"Cannot read .*{cause}"):
            read(path)


def test_a_short_row_is_padded_and_reported(written):
    with pytest.warns(bp.BayesPAOWarning, match="1 row.* fewer cells than the header, from row 3"):
        assert read(written(PLAIN.replace("0,\n", "0\n"))) == EXPECTED


def test_in_a_table_of_outcomes_alone_a_bare_row_is_an_item_unless_all_are_at_the_end(written):
    filled = "lint,unit test\n" + "1,0\n" * 12
    assert read(written(filled + ",\n" * 30 + "1,1\n,\n"))[11:] == (
        [[1, 0]] + [[-1, -1]] * 30 + [[1, 1], [-1, -1]]
    )
    with pytest.warns(bp.BayesPAOWarning, match="last 30 row"):
        assert len(read(written(filled + ",\n" * 30))) == 12


def test_a_single_column_keeps_its_empty_cells_as_pandas_writes_them(written):
    assert bp.read_log(written('a\n1\n""\n\n0\n'))["a"].isna().tolist() == [False, True, False]


def test_cells_survive_whichever_parser_takes_their_block(tmp_path):
    cell = st.text('ab,"\n;é', max_size=4).map("x{}".format)

    @given(st.lists(st.lists(cell, min_size=3, max_size=3), max_size=12), st.booleans())
    def check(rows, quote_all):
        text = io.StringIO()
        quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
        csv.writer(text, quoting=quoting).writerows([["p", "q", "r"], *rows])
        (tmp_path / "log.csv").write_bytes(text.getvalue().encode())
        table = open_table(tmp_path / "log.csv", ["p", "q"], None)
        assert isinstance(table, delimited.DelimitedTable)
        batches = table.batches([2, 0, 1], few=[1])
        assert [row for x in batches for row in x[[0, 1, 2]].to_numpy().tolist()] == rows

    check()


def test_categories_stand_for_their_cells():
    @given(st.integers(0, 9).flatmap(lambda n: st.lists(st.text("01é ", max_size=n), min_size=1)))
    def check(cells):
        assert list(categorical(pa.array(cells))) == cells

    check()
