//! The C header for the CPU port. Its fixed parts are the files in `c/`.

use std::collections::HashSet;

use tracefab_schema::Layout;
use tracefab_schema::control::cpu::{self, CpuMap, EventWords};
use tracefab_schema::control::{Command, Pulse, RegisterMap, Settings};
use tracefab_schema::model::{Event, Field, Type};

/// A setting's constant holds its width in this many bits, and its offset above them.
const WIDTH_BITS: u32 = 11;

/// Functions for the core's software events, settings and drain; `None` without a CPU port.
pub fn c_header(layout: &Layout) -> Option<String> {
    let schema = &layout.schema;
    schema.cpu_port?;
    let map = RegisterMap::new(layout);
    let mut text = include_str!("c/common.h").to_owned();
    let events = CpuMap::new(layout).events;
    let mut constants = Constants::default();
    text += &constants.labels(events.iter().flat_map(|words| &schema.events[words.event].fields));
    text.extend(events.iter().map(|words| event_function(&schema.events[words.event], words)));
    if schema.control {
        text += include_str!("c/control.h");
        text += &constants.settings(&map);
        text += &command_functions(layout);
    }
    if schema.recorder.is_some() {
        text += include_str!("c/recorder.h");
    }
    if schema.link_needs().is_drained {
        text += include_str!("c/drain.h");
    }

    let after_reset: Vec<_> = Settings::new(map).bytes().iter().map(u8::to_string).collect();
    let values = [
        ("$layout_id", format!("{:#010x}u", layout.id)),
        ("$layout_word", (cpu::LAYOUT_ADDRESS / 4).to_string()),
        ("$status_word", (cpu::STATUS_ADDRESS / 4).to_string()),
        ("$command_word", (cpu::COMMAND_ADDRESS / 4).to_string()),
        ("$drain_word", (cpu::DRAIN_ADDRESS / 4).to_string()),
        ("$drain_bytes", cpu::DRAIN_BYTES.to_string()),
        ("$first_setting", Command::FIRST_SETTING_ADDRESS.to_string()),
        ("$setting_bytes", after_reset.len().to_string()),
        ("$after_reset", after_reset.join(", ")),
        ("$width_bits", WIDTH_BITS.to_string()),
        ("$core", schema.name.clone()),
    ];
    Some(values.iter().fold(text, |text, (name, value)| text.replace(name, value)) + "\n#endif\n")
}

/// The names of the constants so far. They are upper case, as no function's is.
#[derive(Default)]
struct Constants(HashSet<String>);

impl Constants {
    fn define(&mut self, wanted: &str, value: &str) -> String {
        let letter = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' };
        let mut name: String = wanted.chars().map(letter).collect();
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        format!("#define $core_{name} {value}\n")
    }

    fn labels<'a>(&mut self, fields: impl Iterator<Item = &'a Field>) -> String {
        let (mut text, mut seen) = (String::new(), HashSet::new());
        for field in fields {
            let Type::Integer { labels: Some(enumeration), .. } = &field.ty else { continue };
            if seen.insert(&enumeration.name) {
                text += "\n";
                for label in &enumeration.labels {
                    let value = match label.first {
                        ..0 => format!("({} - 1)", label.first + 1),
                        first => format!("{first}u"),
                    };
                    text += &self.define(&format!("{}_{}", enumeration.name, label.name), &value);
                }
            }
        }
        text
    }

    fn settings(&mut self, map: &RegisterMap) -> String {
        let lines = map.registers.iter().map(|register| {
            let place = format!("({}u << $width_bits | {}u)", register.offset_bits, register.bits);
            self.define(&register.setting.to_string(), &place)
        });
        format!("\n/* The settings. */\n{}", lines.collect::<String>())
    }
}

fn command_functions(layout: &Layout) -> String {
    let schema = &layout.schema;
    let exists = |pulse: &Pulse| schema.recorder.is_some() || matches!(pulse, Pulse::Flush | Pulse::Report);
    let pulses = Pulse::ALL.into_iter().filter(exists).map(|pulse| (pulse.name(), pulse.command()));
    let describe = schema.link_needs().is_drained.then_some(("describe", Command::DESCRIBE));
    let functions = pulses.chain(describe).map(|(name, Command { address, data })| {
        format!(
            "static inline void $core_{name}(volatile uint32_t *port) {{ $core_command(port, {address}, {data}); }}\n"
        )
    });
    format!("\n/* Commands that act once. */\n{}", functions.collect::<String>())
}

/// A field as a parameter. Its name ends in `_`, so that it is no keyword, macro or local.
struct Parameter {
    declaration: String,
    /// Statements that `words` rely on.
    setup: String,
    /// `uint32_t` expressions for each 32 bits, the lowest first.
    words: Vec<String>,
}

impl Parameter {
    fn new(field: &Field) -> Self {
        let (name, bits) = (format!("{}_", field.name), field.ty.port_bits());
        let halves = |value: &str| vec![format!("(uint32_t){value}"), format!("(uint32_t)((uint64_t){value} >> 32)")];
        let (declaration, setup, words) = match field.ty {
            Type::Float { .. } => {
                let (kind, raw) = (if bits == 32 { "float" } else { "double" }, format!("{name}bits"));
                let setup = format!("  uint{bits}_t {raw};\n  $core_copy(&{raw}, &{name}, sizeof {raw});\n");
                (format!("{kind} {name}"), setup, halves(&raw))
            }
            Type::Bool => (format!("bool {name}"), String::new(), halves(&name)),
            Type::Integer { bits: ..=64, signed, .. } => {
                let (sign, size) = (if signed { "" } else { "u" }, bits.next_power_of_two().max(8));
                (format!("{sign}int{size}_t {name}"), String::new(), halves(&name))
            }
            _ => {
                let words = (0..bits.div_ceil(32)).map(|word| format!("{name}[{word}]")).collect();
                (format!("const uint32_t {name}[{}]", bits.div_ceil(32)), String::new(), words)
            }
        };
        Self { declaration, setup, words }
    }
}

fn event_function(event: &Event, words: &EventWords) -> String {
    let parameters: Vec<_> = event.fields.iter().map(Parameter::new).collect();
    let mut terms = vec![Vec::new(); words.words as usize];
    for (parameter, port) in parameters.iter().zip(&words.ports) {
        for (lsb, value) in (0..port.bits).step_by(32).zip(&parameter.words) {
            let (bits, at) = ((port.bits - lsb).min(32), port.offset_bits + lsb);
            let value = if bits == 32 { value.clone() } else { format!("({value} & {:#x}u)", (1u32 << bits) - 1) };
            let (word, shift) = (at as usize / 32, at % 32);
            terms[word].push(if shift == 0 { value.clone() } else { format!("{value} << {shift}") });
            if shift + bits > 32 {
                terms[word + 1].push(format!("{value} >> {}", 32 - shift));
            }
        }
    }
    let writes = (words.address / 4..).zip(terms).map(|(word, terms)| {
        format!("  port[{word}] = {};\n", if terms.is_empty() { "0".to_owned() } else { terms.join(" | ") })
    });
    let writes: String = writes.collect();
    let writes = if words.words > 1 { format!("  TRACEFAB_LOCK();\n{writes}  TRACEFAB_UNLOCK();\n") } else { writes };
    let list: String = parameters.iter().map(|parameter| format!(", {}", parameter.declaration)).collect();
    let setup: String = parameters.iter().map(|parameter| parameter.setup.as_str()).collect();
    format!("\nstatic inline void $core_emit_{}(volatile uint32_t *port{list}) {{\n{setup}{writes}}}\n", event.name)
}
