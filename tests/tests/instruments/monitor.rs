//! The protocol monitor names each planted fault in its cycle, and nothing on a clean bus.

use crate::axi::{CHANNELS, IDS, Traffic, is_taken, is_waiting};
use crate::run::{Core, Cycle, Reading};

const STALL_LIMIT: usize = 300;

fn core(tap: &str) -> Core {
    let top = "name = 'watched'\nclock = '100 MHz'\nflush = '2 us'\nlink.width = 128\nburst = 4096\nbuffer = '64 KiB'";
    Core::new(&format!("{top}\n[taps.m]\n{tap}\nmonitor = true\nstall_limit = {STALL_LIMIT}"))
}

fn axi4() -> Core {
    core("bus = 'axi4'\nid_width = 2\naddress_width = 16\noutstanding = 8")
}

fn traffic(seed: u64) -> Vec<Cycle> {
    Traffic { seed, bursts: 60, most_beats: [1, 4, 16][seed as usize % 3], ids: IDS, most_open: 8 }.waveform()
}

fn faults(reading: &Reading) -> Vec<(&str, usize)> {
    assert_eq!(reading.discarded, 0);
    let named = reading.events.iter().map(|event| Some((event.name.strip_prefix("m_fault_")?, event.cycle as usize)));
    named.flatten().collect()
}

/// Breaks clean traffic with `plant` at a random cycle where that succeeds. The first fault must be `rule`, then.
#[track_caller]
fn assert_named(core: &Core, seed: u64, rule: &str, plant: impl Fn(&mut [Cycle], usize) -> Option<usize>) {
    let planted = (seed..).step_by(3).take(20).find_map(|seed| {
        let mut cycles = traffic(seed);
        let mut places: Vec<_> = (1..cycles.len()).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut places);
        places.into_iter().find_map(|at| plant(&mut cycles, at)).map(|at| (cycles, at))
    });
    let (cycles, at) = planted.unwrap_or_else(|| panic!("no place for {rule}"));
    let reading = core.run(at as u64, "m_", &cycles);
    let first: Vec<_> = faults(&reading).into_iter().filter(|(_, cycle)| *cycle <= at).collect();
    assert_eq!(first, [(rule, at)]);
}

/// The cycles in which each burst's address, and its last beat of data, are taken.
fn writes(cycles: &[Cycle]) -> Vec<(usize, usize)> {
    let when = |is_it: fn(&Cycle) -> bool| (0..cycles.len()).filter(move |at| is_it(&cycles[*at]));
    when(|cycle| is_taken(cycle, "aw")).zip(when(|cycle| is_taken(cycle, "w") && cycle.has("wlast"))).collect()
}

/// A transfer that is taken as it is offered, so that changing it breaks no other rule.
fn is_prompt(cycles: &[Cycle], at: usize, channel: &str) -> bool {
    is_taken(&cycles[at], channel) && !is_waiting(&cycles[at - 1], channel)
}

#[test]
fn a_clean_bus_names_no_fault() {
    let core = axi4();
    for seed in 0..12 {
        let cycles = traffic(seed);
        let reading = core.run(seed, "m_", &cycles);
        assert_eq!(faults(&reading), [], "seed {seed}");
        assert_eq!(reading.named("m_b").count(), 60);
    }
}

#[test]
fn each_channels_handshake_is_checked() {
    let core = axi4();
    for (seed, channel) in (0..).zip(CHANNELS) {
        assert_named(&core, seed, &format!("{channel}_valid_dropped"), |cycles, at| {
            is_waiting(&cycles[at - 1], channel).then(|| cycles[at].set(&format!("{channel}valid"), 0)).map(|_| at)
        });
        let port = ["awaddr", "wdata", "bresp", "arsize", "rdata"][seed as usize];
        assert_named(&core, seed, &format!("{channel}_payload_changed"), |cycles, at| {
            let value = cycles[at].get(port) ^ 1;
            is_waiting(&cycles[at - 1], channel).then(|| cycles[at].set(port, value)).map(|_| at)
        });
    }
}

#[test]
fn a_stall_is_named_once_in_the_first_cycle_past_the_limit() {
    let core = axi4();
    let mut waiting = Cycle::default();
    waiting.set("arvalid", 1);
    let stall = |cycles| [vec![waiting.clone(); cycles], vec![waiting.clone().set("arready", 1).clone()]].concat();
    let cycles = [stall(STALL_LIMIT), stall(STALL_LIMIT + 1), stall(3 * STALL_LIMIT)].concat();
    let expected = [("ar_stalled", 2 * STALL_LIMIT + 1), ("ar_stalled", 3 * STALL_LIMIT + 3)];
    assert_eq!(faults(&core.run(1, "m_", &cycles)), expected);
}

