//! The passes that change branches and calls.

use super::function;
use crate::ErrorKind;
use crate::passes::scalar::{
    find_flags, if_convert, inline, merge_joins, simplify_cfg, thread_jumps,
};
use crate::testing::{check, check_pass, context};

#[test]
fn a_decided_branch_and_its_empty_blocks_go() {
    let body = "branch true, yes, no
        yes:
          jump join
        no:
          jump join
        join:
          %v: i32 = phi yes: 1, no: 2
          %c: bool = icmp.slt %x, %n
          branch %c, empty, done
        empty:
          jump write
        write:
          store.4 %p, %v
          jump done
        done:
          return";
    check_pass(simplify_cfg::PASS, "decided", &function(body));
}

#[test]
fn an_unoptimised_and_becomes_two_branches() {
    let body = "%a: bool = icmp.slt %x, %n
          branch %a, more, test
        more:
          %v: i32 = load.4 %q
          %b: bool = icmp.sgt %v, 7:i32
          jump test
        test:
          %c: bool = phi start: false, more: %b
          branch %c, yes, done
        yes:
          store.4 %p, %x
          jump done
        done:
          return";
    check_pass(thread_jumps::PASS, "and", &function(body));
}

/// Two nested branches around a load, which end in `rest`.
fn nested(rest: &str) -> String {
    function(&format!(
        "%a: bool = icmp.slt %x, %n
          branch %a, test, outer
        test:
          %b: bool = icmp.sgt %x, 3:i32
          branch %b, then, inner
        then:
          %new: i32 = load.4 %q
          jump inner
        inner:
          %gathered: i32 = phi test: %x, then: %new
          {rest}
          jump outer
        outer:
          %y: i32 = phi start: %x, inner: %gathered
          %z: i32 = phi start: 1, inner: 2
          %sum: i32 = add %y, %z
          store.4 %p, %sum
          return"
    ))
}

#[test]
fn nested_branches_share_a_join_unless_the_inner_one_has_work() {
    check_pass(merge_joins::PASS, "nested", &nested(""));
    check_pass(merge_joins::PASS, "work_stays", &nested("store.4 %q, %x"));
}

/// A branch around one instruction, which defines `%y`.
fn triangle(side: &str) -> String {
    function(&format!(
        "%c: bool = icmp.slt %x, %n
          branch %c, then, join
        then:
          %y: i32 = {side}
          jump join
        join:
          %z: i32 = phi start: %x, then: %y
          store.4 %p, %z
          return"
    ))
}

#[test]
fn only_a_cheap_pure_side_becomes_a_select() {
    check_pass(if_convert::PASS, "cheap", &triangle("add %x, 1"));
    check_pass(if_convert::PASS, "division_stays", &triangle("sdiv %x, %n"));
    check_pass(if_convert::PASS, "load_stays", &triangle("load.4 %q"));
}

#[test]
fn two_tests_become_one_branch() {
    let body = "%a: bool = icmp.slt %x, %n
          branch %a, more, done
        more:
          %b: bool = icmp.sgt %x, 3:i32
          branch %b, yes, done
        yes:
          store.4 %p, %x
          jump done
        done:
          return";
    check_pass(if_convert::PASS, "two_tests", &function(body));
}

/// A loop that sets `%found` to `mark` once its counter meets `%x`.
fn search(mark: u32) -> String {
    function(&format!(
        "jump again
        again:
          %i: i32 = phi start: 0, again: %next
          %found: i32 = phi start: 0, again: %now
          %hit: bool = icmp.eq %i, %x
          %now: i32 = select %hit, {mark}, %found
          %next: i32 = add %i, 1
          %more: bool = icmp.slt %next, %n
          branch %more, again, done
        done:
          store.4 %p, %now
          return"
    ))
}

#[test]
fn only_a_variable_of_zero_or_one_becomes_a_bool() {
    check_pass(find_flags::PASS, "flag", &search(1));
    check_pass(find_flags::PASS, "two_is_no_flag", &search(2));
}

#[test]
fn calls_are_inlined_unless_they_ask_not_to_be() {
    let text = "kernel \"k\" @k
        function @k(%p: ptr.global, %x: i32) {
        start:
          %a: i32 = call @least(%x)
          %b: i32 = call @apart(%a)
          %at: ptr.global = call @mine(%p)
          store.4 %at, %b
          return
        }
        function @least(%x: i32) -> i32 {
        start:
          %c: bool = icmp.slt %x, 5:i32
          branch %c, low, high
        low:
          return %x
        high:
          return 5
        }
        function @apart(%x: i32) -> i32 never_inline {
        start:
          %y: i32 = mul %x, %x
          return %y
        }
        function @mine(%p: ptr.global) -> ptr.global never_inline {
        start:
          %id: i64 = query.global_id.0
          %bytes: i64 = shl %id, 2
          %at: ptr.global = ptr_add %p, %bytes
          return %at
        }";
    check_pass(inline::PASS, "choices", text);
}

#[test]
fn inlining_that_would_explode_is_refused() {
    let mut text = "kernel \"k\" @f0\n".to_owned();
    for level in 0..40 {
        let calls = format!("call @f{}()\n", level + 1).repeat(2);
        text += &format!("function @f{level}() {{\nstart:\n{calls}return\n}}\n");
    }
    text += "function @f40() {\nstart:\nbarrier.work_group\nreturn\n}";
    let error = check(&[inline::PASS], &context(), &text).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
}

/// Both sides of a branch go to one join.
fn diamond(yes: &str, no: &str) -> String {
    function(&format!(
        "%c: bool = icmp.slt %x, %n\nbranch %c, yes, no\nyes:\n{yes}\njump join\nno:\n{no}\njump join\njoin:\nreturn"
    ))
}

#[test]
fn sides_that_store_to_one_place_become_a_select() {
    let yes = "%at: ptr.global = ptr_add %p, 8
        %old: i32 = load.4 %at
        %sum: i32 = add %old, %x
        store.4 %at, %sum
        store.4 %q, %x";
    let no = "%same: ptr.global = ptr_add %p, 8
        %kept: i32 = load.4 %same
        store.4 %same, %kept
        store.4 %q, %n";
    check_pass(if_convert::PASS, "common_stores", &diamond(yes, no));
}

#[test]
fn common_accesses_pass_no_other_access() {
    let yes = "store.4 %p, %x\n%a: i32 = load.4 %p\nstore.4 %q, %a\nstore.2 %q, 1:i16";
    let no = "%b: i32 = load.4 %p\nstore.4 %p, %n\nstore.4 %q, %b";
    check_pass(if_convert::PASS, "accesses_stay", &diamond(yes, no));
}

#[test]
fn two_exits_of_a_loop_that_leave_different_values_stay_apart() {
    let body = "jump again
        again:
          %i: i32 = phi start: 0, latch: %next
          %found: bool = icmp.eq %i, %x
          branch %found, done, latch
        latch:
          %next: i32 = add %i, 1
          %more: bool = icmp.slt %next, %n
          branch %more, again, done
        done:
          %end: i32 = phi again: %i, latch: %next
          store.4 %p, %end
          return";
    check_pass(if_convert::PASS, "two_exits", &function(body));
}
