//! What runs the packets that lie on the edge of a stencil's grid.
//!
//! A packet that a bounds check cuts starts again in a narrower form, so that all others need no
//! mask. The end of a range cuts one packet, and the scalar region will do for that. But the edges
//! of a grid cut two in every row, which in a small grid is most of them. Those start again in a
//! variant of one register, in which every branch that may diverge has become a mask.

use super::cost::{Access, Model};
use super::{Linearised, analyse, finish, widen};
use crate::analysis::uniformity::{Agreement, Among};
use crate::ir::{Block, Op, Terminator, Value};

/// The width of the masked variant.
pub(super) const WIDTH: usize = 8;

/// An id that is compared with a number up to this is being kept away from an edge.
const WIDEST_HALO: u64 = 16;

/// How many instructions of a condition are looked at.
const MOST_STEPS: usize = 64;

/// The region with masks in place of its bounds checks, if it has edges and masks are cheap.
pub(super) fn masked(model: &Model<'_>) -> Option<Linearised> {
    let Model { module, function, structure, uniformity, vectors, .. } = *model;
    let tests_edge = |block: Block| match function[block].terminator {
        Terminator::Branch(cond, ..) => {
            uniformity.agreement(block) == Agreement::Coherent && is_edge_of_grid(model, cond)
        }
        _ => false,
    };
    if !function.blocks().any(tests_edge) || !widen::can_mask_all(function, vectors) {
        return None;
    }
    // A gather or scatter for every lane is slower than scalar code for the active ones.
    let accesses = function.insts().filter(|&value| !function.op(value).is_pure());
    let (near, apart): (Vec<_>, Vec<_>) =
        accesses.partition(|&access| model.access(access) <= Access::Consecutive);
    if apart.len() > near.len() {
        return None;
    }
    let mut function = function.clone();
    let uniformity = analyse(module, &mut function, structure, Among::MaskedPacket).ok()?;
    finish(module, function, structure, &uniformity).ok()
}

/// Whether a condition compares an id with a small constant, or with bounds on both sides.
fn is_edge_of_grid(Model { function, uniformity, .. }: &Model<'_>, cond: Value) -> bool {
    let (mut pending, mut comparisons) = (vec![cond], 0);
    for _ in 0..MOST_STEPS {
        let Some(value) = pending.pop() else { break };
        let args = function[value].args.iter().copied();
        if let Op::Icmp(_) = function.op(value) {
            let mut bounds = args.filter_map(|arg| function.as_signed(arg));
            if bounds.any(|bound| bound.unsigned_abs() <= WIDEST_HALO) {
                return true;
            }
            comparisons += 1;
        } else {
            pending.extend(args.filter(|&arg| !uniformity.shape(arg).is_uniform()));
        }
    }
    comparisons > 1
}
