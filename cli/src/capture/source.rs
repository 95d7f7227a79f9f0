//! The sources of `capture`: their options, and what to check when one brings nothing.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, ToSocketAddrs};
use std::path::{Path, PathBuf};

use anyhow::Context;
use tracefab_capture::Diagnosis;
use tracefab_capture::link::{self, Ethernet, Jtag, Litex, OpenOcd, SavedFile, Serial, StandardInput, Tcp, Udp};
use tracefab_schema::control::ethernet;

use super::numbers::count;

/// Exactly one source.
#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct SourceArgs {
    /// A serial port, such as /dev/ttyUSB1 or COM4
    #[arg(long, value_name = "PORT")]
    serial: Option<String>,
    /// The Tcl port of a running OpenOCD, such as localhost:6666
    #[arg(long, value_name = "HOST:PORT", value_parser = server_address)]
    openocd: Option<String>,
    /// Start OpenOCD with these configuration files: the adapter's, then the one from `generate`
    #[arg(long, value_name = "FILE", num_args = 1..)]
    openocd_config: Vec<PathBuf>,
    /// A core with an Ethernet link, such as 192.168.1.50
    #[arg(long, value_name = "HOST[:PORT]", value_parser = core_address)]
    ethernet: Option<SocketAddrV4>,
    /// A CPU port behind litex_server, such as localhost:1234
    #[arg(long, value_name = "HOST:PORT", value_parser = server_address)]
    litex: Option<String>,
    /// Connect to a TCP server
    #[arg(long, value_name = "HOST:PORT", value_parser = server_address)]
    tcp: Option<String>,
    /// Listen for UDP datagrams, on loopback unless an address is given
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = listening_address)]
    udp: Option<SocketAddr>,
    /// Read saved bytes; - is standard input
    #[arg(long, value_name = "RAW")]
    file: Option<PathBuf>,
    /// List this computer's serial ports
    #[arg(long)]
    pub list_ports: bool,
}

/// The options that only some sources take.
#[derive(clap::Args)]
pub struct SourceOptions {
    /// The serial port's rate [default: the metadata's, or try the usual ones]
    #[arg(long, value_name = "N", value_parser = count, conflicts_with_all = all_but(&["serial"]))]
    baud: Option<u32>,
    /// The JTAG tap that holds the core, if several could
    #[arg(long, value_name = "NAME", conflicts_with_all = all_but(JTAG))]
    tap: Option<String>,
    /// The JTAG user register that holds the core [default: that of the generated openocd.cfg, or the usual one]
    #[arg(long, value_name = "N", conflicts_with_all = all_but(JTAG))]
    jtag_user: Option<u32>,
    /// The CPU port's address on the SoC's bus [default: that of the region in --csr-csv with `trace` in its name]
    #[arg(long, value_name = "ADDRESS", value_parser = bus_address, conflicts_with_all = all_but(&["litex"]))]
    base: Option<u32>,
    /// LiteX's list of the SoC's regions [default: csr.csv]
    #[arg(long, value_name = "FILE", conflicts_with = "base", conflicts_with_all = all_but(&["litex"]))]
    csr_csv: Option<PathBuf>,
    /// Connect again when the TCP server closes the connection, instead of ending
    #[arg(long, conflicts_with_all = all_but(&["tcp"]))]
    reconnect: bool,
}

const PAGE_BYTES: u32 = 0x1000;
const JTAG: &[&str] = &["openocd", "openocd_config"];

