//! TOML text to a checked [`Schema`] and its [`Layout`].

mod annotations;
mod armed;
mod compress;
mod conditions;
mod counters;
pub(crate) mod design;
mod domains;
mod enums;
mod ethernet;
mod events;
mod fields;
mod item;
mod link;
mod ports;
mod recorder;
mod reports;
mod rows;
mod taps;
mod types;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use tracefab_language::units;

use self::design::Connector;
use self::fields::FieldReader;
use self::item::{Item, Table};
use self::ports::Ports;
use crate::error::{Error, Mistake};
use crate::model::{ByteOrder, DEFAULT_FLUSH, Event, Family, HeaderKind, Schema};
use crate::{Layout, is_reserved_word, keys, limits};

type Result<T> = std::result::Result<T, Mistake>;

const DEFAULT_BURST: u32 = 256;

/// Reads and checks the schema in the file `path`, and the design that it names.
pub fn load(path: impl AsRef<Path>) -> std::result::Result<Layout, Error> {
    with_file(path.as_ref(), |text, folder| layout(text, |top| Connector::open(top, Some(folder))))
}

/// The same, as if its flight recorder were armed from reset for `triggers`, with the share `after` if one is given. The
/// schema need not have a recorder.
pub fn load_armed(
    path: impl AsRef<Path>,
    triggers: &[String],
    after: Option<f64>,
) -> std::result::Result<Layout, Error> {
    with_file(path.as_ref(), |text, folder| {
        let arm = |document: &mut DeTable| armed::arm(document, text.len() + 1, triggers, after);
        with_edited_top(text, arm, |top| layout_of(top, Connector::open(top, Some(folder))?))
    })
}

/// Elaborates the design that the schema in the file `path` names, whatever the rest of the schema says.
pub fn load_design(path: impl AsRef<Path>) -> std::result::Result<Rc<tracefab_design::Design>, Error> {
    with_file(path.as_ref(), |text, folder| {
        with_top(text, |top| {
            let item = top.require("design", "{ top = \"soc\", files = [\"rtl/*.v\"] }")?;
            Connector::open(top, Some(folder))?.design(item, "signals are listed from the design")
        })
    })
}

