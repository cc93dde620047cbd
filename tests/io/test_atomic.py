import errno
import os
import stat
import subprocess
import sys

import pytest

from nnviz.errors import InputError
from nnviz.io.atomic import atomic_write, check_writable


@pytest.fixture
def existing_path(tmp_path):
    path = tmp_path / "work.nnviz"
    path.write_bytes(b"old")
    return path


def write_new_content(path):
    with atomic_write(path) as file:
        file.write(b"new")


def assert_unchanged(existing_path):
    assert [(path.name, path.read_bytes()) for path in existing_path.parent.iterdir()] == [
        (existing_path.name, b"old")
    ]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no mode bits, and symbolic links need a privilege")
def test_write_preserves_permissions_and_follows_symlink(existing_path):
    existing_path.chmod(0o640)
    link = existing_path.with_name("link")
    link.symlink_to(existing_path)
    write_new_content(link)
    assert link.is_symlink()
    assert (existing_path.read_bytes(), stat.S_IMODE(existing_path.stat().st_mode)) == (b"new", 0o640)


def test_interrupt_preserves_existing_file(existing_path):
    with pytest.raises(KeyboardInterrupt), atomic_write(existing_path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert_unchanged(existing_path)


def test_disk_full_error_is_reported(existing_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(InputError, match="No space left"):
        write_new_content(existing_path)
    assert_unchanged(existing_path)


@pytest.mark.parametrize("operation", [write_new_content, check_writable])
def test_write_rejects_unwritable_path(existing_path, operation):
    existing_path.chmod(0o444)
    for path in (
        existing_path,
        existing_path.parent,
        existing_path.parent / "absent" / "a",
        existing_path / "a",
        existing_path.with_name("a" * 300),
    ):
        with pytest.raises(InputError, match="could not be written"):
            operation(path)
    assert_unchanged(existing_path)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no os.mkfifo")
def test_write_does_not_replace_fifo(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    read_descriptor = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_new_content(pipe)
    assert (os.read(read_descriptor, 9), pipe.is_fifo()) == (b"new", True)
    os.close(read_descriptor)


def test_killed_writer_preserves_existing_file(existing_path):
    original_bytes = existing_path.read_bytes()
    program = (
        "import pathlib, sys, nnviz.io.atomic as a\n"
        "with a.atomic_write(pathlib.Path(sys.argv[1])) as file:\n"
        "    file.write(b'half'); file.flush(); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, existing_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer_process:
        assert writer_process.stdout.readline()
        writer_process.kill()
    assert existing_path.read_bytes() == original_bytes