fn all_but(these: &'static [&str]) -> impl Iterator<Item = &'static str> {
    ["serial", "openocd", "openocd_config", "ethernet", "litex", "tcp", "udp", "file"]
        .into_iter()
        .filter(|name| !these.contains(name))
}

/// The source that the command line names.
pub enum Source {
    Serial(Serial),
    Jtag(Jtag),
    Ethernet(Ethernet),
    Litex(Litex),
    Tcp(Tcp),
    Udp(Udp),
    File(SavedFile),
    StandardInput,
}

impl Source {
    pub fn new(source: &SourceArgs, options: &SourceOptions) -> anyhow::Result<Self> {
        let jtag = |openocd| Self::Jtag(Jtag { openocd, tap: options.tap.clone(), user: options.jtag_user });
        Ok(match source {
            SourceArgs { litex: Some(address), .. } => {
                let regions = options.csr_csv.as_deref().unwrap_or(Path::new("csr.csv"));
                Self::Litex(Litex {
                    address: address.clone(),
                    base: options.base.map_or_else(|| trace_region(regions), Ok)?,
                })
            }
            SourceArgs { serial: Some(port), .. } => Self::Serial(Serial { port: port.clone(), baud: options.baud }),
            SourceArgs { tcp: Some(to), .. } => Self::Tcp(Tcp { address: to.clone(), reconnect: options.reconnect }),
            SourceArgs { ethernet: Some(address), .. } => Self::Ethernet(Ethernet(*address)),
            SourceArgs { udp: Some(address), .. } => Self::Udp(Udp(*address)),
            SourceArgs { file: Some(path), .. } if path.as_os_str() == "-" => Self::StandardInput,
            SourceArgs { file: Some(path), .. } => Self::File(SavedFile(path.clone())),
            SourceArgs { openocd: Some(address), .. } => jtag(OpenOcd::Running(address.clone())),
            SourceArgs { openocd_config, .. } => jtag(OpenOcd::Start(openocd_config.clone())),
        })
    }

    pub fn link(&self) -> Box<dyn link::Source> {
        match self {
            Self::Serial(serial) => Box::new(serial.clone()),
            Self::Jtag(jtag) => Box::new(jtag.clone()),
            Self::Tcp(tcp) => Box::new(tcp.clone()),
            Self::Ethernet(ethernet) => Box::new(*ethernet),
            Self::Litex(litex) => Box::new(litex.clone()),
            Self::Udp(udp) => Box::new(*udp),
            Self::File(file) => Box::new(file.clone()),
            Self::StandardInput => Box::new(StandardInput),
        }
    }

    /// What to do when the source cannot be opened; may be empty.
    pub fn advice_on_opening(&self, cause: &io::Error) -> String {
        match (self, cause.kind()) {
            (_, ErrorKind::ResourceBusy) => "End that capture first: two would each get a part of the trace.".into(),
            (Self::Serial(Serial { port, .. }), ErrorKind::PermissionDenied) if cfg!(unix) => format!(
                "Join the group that owns the port, then log in again: sudo usermod -aG \"$(stat -Lc %G {port})\" \"$USER\""
            ),
            // The library reports a busy port as not found, too.
            (Self::Serial(Serial { port, .. }), ErrorKind::NotFound) if !Path::new(port).exists() => ports(),
            (Self::Serial(_), _) => format!("Check that no other capture or terminal has it open.\n{}", ports()),
            (Self::Jtag(Jtag { openocd: OpenOcd::Running(_), .. }), ErrorKind::ConnectionRefused) => {
                "Start OpenOCD, whose Tcl port is 6666, or have it started with --openocd-config.".into()
            }
            (Self::Jtag(_), _) => "Check the adapter, and that the design is loaded. --tap chooses among several \
                                   devices, and --jtag-user among a device's registers."
                .into(),
            (Self::Litex(_), ErrorKind::ConnectionRefused) => "Start litex_server, whose port is 1234.".into(),
            (Self::Litex(_), _) => "Check the server's bridge, that the design is loaded, and --base.".into(),
            _ => String::new(),
        }
    }

    /// What to check when bytes, packets or answers do not come.
    pub fn advice_on_silence(&self, diagnosis: &Diagnosis) -> String {
        const NO_CONTROL: &str = "A core without `control` needs --metadata, and takes no settings.";
        match (self, diagnosis) {
            (Self::Serial(_), Diagnosis::NoBytes) => format!(
                "Check that the design is loaded and out of reset, and that uart_tx reaches this port. On a board with \
                 two ports, the UART is usually the second.\n{}",
                ports()
            ),
            (Self::Serial(_), Diagnosis::NoPackets { .. }) => {
                "The baud rate is probably wrong: --baud must be the schema's, and `clock` the real frequency.".into()
            }
            (Self::Serial(_), Diagnosis::NoAnswer) => format!("Check that uart_rx is connected. {NO_CONTROL}"),
            (Self::Jtag(_), Diagnosis::NoBytes) => "Check that the core's clock runs and its reset is off.".into(),
            (Self::Jtag(_), Diagnosis::NoAnswer) => {
                format!("TCK must be at most eight times the core's clock: lower `adapter speed`. {NO_CONTROL}")
            }
            (Self::Ethernet(Ethernet(address)), Diagnosis::NoBytes) => format!(
                "Try `ping {}`. If that fails, check the PHY's clocks and reset, and that this computer is on the \
                 core's subnet and is its `host`. If it works, another computer may be capturing.",
                address.ip()
            ),
            (Self::Litex(_), Diagnosis::NoBytes) => {
                "Only a core with `kind = \"cpu\"` can be read through its bus.".into()
            }
            (Self::Udp(Udp(address)), Diagnosis::NoBytes) if address.ip().is_loopback() => {
                let port = address.port();
                format!("Only this computer can reach {address}. For a board, listen with --udp 0.0.0.0:{port}.")
            }
            (_, Diagnosis::NoAnswer) => format!("Check that {self} passes commands on to the core. {NO_CONTROL}"),
            _ => format!("Check that {self} has the core's bytes."),
        }
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.link())
    }
}

