//! Each type of field as TSDL, together with the way to encode its words.
//!
//! Numbers keep their sizes, so they print as before. What TSDL cannot say becomes the nearest thing that it can.

use std::slice::Iter;

use tracefab_decoder::Packet;
use tracefab_decoder::metadata::{
    Dialect, Encoding, FieldType, Integer, Kind, Length, Location, Member, Scope, VariantOption,
};
use tracefab_metadata_gen::tsdl_text::{block, is_keyword, label, quoted};

use super::bits::Bits;

/// How to write the words of one field.
#[derive(Debug)]
pub enum Encoder {
    /// It starts on a byte if it is made of whole ones.
    Number {
        size: u32,
    },
    Bool,
    /// A half-precision number, as a single.
    Half(tracefab_decoder::metadata::Bits),
    Text(Encoding),
    /// As this array of bytes.
    Blob(Box<Encoder>),
    Struct {
        is_aligned: bool,
        members: Vec<Encoder>,
    },
    /// With no `length`, a word has it. If `is_counted`, that word is written too.
    Array {
        length: Option<u64>,
        is_counted: bool,
        element: Box<Encoder>,
    },
    /// If `is_tagged`, the index of the option is written first.
    Variant {
        is_tagged: bool,
        options: Vec<Encoder>,
    },
    /// The source has these words, and the copy has no such field.
    Skip(usize),
}

/// The size of a length or a tag that the copy adds.
const COUNT_BITS: u32 = 32;

impl Encoder {
    /// Whether it starts on a byte. Otherwise it starts on any bit.
    fn is_aligned(&self) -> bool {
        match self {
            Self::Number { size } => size.is_multiple_of(8),
            Self::Bool | Self::Skip(_) => false,
            Self::Half(_) | Self::Text(_) | Self::Blob(_) => true,
            Self::Struct { is_aligned, .. } => *is_aligned,
            Self::Array { is_counted, element, .. } => *is_counted || element.is_aligned(),
            Self::Variant { is_tagged, .. } => *is_tagged,
        }
    }

    /// Writes a value that is all zeros, for the context of a packet that has no events.
    pub fn encode_blank(&self, out: &mut Bits) {
        if self.is_aligned() {
            out.align();
        }
        match self {
            Self::Number { size } => out.put(0, *size),
            Self::Bool => out.put(0, 1),
            Self::Text(_) => out.put(0, 8),
            Self::Half(_) => out.put(0, 32),
            Self::Struct { members, .. } => members.iter().for_each(|member| member.encode_blank(out)),
            Self::Array { is_counted: true, .. } => out.put(0, COUNT_BITS),
            Self::Array { length, element, .. } => (0..length.unwrap_or(0)).for_each(|_| element.encode_blank(out)),
            Self::Blob(array) => array.encode_blank(out),
            Self::Variant { is_tagged, options } => {
                if *is_tagged {
                    out.put(0, COUNT_BITS);
                }
                options.iter().take(1).for_each(|option| option.encode_blank(out));
            }
            Self::Skip(_) => {}
        }
    }

    /// Takes the field's words off `words`, which are of an event in `packet`, or of its context.
    pub fn encode(&self, words: &mut Iter<u64>, packet: Packet, out: &mut Bits) {
        if self.is_aligned() {
            out.align();
        }
        let mut word = || *words.next().expect("the decoder gives every field its words");
        match self {
            Self::Number { size } => out.put(word(), *size),
            Self::Bool => out.put((word() != 0).into(), 1),
            Self::Half(bits) => out.put((bits.float(word()) as f32).to_bits().into(), 32),
            Self::Text(encoding) => {
                let bytes = packet.bytes(word());
                if *encoding == Encoding::Utf8 {
                    out.put_bytes(bytes)
                } else {
                    out.put_bytes(encoding.decode(bytes).as_bytes())
                }
                out.put(0, 8);
            }
            Self::Blob(array) => {
                let bytes = packet.bytes(word());
                if matches!(**array, Self::Array { is_counted: true, .. }) {
                    out.put(bytes.len() as u64, COUNT_BITS);
                }
                out.put_bytes(bytes);
            }
            Self::Struct { members, .. } => members.iter().for_each(|member| member.encode(words, packet, out)),
            Self::Array { length, is_counted, element } => {
                let length = length.unwrap_or_else(word);
                if *is_counted {
                    out.put(length, COUNT_BITS);
                }
                (0..length).for_each(|_| element.encode(words, packet, out));
            }
            Self::Variant { is_tagged, options } => {
                let option = word();
                if *is_tagged {
                    out.put(option, COUNT_BITS);
                }
                options[option as usize].encode(words, packet, out);
            }
            Self::Skip(count) => (0..*count).for_each(|_| _ = word()),
        }
    }
}

