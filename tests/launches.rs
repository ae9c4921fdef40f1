//! The runtime: ranges, arguments, threads, and what a launch leaves alone.

#![expect(unsafe_code, reason = "calls native code")]

mod common;

use common::{Everywhere, MODES, Mode, buffer, fixture, local, value, zeros};
use spirlift::{Arg, ErrorKind, Kernel, NdRange, Options, Program, Source, SourceOptions};

const FIXTURE: &str = "runtime/launches.O0";

fn kernel(name: &str, threads: usize) -> Kernel {
    Program::link(&[&fixture(FIXTURE)], &Options::new().threads(threads))
        .unwrap()
        .kernel(name)
        .unwrap()
}

/// The ids of a range's work-items, x fastest, without the offset.
fn ids([x, y, z]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..x * y * z).map(move |at| [at % x, at / x % y, at / (x * y)])
}

/// Reverses each group of some numbers, and says whether they came out right.
fn reverses(kernel: &Kernel, groups: usize, group: usize) -> bool {
    let mut data: Vec<i32> = (0..(groups * group) as i32).collect();
    let expected: Vec<i32> =
        data.chunks(group).flat_map(|group| group.iter().rev().copied()).collect();
    let range = NdRange::new(&[data.len()]).with_local(&[group]);
    // SAFETY: there is an element for each work-item, and a tile element for each one of a group.
    let outcome =
        unsafe { kernel.launch(&range, &mut [Arg::buffer(&mut data), Arg::local(4 * group)]) };
    outcome.is_ok() && data == expected
}

#[test]
fn a_kernel_cannot_tell_which_axis_packets_lie_along() {
    let program = Everywhere::new(FIXTURE);
    for (global, group) in [([5, 48], [5, 16]), ([32, 21], [16, 7]), ([40, 3], [8, 3])] {
        let range = NdRange::new(&global).with_local(&group).with_offset(&[7, 20]);
        let expected: Vec<u32> = ids([global[1], global[0], 1])
            .map(|[y, x, _]| (x + 7 + 1000 * (y + 20) + 1_000_000 * global[0]) as u32)
            .collect();
        let outcome = program.run("columns", &range, &[zeros::<u32>(expected.len())]);
        assert_eq!(outcome.buffer::<u32>(0), expected);
    }
}

#[test]
fn every_work_item_runs_once_in_its_place() {
    let program = Everywhere::new(FIXTURE);
    let ranges =
        [([40, 1, 1], [8, 1, 1], 1), ([37, 5, 1], [19, 2, 1], 2), ([9, 4, 5], [4, 3, 2], 3)];
    for (global, group, dimensions) in ranges {
        let offset = [7, 20, 300].map(|offset| offset as usize);
        let range = NdRange::new(&global[..dimensions])
            .with_local(&group[..dimensions])
            .with_offset(&offset[..dimensions]);
        let global_id =
            |id: [usize; 3], d: usize| id[d] + if d < dimensions { offset[d] } else { 0 };
        let place = |id: [usize; 3]| {
            [0, 1, 2].map(|d| {
                (global_id(id, d) + id[d] % group[d] * 1000 + id[d] / group[d] * 1_000_000) as u32
            })
        };
        let places: Vec<_> = ids(global).flat_map(place).collect();
        assert_eq!(
            program.run("places", &range, &[zeros::<u32>(places.len())]).buffer::<u32>(0),
            places
        );

        let visit =
            |id| (global_id(id, 0) + 1000 * global_id(id, 1) + 1_000_000 * global_id(id, 2)) as u32;
        let visits: Vec<_> = ids(global).map(visit).collect();
        for range in [range, NdRange::new(&global[..dimensions]).with_offset(&offset[..dimensions])]
        {
            assert_eq!(
                program.run("visits", &range, &[zeros::<u32>(visits.len())]).buffer::<u32>(0),
                visits
            );
        }
    }
}

#[test]
fn ids_past_two_to_the_32_are_right() {
    let range = NdRange::new(&[40]).with_offset(&[(1 << 32) - 20]);
    let visits =
        Everywhere::new(FIXTURE).run("visits", &range, &[zeros::<u32>(40)]).buffer::<u32>(0);
    assert_eq!(visits, (-20..20).map(|id: i32| id as u32).collect::<Vec<_>>());
}

#[test]
fn signed_ids_that_wrap_within_a_packet_are_right() {
    let text = "kernel void k(global int *out) {
        int i = get_global_id(0);
        if (i < 0) out[i - INT_MIN + 21] = i; else out[i - (INT_MAX - 20)] = i;
    }";
    let compiled = Source::from_text(text).compile(&SourceOptions::default()).unwrap();
    let range = NdRange::new(&[64]).with_offset(&[(1 << 31) - 21]);
    let expected: Vec<i32> = (-20..44).map(|step| i32::MAX.wrapping_add(step)).collect();
    for mode in MODES {
        let outcome = mode.run(&mode.program(compiled.spirv()), "k", &range, &[zeros::<i32>(64)]);
        assert_eq!(outcome.unwrap().buffer::<i32>(0), expected, "{mode:?}");
    }
}

