//! `tracefab sim`

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, thread};

use anyhow::Context;
use indicatif::{HumanBytes, HumanCount, ProgressBar};
use tracefab_language::{Time, share, whole_number};
use tracefab_schema::Layout;
use tracefab_schema::control::jtag::IDCODE;
use tracefab_schema::link::Tap;
use tracefab_sim::design::{DesignModel, Ending};
use tracefab_sim::serve::{Address, Milestone, Server};
use tracefab_sim::stimulus::Script;
use tracefab_sim::{Error, Options, Summary, Traffic};

use crate::capture::numbers::{cycles, part};
use crate::output::Output;
use crate::status::Status;

const EXAMPLES: &str = r#"Examples:
  tracefab sim soc.toml -o run                          random events
  tracefab sim soc.toml -o run --design --trigger trap  the design itself, and the window around an event
  tracefab sim soc.toml -o run --load 3 --vcd run.vcd   overload, with a waveform
  tracefab sim soc.toml -o run --stimulus irqs.jsonl    lines like {"cycle": 7, "event": "irq", "fields": {"line": 3}}
  tracefab sim soc_uart.toml --serve                    a serial port for `tracefab capture`"#;

/// Run a core in Verilator, alone or on its design, and write its trace
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The schema, a TOML file
    schema: PathBuf,
    /// The trace's folder, which must be new or empty
    #[arg(short, long, value_name = "TRACE", required_unless_present = "serve")]
    output: Option<PathBuf>,
    /// Take the events from the schema's design, which gets its clocks and resets
    #[arg(long, conflicts_with_all = ["stimulus", "load"])]
    design: bool,
    /// Hold an input of the design at this value [default: 0]
    #[arg(long, value_name = "NAME=VALUE", value_parser = input, requires = "design")]
    input: Vec<(String, u64)>,
    /// Keep only the flight recorder's window around CONDITION, such as `fsm.state == trap`; any of several will do
    #[arg(long, value_name = "CONDITION", conflicts_with = "serve")]
    trigger: Vec<String>,
    /// The share of the window that follows the trigger, such as 25%
    #[arg(long, value_name = "SHARE", value_parser = part, requires = "trigger")]
    after: Option<f64>,
    /// Events to fire, as JSON Lines; without it or --design they are random
    #[arg(long, value_name = "FILE")]
    stimulus: Option<PathBuf>,
    /// Cycles to run, or a time such as 2ms [default: enough for about 1,000 random events, or 10M of a design]; a stimulus file always plays to its end
    #[arg(long, value_name = "N", value_parser = cycles)]
    cycles: Option<Time>,
    /// Chooses the random events, the back-pressure and the registers' values before reset
    #[arg(long, value_name = "N", default_value = "0", value_parser = whole_number)]
    seed: u64,
    /// Rate of random events, as a share of what the link carries; above 1, events are lost
    #[arg(long, value_name = "SHARE", default_value = "0.25", value_parser = share, conflicts_with = "stimulus")]
    load: f64,
    /// Share of cycles in which a stream link is not ready, from 0 to 1
    #[arg(long, value_name = "SHARE", default_value = "0", value_parser = part)]
    back_pressure: f64,
    /// Write a waveform of every signal in the core
    #[arg(long, value_name = "FILE", visible_alias = "waveform")]
    vcd: Option<PathBuf>,
    /// The dialect of the metadata
    #[arg(long, value_name = "VERSION", default_value = "1.8", conflicts_with = "serve")]
    ctf: tracefab_metadata_gen::Ctf,
    /// Instead of writing a trace, offer the link to `tracefab capture` on this machine, and print its address
    #[arg(long, conflicts_with = "output")]
    serve: bool,
    /// The port on which to serve a stream, JTAG or Ethernet [default: any free one]
    #[arg(long, requires = "serve", conflicts_with = "output")]
    port: Option<u16>,
    /// Begin the stimulus when a line comes on standard input, and not as soon as a host connects
    #[arg(long, requires = "serve", conflicts_with = "output")]
    hold: bool,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let needs_trigger = !args.trigger.is_empty();
    let layout = match needs_trigger {
        true => tracefab_schema::load_armed(&args.schema, &args.trigger, args.after)?,
        false => tracefab_schema::load(&args.schema)?,
    };
    args.output.as_deref().map_or(Ok(()), tracefab_capture::ensure_vacant)?;
    let Args { cycles, seed, back_pressure, .. } = args;
    if let Some(path) = args.vcd.as_ref().filter(|path| holds_other_data(path)) {
        anyhow::bail!("{} exists and is not a .vcd file, so the waveform will not replace it", path.display());
    }
    let vcd = args.vcd.as_ref().map(|path| Output::begin(path, None)).transpose()?;
    let waveform = vcd.as_ref().map(|vcd| vcd.path().to_owned());
    let cycles = cycles.map(|time| time.cycles_at(layout.schema.clock_hz()));
    let options = Options { traffic: traffic(&args, &layout)?, cycles, seed, back_pressure, waveform, needs_trigger };
    let spinner = spinner("building the model, which is kept for next time");
    let Some(folder) = args.output else {
        let server = Server::new(&layout, options, args.port.unwrap_or(0));
        spinner.finish_and_clear();
        let status = serve(server?, &layout, args.hold)?;
        return vcd.map_or(Ok(()), Output::commit).map(|()| status);
    };

    let summary = tracefab_sim::simulate(&layout, args.ctf.metadata(&layout), options, &folder, |summary| {
        spinner.set_message(match summary.stimulus_cycles {
            total if summary.cycles < total => format!("cycle {} of {}", HumanCount(summary.cycles), HumanCount(total)),
            _ => format!("cycle {}, waiting for the last packet", HumanCount(summary.cycles)),
        });
    });
    spinner.finish_and_clear();
    // A waveform is most wanted when the core has failed.
    if matches!(summary, Ok(_) | Err(Error::Core { .. })) {
        vcd.map_or(Ok(()), Output::commit)?;
    }
    let Summary { stimulus_cycles, fired, recorded, discarded, bytes, design_ending, .. } = summary?;
    if let Some(ending) = design_ending {
        eprintln!("The design's run is over: {ending}");
    }
    let (events, cycles) = (HumanCount(recorded), HumanCount(stimulus_cycles));
    let kind = if args.design || args.stimulus.is_some() { "events" } else { "random events" };
    eprintln!("{events} {kind} from {cycles} cycles, {} in {}", HumanBytes(bytes), folder.display());
    if discarded > 0 {
        eprintln!("warning: the core had to discard {} of {} events", HumanCount(discarded), HumanCount(fired));
        if args.design {
            eprintln!(
                "The link is too slow for them. Keep a window with --trigger, or write `link = {{ width = 128 }}`"
            );
        }
    }
    if let others @ 1.. = fired.saturating_sub(recorded + discarded) {
        eprintln!("{} events were outside any window of the flight recorder", HumanCount(others));
    }
    anyhow::ensure!(design_ending != Some(Ending::Failed), "the design failed; the trace has all that led to that");
    Ok(Status::Done)
}

