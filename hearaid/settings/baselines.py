"""Settings of the classical beamformers."""

from pydantic import Field

from hearaid.settings.section import Section


class MvdrSettings(Section):
    loading_db: float = Field(
        ge=-50, le=20, description="Diagonal loading, against the noise. More forgives mismatch, and widens the beam."
    )


class AdmSettings(Section):
    adaptation_ms: float = Field(ge=5, le=5000, description="The time constant with which the null follows a noise.")
    most_boost_db: float = Field(
        ge=0, le=40, description="How far low frequencies may be lifted. Below that, the pattern fades to a circle."
    )
