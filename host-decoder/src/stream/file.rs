//! Walks the packets of one file, and finds the next good one after damage.

use std::path::Path;
use std::sync::Arc;

use memchr::memmem;

use super::source::{Source, StreamFile, Wake};
use crate::plan::{Machine, Words};
use crate::{Error, Fault, Metadata, Notice, NoticeKind, PacketInfo};

/// A packet whose header has been read and checked.
pub(crate) struct RawPacket {
    pub source: Arc<Source>,
    pub path: Arc<Path>,
    pub offset: usize,
    /// Its bytes that are in the file.
    pub length: usize,
    /// Its number within the file, if known.
    pub index: Option<u64>,
    pub info: PacketInfo,
}

impl RawPacket {
    /// Whether the file ends before the packet does.
    pub fn is_cut_off(&self) -> bool {
        self.info.size_bits.is_some_and(|bits| bits / 8 > self.length as u64)
    }

    /// A notice about the packet's byte `offset`, with no time or stream yet.
    pub fn notice(&self, kind: NoticeKind, offset: usize) -> Notice {
        let (path, offset) = (self.path.clone(), (self.offset + offset) as u64);
        Notice { kind, begin: None, end: None, stream: None, path, offset, packet: self.index }
    }
}

pub(crate) struct FileWalk<'t> {
    metadata: &'t Metadata,
    machine: Machine,
    scratch: Words,
    pub(super) source: Arc<Source>,
    path: Arc<Path>,
    offset: usize,
    index: Option<u64>,
    /// The offset of the last good packet, and what it said.
    previous: Option<(usize, PacketInfo)>,
    /// Bytes that may still be checksummed in vain. False magic numbers must not make a search quadratic.
    patience: usize,
    wake: Wake,
    tolerant: bool,
}

impl<'t> FileWalk<'t> {
    pub fn over(metadata: &'t Metadata, file: &StreamFile, source: Arc<Source>) -> Self {
        Self {
            metadata,
            machine: Machine::new(&metadata.plan),
            scratch: Words::default(),
            patience: source.len().saturating_mul(16).max(1 << 28),
            source,
            path: file.path.clone(),
            offset: 0,
            index: Some(0),
            previous: None,
            wake: Wake::default(),
            tolerant: file.tolerant,
        }
    }

    /// Goes on at the packet that starts at `offset`.
    pub(super) fn jump(&mut self, offset: usize) {
        (self.offset, self.index, self.wake) = (offset, None, Wake::at(offset));
    }

    /// The next good packet. What had to be skipped to reach it, or the end of the file, goes to `report`.
    pub fn next(&mut self, mut report: impl FnMut(Notice)) -> Result<Option<RawPacket>, Error> {
        while self.offset < self.source.len() {
            let offset = self.offset;
            let fault = match self.check(offset) {
                Ok((info, length)) => return Ok(Some(self.accept(info, length))),
                Err(fault) if fault.is_refusal() => return Err(self.refuse(fault)),
                Err(fault) => fault,
            };
            let rest = self.source.len() - offset;
            if self.source[offset..].iter().all(|&byte| byte == 0) {
                report(self.skip(NoticeKind::TrailingZeros(rest as u64), self.source.len()));
                break;
            }
            let next = self.recover(fault);
            let fault = match (fault, self.header(offset), next) {
                // Without a CRC to wait for, the events before the cut are as good as any.
                (Fault::CutOff, Ok(info), None) if !self.metadata.plan.crc => {
                    return match info.refusal(self.metadata) {
                        Some(fault) => Err(self.refuse(fault)),
                        None => Ok(Some(self.accept(info, rest))),
                    };
                }
                (
                    Fault::CutOff,
                    Ok(PacketInfo { content_bits: Some(content), size_bits: Some(total), .. }),
                    Some(_),
                ) => Fault::Size { content, total },
                _ => fault,
            };
            let next = next.unwrap_or(self.source.len());
            report(self.skip(NoticeKind::Damage { fault, skipped: next.saturating_sub(offset) as u64 }, next));
        }
        Ok(None)
    }

    fn accept(&mut self, info: PacketInfo, length: usize) -> RawPacket {
        let (offset, index) = (self.offset, self.index);
        self.wake.advance(&self.source, offset);
        self.previous = Some((offset, info));
        self.offset += length;
        self.index = index.map(|index| index + 1);
        RawPacket { source: self.source.clone(), path: self.path.clone(), offset, length, index, info }
    }

