//! Word streams with a ready/valid handshake, and the circuits that reshape them.
//!
//! Each that has registers takes one cycle, and reset drops the words in it.

use tracefab_schema::layout::bits_for;

use crate::rtl::{Block, Sig, any, concat, constant, high, low, one_hot_mux, ports};

ports! {
    /// A word moves in each cycle with `valid` and `ready`; until then the source holds it.
    #[derive(Copy)]
    #[expect(missing_docs, reason = "they would be comments on every stream in the Verilog")]
    pub struct Stream {
        pub data: Sig,
        pub valid: Sig,
        /// The last word of a packet.
        pub last: Sig,
        pub ready: Sig as back,
    }
}

impl Stream {
    /// Sends each word as parts of `width` bits, the lowest first, from registers. There is no gap inside a word.
    pub fn narrowed(self, b: Block, name: &str, width: u32) -> Stream {
        let parts = self.data.width() / width;
        let ready = b.forward(&format!("{name}_ready"), 1);
        let valid = b.state(&format!("{name}_valid"), 1, 0);
        let word = b.reg(&format!("{name}_word"), self.data.width());
        let advance = b.wire(&format!("{name}_advance"), ready | !valid);

        let (load, is_last_part) = if parts == 1 {
            (advance, high())
        } else {
            let part = b.reg(&format!("{name}_part"), bits_for(u64::from(parts - 1)));
            let spent = b.state(&format!("{name}_spent"), 1, 1).note("Empty, or at the last part of a word");
            part.when(advance, spent.mux(constant(0, part.width()), part.plus(1)));
            spent.when(advance, spent.mux(!self.valid, part.is(u64::from(parts - 2))));
            (b.wire(&format!("{name}_load"), advance & spent), spent)
        };
        let shifted = concat([word.above(width), self.data.above(self.data.width() - width)]);
        word.when(advance, is_last_part.mux(self.data, shifted));
        valid.when(load, self.valid);
        self.ready.drive(load);
        let ends_packet = b.hold(&format!("{name}_ends_packet"), load, self.last);
        Stream { data: word.bits(0..width), valid, last: ends_packet & is_last_part, ready }
    }

    /// The same words with every output, and the source's `ready`, straight from a register.
    pub fn isolated(self, b: Block) -> Stream {
        let ready = b.forward("ready", 1);
        let word = concat([self.data, self.last]);
        let valid = b.state("valid", 1, 0).note("`word` is on offer");
        let has_room = b.state("has_room", 1, 1).note("The spare register is empty");
        let spare = b.hold("spare", has_room, word).note("The word that arrived as the sink stalled");
        let advance = b.wire("advance", ready | !valid);

        valid.when(advance, self.valid | !has_room);
        has_room.otherwise(advance | (has_room & !self.valid));
        let out = b.hold("word", advance, has_room.mux(word, spare)).note("The data, and `last` above it");
        self.ready.drive(has_room);
        Stream { data: out.bits(0..self.data.width()), valid, last: out.msb(), ready }
    }

    /// Whole packets from each source in turn. The output is not registered.
    pub fn interleave(b: Block, sources: &[Stream]) -> Stream {
        if let [only] = sources {
            return *only;
        }
        let ready = b.forward("ready", 1);
        let turn = b.state_from("turn", high().resize(sources.len() as u32)).note("One bit for each source");
        let granted = b.state("granted", 1, 0).note("The source whose turn it is has begun a packet");
        let chosen = |pick: fn(&Stream) -> Sig| turn.each_bit().zip(sources.iter().map(pick));
        let offered = b.wire("offered", any(chosen(|source| source.valid).map(|(turn, valid)| turn & valid)));
        let last = b.wire("last", one_hot_mux(1, chosen(|source| source.last)));
        let data = b.wire("data", one_hot_mux(sources[0].data.width(), chosen(|source| source.data)));
        let passed = b.flag("passed", granted & offered & last & ready).note("A packet has just ended");

        granted.when(granted & offered & last & ready, low()).when(offered & !passed, high());
        turn.when(passed | (!granted & !offered), concat([turn.msb(), turn.bits(0..turn.width() - 1)]));
        chosen(|source| source.ready).for_each(|(turn, source_ready)| source_ready.drive(turn & granted & ready));
        Stream { data, valid: b.wire("valid", granted & offered), last, ready }
    }
}
