"""tracefab from Python.

`Trace` reads and checks a trace, and `tracefab.cocotb.Sink` takes one in a cocotb test. `tracefab.litex.trace` and
`tracefab.amaranth.trace` build a schema and its core from a design's own signals, given as `Event` and `Field`.
"""

from ._program import TracefabError
from ._schema import Event, Field
from ._trace import Trace, TracedEvent

__all__ = ["Event", "Field", "Trace", "TracedEvent", "TracefabError"]
