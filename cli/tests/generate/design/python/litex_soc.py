"""Writes soc.v: a LiteX SoC in which a state machine writes and reads the memory. With `--traced`, it holds a core."""

import sys

from litex.build.generic_platform import GenericPlatform, Pins
from litex.soc.integration.soc_core import SoCMini
from litex.soc.interconnect import wishbone
from migen import FSM, ClockDomain, If, NextState, NextValue, Signal
from tracefab import Event, Field
from tracefab.litex import trace

widths = {"clk": 1, "rst": 1, "m_axis_tdata": 64, "m_axis_tvalid": 1}
platform = GenericPlatform("", [(name, 0, Pins(bits)) for name, bits in widths.items()], name="soc")
soc = SoCMini(platform, clk_freq=100e6, integrated_sram_size=0x100, with_timer=True)
soc.clock_domains.cd_sys = ClockDomain("sys")
soc.comb += [soc.cd_sys.clk.eq(platform.request("clk")), soc.cd_sys.rst.eq(platform.request("rst"))]

bus = wishbone.Interface(name="master")
count = Signal((9, True), name_override="count")
soc.bus.add_master("master", bus)
soc.submodules.fsm = fsm = FSM()
soc.comb += [bus.adr.eq(soc.bus.regions["sram"].origin // 4 + count[:3]), bus.sel.eq(15), bus.dat_w.eq(count * count)]
fsm.act("WRITE", bus.cyc.eq(1), bus.stb.eq(1), bus.we.eq(1), If(bus.ack, NextState("READ")))
fsm.act("READ", bus.cyc.eq(1), bus.stb.eq(1), If(bus.ack, NextState("STEP")))
fsm.act("STEP", NextValue(count, count - 3), NextState("WRITE"))

if "--traced" in sys.argv:
    events = {"step": Event(fsm.ongoing("STEP"), [Field(count, show="counter")]), "bus": bus, "machine": fsm}
    soc.submodules.trace = core = trace(
        platform, events, clock=100e6, name="core", folder=".", link={"width": 64}, flush="2 us"
    )
    soc.comb += [platform.request("m_axis_tdata").eq(core.source.data), core.source.ready.eq(1)]
    soc.comb += platform.request("m_axis_tvalid").eq(core.source.valid)
fsm.finalize()
fsm.state.name_override = "state"
for name, *_ in bus.layout:
    getattr(bus, name).name_override = f"master_{name}"
soc.finalize()
platform.get_verilog(soc.get_fragment(), name="soc").write("soc.v")
