//! The buses that a tap knows: their events, and the standard names of their signals.

use Width::*;

pub struct Bus {
    pub channels: &'static [Channel],
    /// Name, begin channel and end channel. They pair by `id` where both have one.
    pub spans: &'static [(&'static str, &'static str, &'static str)],
}

/// One event of a tap.
pub struct Channel {
    pub name: &'static str,
    /// What stands before a field's name in its signal's: `aw` in `awaddr`.
    pub signal_prefix: &'static str,
    /// The signals, and their levels, that make it fire.
    pub strobes: &'static [(&'static str, bool)],
    pub signals: &'static [Signal],
    /// Left out unless the tap adds it.
    pub optional: bool,
}

#[derive(Clone, Copy)]
pub struct Signal {
    pub field: &'static str,
    /// The signal's name, where it is not the channel's prefix and the field's name.
    pub wire: Option<&'static str>,
    pub width: Width,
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
    Signal { field, wire: None, width, optional: false }
}

const fn optional(field: &'static str, width: Width) -> Signal {
    Signal { optional: true, ..signal(field, width) }
}

const fn axi(name: &'static str, strobes: &'static [(&'static str, bool)], signals: &'static [Signal]) -> Channel {
    Channel { name, signal_prefix: name, strobes, signals, optional: false }
}

const fn wishbone(name: &'static str, strobes: &'static [(&'static str, bool)], signals: &'static [Signal]) -> Channel {
    Channel { signal_prefix: "", ..axi(name, strobes, signals) }
}

const AW: &[(&str, bool)] = &[("awvalid", true), ("awready", true)];
const W: &[(&str, bool)] = &[("wvalid", true), ("wready", true)];
const B: &[(&str, bool)] = &[("bvalid", true), ("bready", true)];
const AR: &[(&str, bool)] = &[("arvalid", true), ("arready", true)];
const R: &[(&str, bool)] = &[("rvalid", true), ("rready", true)];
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

/// There is no read span: a burst has many `r` events, and all but one would end the wrong span.
const AXI4: Bus = Bus {
    channels: &[
        axi("aw", AW, AXI4_ADDRESS),
        axi("w", W, &[DATA, STRB, LAST, USER]),
        axi("b", B, &[ID, RESP, USER]),
        axi("ar", AR, AXI4_ADDRESS),
        axi("r", R, &[ID, DATA, RESP, LAST, USER]),
    ],
    spans: &[("write", "aw", "b")],
};

const AXI4_LITE: Bus = Bus {
    channels: &[
        axi("aw", AW, &[ADDR, PROT]),
        axi("w", W, &[DATA, STRB]),
        axi("b", B, &[RESP]),
        axi("ar", AR, &[ADDR, PROT]),
        axi("r", R, &[DATA, RESP]),
    ],
    spans: &[("write", "aw", "b"), ("read", "ar", "r")],
};

const AXI4_STREAM: Bus = Bus {
    channels: &[Channel {
        signal_prefix: "t",
        ..axi(
            "beat",
            &[("tvalid", true), ("tready", true)],
            &[
                DATA,
                optional("strb", Lanes),
                optional("keep", Lanes),
                LAST,
                ID,
                signal("dest", Given("dest_width")),
                USER,
            ],
        )
    }],
    spans: &[],
};

const ADR: Signal = signal("adr", Address);
const SEL: Signal = signal("sel", Lanes);
const WE: Signal = signal("we", Flag);
const DAT_W: Signal = Signal { wire: Some("dat_w"), ..signal("dat", Data) };
const DAT_R: Signal = Signal { wire: Some("dat_r"), ..DAT_W };

const WISHBONE: Bus = Bus {
    channels: &[
        wishbone("write", &[("cyc", true), ("stb", true), ("ack", true), ("we", true)], &[ADR, DAT_W, SEL]),
        wishbone("read", &[("cyc", true), ("stb", true), ("ack", true), ("we", false)], &[ADR, DAT_R, SEL]),
        wishbone("error", &[("cyc", true), ("stb", true), ("err", true)], &[ADR, WE]),
        Channel { optional: true, ..wishbone("retry", &[("cyc", true), ("stb", true), ("rty", true)], &[ADR, WE]) },
    ],
    spans: &[],
};

/// The response comes after `stb` and `adr` have moved on, so it is an event of its own.
const WISHBONE_PIPELINED: Bus = Bus {
    channels: &[
        wishbone("request", &[("cyc", true), ("stb", true), ("stall", false)], &[ADR, WE, DAT_W, SEL]),
        wishbone("response", &[("cyc", true), ("ack", true)], &[DAT_R]),
        wishbone("error", &[("cyc", true), ("err", true)], &[]),
        Channel { optional: true, ..wishbone("retry", &[("cyc", true), ("rty", true)], &[]) },
    ],
    spans: &[],
};

pub const BUSES: &[(&str, &Bus)] = &[
    ("axi4", &AXI4),
    ("axi4-lite", &AXI4_LITE),
    ("axi4-stream", &AXI4_STREAM),
    ("wishbone", &WISHBONE),
    ("wishbone-pipelined", &WISHBONE_PIPELINED),
    ("axi", &AXI4),
    ("axi-lite", &AXI4_LITE),
    ("axi-stream", &AXI4_STREAM),
    ("axis", &AXI4_STREAM),
];

impl Channel {
    /// The standard name of `signal`.
    pub fn wire(&self, signal: &Signal) -> String {
        signal.wire.map_or_else(|| format!("{}{}", self.signal_prefix, signal.field), str::to_owned)
    }
}
