//! Snapshots of the small passes.

use super::{expand_copies, expand_float_atomics, hold_constants, resolve_phis, sink};
use crate::testing::check_pass;

#[test]
fn a_short_copy_is_straight_and_any_other_is_a_loop() {
    check_pass(
        expand_copies::PASS,
        "sizes",
        "function @f(%to: ptr.global, %from: ptr.global, %n: i64) {
        start:
          copy %to, %from, 40:i64
          %size: i64 = and %n, 127
          fill %from, 7:i8, %size
          return
        }",
    );
}

#[test]
fn a_float_atomic_becomes_a_loop() {
    check_pass(
        expand_float_atomics::PASS,
        "minimum",
        "function @f(%at: ptr.global, %x: f32) -> f32 {
        start:
          %old: f32 = atomic.fmin.relaxed %at, %x
          return %old
        }",
    );
}

const LOOP: &str = "
    function @f(%p: ptr.global) -> f32 {
    start:
      %first: f32x4 = load.4 %p
      %invariant: f32x4 = fneg %first
      jump again
    again:
      %i: i32 = phi start: 0, latch: %next
      %x: f32x4 = phi start: %first, latch: %y
      %y: f32x4 = fma %x, 0.5, %invariant
      %square: f32x4 = fmul %x, %y
      %lane: f32 = extract.3 %y
      %is_rare: bool = icmp.eq %i, 5:i32
      branch %is_rare, rare, latch
    rare: cold
      %shifted: f32x4 = fadd %square, 3.0
      store.4 %p, %shifted
      jump latch
    latch:
      %next: i32 = add %i, 1
      %more: bool = icmp.slt %next, 8:i32
      branch %more, again, done
    done:
      %last: f32 = phi latch: %lane
      return %last
    }";

#[test]
fn work_sinks_to_a_cold_block_but_not_into_a_loop() {
    check_pass(sink::PASS, "loop", LOOP);
}

#[test]
fn constants_are_held_unless_only_cold_code_uses_them() {
    check_pass(hold_constants::PASS, "loop", LOOP);
}

#[test]
fn an_edge_from_a_branch_gets_a_block() {
    check_pass(resolve_phis::PASS, "loop", LOOP);
}