pub fn ports() -> String {
    match link::serial_ports() {
        ports if ports.is_empty() => "This computer has no serial ports".to_owned(),
        ports => format!("Serial ports:\n  {}", ports.join("\n  ")),
    }
}

/// A port alone is one of this computer.
fn server_address(text: &str) -> Result<String, &'static str> {
    let (host, port) = text.rsplit_once(':').unwrap_or(("", text));
    let port: u16 = port.parse().map_err(|_| "expected a host and a port, such as localhost:6666")?;
    Ok(format!("{}:{port}", if host.is_empty() { "localhost" } else { host }))
}

fn listening_address(text: &str) -> anyhow::Result<SocketAddr> {
    match text.trim_start_matches(':').parse() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.to_socket_addrs()?.next().ok_or_else(|| anyhow::anyhow!("no such address")),
    }
}

fn core_address(text: &str) -> anyhow::Result<SocketAddrV4> {
    let (host, port) = match text.trim().rsplit_once(':') {
        Some((host, port)) => (host, port.parse().map_err(|_| anyhow::anyhow!("{port:?} is not a UDP port"))?),
        None => (text.trim(), ethernet::PORT),
    };
    let ipv4 = |address| if let SocketAddr::V4(address) = address { Some(address) } else { None };
    let address = (host, port).to_socket_addrs()?.find_map(ipv4).ok_or_else(|| anyhow::anyhow!("no IPv4 address"))?;
    let ip = address.ip();
    anyhow::ensure!(!(ip.is_multicast() || ip.is_broadcast() || ip.is_unspecified()), "not the address of one core");
    Ok(address)
}

fn bus_address(text: &str) -> anyhow::Result<u32> {
    let address = u32::try_from(tracefab_language::whole_number(text).map_err(anyhow::Error::msg)?)?;
    anyhow::ensure!(address.is_multiple_of(PAGE_BYTES), "a CPU port starts at a multiple of {PAGE_BYTES:#x}");
    Ok(address)
}

/// The origin of the one region with `trace` in its name, in LiteX's `csr.csv`.
fn trace_region(path: &Path) -> anyhow::Result<u32> {
    let context = || format!("cannot find the core in {}; give --csr-csv or --base", path.display());
    let text = std::fs::read_to_string(path).with_context(context)?;
    let regions = text.lines().filter_map(|line| line.strip_prefix("memory_region,")?.split_once(','));
    match Vec::from_iter(regions.filter(|(name, _)| name.contains("trace")))[..] {
        [(_, rest)] => bus_address(rest.split(',').next().unwrap_or(rest)),
        ref found => Err(anyhow::anyhow!("{} regions have `trace` in their names", found.len())),
    }
    .with_context(context)
}
