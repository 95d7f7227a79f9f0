"""Builds a tracefab schema and its core from a LiteX or Amaranth design's own signals.

See `tracefab.litex.trace` and `tracefab.amaranth.trace`.
"""

from ._schema import Event, Field, TracefabError

__all__ = ["Event", "Field", "TracefabError"]
