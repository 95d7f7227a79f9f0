//! A condition is refused exactly when no value meets it.

use fastrand::Rng;
use num_bigint::BigInt;
use tracefab_language::{
    Comparison, Condition, Declared, IntegerTest, IntegerType, QueryError, Role, Tested, Vocabulary,
};

/// The events `put` and `done` and the state `gate`, each with the fields `a`, which is signed, and `b`.
struct Events {
    bits: u32,
}

struct Test(usize, IntegerTest);

impl Tested for Test {
    fn integer(&self) -> Option<(usize, &IntegerTest)> {
        Some((self.0, &self.1))
    }
}

impl Vocabulary for Events {
    type Test = Test;

    fn events(&self) -> Vec<Declared> {
        let events = [("put", Role::Event), ("done", Role::Event), ("gate", Role::State)];
        events.map(|(name, role)| Declared { name: name.into(), role, fields: Vec::new() }).into()
    }

    fn test(&self, _: usize, field: &str, comparison: &Comparison) -> Option<Result<Test, QueryError>> {
        let field = ["a", "b"].iter().position(|name| *name == field)?;
        let ty = IntegerType { bits: self.bits, signed: field == 0, labels: Vec::new() };
        Some(ty.test(comparison).map(|test| Test(field, test)))
    }

    fn spans(&self) -> Vec<&str> {
        Vec::new()
    }
}

fn refusal(bits: u32, text: &str) -> Option<String> {
    text.parse::<Condition>().unwrap().bind(&Events { bits }).err().map(|error| error.to_string())
}

#[test]
fn what_cannot_be_met_is_refused_with_its_cause() {
    for (text, cause) in [
        ("b > 0xffffffff", "`b` holds only 0 to 4294967295"),
        ("put.a < -2147483648", "holds only -2147483648 to 2147483647"),
        ("b & 0xf0 > 0xf0", "under its mask"),
        ("b == 0x100000000 or done", "does not fit"),
        ("put then not b < 0 within 1us", "step 2"),
        ("put and not put", "contradict"),
        ("put.b == 0x1xxx and put.b > 0x8000", "contradict"),
        ("put.b & 1 == 1 and put.b & 3 == 2", "contradict"),
        ("put and gate.b == 1 and gate.b == 2", "contradict"),
        ("rose(gate.b) and fell(gate.b)", "contradict"),
        ("gate.b > 5 and gate.b < 6 for 1us", "contradict"),
    ] {
        assert!(refusal(32, text).is_some_and(|it| it.contains(cause)), "{text}: {:?}", refusal(32, text));
    }
    for text in ["b < 0 or b > 12", "not b < 0", "put.b == 1 and done.b == 2", "fell(gate.b == 1) and gate.b == 2"] {
        assert_eq!(refusal(32, text), None, "{text}");
    }
}

#[test]
fn nothing_else_is() {
    let (mut rng, mut refused) = (Rng::with_seed(0), 0);
    for _ in 0..2_000 {
        let comparison = |rng: &mut Rng| {
            let field = format!("put.{}{}", ["a", "b"][rng.usize(..2)], ["", "", " & 5", " & 12"][rng.usize(..4)]);
            format!("{field} {} {}", ["!=", "<", "<=", ">", ">="][rng.usize(..5)], rng.i32(-9..17))
        };
        let terms = [(); 4].map(|()| comparison(&mut rng));
        let tests = terms.clone().map(|term| {
            format!("{term} or done").parse::<Condition>().unwrap().bind(&Events { bits: 4 }).unwrap().tests.remove(0).1
        });
        let is_met = |values: [i32; 2]| {
            let [a, b, c, d] = tests.each_ref().map(|Test(field, test)| test.accepts(&BigInt::from(values[*field])));
            a && !b && (c || d)
        };
        let can_be_met = (-8..8).any(|a| (0..16).any(|b| is_met([a, b])));
        let text = format!("{} and not {} and ({} or {})", terms[0], terms[1], terms[2], terms[3]);
        assert_eq!(refusal(4, &text).is_none(), can_be_met, "{text}");
        refused += u32::from(!can_be_met);
    }
    assert!((200..1_800).contains(&refused), "{refused}");
}
