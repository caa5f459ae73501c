import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

import recbench
from recbench import UsageError
from recbench.data.summary import summary

ROWS = [
    ("José", "007", 2.5, 1_700_000_000),
    ("José", "7", 4.0, 1_702_000_000),
    ("NA", "1e3", 1.0, 1_703_100_000),
    ("NA", "007", 5.0, 1_704_000_000),
]
FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating", "time"])


def text(separator=",", header="user,item,rating,time", rows=ROWS):
    lines = [header.split(",")] * bool(header) + rows
    return "".join(separator.join(map(str, line)) + "\n" for line in lines)


def dated(style):
    return text(rows=[(*row[:3], pd.Timestamp(row[3], unit="s").strftime(style)) for row in ROWS])


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "r.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return recbench.load(path, **options)

    return read


def rows_of(ratings):
    return list(ratings.to_frame().itertuples(False, None))


SPELLINGS = {
    "clean": text(),
    **{f"separator {s!r}": text(s) for s in ("\t", ";", "|", "::", " ", "   ", ", ")},
    **{f"no header {s!r}": text(s, "") for s in (",", "\t", "::", " ")},
    "recbole": text("\t", "user_id:token,item_id:token,rating:float,timestamp:float"),
    "other names": text(header="Customer ID,ASIN,Stars ,DATE"),
    "reordered": FRAME.assign(note="a, b").iloc[:, ::-1].to_csv(index=False),
    "with an index": FRAME.to_csv(),
    "quoted": FRAME.to_csv(index=False, quoting=1),
    "a line break in a cell": FRAME.assign(review="good\nfilm").to_csv(index=False),
    "spreadsheet": ("März;;;\r\n;;;\r\n" + text(";").replace(".", ",") + ";;;\r\n").encode(
        "cp1252"
    ),
    "title without a header": "My ratings\n\n" + text(header=""),
    "excel's hint": "sep=;\n" + text(";"),
    "utf-16": text("\t").encode("utf-16"),
    "byte-order mark": text().encode("utf-8-sig"),
    "decomposed accents": text().replace("é", "e\u0301", 1),
    "no-break spaces": text().replace("NA,", "NA\xa0,", 1),
    "old mac": text().replace("\n", "\r"),
    "empty lines": text().replace("\n", "\n  \n\n"),
    "trailing separator": text(header="").replace("\n", ",\n"),
    "gzip": gzip.compress(text().encode()),
    "parquet": FRAME.to_parquet(),
    "milliseconds": text().replace("000\n", "000000\n"),
    "iso dates": dated("%Y-%m-%dT%H:%M:%SZ"),
    "day first": dated("%d/%m/%Y %H:%M:%S"),
    "month first": dated("%m/%d/%Y %H:%M:%S"),
    "month names": dated("%d %b %Y %H:%M:%S"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_clean_rows(read, name):
    assert rows_of(read(SPELLINGS[name])) == ROWS


def test_a_workbook_gives_the_clean_rows(tmp_path):
    book = FRAME.assign(item=["007", 7, "1e3", "007"], time=pd.to_datetime(FRAME.time, unit="s"))
    book.to_excel(tmp_path / "r.xlsx", index=False, startrow=2)
    assert rows_of(recbench.load(tmp_path / "r.xlsx")) == ROWS


def test_a_dataframe_keeps_the_type_of_its_ids():
    ratings = recbench.load(
        pd.DataFrame({"user": [5, 3, None], "item": ["a", "b", "c"], "rating": 2})
    )
    assert rows_of(ratings) == [(5, "a", 2), (3, "b", 2)]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("w,x,y,z", "x,w,y,z"),
        ("w,x,y,z", "item,user,rating,time"),
        ("", ["item", "user", "rating"]),
    ],
)
def test_columns_takes_names_or_roles(read, header, columns):
    assert rows_of(read(text(header=header), columns=columns))[0][:3] == ("007", "José", 2.5)


