"""Settings of live listening."""

from pydantic import Field

from hearaid.settings.section import Section


class LiveSettings(Section):
    calibration_seconds: float = Field(ge=1, le=10, description="How long the room's noise is recorded for.")
    window_seconds: float = Field(ge=1.5, le=8, description="How much of the newest sound the method is run on.")
    period_seconds: float = Field(ge=0.25, le=1.5, description="How often the filter is refreshed.")
    memory_seconds: float = Field(
        ge=1, le=30, description="For how much of their speech a talker who stays in place is remembered."
    )
    learner_delay_seconds: float = Field(
        ge=0, le=5, description="How long the learner is taken to need when listening to a file on the simulated clock."
    )
    as_published: bool = Field(
        description="Play the method's own output, seconds late, and not the causal filter and gain that follow it."
    )
    published_delay_seconds: float = Field(
        ge=1, le=8, description="How late a method is heard as published. Half of it is the time that it has to work."
    )
    remote_microphone: bool = Field(
        description="Hear a phone that lies near the talker, by delaying the ears to meet it. "
        "Otherwise a late phone is used only by a method that plays as published."
    )
    remote_delay_ms: int = Field(ge=20, le=500, description="How long the ears wait for a remote microphone.")
