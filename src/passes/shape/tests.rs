use super::*;
use crate::testing::{check_pass, check_passes, context};

fn function(body: &str) -> String {
    format!("function @f(%x: i32, %n: i32) -> i32 {{\nstart:\n{body}\n}}")
}

#[test]
fn a_switch_becomes_a_tree_over_ranges() {
    let body = "switch %x, join [1: low, 2: low, 7: high]
        low:
          jump join
        high:
          jump join
        join:
          %r: i32 = phi start: %n, low: 10, high: 20
          return %r";
    check_pass(lower_switches::PASS, "ranges", &function(body));
}

#[test]
fn a_cycle_with_two_entries_gets_one_header() {
    let body = "%c: bool = icmp.slt %x, %n
          branch %c, a, b
        a:
          %i: i32 = phi start: %x, b: %twice
          %next: i32 = add %i, 3
          jump b
        b:
          %j: i32 = phi start: 1, a: %next
          %twice: i32 = shl %j, 1
          %more: bool = icmp.ult %j, 100:i32
          branch %more, a, done
        done:
          return %twice";
    check_pass(make_reducible::PASS, "two_entries", &function(body));
}

#[test]
fn every_path_leads_to_one_return() {
    let body = "switch %x, plain [100: never, 200: endless]
        plain:
          return %n
        never:
          unreachable
        endless:
          jump endless";
    check_pass(single_exit::PASS, "three_ends", &function(body));
}

const GUARDED_LOOP: &str = "%c: bool = icmp.slt %x, %n
      branch %c, again, skipped
    again:
      %i: i32 = phi start: %x, again: %next
      %next: i32 = add %i, 2
      %more: bool = icmp.slt %next, %n
      branch %more, again, done
    done:
      return %next
    skipped:
      return 0";

#[test]
fn a_loop_gets_a_preheader_and_a_latch() {
    check_pass(simple_loops::PASS, "guarded", &function(GUARDED_LOOP));
}

#[test]
fn a_value_leaves_its_loop_through_a_phi() {
    let passes = [simple_loops::PASS, close_loops::PASS];
    check_passes(&passes, &context(), "guarded", &function(GUARDED_LOOP));
}
