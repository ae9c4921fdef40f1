//! Finds clang and llvm-spirv, and decides how to get SPIR-V from them.

use std::cmp::Reverse;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Error, ErrorKind, Result};

/// The first clang that writes SPIR-V itself.
const FIRST_DIRECT_CLANG: u32 = 20;

const WHAT_TO_INSTALL: &str = "Install clang 20 or later (Debian: `apt install clang-22`), or an \
    older clang with its llvm-spirv (`apt install clang-15 llvm-spirv-15`), or set SPIRLIFT_CLANG \
    to the path of one. SPIR-V needs no clang.";

/// A way from source to SPIR-V.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Route {
    /// clang's own SPIR-V back end.
    Direct { clang: PathBuf },
    /// clang to LLVM bitcode, then llvm-spirv.
    Translated { clang: PathBuf, clang_version: u32, translator: PathBuf },
}

/// The programs that are installed, in the order of `PATH`.
#[derive(Debug)]
pub(super) struct Tools {
    clangs: Vec<PathBuf>,
    translators: Vec<PathBuf>,
}

impl Tools {
    /// Looks in the settings and on `PATH`, without starting a process.
    pub(super) fn find() -> Result<Self> {
        let setting = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let path = setting("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
        Self::find_in(&path, setting("SPIRLIFT_CLANG"), setting("SPIRLIFT_LLVM_SPIRV"))
    }

    pub(super) fn find_in(
        path: &OsStr,
        clang: Option<OsString>,
        translator: Option<OsString>,
    ) -> Result<Self> {
        let folders: Vec<PathBuf> =
            std::env::split_paths(path).filter(|folder| folder.is_absolute()).collect();
        let (mut clangs, mut translators) = (Vec::new(), Vec::new());
        for folder in &folders {
            let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
            let mut names: Vec<OsString> = entries.map(|entry| entry.file_name()).collect();
            names.retain(|name| is_named(name, "clang") || is_named(name, "llvm-spirv"));
            names.sort();
            for name in names.iter().filter(|name| folder.join(name).is_file()) {
                let list = if is_named(name, "clang") { &mut clangs } else { &mut translators };
                list.push(folder.join(name));
            }
        }
        if let Some(name) = clang {
            clangs = vec![resolve("SPIRLIFT_CLANG", name.as_ref(), &folders)?];
        }
        if let Some(name) = translator {
            translators = vec![resolve("SPIRLIFT_LLVM_SPIRV", name.as_ref(), &folders)?];
        }
        if clangs.is_empty() {
            return Err(unusable("OpenCL C needs clang, and there is none on PATH"));
        }
        Ok(Self { clangs, translators })
    }

    /// Text that changes when a tool is added, removed or replaced.
    pub(super) fn identity(&self) -> String {
        let describe = |tool: &PathBuf| {
            let file = std::fs::metadata(tool).ok().map(|file| (file.len(), file.modified().ok()));
            format!("{tool:?} {file:?}\n")
        };
        self.clangs.iter().chain(&self.translators).map(describe).collect()
    }

    /// The routes to try, in order. Only llvm-spirv keeps line numbers and the types of arguments.
    pub(super) fn routes(&self, wants_metadata: bool) -> Result<Vec<Route>> {
        let clangs = newest_first(&self.clangs);
        let direct = clangs.first().filter(|(version, _)| *version >= FIRST_DIRECT_CLANG);
        let direct = direct.map(|&(_, clang)| Route::Direct { clang: clang.to_owned() });
        // A translator reads the bitcode of its own release and of older ones.
        let translated = newest_first(&self.translators).into_iter().find_map(|(limit, tool)| {
            let &(clang_version, clang) = clangs.iter().find(|(version, _)| *version <= limit)?;
            Some(Route::Translated { clang: clang.into(), clang_version, translator: tool.into() })
        });
        let routes = if wants_metadata { [translated, direct] } else { [direct, translated] };
        let routes: Vec<Route> = routes.into_iter().flatten().collect();
        if routes.is_empty() {
            return Err(unusable(&match clangs.first() {
                Some((version, clang)) => format!(
                    "{} is version {version}, which cannot write SPIR-V alone",
                    clang.display()
                ),
                None => format!("`{} --version` gives no version", self.clangs[0].display()),
            }));
        }
        Ok(routes)
    }
}

fn unusable(cause: &str) -> Error {
    Error::new(ErrorKind::Io, format!("{cause}. {WHAT_TO_INSTALL}"))
}

/// Whether a file is called `tool` or `tool-N`.
fn is_named(file: &OsStr, tool: &str) -> bool {
    let file = file.to_str().unwrap_or_default();
    let file = file.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(file);
    file.strip_prefix(tool).is_some_and(|rest| {
        rest.is_empty() || rest.strip_prefix('-').is_some_and(|n| n.parse::<u32>().is_ok())
    })
}

/// The program that a setting names: a path, or a name on `PATH`.
fn resolve(setting: &str, name: &Path, folders: &[PathBuf]) -> Result<PathBuf> {
    let found = match name.components().count() {
        1 => folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file()),
        _ => Some(name.to_owned()).filter(|path| path.is_file()),
    };
    found.ok_or_else(|| {
        unusable(&format!("{setting} names `{}`, which was not found", name.display()))
    })
}

fn newest_first(tools: &[PathBuf]) -> Vec<(u32, &Path)> {
    let mut known: Vec<_> =
        tools.iter().filter_map(|tool| Some((version(tool)?, tool.as_path()))).collect();
    known.sort_by_key(|&(version, _)| Reverse(version));
    known
}

/// The major version of a tool, from its name if possible: asking costs as much as compiling.
fn version(tool: &Path) -> Option<u32> {
    let from_name = |path: &Path| {
        let (name, number) = path.file_name()?.to_str()?.rsplit_once('-')?;
        matches!(name, "clang" | "llvm-spirv").then(|| number.parse().ok())?
    };
    from_name(tool).or_else(|| from_name(&tool.canonicalize().ok()?)).or_else(|| ask_version(tool))
}

fn ask_version(tool: &Path) -> Option<u32> {
    let mut command = Command::new(tool);
    command.arg("--version").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let text = child.stdout.take().map(std::io::read_to_string);
    // Waiting fails in a host that ignores SIGCHLD, and the text is all that matters.
    let _ = child.wait();
    text?.ok()?.split_once("version ")?.1.split('.').next()?.parse().ok()
}
