//! The emitters' steps as text, for people to read.

use cranelift_module::Module as _;

use super::compile::Job;
use super::compiled::Compiled;
use super::cranelift::lower;
use super::disassemble::disassemble;
use super::object::declare;
use super::x64;
use crate::error::Result;
use crate::ir::{FuncId, Id, Module, Value};
use crate::target::Target;

/// The whole module after one step of code generation.
pub(crate) struct Step {
    pub(crate) name: &'static str,
    pub(crate) summary: String,
    /// Each function starts with a line that starts with `function `, in the module's order. A
    /// line that was made for an IR instruction starts with `@` and its id, in hexadecimal.
    pub(crate) text: String,
}

/// A line of a listing, and the IR instruction that it was made for.
pub(super) struct Line {
    pub(super) text: String,
    pub(super) origin: Option<Value>,
}

impl Line {
    pub(super) fn plain(text: String) -> Self {
        Self { text, origin: None }
    }
}

fn with_origins(lines: &[Line]) -> String {
    let line = |Line { text, origin }: &Line| match origin {
        Some(value) => format!("@{:x}{text}\n", value.index()),
        None => format!("{text}\n"),
    };
    lines.iter().map(line).collect()
}

fn without_origins(lines: &[Line]) -> String {
    lines.iter().flat_map(|line| [&line.text, "\n"]).collect()
}

fn with_job<T>(module: &Module, target: &Target, work: impl FnOnce(&Job) -> T) -> Result<T> {
    let (out, symbols) = declare(module, target)?;
    // Only x86-64 is decoded, so other targets get Cranelift's listing.
    let with_assembly = !target.is_x86();
    Ok(work(&Job { module, target, symbols: &symbols, isa: out.isa(), with_assembly }))
}

impl Job<'_> {
    fn name(&self, id: FuncId) -> impl std::fmt::Display {
        self.module[id].name.escape_debug()
    }

    fn clif(&self, id: FuncId) -> Result<String> {
        let function = lower(self.module, id, self.symbols, self.isa)?;
        Ok(format!("; {}\n{}\n", self.name(id), function.display()))
    }
}

/// What each step of code generation makes of a lowered module, ending with the machine code.
/// A step that no function goes through is left out.
pub(crate) fn steps(module: &Module, target: &Target) -> Result<Vec<Step>> {
    with_job(module, target, |job| {
        let step =
            |name, summary: &str| Step { name, summary: summary.into(), text: String::new() };
        let mut clif = step("Cranelift IR", "What Cranelift is given");
        let mut wide = x64::STEPS.map(|(name, summary)| step(name, summary));
        let (mut has_narrow, mut has_wide) = (false, false);
        for &id in job.symbols.functions() {
            let head = format!("function {}:", job.name(id));
            if x64::is_needed(&module[id]) {
                has_wide = true;
                clif.text +=
                    &format!("{head} ; it has wide code, which Cranelift is not given\n\n");
                for (step, lines) in wide.iter_mut().zip(x64::print_steps(job, id)?) {
                    step.text += &format!("{head}\n{}\n", with_origins(&lines));
                }
            } else {
                has_narrow = true;
                clif.text += &job.clif(id)?;
                let note = format!("{head} ; it has no wide code, so Cranelift compiles it\n\n");
                wide.iter_mut().for_each(|step| step.text += &note);
            }
        }
        let mut last = step("machine code", &format!("The encoded instructions, for {target}"));
        for code in job.run()? {
            let listing = listing(&code, with_origins);
            last.text += &format!("function {}:\n{listing}\n", job.name(code.id));
        }
        let earlier = has_narrow.then_some(clif).into_iter();
        Ok(earlier.chain(wide.into_iter().filter(|_| has_wide)).chain([last]).collect())
    })?
}

/// The Cranelift IR of each function, or for one with wide code the instructions selected for it.
pub(crate) fn clif(module: &Module, target: &Target) -> Result<String> {
    with_job(module, target, |job| {
        let section = |&id: &FuncId| {
            if !x64::is_needed(&module[id]) {
                return job.clif(id);
            }
            let selected = without_origins(&x64::print_steps(job, id)?[0]);
            let commented: String = selected.lines().map(|line| format!("; {line}\n")).collect();
            Ok(format!(
                "; {} has wide code, which Cranelift is not given:\n{commented}\n",
                job.name(id)
            ))
        };
        job.symbols.functions().iter().map(section).collect()
    })?
}

/// The assembly of each function.
pub(crate) fn asm(module: &Module, target: &Target) -> Result<String> {
    with_job(module, target, |job| {
        let section = |code: &Compiled| {
            format!("{}:\n{}\n", job.name(code.id), listing(code, without_origins))
        };
        Ok(job.run()?.iter().map(section).collect())
    })?
}

fn listing(code: &Compiled, print: fn(&[Line]) -> String) -> String {
    code.assembly.clone().unwrap_or_else(|| print(&disassemble(code)))
}
