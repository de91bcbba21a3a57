"""Reading text that is not Unicode, in the code pages that Excel and older editors save."""

import io
import re
from collections.abc import Callable
from pathlib import Path

from segcli.cautions import caution
from segcli.errors import InputError

_WINDOWS, _DOS, _MAC = "cp1252", "cp850", "mac_roman"

_LOWER = "àáâãäåæçèéêëìíîïñòóôõöøùúûüœšž"
_UPPER = _LOWER.upper()
_ACCENTED = f"[{_LOWER}{_UPPER}ß]"
_LETTER = f"[A-Za-z{_LOWER}{_UPPER}ß]"
_SIGN = "[°ºª²³±½¼¾§€£©®™¿¡«»„“”‘…•·]"
_GARBLED = re.compile(
    "|".join(
        [
            rf"(?!{_ACCENTED}|{_SIGN}|[µ×–—’\xa0])[^\x00-\x7f]",  # a character that is seldom typed
            f"[a-z{_LOWER}][{_UPPER}]|[A-Z][{_UPPER}][a-z]",  # a capital inside a word
            f"{_LETTER}{_SIGN}+{_LETTER}",  # a sign inside a word
            f"{_ACCENTED}{{3}}|(?<![A-Za-z]){_ACCENTED}{{2}}(?![A-Za-z])",  # another alphabet
            "[b-df-hj-np-tv-xzB-DF-HJ-NP-TV-XZ][šž]|Ž[b-df-hj-np-tv-xz]",  # a Mac's ö, û or é
        ]
    )
)


def decode_code_page(path: Path, data: bytes, used_part: Callable[[str], str]) -> str:
    """Decode it in the code page that makes Western words of its used part, or refuse it."""

    def reading(page: str) -> str:
        return io.StringIO(data.decode(page, "replace"), newline=None).read()

    page = _MAC if b"\r" in data and b"\n" not in data else _WINDOWS
    used = used_part(reading(page))
    if garbled := _GARBLED.search(used):
        others = {used_part(reading(each)): each for each in (_MAC, _DOS, _WINDOWS)}
        plausible = [each for text, each in others.items() if not _GARBLED.search(text)]
        if len(plausible) != 1:
            sample = used[max(garbled.start() - 10, 0) : garbled.end() + 10].strip()
            raise InputError(f"it is not Unicode, and {sample!r} looks garbled; save it as UTF-8")
        (page,) = plausible
    caution(path, f"read as {page}; if its accents come out wrong, save it as UTF-8")
    return reading(page)
