import pandas as pd
import pytest

from rgbdgpu.core.errors import UserError
from rgbdgpu.results.truth import MAX_TRUTH_BYTES, read_truth

HEADER = "frame,track_id,x_m,y_m,head_z_m,scored\n"
ROWS = "0,,,,,\n1,1,-0.466,1.23,1.6,1\n1,2,0.255,3.647,1.2,0\n"
CLEAN = HEADER + ROWS


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "truth.csv").write_bytes(text.encode(encoding))
        return read_truth(tmp_path / "truth.csv")

    return read


def test_a_clean_file(read):
    assert read(CLEAN).fillna(-9).to_dict("list") == {
        "frame": [0, 1, 1],
        "track_id": [-9, 1, 2],
        "x_m": [-9, -0.466, 0.255],
        "y_m": [-9, 1.23, 3.647],
        "head_z_m": [-9, 1.6, 1.2],
        "scored": [0, 1, 0],
    }


def test_everyone_is_scored_unless_the_file_says_otherwise(read):
    assert read("frame,track_id,x_m,y_m\n0\n1,anna,0,0\n")["scored"].tolist() == [0, 1]
    assert read(HEADER + "1,1,0,0,,\n1,2,1,0,,0\n")["scored"].tolist() == [1, 0]


SAME_AS_CLEAN = {
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": CLEAN.replace("3.647", '"3,647"'),
    "spaces": CLEAN.replace(",", " , "),
    "header in words": "Frame,Track ID,X (m),Y [m],Head Z m,SCORED\n" + ROWS,
    "title": 'sep=,\n"Till 3; Monday\n\n' + CLEAN,
    "empty rows and comments": CLEAN.replace("\n", "\n\n , ,\n# checked\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "frames with a point": CLEAN.replace("\n0,", "\n0.0,").replace("\n1,", "\n1.0,"),
    "frames with three decimals": CLEAN.replace("\n0,", "\n0.000,").replace("\n1,", "\n1.000,"),
    "words for flags and blanks": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",no\n").replace(",,,,,", ",NA,NA"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "joined files": CLEAN.replace("1,2,", HEADER + "1,2,"),
}


@pytest.mark.parametrize("text", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, text):
    pd.testing.assert_frame_equal(read(text), read(CLEAN))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1.200,1,0,0", "frame is '1.200'; that may be thousands or decimals"),
        ("2.5,1,0,0", "frame is '2.5'; give every row a whole frame number"),
        ("-1,1,0,0", "frame is '-1'"),
        (",1,0,0", "frame is missing"),
        ("2,,0,0", "track_id is missing"),
        ("1,2,0,0", "track_id is '2'; it is in this frame already"),
        ("2,1,0,", "y_m is missing"),
        ("2,1,46 cm,0", "x_m is '46 cm'; give a plain number of metres"),
        ("2,1,0,3647", "y_m is '3647'"),
        ("2,1,0,0,1.6,maybe", "scored is 'maybe'"),
        ("2,,,,,1", "scored is '1'; the row holds nobody"),
        ("2,1,0,5,1,5,1,6,1", ".* more cells than the header's 6; write decimals with a point"),
        ('2,1,0,0,"tall\n3,1,0,0,1.6,1', "a cell runs on into other rows"),
    ],
)
def test_a_doubtful_row_is_refused_by_its_line(read, row, message):
    with pytest.raises(UserError, match=f"truth.csv: line 7: {message}"):
        read(f"A title\n{CLEAN}\n{row}\n")


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("", "utf-8", "no header names frame, track_id, x_m, y_m"),
        (CLEAN.replace("y_m", "y"), "utf-8", "no header names y_m;"),
        (CLEAN.replace("head_z_m", "X_M"), "utf-8", "two columns are named x_m"),
        (HEADER, "utf-8", "no rows"),
        ("PK\x03\x04\0\0" + CLEAN, "utf-8", "not a text file"),
    ],
)
def test_a_file_that_is_no_truth_is_refused(read, text, encoding, message):
    with pytest.raises(UserError, match=message):
        read(text, encoding)


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(UserError, match="no such file"):
        read_truth(tmp_path / "truth.csv")
    with (tmp_path / "truth.csv").open("wb") as file:
        file.truncate(MAX_TRUTH_BYTES + 1)
    with pytest.raises(UserError, match="limit of 200 MB"):
        read_truth(tmp_path / "truth.csv")


@pytest.mark.parametrize(("clip", "heads"), [("lab-queue", 214), ("lab-seated", 76), ("overhead", 107)])
def test_real_truth(shared, clip, heads):
    assert read_truth(shared / "data" / "rgbd" / clip / "truth.csv")["scored"].sum() == heads


@pytest.mark.parametrize(
    "error", ["#REF!", "#DIV/0!", "#NAME?", "#BEZUG!", "#¡VALOR!", "#ССЫЛКА!", "#NV", "####", "Err:502"]
)
@pytest.mark.parametrize(
    "row", ["{},3,1,1,1.6,1", "2,{},1,1,1.6,1", "2,3,{},1,1.6,1", "2,3,1,1,{},1", "2,3,1,1,1.6,{}"]
)
def test_a_spreadsheets_error_is_refused_with_its_line(read, row, error):
    with pytest.raises(UserError, match=r"line 5: \w+ is '(#|Err)"):
        read(CLEAN + row.format(error))


@pytest.mark.parametrize(
    "row", ["#REF!,#REF!,#REF!,#REF!,#REF!,#REF!", "#REF!,,,,,", "#N/A,,,,,", "#GETTING_DATA,3,1,1,,"]
)
def test_a_row_that_begins_with_an_error_is_no_comment(read, row):
    with pytest.raises(UserError, match="line 5: frame is '#"):
        read(CLEAN + row)


@pytest.mark.parametrize("row", ["#2,3,1,1,1.6,1", "# REF!", "#TODO, check this", "########", "####,,,,,", "#really?"])
def test_a_comment_is_no_error(read, row):
    assert len(read(CLEAN + row)) == 3
