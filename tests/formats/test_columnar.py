import pandas
import pytest

from icdseq import IcdseqError
from icdseq.corpora.formats import ReadOptions, open_columnar, write_table
from icdseq.corpora.formats.tables import cells, columns

HEADER = ["certificate", "sex", "age", "underlying"]
ROWS = [["7", "F", "70-74", "i21.9"], [" 7.0", "1", "6 months", ""], ["NA", "F", "70-74", "heart attack"]]


@pytest.mark.parametrize("name", ["deaths.csv", "deaths.xlsx", "deaths.parquet", "deaths.jsonl", "frame"])
def test_every_table_gives_the_same_columns(name, tmp_path):
    source = pandas.DataFrame(ROWS, columns=HEADER) if name == "frame" else tmp_path / name
    if name != "frame":
        write_table(source, HEADER, ROWS)
    with open_columnar(source, ReadOptions()) as read:
        roles = columns.find_columns(read.table.name, read.table.header, {})
        read.load([1, 2, 3], key=0)
    people = read.people(roles)
    assert [people.values[place] for place in people.places] == [(2, 70), (1, 0.5), (2, 70)]
    assert read.keys[0] == read.keys[1] != read.keys[2] == 0
    with pytest.raises(IcdseqError, match=f"row {4 if name.endswith(('csv', 'xlsx')) else 3}: malformed"):
        read.column(3, cells.read_cause)


def test_clef_files_become_a_row_a_certificate(root):
    path = root / "examples/clef/FR/test/raw/corpus/CausesCalculees_FR_test.csv"
    with open_columnar(path, ReadOptions()) as read:
        read.load([read.table.header.index("sex")], key=0)
    assert len(set(read.keys)) == len(read.numbers) == 4
    assert set(read.column(read.table.header.index("sex")).values) == {"1", "2"}
