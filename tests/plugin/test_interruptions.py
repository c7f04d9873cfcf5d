"""Every dock, interrupted in the middle of its own job."""

import threading

import pytest
from skimage import data

from napari_priors.plugin.common.runner import Run

pytestmark = pytest.mark.window

BUTTONS = {
    "Denoise": "button",
    "Inpaint": "fill_button",
    "Synthesize": "run_button",
    "Statistics": "update_button",
    "Pyramid": "decompose_button",
    "Local orientation": "rebuild_button",
}


@pytest.fixture
def gate(application, monkeypatch):
    """Holds every job at its first report of progress, or at its end if it makes none, until `release` is set."""
    reached, release = threading.Event(), threading.Event()
    progress, execute = Run.progress, Run._execute

    def held(result):
        reached.set()
        release.wait()
        return result

    monkeypatch.setattr(Run, "progress", lambda run, fraction: progress(run, held(fraction)))
    monkeypatch.setattr(Run, "_execute", lambda run, job: execute(run, lambda run: held(job(run))))
    yield reached, release
    release.set()


def jobs():
    return [thread for thread in threading.enumerate() if thread.name == "napari-priors job"]


@pytest.mark.parametrize("name", BUTTONS)
def test_cancelling_deleting_the_layer_and_closing_the_viewer(window, open_dock, gate, wait_until, notifications, name):
    reached, release = gate
    dock = open_dock(name)
    button = getattr(dock, BUTTONS[name]).native

    def interrupt(action):
        window.layers.clear()
        image = window.add_image(data.camera()[100:164, 200:264])
        if name == "Inpaint":
            dock.mask_layer.value = window.add_shapes([[[20, 20], [30, 30]]], shape_type="rectangle")
        before = set(window.layers)
        reached.clear()
        release.clear()
        button.click()
        wait_until(reached.is_set)
        assert dock.runner.busy
        assert button.isEnabled() == (name == "Statistics"), "a second press would throw the work away"
        action(image)
        release.set()
        wait_until(lambda: not jobs())
        return before

    for action in (lambda _: dock.cancel_button.native.click(), window.layers.remove):
        before = interrupt(action)
        wait_until(lambda: not dock.runner.busy)
        assert set(window.layers) <= before
        assert button.isEnabled()
    interrupt(lambda _: window.close())
    assert (list(window.layers), notifications) == ([], [])
