//! Register allocation. `regalloc2` does the work, and this file speaks its language.
//!
//! An operand that may be memory is given to it as "anywhere". So a value that it spills is read
//! straight from its slot, with no register and no instruction of its own.
//!
//! ```text
//! vaddps %y7, %y8, %y9   =>   vaddps 64(spills), %ymm1, %ymm1
//! ```

use regalloc2::{
    Algorithm, Allocation, Block, Edit, InstOrEdit, InstRange, MachineEnv, OperandConstraint,
    OperandKind, OperandPos, PRegSet, RegAllocError, RegClass, RegallocOptions, VReg,
};

use super::code::{Action, Address, Base, INTEGER, Inst, Listing, Operand, Reg, Role, read, write};
use super::convention::{Convention, allocatable};
use super::spills::drop_redundant_spills;
use super::table;
use crate::ir::Type;

/// The unit in which the allocator counts spill slots.
const SLOT_BYTES: u32 = 8;

/// The allocator does not say what a register holds, so moves and spills take all of it.
pub(super) fn register_bytes(class: RegClass) -> u32 {
    if class == INTEGER { 8 } else { Type::WIDE_BYTES }
}

/// `is_crowded` asks for the algorithm that is always quick, and whose code is slower.
pub(super) fn allocate(
    listing: &mut Listing,
    convention: Convention,
    is_crowded: bool,
    context: &mut regalloc2::Ctx,
) -> Result<(), RegAllocError> {
    let problem = Problem::new(listing, convention);
    let options = RegallocOptions {
        verbose_log: false,
        validate_ssa: cfg!(debug_assertions),
        algorithm: if is_crowded { Algorithm::Fastalloc } else { Algorithm::Ion },
    };
    let output = regalloc2::run_with_ctx(&problem, &environment(convention), &options, context)?;

    let mut insts = Vec::with_capacity(listing.insts.len() + output.edits.len());
    for (number, (label, _)) in listing.blocks().enumerate() {
        insts.push(Inst::new(Action::Label(label), &[]));
        for step in output.block_insts_and_edits(&problem, Block::new(number)) {
            insts.push(match step {
                InstOrEdit::Inst(at) => assigned(problem.insts[at.index()], output.inst_allocs(at)),
                InstOrEdit::Edit(&Edit::Move { from, to }) => copy(to, from),
            });
        }
    }
    listing.spill_bytes = output.num_spillslots as u32 * SLOT_BYTES;
    listing.insts = insts;
    drop_redundant_spills(listing);
    Ok(())
}

