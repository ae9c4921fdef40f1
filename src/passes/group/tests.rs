use super::*;
use crate::passes::scalar::{remove_dead_code, simplify_cfg};
use crate::passes::{Context, LocalSize, Pass};
use crate::pipeline::table;
use crate::testing::{assert_snapshot, check_pass, check_passes, context, run_passes};

/// A kernel with `%id` as its local id, and `%here` and `%there` as its places in two buffers.
fn kernel(declarations: &str, body: &str) -> String {
    format!(
        "{declarations}
        kernel \"k\" @k
        function @k(%in: ptr.global, %out: ptr.global, %n: i32) {{
        start:
          %long_id: i64 = query.local_id.0
          %id: i32 = trunc %long_id
          %global_id: i64 = query.global_id.0
          %offset: i64 = shl %global_id, 2
          %here: ptr.global = ptr_add %in, %offset
          %there: ptr.global = ptr_add %out, %offset
          {body}
        }}"
    )
}

fn sized(row: u32, width: u8) -> Context {
    Context { width: Some(width), local_size: LocalSize::Exactly([row, 1, 1]), ..context() }
}

/// Shapes a kernel, runs these passes, and snapshots the result under the last one's name.
/// The interpreter also checks the whole stage for any local size, at each width.
#[track_caller]
fn check(passes: &[Pass], context: &Context, case: &str, text: &str) {
    let tidy = [expand_queries::PASS, remove_dead_code::PASS];
    let module = run_passes(&[&tidy, table::SHAPE, passes].concat(), context, text);
    let name = format!("{}__{case}", passes[passes.len() - 1].name);
    assert_snapshot(&name, &module.to_string());
    for width in [1, 4, 16] {
        let any_size = Context { width: Some(width), ..crate::testing::context() };
        run_passes(&[table::SHAPE, table::GROUP].concat(), &any_size, text);
    }
    let whole_packets = Context { local_size: LocalSize::RowsOf(16), ..crate::testing::context() };
    run_passes(&[table::SHAPE, table::GROUP].concat(), &whole_packets, text);
}

#[track_caller]
fn check_split(case: &str, declarations: &str, body: &str) {
    check(&[split_barriers::PASS], &sized(8, 4), case, &kernel(declarations, body));
}

#[track_caller]
fn check_vectorised(case: &str, body: &str) {
    check(&[split_barriers::PASS, vectorise::PASS], &sized(8, 4), case, &kernel("", body));
}

#[test]
fn queries_become_local_ids_and_constants() {
    let text = kernel(
        "",
        "%size: i64 = query.sub_group_size.0
         %narrow: i32 = trunc %size
         store.4 %there, %narrow
         return",
    );
    check_passes(&[expand_queries::PASS], &sized(12, 1), "known_size", &text);
    check_pass(expand_queries::PASS, "any_size", &text);
}

#[test]
fn only_a_device_fence_stays() {
    let body = "fence.work_group.seq_cst\nfence.device.relaxed\nfence.device.acq_rel\nreturn";
    check_pass(lower_fences::PASS, "scopes", &kernel("", body));
}

const TILE: &str = "variable @tile local size 256 align 4";

#[test]
fn values_cross_a_barrier_in_three_ways() {
    check_split(
        "recomputed_shared_and_saved",
        "",
        "%own: i32 = load.4 %here
         %common: i32 = load.4 %in
         barrier.work_group
         %sum: i32 = add %own, %common
         store.4 %there, %sum
         return",
    );
}

#[test]
fn a_loop_with_barriers_updates_its_array_in_place() {
    check_split(
        "loop",
        TILE,
        "%first: i32 = load.4 %here
         %within: i64 = shl %long_id, 2
         %mine: ptr.local = ptr_add @tile, %within
         jump again
        again:
         %round: i32 = phi start: 0, again: %next
         %total: i32 = phi start: %first, again: %sum
         store.4 %mine, %total
         barrier.work_group
         %leader: i32 = load.4 @tile
         %sum: i32 = add %total, %leader
         barrier.work_group
         %next: i32 = add %round, 1
         %more: bool = icmp.slt %next, %n
         branch %more, again, done
        done:
         store.4 %there, %sum
         return",
    );
}

