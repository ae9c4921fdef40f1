//! Runs the pipeline on each kernel of a program, for each CPU level, and joins the results.

use std::time::Duration;

use super::ObjectOptions;
use super::grouping::Grouping;
use crate::emit::Level;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{ArgKind, FuncId, Id, Linkage, Module, Op, Service};
use crate::parallel;
use crate::passes::growth::Room;
use crate::passes::{Context, LocalSize, Pass, front};
use crate::runtime::{Program, compiling, is_program_scope};
use crate::target::Target;

/// Hears how a build is going, from several threads.
pub(crate) trait Progress: Sync {
    fn pass_ran(&self, _pass: &Pass, _time: Duration) {}
    fn parts(&self, _count: usize) {}
    fn part_done(&self) {}
}

impl Progress for () {}

/// A piece of a program that is compiled on its own.
#[derive(Clone, Copy)]
enum Part {
    Kernel(usize, Grouping),
    Exports,
}

/// The selected kernels and the exported functions, ready to emit.
pub(crate) struct Lowered {
    /// The target that was asked for, less the levels that the pipeline cannot serve.
    pub(super) target: Target,
    /// The oldest is first.
    pub(crate) levels: Vec<Level>,
    /// One for each kernel.
    pub(super) groupings: Vec<Grouping>,
}

impl Lowered {
    pub(crate) fn best(&self) -> &Level {
        self.levels.last().expect("a target has a level")
    }
}

pub(crate) fn lower(
    program: &Program,
    options: &ObjectOptions,
    progress: &dyn Progress,
) -> Result<Lowered> {
    options.check(program)?;
    let kernels = program.module().kernels.iter().enumerate();
    let selected = kernels.filter(|(_, kernel)| {
        let is_named = options.kernels.is_empty() || options.kernels.contains(&kernel.info.name);
        is_named && !kernel.info.is_block
    });
    let selected: Vec<_> = selected.map(|(position, _)| position).collect();
    let threads = program.options().thread_count();
    let groupings = parallel::map(&selected, threads, |(), &position| {
        Grouping::of(program.module().extract_kernel(position), options)
    });
    let groupings = groupings.into_iter().collect::<Result<Vec<_>>>()?;

    let kernels = selected.iter().zip(&groupings);
    let mut parts: Vec<_> = kernels.map(|(&at, &grouping)| Part::Kernel(at, grouping)).collect();
    let has_public =
        program.module().functions().any(|(_, function)| function.linkage == Linkage::Public);
    if parts.is_empty() || has_public || !program.options().exports.is_empty() {
        parts.push(Part::Exports);
    }

    let target = match program.options().pipeline.suits_any_level() {
        true => options.target.clone(),
        false => options.target.best(),
    };
    // The best level goes first, so that its error is the one to be reported.
    let with_room = |target| (target, Room::for_kernels_of(program.module()));
    let targets: Vec<_> = target.levels().into_iter().rev().map(with_room).collect();
    let jobs: Vec<_> =
        targets.iter().flat_map(|level| parts.iter().map(move |&part| (level, part))).collect();
    progress.parts(jobs.len());
    let lowered = parallel::map(&jobs, threads, |(), &((target, room), part)| {
        let lower = || compiling(|| lower_part(program, part, target, options, progress));
        let module = room.fill(lower).map_err(|error| at_level(error, target, options));
        progress.part_done();
        module
    });
    let (mut lowered, mut levels) = (lowered.into_iter(), Vec::new());
    for (target, _) in targets {
        let modules = lowered.by_ref().take(parts.len()).collect::<Result<_>>()?;
        levels.insert(0, Level { target, module: join(program.module(), modules)? });
    }
    Ok(Lowered { target, levels, groupings })
}

/// Code for an older CPU is larger, and may pass a limit that the best level's does not.
fn at_level(error: Error, level: &Target, options: &ObjectOptions) -> Error {
    let (cpu, best) = (level.cpu(), options.target.cpu());
    if error.kind() != ErrorKind::Limit || cpu == best {
        return error;
    }
    error.within(format_args!("for {cpu}, which `--cpu {best}` leaves out"))
}

fn lower_part(
    program: &Program,
    part: Part,
    target: &Target,
    options: &ObjectOptions,
    progress: &dyn Progress,
) -> Result<Module> {
    let (mut module, local_size, small_launch) = match part {
        Part::Kernel(position, grouping) => {
            let mut module = program.module().extract_kernel(position);
            module.kernels[0].info.required_local_size = grouping.required;
            (module, grouping.assumed, options.small_buffers)
        }
        Part::Exports => {
            let mut module = program.with_public_exports();
            module.kernels.clear();
            (module, LocalSize::Any, false)
        }
    };
    check_needs_no_runtime(&module)?;
    let (width, pipeline) = (program.options().width, &program.options().pipeline);
    let target = program.options().narrowed(target.clone())?;
    let context = Context { width, local_size, small_launch, ..Context::new(target) };
    pipeline.run_observed(&mut module, &context, |pass, _, time| {
        progress.pass_ran(pass, time);
        Ok(())
    })?;
    pipeline.check_lowered(&module)?;
    Ok(module)
}

/// Only the runtime makes pipes and runs a kernel's children.
fn check_needs_no_runtime(part: &Module) -> Result<()> {
    let is_public = |id: &FuncId| part[*id].linkage == Linkage::Public;
    let roots = part.kernels.iter().map(|kernel| kernel.function);
    let reached =
        part.reachable_functions(roots.chain(part.definitions().into_iter().filter(is_public)));
    let does = |test: fn(Op) -> bool| {
        part.functions().any(|(id, function)| reached[id] && function.contains(test))
    };
    let kernel = part.kernels.first().map(|kernel| &kernel.info);
    let takes = |test: fn(ArgKind) -> bool| {
        kernel.is_some_and(|kernel| kernel.args.iter().any(|arg| test(arg.kind)))
    };
    let feature =
        if takes(|kind| matches!(kind, ArgKind::Pipe(_))) || does(|op| matches!(op, Op::Pipe(_))) {
            "pipes"
        } else if takes(|kind| kind == ArgKind::Queue)
            || does(|op| op == Op::CallService(Service::Enqueue))
        {
            "device-side enqueue"
        } else {
            return Ok(());
        };
    let user =
        kernel.map_or_else(|| "an exported function".into(), |it| format!("kernel {}", it.name));
    Err(Error::unsupported(format!(
        "{user} uses {feature}, which an object cannot, since it has no runtime. Launch it with \
         `spirlift run`, the library or the driver, or select other kernels"
    )))
}

/// Links the parts so that they share the variables of the program, and nothing else.
fn join(program: &Module, mut parts: Vec<Module>) -> Result<Module> {
    if parts.len() == 1 {
        return Ok(parts.remove(0));
    }
    for part in &mut parts {
        for id in part.definitions() {
            if part[id].linkage != Linkage::Public {
                part[id].linkage = Linkage::Internal;
            }
        }
        // A part keeps the program's ids, so an id is a name that all parts agree on.
        for id in part.globals().map(|(id, _)| id).collect::<Vec<_>>() {
            let global = &mut part[id];
            global.linkage = Linkage::Internal;
            if program.global(id).is_some_and(is_program_scope) {
                global.linkage = Linkage::LinkOnce;
                global.name = format!("{}.{}", global.name, id.index());
            }
        }
    }
    front::link(parts)
}
