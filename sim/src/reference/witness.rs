//! Asks the decoder what only the core can choose in a compressed packet.
//!
//! Tokens cannot be compared an event at a time, since a run's comes after its events. So the decoder says how many
//! events there are and when, and the encoder then has to arrive at the same bits from the events that fired.

use tracefab_decoder::{Metadata, PacketDecoder, Trace};
use tracefab_schema::Layout;

/// Reads the packets of one compressed layout.
pub(super) struct Witness(Trace);

/// An event as the decoder read it.
pub(super) struct Seen {
    pub time: u64,
    pub name: String,
    /// One for each number in its contexts and fields.
    pub numbers: Vec<u64>,
}

impl Witness {
    /// `None` unless the layout is compressed.
    pub fn new(layout: &Layout) -> Option<Self> {
        layout.compression.as_ref()?;
        let metadata = Metadata::parse(tracefab_metadata_gen::tsdl(layout)).expect("our own metadata is valid");
        Some(Self(Trace::from_bytes(metadata, []).expect("there are no files to fail")))
    }

    /// Each event in `packet`.
    pub fn events(&self, packet: &[u8]) -> Result<Vec<Seen>, String> {
        let (mut events, mut damage) = (Vec::new(), None);
        let decoded = PacketDecoder::new(&self.0, "packet").decode(packet, |batch| {
            events.extend(batch.events().map(|it| Seen {
                time: it.cycles(),
                name: it.name().into(),
                numbers: it.words().to_vec(),
            }));
            damage = damage.take().or(batch.notices().find(|notice| notice.is_damage()).map(ToString::to_string));
        });
        decoded.map_err(|fault| fault.to_string())?;
        damage.map_or(Ok(events), Err)
    }
}