#[test]
fn a_moving_pointer_is_recomputed() {
    check_split(
        "moving_pointer",
        "",
        "jump again
        again:
         %round: i32 = phi start: 0, again: %next
         %at: ptr.global = phi start: %there, again: %further
         store.4 %at, %round
         barrier.work_group
         %further: ptr.global = ptr_add %at, 512:i64
         %next: i32 = add %round, 1
         %more: bool = icmp.slt %next, %n
         branch %more, again, done
        done:
         return",
    );
}

#[test]
fn items_that_return_early_stay_out() {
    check_split(
        "early_return",
        TILE,
        "%leaves: bool = icmp.ugt %id, 2:i32
         branch %leaves, done, stay
        stay:
         %within: i64 = shl %long_id, 2
         %mine: ptr.local = ptr_add @tile, %within
         %own: i32 = load.4 %here
         store.4 %mine, %own
         barrier.work_group
         %leader: i32 = load.4 @tile
         store.4 %there, %leader
         jump done
        done:
         return",
    );
}

const PRIVATE_ARRAY: &str = "slot $0 size 8 align 4
    %second: ptr.private = ptr_add $0, 4:i64
    store.4 $0, %n
    store.4 %second, %id
    BETWEEN
    %choice: i32 = and %n, 4
    %wide: i64 = zext %choice
    %chosen: ptr.private = ptr_add $0, %wide
    %read: i32 = load.4 %chosen
    store.4 %there, %read
    return";

#[test]
fn a_private_array_is_interleaved() {
    check_split("private_array", "", &PRIVATE_ARRAY.replace("BETWEEN", "barrier.work_group"));
    check_vectorised("private_array", &PRIVATE_ARRAY.replace("BETWEEN", ""));
}

#[test]
fn a_bounds_check_stays_a_branch() {
    check_vectorised(
        "coherent_branch",
        "%index: i32 = trunc %global_id
         %inside: bool = icmp.slt %index, %n
         branch %inside, work, done
        work:
         %x: f32 = load.4 %here
         %y: f32 = fmul %x, %x
         store.4 %there, %y
         jump done
        done:
         return",
    );
}

#[test]
fn a_packet_on_the_edge_of_a_grid_starts_again_under_masks() {
    let body = "%index: i32 = trunc %global_id
         %inside: bool = icmp.sgt %index, 0:i32
         branch %inside, work, done
        work:
         %left: ptr.global = ptr_add %here, -4:i64
         %x: f32 = load.4 %left
         store.4 %there, %x
         jump done
        done:
         return";
    check(&[split_barriers::PASS, vectorise::PASS], &sized(32, 16), "edge", &kernel("", body));
}

#[test]
fn a_divergent_branch_becomes_a_mask() {
    check_vectorised(
        "divergent_branch",
        "%x: i32 = load.4 %here
         %odd: i32 = and %x, 1
         %is_odd: bool = icmp.ne %odd, 0:i32
         branch %is_odd, work, done
        work:
         %wide: i64 = zext %x
         %scaled: i64 = shl %wide, 2
         %at: ptr.global = ptr_add %in, %scaled
         %found: i32 = load.4 %at
         jump done
        done:
         %result: i32 = phi start: %n, work: %found
         store.4 %there, %result
         return",
    );
}

#[test]
fn a_divergent_loop_keeps_its_counter_uniform() {
    check_vectorised(
        "divergent_loop",
        "%x: i32 = load.4 %here
         jump again
        again:
         %steps: i32 = phi start: 0, again: %next
         %left: i32 = phi start: %x, again: %half
         %half: i32 = lshr %left, 1
         %next: i32 = add %steps, 1
         %more: bool = icmp.ne %half, 0:i32
         branch %more, again, done
        done:
         store.4 %there, %next
         return",
    );
}

