//! The passes that change loops.

use super::{function, with_slot};
use crate::passes::Context;
use crate::passes::scalar::{
    carry_loads, hoist, reassociate, reduce_strength, rotate_loops, simplify, unroll,
};
use crate::testing::{check_pass, check_passes, context, run_passes};

/// A loop over `%i` from 0 up to `end`, which runs at least once.
fn counted(end: &str, body: &str, after: &str) -> String {
    format!(
        "jump again
        again:
          %i: i32 = phi start: 0, again: %next
          {body}
          %next: i32 = add [nsw] %i, 1
          %more: bool = icmp.slt %next, {end}
          branch %more, again, done
        done:
          {after}
          return"
    )
}

#[test]
fn a_while_loop_is_tested_at_the_bottom() {
    let body = "jump test
        test:
          %i: i32 = phi start: 0, body: %next
          %more: bool = icmp.slt %i, %n
          branch %more, body, done
        body:
          %next: i32 = add %i, 3
          store.4 %q, %i
          jump test
        done:
          store.4 %p, %i
          return";
    check_pass(rotate_loops::PASS, "while", &function(body));
}

#[test]
fn a_load_leaves_a_loop_only_if_no_store_can_reach_it() {
    let body = "%square: i32 = mul %x, %x
        %beside: ptr.global = ptr_add %p, 4:i64
        %safe: i32 = load.4 %beside
        %aliased: i32 = load.4 %q
        %a: i32 = add %square, %safe
        %b: i32 = add %a, %aliased
        store.4 %p, %b";
    check_pass(hoist::PASS, "loads", &function(&counted("%n", body, "")));
}

#[test]
fn only_a_short_constant_loop_is_unrolled() {
    let body = "%old: i32 = load.4 %q\n%new: i32 = mul %old, %i\nstore.4 %p, %new";
    check_pass(unroll::PASS, "short", &function(&counted("3:i32", body, "")));
    check_pass(unroll::PASS, "long_stays", &function(&counted("200:i32", body, "")));
}

#[test]
fn unrolling_frees_a_private_array() {
    let body = "%wide: i64 = sext %i
        %bytes: i64 = shl %wide, 2
        %at: ptr.private = ptr_add $s, %bytes
        %v: i32 = add %x, %i
        store.4 %at, %v";
    let after = "%last: ptr.private = ptr_add $s, 252:i64\n%r: i32 = load.4 %last\nstore.4 %p, %r";
    check_pass(unroll::PASS, "array", &with_slot(256, &counted("64:i32", body, after)));
}

#[test]
fn a_sum_in_memory_is_stored_late_only_if_nothing_can_read_it() {
    let sum =
        |term| format!("%old: i32 = load.4 %p\n%new: i32 = add %old, {term}\nstore.4 %p, %new");
    check_pass(carry_loads::PASS, "deferred", &function(&counted("%n", &sum("%i"), "")));
    let read = format!("%v: i32 = load.4 %q\n{}", sum("%v"));
    check_pass(carry_loads::PASS, "may_be_read", &function(&counted("%n", &read, "")));
    let written = format!("{}\nstore.4 %q, %i", sum("%i"));
    check_pass(carry_loads::PASS, "may_be_written", &function(&counted("%n", &written, "")));
}

#[test]
fn one_loop_may_leave_straight_into_the_next() {
    let body = "jump first
        first:
          %a: i32 = load.4 %p
          %b: i32 = add %a, 3
          store.4 %p, %b
          %c: bool = icmp.slt %b, %n
          branch %c, first, second
        second:
          %d: i32 = load.4 %q
          %e: i32 = add %d, 2
          store.4 %q, %e
          %f: bool = icmp.slt %e, %x
          branch %f, second, done
        done:
          return";
    check_pass(carry_loads::PASS, "two_loops", &function(body));
}

#[test]
fn an_index_that_may_wrap_becomes_a_pointer_only_in_a_small_launch() {
    let body = "%row: i32 = mul %i, %n
        %index: i32 = add %row, %x
        %wide: i64 = sext %index
        %bytes: i64 = shl %wide, 2
        %at: ptr.global = ptr_add %p, %bytes
        store.4 %at, %i";
    let text = function(&counted("%n", body, ""));
    check_pass(reduce_strength::PASS, "index", &text);
    let small = Context { small_launch: true, ..context() };
    check_passes(&[reduce_strength::PASS], &small, "pointer", &text);
}

#[test]
fn an_offset_counter_becomes_a_pointer_only_if_it_promises_not_to_wrap() {
    let body = "%index: i32 = add [nsw] %i, %x
        %wide: i64 = sext %index
        %bytes: i64 = shl %wide, 2
        %at: ptr.global = ptr_add %p, %bytes
        store.4 %at, %i";
    let steps_pointer = |body: &str| {
        let text = function(&counted("%n", body, ""));
        run_passes(&[reduce_strength::PASS], &context(), &text)
            .to_string()
            .contains("ptr.global = phi")
    };
    assert!(steps_pointer(body));
    assert!(!steps_pointer(&body.replace("[nsw] ", "")));
}

#[test]
fn a_recurrence_is_carried_unless_its_index_may_wrap_or_a_store_interferes() {
    let recurrence = |more: &str| {
        let body = format!(
            "%wide: i64 = sext %i
            %bytes: i64 = shl %wide, 2
            %behind: ptr.global = ptr_add %p, %bytes
            %here: ptr.global = ptr_add %behind, 4:i64
            %old: i32 = load.4 %behind
            %new: i32 = add %old, %x
            store.4 %here, %new
            {more}"
        );
        function(&counted("%n", &body, ""))
    };
    let small = Context { small_launch: true, ..context() };
    check_passes(&[carry_loads::PASS], &small, "recurrence", &recurrence(""));
    for (context, more) in
        [(&context(), ""), (&small, "store.4 %q, %i"), (&small, "store.4 %behind, %i")]
    {
        let text = recurrence(more);
        assert_eq!(
            run_passes(&[carry_loads::PASS], context, &text).to_string(),
            run_passes(&[], context, &text).to_string()
        );
    }
}

