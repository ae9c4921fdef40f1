//! Lifting the body of a function.
//!
//! Blocks are lifted in reverse postorder, whatever their order in the file, so every operand is
//! lifted before its use. Types and dominance are checked on the way, which lets an error name the
//! SPIR-V instruction.

mod calls;
mod composite;
mod contract;
mod control;
mod enqueue;
mod images;
mod memory;
mod mending;
mod operands;

use rspirv::grammar::OperandKind;
use rustc_hash::FxHashMap;

use self::calls::ArgumentCopy;
use self::control::PendingPhi;
use super::decorations::Marks;
use super::ids::{Entity, InstructionSet};
use super::instruction::Instruction;
use super::lift::{self, Call, Recipe};
use super::outline::{self, Signature};
use super::reader::{Reader, is_refusal};
use super::types::TypeRef;
use super::{ClOp, Opcode, support};
use crate::error::{Error, Result};
use crate::ir::{
    Block, Builder, Dominators, Flags, Function, Loc, Op, Operands, Type, Unroll, Value,
};

/// The numbers of `DebugLine` and `DebugNoLine` in the debug instruction sets.
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

/// The state of lifting one function.
pub(super) struct Body<'r, 'w> {
    reader: &'r mut Reader<'w>,
    b: Builder<'r>,
    /// The function's position in the module.
    number: u32,
    /// The block of the last label. An instruction may have added others since.
    spirv_block: Block,
    /// Dominance among the labels' blocks, if there is more than one.
    dominators: Option<Dominators>,
    /// The code that goes before the entry block's own.
    prologue: Option<Block>,
    /// The private copies of aggregate constants and builtin variables, by id.
    copies: FxHashMap<u32, Value>,
    phis: Vec<PendingPhi<'w>>,
    argument_copies: Vec<ArgumentCopy>,
    /// The result and the operand of the last `OpBitcast`.
    last_cast: Option<(u32, u32)>,
    float_flags: Flags,
    private_bytes: u64,
}

/// Lifts one instruction, and gives its result.
type Handler = for<'w> fn(&mut Body<'_, 'w>, &Instruction<'w>) -> Result<Value>;

/// Gives a function its body, or the reason why it has none.
pub(super) fn lift_function(reader: &mut Reader<'_>, number: usize) -> Result<()> {
    let outline = &reader.functions[number];
    let (id, has_body) = (outline.lifted, !outline.blocks.is_empty());
    let mut function = reader.module[id].clone();
    let outcome = match outline.signature.clone() {
        Ok(signature) if has_body => {
            let mut body = Body::new(reader, &mut function, number as u32);
            body.lift(&signature)
        }
        signature => signature.map(drop),
    };
    let place = |error: Error| error.within(format_args!("in function {}", function.name));
    match outcome {
        Ok(()) => reader.module[id] = function,
        Err(error) if is_refusal(&error) => reader.module[id].refusal = Some(place(error)),
        Err(error) => return Err(place(error)),
    }
    Ok(())
}

/// Lifts an instruction whose operands are constants into a function of its own.
pub(super) fn lift_expression(
    reader: &mut Reader<'_>,
    inst: &Instruction<'_>,
) -> Result<(Function, Value)> {
    let mut function = Function::new("", &[], Type::VOID);
    let value = Body::new(reader, &mut function, u32::MAX).expression(inst)?;
    Ok((function, value))
}

/// Whether the instruction belongs in a function, and is implemented.
pub(super) fn handles(opcode: Opcode) -> bool {
    outline::is_terminator(opcode)
        || opcode == Opcode::Phi
        || handler(opcode).is_some()
        || lift::core(opcode).is_some()
}

