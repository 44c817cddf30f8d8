"""Progress bars, drawn only on a terminal."""

from rich.console import Console
from rich.progress import Progress


def progress_bar(stderr: bool = True) -> Progress:
    console = Console(stderr=stderr, soft_wrap=True, markup=False, highlight=False, emoji=False)
    return Progress(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)