/// What `read_text` makes of the file's text and its folder.
fn with_file<T>(path: &Path, read_text: impl FnOnce(&str, &Path) -> Result<T>) -> std::result::Result<T, Error> {
    let (mut bytes, file_name) = (Vec::new(), path.to_string_lossy());
    let read = File::open(path).and_then(|file| file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    check_length(read.map_err(|source| Error::Read { path: path.to_owned(), source })?, &file_name)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if let Some((at, unread)) = text.match_indices(char::REPLACEMENT_CHARACTER).next().filter(|_| is_malformed) {
        let mistake = Mistake::new(at..at + unread.len(), "this is not UTF-8", "save the file in that encoding");
        return Err(mistake.locate(&text, &file_name));
    }
    read_text(&text, path.parent().unwrap_or(path)).map_err(|mistake| mistake.locate(&text, &file_name))
}

/// Checks the schema in `text`. Only messages use `file_name`, and a design's files are not read.
pub fn parse(text: &str, file_name: &str) -> std::result::Result<Layout, Error> {
    check_length(text.len(), file_name)?;
    layout(text, |top| Connector::open(top, None)).map_err(|mistake| mistake.locate(text, file_name))
}

fn check_length(bytes: usize, file_name: &str) -> std::result::Result<(), Error> {
    if bytes > limits::FILE_BYTES {
        let cause = format!("it is longer than {} MiB", limits::FILE_BYTES >> 20);
        return Err(Error::Read { path: file_name.into(), source: io::Error::new(io::ErrorKind::FileTooLarge, cause) });
    }
    Ok(())
}

fn with_top<T>(text: &str, read: impl FnOnce(&Table) -> Result<T>) -> Result<T> {
    with_edited_top(text, |_| {}, read)
}

fn with_edited_top<T>(
    text: &str,
    edit: impl FnOnce(&mut DeTable),
    read: impl FnOnce(&Table) -> Result<T>,
) -> Result<T> {
    let mut document = DeTable::parse(text).map_err(|error| syntax_mistake(&error, text))?;
    edit(document.get_mut());
    let document = Spanned::new(document.span(), DeValue::Table(document.into_inner()));
    read(&Item::root(&document).table(keys::TOP)?)
}

fn layout(text: &str, open_design: impl FnOnce(&Table) -> Result<Connector>) -> Result<Layout> {
    with_top(text, |top| layout_of(top, open_design(top)?))
}

fn layout_of(top: &Table, connector: Connector) -> Result<Layout> {
    Layout::of_checked(compress::apply(top, schema(top, connector)?)?).map_err(|too_small| {
        let kibibytes = too_small.needed_bytes.div_ceil(1024);
        let suggestion = format!("set `buffer = \"{kibibytes} KiB\"`, or leave it out");
        top.get("buffer").unwrap_or(&top.item).mistake(too_small.to_string(), suggestion)
    })
}

fn syntax_mistake(error: &toml::de::Error, text: &str) -> Mistake {
    let span = error.span().unwrap_or(0..0);
    let line_start = text.get(..span.start).and_then(|before| before.rfind('\n')).map_or(0, |end| end + 1);
    let line = text[line_start..].lines().next().unwrap_or("");
    let suggestion = if error.message().contains("duplicate") {
        "remove or rename one of the two"
    } else if line.contains(['\u{2018}', '\u{2019}', '\u{201c}', '\u{201d}']) {
        "replace the curly quotes with straight ones"
    } else if line.contains('\r') {
        "save the file with LF or CRLF line ends; a lone CR is neither"
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii() || c == '\u{200b}') {
        "this line has a special space, such as a no-break one; type a plain space in its place"
    } else if line.starts_with("```") {
        "remove the Markdown fence"
    } else if line.contains("//") {
        "a comment starts with `#`"
    } else {
        "a line is `key = value` or `[table]`; words and units go in quotes, as in `clock = \"100 MHz\"`"
    };
    Mistake::new(span, format!("this is not TOML: {}", error.message()), suggestion)
}

fn schema(top: &Table, connector: Connector) -> Result<Schema> {
    let name_item = require_at_top(top, "name", "\"soc_trace\"")?;
    let name = module_name(name_item)?;
    let clock_hz = domains::frequency(require_at_top(top, "clock", units::HERTZ.example)?)?;
    let connections = link::read(top, clock_hz)?;
    let recorder_entry = recorder::entry(top)?;

    let ports = Ports::new(name, &connections, recorder_entry.is_some());
    let enums = top.entries_of("enums")?.iter().map(enums::read).collect::<Result<_>>()?;
    let mut reader = FieldReader::new(ports, connector, enums);
    let mut domains = domains::read(top, clock_hz, &mut reader)?;
    reader.ports.check_module_name(name_item.span())?;
    let packet_context = domains::packet_context(top, &mut reader)?;
    let (events, taps) = events::read(top, &domains, &connections, &mut reader)?;
    for (index, domain) in domains.iter_mut().enumerate() {
        // With no event to record it, a context would only be unused inputs.
        if events.iter().all(|event| event.domain != index) {
            domain.context.clear();
            domain.counts_cycles = false;
        }
    }

    let headers = [("dense", HeaderKind::Dense), ("type1", HeaderKind::Type1), ("type2", HeaderKind::Type2)];
    use ByteOrder::{Big, Little};
    let orders =
        [("le", Little), ("be", Big), ("little", Little), ("big", Big), ("little-endian", Little), ("big-endian", Big)];
    let mut schema = Schema {
        name: name.to_owned(),
        header: top.read("header", |item| item.choice(&headers))?.unwrap_or(HeaderKind::Dense),
        byte_order: top.read("byte_order", |item| item.choice(&orders))?.unwrap_or(Little),
        family: top.read("family", |item| item.choice(&Family::NAMES))?,
        burst: top.read("burst", |item| rows::read(item, &events, &domains))?.unwrap_or(DEFAULT_BURST),
        rate: top.read("rate", |item| rate(item, &events))?,
        buffer_bytes: top.read("buffer", buffer_bytes)?,
        flush: top.read("flush", flush)?.unwrap_or(DEFAULT_FLUSH),
        compress: None,
        link: connections.link,
        control: connections.control,
        cpu_port: connections.cpu_port,
        recorder: recorder_entry.map(|entry| recorder::read(entry, &events, &domains, &connections)).transpose()?,
        env: annotations::env(top)?,
        spans: annotations::spans(top, &events, taps.iter().flat_map(|tap| tap.spans.clone()).collect())?,
        wiring: reader.connector.finish(&reader.ports)?,
        domains,
        events,
        packet_context,
    };
    if let Some(wiring) = &mut schema.wiring {
        design::console::connect(top, &schema.link, wiring)?;
    }
    if let Some(entry) = recorder_entry {
        conditions::read_stuck(entry, &mut schema)?;
        conditions::read_triggers(entry, &mut schema)?;
    }
    conditions::check_addresses(top, &schema)?;
    let totals =
        counters::read(top, &schema.events, &schema.spans, taps, schema.flush, schema.link, &mut schema.domains)?;
    reports::append(&mut schema.events, &schema.spans, totals);
    Ok(schema)
}

/// A key written below a `[table]` header lands in that table, so say where it must stand.
fn require_at_top<'t, 'a>(top: &'t Table<'a>, key: &str, example: &str) -> Result<&'t Item<'a>> {
    top.require(key, &format!("{example}` before the first `[table]"))
}

fn module_name<'a>(item: &Item<'a>) -> Result<&'a str> {
    let name = item.name()?;
    if is_reserved_word(name) {
        let cause = format!("`{name}` is a reserved word in Verilog, SystemVerilog or C++, and cannot name a module");
        return Err(item.mistake(cause, format!("try \"{name}_trace\"")));
    }
    Ok(name)
}