#[test]
fn a_clamped_index_is_checked_and_loaded_as_a_vector() {
    check_vectorised(
        "clamped_index",
        "%index: i32 = umin %id, %n
         %wide: i64 = zext %index
         %scaled: i64 = shl %wide, 2
         %at: ptr.global = ptr_add %in, %scaled
         %x: f32 = load.4 %at
         store.4 %there, %x
         return",
    );
}

#[test]
fn bytes_at_a_clamped_index_are_loaded_through_a_vector_of_indices() {
    check_vectorised(
        "clamped_bytes",
        "%index: i32 = umin %id, %n
         %wide: i64 = zext %index
         %at: ptr.global = ptr_add %in, %wide
         %x: i8 = load.1 %at
         %to: ptr.global = ptr_add %out, %global_id
         store.1 %to, %x
         return",
    );
}

#[test]
fn inactive_lanes_move_their_bytes_in_a_decoy() {
    let body = "%x: i32 = load.4 %here
         %is_large: bool = icmp.sgt %x, 6:i32
         branch %is_large, work, done
        work:
         %from: ptr.global = ptr_add %in, %global_id
         %byte: i8 = load.1 %from
         %to: ptr.global = ptr_add %out, %global_id
         store.1 %to, %byte
         jump done
        done:
         return";
    check_vectorised("decoy", body);
    for least in ["0:", "13:"] {
        let text = kernel("", &body.replace("6:", least));
        run_passes(&[table::SHAPE, table::GROUP].concat(), &sized(32, 32), &text);
    }
}

#[test]
fn a_long_id_is_compared_in_short_lanes_even_where_it_wraps() {
    let body = |cond: &str, start: i64, bound: i64| {
        format!(
            "%steps: i64 = mul %global_id, 3
             %moving: i64 = add %steps, {start}
             %count: i64 = zext %n
             %bound: i64 = add %count, {bound}
             %is_below: bool = icmp.{cond} %moving, %bound
             %answer: i32 = zext %is_below
             store.4 %there, %answer
             return"
        )
    };
    check_vectorised("short_ids", &body("slt", 0, 0));
    let places = [0, -20, i64::MAX - 20, 1 << 32];
    for (start, bound) in places.into_iter().flat_map(|it| places.map(|other| (it, other))) {
        for cond in ["slt", "uge"] {
            run_passes(
                &[table::SHAPE, &TO_LOOPS].concat(),
                &sized(16, 8),
                &kernel("", &body(cond, start, bound)),
            );
        }
    }
}

/// A loop that updates `%x` of this type with these instructions, of which the last is `%y`.
fn recurrence(ty: &str, step: &str) -> String {
    let body = format!(
        "%far: i64 = shl %global_id, 6
         %at: ptr.global = ptr_add %out, %far
         %first: {ty} = load.4 %at
         jump again
        again:
         %i: i32 = phi start: 0, again: %next
         %x: {ty} = phi start: %first, again: %y
         {step}
         %next: i32 = add %i, 1
         %more: bool = icmp.slt %next, %n
         branch %more, again, done
        done:
         store.4 %at, %y
         return"
    );
    kernel("", &body)
}

#[test]
fn a_packet_has_as_many_chains_as_hide_its_latency() {
    let width = |bits: u32, row: u32, text: String| {
        let context = Context {
            local_size: LocalSize::Exactly([row, 1, 1]),
            ..Context::new(context().target.with_vector_bits(bits).unwrap())
        };
        run_passes(&[table::SHAPE, &TO_LOOPS].concat(), &context, &text).kernels[0].packet[0]
    };
    let slow = |ty: &str| {
        recurrence(ty, &format!("%t: {ty} = fma %x, %x, 0.25\n%y: {ty} = fma %t, %t, -0.5"))
    };
    assert_eq!(width(256, 64, slow("f32")), 64, "eight chains are two packets");
    assert_eq!(width(256, 32, slow("f32")), 32, "a row holds only one");
    assert_eq!(width(128, 64, slow("f32")), 32);
    let fenced = slow("f32").replace("%y: f32", "fence.device.seq_cst\n%y: f32");
    assert_eq!(width(256, 64, fenced), 64, "a fence has no address to ask about");
    assert_eq!(width(256, 64, slow("f64")), 32, "each lane brings two chains");
    assert_eq!(width(256, 64, recurrence("i32", "%t: i32 = lshr %x, 1\n%y: i32 = xor %t, %x")), 32);
}

