//! `spirlift run`.

mod argument;
mod array;
mod element;
mod guarded;
mod npy;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::inputs::{CodeArgs, ReadArgs};
use super::output::{self, printable};
use crate::error::{Error, ErrorKind, Result};
use crate::object::files::write_files;
use crate::{Kernel, KernelInfo, NdRange, Program};
use argument::Argument;

const FORMS: &str = "\
Each argument of the kernel is one of:
  2.5  -7  0xff  1,2,3,4   a number, or the numbers of a vector or struct
  FILE.npy                 an array from NumPy
  raw:TYPE:FILE            the bytes of any other file
  zeros:TYPE:N             N zeros; N may be a shape, such as 480x640
  TYPE:1,2,3               these elements
  local:BYTES              local memory
  null                     a null pointer
TYPE is one of i8 u8 i16 u16 i32 u32 i64 u64 f16 f32 f64.

Example:
  spirlift run k.spv --global 1024 --local 64 2.5 x.npy zeros:f32:1024 --save 2=y.npy";

/// Unless it is asked for, a buffer shows no more elements than this.
const MOST_SHOWN: usize = 1024;

/// Run a kernel with arguments from the command line
#[derive(clap::Args)]
#[command(after_help = FORMS)]
pub(super) struct Args {
    /// A SPIR-V module, or OpenCL C (*.cl)
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// The kernel's arguments, in order
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<OsString>,
    /// The kernel to run, if there are several
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The number of work-items in each dimension
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_sizes)]
    global: Sizes,
    /// The size of a work-group [default: chosen]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_sizes)]
    local: Option<Sizes>,
    /// The global id of the first work-item
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_sizes)]
    offset: Option<Sizes>,
    /// Write the buffer with this position or name: as an array to *.npy, or else raw (repeatable)
    #[arg(long, value_name = "INDEX=FILE", value_parser = parse_save)]
    save: Vec<(String, PathBuf)>,
    /// Print the buffer with this position or name (repeatable) [default, without --save: those
    /// that the kernel changed]
    #[arg(long, value_name = "INDEX")]
    print: Vec<String>,
    /// Use the interpreter, which is slow and reports any access outside a buffer
    #[arg(long)]
    interpret: bool,
    /// Link with this module too (repeatable)
    #[arg(long, value_name = "FILE")]
    link: Vec<PathBuf>,
    #[command(flatten)]
    code: CodeArgs,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Clone)]
struct Sizes(Vec<usize>);

impl Args {
    pub(super) fn run(self) -> Result<()> {
        let files: Vec<_> = std::iter::once(&self.input).chain(&self.link).cloned().collect();
        let kernel = self.choose_kernel(&self.read.read(&files, self.code.options()?)?.program)?;
        let info = kernel.info();
        let mut arguments = argument::parse_all(&self.arguments, info)?;
        let find = |index: &str| find_buffer(index, info, &arguments);
        let saved: Vec<_> =
            self.save.iter().map(|(index, _)| find(index)).collect::<Result<_>>()?;
        let printed: Vec<_> = self.print.iter().map(|index| find(index)).collect::<Result<_>>()?;
        let before: Option<Vec<_>> = (saved.is_empty() && printed.is_empty()).then(|| {
            arguments
                .iter()
                .map(|argument| argument.buffer().map(|array| array.bytes.clone()))
                .collect()
        });

        if self.interpret {
            kernel.interpret(
                &self.range(),
                &mut arguments.iter_mut().map(Argument::lend).collect::<Vec<_>>(),
            )?;
        } else {
            guarded::launch(&kernel, &self.range(), &mut arguments)?;
        }

        self.save(&saved, &arguments)?;
        let Some(before) = before else { return show(&printed, usize::MAX, info, &arguments) };
        let changed = |&position: &usize| {
            arguments[position].buffer().map(|array| &array.bytes) != before[position].as_ref()
        };
        let changed: Vec<_> = (0..arguments.len()).filter(changed).collect();
        if changed.is_empty() && before.iter().any(Option::is_some) {
            output::note("note: the kernel changed no buffer; --print INDEX shows one");
        }
        show(&changed, MOST_SHOWN, info, &arguments)
    }

