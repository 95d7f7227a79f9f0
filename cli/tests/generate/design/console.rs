//! A design's own UART, which the generated top passes through the core.

use tracefab::schema::control::console;

use crate::{Desk, report, succeed};

/// A design that echoes on the pins `tx` and `rx`, and a schema that ends with `keys` of [design].
fn desk(tx: &str, rx: &str, keys: &str) -> Desk {
    let desk = Desk::new();
    desk.write(
        "echo.v",
        format!("module echo(input clk, rst, {rx}, output reg {tx}); always @(posedge clk) {tx} <= {rx}; endmodule"),
    );
    desk.write(
        "trace.toml",
        format!(
            "name = 'core'\nclock = '8 MHz'\nlink = {{ kind = 'uart', baud = 1_000_000, console = 250_000 }}\n\
             events.fault.when = 'rst'\n[design]\ntop = 'echo'\nfiles = 'echo.v'\nclock = 'clk'\nreset = 'rst'\n{keys}"
        ),
    );
    desk
}

/// What the design says on the link after the host has typed `byte` on it.
fn answer(desk: &Desk, byte: u8) -> Vec<u8> {
    let sends: String = console::frame(byte, 1_000_000, 250_000).iter().map(|byte| format!("send({byte}); ")).collect();
    let testbench = format!(
        "module testbench;
          reg clk = 0, rst = 1, rx = 1; wire tx; reg [7:0] heard;
          always #1 clk = !clk;
          core_top top(clk, rst, rx, tx);
          task send(input [9:0] bits); begin bits = 10'h200 | bits << 1; repeat (10) #16 {{bits, rx}} = bits; end endtask
          initial begin #100 rst = 0; #1000 {sends} #5000 $finish; end
          always @(negedge tx) begin #8 repeat (8) #16 heard = {{tx, heard[7:1]}}; $display(\"%0d\", heard); #16; end
        endmodule"
    );
    desk.write("testbench.v", testbench);
    desk.run("iverilog -o run testbench.v echo.v core.v core_top.v");
    let bytes: Vec<u8> = desk.run("vvp -n run").lines().filter_map(|line| line.parse().ok()).collect();
    console::parse(&bytes).unwrap().0.to_vec()
}

#[test]
fn the_link_takes_over_the_pins_of_the_designs_uart() {
    for (tx, rx, keys) in [("uart_tx", "uart_rx", ""), ("J4", "J5", "console_tx = 'J4'\nconsole_rx = 'J5'")] {
        let desk = desk(tx, rx, keys);
        assert!(desk.run("tracefab generate trace.toml -o .").contains(&format!("takes over {tx} and {rx}")));
        assert_eq!(answer(&desk, b'a'), b"a");
        succeed(desk.command("yosys -q -p").arg("script core_top.ys; check -assert"));
    }
}

#[test]
fn pins_that_cannot_be_found_are_asked_for() {
    let unnamed = succeed(&mut desk("J4", "J5", "").command("tracefab generate trace.toml -o ."));
    assert!(report(&unnamed).contains("give them as `console_tx` and `console_rx`"), "{}", report(&unnamed));
    let swapped = desk("J4", "J5", "console_tx = 'J5'").fail("tracefab generate trace.toml -o .", 1);
    assert!(swapped.contains("no output") && swapped.contains("J4"), "{swapped}");
}
