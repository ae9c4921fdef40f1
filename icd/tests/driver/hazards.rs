//! What once took the host down, or misjudged the machine. Each has a process of its own.

#![cfg(target_os = "linux")]

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use crate::support::*;

/// Runs `child` in a fork, and gives a function that waits for it and says whether it succeeded.
fn fork(child: impl FnOnce()) -> impl FnOnce() -> bool {
    // SAFETY: the child uses only the driver, and never returns to the harness.
    let id = unsafe { libc::fork() };
    if id == 0 {
        // SAFETY: this turns a hang into a failure.
        unsafe { libc::alarm(60) };
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(child));
        // SAFETY: as above.
        unsafe { libc::_exit(outcome.is_err().into()) };
    }
    move || {
        let mut status = -1;
        // SAFETY: it writes only to `status`.
        unsafe { libc::waitpid(id, &mut status, 0) };
        status == 0
    }
}

#[test]
fn a_child_prints_though_its_parent_was_printing_as_it_forked() {
    if in_own_process(&[]).is_some() {
        return;
    }
    let session = Session::new();
    let (kernel, mut ends) = (session.kernel(c"greet"), [0; 2]);
    set(kernel, 0, 1);
    // SAFETY: these only move descriptors. The output goes to a pipe that nobody reads yet.
    let (saved, sink) = unsafe {
        libc::pipe(ends.as_mut_ptr());
        let saved = libc::dup(1);
        libc::dup2(ends[1], 1);
        (saved, libc::open(c"/dev/null".as_ptr(), libc::O_WRONLY))
    };
    assert_eq!(session.launch(kernel, &[1 << 15], &[]), CL_SUCCESS);
    ok!(clFlush(session.queue));
    eventually(|| {
        let mut poll = libc::pollfd { fd: ends[1], events: libc::POLLOUT, revents: 0 };
        // SAFETY: it writes only to `poll`. Once the pipe is full, the kernel is stuck in a write.
        unsafe { libc::poll(&mut poll, 1, 0) == 0 }
    });
    let child = fork(|| {
        // SAFETY: as above.
        unsafe { libc::dup2(sink, 1) };
        let session = session.with_another_queue(0);
        assert_eq!(session.launch(kernel, &[1], &[]), CL_SUCCESS);
        ok!(clFinish(session.queue));
    });
    let succeeded = child();
    // SAFETY: as above. The writes that are stuck fail once the pipe has no reader.
    unsafe { (libc::dup2(sink, 1), libc::close(ends[0])) };
    ok!(clFinish(session.queue));
    // SAFETY: as above.
    unsafe { libc::dup2(saved, 1) };
    assert!(succeeded);
}

/// Compiles a kernel, and runs it on all threads.
extern "C" fn launch_for_the_first_time() {
    let session = Session::new();
    let kernel = session.kernel(c"scale");
    set(kernel, 1, 3);
    assert!(session.run(kernel, &vec![2; 1 << 20], &[1 << 20], &[]).iter().all(|&n| n == 6));
    // SAFETY: it reads nine bytes.
    unsafe { libc::write(1, pointer(b"launched\n"), 9) };
}

#[test]
fn kernels_run_as_a_thread_or_the_process_exits() {
    if let Some(output) = in_own_process(&[]) {
        return assert_eq!(String::from_utf8_lossy(&output.stdout).matches("launched").count(), 4);
    }
    static KEY: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    static IS_LAST_ROUND: AtomicBool = AtomicBool::new(false);
    /// It comes again in a later round of destructors, when Rust's own have all run.
    extern "C" fn destructor(value: *mut c_void) {
        if IS_LAST_ROUND.swap(true, Ordering::Relaxed) {
            return launch_for_the_first_time();
        }
        // SAFETY: the key is valid.
        unsafe { libc::pthread_setspecific(KEY.load(Ordering::Relaxed).addr() as _, value) };
    }
    let thread = std::thread::spawn(|| {
        launch_for_the_first_time();
        let mut key = 0;
        // SAFETY: the destructor does not follow its value.
        unsafe {
            libc::pthread_key_create(&mut key, Some(destructor));
            libc::pthread_setspecific(key, std::ptr::dangling());
        }
        KEY.store(std::ptr::without_provenance_mut(key as usize), Ordering::Relaxed);
    });
    thread.join().unwrap();
    // A child exits from the thread that has used the driver, as a C program's main thread does.
    assert!(fork(|| {
        launch_for_the_first_time();
        // SAFETY: the handler is a plain function.
        unsafe {
            libc::atexit(launch_for_the_first_time);
            libc::exit(0)
        }
    })());
}

