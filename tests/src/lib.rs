//! What tracefab's end-to-end tests share: random schemas, a core under audit, and readers to compare.

pub mod babeltrace;
pub mod habits;
pub mod packets;
pub mod readers;
pub mod rig;
pub mod schemas;
pub mod trace_compass;
pub mod traffic;
pub mod values;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use proptest::test_runner::{Config, RngSeed};
use tracefab_schema::Layout;

/// A path below the root of the checkout.
pub fn project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The layout of a schema that must be valid.
pub fn layout(schema: &str) -> Layout {
    tracefab_schema::parse(schema, "schema.toml").unwrap_or_else(|error| panic!("{error}\n{schema}"))
}

/// The layout of `examples/<name>.toml`.
pub fn example(name: &str) -> Layout {
    tracefab_schema::load(project_path(&format!("examples/{name}.toml"))).unwrap_or_else(|error| panic!("{error}"))
}

/// Runs a command that must succeed.
pub fn run(command: &mut Command) -> Output {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; run scripts/install-tools"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    output
}

/// `cases` cases from a fixed seed. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` choose others, and
/// `PROPTEST_MAX_SHRINK_TIME` how many milliseconds go into making a failure smaller.
pub fn seeded(cases: u32) -> Config {
    let chosen = Config::default();
    let is_set = |name| env::var_os(name).is_some();
    Config {
        cases: if is_set("PROPTEST_CASES") { chosen.cases } else { cases },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { chosen.rng_seed } else { RngSeed::Fixed(1) },
        max_shrink_time: if is_set("PROPTEST_MAX_SHRINK_TIME") { chosen.max_shrink_time } else { 30_000 },
        max_shrink_iters: 10_000,
        failure_persistence: None,
        ..chosen
    }
}
