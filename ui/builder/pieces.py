"""The things that can be moved on the plan."""

from dataclasses import dataclass
from typing import Literal

from hearaid.scenes import arrange
from hearaid.scenes.recipe import Recipe
from hearaid.scenes.spec import NoiseKind, Point, SceneSpec

NOISE_TITLES: dict[NoiseKind, str] = {
    "voice": "Voice",
    "machine": "Machine",
    "clatter": "Dishes",
    "steady": "Ventilation",
    "recording": "Recording",
}


@dataclass(frozen=True)
class Piece:
    kind: Literal["talker", "neighbour", "wearer", "phone", "noise"]
    index: int = 0

    def title(self, recipe: Recipe) -> str:
        if self.kind != "noise":
            return self.kind.capitalize() + (f" {self.index + 1}" if self.index else "")
        noise = recipe.spec.noises[self.index]
        files = recipe.recordings[noise.recording :] if noise.recording is not None else ()
        return f"Noise {self.index + 1}: {files[0].name if files else NOISE_TITLES[noise.kind].lower()}"

    def position(self, spec: SceneSpec) -> Point:
        if self.kind == "talker":
            return spec.talkers[self.index].position
        if self.kind == "neighbour":
            return spec.neighbours[self.index].position
        if self.kind == "noise":
            return spec.noises[self.index].position
        return spec.wearer.position if self.kind == "wearer" else spec.phone

    def moved(self, spec: SceneSpec, point: Point) -> SceneSpec:
        if self.kind == "talker":
            return arrange.with_talker_at(spec, point, self.index)
        if self.kind == "neighbour":
            return arrange.with_talker_at(spec, point, self.index, "neighbours")
        if self.kind == "noise":
            return arrange.with_noise_at(spec, point, self.index)
        return (arrange.with_wearer_at if self.kind == "wearer" else arrange.with_phone_at)(spec, point)

    def whereabouts(self, spec: SceneSpec) -> str:
        if self.kind == "wearer":
            return f"facing {spec.wearer.yaw:g}°"
        return arrange.whereabouts(spec, self.position(spec))


def pieces(spec: SceneSpec) -> list[Piece]:
    talkers = [Piece("talker", index) for index in range(len(spec.talkers))]
    talkers += [Piece("neighbour", index) for index in range(len(spec.neighbours))]
    noises = [Piece("noise", index) for index in range(len(spec.noises))]
    return [*talkers, Piece("wearer"), *[Piece("phone")] * (spec.phone_microphones > 0), *noises]
