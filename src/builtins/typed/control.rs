//! Branches and loops, and the groups of values that flow through them.

use super::{Bool, Emitter, Lane, Val};
use crate::ir::{Block, Operands, Value};

/// What a branch gives or a loop carries: nothing, a value, or a tuple or array of these.
pub trait Values<'e>: Copy {
    #[doc(hidden)]
    fn to_operands(self) -> Operands;
    #[doc(hidden)]
    fn from_operands(emitter: &'e Emitter, values: &mut dyn Iterator<Item = Value>) -> Self;
}

impl<'e, T: Lane> Values<'e> for Val<'e, T> {
    fn to_operands(self) -> Operands {
        Operands::from_slice(&[self.value()])
    }

    fn from_operands(emitter: &'e Emitter, values: &mut dyn Iterator<Item = Value>) -> Self {
        Self::new(emitter, values.next().expect("there is a value for each member"))
    }
}

impl<'e, V: Values<'e>, const N: usize> Values<'e> for [V; N] {
    fn to_operands(self) -> Operands {
        self.into_iter().flat_map(V::to_operands).collect()
    }

    fn from_operands(emitter: &'e Emitter, values: &mut dyn Iterator<Item = Value>) -> Self {
        std::array::from_fn(|_| V::from_operands(emitter, values))
    }
}

impl<'e> Values<'e> for () {
    fn to_operands(self) -> Operands {
        Operands::new()
    }

    fn from_operands(_: &'e Emitter, _: &mut dyn Iterator<Item = Value>) -> Self {}
}

macro_rules! tuples {
    ($(($($member:ident $index:tt),*))*) => {$(
        impl<'e, $($member: Values<'e>),*> Values<'e> for ($($member,)*) {
            fn to_operands(self) -> Operands {
                [$(self.$index.to_operands()),*].into_iter().flatten().collect()
            }

            fn from_operands(emitter: &'e Emitter, values: &mut dyn Iterator<Item = Value>) -> Self {
                ($($member::from_operands(emitter, values),)*)
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

/// A block that jumps to a join, and what it brings there.
type Arrival = (Block, Operands);

impl Emitter {
    /// Runs one of two arms, and gives its values.
    ///
    /// # Panics
    /// If `condition` has several lanes, or the arms give different numbers of lanes.
    #[track_caller]
    pub fn if_else<'e, V: Values<'e>>(
        &'e self,
        condition: Bool<'e>,
        yes: impl FnOnce() -> V,
        no: impl FnOnce() -> V,
    ) -> V {
        let [yes_block, no_block, join] = self.new_blocks();
        self.branch(condition, yes_block, no_block);
        let arrivals = [self.arm(yes_block, join, yes), self.arm(no_block, join, no)];
        self.merge(join, &arrivals)
    }

    /// Runs `body` if the condition holds.
    ///
    /// # Panics
    /// If `condition` has several lanes.
    #[track_caller]
    pub fn when(&self, condition: Bool<'_>, body: impl FnOnce()) {
        let [inside, join] = self.new_blocks();
        self.branch(condition, inside, join);
        self.arm(inside, join, body);
        self.move_to(join);
    }

    /// Takes `initial` through `body` for as long as `condition` holds, and gives the last values.
    ///
    /// # Panics
    /// If the condition has several lanes, or the body changes a number of lanes.
    #[track_caller]
    pub fn while_loop<'e, V: Values<'e>>(
        &'e self,
        initial: V,
        condition: impl FnOnce(V) -> Bool<'e>,
        body: impl FnOnce(V) -> V,
    ) -> V {
        let [header, inside, after] = self.new_blocks();
        let entry = self.arm(self.block(), header, || initial);
        let carried: V = self.merge(header, &[entry]);
        self.branch(condition(carried), inside, after);
        let (latch, next) = self.arm(inside, header, || body(carried));
        for (phi, input) in carried.to_operands().into_iter().zip(next) {
            assert_eq!(self.ty(phi), self.ty(input), "the loop changes a number of lanes");
            self.untyped(|b| b.function.add_phi_input(header, phi, latch, input));
        }
        self.move_to(after);
        carried
    }

    fn new_blocks<const N: usize>(&self) -> [Block; N] {
        self.untyped(|b| std::array::from_fn(|_| b.new_block()))
    }

    fn block(&self) -> Block {
        self.untyped(|b| b.block)
    }

    fn move_to(&self, block: Block) {
        self.untyped(|b| b.block = block);
    }

    #[track_caller]
    fn branch(&self, condition: Bool<'_>, yes: Block, no: Block) {
        assert!(condition.lanes() == 1, "a branch needs one lane: use `any`, `all` or `select`");
        self.untyped(|b| b.branch(condition.value(), yes, no));
    }

    /// Builds `body` from `start` on, and ends it with a jump to `join`.
    fn arm<'e, V: Values<'e>>(
        &self,
        start: Block,
        join: Block,
        body: impl FnOnce() -> V,
    ) -> Arrival {
        self.move_to(start);
        let values = body().to_operands();
        self.untyped(|b| b.jump(join));
        (self.block(), values)
    }

    /// Moves to `join`, and gives the phis of what the arrivals bring.
    #[track_caller]
    fn merge<'e, V: Values<'e>>(&'e self, join: Block, arrivals: &[Arrival]) -> V {
        self.move_to(join);
        let mut phis = (0..arrivals[0].1.len()).map(|member| {
            let inputs: Vec<_> =
                arrivals.iter().map(|(from, values)| (*from, values[member])).collect();
            let ty = self.ty(inputs[0].1);
            let agree = inputs.iter().all(|input| self.ty(input.1) == ty);
            assert!(agree, "the arms give different numbers of lanes");
            self.untyped(|b| b.phi(ty, &inputs))
        });
        V::from_operands(self, &mut phis)
    }
}

impl<'e, T: Lane> Val<'e, T> {
    /// This value, but with what `rare` gives in the lanes where `condition` holds.
    ///
    /// `rare` runs out of line, and only if some lane needs it. It then sees all lanes.
    pub(crate) fn unless(self, condition: Bool<'e>, rare: impl FnOnce() -> Self) -> Self {
        let emitter = self.emitter();
        match condition.known_bits() {
            Some(0) => return self,
            Some(_) => return rare(),
            None => {}
        }
        let usual = self.splat(self.lanes().max(condition.lanes()));
        let [cold, join] = emitter.new_blocks();
        emitter.untyped(|b| b.function[cold].cold = true);
        emitter.branch(condition.any(), cold, join);
        let skipped = (emitter.block(), usual.to_operands());
        let taken = emitter.arm(cold, join, || match condition.lanes() {
            1 => usual.like(rare()),
            _ => condition.select(rare(), usual),
        });
        emitter.merge(join, &[skipped, taken])
    }
}
