"""Tables as clinics export them: each gives the air-conduction thresholds, or a message that names the cause."""

import io
import json
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pytest

import hearaid
from hearaid.cli.main import main
from hearaid.errors import InputError
from hearaid.fitting.prescription import most_gain
from hearaid.fitting.reader import SeveralListeners, read_audiogram, read_with_notes, write_audiogram
from hearaid.settings.presets import load_settings

EXPECTED = ((500, 1000), (25, 35), (30, 40))
DOWN = "Hz,Right,Left/500,30,25/1000,40,35"
ACROSS = "Ear,500,1000/R,30,40/L,25,35"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        """A slash ends a line, and a backslash stands for a slash."""
        (tmp_path / "a.csv").write_bytes(text.replace("/", "\n").replace("\\", "/").encode(encoding))
        return tmp_path / "a.csv"

    return save


def thresholds(path, listener=None):
    audiogram = read_audiogram(path, listener)
    return audiogram.frequencies, audiogram.left, audiogram.right


@pytest.mark.parametrize(
    "text",
    [
        "Ear,Test,500,750,1000/R,AC,30,,40/L,AC,25,,35/R,UCL,,105,/L,UCL,,105,",
        "Ear,Test,500,750,1000/R,AC,30,,40/,BC,5,5,5/,UCL,,,/L,AC,25,,35/,Aided,5,5,5",
        "Test,Ear,500,750,1000/BC,R,5,5,5/,L,5,5,5/AC,R,30,,40/,L,25,,35",
        "Ear,500,750,1000/Right AC,30,,40/Right BC,,,/Left AC,25,,35/Left BC (masked),5,5,5/Left masking,60,60,60",
        "Ear,500,750,1000/Air conduction/R,30,,40/L,25,,35/Bone conduction,,,/R,5,5,5/L,5,5,5",
        "Bone,500,750,1000/R,5,5,5/L,5,5,5/Air,500,750,1000/R,30,,40/L,25,,35",
        "Right ear,500,1000/AC,30,40/BC,5,5/Left ear,500,1000/AC,25,35/BC,5,5",
        "Right ear/Hz,AC,BC/500,30,5/1000,40,5//Left ear/Hz,BC,AC/500,5,25/750,5,/1000,5,35",
        f"Unaided/{DOWN}/Aided/Air conduction/Hz,Right,Left/750,5,5",
        f"UCL (dB SPL)/Hz,Right,Left/750,110,110/Air conduction (dB HL)/{DOWN}",
        f"{DOWN}/# UCL/750,110,110",
        "Frequency,Right,,Left,/,AC,BC,AC,BC/500,30,5,25,5/750,,5,,5/1000,40,5,35,5",
        ",Air,,Bone,/Hz,R,L,R,L/500,30,25,5,5/750,,,5,5/1000,40,35,5,5",
        ",Right,,Left,/Test,500,1000,500,1000/AC,30,40,25,35/UCL,99,99,99,99",
        "Ear,Frequency (Hz),/,500,1000/R,30,40/L,25,35",
        "Frequency,Left,Right/Hz,dB HL,dB HL/500,25,30/1000,35,40",
        "Right,,,Left,/Hz,dB HL,,Hz,dB HL/500,30,,1000,35/1000,40,,500,25",
        "Hz,Right,Left/500,30,25/Hz,Left,Right/1000,35,40",
        "ID,Date,Age,Sex,R500,R1000,L500,L1000,PTA_R,R_BC_750\n7,2024-03-01,71,F,30,40,25,35,35,5",
        "id,ac_r_0.5k,ac_r_1k,LAC500,LAC1000,RBC750/7,30,40,25,35,5",
        "kHz,Right,Left,Right BC,Left BC/0.5,30,25,10,15/0.25,,,5,10/1,40,35,2,4",
        "ID,Ear,Hz,dB HL/1000,R,500,30/1000,R,1000,40/1000,L,500,25/1000,L,1000,35",
        "Ear,500,1000,SRT,WRS/AD,30,40,35,96%/AS,25,35,30,92%/* masked/NR = no response",
        "Hz,Right,Left,Masking/500,30,25,no/1000,40,35,yes",
        "Hz,Right,Left,Masked/500,30,25,R/1000,40,35,",
        "Ear,Masking,Hearing aid,500,750,1000/R,masked,no,30,,40/L,unmasked,no,25,,35/L,unmasked,yes,5,5,5",
        "Side,0.5,1/AD,30,40/AS,25,35",
        "Ear (L\\R),500 Hz,1 kHz,PTA,Notes/A.D.,30,40,35,tired/A.S.,25,35,30,",
        "Hz,Right,Left/500,30*,25/1000,40M,35 (m)",
        "Hz,Right,Right masked,Left,Masking left/500,10,30,25,60/1000,40,,35,60",
        "Ear,Hz,Threshold,Masked,Aided/R,500,10,no,no/R,500,30,yes,no/R,1000,40,no,no/L,500,25,no,no/L,750,5,no,yes"
        "/L,1000,35,no,no",
        "id,ear,type,freq,level,unit/1,R,air,500,30,dB HL/2,R,air,1000,40,dB HL/3,L,air,500,25,dB HL"
        "/4,L,air,1000,35,dB HL/5,L,UCL,750,110,dB SPL",
        "Ear,Transducer,500,750,1000/R,TDH39,30,,40/L,Insert,25,,35/R,B71,5,5,5",
        "Ohr;Messung;500;750;1000/rechts;LL;30;;40/links;LL;25;;35/rechts;KL;5;5;5",
        "Name:,Ann Lee/Date of birth,1950-02-01/Tester,Bo/Air and bone conduction/Hz,R AC,L AC/500,30,25/1000,40,35",
        f"St Mary's, room 4/{ACROSS}/Bone conduction not tested/Signed, Bo",
        "Frequency (Hz)  Left ear  Right ear/500  25  30/750  -  -/1000  35  40",
        "       500 1000/Right  30   40/Left   25   35",
        ",Ward,Hz,Right,Left/0,B,500,30,25/1,B,1000,40,35",
    ],
)
def test_only_air_conduction_becomes_thresholds(saved, text):
    assert thresholds(saved(text)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Hz,Left (dB SPL),Right (dB SPL)/500,45,45", "in dB SPL"),
        ("Hz,Left,Right/,dB SPL,dB SPL/500,45,45", "in dB SPL"),
        (f"Thresholds of the third run, dBSPL/{DOWN}", "row 1.* in dB SPL"),
        (f"Unit,dB SPL/{DOWN}", "in dB SPL"),
        (f"{DOWN}/All levels are in dB SPL.", "row 4.* in dB SPL"),
        ("dB SPL,500,1000/R,30,40/L,25,35", "in dB SPL"),
        ("Ear,Unit,500,1000/R,dB nHL,30,40/L,dB nHL,25,35", "in dB NHL"),
        ("Hz,Left,Right/500,45 dB SPL,45", "'45 dB SPL'"),
        ("hz  left  right/500  10  60/2000      80", "row 3: a cell is empty"),
        ("Ear  500  1000  2000/R  30      40/L  1  2  3", "row 2: a cell is empty"),
        (f"Aided/{DOWN}", "Left out: aided"),
        (f"Test,UCL/{DOWN}", "Left out: discomfort"),
        (f"Aided audiogram from Tuesday/{DOWN}", "speaks of aided"),
        (f"Air and bone conduction/{DOWN}", "speaks of bone"),
        (f"{DOWN}/Loudness scaling/750,90,90", "row 4: the heading 'Loudness scaling'"),
        (f"{DOWN}/,Left,Right/750,90,10", "row 4: the heading"),
        ("Ear,Test,500,1000/R,AC,30,/L,AC,25,35/R,XYZ,,99", "row 4: 'XYZ' is not understood"),
        ("Ear,Test,500,1000/R,AC,30,/R,BC,5,5/L,,25,35", "row 4: .*which test"),
        ("Ear,Probe,500,1000/R,a,30,/L,a,25,35/R,b,,99", "the column 'Probe'"),
        ("Hz,Right,Left,Left REM/500,30,25,70", "'Left REM' is not understood"),
        ("Hz,Right,Left,Notes/500,30,25,/750,99,99,UCL", "row 3: 'UCL' speaks of discomfort"),
        ("Hz,Right,Left,Notes/500,30,25,/750,110,50,right NR", "row 3: .*no response"),
        ("Hz,Right AC\\BC,Left/500,30,25", "air or bone"),
        (f"{DOWN}/#REF!,50,50", "row 4: '#REF!' is not a frequency"),
        (f"Loudness limits/Hz,R,L/750,99,99/Air conduction/{DOWN}", "row 6: .*earlier ones are not"),
        (f"Thresholds in dB re 20 µPa/{DOWN}", "must be in dB HL"),
        ("Ear,500,1000/Both,30,40", "'Both' is not understood"),
        ("Ear,500,1000/R,NR,NR/L,NR,NR", "no response in either ear"),
        ("Hz,Right,Left/500,30\\10,25", "'30/10'"),
        pytest.param(DOWN + "/500,30,25" * 100_001, "limit of 300,000 cells", id="long"),
    ],
)
def test_what_could_change_a_meaning_is_refused_by_name(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_audiogram(saved(text))


@pytest.mark.parametrize(
    ("text", "names", "choice"),
    [
        ("Name,Hz,Left,Right/A,500,1,2/Name,Hz,Right,Left/B,500,30,25/B,1000,40,35", ("A", "B"), "b"),
        ("ID,Ear,500,1000/1,R,1,2/1,L,1,2/2,R,30,40/,L,25,35", ("1", "2"), "2"),
        ("ID,Name,R500,R1k,L500,L1k/1,Ann,1,2,3,4/2,Bo,30,40,25,35", ("1 Ann", "2 Bo"), "Bo"),
        (f"Patient: Ann/Hz,R,L/750,1,2/Patient: Bo/{DOWN}", ("Ann", "Bo"), "Bo"),
        (
            "ID,Date,Ear,500,1000/7,1.2.23,R,1,/7,1.2.23,L,1,/7,1.2.24,R,30,40/,,L,25,35",
            ("7 1.2.23", "7 1.2.24"),
            "1.2.24",
        ),
    ],
)
def test_listeners_and_dates_are_never_mixed(saved, text, names, choice):
    with pytest.raises(SeveralListeners) as several:
        read_audiogram(saved(text))
    assert several.value.names == names
    assert thresholds(saved(text), choice) == thresholds(saved(text), names[1]) == EXPECTED


def test_windows_1252_keeps_its_letters(saved):
    audiogram = read_audiogram(saved("Nom;Fréquence;Gauche;Droite/Zoë Cœur;500;25;30", "cp1252"))
    assert (audiogram.name, audiogram.left, audiogram.right) == ("Zoë Cœur", (25,), (30,))


@pytest.mark.parametrize("mark", ["NR", "n.r.", "No response", ">110", "120 NR", "NR (110)", "110↓", "110+"])
def test_no_response_is_no_threshold(saved, mark, tmp_path):
    reading = read_with_notes(saved(f"Ear,500,1000/R,{mark},{mark}/L,25,{mark}"))
    audiogram = reading.audiogram
    assert (audiogram.left, audiogram.no_response) == ((25,), "right")
    assert "right ear gave no response, so it gets no gain" in reading.notes[0]
    assert "left ear gave no response at 1000 Hz" in reading.notes[1]
    assert np.sign(most_gain(audiogram, load_settings().fitting).round(3)).tolist() == [1, 0]
    write_audiogram(tmp_path / "a.json", audiogram)
    assert read_audiogram(tmp_path / "a.json") == audiogram
    assert audiogram.with_threshold(0, 500, 30).no_response == "right"
    assert audiogram.with_threshold(1, 1000, 90).right == (90, 90)


def test_the_report_names_an_ear_with_no_response(saved):
    noise = np.random.default_rng(0).normal(0, 0.01, (16000, 1))
    result = hearaid.enhance(noise, 16000, strength=0, audiogram=saved("Hz,R,L/500,NR,25"))
    assert "The right ear gave no response, so it gets no gain." in result.report["warnings"]


def test_a_workbook_is_read_with_its_sheets_names_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    rows = [["Date", "Hz", "Right", None, "Left"], [None, None, "AC", "UCL", "AC", "UCL"]]
    for row in (*rows, [datetime(2024, 3, 1), 500, 30.0, 99, 25, 99], [None, 1000, 40, 99, "35*", 99]):
        book.active.append(row)
    book.active.merge_cells("C1:D1")
    bone = book.create_sheet("Bone")
    for row in (["Hz", "R", "L"], [750, 5, 5]):
        bone.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert thresholds(path) == EXPECTED
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="cannot be read as an xlsx"):
        read_audiogram(path)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(20_000_001))
    path.write_bytes(packed.getvalue())
    with pytest.raises(InputError, match="limit of 20 MB"):
        read_audiogram(path)


def test_the_command_line_shows_what_was_read(saved, capsys, tmp_path):
    path = str(saved("Ear,500,1000/R,NR,NR/L,25,35*/L BC,5,5"))
    assert main(["audiogram", path]) == 0
    shown = capsys.readouterr().out
    assert [line.split() for line in shown.splitlines()[1:4]] == [
        ["Hz", "500", "1000"],
        ["Right", "NR", "NR"],
        ["Left", "25", "35"],
    ]
    assert all(words in shown for words in ("gets no gain", "Masking was used", "Left out: bone conduction"))
    main(["enhance", str(tmp_path / "none.wav"), "--audiogram", path, "-o", str(tmp_path / "out.wav")])
    assert capsys.readouterr().out == shown
    assert main(["audiogram", path, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["left"] == [25, 35]
