"""What the file system keeps of a file besides its bytes: its dates, owner and extended attributes, such as tags."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from modeling_wblut.errors import refuse_loss

_OWNER, _ATTRIBUTES = "its owner", "its tags or other extended attributes"


def carry_over(source: Path, status: os.stat_result, new: Path, *, replaces: bool) -> list[str]:
    """Give `new` the date and tags of `source` and, if it `replaces` it, its owner and access rights too.

    `status` is the source's. Returns what the drive or the user's rights did not allow, or refuses the replacing.
    """
    lost = []
    if replaces and not _give_owner(new, status):
        lost.append(_OWNER)
    if not copy_attributes(source, new, everything=replaces):
        lost.append(_ATTRIBUTES)
    if replaces:
        with suppress(OSError):  # FAT and some network drives have no permissions
            new.chmod(stat.S_IMODE(status.st_mode))
    try:
        if born := getattr(status, "st_birthtime", None):  # macOS moves the creation date back to an earlier date
            os.utime(new, (born, born))
        os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns))
    except OSError:
        lost.append("its modification date")
    if replaces:
        refuse_loss(lost)
    return lost


def refuse_to_split(status: os.stat_result) -> None:
    """Writing through a hard link could not be atomic, and would change a backup that shares the file."""
    if status.st_nlink > 1:
        refuse_loss(["its hard link to another name"])


def _give_owner(new: Path, status: os.stat_result) -> bool:
    now = new.stat()
    if sys.platform != "win32" and (now.st_uid, now.st_gid) != (status.st_uid, status.st_gid):
        try:
            os.chown(new, status.st_uid, status.st_gid)
        except OSError:
            return False
    return True


if sys.platform == "linux":
    _OF_THE_BYTES = ("security.ima", "security.evm")  # the kernel's checksums

    def copy_attributes(source: Path, new: Path, *, everything: bool = False) -> bool:
        """Copy the user's extended attributes, or `everything`, access lists too. False if one could not be."""
        names = [name for name in _names(source) if everything or name.startswith("user.")]
        present = _names(new) if everything else []
        try:
            for name in present:
                if name.startswith("system.") and name not in names:  # an access list that the folder handed down
                    os.removexattr(new, name)
            for name in names:
                value = os.getxattr(source, name)
                if name not in _OF_THE_BYTES and not (name in present and os.getxattr(new, name) == value):
                    os.setxattr(new, name, value)
        except OSError:
            return False
        return True

    def _names(path: Path) -> list[str]:
        try:
            return os.listxattr(path)
        except OSError:  # a drive without them
            return []

elif sys.platform == "darwin":
    _COPYFILE_ACL, _COPYFILE_XATTR = 1 << 0, 1 << 2  # copyfile.h

    def copy_attributes(source: Path, new: Path, *, everything: bool = False) -> bool:
        """Copy the extended attributes, and with `everything` the access list. Python has no call for it on macOS."""
        import ctypes

        flags = _COPYFILE_XATTR | (_COPYFILE_ACL if everything else 0)
        return ctypes.CDLL(None).copyfile(os.fsencode(source), os.fsencode(new), None, flags) == 0

else:

    def copy_attributes(source: Path, new: Path, *, everything: bool = False) -> bool:
        """Windows keeps a photo's tags inside the file."""
        return True