#[test]
fn source_vectors_are_transposed() {
    check_vectorised(
        "source_vectors",
        "%scaled: i64 = shl %global_id, 3
         %at: ptr.global = ptr_add %in, %scaled
         %pair: f32x2 = load.8 %at
         %squares: f32x2 = fmul %pair, %pair
         %to: ptr.global = ptr_add %out, %scaled
         store.8 %to, %squares
         return",
    );
}

#[test]
fn interleaved_items_are_loaded_whole_and_shuffled() {
    let copy = |stride: i64, ty: &str| {
        format!(
            "%scaled: i64 = mul %global_id, {stride}
             %middle: i64 = add %scaled, 1024
             %at: ptr.global = ptr_add %in, %middle
             %x: {ty} = load.1 %at
             %to: ptr.global = ptr_add %out, %middle
             store.1 %to, %x
             return"
        )
    };
    check_vectorised("every_second_word", &copy(8, "i32"));
    check_vectorised("reversed", &copy(-4, "f32"));
    for (stride, ty) in
        [(3, "i8"), (3, "i8x3"), (4, "i8x3"), (-4, "i8x4"), (6, "i16"), (-8, "i16x2")]
    {
        for width in [4, 16, 32] {
            let text = kernel("", &copy(stride, ty));
            run_passes(&[table::SHAPE, table::GROUP].concat(), &sized(32, width), &text);
        }
    }
}

#[test]
fn the_most_negative_stride_is_widened() {
    // Each even item has the offset 0.
    let body = "%far: i64 = shl %global_id, 63
         %at: ptr.global = ptr_add %out, %far
         %odd: i64 = and %global_id, 1
         %is_even: bool = icmp.eq %odd, 0
         branch %is_even, even, end
       even:
         store.4 %at, %n
         jump end
       end:
         return";
    check_vectorised("most_negative_stride", body);
}

#[test]
fn masks_and_shifts_of_an_index_keep_its_stride() {
    for index in [
        "%high: i64 = shl %global_id, 32\n%index: i64 = ashr %high, 30",
        "%low: i64 = and %global_id, 31\n%index: i64 = shl %low, 2",
        "%row: i64 = lshr %global_id, 5\n%index: i64 = shl %row, 2",
        "%partner: i64 = xor %global_id, 32\n%index: i64 = shl %partner, 2",
        "%bit: i64 = zext %n\n%partner: i64 = xor %global_id, %bit\n%index: i64 = shl %partner, 2",
        "%bits: i64 = zext %n\n%both: i64 = or %global_id, %bits\n%index: i64 = shl %both, 2",
        "%size: i64 = zext %n\n%mask: i64 = add %size, -1\n%low: i64 = and %global_id, %mask\n%index: i64 = shl %low, 2",
    ] {
        let body = "%at: ptr.global = ptr_add %in, %index\n%x: i32 = load.4 %at\nstore.4 %there, %x\nreturn";
        let text = kernel("", &format!("{index}\n{body}"));
        let passes = [table::SHAPE, &[split_barriers::PASS, vectorise::PASS]].concat();
        let module =
            run_passes(&passes, &Context { width: Some(4), ..context() }, &text).to_string();
        assert!(!module.contains("extract"), "{index} is gathered:\n{module}");
    }
}

