//! Heap use does not grow with a trace's length. This is a test binary of its own because it counts allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tracefab_decoder::{Error, Trace};

struct Counting;

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(IN_USE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn one_endless_packet_and_endless_losses_take_little_heap() {
    let context = "packet.context := struct { u8 packet_size; u8 events_discarded; };";
    for context in ["", context] {
        let folder = tempfile::tempdir().unwrap();
        let metadata = format!(
            "typealias integer {{ size = 8; }} := u8; trace {{ major = 1; minor = 8; byte_order = le; }};
            stream {{ {context} }}; event {{ name = e; fields := struct {{ u8 x; }}; }};"
        );
        std::fs::write(folder.path().join("metadata"), metadata).unwrap();
        let packets = (0..200_000u32).flat_map(|index| [24, index as u8, 0]);
        std::fs::write(folder.path().join("stream"), packets.collect::<Vec<_>>()).unwrap();

        PEAK.store(0, Relaxed);
        let (trace, mut events) = (Trace::open(folder.path()).unwrap(), 0);
        let count = |(): &mut (), batch: &tracefab_decoder::Batch| {
            events += batch.events().len();
            Ok::<(), Error>(())
        };
        trace.map_ordered(|| (), |(), _| (), count).unwrap();
        let counts = trace.fold(|| 0, |count, batch| *count += batch.events().len(), |_| ()).unwrap();
        assert_eq!(
            (events, counts.iter().sum()),
            if context.is_empty() { (600_000, 600_000) } else { (200_000, 200_000) }
        );
        assert!(PEAK.load(Relaxed) < 12 << 20, "{} bytes", PEAK.load(Relaxed));
    }
}
