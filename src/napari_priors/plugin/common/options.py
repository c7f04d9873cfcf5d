"""Controls for the options that a method declares."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from magicgui.widgets import CheckBox, LineEdit, SpinBox
from magicgui.widgets.bases import ValueWidget
from qtpy.QtCore import Signal

from napari_priors.engine.options import Option
from napari_priors.plugin.common.controls import Form, choice

AUTOMATIC = "automatic"
_LARGEST_INTEGER = 2**31 - 1


def number_box(label: str, tooltip: str, value: float | None = None, empty: str = AUTOMATIC) -> LineEdit:
    """A box for a number of any magnitude, which a spin box would round. `number_in` reads it."""
    box = LineEdit(label=label, tooltip=tooltip, value="" if value is None else f"{value:.12g}")
    box.native.setPlaceholderText(empty)
    return box


def number_in(box: LineEdit, kind: type = float) -> Any:
    """The number typed into a box, or None if it is empty."""
    try:
        return kind(box.value) if box.value.strip() else None
    except ValueError:
        example = "a whole number" if kind is int else "a number, such as 2.5"
        raise ValueError(f"{box.label} must be {example}; got {box.value!r}") from None


def _control(name: str, option: Option) -> ValueWidget:
    label = name.replace("_", " ").capitalize()
    if option.choices or (option.kind is bool and option.optional):
        pairs = [(str(value), value) for value in option.choices] or [("yes", True), ("no", False)]
        return choice(label, option.help, [(AUTOMATIC, None)] * option.optional + pairs, option.default)
    if option.kind is bool:
        return CheckBox(text=label, tooltip=option.help, value=option.default)
    if option.kind is int and not option.optional:
        low, high = int(max(option.low, -_LARGEST_INTEGER)), int(min(option.high, _LARGEST_INTEGER))
        return SpinBox(label=label, tooltip=option.help, value=option.default, min=low, max=high, step=1)
    return number_box(label, option.help, option.default, AUTOMATIC if option.optional else str(option.default))


class OptionsForm(Form):
    """One control per option, in `controls` by name."""

    changed = Signal()

    def __init__(self, options: Mapping[str, Option] | None = None) -> None:
        super().__init__()
        self.show_options(options or {})

    def show_options(self, options: Mapping[str, Option]) -> None:
        """Replace the controls by those of `options`, at their defaults."""
        self.clear()
        self._options = options
        self.controls = {name: _control(name, option) for name, option in options.items()}
        for control in self.controls.values():
            control.changed.connect(self._announce)
            self.add(control)

    def _announce(self) -> None:
        self.changed.emit()

    def values(self) -> dict[str, Any]:
        """The checked values of the options that differ from their defaults."""
        values = {}
        for name, option in self._options.items():
            control = self.controls[name]
            value = number_in(control, option.kind) if isinstance(control, LineEdit) else control.value
            if value is not None and value != option.default:
                values[name] = option.checked(name, value)
        return values
