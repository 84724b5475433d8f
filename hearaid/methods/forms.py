"""A method's own settings in a form that passes between processes, so that the window need not import it."""

from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, Field, create_model

from hearaid.methods.registry import declared

Fields = dict[str, tuple[Any, dict[str, Any]]]
"""For each setting its type, and the keywords of its pydantic `Field`."""
_PLAIN = (bool, int, float, str)


def own_fields(name: str) -> Fields:
    """Those that a preset can hold. It imports the method."""
    model, found = declared(name).parameters, Fields()
    for key, field in model.model_fields.items() if model else ():
        kind = field.annotation
        listed = get_origin(kind) is Literal and all(type(each) in _PLAIN for each in get_args(kind))
        if listed or kind in (*_PLAIN, int | None, float | None):
            rules = {
                key: getattr(rule, key)
                for rule in field.metadata
                for key in ("ge", "gt", "le", "lt")
                if hasattr(rule, key)
            }
            default = None if field.is_required() else field.get_default(call_default_factory=True)
            found[key] = kind, rules | {"default": default, "title": field.title, "description": field.description}
    return found


def model_of(fields: Fields) -> type[BaseModel]:
    definitions: dict[str, Any] = {key: (kind, Field(**keywords)) for key, (kind, keywords) in fields.items()}
    return create_model("Parameters", **definitions)
