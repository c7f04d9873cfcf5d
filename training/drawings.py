"""Drawn pictures with sharp edges and fine patterns, in colour, on 0..1."""

from __future__ import annotations

import string

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial import cKDTree

from training.draws import Dice, blur, unit_range, warped


def dead_leaves(dice: Dice, side: int, palette: np.ndarray) -> np.ndarray:
    """Overlapping shapes whose sizes follow a power law, coloured from a photograph. Small ones look like gravel."""
    fine = 2 * side
    smallest = dice.scale(2.5, 16)
    count = int(min(1.2 * fine**2 / (np.pi * smallest**2 * 3), 4000))
    radii = np.minimum(smallest / np.sqrt(dice.random(count) + 1e-9), smallest * dice.scale(2, 40))
    colours = (255 * palette.reshape(3, -1).T[dice.integers(palette[0].size, size=count)]).clip(0, 255).astype(int)
    canvas = Image.new("RGB", (fine, fine), tuple(colours[0]))
    pen = ImageDraw.Draw(canvas)
    kind = dice.pick({"discs": 2, "polygons": 2, "blades": 1.5})
    lean, scatter = dice.uniform(0, np.pi), dice.scale(0.1, 3)
    for (x, y), radius, colour in zip(dice.random((count, 2)) * fine, radii, map(tuple, colours), strict=True):
        if kind == "discs":
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), colour)
        elif kind == "polygons":
            pen.regular_polygon((x, y, radius), int(dice.integers(3, 6)), dice.uniform(0, 360), colour)
        else:
            end = 4 * radius * np.exp(1j * (lean + scatter * dice.normal()))
            pen.line((x - end.real, y - end.imag, x + end.real, y + end.imag), colour, max(int(radius / 2), 1))
    picture = _from_canvas(canvas)
    shading = dice.scale(0.01, 0.2) * dice.field(side, dice.scale(1.5, 30))
    return blur(picture * (1 + shading), dice.uniform(0, 0.8)).clip(0, 1)


def page(dice: Dice, side: int) -> np.ndarray:
    """Text, rules and boxes on plain paper."""
    paper, ink = (dice.uniform(low, low + 0.3) + dice.normal(0, 0.04, 3) for low in dice.permutation([0, 0.7]))
    paper, ink = (tuple((255 * colour.clip(0, 1)).astype(int)) for colour in (paper, ink))
    canvas = Image.new("RGB", (2 * side, 2 * side), paper)
    pen = ImageDraw.Draw(canvas)
    from_screen = dice.chance(0.3)
    size = dice.scale(8, 20) if from_screen else dice.scale(14, 110)
    font = ImageFont.load_default(size)
    letters = list(3 * string.ascii_lowercase + string.ascii_uppercase + string.digits + ".,-()" + 16 * " ")
    bold = int(size / 30) * dice.chance(0.4)
    for top in np.arange(0, 2 * side, size * dice.uniform(1.1, 2)):
        pen.text((0, top), "".join(dice.choice(letters, int(5 * side / size))), ink, font, stroke_width=bold)
    for _ in range(dice.integers(3)):
        pen.rectangle(
            np.sort(dice.random((2, 2)) * 2 * side, axis=0).ravel().tolist(), None, ink, int(dice.scale(1, 8))
        )
    if from_screen:  # Its strokes are one pixel wide.
        return _from_canvas(canvas.resize(canvas.size, Image.Resampling.NEAREST, (0, 0, side, side)))
    if dice.chance(0.5):
        canvas = canvas.rotate(dice.normal(0, 8), Image.Resampling.BILINEAR, fillcolor=paper)
    return blur(_from_canvas(canvas), dice.uniform(0, 0.9))


def cutouts(dice: Dice, side: int) -> np.ndarray:
    """Flat tones with edges one pixel sharp, as in a mask or a chart."""
    regions = np.digitize(dice.field(side, dice.scale(2, 20)), np.sort(dice.normal(size=dice.integers(1, 4))))
    return (dice.random((3, 4)) * 0.3 + dice.random(4) * 0.7).astype(np.float32)[:, regions]


