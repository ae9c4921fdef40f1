//! Memory stays flat while objects of one kind are made, used and released again and again.

use crate::command_buffers::{Commands, MUTABLE, argument, config};
use crate::sub_devices::{FOUR_UNITS, split};
use crate::support::*;

/// More than the 32,768 released handles that each kind of object keeps back.
const WARMING_CYCLES: usize = 40_000;
const CYCLES: usize = 100_000;

/// A leak of the smallest allocation in each cycle would be several times this.
const MOST_GROWTH: usize = 512 << 10;

/// Runs the cycle that `prepare` gives, in a process of its own.
fn stays_flat<F: FnMut()>(prepare: impl FnOnce(Session) -> F) {
    if let Some(output) = in_own_process(FOUR_UNITS) {
        return print!("{}", String::from_utf8_lossy(&output.stdout));
    }
    let mut cycle = prepare(Session::new());
    let [before, after] = [WARMING_CYCLES, CYCLES].map(|cycles| {
        (0..cycles).for_each(|_| cycle());
        memory_in_use(1)
    });
    println!("resident bytes: {before} before {CYCLES} cycles, and {after} after them");
    assert!(after < before + MOST_GROWTH);
}

#[test]
fn unified_memory() {
    stays_flat(|Session { context, queue }| {
        move || {
            let host = make!(clHostMemAllocINTEL(context, null(), 64, 0)).unwrap();
            let own = make!(clDeviceMemAllocINTEL(context, device(), null(), 64, 0)).unwrap();
            let shared = make!(clSharedMemAllocINTEL(context, device(), null(), 64, 0)).unwrap();
            ok!(clEnqueueMemcpyINTEL(queue, CL_FALSE, own, host, 64, 0, null(), null_mut()));
            ok!(clMemBlockingFreeINTEL(context, own));
            ok!(clMemFreeINTEL(context, host));
            ok!(clMemFreeINTEL(context, shared));
        }
    });
}

#[test]
fn buffers_with_addresses() {
    stays_flat(|Session { context, .. }| {
        let properties = [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0];
        move || {
            let properties = properties.as_ptr();
            let buffer = make!(clCreateBufferWithProperties(context, properties, 0, 8, null_mut()));
            ok!(clReleaseMemObject(buffer.unwrap()));
        }
    });
}

#[test]
fn command_buffers_with_their_updates_and_replays() {
    stays_flat(|session| {
        let (kernel, data) = (session.kernel(c"scale"), session.buffer(&[1]));
        set(kernel, 0, data);
        set(kernel, 1, 0);
        move || {
            let commands = Commands::new(session, MUTABLE);
            let launch = commands.launch(kernel, 1, &[]).unwrap();
            ok!(clFinalizeCommandBufferKHR(commands.handle));
            assert_eq!(commands.update(&[config(launch, &[argument(1, &1)])]), CL_SUCCESS);
            assert_eq!(commands.replay(&[]), CL_SUCCESS);
            ok!(clReleaseCommandBufferKHR(commands.handle));
            ok!(clFinish(session.queue));
        }
    });
}

#[test]
fn sub_devices_with_their_contexts_and_queues() {
    stays_flat(|_| {
        || {
            let parts = split(device(), &[CL_DEVICE_PARTITION_EQUALLY, 2, 0]).unwrap();
            let context = make!(clCreateContext(null(), 1, &parts[0], None, null_mut())).unwrap();
            let queue = make!(clCreateCommandQueue(context, parts[0], 0)).unwrap();
            ok!(clReleaseCommandQueue(queue));
            ok!(clReleaseContext(context));
            parts.into_iter().for_each(|part| ok!(clReleaseDevice(part)));
        }
    });
}
