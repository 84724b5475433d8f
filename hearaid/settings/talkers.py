"""Settings of who is heard."""

from pydantic import Field

from hearaid.settings.section import Section


class TalkerSettings(Section):
    width_degrees: float = Field(
        ge=15, le=180, description="How far to each side of the nose a voice is heard. At 180, everyone near is."
    )
    shut_out_degrees: float | None = Field(
        None, ge=-180, le=180, description="A direction from which no voice is heard. Negative is to the left."
    )
