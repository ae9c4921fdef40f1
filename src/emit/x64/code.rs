//! Machine instructions, as the steps of the emitter hand them on.

use cranelift_codegen::gimli::write::CallFrameInstruction;
use iced_x86::{Code, OpKind};
use regalloc2::{PReg, RegClass, VReg};
use smallvec::SmallVec;

use crate::ir::{FuncId, GlobalId, SlotId, Value};

/// One function. Each block is a label, some instructions, and a jump, branch or return.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) insts: Vec<Inst>,
    /// By [`Label`].
    pub(super) labels: Vec<LabelInfo>,
    pub(super) virtual_registers: usize,
    /// The bytes that [`Base::Constants`] points to.
    pub(super) constants: Vec<u8>,
    /// The room at the stack pointer for the arguments of calls.
    pub(super) outgoing_bytes: u32,
    /// The room that [`Base::Spills`] points to.
    pub(super) spill_bytes: u32,
}

impl Listing {
    pub(super) fn new_label(&mut self, info: LabelInfo) -> Label {
        self.labels.push(info);
        self.labels.len() - 1
    }

    /// Each block's label, and its instructions from that label on.
    pub(super) fn blocks(&self) -> impl DoubleEndedIterator<Item = (Label, &[Inst])> {
        let blocks = self.insts.chunk_by(|_, next| !matches!(next.action, Action::Label(_)));
        blocks.map(|block| match block[0].action {
            Action::Label(label) => (label, block),
            _ => unreachable!("a function starts with a label"),
        })
    }
}

/// The number of a block.
pub(super) type Label = usize;

#[derive(Clone, Copy, Default)]
pub(super) struct LabelInfo {
    pub(super) is_cold: bool,
    /// Whether it starts an innermost loop that is not cold, and so is worth aligning.
    pub(super) heads_hot_loop: bool,
}

#[derive(Clone)]
pub(super) struct Inst {
    pub(super) action: Action,
    /// In Intel's order: the destination first.
    pub(super) operands: SmallVec<[Operand; 4]>,
    /// The IR instruction that it was selected for. Spills, moves and prologues have none.
    pub(super) origin: Option<Value>,
}

impl Inst {
    /// An instruction that stands for nothing in the IR.
    pub(super) fn new(action: Action, operands: &[Operand]) -> Self {
        Self { action, operands: SmallVec::from_slice(operands), origin: None }
    }

    pub(super) fn plain(code: Code, operands: &[Operand]) -> Self {
        Self::new(Action::Plain(code), operands)
    }

    /// Visits each register that the instruction names, with what is done to it.
    pub(super) fn for_each_register(&self, mut visit: impl FnMut(Reg, Role)) {
        for operand in &self.operands {
            match *operand {
                Operand::Reg(register, _, role) => visit(register, role),
                Operand::Mem(Address { base, index, .. }) => {
                    if let Base::Reg(register) = base {
                        visit(register, Role::Read);
                    }
                    if let Some(Index { register, vector_bytes, .. }) = index {
                        // A gather faults unless its indices are apart from what it writes.
                        visit(register, if vector_bytes > 0 { Role::ReadLate } else { Role::Read });
                    }
                }
                _ => {}
            }
        }
    }
}

#[derive(Clone)]
pub(super) enum Action {
    Plain(Code),
    /// A move, spill or reload of a whole register.
    Copy(Code),
    /// An instruction with the `lock` prefix.
    Locked(Code),
    /// A call. With `true`, the allocator is told that every register survives it, and the
    /// `preserve` step makes that so.
    Call(Code, bool),
    /// Starts a block. Until registers are allocated, its operands are the block's parameters.
    Label(Label),
    /// Defines the parameters that arrive in registers. It has no bytes.
    Enter,
    /// Until registers are allocated, its operands are the values of the target's parameters.
    Jump(Label),
    /// Goes to the first block if the flags meet the condition, and else to the second.
    Branch(Condition, Label, Label),
    /// What `arrange` makes of a branch: it falls through if the condition is not met.
    JumpIf(Condition, Label),
    /// Leaves the function. `frame` puts the epilogue before it.
    Return,
    /// A rule for finding the caller's frame, which holds from here on. It has no bytes.
    Unwind(CallFrameInstruction),
}

