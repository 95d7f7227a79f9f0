"""Prints the RTLIL of an Amaranth design that holds a core."""

from amaranth.back import rtlil
from amaranth.hdl import ClockDomain, Module
from soc_trace_amaranth import SocTrace

top = Module()
top.domains += [ClockDomain("sync"), video := ClockDomain("video")]
top.submodules.trace = trace = SocTrace(pix_domain="video")
ports = [signal for _, _, signal in trace.signature.flatten(trace)]
assert len(trace.line_hash) == 130 and len(trace.port_lambda) == 3
print(rtlil.convert(top, name="top", ports=[*ports, video.clk, video.rst], emit_src=False))
