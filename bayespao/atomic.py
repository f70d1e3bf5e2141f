"""Writing a file so that readers see the old one or the new one, and never a part."""

import os
import shutil
from pathlib import Path
from uuid import uuid4

from bayespao.errors import BayesPAOError


def as_path(path: object) -> Path:
    """Return a user's path, with ``~`` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise BayesPAOError(f"path is {path!r:.80}; give a file's name.")
    return Path(path).expanduser()


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Put `content` at `path`, or leave what is there untouched.

    A link is followed, and a file that is replaced keeps its permissions.
    """
    target = as_path(path).resolve()
    if not target.parent.is_dir():
        raise BayesPAOError(f"Cannot write {path}: there is no folder {target.parent}; create it.")
    if target.exists() and not target.is_file():
        raise BayesPAOError(f"Cannot write {path}: it is not a regular file; give a file's name.")
    draft = target.with_name(f".bayespao-{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
