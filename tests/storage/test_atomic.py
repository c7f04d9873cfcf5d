import os
import subprocess
import sys

import pytest

from napari_priors.storage.atomic import replacing


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_target_changes_only_at_the_end_and_keeps_its_permissions(tmp_path):
    target = tmp_path / "a.tif"
    target.write_text("old")
    target.chmod(0o600)
    mode = target.stat().st_mode
    with replacing(target) as temporary:
        temporary.write_text("new")
        assert (temporary.name, target.read_text()) == ("a.tif", "old")
    assert (target.read_text(), target.stat().st_mode, names(tmp_path)) == ("new", mode, ["a.tif"])


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, error):
    target = tmp_path / "a.tif"
    target.write_text("old")
    with pytest.raises(error), replacing(target) as temporary:  # noqa: PT012
        temporary.write_text("half")
        raise error
    assert (target.read_text(), names(tmp_path)) == ("old", ["a.tif"])


def test_a_file_that_appears_meanwhile_is_not_overwritten_unasked(tmp_path):
    target = tmp_path / "a.tif"
    with pytest.raises(FileExistsError), replacing(target, overwrite=False) as temporary:  # noqa: PT012
        temporary.write_text("ours")
        target.write_text("theirs")
    assert target.read_text() == "theirs"


def test_a_folder_is_replaced_whole(tmp_path):
    target = tmp_path / "a.zarr"
    target.mkdir()
    (target / "stale").touch()
    with replacing(target) as temporary:
        temporary.mkdir()
        (temporary / "fresh").touch()
    assert (names(target), names(tmp_path)) == (["fresh"], ["a.zarr"])


def test_two_writers_of_one_target_do_not_mix(tmp_path):
    target = tmp_path / ("long" * 60)
    with replacing(target) as first:
        first.write_text("first")
        with replacing(target) as second:
            second.write_text("second")
        assert target.read_text() == "second"
    assert (target.read_text(), names(tmp_path)) == ("first", [target.name])


def test_what_a_killed_writer_left_is_hidden_and_then_removed(tmp_path):
    target = tmp_path / "a.tif"
    dying = (
        "import os, sys; from napari_priors.storage.atomic import replacing\n"
        "with replacing(sys.argv[1]) as temporary: temporary.write_text('half'); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", dying, target], check=False)
    assert [name[0] for name in names(tmp_path)] == ["."]
    with replacing(target) as temporary:
        temporary.write_text("whole")
    assert names(tmp_path) == ["a.tif"]


def test_a_missing_folder_is_named(tmp_path):
    with (
        pytest.raises(FileNotFoundError, match=r"folder .*absent does not exist"),
        replacing(tmp_path / "absent" / "a"),
    ):
        pass


if hasattr(os, "mkfifo"):

    def test_a_pipe_is_never_replaced(tmp_path):
        os.mkfifo(tmp_path / "pipe")
        with pytest.raises(FileExistsError, match="pipe, not a file"), replacing(tmp_path / "pipe"):
            pass
