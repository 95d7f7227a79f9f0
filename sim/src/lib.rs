//! Runs a tracefab core in Verilator.
