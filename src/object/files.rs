//! The files that a build reads and writes.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Error, ErrorKind, Result};
use crate::runtime::{Options, Program};
use crate::source::{Source, SourceOptions};

/// A program that was read from files.
pub(crate) struct Inputs {
    pub(crate) program: Program,
    /// Every file that it came from, headers included.
    pub(crate) files: Vec<PathBuf>,
    /// What the front end printed.
    pub(crate) warnings: String,
}

impl Inputs {
    /// Reads and links files. One named `*.cl` is OpenCL C, and any other is SPIR-V.
    pub(crate) fn read(
        paths: &[PathBuf],
        source: &SourceOptions,
        options: &Options,
    ) -> Result<Self> {
        let (mut files, mut warnings, mut modules) = (paths.to_vec(), String::new(), Vec::new());
        for path in paths {
            modules.push(
                if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cl")) {
                    let compiled = Source::from_file(path)?.compile(source)?;
                    warnings.push_str(compiled.warnings());
                    files.extend_from_slice(compiled.included_files());
                    compiled.spirv().to_vec()
                } else {
                    fs::read(path).map_err(|cause| failure("read", path, &cause))?
                },
            );
        }
        let names = paths.iter().map(|path| path.display().to_string());
        let named: Vec<_> = names.zip(modules.iter().map(Vec::as_slice)).collect();
        Ok(Self { program: Program::link_named(&named, options)?, files, warnings })
    }
}

/// Writes files so that a failure leaves each as it was: all are staged before any is replaced.
pub(crate) fn write_files(files: &[(&Path, &[u8])]) -> Result<()> {
    let mut staged = Vec::new();
    for &(path, bytes) in files {
        let destination = resolve(path);
        let temporary =
            stage(&destination, bytes).map_err(|cause| failure("write", path, &cause))?;
        if temporary.is_some() && staged.iter().any(|(other, _)| *other == destination) {
            let message = format!("{} is named for two outputs", path.display());
            return Err(Error::new(ErrorKind::Io, message));
        }
        staged.push((destination, temporary));
    }
    // Devices go first, since only they are still likely to fail.
    let mut steps: Vec<_> = files.iter().zip(staged).collect();
    steps.sort_by_key(|(_, (_, temporary))| temporary.is_some());
    steps.into_iter().try_for_each(|(&(path, bytes), (destination, temporary))| {
        let outcome = match temporary {
            Some(temporary) => temporary.persist(destination).map(drop).map_err(io::Error::from),
            None => fs::write(path, bytes),
        };
        outcome.map_err(|cause| failure("write", path, &cause))
    })
}

/// The one name of a file, which need not exist yet. A link stands for what it points to.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let in_folder = || Some(fs::canonicalize(folder_of(path)).ok()?.join(path.file_name()?));
    fs::canonicalize(path).ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes the bytes beside their destination, unless that is a device or pipe, which cannot be replaced.
fn stage(destination: &Path, bytes: &[u8]) -> io::Result<Option<NamedTempFile>> {
    let old = fs::metadata(destination).ok();
    match &old {
        Some(old) if old.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(old) if !old.is_file() => return Ok(None),
        _ => {}
    }
    // This gives the new file the usual permissions, and errors that name no temporary file.
    let create = |path: &Path| fs::File::create_new(path);
    let mut temporary = tempfile::Builder::new().make_in(folder_of(destination), create)?;
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.as_file_mut().write_all(bytes)?;
    Ok(Some(temporary))
}

pub(crate) fn failure(verb: &str, path: &Path, cause: &io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot {verb} {}: {cause}", path.display()))
}
