//! Gives a kernel a second body for when its buffers do not overlap, and tests for that at entry.
//!
//! Known as code versioning (run-time alias checks). A launch in process knows whether its buffers
//! overlap, but code in an object does not, and must reload after every store. This pass optimises
//! a copy of the kernel as if every buffer were `restrict`. If that takes accesses out of loops, it
//! keeps both. The test works out the [`extents`] that the work-group can touch in each buffer, and
//! chooses the copy only if what is written is apart from all the rest.
//!
//! ```text
//! again: %old = load.4 %y              start: branch %apart, fast, again
//!        %x = load.4 %at        =>     fast:  %old = phi ...        ; %y is stored once, after it
//!        store.4 %y, %new              again: %old = load.4 %y      ; as before
//! ```

mod extents;

use self::extents::Extents;
use crate::analysis::alias::Aliases;
use crate::analysis::loops::{Structure, may_have_cycle};
use crate::analysis::origins::Origins;
use crate::analysis::properties::Properties;
use crate::error::Result;
use crate::ir::{ArgKind, Function, Kernel, KernelForm, Module, Op, Qualifier};
use crate::passes::edit::copy::Copier;
use crate::passes::edit::loop_prefix::restore_shape;
use crate::passes::edit::spread_slots::prologue;
use crate::passes::scalar::{carry_loads, hoist, number_values, remove_dead_code};
use crate::passes::{Context, Pass};

pub(crate) const PASS: Pass =
    Pass::whole_module("version-kernels", "Add a body for buffers that do not overlap", run)
        .requires(Properties::SELF_CONTAINED_KERNELS)
        .requires(Properties::REDUCIBLE.union(Properties::SHAPE))
        .known_as("code versioning (run-time alias checks)");

/// A larger kernel is not worth compiling twice.
const LARGEST_KERNEL: usize = 1000;

fn run(module: &mut Module, context: &Context) -> Result<()> {
    if context.known_arguments.iter().any(Option::is_some) {
        return Ok(());
    }
    for position in 0..module.kernels.len() {
        let kernel = &module.kernels[position];
        let id = kernel.function;
        if let Some(versioned) = versioned(&module[id], kernel, context) {
            module[id] = versioned;
            module.kernels[position].remarks.push(
                "it has a second body, with fewer loads and stores in its loops, for work-groups \
                 that find their buffers apart; `restrict` would save the test and the copy"
                    .into(),
            );
        }
    }
    Ok(())
}

fn versioned(function: &Function, kernel: &Kernel, context: &Context) -> Option<Function> {
    if kernel.form != KernelForm::PerItem
        || function.size() > LARGEST_KERNEL
        || !may_have_cycle(function)
    {
        return None;
    }
    let structure = Structure::new(function);
    let (loads, stores) = accesses_in_loops(function, &structure);
    if stores == 0 {
        return None;
    }
    let mut fast = as_if_restrict(function, kernel, context);
    let (fewer_loads, fewer_stores) = accesses_in_loops(&fast, &Structure::new(&fast));
    if fewer_loads + fewer_stores >= loads + stores {
        return None;
    }
    fast.remove_unreachable_blocks();

    let mut both = function.clone();
    let general = both.entry();
    let mut b = prologue(&mut both);
    let apart = Extents::new(function, &structure, context.local_size).are_apart(&mut b, kernel)?;
    let mut copier = Copier::out_of(&fast);
    function.params().iter().for_each(|&param| copier.bind(param, param));
    let copy = copier.copy_blocks(b.function, Structure::new(&fast).cfg.order());
    b.branch(apart, copy, general);
    restore_shape(&mut both);
    Some(both)
}

fn as_if_restrict(function: &Function, kernel: &Kernel, context: &Context) -> Function {
    let (mut function, mut kernel) = (function.clone(), kernel.clone());
    for buffer in kernel.info.args.iter_mut().filter(|arg| matches!(arg.kind, ArgKind::Buffer(_))) {
        buffer.qualifiers.push(Qualifier::Restrict);
    }
    let origins = Origins::new(&function);
    let aliases = Aliases::new(Some(&kernel)).with_origins(&origins);
    hoist::run(&mut function, aliases);
    number_values::run(&mut function, aliases);
    carry_loads::run(&mut function, aliases, context.small_launch);
    remove_dead_code::run(&mut function);
    function
}