#[test]
fn sums_of_bytes_take_narrow_lanes() {
    let text = "function @f(%a: i8x8, %b: i8x8, %c: i8) -> i32x8 {
        start:
          %x: i32x8 = zext %a
          %y: i32x8 = sext %b
          %z: i32 = zext %c
          %zs: i32x8 = splat %z
          %scaled: i32x8 = shl %x, 6
          %difference: i32x8 = sub %y, %scaled
          %is_less: boolx8 = icmp.ult %difference, %zs
          %chosen: i32x8 = select %is_less, %difference, %zs
          %too_large: i32x8 = mul %chosen, %x
          return %too_large
        }";
    check_pass(narrow_lanes::PASS, "bytes", text);
}

#[test]
fn atomics_on_one_address_are_combined() {
    check_vectorised(
        "atomics",
        "%x: i32 = load.4 %here
         %unused: i32 = atomic.smax.relaxed %out, %x
         %counter: ptr.global = ptr_add %out, 4:i64
         %ticket: i32 = atomic.add.relaxed %counter, 1
         store.4 %here, %ticket
         return",
    );
}

#[test]
fn the_report_names_widths_obstacles_and_lines() {
    let body = "%index: i32 = load.4 %here !0:2:1
        %wide: i64 = zext %index
        %at: ptr.global = ptr_add %in, %wide
        %kept: i8 = load.1 %at !0:3:1
        barrier.work_group !0:4:1
        store.1 %there, %kept !0:5:1
        return";
    let passes = [&[expand_queries::PASS], table::SHAPE, &TO_LOOPS].concat();
    let module = run_passes(&passes, &sized(8, 4), &kernel("file \"k.cl\"", body));
    assert_snapshot("report", &module.kernels[0].remarks.join("\n"));
}

const COPY: &str = "%x: i32 = load.4 %here\nstore.4 %there, %x\nreturn";
const TO_LOOPS: [Pass; 3] = [split_barriers::PASS, vectorise::PASS, item_loops::PASS];

#[test]
fn a_row_ends_in_narrower_packets() {
    check(&TO_LOOPS, &sized(22, 8), "uneven_row", &kernel("", COPY));
    let any_size = Context { width: Some(4), ..context() };
    check(&TO_LOOPS, &any_size, "any_size", &kernel("", COPY));
}

#[track_caller]
fn check_after_loops(pass: Pass, case: &str, text: &str) {
    check(&[&TO_LOOPS[..], &[simplify_cfg::PASS, pass]].concat(), &sized(2, 1), case, text);
}

#[test]
fn a_local_atomic_becomes_plain() {
    let body = "store.4 @tile, 0:i32
        barrier.work_group
        %old: i32 = atomic.add.seq_cst @tile, %id
        %total: i32 = atomic.add.seq_cst %out, %old
        return";
    check_after_loops(lower_local_atomics::PASS, "add", &kernel(TILE, body));
}

#[test]
fn a_large_array_leaves_the_stack() {
    let body = PRIVATE_ARRAY.replace("BETWEEN", "").replace("size 8", "size 100000");
    check_after_loops(move_large_slots::PASS, "array", &kernel("", &body));
}

#[test]
fn the_entry_loops_over_groups() {
    check_after_loops(wrap_entry::PASS, "copy", &kernel("", COPY));
}

#[test]
fn the_bytes_of_a_word_are_extended_where_they_lie() {
    check_vectorised(
        "bytes",
        "%bytes: i8x4 = load.4 %here
         %unsigned: i32x4 = zext %bytes
         %signed: i32x4 = sext %bytes
         %products: i32x4 = mul %unsigned, %signed
         %high: i32x4 = lshr %products, 8
         %narrow: i8x4 = trunc %high
         store.4 %there, %narrow
         return",
    );
}

#[test]
fn scattered_pointers_share_one_offset() {
    check_vectorised(
        "moving_pointers",
        "%row: i32 = load.4 %here
         %wide: i64 = zext %row
         %bytes: i64 = shl %wide, 6
         %first: ptr.global = ptr_add %in, %bytes
         jump again
       again:
         %at: ptr.global = phi start: %first, again: %next
         %left: i32 = phi start: %n, again: %fewer
         %x: i32 = load.4 %at
         store.4 %there, %x
         %next: ptr.global = ptr_add %at, 4:i64
         %fewer: i32 = add %left, -1
         %more: bool = icmp.sgt %fewer, 0:i32
         branch %more, again, done
       done:
         return",
    );
}