def test_spreadsheet_day_numbers_are_dates(read):
    assert read("user,item,date\na,b,45292.5\n").times == [
        pd.Timestamp("2024-01-01 12:00").timestamp()
    ]


def test_ids_that_are_also_column_names_are_no_header(read):
    assert len(read("a,b,1\nuser,film,2\nc,d,3\n")) == 3


def test_the_latest_of_a_repeated_pair_is_kept(read):
    ratings = read(text(rows=[*ROWS, ("José", "7", 1, 1_600_000_000)]))
    assert rows_of(ratings) == ROWS
    assert "dropped 1 repeated pair" in summary(ratings)


def test_repeated_events_are_one_interaction_at_their_first_time(read):
    ratings = read("user,item,time\na,x,9\na,y,5\na,x,2\n")
    assert ratings.implicit
    assert rows_of(ratings) == [("a", "y", 5), ("a", "x", 2)]


def test_rows_without_a_rating_are_dropped_and_counted(read):
    ratings = read(text() + "z,z,,1\nz,y,n/a,1\n")
    assert (rows_of(ratings), ratings.n_users) == (ROWS, 2)
    assert summary(ratings) == (
        "r.csv: 4 ratings by 2 users of 3 items; scale 1 to 5; "
        "user=user, item=item, rating=rating, time=time; dropped 2 rows with no rating."
    )


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (bytes(range(256)) * 9, {}, "is binary"),
        ("user,item,rating\n", {}, "no rows"),
        ("a\nb\n", {}, "a user and an item"),
        (text() + "\nx,y,,3,1\n", {}, "line 7: 5 fields"),
        (text() + "\nx,y,n/a?,1\n", {}, "line 7: the rating 'n/a\\?' is not a number"),
        (text() + "x,y,inf,1\n", {}, "line 6: the rating inf"),
        (text(), {"scale": (1, 4)}, "line 5: the rating 5 is outside"),
        (text(header="a,b,c,d"), {}, "ambiguous.*--columns"),
        ("user,item,plays\na,b,3\n", {}, "ambiguous whether 'plays'"),
        ("user,item,score,stars\na,b,3,4\n", {}, "ambiguous between"),
        (text(), {"columns": "user,iten"}, "Did you mean 'item'"),
        ("user,item,rating,date\na,b,3,01/02/2024\n", {}, "line 2.*day or the month"),
        ("user,item,rating,date\na,b,3,soon\n", {}, "line 2.*no date"),
        ("user;item;rating\na;b;1,234\n", {}, "thousands or decimals"),
        ('user,item,rating,title\na,b,3,"x\nc,d,4,y\n', {}, "line 2: a quotation mark"),
        (gzip.compress(text().encode())[:-9], {}, "Cannot read"),
        (gzip.compress(b"a,b,1\n" * 15_000_000), {}, "past the limit"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_input_names_the_cause_and_the_place(read, content, options, message):
    with pytest.raises(UsageError, match=message):
        read(content, **options)


def test_a_workbook_that_unpacks_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "r.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(80 << 20))
    with pytest.raises(UsageError, match="past the limit"):
        recbench.load(tmp_path / "r.xlsx")


def test_core_drops_until_nothing_is_left_to_drop(frame):
    expected = frame[frame.rating >= 3]
    for _ in range(50):
        sizes = [expected.groupby(side).rating.transform("size") for side in ("user", "item")]
        expected = expected[np.minimum(*sizes) >= 6]
    assert 0 < len(expected) < len(frame)
    assert rows_of(recbench.load(frame, min_rating=3, core=6)) == list(
        expected.itertuples(False, None)
    )


def test_a_pair_in_the_test_file_leaves_training(frame):
    ratings = recbench.load(frame[:400], test=frame[390:])
    assert rows_of(ratings.take(ratings.folds < 0)) == list(frame[:390].itertuples(False, None))
    assert "dropped 10 training rows" in summary(ratings)