fn traffic(args: &Args, layout: &Layout) -> anyhow::Result<Traffic> {
    if let Some(path) = &args.stimulus {
        let file = fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        return Ok(Traffic::Scripts(Script::parse(layout, file).with_context(|| path.display().to_string())?));
    }
    if !args.design {
        if let Some(wiring) = &layout.schema.wiring {
            eprintln!("The events are random; add --design to take them from `{}`", wiring.sources.top);
        }
        return Ok(Traffic::Random { load: args.load });
    }
    layout.schema.wiring.iter().flat_map(|wiring| &wiring.warnings).for_each(|warning| eprintln!("warning: {warning}"));
    let spinner = spinner("building the design, which is kept for next time");
    let design = DesignModel::build(layout, &args.input);
    spinner.finish_and_clear();
    let design = design?;
    eprintln!("Running the design with {}", design.inputs);
    Ok(Traffic::Design(design))
}

fn spinner(message: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

fn input(text: &str) -> Result<(String, u64), String> {
    let (name, value) = text.split_once('=').ok_or("expected an input and its value, such as enable=1")?;
    Ok((name.trim().to_owned(), whole_number(value).map_err(|error| error.to_string())?))
}

fn serve(server: Server, layout: &Layout, hold: bool) -> anyhow::Result<Status> {
    let metadata = if layout.schema.control { "" } else { " --metadata METADATA" };
    let (address, hint) = match server.address() {
        Address::Serial(path) => {
            (path.display().to_string(), format!("tracefab capture --serial {}{metadata}", path.display()))
        }
        Address::Tcp(address) => (address.to_string(), format!("tracefab capture --tcp {address} --metadata METADATA")),
        Address::Ethernet(address) => (address.to_string(), format!("tracefab capture --ethernet {address}{metadata}")),
        Address::Bitbang(address) => {
            let (host, port, ir) = (address.ip(), address.port(), Tap::Own.instruction_bits());
            let openocd = format!(
                "openocd -c 'adapter driver remote_bitbang; remote_bitbang host {host}; remote_bitbang port {port}; \
                 jtag newtap core tap -irlen {ir} -expected-id {IDCODE:#x}'"
            );
            (address.to_string(), format!("{openocd} &\n  tracefab capture --openocd localhost:6666{metadata}"))
        }
    };
    println!("{address}");
    eprintln!("Waiting for a host. Run:\n  {hint} -o TRACE");
    let line = hold.then(|| thread::spawn(|| io::stdin().lines().next().is_some()));
    server.run(
        || line.as_ref().is_none_or(|line| line.is_finished()),
        |milestone| match milestone {
            Milestone::StimulusBegan(cycle) => eprintln!("The stimulus began at cycle {cycle}."),
            Milestone::StimulusEnded(cycle) => {
                eprintln!("The stimulus ended by cycle {cycle}; the core runs on until the host leaves.");
            }
        },
    )?;
    Ok(Status::Done)
}

/// A waveform may replace an earlier one, but not a file named by a slip of the hand.
fn holds_other_data(path: &Path) -> bool {
    path.is_file() && path.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("vcd"))
}
