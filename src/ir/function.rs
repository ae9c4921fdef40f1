//! A function: its arenas of instructions, blocks and private slots.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::provenance::Provenance;
use super::{
    Block, Flags, FuncId, GlobalId, Id, IdMap, Linkage, Op, SlotId, Space, Terminator, Type,
    Unroll, Value, eval,
};
use crate::error::Error;

/// The operands of an instruction.
pub type Operands = SmallVec<[Value; 4]>;

/// A place in the source text. Line 0 means that it is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Loc {
    /// The position of the file's name in the module's list of files.
    pub file: u16,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0.
    pub column: u16,
    /// The number by which the explorer knows the value, or 0. Passes hand it on with the place.
    pub(crate) identity: u32,
}

/// One operation applied to operands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inst {
    /// What it computes.
    pub op: Op,
    /// The type of its result.
    pub ty: Type,
    /// Its operands.
    pub args: Operands,
    /// What passes may assume about it.
    pub flags: Flags,
    /// Where it came from.
    pub loc: Loc,
}

impl Inst {
    /// An instruction with no flags or location.
    pub fn new(op: Op, ty: Type, args: &[Value]) -> Self {
        Self {
            op,
            ty,
            args: Operands::from_slice(args),
            flags: Flags::empty(),
            loc: Loc::default(),
        }
    }

    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(&self) -> bool {
        self.op.writes() || self.flags.contains(Flags::VOLATILE)
    }
}

/// A value that depends on the edge by which its block was entered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Phi {
    /// The value that it defines, whose operation is [`Op::Phi`].
    pub value: Value,
    /// One input for each predecessor, in any order.
    pub incoming: SmallVec<[(Block, Value); 2]>,
}

impl Phi {
    /// The input on the edge from `predecessor`.
    pub fn input(&self, predecessor: Block) -> Option<Value> {
        self.incoming.iter().find(|edge| edge.0 == predecessor).map(|edge| edge.1)
    }
}

/// The contents of a basic block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockData {
    /// The phis, which take their values together on entry.
    pub phis: Vec<Phi>,
    /// What phis become once they are resolved: values that [`Terminator::JumpWith`] sets.
    pub params: Vec<Value>,
    /// The instructions, in order.
    pub insts: Vec<Value>,
    /// Where control goes next.
    pub terminator: Terminator,
    /// Whether the block rarely runs, and belongs out of the way.
    pub cold: bool,
    /// The hint for the loop that the block is the header of. On any other block it means nothing.
    pub unroll: Option<Unroll>,
}

impl BlockData {
    /// The phis, parameters and instructions that the block defines, in order.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        let phis = self.phis.iter().map(|phi| phi.value);
        phis.chain(self.params.iter().copied()).chain(self.insts.iter().copied())
    }

    /// Makes the phis expect from `new` what they expected from `old`.
    pub fn rename_predecessor(&mut self, old: Block, new: Block) {
        let edges = self.phis.iter_mut().flat_map(|phi| &mut phi.incoming);
        edges.filter(|edge| edge.0 == old).for_each(|edge| edge.0 = new);
    }

    /// Drops the phis' inputs from `predecessor`.
    pub fn remove_predecessor(&mut self, predecessor: Block) {
        for phi in &mut self.phis {
            phi.incoming.retain(|edge| edge.0 != predecessor);
        }
    }
}

/// A piece of private memory that lives as long as one call. Unused slots cost nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot {
    /// Its size in bytes.
    pub size: u64,
    /// The alignment of its address.
    pub align: u32,
}

named_enum! {
    /// What the producer or the library asks of the inliner.
    Inlining {
        Auto = "auto",
        Always = "always_inline",
        /// Unless the function cannot work as a real call.
        Never = "never_inline",
    }
}

