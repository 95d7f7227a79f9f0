"""A trace core for a LiteX design's own signals."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from migen import FSM, Record, Signal
from migen.fhdl.bitcontainer import value_bits_sign

from ._program import TracefabError
from ._schema import Language, Probe, Schema


def trace(
    platform: Any,
    events: Mapping[str, Any],
    *,
    clock: float | str,
    name: str = "soc_trace",
    domain: str = "sys",
    folder: str | Path = "build/tracefab",
    **keys: Any,
) -> Any:
    """Generates a core for `events` into `folder`, and returns it as a module whose inputs are connected.

    Each entry of `events` is an `Event`, a Wishbone or AXI interface to tap, or signals to record when they change.
    `clock` is the frequency of `domain`, and `keys` are further keys of a schema, such as `link` and `recorder`.
    """
    schema = Schema(Language("litex", probe, name_of), events, {"name": name, "clock": clock, **keys})
    core = schema.generate(Path(folder))(platform, domain=domain)
    core.comb += schema.connections(core)
    return core


def share_serial(soc: Any, core: Any, pads: Any, baud: int = 115_200) -> None:
    """Gives a SoC that was made `with_uart=False` its console through `core`, which takes the serial `pads`.

    The core's link is a UART with `console` set to `baud`.
    """
    console = Record([("tx", 1), ("rx", 1)])
    soc.add_uart(uart_pads=console, baudrate=baud)
    soc.comb += [core.console_tx.eq(console.tx), console.rx.eq(core.console_rx)]
    soc.comb += [pads.tx.eq(core.uart_tx), core.uart_rx.eq(pads.rx)]


def probe(value: Any) -> Probe:
    if not isinstance(value, FSM):
        return Probe(value, *value_bits_sign(value))
    # A state machine has no register until it is finalized.
    value.finalize()
    return Probe(value.state, len(value.state), False, {str(state): code for state, code in value.encoding.items()})


def name_of(value: Any) -> str:
    if isinstance(value, FSM):
        return "state"
    if not isinstance(value, Signal):
        raise TracefabError("an expression has no name: give the fields as a dictionary")
    return str(value.name_override or value.backtrace[-1][0] or "value")