#[test]
fn a_counter_cannot_wrap_only_if_its_test_leaves_room_for_the_step() {
    let stepping = |step: &str, end: &str| {
        function(&counted(end, "store.4 %p, %i", "").replace("add [nsw] %i, 1", step))
    };
    let is_proved =
        |text: String| run_passes(&[simplify::PASS], &context(), &text).to_string().contains("nsw");
    assert!(is_proved(stepping("add %i, 1", "%n")));
    assert!(is_proved(stepping("add %i, 4", "100:i32")));
    assert!(!is_proved(stepping("add %i, 2", "%n")));
    assert!(!is_proved(stepping("add %i, 1", "%n").replace("start: 0", "start: %x")));
}

#[test]
fn a_widened_counter_is_tested_in_32_bits() {
    let body = "%byte: i8 = trunc %x
          %first: i64 = zext %byte
          %end: i64 = sext %n
          jump again
        again:
          %i: i64 = phi start: %first, again: %next
          store.8 %p, %i
          %next: i64 = add %i, 3
          %more: bool = icmp.slt %next, %end
          branch %more, again, done
        done:
          return";
    check_pass(simplify::PASS, "widened_counter", &function(body));
}

#[test]
fn the_value_that_goes_round_is_added_last() {
    let body = "%sum: i32 = phi start: %x, again: %c
        %old: i32 = phi start: 1, again: %sum
        %mixed: i32 = rotl %sum, 5
        %a: i32 = add %mixed, %old
        %loaded: i32 = load.4 %q
        %b: i32 = add %loaded, %a
        %c: i32 = add %b, %i";
    check_pass(reassociate::PASS, "recurrence", &function(&counted("%n", body, "store.4 %p, %c")));
}

#[test]
fn a_partial_sum_with_another_use_keeps_its_value() {
    let body = "%sum: i32 = phi start: %x, again: %b
        %a: i32 = add %sum, %i
        %b: i32 = add %a, %n
        store.4 %q, %a";
    check_pass(reassociate::PASS, "shared", &function(&counted("%n", body, "store.4 %p, %b")));
}

/// A kernel whose loop has this hint, and adds its counter to a word of memory.
fn hinted(hint: &str, end: &str) -> String {
    let body = "%old: i32 = load.4 %p\n%new: i32 = add %old, %i\nstore.4 %p, %new";
    let text = function(&counted(end, body, "store.4 %q, %new"));
    format!("kernel \"f\" @f\n{}", text.replace("again:\n", &format!("again: unroll {hint}\n")))
}

#[test]
fn hints_decide_what_is_unrolled_fully_and_the_report_says_so() {
    let outcome = |hint, end| {
        let module = run_passes(&[unroll::PASS], &context(), &hinted(hint, end));
        let remarks = module.kernels[0].remarks.concat().replace("loop with a hint: ", "");
        (module.to_string().contains("phi"), remarks)
    };
    assert_eq!(outcome("never", "2:i32"), (true, String::new()));
    assert_eq!(outcome("fully", "60:i32"), (false, "unrolled fully".into()));
    assert_eq!(outcome("64", "60:i32"), (false, "unrolled fully".into()));
    assert_eq!(outcome("4", "60:i32"), (true, String::new()));
    assert!(outcome("fully", "250:i32").1.contains("it is too large"));
    assert!(outcome("fully", "%n").1.contains("its count is not a constant"));
}

#[test]
fn a_hint_moves_to_the_new_header_of_a_rotated_loop() {
    let body = "jump test
        test: unroll 3
          %i: i32 = phi start: 0, body: %next
          %more: bool = icmp.slt %i, %n
          branch %more, body, done
        body:
          %next: i32 = add %i, 1
          store.4 %q, %i
          jump test
        done:
          return";
    check_pass(rotate_loops::PASS, "hinted", &function(body));
}

#[test]
fn a_body_is_repeated_with_its_test_unless_the_factor_divides_the_count() {
    for (case, end) in [("any_count", "%n"), ("even_count", "60:i32")] {
        let text = hinted("2", end).replace("kernel \"f\" @f", "");
        check_passes(&[unroll::partly::PASS], &context(), case, &text);
    }
}

#[test]
fn the_body_of_a_rotated_loop_reuses_what_its_test_loaded() {
    let body = "jump test
        test:
          %i: i64 = phi start: 0, body: %next
          %at: ptr.global = ptr_add %p, %i
          %tested: i8 = load.1 %at
          %more: bool = icmp.ugt %tested, 200:i8
          branch %more, body, done
        body:
          %same: ptr.global = ptr_add %p, %i
          %again: i8 = load.1 %same
          store.1 %q, %again
          %after: i8 = load.1 %same
          store.1 %q, %after
          %next: i64 = add %i, 1
          jump test
        done:
          return";
    check_pass(rotate_loops::PASS, "reused_load", &function(body));
}

#[test]
fn a_sum_of_wider_terms_is_made_in_its_own_type() {
    let body = "%total: i32 = phi start: 0, again: %cut
        %term: i64 = load.8 %p
        %wide: i64 = sext %total
        %sum: i64 = add %wide, %term
        %cut: i32 = trunc %sum";
    check_pass(simplify::PASS, "wider_terms", &function(&counted("%n", body, "store.4 %q, %cut")));
}
