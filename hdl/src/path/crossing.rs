//! Everything but rows that passes between a further clock domain and the main one.

use super::admission::Admission;
use super::closer::Closer;
use super::lane::Lane;
use super::queue::{self, Reader};
use crate::parts::counter::ACCUMULATOR_SETTLES;
use crate::parts::gray;
use crate::parts::tree::Stages;
use crate::rtl::{Block, Clock, Sig, any, high, low};

/// Stages of the synchroniser for the time and of the one for the reset, which the sampler must match.
pub const STAGES: u32 = 2;
/// The main domain may fall this many bits' worth of trigger hits behind.
const HIT_COUNT_BITS: u32 = 6;

/// How a loss passes between the admission and the packer.
pub struct Loss {
    /// For the packer's side.
    pub dropping: Sig,
    pub discarded: Sig,
    pub count_is_steady: Sig,
    /// For the admission's side.
    pub resume: Sig,
    /// The admission's count has been copied.
    pub set_aside: Sig,
}

pub struct Crossing {
    /// The same module on the domain's clock and on the main one.
    local: Block,
    main: Block,
    /// The main reset, seen from the domain.
    reset: Sig,
    ready: Sig,
}

impl Crossing {
    /// The domain's own reset only silences its probes; everything here follows the main `rst`.
    pub fn new(lane: &Lane, local: Clock, main: Clock, rst: Sig) -> Self {
        let about = "Carries the main reset, the time and the settings into this domain, and its losses and triggers out. \
                     The reset is applied at once and released in step, so the domain's clock may stop at any time.";
        // What the domain samples must restart as its reset rises, a cycle before the release can begin.
        let early = main.with_reset(rst | main.reset.expect("the data path has a reset"));
        let main = lane.block("crossing", early, about);
        let reset = main.clocked(local).bridge_reset("main_reset", main.flop("main_reset_source", rst));
        let stretched = main.forward("reset", 1);
        Self {
            local: main.clocked(local.with_reset(stretched)),
            main,
            reset,
            ready: queue::has_left_reset(main, reset),
        }
    }

    /// The domain's clock, with a reset that [`Crossing::stretch_reset`] defines.
    pub fn clock(&self) -> Clock {
        self.local.clock
    }

    pub fn stretch_reset(&self, sampler_stages: u32) {
        let later = (0..sampler_stages - STAGES).scan(self.reset, |reset, stage| {
            *reset = self.local.flop(&format!("main_reset_d{}", stage + 1), *reset);
            Some(*reset)
        });
        self.local.clock.reset.expect("it was made with one").drive(self.reset | any(later));
    }

    pub fn reader(&self) -> Reader {
        Reader { clock: self.main.clock, writer_ready: self.ready }
    }

    /// The main count, in Gray code, at the edge that the sampler delivers after `sampler_stages`.
    pub fn time(&self, gray_time: Sig, sampler_stages: u32) -> Sig {
        Stages::flowing(self.local).delay("time", self.local.synchronize("time", gray_time), sampler_stages - STAGES)
    }

    /// A setting, which changes rarely. It reads as `idle` until the synchroniser has been filled.
    pub fn setting(&self, name: &str, value: Sig, idle: Sig) -> Sig {
        if value.is_constant() { value } else { self.reset.mux(idle, self.local.synchronize(name, value)) }
    }

    /// `value` from a register of the main domain, as a synchroniser needs it.
    pub fn registered(&self, name: &str, value: Sig) -> Sig {
        self.main.flop(&format!("{name}_source"), value)
    }

    /// `value` as it was at the domain's previous edge.
    pub fn remembered(&self, name: &str, value: Sig) -> Sig {
        self.local.flop(name, value)
    }

    /// A pulse in the main domain as one in this domain.
    pub fn pulse(&self, name: &str, pulse: Sig) -> Sig {
        if pulse.is_constant() {
            return pulse;
        }
        let toggle = self.main.state(&format!("{name}_toggle"), 1, 0);
        let seen = self.local.synchronize(&format!("{name}_seen"), toggle.when(pulse, !toggle));
        (seen ^ self.local.flag(&format!("{name}_done"), seen)) & !self.reset
    }

    /// A pulse in the main domain for each `hit` in this one.
    pub fn hits(&self, hit: Sig) -> Sig {
        if hit.is_constant() {
            return hit;
        }
        let count = |b: Block, name: &str, step: Sig| {
            let (binary, coded) =
                (b.state(name, HIT_COUNT_BITS, 0), b.state(&format!("{name}_gray"), HIT_COUNT_BITS, 0));
            let next = b.wire(&format!("{name}_next"), binary.plus(1));
            binary.when(step, next);
            coded.when(step, gray::encode(next))
        };
        let behind = self.main.forward("hits_waiting", 1);
        let made = self.main.synchronize("hits_seen", count(self.local, "hits", hit));
        behind.drive(self.ready & !made.equals(count(self.main, "hits_passed", behind)));
        self.main.flag("hit", behind)
    }

    /// The four-phase handshake that ends a loss: the main domain asks this one to resume, which answers once it has
    /// put its count aside.
    pub fn loss(&self, admission: &Admission, closer: &Closer) -> Loss {
        let (request, answer) = (self.main.state("resume_request", 1, 0), self.local.state("resume_answer", 1, 0));
        let answered = self.main.synchronize("resume_answer_seen", answer);
        request.when(!closer.in_loss, low()).when(!closer.closing & !answered, high());

        let requested = self.local.synchronize("resume_request_seen", request);

        let wait = admission.count_stages + ACCUMULATOR_SETTLES;
        let settled = Stages::flowing(self.local).delay_flag("resumed", admission.resuming, wait);
        answer.when(settled, high()).when(!requested, low());
        let dropping = self.main.synchronize("dropping_seen", admission.dropping) & self.ready;
        Loss {
            // It must not overtake the rows that were pushed before it.
            dropping: Stages::flowing(self.main).delay_flag("dropping_seen", dropping, 2),
            resume: requested & !answer,
            discarded: self.local.hold("discarded", settled, admission.discarded),
            count_is_steady: !closer.in_loss | (request & answered),
            set_aside: settled,
        }
    }
}
