use tracefab_schema::link::{Link, Phy};

use crate::{assert_refused, schema, with_event};

fn link(keys: &str) -> String {
    with_event(&format!("link = {{ {keys} }}"))
}

#[test]
fn an_ethernet_link_needs_only_its_phy_and_address() {
    let text = link("kind = 'Ethernet', phy = 'RMII', ip = ' 10.0.1.50 / 16 '");
    let Link::Ethernet(endpoint) = schema(&text).link else { panic!() };
    assert_eq!((endpoint.phy, endpoint.mac, endpoint.port), (Phy::Rmii, [2, 0x7F, 10, 0, 1, 50], 32_683));
    assert_eq!(endpoint.allowed_hosts(), ([10, 0, 1, 50].into(), [255, 255, 0, 0].into()));
    assert_eq!(endpoint.timeout_cycles(), 1 << 25);
}

#[test]
fn addresses_that_cannot_work_are_refused() {
    for (keys, place, words) in [
        ("ip = '192.168.1'", "'192.168.1'", "IPv4 address"),
        ("ip = '224.0.0.1'", "'224.0.0.1'", "one device"),
        ("ip = '192.168.1.255'", "'192.168.1.255'", "whole subnet"),
        ("ip = '10.0.0.2/0'", "'10.0.0.2/0'", "8 to 30"),
        ("ip = '10.0.0.2', host = '10.0.1.2'", "'10.0.1.2'", "outside the core's subnet, 10.0.0.0/24"),
        ("ip = '10.0.0.2', mac = 'ff:ff:ff:ff:ff:ff'", "'ff:ff:ff:ff:ff:ff'", "one device"),
        ("ip = '10.0.0.2', timeout = '1 ms'", "'1 ms'", "100ms"),
        ("ip = '10.0.0.2', baud = 9600", "baud", "does not apply"),
    ] {
        assert_refused(&link(&format!("kind = 'ethernet', phy = 'mii', {keys}")), place, &[words]);
    }
}

#[test]
fn a_register_or_a_console_that_cannot_exist_is_refused() {
    assert_refused(&link("kind = 'jtag', port = 'ecp5', user = 3"), "3", &["2"]);
    assert_refused(&link("kind = 'jtag', port = 'intel'"), "'intel'", &["cyclone-v"]);
    assert_refused(&link("kind = 'uart', console = true"), "true", &["57600", "faster"]);
    assert_refused(&link("kind = 'uart', baud = 1e6, console = true, control = false"), "false", &["needs `control`"]);
}
