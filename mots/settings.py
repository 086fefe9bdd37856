"""The base of every group of settings: typed, immutable, and strict about unknown keys."""

from collections.abc import Mapping
from typing import Annotated, Any, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mots.errors import MotsError, unknown

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def keys_of(model: type[BaseModel], prefix: str = "") -> list[str]:
    """Every dotted key that `model` accepts."""
    keys = []
    for name, field in model.model_fields.items():
        keys.append(prefix + name)
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                keys += keys_of(kind, f"{prefix}{name}.")
    return keys


def validate[S: BaseModel](model: type[S], values: Mapping[str, Any], prefix: str = "") -> S:
    """Builds `model`, or explains the first fault in one line. `prefix` is the model's place in the whole config."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = prefix + ".".join(map(str, fault["loc"]))
        if fault["type"] != "extra_forbidden":
            raise MotsError(f"Bad value {fault['input']!r} for the setting '{key}': {fault['msg']}.") from None
        known = keys_of(model, prefix)
        if key in known:
            nested = key.replace(".", ": {") + ": VALUE" + "}" * key.count(".")
            raise MotsError(f"Only --set takes a dotted key such as '{key}'. Nest it here: {nested}") from None
        # The right name under the wrong heading is likelier than a look-alike under the given one.
        misplaced = [name for name in known if name.rpartition(".")[2] == fault["loc"][-1]]
        if misplaced:
            raise MotsError(f"Unknown setting '{key}'. Did you mean '{misplaced[0]}'?") from None
        raise unknown("setting", key, known) from None


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` laid over `base`, group by group."""
    result = dict(base)
    for key, value in changes.items():
        both_groups = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both_groups else value
    return result
