//! Guesses how a kernel's addresses move with its global ids, and so which axis suits
//! packets best.
//!
//! The guess only chooses the order of work-items, so a wrong one costs time and nothing else. It
//! is made before any pass has run, and follows values through private variables.

use crate::ir::{Cfg, Function, IdMap, Module, Op, Query, SlotId, Space, Value};

/// A constant factor of at least this is taken for the length of a row.
const SHORTEST_ROW: u64 = 64;

bitflags::bitflags! {
    /// How a value follows the ids: by small steps, or by whole rows.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    struct Follows: u8 {
        const X = 1;
        const Y = 1 << 1;
        const Z = 1 << 2;
        const ROWS_BY_X = 1 << 3;
        const ROWS_BY_Y = 1 << 4;
        const ROWS_BY_Z = 1 << 5;
    }
}

impl Follows {
    fn axis(axis: u8) -> Self {
        Self::from_bits_truncate(1 << axis)
    }

    fn times_row(self) -> Self {
        Self::from_bits_truncate((self.bits() << 3 | self.bits()) & 0b11_1000)
    }
}

/// What the accesses of a kernel to its buffers have in common.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Axes {
    all: Follows,
    /// Whether a load follows each axis and no other.
    shared: [bool; 3],
    /// Whether the kernel numbers its work-items with x fastest.
    is_fixed: bool,
}

impl Axes {
    pub(crate) fn of(module: &Module) -> Self {
        let mut axes = Self::default();
        for (_, function) in module.functions().filter(|(_, it)| !it.is_declaration()) {
            if function.contains(|op| matches!(op, Op::Query(..))) {
                axes.note_accesses(function);
            }
        }
        axes
    }

    /// Whether axes may be exchanged, in a kernel that cannot see its groups.
    pub(crate) fn can_exchange(self) -> bool {
        !self.is_fixed
    }

    /// Whether neighbours along this axis touch neighbouring memory, and neighbours in x do not.
    pub(crate) fn suit(self, axis: u8) -> bool {
        let steps = Follows::axis(axis);
        self.all.contains(steps | Follows::ROWS_BY_X) && !self.all.contains(steps.times_row())
    }

    /// Whether memory is walked down its columns, whichever axis packets lie along.
    pub(crate) fn cross(self) -> bool {
        self.all.contains(Follows::ROWS_BY_X | Follows::ROWS_BY_Y)
    }

    /// Whether every row of the range reads the same memory, if packets lie along this axis.
    pub(crate) fn rows_share(self, axis: u8) -> bool {
        self.shared[usize::from(axis)]
    }

    fn note_accesses(&mut self, function: &Function) {
        let mut values: IdMap<Value, Follows> = IdMap::with_capacity(function.value_capacity());
        let mut slots: IdMap<SlotId, Follows> = IdMap::default();
        for &block in Cfg::new(function).order() {
            for phi in &function[block].phis {
                values[phi.value] = phi.incoming.iter().map(|edge| values[edge.1]).collect();
            }
            for &value in &function[block].insts {
                let inst = &function[value];
                let operands: Follows = inst.args.iter().map(|&arg| values[arg]).collect();
                let first = inst.args.first().map(|&arg| function.op(arg));
                values[value] = match (inst.op, first) {
                    (Op::Query(Query::GlobalId | Query::GroupId, axis), _) => Follows::axis(axis),
                    (Op::Query(Query::GlobalLinearId, _), _) => {
                        self.is_fixed = true;
                        continue;
                    }
                    (Op::Load(_), Some(Op::SlotAddr(slot))) => slots[slot],
                    (Op::Store(_), Some(Op::SlotAddr(slot))) => {
                        slots[slot] |= operands;
                        continue;
                    }
                    (Op::Load(_) | Op::Store(_), _) => {
                        if function.ty(inst.args[0]).space() != Some(Space::Private) {
                            self.note(values[inst.args[0]], inst.op.reads());
                        }
                        continue;
                    }
                    _ if steps_by_rows(function, value) => operands.times_row(),
                    (op, _) if op.is_pure() => operands,
                    _ => continue,
                };
            }
        }
    }

    fn note(&mut self, address: Follows, reads: bool) {
        self.all |= address;
        for (shared, axis) in self.shared.iter_mut().zip(0..) {
            *shared |= reads && address == Follows::axis(axis);
        }
    }
}

fn steps_by_rows(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    let constant = inst.args.iter().find_map(|&arg| function.as_const(arg));
    match inst.op {
        Op::Mul => constant.is_none_or(|factor| factor >= SHORTEST_ROW),
        // Producers extend a sign by shifting up 32 places and back.
        Op::Shl => constant.is_none_or(|count| (SHORTEST_ROW.ilog2().into()..32).contains(&count)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A kernel that copies from one index to another.
    fn axes(from: &str, to: &str) -> Axes {
        let text = format!(
            "spirlift 1
            function @k(%in: ptr.global, %n: i64) {{
            start:
              %x: i64 = query.global_id.0
              %y: i64 = query.global_id.1
              %z: i64 = query.global_id.2
              %xn: i64 = mul %x, %n
              %yn: i64 = mul %y, %n
              %by_rows: i64 = add %yn, %x
              %by_columns: i64 = add %xn, %y
              %line: i64 = mul %by_columns, %n
              %by_depth: i64 = add %line, %z
              %from: ptr.global = ptr_add %in, {from}
              %to: ptr.global = ptr_add %in, {to}
              %byte: i8 = load.1 %from
              store.1 %to, %byte
              return
            }}"
        );
        Axes::of(&crate::ir::parse(&text).unwrap())
    }

    #[test]
    fn addresses_tell_which_way_to_walk() {
        let facts = |axes: Axes| (axes.suit(1), axes.cross(), [0, 1].map(|it| axes.rows_share(it)));
        assert_eq!(facts(axes("%by_rows", "%by_rows")), (false, false, [false, false]));
        assert_eq!(facts(axes("%by_columns", "%by_columns")), (true, false, [false, false]));
        assert_eq!(facts(axes("%by_rows", "%by_columns")), (false, true, [false, false]));
        assert_eq!(facts(axes("%x", "%by_rows")), (false, false, [true, false]));
        assert_eq!(facts(axes("%y", "%by_columns")), (true, false, [false, true]));
        assert_eq!(
            [0, 1, 2].map(|it| axes("%by_depth", "%by_depth").suit(it)),
            [false, false, true]
        );
    }
}
