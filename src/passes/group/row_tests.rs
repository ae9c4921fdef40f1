//! Tests of the passes for work-items that walk along rows, and for rows of work-items.

use super::{
    bound_local_accesses, combine_accesses, expand_queries, split_barriers, unroll_rows, vectorise,
};
use crate::passes::scalar::{remove_dead_code, simplify};
use crate::passes::{Context, LocalSize, Pass};
use crate::pipeline::table;
use crate::testing::{assert_snapshot, context, run_passes};

fn sized(size: [u32; 3]) -> Context {
    Context {
        width: Some(4),
        local_size: LocalSize::Exactly(size),
        small_launch: true,
        ..context()
    }
}

/// Snapshots the passes with their remarks. The interpreter also checks the stages around them.
#[track_caller]
fn check(passes: &[Pass], size: [u32; 3], case: &str, text: &str) {
    let tidy = [expand_queries::PASS, simplify::PASS, remove_dead_code::PASS];
    let module = run_passes(&[&tidy, table::SHAPE, passes].concat(), &sized(size), text);
    let (name, remarks) = (passes[passes.len() - 1].name, module.kernels[0].remarks.join("\n"));
    assert_snapshot(&format!("{name}__{case}"), &format!("{module}\n{remarks}"));
    for context in [sized(size), context()] {
        run_passes(&[table::SHAPE, table::LOOPS, table::GROUP].concat(), &context, text);
    }
}

#[test]
fn the_fields_of_a_struct_are_read_together_and_no_store_passes_a_load() {
    let text = "kernel \"k\" @k
        function @k(%in: ptr.global, %out: ptr.global) {
        start:
          %id: i64 = query.global_id.0
          %offset: i64 = mul %id, 20
          %first: ptr.global = ptr_add %in, %offset
          %second: ptr.global = ptr_add %first, 4:i64
          %third: ptr.global = ptr_add %first, 8:i64
          %to: ptr.global = ptr_add %out, %offset
          %next: ptr.global = ptr_add %to, 4:i64
          %y: f32 = load.4 %second
          %x: f32 = load.4 %first
          store.4 %to, %y
          %z: f32 = load.4 %third
          %sum: f32 = fadd %x, %z
          store.4 %next, %sum
          return
        }";
    check(&[combine_accesses::PASS], [8, 1, 1], "may_overlap", text);
    let together = text.replace("store.4 %to, %y", "").replace("return", "store.4 %to, %y\nreturn");
    check(&[combine_accesses::PASS], [8, 1, 1], "fields", &together);
}

#[test]
fn an_ordered_sum_along_a_row_is_unrolled() {
    let text = "kernel \"k\" @k
        function @k(%in: ptr.global, %out: ptr.global, %n: i32) {
        start:
          %id: i64 = query.global_id.0
          %row: i64 = mul %id, 100
          %source: ptr.global = ptr_add %in, %row
          jump again
        again:
          %i: i32 = phi start: 0, again: %next
          %so_far: f32 = phi start: 0.0, again: %sum
          %wide: i64 = sext %i
          %offset: i64 = shl %wide, 2
          %from: ptr.global = ptr_add %source, %offset
          %x: f32 = load.4 %from
          %sum: f32 = fadd %so_far, %x
          %next: i32 = add %i, 1
          %more: bool = icmp.slt %next, %n
          branch %more, again, done
        done:
          %to: ptr.global = ptr_add %out, %row
          store.4 %to, %sum
          return
        }";
    check(&[unroll_rows::PASS], [8, 1, 1], "sum", text);
}

#[test]
fn an_index_that_promises_not_to_wrap_is_checked_once_by_its_id() {
    let text = "kernel \"k\" @k
        function @k(%in: ptr.global, %out: ptr.global) {
        start:
          %id: i64 = query.global_id.0
          %column: i32 = trunc %id
          %first: i32 = load.4 %in
          %row: i32 = and %first, 15
          %index: i32 = add [nsw] %row, %column
          %wide: i64 = sext %index
          %bytes: i64 = shl %wide, 2
          %to: ptr.global = ptr_add %out, %bytes
          store.4 %to, %column
          return
        }";
    let tidy = [expand_queries::PASS, simplify::PASS, remove_dead_code::PASS];
    let passes = [&tidy, table::SHAPE, &[split_barriers::PASS, vectorise::PASS]].concat();
    let large = Context { small_launch: false, ..sized([4, 1, 1]) };
    assert_snapshot("vectorise__checked_id", &run_passes(&passes, &large, text).to_string());
}

