"""The demo command."""

from __future__ import annotations

import subprocess
import sys


def can_open_window() -> bool:
    """Tried in another process, since Qt aborts the one in which it finds no display."""
    probe = (
        "from qtpy.QtGui import QGuiApplication, QOpenGLContext; import qtpy.QtWidgets;"
        "app = QGuiApplication([]); raise SystemExit(not QOpenGLContext().create())"
    )
    return subprocess.run([sys.executable, "-c", probe], capture_output=True, check=False).returncode == 0


def demo() -> None:
    """Denoise a sample."""
