//! Prints the Verilog of a rust-hdl design that holds two cores.

include!(concat!(env!("CORE_FOLDER"), "/soc_trace.rs"));

#[derive(LogicBlock, Default)]
struct Top {
    pub clock: Signal<In, Clock>,
    pub hash: Signal<In, Bits<130>>,
    pub data: Signal<Out, Bits<32>>,
    first: SocTrace,
    second: SocTrace,
}

impl Logic for Top {
    #[hdl_gen]
    fn update(&mut self) {
        self.first.clk.next = self.clock.val();
        self.first.line_hash.next = self.hash.val();
        self.second.port_fn.next = 5.into();
        self.data.next = self.first.m_axis_tdata.val();
    }
}

fn main() {
    let mut alone = SocTrace::default();
    alone.connect_all();
    check_all(&alone).expect("the block drives all its outputs");

    let mut top = Top::default();
    top.connect_all();
    // Most inputs are left open here, which the checked variant refuses.
    print!("{}", generate_verilog_unchecked(&top));
}
