"""Prompts made up from a true mask, as varied as people's, for training without real ones."""

import math
from dataclasses import replace

import numpy as np

from segcli.arrays import BACKGROUND, FOREGROUND, UNKNOWN, Bools, Bytes, Floats, Generator, Shape
from segcli.errors import InputError
from segcli.imaging.filters import sigmoid
from segcli.imaging.morphology import bounds, dilate, distance_to
from segcli.imaging.resize import resize, resize_labels, shape_within
from segcli.prompts.boxes import Box
from segcli.prompts.marks import as_labels
from segcli.prompts.prompt import Click, Prompt

_CANVAS_PIXELS = 600_000


def simulate(kind: str, truth: Bytes, rng: Generator) -> Prompt:
    """Make up a prompt. On a large picture it is drawn small and enlarged, as a person would."""
    small = resize_labels(truth, shape_within(truth.shape, _CANVAS_PIXELS))
    if not has_both_sides(small):
        raise InputError("its mask is all one label, so no prompt can be simulated")
    return _draw(kind, small, rng).resized(small.shape, truth.shape)


def has_both_sides(truth: Bytes) -> bool:
    return bool(truth.max() == FOREGROUND and truth.min() == BACKGROUND)


def _draw(kind: str, truth: Bytes, rng: Generator) -> Prompt:
    if kind == "trimap":
        return Prompt(trimap=trimap(truth, rng))
    if kind == "scribbles":
        return Prompt(
            scribbles=scribbles(truth, rng, int(rng.integers(1, 5)), int(rng.integers(3, 6)))
        )
    if kind == "clicks":
        return Prompt(clicks=clicks(truth, rng))
    if kind == "prior":  # Half of the priors come with no other hint.
        other = rng.choice(["", "", "", "trimap", "box", "scribbles"])
        return replace(_draw(other, truth, rng) if other else Prompt(), prior=prior(truth, rng))
    # A box is often corrected with strokes or clicks.
    strokes = scribbles(truth, rng, *rng.integers(0, 3, 2)) if rng.random() < 0.3 else None
    points = clicks(truth, rng)[1:4] if rng.random() < 0.3 else ()
    return Prompt(box=box(truth, rng), scribbles=strokes, clicks=points)


def trimap(truth: Bytes, rng: Generator) -> Bytes:
    """Draw a band whose inner and outer widths differ and vary, at times with a limb left open."""
    distance = _signed_distance(truth)
    width = math.sqrt(truth.size) * rng.uniform(0.025, 0.09)
    share = rng.uniform(0.12, 0.88)
    inner, outer = (
        1 + width * part * np.exp(0.35 * _smooth_noise(truth.shape, 8, rng))
        for part in (share, 1 - share)
    )
    # However thin a side is, something of it stays marked.
    inner, outer = np.minimum(inner, 0.7 * distance.max()), np.minimum(outer, -0.7 * distance.min())
    unknown = ((distance < inner) & (distance > -outer)) | (truth == UNKNOWN)
    if rng.random() < 0.5:
        unknown |= _limb(distance, rng)
    return as_labels(truth == FOREGROUND, unknown)


def _limb(distance: Floats, rng: Generator) -> Bools:
    """Choose a part of the object to leave open, as people leave what is thin, furry or sheer."""
    inside = distance > 0
    rows, columns = np.ogrid[: len(inside), : len(inside[0])]
    y, x = np.argwhere(inside).mean(axis=0)
    angle = rng.uniform(0, math.tau)
    along = (rows - y) * math.sin(angle) + (columns - x) * math.cos(angle)
    limb: Bools = inside & (along > np.quantile(along[inside], rng.uniform(0.55, 0.85)))
    limb.flat[distance.argmax()] = False  # Some foreground must stay marked.
    return limb


def box(truth: Bytes, rng: Generator) -> Box:
    """Draw a box, each of whose sides is anywhere from tight to loose."""
    rows, columns = bounds(truth != BACKGROUND)
    sides = np.array([columns.start, rows.start, columns.stop, rows.stop])
    size = np.tile(sides[2:] - sides[:2], 2)
    slack = rng.uniform(0.0, 0.2) * rng.random(4) * size * [-1, -1, 1, 1]
    return Box(*np.clip(sides + slack, 0, truth.shape[::-1] * 2).round().astype(int).tolist())


