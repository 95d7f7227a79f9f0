use std::fs;

use crate::{Desk, source, succeed};

const EVERY_FILE: &str = "name = 'core'\nclock = 1e8\nlink = 'jtag'\ncpu = 'wishbone'\n[events.tick]";
const ALL_WRAPPERS: &str = "--with vhdl,litex,amaranth,rust-hdl,fusesoc,fusesoc-generator";

#[test]
fn the_starter_generates_a_core_and_a_summary() {
    let desk = Desk::new();
    desk.run("tracefab init");
    let summary = desk.run("tracefab generate trace.toml -o rtl/trace");
    assert_eq!(desk.list("rtl/trace"), ["metadata", "my_trace.v", "my_trace_sink.v"]);
    assert!(desk.read("rtl/trace/metadata").starts_with("/* CTF 1.8 */"));
    for phrase in ["[31:0] bus_write_data", "m_axis_tlast", "of block RAM", "events per second", "bits per event"] {
        assert!(summary.contains(phrase), "{phrase}: {summary}");
    }
}

#[test]
fn init_never_overwrites() {
    let desk = Desk::new();
    desk.write("mine.toml", "mine");
    assert!(desk.fail("tracefab init mine.toml", 1).contains("mine.toml exists already"));
    assert_eq!(desk.read("mine.toml"), "mine");
}

#[test]
fn ctf_2_changes_the_metadata_but_not_the_core() {
    let desk = Desk::new();
    desk.write("core.toml", EVERY_FILE);
    desk.run("tracefab generate core.toml -o one --ctf 1.8");
    desk.run("tracefab generate core.toml -o two --ctf 2");
    assert_eq!(desk.read("one/core.v"), desk.read("two/core.v"));
    assert!(desk.read("two/metadata").starts_with('\x1e'));
    assert!(desk.fail("tracefab generate core.toml -o three --ctf 3", 2).contains("1.8 and 2"));
}

#[test]
fn files_depend_only_on_what_the_schema_means() {
    let desk = Desk::new();
    desk.write("a.toml", EVERY_FILE);
    let respelt =
        "\u{feff}clock='100 mhz'\r\nname='core'\r\nevents.tick={}\r\ncpu.bus='Wishbone'\r\n[link]\r\nkind='JTAG'";
    desk.write("other/b.toml", respelt);
    desk.run(&format!("tracefab generate a.toml -o a {ALL_WRAPPERS}"));
    desk.run(&format!("tracefab generate other/b.toml -o b {ALL_WRAPPERS}"));
    assert_eq!(desk.list("a").len(), 14, "{:?}", desk.list("a"));
    for name in desk.list("a") {
        assert_eq!(desk.read(&format!("a/{name}")), desk.read(&format!("b/{name}")), "{name}");
    }
}

#[test]
fn a_mistake_writes_nothing() {
    let desk = Desk::new();
    desk.write("core.toml", "name = 'core'\nclock = 1e8\n[events.tick]\nfields.a = 'u0'");
    let message = desk.fail("tracefab generate core.toml -o out", 1);
    assert!(message.starts_with("error: an integer has") && message.contains("core.toml:4:12"), "{message}");
    assert!(desk.fail("tracefab generate none.toml -o out", 1).contains("cannot read the schema none.toml"));
    assert_eq!(desk.list("."), ["core.toml"]);
}

#[test]
fn a_schema_is_utf_8_unless_a_byte_order_mark_says_otherwise() {
    let desk = Desk::new();
    let schema = format!("{EVERY_FILE}\n[env]\nperiod = '20 \u{b5}s'");
    let utf_16 = [0xFEFF].into_iter().chain(schema.encode_utf16()).flat_map(u16::to_le_bytes);
    desk.write("core.toml", utf_16.collect::<Vec<_>>());
    desk.run("tracefab generate core.toml -o out");
    assert!(desk.read("out/metadata").contains("period = \"20 \u{b5}s\""));
    desk.write("core.toml", schema.chars().map(|latin_1| latin_1 as u8).collect::<Vec<_>>());
    let message = desk.fail("tracefab generate core.toml -o out", 1);
    assert!(message.contains("not UTF-8") && message.contains("core.toml:7:14"), "{message}");
}

#[test]
fn every_generated_file_can_be_generated_over() {
    let desk = Desk::new();
    for schema in [EVERY_FILE.to_owned(), EVERY_FILE.replace("jtag", "uart")] {
        desk.write("core.toml", schema);
        for ctf in ["1.8", "2"] {
            let generate = format!("tracefab generate core.toml -o out --ctf {ctf} {ALL_WRAPPERS}");
            let summary = desk.run(&generate);
            let names = desk.list("out").into_iter().filter(|name| summary.contains(&format!("  {name} ")));
            let files: Vec<_> = names.map(|name| format!("out/{name}")).map(|name| (desk.read(&name), name)).collect();
            files.iter().for_each(|(text, name)| desk.write(name, format!("{text}stale")));
            desk.run(&generate);
            files.iter().for_each(|(text, name)| assert_eq!(desk.read(name), *text, "{name}"));
        }
    }
}

