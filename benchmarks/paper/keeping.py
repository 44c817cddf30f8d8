"""Each stage's result is kept on disk, so that a stopped comparison goes on from where it was."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


def kept(path: Path, compute: Callable[[], Result]) -> Result:
    """The file appears by a rename, so it is whole or absent."""
    if not path.exists():
        content, unfinished = pickle.dumps(compute()), path.with_suffix(".unfinished")
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(content)
        unfinished.replace(path)
    result: Result = pickle.loads(path.read_bytes())
    return result
