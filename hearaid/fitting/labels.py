"""What the words in an audiogram table mean."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from hearaid.fitting.points import hertz

AIR, BONE, AIDED, MASKING = "air conduction", "bone conduction", "aided thresholds", "masking levels"

# Each entry is a regular expression for whole words, in lower case and without accents. The first that fits counts.
_TERMS = {
    ("role", "about"): (
        "date of birth|birth ?date|date de naissance|geburtsdatum|dob|birth|born|age|alter|sex|gender|geschlecht|sexe"
        "|tester|tested by|examiner|audiologist|clinician|operator|clinic|hospital|audiometer|reliability|time"
        "|handedness|(better|worse|poorer) ear|row|index|page|exported|printed"
    ),
    ("role", "note"): "notes?|comments?|remarks?|bemerkung(en)?|kommentar|remarques?|notas?",
    ("role", "listener"): (
        "listener|(first|last|sur|vor|nach)? ?name|subject|patient|participant|client|id|pid|mrn|seqn|nom|prenom|nombre"
        "|paciente|proband"
    ),
    ("role", "visit"): "date|datum|fecha|visit|session|timestamp",
    ("role", "frequency"): "frequenc(y|ies|e|ia)|freq|f|k? ?hz|hertz|cfs|frequen(z|za|tie)|frecuencia",
    ("mark", "no response"): "no response|nr",
    ("mark", "unaided"): "un ?aided|not aided|without (hearing )?aids?|ohne (hg|horgerate?)",
    ("mark", "level"): (
        "un ?masked|not masked|no masking|without masking|levels?|thresholds?|thr|thresh|htl|db ?hl|hl|loss|values?"
        "|(hor)?schwelle|pegel|horverlust|seuils?|umbral|intensity"
    ),
    ("mark", "masked"): "masked|with masking|maskiert|vertaubt|masque",
    ("test", AIDED): "aided|with (hearing )?aids?|mit (hg|horgerate?n?)|aufblahkurve|appareillee?|implant",
    ("test", BONE): "bone|bc|bcl|b ?[78]1|mastoid|forehead|knochen(leitung)?|osseuse|osea|ossea|beengeleiding",
    ("test", "discomfort levels"): (
        "(ucl|ull|ldl)s?|(uncomfortable|discomfort)( loudness)?|unbehaglichkeit(sschwelle|sgrenze)?|inconfort"
    ),
    ("test", "comfort levels"): "mcls?|(most )?comfort(able)?( loudness)?",
    ("test", MASKING): "masking( noise)?|masker|mask|vertaubung",
    ("test", "sound-field thresholds"): "(sound|free) ?field|freifeld|champ libre|(loud)?speakers?",
    ("test", "other tests"): "srt|sat|sdt|wrs|reflex(es)?|tinnitus|air bone gap|abg|gap|gain|shift|abr|assr",
    ("test", "averages"): r"pta( ?\d)?|pure tone average|average|avg|mean|median|total|sum|mittelwert|moyenne",
    ("test", AIR): (
        r"air|ac|acl|luft(leitung)?|aerienne|aerea|luchtgeleiding|inserts?|(head|ear)?phones?|supra aural"
        r"|tdh ?\d+ ?p?|er ?[35] ?[ac]?|hda ?\d+|dd ?\d+"
    ),
    ("unit", ""): r"(db ?)?(spl|nhl|ehl)|db ?(a|c|sl|fs)|sound pressure|sensation level|attenuation|[uμ]pa",
    ("mark", "decibels"): "db|decibels?",
    ("ear", "left"): "left|l|le|lt|lft|as|os|links?|linke[sr]|li|gauche|og|izquierd[oa]|oi|sinistr[oa]|esquerd[oa]|oe",
    ("ear", "right"): "right|r|re|rt|ad|rechts?|rechte[sr]|droite?|od|derech[oa]|destr[oa]|direit[oa]",
    # These mean something else in a sentence.
    ("short", AIDED): "(hearing )?aids?|ha",
    ("short", AIR): "ll|ca|va",
    ("short", BONE): "kl|co|vo",
    ("short", "sound-field thresholds"): "sf|ff",
    ("role", "label"): (
        "ears?|side|ohr|seite|oreille|oido|oor|test|type|kind|conduction|transducer|stimulus|condition|units?"
    ),
    ("plain", ""): (
        "hearing|audiogram(me?)?|audiometry|pure|tones?|warble|pulsed|results?|measure(ment)?|mode|method|via|in|of|at"
        "|the|for|and|x|o|number|no|code|tested"
    ),
}
_KINDS = list(_TERMS)
_TERM = re.compile(
    "|".join(rf"(?P<t{number}>{terms})(?![a-z])" for number, terms in enumerate(_TERMS.values()))
    + r"|(?P<number>\d+([.,]\d+)?( ?k)?( ?hz)?(?![a-z]))|(?P<word>[^\W\d]+|\d+|%)"
)
_JOINED = re.compile(r"\b(?:([lr]e?)(ac|bc|ucl)|(ac|bc|ucl)(r))(?![a-z])")


@dataclass(frozen=True)
class Label:
    text: str
    ears: frozenset[str]
    tests: frozenset[str]
    marks: frozenset[str]
    role: str
    """What a column with this heading holds, unless that is thresholds."""
    frequency: float | None
    unit: str
    """A unit that is not dB HL."""
    understood: bool

    @property
    def others(self) -> frozenset[str]:
        """The tests other than air conduction."""
        return self.tests - {AIR}


@lru_cache(4096)
def label(text: str) -> Label:
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", text)
    words = "".join(each for each in unicodedata.normalize("NFKD", words).casefold() if not unicodedata.combining(each))
    words = re.sub(r"\b([a-z])\.([a-z])\b", r"\1\2", re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)", "", words))
    words = re.sub(r"(?:[^\w.,%]|_|[.,](?!\d))+", " ", re.sub(r"(?<!\d)\.(?=\d)", " 0.", words))
    words = _JOINED.sub(lambda match: " ".join(filter(None, match.groups())), words)
    found: dict[str, list[str]] = {kind: [] for kind, _ in _KINDS} | {"number": [], "word": []}
    for match in _TERM.finditer(words):
        group = str(match.lastgroup)
        kind, value = (group, "") if group in found else _KINDS[int(group[1:])]
        found[kind].append(value or match[0])
    frequency = hertz(text) or (hertz(found["number"][0]) if len(found["number"]) == 1 else None)
    understood = bool(hertz(text)) or (not found["word"] and len(found["number"]) < 2)
    role = next((role for kind, role in _KINDS if kind == "role" and role in found["role"]), "")
    return Label(
        text,
        frozenset(found["ear"]),
        frozenset(found["test"] + found["short"] * understood),
        frozenset(found["mark"]),
        role,
        frequency if understood and role in ("", "label", "frequency") else None,
        next(iter(found["unit"]), "").upper().replace(" ", "").replace("DB", "dB ").replace("µPa".upper(), "µPa"),
        understood,
    )
