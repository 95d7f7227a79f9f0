"""Takes a trace in a cocotb test."""

import itertools
import shutil
from pathlib import Path
from typing import Any

from cocotb.triggers import RisingEdge

from ._program import TracefabError
from ._trace import Trace

_numbers = itertools.count(1)


class Sink:
    """Saves what the core records, from its next reset until `finish`.

    `handle` is the top level from `generate --with cocotb`, or any instance of a core's sink module.
    """

    def __init__(self, handle: Any) -> None:
        self._module = getattr(handle, "trace_sink", handle)
        folder = self._module.FOLDER.value
        self._folder = Path((folder if isinstance(folder, bytes) else folder.to_bytes(byteorder="big")).decode())
        self._folder.mkdir(parents=True, exist_ok=True)
        self._module.starts.value = 1

    async def finish(self) -> Trace:
        """Waits until every event so far is saved, for which the core's clocks must run on.

        The trace is a copy that later tests leave alone: `trace-1`, `trace-2` and so on, beside the sink's `trace`.
        """
        await RisingEdge(self._module.clk)
        if self._module.starts.value == 1:
            raise TracefabError("the core has not been reset since this Sink was made; make it before the reset")
        self._module.is_finishing.value = 1
        while self._module.is_whole.value != 1:
            await RisingEdge(self._module.clk)
        copy = self._folder.resolve().with_name(f"{self._folder.resolve().name}-{next(_numbers)}")
        return Trace(shutil.copytree(self._folder, copy, dirs_exist_ok=True))
