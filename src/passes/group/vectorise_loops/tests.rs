use super::PASS;
use crate::passes::{Context, LocalSize};
use crate::pipeline::table;
use crate::testing::{assert_snapshot, context, run_passes};

/// A kernel in which each work-item walks up to 76 elements of its own row, with `%from` and `%to`
/// as its places in two buffers. `phis` go round the loop, and `after` may store to `%total`.
fn kernel(phis: &str, body: &str, after: &str) -> String {
    format!(
        "kernel \"k\" @k
        function @k(%in: ptr.global, %out: ptr.global, %n: i32, %gap: i32) {{
        start:
          %id: i64 = query.global_id.0
          %row: i64 = mul %id, 512
          %source: ptr.global = ptr_add %in, %row
          %total: ptr.global = ptr_add %out, %row
          %fives: i32 = mul %n, 5
          %count: i32 = add %fives, 1
          jump again
        again:
          %i: i32 = phi start: 0, again: %next
          {phis}
          %wide: i64 = sext %i
          %offset: i64 = shl %wide, 2
          %from: ptr.global = ptr_add %source, %offset
          %to: ptr.global = ptr_add %total, %offset
          {body}
          %next: i32 = add %i, 1
          %more: bool = icmp.slt %next, %count
          branch %more, again, done
        done:
          {after}
          return
        }}"
    )
}

fn sized(width: Option<u8>) -> Context {
    Context { width, local_size: LocalSize::Exactly([8, 1, 1]), ..context() }
}

/// The remarks of the pass, once the interpreter has checked it at several widths.
#[track_caller]
fn remarks(text: &str) -> String {
    let passes = [table::SHAPE, &[PASS]].concat();
    for width in [Some(4), Some(32)] {
        run_passes(&passes, &sized(width), text);
    }
    run_passes(&[&passes, table::GROUP].concat(), &sized(None), text);
    run_passes(&passes, &sized(Some(8)), text).kernels[0].remarks.join("\n")
}

#[track_caller]
fn snapshot(case: &str, text: &str) {
    let module = run_passes(&[table::SHAPE, &[PASS]].concat(), &sized(Some(4)), text);
    assert_snapshot(&format!("vectorise-loops__{case}"), &format!("{module}\n{}", remarks(text)));
}

#[test]
fn a_copy_is_checked_for_overlap() {
    snapshot("copy", &kernel("", "%x: i32 = load.4 %from\nstore.4 %to, %x", ""));
}

#[test]
fn a_sum_is_kept_in_parts() {
    let body = "%x: i32 = load.4 %from\n%sum: i32 = add %so_far, %x";
    snapshot(
        "sum",
        &kernel("%so_far: i32 = phi start: %gap, again: %sum", body, "store.4 %total, %sum"),
    );
}

fn position_of_extreme(compare: &str) -> String {
    kernel(
        "%best: f32 = phi start: 2.0, again: %better
         %at: i32 = phi start: -1, again: %found",
        &format!(
            "%x: f32 = load.4 %from
             %wins: bool = {compare}
             %better: f32 = select %wins, %x, %best
             %found: i32 = select %wins, %i, %at"
        ),
        "store.4 %total, %found",
    )
}

#[test]
fn the_position_of_an_extreme_keeps_its_rule_for_ties() {
    snapshot("position", &position_of_extreme("fcmp.ogt %x, %best"));
    for compare in ["fcmp.oge %x, %best", "fcmp.olt %x, %best", "fcmp.oge %best, %x"] {
        assert_eq!(
            remarks(&position_of_extreme(compare)),
            "loop: 8 iterations at a time, with 2 reductions"
        );
    }
}

#[test]
fn a_comparison_that_lets_nans_come_and_go_is_no_reduction() {
    for compare in ["fcmp.ugt %x, %best", "fcmp.ogt %x, 3.0\n%unused: f32 = fadd %best, %x"] {
        assert!(
            remarks(&position_of_extreme(compare)).contains("needs a result of the one before")
        );
    }
}