#[test]
fn a_reads_last_beat_is_checked() {
    let core = axi4();
    for seed in [1, 2, 4, 5] {
        for (rule, was_last) in [("r_wrong_last", false), ("r_missing_last", true)] {
            assert_named(&core, seed, rule, |cycles, at| {
                let is_place = is_prompt(cycles, at, "r") && cycles[at].has("rlast") == was_last;
                is_place.then(|| cycles[at].set("rlast", (!was_last).into())).map(|_| at)
            });
        }
    }
}

#[test]
fn a_writes_length_is_checked_whichever_comes_first() {
    let core = axi4();
    for (seed, data_leads) in [(1, false), (2, false), (4, true), (5, true), (7, true), (8, false)] {
        // A fixed burst may have any length at any address.
        let set_length = |cycles: &mut [Cycle], at: usize, step: i64| {
            let (_, last_beat) = writes(cycles).into_iter().find(|(address, _)| *address == at)?;
            let length = cycles[at].get("awlen").checked_add_signed(step)?;
            let beat_before = (0..last_beat).rfind(|beat| is_taken(&cycles[*beat], "w"))?;
            let shows_at = if data_leads {
                at
            } else if step > 0 {
                last_beat
            } else {
                beat_before
            };
            let is_place = is_prompt(cycles, at, "aw") && if data_leads { last_beat < at } else { at <= shows_at };
            is_place.then(|| cycles[at].set("awlen", length).set("awburst", 0)).map(|_| shows_at)
        };
        assert_named(&core, seed, "w_wrong_last", |cycles, at| set_length(cycles, at, 1));
        assert_named(&core, seed, "w_missing_last", |cycles, at| set_length(cycles, at, -1));
    }
}

#[test]
fn a_burst_that_leaves_its_page_by_a_byte_is_named() {
    let core = axi4();
    for (seed, channel) in [(1, "aw"), (2, "ar")] {
        assert_named(&core, seed, &format!("{channel}_crosses_4k"), |cycles, at| {
            let [length, size, burst] =
                ["len", "size", "burst"].map(|field| cycles[at].get(&format!("{channel}{field}")));
            let is_place = is_prompt(cycles, at, channel) && burst == 1 && length > 0;
            is_place.then(|| cycles[at].set(&format!("{channel}addr"), 4096 - (length << size))).map(|_| at)
        });
    }
}

/// Each entry is the ports that are high in a cycle.
fn levels(cycles: &[&str]) -> Vec<Cycle> {
    let cycle =
        |ports: &&str| ports.split_whitespace().fold(Cycle::default(), |mut cycle, port| cycle.set(port, 1).clone());
    cycles.iter().map(cycle).collect()
}

#[test]
fn a_response_needs_its_request_in_an_earlier_cycle() {
    let (ar, r) = ("arvalid arready", "rvalid rready rlast");
    let (aw, w, b) = ("awvalid awready", "wvalid wready wlast", "bvalid bready");
    for core in [axi4(), core("bus = 'axi4'"), core("bus = 'axi4-lite'")] {
        let assert_faults = |cycles: &[&str], expected: &[(&str, usize)]| {
            assert_eq!(faults(&core.run(1, "m_", &levels(cycles))), expected, "{cycles:?}");
        };
        assert_faults(&[ar, r, w, aw, b], &[]);
        assert_faults(&[ar, r, r], &[("r_no_request", 2)]);
        assert_faults(&[&format!("{ar} {r}")], &[("r_no_request", 0)]);
        assert_faults(&[aw, b], &[("b_no_request", 1)]);
        assert_faults(&[w, b], &[("b_no_request", 1)]);
        assert_faults(&[aw, &format!("{w} {b}")], &[("b_no_request", 1)]);
    }
    let other_ids = levels(&[ar, &format!("{r} rid"), &format!("{aw} {w}"), &format!("{b} bid")]);
    assert_eq!(faults(&axi4().run(1, "m_", &other_ids)), [("r_no_request", 1), ("b_no_request", 3)]);
}

#[test]
fn more_bursts_than_it_can_follow_are_named_and_cause_no_other_fault() {
    let core = axi4();
    for seed in 0..6 {
        let cycles = Traffic { seed, bursts: 150, most_beats: 4, ids: IDS, most_open: 24 }.waveform();
        let reading = core.run(seed, "m_", &cycles);
        let faults = faults(&reading);
        assert!(!faults.is_empty() && faults.iter().all(|(rule, _)| rule.ends_with("too_many_open")), "{faults:?}");
    }
}

