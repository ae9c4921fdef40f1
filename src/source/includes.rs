//! The files that a cached result depends on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::cache::digest;
use super::{Source, SourceOptions};

/// With these, the same files may give another result.
const UNREPEATABLE: [&str; 4] = ["__has_include", "__DATE__", "__TIME__", "__TIMESTAMP__"];

/// What was at a path when a program was compiled.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Probe {
    path: PathBuf,
    /// `None` if there was no file: one that appears there might be included instead of another.
    digest: Option<String>,
}

impl Probe {
    pub(super) fn still_holds(&self) -> bool {
        std::fs::read(&self.path).ok().map(|text| digest(&text)) == self.digest
    }
}

/// Records every included file, and every place where a new file could hide one of them.
/// Gives `None` if the result must not be cached.
pub(super) fn probe(
    source: &Source,
    options: &SourceOptions,
    included: &[PathBuf],
    started: SystemTime,
) -> Option<Vec<Probe>> {
    let in_memory = source.headers.iter().map(|(_, text)| text).chain([&source.text]);
    let mut texts = in_memory.map(Vec::as_slice).chain(options.flags.iter().map(String::as_bytes));
    if !texts.all(is_repeatable) {
        return None;
    }
    let included: Vec<&Path> = included.iter().map(|file| plain(file)).collect();
    let searched = options.include_folders.iter().map(PathBuf::as_path).chain([source.folder()]);
    let beside = included.iter().filter_map(|file| file.parent());
    let folders: BTreeSet<&Path> = searched.map(plain).chain(beside).collect();
    let mut paths: BTreeSet<PathBuf> = included.iter().map(PathBuf::from).collect();
    for file in &included {
        if std::fs::metadata(file).ok()?.modified().ok()? > started {
            return None;
        }
        for name in folders.iter().filter_map(|folder| file.strip_prefix(folder).ok()) {
            paths.extend(folders.iter().map(|folder| folder.join(name)));
        }
    }
    let probe = |path: PathBuf| match std::fs::read(&path) {
        Ok(text) => is_repeatable(&text).then(|| Probe { path, digest: Some(digest(&text)) }),
        Err(_) => Some(Probe { path, digest: None }),
    };
    paths.into_iter().map(probe).collect()
}

fn is_repeatable(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    !UNREPEATABLE.iter().any(|word| text.contains(word))
}

/// A path as clang lists it: without a leading `./`.
fn plain(path: &Path) -> &Path {
    path.strip_prefix(".").unwrap_or(path)
}

/// A path that clang cannot take for an option or a response file.
pub(super) fn as_argument(path: &Path) -> PathBuf {
    Path::new(".").join(plain(path))
}

/// The prerequisites of the Make rule that `clang -MD` writes.
pub(super) fn parse_rule(rule: &str) -> Vec<PathBuf> {
    let (mut names, mut name) = (Vec::new(), String::new());
    let mut characters = rule.split_once(':').unwrap_or_default().1.chars().peekable();
    while let Some(character) = characters.next() {
        let literal = match character {
            '\\' if characters.next_if_eq(&'\n').is_some() => continue,
            '\\' => characters.next_if(|next| matches!(next, ' ' | '#')).unwrap_or('\\'),
            '$' => characters.next_if_eq(&'$').unwrap_or('$'),
            ' ' | '\n' => {
                names.push(std::mem::take(&mut name));
                continue;
            }
            other => other,
        };
        name.push(literal);
    }
    names.into_iter().chain([name]).filter(|name| !name.is_empty()).map(PathBuf::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_are_unescaped() {
        let files = parse_rule("module: a.h my\\ dir/b\\#.h \\\n  c$$.h\n");
        assert_eq!(files, ["a.h", "my dir/b#.h", "c$.h"].map(PathBuf::from));
    }
}
