//! Snapshots of the legaliser. The emitter's tests run every operation on every type through it.

use super::PASS;
use crate::passes::Context;
use crate::testing::{check_passes, context};

/// Takes a snapshot with narrow registers, and one with wide ones unless that is the same.
fn check_both(case: &str, text: &str) {
    let narrow = Context::new(context().target.with_vector_bits(128).unwrap());
    check_passes(&[PASS], &narrow, case, text);
    let module = crate::ir::parse(text).unwrap();
    if module.functions().any(|(_, function)| function.mentions(crate::ir::Type::is_wide)) {
        check_passes(&[PASS], &context(), &format!("{case}_wide"), text);
    }
}

/// Checks a function of one block that has two pointers.
fn check(case: &str, body: &str) {
    let text =
        format!("function @f(%p: ptr.global, %q: ptr.global) {{\nstart:\n{body}\nreturn\n}}");
    check_both(case, &text);
}

#[test]
fn a_short_vector_touches_only_its_own_bytes() {
    check("short", "%v: f32x3 = load.4 %p \n %twice: f32x3 = fadd %v, %v \n store.4 %q, %twice");
}

#[test]
fn a_mask_is_converted_only_for_lanes_of_another_width() {
    check(
        "masks",
        "%a: i32x4 = load.4 %p
         %x: f64x4 = load.8 %q
         %differ: boolx4 = icmp.ne %a, 3:i32x4
         %same_width: i32x4 = select %differ, %a, 9
         %wider: f64x4 = select %differ, %x, 1.0
         store.4 %p, %same_width
         store.8 %q, %wider",
    );
}

#[test]
fn a_vote_combines_registers_first() {
    check(
        "vote",
        "%x: f32x16 = load.4 %p
         %less: boolx16 = fcmp.olt %x, 0.0:f32x16
         %some: bool = any %less
         store.1 %q, %some",
    );
}

#[test]
fn a_choice_between_what_was_compared_is_a_minimum() {
    check(
        "minimum",
        "%a: f32x4 = load.4 %p
         %b: f32x4 = load.4 %q
         %more: boolx4 = fcmp.ogt %a, %b
         %least: f32x4 = select %more, %b, %a
         store.4 %p, %least",
    );
}

#[test]
fn a_clamp_becomes_part_of_a_truncation() {
    check(
        "saturation",
        "%a: i32x16 = load.4 %p
         %positive: i32x16 = smax %a, 0
         %clamped: i32x16 = smin %positive, 255
         %bytes: i8x16 = trunc %clamped
         store.1 %q, %bytes",
    );
}

fn check_transposition(case: &str, element: &str, rows: usize, columns: usize) {
    let count = rows * columns;
    let extract = |lane| format!("%e{lane}: {element} = extract.{lane} %v\n");
    let operand = |lane| format!("%e{}", lane % rows * columns + lane / rows);
    let (extracts, operands): (String, Vec<_>) =
        (0..count).map(|l| (extract(l), operand(l))).unzip();
    let (ty, operands) = (format!("{element}x{count}"), operands.join(", "));
    check(
        case,
        &format!("%v: {ty} = load.4 %p\n{extracts}%t: {ty} = build {operands}\nstore.4 %q, %t"),
    );
}

#[test]
fn a_transposition_takes_eight_shuffles() {
    check_transposition("transposition", "f32", 4, 4);
}

#[test]
fn wide_halves_are_paired_before_they_are_shuffled() {
    check_transposition("components", "f32", 8, 2);
}

#[test]
fn wide_halves_are_joined_after_they_are_interleaved() {
    check_transposition("pairs", "f32", 2, 8);
}

#[test]
fn bytes_are_split_into_channels_and_joined_again() {
    check_transposition("channels", "i8", 16, 2);
    check_transposition("pixels", "i8", 2, 16);
}

#[test]
fn a_gather_computes_addresses_on_scalars() {
    check(
        "gather",
        "%index: i32x2 = load.4 %q
         %wide: i64x2 = sext %index
         %offset: i64x2 = shl %wide, 2
         %base: ptr.globalx2 = splat %p
         %at: ptr.globalx2 = ptr_add %base, %offset
         %at0: ptr.global = extract.0 %at
         %at1: ptr.global = extract.1 %at
         %x0: f32 = load.4 %at0
         %x1: f32 = load.4 %at1
         %x: f32x2 = build %x0, %x1
         store.4 %q, %x",
    );
}

#[test]
fn a_mask_keeps_the_width_of_its_comparison_round_a_loop() {
    check_both(
        "loop",
        "function @f(%p: ptr.global) {
        start:
          %first: f64x4 = load.8 %p
          jump again
        again:
          %active: boolx4 = phi start: true:boolx4, again: %still
          %x: f64x4 = phi start: %first, again: %kept
          %less: f64x4 = fsub %x, 1.0
          %kept: f64x4 = select %active, %less, %x
          %positive: boolx4 = fcmp.ogt %kept, 0.0:f64x4
          %still: boolx4 = and %active, %positive
          %some: bool = any %still
          branch %some, again, done
        done:
          store.8 %p, %kept
          return
        }",
    );
}

#[test]
fn comparisons_of_most_lanes_become_tests_of_bits() {
    let lane = |lane: usize| {
        format!(
            "%a{lane}: i32 = extract.{lane} %a
             %b{lane}: i32 = extract.{lane} %b
             %less{lane}: bool = icmp.ult %a{lane}, %b{lane}
             %small{lane}: bool = icmp.slt %a{lane}, %bound\n"
        )
    };
    let lanes: String = [0, 1, 3, 6].map(lane).concat();
    let body = "%first: bool = or %less0, %less1
        %any: bool = or %first, %less3
        %mixed: bool = and %any, %less6
        %pair: bool = and %small0, %small6
        %other: bool = and %small1, %small3
        %all: bool = and %pair, %other
        store.1 %p, %mixed
        store.1 %q, %all";
    let loads = "%a: i32x8 = load.4 %p \n %b: i32x8 = load.4 %q \n %bound: i32 = load.4 %q";
    check("lane_tests", &format!("{loads}\n{lanes}{body}"));
}

#[test]
fn long_lanes_are_multiplied_by_shifts_where_two_will_do() {
    check(
        "shifted_products",
        "%a: i64x2 = load.8 %p
         %sum: i64x2 = mul %a, 3
         %difference: i64x2 = mul %sum, 56
         %neither: i64x2 = mul %difference, -8
         store.8 %q, %neither",
    );
}