fn on_a_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_long_chain_of_callbacks_needs_little_stack() {
    extern "C" fn complete_next(_: Handle, _: cl_int, next: Handle) {
        ok!(clSetUserEventStatus(next, CL_COMPLETE));
    }
    extern "C" fn release_next(_: Handle, next: Handle) {
        ok!(clReleaseMemObject(next));
    }
    on_a_small_stack(|| {
        let session = Session::new();
        let events: Vec<_> = (0..20_000).map(|_| session.user_event()).collect();
        let buffers: Vec<_> = (0..20_000).map(|_| session.buffer(&[0])).collect();
        for at in 1..events.len() {
            ok!(clSetEventCallback(events[at - 1], CL_COMPLETE, Some(complete_next), events[at]));
            ok!(clSetMemObjectDestructorCallback(buffers[at - 1], Some(release_next), buffers[at]));
        }
        ok!(clSetUserEventStatus(events[0], CL_COMPLETE));
        assert_eq!(status(events[19_999]), CL_COMPLETE);
        ok!(clReleaseMemObject(buffers[0]));
        assert_eq!(cl!(clRetainMemObject(buffers[19_999])), CL_INVALID_MEM_OBJECT);
    });
}

#[test]
fn a_long_chain_of_views_needs_little_stack() {
    on_a_small_stack(|| {
        let context = Session::new().context;
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNORM_INT8,
        };
        let image_over = |buffer| {
            // SAFETY: all its fields may be zero.
            let mut description: cl_image_desc = unsafe { std::mem::zeroed() };
            (description.image_width, description.image_height) = (1, 1);
            (description.image_type, description.buffer) = (CL_MEM_OBJECT_IMAGE2D, buffer);
            make!(clCreateImage(context, 0, &format, &description, null_mut())).unwrap()
        };
        let first = image_over(null_mut());
        let last = (0..20_000).fold(first, |parent, _| {
            let view = image_over(parent);
            ok!(clReleaseMemObject(parent));
            view
        });
        ok!(clReleaseMemObject(last));
        assert_eq!(cl!(clRetainMemObject(first)), CL_INVALID_MEM_OBJECT);
    });
}

#[test]
fn a_released_handle_does_not_name_the_next_object() {
    let session = Session::new();
    for _ in 0..20 {
        let old = session.buffer(&[1]);
        ok!(clReleaseMemObject(old));
        let next = session.buffer(&[2]);
        assert_eq!(cl!(clReleaseMemObject(old)), CL_INVALID_MEM_OBJECT);
        assert_eq!(session.read::<i32>(next), [2]);
    }
}

