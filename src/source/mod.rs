//! OpenCL C to SPIR-V, through an external clang and a disk cache.
//!
//! Nothing here links LLVM or starts a shell. [`tools`] finds the programs, [`job`] runs them,
//! [`language`] says what the source may use, and [`cache`] keeps the results.

mod cache;
mod includes;
mod job;
mod language;
mod options;
mod repairs;
mod tools;

use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

pub use language::{language_extensions, language_features};
pub use options::SourceOptions;

use crate::{Error, ErrorKind, Result};
use cache::{Cache, Key};
use job::Job;
use tools::Tools;

/// The text of an OpenCL C program.
///
/// ```no_run
/// use spirlift::{Source, SourceOptions};
///
/// let source = Source::from_text("kernel void k(global int *out) { *out = ANSWER; }");
/// let compiled = source.compile(&SourceOptions::parse("-D ANSWER=42")?)?;
/// std::fs::write("k.spv", compiled.spirv())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Source {
    text: Vec<u8>,
    /// Where the text came from. Quoted includes are looked for beside it, or else in the
    /// current folder.
    path: Option<PathBuf>,
    headers: Vec<(PathBuf, Vec<u8>)>,
}

/// What the front end made of a [`Source`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompiledSource {
    spirv: Vec<u8>,
    warnings: String,
    included: Vec<PathBuf>,
}

impl CompiledSource {
    /// The SPIR-V module.
    pub fn spirv(&self) -> &[u8] {
        &self.spirv
    }

    /// What the front end printed.
    pub fn warnings(&self) -> &str {
        &self.warnings
    }

    /// The files that the source included, for a build system to watch.
    pub fn included_files(&self) -> &[PathBuf] {
        &self.included
    }
}

impl Source {
    /// A program held in memory.
    pub fn from_text(text: impl Into<Vec<u8>>) -> Self {
        Self { text: text.into(), path: None, headers: Vec::new() }
    }

    /// Reads a program from a file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = std::fs::read(path).map_err(|cause| io_error(path.display(), cause))?;
        Ok(Self { text, path: Some(path.to_owned()), headers: Vec::new() })
    }

    /// Lets the program include `text` as `name`, ahead of any include folder. The first header
    /// with a name wins.
    pub fn add_header(&mut self, name: impl AsRef<Path>, text: impl Into<Vec<u8>>) -> Result<()> {
        let name = name.as_ref();
        let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if name.file_name().is_none() || !name.components().all(stays_inside) {
            let name = name.display();
            return Err(Error::invalid(format!(
                "the header name `{name}` must be a relative path without `..`"
            )));
        }
        if self.headers.iter().all(|(other, _)| other != name) {
            self.headers.push((name.to_owned(), text.into()));
        }
        Ok(())
    }

    /// Compiles the program with clang, or takes the result from the disk cache.
    ///
    /// The error's message holds the front end's diagnostics, or says what to install.
    pub fn compile(&self, options: &SourceOptions) -> Result<CompiledSource> {
        self.compile_with(options, &Tools::find()?, Cache::from_environment().as_ref())
    }

    fn compile_with(
        &self,
        options: &SourceOptions,
        tools: &Tools,
        cache: Option<&Cache>,
    ) -> Result<CompiledSource> {
        let key = self.key(options, tools);
        if let Some(compiled) = cache.and_then(|cache| cache.load(&key)) {
            return Ok(compiled);
        }
        let started = SystemTime::now();
        let job = Job::prepare(self, options)?;
        let compiled = job.run_first_that_works(&tools.routes(options.wants_metadata())?)?;
        if let Some(cache) = cache
            && let Some(probes) = includes::probe(self, options, &compiled.included, started)
        {
            cache.store(&key, probes, &compiled);
        }
        Ok(compiled)
    }

    /// Everything that decides the result, apart from the files that it includes.
    fn key(&self, options: &SourceOptions, tools: &Tools) -> Key {
        let mut key = Key::new();
        key.add(env!("CARGO_PKG_VERSION"));
        key.add(tools.identity());
        key.add(language::prelude());
        key.add(repairs::for_direct_route());
        key.add(repairs::for_translated_route());
        key.add_all(job::front_end_flags(options).iter().map(|flag| flag.as_encoded_bytes()));
        key.add(self.path.as_deref().unwrap_or(Path::new("")).as_os_str().as_encoded_bytes());
        key.add(&self.text);
        for (name, text) in &self.headers {
            key.add(name.as_os_str().as_encoded_bytes());
            key.add(text);
        }
        key
    }

    /// The first place where a quoted include is looked for.
    fn folder(&self) -> &Path {
        let parent = self.path.as_deref().and_then(Path::parent);
        parent.filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }
}

fn io_error(place: impl std::fmt::Display, cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("{place}: {cause}"))
}

#[cfg(all(test, unix))]
mod tests;
