"""Reading text and its formats. Errors give the cause alone: call these inside `naming`."""

import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, cast

import msgspec
from msgspec import Meta

from segcli.errors import InputError, naming

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

T = TypeVar("T")

_DEEPEST = 64
_LONGEST_YAML = 1_000_000
_LONGEST_NAMESPACE = 1000
# The TOML parser's time and memory grow with the square of the number of parts in a dotted key.
_LARGEST_TOML, _MOST_DOTS = 100_000, 200


def read_text(path: Path, errors: str = "strict") -> str:
    """Read Unicode of any kind, with every line ending in a line feed."""
    data = path.read_bytes()
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors).read()
    except UnicodeDecodeError as error:
        line = len(error.object[: error.end].splitlines())
        raise InputError(
            f"line {line} is not Unicode, so its letters could be read in several ways; "
            'save it as UTF-8, which Excel calls "CSV UTF-8"'
        ) from None


def parse_json(text: str | bytes) -> Any:
    return _parse("JSON", lambda: json.loads(text, object_pairs_hook=_without_repeats))


def read_json(path: Path) -> Any:
    if not (text := read_text(path)):
        raise InputError("it is empty")
    return parse_json(text)


def read_yaml(path: Path) -> Any:
    """Read only lists, mappings and text, so no tag builds an object and `no` stays a word."""
    import yaml

    text = read_text(path)
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        _check_yaml(text, loader)
        return yaml.load(text, loader)
    except yaml.YAMLError as error:
        raise InputError(f"not valid YAML ({' '.join(str(error).split())})") from error


def read_xml(path: Path) -> "Element":
    """Entities are refused, since they can name other files, or unfold without end."""
    from defusedxml import DefusedXmlException, ElementTree

    # The parser would copy a default attribute, or a namespace's name, into every element.
    def refuse_attributes(*_: object) -> None:
        raise InputError("its DOCTYPE declares attributes, which are not read; remove it")

    def check_namespace(prefix: str | None, name: str | None) -> None:
        if len(name or "") > _LONGEST_NAMESPACE:
            raise InputError(f"a namespace is longer than {_LONGEST_NAMESPACE:,} characters")

    parser: Any = ElementTree.DefusedXMLParser()
    parser.parser.AttlistDeclHandler = refuse_attributes
    parser.parser.StartNamespaceDeclHandler = check_namespace
    try:
        parser.feed(path.read_bytes())
        root: Element = parser.close()
    except InputError:
        raise
    except DefusedXmlException:
        raise InputError("it defines XML entities, which are not read") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"not valid XML, or not saved as UTF-8 ({error})") from error
    level = [root]
    for _ in range(_DEEPEST):
        level = [child for element in level for child in element]
    if level:
        raise _too_deep("elements")
    return root


def read_toml(path: Path) -> dict[str, Any]:
    """TOML is UTF-8 by its specification."""
    import tomllib

    with path.open("rb") as file:
        data = file.read(_LARGEST_TOML + 1)
    if len(data) > _LARGEST_TOML:
        raise InputError(f"it is larger than {_LARGEST_TOML:,} bytes, the limit for a config")
    for number, line in enumerate(data.split(b"\n"), 1):
        if line.count(b".") > _MOST_DOTS:
            cause = f"line {number} has more than {_MOST_DOTS} dots"
            raise InputError(f"{cause}; keys cannot be nested so deep")
    table: dict[str, Any] = _parse("TOML", lambda: tomllib.loads(data.decode("utf-8-sig")))
    return table


def typed(document: Any, schema: type[T], **options: Any) -> T:
    """Convert parsed JSON or TOML to a `schema`. If it does not fit, the error says where."""
    try:
        return cast(T, msgspec.convert(document, schema, **options))
    except msgspec.ValidationError as error:
        cause, _, place = str(error).replace("`", "").partition(" - at $")
        cause = cause[0].lower() + cause[1:]
        raise InputError(f"{place.lstrip('.')}: {cause}" if place else cause) from error


def version_of(document: Any, format: str, newest: int) -> int:
    """Check that a document is one of segcli's own files of this format, and give its version."""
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
    try:
        document = load()
    except RecursionError:
        raise _too_deep("values") from None
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text") from None
    except ValueError as error:
        raise InputError(f"not valid {language} ({error})") from error
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(_DEEPEST):
        contents = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in contents for item in items if type(item) in (dict, list)]
    if level:
        raise _too_deep("values")
    return document


def _check_yaml(text: str, loader: Any) -> None:
    """Measure a document's depth and length before it is built, with its aliases written out."""
    import yaml

    unfolded, unclosed = 0, []
    anchored: dict[str | None, int] = {}
    for event in yaml.parse(text, loader):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, unfolded))
            unfolded += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unclosed.pop()
            anchored[anchor] = unfolded - start
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = len(event.value) + 1
            unfolded += len(event.value) + 1
        elif isinstance(event, yaml.AliasEvent):
            unfolded += anchored.get(event.anchor, 0)
        if len(unclosed) > _DEEPEST:
            raise _too_deep("values")
        if max(len(text), unfolded) > _LONGEST_YAML:
            cause = f"it is longer than {_LONGEST_YAML:,} characters"
            raise InputError(f"{cause}, with its aliases written out")


def _too_deep(parts: str) -> InputError:
    return InputError(f"its {parts} are nested more than {_DEEPEST} deep")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Left to itself, the parser would drop all but the last value of a key."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        for key in (key for key, value in pairs if value != entries[key]):
            raise ValueError(f"the key {key!r} has two values")
    return entries
