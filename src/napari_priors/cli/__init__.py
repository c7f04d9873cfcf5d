"""The `napari-priors` command."""

from __future__ import annotations

import atexit
import gc
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from napari_priors.engine.imports import importing
from napari_priors.engine.version import __version__

# Each command is the function of its name in one of this package's modules.
MODULES = {"denoise": "denoise", "inpaint": "inpaint", "fit": "models", "synthesize": "models", "demo": "demo"}


class _LazyGroup(TyperGroup):
    """Imports only the command that is run."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in MODULES:
            return None
        with importing():
            module = import_module(f"{__name__}.{MODULES[cmd_name]}")
        single = typer.Typer(add_completion=False, rich_markup_mode="markdown")
        single.command(cmd_name)(getattr(module, cmd_name))
        return typer.main.get_command(single)


app = typer.Typer(cls=_LazyGroup, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Denoise, inpaint and synthesize images with statistical models."""
    atexit.register(gc.freeze)  # Every file is closed by then, and a last search for garbage takes 0.3 s.
