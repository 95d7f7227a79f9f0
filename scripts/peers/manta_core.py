"""Writes Manta's logic analyser for the probes of examples/soc.toml, 512 samples deep, with a UART."""

import json
import sys
from pathlib import Path

from manta import Manta
from probes import PROBES

out = Path(sys.argv[1])
analyser = {
    "type": "logic_analyzer",
    "sample_depth": 512,
    "probes": PROBES,
    "trigger_mode": "single_shot",
    "trigger_location": 256,
    "triggers": ["bus_valid EQ 1"],
}
uart = {"port": "unused", "baudrate": 3_000_000, "clock_freq": 100_000_000}
config = out / "manta.yaml"  # JSON is YAML.
config.write_text(json.dumps({"cores": {"la": analyser}, "uart": uart}))
Manta.from_config(str(config)).generate_verilog(str(out / "manta.v"))
