//! `spirlift build`.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::inputs::{CodeArgs, ReadArgs, TargetArgs, parse_group_size};
use super::output;
use super::progress::StatusLine;
use crate::emit::{self, Level};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Kernel, Module};
use crate::object::files::is_source;
use crate::object::{Progress, depfile, lower};
use crate::passes::Pass;
use crate::runtime::compiling;
use crate::{Object, ObjectOptions, Options, Source};

/// Compile kernels to an object file and a C header
#[derive(clap::Args)]
pub(super) struct Args {
    /// SPIR-V modules or OpenCL C (*.cl), which are linked together
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Where to write, or - for the standard output [default: NAME.o, NAME.spv, or - for text]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write a header for C and C++
    #[arg(long, value_name = "FILE")]
    header: Option<PathBuf>,
    /// Also write a rule for make or ninja that lists the files that were read
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,
    /// Who reads that rule, which matters only if a path has unusual characters
    #[arg(long, value_name = "TOOL", value_enum, default_value_t, requires = "depfile")]
    depfile_for: BuildTool,
    /// What to write
    #[arg(long, value_enum, default_value_t)]
    emit: Stage,
    /// Build only this kernel (repeatable)
    #[arg(long, value_name = "NAME")]
    kernel: Vec<String>,
    /// Make this function a global symbol too (repeatable)
    #[arg(long, value_name = "NAME")]
    export: Vec<String>,
    /// Start every global name with this
    #[arg(long)]
    prefix: Option<String>,
    #[command(flatten)]
    target: TargetArgs,
    /// Require groups of this size, for faster code, of one kernel or of each that requires no other
    /// (repeatable)
    #[arg(long, value_name = "[KERNEL=]X[,Y[,Z]]", value_parser = parse_local)]
    local: Vec<Local>,
    /// Promise that every buffer is under 2 GB, for faster code
    #[arg(long)]
    small_buffers: bool,
    /// Say how each kernel was vectorised, and what stood in the way, on the standard error
    #[arg(long)]
    report: bool,
    /// Report the time that each pass takes, on the standard error
    #[arg(long)]
    time_passes: bool,
    #[command(flatten)]
    code: CodeArgs,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Stage {
    /// A relocatable object
    #[default]
    #[value(alias = "obj")]
    Object,
    /// OpenCL C, with its headers included and its macros expanded
    Preprocessed,
    /// The syntax tree of OpenCL C
    Ast,
    /// A SPIR-V module from OpenCL C, which other drivers take too
    Spirv,
    /// spirlift's IR, after the last pass
    Ir,
    /// Cranelift's IR
    Clif,
    /// Assembly
    Asm,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum BuildTool {
    /// GNU make
    #[default]
    Make,
    /// ninja, or CMake with any generator
    Ninja,
}

/// A value of `--local`.
#[derive(Clone)]
struct Local {
    kernel: Option<String>,
    size: [u32; 3],
}

fn parse_local(text: &str) -> Result<Local, String> {
    let (kernel, size) =
        text.rsplit_once('=').map_or((None, text), |(name, size)| (Some(name), size));
    Ok(Local { kernel: kernel.map(String::from), size: parse_group_size(size)? })
}

impl Args {
    pub(super) fn run(self) -> Result<()> {
        if let Stage::Preprocessed | Stage::Ast | Stage::Spirv = self.emit {
            return self.run_front_end();
        }
        let needs_object = self.emit == Stage::Object || self.header.is_some();
        let target = self.target.resolve()?;
        let mut options = self.export.iter().fold(self.code.options()?, Options::export);
        if self.emit == Stage::Clif && self.code.vector_bits.is_none() {
            // Cranelift is given no function with wider vectors.
            options = options.vector_bits(128);
        }
        let selection = self.selection().target(if needs_object { target } else { target.best() });

        let watch = Watch::new();
        watch.line.update(|| "reading".to_owned());
        let inputs = watch.time("(read)", || self.read.read(&self.inputs, options))?;
        let lowered = lower(&inputs.program, &selection, &watch)?;
        watch.line.update(|| "generating machine code".to_owned());
        let emit = || needs_object.then(|| Object::emit(&lowered, &selection)).transpose();
        let object = watch.time("(emit)", emit)?;
        let Level { target, module } = lowered.best();
        let product = watch.time("(emit)", || match self.emit {
            Stage::Object => Ok(object.iter().flat_map(Object::bytes).copied().collect()),
            Stage::Preprocessed | Stage::Ast | Stage::Spirv => unreachable!("these need no passes"),
            Stage::Ir => Ok(module.to_string().into_bytes()),
            Stage::Clif => compiling(|| emit::clif(module, target)).map(String::into_bytes),
            Stage::Asm => compiling(|| emit::asm(module, target)).map(String::into_bytes),
        })?;
        let times = watch.finish();

        let output = self.output();
        let mut outputs = vec![(&output, product)];
        if let (Some(path), Some(object)) = (&self.header, &object) {
            outputs.push((path, object.c_header().into_bytes()));
        }
        outputs.extend(self.rules(&output, &inputs.files)?);
        output::write(&outputs, &inputs.files)?;
        if self.report {
            output::note(report(module));
        }
        if self.time_passes {
            output::note(time_table(&times));
        }
        Ok(())
    }

    fn selection(&self) -> ObjectOptions {
        let with_size = |options: ObjectOptions, Local { kernel, size }: &Local| match kernel {
            Some(kernel) => options.kernel_local_size(kernel, *size),
            None => options.local_size(*size),
        };
        let options = self.kernel.iter().fold(ObjectOptions::new(), ObjectOptions::kernel);
        let options = self.prefix.iter().fold(options, ObjectOptions::prefix);
        self.local.iter().fold(options, with_size).small_buffers(self.small_buffers)
    }

    /// Writes one of the stages from OpenCL C to SPIR-V.
    fn run_front_end(&self) -> Result<()> {
        let refuse = |message| Err(Error::new(ErrorKind::Usage, message));
        let path = match &self.inputs[..] {
            [path] if is_source(path) => path,
            _ => return refuse("this --emit takes one file of OpenCL C, whose name ends in .cl"),
        };
        if self.header.is_some() || (self.depfile.is_some() && self.emit != Stage::Spirv) {
            return refuse("this --emit gives no such second file; build an object for that");
        }
        let (source, options) = (Source::from_file(path)?, self.read.source_options()?);
        let mut files = self.inputs.clone();
        let product = match self.emit {
            Stage::Preprocessed => source.preprocess(&options)?.into_bytes(),
            Stage::Ast => source.syntax_tree(&options)?.into_bytes(),
            _ => {
                let compiled = source.compile(&options)?;
                output::diagnostics(compiled.warnings());
                files.extend_from_slice(compiled.included_files());
                compiled.spirv().to_vec()
            }
        };
        let output = self.output();
        let mut outputs = vec![(&output, product)];
        outputs.extend(self.rules(&output, &files)?);
        output::write(&outputs, &files)
    }

    /// The depfile and its text, if one is wanted.
    fn rules(&self, output: &Path, inputs: &[PathBuf]) -> Result<Option<(&PathBuf, Vec<u8>)>> {
        let rules = || match self.depfile_for {
            BuildTool::Make => depfile::for_make(output, inputs),
            BuildTool::Ninja => depfile::for_ninja(output, inputs),
        };
        self.depfile.as_ref().map(|path| Ok((path, rules()?))).transpose()
    }

    fn output(&self) -> PathBuf {
        let extension = match self.emit {
            Stage::Object => Some("o"),
            Stage::Spirv => Some("spv"),
            _ => None,
        };
        let name = self.inputs[0].file_name().zip(extension);
        let usual = || name.map_or("-".into(), |(name, it)| Path::new(name).with_extension(it));
        self.output.clone().unwrap_or_else(usual)
    }
}

/// Adds up the time of each step, and shows progress.
struct Watch {
    times: Mutex<Vec<(&'static str, Duration)>>,
    parts: AtomicUsize,
    parts_done: AtomicUsize,
    line: StatusLine,
}

impl Watch {
    fn new() -> Self {
        let (times, parts, parts_done) = Default::default();
        Self { times, parts, parts_done, line: StatusLine::new() }
    }

    fn show(&self, step: &str) {
        let [done, all] = [&self.parts_done, &self.parts].map(|count| count.load(Relaxed));
        self.line.update(|| format!("compiling: {done} of {all} parts done, last step: {step}"));
    }

    fn time<T>(&self, step: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let outcome = work();
        self.add(step, start.elapsed());
        outcome
    }

    fn add(&self, step: &'static str, time: Duration) {
        let mut times = self.times.lock().unwrap_or_else(PoisonError::into_inner);
        match times.iter_mut().find(|(name, _)| *name == step) {
            Some((_, total)) => *total += time,
            None => times.push((step, time)),
        }
    }

    fn finish(self) -> Vec<(&'static str, Duration)> {
        self.times.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Watch {
    fn pass_ran(&self, pass: &Pass, time: Duration) {
        self.add(pass.name, time);
        self.show(pass.name);
    }

    fn parts(&self, count: usize) {
        self.parts.store(count, Relaxed);
        self.show("start");
    }

    fn part_done(&self) {
        self.parts_done.fetch_add(1, Relaxed);
    }
}

fn report(module: &Module) -> String {
    let section = |kernel: &Kernel| {
        let remarks: String = kernel.remarks.iter().map(|remark| format!("  {remark}\n")).collect();
        format!("kernel {}\n{remarks}", kernel.info.name)
    };
    module.kernels.iter().map(section).collect()
}

/// A pass that runs several times, or on several kernels, has one row with the sum.
fn time_table(times: &[(&str, Duration)]) -> String {
    let total: Duration = times.iter().map(|(_, time)| *time).sum();
    let row = |&(name, time): &(&str, Duration)| {
        format!(
            "{:10.3} ms {:5.1}%  {name}\n",
            time.as_secs_f64() * 1e3,
            100.0 * time.div_duration_f64(total)
        )
    };
    times.iter().chain(&[("total", total)]).map(row).collect()
}
