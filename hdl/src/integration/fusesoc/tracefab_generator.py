"""The FuseSoC generator of tracefab; yours without conditions. FuseSoC passes it the path of a YAML request."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

import yaml


def main(request_path: str) -> int | str:
    request = yaml.safe_load(Path(request_path).read_bytes())
    parameters = request.get("parameters") or {}
    if "schema" not in parameters or not parameters.keys() <= {"schema", "ctf", "vhdl"}:
        return f"error: the tracefab generator takes `schema`, and perhaps `ctf` and `vhdl`, not {list(parameters)}"
    schema = Path(request["files_root"], parameters["schema"])
    wrappers = "fusesoc,vhdl" if parameters.get("vhdl") else "fusesoc"
    options = ["--output", ".", "--with", wrappers, "--ctf", str(parameters.get("ctf", "1.8"))]
    try:
        return subprocess.call(["tracefab", "generate", schema, *options])
    except FileNotFoundError:
        return "error: the program `tracefab` is not on PATH"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
