"""The per-image comparison plot, as SVG in which names are text that the browser sets."""

import math
from html import escape

from segcli.report.scores import shown, title
from segcli.training.scores import Evaluation

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_WIDTH, _HEIGHT, _LEFT, _TOP = 1100, 260, 64, 12
_MOST_NAMES = 70


def colour(place: int) -> str:
    return _COLOURS[place % len(_COLOURS)]


def comparison_svg(evaluation: Evaluation) -> str:
    """A dot for each row and picture, the pictures ordered by the first row's loss."""
    measure, rows = evaluation.headline, evaluation.rows
    names = sorted(rows[0].per_image, key=lambda name: -rows[0].per_image[name][measure])
    ticks = _ticks(100 * max(each[measure] for row in rows for each in row.per_image.values()))
    xs = {name: _LEFT + (_WIDTH - _LEFT) * (i + 0.5) / len(names) for i, name in enumerate(names)}
    is_named = len(names) <= _MOST_NAMES
    radius = 4.5 if is_named else 2

    def y(percent: float) -> float:
        return _TOP + _HEIGHT * (1 - percent / ticks[-1])

    parts = [_text(title(measure), 14, y(ticks[-1] / 2), "middle", -90)]
    for tick in ticks:
        parts.append(f'<path d="M{_LEFT} {y(tick):.1f}H{_WIDTH}"/>')
        parts.append(_text(f"{tick:g}", _LEFT - 8, y(tick) + 4))
    for name, x in xs.items() if is_named else ():
        parts.append(
            _text(name if len(name) <= 14 else f"{name[:13]}…", x + 3, y(0) + 14, turn=-55)
        )
    for place, row in reversed(list(enumerate(rows))):  # the first row on top
        dodge = (place - (len(rows) - 1) / 2) * min(4, _WIDTH / len(names) / len(rows))
        for name, x in xs.items():
            value = row.per_image[name][measure]
            tip = escape(f"{name}, {row.name}: {shown(measure, value)}")
            parts.append(
                f'<circle cx="{x + dodge:.1f}" cy="{y(100 * value):.1f}" r="{radius}" '
                f'fill="{colour(place)}"><title>{tip}</title></circle>'
            )
    height = y(0) + (100 if is_named else 12)
    label = 'role="img" aria-label="Loss on each image"'
    return f'<svg viewBox="0 0 {_WIDTH} {height:.0f}" {label}>{"".join(parts)}</svg>'


def _ticks(top: float) -> list[float]:
    """Up to six round steps that reach `top`."""
    steps = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20)
    step = next(step for step in steps if top <= 6 * step)
    return [step * n for n in range(max(math.ceil(top / step), 1) + 1)]


def _text(text: str, x: float, y: float, anchor: str = "end", turn: int = 0) -> str:
    place = f'transform="translate({x:.1f} {y:.1f}) rotate({turn})"'
    return f'<text {place} text-anchor="{anchor}">{escape(text)}</text>'
