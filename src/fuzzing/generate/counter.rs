//! How loops count, and the addresses that follow their counters, as in loops over arrays.

use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::flow::Variable;
use super::memory::INPUT_BYTES;
use super::writer::{Id, Ty, Val};
use super::{Features, Generation};

/// No loop goes round more often than this, and in no loop's body is the counter larger.
const MOST_TRIPS: u64 = 20;

/// A loop goes on while `counter test limit` holds, and each trip does `counter step amount`.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    variable: usize,
    test: Op,
    limit: Val,
    step: Op,
    amount: u64,
    /// Whether the loop also moves the last of the function's cursors.
    has_cursor: bool,
}

/// A private variable that points into the input, and moves on with each trip of a loop.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    variable: Id,
    ty: Ty,
    class: StorageClass,
    is_uniform: bool,
}

impl Generation<'_> {
    /// Declares the counter of a loop that starts here.
    pub(super) fn open_counter(
        &mut self,
        is_outermost: bool,
        is_uniform: bool,
        is_shared: bool,
    ) -> Counter {
        let bound = match self.choices.below(12) {
            11 if is_outermost => {
                self.out.constant(Ty::U32, self.choices.pick(&[8, 9, 16, MOST_TRIPS - 1]))
            }
            0..4 => self.out.constant(Ty::U32, 1 + self.choices.below(5) as u64),
            _ => self.small(if is_outermost { 7 } else { 3 }, is_uniform),
        };
        let bits = if self.has(Features::WIDTHS) {
            self.choices.pick(&[32, 32, 32, 64, 64, 8])
        } else {
            32
        };
        let bound =
            if bits == 32 { bound } else { self.out.op(Op::UConvert, Ty::int(bits), &[bound.id]) };
        let [zero, one] = [0, 1].map(|number| self.out.constant(bound.ty, number));
        let below = self.choices.pick(&[Op::ULessThan, Op::SLessThan, Op::SLessThanEqual]);
        let stride = self.choices.pick(&[1, 1, 2, 3]);
        let (first, test, limit, step, amount) = match self.choices.below(11) {
            10 => (self.out.with_constant(Op::IAdd, bound, 1), Op::INotEqual, zero, Op::ISub, 1),
            9 => (bound, Op::INotEqual, zero, Op::ShiftRightLogical, 1),
            8 => (one, below, bound, Op::ShiftLeftLogical, 1),
            7 => (
                bound,
                self.choices.pick(&[Op::SGreaterThan, Op::SGreaterThanEqual]),
                zero,
                Op::ISub,
                stride,
            ),
            6 => (zero, Op::INotEqual, self.out.with_constant(Op::IAdd, bound, 1), Op::IAdd, 1),
            5 if bits == 32 => (self.small(3, is_uniform), below, bound, Op::IAdd, stride),
            4 => (one, below, bound, Op::IAdd, stride),
            _ => (zero, below, bound, Op::IAdd, 1),
        };
        let has_cursor = self.choices.one_in(4) && self.open_cursor(is_shared);
        self.body.variables.push(Variable {
            ty: bound.ty,
            id: first.id,
            in_memory: false,
            is_uniform: is_shared,
            is_counter: true,
        });
        Counter { variable: self.body.variables.len() - 1, test, limit, step, amount, has_cursor }
    }

    fn open_cursor(&mut self, is_shared: bool) -> bool {
        let (ty, is_uniform) = (self.any_type(), is_shared && self.choices.one_in(2));
        if self.items() + 3 * MOST_TRIPS > u64::from(INPUT_BYTES / ty.bytes()) {
            return false;
        }
        let first = if is_uniform { self.out.constant(Ty::U64, 1) } else { self.item_number() };
        let mut address = self.input_address(ty, first);
        let is_generic = self.has(Features::GENERIC) && self.choices.one_in(3);
        let class = if is_generic { StorageClass::Generic } else { StorageClass::CrossWorkgroup };
        let pointer = self.out.pointer_to(class, ty);
        if is_generic {
            self.out.require(Capability::GenericPointer);
            address = self.out.raw(Op::PtrCastToGeneric, pointer, &[address]);
        }
        let variable = self.private(pointer);
        self.out.effect(Op::Store, &[variable, address]);
        self.body.cursors.push(Cursor { variable, ty, class, is_uniform });
        true
    }

    fn cursor_address(&mut self, cursor: Cursor) -> Id {
        let pointer = self.out.pointer_to(cursor.class, cursor.ty);
        self.out.raw(Op::Load, pointer, &[cursor.variable])
    }

    pub(super) fn step_counter(&mut self, counter: Counter) {
        let count = self.read(counter.variable);
        let next = self.out.with_constant(counter.step, count, counter.amount);
        if matches!(counter.step, Op::IAdd | Op::ISub) && self.choices.one_in(2) {
            self.out.decorate(next.id, Decoration::NoSignedWrap, &[]);
        }
        self.assign(counter.variable, next);
        if let Some(&cursor) = self.body.cursors.last().filter(|_| counter.has_cursor) {
            let (at, by) =
                (self.cursor_address(cursor), self.out.constant(Ty::U64, counter.amount));
            let moved = self.element(cursor.class, at, cursor.ty, by);
            self.out.effect(Op::Store, &[cursor.variable, moved]);
        }
    }

    /// Whether the loop goes on.
    pub(super) fn test_counter(&mut self, counter: Counter) -> Val {
        let count = self.read(counter.variable);
        self.out.compare(counter.test, count, counter.limit)
    }

    pub(super) fn close_counter(&mut self, counter: Counter) {
        self.body.variables.pop();
        self.body.cursors.truncate(self.body.cursors.len() - usize::from(counter.has_cursor));
    }

    /// The counter of one of the loops around, as a 32-bit or 64-bit integer.
    pub(super) fn any_count(&mut self, uniform: bool) -> Option<Val> {
        let variables = self.body.variables.iter();
        let counter = self
            .choices
            .any(variables.filter(|it| it.is_counter && (it.is_uniform || !uniform)))?;
        let count = Val { id: counter.id, ty: counter.ty };
        Some(if count.ty.bits < 32 {
            self.out.op(Op::SConvert, Ty::U32, &[count.id])
        } else {
            count
        })
    }

    /// Reads the input at a cursor, or at `count * a + item * b + c`, if there is a loop around.
    pub(super) fn input_along_loop(&mut self, ty: Ty, uniform: bool) -> Option<Val> {
        let cursors = self.body.cursors.iter().filter(|cursor| cursor.is_uniform || !uniform);
        if let Some(&cursor) = self.choices.any(cursors).filter(|_| !self.choices.one_in(3)) {
            let address = self.cursor_address(cursor);
            return Some(self.out.op(Op::Load, cursor.ty, &[address]));
        }
        let per_trip = self.choices.pick(&[1, 1, 1, 2, 5, 16]);
        let per_item = if uniform { 0 } else { self.choices.pick(&[0, 1, 1, 3]) };
        let shift = self.choices.below(3) as u64;
        if MOST_TRIPS * per_trip + self.items() * per_item + shift
            >= u64::from(INPUT_BYTES / ty.bytes())
        {
            return None;
        }
        let count = self.any_count(uniform)?;
        let mut index = self.index_arithmetic(Op::IMul, count, per_trip);
        if per_item != 0 {
            let item = self.item_number_as(index.ty);
            let start = self.index_arithmetic(Op::IMul, item, per_item);
            index = self.out.binary(Op::IAdd, start, index);
        }
        let index = self.index_arithmetic(Op::IAdd, index, shift);
        let address = self.input_address(ty, index);
        Some(self.out.op(Op::Load, ty, &[address]))
    }

    /// A loop over a private array, in which each element depends on a neighbour: `a[i + 1] = 3 * a[i] + x`.
    pub(super) fn sweep(&mut self) {
        let (class, length) = (StorageClass::Function, MOST_TRIPS + 3);
        let array = self.out.array(Ty::U32, length);
        let (variable, zeros) =
            (self.private(array), self.out.declare(Op::ConstantNull, Some(array), &[]));
        self.out.effect(Op::Store, &[variable, zeros]);
        let (pointer, first) = (self.out.pointer_to(class, Ty::U32), self.out.word(0));
        let base = self.out.raw(Op::InBoundsAccessChain, pointer, &[variable, first]);

        let is_uniform = !self.has(Features::DIVERGENCE) || self.choices.one_in(2);
        let exit = self.label();
        let counter = self.open_counter(true, is_uniform, false);
        let header = self.label();
        self.jump(header);
        self.place_header(header);
        let count = self.read(counter.variable);
        let count = if count.ty.bits < 32 {
            self.out.op(Op::SConvert, Ty::U32, &[count.id])
        } else {
            count
        };
        let [from, to] =
            self.choices.pick(&[[0, 1], [0, 1], [1, 0], [0, 2], [1, 1]]).map(|shift| {
                let index = self.index_arithmetic(Op::IAdd, count, shift);
                self.element(class, base, Ty::U32, index)
            });
        let (old, term) =
            (self.out.op(Op::Load, Ty::U32, &[from]), self.expression(Ty::U32, false));
        let scaled = self.out.with_constant(Op::IMul, old, 3);
        let new = self.out.binary(Op::IAdd, scaled, term);
        self.out.effect(Op::Store, &[to, new.id]);
        self.step_counter(counter);
        let more = self.test_counter(counter);
        self.branch(more, header, exit);
        self.close_counter(counter);
        self.place(exit);

        let index = self.small(7, false);
        let address = self.element(class, base, Ty::U32, index);
        let result = self.out.op(Op::Load, Ty::U32, &[address]);
        self.assign_somewhere(result);
    }

    /// Sums neighbouring elements of the input into a variable or into the output.
    pub(super) fn accumulate(&mut self) {
        let column = self.choices.pick(&self.columns);
        let [first, second] = [(); 2].map(|()| {
            let along = self.input_along_loop(column.ty, false);
            let value = along.unwrap_or_else(|| self.input(column.ty, false));
            self.convert(value, column.ty)
        });
        let difference = self.out.difference(first, second);
        if self.choices.one_in(2) {
            return self.assign_somewhere(difference);
        }
        let old = self.load_from(column);
        let new = self.out.difference(difference, old);
        self.store_in(column, new);
    }
}
