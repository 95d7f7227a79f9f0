"""Runs the `tracefab` program."""

import shutil
import subprocess
import sysconfig
from collections.abc import Container
from pathlib import Path


class TracefabError(Exception):
    """The `tracefab` program could not do a job, or is missing."""


def run(*arguments: str | Path, statuses: Container[int] = (0,)) -> subprocess.CompletedProcess[str]:
    """Raises the program's message unless it ends with one of `statuses`."""
    program = shutil.which("tracefab", path=sysconfig.get_path("scripts")) or shutil.which("tracefab")
    if program is None:
        raise TracefabError("the program `tracefab` is not on PATH")
    result = subprocess.run([program, *arguments], capture_output=True, encoding="utf-8", check=False)
    if result.returncode not in statuses:
        raise TracefabError(result.stderr)
    return result
