//! What global memory a kernel can reach, and which of it the kernel only counts into.

use crate::analysis::origins::ForeignPointers;
use crate::analysis::tallies::{self, Tally};
use crate::ir::{KernelForm, Module};
use crate::passes::Context;
use crate::passes::scalar::{inline, promote, split_aggregates};
use crate::pipeline::Pipeline;
use crate::runtime::compiling;
use crate::target::Target;

/// Whether it is proved that the only kernel of a module that has been through the front passes
/// reaches no global memory but its arguments and variables.
pub(crate) fn keeps_to_its_arguments(module: &Module) -> bool {
    match ForeignPointers::of(module) {
        ForeignPointers::InPrivateMemory => {
            in_values(module).is_some_and(|it| ForeignPointers::of(&it) == ForeignPointers::None)
        }
        found => found == ForeignPointers::None,
    }
}

/// The tallies of such a kernel, by position.
pub(crate) fn tallies(module: &Module) -> Vec<(usize, Tally)> {
    let may_have = module.kernels[0].form == KernelForm::PerItem && tallies::are_possible(module);
    let plain = may_have.then(|| in_values(module)).flatten();
    plain.map(|it| tallies::find(&it[it.kernels[0].function])).unwrap_or_default()
}

/// Unoptimised code passes pointers through calls, variables and private structs. This copy does not.
fn in_values(module: &Module) -> Option<Module> {
    let passes = [promote::PASS, inline::PASS, promote::PASS, split_aggregates::PASS];
    let (mut copy, context) = (module.clone(), Context::new(Target::default()));
    compiling(|| Pipeline::new(passes.to_vec()).run(&mut copy, &context)).ok().map(|()| copy)
}
