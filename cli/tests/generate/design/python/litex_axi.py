"""Writes soc.v: a LiteX design with a core, in which bursts go over AXI4 and AXI4-Lite to a memory and back."""

from litex.build.generic_platform import GenericPlatform, Pins
from litex.gen import LiteXModule
from litex.soc.interconnect import axi
from migen import FSM, ClockDomain, If, NextState, NextValue, Signal
from tracefab.litex import trace

widths = {"clk": 1, "rst": 1, "m_axis_tdata": 64, "m_axis_tvalid": 1}
platform = GenericPlatform("", [(name, 0, Pins(bits)) for name, bits in widths.items()], name="soc")
soc = LiteXModule()
soc.cd_sys = ClockDomain("sys")
soc.comb += [soc.cd_sys.clk.eq(platform.request("clk")), soc.cd_sys.rst.eq(platform.request("rst"))]

full = axi.AXIInterface(data_width=64, address_width=12, id_width=3)
lite = axi.AXILiteInterface(data_width=64, address_width=12)
soc.bridge = axi.AXI2AXILite(full, lite)
soc.memory = axi.AXILiteSRAM(0x1000, bus=lite, init=[0] * 512)

count, beat = Signal(8, name="count"), Signal(name="beat")
for request in [full.aw, full.ar]:
    soc.comb += [request.id.eq(count), request.addr.eq(16 * count), request.len.eq(1)]
    soc.comb += [request.size.eq(3), request.burst.eq(axi.BURST_INCR)]
soc.comb += [full.w.data.eq((count << 40) + beat), full.w.strb.eq(0xFF), full.w.last.eq(beat)]
soc.fsm = fsm = FSM()
fsm.act("AW", full.aw.valid.eq(1), If(full.aw.ready, NextState("W")))
fsm.act("W", full.w.valid.eq(1), If(full.w.ready, NextValue(beat, ~beat), If(beat, NextState("B"))))
fsm.act("B", full.b.ready.eq(1), If(full.b.valid, NextState("AR")))
fsm.act("AR", full.ar.valid.eq(1), If(full.ar.ready, NextState("R")))
fsm.act("R", full.r.ready.eq(1), If(full.r.valid & full.r.last, NextValue(count, count + 1), NextState("AW")))

buses = {"full": full, "lite": lite}
soc.trace = core = trace(platform, buses, clock=100e6, name="core", folder=".", link={"width": 64})
soc.comb += [platform.request("m_axis_tdata").eq(core.source.data), core.source.ready.eq(1)]
soc.comb += platform.request("m_axis_tvalid").eq(core.source.valid)
for prefix, bus in buses.items():
    for channel in ["aw", "w", "b", "ar", "r"]:
        endpoint = getattr(bus, channel)
        layout = endpoint.description.payload_layout + endpoint.description.param_layout
        for name in ["valid", "ready", "last", *(name for name, _ in layout)]:
            getattr(endpoint, name).name_override = f"{prefix}_{channel}_{name}"
platform.get_verilog(soc.get_fragment(), name="soc", regular_comb=False).write("soc.v")
