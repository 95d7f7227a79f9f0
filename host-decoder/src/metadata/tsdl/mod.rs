//! TSDL, the metadata language of CTF 1.8.

mod declarations;
mod lexer;
mod parser;
mod roles;
mod scalars;

use std::collections::HashMap;

use lexer::Token;
use parser::{Block, Expression, Parsed, Parser};

use super::{ByteOrder, Clock, EnvValue, EventClass, StreamClass, TraceClass};
use crate::MetadataError;

const BYTE_ORDERS: [(&str, ByteOrder); 2] = [("le", ByteOrder::Little), ("be network", ByteOrder::Big)];
const MAX_CLOCKS: usize = 4096;

pub(super) fn parse(text: &[u8]) -> Result<TraceClass, MetadataError> {
    let mut parser = Parser::new();
    let parsed = parser.read_ahead(text).and_then(|()| parser.read_all(text));
    let mut blocks = parsed.map_err(|problem| match is_draft(text) {
        true => MetadataError::Draft("the CTF 1.6 proposal"),
        false => MetadataError::Text { line: parser.line, problem },
    })?;
    let mut trace = parser.trace;
    if !blocks.has_trace {
        return Err(match is_draft(text) {
            true => MetadataError::Draft("the CTF 1.6 proposal"),
            false => MetadataError::Inconsistent("there is no `trace` block; is the metadata complete?".into()),
        });
    }
    if trace.streams.is_empty() {
        let id = blocks.events.first().and_then(|event| event.stream_id).unwrap_or(0);
        trace.streams.push(StreamClass { id, ..Default::default() });
    }
    if blocks.has_unnumbered_stream && trace.streams.len() > 1 {
        return Err(MetadataError::Inconsistent("there are several streams, so each needs an `id`".into()));
    }
    blocks.add_events(&mut trace.streams)?;
    roles::assign(&mut trace).map_err(MetadataError::Inconsistent)?;
    Ok(trace)
}

/// Whether text that is not TSDL has the marks of the 1.6 proposal.
fn is_draft(text: &[u8]) -> bool {
    let squeezed: Vec<u8> = text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let has = |mark: &str| memchr::memmem::find(&squeezed, mark.as_bytes()).is_some();
    squeezed.starts_with(b"/*CTF1.6")
        || ["word_size=", "header_type=", "context_type=", "major=1;minor=6;"].map(has).contains(&true)
}

struct PendingEvent {
    class: EventClass,
    stream_id: Option<u64>,
    line: usize,
}

/// What must wait for the end of the text.
#[derive(Default)]
struct Blocks {
    has_trace: bool,
    has_unnumbered_stream: bool,
    events: Vec<PendingEvent>,
}

impl Blocks {
    fn add_events(&mut self, streams: &mut [StreamClass]) -> Result<(), MetadataError> {
        let by_id: HashMap<_, _> = streams.iter().enumerate().map(|(index, stream)| (stream.id, index)).collect();
        for PendingEvent { class, stream_id, line } in self.events.drain(..) {
            let index = match stream_id {
                None if streams.len() == 1 => Ok(&0),
                None => Err("there are several streams, so this event needs a `stream_id`".into()),
                Some(id) => by_id.get(&id).ok_or_else(|| format!("there is no stream with the ID {id}")),
            };
            streams[*index.map_err(|problem| MetadataError::Text { line, problem })?].events.push(class);
        }
        Ok(())
    }
}

impl<'a> Parser<'a> {
    /// Reads what types depend on wherever it is declared: the byte order, the clocks and the environment.
    fn read_ahead(&mut self, text: &'a [u8]) -> Parsed<()> {
        self.start(text)?;
        let (mut depth, mut in_trace) = (0usize, false);
        loop {
            match self.advance()? {
                Token::End => return Ok(()),
                Token::Symbol("{") => depth += 1,
                Token::Symbol("}") => depth = depth.saturating_sub(1),
                Token::Word("env") if depth == 0 && self.is("{") => self.env()?,
                Token::Word("clock") if depth == 0 && self.is("{") => self.clock()?,
                Token::Word(word) if depth == 0 => in_trace = word == "trace",
                Token::Word("byte_order") if depth == 1 && in_trace && self.eat("=")? => {
                    let is_big = self.expression()?.text().is_some_and(|order| order != "le");
                    self.native = if is_big { ByteOrder::Big } else { ByteOrder::Little };
                }
                _ => {}
            }
        }
    }