#[test]
fn a_sub_group_becomes_one_packet() {
    let body = "%x: i32 = load.4 %here
        %lane: i64 = query.sub_group_local_id.0
        %own: i32 = trunc %lane
        %partner: i32 = xor %own, 1
        %y: i32 = group_exchange.sub_group.read %x, %partner
        barrier.sub_group
        store.4 %there, %y
        return";
    let passes =
        [&[expand_queries::PASS, remove_dead_code::PASS], table::SHAPE, &[pack_sub_groups::PASS]];
    check_passes(&passes.concat(), &sized(16, 8), "shuffle", &kernel("", body));
}

#[test]
fn a_sub_group_that_may_spin_keeps_its_barriers() {
    let body = "jump wait
        wait:
          %held: i32 = atomic.exchange.acquire %there, 0:i32
          %again: bool = icmp.ne %held, 0:i32
          branch %again, wait, done
        done:
          %sum: i32 = group_combine.sub_group.reduce.add %id
          store.4 %there, %sum
          return";
    let module =
        run_passes(&[table::SHAPE, table::GROUP].concat(), &sized(16, 8), &kernel("", body));
    assert!(
        module.kernels[0].remarks[0]
            .contains("through memory, as in a region it loops on an atomic")
    );
}

#[test]
fn lanes_that_share_elements_load_them_once_if_the_guess_holds() {
    let body = "%shift: i64 = zext %n
        %moved: i64 = add %global_id, %shift
        %half: i64 = lshr %moved, 1
        %bytes: i64 = shl %half, 2
        %from: ptr.global = ptr_add %in, %bytes
        %x: i32 = load.4 %from
        store.4 %there, %x
        return";
    check_vectorised("pattern", body);
}

#[test]
fn three_bytes_from_anywhere_are_gathered_as_a_word() {
    let body = "%index: i8 = load.1 %here
        %bytes: i64 = zext %index
        %from: ptr.global = ptr_add %in, %bytes
        %pixel: i8x3 = load.1 %from
        store.1 %there, %pixel
        return";
    check_vectorised("triples", body);
}

/// What the report says of a kernel's one region, at the width that it chooses for itself.
fn choice(body: &str) -> String {
    let passes = [table::SHAPE, &[split_barriers::PASS, vectorise::PASS]].concat();
    let context = Context { width: None, ..sized(16, 1) };
    run_passes(&passes, &context, &kernel("", body)).kernels[0].remarks[0].clone()
}

#[test]
fn a_loop_that_only_counts_waits_for_no_atomic() {
    let with_step = |step: &str| {
        choice(&format!(
            "atomic.store.relaxed %there, 1:i32
            jump again
            again:
              %i: i32 = phi start: 0, again: %next
              %old: i32 = atomic.add.relaxed %there, 1
              %ticket: i32 = atomic.or.relaxed %there, %old
              %next: i32 = add %i, {step}
              %more: bool = icmp.slt %next, %n
              branch %more, again, done
            done:
              return"
        ))
    };
    assert!(!with_step("1").contains("may be waiting"));
    assert!(with_step("%ticket").contains("may be waiting"));
}

#[test]
fn vectors_that_would_only_be_transposed_and_back_stay_whole() {
    let with_type = |ty: &str, shift: u32| {
        choice(&format!(
            "%place: i64 = shl %global_id, {shift}
            %at: ptr.global = ptr_add %out, %place
            %x: {ty} = load.4 %at
            %y: {ty} = fmul %x, %x
            store.4 %at, %y
            return"
        ))
    };
    assert!(with_type("f32", 2).contains("16 work-items at a time"));
    assert!(with_type("f32x8", 5).contains("vectors would be slower"));
}
