//! Functions, and the choice of statements in them.

use rspirv::spirv::{FunctionControl, Op, StorageClass};

use super::control::{Context, Reach, Target};
use super::counter::Cursor;
use super::flow::{LabelState, Variable};
use super::group::Tile;
use super::memory::{Column, Record};
use super::writer::{Id, Inst, Kind, Ty, Val};
use super::{Features, Generation};

const MAX_DEPTH: u32 = 5;
const MAX_LOOPS: u32 = 3;

/// The state of the function being written.
#[derive(Default)]
pub(super) struct Body {
    pub(super) input: Id,
    pub(super) output: Id,
    /// The kernel's argument that is the output again.
    pub(super) same_output: Option<Id>,
    /// The kernel's argument that it only counts into.
    pub(super) counters: Option<Id>,
    /// The kernel's local argument, while nothing is using it.
    pub(super) local: Option<Id>,
    /// The kernel's image to read, its sampler, and its image to write.
    pub(super) images: Option<[Id; 3]>,
    /// The kernel's integer and float arguments.
    pub(super) scalars: Vec<Val>,
    pub(super) variables: Vec<Variable>,
    pub(super) records: Vec<Record>,
    pub(super) cursors: Vec<Cursor>,
    pub(super) labels: Vec<LabelState>,
    pub(super) targets: Vec<Target>,
    pub(super) readable_tile: Option<Tile>,
    /// The block being written.
    pub(super) block: Id,
    /// Where each variable goes when the kernel returns. A helper returns its first instead.
    results: Option<Vec<Column>>,
    /// The private variables, which must stand first in the function, and that position.
    privates: Vec<Inst>,
    start: usize,
    /// How many more statements it gets.
    budget: usize,
}

/// A function that later ones may call. It takes the kernel's buffers and scalars, a value and a
/// pointer to a private value, and returns a value.
#[derive(Clone, Copy)]
pub(super) struct Helper {
    id: Id,
    value: Ty,
    pointee: Ty,
    /// Whether it may hold barriers.
    needs_all: bool,
}