#[test]
fn a_chosen_local_size_divides_the_range_or_is_the_required_one() {
    let program = Everywhere::new(FIXTURE);
    for items in [1, 13, 96, 1000, 1031] {
        let sizes = program
            .run("local_sizes", &NdRange::new(&[items]), &[zeros::<u32>(items)])
            .buffer::<u32>(0);
        assert!(items % sizes[0] as usize == 0 && sizes.iter().all(|&size| size == sizes[0]));
    }
    let sizes = program.run("in_sixes", &NdRange::new(&[8]), &[zeros::<u32>(8)]).buffer::<u32>(0);
    assert_eq!(sizes, [6, 6, 6, 6, 6, 6, 2, 2]);
}

#[test]
fn more_local_sizes_than_there_are_variants_all_work() {
    let kernel = kernel("reverse", 2);
    assert!((1..=12).chain([4096]).all(|group| reverses(&kernel, 3, group)));
}

#[test]
fn several_threads_launch_at_once() {
    let kernel = kernel("reverse", 3);
    std::thread::scope(|scope| {
        for group in [16, 16, 33, 64] {
            let kernel = &kernel;
            scope.spawn(move || {
                assert!((1..40).all(|round| reverses(kernel, round * round, group)))
            });
        }
    });
}

#[test]
fn kernels_share_the_variables_of_their_program_only() {
    for mode in [Mode::Interpreted, Mode::Default] {
        let [program, other] = [(); 2].map(|()| mode.program(&fixture(FIXTURE)));
        let one = NdRange::new(&[1]);
        for amount in [20, 3] {
            mode.run(&program, "deposit", &one, &[value(amount)]).unwrap();
        }
        let balance = |program| {
            mode.run(program, "balance", &one, &[zeros::<i32>(1)]).unwrap().buffer::<i32>(0)
        };
        assert_eq!([balance(&program), balance(&other)], [[123], [100]]);
    }
}

#[test]
fn a_small_stack_is_enough_to_compile_and_run_a_large_private_array() {
    let run = || {
        let program = Mode::Default.program(&fixture(FIXTURE));
        Mode::Default.run(
            &program,
            "large_private",
            &NdRange::new(&[40]),
            &[zeros::<u32>(40), value(1000)],
        )
    };
    let outcome =
        std::thread::Builder::new().stack_size(64 << 10).spawn(run).unwrap().join().unwrap();
    assert_eq!(outcome.unwrap().buffer::<u32>(0), (0..40).map(|id| 1001 * id).collect::<Vec<_>>());
}

