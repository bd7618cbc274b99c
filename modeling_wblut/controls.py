"""The user's controls. Each is declared here alone: the command's options and the demo's sliders are made from this."""

from dataclasses import dataclass, field, fields, replace
from typing import Any


def _control(default: object, help: str, metavar: str = "", limits: tuple[int, int] | None = None) -> Any:
    return field(default=default, metadata={"help": help, "metavar": metavar, "limits": limits})


@dataclass(frozen=True)
class Controls:
    """One picture's controls. They act in this order: levels, force, local, gray, strength, temperature and tint.

    Args:
        strength: 0 (no correction) to 2.
        temperature: -300 to 300 mireds on top of the correction; positive is warmer.
        tint: -100 to 100; positive is more magenta.
        gray: the (x, y) pixel of a spot that is neutral, from the top left as shown.
        local: correct each part of the picture for its own light.
        force: also correct a picture that looks right, looks intended or is not a photo.
        levels: also restore each channel's black and white, for faded prints and dives.

    >>> Controls(tint=200)
    Traceback (most recent call last):
    ValueError: tint must be from -100 to 100, not 200
    """

    strength: float = _control(1.0, "0 (no correction) to 2 (default: 1)", "S", (0, 2))
    temperature: float = _control(0.0, "-300 (cooler) to 300 mireds (warmer)", "T", (-300, 300))
    tint: float = _control(0.0, "-100 (greener) to 100 (more magenta)", "T", (-100, 100))
    gray: tuple[int, int] | None = _control(None, "a neutral spot, in pixels from the top left as shown", "X,Y")
    local: bool = _control(False, "for mixed light: correct each part for its own light")
    force: bool = _control(False, "also correct what looks right, looks intended or is not a photo")
    levels: bool = _control(False, "for faded prints and dives: also restore each channel's black and white")

    def only_adjusts(self, other: "Controls") -> bool:
        """Whether they differ at most in strength, temperature and tint, which act on a finding without its picture."""
        return replace(self, strength=other.strength, temperature=other.temperature, tint=other.tint) == other

    def __post_init__(self) -> None:
        for name, (low, high) in CONTROL_RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise ValueError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")


CONTROL_RANGES: dict[str, tuple[int, int]] = {
    control.name: control.metadata["limits"] for control in fields(Controls) if control.metadata["limits"]
}
