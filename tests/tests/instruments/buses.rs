//! APB and AHB-Lite taps record each transfer once, with its address and its data.

use fastrand::Rng;

use crate::run::{Core, Cycle, Reading};

/// The cycle in which it ends, whether it writes, its address, its data and whether it fails.
type Transfer = (u64, bool, i128, i128, i128);

fn core(tap: &str) -> Core {
    Core::new(&format!(
        "name = 'bus'\nclock = '100 MHz'\nflush = '5 us'\nlink.width = 128\n[taps.m]\ncounters = true\n{tap}"
    ))
}

fn transfers(reading: &Reading, error: &str) -> Vec<Transfer> {
    let events = reading.events.iter().filter(|event| event.name.starts_with("m_"));
    events.map(|it| (it.cycle, it.name == "m_write", it.fields["addr"], it.fields["data"], it.fields[error])).collect()
}

fn noise(rng: &mut Rng, ports: &[&str]) -> Cycle {
    ports.iter().fold(Cycle::default(), |mut cycle, port| cycle.set(port, rng.u32(..).into()).clone())
}

#[test]
fn an_apb_transfer_ends_with_its_access_phase() {
    let (rng, mut cycles, mut expected, mut waits) = (&mut Rng::with_seed(1), Vec::new(), Vec::new(), 0);
    for _ in 0..200 {
        // Another subordinate's transfer, then a setup phase.
        cycles.extend((0..rng.u8(..3)).map(|_| noise(rng, &["penable", "pready", "pwrite"])));
        let (writes, mut cycle) = (rng.bool(), noise(rng, &["paddr", "pwdata", "prdata", "pready"]));
        cycles.push(cycle.set("psel", 1).set("pwrite", writes.into()).set("pslverr", rng.u64(..2)).clone());
        let waited = rng.usize(..4);
        cycles.extend(vec![cycle.set("penable", 1).set("pready", 0).clone(); waited]);
        waits += waited as i128;
        let [address, data, error] =
            ["paddr", if writes { "pwdata" } else { "prdata" }, "pslverr"].map(|port| cycle.get(port).into());
        expected.push((cycles.len() as u64, writes, address, data, error));
        cycles.push(cycle.set("pready", 1).clone());
    }
    let reading = core("bus = 'apb'\nmonitor = true").run(1, "m_", &cycles);
    assert_eq!(transfers(&reading, "slverr"), expected);
    assert_eq!(reading.total("stalled m_write") + reading.total("stalled m_read"), waits);
    assert_eq!(reading.total("bytes m_write") + reading.total("bytes m_read"), 4 * 200);
}

#[test]
fn an_ahb_transfer_has_the_address_of_the_phase_before() {
    let (rng, mut cycles, mut expected) = (&mut Rng::with_seed(2), Vec::new(), Vec::new());
    let (mut in_data_phase, mut waits, mut bytes) = (None::<Cycle>, 0, 0);
    for time in 0..1000 {
        let mut cycle = noise(rng, &["haddr", "hwdata", "hrdata"]);
        let is_ready = in_data_phase.is_none() || time >= 990 || rng.bool();
        let kind = if time < 990 { rng.u64(..4) } else { 0 };
        cycle
            .set("htrans", kind)
            .set("hwrite", rng.u64(..2))
            .set("hsize", rng.u64(..3))
            .set("hsel", rng.u64(..4).min(1));
        cycle.set("hready", is_ready.into()).set("hresp", rng.u64(..2));
        waits += i128::from(!is_ready);
        if is_ready {
            if let Some(address) = in_data_phase {
                let data = cycle.get(if address.has("hwrite") { "hwdata" } else { "hrdata" });
                expected.push((
                    time,
                    address.has("hwrite"),
                    address.get("haddr").into(),
                    data.into(),
                    cycle.get("hresp").into(),
                ));
                bytes += 1 << address.get("hsize");
            }
            in_data_phase = (kind >= 2 && cycle.has("hsel")).then(|| cycle.clone());
        }
        cycles.push(cycle);
    }
    let reading = core("bus = 'ahb-lite'\nadd = 'hsel'").run(2, "m_", &cycles);
    assert_eq!(transfers(&reading, "resp"), expected);
    assert_eq!(reading.total("stalled m_write") + reading.total("stalled m_read"), waits);
    assert_eq!(reading.total("bytes m_write") + reading.total("bytes m_read"), bytes);
}
