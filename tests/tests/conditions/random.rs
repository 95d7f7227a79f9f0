//! Random conditions and traffic for [`crate::board::SCHEMA`], with values so few that they often meet.

use fastrand::Rng;

const CYCLES: u64 = 250;
/// Either side of each place where a comparison's carry chain is cut.
const ADDRESSES: [i64; 8] = [0, 1, 0xFFFF, 0x1_0000, 0x1_0001, 0x1_FFFF, 0x2_0000, 0xFF_FFFF];
const OFFSETS: [i64; 6] = [-16, -2, -1, 0, 1, 15];
const MODES: [&str; 3] = ["idle", "busy", "trap"];

pub struct Dice {
    rng: Rng,
    /// The tests of this case, few enough for the core as a rule.
    tests: Vec<String>,
    state_tests: Vec<String>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        let mut dice = Self { rng: Rng::with_seed(seed), tests: Vec::new(), state_tests: Vec::new() };
        dice.tests = (0..2).map(|_| dice.test_of_put()).collect();
        let mode = format!("gate.mode {} {}", dice.pick(&["==", "!="]), dice.pick(&MODES));
        dice.state_tests = vec![mode, dice.comparison("gate.level", &[0, 1, 2, 3])];
        dice
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    pub fn maybe(&mut self, make: fn(&mut Self) -> String) -> Option<String> {
        self.rng.bool().then(|| make(self))
    }

    fn comparison(&mut self, field: &str, values: &[i64]) -> String {
        let (a, b) = (self.pick(values), self.pick(values));
        match self.pick(&["==", "!=", "<", "<=", ">", ">=", "in"]) {
            "in" => format!("{field} in {}..{}", a.min(b), a.max(b)),
            operator => format!("{field} {operator} {a}"),
        }
    }

    pub fn test_of_pixel(&mut self) -> String {
        self.comparison("pixel.x", &OFFSETS)
    }

    fn test_of_put(&mut self) -> String {
        match self.rng.u8(..5) {
            0 => self
                .pick(&[
                    "addr == 0x1xxxx",
                    "addr & 1 == 1",
                    "addr[17:16] != 1",
                    "addr[23:16] > 0",
                    "-2 < offset <= 1",
                    "addr != 0xxxffff",
                    "offset == 0b1xxxx",
                    "offset == 0x1F",
                ])
                .into(),
            1 | 2 => self.comparison("put.addr", &ADDRESSES),
            _ => self.comparison("offset", &OFFSETS),
        }
    }

    fn term(&mut self, depth: u32) -> String {
        match self.rng.u8(..if depth < 2 { 14 } else { 9 }) {
            0..=3 => self.pick(&["put", "done", "put", "done", "gate", "done.last"]).into(),
            4..=6 => self.pick(&self.tests.clone()),
            7 => self.pick(&self.state_tests.clone()),
            8 => format!("{}({})", self.pick(&["rose", "fell"]), self.state_tests[0].clone()),
            9 | 10 => format!("({} or {})", self.term(depth + 1), self.term(depth + 1)),
            _ => format!("({} and {}{})", self.term(depth + 1), self.pick(&["", "not "]), self.term(depth + 1)),
        }
    }

    pub fn expression(&mut self) -> String {
        self.term(0)
    }

    pub fn filter(&mut self) -> String {
        format!("put and {}{}", self.pick(&["", "not "]), self.expression())
    }

    pub fn start(&mut self) -> String {
        format!("{}{}", self.expression(), self.pick(&["", " 2 times", " then done within 4 cycles"]))
    }

    /// Each of the numbers that the countdowns treat differently is likely.
    pub fn number(&mut self) -> u32 {
        self.pick(&[1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 9, 17])
    }

    /// Some are of the further clocks, alone or beside those of the main one.
    pub fn events(&mut self) -> String {
        let further = self.pick(&["pixel", "pixel.x > 0", "pixel.x == -2", "tick", "(tick or pixel.x < 0)"]);
        match self.rng.u8(..8) {
            0 | 1 => further.into(),
            2 => format!("({further} or {})", self.expression()),
            _ => self.expression(),
        }
    }

    fn step(&mut self, is_first: bool) -> String {
        let (form, cycles) = (self.rng.u8(..10), self.number());
        let term = if form == 7 { self.expression() } else { self.events() };
        match form {
            0 | 1 => format!("{term} {} times", self.number()),
            2 => format!("{term} {} times within {} cycles", 2 + self.number() / 2, 3 * cycles),
            3 | 4 if !is_first => format!("{term} within {cycles} cycles"),
            5 | 6 if !is_first => format!("not {term} within {cycles} cycles"),
            // These must not be met by the quiet before the traffic, whose length the host does not know.
            7 if is_first => {
                format!("{} for {cycles} cycles", self.pick(&["put", "gate.mode == busy", "level > 0 and not done"]))
            }
            7 => format!("{}{term} for {cycles} cycles", self.pick(&["", "not "])),
            8 => {
                let beside = self.pick(&["", "", "", "put and ", "gate.mode == busy and ", "tick or "]);
                format!("{beside}{} stuck for {cycles} cycles", self.pick(&["job", "burst"]))
            }
            _ => term,
        }
    }

    /// A condition, and which of its occurrences triggers.
    pub fn sequence(&mut self) -> (String, u32) {
        let steps: Vec<_> = match self.pick(&[1, 1, 2, 2, 2, 3, 3, 4, 6, 16]) {
            16 => (0..16)
                .map(|at| {
                    format!("{}{}", self.pick(&["put", "done", "put or done"]), [" 2 times", "", ""][(at + 1) % 3])
                })
                .collect(),
            length => (0..length).map(|at| self.step(at == 0)).collect(),
        };
        // The host counts a level that lasts once, and the core each time that its sequence completes.
        let nth = if steps[0].contains(" for ") && !steps[0].contains("stuck") { 1 } else { self.rng.u32(1..4) };
        (steps.join(" then "), nth)
    }

    /// As JSON Lines.
    pub fn traffic(&mut self) -> String {
        let [put, done, gate] = [(); 3].map(|()| self.pick(&[0.05, 0.2, 0.5, 0.95]));
        let mut lines = String::new();
        for cycle in 0..CYCLES {
            let put_fields =
                format!(r#""addr": {}, "offset": {}, "tag": 0"#, self.pick(&ADDRESSES), self.pick(&OFFSETS));
            let gate_fields = format!(r#""mode": {}, "level": {}"#, self.rng.u8(..3), self.rng.u8(..4));
            let done_fields = format!(r#""last": {}, "tag": 0"#, self.rng.u8(..2));
            for (event, odds, fields) in
                [("put", put, put_fields), ("done", done, done_fields), ("gate", gate / 2.0, gate_fields)]
            {
                if self.rng.f64() < odds {
                    lines += &format!("{{\"cycle\": {cycle}, \"event\": \"{event}\", \"fields\": {{{fields}}}}}\n");
                }
            }
        }
        let [pixel, tick] = [(); 2].map(|()| self.pick(&[0.02, 0.1, 0.9]));
        for cycle in (0..CYCLES * 5 / 2).filter(|_| self.rng.f64() < pixel).collect::<Vec<_>>() {
            lines += &format!("{{cycle: {cycle}, event: 'pixel', fields: {{x: {}}}}}\n", self.pick(&OFFSETS));
        }
        lines.extend(
            (0..CYCLES / 3).filter(|_| self.rng.f64() < tick).map(|it| format!("{{cycle: {it}, event: 'tick'}}\n")),
        );
        lines
    }
}
