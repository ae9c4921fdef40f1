//! Branches, switches, loops and jumps.
//!
//! Every loop has a counter with a small bound, so every program ends. A barrier goes only where
//! the whole group comes together, which [`Reach`] keeps track of.

use rspirv::spirv::{LoopControl, Op};

use super::counter::Counter;
use super::flow::Label;
use super::writer::{Id, Ty};
use super::{Features, Generation};

/// Which items of a group run a piece of code together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    All,
    /// Those that took the same side of some branches.
    Branched,
    /// It is not defined: items loop, jump or fall through on their own.
    Loose,
}

/// Where a statement stands.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub(super) reach: Reach,
    pub(super) depth: u32,
    /// How many loops are around it.
    pub(super) loops: u32,
    /// The first of the function's targets that it may jump to.
    pub(super) first_target: usize,
    /// Whether it is in a cycle with two entries.
    pub(super) is_tangled: bool,
}

impl Context {
    pub(super) fn outermost(reach: Reach) -> Self {
        Self { reach, depth: 0, loops: 0, first_target: 0, is_tangled: false }
    }

    /// The context inside a construct. Unless its conditions are uniform, items part there.
    fn inside(self, is_uniform: bool, parted: Reach) -> Self {
        let reach = if is_uniform { self.reach } else { self.reach.max(parted) };
        Self { reach, depth: self.depth + 1, ..self }
    }
}

/// Somewhere that a statement may jump to. With no label, it returns.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub(super) label: Option<Label>,
    /// Whether items may go there on their own.
    pub(super) is_loose: bool,
}

