//! IR to text.

use std::fmt::{self, Display, Formatter, Write};

use rustc_hash::FxHashMap;

use super::VERSION;
use super::lexer::is_word_char;
use crate::ir::{
    Block, Cfg, FuncId, Function, GlobalId, IdMap, Inlining, Kernel, KernelInfo, Linkage, Module,
    Op, Scalar, Slot, SlotId, Terminator, Type, Unroll, Value, eval,
};

impl Display for Module {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = Printer::new(self);
        writeln!(out, "spirlift {VERSION}")?;
        if !(self.files.is_empty() && self.kernels.is_empty() && self.globals().next().is_none()) {
            writeln!(out)?;
        }
        self.files.iter().try_for_each(|file| writeln!(out, "file {}", quoted(file)))?;
        self.globals().try_for_each(|(id, _)| printer.global(out, id))?;
        self.kernels.iter().try_for_each(|kernel| printer.kernel(out, kernel))?;
        self.functions().try_for_each(|(id, _)| printer.function(out, id))
    }
}

impl Function {
    /// A value as the text form names it.
    pub fn value_label(&self, value: Value) -> String {
        self.value_names.get(&value).map_or_else(|| value.to_string(), |name| format!("%{name}"))
    }

    /// A slot as the text form names it. Like the parser, it counts only those that it lists.
    pub(crate) fn slot_label(&self, slot: SlotId) -> String {
        format!("${}", self.used_slots().partition_point(|&other| other < slot))
    }

    /// A block as the text form names it.
    pub fn block_label(&self, block: Block) -> String {
        self.block_names.get(&block).cloned().unwrap_or_else(|| block.to_string())
    }
}

fn quoted(text: &str) -> serde_json::Value {
    text.into()
}

