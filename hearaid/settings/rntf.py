"""Settings of the methods of Bando et al."""

from typing import Literal

from pydantic import Field

from hearaid.settings.section import Section


class RnmfSettings(Section):
    bases: int = Field(ge=1, le=64, description="K, the most spectra from which a microphone's noise is made.")
    iterations: int = Field(ge=1, le=2000, description="Variational updates of each recording or batch.")
    basis_shape: float = Field(ge=0.01, le=10, description="α^w. Under 1, it favours noise spectra with few peaks.")
    activation_shape: float = Field(ge=0.01, le=10, description="α^h. Under 1, it favours few bases at a time.")
    speech_shape: float = Field(ge=0.01, le=10, description="α^s. The lower it is, the sparser the speech.")
    first_speech: float = Field(
        ge=0.001, le=10, description="Where the speech starts, against the mean magnitude. Lower removes more of both."
    )
    smoothing: bool = Field(description="Average the magnitudes over 3 bins and 3 frames first.")
    prune: bool = Field(description="Switch off the bases that the noise does not need. Not in the paper.")
    prime: bool = Field(description="Start the bases from the calibration, if there is one. Not in the paper.")


class RntfSettings(RnmfSettings):
    gains: Literal["time", "frequency", "time-frequency", "expected-value", "markov-chain"] = Field(
        description="What each microphone's speech gain varies with. The last two vary with time and tie each gain "
        "to the last batch's mean or to the neighbouring frames."
    )
    gain_shape: float = Field(ge=0.01, le=1000, description="α^g. The higher it is, the less the gains vary.")
    chain_shape: float = Field(ge=0.01, le=1000, description="η. The higher it is, the slower the Markov chain moves.")


class SrntfSettings(RntfSettings):
    batch_frames: int = Field(ge=4, le=3000, description="T, the length of a mini-batch in frames of 10 ms.")
    memory: float = Field(
        ge=0,
        le=1,
        description="γ, the share of what is known of the bases that the next batch inherits. "
        "1 forgets nothing, and 0 makes the batches independent.",
    )
