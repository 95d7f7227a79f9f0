//! `stuck` against a plain list of the open spans.

use fastrand::Rng;

use crate::{count_cases, parsed, trigger};

const CYCLES: u64 = 300;
/// As the schema has for its spans with a key.
const OUTSTANDING: usize = 8;

/// Traffic in which tag 0 is answered slowly while the others make progress, and the cycles in which a span that is
/// older than `limit` appears where there was none.
fn traffic(rng: &mut Rng, most_open: usize, nests: bool, limit: u64) -> (String, Vec<u64>) {
    let (mut lines, mut open, mut hangs, mut was_stuck) = (String::new(), Vec::new(), Vec::new(), false);
    let odds = 0.1 + rng.f64();
    for cycle in 0..CYCLES + limit {
        if cycle < CYCLES && open.len() < most_open && rng.f64() < odds {
            let tag = rng.u8(..4);
            open.push((tag, cycle));
            lines += &format!("{{cycle: {cycle}, event: 'put', fields: {{addr: 0, offset: 0, tag: {tag}}}}}\n");
        }
        let tag = rng.u8(..4);
        let mut same = (0..open.len()).filter(|at| open[*at].0 == tag);
        let answered = if nests { same.next_back() } else { same.next() };
        if let Some(at) = answered.filter(|_| cycle < CYCLES && (tag > 0 || rng.u8(..3) == 0)) {
            open.remove(at);
            lines += &format!("{{cycle: {cycle}, event: 'done', fields: {{last: 1, tag: {tag}}}}}\n");
        }
        let is_stuck = open.first().is_some_and(|(_, began)| cycle - began >= limit);
        hangs.extend((is_stuck && !was_stuck).then_some(cycle));
        was_stuck = is_stuck;
    }
    (lines + &format!("{{cycle: {CYCLES}, event: 'gate', fields: {{mode: 1, level: 0}}}}"), hangs)
}

#[test]
fn one_slow_key_is_found_while_the_others_make_progress() {
    let mut rng = Rng::with_seed(1);
    let found = count_cases(60, |board, _| {
        let (nests, limit, nth) = (rng.bool(), rng.u64(1..60), rng.usize(1..4));
        let text = format!("{} stuck for {limit} cycles", if nests { "call" } else { "tagged" });
        let (lines, hangs) = traffic(&mut rng, OUTSTANDING, nests, limit);
        let run = board.run(&trigger(&text), nth as u32, &lines).unwrap();
        let hangs = Vec::from_iter(hangs.iter().map(|cycle| run.start + cycle));
        assert_eq!((run.mark(), run.hits(&parsed(&text))), (hangs.get(nth - 1).copied(), hangs), "{text}");
        run.mark().is_some()
    });
    assert!(found > 30, "{found}");
}

#[test]
fn with_more_open_than_it_follows_the_core_finds_a_hang_late_and_never_early() {
    let mut rng = Rng::with_seed(2);
    let late = count_cases(20, |board, _| {
        let (nests, limit) = (rng.bool(), rng.u64(40..250));
        let text = format!("{} stuck for {limit} cycles", if nests { "call" } else { "tagged" });
        let (lines, hangs) = traffic(&mut rng, 4 * OUTSTANDING, nests, limit);
        let run = board.run(&trigger(&text), 1, &lines).unwrap();
        let (mark, first) = (run.mark(), hangs.first().map(|cycle| run.start + cycle));
        assert!(mark >= first && mark.is_some() == first.is_some(), "{text}: {mark:?} for {first:?}");
        mark > first
    });
    assert!(late > 0);
}
