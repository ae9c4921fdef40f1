//! Moves the atomics on a buffer that the kernel only counts into to each thread's own copy.
//!
//! Known as privatisation (array reduction). Threads that count into the same few cache lines
//! spend their time taking the lines from each other. If the buffer is a
//! [tally](crate::analysis::tallies), the launch gives each thread a copy in its place, and combines
//! the copies into it at the end. One thread runs a whole group, so the copy is as good as local
//! memory, and `lower-local-atomics` makes plain loads and stores of the updates.
//!
//! ```text
//! atomic.add.relaxed %bin, 1      =>      %own: ptr.local = bitcast %bin
//!                                         atomic.add.relaxed %own, 1
//! ```

use crate::analysis::origins::Origins;
use crate::error::Result;
use crate::ir::{KernelForm, KnownArgument, Module, Op, Rewrite, Space, Type};
use crate::passes::remarks::{at_lines, counted};
use crate::passes::{Context, Pass};

pub(crate) const PASS: Pass = Pass::whole_module(
    "privatise-atomics",
    "Count into each thread's own copy of a buffer, if the launch makes one",
    run,
)
.known_as("privatisation (array reduction)");

fn run(module: &mut Module, context: &Context) -> Result<()> {
    let (known, tally) = (&context.known_arguments, Some(KnownArgument::Tally));
    let [kernel] = &module.kernels[..] else { return Ok(()) };
    if kernel.form != KernelForm::PerItem || !known.contains(&tally) {
        return Ok(());
    }
    let id = kernel.function;
    let (origins, mut lines) = (Origins::new(&module[id]), Vec::new());
    module[id].rewrite(|b, value| {
        if let Op::Atomic(..) = b.function.op(value)
            && let address = b.function[value].args[0]
            && let Some(origin) = origins.of(b.function, address)
            && let Op::Param(position) = b.function.op(origin)
            && known[position as usize] == tally
        {
            b.function[value].args[0] = b.bitcast(address, Type::ptr(Space::Local));
            lines.push(b.loc.line);
        }
        Rewrite::Keep
    });
    module.kernels[0].remarks.push(format!(
        "{}{}: each thread counts into its own copy of the buffer, as nothing reads the counts",
        counted(lines.len(), "atomic"),
        at_lines(lines)
    ));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_snapshot, context, run_passes};

    #[test]
    fn only_the_atomics_on_a_copy_become_local() {
        let text = "kernel \"k\" @k
            function @k(%bins: ptr.global, %shared: ptr.global) {
            start:
              %id: i64 = query.global_id.0
              %offset: i64 = and %id, 12
              %bin: ptr.global = ptr_add %bins, %offset
              %a: i32 = atomic.add.relaxed %bin, 1
              %b: i32 = atomic.add.relaxed %shared, 1
              return
            }";
        let known_arguments = vec![Some(KnownArgument::Tally), Some(KnownArgument::Apart)];
        let module = run_passes(&[PASS], &Context { known_arguments, ..context() }, text);
        let remarks = module.kernels[0].remarks.join("\n");
        assert_snapshot("privatise-atomics__bins", &format!("{module}\n{remarks}"));
    }
}
