//! Pipes, from one work-item and from many threads at once.

mod common;

use common::command::Folder;
use common::direct::Direct;
use common::{MODES, Mode, elements};
use spirlift::{Arg, NdRange, Options, Pipe, Program};

const VARIANTS: [&str; 2] = ["clang15-O0", "clang15-O2"];

#[test]
fn a_million_packets_pass_through_a_small_pipe_once_each() {
    let (items, each) = (64, 15_625u32);
    // Each side has a thread of its own, so neither can keep the other from running.
    let program =
        Program::link(&[&common::fixture("pipes/packets.clang15-O2")], &Options::new().threads(1));
    let program = Direct { mode: Mode::Default, program: program.unwrap() };
    let (pipe, mut seen) = (Pipe::new(4, 50_000).unwrap(), vec![0u32; 1_000_000]);
    let address = seen.as_mut_ptr().expose_provenance();
    std::thread::scope(|threads| {
        for half in 0..2 {
            let (program, pipe) = (&program, &pipe);
            let range = move || NdRange::new(&[items / 2]).with_offset(&[half * items / 2]);
            threads.spawn(move || {
                program
                    .try_run("produce", &range(), &mut [Arg::pipe(pipe), Arg::value(each)])
                    .unwrap()
            });
            threads.spawn(move || {
                let seen = Arg::pointer(std::ptr::with_exposed_provenance_mut(address), None);
                program
                    .try_run("consume", &range(), &mut [Arg::pipe(pipe), Arg::value(each), seen])
                    .unwrap();
            });
        }
    });
    assert_eq!(seen.iter().position(|&count| count != 1), None);
    assert_eq!(pipe.read(), None);
}

#[test]
fn reservations_and_full_or_empty_pipes_give_the_specified_results() {
    for program in Direct::all("pipes/packets", &VARIANTS) {
        let (from, to, mut log) = (Pipe::new(16, 4).unwrap(), Pipe::new(16, 2).unwrap(), [7; 9]);
        // The three packets that stay wrap around the end of the ring.
        for n in 0..5 {
            assert!(from.write(bytemuck::bytes_of(&[n, 10 * n, 100 * n, 0])));
            if n < 2 {
                from.read().unwrap();
            }
        }
        program.run("forward", 1, &mut [Arg::pipe(&from), Arg::pipe(&to), Arg::buffer(&mut log)]);
        assert_eq!(log, [3, 2, 0, 0, 0, 0, -1, -1, -1], "{:?}", program.mode);
        let packets: Vec<_> =
            std::iter::from_fn(|| to.read()).map(|bytes| elements::<i32>(&bytes[..12])).collect();
        assert_eq!(packets, [[4, 40, 400], [3, 30, 300]]);
    }
}

#[test]
fn the_packets_of_a_group_stay_together_and_in_order() {
    for program in Direct::all("pipes/packets", &VARIANTS) {
        // The pipe has room for three of the four groups.
        let (pipe, mut packets) = (Pipe::new(4, 60).unwrap(), [u32::MAX; 64]);
        let range = NdRange::new(&[64]).with_local(&[16]);
        program.try_run("write_by_group", &range, &mut [Arg::pipe(&pipe)]).unwrap();
        program
            .try_run(
                "read_by_sub_group",
                &range,
                &mut [Arg::pipe(&pipe), Arg::buffer(&mut packets)],
            )
            .unwrap();
        let mut runs: Vec<_> = packets.chunks(8).filter(|run| run[0] != u32::MAX).collect();
        runs.sort_unstable();
        runs.dedup();
        assert_eq!(runs.len(), 6, "{:?}: {packets:?}", program.mode);
        assert!(
            runs.iter().all(|run| run.iter().copied().eq(run[0] / 8 * 8..run[0] + 8)),
            "{packets:?}"
        );
    }
}

#[test]
fn program_scope_storage_lasts_from_kernel_to_kernel() {
    for program in MODES.map(|mode| Direct::new("pipes/storage", mode)) {
        let call = |kernel, value: i32| {
            let (mut value, mut status) = ([value], [7]);
            program.run(kernel, 1, &mut [Arg::buffer(&mut value), Arg::buffer(&mut status)]);
            (value[0], status[0])
        };
        assert_eq!([10, 20, 30].map(|value| call("put", value).1), [0, 0, -1]);
        assert_eq!([0; 3].map(|value| call("take", value)), [(10, 0), (20, 0), (0, -1)]);
    }
}

#[test]
fn the_command_runs_and_checks_pipes_but_builds_no_object() {
    let folder = Folder::with(&["pipes/packets.clang15-O0"]);
    let words = "packets.spv --kernel forward --global 1 pipe:i32:4x4:i32:1,1,1,0,2,2,2,0,3,3,3,0 pipe:i32:2x4 zeros:i32:9";
    assert_eq!(
        folder.run(&format!("spirlift run {words} --print 2")),
        "arg2: 3 2 0 0 0 0 -1 -1 -1\n"
    );
    assert_eq!(folder.run(&format!("spirlift check {words}")), "no mistakes found\n");
    let words = "packets.spv --kernel write_by_group --global 4 --local 4 pipe:u32:6:u32:9";
    assert_eq!(folder.run(&format!("spirlift run {words}")), "arg0: 9 0 1 2 3\n");
    let words = "packets.spv --kernel produce --global 8 --local 2 pipe:u32:16 2";
    assert_eq!(folder.run(&format!("spirlift check {words}")), "no mistakes found\n");

    assert!(folder.run("spirlift inspect packets.spv").contains("0: write_only pipe"));
    assert!(folder.errors("spirlift build packets.spv", 1).contains("kernel produce uses pipes"));
}
