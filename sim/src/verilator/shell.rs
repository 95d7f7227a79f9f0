//! A module around a core that gives its ports harmless names.
//!
//! Verilator turns the top module's ports into C++ members, where a name such as `si_addr`, `errno` or `eval` is taken.

use tracefab_hdl::{Direction, Port, hurry};

/// An input of the shell that ends the flush period of a core that has a sink. No core has a port of this name.
pub const FLUSH_PIN: &str = "flush request";

/// The name of the core's port number `index` on the shell.
pub(super) fn pin_name(index: usize) -> String {
    format!("pin_{index}")
}

/// The module `shell`, which holds the module `core`. The last of `ports` may be [`FLUSH_PIN`]. Only the core's own signals are in a waveform.
pub(super) fn verilog(shell: &str, core: &str, ports: &[Port]) -> String {
    let flush = ports.iter().position(|port| port.name == FLUSH_PIN);
    let list = |ports: &[Port], item: fn(&Port, String) -> String| {
        ports.iter().enumerate().map(|(index, port)| item(port, pin_name(index))).collect::<Vec<_>>().join(",\n")
    };
    let declarations = list(ports, |port, pin| {
        let direction = if port.direction == Direction::Input { "input" } else { "output" };
        format!("{direction} wire [{}:0] {pin}", port.bits - 1)
    });
    let connections = list(&ports[..flush.unwrap_or(ports.len())], |port, pin| format!(".{}({pin})", port.name));
    let request = flush.map_or(String::new(), |index| hurry::flush_request(core, &pin_name(index)));
    format!(
        "/* verilator tracing_off */\nmodule {shell} (\n{declarations});\n\
         /* verilator tracing_on */\n{core} core (\n{connections});\n{request}endmodule\n"
    )
}