#[test]
fn rows_of_a_product_share_a_load_unless_a_bound_parts_them() {
    let text = "kernel \"k\" @k
        function @k(%a: ptr.global, %b: ptr.global, %c: ptr.global, %height: i64) {
        start:
          %x: i64 = query.global_id.0
          %y: i64 = query.global_id.1
          %column: i64 = shl %x, 2
          %row: i64 = shl %y, 9
          %left: ptr.global = ptr_add %a, %row
          %top: ptr.global = ptr_add %b, %column
          %inside: bool = icmp.ult %y, %height
          branch %inside, again, leave
        again:
          %k: i64 = phi start: 0, again: %next
          %so_far: f32 = phi start: 0.0, again: %sum
          %across: ptr.global = ptr_add %left, %k
          %lines: i64 = shl %k, 7
          %down: ptr.global = ptr_add %top, %lines
          %one: f32 = load.4 %across
          %other: f32 = load.4 %down
          %sum: f32 = fma %one, %other, %so_far
          %next: i64 = add %k, 4
          %more: bool = icmp.ult %next, 20
          branch %more, again, done
        done:
          %place: i64 = add %row, %column
          %to: ptr.global = ptr_add %c, %place
          store.4 %to, %sum
          jump leave
        leave:
          return
        }";
    check(&[split_barriers::PASS, vectorise::PASS], [4, 14, 1], "rows", text);
}

#[test]
fn a_row_of_narrow_numbers_is_converted_before_its_loop() {
    let product = |ty: &str, shift: u32, convert: &str| {
        format!(
            "kernel \"k\" @k
            function @k(%a: ptr.global, %b: ptr.global, %c: ptr.global) {{
            start:
              %x: i64 = query.global_id.0
              %y: i64 = query.global_id.1
              %column: i64 = shl %x, 2
              %row: i64 = shl %y, 9
              %left: ptr.global = ptr_add %a, %row
              %top: ptr.global = ptr_add %b, %column
              jump again
            again:
              %k: i64 = phi start: 0, again: %next
              %so_far: f32 = phi start: 0.0, again: %sum
              %bytes: i64 = shl %k, {shift}
              %across: ptr.global = ptr_add %left, %bytes
              %lines: i64 = shl %k, 7
              %down: ptr.global = ptr_add %top, %lines
              %narrow: {ty} = load.1 %across
              {convert}
              %other: f32 = load.4 %down
              %sum: f32 = fma %one, %other, %so_far
              %next: i64 = add %k, 1
              %more: bool = icmp.ult %next, 37
              branch %more, again, done
            done:
              %place: i64 = add %row, %column
              %to: ptr.global = ptr_add %c, %place
              store.4 %to, %sum
              return
            }}"
        )
    };
    let passes = [split_barriers::PASS, vectorise::PASS];
    check(&passes, [4, 4, 1], "halves", &product("i16", 1, "%one: f32 = decode_half %narrow"));
    let bytes = product("i8", 0, "%word: i32 = sext %narrow\n%one: f32 = s_to_f %word");
    let module =
        run_passes(&[&[simplify::PASS], table::SHAPE, &passes].concat(), &sized([4, 4, 1]), &bytes);
    assert!(module.to_string().contains("i8x16 = load"), "{module}");
}

#[test]
fn a_conditional_store_within_a_tile_is_blended_and_one_that_may_leave_it_is_not() {
    let text = "variable @tile local size 32 align 4
        kernel \"k\" @k
        function @k(%in: ptr.global, %out: ptr.global) {
        start:
          %id: i64 = query.local_id.0
          %offset: i64 = shl %id, 2
          %here: ptr.global = ptr_add %in, %offset
          %own: ptr.local = ptr_add @tile, %offset
          %x: i32 = load.4 %here
          store.4 %own, 0:i32
          %is_large: bool = icmp.sgt %x, 7:i32
          %is_inner: bool = icmp.ult %id, 7:i64
          %both: bool = and %is_large, %is_inner
          barrier.work_group
          branch %both, then, join
        then:
          %next: ptr.local = ptr_add %own, 4:i64
          store.4 %next, %x
          jump join
        join:
          barrier.work_group
          branch %is_large, again, done
        again:
          store.4 %own, 1:i32
          jump done
        done:
          %kept: i32 = load.4 %own
          %there: ptr.global = ptr_add %out, %offset
          store.4 %there, %kept
          return
        }";
    let passes = [&[simplify::PASS], table::SHAPE, &[bound_local_accesses::PASS]].concat();
    let module = run_passes(&passes, &sized([8, 1, 1]), text);
    assert_snapshot("bound-local-accesses__tile", &format!("{module}\n"));
    run_passes(&[table::SHAPE, table::GROUP].concat(), &sized([8, 1, 1]), text);
}

