//! A module around a core that gives its ports harmless names.
//!
//! Verilator turns the top module's ports into C++ members, where a name such as `si_addr`, `errno` or `eval` is taken.

use tracefab_hdl::{Direction, Port};

/// The name of the core's port number `index` on the shell.
pub(super) fn pin_name(index: usize) -> String {
    format!("pin_{index}")
}

/// The module `shell`, which holds the module `core`. Only the core's own signals are in a waveform.
pub(super) fn verilog(shell: &str, core: &str, ports: &[Port]) -> String {
    let list = |item: fn(&Port, String) -> String| {
        ports.iter().enumerate().map(|(index, port)| item(port, pin_name(index))).collect::<Vec<_>>().join(",\n")
    };
    let declarations = list(|port, pin| {
        let direction = if port.direction == Direction::Input { "input" } else { "output" };
        format!("{direction} wire [{}:0] {pin}", port.bits - 1)
    });
    let connections = list(|port, pin| format!(".{}({pin})", port.name));
    format!(
        "/* verilator tracing_off */\nmodule {shell} (\n{declarations});\n\
         /* verilator tracing_on */\n{core} core (\n{connections});\nendmodule\n"
    )
}
