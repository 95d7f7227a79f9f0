"""The jobs on which cores are compared: the probes' widths, and how many samples deep."""

JOBS = {
    # examples/soc_full.toml
    "soc": (
        {
            "bus_valid": 1,
            "bus_addr": 16,
            "bus_data": 32,
            "irq_valid": 1,
            "irq_line": 5,
            "fsm_state": 4,
            "fifo_valid": 1,
            "fifo_level": 10,
        },
        512,
    ),
    # examples/analyser.toml
    "analyser": (
        {
            **dict.fromkeys(["cs_n", "sck", "mosi", "miso", "req", "gnt", "full", "empty", "err", "irq"], 1),
            "state": 3,
            "count": 8,
        },
        1024,
    ),
}