/// A field's type. In TSDL, its name stands between `before` and `after`.
pub struct Declared {
    pub before: String,
    after: String,
    pub encoder: Encoder,
}

impl Declared {
    fn new(before: String, encoder: Encoder) -> Self {
        Self { before, after: String::new(), encoder }
    }

    fn named(&self, name: &str) -> String {
        format!("{} {name}{};", self.before, self.after)
    }
}

/// Declares the fields of one scope.
#[derive(Clone, Copy)]
pub struct Declarer {
    pub dialect: Dialect,
    pub scope: Scope,
    /// Whether lengths and tags may name the fields that they did. Otherwise each gets a field of its own.
    pub keeps_references: bool,
}

impl Declarer {
    /// The lines that declare those of `members` that `is_kept` accepts, and an encoder for each of them all.
    pub fn members(
        self,
        members: &[Member],
        path: &[&str],
        is_kept: impl Fn(&Member) -> bool,
    ) -> (Vec<String>, Vec<Encoder>) {
        let (mut lines, mut encoders, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for member in members {
            if !is_kept(member) {
                encoders.push(Encoder::Skip(member.ty.word_count().unwrap_or(1)));
                continue;
            }
            let declared = self.field(&member.ty, &[path, &[&*member.name]].concat());
            let mut name = self.name(member.declared());
            while names.contains(&name) {
                name.push('_');
            }
            lines.push(declared.named(&name));
            encoders.push(declared.encoder);
            names.push(name);
        }
        (lines, encoders)
    }

    /// Readers strip one leading underscore, which lets a name be a keyword of TSDL.
    fn name(self, name: &str) -> String {
        match self.dialect {
            Dialect::Ctf1 if !is_keyword(name) => name.to_owned(),
            _ => format!("_{}", identifier(name)),
        }
    }

    /// `path` has the names from the scope down to the field.
    pub fn field(self, ty: &FieldType, path: &[&str]) -> Declared {
        match &ty.kind {
            Kind::Integer(integer) => Declared::new(enumeration(integer), Encoder::Number { size: integer.size() }),
            Kind::Bool(_) => Declared::new(integer(1, false, 10), Encoder::Bool),
            Kind::BitArray { bits, .. } => {
                Declared::new(integer(bits.size, false, 16), Encoder::Number { size: bits.size })
            }
            Kind::Float(bits) => {
                let (exponent, mantissa) = if bits.size == 64 { (11, 53) } else { (8, 24) };
                let encoder = if bits.size < 32 { Encoder::Half(*bits) } else { Encoder::Number { size: bits.size } };
                Declared::new(
                    format!("floating_point {{ exp_dig = {exponent}; mant_dig = {mantissa}; align = 8; }}"),
                    encoder,
                )
            }
            Kind::String { encoding, .. } => Declared::new("string".to_owned(), Encoder::Text(*encoding)),
            Kind::Blob { length, .. } => {
                let byte = Declared::new(integer(8, false, 16), Encoder::Number { size: 8 });
                let array = self.array(byte, Some(length), path);
                Declared { encoder: Encoder::Blob(Box::new(array.encoder)), ..array }
            }
            Kind::Struct(members) => {
                let (lines, members) = self.members(members, path, |_| true);
                let is_aligned = members.iter().any(Encoder::is_aligned);
                // Readers differ on whether an array aligns the structure around it.
                let alignment = if is_aligned { " align(8)" } else { "" };
                Declared::new(block("struct", lines) + alignment, Encoder::Struct { is_aligned, members })
            }
            Kind::Array { element, length } => self.array(self.field(element, path), Some(length), path),
            Kind::Optional { content, .. } => self.array(self.field(content, path), None, path),
            Kind::Variant { selector, options } => self.variant(selector, options, path),
        }
    }

    fn array(self, element: Declared, length: Option<&Length>, path: &[&str]) -> Declared {
        let (fixed, written) = match length {
            Some(Length::Static(length)) => (Some(*length), Some(length.to_string())),
            Some(Length::Dynamic(location)) => (None, self.reference(location, path)),
            None => (None, None),
        };
        let encoder =
            Encoder::Array { length: fixed, is_counted: written.is_none(), element: Box::new(element.encoder) };
        let after = format!("[{}]{}", written.as_deref().unwrap_or("length"), element.after);
        let array = Declared { before: element.before, after, encoder };
        if written.is_some() { array } else { wrapped(format!("{} length;", integer(COUNT_BITS, false, 10)), array) }
    }

    fn variant(self, selector: &Location, options: &[VariantOption], path: &[&str]) -> Declared {
        // CTF 2 chooses an option by number, and TSDL by the label of an enumeration, which Babeltrace seeks only nearby.
        let tag = self.reference(selector, path).filter(|_| self.dialect == Dialect::Ctf1 && selector.origin.is_none());
        let option = |(index, option): (usize, &VariantOption)| {
            let name = match option.member.declared() {
                name if self.dialect == Dialect::Ctf1 => name.to_owned(),
                name => format!("option{index}_{}", identifier(name)),
            };
            (self.field(&option.member.ty, path), name)
        };
        let options: Vec<_> = options.iter().enumerate().map(option).collect();
        let labels = options.iter().zip(0..).map(|((_, name), index)| label(&quoted(name), index, index) + ",");
        let own_tag = block(&format!("enum : {}", integer(COUNT_BITS, false, 10)), labels) + " tag;";
        let head = format!("variant <{}>", tag.as_deref().unwrap_or("tag"));
        let before = block(&head, options.iter().map(|(option, name)| option.named(name)));
        let options = options.into_iter().map(|(option, _)| option.encoder).collect();
        let variant = Declared::new(before, Encoder::Variant { is_tagged: tag.is_none(), options });
        if tag.is_some() { variant } else { wrapped(own_tag, variant) }
    }

    /// How TSDL names `location` from the field at `path`, if the copy has that field and can name it.
    fn reference(self, location: &Location, path: &[&str]) -> Option<String> {
        let names: Vec<_> =
            location.path.iter().map(Option::as_deref).collect::<Option<_>>().filter(|_| self.keeps_references)?;
        if self.dialect == Dialect::Ctf2 {
            let ((name, around), (_, parent)) = names.split_last().zip(path.split_last())?;
            let is_sibling = if location.origin.is_none() {
                around.is_empty()
            } else {
                location.origin == Some(self.scope) && around == parent
            };
            return is_sibling.then(|| self.name(name));
        }
        let scope = match location.origin {
            None => "",
            Some(Scope::PacketHeader | Scope::EventHeader) => return None,
            Some(Scope::PacketContext) => "stream.packet.context.",
            Some(Scope::CommonContext) => "stream.event.context.",
            Some(Scope::SpecificContext) => "event.context.",
            Some(Scope::Payload) => "event.fields.",
        };
        Some(format!("{scope}{}", names.iter().map(|name| self.name(name)).collect::<Vec<_>>().join(".")))
    }
}

/// A structure of the length or tag that `first` declares, and the field that needs it.
fn wrapped(first: String, field: Declared) -> Declared {
    Declared::new(block("struct", [first, field.named("value")]) + " align(8)", field.encoder)
}

pub fn integer(size: u32, signed: bool, base: u32) -> String {
    let signed = if signed { " signed = true;" } else { "" };
    let base = if base == 10 { String::new() } else { format!(" base = {base};") };
    format!("integer {{ size = {size};{signed}{base} }}")
}

fn enumeration(ty: &Integer) -> String {
    let container = integer(ty.size(), ty.signed, ty.base);
    let labels = ty.mappings.iter().flat_map(|mapping| {
        mapping.ranges.iter().map(|range| label(&quoted(&mapping.label), *range.start(), *range.end()) + ",")
    });
    let labels: Vec<_> = labels.collect();
    if labels.is_empty() { container } else { block(&format!("enum : {container}"), labels) }
}

/// `name` with only the characters that TSDL's names may have.
pub fn identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
