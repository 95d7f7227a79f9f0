//! The generated Verilog is read by people.

use std::path::{Path, PathBuf};
use std::{env, fs};

fn path(below_crate: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(below_crate)
}

fn verilog(schema: &Path) -> String {
    tracefab_hdl::generate(&tracefab_schema::load(schema).unwrap_or_else(|error| panic!("{error}"))).verilog
}

#[test]
fn the_golden_core_is_unchanged() {
    let (golden, generated) = (path("tests/golden/button.v"), verilog(&path("tests/golden/button.toml")));
    if env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(&golden, &generated).unwrap();
    }
    let golden = fs::read_to_string(golden).unwrap();
    let difference = golden.lines().zip(generated.lines()).zip(1..).find(|((old, new), _)| old != new);
    assert!(golden == generated, "{difference:#?}\nIf that is meant, run with UPDATE_GOLDEN=1 and read the diff");
}

/// One word, such as `count` or `stage_2`, does not say what a register holds.
#[test]
fn registers_with_short_names_have_comments() {
    let examples = fs::read_dir(path("../examples")).unwrap().map(|entry| entry.unwrap().path());
    let mut unexplained = std::collections::BTreeSet::new();
    for schema in examples.filter(|path| path.extension().is_some_and(|it| it == "toml")) {
        let (verilog, mut module) = (verilog(&schema), "");
        for line in verilog.lines() {
            let words: Vec<_> = line.split([' ', ';', ',']).filter(|word| !word.is_empty()).collect();
            match words[..] {
                ["module", name, ..] => module = name.rsplit('_').next().unwrap(),
                ["reg", .., name] | ["output", "reg", .., name] if !line.contains("//") && !name.starts_with('[') => {
                    let is_short = name.split('_').filter(|part| part.parse::<u32>().is_err()).count() == 1;
                    unexplained.extend(is_short.then(|| format!("{module}.{name}")));
                }
                _ => {}
            }
        }
    }
    assert!(unexplained.is_empty(), "give these a longer name or a note: {unexplained:?}");
}
