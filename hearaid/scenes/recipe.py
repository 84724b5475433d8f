"""A scene together with the user's own sounds and responses, and the file that holds it."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from hearaid.scenes.contents import SCENE_FILE
from hearaid.scenes.spec import Point, SceneSpec
from hearaid.settings.records import read_record, write_record
from hearaid.settings.validation import validated

_KIND, _VERSION = "scene", 1


class Recipe(BaseModel):
    """All that it takes to make a scene again."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    spec: SceneSpec
    speech: tuple[Path, ...] = Field(
        default=(), max_length=9, description="The talkers' voices; by default the demo's."
    )
    recordings: tuple[Path, ...] = Field(
        default=(), max_length=64, description="For the noises of the kind `recording`."
    )
    responses: tuple[Path, ...] = Field(
        default=(), max_length=65, description="One SOFA file, or a sound file per source."
    )
    layout: str | None = Field(default=None, description="Of the responses' channels.")
    head: Path | None = Field(default=None, description="A SOFA file of two ears, behind which the microphones go.")
    head_yaw: Path | None = Field(default=None, description="A CSV file of a head's angles, in place of a random sway.")

    @model_validator(mode="after")
    def _possible(self) -> Self:
        spec = self.spec
        places: list[tuple[str, Point]] = [("the wearer", spec.wearer.position), ("the phone", spec.phone)]
        places += [("a talker", each.position) for each in spec.talkers]
        places += [("a neighbour", each.position) for each in spec.neighbours]
        places += [("a noise", each.position) for each in spec.noises]
        places += [("a microphone", point) for point in spec.array]
        for name, point in places:
            if not all(0 <= along <= side for along, side in zip(point, spec.room.size, strict=True)):
                raise ValueError(f"{name} is outside the room, at ({', '.join(f'{along:.2f}' for along in point)})")
        if any(not 0 <= channel < len(spec.layout) for channel in spec.shaded):
            raise ValueError(f"shaded channels are counted from 0 to {len(spec.layout) - 1}")
        if self.responses and (spec.sway or spec.array or spec.shaded):
            raise ValueError("measured responses cannot be combined with moving, shaded or bare microphones")
        if self.head and self.responses:
            raise ValueError("a measured head and measured responses cannot be combined")
        if (self.head or spec.turning) and (spec.sway or spec.array):
            raise ValueError("loose or bare microphones cannot go with a measured or moving head, or a direct target")
        return self

    def changed(self, **changes: Any) -> "Recipe":
        """A checked copy. Keys that are not the recipe's own go to the spec."""
        own = {key: changes.pop(key) for key in Recipe.model_fields if key in changes}
        spec = validated(SceneSpec, dict(own.get("spec", self.spec)) | changes, "The scene")
        return validated(Recipe, dict(self) | own | {"spec": spec}, "The scene")


def load_recipe(path: Path) -> Recipe:
    """From a scene's folder or its scene.json. Relative paths in it start at that folder."""
    path = path / SCENE_FILE if path.is_dir() else path
    recipe = validated(Recipe, read_record(path, _KIND, _VERSION).get("recipe", {}), path)
    folder = path.absolute().parent
    lists = {key: [folder / file for file in getattr(recipe, key)] for key in ("speech", "recordings", "responses")}
    return recipe.changed(
        **lists, **{key: folder / file for key in ("head", "head_yaw") if (file := getattr(recipe, key))}
    )


def save_recipe(path: Path, recipe: Recipe, facts: dict[str, Any]) -> None:
    write_record(path, _KIND, _VERSION, facts | {"recipe": recipe})
