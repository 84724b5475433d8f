import json

import pytest

from hearaid.errors import InputError
from hearaid.fitting.audiogram import STANDARD_AUDIOGRAMS, Audiogram
from hearaid.fitting.reader import SeveralListeners, read_audiogram, write_audiogram

PLAIN = "frequency,left,right\n250,20,-5\n1500,22.5,30\n4000,60,70\n"
EXPECTED = Audiogram(name="a", frequencies=(250, 1500, 4000), left=(20, 22.5, 60), right=(-5, 30, 70))
LISTENER = {
    "audiogram_cfs": [250, 1500, 4000],
    "audiogram_levels_l": [20, 22.5, 60],
    "audiogram_levels_r": [-5, 30, 70],
}


@pytest.fixture
def read(tmp_path):
    def read(content, listener=None, encoding="utf-8"):
        path = tmp_path / ("a.csv" if isinstance(content, str) else "a.JSON")
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode(encoding))
        return read_audiogram(path, listener)

    return read


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "sep=;\r\nTest, März\r\n;;\r\nFrequency (Hz);LEFT;Right ear\r\n250;20;-5\r\n1.500;22,5;30\r\n4 000;60;70",
        "R (dB HL)\tL (dB HL)\tkHz\tNotes\r70\t60\t4\tmasked\r−5\t20\t0.25\r30\t22.5\t1.5\rPTA\t34\t\r",
        'freq, left, right, left BC\n250 Hz, 20 dB, -5 dB HL, 0\n# again\n"1,500", 22.5, 30,\n4k, 60, 70, 5\nMean,3,4',
        "frequency  left  right\n  250  20  -5\n 1500  22.5  30\n 4000  60  70",
        "| Hz | left | right |\n|---|---|---|\n| 250 | 20 | -5 |\n| 1500 | 22.5 | 30 |\n| 4000 | 60 | 70 |",
        ",250,1.5k,4000\nRight,-5,30,70\nLeft,20,22.5,60",
        "ear,frequency,threshold\nL,250,20\nL,1500,22.5\nL,4000,60\nR,250,-5\nR,1500,30\nR,4000,70",
        {"a": {"name": "a", **LISTENER}},
        LISTENER,
    ],
)
def test_every_form_gives_the_same_audiogram(read, content):
    assert read(content) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert read("Hörtest\n" + PLAIN, encoding=encoding) == EXPECTED


def test_missing_thresholds_are_interpolated_by_octave(read):
    audiogram = read("frequency,left,right\n500,20,n/a\n1000,,10\n2000,60,\n")
    assert (audiogram.left, audiogram.right) == ((20, 40, 60), (10, 10, 10))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "\n8000,450,10", "row 6: the left ear's '450' at 8000 Hz is not a threshold"),
        (PLAIN + "8000,10,loud", "row 5: the right ear's 'loud'"),
        (PLAIN + "-500,10,10", "row 5: '-500' is not a frequency"),
        (PLAIN + "5OO,10,10", "row 5: '5OO' is not a frequency"),
        (PLAIN + "250,25,-5", "row 5: the left ear already has another threshold at 250 Hz"),
        (PLAIN + "500,22,5,30", "row 5: it has more values"),
        (PLAIN.partition("\n")[2], "no header row"),
        ("frequency,left,left,right\n250,1,2,3", "more than one column could be the left"),
        ("frequency,left,right\n250,20,", "no threshold for the right ear"),
        ("frequency,left,right\n" + "".join(f"{100 + n},1,1\n" for n in range(201)), "limit of 200"),
        ("PK\0\3", "not a text file"),
        pytest.param("x" * 4_000_001, "larger than 4 MB", id="large"),
        pytest.param('{"a":' * 100_000, "not valid JSON", id="deep"),
        ([1], "not a Clarity listener file"),
        ({"a": LISTENER | {"audiogram_levels_r": [1]}}, "1 values in audiogram_levels_r for 3"),
        ({"a": LISTENER | {"audiogram_levels_l": [1, True, 3]}}, "listener a, entry 2"),
        ({"a": LISTENER | {"version": 2}}, "newer hearaid"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "content",
    [
        {"a": LISTENER, "b": {"name": "b"}},
        "listener,frequency,left,right\na,250,20,-5\n,1500,22.5,30\n,4000,60,70\nb,250,999,0",
    ],
)
def test_several_listeners_need_a_choice(read, content):
    with pytest.raises(SeveralListeners, match="--listener") as caught:
        read(content)
    assert caught.value.names == ("a", "b")
    assert read(content, "A") == EXPECTED
    with pytest.raises(InputError, match="no listener 'c'"):
        read(content, "c")


def test_what_is_saved_is_read_back(tmp_path):
    write_audiogram(tmp_path / "saved.json", STANDARD_AUDIOGRAMS["S3"])
    assert read_audiogram(tmp_path / "saved.json") == STANDARD_AUDIOGRAMS["S3"]
