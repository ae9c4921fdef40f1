//! A kernel's variants, kept apart by what they take for granted about the arguments.
//!
//! Image formats and samplers always get their own code. Integers, and buffers that overlap no
//! other, are a bet that they will recur. A launch that no earlier code fits makes a smaller bet,
//! so a program whose values keep changing compiles only a few times.

use std::sync::OnceLock;

use super::variants::Variants;
use crate::ir::KnownArgument;

/// The most sets of facts that get their own code. The rest share code for any arguments.
const MOST_SETS: usize = 16;

/// This many sets get all their integers. The next keeps those that have never changed, and later
/// ones keep none.
const WHOLE_SETS: usize = 2;

type Known = [Option<KnownArgument>];

type Specialisation = (Box<Known>, Variants);

#[derive(Debug, Default)]
pub(crate) struct Specialisations {
    slots: [OnceLock<Box<Specialisation>>; MOST_SETS],
    general: Variants,
}

impl Specialisations {
    /// The variants for these arguments, and what they may assume of them.
    pub(crate) fn get(&self, known: &Known) -> (&Known, &Variants) {
        for (position, slot) in self.slots.iter().enumerate() {
            let claim = || Box::new((self.likely_to_recur(known, position), Variants::default()));
            let (assumed, variants) = &**slot.get_or_init(claim);
            if assumed.iter().zip(known).all(|(assumed, is)| assumed.is_none() || assumed == is) {
                return (assumed, variants);
            }
        }
        (&[], &self.general)
    }

    /// What the set in this slot assumes, given that all the slots before it are taken.
    fn likely_to_recur(&self, known: &Known, slot: usize) -> Box<Known> {
        let earlier = || self.slots[..slot].iter().filter_map(OnceLock::get);
        let keep = |(position, &fact): (usize, &Option<KnownArgument>)| {
            let is_steady = || earlier().all(|set| set.0[position] == fact);
            fact.filter(|fact| match fact {
                KnownArgument::Integer(_) => {
                    slot < WHOLE_SETS || (slot == WHOLE_SETS && is_steady())
                }
                KnownArgument::Apart | KnownArgument::Tally => slot < WHOLE_SETS || is_steady(),
                KnownArgument::Image(_) | KnownArgument::Sampler(_) => true,
            })
        };
        known.iter().enumerate().map(keep).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::KnownArgument::{Apart, Integer};
    use super::*;

    #[test]
    fn values_that_keep_changing_are_given_up() {
        let sets = Specialisations::default();
        let assumed = |size, step| {
            let known = [Some(Apart), Some(Integer(size)), Some(Integer(step))];
            sets.get(&known).0.iter().flatten().copied().collect::<Vec<_>>()
        };
        assert_eq!(assumed(64, 0), [Apart, Integer(64), Integer(0)]);
        assert_eq!(assumed(64, 1), [Apart, Integer(64), Integer(1)]);
        assert_eq!(assumed(64, 2), [Apart, Integer(64)]);
        assert_eq!(assumed(64, 3), [Apart, Integer(64)]);
        assert_eq!(assumed(32, 0), [Apart]);
        assert_eq!(assumed(16, 9), [Apart]);
        assert_eq!(assumed(64, 0), [Apart, Integer(64), Integer(0)]);
    }

    #[test]
    fn code_for_buffers_that_are_apart_never_serves_ones_that_overlap() {
        let sets = Specialisations::default();
        assert_eq!(sets.get(&[Some(Apart), Some(Apart)]).0, [Some(Apart), Some(Apart)]);
        assert_eq!(sets.get(&[None, None]).0, [None, None]);
    }
}
