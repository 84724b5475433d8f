"""What Strength means, for every method, in files and live."""

ONE_MICROPHONE = 0.5
"""With no beamformer, `auto` takes this share of Strength, since a deep mask alone can cost intelligibility."""


def room_gain(strength: float) -> float:
    """The gain of what a method would remove: 1 at Strength 0, −18 dB at 0.5, −36 dB at 0.75, and nothing at 1."""
    return (1 - min(strength, 1)) ** 3 if strength > 0 else 1.0
