//! Code that is written for CPUs: each work-item walks along a row of its own.
//!
//! The rows are in the output, which may be reached through two arguments. A walk reads and writes
//! its row at distances that are constant or that only the launch knows, so iterations may or may
//! not depend on each other.

use rspirv::spirv::{BuiltIn, Op, OpenclStd100Op as Std, StorageClass};

use super::memory::{COLUMN_ALIGN, INPUT_BYTES};
use super::writer::{Id, Kind, Ty, Val};
use super::{Features, Generation};

/// The most iterations of a walk, and the greatest distance from one's element that it touches.
const MOST_TRIPS: u64 = 64;
const REACH: u64 = 16;

/// A part of the output with this many elements for each work-item.
#[derive(Clone, Copy)]
struct Rows {
    ty: Ty,
    offset: u64,
    length: u64,
}

/// A private variable.
#[derive(Clone, Copy)]
struct Cell(Id, Ty);

impl Generation<'_> {
    /// Whether the range is small enough for each item to have a long loop.
    pub(super) fn allows_walk(&self) -> bool {
        self.has(Features::LOOPS) && self.items() <= 100
    }

    pub(super) fn walk(&mut self) {
        match self.choices.below(7) {
            5 => self.fields(),
            4 => self.column_product(),
            3 => self.pixels(),
            _ => self.row_walk(),
        }
    }

    fn add_rows(&mut self, least_length: u64) -> Rows {
        let ty = self.any_type().scalar();
        let length = least_length + self.choices.pick(&[0, 0, 1, 7]);
        let rows = Rows { ty, offset: self.output_bytes, length };
        self.output_bytes +=
            (self.items() * length * u64::from(ty.bytes())).next_multiple_of(COLUMN_ALIGN);
        rows
    }

    /// The start of this item's row, through either argument that leads there.
    fn own_row(&mut self, rows: Rows) -> Id {
        let (output, number) = (self.output(), self.item_number());
        let base = self.view(output, rows.offset, rows.ty);
        let start = self.index_arithmetic(Op::IMul, number, rows.length);
        self.element(StorageClass::CrossWorkgroup, base, rows.ty, start)
    }

    fn in_row(&mut self, row: Id, ty: Ty, index: Val) -> Id {
        self.element(StorageClass::CrossWorkgroup, row, ty, index)
    }

    fn cell(&mut self, first: Val) -> Cell {
        let type_id = self.out.ty(first.ty);
        let cell = Cell(self.private(type_id), first.ty);
        self.set(cell, first);
        cell
    }

    fn get(&mut self, Cell(address, ty): Cell) -> Val {
        self.out.op(Op::Load, ty, &[address])
    }

    fn set(&mut self, Cell(address, _): Cell, value: Val) {
        self.out.effect(Op::Store, &[address, value.id]);
    }

    fn start_plain_block(&mut self, label: Id) {
        self.out.effect(Op::Label, &[label]);
        self.body.block = label;
    }

    fn only_if(&mut self, condition: Val, body: impl FnOnce(&mut Self)) {
        let [inside, after] = [(); 2].map(|()| self.out.id());
        self.out.effect(Op::BranchConditional, &[condition.id, inside, after]);
        self.start_plain_block(inside);
        body(self);
        self.out.effect(Op::Branch, &[after]);
        self.start_plain_block(after);
    }

    /// Runs `body` with indices below `count`, upwards or downwards.
    fn for_each_index(&mut self, count: Val, body: impl FnOnce(&mut Self, Val)) {
        let (zero, step) = (self.out.constant(Ty::U32, 0), self.choices.pick(&[1, 1, 1, 2]));
        let goes_down = self.choices.one_in(5);
        let counter = self.cell(if goes_down { count } else { zero });
        let [test, inside, after] = [(); 3].map(|()| self.out.id());
        self.out.effect(Op::Branch, &[test]);
        self.start_plain_block(test);
        let now = self.get(counter);
        let goes_on = match self.choices.below(3) {
            _ if goes_down => self.out.compare(Op::SGreaterThan, now, zero),
            2 if step == 1 => self.out.compare(Op::INotEqual, now, count),
            1 => self.out.compare(Op::ULessThan, now, count),
            _ => self.out.compare(Op::SLessThan, now, count),
        };
        if self.choices.one_in(4) {
            self.hint_loop(after, inside);
        }
        self.out.effect(Op::BranchConditional, &[goes_on.id, inside, after]);
        self.start_plain_block(inside);
        let index = if goes_down { self.index_arithmetic(Op::ISub, now, 1) } else { now };
        body(self, index);
        let next = self.index_arithmetic(if goes_down { Op::ISub } else { Op::IAdd }, now, step);
        self.set(counter, next);
        self.out.effect(Op::Branch, &[test]);
        self.start_plain_block(after);
    }

    /// A number of iterations that is constant, known at launch, or each item's own.
    fn trips(&mut self) -> Val {
        match self.choices.below(4) {
            3 => {
                let number = self.item_number_as(Ty::U32);
                let few = self.out.with_constant(Op::BitwiseAnd, number, 7);
                self.index_arithmetic(Op::IMul, few, 9)
            }
            2 => self.index_arithmetic(Op::IMul, self.body.scalars[0], 7),
            _ => self.out.constant(Ty::U32, self.choices.pick(&[40, MOST_TRIPS, 33, 19])),
        }
    }

    /// An index within [`REACH`] of another.
    fn nearby(&mut self, index: Val) -> Val {
        match self.choices.below(6) {
            5 => self.out.binary(Op::IAdd, index, self.body.scalars[0]),
            4 | 3 => {
                let distance = self.choices.pick(&[1, 1, 2, 4, 8, REACH]);
                self.index_arithmetic(Op::IAdd, index, distance)
            }
            _ => index,
        }
    }

    fn is_less(&mut self, a: Val, b: Val) -> Val {
        let ops = match a.ty.kind {
            Kind::Float => [
                Op::FOrdLessThan,
                Op::FOrdGreaterThanEqual,
                Op::FUnordLessThan,
                Op::FOrdGreaterThan,
            ],
            _ => [Op::SLessThan, Op::UGreaterThanEqual, Op::ULessThan, Op::SGreaterThan],
        };
        self.out.compare(self.choices.pick(&ops), a, b)
    }

    fn row_walk(&mut self) {
        let rows = self.add_rows(MOST_TRIPS + REACH);
        let (ty, count) = (rows.ty, self.trips());
        let [read, written] = [(); 2].map(|()| self.own_row(rows));
        // The stretches of the input overlap, so that all of them fit.
        let length = u64::from(INPUT_BYTES / ty.bytes());
        let number = self.item_number_as(Ty::U32);
        let start = self.index_arithmetic(Op::IMul, number, (length - rows.length) / self.items());
        let (first, nowhere) = (self.expression(ty, false), self.out.constant(Ty::U32, 99));
        let (total, position) = (self.cell(first), self.cell(nowhere));
        let is_nested = self.choices.one_in(8);
        let delays: Vec<Cell> =
            (0..self.choices.pick(&[0, 0, 0, 1, 2])).map(|_| self.cell(first)).collect();
        self.for_each_index(count, |this, index| {
            let at = this.out.binary(Op::IAdd, start, index);
            let from = this.input_address(ty, at);
            let mut value = this.out.op(Op::Load, ty, &[from]);
            let mut newer = value;
            for &delay in &delays {
                let older = this.get(delay);
                this.set(delay, std::mem::replace(&mut newer, older));
                value = this.out.difference(older, value);
            }
            if is_nested {
                value = this.short_filter(value, at);
            }
            if this.choices.one_in(2) {
                let at = this.nearby(index);
                let from = this.in_row(read, ty, at);
                let own = this.out.op(Op::Load, ty, &[from]);
                value = this.out.difference(value, own);
            }
            this.reduce(value, index, [total, position], read, rows);
            let store = |this: &mut Self| {
                let at = this.nearby(index);
                let to = this.in_row(written, ty, at);
                this.out.effect(Op::Store, &[to, value.id]);
            };
            match this.choices.below(5) {
                4 => {
                    let condition = this.is_less(value, first);
                    this.only_if(condition, store);
                }
                3 => {}
                _ => store(this),
            }
        });
        for cell in [total, position] {
            let value = self.get(cell);
            self.assign_somewhere(value);
        }
    }

    /// A walk whose iterations each take a few neighbouring elements, as the channels of a pixel.
    fn pixels(&mut self) {
        let channels = 2 + self.choices.below(3) as u64;
        let rows = self.add_rows(channels * (MOST_TRIPS + 1));
        let ([read, written], count) = ([(); 2].map(|()| self.own_row(rows)), self.trips());
        let (seed, ahead) = (self.expression(rows.ty, false), self.choices.pick(&[0, 0, channels]));
        self.for_each_index(count, |this, index| {
            let first = this.index_arithmetic(Op::IMul, index, channels);
            let first = this.out.op(Op::UConvert, Ty::U64, &[first.id]);
            let channel = |this: &mut Self, row, channel| {
                let (pixel, at) =
                    (this.in_row(row, rows.ty, first), this.out.constant(Ty::U64, channel));
                this.in_row(pixel, rows.ty, at)
            };
            let mut values = vec![seed];
            for at in 0..channels {
                let from = channel(this, read, at);
                let (old, other) = (this.out.op(Op::Load, rows.ty, &[from]), values[at as usize]);
                values.push(this.out.difference(other, old));
            }
            for (value, at) in values[1..].iter().rev().zip(ahead..) {
                let to = channel(this, written, at);
                this.out.effect(Op::Store, &[to, value.id]);
            }
        });
    }

    /// A value less the next few elements of the input, in a loop of its own.
    fn short_filter(&mut self, value: Val, at: Val) -> Val {
        let rest = self.cell(value);
        self.for_each_index(self.body.scalars[0], |this, tap| {
            let at = this.out.binary(Op::IAdd, at, tap);
            let from = this.input_address(value.ty, at);
            let (so_far, element) = (this.get(rest), this.out.op(Op::Load, value.ty, &[from]));
            let less = this.out.difference(so_far, element);
            this.set(rest, less);
        });
        self.get(rest)
    }

    /// Gathers something of an iteration's value, in variables or in the row's last element.
    fn reduce(
        &mut self,
        value: Val,
        index: Val,
        [total, position]: [Cell; 2],
        row: Id,
        rows: Rows,
    ) {
        let old = self.get(total);
        match self.choices.below(8) {
            7 => {
                let last = self.out.constant(Ty::U32, rows.length - 1);
                let at = self.in_row(row, value.ty, last);
                let old = self.out.op(Op::Load, value.ty, &[at]);
                let new = self.out.difference(old, value);
                self.out.effect(Op::Store, &[at, new.id]);
            }
            6 | 5 => {
                let (wins, keeps_best) = (self.is_less(value, old), !self.choices.one_in(4));
                self.only_if(wins, |this| {
                    this.set(total, if keeps_best { value } else { old });
                    this.set(position, index);
                });
            }
            4 if value.ty.kind == Kind::Int || self.has(Features::MATHS) => {
                let functions = match value.ty.kind {
                    Kind::Float => [Std::fmin, Std::fmax],
                    _ => [Std::s_min, Std::u_max],
                };
                let operands = self.choices.pick(&[[old.id, value.id], [value.id, old.id]]);
                let new = self.out.library(self.choices.pick(&functions), value.ty, &operands);
                self.set(total, new);
            }
            3 if value.ty.kind == Kind::Int => {
                let ops = [Op::IAdd, Op::IMul, Op::BitwiseXor, Op::BitwiseOr];
                let new = self.out.binary(self.choices.pick(&ops), old, value);
                self.set(total, new);
            }
            2 => {
                let new = self.out.difference(old, value);
                self.set(total, new);
            }
            1 => {
                let step = self.body.scalars[0];
                let number = self.get(position);
                let (number, term) =
                    (self.out.binary(Op::IAdd, number, step), self.convert(number, value.ty));
                self.set(position, number);
                let last = if value.ty.kind == Kind::Int {
                    self.out.binary(Op::BitwiseXor, old, term)
                } else {
                    old
                };
                self.set(total, last);
            }
            _ => {}
        }
    }

    /// Loads and stores of neighbouring elements in any order, as of the fields of a struct.
    fn fields(&mut self) {
        let count = 2 + self.choices.below(8);
        let rows = self.add_rows(count as u64);
        let pointers = [(); 2].map(|()| self.own_row(rows));
        let mut value = self.expression(rows.ty, false);
        for pass in 0..2 + self.choices.below(2) {
            let (row, first) = (self.choices.pick(&pointers), self.choices.below(count));
            for field in (0..count).map(|step| (first + step) % count) {
                let index = self.out.constant(Ty::U32, field as u64);
                let at = self.in_row(row, rows.ty, index);
                if (pass % 2 == 0) != self.choices.one_in(8) {
                    self.out.effect(Op::Store, &[at, value.id]);
                    let other = self.input(rows.ty, true);
                    value = self.out.difference(value, other);
                } else {
                    let loaded = self.out.op(Op::Load, rows.ty, &[at]);
                    value = self.out.difference(loaded, value);
                }
            }
        }
        self.assign_somewhere(value);
    }

    /// An element of a matrix product, whose rows of work-items all walk down the same columns.
    fn column_product(&mut self) {
        let ty = if self.has(Features::FLOATS) { Ty::F32 } else { Ty::U32 };
        let [x, y] = [0, 1].map(|axis| {
            let id = self.launch_value_as(Ty::U32, BuiltIn::GlobalInvocationId, axis);
            self.index_arithmetic(Op::ISub, id, self.range.global_offset[axis])
        });
        let (zero, count) = (self.out.constant(ty, 0), self.out.constant(Ty::U32, 26));
        let total = self.cell(zero);
        self.for_each_index(count, |this, step| {
            let [across, down] = [(y, 9, step), (step, 36, x)].map(|(row, length, column)| {
                let start = this.index_arithmetic(Op::IMul, row, length);
                let at = this.out.binary(Op::IAdd, start, column);
                let from = this.input_address(ty, at);
                this.out.op(Op::Load, ty, &[from])
            });
            let (so_far, term) = (this.get(total), this.out.difference(across, down));
            let rest = this.out.difference(term, so_far);
            this.set(total, rest);
        });
        let value = self.get(total);
        self.assign_somewhere(value);
    }
}
