use tracefab_schema::model::{Firing, Type};

use crate::{assert_refused, ports, schema, with_top};

fn tap(settings: &str) -> String {
    with_top(&format!("link = 'uart'\ntaps.m = {settings}"))
}

/// Each event as `name(strobes) fields`, with a star on those that can be matched.
fn events(text: &str) -> Vec<String> {
    let described = schema(text).events.into_iter().filter(|event| !event.firing.is_the_cores_own()).map(|event| {
        let Firing::When(strobes) = &event.firing else { panic!("{event:?}") };
        let strobes: Vec<_> = strobes.iter().map(|s| format!("{}{}", if s.level { "" } else { "!" }, s.port)).collect();
        let star = |name| if event.matches.contains(name) { "*" } else { "" };
        let fields = event.fields.iter().map(|field| format!(" {}{}", field.name, star(&field.name)));
        format!("{}({}){}", event.name, strobes.join(" "), fields.collect::<String>())
    });
    described.collect()
}

fn spans(text: &str) -> Vec<String> {
    schema(text)
        .spans
        .into_iter()
        .map(|s| {
            format!(
                "{} {} {} {:?}",
                s.name,
                s.begin,
                [Some(s.end), s.end_flag].into_iter().flatten().collect::<Vec<_>>().join("."),
                s.key
            )
        })
        .collect()
}

#[test]
fn axi4_lite_has_the_standard_signals() {
    let text = tap("{ bus = 'axi4-lite', address_width = 12 }");
    let expected = "m_awvalid:1 m_awready:1 m_awaddr:12 m_wvalid:1 m_wready:1 m_wdata:32 m_wstrb:4 m_bvalid:1 m_bready:1 \
                    m_bresp:2 m_arvalid:1 m_arready:1 m_araddr:12 m_rvalid:1 m_rready:1 m_rdata:32 m_rresp:2";
    assert_eq!(ports(&text, 0), expected);
    assert_eq!(spans(&text), ["m_write m_aw m_b None", "m_read m_ar m_r None"]);
    let Type::Integer { labels: Some(responses), .. } = &schema(&text).events[2].fields[0].ty else { panic!() };
    let responses: Vec<_> = responses.labels.iter().map(|label| (&*label.name, label.first)).collect();
    assert_eq!(responses, [("OKAY", 0), ("EXOKAY", 1), ("SLVERR", 2), ("DECERR", 3)]);
}

#[test]
fn signals_can_be_added_omitted_and_matched() {
    let text = tap("{ bus = 'axi4', id_width = 4, add = 'arprot', omit = ['data', 'w'], match = ['addr', 'bresp'] }");
    let expected = [
        "m_aw(m_awvalid m_awready) id addr* len size burst",
        "m_b(m_bvalid m_bready) id resp*",
        "m_ar(m_arvalid m_arready) id addr* len size burst prot",
        "m_r(m_rvalid m_rready) id resp last",
    ];
    assert_eq!(events(&text), expected);
    assert_eq!(spans(&text), ["m_write m_aw m_b Some(\"id\")", "m_read m_ar m_r.last Some(\"id\")"]);
}

#[test]
fn responses_that_cannot_be_paired_make_no_span() {
    assert!(spans(&tap("{ bus = 'axi4', id_width = 4, omit = ['bid', 'rlast'] }")).is_empty());
}

#[test]
fn a_width_of_zero_is_the_same_as_none() {
    assert_eq!(schema(&tap("{ bus = 'axi4', id_width = 0, user_width = 0 }")), schema(&tap("'axi4'")));
    assert_eq!(spans(&tap("'axi4'")), ["m_write m_aw m_b None", "m_read m_ar m_r.last None"]);
}

#[test]
fn a_stream_has_one_event() {
    let text = tap("{ bus = 'AXI4-Stream', data_width = 128, add = ['tkeep'], dest_width = 3 }");
    assert_eq!(ports(&text, 0), "m_tvalid:1 m_tready:1 m_tdata:128 m_tkeep:16 m_tlast:1 m_tdest:3");
}

#[test]
fn wishbone_events_share_their_inputs() {
    let expected = [
        "m_write(m_cyc m_stb m_ack m_we) adr dat sel",
        "m_read(m_cyc m_stb m_ack !m_we) adr dat sel",
        "m_error(m_cyc m_stb m_err) adr we",
    ];
    assert_eq!(events(&tap("'wishbone'")), expected);
    assert_eq!(
        ports(&tap("'wishbone'"), 0),
        "m_cyc:1 m_stb:1 m_ack:1 m_we:1 m_adr:32 m_dat_w:32 m_sel:4 m_dat_r:32 m_err:1"
    );
    let expected =
        ["m_request(m_cyc m_stb !m_stall) adr we dat sel", "m_response(m_cyc m_ack) dat", "m_retry(m_cyc m_rty)"];
    assert_eq!(events(&tap("{ bus = 'wishbone-pipelined', add = 'retry', omit = 'error' }")), expected);
}