/// How to lift the instructions that need more than the values of their operands.
fn handler(opcode: Opcode) -> Option<Handler> {
    use Opcode::*;
    Some(match opcode {
        Load => |body, inst| body.load(inst),
        Store => |body, inst| body.store(inst),
        Variable | UntypedVariableKHR => |body, inst| body.variable(inst),
        CopyMemory | CopyMemorySized => |body, inst| body.copy_memory(inst),
        AccessChain
        | InBoundsAccessChain
        | PtrAccessChain
        | InBoundsPtrAccessChain
        | UntypedAccessChainKHR
        | UntypedInBoundsAccessChainKHR
        | UntypedPtrAccessChainKHR
        | UntypedInBoundsPtrAccessChainKHR => |body, inst| body.access_chain(inst),
        SizeOf => |body, inst| body.size_of(inst),
        Undef => |body, inst| body.undefined(inst),
        CopyObject | CopyLogical => |body, inst| body.copy_object(inst),
        CompositeConstruct => |body, inst| body.construct(inst),
        CompositeExtract => |body, inst| body.extract(inst),
        CompositeInsert => |body, inst| body.insert(inst),
        VectorShuffle => |body, inst| body.shuffle(inst),
        Select => |body, inst| body.select(inst),
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended => |body, inst| body.pair(inst),
        FunctionCall => |body, inst| body.call(inst),
        ExtInst | ExtInstWithForwardRefsKHR => |body, inst| body.extended(inst),
        LifetimeStart => |body, inst| body.start_lifetime(inst),
        GroupAsyncCopy => |body, inst| body.async_copy(inst),
        Line | NoLine => |body, inst| body.line(inst),
        LoopMerge => |body, inst| body.hint_loop(inst.split::<2>()?.1),
        LoopControlINTEL => |body, inst| body.hint_loop(inst.split::<0>()?.1),
        Nop | SelectionMerge | LifetimeStop => |body, _| Ok(lift::nothing(&mut body.b)),
        _ => return images::handler(opcode).or_else(|| enqueue::handler(opcode)),
    })
}

impl Body<'_, '_> {
    /// Keeps what a loop control and its parameters say about unrolling.
    fn hint_loop(&mut self, operands: &[u32]) -> Result<Value> {
        use rspirv::spirv::LoopControl as Control;
        let (&bits, parameters) = operands.split_first().unwrap_or((&0, &[]));
        let control = Control::from_bits_retain(bits);
        // Parameters come in the order of their bits, and each from this one on has one.
        let earlier = bits & (Control::PARTIAL_COUNT.bits() - Control::DEPENDENCY_LENGTH.bits());
        let factor = parameters.get(earlier.count_ones() as usize);
        self.b.function[self.b.block].unroll = match factor {
            _ if control.contains(Control::DONT_UNROLL) => Some(Unroll::Never),
            Some(&factor) if control.contains(Control::PARTIAL_COUNT) => Some(Unroll::by(factor)),
            _ => control.contains(Control::UNROLL).then_some(Unroll::Fully),
        };
        Ok(lift::nothing(&mut self.b))
    }
}

impl<'r, 'w> Body<'r, 'w> {
    fn new(reader: &'r mut Reader<'w>, function: &'r mut Function, number: u32) -> Self {
        let entry = function.add_block();
        let outline = reader.functions.get(number as usize);
        Self {
            float_flags: outline.map_or(Flags::empty(), |outline| outline.float_flags),
            reader,
            b: Builder::new(function, entry),
            number,
            spirv_block: entry,
            dominators: None,
            prologue: None,
            copies: FxHashMap::default(),
            phis: Vec::new(),
            argument_copies: Vec::new(),
            last_cast: None,
            private_bytes: 0,
        }
    }

    fn lift(&mut self, signature: &Signature) -> Result<()> {
        let first = self.b.function.params().len() - signature.params.len();
        for (position, param) in signature.params.iter().enumerate() {
            self.bind(param.id, param.ty, self.b.function.params()[first + position]);
        }
        self.lift_blocks(signature.result)?;
        self.copy_changed_parameters(&signature.params)?;
        if let Some(prologue) = self.prologue {
            let (insts, entry) =
                (self.b.function.remove_block(prologue).insts, self.b.function.entry());
            self.b.function[entry].insts.splice(..0, insts);
        }
        contract::fuse(self.b.function);
        Ok(())
    }

