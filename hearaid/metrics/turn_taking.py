"""Who talks when in a recorded conversation."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

_Seconds = Annotated[float, Field(ge=-1e9, le=1e9)]


class TurnTaking(BaseModel):
    """Times are in seconds from the recording's start. The keys are those of a scene's scene.json."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    turns: tuple[tuple[int, _Seconds, _Seconds], ...] = Field(default=(), max_length=10_000)
    """Each of the partners' turns: who, its beginning and its end."""
    wearer_spans: tuple[tuple[_Seconds, _Seconds], ...] = Field(default=(), max_length=10_000)
    """When the wearer talks. These are not scored."""
