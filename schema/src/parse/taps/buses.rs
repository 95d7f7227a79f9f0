//! The buses that a tap knows: their events, and the standard names of their signals.

use Width::*;

pub struct Bus {
    pub channels: &'static [Channel],
    /// Name, begin channel and end channel. They pair by `id` where both have one, and end on `last` if there is one.
    pub spans: &'static [(&'static str, &'static str, &'static str)],
    /// Channels that make up a transaction together. Counters and the monitor watch all of them, or none.
    pub directions: &'static [&'static [&'static str]],
    /// Whether the protocol forbids withdrawing or changing an offer.
    pub holds_offers: bool,
    /// The signal that is low in an offer's first cycle, which sets it up.
    pub enable: Option<&'static str>,
    /// Channels that end another's wait, and the signal with which they do.
    pub other_answers: &'static [(&'static str, &'static str)],
    pub address_phase: Option<AddressPhase>,
}

/// The signals that come a phase before their data, and that the core holds until then.
pub struct AddressPhase {
    /// Ends both phases.
    pub ready: &'static str,
    /// Its top bit says that there is a transfer.
    pub transfer: (&'static str, u32),
    /// Optional: the transfer is for the tapped subordinate.
    pub select: &'static str,
    pub held: &'static [&'static str],
}

const PLAIN: Bus = Bus {
    channels: &[],
    spans: &[],
    directions: &[],
    holds_offers: false,
    enable: None,
    other_answers: &[],
    address_phase: None,
};

/// One event of a tap.
pub struct Channel {
    pub name: &'static str,
    /// What stands before a field's name in its signal's: `aw` in `awaddr`.
    pub signal_prefix: &'static str,
    /// The signals, and their levels, that make it fire.
    pub strobes: Strobes,
    /// The one of those for which a transfer may have to wait.
    pub ready: Option<&'static str>,
    pub signals: &'static [Signal],
    pub moves: Moves,
    /// Left out unless the tap adds it.
    pub optional: bool,
}

