//! A stream file that only ever grows by whole packets. The latest are still in memory, where they can be changed.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;

use super::mender::Mender;

pub(super) struct PacketFile {
    pub path: PathBuf,
    file: File,
    written: u64,
    batch: Vec<u8>,
    /// Where each packet of `batch` starts.
    starts: Vec<usize>,
}

impl PacketFile {
    pub fn create(path: PathBuf) -> io::Result<Self> {
        Ok(Self { file: File::create_new(&path)?, path, written: 0, batch: Vec::new(), starts: Vec::new() })
    }

    /// Its size once all is written.
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.written + self.batch.len() as u64
    }

    #[inline]
    pub fn unwritten_bytes(&self) -> usize {
        self.batch.len()
    }

    /// Adds a packet, and returns the copy.
    #[inline]
    pub fn push(&mut self, packet: &[u8]) -> &mut [u8] {
        let start = self.batch.len();
        self.starts.push(start);
        self.batch.extend_from_slice(packet);
        &mut self.batch[start..]
    }

    /// The last packet, unless it has been written.
    pub fn last(&mut self) -> Option<&mut [u8]> {
        Some(&mut self.batch[*self.starts.last()?..])
    }

    /// Takes back the last packet, unless it has been written.
    pub fn pop(&mut self) -> Option<Vec<u8>> {
        Some(self.batch.split_off(self.starts.pop()?))
    }

    /// Writes all but the last `held` packets.
    pub fn write(&mut self, held: usize, mender: &mut Option<Mender>) -> io::Result<()> {
        let count = self.starts.len().saturating_sub(held);
        let length = self.starts.get(count).copied().unwrap_or(self.batch.len());
        if length == 0 {
            return Ok(());
        }
        let end = self.written + length as u64;
        mender.iter_mut().for_each(|mender| mender.announce(&self.path, self.written..end));
        if let Err(error) = self.file.write_all(&self.batch[..length]) {
            self.keep_whole_packets();
            mender.iter_mut().for_each(|mender| mender.announce(&self.path, self.written..self.written));
            return Err(error);
        }
        self.written = end;
        self.batch.drain(..length);
        self.starts.drain(..count);
        self.starts.iter_mut().for_each(|start| *start -= length);
        Ok(())
    }

    /// After a write that failed part-way, as on a full disk.
    fn keep_whole_packets(&mut self) {
        let reached = self.file.metadata().map_or(self.written, |file| file.len());
        let starts = self.starts.drain(..).map(|start| self.written + start as u64);
        self.written = starts.take_while(|start| *start <= reached).last().unwrap_or(self.written);
        self.batch.clear();
        // The write's own error is the one to report.
        let _ = self.file.set_len(self.written).and_then(|()| self.file.seek(SeekFrom::End(0)));
    }
}
