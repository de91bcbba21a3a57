"""Reading text and its formats. Errors give the cause alone: call these inside `naming`."""

import io
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, cast

import msgspec
from msgspec import Meta

from segcli.cautions import caution
from segcli.errors import InputError, naming

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

T = TypeVar("T")

_UNICODE = ["utf_8", "utf_16"]
_CODE_PAGES = ["cp1252", "mac_roman", "cp850"]  # Excel's "CSV", "Macintosh" and "MS-DOS"
_DEEPEST = 64


def read_text(path: Path) -> str:
    """Text as people's programs save it, with every line ending as a line feed."""
    from charset_normalizer import from_bytes

    readings = from_bytes(
        path.read_bytes(),
        cp_isolation=_UNICODE + _CODE_PAGES,
        threshold=math.inf,  # names and numbers need not look like prose
        preemptive_behaviour=False,
    )
    best = min(readings, key=lambda reading: reading.encoding in _CODE_PAGES)
    if best.encoding in _CODE_PAGES:
        caution(path, f"read as {best.encoding}; if its accents come out wrong, save it as UTF-8")
    return io.StringIO(str(best), newline=None).read()


def parse_json(text: str | bytes) -> Any:
    return _parse("JSON", lambda: json.loads(text, object_pairs_hook=_without_repeats))


def read_json(path: Path) -> Any:
    return parse_json(read_text(path))


def read_yaml(path: Path) -> Any:
    """Lists, mappings and text alone: no tag builds an object, and a class called `no` stays so."""
    import yaml

    text = read_text(path)
    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"not valid YAML ({' '.join(str(error).split())})") from error


def read_xml(path: Path) -> "Element":
    """Entities are refused, since they can name other files, or unfold without end."""
    from defusedxml import DefusedXmlException, ElementTree

    try:
        return ElementTree.fromstring(path.read_bytes())
    except DefusedXmlException:
        raise InputError("it defines XML entities, which are not read") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"not valid XML, or not saved as UTF-8 ({error})") from error


def read_toml(path: Path) -> dict[str, Any]:
    """TOML is UTF-8 by its specification."""
    import tomllib

    table: dict[str, Any] = _parse("TOML", lambda: tomllib.loads(path.read_text("utf-8-sig")))
    return table


def typed(document: Any, schema: type[T], **options: Any) -> T:
    """Parsed JSON or TOML as a `schema`. If it does not fit, the error says where."""
    try:
        return cast(T, msgspec.convert(document, schema, **options))
    except msgspec.ValidationError as error:
        cause, _, place = str(error).replace("`", "").partition(" - at $")
        cause = cause[0].lower() + cause[1:]
        raise InputError(f"{place.lstrip('.')}: {cause}" if place else cause) from error


def version_of(document: Any, format: str, newest: int) -> int:
    """Of one of segcli's own files, which say what they are."""
    if not isinstance(document, dict) or document.get("format") != format:
        raise InputError(f"not a {format.replace('-', ' ')} file")
    with naming("damaged: version"):
        version: int = typed(document.get("version"), Annotated[int, Meta(ge=1)], strict=False)  # type: ignore[arg-type]
    if version > newest:
        cause = f"it has format version {version}, and this segcli reads up to {newest}"
        raise InputError(f"{cause}; upgrade segcli")
    return version


def _parse(language: str, load: Callable[[], Any]) -> Any:
    """A deep document that the parser survives would overflow whatever prints or copies it."""
    too_deep = InputError(f"its brackets are nested more than {_DEEPEST} deep")
    try:
        document = load()
    except RecursionError:
        raise too_deep from None
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text") from None
    except ValueError as error:
        raise InputError(f"not valid {language} ({error})") from error
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(_DEEPEST):
        contents = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in contents for item in items if type(item) in (dict, list)]
    if level:
        raise too_deep
    return document


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Left to itself, the parser would drop all but the last value of a key."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        for key in (key for key, value in pairs if value != entries[key]):
            raise ValueError(f"the key {key!r} has two values")
    return entries