#[test]
fn a_launch_that_does_not_fit_is_refused_with_its_cause() {
    let program = Program::new(&fixture(FIXTURE)).unwrap();
    let (data, four) = (|| zeros::<i32>(4), || NdRange::new(&[4]));
    let refusals = [
        ("scale", four(), vec![data()], "takes 2 arguments, not 1"),
        ("scale", four(), vec![data(), value(1.0f64)], "argument 1 (factor) takes 4 bytes, not 8"),
        ("scale", four(), vec![value(0u64), value(1.0f32)], "takes a buffer, not a value"),
        ("reverse", four(), vec![data(), data()], "takes a size of local memory, not a buffer"),
        ("reverse", four(), vec![data(), local(0)], "at least one byte"),
        ("visits", NdRange::new(&[]), vec![data()], "1 to 3 dimensions"),
        ("visits", four().with_local(&[2, 1]), vec![data()], "the local size has 2 dimensions"),
        ("visits", four().with_local(&[0]), vec![data()], "is empty"),
        ("visits", four().with_local(&[4097]), vec![data()], "more than 4096"),
        ("visits", four().with_offset(&[usize::MAX]), vec![data()], "too many work-items"),
        (
            "in_sixes",
            four().with_local(&[4]),
            vec![data()],
            "not the 6,1,1 that the kernel requires",
        ),
        ("scales", four(), vec![], "no kernel is named \"scales\"; the program has places, visits"),
    ];
    for (name, range, inputs, cause) in refusals {
        for mode in [Mode::Interpreted, Mode::Default] {
            let error = mode.run(&program, name, &range, &inputs).unwrap_err();
            assert!(
                error.kind() == ErrorKind::Launch && error.to_string().contains(cause),
                "{error}"
            );
        }
    }
    let error = program
        .kernel("scale")
        .unwrap()
        .check(&four(), &[Arg::buffer(&mut [0f32; 4]), Arg::value(2)]);
    assert!(error.unwrap_err().to_string().contains("takes a float, not an integer"));
    let error =
        Mode::Default.run(&program, "reverse", &four(), &[data(), local(1 << 60)]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn an_empty_range_runs_nothing() {
    let outcome = Everywhere::new(FIXTURE).run(
        "scale",
        &NdRange::new(&[4, 0]),
        &[buffer(&[1f32]), value(2f32)],
    );
    assert_eq!(outcome.buffer::<f32>(0), [1.0]);
}

#[test]
fn the_interpreter_reports_what_would_make_a_native_launch_unsound() {
    let (kernel, range) = (kernel("scale", 1), NdRange::new(&[2]));
    let refusal =
        |data| kernel.interpret(&range, &mut [data, Arg::value(2f32)]).unwrap_err().kind();
    let (mut short, mut raw) = ([1f32], [1f32; 2]);
    assert_eq!(refusal(Arg::buffer(&mut short)), ErrorKind::Fault);
    assert_eq!(refusal(Arg::input(&[1f32; 2])), ErrorKind::Fault);
    assert_eq!(refusal(Arg::pointer(raw.as_mut_ptr().cast(), Some(8))), ErrorKind::Launch);
}

#[test]
fn a_slice_needs_only_the_alignment_of_its_elements() {
    let kernel = Program::new(&fixture("bench/tone_map.O2")).unwrap().kernel("tone_map").unwrap();
    let (pixels, mut mapped) = ([255u8; 257], [0u8; 257]);
    let args = &mut [Arg::input(&pixels[1..]), Arg::buffer(&mut mapped[1..]), Arg::value(1f32)];
    // SAFETY: both slices have four bytes for each work-item.
    unsafe { kernel.launch(&NdRange::new(&[64]), args).unwrap() };
    assert_eq!(mapped[1..], pixels[1..]);
}

#[test]
fn a_kernel_that_cannot_be_compiled_does_not_stop_the_others() {
    let [caller, library] = ["runtime/caller.O2", "runtime/library.O2"].map(fixture);
    let (one, data) = (NdRange::new(&[1]), [buffer(&[4])]);
    for mode in [Mode::Interpreted, Mode::Default] {
        let alone = Program::new(&caller).unwrap();
        assert!(alone.check().unwrap_err().to_string().contains("triple"));
        assert!(
            mode.run(&alone, "triples", &one, &data).unwrap_err().to_string().contains("triple")
        );
        assert_eq!(mode.run(&alone, "alone", &one, &data).unwrap().buffer::<i32>(0), [5]);
        let linked = Program::link(&[&caller, &library], &Options::new()).unwrap();
        assert_eq!(mode.run(&linked, "triples", &one, &data).unwrap().buffer::<i32>(0), [12]);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_callers_floating_point_mode_neither_matters_nor_changes() {
    const FLUSH_AND_TRUNCATE: u32 = 0xffc0;
    let exchange = |new: u32| {
        let mut old = 0u32;
        // SAFETY: this thread does no arithmetic of its own until the old mode is back.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new)
        };
        old
    };
    let kernel = kernel("scale", 2);
    let mut denormals = vec![3u32; 100_000];
    let standard = exchange(FLUSH_AND_TRUNCATE);
    // SAFETY: there is an element for each work-item.
    let outcome = unsafe {
        kernel.launch(
            &NdRange::new(&[denormals.len()]),
            &mut [Arg::buffer(&mut denormals), Arg::value(0.5f32)],
        )
    };
    assert_eq!(exchange(standard) & 0xffc0, FLUSH_AND_TRUNCATE);
    outcome.unwrap();
    assert!(denormals.iter().all(|&bits| bits == 2));
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_process_starts_its_own_threads_and_only_when_they_help() {
    let kernel = kernel("reverse", 3);
    assert!(reverses(&kernel, 10_000, 64));
    let threads = || std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count);
    // SAFETY: the child runs only compiled code and the allocator, and leaves by `_exit`.
    let status = unsafe {
        let child = libc::fork();
        if child == 0 {
            let alone = reverses(&kernel, 1, 64) && threads() == 1;
            let helped = reverses(&kernel, 100_000, 64) && threads() == 3;
            libc::_exit(i32::from(!alone) + 2 * i32::from(!helped));
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        status
    };
    assert_eq!(status, 0);
}

/// Each work-item adds the first `n` words of one buffer to its word of the other, and finds that
/// word by the number of its group and its place in it.
const ADD_WORDS: &str = include_str!("fixtures/runtime/sum_in_memory.ir");

fn add_words() -> Kernel {
    let module = spirlift::ir::parse(ADD_WORDS).unwrap();
    Program::from_ir(module, &Options::new()).unwrap().kernel("k").unwrap()
}

#[test]
fn code_for_one_launchs_integers_and_groups_serves_no_other() {
    let (kernel, words): (_, Vec<u32>) = (add_words(), (1..=100).collect());
    // There are more sizes than get code of their own.
    let sizes = [1, 2, 3, 1, 4, 6, 8, 9, 12, 16, 18, 24, 36, 2, 3];
    for (n, group) in [70u32, 70, 3, 41, 70, 9, 100, 3].into_iter().cycle().zip(sizes) {
        let mut totals = vec![0u32; 144];
        let range = NdRange::new(&[144]).with_local(&[group]).with_offset(&[5]);
        let args = &mut [Arg::input(&words), Arg::buffer(&mut totals), Arg::value(n)];
        // SAFETY: there is a total for each work-item, and there are `n` words.
        unsafe { kernel.launch(&range, args) }.unwrap();
        assert_eq!(totals, [n * (n + 1) / 2; 144], "{n} words in groups of {group}");
    }
}

#[test]
fn buffers_that_come_to_overlap_get_code_that_allows_it() {
    let kernel = add_words();
    for total in [90, 64, 63, 0, 17, 90] {
        let mut words: Vec<u32> = (1..=100).collect();
        let mut expected = words.clone();
        (0..64).for_each(|at| expected[total] += expected[at]);
        let start = words.as_mut_ptr();
        let pointer =
            |at: usize, count: usize| Arg::pointer(start.wrapping_add(at).cast(), Some(4 * count));
        let args = &mut [pointer(0, 64), pointer(total, 1), Arg::value(64)];
        // SAFETY: both pointers have their sizes within `words`, which nothing else is using.
        unsafe { kernel.launch(&NdRange::new(&[1]), args) }.unwrap();
        assert_eq!(words, expected, "the total is word {total}");
    }
}

/// Each work-item applies an atomic with its id to the counter that its id picks.
fn counter(op: &str, ty: &str, threads: usize) -> Kernel {
    let operand = if ty == "i64" { "sub %id, 1000" } else { "sub %low, 1000" };
    let text = format!(
        "kernel \"k\" @k
        function @k(%counters: ptr.global, %other: ptr.global) {{
        start:
          %id: i64 = query.global_id.0
          %low: i32 = trunc %id
          %which: i64 = urem %id, 7
          %offset: i64 = mul %which, {}
          %at: ptr.global = ptr_add %counters, %offset
          %operand: {ty} = {operand}
          %old: {ty} = atomic.{op}.relaxed %at, %operand
          %also: i32 = atomic.add.relaxed %other, 1
          return
        }}",
        if ty == "i64" { 8 } else { 4 }
    );
    let module = spirlift::ir::parse(&text).unwrap();
    Program::from_ir(module, &Options::new().threads(threads)).unwrap().kernel("k").unwrap()
}

#[test]
fn counting_into_copies_gives_what_the_interpreter_does() {
    for op in ["add", "sub", "and", "or", "xor", "smin", "smax", "umin", "umax"] {
        for (ty, words, items, threads) in [("i32", 7, 3000, 3), ("i64", 14, 5, 1)] {
            let (kernel, range) = (counter(op, ty, threads), NdRange::new(&[items]));
            let start: Vec<u64> =
                (1..=7).map(|n| 0x9e37_79b9_7f4a_7c15u64.wrapping_mul(n)).collect();
            let [mut expected, mut found] = [(); 2].map(|()| (start.clone(), [5u32]));
            fn args((counters, other): &mut (Vec<u64>, [u32; 1]), words: usize) -> [Arg<'_>; 2] {
                let counters: &mut [u32] = bytemuck::cast_slice_mut(counters);
                [Arg::buffer(&mut counters[..words]), Arg::buffer(other)]
            }
            kernel.interpret(&range, &mut args(&mut expected, words)).unwrap();
            // SAFETY: there are seven counters and one more.
            unsafe { kernel.launch(&range, &mut args(&mut found, words)) }.unwrap();
            assert_eq!(found, expected, "{op} on {ty}");
        }
    }
}

#[test]
fn launches_that_count_into_one_buffer_at_once_lose_nothing() {
    use std::sync::atomic::AtomicU32;
    let (kernel, total) = (counter("or", "i32", 2), AtomicU32::new(0));
    let launch = || {
        let mut counters = [0u32; 7];
        let args = &mut [Arg::buffer(&mut counters), Arg::pointer(total.as_ptr().cast(), Some(4))];
        // SAFETY: there are seven counters, and the total gets only atomics.
        unsafe { kernel.launch(&NdRange::new(&[2000]), args) }.unwrap();
    };
    std::thread::scope(|scope| {
        (0..3).for_each(|_| _ = scope.spawn(|| (0..50).for_each(|_| launch())))
    });
    assert_eq!(total.into_inner(), 3 * 50 * 2000);
}
