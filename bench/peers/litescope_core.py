"""Writes LiteScope behind UARTBone. Arguments: a folder, and one of the jobs."""

import sys
from pathlib import Path

from jobs import JOBS
from litescope import LiteScopeAnalyzer
from litex.build.generic_platform import Pins, Subsignal
from litex.build.lattice import LatticeiCE40Platform
from litex.soc.integration.builder import Builder
from litex.soc.integration.soc_core import SoCMini
from migen import ClockDomain, Module

out = Path(sys.argv[1]).resolve()
probes, depth = JOBS[sys.argv[2]]
serial = ("serial", 0, Subsignal("tx", Pins(1)), Subsignal("rx", Pins(1)))
pins = [(name, 0, Pins(bits)) for name, bits in {"clk": 1, "rst": 1, **probes}.items()]
platform = LatticeiCE40Platform("ice40-hx8k-ct256", [serial, *pins], toolchain="icestorm")

soc = SoCMini(platform, clk_freq=100_000_000, with_ctrl=False)
clocking = Module()
clocking.clock_domains.cd_sys = ClockDomain("sys")
clocking.comb += [clocking.cd_sys.clk.eq(platform.request("clk")), clocking.cd_sys.rst.eq(platform.request("rst"))]
soc.crg = clocking
soc.add_uartbone(baudrate=3_000_000)
signals = [platform.request(name) for name in probes]
soc.analyzer = LiteScopeAnalyzer(signals, depth=depth, samplerate=100e6, csr_csv=str(out / "analyzer.csv"))
builder = Builder(soc, output_dir=str(out), compile_software=False, csr_csv=str(out / "csr.csv"))
builder.build(build_name="top", run=False)
