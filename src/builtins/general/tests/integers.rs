use super::body;
use crate::builtins::straight_line::{edges, run_each};
use crate::ir::{Builtin, Type};

const TYPES: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];

/// Every case if there are at most 2^16, and else the extremes and a sample of the edges.
fn cases<const N: usize>(ty: Type) -> Vec<[u64; N]> {
    let mask = ty.scalar().mask();
    let product = |values: &[u64]| -> Vec<[u64; N]> {
        let digit =
            |case: usize, i: usize| values[case / values.len().pow(i as u32) % values.len()];
        let all = 0..values.len().pow(N as u32);
        all.map(|case| std::array::from_fn(|i| digit(case, i))).collect()
    };
    if ty.lane_bits() as usize * N <= 16 {
        return product(&(0..=mask).collect::<Vec<_>>());
    }
    let (edges, mut random) = (edges(ty.scalar()), fastrand::Rng::with_seed(2));
    let mut cases = product(&[0, 1, 2, mask / 2, mask / 2 + 1, mask - 1, mask]);
    cases.extend((0..2000).map(|_| std::array::from_fn(|_| edges[random.usize(..edges.len())])));
    cases
}

/// `expected` gets the operands as numbers, and the least and greatest number of their type.
fn check<const N: usize>(
    builtin: Builtin,
    signed: bool,
    expected: fn([i128; N], i128, i128) -> i128,
) {
    for ty in TYPES.map(|ty| ty.with_lanes(16)) {
        let lane = ty.scalar();
        let least = if signed { -1 << (lane.bits() - 1) } else { 0 };
        let number = |bits: u64| if signed { lane.signed(bits).into() } else { bits.into() };
        let cases = cases::<N>(ty);
        for (case, got) in cases.iter().zip(run_each(&body(builtin, ty, &[ty; N]), &cases)) {
            let wanted = expected(case.map(number), least, least + i128::from(lane.mask()));
            assert_eq!(got, wanted as u64 & lane.mask(), "{builtin:?} of {ty} {case:x?}");
        }
    }
}

#[test]
fn saturating_functions_clamp_the_exact_result() {
    use Builtin::*;
    for (signed, [add, sub, mad]) in
        [(true, [SAddSat, SSubSat, SMadSat]), (false, [UAddSat, USubSat, UMadSat])]
    {
        check(add, signed, |[x, y], least, most| (x + y).clamp(least, most));
        check(sub, signed, |[x, y], least, most| (x - y).clamp(least, most));
        check(mad, signed, |[x, y, z], least, most| {
            x.saturating_mul(y).saturating_add(z).clamp(least, most)
        });
    }
}

#[test]
fn averages_and_differences_do_not_overflow() {
    use Builtin::*;
    for (signed, [difference, hadd, rhadd]) in
        [(true, [SAbsDiff, SHadd, SRhadd]), (false, [UAbsDiff, UHadd, URhadd])]
    {
        check(difference, signed, |[x, y], _, _| (x - y).abs());
        check(hadd, signed, |[x, y], _, _| (x + y) >> 1);
        check(rhadd, signed, |[x, y], _, _| (x + y + 1) >> 1);
    }
    check(SAbs, true, |[x], _, _| x.abs());
}

#[test]
fn the_floored_remainder_has_the_sign_of_the_divisor() {
    check(Builtin::SMod, true, |[x, y], _, _| if y == 0 { 0 } else { (x % y + y) % y });
}

#[test]
fn bits_are_reversed_and_selected() {
    check(Builtin::BitReverse, false, |[x], _, most| {
        ((x as u128).reverse_bits() >> most.leading_zeros()) as i128
    });
    check(Builtin::Bitselect, false, |[x, y, mask], _, _| x & !mask | y & mask);
}

#[test]
fn upsample_joins_two_halves() {
    for (&half, &whole) in TYPES.iter().zip(&TYPES[1..]) {
        let function = body(Builtin::Upsample, whole.with_lanes(16), &[half.with_lanes(16); 2]);
        let cases = cases::<2>(half);
        for ([high, low], got) in cases.iter().zip(run_each(&function, &cases)) {
            assert_eq!(got, high << half.lane_bits() | low);
        }
    }
}

#[test]
fn bit_fields_take_every_offset_and_count() {
    let mut random = fastrand::Rng::with_seed(3);
    for ty in TYPES {
        let (width, mask) = (u64::from(ty.lane_bits()), ty.scalar().mask());
        let insert = body(Builtin::BitFieldInsert, ty, &[ty; 4]);
        let [unsigned, signed] =
            [Builtin::BitFieldUExtract, Builtin::BitFieldSExtract].map(|f| body(f, ty, &[ty; 3]));
        for (offset, count) in (0..=width).flat_map(|o| (0..=width - o).map(move |c| (o, c))) {
            let (base, new) = (random.u64(..=mask), random.u64(..=mask));
            let from_bits =
                |bit: &dyn Fn(u64) -> u64| [(0..width).map(|i| (bit(i) & 1) << i).sum::<u64>()];
            let inside = |i| (offset..offset + count).contains(&i);
            assert_eq!(
                run_each(&insert, &[[base, new, offset, count]]),
                from_bits(&|i| if inside(i) { new >> (i - offset) } else { base >> i })
            );
            assert_eq!(
                run_each(&unsigned, &[[base, offset, count]]),
                from_bits(&|i| if i < count { base >> (offset + i) } else { 0 })
            );
            assert_eq!(
                run_each(&signed, &[[base, offset, count]]),
                from_bits(&|i| if count > 0 { base >> (offset + i.min(count - 1)) } else { 0 })
            );
        }
    }
}
