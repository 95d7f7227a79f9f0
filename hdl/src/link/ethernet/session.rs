//! Decides what each frame gets in answer, and which host the trace goes to.
//!
//! The first request from any allowed host is answered with a token. Only a request that repeats the token, from the
//! same addresses and port, opens the session.

use tracefab_schema::link::Endpoint;

use super::frame::{IP_SOURCE, SOURCE_MAC, TOKEN, UDP_SOURCE};
use super::frame_memory::Store;
use super::parser::{Byte, Verdict};
use crate::rtl::{Block, Clock, Design, Sig, concat, constant, high, low, ports, zeros};

const ABOUT: &str = "Offers a token to the first host that asks, opens the session when that host repeats it, and \
closes it when the host leaves or goes quiet. One ARP request or ping can wait for its answer. Reset ends the session.";

/// Taps of the shift register that tokens come from: x^31 + x^28 + 1.
const NOISE_TAPS: (u32, u32) = (31, 28);

ports! {
    /// The transmitter's news, each high for a cycle.
    #[derive(Copy)]
    pub struct Progress {
        /// It begins an offer
        pub offers: Sig,
        /// It has sent the waiting answer
        pub answered: Sig,
    }

    pub struct Inputs {
        pub byte: Byte,
        pub verdict: Verdict,
        pub progress: Progress,
    }

    /// What there is to send.
    #[derive(Copy)]
    pub struct Work {
        /// A frame in the spare bank waits for its answer; without either flag below, that the core is busy
        pub has_answer: Sig,
        pub answer_is_arp: Sig,
        pub answer_is_ping: Sig,
        /// That of the IP packet
        pub ping_length: Sig,
        /// The host waits for its token
        pub has_offer: Sig,
        /// The host has shown that it hears us
        pub is_open: Sig,
        /// The bank that has the host's first request
        pub host_bank: Sig,
    }

    #[derive(Copy)]
    pub struct Outputs {
        pub work: Work,
        pub store: Store,
        /// High for a cycle: the frame had commands from the host
        pub obeys: Sig,
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Free,
    Offered,
    Open,
}

pub fn build(design: &Design, clock: Clock, endpoint: Endpoint, inputs: Inputs) -> Outputs {
    design.module("ethernet_session", clock, ABOUT, inputs, |b, Inputs { byte, verdict, progress }| {
        use State::*;
        let state = b.one_hot_machine("state", &[Free, Offered, Open]);
        let has_answer = b.state("work_has_answer", 1, 0);
        let found_free = b.hold("found_free", byte.is_between, state.is(Free)).note("As the frame began");
        let is_stored = b.hold("is_stored", byte.is_between, !has_answer).note("The frame goes into the spare bank");
        let kept = b.wire("kept", (found_free & byte.in_token).mux(noise(b), byte.data));
        let sender = compare_with_host(b, byte, found_free, kept);

        // The flags above change with the next frame's start, a cycle after the verdict.
        let is_known = b.wire("is_known", verdict.is_request & !found_free & !state.is(Free) & sender.is_host);
        let is_proven = b.wire("is_proven", is_known & sender.has_port & sender.has_token);
        let asks = b.wire("asks", verdict.is_request & !verdict.leaves);
        let is_new = b.wire("is_new", asks & found_free & is_stored);
        let is_quiet = quiet_timer(b, endpoint, state.is(Free) | is_proven);
        let ends = b.wire("ends", is_quiet | (is_proven & verdict.leaves));
        state.go(Free, is_new, Offered).go(Offered, ends, Free).go(Offered, is_proven, Open).go(Open, ends, Free);

        let host_bank = b.state("work_host_bank", 1, 0);
        host_bank.when(is_new, !host_bank);
        let has_offer = b.state("work_has_offer", 1, 0);
        has_offer.when(is_new | (asks & is_known & sender.has_port & !sender.has_token), high());
        has_offer.when(progress.offers | state.is(Free), low());
        let is_second = asks & is_known & !sender.has_port;
        has_answer
            .when(is_stored & (verdict.is_arp | verdict.is_ping | is_second), high())
            .when(progress.answered, low());
        let hold = |name: &str, value| b.hold(&format!("work_{name}"), !has_answer, value);
        let work = Work {
            has_answer,
            answer_is_arp: hold("answer_is_arp", verdict.is_arp),
            answer_is_ping: hold("answer_is_ping", verdict.is_ping),
            ping_length: hold("ping_length", verdict.length),
            has_offer,
            is_open: state.is(Open),
            host_bank,
        };
        let store = Store { valid: byte.valid & is_stored, bank: !host_bank, place: byte.place, data: kept };
        Outputs { work, store, obeys: b.flag("obeys", is_proven & verdict.has_commands) }
    })
}

/// Which parts of the frame's sender equal those of the host.
struct Sender {
    is_host: Sig,
    has_port: Sig,
    has_token: Sig,
}

/// While the core is free, each frame's sender is kept as the host.
fn compare_with_host(b: Block, byte: Byte, found_free: Sig, kept: Sig) -> Sender {
    let (addresses, port) = (SOURCE_MAC.len() + IP_SOURCE.len(), UDP_SOURCE.len());
    let memory = b.memory("host", 8, (addresses + port + TOKEN.len()) as u32);
    let index = b.reg("host_index", memory.address_bits()).note("Through the MAC and IP addresses, port and token");
    index.when(byte.is_between, zeros(index.width())).when(byte.identifies, index.stepped(high()));
    b.write(memory, byte.identifies & found_free, index, kept);

    let expected = b.read(memory, "host_byte", high(), index);
    let is_compared = b.flop("is_compared", byte.identifies & !found_free);
    let differs = b.wire("differs", is_compared & !expected.equals(b.flop("sender_byte", byte.data)));
    let in_port = b.flop("from_port", index.at_least(addresses as u64));
    let in_token = b.flop("in_token", byte.in_token);
    let same = |name: &str, applies: Sig| b.reg(name, 1).when(byte.is_between, high()).when(differs & applies, low());
    Sender {
        is_host: same("is_host", !in_port),
        has_port: same("has_port", !in_token),
        has_token: same("has_token", in_token),
    }
}

/// A fresh byte in every cycle. A token is as hard to guess as the cycle in which it was asked for.
fn noise(b: Block) -> Sig {
    let (length, tap) = NOISE_TAPS;
    let noise = b.state_from("noise", constant(0x2545_F491, length)).note("Where tokens come from");
    noise.otherwise(concat([noise.bits(length - 8..length) ^ noise.bits(tap - 8..tap), noise.bits(0..length - 8)]));
    noise.bits(0..8)
}

/// High once `restarts` has been low for the endpoint's timeout.
fn quiet_timer(b: Block, endpoint: Endpoint, restarts: Sig) -> Sig {
    let quiet = b.reg("quiet_cycles", endpoint.timeout_cycles().ilog2() + 1).note("Since the host was last heard");
    let restarts = b.flop("was_heard", restarts);
    quiet.when(restarts, zeros(quiet.width())).otherwise(quiet.plus(1)).msb() & !restarts
}
