//! `tracefab init`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use tracefab_schema::design::{Sources, Wiring, elaborate, relative_path};
use tracefab_schema::model::{Event, Field, Type};

use crate::status::Status;

const EXAMPLES: &str = "Examples:
  tracefab init
  tracefab init rtl/soc_trace.toml
  tracefab init --top soc rtl/*.v
  tracefab init --top soc soc.f -I rtl/include -D FPGA -o soc_trace.toml";

/// Write a first schema: a commented one, or one for your design's state machines and buses
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// With --top, the design's sources and `.f` lists; without, the schema to write
    files: Vec<PathBuf>,
    /// The schema to write, which must not exist yet [default: trace.toml]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The design's top module
    #[arg(long, value_name = "MODULE", requires = "files")]
    top: Option<String>,
    /// A folder that `include searches
    #[arg(short = 'I', long, value_name = "DIR", requires = "top")]
    include: Vec<PathBuf>,
    /// A macro
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]", requires = "top")]
    define: Vec<String>,
    /// A parameter of the top module
    #[arg(short = 'G', long, value_name = "NAME=VALUE", requires = "top")]
    parameter: Vec<String>,
}

pub fn run(mut args: Args) -> anyhow::Result<Status> {
    let ends_in =
        |file: &PathBuf, ends: &[&str]| ends.iter().any(|end| file.extension().is_some_and(|own| own == *end));
    let is_schema =
        |file: &PathBuf| ends_in(file, &["toml"]) || args.top.is_none() && !ends_in(file, &["v", "sv", "f"]);
    let (schemas, sources): (Vec<_>, _) = args.files.drain(..).partition(is_schema);
    let mut schemas = args.output.take().into_iter().chain(schemas);
    let file = schemas.next().unwrap_or("trace.toml".into());
    ensure!(schemas.next().is_none(), "name one schema to write");
    ensure!(args.top.is_some() || sources.is_empty(), "name the design's top module with --top");
    args.files = sources;

    let name = file.display();
    let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).with_context(|| format!("cannot make a folder for {name}"))?;
    let (text, found) = match &args.top {
        Some(top) => for_design(top, &args, folder).map(|(text, found)| (text, Some(found)))?,
        None => (tracefab::schema::STARTER.to_owned(), None),
    };
    match File::create_new(&file).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => bail!("{name} exists already; name another file"),
        written => written.with_context(|| format!("cannot write {name}"))?,
    }
    let advice = match found {
        None => "List your events in it, then run `tracefab generate` or `tracefab sim` on it.".to_owned(),
        Some(found) => format!("{found}\n\n{}", next_steps(&file)?),
    };
    writeln!(io::stdout(), "Wrote {name}. {advice}")?;
    Ok(Status::Done)
}

/// The events of the schema in `file`, which a trigger will name, and the commands to use on it.
fn next_steps(file: &Path) -> anyhow::Result<String> {
    let (schema, name) = (tracefab_schema::load(file)?.schema, file.display());
    schema.wiring.iter().flat_map(|wiring| &wiring.warnings).for_each(|warning| eprintln!("warning: {warning}"));
    let events = schema.events.iter().filter(|event| !event.firing.is_the_cores_own());
    let described = |field: &Field| match &field.ty {
        Type::Integer { labels: Some(enumeration), .. } => {
            format!(
                "{} ({})",
                field.name,
                Vec::from_iter(enumeration.labels.iter().map(|label| &*label.name)).join(", ")
            )
        }
        _ => field.name.clone(),
    };
    let line = |event: &Event| {
        format!("  {}: {}\n", event.name, Vec::from_iter(event.fields.iter().map(described)).join(", "))
    };
    let simulation = match schema.wiring.as_ref().is_some_and(Wiring::can_run) {
        true => {
            format!("  tracefab sim {name} --design --trigger 'EVENT.FIELD == VALUE' -o run    # Without a board\n")
        }
        false => String::new(),
    };
    Ok(format!(
        "Events and their fields:\n{}\nSet the clock's frequency in it. Then:\n  \
         tracefab signals {name}    # What else there is to trace\n{simulation}  \
         tracefab generate {name} -o build    # For a board",
        events.map(line).collect::<String>()
    ))
}

/// A schema to keep in `folder`, and what it has found.
fn for_design(top: &str, args: &Args, folder: &Path) -> anyhow::Result<(String, String)> {
    let mut sources = Sources::of(top);
    let here = Path::new("");
    args.files.iter().try_for_each(|file| sources.add_files(here, &file.to_string_lossy()))?;
    args.include.iter().try_for_each(|include| sources.add_include(here, &include.to_string_lossy()))?;
    args.define.iter().try_for_each(|define| sources.add_define(define))?;
    for parameter in &args.parameter {
        let (name, value) = parameter.split_once('=').with_context(|| format!("`{parameter}` is not NAME=VALUE"))?;
        sources.add_parameter(name, value)?;
    }

    let from_schema = |paths: &[PathBuf]| {
        let path = |path: &PathBuf| if path.is_absolute() { path.clone() } else { relative_path(path, folder) };
        paths.iter().map(|each| path(each).to_string_lossy().into_owned()).collect()
    };
    let listed = [
        ("files", from_schema(&args.files)),
        ("include", from_schema(&args.include)),
        ("defines", args.define.clone()),
    ];
    let design = elaborate(&sources)?;
    if let Some((name, _)) = sources.parameters.iter().find(|(name, _)| !design.parameters.contains(name)) {
        bail!("`{top}` has no parameter `{name}`; its parameters are: {}", design.parameters.join(", "));
    }
    let survey = tracefab_schema::survey(design, &sources, &listed);
    let named =
        |what: &str, name: Option<String>| name.map_or(format!("no {what}"), |name| format!("the {what} `{name}`"));
    let counted = |count: usize, one: &str, many: &str| format!("{count} {}", if count == 1 { one } else { many });
    let found = format!(
        "Found {}, {}, {} and {}.",
        named("clock", survey.clock),
        named("reset", survey.reset),
        counted(survey.state_machines, "state machine", "state machines"),
        counted(survey.buses, "bus", "buses")
    );
    Ok((survey.text, found))
}