impl Generation<'_> {
    pub(super) fn void(&mut self) -> Id {
        self.out.declare(Op::TypeVoid, None, &[])
    }

    /// Starts a function, and gives its id and the parameters after the common ones.
    fn open(&mut self, result: Id, control: FunctionControl, further: &[Id]) -> (Id, Vec<Id>) {
        let buffer = self.out.pointer_to(StorageClass::CrossWorkgroup, Ty::U8);
        let types =
            [&[buffer, buffer, self.out.ty(Ty::U32), self.out.ty(Ty::F32)], further].concat();
        let signature = self.out.declare(Op::TypeFunction, None, &[&[result], &types[..]].concat());
        let id = self.out.raw(Op::Function, result, &[control.bits(), signature]);
        let params: Vec<Id> =
            types.iter().map(|&ty| self.out.raw(Op::FunctionParameter, ty, &[])).collect();
        let scalars = vec![Val { id: params[2], ty: Ty::U32 }, Val { id: params[3], ty: Ty::F32 }];
        let block = self.out.id();
        self.out.effect(Op::Label, &[block]);
        let (input, output, start) = (params[0], params[1], self.out.code.len());
        self.body = Body { input, output, scalars, block, start, ..Body::default() };
        (id, params[4..].to_vec())
    }

    pub(super) fn private(&mut self, ty: Id) -> Id {
        let (pointer, id) = (self.out.pointer(StorageClass::Function, ty), self.out.id());
        self.body.privates.push((Op::Variable, vec![pointer, id, StorageClass::Function as u32]));
        id
    }

    fn add_locals(&mut self, count: usize, reach: Reach) {
        for _ in 0..count {
            let ty = if self.choices.one_in(8) { Ty::BOOL } else { self.any_type() };
            let is_uniform = reach == Reach::All && self.choices.one_in(3);
            let in_memory = ty != Ty::BOOL && self.choices.one_in(4);
            let value = if self.choices.one_in(2) {
                self.input(ty, is_uniform)
            } else {
                self.expression(ty, is_uniform)
            };
            let value = self.convert(value, ty);
            let type_id = self.out.ty(ty);
            let id = if in_memory { self.private(type_id) } else { value.id };
            self.body.variables.push(Variable { ty, id, in_memory, is_uniform, is_counter: false });
            self.assign(self.body.variables.len() - 1, value);
        }
        if self.has(Features::PRIVATE_ARRAYS) && self.choices.one_in(2) {
            let members = [(); 3].map(|()| self.any_type());
            let length = self.choices.pick(&[3, 1, 2, 4, 4, 5, 8, 8, 17, 300]);
            let parts = [
                self.out.ty(members[0]),
                self.out.array(members[1], length),
                self.out.ty(members[2]),
            ];
            let ty = self.out.declare(Op::TypeStruct, None, &parts);
            for _ in 0..1 + self.choices.below(2) {
                let (address, zeros) =
                    (self.private(ty), self.out.declare(Op::ConstantNull, Some(ty), &[]));
                self.out.effect(Op::Store, &[address, zeros]);
                self.body.records.push(Record { address, ty, members, length });
            }
        }
    }

    pub(super) fn helper(&mut self, size: usize) {
        let (value, pointee) = (self.any_type(), self.any_type());
        let needs_all = self.has(Features::BARRIERS) && self.choices.one_in(3);
        let types = [self.out.ty(value), self.out.pointer_to(StorageClass::Function, pointee)];
        let hints = [FunctionControl::NONE, FunctionControl::DONT_INLINE, FunctionControl::INLINE];
        let control = self.choices.pick(&hints);
        let (id, params) = self.open(types[0], control, &types);
        for (ty, id, in_memory) in [(value, params[0], false), (pointee, params[1], true)] {
            self.body.variables.push(Variable {
                ty,
                id,
                in_memory,
                is_uniform: false,
                is_counter: false,
            });
        }
        let reach = if needs_all { Reach::All } else { Reach::Loose };
        let count = self.choices.below(3);
        self.add_locals(count, reach);
        // Its callers may be in loops too.
        self.fill(size, Context { loops: MAX_LOOPS - 1, ..Context::outermost(reach) });
        self.helpers.push(Helper { id, value, pointee, needs_all });
    }

    /// Helpers ask for ids, and so are inlined. This function asks for none.
    pub(super) fn add_routine(&mut self) {
        let ty = self.any_type();
        let type_id = self.out.ty(ty);
        let signature = self.out.declare(Op::TypeFunction, None, &[type_id; 3]);
        let control = FunctionControl::DONT_INLINE.bits();
        let id = self.out.raw(Op::Function, type_id, &[control, signature]);
        let [a, b] = [(); 2].map(|()| self.out.op(Op::FunctionParameter, ty, &[]));
        let block = self.out.id();
        self.out.effect(Op::Label, &[block]);
        let result = self.out.difference(a, b);
        self.out.effect(Op::ReturnValue, &[result.id]);
        self.out.effect(Op::FunctionEnd, &[]);
        self.routine = Some((id, ty));
    }

    fn call_routine(&mut self, context: Context) {
        let Some((id, ty)) = self.routine else { return self.assignment(context) };
        let [a, b] = [(); 2].map(|()| self.expression(ty, false).id);
        let result = self.out.op(Op::FunctionCall, ty, &[id, a, b]);
        self.assign_somewhere(result);
    }

    pub(super) fn kernel(&mut self, size: usize) -> Id {
        // The runtime takes a kernel with a local argument to see its groups.
        let has_local = self.has(Features::BARRIERS);
        let local = has_local.then(|| self.out.pointer_to(StorageClass::Workgroup, Ty::U32));
        let (void, images) = (self.void(), self.images.map(|images| self.image_types(images)));
        let bytes = self.out.pointer_to(StorageClass::CrossWorkgroup, Ty::U8);
        let same = self.has(Features::OVERLAP).then_some(bytes);
        let types: Vec<Id> = local
            .into_iter()
            .chain(same)
            .chain(self.tally.map(|_| bytes))
            .chain(images.into_iter().flatten())
            .collect();
        let (id, params) = self.open(void, FunctionControl::NONE, &types);
        self.body.local = local.and(params.first().copied());
        self.body.same_output = same.map(|_| params[usize::from(has_local)]);
        let before_counters = usize::from(has_local) + usize::from(same.is_some());
        self.body.counters = self.tally.map(|_| params[before_counters]);
        self.body.images = images.and(params.last_chunk().copied());
        let count = 2 + self.choices.below(2 + size.min(40) / 6);
        self.add_locals(count, Reach::All);
        let types: Vec<Ty> = self.body.variables.iter().map(|variable| variable.ty).collect();
        self.body.results = Some(types.into_iter().map(|ty| self.add_column(ty)).collect());
        self.fill(size, Context::outermost(Reach::All));
        id
    }

    fn fill(&mut self, size: usize, context: Context) {
        self.body.budget = size;
        self.body.targets.push(Target { label: None, is_loose: context.reach == Reach::Loose });
        while self.body.budget > size / 6 {
            self.statement(context);
        }
        self.tail(context);
        for _ in 0..2 * self.body.records.len() {
            let (address, ty) = self.private_address();
            let value = self.out.op(Op::Load, ty, &[address]);
            let column = self.add_column(ty);
            self.store_in(column, value);
        }
        self.finish_function();
        self.out.effect(Op::FunctionEnd, &[]);
        self.out.code.splice(self.body.start..self.body.start, self.body.privates.drain(..));
    }

    /// Returns from the function.
    pub(super) fn finish_function(&mut self) {
        let Some(columns) = self.body.results.clone() else {
            let result = self.read(0);
            return self.out.effect(Op::ReturnValue, &[result.id]);
        };
        for (variable, column) in columns.into_iter().enumerate() {
            let value = self.read(variable);
            self.store_in(column, value);
        }
        self.out.effect(Op::Return, &[]);
    }

    pub(super) fn statements(&mut self, context: Context) {
        self.statement(context);
        while self.body.budget > 0 && self.choices.below(3) != 0 {
            self.statement(context);
        }
    }

    fn statement(&mut self, context: Context) {
        self.body.budget = self.body.budget.saturating_sub(1);
        let nests = self.body.budget > 0 && context.depth < MAX_DEPTH;
        let together = context.reach == Reach::All && self.has(Features::BARRIERS);
        let is_kernel = self.body.results.is_some();
        let has_records = !self.body.records.is_empty();
        let weight = |weight: usize, allowed: bool| if allowed { weight } else { 0 };
        type Write<G> = fn(&mut G, Context);
        let options: [(usize, Write<Self>); _] = [
            (10, Self::assignment),
            (3, |this, _| this.store_output()),
            (weight(5, has_records), |this, _| this.store_private()),
            (weight(1, has_records && self.has(Features::GENERIC)), |this, _| {
                let value = this.access_generic();
                this.assign_somewhere(value);
            }),
            (weight(6, nests), Self::if_else),
            (
                weight(6, nests && context.loops < MAX_LOOPS && self.has(Features::LOOPS)),
                Self::counted_loop,
            ),
            (weight(2, nests && self.has(Features::SWITCHES)), Self::switch),
            (weight(1, nests), Self::block),
            (weight(2, is_kernel && context.loops == 0 && self.allows_walk()), |this, _| {
                this.walk()
            }),
            (
                weight(
                    1,
                    context.loops < 2 && self.has(Features::LOOPS | Features::PRIVATE_ARRAYS),
                ),
                |this, _| this.sweep(),
            ),
            (weight(6, self.body.variables.iter().any(|it| it.is_counter)), |this, _| {
                this.accumulate()
            }),
            (weight(1, context.depth > 0 && self.has(Features::DEAD_ENDS)), Self::dead_end),
            (weight(1, context.depth > 0 && self.has(Features::PRINTF)), |this, _| this.print()),
            (weight(4, context.depth > 0), Self::leave),
            (weight(3, !self.helpers.is_empty()), Self::call),
            (weight(2, self.routine.is_some()), Self::call_routine),
            (weight(1, self.has(Features::FENCES)), |this, _| this.fence()),
            (
                weight(2, self.features.intersects(Features::DETOURS | Features::OVERLAP)),
                |this, _| this.read_round_a_write(),
            ),
            (1, Self::store_either_way),
            (weight(4, self.body.counters.is_some()), |this, _| this.tally()),
            (weight(2, together), |this, _| this.barrier()),
            (weight(4, together && nests && is_kernel), Self::exchange),
            (weight(1, self.has(Features::ATOMICS)), |this, _| this.count()),
            (weight(1, self.has(Features::ATOMICS)), |this, _| {
                let value = this.update_own();
                this.assign_somewhere(value);
            }),
            (weight(12, self.body.images.is_some()), |this, _| this.access_image()),
            (weight(3, self.allows_collective(context)), |this, context| {
                let value = this.collective(context);
                this.assign_somewhere(value);
            }),
        ];
        self.choices.weighted(&options)(self, context);
    }

    /// A variable that a statement may change. Uniform ones need the whole group.
    fn assignable(&mut self, may_be_uniform: bool) -> Option<(usize, Variable)> {
        let variables = self.body.variables.iter().copied().enumerate();
        let allowed =
            |variable: &Variable| !variable.is_counter && (may_be_uniform || !variable.is_uniform);
        self.choices.any(variables.filter(|(_, variable)| allowed(variable)))
    }

    pub(super) fn assignment(&mut self, context: Context) {
        let Some((index, variable)) = self.assignable(context.reach == Reach::All) else {
            return self.store_output();
        };
        let value = self.expression(variable.ty, variable.is_uniform);
        let value = if self.choices.one_in(3) { value } else { self.mixed_with(index, value) };
        self.assign(index, value);
    }

    /// A value that also depends on a variable, so that what the variable held still shows.
    fn mixed_with(&mut self, variable: usize, value: Val) -> Val {
        let old = self.read(variable);
        let op = match old.ty.kind {
            Kind::Bool => Op::LogicalNotEqual,
            Kind::Int => self.choices.pick(&[Op::IAdd, Op::BitwiseXor, Op::ISub]),
            Kind::Float => Op::FSub,
        };
        self.out.binary(op, value, old)
    }

    /// Makes a value that differs between items matter.
    pub(super) fn assign_somewhere(&mut self, value: Val) {
        let Some((index, variable)) = self.assignable(false) else {
            return self.store_in(self.columns[0], value);
        };
        let value = self.convert(value, variable.ty);
        let value = self.mixed_with(index, value);
        self.assign(index, value);
    }

    fn call(&mut self, context: Context) {
        let is_orderly = context.reach == Reach::All && !context.is_tangled;
        let callable = self.helpers.iter().filter(|helper| is_orderly || !helper.needs_all);
        let Some(&helper) = self.choices.any(callable) else { return self.assignment(context) };
        let (value, passed) =
            (self.expression(helper.value, false), self.expression(helper.pointee, false));
        let pointee = self.out.ty(helper.pointee);
        let address = self.private(pointee);
        self.out.effect(Op::Store, &[address, passed.id]);
        let output = self.output();
        let Body { input, ref scalars, .. } = self.body;
        let operands = [helper.id, input, output, scalars[0].id, scalars[1].id, value.id, address];
        let result = self.out.op(Op::FunctionCall, helper.value, &operands);
        self.assign_somewhere(result);
        let changed = self.out.op(Op::Load, helper.pointee, &[address]);
        self.assign_somewhere(changed);
    }
}
