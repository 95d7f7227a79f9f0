//! The keys of `[link]` with `kind = "ethernet"`.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::item::{Item, Table};
use super::{Result, units};
use crate::control::ethernet::{KEEP_ALIVE, PORT};
use crate::link::{Endpoint, Phy};

const DEFAULT_PREFIX_BITS: u32 = 24;
const PREFIX_BITS: RangeInclusive<u32> = 8..=30;
const DEFAULT_TIMEOUT: Duration = Duration::from_millis(500);
const TIMEOUTS: RangeInclusive<Duration> = KEEP_ALIVE.saturating_mul(2)..=Duration::from_secs(60);
/// A locally administered address, which the IP address completes.
const MAC_PREFIX: [u8; 2] = [0x02, 0x7F];

pub fn read(table: &Table) -> Result<Endpoint> {
    let phy = table.require("phy", "\"mii\"")?.choice(&Phy::NAMED)?;
    let ip_item = table.require("ip", "\"192.168.1.50\"")?;
    let (ip, prefix_bits) = ip_and_prefix(ip_item)?;
    let ([first, second], [a, b, c, d]) = (MAC_PREFIX, ip.octets());
    let mut endpoint = Endpoint {
        phy,
        mac: table.read("mac", mac)?.unwrap_or([first, second, a, b, c, d]),
        ip,
        prefix_bits,
        port: table.read("port", |item| item.integer(1..=u16::MAX.into()))?.map_or(PORT, |port| port as u16),
        host: None,
        timeout: table.read("timeout", timeout)?.unwrap_or(DEFAULT_TIMEOUT),
    };
    check_on_subnet(ip_item, ip, &endpoint)?;
    endpoint.host = table.read("host", |item| {
        let host = address(item, text(item)?)?;
        if host == ip {
            return Err(item.mistake("the host cannot have the core's own address", "give the computer's address"));
        }
        check_on_subnet(item, host, &endpoint).map(|()| host)
    })?;
    Ok(endpoint)
}

fn text<'a>(item: &Item<'a>) -> Result<&'a str> {
    item.as_text().ok_or_else(|| item.not_a("an IPv4 address in quotes", "\"192.168.1.50\""))
}

fn address(item: &Item, text: &str) -> Result<Ipv4Addr> {
    let address: Ipv4Addr = text.trim().parse().map_err(|_| item.not_a("an IPv4 address", "\"192.168.1.50\""))?;
    if address.is_loopback() || address.octets()[0] == 0 || address >= Ipv4Addr::new(224, 0, 0, 0) {
        let cause = format!("{address} cannot be the address of one device on a cable");
        return Err(item.mistake(cause, "use a free address of your network, such as \"192.168.1.50\""));
    }
    Ok(address)
}

fn ip_and_prefix(item: &Item) -> Result<(Ipv4Addr, u32)> {
    let Some((ip, prefix)) = text(item)?.split_once('/') else {
        return Ok((address(item, text(item)?)?, DEFAULT_PREFIX_BITS));
    };
    let prefix = prefix.trim().parse().ok().filter(|bits| PREFIX_BITS.contains(bits)).ok_or_else(|| {
        let cause = format!("a subnet's prefix has {} to {} bits", PREFIX_BITS.start(), PREFIX_BITS.end());
        item.mistake(cause, "write it as in \"192.168.1.50/24\"")
    })?;
    Ok((address(item, ip)?, prefix))
}

fn check_on_subnet(item: &Item, address: Ipv4Addr, endpoint: &Endpoint) -> Result<()> {
    let mask = endpoint.netmask();
    let subnet = format!("{}/{}", endpoint.ip & mask, endpoint.prefix_bits);
    let cause = if address & mask != endpoint.ip & mask {
        format!("{address} is outside the core's subnet, {subnet}")
    } else if address == address & mask || address == address | !mask {
        format!("{address} stands for the whole subnet {subnet}")
    } else {
        return Ok(());
    };
    Err(item.mistake(cause, "use another address, or give `ip` its real prefix, as in \"10.0.1.50/16\""))
}

fn mac(item: &Item) -> Result<[u8; 6]> {
    let wrong = || item.not_a("an Ethernet address", "\"02:00:00:00:00:01\"");
    let digits = item.as_text().ok_or_else(wrong)?.trim().replace([':', '-', '.'], "");
    let is_plain = digits.len() == 12 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let [_, _, mac @ ..] = u64::from_str_radix(&digits, 16).ok().filter(|_| is_plain).ok_or_else(wrong)?.to_be_bytes();
    if mac[0] & 1 == 1 || mac == [0; 6] {
        return Err(item.mistake("this is not the Ethernet address of one device", "start it with \"02:\""));
    }
    Ok(mac)
}

fn timeout(item: &Item) -> Result<Duration> {
    let timeout = Duration::from_nanos(item.quantity(units::NANOSECONDS)? as u64);
    if !TIMEOUTS.contains(&timeout) {
        let cause = format!("`timeout` is from {:?} to {:?}", TIMEOUTS.start(), TIMEOUTS.end());
        return Err(item.mistake(cause, "try \"500 ms\""));
    }
    Ok(timeout)
}
