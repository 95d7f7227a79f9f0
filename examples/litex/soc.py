"""A LiteX SoC with a trace core, as Verilog for `board.cpp`. Usage: soc.py console|bridge

With `console`, a CPU's BIOS and the trace share the one serial port. With `bridge`, that port is a UARTBone for
`litex_server`, and the core is read through a 64-bit bus.
"""

import sys
from typing import Any

from litex.build.generic_platform import GenericPlatform, Pins, Subsignal
from litex.build.io import CRG
from litex.soc.integration.builder import Builder
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCCore, SoCMini
from migen import Signal
from tracefab import Event
from tracefab.litex import share_serial, trace

CLOCK_HZ = 1_000_000
BAUD = 250_000
PINS = [("clk", 0, Pins(1)), ("serial", 0, Subsignal("tx", Pins(1)), Subsignal("rx", Pins(1)))]


def write_verilog(fragment: Any, **_: Any) -> None:
    """Takes the place of a vendor's tools."""
    platform.get_verilog(fragment.get_fragment(), name="soc", regular_comb=False).write("soc.v")
    with open("sources.txt", "w") as sources:
        sources.writelines(f"{path}\n" for path in ["soc.v", *(source[0] for source in platform.sources)])


platform = GenericPlatform("", PINS, name="soc")
platform.build = write_verilog
has_console = {"console": True, "bridge": False}[sys.argv[1]]
if has_console:
    soc = SoCCore(platform, CLOCK_HZ, cpu_variant="minimal", integrated_rom_size=0x8000, with_uart=False)
    soc.add_constant("CONFIG_BIOS_NO_BOOT")
    soc.add_constant("CONFIG_BIOS_NO_CRC")
    link = {"kind": "uart", "baud": BAUD, "console": BAUD // 4}
    scratch = soc.ctrl._scratch.storage
    soc.trace = trace(platform, {"scratch": {"value": scratch}}, clock=CLOCK_HZ, link=link, recorder=True)
    share_serial(soc, soc.trace, platform.request("serial"), BAUD // 4)
else:
    soc = SoCMini(platform, CLOCK_HZ, bus_data_width=64)
    soc.add_uartbone(baudrate=BAUD)
    cycles = Signal(32)
    soc.sync += cycles.eq(cycles + 1)
    events = {"tick": Event(when=cycles[:12] == 0, fields={"count": cycles[12:]}), "odd": {"value": cycles[14]}}
    soc.trace = trace(platform, events, clock=CLOCK_HZ, link="cpu", cpu="wishbone")
    soc.bus.add_slave("trace", soc.trace.bus, SoCRegion(origin=0x4000_0000, size=0x1000, cached=False))
soc.crg = CRG(platform.request("clk"))

Builder(soc, output_dir=".", csr_csv="csr.csv", compile_gateware=False, bios_console="lite").build()