    fn choose_kernel(&self, program: &Program) -> Result<Kernel> {
        let mut kernels: Vec<_> = program.kernels().collect();
        match (&self.kernel, kernels.len()) {
            (Some(name), _) => program.kernel(name),
            (None, 1) => Ok(kernels.remove(0)),
            (None, 0) => Err(mismatch(format!("{} has no kernel", self.input.display()))),
            (None, _) => {
                let names: Vec<_> =
                    kernels.iter().map(|kernel| kernel.info().name.as_str()).collect();
                Err(mismatch(format!("choose a kernel with --kernel: {}", names.join(", "))))
            }
        }
    }

    fn range(&self) -> NdRange {
        let range = NdRange::new(&self.global.0);
        let range = self.local.iter().fold(range, |range, local| range.with_local(&local.0));
        self.offset.iter().fold(range, |range, offset| range.with_offset(&offset.0))
    }

    fn save(&self, positions: &[usize], arguments: &[Argument]) -> Result<()> {
        let arrays = positions.iter().filter_map(|&position| arguments[position].buffer());
        let paths = self.save.iter().map(|(_, path)| path.as_path());
        let contents: Vec<_> =
            paths.zip(arrays).map(|(path, array)| (path, array.file_contents(path))).collect();
        write_files(
            &contents
                .iter()
                .map(|(path, bytes)| (*path, &**bytes))
                .collect::<Vec<(&Path, &[u8])>>(),
        )
    }
}

fn show(
    positions: &[usize],
    most: usize,
    kernel: &KernelInfo,
    arguments: &[Argument],
) -> Result<()> {
    positions.iter().try_for_each(|&position| {
        let elements =
            arguments[position].buffer().map(|array| array.text(most)).unwrap_or_default();
        output::print(format!(
            "{}: {elements}\n",
            printable(&kernel.args[position].name_at(position))
        ))
    })
}

/// The position of the buffer that has this position or name.
fn find_buffer(index: &str, kernel: &KernelInfo, arguments: &[Argument]) -> Result<usize> {
    let named = || {
        (0..kernel.args.len()).find(|&position| kernel.args[position].name_at(position) == index)
    };
    let is_buffer = |&position: &usize| {
        arguments.get(position).is_some_and(|argument| argument.buffer().is_some())
    };
    index.parse().ok().or_else(named).filter(is_buffer).ok_or_else(|| {
        let buffers: Vec<_> = (0..arguments.len()).filter(is_buffer).collect();
        mismatch(format!(
            "argument {index} is not a buffer; counting from 0, the buffers are {buffers:?}"
        ))
    })
}

fn mismatch(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Launch, message)
}

fn parse_sizes(text: &str) -> Result<Sizes, &'static str> {
    let sizes = array::parse_shape(text).filter(|sizes| sizes.len() <= 3);
    sizes.map(Sizes).ok_or("expected one to three whole numbers, such as 1024,768")
}

fn parse_save(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(index, file)| !index.is_empty() && !file.is_empty());
    parts
        .map(|(index, file)| (index.to_owned(), file.into()))
        .ok_or("expected INDEX=FILE, such as 2=out.npy")
}

/// Puts a space before each of `run`'s negative numbers, such as `-1e-3,2` and `-inf`, which clap
/// would otherwise take for options.
pub(super) fn shield_negative_numbers(mut words: Vec<OsString>) -> Vec<OsString> {
    if words.get(1).is_some_and(|command| command == "run") {
        for word in &mut words {
            if let [b'-', b'0'..=b'9' | b'.', ..]
            | [b'-', b'i', b'n', b'f', ..]
            | [b'-', b'n', b'a', b'n', ..] = word.as_encoded_bytes()
            {
                *word = [" ".as_ref(), word.as_os_str()].into_iter().collect();
            }
        }
    }
    words
}
