//! TSDL's C-like declarations: aliases, declarators, structures and variants.

use std::collections::HashSet;
use std::sync::Arc;

use super::lexer::Token;
use super::parser::{Expression, Parsed, Parser};
use crate::metadata::{Encoding, FieldType, Kind, Length, Location, Member, Scope, VariantOption, check_alignment};

/// The event header of a tracefab core with `compress`. It is never defined, so that other readers refuse the trace.
const COMPRESSED: &str = "struct compressed_by_tracefab__convert_it_with_tracefab_decode_format_ctf";

/// Words that combine into the name of a type, as in `unsigned long`.
const C_WORDS: [&str; 13] = [
    "const",
    "void",
    "char",
    "short",
    "int",
    "long",
    "float",
    "double",
    "signed",
    "unsigned",
    "_Bool",
    "_Complex",
    "_Imaginary",
];

const KEYWORDS: [&str; 14] = [
    "align",
    "callsite",
    "clock",
    "enum",
    "env",
    "event",
    "floating_point",
    "integer",
    "stream",
    "string",
    "struct",
    "trace",
    "typealias",
    "variant",
];

const SCOPES: [(&str, Scope); 6] = [
    ("trace.packet.header.", Scope::PacketHeader),
    ("stream.packet.context.", Scope::PacketContext),
    ("stream.event.header.", Scope::EventHeader),
    ("stream.event.context.", Scope::CommonContext),
    ("event.context.", Scope::SpecificContext),
    ("event.fields.", Scope::Payload),
];

/// What a declaration starts with. A name is looked up only once it is known whether `*` follows.
enum Specifier {
    Name(String),
    Type(FieldType),
}

#[derive(Default)]
struct Declarator<'a> {
    pointers: usize,
    name: Option<&'a str>,
    /// Outermost first.
    lengths: Vec<Length>,
}

/// The members of a structure or variant so far.
pub(super) struct Members {
    list: Vec<Member>,
    declared: HashSet<Arc<str>>,
    /// The largest alignment of a bit field's unit.
    align: u64,
    /// Bits from a point that is aligned like the structure, while that is known.
    offset: Option<u64>,
    /// What a bit field of no length asks of the next member.
    next_align: u64,
}

impl<'a> Parser<'a> {
    /// One declaration with its `;`. Fields are allowed only if there are `members` to add them to.
    pub fn declaration(&mut self, mut members: Option<&mut Members>) -> Parsed<()> {
        if self.eat("typealias")? {
            let mut aliased = Specifier::Type(self.complete_type()?);
            self.expect(":=")?;
            loop {
                let name = self.type_name()? + &" *".repeat(self.pointers()?);
                let declarator = Declarator { lengths: self.lengths()?, ..Default::default() };
                let copy = self.declared_type(&mut aliased, declarator, false)?;
                self.define(name, copy)?;
                if !self.eat(",")? {
                    return self.expect(";");
                }
            }
        }
        let mut is_typedef = self.eat("typedef")?;
        let mut specifier = self.specifier()?;
        // C's grammar lets definitions follow one another without a `;`.
        while members.is_none() && ["struct", "variant", "enum"].iter().any(|word| self.is(word)) {
            specifier = self.specifier()?;
        }
        is_typedef |= self.eat("typedef")?;
        if !is_typedef && matches!(specifier, Specifier::Type(_)) && self.eat(";")? {
            return Ok(());
        }
        loop {
            let declarator = self.declarator()?;
            let is_padding = members.is_some() && !is_typedef && self.is(":");
            let Some(name) = declarator.name.or(is_padding.then_some("")) else { return self.unexpected("a name") };
            let is_last = !self.is(",") && !self.is(":");
            let ty = self.declared_type(&mut specifier, declarator, is_last)?;
            match &mut members {
                _ if is_typedef => self.define(name.into(), ty)?,
                Some(members) => {
                    let bit_field = if self.eat(":")? { Some(self.integer()?) } else { None };
                    members.add(name, ty, bit_field)?;
                }
                None => return Err(format!("the field `{name}` is outside any structure")),
            }
            if !self.eat(",")? {
                return self.expect(";");
            }
        }
    }

    /// A type with no name declared for it, as on the right of `:=`.
    pub fn complete_type(&mut self) -> Parsed<FieldType> {
        let mut specifier = self.specifier()?;
        let declarator = Declarator { pointers: self.pointers()?, name: None, lengths: self.lengths()? };
        self.declared_type(&mut specifier, declarator, true)
    }

    pub fn define(&mut self, name: String, ty: FieldType) -> Parsed<()> {
        let scope = self.aliases.last_mut().expect("the root scope is never left");
        if scope.contains_key(&name) {
            return Err(format!("the type `{name}` is defined twice"));
        }
        scope.insert(name, ty);
        Ok(())
    }

