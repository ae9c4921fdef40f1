//! Imports point one way: in the library down the table of `docs/architecture.md`, and in the
//! driver down [`DRIVER`].

use std::collections::BTreeMap;
use std::fs::read_to_string;
use std::path::Path;

use crate::pages::sources;

/// Users know `Routine` by a path in `typed`, though it runs on the runtime.
const REEXPORT: &str = "pub use crate::runtime::Routine;";

const DRIVER: &[&str] = &[
    "exports",
    "table",
    "extensions",
    "objects::command_buffer",
    "objects::kernel",
    "objects::program",
    "objects::memory",
    "objects::sampler",
    "objects::command",
    "objects::event",
    "objects::device_queue",
    "objects::queue",
    "objects::context",
    "objects::device",
    "objects::platform",
    "objects::limits",
    "objects::machine",
    "objects::settings",
    "scheduler",
    "boundary",
];

/// The row of each module. It may import from itself, and from later rows.
struct Layers(BTreeMap<String, usize>);

impl Layers {
    /// The layer that a path from the crate's root lies in, and its row.
    fn of(&self, path: &str) -> Option<(&String, &usize)> {
        self.0.iter().find(|(layer, _)| format!("{path}::").starts_with(&format!("{layer}::")))
    }

    /// Checks each module of a crate but the `roots`, and counts the imports between layers.
    fn check(&self, folder: &str, roots: &[&str]) -> usize {
        let root = read_to_string(Path::new(folder).join("lib.rs")).unwrap();
        let mut checked = 0;
        for (file, text) in sources(Path::new(folder)) {
            let Some(module) = file[folder.len() + 1..].strip_suffix(".rs") else { continue };
            let module = module.trim_end_matches("/mod").replace('/', "::");
            if roots.contains(&module.as_str()) || module.contains("tests") {
                continue;
            }
            let (own, row) = self.of(&module).unwrap_or_else(|| panic!("{file} has no layer"));
            for import in imports(&text, &module) {
                let layer = self.of(&import).or_else(|| self.of(&definition(&import, &root)?));
                if let Some((_, its_row)) = layer.filter(|&(layer, _)| layer != own) {
                    assert!(its_row > row, "{file} imports {import}, which is not below it");
                    checked += 1;
                }
            }
        }
        checked
    }
}

/// Every path in the code, with its braces expanded. Comments and unit tests do not count.
fn paths(text: &str) -> Vec<String> {
    let (mut found, mut open, mut path) = (Vec::new(), Vec::<String>::new(), String::new());
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    let code = lines.filter(|line| !line.trim_start().starts_with("//") && *line != REEXPORT);
    for character in code.flat_map(|line| line.chars().chain([' '])) {
        match character {
            '{' if path.ends_with("::") => open.push(std::mem::take(&mut path)),
            ':' | '_' | 'a'..='z' | 'A'..='Z' | '0'..='9' => path.push(character),
            _ => {
                if !path.is_empty() {
                    found.push(open.concat() + &std::mem::take(&mut path));
                }
                if character == '}' {
                    open.pop();
                }
            }
        }
    }
    found
}

/// The paths in a module that start with `crate::` or `super::`, from the crate's root.
fn imports(text: &str, module: &str) -> Vec<String> {
    let absolute = |path: &String| {
        if let Some(path) = path.strip_prefix("crate::") {
            return Some(path.to_owned());
        }
        let rest = path.trim_start_matches("super::");
        let steps_up = (path.len() - rest.len()) / "super::".len();
        let mut parts: Vec<_> = module.split("::").collect();
        parts.truncate(parts.len().saturating_sub(steps_up));
        (steps_up > 0).then(|| [parts, vec![rest]].concat().join("::"))
    };
    paths(text).iter().filter_map(absolute).collect()
}

/// Where an item comes from that the crate's root exports.
fn definition(import: &str, root: &str) -> Option<String> {
    let name = format!("::{}", import.split("::").next()?);
    let exports =
        root.split("\npub use ").skip(1).filter_map(|rest| rest.split_inclusive(';').next());
    exports.flat_map(paths).find(|path| path.ends_with(&name))
}

#[test]
fn the_librarys_imports_point_down_the_table() {
    let page = read_to_string("docs/architecture.md").unwrap();
    let mut rows = BTreeMap::new();
    for (row, line) in page.lines().filter(|line| line.starts_with("| `src/")).enumerate() {
        for path in line.split('|').nth(1).unwrap().split("`src/").skip(1) {
            rows.insert(path.split(['/', '.']).next().unwrap().to_owned(), row);
        }
    }
    assert!(Layers(rows).check("src", &["lib", "main"]) > 500);
}

#[test]
fn the_drivers_imports_point_down_its_layers() {
    let rows = DRIVER.iter().enumerate().map(|(row, &layer)| (layer.to_owned(), row));
    assert!(Layers(rows.collect()).check("icd/src", &["lib", "objects"]) > 100);
}

#[test]
fn every_form_of_import_is_seen() {
    let code =
        "use crate::{\n    lock, objects::{queue, event::Event}};\nsuper::super::table::f();";
    let found = imports(code, "boundary::entry");
    assert_eq!(found, ["lock", "objects::queue", "objects::event::Event", "table::f"]);
    let root = "\npub use error::Error;\npub use runtime::{\n    Kernel, Program,\n};";
    assert_eq!(definition("Program::new", root).unwrap(), "runtime::Program");
}
