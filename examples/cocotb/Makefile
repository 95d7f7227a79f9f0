# Tests the arbiter with cocotb, and asserts on its trace. Needs the Python packages cocotb and tracefab.
# `make COMPILE_ARGS=-DSTARVE`, after `make clean`, builds it with a fault.
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
export PYTHONPATH := $(HERE):$(PYTHONPATH)

SIM ?= icarus
COCOTB_TEST_MODULES = test_arbiter
COCOTB_TOPLEVEL = arbiter_trace_cocotb
VERILOG_SOURCES = $(HERE)../ci/arbiter.v $(addprefix core/arbiter_trace,.v _sink.v _cocotb.v)

include $(shell cocotb-config --makefiles)/Makefile.sim

core/%.v core/%_sink.v core/%_cocotb.v: $(HERE)trace.toml $(HERE)../ci/arbiter.v
	tracefab generate $< -o core --with cocotb
