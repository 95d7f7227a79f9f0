//! No file of this crate imports itself through others.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// A module's path below the crate.
type Module = Vec<String>;

fn read_all(folder: &Path, module: &Module, files: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let below = [module.as_slice(), &[name.to_owned()]].concat();
        if path.is_dir() {
            read_all(&path, &below, files);
        } else if path.extension().is_some_and(|it| it == "rs") && name != "tests" {
            let own = if ["mod", "lib"].contains(&name) { module.clone() } else { below };
            files.insert(own, fs::read_to_string(&path).unwrap());
        }
    }
}

/// Every path that a file writes outside its comments and tests, with the groups of a `use` spelt out.
fn paths(source: &str) -> Vec<Vec<String>> {
    let code = source.split("mod tests {").next().unwrap().lines().map(|line| line.split("//").next().unwrap());
    let code = code.collect::<Vec<_>>().join(" ").replace("$crate", "wherever_the_macro_is_used");
    let (mut paths, mut groups) = (Vec::new(), Vec::<String>::new());
    for token in code.split_inclusive(|it: char| !(it.is_alphanumeric() || "_:".contains(it))) {
        let path = token.trim_end_matches(|it: char| !(it.is_alphanumeric() || "_:".contains(it)));
        let whole = groups.concat() + path;
        if token.ends_with("::{") {
            groups.push(path.to_owned());
        } else if !path.is_empty() && whole.contains("::") {
            paths.push(whole.split("::").map(str::to_owned).collect());
        }
        if token.ends_with('}') {
            groups.pop();
        }
    }
    paths
}

/// The innermost file that `path`, written in `from`, leads into.
fn resolve(files: &BTreeMap<Module, String>, from: &Module, path: &[String]) -> Module {
    let mut module = from.clone();
    for step in path {
        match step.as_str() {
            "crate" => module.clear(),
            "super" => _ = module.pop(),
            "self" => {}
            _ if files.contains_key(&[module.as_slice(), std::slice::from_ref(step)].concat()) => {
                module.push(step.clone())
            }
            _ => break,
        }
    }
    module
}

#[test]
fn there_is_no_circle() {
    let mut files = BTreeMap::new();
    read_all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Vec::new(), &mut files);
    // The proofs are tests, and share their helpers through their parent.
    files.retain(|module, _| module.first().is_none_or(|top| top != "proofs"));
    let imports = files.iter().map(|(module, file)| {
        // The macro `ports!` can only be named at the crate's root.
        let paths = paths(file).into_iter().filter(|path| *path != ["crate", "ports"]);
        (module, paths.map(|path| resolve(&files, module, &path)).filter(|it| it != module).collect::<BTreeSet<_>>())
    });
    let imports: BTreeMap<_, _> = imports.collect();
    assert!(imports[&vec!["top".to_owned()]].contains(&vec!["rtl".to_owned()]), "imports are not being found");

    let imports_itself = |start: &&&Module| {
        let (mut reached, mut unvisited) = (BTreeSet::new(), vec![**start]);
        while let Some(module) = unvisited.pop() {
            unvisited.extend(imports.get(module).into_iter().flatten().filter(|next| reached.insert(*next)));
        }
        reached.contains(**start)
    };
    let in_circles: Vec<_> = imports.keys().filter(imports_itself).map(|module| module.join("::")).collect();
    assert!(in_circles.is_empty(), "{in_circles:?}");
}