#[test]
fn a_core_of_any_name_can_be_generated_over() {
    for length in (60..=100).step_by(2) {
        let desk = Desk::new();
        for clock in ["1e8", "2e8"] {
            desk.write("core.toml", EVERY_FILE.replace("core", &"n".repeat(length)).replace("1e8", clock));
            desk.run("tracefab generate core.toml -o out");
        }
    }
}

#[test]
fn an_unchanged_file_keeps_its_time() {
    let desk = Desk::new();
    desk.write("core.toml", EVERY_FILE);
    desk.run("tracefab generate core.toml -o out");
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30);
    fs::File::options().write(true).open(desk.path("out/core.v")).unwrap().set_modified(long_ago).unwrap();
    desk.run("tracefab generate core.toml -o out");
    assert_eq!(fs::metadata(desk.path("out/core.v")).unwrap().modified().unwrap(), long_ago);
}

#[test]
fn the_users_own_file_is_never_overwritten() {
    let desk = Desk::new();
    desk.write("core.toml", EVERY_FILE);
    let mine = "// Top level, traced with tracefab.\nmodule core; endmodule";
    desk.write("rtl/core.v", mine);
    assert!(
        desk.fail("tracefab generate core.toml -o rtl", 1).contains("core.v is not a file that tracefab generated")
    );
    assert_eq!((desk.list("rtl"), desk.read("rtl/core.v")), (vec!["core.v".to_owned()], mine.to_owned()));
}

#[test]
fn a_trace_keeps_its_metadata() {
    let desk = Desk::new();
    desk.write("core.toml", EVERY_FILE);
    desk.run("tracefab generate core.toml -o run");
    let layout = tracefab::schema::load(desk.path("core.toml")).unwrap();
    desk.write("run/stream_0", [0xC1FC_1FC1, layout.id].map(u32::to_le_bytes).concat());
    desk.run("tracefab generate core.toml -o run --ctf 2");

    let metadata = desk.read("run/metadata");
    desk.write("core.toml", format!("{EVERY_FILE}\nfields.added = 'u3'"));
    assert!(desk.fail("tracefab generate core.toml -o run", 1).contains("is a trace of another core"));
    assert_eq!(desk.read("run/metadata"), metadata);
}

#[test]
fn a_thousand_events_generate() {
    let desk = Desk::new();
    let events: String = (0..1000).map(|index| format!("events.e{index}.fields.value = 'u12'\n")).collect();
    desk.write("core.toml", format!("name = 'core'\nclock = 1e8\nlink = 'uart'\n{events}"));
    assert!(desk.run("tracefab generate core.toml -o out").contains("[11:0] e999_value"));
    assert_eq!(desk.read("out/metadata").matches("\nevent {").count(), 1000);
}

#[test]
fn bash_completes_commands_and_wrappers() {
    let desk = Desk::new();
    desk.write("complete.sh", desk.run("tracefab completions bash"));
    let complete = |words: &str| {
        let script = format!(
            r#". ./complete.sh; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _tracefab tracefab "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo -n "${{COMPREPLY[@]}}""#
        );
        String::from_utf8(succeed(desk.command("bash -c").arg(script)).stdout).unwrap()
    };
    assert_eq!(complete("tracefab gen"), "generate");
    assert_eq!(complete("tracefab generate --with am"), "amaranth");
}

#[test]
fn the_json_schema_takes_the_examples_and_flags_a_typo() {
    const VALIDATE: &str = "import json, sys, tomllib, jsonschema
schema = json.load(open('schema.json'))
jsonschema.Draft7Validator.check_schema(schema)
print(*(jsonschema.Draft7Validator(schema).is_valid(tomllib.load(open(path, 'rb'))) for path in sys.argv[1:]))";
    let desk = Desk::new();
    desk.write("schema.json", desk.run("tracefab json-schema"));
    desk.write("typo.toml", "name = 'core'\nclock = 1e8\nevents.e.fields.f.fields.g = { type = 'u8', bse = 16 }");
    let examples = fs::read_dir(source("../examples")).unwrap().map(|entry| entry.unwrap().path());
    let mut valid: Vec<_> = examples.filter(|path| path.extension().is_some_and(|ending| ending == "toml")).collect();
    valid.push(source("../tests/awkward.toml"));
    let output = succeed(desk.command("python3 -c").arg(VALIDATE).args(&valid).arg("typo.toml"));
    assert_eq!(String::from_utf8(output.stdout).unwrap().trim(), "True ".repeat(valid.len()) + "False");
}
