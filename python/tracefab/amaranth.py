"""A trace core for an Amaranth design's own signals."""

import enum
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from amaranth.hdl import Signal, Value, ValueCastable

from ._program import TracefabError
from ._schema import Language, Probe, Schema


def trace(
    m: Any,
    events: Mapping[str, Any],
    *,
    clock: float | str,
    name: str = "soc_trace",
    domain: str = "sync",
    folder: str | Path = "build/tracefab",
    **keys: Any,
) -> Any:
    """Generates a core for `events` into `folder`, adds it to the module `m` with its inputs connected, and returns it.

    Each entry of `events` is an `Event`, a Wishbone interface to tap, or signals to record when they change.
    `clock` is the frequency of `domain`, and `keys` are further keys of a schema, such as `link` and `recorder`.
    """
    schema = Schema(Language("amaranth", probe, name_of), events, {"name": name, "clock": clock, **keys})
    m.submodules[name] = core = schema.generate(Path(folder))(domain=domain)
    m.d.comb += schema.connections(core)
    return core


def probe(given: Any) -> Probe:
    value = Value.cast(given)
    shape = given.shape() if isinstance(given, ValueCastable) else None
    members: Any = shape if isinstance(shape, enum.EnumMeta) else []
    labels = {member.name: member.value for member in members}
    return Probe(value, len(value), value.shape().signed, labels)


def name_of(given: Any) -> str:
    value = Value.cast(given)
    if not isinstance(value, Signal):
        raise TracefabError("an expression has no name: give the fields as a dictionary")
    return str(value.name)