/// The loads and the stores in innermost loops.
fn accesses_in_loops(function: &Function, Structure { loops, .. }: &Structure) -> (usize, usize) {
    let innermost = loops.ids().filter(|&id| loops[id].is_innermost);
    let insts = innermost.flat_map(|id| loops.blocks(id)).flat_map(|&block| &function[block].insts);
    insts.fold((0, 0), |(loads, stores), &value| match function.op(value) {
        Op::Load(_) => (loads + 1, stores),
        Op::Store(_) => (loads, stores + 1),
        _ => (loads, stores),
    })
}

#[cfg(test)]
mod tests {
    use super::PASS;
    use crate::abi::RawRange;
    use crate::interpret::{Argument, Interpreter, Launch, Strict};
    use crate::ir::{Module, parse};
    use crate::passes::LocalSize;
    use crate::passes::group::expand_queries;
    use crate::passes::scalar::remove_dead_code;
    use crate::pipeline::table;
    use crate::services::CapturedOutput;
    use crate::testing::{assert_snapshot, context, run_passes};

    const SUM_IN_MEMORY: &str = include_str!("../../../../tests/fixtures/runtime/sum_in_memory.ir");

    fn versioned(text: &str) -> Module {
        let mut context = context();
        context.local_size = LocalSize::Exactly([1, 1, 1]);
        let passes = [&[expand_queries::PASS], table::SHAPE, &[PASS, remove_dead_code::PASS]];
        run_passes(&passes.concat(), &context, text)
    }

    #[test]
    fn a_sum_in_memory_gets_a_body_that_keeps_it_in_a_value() {
        assert_snapshot("version-kernels__sum", &versioned(SUM_IN_MEMORY).to_string());
    }

    /// The memory after one work-item adds six words to the one at `total`, and the steps it took.
    fn sum_into(module: &Module, total: u64) -> (Vec<u8>, u64) {
        let mut memory: Vec<u8> = (1..=32u32).flat_map(u32::to_le_bytes).collect();
        let at = |word: u64| Argument::Buffer { index: 0, offset: 4 * word };
        let arguments = [at(16), at(total), Argument::Bytes(6u32.to_le_bytes().into())];
        let range = RawRange {
            work_dim: 1,
            global_size: [1; 3],
            local_size: [1; 3],
            global_offset: [0; 3],
        };
        let launch = Launch {
            kernel: 0,
            range,
            arguments: &arguments,
            services: &CapturedOutput::default(),
        };
        let mut interpreter = Interpreter::new(module).unwrap();
        let steps = interpreter.launch_observed(&launch, &mut [&mut memory], &mut Strict).unwrap();
        (memory, steps)
    }

    #[test]
    fn the_second_body_runs_exactly_when_no_byte_is_shared() {
        let (original, both) = (parse(SUM_IN_MEMORY).unwrap(), versioned(SUM_IN_MEMORY));
        let (_, steps_when_apart) = sum_into(&both, 0);
        for total in 14..24 {
            let (memory, steps) = sum_into(&both, total);
            assert_eq!(memory, sum_into(&original, total).0);
            assert_eq!(steps == steps_when_apart, !(16..22).contains(&total), "word {total}");
        }
    }

    #[test]
    fn an_access_of_unknown_origin_may_be_in_any_buffer() {
        let with = |access: &str| {
            let text = SUM_IN_MEMORY.replace("return", &format!("{access}\nreturn"));
            !versioned(&text).kernels[0].remarks.is_empty()
        };
        assert!(with("store.4 %total, %n"));
        let of_an_integer = "%bits: i64 = bitcast %in\n%p: ptr.global = bitcast %bits";
        assert!(!with(&format!("{of_an_integer}\n%y: i32 = load.4 %p\nstore.4 %total, %y")));
        assert!(!with("%p: ptr.global = select %more, %in, %total\nstore.4 %p, %n"));
    }

    #[test]
    fn an_index_from_memory_has_no_extent() {
        let text = SUM_IN_MEMORY
            .replace("%wide: i64 = sext %i", "%j: i32 = load.4 %in\n%wide: i64 = sext %j");
        assert!(versioned(&text).kernels[0].remarks.is_empty());
    }
}
