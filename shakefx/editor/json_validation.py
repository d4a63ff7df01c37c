"""Validate parsed JSON against a type annotation."""

from functools import cache
from types import NoneType
from typing import Any, TypeAliasType, Union, get_args, get_origin, get_type_hints, is_typeddict

from shakefx.errors import UsageError
from shakefx.formatting import quote_user_text

_JSON_TYPE_NAMES = {
    NoneType: "null",
    bool: "a boolean",
    int: "an integer",
    float: "a floating-point number",
    str: "a string",
    list: "an array",
    dict: "an object",
}


def validate_json(value: Any, annotation: Any, path: str) -> None:
    """Raise UsageError unless `value` matches `annotation`. The message refers to `value` as `path`.

    An annotation is built from JSON's scalar types, list, dict, TypedDict, Any, and unions of different JSON types.
    All keys of a TypedDict are required, and no other key is allowed.
    """
    if annotation is Any or type(value) is annotation:
        return
    alternatives = _get_alternatives(annotation)
    # The exact type, because isinstance would accept a bool as an int.
    alternative = alternatives.get(type(value))
    if alternative is None:
        expected = " or ".join(_JSON_TYPE_NAMES[json_type] for json_type in alternatives)
        raise UsageError(f"Invalid request: {path} must be {expected}, but is {_JSON_TYPE_NAMES[type(value)]}.")
    if isinstance(value, list):
        (item_annotation,) = _get_arguments(alternative)
        for index, item in enumerate(value):
            validate_json(item, item_annotation, f"{path}[{index}]")
    elif isinstance(value, dict) and is_typeddict(alternative):
        _validate_fields(value, _get_field_annotations(alternative), path)
    elif isinstance(value, dict):
        _, item_annotation = _get_arguments(alternative)
        for key, item in value.items():
            if type(item) is not item_annotation:
                validate_json(item, item_annotation, f"{path}.{key}")


def _validate_fields(value: dict[str, Any], field_annotations: dict[str, Any], path: str) -> None:
    for key in value:
        if key not in field_annotations:
            raise UsageError(f"Invalid request: {path} has the unknown key {quote_user_text(key)}.")
    for key, annotation in field_annotations.items():
        if key not in value:
            raise UsageError(f"Invalid request: {path} lacks the key '{key}'.")
        if type(value[key]) is not annotation:
            validate_json(value[key], annotation, f"{path}.{key}")


# These are cached because a request can hold thousands of hits.
_get_arguments = cache(get_args)


@cache
def _get_field_annotations(typed_dict: Any) -> dict[str, Any]:
    return get_type_hints(typed_dict)


@cache
def _get_alternatives(annotation: Any) -> dict[type, Any]:
    """Return the members of a union, or else `annotation` alone, by the type that json.loads returns for each."""
    if isinstance(annotation, TypeAliasType):
        return _get_alternatives(annotation.__value__)
    if get_origin(annotation) is Union:
        alternatives: dict[type, Any] = {}
        for member in get_args(annotation):
            alternatives |= _get_alternatives(member)
        return alternatives
    json_type = dict if is_typeddict(annotation) else get_origin(annotation) or annotation
    return {json_type: annotation}
