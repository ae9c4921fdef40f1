//! Runs the groups of one launch: on the calling thread, and on helpers when that pays.

use std::ffi::c_void;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::chunks::Chunks;
use super::pace::{BRIEF, Pace};
use super::pool::{self, ThreadPool, Work};
use super::scratch::Scratch;
use super::tallies::{Copies, Tallies};
use crate::abi::RawRange;
use crate::error::Result;
use crate::runtime::float_mode::FloatMode;

/// A kernel's entry, as [`abi`](crate::abi) describes it.
pub(crate) type Entry =
    unsafe extern "C" fn(*const c_void, *const RawRange, u64, u64, *mut c_void, *const c_void);

/// Every thread is taken to have this much stack to spare. Finding out costs more than a launch.
const STACK_AT_HAND: usize = 16 << 10;

/// The stack that services and signal handlers get, on top of the kernel's.
const STACK_MARGIN: usize = 64 << 10;

/// Everything that a call of an entry takes, but for its groups and scratch.
#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) entry: Entry,
    /// The address of the block of arguments.
    pub(crate) arguments: usize,
    /// The address of the table of services.
    pub(crate) services: usize,
    /// If there are any, each thread makes its own block of arguments.
    pub(crate) tallies: Option<Arc<Tallies>>,
    pub(crate) range: RawRange,
    pub(crate) scratch_bytes: u64,
    pub(crate) stack_bytes: usize,
    pub(crate) float_mode: FloatMode,
}

/// Runs every group of the range, and returns when all are done.
///
/// # Safety
/// The call's entry must be sound to run with its arguments, range, scratch size and services.
#[expect(unsafe_code, reason = "calls native code")]
pub(crate) unsafe fn run(
    call: &Call,
    threads: usize,
    pool: Option<&ThreadPool>,
    pace: &Pace,
    circumstances: u64,
) -> Result<()> {
    let groups: u64 = call.range.num_groups().iter().product();
    let items: u64 = call.range.global_size.iter().product();
    Runner::with(call, |runner| {
        if let Some(pool) = pool {
            return delegate(runner, groups, pool);
        }
        if groups == 1 || threads == 1 {
            return runner.run(0..groups);
        }
        let mut first = 0;
        if pace.expects_brief(items, circumstances) {
            // The guess may be wrong, so try it on a sample.
            first = groups.div_ceil(8);
            let start = Instant::now();
            runner.run(0..first);
            if start.elapsed() < BRIEF / 2 {
                runner.run(first..groups);
                return pace.record(items, circumstances, start.elapsed());
            }
        }
        let (done, time) = share(runner, first..groups, threads);
        if done > 0 {
            pace.record(done * (items / groups), circumstances, time);
        }
    })
}

/// Runs groups with helpers. Gives how many this thread ran, and how long they took.
fn share(runner: &mut Runner<'_>, groups: Range<u64>, threads: usize) -> (u64, Duration) {
    let count = groups.end - groups.start;
    let threads = count.min(threads as u64) as usize;
    let job = Job::new(runner.call, groups, threads);
    let mut own = (0, Duration::ZERO);
    pool::share(None, job.clone(), threads - 1, |_| {
        let start = Instant::now();
        own = (job.work(runner, 0), start.elapsed());
    });
    // Helpers use the caller's buffers, so the launch must outlast every chunk that they claimed.
    job.wait_until(|| job.is_finished());
    own
}

/// Leaves all the groups to a pool's threads, since this one may be on another CPU. It steps in
/// only if they cannot be started, or get no memory.
fn delegate(runner: &mut Runner<'_>, groups: u64, pool: &ThreadPool) {
    let threads = groups.min(pool.threads() as u64) as usize;
    let job = Job::new(runner.call, 0..groups, threads);
    pool::share(Some(pool), job.clone(), threads, |has_helpers| {
        if has_helpers {
            job.wait_until(|| job.is_finished() || job.was_declined.load(Ordering::Relaxed));
        }
        job.work(runner, 0);
    });
    job.wait_until(|| job.is_finished());
}

