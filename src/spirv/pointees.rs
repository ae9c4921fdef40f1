//! What a kernel's pointer arguments point to, where the module only says "bytes".
//!
//! LLVM's pointers have no pointee, so its SPIR-V backend guesses one, and at `-O0` it nearly always
//! guesses `i8`. The parameter's alignment gives that away. The types that the kernel then casts the
//! pointer to are the ones that the source used.

use rustc_hash::FxHashMap;

use super::Opcode;
use super::decorations::Alignment;
use super::instruction::Instruction;
use super::outline::{Outline, Param};
use super::reader::Reader;
use super::types::{Kind, TypeRef};
use crate::ir::Type;

/// clang moves the code of a kernel to a function whose name starts like this.
const BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

/// How the code uses one argument.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    NotYet,
    As(TypeRef),
    InSeveralWays,
}

/// The ids that carry an argument, and the variables that hold one, with its position.
#[derive(Default)]
struct Trace {
    carriers: FxHashMap<u32, usize>,
    holders: FxHashMap<u32, usize>,
    uses: Vec<Use>,
}

impl Reader<'_> {
    /// The pointee of each parameter of a kernel, if it is known. The search may read as many
    /// words as are left in `budget`.
    pub(super) fn pointees(
        &self,
        kernel: &Outline,
        params: &[Param],
        budget: &mut usize,
    ) -> Vec<Option<TypeRef>> {
        let mut trace = Trace { uses: vec![Use::NotYet; params.len()], ..Trace::default() };
        if params.iter().any(|param| self.hidden_alignment(param).is_some()) {
            trace.carriers.extend(params.iter().map(|param| param.id).zip(0..));
            if let Some(body) = self.follow(kernel, &mut trace, budget) {
                self.follow(body, &mut trace, budget);
            }
        }
        let pointee = |(param, found): (&Param, Use)| match (self.hidden_alignment(param), found) {
            (None, _) => self.pointee(param.ty).ok(),
            (Some(align), Use::As(ty)) if self.types[ty].align == align => Some(ty),
            _ => None,
        };
        params.iter().zip(trace.uses).map(pointee).collect()
    }

    /// The alignment of a parameter that claims to point to bytes, if it is too large for that.
    fn hidden_alignment(&self, param: &Param) -> Option<u32> {
        let Some(Alignment::Bytes(align @ 2..)) = self.decorations(param.id).alignment else {
            return None;
        };
        let is_bytes = self.pointee(param.ty).is_ok_and(|ty| self.is_byte(ty));
        is_bytes.then(|| super::decorations::alignment(align.into()).ok())?
    }

    fn is_byte(&self, ty: TypeRef) -> bool {
        matches!(self.types[ty].kind, Kind::Scalar) && self.types[ty].ir == Type::I8
    }

    /// Follows the arguments through one function, and gives the body that it passes them to.
    fn follow(
        &self,
        function: &Outline,
        trace: &mut Trace,
        budget: &mut usize,
    ) -> Option<&Outline> {
        *budget = budget.checked_sub(function.words.len())?;
        let (mut position, mut body) = (function.words.start, None);
        while position < function.words.end {
            let inst = Instruction::decode(self.words, position).ok()?;
            position = inst.end;
            match (inst.opcode, inst.operands) {
                (Opcode::Store, &[variable, value, ..]) => {
                    trace.holders.extend(trace.carriers.get(&value).map(|&arg| (variable, arg)));
                }
                (Opcode::Load, [from, ..]) if trace.holders.contains_key(from) => {
                    self.carry(&inst, trace.holders[from], trace);
                }
                (Opcode::Bitcast, [from]) if trace.holders.contains_key(from) => {
                    trace.holders.insert(inst.result, trace.holders[from]);
                }
                (Opcode::Bitcast, [from]) if trace.carriers.contains_key(from) => {
                    self.carry(&inst, trace.carriers[from], trace);
                }
                (Opcode::FunctionCall, &[callee, ref args @ ..]) if body.is_none() => {
                    body = self.enter_body(callee, args, trace);
                }
                // Stepping in bytes is how LLVM reaches the members of a struct.
                (Opcode::PtrAccessChain | Opcode::InBoundsPtrAccessChain, [base, _])
                    if self.result_pointee(&inst).is_some_and(|ty| self.is_byte(ty)) =>
                {
                    trace.carriers.get(base).inspect(|&&arg| trace.uses[arg] = Use::InSeveralWays);
                }
                _ => {}
            }
        }
        body
    }

    fn result_pointee(&self, inst: &Instruction<'_>) -> Option<TypeRef> {
        self.pointee(self.ty(inst.result_type).ok()?).ok()
    }

    /// Notes that the result of `inst` is the argument at position `arg`.
    fn carry(&self, inst: &Instruction<'_>, arg: usize, trace: &mut Trace) {
        trace.carriers.insert(inst.result, arg);
        if let Some(ty) = self.result_pointee(inst).filter(|&ty| !self.is_byte(ty)) {
            let agrees = [Use::NotYet, Use::As(ty)].contains(&trace.uses[arg]);
            trace.uses[arg] = if agrees { Use::As(ty) } else { Use::InSeveralWays };
        }
    }

    fn enter_body(&self, callee: u32, args: &[u32], trace: &mut Trace) -> Option<&Outline> {
        let body = &self.functions[self.function_number(callee).ok()?];
        if !self.module[body.lifted].name.starts_with(BODY_PREFIX) {
            return None;
        }
        for (arg, param) in args.iter().zip(&body.signature.as_ref().ok()?.params) {
            trace.carriers.extend(trace.carriers.get(arg).map(|&position| (param.id, position)));
        }
        Some(body)
    }
}