    fn skip(&mut self, kind: NoticeKind, next: usize) -> Notice {
        let (path, offset, packet) = (self.path.clone(), self.offset as u64, self.index);
        self.offset = next;
        self.index = packet.map(|index| index + 1);
        Notice { kind, begin: None, end: None, stream: None, path, offset, packet }
    }

    fn refuse(&self, source: Fault) -> Error {
        Error::Refused { path: self.path.to_path_buf(), offset: self.offset as u64, source }
    }

    fn header(&mut self, offset: usize) -> Result<PacketInfo, Fault> {
        self.scratch.clear();
        let bytes = &self.source[offset..];
        let info = PacketInfo::read(self.metadata, &mut self.machine, bytes, &mut self.scratch, self.tolerant)?;
        // Another layout ID is for `verify` to refuse, once the CRC shows that it is not damage.
        let has_layout = self.metadata.plan.layout.is_some();
        let stream = |info: &PacketInfo| (info.stream_class, info.stream_id.filter(|_| !has_layout));
        match &self.previous {
            Some((_, previous)) if stream(previous) != stream(&info) => Err(Fault::OtherStream),
            _ => Ok(info),
        }
    }

    fn check(&mut self, offset: usize) -> Result<(PacketInfo, usize), Fault> {
        let info = self.header(offset)?;
        let length = (info.size_bits.unwrap_or(0) / 8) as usize;
        if length > self.patience && length <= self.source.len() - offset {
            return Err(Fault::Crc);
        }
        let verdict = info.verify(self.metadata, &self.source[offset..]);
        if verdict == Err(Fault::Crc) {
            self.patience = self.patience.saturating_sub(length);
        }
        Ok((info, verdict?))
    }

    /// Where to go on after `fault` at the current offset.
    fn recover(&mut self, fault: Fault) -> Option<usize> {
        let previous = self.previous.and_then(|(at, info)| Some((at, info.content_bits? / 8, info.size_bits? / 8)));
        let Some((at, content, size)) = previous else { return self.search(self.offset + 1).map(|(at, _)| at) };
        if self.metadata.plan.magic.is_none() {
            // All that is left to go by is that small tracers write packets of one size.
            let mut offsets = (self.offset..self.source.len()).step_by(size as usize).skip(1);
            return offsets.find(|&offset| self.header(offset).is_ok_and(|info| info.size_bits == Some(size * 8)));
        }
        // Without a CRC, the bad size may be that of the previous packet, whose padding then hides good ones.
        let trusted = self.metadata.plan.crc || fault == Fault::CutOff || at + size as usize != self.offset;
        self.search(if trusted { self.offset + 1 } else { at + content as usize }).map(|(at, _)| at)
    }

    /// The good packet that ends where the file does, unless that takes long to find.
    pub(super) fn last_packet(&mut self) -> Option<PacketInfo> {
        const TRIES: usize = 4;
        const LONGEST: usize = 4 << 20;
        let (magic, source) = (self.metadata.plan.magic?, self.source.clone());
        let first = source.len().saturating_sub(LONGEST);
        // Searching backwards is quick only for one byte.
        let offsets = memchr::memrchr_iter(magic[0], &source[first..]).map(|offset| first + offset);
        offsets.filter(|&offset| source[offset..].starts_with(&magic)).take(TRIES).find_map(|offset| {
            let (info, length) = self.check(offset).ok()?;
            (info.size_bits.is_some() && offset + length == source.len()).then_some(info)
        })
    }

    /// The first good packet that starts at or after `from`.
    pub(super) fn search(&mut self, from: usize) -> Option<(usize, Option<PacketInfo>)> {
        let (magic, source) = (self.metadata.plan.magic?, self.source.clone());
        let finder = memmem::Finder::new(&magic);
        let mut from = from;
        loop {
            let offset = from + finder.find(source.get(from..)?)?;
            match self.check(offset) {
                Ok((info, _)) => return Some((offset, Some(info))),
                Err(fault) if fault.is_refusal() => return Some((offset, None)),
                Err(_) => from = offset + 1,
            }
        }
    }
}