/// A function in SSA form, or with no blocks the declaration of one.
///
/// Every block is reachable from the entry, and the entry has no predecessor.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its name, which need not be unique.
    pub name: String,
    /// The type that it returns.
    pub result: Type,
    /// Whether other modules see it.
    pub linkage: Linkage,
    /// Whether calls to it should be inlined.
    pub inlining: Inlining,
    /// How many consecutive work-items one call of a region runs.
    pub(crate) width: u8,
    /// The variant of this region for the work-items that do not fill its width.
    pub(crate) narrower: Option<FuncId>,
    /// Why the reader left out its body: the error for any kernel that reaches it.
    pub(crate) refusal: Option<Error>,
    /// What a pass has told the explorer about this function's values.
    pub(crate) provenance: Provenance,
    /// Its private memory, by [`SlotId`].
    pub slots: Vec<Slot>,
    /// The variables of the source that slots hold, for reports. IR text leaves them out.
    pub(crate) slot_names: BTreeMap<SlotId, Arc<str>>,
    params: Vec<Value>,
    insts: Vec<Inst>,
    blocks: Vec<Option<BlockData>>,
    entry: Option<Block>,
    floating: FxHashMap<(Op, Type, Operands), Value>,
    /// The names that IR text gave, kept so that printing it shows them again.
    pub(super) value_names: BTreeMap<Value, String>,
    pub(super) block_names: BTreeMap<Block, String>,
}

impl Function {
    /// A function with no blocks yet.
    pub fn new(name: impl Into<String>, params: &[Type], result: Type) -> Self {
        let mut function = Self {
            name: name.into(),
            result,
            linkage: Linkage::Internal,
            inlining: Inlining::Auto,
            width: 1,
            narrower: None,
            refusal: None,
            provenance: Provenance::default(),
            slots: Vec::new(),
            slot_names: BTreeMap::new(),
            params: Vec::new(),
            insts: Vec::new(),
            blocks: Vec::new(),
            entry: None,
            floating: FxHashMap::default(),
            value_names: BTreeMap::new(),
            block_names: BTreeMap::new(),
        };
        for &ty in params {
            function.add_param(ty);
        }
        function
    }

    /// Whether the body is elsewhere.
    pub fn is_declaration(&self) -> bool {
        self.entry.is_none()
    }

    /// The block where a call starts: the first one added, unless another was set.
    ///
    /// # Panics
    /// If the function is a declaration.
    pub fn entry(&self) -> Block {
        self.entry.expect("a declaration has no entry block")
    }

    /// Makes calls start at `block`.
    pub(crate) fn set_entry(&mut self, block: Block) {
        self.entry = Some(block);
    }

    /// The parameters, in order.
    pub fn params(&self) -> &[Value] {
        &self.params
    }

    /// The types of the parameters, in order.
    pub fn param_types(&self) -> Vec<Type> {
        self.params.iter().map(|&param| self.ty(param)).collect()
    }

    /// Appends a parameter.
    pub fn add_param(&mut self, ty: Type) -> Value {
        let param = self.add_inst(Inst::new(Op::Param(self.params.len() as u32), ty, &[]));
        self.params.push(param);
        param
    }

    /// Replaces the list of parameters with these values, and returns the old list.
    pub(crate) fn set_params(&mut self, params: Vec<Value>) -> Vec<Value> {
        for (position, &param) in params.iter().enumerate() {
            self[param].op = Op::Param(position as u32);
        }
        std::mem::replace(&mut self.params, params)
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// The operation that defines a value.
    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self[value].op
    }

    /// One more than the highest value id, for sizing tables.
    pub fn value_capacity(&self) -> usize {
        self.insts.len()
    }

    /// One more than the highest block id, for sizing tables.
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    /// Puts an instruction in the arena, but in no block.
    pub fn add_inst(&mut self, inst: Inst) -> Value {
        self.insts.push(inst);
        Value::new(self.insts.len() - 1)
    }

    /// Makes a value the result of another instruction. It keeps its uses and its location.
    pub fn overwrite(&mut self, value: Value, op: Op, ty: Type, args: &[Value]) {
        self[value] = Inst { loc: self[value].loc, ..Inst::new(op, ty, args) };
    }

