"""Writes soc.il: an Amaranth design that holds a core."""

from pathlib import Path

from amaranth.back import rtlil
from amaranth.hdl import ClockDomain, Module, Signal, signed
from amaranth.lib import enum
from tracefab import Event
from tracefab.amaranth import trace


class Phase(enum.Enum, shape=1):  # type: ignore[misc, call-arg]
    EVEN = 0
    ODD = 1


m = Module()
m.domains.sync = sync = ClockDomain()
count = Signal(signed(9))
phase = Signal(Phase)
m.d.sync += count.eq(count - 3)
m.d.comb += phase.eq(count[4])

events = {"step": Event(count[:2] == 1, {"count": count}), "machine": [phase]}
core = trace(m, events, clock="100 MHz", name="core", folder=".", link={"width": 64}, flush="2 us")
m.d.comb += core.m_axis_tready.eq(1)
Path("soc.il").write_text(
    rtlil.convert(m, name="soc", ports=[sync.clk, sync.rst, core.m_axis_tdata, core.m_axis_tvalid])
)
