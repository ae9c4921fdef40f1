//! Text to IR: the top level of a module.

use rustc_hash::FxHashMap;

use super::VERSION;
use super::body::parse_function;
use super::lexer::{Line, Symbol, lines};
use crate::error::{Error, Result};
use crate::ir::verify::verify_noting;
use crate::ir::{
    FuncId, Function, Global, GlobalId, Kernel, KernelForm, KernelInfo, Linkage, Module,
    Relocation, Space, Type,
};

/// Reads and verifies a module. Text with no `spirlift N` line is read as version 1.
///
/// # Errors
/// Shows the line and column of a mistake in the text, or of what the verifier refuses.
pub fn parse(text: &str) -> Result<Module> {
    let lines = lines(text);
    let mut module = Module::default();
    let symbols = Symbols::declare(&lines, &mut module)?;
    let mut kernels = Vec::new();
    let mut parts: FxHashMap<FuncId, Vec<_>> = FxHashMap::default();
    let mut rest = &lines[..];
    while let Some((&(mut line), after)) = rest.split_first() {
        rest = after;
        let start = line;
        match line.word()? {
            "spirlift" => check_version(&mut line)?,
            "file" => module.files.push(line.json()?),
            "variable" => parse_global(&mut line, &symbols, &mut module)?,
            "kernel" => {
                kernels.push(line);
                continue;
            }
            "function" => {
                let id = symbols.function(&mut line)?;
                rest = parse_function(
                    &mut line,
                    rest,
                    &symbols,
                    &mut module[id],
                    parts.entry(id).or_default(),
                )?;
            }
            _ => return Err(start.error("expected `function`, `kernel`, `variable` or `file`")),
        }
        line.finish()?;
    }
    for line in kernels {
        let kernel = parse_kernel(line, &symbols, &module)?;
        module.kernels.push(kernel);
    }
    let mut culprit = None;
    verify_noting(&module, &mut culprit).map_err(|error| {
        let found = culprit.and_then(|(id, part)| parts[&id].iter().find(|own| own.0 == part));
        found.map(|(_, line)| line.error(&error)).unwrap_or(error)
    })?;
    Ok(module)
}

fn check_version(line: &mut Line<'_>) -> Result<()> {
    match line.number()? {
        1..=VERSION => Ok(()),
        version => Err(Error::unsupported(format!(
            "this is version {version} of the IR text, and this release reads versions 1 to {VERSION}"
        ))),
    }
}

#[derive(Clone, Copy)]
enum Named {
    Function(FuncId),
    Global(GlobalId, Space),
}

/// All functions and variables, which may be named before they are defined.
pub(super) struct Symbols(FxHashMap<Symbol, Named>);

impl Symbols {
    fn declare(lines: &[Line<'_>], module: &mut Module) -> Result<Self> {
        let mut symbols = FxHashMap::default();
        for &(mut line) in lines {
            let is_function = line.eat_word("function");
            if !(is_function || line.eat_word("variable")) || !line.sees("@") {
                continue;
            }
            let start = line;
            let symbol = line.symbol()?;
            let named = if is_function {
                Named::Function(module.add_function(Function::new(&symbol.0, &[], Type::VOID)))
            } else {
                let space = line.read("an address space", Space::from_name)?;
                Named::Global(module.add_global(Global::new(&symbol.0, space, 0, 1)), space)
            };
            if symbols.insert(symbol, named).is_some() {
                return Err(start.error("this name is defined twice"));
            }
        }
        Ok(Self(symbols))
    }

    pub(super) fn function(&self, line: &mut Line<'_>) -> Result<FuncId> {
        let start = *line;
        match self.0.get(&line.symbol()?) {
            Some(Named::Function(id)) => Ok(*id),
            _ => Err(start.error("no function has this name")),
        }
    }

    pub(super) fn global(&self, line: &mut Line<'_>) -> Result<(GlobalId, Space)> {
        let start = *line;
        match self.0.get(&line.symbol()?) {
            Some(Named::Global(id, space)) => Ok((*id, *space)),
            _ => Err(start.error("no variable has this name")),
        }
    }
}

fn parse_global(line: &mut Line<'_>, symbols: &Symbols, module: &mut Module) -> Result<()> {
    let global = &mut module[symbols.global(line)?.0];
    line.word()?;
    global.size = line.labelled("size")?;
    global.align = line.labelled("align")?;
    global.linkage = line.eat_with(Linkage::from_name).unwrap_or(Linkage::Internal);
    if line.eat_word("bytes") {
        let start = *line;
        let digits: String = line.json()?;
        let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        let bytes: Option<_> = (0..digits.len()).step_by(2).map(byte).collect();
        global.init = bytes.ok_or_else(|| start.error("expected pairs of hexadecimal digits"))?;
    }
    while line.eat_word("pointer") {
        let offset = line.labelled("(")?;
        line.expect(",")?;
        let (target, _) = symbols.global(line)?;
        global.relocations.push(Relocation { offset, target, addend: line.labelled(",")? });
        line.expect(")")?;
    }
    Ok(())
}

fn parse_kernel(mut line: Line<'_>, symbols: &Symbols, module: &Module) -> Result<Kernel> {
    let name: String = line.json()?;
    let function = symbols.function(&mut line)?;
    let mut kernel =
        Kernel::new(KernelInfo::from_params(&name, &module[function].param_types()), function);
    kernel.form = line.eat_with(KernelForm::from_name).unwrap_or(KernelForm::PerItem);
    for (label, bytes) in
        [("group_bytes", &mut kernel.group_bytes), ("item_bytes", &mut kernel.item_bytes)]
    {
        if line.eat_word(label) {
            *bytes = line.number()?;
        }
    }
    if line.eat_word("info") {
        kernel.info = KernelInfo { name, ..line.json()? };
    }
    line.finish()?;
    Ok(kernel)
}