#[test]
fn a_stream_and_an_apb_access_must_hold() {
    let stream = levels(&["tvalid", "tvalid tdata", "", "tvalid", "tvalid tready", "tdata"]);
    let expected = [("beat_payload_changed", 1), ("beat_valid_dropped", 2)];
    assert_eq!(faults(&core("bus = 'axi4-stream'\ndata_width = 512").run(1, "m_", &stream)), expected);

    let access = "psel penable";
    let apb = levels(&["psel", access, &format!("{access} prdata"), &format!("{access} paddr"), ""]);
    let expected = [("read_payload_changed", 3), ("read_valid_dropped", 4)];
    assert_eq!(faults(&core("bus = 'apb'").run(1, "m_", &apb)), expected);
}

#[test]
fn an_apb_transfer_has_one_cycle_of_setup() {
    let (core, done) = (core("bus = 'apb'"), "psel penable pready");
    for (cycles, expected) in [
        (&["psel pready", done, "psel", "psel penable", done, "penable"][..], &[][..]),
        (&[done], &[("read_no_setup", 0)]),
        (&["psel", done, done], &[("read_no_setup", 2)]),
        (&["psel", "psel", done], &[("read_no_access", 1)]),
        (&["psel pwrite", ""], &[("write_valid_dropped", 1)]),
        (&["psel pwrite", "psel penable pready pwrite pwdata"], &[("write_payload_changed", 1)]),
    ] {
        assert_eq!(faults(&core.run(1, "m_", &levels(cycles))), expected, "{cycles:?}");
    }
}

/// Cycles of AHB-Lite, each a transfer's type and address, and any of `wait`, `error`, `write`, `data` and a size.
fn ahb(cycles: &str) -> Vec<Cycle> {
    let cycle = |text: &str| {
        let mut cycle = Cycle::default();
        cycle.set("hready", 1).set("hsize", 2).set("hsel", 1);
        for word in text.split_whitespace() {
            match (["idle", "busy", "nonseq", "seq"].iter().position(|kind| *kind == word), word) {
                (Some(kind), _) => cycle.set("htrans", kind as u64),
                (_, "wait") => cycle.set("hready", 0),
                (_, "error") => cycle.set("hresp", 1),
                (_, "write") => cycle.set("hwrite", 1),
                (_, "data") => cycle.set("hwdata", 1),
                (_, "other") => cycle.set("hsel", 0),
                (_, "byte") => cycle.set("hsize", 0),
                (_, "double") => cycle.set("hsize", 3),
                (_, address) => cycle.set("haddr", address.parse().unwrap()),
            };
        }
        cycle
    };
    cycles.split(',').chain(["idle"]).map(cycle).collect()
}

#[test]
fn each_rule_of_ahb_lite_is_named_in_its_cycle() {
    let [whole, selected] = ["", "add = 'hsel'"].map(|more| core(&format!("bus = 'ahb-lite'\n{more}")));
    // The bus falls to all zeros after the last cycle, which is a wait with no transfer.
    let assert_faults = |core: &Core, text: &str, expected: &[(&str, usize)]| {
        let cycles = ahb(text);
        let reading = core.run(1, "m_", &cycles);
        assert_eq!(Vec::from_iter(faults(&reading).into_iter().filter(|it| it.1 < cycles.len())), expected, "{text}");
    };
    for core in [&whole, &selected] {
        for clean in [
            "nonseq 1012, busy 1016, seq 1016, seq 1020 wait, seq 1020, busy 1024, nonseq 1024, nonseq 3 byte",
            "nonseq, idle 4 wait, idle 8 wait data, nonseq 12 wait, nonseq 12",
            "nonseq write, seq 4 write wait error, idle 64 error",
        ] {
            assert_faults(core, clean, &[]);
        }
        assert_faults(core, "nonseq, nonseq 4 wait, idle 4", &[("address_valid_dropped", 2)]);
        assert_faults(core, "nonseq, nonseq 4 wait, nonseq 8", &[("address_payload_changed", 2)]);
        assert_faults(core, "nonseq write, idle wait, idle data", &[("write_payload_changed", 2)]);
        assert_faults(core, "nonseq 2", &[("address_unaligned", 0)]);
        assert_faults(core, "nonseq 8 double", &[("address_too_wide", 0)]);
        assert_faults(core, "nonseq, idle, seq 4", &[("address_no_burst", 2)]);
        assert_faults(core, "nonseq 1020, busy 1024, seq 1024", &[("address_crosses_1k", 2)]);
        assert_faults(core, "nonseq, idle error", &[("response_bad_error", 1)]);
        assert_faults(core, "nonseq, idle wait error, idle", &[("response_bad_error", 2)]);
    }
    assert_faults(&whole, "idle, idle wait, idle wait", &[("response_no_request", 1)]);
    assert_faults(&selected, "nonseq other 2, nonseq wait, idle", &[]);
}
