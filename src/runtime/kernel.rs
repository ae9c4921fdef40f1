//! A kernel of a program, and its launches.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::arguments::known::{known, size_as_counters};
use super::arguments::range::{Grid, NdRange};
use super::arguments::values::{self, Arg};
use super::compile::reach;
use super::compile::specialisations::Specialisations;
use super::compile::variants::{Assumptions, Variant, Variants};
use super::launch::interpreted::Request;
use super::launch::pace::Pace;
use super::launch::pool::ThreadPool;
use super::launch::schedule::{self, Call};
use super::launch::scratch::Scratch;
use super::launch::services::ServiceTable;
use super::launch::tallies::{Counters, Tallies, copying_pays};
use super::launch::{children, groups, in_place, interpreted};
use super::program::{Program, close};
use super::{compiling, get_or_make};
use crate::abi::{self, RawRange, SMALL};
use crate::analysis::tallies::Tally;
use crate::analysis::traits::KernelTraits;
use crate::check::{Checker, Report};
use crate::error::{Error, Result};
use crate::interpret::Strict;
use crate::ir::{Function, KernelForm, KernelInfo, KnownArgument, Module, Op};
use crate::services::enqueue::DeviceQueue;
use crate::services::{Host, Services, StandardOutput};

/// A kernel with more instructions takes too long to compile again when an integer changes.
const LARGEST_FOR_INTEGERS: u64 = 5000;

/// A kernel of a [`Program`]. It keeps the program alive, and any number of threads may launch it.
#[derive(Clone)]
pub struct Kernel {
    program: Program,
    position: usize,
    pool: Option<ThreadPool>,
}

/// What the clones of a kernel share.
pub(super) struct KernelState {
    /// The offsets in the block of arguments, and its size.
    layout: (Vec<u64>, u64),
    closed: OnceLock<Closed>,
    variants: Specialisations,
}

/// The kernel alone, after the front passes.
pub(super) struct Closed {
    module: Module,
    pub(super) traits: KernelTraits,
    /// Whether it is proved to reach no global memory but its arguments and variables.
    keeps_to_arguments: bool,
    /// The arguments that it only counts into, by position.
    tallies: Vec<(usize, Tally)>,
}

impl KernelState {
    pub(super) fn new(info: &KernelInfo) -> Self {
        let layout = abi::argument_offsets(&info.args);
        Self { layout, closed: OnceLock::new(), variants: Specialisations::default() }
    }
}

impl Kernel {
    pub(super) fn new(program: Program, position: usize) -> Self {
        Self { program, position, pool: None }
    }

    /// The same kernel, whose launches run on a pool's threads and not on the caller's.
    #[must_use]
    pub fn on(self, pool: &ThreadPool) -> Self {
        Self { pool: Some(pool.clone()), ..self }
    }

    /// The kernel of a block that it has enqueued, on the same threads.
    pub(super) fn block(&self, name: &str) -> Result<Self> {
        Ok(Self { pool: self.pool.clone(), ..self.program.block_kernel(name)? })
    }

    /// Its place among the program's kernels.
    pub(crate) fn position(&self) -> usize {
        self.position
    }

    /// Whether it reads and writes images as integers, and never as floats.
    pub(crate) fn has_only_integer_texels(&self) -> Result<bool> {
        let has_float_texel = |function: &Function| {
            function.insts().any(|at| match function.op(at) {
                Op::ImageRead(_) => function.ty(at).is_float(),
                Op::ImageWrite(_) => function.ty(function[at].args[1]).is_float(),
                _ => false,
            })
        };
        Ok(!self.closed()?.module.functions().any(|(_, function)| has_float_texel(function)))
    }

    /// Its name, arguments and attributes.
    pub fn info(&self) -> &KernelInfo {
        &self.program.module().kernels[self.position].info
    }