#[test]
fn small_tables_are_looked_up_in_registers() {
    let bytes: String = (0..64).map(|at| format!("{:02x}", at * 37 % 251)).collect();
    let kernel = |ty: &str, shift: u32, most: u32| {
        format!(
            "variable @table constant size 64 align 4 bytes \"{bytes}\"
            kernel \"k\" @k
            function @k(%in: ptr.global, %out: ptr.global) {{
            start:
              %id: i64 = query.global_id.0
              %offset: i64 = shl %id, 2
              %here: ptr.global = ptr_add %in, %offset
              %there: ptr.global = ptr_add %out, %offset
              %x: i32 = load.4 %here
              %spread: i32 = mul %x, 13
              %index: i32 = and %spread, {most}
              %wide: i64 = zext %index
              %bytes: i64 = shl %wide, {shift}
              %entry: ptr.constant = ptr_add @table, %bytes
              %found: {ty} = load.1 %entry
              store.1 %there, %found
              return
            }}"
        )
    };
    let passes = [split_barriers::PASS, vectorise::PASS];
    check(&passes, [4, 1, 1], "table", &kernel("f32", 2, 15));
    for (ty, shift, most, op) in [("i8", 0, 63, "lookup"), ("i16", 1, 31, "permute")] {
        for width in [4, 16, 32] {
            let context = Context { width: Some(width), ..sized([32, 1, 1]) };
            let passes = [&[simplify::PASS], table::SHAPE, &passes].concat();
            let module = run_passes(&passes, &context, &kernel(ty, shift, most));
            assert!(module.to_string().contains(&format!("machine.{op}")));
        }
    }
}

/// Snapshots what the vectoriser makes of a kernel when it is free to choose.
#[track_caller]
fn check_choice(case: &str, text: &str) {
    let context = Context { width: None, ..sized([8, 1, 1]) };
    let passes = [table::SHAPE, table::LOOPS, &[split_barriers::PASS, vectorise::PASS]].concat();
    let module = run_passes(&passes, &context, text);
    let remarks = module.kernels[0].remarks.join("\n");
    assert_snapshot(&format!("vectorise__{case}"), &format!("{module}\n{remarks}"));
}

#[test]
fn work_items_with_full_vectors_of_their_own_are_interleaved() {
    check_choice(
        "interleaved",
        "kernel \"k\" @k
        function @k(%data: ptr.global, %n: i32) {
        start:
          %id: i64 = query.global_id.0
          %offset: i64 = shl %id, 7
          %at: ptr.global = ptr_add %data, %offset
          %first: i32x32 = load.4 %at
          jump again
        again:
          %i: i32 = phi start: 0, again: %next
          %state: i32x32 = phi start: %first, again: %mixed
          %shifted: i32x32 = lshr %state, 1
          %mixed: i32x32 = xor %state, %shifted
          %next: i32 = add %i, 1
          %more: bool = icmp.slt %next, %n
          branch %more, again, done
        done:
          store.4 %at, %mixed
          return
        }",
    );
}

#[test]
fn a_running_sum_along_rows_of_one_cache_set_stays_scalar() {
    check_choice(
        "one_cache_set",
        "kernel \"k\" @k
        function @k(%data: ptr.global) {
        start:
          %id: i64 = query.local_id.0
          %group: i64 = query.group_id.0
          %row: i64 = shl %id, 11
          %part: i64 = shl %group, 10
          %offset: i64 = add %row, %part
          %first: ptr.global = ptr_add %data, %offset
          jump again
        again:
          %i: i64 = phi start: 0, again: %next
          %so_far: i32 = phi start: 0, again: %sum
          %at: ptr.global = ptr_add %first, %i
          %x: i32 = load.4 %at
          %sum: i32 = add %so_far, %x
          store.4 %at, %sum
          %next: i64 = add %i, 4
          %more: bool = icmp.ult %next, 160
          branch %more, again, done
        done:
          return
        }",
    );
}

#[test]
fn a_tiny_loop_that_scatters_is_unrolled_too() {
    let text = "kernel \"k\" @k
        function @k(%in: ptr.global, %out: ptr.global) {
        slot $seen size 256 align 4
        start:
          %id: i64 = query.global_id.0
          %offset: i64 = mul %id, 100
          %row: ptr.global = ptr_add %in, %offset
          store.1 $seen, 0:i8
          jump again
        again:
          %i: i64 = phi start: 0, again: %next
          %from: ptr.global = ptr_add %row, %i
          %byte: i8 = load.1 %from
          %index: i64 = zext %byte
          %at: ptr.private = ptr_add $seen, %index
          store.1 %at, 1:i8
          %next: i64 = add %i, 1
          %more: bool = icmp.slt %next, 99:i64
          branch %more, again, done
        done:
          %has_zero: i8 = load.1 $seen
          %to: ptr.global = ptr_add %out, %id
          store.1 %to, %has_zero
          return
        }";
    check(&[unroll_rows::PASS], [8, 1, 1], "scatter", text);
}