fn joined(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn literal(ty: Scalar, bits: u64) -> String {
    let number = eval::decode_float(ty, bits);
    match ty {
        Scalar::Bool => (bits == 1).to_string(),
        // Hexadecimal gives a float's bits, which keeps the payload of a NaN.
        Scalar::F16 | Scalar::F32 | Scalar::F64 if !number.is_finite() => format!("{bits:#x}"),
        Scalar::F16 | Scalar::F32 if ty == Scalar::F32 && parses_back(number as f32) => {
            format!("{:?}", number as f32)
        }
        Scalar::F16 | Scalar::F32 | Scalar::F64 => format!("{number:?}"),
        _ => ty.signed(bits).to_string(),
    }
}

/// The parser reads a double and narrows it, which in rare cases rounds the other way.
fn parses_back(number: f32) -> bool {
    format!("{number:?}").parse::<f64>().is_ok_and(|read| read as f32 == number)
}

struct Printer<'a> {
    module: &'a Module,
    functions: IdMap<FuncId, String>,
    globals: IdMap<GlobalId, String>,
    /// The numbers of the slots of the function in hand.
    slots: IdMap<SlotId, usize>,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module) -> Self {
        let mut repeats = FxHashMap::default();
        let mut symbol = |name: &'a str| {
            let plain = !name.is_empty() && name.chars().all(is_word_char);
            let symbol = if plain { format!("@{name}") } else { format!("@{}", quoted(name)) };
            match *repeats.entry(name).and_modify(|count| *count += 1).or_insert(0) {
                0 => symbol,
                count => format!("{symbol}#{count}"),
            }
        };
        let (functions, globals, slots) = Default::default();
        let mut printer = Self { module, functions, globals, slots };
        module.globals().for_each(|(id, global)| printer.globals[id] = symbol(&global.name));
        module
            .functions()
            .for_each(|(id, function)| printer.functions[id] = symbol(&function.name));
        printer
    }

    fn global(&self, out: &mut Formatter<'_>, id: GlobalId) -> fmt::Result {
        let global = &self.module[id];
        write!(
            out,
            "variable {} {} size {} align {}",
            self.globals[id],
            global.space.name(),
            global.size,
            global.align
        )?;
        if global.linkage != Linkage::Internal {
            write!(out, " {}", global.linkage.name())?;
        }
        if !global.init.is_empty() {
            out.write_str(" bytes \"")?;
            global.init.iter().try_for_each(|byte| write!(out, "{byte:02x}"))?;
            out.write_char('"')?;
        }
        for pointer in &global.relocations {
            write!(
                out,
                " pointer({}, {}, {})",
                pointer.offset, self.globals[pointer.target], pointer.addend
            )?;
        }
        writeln!(out)
    }

    fn kernel(&self, out: &mut Formatter<'_>, kernel: &Kernel) -> fmt::Result {
        let name = &kernel.info.name;
        write!(
            out,
            "kernel {} {} {}",
            quoted(name),
            self.functions[kernel.function],
            kernel.form.name()
        )?;
        for (label, bytes) in
            [("group_bytes", kernel.group_bytes), ("item_bytes", kernel.item_bytes)]
        {
            if bytes != 0 {
                write!(out, " {label} {bytes}")?;
            }
        }
        let params =
            self.module.function(kernel.function).map(Function::param_types).unwrap_or_default();
        if kernel.info != KernelInfo::from_params(name, &params) {
            write!(out, " info {}", serde_json::to_string(&kernel.info).map_err(|_| fmt::Error)?)?;
        }
        writeln!(out)
    }

    fn function(&mut self, out: &mut Formatter<'_>, id: FuncId) -> fmt::Result {
        let function = &self.module[id];
        write!(
            out,
            "\nfunction {}({})",
            self.functions[id],
            typed_list(function, function.params())
        )?;
        if !function.result.is_void() {
            write!(out, " -> {}", function.result)?;
        }
        if function.linkage != Linkage::Internal {
            write!(out, " {}", function.linkage.name())?;
        }
        if function.inlining != Inlining::Auto {
            write!(out, " {}", function.inlining.name())?;
        }
        if function.width != 1 {
            write!(out, " width {}", function.width)?;
        }
        if let Some(narrower) = function.narrower {
            write!(out, " narrower {}", self.functions[narrower])?;
        }
        if function.is_declaration() {
            return writeln!(out);
        }
        writeln!(out, " {{")?;
        for (number, slot) in function.used_slots().into_iter().enumerate() {
            self.slots[slot] = number;
            let Slot { size, align } = function[slot];
            writeln!(out, "  slot ${number} size {size} align {align}")?;
        }
        let cfg = Cfg::new(function);
        let unreached = function.blocks().filter(|&block| !cfg.reaches(block));
        for block in
            cfg.order().iter().copied().chain(unreached).filter(|&block| function.has_block(block))
        {
            self.block(out, function, block)?;
        }
        writeln!(out, "}}")
    }

    fn block(&self, out: &mut Formatter<'_>, function: &Function, block: Block) -> fmt::Result {
        let data = &function[block];
        out.write_str(&function.block_label(block))?;
        if !data.params.is_empty() {
            write!(out, "({})", typed_list(function, &data.params))?;
        }
        write!(out, ":{}", if data.cold { " cold" } else { "" })?;
        match data.unroll {
            None => writeln!(out)?,
            Some(Unroll::Never) => writeln!(out, " unroll never")?,
            Some(Unroll::Fully) => writeln!(out, " unroll fully")?,
            Some(Unroll::By(factor)) => writeln!(out, " unroll {factor}")?,
        }
        for phi in &data.phis {
            let ty = function.ty(phi.value);
            let inputs = phi.incoming.iter().map(|&(from, input)| {
                format!("{}: {}", function.block_label(from), self.operand(function, input, ty))
            });
            writeln!(out, "  {}: {ty} = phi {}", function.value_label(phi.value), joined(inputs))?;
        }
        data.insts.iter().try_for_each(|&value| self.inst(out, function, value))?;
        writeln!(out, "  {}", self.terminator(function, &data.terminator))
    }

    fn inst(&self, out: &mut Formatter<'_>, function: &Function, value: Value) -> fmt::Result {
        let inst = &function[value];
        out.write_str("  ")?;
        if !inst.ty.is_void() {
            write!(out, "{}: {} = ", function.value_label(value), inst.ty)?;
        }
        write!(out, "{}", inst.op)?;
        if !inst.flags.is_empty() {
            write!(
                out,
                " [{}]",
                joined(inst.flags.iter_names().map(|(name, _)| name.to_lowercase()))
            )?;
        }
        let args = joined(inst.args.iter().map(|&arg| self.operand(function, arg, inst.ty)));
        match inst.op.callee() {
            Some(callee) => write!(out, " {}({args})", self.functions[callee])?,
            None if args.is_empty() => {}
            None => write!(out, " {args}")?,
        }
        if inst.loc.line != 0 {
            write!(out, " !{}:{}:{}", inst.loc.file, inst.loc.line, inst.loc.column)?;
        }
        writeln!(out)
    }

    fn terminator(&self, function: &Function, terminator: &Terminator) -> String {
        let label = |block: &Block| function.block_label(*block);
        let operand = |value: &Value| self.operand(function, *value, Type::VOID);
        match terminator {
            Terminator::Jump(to) => format!("jump {}", label(to)),
            Terminator::JumpWith(to, values) => {
                format!("jump {}({})", label(to), joined(values.iter().map(operand)))
            }
            Terminator::Branch(cond, yes, no) => {
                format!("branch {}, {}, {}", operand(cond), label(yes), label(no))
            }
            Terminator::Switch(selector, cases, default) => {
                let ty = function.ty(*selector).scalar();
                let cases =
                    cases.iter().map(|(bits, to)| format!("{}: {}", ty.signed(*bits), label(to)));
                format!("switch {}, {} [{}]", operand(selector), label(default), joined(cases))
            }
            Terminator::Return(Some(value)) => {
                format!("return {}", self.operand(function, *value, function.result))
            }
            Terminator::Return(None) => "return".into(),
            Terminator::Unreachable => "unreachable".into(),
        }
    }

    fn operand(&self, function: &Function, value: Value, implied: Type) -> String {
        let ty = function.ty(value);
        let text = match function.op(value) {
            Op::SlotAddr(slot) => return format!("${}", self.slots[slot]),
            Op::GlobalAddr(global) => return self.globals[global].clone(),
            Op::Const(bits) if ty == Type::BOOL => return literal(Scalar::Bool, bits),
            Op::Const(bits) => literal(ty.scalar(), bits),
            Op::ConstVector => {
                let lanes = function.as_lanes(value).unwrap_or_default();
                format!("<{}>", joined(lanes.iter().map(|&bits| literal(ty.scalar(), bits))))
            }
            _ => return function.value_label(value),
        };
        if ty == implied && !ty.is_bool() { text } else { format!("{text}:{ty}") }
    }
}

fn typed_list(function: &Function, values: &[Value]) -> String {
    joined(
        values
            .iter()
            .map(|&value| format!("{}: {}", function.value_label(value), function.ty(value))),
    )
}
