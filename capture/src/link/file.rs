//! Saved bytes, from a file or a pipe.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use derive_more::Display;

use super::{Arrival, Commands, Connection, Hangup, Nature, Source, unless_idle};

const READ_BYTES: usize = 120 << 10;
const PIPE: Nature = Nature { is_live: false, can_wait: false, datagrams: false, commands: Commands::Never };

/// A file or a named pipe with a link's bytes.
#[derive(Clone, Debug, Display)]
#[display("{}", _0.display())]
pub struct SavedFile(pub PathBuf);

impl Source for SavedFile {
    fn nature(&self) -> Nature {
        Nature { can_wait: self.0.is_file(), ..PIPE }
    }

    fn connect(&self, _: &Hangup) -> io::Result<Box<dyn Connection>> {
        Ok(Box::new(Saved(File::open(&self.0)?)))
    }
}

/// A link's bytes on this program's standard input.
#[derive(Clone, Copy, Debug, Display)]
#[display("standard input")]
pub struct StandardInput;

impl Source for StandardInput {
    fn nature(&self) -> Nature {
        PIPE
    }

    fn connect(&self, _: &Hangup) -> io::Result<Box<dyn Connection>> {
        Ok(Box::new(Saved(io::stdin())))
    }
}

struct Saved<R>(R);

impl<R: Read + Send> Connection for Saved<R> {
    fn exchange(&mut self, _: &[u8]) -> io::Result<Option<Arrival>> {
        let mut bytes = vec![0; READ_BYTES];
        Ok(unless_idle(self.0.read(&mut bytes))?.map(|count| {
            bytes.truncate(count);
            if count == 0 { Arrival::Ended } else { Arrival::Bytes { bytes, room: 0 } }
        }))
    }
}