impl Generation<'_> {
    fn wants_uniform(&mut self) -> bool {
        !self.has(Features::DIVERGENCE) || self.choices.one_in(2)
    }

    /// Writes statements that may jump to these further labels.
    fn with_targets(&mut self, context: Context, labels: &[Option<Label>]) {
        let (before, is_loose) = (self.body.targets.len(), context.reach == Reach::Loose);
        self.body.targets.extend(labels.iter().map(|&label| Target { label, is_loose }));
        self.statements(context);
        self.body.targets.truncate(before);
    }

    pub(super) fn if_else(&mut self, context: Context) {
        let is_uniform = self.wants_uniform();
        let condition = self.condition(is_uniform);
        let [yes, no, join] = [(); 3].map(|()| self.label());
        let arms: &[Label] = if self.choices.one_in(2) { &[yes, no] } else { &[yes] };
        self.branch(condition, yes, arms.get(1).copied().unwrap_or(join));
        for &arm in arms {
            self.place(arm);
            self.statements(context.inside(is_uniform, Reach::Branched));
            self.jump(join);
        }
        self.place(join);
    }

    pub(super) fn switch(&mut self, context: Context) {
        let is_uniform = self.wants_uniform();
        let selector = self.small(7, is_uniform);
        let arms: Vec<Label> = (0..2 + self.choices.below(3)).map(|_| self.label()).collect();
        let join = self.label();
        let default = if self.choices.one_in(2) { join } else { arms[arms.len() - 1] };
        let mut operands = vec![selector.id, self.edge(default)];
        let mut ids = Vec::new();
        for &arm in &arms {
            // A block is one predecessor however many cases name it.
            ids.push(if arm == default { operands[1] } else { self.edge(arm) });
        }
        let (step, first) = (self.choices.pick(&[1, 3, 5]), self.choices.below(8));
        for case in 0..arms.len() + self.choices.below(3) {
            operands.extend([((first + case * step) % 8) as u32, ids[case % ids.len()]]);
        }
        self.out.effect(Op::Switch, &operands);
        for (index, &arm) in arms.iter().enumerate() {
            self.place(arm);
            self.with_targets(context.inside(is_uniform, Reach::Loose), &[Some(join)]);
            let next = arms.get(index + 1).copied().filter(|_| self.choices.one_in(3));
            self.jump(next.unwrap_or(join));
        }
        self.place(join);
    }

    /// A block that statements may leave early, as with a `goto` to its end.
    pub(super) fn block(&mut self, context: Context) {
        let (is_uniform, end) = (self.wants_uniform(), self.label());
        self.with_targets(context.inside(is_uniform, Reach::Loose), &[Some(end)]);
        self.fall_into(end);
    }

    /// The last statements of a function, from which items may return on their own.
    pub(super) fn tail(&mut self, context: Context) {
        let is_uniform = self.wants_uniform();
        self.with_targets(context.inside(is_uniform, Reach::Loose), &[None]);
    }

    /// A `break`, `continue`, `goto` or `return`, under a condition.
    pub(super) fn leave(&mut self, context: Context) {
        let targets = self.body.targets[context.first_target..].iter().copied();
        let allowed = targets.filter(|target| target.is_loose || context.reach == Reach::All);
        let Some(target) = self.choices.any(allowed) else { return self.assignment(context) };
        let is_uniform = !target.is_loose || self.wants_uniform();
        let condition = self.condition(is_uniform);
        let [leaving, staying] = [(); 2].map(|()| self.label());
        match target.label {
            Some(label) if self.choices.one_in(2) => self.branch(condition, label, staying),
            label => {
                self.branch(condition, leaving, staying);
                self.place(leaving);
                self.assignment(context.inside(is_uniform, Reach::Loose));
                match label {
                    Some(label) => self.jump(label),
                    None => self.finish_function(),
                }
            }
        }
        self.place(staying);
    }

    pub(super) fn counted_loop(&mut self, context: Context) {
        let is_uniform = self.wants_uniform();
        let inner =
            Context { loops: context.loops + 1, ..context.inside(is_uniform, Reach::Loose) };
        let exit = self.label();
        let counter = self.open_counter(context.loops == 0, is_uniform, inner.reach == Reach::All);
        let [header, middle, latch] = [(); 3].map(|()| self.label());
        let targets = [Some(exit), Some(latch)];
        let tests_first = self.choices.one_in(2);
        if tests_first {
            self.jump(header);
            self.place_header(header);
            self.perhaps_hint(exit, latch);
            self.go_on(counter, middle, exit);
            self.place(middle);
            self.with_targets(inner, &targets);
        } else if self.has(Features::IRREDUCIBLE) && self.choices.one_in(2) {
            let (inner, skips) =
                (Context { is_tangled: true, ..inner }, self.condition(is_uniform));
            self.branch(skips, middle, header);
            self.place_header(header);
            self.with_targets(inner, &targets);
            self.fall_into(middle);
            self.with_targets(inner, &targets);
        } else {
            self.jump(header);
            self.place_header(header);
            self.perhaps_hint(exit, latch);
            self.with_targets(inner, &targets);
        }
        self.fall_into(latch);
        self.step_counter(counter);
        if tests_first {
            self.jump(header)
        } else {
            self.go_on(counter, header, exit)
        }
        self.close_counter(counter);
        self.place(exit);
    }

    /// Sometimes ends a loop's header here, with a hint for the unroller.
    fn perhaps_hint(&mut self, exit: Label, latch: Label) {
        if self.choices.one_in(4) {
            let rest = self.label();
            self.hint_loop(self.id_of(exit), self.id_of(latch));
            self.fall_into(rest);
        }
    }

    /// Writes the `OpLoopMerge` of a header. Its branch must follow.
    pub(super) fn hint_loop(&mut self, exit: Id, latch: Id) {
        let control = if self.has(Features::EXTENSIONS) && !self.choices.one_in(3) {
            self.out.require_version(4);
            vec![LoopControl::PARTIAL_COUNT.bits(), self.choices.pick(&[2, 2, 3, 4, 8])]
        } else {
            vec![self.choices.pick(&[LoopControl::UNROLL, LoopControl::DONT_UNROLL]).bits()]
        };
        self.out.effect(Op::LoopMerge, &[&[exit, latch], &control[..]].concat());
    }

    /// Both sides of a branch store to the same elements, and may load them first.
    pub(super) fn store_either_way(&mut self, _: Context) {
        let columns = [(); 2].map(|()| self.choices.pick(&self.columns));
        let values = columns.map(|column| self.expression(column.ty, false));
        let is_uniform = self.wants_uniform();
        let condition = self.condition(is_uniform);
        let [yes, no, join] = [(); 3].map(|()| self.label());
        self.branch(condition, yes, no);
        for arm in [yes, no] {
            self.place(arm);
            let order = if self.choices.one_in(6) { [1, 0] } else { [0, 1] };
            for (column, mut value) in order.map(|at| (columns[at], values[at])) {
                if self.choices.one_in(2) {
                    let old = self.load_from(column);
                    value = self.out.difference(old, value);
                }
                self.store_in(column, value);
            }
            self.jump(join);
        }
        self.place(join);
    }

    fn go_on(&mut self, counter: Counter, again: Label, exit: Label) {
        let more = self.test_counter(counter);
        self.branch(more, again, exit);
    }

    /// A branch that no item takes, since the kernel's integer argument is small.
    pub(super) fn dead_end(&mut self, _: Context) {
        let (argument, any) = (self.body.scalars[0], self.small(3, false));
        let sum = self.out.binary(Op::IAdd, argument, any);
        let limit = self.out.constant(Ty::U32, 100);
        let never = self.out.compare(Op::UGreaterThan, sum, limit);
        let [end, onward] = [(); 2].map(|()| self.label());
        self.branch(never, end, onward);
        if self.choices.one_in(2) {
            self.place(end);
            self.out.effect(Op::Unreachable, &[]);
        } else {
            self.place_header(end);
            self.store_output();
            self.jump(end);
        }
        self.place(onward);
    }
}
