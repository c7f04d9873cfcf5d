import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

import napari_priors as priors
from napari_priors import layers

ROOT = Path(__file__).parent.parent
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
EXAMPLE = re.compile(r"(<!-- not run -->\s*)?^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def examples(page):
    return [code for skipped, code in EXAMPLE.findall(page.read_text("utf-8")) if not skipped]


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True, text=True).stdout.split()
    )


def test_importing_the_package_imports_nothing_heavy():
    assert not modules_after("import napari_priors") & {"numba", "scipy", "numpy"}


def test_the_library_needs_neither_napari_nor_qt():
    loaded = modules_after("from napari_priors import *")
    assert "numba" in loaded
    assert not loaded & {"napari", "qtpy", "matplotlib", "dask"}


def test_the_default_denoiser_imports_no_optimiser():
    loaded = modules_after("import numpy, napari_priors as p; p.denoise(p.add_noise(numpy.zeros((64, 64)), sigma=5))")
    assert not loaded & {"scipy.optimize", "scipy.signal", "scipy.stats", "skimage"}


@pytest.mark.parametrize("setting", ["pass", "gc.disable()", "gc.freeze()"])
def test_the_garbage_collector_is_left_as_it_was_found(setting):
    state = "(gc.isenabled(), gc.get_freeze_count() > 1000, gc.get_threshold())"
    assert "numba" in modules_after(
        f"import gc; {setting}; before = {state}; from napari_priors import denoise; assert {state} == before"
    )


@pytest.mark.parametrize(("prefix", "module"), [("priors", priors), ("layers", layers)])
def test_every_public_name_is_documented(prefix, module):
    reference = (ROOT / "docs/scripting.md").read_text("utf-8")
    for name in module.__all__:
        assert f"{prefix}.{name}" in reference
        assert getattr(module, name).__doc__


def test_the_installed_manifest_is_the_one_at_the_top():
    installed = files("napari_priors_manifest").joinpath("napari.yaml")
    assert installed.read_bytes() == (ROOT / "napari.yaml").read_bytes(), "reinstall after editing napari.yaml"


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_the_manuals_examples_run_in_a_new_process(page, tmp_path):
    script = tmp_path / "examples.py"
    script.write_text("\n".join(examples(page)), "utf-8")
    warnings = ["-W", "error", "-W", "ignore::DeprecationWarning", "-W", "ignore::PendingDeprecationWarning"]
    run = subprocess.run([sys.executable, *warnings, script], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_manuals_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)[^)]*\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
