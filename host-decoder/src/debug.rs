//! `Debug` for the public types that refer to a whole trace, which would be too much to show.

use std::fmt::{Debug, Formatter, Result};

use crate::{Batch, Class, Event, Group, Packet, PacketDecoder, Reader, Segment, Stream, Trace};

/// Shows a type with these values only.
macro_rules! show {
    ($($name:ident $(<$life:lifetime>)?, |$it:pat_param| { $($field:ident: $value:expr),* })*) => {$(
        impl Debug for $name$(<$life>)? {
            fn fmt(&self, f: &mut Formatter<'_>) -> Result {
                let $it = self;
                f.debug_struct(stringify!($name))$(.field(stringify!($field), &$value))*.finish_non_exhaustive()
            }
        }
    )*};
}

show! {
    Trace, |it| { segments: it.segments(), streams: it.streams(), window: it.window() }
    Segment, |it| { path: it.path }
    Stream, |it| { id: it.id(), paths: Vec::from_iter(it.paths()) }
    Class, |it| { name: it.name(), id: it.event().id }
    Batch<'_>, |it| { events: it.events().len(), notices: it.notices().len() }
    Group<'_>, |it| { class_index: it.class_index(), events: it.events().len() }
    Event<'_>, |it| { name: it.name(), cycles: it.cycles(), words: it.words() }
    Packet<'_>, |it| { stream_index: it.stream_index(), offset: it.offset(), info: it.info() }
    Reader<'_>, |_| {}
    PacketDecoder<'_>, |_| {}
}
