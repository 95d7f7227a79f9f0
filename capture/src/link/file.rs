//! A file or a pipe.

use std::io::{self, Read};

use super::{Connection, Event, unless_idle};

const READ_BYTES: usize = 120 << 10;

pub(super) struct Saved<R>(pub R);

impl<R: Read + Send> Connection for Saved<R> {
    fn exchange(&mut self, _: &[u8]) -> io::Result<Option<Event>> {
        let mut bytes = vec![0; READ_BYTES];
        Ok(unless_idle(self.0.read(&mut bytes))?.map(|count| {
            bytes.truncate(count);
            if count == 0 { Event::Ended } else { Event::bytes(bytes, 0) }
        }))
    }
}