    fn bind(&mut self, id: u32, ty: TypeRef, value: Value) {
        self.reader.ids.set(
            id,
            Entity::Local { function: self.number, spirv_block: self.spirv_block, value, ty },
        );
    }

    /// Lifts an instruction that is no terminator.
    fn instruction(&mut self, inst: &Instruction<'w>) -> Result<()> {
        let value = match inst.opcode {
            Opcode::Phi => self.phi(inst)?,
            _ => self.compute(inst)?,
        };
        if let (Opcode::Bitcast, &[operand]) = (inst.opcode, inst.operands) {
            self.last_cast = Some((inst.result, operand));
        }
        if inst.result != 0 && !self.b.ty(value).is_void() {
            self.bind(inst.result, self.reader.ty(inst.result_type)?, value);
        }
        Ok(())
    }

    fn expression(&mut self, inst: &Instruction<'_>) -> Result<Value> {
        if matches!(inst.opcode, Opcode::FunctionCall | Opcode::Variable | Opcode::ExtInst) {
            return Err(Error::invalid(format!("Op{:?} is no constant operation", inst.opcode)));
        }
        let words = &self.reader.words[inst.end - inst.operands.len()..inst.end];
        self.compute(&Instruction { operands: words, ..*inst })
    }

    /// Lifts an instruction, and checks the types of what it became.
    fn compute(&mut self, inst: &Instruction<'w>) -> Result<Value> {
        let first_new = self.b.function.value_capacity();
        let value = match handler(inst.opcode) {
            Some(handler) => handler(self, inst)?,
            None => {
                let recipe = lift::core(inst.opcode);
                let recipe = recipe.ok_or_else(|| support::refuse_opcode(inst.opcode))?;
                self.follow(recipe, inst, inst.operands)?
            }
        };
        let skipped = self.b.ty(value).is_void() && self.is_debug_info(inst);
        let declared = if skipped { Type::VOID } else { self.result_type(inst)? };
        lift::check(self.b.function, first_new, value, declared)?;
        Ok(value)
    }

    fn result_type(&self, inst: &Instruction<'_>) -> Result<Type> {
        match inst.result_type {
            0 => Ok(Type::VOID),
            id => Ok(self.reader.types[self.reader.ty(id)?].ir),
        }
    }

    /// Lifts an instruction that needs only the values of `operands`.
    fn follow(
        &mut self,
        recipe: Recipe,
        inst: &Instruction<'_>,
        operands: &[u32],
    ) -> Result<Value> {
        let (mut args, mut pointee_bytes) = (Operands::new(), None);
        for (position, &word) in operands.iter().enumerate() {
            let kind = inst.layout.get(position).or(inst.layout.last()).map(|operand| operand.kind);
            if let Some(
                OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics,
            ) = kind
            {
                let (value, ty) = self.plain_operand(word)?;
                if pointee_bytes.is_none() && self.b.ty(value).is_ptr() {
                    pointee_bytes =
                        self.reader.pointee(ty).ok().map(|ty| self.reader.types[ty].size);
                }
                args.push(value);
            } else {
                args.push(self.b.constant(Type::I32, word.into()));
            }
        }
        if inst.result_type != 0
            && self.reader.types[self.reader.ty(inst.result_type)?].is_aggregate()
        {
            return Err(Error::invalid("it cannot give a struct or array"));
        }
        let decorations = self.reader.decorations(inst.result);
        let mut flags = decorations.flags | self.float_flags;
        if decorations.marks.contains(Marks::NO_CONTRACTION) {
            flags.remove(Flags::CONTRACT);
        }
        let call = Call {
            result: self.result_type(inst)?,
            args: &args,
            flags,
            rounding: decorations.rounding,
            saturate: decorations.marks.contains(Marks::SATURATED),
            pointee_bytes,
        };
        recipe.follow(&mut self.b, &call)
    }