impl Action {
    pub(super) fn successors(&self) -> impl Iterator<Item = Label> + use<> {
        let targets = match *self {
            Self::Jump(to) => [Some(to), None],
            Self::Branch(_, yes, no) => [Some(yes), Some(no)],
            _ => [None, None],
        };
        targets.into_iter().flatten()
    }
}

/// A test of the flags. "Below" and "above" are unsigned, and "less" and "greater" signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Condition {
    Below,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Parity,
    NoParity,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
}

impl Condition {
    pub(super) fn negated(self) -> Self {
        match self {
            Self::Below => Self::AboveOrEqual,
            Self::AboveOrEqual => Self::Below,
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::BelowOrEqual => Self::Above,
            Self::Above => Self::BelowOrEqual,
            Self::Parity => Self::NoParity,
            Self::NoParity => Self::Parity,
            Self::Less => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::LessOrEqual => Self::Greater,
            Self::Greater => Self::LessOrEqual,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reg {
    Virtual(VReg),
    Real(PReg),
}

/// The class of the vector registers, which also hold scalar floats.
pub(super) const VECTOR: RegClass = RegClass::Float;
pub(super) const INTEGER: RegClass = RegClass::Int;

impl Reg {
    pub(super) fn class(self) -> RegClass {
        match self {
            Self::Virtual(register) => register.class(),
            Self::Real(register) => register.class(),
        }
    }
}

/// The size of an operand that the opcode implies, and that is not encoded.
pub(super) const IMPLIED: u32 = 0;

#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    /// A register, and how many of its bytes the instruction names.
    Reg(Reg, u32, Role),
    /// The first operand's register once more. What it holds does not matter.
    Again,
    Mem(Address),
    Imm(OpKind, i64),
    /// The address of a function or variable, which the linker fills in.
    Symbol(Symbol),
}

/// What an instruction does to a register, and so what the allocator must ensure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Read,
    /// A spill slot will do as well.
    ReadOrSpilled,
    /// It must differ from the registers that are written.
    ReadLate,
    ReadFrom(PReg),
    Write,
    WriteTo(PReg),
    /// It starts as a copy of this register, as the first operand of a two-address instruction.
    Update(Reg),
}

impl Role {
    pub(super) fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteTo(_) | Self::Update(_))
    }

    pub(super) fn reads(self) -> bool {
        !matches!(self, Self::Write | Self::WriteTo(_))
    }
}

pub(super) fn read(register: Reg, bytes: u32) -> Operand {
    Operand::Reg(register, bytes, Role::Read)
}

pub(super) fn write(register: Reg, bytes: u32) -> Operand {
    Operand::Reg(register, bytes, Role::Write)
}

/// A constant of one byte, such as a shift's count or a shuffle's pattern.
pub(super) fn byte(bits: impl Into<i64>) -> Operand {
    Operand::Imm(OpKind::Immediate8, bits.into())
}

/// A constant of up to 32 bits, for an operation on this many bytes.
pub(super) fn word(number: i32, bytes: u32) -> Operand {
    let kind = match bytes {
        1 => OpKind::Immediate8,
        2 => OpKind::Immediate16,
        4 => OpKind::Immediate32,
        _ => OpKind::Immediate32to64,
    };
    Operand::Imm(kind, number.into())
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Symbol {
    Function(FuncId),
    Variable(GlobalId),
}

/// `base + index * scale + displacement`
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    pub(super) base: Base,
    pub(super) index: Option<Index>,
    pub(super) displacement: i32,
}

impl Address {
    pub(super) fn new(base: Base, displacement: i32) -> Self {
        Self { base, index: None, displacement }
    }

    pub(super) fn at(register: PReg, displacement: i32) -> Self {
        Self::new(Base::Reg(Reg::Real(register)), displacement)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Base {
    Reg(Reg),
    /// A private variable. `frame` makes this and the next relative to the stack pointer.
    Slot(SlotId),
    Spills,
    /// The constants that follow the code. This and the next are relative to the instruction, and
    /// take no index.
    Constants,
    Symbol(Symbol),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Index {
    pub(super) register: Reg,
    pub(super) scale: u8,
    /// The size of a gather's vector of indices, or else 0.
    pub(super) vector_bytes: u8,
}
