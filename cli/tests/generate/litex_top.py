"""Writes top.v, a LiteX SoC with a core on its bus and the trace going into a FIFO."""

from litex.build.generic_platform import GenericPlatform
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCMini
from litex.soc.interconnect import stream, wishbone
from migen import ClockDomain
from soc_trace_litex import VERILOG_PATH, SocTrace

platform = GenericPlatform("", [], name="top")
soc = SoCMini(platform, clk_freq=100e6)
soc.clock_domains.cd_sys = ClockDomain("sys")
soc.clock_domains.cd_video = ClockDomain("video")
soc.submodules.trace = trace = SocTrace(platform, pix_domain="video")
soc.bus.add_master("cpu", wishbone.Interface())
soc.bus.add_slave("trace", trace.bus, SoCRegion(origin=0x4000_0000, size=0x1000))
soc.submodules.fifo = fifo = stream.SyncFIFO([("data", 32)], 4)
soc.comb += [trace.source.connect(fifo.sink), trace.odd_valid.eq(1), trace.port_lambda.eq(5)]
soc.finalize()
platform.get_verilog(soc.get_fragment(), name="top").write("top.v")
assert [source[0] for source in platform.sources] == [str(VERILOG_PATH)]
