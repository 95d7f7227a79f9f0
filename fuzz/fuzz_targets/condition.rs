//! Conditions, on the host and for a core. The first line is the condition, and the rest a stream to try it on.
#![no_main]

use std::sync::{Arc, LazyLock};

use tracefab_capture::{Description, Request};
use tracefab_decoder::{Metadata, Trace};
use tracefab_export::check::Count;
use tracefab_export::{Catalog, Condition, Selection};
use tracefab_schema::control::RegisterMap;
use tracefab_schema::control::conditions::Conditions;

static METADATA: LazyLock<Arc<Metadata>> =
    LazyLock::new(|| Metadata::parse(tracefab_fuzz::ANALYSED).expect("it is valid").into());

/// A core with the same events.
static CORE: LazyLock<(Description, RegisterMap)> = LazyLock::new(|| {
    let schema = include_str!("../seeds/schema/watching.toml");
    let layout = tracefab_schema::parse(schema, "watching.toml").expect("it is valid");
    (Description::new(tracefab_metadata_gen::tsdl(&layout)).expect("our own metadata"), RegisterMap::new(&layout))
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (line, stream) = input.split_at(input.iter().position(|byte| *byte == b'\n').unwrap_or(input.len()));
    let Ok(text) = str::from_utf8(line) else { return };
    let Ok(condition) = text.parse::<Condition>() else { return };

    let (description, map) = &*CORE;
    let alone = || vec![condition.clone()];
    for conditions in [
        Conditions { triggers: alone(), ..Conditions::default() },
        Conditions { filters: alone(), ..Conditions::default() },
        Conditions { start: alone().pop(), stop: alone().pop(), ..Conditions::default() },
    ] {
        let _ = Request { conditions, ..Request::default() }.settings(description, map);
    }

    let trace = Trace::from_bytes(METADATA.clone(), [stream.to_vec()]).expect("only files can fail to be read");
    let Ok(catalog) = Catalog::new(&trace) else { return };
    let everything = Selection::new(&catalog, &[]).expect("no condition");
    tracefab_fuzz::analyse(&trace, &everything, &Vec::from_iter(Count::forbidding(text)));
    if let Ok(selection) = Selection::new(&catalog, &alone()) {
        tracefab_fuzz::analyse(&trace, &selection, &[]);
    }
});
