"""Writes Manta's logic analyser with a UART. Arguments: a folder, and one of the jobs."""

import json
import sys
from pathlib import Path

from jobs import JOBS
from manta import Manta

out = Path(sys.argv[1])
probes, depth = JOBS[sys.argv[2]]
analyser = {
    "type": "logic_analyzer",
    "sample_depth": depth,
    "probes": probes,
    "trigger_mode": "single_shot",
    "trigger_location": depth // 2,
    "triggers": [f"{next(iter(probes))} EQ 1"],
}
uart = {"port": "unused", "baudrate": 3_000_000, "clock_freq": 100_000_000}
config = out / "manta.yaml"  # JSON is YAML.
config.write_text(json.dumps({"cores": {"la": analyser}, "uart": uart}))
Manta.from_config(str(config)).generate_verilog(str(out / "manta.v"))