#[test]
fn fmin_and_the_last_match_are_reductions() {
    let text = kernel(
        "%least: f32 = phi start: 11.0, again: %less
         %last: i32 = phi start: -1, again: %later",
        "%x: f32 = load.4 %from
         %below: bool = fcmp.olt %least, %x
         %plain: f32 = select %below, %least, %x
         %is_nan: bool = fcmp.uno %x, %x
         %less: f32 = select %is_nan, %least, %plain
         %misses: bool = fcmp.olt %x, 10.0
         %later: i32 = select %misses, %last, %i",
        "store.4 %total, %less
         %second: ptr.global = ptr_add %total, 4:i64
         store.4 %second, %later",
    );
    assert_eq!(remarks(&text), "loop: 8 iterations at a time, with 2 reductions");
}

#[test]
fn a_float_sum_needs_the_modules_leave() {
    let sum = |flags: &str| {
        let body = format!("%x: f32 = load.4 %from\n%sum: f32 = fadd {flags} %so_far, %x");
        remarks(&kernel(
            "%so_far: f32 = phi start: 0.0, again: %sum",
            &body,
            "store.4 %total, %sum",
        ))
    };
    assert!(sum("").contains("its floats must be combined in order"));
    // The inputs are small multiples of a quarter, so their sums are exact in any order.
    assert_eq!(sum("[fast]"), "loop: 32 iterations at a time, with 1 reduction");
}

#[test]
fn a_store_that_a_later_iteration_reads_keeps_the_loop_scalar() {
    let shifted = |bytes: &str| {
        let body = format!(
            "%long_gap: i64 = zext %gap
             %bytes: i64 = shl %long_gap, 2
             %moved: ptr.global = ptr_add {bytes}
             %x: i32 = load.4 %to
             %y: i32 = add %x, %i
             store.4 %moved, %y"
        );
        remarks(&kernel("", &body, ""))
    };
    assert!(shifted("%to, 12:i64").contains("one iteration may access what another stores"));
    assert_eq!(shifted("%to, 32:i64"), "loop: 8 iterations at a time");
    // Only the launch knows this distance.
    assert!(shifted("%to, %bytes").ends_with("after checking 1 pair of pointers for overlap"));
}

#[test]
fn a_loop_whose_items_are_neighbours_is_left_to_packets() {
    let text = kernel("", "%x: i32 = load.4 %from", "store.4 %total, %x");
    assert_eq!(remarks(&text.replace("mul %id, 512", "mul %id, 4")), "");
}

#[test]
fn elements_kept_from_earlier_iterations_are_loaded_again_unless_they_may_change() {
    let phis = "%last: i32 = phi start: %gap, again: %x
        %older: i32 = phi start: 7, again: %last
        %so_far: i32 = phi start: 0, again: %sum";
    let body = "%x: i32 = load.4 %from
        %step: i32 = sub %x, %last
        %term: i32 = xor %step, %older
        %sum: i32 = add %so_far, %term";
    snapshot("earlier", &kernel(phis, body, "store.4 %total, %sum"));
    let stores = kernel(phis, &format!("{body}\nstore.4 %to, %term"), "");
    assert!(remarks(&stores).contains("needs a result of the one before"));
}

#[test]
fn the_channels_of_a_pixel_are_loaded_and_stored_together() {
    let body = "%red: i16 = load.2 %from
        %beside: ptr.global = ptr_add %from, 2
        %green: i16 = load.2 %beside
        store.2 %to, %green
        %second: ptr.global = ptr_add %to, 2
        store.2 %second, %red";
    snapshot("interleaved", &kernel("", body, ""));
}

#[test]
fn a_value_that_grows_by_an_unknown_step_follows_from_the_iteration() {
    let body = "store.4 %to, %value\n%grown: i32 = add %value, %gap";
    let text =
        kernel("%value: i32 = phi start: %n, again: %grown", body, "store.4 %source, %grown");
    snapshot("induction", &text);
}
