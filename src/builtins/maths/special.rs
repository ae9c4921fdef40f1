//! The error and gamma functions.

use std::f64::consts::PI;

use super::coefficients::{ERF, ERF_TAIL, ERFC, INVERSE_GAMMA, STIRLING};
use super::exp::{exp, exp2};
use super::log::{log, log1p};
use super::support::{Care, by_width, flip, is_infinite, nan_if, two_product, two_to};
use super::trig::sinpi;
use crate::ir::Inlining;
use crate::typed::{Bool, F64, Float, I32, Val};

pub(super) fn erf<T: Float>(x: Val<'_, T>) -> Val<'_, T> {
    let a = x.like(by_width::<T, _>(4.0, 6.0)).min(x.abs());
    let tail = flip(1.0 - exp2(ERF_TAIL.at(a - 1.0)), x.sign_bit());
    a.lt(1.0).select(x * ERF.at(x * x), tail)
}

pub(super) fn erfc<T: Float>(x: Val<'_, T>) -> Val<'_, T> {
    let a = x.like(28.0).min(x.abs());
    let inverse = 1.0 / (a + 3.0);
    let scaled = ERFC.at((a - 3.0) * inverse) * inverse;
    // The exponential would magnify the rounding error of the square.
    let (square, square_low) = two_product(a, a);
    let positive = exp(-square) * (-square_low).mul_add(scaled, scaled);
    x.eq(0.0).select(1.0, x.lt(0.0).select(2.0 - positive, positive))
}

/// Zero or a negative integer, where gamma has no value.
fn is_pole<T: Float>(x: Val<'_, T>) -> Bool<'_> {
    x.le(0.0) & x.floor().eq(x)
}

pub(super) fn tgamma<T: Float>(x: Val<'_, T>) -> Val<'_, T> {
    gamma(x.cast()).cast()
}

/// `Γ(x) = Γ(1 + f) (f + 1) (f + 2) ... (x - 1)`, or for small `x` the same with a division.
///
/// Every factor is exact and the product has twice the precision, so factorials are exact too.
fn gamma(x: F64<'_>) -> F64<'_> {
    x.emitter().call("tgamma", Inlining::Never, x, |x| {
        // Far out, only the sign of the result depends on `x`.
        let near = x.lt(-190.0).select((x * 0.5).floor().mul_add(-2.0, x) - 190.0, x.min(172.0));
        let fraction = near - near.round_ties_even();
        let rising = near.round_ties_even().ge(1.0);
        let (first, last) =
            (rising.select(fraction + 1.0, near), rising.select(near - 1.0, fraction));
        let scale = near.abs().gt(100.0).select::<f64>(two_to(-200), 1.0);
        let (product, low) = rising_product(scale, first, last);
        let inverse = INVERSE_GAMMA.at(fraction).mul_add(fraction, 1.0);
        let product = product + low;
        let result = rising.select(product / inverse / scale, scale / (product * inverse));
        x.eq(0.0).select(1.0 / x, nan_if(is_pole(x) | x.is_nan(), result))
    })
}

/// `scale * first * (first + 1) * ... * last`, and what rounding lost.
fn rising_product<'e>(scale: F64<'e>, first: F64<'e>, last: F64<'e>) -> (F64<'e>, F64<'e>) {
    let (product, low, _) = scale.emitter().while_loop(
        (scale, scale.like(0.0), first),
        // With no factors to take, `first` may have been rounded.
        |(_, _, factor)| factor.lt(last + 0.5),
        |(product, low, factor)| {
            let (next, lost) = two_product(product, factor);
            (next, low.mul_add(factor, lost), factor + 1.0)
        },
    );
    (product, low)
}

pub(super) fn lgamma<T: Float>(x: Val<'_, T>) -> Val<'_, T> {
    if T::BITS == 64 {
        return any_lgamma(x.cast()).cast();
    }
    // A double has the bits to spare for `ln Γ(x) = ln Γ(x + 12) - ln(x (x + 1) ... (x + 11))`,
    // but for just beside the zeros at 1 and 2, where nearly all of them cancel.
    let wide = x.cast::<f64>();
    let product = (1..12).fold(wide, |product, step| product * (wide + f64::from(step)));
    let shifted = (stirling(wide + 12.0) - log(product, Care::Relaxed)).cast::<T>();
    let from_zero = (x - 1.0).abs().min((x - 2.0).abs());
    let is_usual = x.gt(0.0) & x.lt(two_to(30)) & (from_zero.gt(two_to(-12)) | from_zero.eq(0.0));
    from_zero.eq(0.0).select(0.0, shifted).unless(!is_usual, || any_lgamma(wide).cast())
}

fn any_lgamma(x: F64<'_>) -> F64<'_> {
    x.emitter().call("lgamma", Inlining::Never, x, |x| {
        let small = x.abs().lt(12.0);
        let finite = x.emitter().if_else(small, || small_lgamma(x), || large_lgamma(x));
        (is_pole(x) | is_infinite(x)).select(f64::INFINITY, finite)
    })
}

fn small_lgamma(x: F64<'_>) -> F64<'_> {
    let whole = x.round_ties_even();
    let near_a_zero = || {
        // Γ(x) - 1, with nothing cancelling.
        let f = x - whole;
        let tail = INVERSE_GAMMA.at(f);
        log1p(f * ((whole - 1.0) - tail) / tail.mul_add(f, 1.0)) + 0.0
    };
    let elsewhere = || {
        // Γ(x) is 1/x for tiny `x`, and may overflow.
        let tiny = x.abs().lt(two_to(-60));
        let logarithm = log(tiny.select(x, gamma(x)).abs(), Care::Relaxed);
        tiny.select(-logarithm, logarithm)
    };
    x.emitter().if_else(whole.eq(1.0) | whole.eq(2.0), near_a_zero, elsewhere)
}

/// `ln Γ(a)`, from 12 up.
fn stirling(a: F64<'_>) -> F64<'_> {
    let inverse = 1.0 / a;
    let half_log_tau_by_e = 0.418_938_533_204_672_7;
    let tail = inverse.mul_add(STIRLING.at(inverse * inverse), half_log_tau_by_e);
    (a - 0.5).mul_add(log(a, Care::Relaxed) - 1.0, tail)
}

fn large_lgamma(x: F64<'_>) -> F64<'_> {
    let a = x.abs();
    let positive = stirling(a);
    let reflected = || log(PI / (a * sinpi(a).abs()), Care::Relaxed) - positive;
    x.emitter().if_else(x.lt(0.0), reflected, || positive)
}

pub(super) fn lgamma_sign<T: Float>(x: Val<'_, T>) -> I32<'_> {
    let half = x.floor() * 0.5;
    let negative = x.lt(0.0) & half.floor().ne(half);
    is_pole(x).select(0, negative.select::<i32>(-1, 1))
}
