"""Settings of the amplification for a hearing loss."""

from typing import Any

from pydantic import Field

from hearaid.settings.section import Section

TUNING_DB = {"loudness_db": 10, "bass_db": 8, "treble_db": 8, "balance_db": 12}
"""How far each control of tuning by ear goes, either way."""


def _tuning(key: str, description: str) -> Any:
    return Field(ge=-TUNING_DB[key], le=TUNING_DB[key], description=description)


class FittingSettings(Section):
    ratio: float = Field(
        ge=1,
        le=4,
        title="Compression ratio",
        description="The dB by which the input rises for one dB at the output. 1 is linear NAL-RP.",
    )
    attack_ms: float = Field(
        ge=5, le=200, description="The time in which the gain makes 63% of its fall after the sound gets louder."
    )
    release_ms: float = Field(
        ge=50, le=2000, description="The time in which the gain makes 63% of its rise after the sound gets softer."
    )
    knee_db_spl: float = Field(
        ge=30, le=65, title="Compress above (dB SPL)", description="Softer speech gets no further gain."
    )
    expansion_db_spl: float = Field(
        ge=0,
        le=50,
        title="Expand below (dB SPL)",
        description="Softer sound, such as the microphones' hiss, is turned down, by at most 20 dB.",
    )
    expansion_ratio: float = Field(
        ge=1, le=4, description="The dB by which very soft sound falls for one dB at the input. 1 is no expansion."
    )
    maximum_db_spl: float = Field(
        ge=80,
        le=140,
        title="Maximum output (dB SPL)",
        description="No peak at an aided ear is higher. What is played also stays under the device's ceiling.",
    )
    voice_range_db: float = Field(
        ge=0,
        le=30,
        description="How far a voice's spectrum may differ from average speech and still get the prescribed gain in "
        "every band. With 0 the bands are independent, and compression evens voices out.",
    )
    link_ears: bool = Field(description="The louder ear sets the compression of both, so that direction is kept.")
    cancel_feedback: bool = Field(
        description="While listening, subtract what leaks from the receivers to the microphones. This shifts sound "
        "above 800 Hz by 10 Hz."
    )
    loudness_db: float = _tuning("loudness_db", "Added to the prescription at all frequencies.")
    bass_db: float = _tuning("bass_db", "Added up to 350 Hz, and less and less up to 1 kHz.")
    treble_db: float = _tuning("treble_db", "Added from 3 kHz up, and less and less down to 1 kHz.")
    balance_db: float = _tuning("balance_db", "How much more the right ear gets than the left.")
