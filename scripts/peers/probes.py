"""The 70 probe bits of examples/soc.toml."""

PROBES = {
    "bus_valid": 1,
    "bus_addr": 16,
    "bus_data": 32,
    "irq_valid": 1,
    "irq_line": 5,
    "fsm_state": 4,
    "fifo_valid": 1,
    "fifo_level": 10,
}