fn rate(item: &Item, events: &[Event]) -> Result<f64> {
    let rate = item.quantity(units::FRACTION)?;
    if rate <= 0.0 || rate > limits::RATE {
        return Err(item.not_a(&format!("a number of events per clock, above 0 and at most {}", limits::RATE), 1));
    }
    let in_domain = |domain| events.iter().filter(|event| event.domain == domain).count();
    if rate > 1.0 && (0..limits::CLOCKS).any(|domain| in_domain(domain) > limits::EVENTS_PACKED_AT_ONCE) {
        let cause =
            format!("a `rate` above 1 allows at most {} events in a clock domain", limits::EVENTS_PACKED_AT_ONCE);
        return Err(item.mistake(cause, "set `rate = 1`; `burst` still keeps events that fire together"));
    }
    Ok(rate)
}

fn buffer_bytes(item: &Item) -> Result<u32> {
    let bytes = item.quantity(units::BYTES)?.round() as u32;
    if !limits::BUFFER_BYTES.contains(&bytes) {
        let (least, most) = (limits::BUFFER_BYTES.start(), limits::BUFFER_BYTES.end() >> 20);
        return Err(item.not_a(&format!("a size from {least} bytes to {most} MiB"), units::BYTES.example));
    }
    Ok(bytes)
}

fn flush(item: &Item) -> Result<Duration> {
    let nanoseconds = item.quantity(units::NANOSECONDS)?.round() as u64;
    if !limits::FLUSH_NANOSECONDS.contains(&nanoseconds) {
        return Err(item.not_a("a time from \"1 us\" to \"60 s\"", units::NANOSECONDS.example));
    }
    Ok(Duration::from_nanos(nanoseconds))
}
