"""Writes soc.v: a LiteX SoC whose VexRiscv runs program.bin from a memory on AXI4-Lite. Nothing in it knows of tracing."""

from litex.build.generic_platform import GenericPlatform, Pins
from litex.soc.integration.common import get_mem_data
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect import axi, wishbone
from migen import ClockDomain, If

platform = GenericPlatform("", [("clk", 0, Pins(1)), ("rst_n", 0, Pins(1)), ("leds", 0, Pins(8))], name="soc")
soc = SoCCore(platform, 50e6, cpu_reset_address=0, integrated_sram_size=0, with_uart=False, with_ctrl=False)
soc.clock_domains.cd_sys = ClockDomain("sys")
soc.comb += [soc.cd_sys.clk.eq(platform.request("clk")), soc.cd_sys.rst.eq(~platform.request("rst_n"))]

memory = axi.AXILiteInterface()
soc.submodules.memory = axi.AXILiteSRAM(0x2000, init=get_mem_data("program.bin", endianness="little"), bus=memory)
soc.bus.add_slave("memory", memory, SoCRegion(origin=0, size=0x2000))
for channel in ["aw", "w", "b", "ar", "r"]:
    # Migen cannot read a variable's name from every Python's bytecode.
    endpoint = getattr(memory, channel)
    for name in ["valid", "ready", *(name for name, _ in endpoint.description.payload_layout)]:
        getattr(endpoint, name).name_override = f"memory_{channel}_{name}"

leds, pads = wishbone.Interface(), platform.request("leds")
soc.bus.add_slave("leds", leds, SoCRegion(origin=0x8000_0000, size=0x1000, cached=False))
soc.sync += [leds.ack.eq(leds.cyc & leds.stb & ~leds.ack), If(leds.ack & leds.we, pads.eq(leds.dat_w))]

soc.finalize()
platform.get_verilog(soc.get_fragment(), name="soc", regular_comb=False).write("soc.v")
