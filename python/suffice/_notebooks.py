"""Where IPython keeps the text of its cells, and what it calls them."""

from collections.abc import Iterator
from types import FunctionType
from typing import Any


def _shell_of(function: FunctionType) -> Any:
    get_ipython = function.__globals__.get("get_ipython")
    return get_ipython() if get_ipython else None


def path_of(function: FunctionType) -> str:
    """The function's file, or its cell as a traceback names it: `Cell In[7]`."""
    path, shell = function.__code__.co_filename, _shell_of(function)
    words = shell.compile.format_code_name(path) if shell else None
    return " ".join(words) if words else path


def magic_bodies(function: FunctionType) -> Iterator[str]:
    """The code under each `%%time` or the like, latest first. IPython keeps no file for these."""
    shell = _shell_of(function)
    for cell in reversed(shell.history_manager.input_hist_raw if shell else []):
        magic, _, body = cell.lstrip().partition("\n")
        if magic.startswith("%%"):
            yield shell.transform_cell(body)
