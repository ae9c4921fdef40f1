//! Each body is compared with the specification's definition, computed in wider Rust numbers.

mod conversions;
mod floats;
mod integers;

use crate::builtins::straight_line::{self, run};
use crate::ir::{Builtin, Flags, Function, Type};

fn body(builtin: Builtin, result: Type, params: &[Type]) -> Function {
    let function = straight_line::function(params, |b, args| {
        super::expand(b, builtin, result, args, Flags::empty()).expect("the types are right")
    });
    assert_eq!(function.result, result);
    function
}

#[test]
fn every_builtin_has_a_body() {
    let types = [Type::F32, Type::I32, Type::I64, Type::BOOL].map(|ty| [ty, ty.with_lanes(4)]);
    for &builtin in Builtin::ALL.iter().filter(|&&builtin| builtin >= Builtin::FClamp) {
        let mut found = 0;
        for &result in types.as_flattened() {
            for params in
                types.as_flattened().iter().flat_map(|&ty| (0..5).map(move |n| vec![ty; n]))
            {
                if super::accepts(builtin, result, &params) {
                    body(builtin, result, &params);
                    found += 1;
                }
            }
        }
        assert!(found > 0, "{builtin:?}");
    }
}

#[test]
fn shuffles_use_the_low_bits_of_each_index() {
    let mut random = fastrand::Rng::with_seed(1);
    let lengths = [2, 4, 8, 16];
    for (from, to) in lengths.into_iter().flat_map(|from| lengths.map(|to| (from, to))) {
        let (source, result) = (Type::I8.with_lanes(from), Type::I8.with_lanes(to));
        let both: Vec<u64> = (100..100 + 2 * from as u64).collect();
        let (first, second) = both.split_at(from);
        let indices: Vec<u64> = (0..to).map(|_| random.u64(..256)).collect();
        let picked = |among: &[u64]| -> Vec<u64> {
            indices.iter().map(|&index| among[index as usize % among.len()]).collect()
        };
        let one = body(Builtin::Shuffle, result, &[source, result]);
        assert_eq!(run(&one, &[first, &indices])[..], picked(first));
        let two = body(Builtin::Shuffle2, result, &[source, source, result]);
        assert_eq!(run(&two, &[first, second, &indices])[..], picked(&both));
    }
}