    /// Checks a range and arguments as a launch would, without compiling or running anything.
    ///
    /// # Errors
    /// [`Launch`](crate::ErrorKind::Launch), if they do not fit the kernel.
    pub fn check(&self, range: &NdRange, args: &[Arg<'_>]) -> Result<()> {
        self.named(self.checked(range, args).map(drop))
    }

    /// The local size that a launch with this range sees: its own, or else the runtime's choice.
    ///
    /// # Errors
    /// If the range does not fit the kernel.
    pub fn local_size(&self, range: &NdRange) -> Result<[usize; 3]> {
        Ok(self.named(self.interpreted_range(range))?.local_size.map(|size| size as usize))
    }

    /// Compiles what a launch with this range and these arguments needs, and runs nothing.
    ///
    /// # Errors
    /// If the range or arguments do not fit, the kernel cannot be compiled, or there is not enough
    /// memory for its local and private variables.
    pub fn prepare(&self, range: &NdRange, args: &[Arg<'_>]) -> Result<()> {
        let plan = self.named(self.plan(range, args))?;
        self.named(Scratch::check(plan.map_or(0, |plan| plan.call.scratch_bytes)))
    }

    /// Runs the kernel as native code on all cores, and returns when it is done.
    ///
    /// The first launch compiles it, and so may a launch with a new local size. `printf` writes to
    /// the standard output.
    ///
    /// # Safety
    /// Native code checks no address, so this is like calling a C function. With this range and
    /// these arguments, the kernel must stay inside its buffers and arrays, write to no
    /// [`Arg::input`], and find valid memory behind each [`Arg::pointer`] that no Rust code is
    /// using. [`interpret`](Self::interpret) is safe, and reports a kernel that strays.
    ///
    /// # Errors
    /// If the range or arguments do not fit, the kernel cannot be compiled, or there is not enough
    /// memory for its local and private variables. No work-item has then run.
    #[expect(unsafe_code, reason = "calls native code")]
    pub unsafe fn launch(&self, range: &NdRange, args: &mut [Arg<'_>]) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.launch_with(range, args, &StandardOutput) }
    }

    /// As [`launch`](Self::launch), with `services` answering the kernel's `printf`.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    ///
    /// # Errors
    /// As for [`launch`](Self::launch).
    #[expect(unsafe_code, reason = "calls native code")]
    pub unsafe fn launch_with(
        &self,
        range: &NdRange,
        args: &mut [Arg<'_>],
        services: &dyn Services,
    ) -> Result<()> {
        let host = Host { services, queue: &DeviceQueue::default() };
        // SAFETY: the caller answers for the kernel, and so for the children that it enqueues.
        unsafe {
            self.launch_alone(range, args, host)?;
            self.named(children::drain(self, host))
        }
    }

    /// As [`launch`](Self::launch), but leaves the kernel's children in the host's queue.
    #[expect(unsafe_code, reason = "calls native code")]
    pub(super) unsafe fn launch_alone(
        &self,
        range: &NdRange,
        args: &mut [Arg<'_>],
        host: Host<'_>,
    ) -> Result<()> {
        let Some(plan) = self.named(self.plan(range, args))? else { return Ok(()) };
        let block = values::pack(args, &self.state().layout);
        let table = ServiceTable::new(&host);
        let buffers = plan.counters;
        let call = Call {
            tallies: (!buffers.is_empty())
                .then(|| Arc::new(Tallies { arguments: block.to_vec(), buffers })),
            arguments: block.as_ptr().expose_provenance(),
            services: (&raw const table).expose_provenance(),
            ..plan.call
        };
        let (threads, pool) = (plan.threads, self.pool.as_ref());
        // SAFETY: the code was compiled for this range and these kinds of argument, the block and
        // the table outlive the call, and the caller answers for what the kernel does with them.
        self.named(unsafe { schedule::run(&call, threads, pool, plan.pace, plan.circumstances) })
    }

    /// Runs the kernel in the interpreter, which checks every access and is far slower.
    ///
    /// Its results equal those of native code bit for bit, but for the payloads of NaNs and what
    /// depends on the order of work-items. It has its own copy of the program-scope variables.
    ///
    /// # Errors
    /// If the range or arguments do not fit, or one is an [`Arg::pointer`] that is not null.
    /// [`Fault`](crate::ErrorKind::Fault) if the kernel does something undefined.
    pub fn interpret(&self, range: &NdRange, args: &mut [Arg<'_>]) -> Result<()> {
        self.interpret_with(range, args, &StandardOutput)
    }

    /// As [`interpret`](Self::interpret), with `services` answering the kernel's `printf`.
    ///
    /// # Errors
    /// As for [`interpret`](Self::interpret).
    pub fn interpret_with(
        &self,
        range: &NdRange,
        args: &mut [Arg<'_>],
        services: &dyn Services,
    ) -> Result<()> {
        let request = self.request(range, args, services)?;
        self.interpreting(|| interpreted::launch(request, args, &mut Strict))
    }

    /// Runs the kernel in the interpreter, and reports its mistakes: stray and misaligned accesses,
    /// values that nothing wrote, data races and divergent barriers. A correct kernel gets none.
    ///
    /// The launch goes on after each, with a stray read giving zeros and a stray write dropped.
    ///
    /// # Errors
    /// If the range or arguments do not fit, or one is an [`Arg::pointer`] that is not null.
    pub fn diagnose(
        &self,
        range: &NdRange,
        args: &mut [Arg<'_>],
        services: &dyn Services,
    ) -> Result<Vec<Report>> {
        let (request, mut checker) = (self.request(range, args, services)?, Checker::default());
        self.interpreting(|| interpreted::launch(request, args, &mut checker))?;
        Ok(checker.finish())
    }

    /// As [`diagnose`](Self::diagnose), but on the host's own memory, as a native launch is. So it
    /// takes any [`Arg::pointer`], follows pointers that it finds in memory, may run beside other
    /// launches, and shares the program's variables with native code.
    ///
    /// A pointer is held to the size of its argument, or to one of [`Services::allocations`]. Any
    /// other may reach all memory that is mapped.
    ///
    /// # Safety
    /// Each size and allocation must be valid memory, and writable where the kernel writes. What
    /// the kernel does through other pointers must be as for [`launch`](Self::launch).
    ///
    /// # Errors
    /// If the range or arguments do not fit.
    #[expect(unsafe_code, reason = "follows the caller's pointers")]
    pub unsafe fn diagnose_pointers(
        &self,
        range: &NdRange,
        args: &mut [Arg<'_>],
        services: &dyn Services,
    ) -> Result<Vec<Report>> {
        let (request, mut checker) = (self.request(range, args, services)?, Checker::default());
        // SAFETY: the caller vouches for the pointers.
        self.interpreting(|| unsafe { in_place::launch(request, args, &mut checker) })?;
        Ok(checker.finish())
    }

    /// Checks a launch for the interpreter.
    fn request<'a>(
        &'a self,
        range: &NdRange,
        args: &[Arg<'_>],
        services: &'a dyn Services,
    ) -> Result<Request<'a>> {
        self.named(self.checked(range, args))?;
        self.named(self.closed())?;
        let range = self.interpreted_range(range)?;
        Ok(Request { program: &self.program, kernel: self.info(), range, services })
    }

    /// The interpreter computes with the host's instructions, so it needs the kernel's mode.
    fn interpreting<T>(&self, work: impl FnOnce() -> T) -> T {
        compiling(|| self.program.options().float_mode.run(work))
    }

    /// The range with a local size that divides it, unless it has one.
    pub(crate) fn interpreted_range(&self, range: &NdRange) -> Result<RawRange> {
        let grid = range.check(self.info())?;
        let choose = || match grid.items {
            0 => [1; 3],
            _ => groups::dividing(&grid, self.info(), self.threads()),
        };
        Ok(raw_range(&grid, grid.local.unwrap_or_else(choose)))
    }

    /// Settles everything about a native launch but the addresses. An empty range has no plan.
    fn plan(&self, range: &NdRange, args: &[Arg<'_>]) -> Result<Option<Plan<'_>>> {
        let mut grid = self.checked(range, args)?;
        let Closed { module, traits, keeps_to_arguments, tallies } = self.closed()?;
        if grid.items == 0 {
            return Ok(None);
        }
        let threads = self.threads();
        let can_change_range = self.program.0.can_change_range;
        let (local, wanted) =
            groups::arrange(&grid, self.info(), traits, threads, can_change_range);
        let small_launch = *keeps_to_arguments
            && grid.items < SMALL
            && (0..3).all(|axis| grid.offset[axis] + grid.global[axis] < SMALL)
            && args.iter().all(|arg| arg.reaches_less_than(SMALL as usize));
        let bets_on_integers = traits.uses_sizes
            && traits.size <= LARGEST_FOR_INTEGERS
            && module.kernels[0].form == KernelForm::PerItem;
        let mut known = known(args, bets_on_integers.then(|| &module[module.kernels[0].function]));
        let counters = |&(position, tally): &(usize, Tally)| {
            let bytes = size_as_counters(&args[position], tally.ty)?;
            Some(Counters { tally, offset: self.state().layout.0[position] as usize, bytes })
        };
        for found @ &(position, _) in tallies {
            let pays = |it: Counters| copying_pays(it.bytes, grid.items, traits.loops, threads);
            if known[position] == Some(KnownArgument::Apart) && counters(found).is_some_and(pays) {
                known[position] = Some(KnownArgument::Tally);
            }
        }
        let (assumed, variants) = self.state().variants.get(&known);
        let variant = self.variant(variants, Assumptions { small_launch, ..wanted }, assumed)?;
        let is_copied =
            |it: &&(usize, Tally)| assumed.get(it.0) == Some(&Some(KnownArgument::Tally));

        // A kernel that has too many variants gets code that assumes less than was wanted.
        let Assumptions { local_size, packet_axis, dissolved, .. } = variant.assumptions;
        grid.exchange(packet_axis);
        let local = local.filter(|_| dissolved.is_none()).unwrap_or_else(|| {
            let shape = groups::Shape::best(traits, packet_axis, local_size, variant.kernel.packet);
            groups::free(&grid, shape, variant.kernel.item_bytes, threads)
        });
        let range = raw_range(&grid, local);
        let scratch_bytes =
            abi::scratch_size(&variant.kernel, range.group_size(), &values::local_sizes(args))
                .ok_or_else(|| {
                    Error::limit("its local and private memory is too large to count")
                })?;
        let stack_bytes = variant.code.stack_bytes() as usize;
        Ok(Some(Plan {
            call: Call {
                entry: variant.entry,
                arguments: 0,
                services: 0,
                tallies: None,
                range,
                scratch_bytes,
                stack_bytes,
                float_mode: self.program.options().float_mode,
            },
            counters: tallies.iter().filter(is_copied).filter_map(counters).collect(),
            threads,
            pace: &variant.pace,
            circumstances: if traits.loops { values::hash_values(args) } else { 0 },
        }))
    }

    fn checked(&self, range: &NdRange, args: &[Arg<'_>]) -> Result<Grid> {
        values::check(args, &self.info().args)?;
        range.check(self.info())
    }

    pub(super) fn closed(&self) -> Result<&Closed> {
        let close = || {
            let module = close(self.program.module().extract_kernel(self.position))?;
            let keeps_to_arguments = reach::keeps_to_its_arguments(&module);
            let tallies = if keeps_to_arguments { reach::tallies(&module) } else { Vec::new() };
            Ok(Closed { traits: KernelTraits::of(&module), keeps_to_arguments, tallies, module })
        };
        get_or_make(&self.state().closed, close)
    }

    fn variant<'a>(
        &self,
        variants: &'a Variants,
        wanted: Assumptions,
        known: &[Option<KnownArgument>],
    ) -> Result<&'a Variant> {
        variants.get(wanted, |assumptions| {
            let Closed { module, traits, .. } = self.closed()?;
            let (options, variables) = (self.program.options(), self.program.0.variables()?);
            compiling(|| {
                Variant::compile(module.clone(), assumptions, known, options, traits, variables)
            })
        })
    }

    fn state(&self) -> &KernelState {
        &self.program.0.kernels[self.position]
    }

    fn threads(&self) -> usize {
        self.pool
            .as_ref()
            .map_or_else(|| self.program.options().thread_count(), ThreadPool::threads)
    }

    fn named<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| error.within(format_args!("kernel {}", self.info().name)))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Kernel").field(&self.info().name).finish()
    }
}

struct Plan<'a> {
    call: Call,
    /// The buffers of which each thread gets a copy.
    counters: Vec<Counters>,
    threads: usize,
    pace: &'a Pace,
    circumstances: u64,
}

fn raw_range(grid: &Grid, local_size: [u64; 3]) -> RawRange {
    RawRange {
        work_dim: grid.dimensions,
        global_size: grid.global,
        local_size,
        global_offset: grid.offset,
    }
}
