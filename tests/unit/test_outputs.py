import os
import stat

import pytest

from linker.errors import InputError
from linker.system import scratch
from linker.tables.writing.outputs import refuse_overwriting, replacing


def test_an_output_keeps_its_mode_and_its_link_and_its_draft_is_as_private(tmp_path):
    target, link = tmp_path / "private.tsv", tmp_path / "link.tsv"
    target.touch(0o600)
    link.symlink_to(target)
    with replacing(link) as file:
        file.write("new")
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
    assert (link.is_symlink(), target.read_text()) == (True, "new")
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_two_runs_with_one_output_each_write_it_whole(tmp_path):
    with replacing(path := tmp_path / "out.tsv") as first:
        first.write("first")
        with replacing(path) as second:
            second.write("the second run")
        assert path.read_text() == "the second run"
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out.tsv", "first")]


def test_a_device_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with replacing(pipe) as file:
        file.write("through")
    assert (os.read(reader, 99), pipe.is_fifo()) == (b"through", True)
    os.close(reader)


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_link_to_an_input_is_that_input(tmp_path, link):
    (source := tmp_path / "in.tsv").touch()
    getattr(tmp_path / "out.tsv", link)(source)
    with pytest.raises(InputError, match="also the input"):
        refuse_overwriting(tmp_path / "out.tsv", [source])


@pytest.mark.parametrize("is_folder", [False, True])
def test_a_draft_takes_its_place_only_if_it_is_finished(tmp_path, is_folder):
    def content(path):
        return path / "part" if is_folder else path

    target = tmp_path / "result"
    with pytest.raises(KeyError), scratch.atomically(target, is_folder=is_folder) as draft:
        content(draft).write_text("half")
        raise KeyError
    assert not any(tmp_path.iterdir())
    with scratch.atomically(target, is_folder=is_folder, durable=True) as draft:
        content(draft).write_text("whole")
        assert not target.exists()
    assert ([*tmp_path.iterdir()], content(target).read_text()) == ([target], "whole")
