"""A camera simulator: how a correct photo would have come out under a wrong white balance.

It undoes a contrast curve, goes to the RGB of a real camera, multiplies by the light over the preset, and renders
again. Each draw is stored as a LUT, so that using one costs a single lookup.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from modeling_wblut.color import identity_lut, linear_to_srgb, srgb_to_linear, transform

CAMERA_TABLE = Path(__file__).with_name("cameras.json")
LUT_SIZE = 17
PRESET_KELVINS = (2850, 3800, 5500, 6500, 7500)  # tungsten, fluorescent, daylight, cloudy and shade
_PRESET_MAGENTA: dict[float, float] = {2850: 0.09, 3800: 0.1}  # log gain, as real pairs show it in daylight
COMMON_SHARE = 0.32
# Linear sRGB to ProPhoto RGB, where raw converters apply their contrast curve.
SRGB_TO_PROPHOTO = np.array([[0.5293, 0.3301, 0.1406], [0.0984, 0.8734, 0.0282], [0.0169, 0.1177, 0.8654]])


@dataclass(frozen=True)
class ToneCurve:
    """An S-curve from scene to display light, 0..1 to 0..1."""

    toe: float
    shoulder: float
    hue_keeping: float  # 1 moves the middle channel with the other two; 0 curves each channel alone

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "ToneCurve":
        return cls(rng.uniform(0.85, 1.65), np.exp(rng.uniform(-2.7, -0.3)), min(1.0, rng.uniform(0, 2.3)))

    def apply(self, light: np.ndarray) -> np.ndarray:
        light = light.clip(0, 1)
        powered = light**self.toe
        return self._keep_hue(light, powered * (1 + self.shoulder) / (powered + self.shoulder))

    def undo(self, shown: np.ndarray) -> np.ndarray:
        shown = shown.clip(0, 1)
        return self._keep_hue(shown, (self.shoulder * shown / (1 + self.shoulder - shown)) ** (1 / self.toe))

    def _keep_hue(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        (low, high), (new_low, new_high) = _extremes(before), _extremes(after)
        same_hue = new_low + (new_high - new_low) * (before - low) / (high - low + 1e-7)
        return after + self.hue_keeping * (same_hue - after)


def _extremes(colors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    red, green, blue = colors[..., :1], colors[..., 1:2], colors[..., 2:]
    return np.minimum(np.minimum(red, green), blue), np.maximum(np.maximum(red, green), blue)


@cache
def _cameras() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    table = json.loads(CAMERA_TABLE.read_text(encoding="utf-8"))
    whites, matrices = ([camera[key] for camera in table["cameras"].values()] for key in ("white", "to_srgb"))
    return np.array(table["mireds"]), np.log(whites), np.array(matrices)


def draw_camera(rng: np.random.Generator) -> int:
    return int(rng.integers(len(_cameras()[1])))


def _camera_under(camera: int, mired: float) -> tuple[np.ndarray, np.ndarray]:
    """The log of the camera's white, and its matrix to linear sRGB, under a light of that colour temperature."""
    mireds, log_whites, matrices = _cameras()
    shares = np.array([np.interp(mired, mireds, column) for column in np.eye(len(mireds))])
    return shares @ log_whites[camera], np.tensordot(shares, matrices[camera], 1)


def keep_highlights(lut: np.ndarray, knee: float, top: float = 1.0) -> np.ndarray:
    """A sensor that clipped in every channel gives white under any preset."""
    nodes = identity_lut(LUT_SIZE)
    blown = ((_extremes(nodes)[0] - knee) / (top - knee)).clip(0, 1) ** 2
    return (lut + blown * (nodes - lut)).astype(np.float32)


def draw_twist(rng: np.random.Generator, size: float) -> np.ndarray:
    """A change to a colour matrix that turns hues and leaves gray."""
    twist = rng.normal(0, size, (3, 3))
    return twist - np.diag(twist.sum(1))


def _add_ripples(rng: np.random.Generator, lut: np.ndarray) -> np.ndarray:
    """Real profiles bend colours in ways that no matrix does. A network must not count on the simulator's shapes."""
    nodes = identity_lut(LUT_SIZE)
    ripples = np.sin(nodes @ rng.normal(0, 4, (3, 6)) + rng.uniform(0, 2 * np.pi, 6)) @ rng.normal(size=(6, 3))
    size = rng.uniform(0, 0.035) * np.abs(lut - nodes).mean() ** 0.5
    return lut + size * ripples * (6 * nodes.mean(-1, keepdims=True)).clip(max=1)