fn limit_address_space(bytes: usize) {
    let limit = libc::rlimit { rlim_cur: bytes as u64, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it reads only `limit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
}

#[test]
fn a_lack_of_memory_is_an_error_and_passes() {
    // With one arena, the C library cannot fall back on address space that it took earlier.
    if in_own_process(&[("MALLOC_ARENA_MAX", "1")]).is_some() {
        return;
    }
    let session = Session::new();
    let (kernel, buffer) = (session.kernel(c"scale"), session.buffer(&[1; 64]));
    set(kernel, 0, buffer);
    set(kernel, 1, 5);
    let mut events = Vec::with_capacity(1 << 20);
    limit_address_space(memory_in_use(0) + (1 << 20));
    assert_eq!(session.launch(kernel, &[64], &[]), CL_OUT_OF_RESOURCES);
    let refusal = loop {
        match make!(clCreateUserEvent(session.context)) {
            Ok(event) => events.push(event),
            Err(code) => break code,
        }
    };
    assert_eq!(refusal, CL_OUT_OF_HOST_MEMORY);
    events.into_iter().for_each(|event| ok!(clReleaseEvent(event)));

    limit_address_space(1 << 40);
    assert_eq!(session.launch(kernel, &[64], &[]), CL_SUCCESS);
    assert_eq!(session.read::<i32>(buffer), [5; 64]);
}

#[test]
fn a_short_source_that_expands_past_the_memory_fails_to_build() {
    if in_own_process(&[("MALLOC_ARENA_MAX", "1")]).is_some() {
        return;
    }
    let mut text = c"#define TEN(x) x x x x x x x x x x
        kernel void k(global int *a) { TEN(TEN(TEN(TEN(TEN(a[0] += a[1];))))) }"
        .as_ptr();
    let context = Session::new().context;
    let program = make!(clCreateProgramWithSource(context, 1, &mut text, null())).unwrap();
    limit_address_space(memory_in_use(0) + (40 << 20));
    assert_eq!(build(program, c""), CL_BUILD_PROGRAM_FAILURE);
    assert!(log(program).contains("not enough memory"), "{}", log(program));
}

#[test]
fn the_device_has_no_more_memory_than_the_process_may() {
    if in_own_process(&[]).is_some() {
        return;
    }
    let limit = memory_in_use(0) + (256 << 20);
    limit_address_space(limit);
    let [all, largest]: [usize; 2] = [CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_MAX_MEM_ALLOC_SIZE]
        .map(|name| ask!(clGetDeviceInfo(device(), name)).value());
    assert!(all < limit && largest == all / 2, "{all} and {largest} of {limit}");
}

#[test]
fn workers_may_use_every_cpu_of_the_process_whichever_thread_starts_them() {
    if in_own_process(&[("SPIRLIFT_THREADS", "2")]).is_some() {
        return;
    }
    let all = allowed_cpus(&std::fs::read_to_string("/proc/self/status").unwrap());
    // SAFETY: the set is plain data. The harness's main thread keeps all its CPUs.
    unsafe {
        let mut one: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut one);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&one), &one), 0);
    }
    launch_for_the_first_time();
    let session = Session::new();
    let event = session.fill_after(session.buffer(&[0]), 1, &[]);
    eventually(|| status(event) == CL_COMPLETE);
    for name in ["spirlift", "spirlift-queue"] {
        eventually(|| {
            !affinities(name).is_empty() && affinities(name).iter().all(|own| *own == all)
        });
    }
}

#[test]
fn an_absurd_number_of_threads_is_cut_down() {
    if let Some(output) = in_own_process(&[("SPIRLIFT_THREADS", "100000")]) {
        return assert!(String::from_utf8_lossy(&output.stderr).contains("too many for the CPUs"));
    }
    let units: u32 = ask!(clGetDeviceInfo(device(), CL_DEVICE_MAX_COMPUTE_UNITS)).value();
    let cpus = std::thread::available_parallelism().unwrap().get();
    assert_eq!(units as usize, (4 * cpus).clamp(16, 1024));
    launch_for_the_first_time();
}

#[test]
fn dumps_make_their_folder_and_keep_each_others_files() {
    let top = format!("{}/dumps-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let folder = format!("{top}/not/there");
    if in_own_process(&[("SPIRLIFT_DUMP", &folder)]).is_some() {
        let files = std::fs::read_dir(folder).unwrap();
        let mut names: Vec<_> = files.map(|file| file.unwrap().file_name()).collect();
        names.sort();
        std::fs::remove_dir_all(top).unwrap();
        let stems = ["reverse_entry-2", "reverse_entry"];
        let expected = stems.map(|stem| ["ir", "s", "txt"].map(|end| format!("{stem}.{end}")));
        return assert!(
            names.iter().eq(expected.iter().flatten().map(String::as_str)),
            "{names:?}"
        );
    }
    for local in [2, 4, 2] {
        let session = Session::new();
        let kernel = session.kernel(c"reverse");
        ok!(clSetKernelArg(kernel, 1, 16, null()));
        assert_eq!(session.run(kernel, &[1, 2, 3, 4], &[4], &[local])[local - 1], 1);
    }
}

#[test]
fn a_dump_that_cannot_be_written_does_not_fail_the_launch() {
    if let Some(output) = in_own_process(&[("SPIRLIFT_DUMP", "/dev/null/dump")]) {
        return assert!(String::from_utf8_lossy(&output.stderr).contains("SPIRLIFT_DUMP: cannot"));
    }
    launch_for_the_first_time();
}