    /// Adds an empty block that ends in `unreachable`.
    pub fn add_block(&mut self) -> Block {
        let block = Block::new(self.blocks.len());
        self.blocks.push(Some(BlockData::default()));
        self.entry.get_or_insert(block);
        block
    }

    /// Takes a block out. Edges and phi inputs that name it are left to the caller.
    pub fn remove_block(&mut self, block: Block) -> BlockData {
        self.blocks[block.index()].take().unwrap_or_default()
    }

    /// Whether the block exists and was not removed.
    pub fn has_block(&self, block: Block) -> bool {
        self.blocks.get(block.index()).is_some_and(Option::is_some)
    }

    /// The blocks, in order of creation.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        (0..self.blocks.len()).map(Block::new).filter(|&block| self.has_block(block))
    }

    /// The instructions of all blocks, without phis.
    pub fn insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.blocks.iter().flatten().flat_map(|block| block.insts.iter().copied())
    }

    /// The number of instructions and phis in blocks.
    pub fn size(&self) -> usize {
        self.blocks.iter().flatten().map(|block| block.insts.len() + block.phis.len()).sum()
    }

    /// Whether any instruction's operation passes the test.
    pub fn contains(&self, test: impl Fn(Op) -> bool) -> bool {
        self.insts().any(|value| test(self.op(value)))
    }

    /// The block that defines each value. Floating values have none.
    pub fn defining_blocks(&self) -> IdMap<Value, Option<Block>> {
        let mut blocks = IdMap::with_capacity(self.value_capacity());
        for block in self.blocks() {
            self[block].values().for_each(|value| blocks[value] = Some(block));
        }
        blocks
    }

    /// Visits every use of a value, by instructions, phis and terminators.
    pub fn for_each_use(&self, mut visit: impl FnMut(Value)) {
        for block in self.blocks.iter().flatten() {
            block.phis.iter().flat_map(|phi| &phi.incoming).for_each(|edge| visit(edge.1));
            block.insts.iter().flat_map(|&inst| &self[inst].args).for_each(|&arg| visit(arg));
            block.terminator.operands().iter().for_each(|&operand| visit(operand));
        }
    }

    /// How often each value is used.
    pub fn use_counts(&self) -> IdMap<Value, u32> {
        let mut counts = IdMap::with_capacity(self.value_capacity());
        self.for_each_use(|value| counts[value] += 1);
        counts
    }

    /// Changes every use of a value, by instructions, phis and terminators.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        for block in self.blocks.iter_mut().flatten() {
            let inputs = block.phis.iter_mut().flat_map(|phi| &mut phi.incoming);
            inputs.for_each(|edge| edge.1 = map(edge.1));
            for inst in &block.insts {
                self.insts[inst.index()].args.iter_mut().for_each(|arg| *arg = map(*arg));
            }
            block.terminator.operands_mut().iter_mut().for_each(|used| *used = map(*used));
        }
    }

    /// Adds a phi to a block.
    pub fn add_phi(&mut self, block: Block, ty: Type, incoming: &[(Block, Value)]) -> Value {
        let value = self.add_inst(Inst::new(Op::Phi, ty, &[]));
        self[block].phis.push(Phi { value, incoming: SmallVec::from_slice(incoming) });
        value
    }

    /// Gives a phi of `block` its input from one more predecessor.
    ///
    /// # Panics
    /// If the block has no such phi.
    pub fn add_phi_input(&mut self, block: Block, phi: Value, from: Block, input: Value) {
        let found = self[block].phis.iter_mut().rfind(|candidate| candidate.value == phi);
        found.expect("the phi is in the block").incoming.push((from, input));
    }

    /// Puts a new block on the edge between two blocks, and returns it.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let between = self.add_block();
        self[between].terminator = Terminator::Jump(to);
        self[between].cold = self[from].cold || self[to].cold;
        self[from].terminator.retarget(to, between);
        self[to].rename_predecessor(from, between);
        between
    }

    /// Moves the instructions from position `at` on, and the terminator, to a new block that
    /// `block` jumps to.
    pub fn split_block(&mut self, block: Block, at: usize) -> Block {
        let rest = self.add_block();
        self[rest].insts = self[block].insts.split_off(at);
        self[rest].cold = self[block].cold;
        self[rest].terminator =
            std::mem::replace(&mut self[block].terminator, Terminator::Jump(rest));
        for successor in self[rest].terminator.successors() {
            self[successor].rename_predecessor(block, rest);
        }
        rest
    }

    /// Adds private memory.
    pub fn add_slot(&mut self, size: u64, align: u32) -> SlotId {
        self.slots.push(Slot { size, align });
        SlotId::new(self.slots.len() - 1)
    }

    /// The slots whose address is used, in order.
    pub(crate) fn used_slots(&self) -> Vec<SlotId> {
        let mut used = std::collections::BTreeSet::new();
        if !self.slots.is_empty() {
            self.for_each_use(|value| {
                if let Op::SlotAddr(slot) = self.op(value) {
                    used.insert(slot);
                }
            });
        }
        used.into_iter().collect()
    }

    fn intern(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let next = Value::new(self.insts.len());
        let value = *self.floating.entry((op, ty, Operands::from_slice(args))).or_insert(next);
        if value == next {
            self.insts.push(Inst::new(op, ty, args));
        }
        value
    }

    /// The constant with these bits, cut to the lane width, in every lane.
    /// Equal constants are one value.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Op::Const(bits & ty.scalar().mask()), ty, &[])
    }

    /// The float constant nearest to `number`, in every lane.
    pub fn float_constant(&mut self, ty: Type, number: f64) -> Value {
        self.constant(ty, eval::encode_float(ty.scalar(), number))
    }

    /// The constant with these bits in its lanes.
    pub fn constant_lanes(&mut self, ty: Type, lanes: &[u64]) -> Value {
        if lanes.iter().all(|lane| (lane ^ lanes[0]) & ty.scalar().mask() == 0) {
            return self.constant(ty, lanes[0]);
        }
        let args: Operands = lanes.iter().map(|&lane| self.constant(ty.element(), lane)).collect();
        self.intern(Op::ConstVector, ty, &args)
    }

    /// The address of a slot.
    pub fn slot_addr(&mut self, slot: SlotId) -> Value {
        self.intern(Op::SlotAddr(slot), Type::ptr(Space::Private), &[])
    }

    /// The address of a module variable that lives in `space`.
    pub fn global_addr(&mut self, global: GlobalId, space: Space) -> Value {
        self.intern(Op::GlobalAddr(global), Type::ptr(space), &[])
    }

    /// This function's copy of a constant or variable address from `other`.
    pub fn import(&mut self, other: &Function, value: Value) -> Option<Value> {
        match other.op(value) {
            op @ (Op::Const(_) | Op::GlobalAddr(_)) => Some(self.intern(op, other.ty(value), &[])),
            _ => Some(self.constant_lanes(other.ty(value), &other.as_lanes(value)?)),
        }
    }

    /// The bits of a constant whose lanes are all equal.
    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u64> {
        match self.op(value) {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// A constant whose lanes are all equal, read as a signed number.
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        self.as_const(value).map(|bits| self.ty(value).scalar().signed(bits))
    }

    /// The bits in each lane of any constant.
    pub fn as_lanes(&self, value: Value) -> Option<eval::Lanes> {
        match self.op(value) {
            Op::Const(bits) => Some(SmallVec::from_elem(bits, self.ty(value).lanes())),
            Op::ConstVector => self[value].args.iter().map(|&lane| self.as_const(lane)).collect(),
            _ => None,
        }
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value.index()]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        self.blocks[block.index()].as_ref().expect("the block was not removed")
    }
}

impl IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        self.blocks[block.index()].as_mut().expect("the block was not removed")
    }
}

impl Index<SlotId> for Function {
    type Output = Slot;

    fn index(&self, slot: SlotId) -> &Slot {
        &self.slots[slot.index()]
    }
}