    fn is_debug_info(&self, inst: &Instruction<'_>) -> bool {
        matches!(inst.opcode, Opcode::ExtInst | Opcode::ExtInstWithForwardRefsKHR)
            && !matches!(self.reader.ids.get(inst.operands[0]), Entity::Set(InstructionSet::OpenCl))
    }

    fn extended(&mut self, inst: &Instruction<'_>) -> Result<Value> {
        let ([set, number], operands) = inst.split()?;
        match (self.reader.ids.get(set), number, operands) {
            (Entity::Set(InstructionSet::OpenCl), ..) => {
                return self.opencl(inst, number, operands);
            }
            (
                Entity::Set(InstructionSet::DebugLines),
                DEBUG_LINE,
                &[source, line, _, column, ..],
            ) => {
                let number = |id| self.reader.integer_constant(id).unwrap_or(0) as u32;
                let (line, column) = (number(line), number(column));
                self.set_location(source, line, column);
            }
            (Entity::Set(InstructionSet::DebugLines), DEBUG_NO_LINE, _) => {
                self.b.loc = Loc::default()
            }
            (Entity::Set(_), ..) => {}
            _ => return Err(self.reader.ids.misuse(set, "an instruction set")),
        }
        Ok(lift::nothing(&mut self.b))
    }

    fn opencl(&mut self, inst: &Instruction<'_>, number: u32, operands: &[u32]) -> Result<Value> {
        let unknown = || Error::invalid(format!("OpenCL.std has no instruction {number}"));
        let op = ClOp::from_u32(number).ok_or_else(unknown)?;
        let inst = Instruction { layout: super::instruction::opencl_layout(op), ..*inst };
        let value = self.follow(lift::opencl(op), &inst, operands);
        value.map_err(|error| error.within(format_args!("{op:?}")))
    }

    fn line(&mut self, inst: &Instruction<'_>) -> Result<Value> {
        self.b.loc = Loc::default();
        if inst.opcode == Opcode::Line {
            let [file, line, column] = inst.first()?;
            self.set_location(file, line, column);
        }
        Ok(lift::nothing(&mut self.b))
    }

    fn set_location(&mut self, file: u32, line: u32, column: u32) {
        let file = self.reader.file(file).filter(|_| line != 0);
        let column = u16::try_from(column).unwrap_or(0);
        self.b.loc = file.map_or_else(Loc::default, |file| Loc { file, line, column, identity: 0 });
    }

    /// Puts the instruction, and its source line if that is known, before an error's message.
    #[cold]
    fn locate(&self, error: Error, inst: &Instruction<'_>) -> Error {
        match self.b.loc {
            Loc { line: 0, .. } => error.within(inst),
            Loc { file, line, .. } => {
                let file = &self.reader.module.files[usize::from(file)];
                error.within(format_args!("{inst} ({file:.200}:{line})"))
            }
        }
    }

    /// Runs `build` in the prologue, whose values every block can use.
    fn in_prologue<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let prologue = *self.prologue.get_or_insert_with(|| self.b.function.add_block());
        let block = std::mem::replace(&mut self.b.block, prologue);
        let loc = std::mem::take(&mut self.b.loc);
        let built = build(self);
        (self.b.block, self.b.loc) = (block, loc);
        built
    }

    fn copy_bytes(&mut self, to: Value, from: Value, bytes: u64) -> Value {
        self.copy_flagged(to, from, bytes, Flags::empty())
    }

    fn copy_flagged(&mut self, to: Value, from: Value, bytes: u64, flags: Flags) -> Value {
        if bytes == 0 {
            return lift::nothing(&mut self.b);
        }
        let bytes = self.b.constant(Type::I64, bytes);
        self.b.flagged(Op::Copy, Type::VOID, &[to, from, bytes], flags)
    }
}
