"""Drives the arbiter's ports, and asserts on what its trace shows."""

import random
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge
from tracefab.cocotb import Sink


async def reset(dut: Any) -> None:
    Clock(dut.clk, 10, "ns").start()
    dut.request.value, dut.request_port.value, dut.rst.value = 0, 0, 1
    await ClockCycles(dut.clk, 4)
    dut.rst.value = 0


@cocotb.test
async def ports_are_served_in_turn(dut: Any) -> None:
    sink = Sink(dut)
    await reset(dut)
    for port in [3, 2, 1]:
        await FallingEdge(dut.clk)
        dut.request.value, dut.request_port.value = 1, port
    await FallingEdge(dut.clk)
    dut.request.value = 0
    await ClockCycles(dut.clk, 30)
    trace = await sink.finish()

    assert [(event.cycle, event["port"]) for event in trace.events("request")] == [(0, 3), (1, 2), (2, 1)]
    assert [event["port"] for event in trace.events("grant")] == [2, 3, 1]
    assert [event.labels["state"] for event in trace.events("fsm")] == ["idle"] + 3 * ["serving", "idle"]


@cocotb.test
async def no_port_waits_for_long(dut: Any) -> None:
    sink = Sink(dut)
    await reset(dut)
    ports, made = random.Random(1), 0
    while made < 200:
        await FallingEdge(dut.clk)
        port = ports.randrange(4)
        is_free = not dut.waiting.value[port]
        dut.request.value, dut.request_port.value = is_free, port
        made += is_free
    await FallingEdge(dut.clk)
    dut.request.value = 0
    await ClockCycles(dut.clk, 100)
    trace = await sink.finish()

    trace.check(count="grant == 200", forbid="fsm.state > 1", max_span={"wait": "300ns"})