@dataclass(frozen=True)
class Mistake:
    """A light, the preset that the camera was set to, and how that camera renders. Both are in mireds."""

    light: float
    preset: float
    green: float  # log gain of green that the preset leaves over
    strength: float  # 1 is what the spectra predict
    brightening: float  # real pairs come out a little brighter under a blue cast, and darker under an orange one
    reddening: float  # and their orange casts are redder than the spectra predict
    dullness: float  # how far the colour matrix falls short of the least-squares one
    drift: float  # how much the matrix follows the preset: 1 as the spectra predict, 0 not at all. Profiles differ.
    twist: np.ndarray | float  # what else the matrix changes by, for each unit of log gain
    curve: ToneCurve
    gamut: float  # where the curve acts: 0 in sRGB, 1 in ProPhoto

    @classmethod
    def draw_common(cls, rng: np.random.Generator) -> "Mistake":
        """A factory preset in plain daylight, rendered as a raw converter would."""
        kelvin = rng.choice(PRESET_KELVINS)
        return cls(
            light=rng.normal(169, 12),
            preset=1e6 / kelvin,
            green=rng.normal(-_PRESET_MAGENTA.get(kelvin, 0), 0.015),
            strength=rng.normal(1.07, 0.04),
            brightening=rng.normal(0.07, 0.04),
            reddening=0,
            dullness=rng.uniform(0.08, 0.28),
            drift=rng.normal(1.1, 0.15),
            twist=0,
            curve=ToneCurve(rng.normal(1.4, 0.05), np.exp(rng.normal(-1.45, 0.15)), rng.uniform(0.85, 1)),
            gamut=1.0,
        )

    @classmethod
    def draw_any(cls, rng: np.random.Generator) -> "Mistake":
        """A wider range than real cameras have, or the model would fall short on the strongest real casts."""
        outdoors = rng.random() < 0.32
        kelvin = rng.choice(PRESET_KELVINS) if rng.random() < 0.75 else 1e6 / rng.uniform(90, 380)
        green = rng.normal(0, 0.03) if outdoors else rng.normal(0.015, 0.06)
        green += rng.normal(0, rng.choice([0, 0.15, 0.35], p=[0.86, 0.09, 0.05]))  # tubes, LEDs and filters
        return cls(
            light=rng.normal(175, 30) if outdoors else rng.triangular(190, 280, 520),
            preset=1e6 / kelvin + rng.normal(0, 8),
            green=green - _PRESET_MAGENTA.get(kelvin, 0) * rng.uniform(0, 1.3),
            strength=rng.uniform(0.9, 1.4),
            brightening=rng.normal(0.08, 0.12),
            reddening=rng.uniform(-0.03, 0.18),
            dullness=rng.triangular(-0.25, 0.2, 1.25),
            drift=rng.triangular(-0.6, 0.8, 2.2) if outdoors else rng.triangular(-1.2, 0, 1.8),
            twist=draw_twist(rng, rng.uniform(0, 0.1)),
            curve=ToneCurve.draw(rng),
            gamut=min(1.0, rng.uniform(0, 2.5)),
        )

    def render(self, camera: int) -> np.ndarray:
        (light_white, light_matrix), (preset_white, preset_matrix) = (
            _camera_under(camera, mired) for mired in (self.light, self.preset)
        )
        daylight_matrix = _camera_under(camera, 176)[1]
        base = daylight_matrix + self.dullness * (np.eye(3) - daylight_matrix)
        light_matrix, preset_matrix = (base + self.drift * (m - daylight_matrix) for m in (light_matrix, preset_matrix))
        log_gains = (light_white - preset_white) * self.strength - self.green * np.array([1, 0, 1])
        log_gains[0] += self.reddening * max(0, log_gains[0] - log_gains[2])
        preset_matrix = preset_matrix + self.twist * min(np.ptp(log_gains), 1.3)
        log_gains += self.brightening * (log_gains[2] - log_gains[0]) / 2

        working = np.eye(3) + self.gamut * (SRGB_TO_PROPHOTO - np.eye(3))
        scene = self.curve.undo(transform(srgb_to_linear(identity_lut(LUT_SIZE)), working))
        sensor = transform(scene, np.exp(log_gains)[:, None] * np.linalg.inv(working @ light_matrix))
        shown = self.curve.apply(transform(sensor.clip(max=1), working @ preset_matrix))
        return linear_to_srgb(transform(shown, np.linalg.inv(working))).clip(-0.1, 1.05)


def draw_cast(rng: np.random.Generator, common: bool | None = None) -> np.ndarray:
    """A LUT from a correct sRGB photo to the same photo with a cast. Values pass 0..1 a little; clip after use."""
    is_common = rng.random() < COMMON_SHARE if common is None else common
    mistake = Mistake.draw_common(rng) if is_common else Mistake.draw_any(rng)
    lut = _add_ripples(rng, mistake.render(draw_camera(rng)))
    if rng.random() < 0.9:
        lut = keep_highlights(lut, rng.uniform(0.72, 0.92), rng.uniform(0.94, 1))
    return lut.astype(np.float32)
