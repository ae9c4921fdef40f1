//! Runs functions of one block on many inputs, for the tests of bodies that have no branch.

use crate::ir::eval::{self, Lanes};
use crate::ir::{Builder, Function, IdMap, Scalar, Terminator, Type, Value};

/// The function that returns what `body` makes of its parameters.
pub(crate) fn function(
    params: &[Type],
    body: impl FnOnce(&mut Builder<'_>, &[Value]) -> Value,
) -> Function {
    let mut function = Function::new("f", params, Type::VOID);
    let (block, params) = (function.add_block(), function.params().to_vec());
    let result = body(&mut Builder::new(&mut function, block), &params);
    function.result = function.ty(result);
    function[block].terminator = Terminator::Return(Some(result));
    assert_eq!(function.blocks().count(), 1, "the body has a branch");
    for inst in function.insts().map(|value| &function[value]) {
        let operands: Vec<Type> = inst.args.iter().map(|&arg| function.ty(arg)).collect();
        assert!(inst.op.accepts(inst.ty, &operands), "{inst:?} takes {operands:?}");
    }
    function
}

/// What the function returns for these lanes of its parameters.
pub(crate) fn run(function: &Function, arguments: &[&[u64]]) -> Lanes {
    let mut values = IdMap::<Value, Lanes>::with_capacity(function.value_capacity());
    for (&param, lanes) in function.params().iter().zip(arguments) {
        values[param] = Lanes::from_slice(lanes);
    }
    function.for_each_use(|used| {
        if let Some(lanes) = function.as_lanes(used) {
            values[used] = lanes;
        }
    });
    for value in function.insts() {
        let inst = &function[value];
        let operands: Vec<_> =
            inst.args.iter().map(|&a| (function.ty(a), &values[a][..])).collect();
        values[value] = eval::evaluate(inst.op, inst.ty, &operands).expect("the body is pure");
    }
    values[function[function.entry()].terminator.operands()[0]].clone()
}

/// The result for each case of a lane-wise function, which takes as many at once as it has lanes.
pub(crate) fn run_each<const N: usize>(function: &Function, cases: &[[u64; N]]) -> Vec<u64> {
    let lanes = function.result.lanes();
    let chunk = |chunk: &[[u64; N]]| {
        let column = |i: usize| chunk.iter().cycle().take(lanes).map(|case| case[i]).collect();
        let columns: [Lanes; N] = std::array::from_fn(column);
        run(function, &columns.each_ref().map(|column| &column[..])).into_iter().take(chunk.len())
    };
    cases.chunks(lanes).flat_map(chunk).collect()
}

/// The bits of values near where something changes: for integers each power of two and the ties
/// of each float's rounding, and for floats also zeros, infinities and NaN.
pub(crate) fn edges(ty: Scalar) -> Vec<u64> {
    let near = |bits: u64| [bits.wrapping_sub(1), bits, bits.wrapping_add(1)];
    let mut values = Vec::new();
    if Type::of(ty).is_float() {
        let exponents = (-26..=17).chain([23, 24, 31, 32, 52, 63, 64, 127, 128, 1023]);
        let fractions = [0, 1, 2, 10, 11, 23, 24].map(|place| 0.5f64.powi(place));
        for exponent in exponents.chain([-126, -127, -149, -150, -1022]) {
            let numbers = fractions.iter().flat_map(|fraction| [1.0 + fraction, 2.0 - fraction]);
            let numbers = numbers.map(|number| number * 2f64.powi(exponent));
            values.extend(numbers.flat_map(|number| near(eval::encode_float(ty, number))));
        }
        values.extend([0, 1, eval::encode_float(ty, f64::NAN)]);
        values.extend(values.clone().iter().map(|bits| bits ^ 1 << (ty.bits() - 1)));
    } else {
        for power in (0..ty.bits()).map(|place| 1u64 << place) {
            let ties = [0, power >> 11, power >> 12, power >> 24, power >> 25, power >> 53];
            values.extend(ties.iter().flat_map(|tie| [power + tie, power - tie]).flat_map(near));
        }
        values.extend(values.clone().iter().map(|bits| bits.wrapping_neg()));
    }
    values.iter_mut().for_each(|bits| *bits &= ty.mask());
    values.sort_unstable();
    values.dedup();
    values
}

/// Whether two lanes are the same, with all NaNs counted equal.
pub(crate) fn same(ty: Scalar, a: u64, b: u64) -> bool {
    let is_nan = |bits| Type::of(ty).is_float() && eval::decode_float(ty, bits).is_nan();
    a == b || (is_nan(a) && is_nan(b))
}
