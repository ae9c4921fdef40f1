//! `shuffle` and `shuffle2`.

use crate::ir::{Builder, IntCond, Op, Value};

/// Picks from the lanes of the sources, laid end to end. Only the low bits of an index count.
///
/// Indices that are not constant go down a tree of selects, one level for each bit. Unlike a
/// trip through memory, that vectorises across work-items.
pub(super) fn shuffle(b: &mut Builder<'_>, sources: &[Value], indices: Value) -> Value {
    let mut choices: Vec<Value> = sources.iter().flat_map(|&source| b.lanes(source)).collect();
    choices.resize(choices.len().next_power_of_two(), choices[0]);
    if let Some(known) = b.function.as_lanes(indices) {
        let pick = |&index: &u64| choices[index as usize % choices.len()];
        return b.build(&known.iter().map(pick).collect::<Vec<_>>());
    }
    let lanes = b.ty(indices).lanes();
    choices.iter_mut().for_each(|choice| *choice = b.splat(*choice, lanes));
    for level in 0..choices.len().ilog2() {
        let bit = b.binary_imm(Op::And, indices, 1 << level);
        let clear = b.icmp_imm(IntCond::Eq, bit, 0);
        choices = choices.chunks(2).map(|pair| b.select(clear, pair[0], pair[1])).collect();
    }
    choices[0]
}
