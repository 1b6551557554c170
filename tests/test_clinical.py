"""A clinical table means the same however it was saved, or is refused with the cause."""

import openpyxl
import pandas as pd
import pytest

from nephrokit import NephrokitError
from nephrokit.clinical.headers import CLINICAL
from nephrokit.clinical.matching import Named
from nephrokit.clinical.patients import ClinicalFile, join, with_egfr

CLEAN = """slide,patient,site,age,sex,creatinine_mg_dl,follow_up_years,event
007,a,Zürich,50,M,1.0,2.5,1
008,a,Zürich,50,M,1.0,2.5,1
case.1,b,Köln,30,F,0.5,0.5,0
c,c,Köln,70,M,1.125,,
"""
SLIDES = ["/s/007.svs", "/s/008.svs", "/s/case.1.svs", "/s/c.ome.tif"]
EXPECTED = {
    "age": [50, 30, 70],
    "creatinine_mg_dl": [1, 0.5, 1.125],
    "event": [1, 0, None],
    "follow_up_years": [2.5, 0.5, None],
    "sex": ["M", "F", "M"],
    "site": ["Zürich", "Köln", "Köln"],
}


@pytest.fixture
def read(tmp_path):
    def read(content, slides=SLIDES, encoding="utf-8", **options):
        path = content
        if isinstance(content, str):
            path = tmp_path / "clinical.csv"
            path.write_bytes(content.encode(encoding))
        return join(ClinicalFile(path, **options).read(), list(map(Named, slides)), CLINICAL)

    return read


def assert_as_clean(joined):
    expected = pd.DataFrame(EXPECTED, pd.Index(list("abc"), name="patient"))
    pd.testing.assert_frame_equal(joined.table, expected, check_dtype=False)
    assert joined.of_slides.tolist() == list("aabc") and joined.unmatched.empty


def edited(*pairs):
    text = CLEAN
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        edited(",", ";", ".", ",", "case,1", "case.1", "\n", "\r\n"),
        edited(",", "\t", "\n", "\r"),
        "Patient, list of 2024\n\n" + edited("\n", "\n,,,\n\n", ",", " , "),
        edited(",M,", ",male,", ",F,", ",Female,", "007", "7", "case.1", "CASE.1.SVS"),
        edited(
            "creatinine_mg_dl",
            "Creatinine (µmol/L)",
            "1.0",
            "88.4",
            "F,0.5",
            "F,44.2",
            "1.125",
            "99.45",
        ),
        edited(
            "follow_up_years",
            "Follow-up (months)",
            "2.5,1",
            "30,yes",
            "0.5,0\n",
            "6,No\n",
            ",,",
            ",n/a,-",
        ),
        edited("008,a,Zürich,50,M,1.0,2.5,1", "008,a,,,,,,", "30,F,0.5", "30 years,F,44.2 umol/l"),
        edited(
            "follow_up_years,event\n",
            "Follow up,event\n,,,y,,mg/dL,months,\n",
            "2.5,",
            "30,",
            "0.5,0\n",
            "6,0\n",
        ),
        edited("007,a,Zürich,50,M,1.0,2.5,1\n008", '"007.svs; 008.svs"'),
    ],
)
def test_a_table_as_people_type_it(read, text):
    assert_as_clean(read(text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_table_as_windows_saves_it(read, encoding):
    assert_as_clean(read(CLEAN, encoding=encoding))


def test_a_workbook_with_a_cover_numbers_for_ids_and_merged_cells(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("data")
    sheet.append(["Study"])
    for line in edited("slide", "Biopsy no").splitlines():
        sheet.append([float(c) if c[:1].isdigit() else c for c in line.split(",")])
    sheet.merge_cells("B3:B4")
    book.save(path := tmp_path / "clinical.xlsx")
    assert_as_clean(read(path, columns={"biopsy no": "slide"}))
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(NephrokitError, match=r"several tables.*--sheet"):
        read(path)
    assert_as_clean(read(path, columns={"Biopsy no": "slide"}, sheet="data"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (edited("1.125", "99"), r'line 5: creatinine_mg_dl is "99".*µmol/L'),
        (edited(",M,", ",1,", ",F,", ",0,"), "line 2.*F or M"),
        (edited("008,", "007.svs,"), "line 3.*duplicate of line 2"),
        (edited("008,a,Zürich,50", "008,a,Zürich,51"), 'line 3.*patient a has "50"'),
        (edited("008,a", "008,"), "line 3.*needs its patient"),
        (edited("70", "90+"), "line 5.*not a number"),
        (edited("1.125", "<0.2"), "line 5.*not a number"),
        (edited("F,0.5", 'F,"0,5"'), "line 5.*decimals or thousands"),
        (edited("F,0.5", "F,0,5"), "line 4 has more cells"),
        (edited(",b,", ',"b,'), "line 4 opens a quote"),
        (edited("event", "Gender"), "two columns for sex"),
        (edited("slide,patient", "a,b"), "no header row.*--column"),
        ("slide,age\nx,1\n", "No row.*fits a slide"),
        ("slide,fibrosis_percent\nc,0.3\n", "write 30 for 30%"),
        ("", "no header row"),
    ],
)
def test_what_is_ambiguous_is_named(read, text, cause):
    with pytest.raises(NephrokitError, match=cause):
        read(text)


def test_every_unmatched_row_and_slide_is_named(read):
    joined = read(CLEAN + "lost,d,Köln,unreadable\n", [*SLIDES, "/s/extra.svs"])
    assert joined.unmatched["name"].tolist() == ["/s/extra.svs", "lost"]


def test_slides_of_one_name_need_their_folders(read):
    slides = ["/s/one/a.svs", "/s/two/a.svs"]
    assert read("slide,patient\ntwo\\a,2\none/a.svs,1\n", slides).of_slides.tolist() == ["1", "2"]
    with pytest.raises(NephrokitError, match="Add its folder"):
        read("slide,patient\na.svs,1\n", slides)


def test_a_row_a_patient_is_found_by_a_slide_s_name_or_folder(read):
    slides = ["/s/P1_a.svs", "/s/p10.svs", "/s/P1-2 pas.svs", "/s/P10/x.jpg", "/s/P100.svs"]
    joined = read("patient,age\nP1,40\nP10,50\nP1-2,60\n", slides)
    assert joined.of_slides.to_dict() == {0: "P1", 1: "P10", 2: "P1-2", 3: "P10"}
    with pytest.raises(NephrokitError, match=r"by its name.*by its folder"):
        read("patient,age\n1,40\n2,50\n", ["/s/2/1.jpg"])


def test_a_huge_table_is_refused_unread(read, tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(51_000_000)
    with pytest.raises(NephrokitError, match="limit of 50 MB"):
        read(path)


def test_egfr_is_ckd_epi_2021_for_adults():
    given = {"creatinine_mg_dl": [1, 1, 0.6, 2, 1], "age": [50, 50, 30, 70, 17], "sex": [*"MFFMM"]}
    expected = [91.69, 68.63, 123.76, 35.24, float("nan")]
    assert with_egfr(pd.DataFrame(given))["egfr"].tolist() == pytest.approx(
        expected, abs=0.005, nan_ok=True
    )