    fn read_all(&mut self, text: &'a [u8]) -> Parsed<Blocks> {
        self.start(text)?;
        let mut blocks = Blocks::default();
        loop {
            match self.token {
                Token::End => return Ok(blocks),
                Token::Symbol(";") => _ = self.advance()?,
                Token::Word(keyword @ ("trace" | "stream" | "event" | "env" | "clock" | "callsite")) => {
                    self.advance()?;
                    self.budget.charge(1)?;
                    match keyword {
                        "trace" if blocks.has_trace => return Err("there are two `trace` blocks".into()),
                        "trace" => blocks.has_trace = self.trace_block().map(|()| true)?,
                        "stream" => blocks.has_unnumbered_stream |= !self.stream()?,
                        "event" => blocks.events.push(self.event()?),
                        _ => _ = self.block("env")?,
                    }
                    self.expect(";")?;
                }
                _ => self.declaration(None)?,
            }
        }
    }

    fn env(&mut self) -> Parsed<()> {
        for (name, value) in self.block("env")?.entries {
            let value = match value {
                Expression::Integer(number) => EnvValue::Integer(number),
                other => EnvValue::String(other.text().ok_or(format!("`{name}` must be an integer or a string"))?),
            };
            self.trace.env.insert(name, value);
        }
        Ok(())
    }

    fn clock(&mut self) -> Parsed<()> {
        let mut block = self.block("clock")?;
        let name = block.require("name", Block::text)?;
        let frequency = block.unsigned("freq")?.unwrap_or(1_000_000_000);
        let (seconds, cycles) = (block.signed("offset_s")?.unwrap_or(0), block.signed("offset")?.unwrap_or(0));
        let mut clock = Clock::new(name, frequency, seconds, cycles)?;
        clock.description = block.text("description")?;
        clock.unix_epoch = block.boolean("absolute")?.unwrap_or(false);
        block.uuid("uuid")?;
        block.unsigned("precision")?;
        match self.trace.clocks.iter().find(|other| other.name == clock.name) {
            Some(other) if *other != clock => return Err(format!("two clocks are named `{}`", clock.name)),
            Some(_) => {}
            None if self.trace.clocks.len() == MAX_CLOCKS => return Err(format!("there are over {MAX_CLOCKS} clocks")),
            None => self.trace.clocks.push(clock),
        }
        Ok(())
    }

    fn trace_block(&mut self) -> Parsed<()> {
        let mut block = self.block("trace")?;
        let version = (block.require("major", Block::unsigned)?, block.require("minor", Block::unsigned)?);
        // Some tracers write the patch level of 1.8.3 there.
        self.trace.odd_minor_version = Some(version.1).filter(|minor| version.0 == 1 && (1..=3).contains(minor));
        if version != (1, 8) && self.trace.odd_minor_version.is_none() {
            return Err(format!("the trace's version is {}.{}; only TSDL 1.8 can be read", version.0, version.1));
        }
        block.require("byte_order", |block, name| block.choice(name, &BYTE_ORDERS))?;
        self.trace.uuid = block.uuid("uuid")?;
        self.trace.identity.uid = self.trace.uuid.map(|uuid| {
            let digits = format!("{:032x}", u128::from_be_bytes(uuid));
            [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-")
        });
        self.trace.packet_header = block.structure("packet.header")?;
        Ok(())
    }

    /// Returns whether the stream has an `id`.
    fn stream(&mut self) -> Parsed<bool> {
        let mut block = self.block("stream")?;
        let id = block.unsigned("id")?;
        self.trace.streams.push(StreamClass {
            id: id.unwrap_or(0),
            packet_context: block.structure("packet.context")?,
            event_header: block.structure("event.header")?,
            common_context: block.structure("event.context")?,
            ..Default::default()
        });
        Ok(id.is_some())
    }

    fn event(&mut self) -> Parsed<PendingEvent> {
        let line = self.line;
        let mut block = self.block("event")?;
        let log_level = block.signed("loglevel")?.map(i64::try_from).transpose();
        let class = EventClass {
            id: block.unsigned("id")?.unwrap_or(0),
            name: Some(block.require("name", Block::text)?),
            log_level: log_level.map_err(|_| "`loglevel` does not fit in 64 bits")?,
            emf_uri: block.text("model.emf.uri")?,
            specific_context: block.structure("context")?,
            payload: block.structure("fields")?,
            attributes: None,
        };
        Ok(PendingEvent { class, stream_id: block.unsigned("stream_id")?, line })
    }
}
