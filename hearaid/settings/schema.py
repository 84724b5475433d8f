"""All settings together."""

from typing import Annotated, Any

from pydantic import Field, PlainSerializer, PlainValidator

from hearaid.settings.array import ArraySettings
from hearaid.settings.auto import AutoSettings
from hearaid.settings.baselines import AdmSettings, MvdrSettings
from hearaid.settings.fitting import FittingSettings
from hearaid.settings.ilrma import IlrmaSettings, RcscmeSettings
from hearaid.settings.live import LiveSettings
from hearaid.settings.names import method_name
from hearaid.settings.rntf import RnmfSettings, RntfSettings, SrntfSettings
from hearaid.settings.section import Section
from hearaid.settings.talkers import TalkerSettings

# Pydantic would otherwise turn an `OwnCode` into a plain string.
MethodName = Annotated[str, PlainValidator(method_name), PlainSerializer(lambda name: name, return_type=Any)]


class Settings(Section):
    method: MethodName = Field(description="How the talker is separated from the noise.")
    strength: float = Field(ge=0, le=1, description="From 0, natural, to 1, most suppression.")
    direction: float | None = Field(
        None, ge=-180, le=180, description="The talker to favour, in degrees: 0 is ahead, negative is to the left."
    )
    seed: int = Field(ge=0, lt=2**32, description="Starts the random numbers. One seed gives one result.")
    array: ArraySettings
    talkers: TalkerSettings
    auto: AutoSettings
    ilrma: IlrmaSettings
    rcscme: RcscmeSettings
    rnmf: RnmfSettings
    rntf: RntfSettings
    srntf: SrntfSettings
    mvdr: MvdrSettings
    adm: AdmSettings
    live: LiveSettings
    fitting: FittingSettings
    plugins: dict[str, dict[str, bool | int | float | str]] = Field(
        default_factory=dict, description="The settings of methods from outside hearaid, under each one's name."
    )