    pub fn lookup(&mut self, name: &str) -> Parsed<FieldType> {
        if name == COMPRESSED {
            self.trace.is_compressed = true;
            return Ok(FieldType::structure(Vec::new(), 1));
        }
        let find = |name: &str| self.aliases.iter().rev().find_map(|scope| scope.get(name));
        let unqualified = || name.split(' ').filter(|&word| word != "const").collect::<Vec<_>>().join(" ");
        let ty = find(name).or_else(|| find(&unqualified())).ok_or_else(|| format!("unknown type `{name}`"))?;
        self.budget.copy(ty, self.depth)
    }

    /// `name`, `unsigned long` or `struct name`.
    fn type_name(&mut self) -> Parsed<String> {
        let mut words = Vec::new();
        while let Token::Word(word) = self.token {
            let is_first = words.iter().all(|&word| word == "const");
            if is_first && ["struct", "variant", "enum"].contains(&word) {
                words.push(self.word("a type")?);
            } else if !C_WORDS.contains(&word) && (!is_first || KEYWORDS.contains(&word) || word == "typedef") {
                break;
            }
            words.push(self.word("the name of a type")?);
        }
        if words.is_empty() { self.unexpected("a type") } else { Ok(words.join(" ")) }
    }

    fn specifier(&mut self) -> Parsed<Specifier> {
        while self.is("const") && matches!(self.peek(), Token::Word(word) if KEYWORDS.contains(&word)) {
            self.advance()?;
        }
        let Token::Word(keyword @ ("integer" | "floating_point" | "string" | "struct" | "variant" | "enum")) =
            self.token
        else {
            return self.type_name().map(Specifier::Name);
        };
        self.advance()?;
        self.budget.charge(1)?;
        let ty = match keyword {
            "integer" => self.integer_type()?,
            "floating_point" => self.float_type()?,
            "string" => self.string_type()?,
            _ => return self.tagged_type(keyword),
        };
        Ok(Specifier::Type(ty))
    }

    /// A structure, variant or enumeration: its definition, or a use of its name.
    fn tagged_type(&mut self, keyword: &str) -> Parsed<Specifier> {
        let name = match self.token {
            Token::Word(_) => Some(format!("{keyword} {}", self.word("a name")?)),
            _ => None,
        };
        let mut tag = None;
        if keyword == "variant" && self.eat("<")? {
            tag = Some(location(&self.path()?));
            self.expect(">")?;
        }
        let is_defined = self.is("{") || (keyword == "enum" && self.is(":"));
        let mut ty = match (&name, keyword) {
            (Some(name), _) if !is_defined && tag.is_none() && !self.is("align") => {
                return Ok(if self.is("*") {
                    Specifier::Name(name.clone())
                } else {
                    Specifier::Type(self.lookup(name)?)
                });
            }
            (Some(name), _) if !is_defined => self.lookup(name)?,
            (_, "enum") => self.enum_type()?,
            (_, "struct") => self.members().map(|(members, align)| FieldType::structure(members, align))?,
            _ => self.variant_type()?,
        };
        if let (Kind::Variant { selector, .. }, Some(tag)) = (&mut ty.kind, tag) {
            *selector = tag;
        }
        if keyword == "struct" && self.is("align") && self.peek() == Token::Symbol("(") {
            self.advance()?;
            let align = self.integer()?.try_into().map_err(|_| "an alignment cannot be negative")?;
            ty.align = ty.align.max(check_alignment(align)?);
        }
        if let Some(name) = name.filter(|_| is_defined) {
            let copy = self.budget.copy(&ty, 0)?;
            self.define(name, copy)?;
        }
        Ok(Specifier::Type(ty))
    }

    fn variant_type(&mut self) -> Parsed<FieldType> {
        let (members, _) = self.members()?;
        if members.is_empty() {
            return Err("a variant must have at least one option".into());
        }
        let options = members.into_iter().map(|member| VariantOption { member, ranges: None }).collect();
        let selector = Location { origin: None, path: [].into() };
        Ok(FieldType { align: 1, kind: Kind::Variant { selector, options } })
    }

    fn members(&mut self) -> Parsed<(Vec<Member>, u64)> {
        self.expect("{")?;
        let mut members =
            Members { list: Vec::new(), declared: HashSet::new(), align: 1, offset: Some(0), next_align: 1 };
        self.nested(|parser| {
            while !parser.eat("}")? {
                if !parser.eat(";")? {
                    parser.declaration(Some(&mut members))?;
                }
            }
            Ok(())
        })?;
        Ok(members.finish())
    }

    fn pointers(&mut self) -> Parsed<usize> {
        let mut count = 0;
        while self.eat("*")? {
            self.eat("const")?;
            count += 1;
        }
        Ok(count)
    }