/// A launch that several threads work on. One that comes after the launch is over finds no chunk,
/// and so never uses the addresses in `call`.
struct Job {
    call: Call,
    chunks: Chunks,
    unfinished: AtomicU64,
    was_declined: AtomicBool,
    /// Parking the owner would need its thread-local storage, which is gone as a thread exits.
    owner_sleeps: Mutex<bool>,
    wake: Condvar,
}

impl Job {
    fn new(call: &Call, groups: Range<u64>, threads: usize) -> Arc<Self> {
        let unfinished = (groups.end - groups.start).into();
        let (was_declined, owner_sleeps, wake) = Default::default();
        let chunks = Chunks::new(groups, threads);
        Arc::new(Self { call: call.clone(), chunks, unfinished, was_declined, owner_sleeps, wake })
    }

    fn is_finished(&self) -> bool {
        self.unfinished.load(Ordering::Acquire) == 0
    }

    /// Whoever makes the condition true must then call [`wake_owner`](Self::wake_owner).
    fn wait_until(&self, condition: impl Fn() -> bool) {
        if !pool::spin_until(&condition) {
            let mut sleeps = self.owner_sleeps.lock().unwrap_or_else(PoisonError::into_inner);
            *sleeps = true;
            drop(self.wake.wait_while(sleeps, |_| !condition()));
        }
    }

    fn wake_owner(&self) {
        if *self.owner_sleeps.lock().unwrap_or_else(PoisonError::into_inner) {
            self.wake.notify_one();
        }
    }

    /// Runs chunks while there are any, and gives the number of groups in them.
    fn work(&self, runner: &mut Runner<'_>, seat: usize) -> u64 {
        let mut done = 0;
        for chunk in self.chunks.claims(seat) {
            done += chunk.end - chunk.start;
            runner.run(chunk);
        }
        runner.hand_in();
        let was_last = done > 0 && self.unfinished.fetch_sub(done, Ordering::Release) == done;
        if was_last && seat != 0 {
            self.wake_owner();
        }
        done
    }
}

impl Work for Job {
    fn help(&self, seat: usize) {
        // A helper that gets no scratch, or no stack, leaves its share to the owner, who has both.
        let share = || Runner::with(&self.call, |runner| self.work(runner, seat));
        if !matches!(catch_unwind(AssertUnwindSafe(share)), Ok(Ok(_))) {
            self.was_declined.store(true, Ordering::Relaxed);
            self.wake_owner();
        }
    }
}

/// A thread that is ready to call an entry: it has scratch, stack and the right floating-point mode.
struct Runner<'a> {
    call: &'a Call,
    scratch: Scratch,
    copies: Option<Copies<'a>>,
}

impl<'a> Runner<'a> {
    fn with<T>(call: &'a Call, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let copies = call.tallies.as_deref().map(Copies::reserve).transpose()?;
        let mut runner = Self { call, scratch: Scratch::take(call.scratch_bytes)?, copies };
        let work = || {
            let result = call.float_mode.run(|| work(&mut runner));
            runner.hand_in();
            result
        };
        let stack = call.stack_bytes + STACK_MARGIN;
        Ok(if call.stack_bytes <= STACK_AT_HAND {
            work()
        } else {
            stacker::maybe_grow(stack, stack, work)
        })
    }

    #[expect(unsafe_code, reason = "calls native code")]
    fn run(&mut self, groups: Range<u64>) {
        let Call { entry, arguments, services, ref range, .. } = *self.call;
        let arguments = self.copies.as_mut().map_or(arguments, Copies::arguments);
        let [arguments, services] = [arguments, services].map(std::ptr::with_exposed_provenance);
        let scratch = self.scratch.address().cast();
        // SAFETY: the caller of `schedule::run` vouched for the call, and is still inside it while
        // any group is unfinished. The scratch has the size that it asked for, and is this thread's.
        unsafe { entry(arguments, range, groups.start, groups.end, scratch, services) };
    }

    /// Adds what this thread has counted to the buffers. Its groups are not finished before that.
    #[expect(unsafe_code, reason = "finishes the atomics of native code")]
    fn hand_in(&mut self) {
        if let Some(copies) = &mut self.copies {
            // SAFETY: copies are in use only while this thread has unfinished groups, and so while
            // the caller of `schedule::run` lends the buffers. The launch has checked their alignment.
            unsafe { copies.hand_in() };
        }
    }
}
