import os
import stat

import pytest

from modeling_wblut.media.atomic import open_atomic, remove_partials, write_atomic


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    path = tmp_path / "a.jpg"
    path.write_bytes(b"old")
    with pytest.raises(failure), open_atomic(path) as file:
        file.write(b"half")
        file.flush()
        assert path.read_bytes() == b"old"
        raise failure
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


def test_only_abandoned_partials_are_removed(tmp_path):
    elsewhere, long_ago = (tmp_path / f".wblut-00000000-{digit * 16}.tmp" for digit in "12")
    for path in elsewhere, long_ago, tmp_path / f".wblut-{'3' * 16}.tmp", tmp_path / "mine.tmp":
        path.touch()
    os.utime(long_ago, (0, 0))
    with open_atomic(tmp_path / "a.jpg"):
        remove_partials(tmp_path)
    remove_partials(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {elsewhere.name, "mine.tmp", "a.jpg"}


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_permissions_are_set_for_a_new_file_and_kept_for_a_replaced_one(tmp_path):
    path = tmp_path / "new folder" / ("n" * 250 + ".jpg")
    write_atomic(path, b"first", mode=0o600)
    write_atomic(path, b"second")
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"second", 0o600)