/// The bytes that a channel's transfer stands for.
#[derive(Clone, Copy)]
pub enum Moves {
    Nothing,
    Word,
    /// Those that this field selects; a word if it is optional and not added.
    Selected(&'static str),
    /// What `size` says, for each beat that `len` announces.
    Beats,
}

#[derive(Clone, Copy)]
pub struct Signal {
    pub field: &'static str,
    /// The signal's name, where it is not the channel's prefix and the field's name.
    pub wire: Option<&'static str>,
    pub width: Width,
    /// It comes with the answer, not with the offer.
    pub is_answer: bool,
    /// Left out unless the tap adds it.
    pub optional: bool,
}

#[derive(Clone, Copy)]
pub enum Width {
    Flag,
    Decimal(u32),
    Binary(u32),
    Named(&'static str, &'static [&'static str]),
    Address,
    Data,
    /// A bit for each byte of data.
    Lanes,
    /// As wide as this key of the tap says; absent without it.
    Given(&'static str),
}

const fn signal(field: &'static str, width: Width) -> Signal {
    Signal { field, wire: None, width, is_answer: false, optional: false }
}

const fn optional(field: &'static str, width: Width) -> Signal {
    Signal { optional: true, ..signal(field, width) }
}

type Strobes = &'static [(&'static str, bool)];

const fn channel(name: &'static str, strobes: Strobes, signals: &'static [Signal]) -> Channel {
    Channel { name, signal_prefix: "", strobes, ready: None, signals, moves: Moves::Nothing, optional: false }
}

const fn axi(name: &'static str, strobes: Strobes, signals: &'static [Signal]) -> Channel {
    channel(name, strobes, signals).prefixed(name).waiting_for(strobes[1].0)
}

const AW: Strobes = &[("awvalid", true), ("awready", true)];
const W: Strobes = &[("wvalid", true), ("wready", true)];
const B: Strobes = &[("bvalid", true), ("bready", true)];
const AR: Strobes = &[("arvalid", true), ("arready", true)];
const R: Strobes = &[("rvalid", true), ("rready", true)];
pub const ID: Signal = signal("id", Given("id_width"));
const USER: Signal = signal("user", Given("user_width"));
const ADDR: Signal = signal("addr", Address);
const PROT: Signal = optional("prot", Binary(3));
const DATA: Signal = signal("data", Data);
const STRB: Signal = signal("strb", Lanes);
const LAST: Signal = signal("last", Flag);
const RESP: Signal = signal("resp", Named("axi_resp", &["OKAY", "EXOKAY", "SLVERR", "DECERR"]));
const AXI4_ADDRESS: &[Signal] = &[
    ID,
    ADDR,
    signal("len", Decimal(8)),
    signal("size", Decimal(3)),
    signal("burst", Named("axi_burst", &["FIXED", "INCR", "WRAP"])),
    optional("lock", Flag),
    optional("cache", Binary(4)),
    PROT,
    optional("qos", Decimal(4)),
    optional("region", Decimal(4)),
    USER,
];

const AXI4: Bus = Bus {
    channels: &[
        axi("aw", AW, AXI4_ADDRESS),
        axi("w", W, &[DATA, STRB, LAST, USER]).moving(Moves::Selected("strb")),
        axi("b", B, &[ID, RESP, USER]),
        axi("ar", AR, AXI4_ADDRESS).moving(Moves::Beats),
        axi("r", R, &[ID, DATA, RESP, LAST, USER]),
    ],
    spans: &[("write", "aw", "b"), ("read", "ar", "r")],
    directions: &[&["aw", "w", "b"], &["ar", "r"]],
    holds_offers: true,
    ..PLAIN
};

const AXI4_LITE: Bus = Bus {
    channels: &[
        axi("aw", AW, &[ADDR, PROT]),
        axi("w", W, &[DATA, STRB]).moving(Moves::Selected("strb")),
        axi("b", B, &[RESP]),
        axi("ar", AR, &[ADDR, PROT]),
        axi("r", R, &[DATA, RESP]).moving(Moves::Word),
    ],
    ..AXI4
};

const STREAM_SIGNALS: &[Signal] =
    &[DATA, optional("strb", Lanes), optional("keep", Lanes), LAST, ID, signal("dest", Given("dest_width")), USER];

const AXI4_STREAM: Bus = Bus {
    channels: &[axi("beat", &[("tvalid", true), ("tready", true)], STREAM_SIGNALS)
        .prefixed("t")
        .moving(Moves::Selected("keep"))],
    holds_offers: true,
    ..PLAIN
};

const ADR: Signal = signal("adr", Address);
const SEL: Signal = signal("sel", Lanes);
const WE: Signal = signal("we", Flag);
const DAT_W: Signal = Signal { wire: Some("dat_w"), ..signal("dat", Data) };
const DAT_R: Signal = Signal { wire: Some("dat_r"), ..DAT_W };

const WISHBONE: Bus = Bus {
    channels: &[
        channel("write", &[("cyc", true), ("stb", true), ("ack", true), ("we", true)], &[ADR, DAT_W, SEL])
            .waiting_for("ack")
            .moving(Moves::Selected("sel")),
        channel("read", &[("cyc", true), ("stb", true), ("ack", true), ("we", false)], &[ADR, DAT_R, SEL])
            .waiting_for("ack")
            .moving(Moves::Selected("sel")),
        channel("error", &[("cyc", true), ("stb", true), ("err", true)], &[ADR, WE]),
        Channel { optional: true, ..channel("retry", &[("cyc", true), ("stb", true), ("rty", true)], &[ADR, WE]) },
    ],
    other_answers: &[("error", "err"), ("retry", "rty")],
    ..PLAIN
};

/// The response comes after `stb` and `adr` have moved on, so it is an event of its own.
const WISHBONE_PIPELINED: Bus = Bus {
    channels: &[
        channel("request", &[("cyc", true), ("stb", true), ("stall", false)], &[ADR, WE, DAT_W, SEL])
            .waiting_for("stall")
            .moving(Moves::Selected("sel")),
        channel("response", &[("cyc", true), ("ack", true)], &[DAT_R]),
        channel("error", &[("cyc", true), ("err", true)], &[]),
        Channel { optional: true, ..channel("retry", &[("cyc", true), ("rty", true)], &[]) },
    ],
    ..PLAIN
};

const PWDATA: Signal = Signal { wire: Some("pwdata"), ..DATA };
const PRDATA: Signal = Signal { wire: Some("prdata"), is_answer: true, ..DATA };
const SLVERR: Signal = Signal { is_answer: true, ..signal("slverr", Flag) };
const APB_WRITE: Strobes = &[("psel", true), ("penable", true), ("pready", true), ("pwrite", true)];
const APB_READ: Strobes = &[("psel", true), ("penable", true), ("pready", true), ("pwrite", false)];

const APB: Bus = Bus {
    channels: &[
        channel("write", APB_WRITE, &[ADDR, PWDATA, optional("strb", Lanes), PROT, SLVERR])
            .prefixed("p")
            .waiting_for("pready")
            .moving(Moves::Selected("strb")),
        channel("read", APB_READ, &[ADDR, PRDATA, PROT, SLVERR])
            .prefixed("p")
            .waiting_for("pready")
            .moving(Moves::Word),
    ],
    holds_offers: true,
    enable: Some("penable"),
    ..PLAIN
};

const AHB_BURSTS: &[&str] = &["SINGLE", "INCR", "WRAP4", "INCR4", "WRAP8", "INCR8", "WRAP16", "INCR16"];

const fn ahb_signals(data: &'static str) -> [Signal; 6] {
    [
        ADDR,
        signal("size", Decimal(3)),
        optional("burst", Named("ahb_burst", AHB_BURSTS)),
        optional("prot", Binary(4)),
        Signal { wire: Some(data), ..DATA },
        signal("resp", Named("ahb_resp", &["OKAY", "ERROR"])),
    ]
}

const fn ahb(name: &'static str, strobes: Strobes, signals: &'static [Signal]) -> Channel {
    channel(name, strobes, signals).prefixed("h").waiting_for("hready").moving(Moves::Beats)
}

/// An event fires when the data phase ends, and has the address that came before.
const AHB_LITE: Bus = Bus {
    channels: &[
        ahb("write", &[("hready", true), ("htrans", true), ("hwrite", true)], &ahb_signals("hwdata")),
        ahb("read", &[("hready", true), ("htrans", true), ("hwrite", false)], &ahb_signals("hrdata")),
    ],
    address_phase: Some(AddressPhase {
        ready: "hready",
        transfer: ("htrans", 2),
        select: "hsel",
        held: &["hwrite", "haddr", "hsize", "hburst", "hprot"],
    }),
    ..PLAIN
};

pub const BUSES: &[(&str, &Bus)] = &[
    ("axi4", &AXI4),
    ("axi4-lite", &AXI4_LITE),
    ("axi4-stream", &AXI4_STREAM),
    ("wishbone", &WISHBONE),
    ("wishbone-pipelined", &WISHBONE_PIPELINED),
    ("apb", &APB),
    ("ahb-lite", &AHB_LITE),
    ("ahb", &AHB_LITE),
    ("axi", &AXI4),
    ("axi-lite", &AXI4_LITE),
    ("axi-stream", &AXI4_STREAM),
    ("axis", &AXI4_STREAM),
];

impl Channel {
    const fn prefixed(self, signal_prefix: &'static str) -> Self {
        Self { signal_prefix, ..self }
    }

    const fn waiting_for(self, ready: &'static str) -> Self {
        Self { ready: Some(ready), ..self }
    }

    const fn moving(self, moves: Moves) -> Self {
        Self { moves, ..self }
    }

    /// The signal behind `field`, if the channel has one.
    pub fn signal(&self, field: &str) -> Option<&Signal> {
        self.signals.iter().find(|signal| signal.field == field)
    }

    /// The standard name of `signal`.
    pub fn wire(&self, signal: &Signal) -> String {
        signal.wire.map_or_else(|| format!("{}{}", self.signal_prefix, signal.field), str::to_owned)
    }
}

/// The key of a tap that sets `width`.
pub fn width_key(width: Width) -> Option<&'static str> {
    match width {
        Width::Address => Some("address_width"),
        Width::Data | Width::Lanes => Some("data_width"),
        Width::Given(key) => Some(key),
        Width::Flag | Width::Decimal(_) | Width::Binary(_) | Width::Named(..) => None,
    }
}