def scribbles(truth: Bytes, rng: Generator, inside: int, outside: int) -> Bytes:
    distance = _signed_distance(truth)
    marks = np.full(truth.shape, UNKNOWN, np.uint8)
    size, side = math.sqrt(np.count_nonzero(truth)), math.sqrt(truth.size)
    near = np.exp(distance / (side * rng.uniform(0.05, 0.3)))
    for label, count, depth, appeal in (
        (FOREGROUND, inside, distance, distance),
        (BACKGROUND, outside, -distance, near),
    ):
        room = depth >= min(depth.max() / 2, 0.02 * side)
        line = np.zeros(truth.shape, bool)
        for _ in range(count):
            # People spread their strokes.
            fresh = np.where(dilate(line, round(size / 3)), np.float32(0.01), np.float32(1))
            start = _pick(appeal * room * fresh, rng)
            line |= _stroke(room, start, size * rng.uniform(0.6, 2.5), rng)
        stroke = dilate(line, round(side * rng.uniform(0.002, 0.007)))
        marks[stroke & (truth == label)] = label
    return marks


def clicks(truth: Bytes, rng: Generator) -> tuple[Click, ...]:
    """Click once deep in the object, and then a few times near its boundary, as corrections do."""
    distance = _signed_distance(truth)
    reach = max(distance.max() / 2, 1)
    near = np.abs(distance) * np.exp(-np.abs(distance) / reach)
    places = [_pick(np.maximum(distance, 0) ** 6, rng)]
    for _ in range(rng.choice([0, 0, 1, 2, 3, 5, 8, 12])):
        places.append(_pick(near * (distance * rng.choice([-1, 1]) > 0), rng))
    return tuple(Click(x, y, bool(truth[y, x] == FOREGROUND)) for y, x in places)


def prior(truth: Bytes, rng: Generator) -> Floats:
    """Imitate a middling network, with a blurred mask whose boundary wanders."""
    side = math.sqrt(truth.size)
    error = side * np.exp(rng.uniform(math.log(0.002), math.log(0.025)))
    wander = _smooth_noise(truth.shape, 6, rng) + _smooth_noise(truth.shape, 24, rng) / 2
    softness = side * rng.choice([0.0002, 0.003, 0.006, 0.012])
    return sigmoid((_signed_distance(truth) + error * wander) / softness)


def _signed_distance(truth: Bytes) -> Floats:
    """Return each pixel's depth in its side: positive in the foreground, and 0 where mixed."""
    inside, outside = (distance_to(truth != side) for side in (FOREGROUND, BACKGROUND))
    distance: Floats = (inside - outside).astype(np.float32)
    return distance


def _smooth_noise(shape: Shape, cells: int, rng: Generator) -> Floats:
    return resize(rng.standard_normal((cells, cells)), shape)


def _pick(appeal: Floats, rng: Generator) -> tuple[int, int]:
    """Draw a pixel's row and column at random, in proportion to its appeal."""
    total = np.cumsum(appeal, dtype=float)
    return divmod(int(np.searchsorted(total, rng.random() * total[-1], "right")), len(appeal[0]))


def _stroke(room: Bools, start: tuple[int, int], length: float, rng: Generator) -> Bools:
    """Draw a gently bending line through `start`, which swerves to stay within `room`."""
    line = np.zeros_like(room)
    line[start] = True
    direction = rng.uniform(0, math.tau)
    for heading in (direction, direction + math.pi):
        y, x = map(float, start)
        for bend in rng.normal(0, 0.03, round(length / 2)):
            for swerve in (bend, 0.4, -0.4, 0.8, -0.8):
                to_y, to_x = y + math.sin(heading + swerve), x + math.cos(heading + swerve)
                row, column = round(to_y), round(to_x)
                if 0 <= row < room.shape[0] and 0 <= column < room.shape[1] and room[row, column]:
                    y, x, heading = to_y, to_x, heading + swerve
                    line[row, column] = True
                    break
    return line