#[test]
fn mistakes_in_a_tap_are_named() {
    assert_refused(&tap("'avalon'"), "'avalon'", &["axi4-lite"]);
    assert_refused(&tap("{ bus = 'axi4-lite', id_width = 4 }"), "id_width", &["does not apply"]);
    assert_refused(&tap("{ bus = 'axi4', omit = ['wdta'] }"), "'wdta'", &["did you mean `wdata`"]);
    assert_refused(&tap("{ bus = 'axi4', match = ['awid'] }"), "'awid'", &["no traced signal"]);
    assert_refused(&tap("{ bus = 'axi4-stream', omit = 'beat' }"), "omit", &["every channel"]);
    assert_refused(&tap("'axi4'\nevents.m_b = {}"), "m_b", &["two events"]);
    assert_refused(&with_top("taps.m_axis = 'axi4-stream'"), "m_axis", &["m_axis_tvalid", "core's own"]);
}

#[test]
fn an_event_shares_a_taps_input_only_if_it_says_so() {
    assert_refused(&tap("'axi4'\nevents.m.fields.wdata = 'u32'"), "wdata", &["two ports would be named `m_wdata`"]);
    let shared = tap("'axi4-stream'\nevents.e = { on = 'change', fields.last = { type = 'bool', port = 'm_tlast' } }");
    assert_eq!(ports(&shared, 0), "m_tvalid:1 m_tready:1 m_tdata:32 m_tlast:1");
}

fn counters(text: &str) -> Vec<String> {
    schema(text).domains[0].instruments.counters.iter().map(ToString::to_string).collect()
}

#[test]
fn ahb_lite_has_its_address_phase_as_inputs() {
    let expected = "m_hready:1 m_hwdata:32 m_hresp:1 m_hrdata:32 m_htrans:2 m_hsel:1 m_hwrite:1 m_haddr:32 m_hsize:3";
    assert_eq!(ports(&tap("{ bus = 'AHB-Lite', add = 'hsel' }"), 0), expected);
}

#[test]
fn instruments_watch_the_untraced_channels_of_a_traced_direction() {
    let text = tap("{ bus = 'axi4-lite', omit = ['w', 'b', 'ar', 'r'], counters = true }");
    assert_eq!(
        ports(&text, 0),
        "m_awvalid:1 m_awready:1 m_awaddr:32 m_wvalid:1 m_wready:1 m_wstrb:4 m_bvalid:1 m_bready:1"
    );
    let expected = "count m_aw, discarded m_aw, stalled m_aw, count m_w, stalled m_w, bytes m_w, count m_b, stalled m_b, \
                    cycles clk";
    assert_eq!(counters(&text).join(", "), expected);
}

#[test]
fn a_stall_limit_alone_checks_nothing_else() {
    let events = schema(&tap("{ bus = 'wishbone', stall_limit = '1 us' }")).events;
    let faults = events.iter().filter(|event| event.firing == Firing::Fault).map(|event| &*event.name);
    assert_eq!(faults.collect::<Vec<_>>(), ["m_fault_write_stalled", "m_fault_read_stalled"]);
    assert_refused(&tap("{ bus = 'wishbone', monitor = true }"), "monitor", &["stall_limit"]);
    assert_refused(&tap("{ bus = 'apb', stall_limit = 0 }"), "0", &["from 1"]);
}

#[test]
fn counters_name_what_they_count() {
    let with = |counters: &str| tap(&format!("'axi4-lite'\ncounters = {{ {counters} }}"));
    let text = with("count = 'm_a*', sum = 'm_w.strb', spans = 'm_read'");
    let expected = "count m_aw, discarded m_aw, count m_ar, discarded m_ar, sum m_w.strb, spans m_read, time m_read, \
                    longest m_read, untimed m_read";
    assert_eq!(counters(&text).join(", "), expected);
    assert_refused(&with("count = 'm_ax'"), "'m_ax'", &["no event", "did you mean"]);
    assert_refused(&with("sum = 'm_w.dta'"), "'m_w.dta'", &["m_w.data"]);
    assert_refused(&with("period = '1 ms'"), "counters", &["nothing to count"]);
}