    fn declarator(&mut self) -> Parsed<Declarator<'a>> {
        let pointers = self.pointers()?;
        let mut declarator = match self.token {
            Token::Word(_) => Declarator { name: Some(self.word("a name")?), ..Default::default() },
            Token::Symbol("(") => {
                self.advance()?;
                let inner = self.nested(Self::declarator)?;
                self.expect(")").map(|()| inner)?
            }
            _ => Declarator::default(),
        };
        declarator.pointers += pointers;
        declarator.lengths.extend(self.lengths()?);
        Ok(declarator)
    }

    fn lengths(&mut self) -> Parsed<Vec<Length>> {
        let mut lengths = Vec::new();
        while self.eat("[")? {
            let number = match self.expression()? {
                Expression::Path(path) => match path.strip_prefix("env.") {
                    Some(name) => Some(self.trace.env_integer(name).ok_or(format!("`{path}` is not an integer"))?),
                    None => {
                        lengths.push(Length::Dynamic(location(&path)));
                        None
                    }
                },
                other => Some(other.integer().ok_or("a length must be an integer or the name of a field")?),
            };
            if let Some(number) = number {
                lengths.push(Length::Static(number.try_into().map_err(|_| "a length cannot be negative")?));
            }
            crate::metadata::check_nesting(lengths.len())?;
            self.expect("]")?;
        }
        Ok(lengths)
    }

    /// The type that `declarator` makes of `specifier`, which it may use up if it `is_last`.
    fn declared_type(&mut self, specifier: &mut Specifier, declarator: Declarator, is_last: bool) -> Parsed<FieldType> {
        let mut ty = match specifier {
            Specifier::Name(name) => self.lookup(&(name.clone() + &" *".repeat(declarator.pointers)))?,
            Specifier::Type(_) if declarator.pointers > 0 => return Err("a pointer type needs a `typealias`".into()),
            Specifier::Type(ty) if is_last => std::mem::replace(ty, FieldType::structure(Vec::new(), 1)),
            Specifier::Type(ty) => self.budget.copy(ty, self.depth)?,
        };
        if let (Kind::Integer(pointer), 1..) = (&mut ty.kind, declarator.pointers) {
            pointer.base = 16;
        }
        if !declarator.lengths.is_empty() {
            self.budget.charge(declarator.lengths.len())?;
            crate::metadata::check_nesting(self.depth + declarator.lengths.len() + ty.extent().1)?;
        }
        for length in declarator.lengths.into_iter().rev() {
            let is_character = ty.align == 8 && ty.integer().is_some_and(|i| i.character && i.size() == 8);
            ty = match is_character {
                true => FieldType { align: 8, kind: Kind::String { encoding: Encoding::Utf8, length: Some(length) } },
                false => FieldType::array(ty, length, 1),
            };
        }
        Ok(ty)
    }
}

fn location(path: &str) -> Location {
    let absolute = SCOPES.iter().find_map(|&(prefix, scope)| Some((Some(scope), path.strip_prefix(prefix)?)));
    let (origin, path) = absolute.unwrap_or((None, path));
    Location { origin, path: path.split('.').map(|name| Some(name.into())).collect() }
}

impl Members {
    fn add(&mut self, name: &str, mut ty: FieldType, bit_field: Option<i128>) -> Parsed<()> {
        match bit_field {
            Some(0) if name.is_empty() => {
                self.next_align = self.next_align.max(ty.align);
                self.offset = self.offset.map(|offset| offset.next_multiple_of(ty.align));
                return Ok(());
            }
            Some(size) => self.narrow(&mut ty, size)?,
            None => {}
        }
        ty.align = ty.align.max(std::mem::replace(&mut self.next_align, 1));
        let name = if name.is_empty() { &format!("unnamed_{}", self.list.len()) } else { name };
        let end =
            |(offset, bits): (u64, crate::metadata::Bits)| offset.next_multiple_of(ty.align) + u64::from(bits.size);
        self.offset = self.offset.zip(ty.bits()).map(end);
        let member = Member::new(name, ty);
        if !self.declared.insert(member.declared.clone()) {
            return Err(format!("there are two fields named `{name}`"));
        }
        self.list.push(member);
        Ok(())
    }

    /// Makes a GNU C bit field of `ty`: it follows the previous field directly, unless it would then cross a unit.
    fn narrow(&mut self, ty: &mut FieldType, size: i128) -> Parsed<()> {
        let Kind::Integer(crate::metadata::Integer { bits: Some(bits), .. }) = &mut ty.kind else {
            return Err("only an integer can be a bit field".into());
        };
        let unit = u64::from(bits.size);
        bits.size = (u32::try_from(size).ok().filter(|size| (1..=bits.size).contains(size)))
            .ok_or(format!("the size of this bit field must be 1 to {unit}"))?;
        self.align = self.align.max(ty.align);
        match self.offset {
            Some(offset) if offset % ty.align + u64::from(bits.size) <= unit => ty.align = 1,
            _ => self.offset = self.offset.or(Some(0)),
        }
        Ok(())
    }

    /// Takes the leading underscore off each name, unless that would make two the same.
    fn finish(mut self) -> (Vec<Member>, u64) {
        let mut shortest_first: Vec<_> = self.list.iter_mut().filter(|member| member.name.starts_with('_')).collect();
        shortest_first.sort_by_key(|member| member.name.len());
        for member in shortest_first {
            if member.name.len() > 1 && !self.declared.contains(&member.name[1..]) {
                self.declared.remove(&member.name);
                member.name = member.name[1..].into();
            }
        }
        self.list.shrink_to_fit();
        (self.list, self.align)
    }
}
