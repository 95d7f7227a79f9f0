//! The Ethernet link in Verilator, frame by frame.

mod cable;
mod rate;
mod services;
mod session;

use tracefab_schema::Layout;

const PHYS: [&str; 3] = ["mii", "rmii", "gmii"];

/// One core for each PHY serves all tests. Between them they take words of 8, 16 and 32 bits.
pub fn core(phy: &str) -> Layout {
    let (clock, more) = match phy {
        "mii" => ("25 MHz", "ip = '10.9.8.7/20'"),
        "rmii" => ("12 MHz", "ip = '192.168.1.50', host = '192.168.1.9', mac = '06:11:22:33:44:55', port = 4000"),
        _ => ("50 MHz", "ip = '172.16.254.253'"),
    };
    tracefab_tests::layout(&format!(
        "name = 'probe'\nclock = '{clock}'\nflush = '100 us'
         link = {{ kind = 'ethernet', phy = '{phy}', timeout = '100 ms', {more} }}
         events.write = {{ fields = {{ addr = 'u16', data = 'u32' }}, match = ['addr'] }}"
    ))
}