/// Registers that must be saved before they are used come last.
fn environment(convention: Convention) -> MachineEnv {
    let mut sets = [[PRegSet::empty(); 3]; 2];
    for register in allocatable() {
        sets[usize::from(convention.callee_saves(register))][register.class() as usize]
            .add(register);
    }
    MachineEnv {
        preferred_regs_by_class: sets[0],
        non_preferred_regs_by_class: sets[1],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

fn spill_slot(allocation: Allocation) -> Operand {
    let slot = allocation.as_stack().expect("what is in no register is on the stack");
    Operand::Mem(Address::new(Base::Spills, (slot.index() as u32 * SLOT_BYTES) as i32))
}

/// A move, spill or reload. The allocator never moves from one slot to another.
fn copy(to: Allocation, from: Allocation) -> Inst {
    match (to.as_reg(), from.as_reg()) {
        (Some(to), Some(from)) => {
            load(Reg::Real(to), read(Reg::Real(from), register_bytes(from.class())))
        }
        (Some(to), None) => load(Reg::Real(to), spill_slot(from)),
        (None, from) => store(spill_slot(to), Reg::Real(from.expect("one side is a register"))),
    }
}

/// Fills a whole register.
pub(super) fn load(to: Reg, from: Operand) -> Inst {
    let row = if to.class() == INTEGER { table::LOAD } else { table::LOAD_VECTOR };
    let bytes = register_bytes(to.class());
    Inst::new(Action::Copy(row.at(bytes)), &[write(to, bytes), from])
}

/// Stores a whole register.
pub(super) fn store(to: Operand, from: Reg) -> Inst {
    let row = if from.class() == INTEGER { table::STORE } else { table::STORE_VECTOR };
    let bytes = register_bytes(from.class());
    Inst::new(Action::Copy(row.at(bytes)), &[to, read(from, bytes)])
}

/// The instruction with its allocations, which are in the order of [`Problem::add_operands`].
fn assigned(inst: &Inst, allocations: &[Allocation]) -> Inst {
    let mut inst = inst.clone();
    if matches!(inst.action, Action::Jump(_)) {
        inst.operands.clear();
    }
    let mut allocations = allocations.iter().copied();
    let mut next = || allocations.next().expect("each virtual register has an allocation");
    let real = |allocation: Allocation| Reg::Real(allocation.as_reg().expect("it is a register"));
    for operand in &mut inst.operands {
        match operand {
            Operand::Reg(register, _, role) => {
                let allocation = next();
                if allocation.is_stack() {
                    *operand = spill_slot(allocation);
                    continue;
                }
                *register = real(allocation);
                if let Role::Update(before) = role {
                    *before = real(next());
                }
            }
            Operand::Mem(address) => {
                if let Base::Reg(register @ Reg::Virtual(_)) = &mut address.base {
                    *register = real(next());
                }
                if let Some(index) = &mut address.index {
                    index.register = real(next());
                }
            }
            _ => {}
        }
    }
    inst
}

/// A listing as the allocator sees it: without its labels, and with its blocks numbered in order.
///
/// It is not told which blocks are cold. That gains the hot ones nothing that could be measured,
/// and leaves the counter of a cold loop in memory.
struct Problem<'a> {
    insts: Vec<&'a Inst>,
    operands: Vec<regalloc2::Operand>,
    /// Where each instruction's operands start, and then where the last one's end.
    operand_starts: Vec<usize>,
    blocks: Vec<BlockInfo>,
    virtual_registers: usize,
    clobbered: PRegSet,
}

#[derive(Default)]
struct BlockInfo {
    insts: std::ops::Range<usize>,
    params: Vec<VReg>,
    /// What its jump passes.
    arguments: Vec<VReg>,
    successors: smallvec::SmallVec<[Block; 2]>,
    predecessors: smallvec::SmallVec<[Block; 2]>,
}

fn virtual_registers(inst: &Inst) -> Vec<VReg> {
    let register = |operand: &Operand| match *operand {
        Operand::Reg(Reg::Virtual(register), ..) => register,
        _ => unreachable!("blocks take and pass only virtual registers"),
    };
    inst.operands.iter().map(register).collect()
}

impl<'a> Problem<'a> {
    fn new(listing: &'a Listing, convention: Convention) -> Self {
        let mut problem = Self {
            insts: Vec::with_capacity(listing.insts.len()),
            operands: Vec::with_capacity(3 * listing.insts.len()),
            operand_starts: vec![0],
            blocks: Vec::new(),
            virtual_registers: listing.virtual_registers,
            clobbered: convention.clobbered(),
        };
        let mut numbers = vec![Block::invalid(); listing.labels.len()];
        for (number, (label, _)) in listing.blocks().enumerate() {
            numbers[label] = Block::new(number);
            problem.blocks.push(BlockInfo::default());
        }
        for (label, block) in listing.blocks() {
            let (start, number) = (problem.insts.len(), numbers[label]);
            block[1..].iter().for_each(|inst| problem.add_operands(inst));
            let last = &block[block.len() - 1];
            for to in last.action.successors() {
                problem.blocks[number.index()].successors.push(numbers[to]);
                problem.blocks[numbers[to].index()].predecessors.push(number);
            }
            let info = &mut problem.blocks[number.index()];
            info.insts = start..problem.insts.len();
            info.params = virtual_registers(&block[0]);
            if matches!(last.action, Action::Jump(_)) {
                info.arguments = virtual_registers(last);
            }
        }
        problem
    }

    fn add_operands(&mut self, inst: &'a Inst) {
        use OperandConstraint::{Any, FixedReg, Reuse};
        use OperandKind::{Def, Use};
        use OperandPos::{Early, Late};
        const IN_REGISTER: OperandConstraint = OperandConstraint::Reg;

        let start = self.operands.len();
        if !matches!(inst.action, Action::Jump(_)) {
            inst.for_each_register(|register, role| {
                let Reg::Virtual(register) = register else { return };
                let (constraint, kind, position) = match role {
                    Role::Read => (IN_REGISTER, Use, Early),
                    Role::ReadOrSpilled => (Any, Use, Early),
                    Role::ReadLate => (IN_REGISTER, Use, Late),
                    Role::ReadFrom(real) => (FixedReg(real), Use, Early),
                    Role::Write => (IN_REGISTER, Def, Late),
                    Role::WriteTo(real) => (FixedReg(real), Def, Late),
                    Role::Update(_) => (Reuse(self.operands.len() - start + 1), Def, Late),
                };
                self.operands.push(regalloc2::Operand::new(register, constraint, kind, position));
                if let Role::Update(Reg::Virtual(before)) = role {
                    self.operands.push(regalloc2::Operand::reg_use(before));
                }
            });
        }
        self.insts.push(inst);
        self.operand_starts.push(self.operands.len());
    }
}

impl regalloc2::Function for Problem<'_> {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(regalloc2::Inst::new(insts.start), regalloc2::Inst::new(insts.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()].action, Action::Return)
    }

    fn is_branch(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()].action, Action::Jump(_) | Action::Branch(..))
    }

    fn branch_blockparams(&self, block: Block, _: regalloc2::Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].arguments
    }

    fn inst_operands(&self, inst: regalloc2::Inst) -> &[regalloc2::Operand] {
        &self.operands[self.operand_starts[inst.index()]..self.operand_starts[inst.index() + 1]]
    }

    fn inst_clobbers(&self, inst: regalloc2::Inst) -> PRegSet {
        let inst = self.insts[inst.index()];
        if !matches!(inst.action, Action::Call(_, false)) {
            return PRegSet::empty();
        }
        let mut clobbered = self.clobbered;
        inst.for_each_register(|_, role| {
            if let Role::WriteTo(result) = role {
                clobbered.remove(result);
            }
        });
        clobbered
    }

    fn num_vregs(&self) -> usize {
        self.virtual_registers
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        (register_bytes(class) / SLOT_BYTES) as usize
    }
}