def weave(dice: Dice, side: int) -> np.ndarray:
    """Stripes, a mesh or a cloth, bent as on a real surface; one plane, of variance 1."""
    rows, columns = np.indices((side, side), np.float32)
    bend = dice.scale(0.05, 6)
    rows, columns = (each + bend * dice.field(side, dice.scale(12, 40)) for each in (rows, columns))
    angle = dice.uniform(0, np.pi) if dice.chance(0.7) else 0.0
    period = dice.scale(2.6, 14)
    waves = [
        np.sin(2 * np.pi / length * (rows * np.cos(turn) + columns * np.sin(turn)) + dice.uniform(0, 7))
        for turn, length in ((angle, period), (angle + dice.normal(np.pi / 2, 0.15), period * dice.scale(0.9, 1.5)))
    ]
    patterns = (waves[0], waves[0], waves[0] * waves[1], waves[0] + waves[1], np.maximum(*waves))
    pattern = np.tanh(patterns[dice.integers(len(patterns))] * dice.scale(0.3, period / 3))
    pattern = pattern * np.exp(dice.scale(0.02, 0.4) * dice.field(side, dice.scale(1.5, 10)))
    return ((pattern - pattern.mean()) / pattern.std()).astype(np.float32)


def rough_surface(dice: Dice, side: int) -> np.ndarray:
    """Bark, sand or leather: a random relief under slanting light; one plane, of variance 1."""
    finest, stretch = dice.scale(0.8, 3), dice.scale(1, 5) if dice.chance(0.4) else 1
    roughness = dice.uniform(0.2, 1.2)
    relief = sum(2 ** (roughness * k) * dice.field(side, finest * 2**k, finest * 2**k * stretch) for k in range(4))
    relief = warped(np.abs(relief) if dice.chance(0.5) else relief, dice, dice.uniform(0, 5), 12)
    slope = np.gradient(relief, axis=0)
    shade = np.tanh(dice.scale(0.5, 2) * (slope / slope.std() + dice.normal(0, 0.7) * relief / relief.std()))
    shade = unit_range(shade) ** dice.scale(0.5, 2)
    return (shade - shade.mean()) / shade.std()


def fibres(dice: Dice, side: int) -> np.ndarray:
    """Straw, grass, fur or gravel: a dense heap of small strokes, each with its shadow; one plane."""
    width = dice.scale(2.5, 8)
    length = max(width * dice.scale(1, 30), 6)
    count = int(min(3 * side**2 / (width * length), 9000))
    centres = 2 * side * (dice.random(count) + 1j * dice.random(count))
    ends = length * np.exp(
        dice.normal(0, 0.4, count) + 1j * (dice.uniform(0, np.pi) + dice.normal(0, dice.scale(0.03, 3), count))
    )
    shadow = width * dice.uniform(0, 0.9) * np.exp(1j * dice.uniform(0, 7))
    canvas = Image.new("L", (2 * side, 2 * side), 40)
    pen = ImageDraw.Draw(canvas)
    for centre, end, tone in zip(centres.tolist(), ends.tolist(), dice.integers(70, 256, count).tolist(), strict=True):
        for start, fill in ((centre + shadow, tone // 5), (centre, tone)):
            pen.line([(point.real, point.imag) for point in (start - end, start + end)], fill, round(width))
    return blur(np.asarray(canvas.reduce(2), np.float32), dice.uniform(0.2, 0.9))


def pebbles(dice: Dice, side: int) -> np.ndarray:
    """Bright stones with dark gaps, from so far off that each is a few pixels wide; one plane."""
    size = 2 * dice.scale(2.5, 9)
    centres = dice.random((int((2 * side / size) ** 2), 2)) * 2 * side
    distances, owners = cKDTree(centres).query(np.indices((2 * side, 2 * side)).reshape(2, -1).T, 2)
    faces = np.tanh(np.diff(distances)[:, 0] / (size * dice.scale(0.05, 0.4)))
    tones = dice.normal(1, dice.uniform(0.1, 0.3), len(centres)) * (dice.random(len(centres)) > dice.uniform(0, 0.25))
    return (faces * tones[owners[:, 0]]).reshape(side, 2, side, 2).mean(axis=(1, 3)).astype(np.float32)


def _from_canvas(canvas: Image.Image) -> np.ndarray:
    return np.asarray(canvas.reduce(2), np.float32).transpose(2, 0, 1) / 255
