//! Spellings of numbers and times, and the order of steps.

use num_bigint::BigInt;
use tracefab_language::{Comparison, Condition, IntegerType, Operator, Progress, Stage, Time, Wait, whole_number};

/// The values of a field that pass `FIELD OPERATOR VALUE`.
fn passing(bits: u32, signed: bool, operator: Operator, value: &str) -> Result<Vec<i64>, String> {
    let labels = [("idle", 0..=0), ("busy", 4..=7), ("busy", 9..=9)].map(|(label, range)| (label.to_owned(), range));
    let ty = IntegerType { bits, signed, labels: labels.into() };
    let named_range = (value == "main").then_some(2..=3);
    let comparison =
        Comparison { field: "f".into(), mask: None, select: None, operator, value: value.into(), named_range };
    let test = ty.test(&comparison).map_err(|error| error.to_string())?;
    let all = (-1024..1024).filter(|value| ty.values().contains(&BigInt::from(*value)));
    Ok(all.filter(|value| test.accepts(&BigInt::from(*value))).collect())
}

#[test]
fn every_spelling_of_a_value_passes_what_it_says() {
    let cases: [(u32, bool, &str, &[i64]); 26] = [
        (8, false, "1_2", &[12]),
        (8, false, "1e2", &[100]),
        (8, false, "8'h2A", &[42]),
        (8, false, "8'd12", &[12]),
        (8, false, "true", &[1]),
        (8, false, "0B1x0", &[4, 6]),
        (8, false, "4'b1??1", &[9, 11, 13, 15]),
        (4, false, "0x7/0xC", &[4, 5, 6, 7]),
        (2, false, "0xx", &[0, 1, 2, 3]),
        (8, false, "0x10..0x12", &[16, 17, 18]),
        (4, false, "busy", &[4, 5, 6, 7, 9]),
        (4, false, "main", &[2, 3]),
        (4, false, "16", &[]),
        (4, false, "0x1x", &[]),
        (8, true, "0xFF", &[-1]),
        (8, true, "0x80", &[-128]),
        (8, true, "255", &[]),
        (8, true, "8'sd127", &[127]),
        (8, true, "-8'sd3", &[-3]),
        (8, true, "-8'sd128", &[-128]),
        (10, true, "8'shFE", &[-2]),
        (10, true, "-8'shFE", &[2]),
        (8, true, "-2..1", &[-2, -1, 0, 1]),
        (8, true, "0b1111_111x", &[-2, -1]),
        (10, true, "0x3FE", &[-2]),
        (10, true, "0xFFE", &[-2]),
    ];
    for (bits, signed, value, expected) in cases {
        assert_eq!(passing(bits, signed, Operator::Equal, value).unwrap(), expected, "{value}");
        let others = passing(bits, signed, Operator::NotEqual, value).unwrap();
        assert!(
            others.len() + expected.len() == 1 << bits && !others.iter().any(|it| expected.contains(it)),
            "{value}"
        );
    }
    assert_eq!(passing(3, true, Operator::Less, "-2").unwrap(), [-4, -3]);
    assert_eq!(passing(3, true, Operator::AtLeast, "0b111").unwrap(), [-1, 0, 1, 2, 3]);
    assert_eq!(passing(3, false, Operator::AtMost, "100").unwrap().len(), 8);
    assert_eq!(passing(3, false, Operator::Greater, "5").unwrap(), [6, 7]);
}

#[test]
fn what_is_no_value_is_refused() {
    for (operator, value, cause) in [
        (Operator::Equal, "bussy", "did you mean `busy`?"),
        (Operator::Equal, "5..2", "lower end first"),
        (Operator::Less, "0x4x", "by == or !="),
        (Operator::Less, "busy", "by == or !="),
    ] {
        assert!(passing(8, false, operator, value).is_err_and(|error| error.contains(cause)), "{value}");
    }
}

#[test]
fn times_and_counts_are_read_as_people_write_them() {
    let at_100_mhz = |text| Time::parse_or(text, "cycles").map(|time| time.cycles_at(100_000_000)).ok();
    let times = [("20", 20), ("0x10", 16), ("1e3 cycles", 1000), ("1 Cycle", 1), ("1.5us", 150), ("0.29 µs", 29)];
    for (text, cycles) in times.into_iter().chain([("25ns", 2), ("1e-3s", 100_000), ("1h 30m", 540_000_000_000)]) {
        assert_eq!(at_100_mhz(text), Some(cycles), "{text}");
    }
    ["", "-1us", "1.5 cycles", "5 parsecs", "us", "1us 5"].into_iter().for_each(|it| assert_eq!(at_100_mhz(it), None));
    assert_eq!(["1_000", "1e3", "1,000", "16'h3e8"].map(whole_number), [Ok(1000); 4]);
}

#[test]
fn a_mistake_in_the_syntax_says_what_was_expected() {
    for (text, cause) in [
        ("put then", "an event or a field at the end"),
        ("put then done within 20", "a time with its unit"),
        ("put within 1us", "from the step before"),
        ("put then not a or b within 1us", "not (a or b) within"),
        ("put 0 times", "a count from 1"),
        ("read stuck", "`for` and a time"),
        ("put done", "`and`, `or` or `then`"),
        ("name == 'a", "a quote is not closed"),
    ] {
        assert!(text.parse::<Condition>().is_err_and(|error| error.to_string().contains(cause)), "{text}");
    }
    for text in
        ["then then then", "for for 2 cycles", "rose and times 2 times", "a == 'b1?0 or b == 'bad'", "not stuck"]
    {
        assert!(text.parse::<Condition>().is_ok(), "{text}");
    }
}

#[test]
fn cycles_that_are_alike_end_as_they_would_one_by_one() {
    let waits = [Wait::ONCE, Wait::For { times: 2, within: Some(3) }, Wait::Without(1), Wait::Without(4)];
    for choice in 0..4 * 4 * 8 {
        let stages = [Wait::ONCE, waits[choice % 4], waits[choice / 4 % 4]].map(|wait| Stage {
            step: 0,
            is_negated: false,
            wait,
        });
        let mut is_found = |stage: usize| (choice / 16) >> stage & 1 == 1;
        for last in [3, 20, 101] {
            let (mut skipping, mut stepping) = (Progress::default(), Progress::default());
            let mut first = None;
            skipping.take_alike(&stages, (1, last), &mut is_found, |stage, at| {
                first = first.or((stage == 2).then_some(at))
            });
            let completed: Vec<_> =
                (1..=last).filter(|at| stepping.take(&stages, *at, &mut is_found) == Some(2)).collect();
            assert_eq!((skipping, first), (stepping, completed.first().copied()), "{stages:?}");
        }
        Progress::default().take_alike(&stages, (0, u64::MAX), &mut is_found, |_, _| {});
    }
}
