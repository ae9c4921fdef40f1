//! Checks with the interpreter that a pass keeps what a module computes.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::inputs::{Inputs, ranges};
use crate::abi::RawRange;
use crate::error::{Error, ErrorKind, Result};
use crate::interpret::{Argument, FloatStores, Interpreter, Launch, Owner, make_nans_equal};
use crate::ir::{FuncId, Function, IdMap, KernelInfo, Module, Space, eval};
use crate::passes::Context;
use crate::services::CapturedOutput;

/// A run that takes more steps than this counts as one that never ends.
const STEP_LIMIT: u64 = 500_000;

/// How many times as many steps the code may take after the passes.
const GROWTH: u64 = 20;

#[derive(Clone, Copy, Debug)]
enum Subject {
    Kernel(usize, RawRange),
    /// A function that nothing in the module calls.
    Function(FuncId),
}

/// All that a run can be seen to do, as named runs of bytes. One that never ends has none.
type Outcome = BTreeMap<Owner, Vec<u8>>;

struct Run {
    subject: Subject,
    inputs: Inputs,
    expected: Outcome,
    floats: FloatStores,
}

/// Runs of a module, and what they gave.
pub(super) struct Oracle {
    original: Module,
    runs: Vec<Run>,
}

impl Oracle {
    /// Runs every kernel, and every function that nothing calls.
    ///
    /// # Errors
    /// If a run on ordinary inputs fails.
    pub(super) fn new(module: &Module, context: &Context) -> Result<Self> {
        let mut rng = Rng::with_seed(1);
        let mut runs: Vec<Run> = Vec::new();
        for (subject, function, info, extreme) in subjects(module, context) {
            let inputs = Inputs::new(function, &info, extreme, &mut rng);
            let mut floats = FloatStores::default();
            let limit = if extreme { STEP_LIMIT / 100 } else { STEP_LIMIT };
            let outcome = observe(module, subject, &inputs, limit, &mut floats);
            match outcome {
                // Extreme values may well be bad indices or endless counts.
                Err(_) if extreme => {}
                Ok(expected) if extreme && expected.is_empty() => {}
                Err(error) => return Err(error.within("the test's own code fails")),
                Ok(mut expected) => {
                    normalise(&mut expected, &floats);
                    runs.push(Run { subject, inputs, expected, floats });
                }
            }
        }
        Ok(Self { original: module.clone(), runs })
    }

    /// Checks that a later form of the module does the same.
    pub(super) fn compare(&self, module: &Module) -> Result<()> {
        for run in self.runs.iter().filter(|run| self.is_still_there(module, run.subject)) {
            let limit = if run.expected.is_empty() { STEP_LIMIT / 10 } else { GROWTH * STEP_LIMIT };
            let ignored = &mut FloatStores::default();
            let difference = match observe(module, run.subject, &run.inputs, limit, ignored) {
                Err(error) => Some(error.to_string()),
                Ok(mut found) => {
                    normalise(&mut found, &run.floats);
                    first_difference(&run.expected, &found)
                }
            };
            if let Some(difference) = difference {
                let (subject, arguments) = (run.subject, &run.inputs.arguments);
                return Err(Error::internal(format!(
                    "{difference}\nin {subject:?}, {arguments:?}"
                )));
            }
        }
        Ok(())
    }

    fn is_still_there(&self, module: &Module, subject: Subject) -> bool {
        match subject {
            Subject::Kernel(..) => true,
            Subject::Function(id) => module.function(id).is_some_and(|function| {
                let original = &self.original[id];
                (function.param_types(), function.result)
                    == (original.param_types(), original.result)
            }),
        }
    }
}

/// What to run, each time with whether its values are extreme.
fn subjects<'m>(
    module: &'m Module,
    context: &Context,
) -> Vec<(Subject, &'m Function, KernelInfo, bool)> {
    let mut called = IdMap::<FuncId, bool>::default();
    let mut promises = false;
    for (_, function) in module.functions() {
        let callees = function.insts().filter_map(|inst| function.op(inst).callee());
        callees.chain(function.narrower).for_each(|callee| called[callee] = true);
        promises |= function.insts().any(|inst| !function[inst].flags.is_empty());
    }
    let mut subjects = Vec::new();
    for (position, kernel) in module.kernels.iter().enumerate() {
        called[kernel.function] = true;
        for range in ranges(module, &kernel.info, context) {
            let subject = Subject::Kernel(position, range);
            subjects.push((subject, &module[kernel.function], kernel.info.clone(), false));
        }
    }
    for id in module.definitions().into_iter().filter(|&id| !called[id]) {
        let info = KernelInfo::from_params("", &module[id].param_types());
        let rounds = if promises || info.args.is_empty() { 0..8 } else { 0..40 };
        let round = |round| (Subject::Function(id), &module[id], info.clone(), round >= 8);
        subjects.extend(rounds.map(round));
    }
    subjects
}

fn observe(
    module: &Module,
    subject: Subject,
    inputs: &Inputs,
    step_limit: u64,
    floats: &mut FloatStores,
) -> Result<Outcome> {
    let mut interpreter = Interpreter::new(module)?;
    interpreter.set_step_limit(Some(step_limit));
    let (Inputs { arguments, mut buffers }, services) = (inputs.clone(), CapturedOutput::default());
    let slices = &mut buffers.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>();
    let result = match subject {
        Subject::Kernel(kernel, range) => {
            let launch = Launch { kernel, range, arguments: &arguments, services: &services };
            interpreter.launch_observed(&launch, slices, floats).map(|_| Vec::new())
        }
        Subject::Function(id) => {
            let lanes = interpreter.call_observed(id, &arguments, slices, &services, floats);
            lanes.map(|lanes| {
                let mut bytes = eval::to_bytes(module[id].result, &lanes).to_vec();
                make_nans_equal(module[id].result, &mut bytes);
                bytes
            })
        }
    };
    if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Limit) {
        return Ok(Outcome::new());
    }
    let mut outcome = Outcome::from([
        (Owner::Launch("the result"), result?),
        (Owner::Launch("the output"), services.take()),
    ]);
    for (position, argument) in arguments.iter().enumerate() {
        if let Argument::Buffer { index, .. } = *argument {
            outcome.insert(Owner::Argument(position), std::mem::take(&mut buffers[index]));
        }
    }
    for (id, _) in module.globals().filter(|(_, global)| global.space == Space::Global) {
        outcome.insert(Owner::Variable(id), interpreter.variable(id).to_vec());
    }
    Ok(outcome)
}

fn first_difference(expected: &Outcome, found: &Outcome) -> Option<String> {
    if expected.is_empty() != found.is_empty() {
        return Some(format!("it {} ends", if found.is_empty() { "no longer" } else { "now" }));
    }
    expected.iter().find_map(|(name, before)| {
        // A variable that nothing uses may be gone.
        let after = found.get(name).filter(|&after| after != before)?;
        let at = before.iter().zip(after).take_while(|(a, b)| a == b).count() / 4 * 4;
        let show = |bytes: &[u8]| format!("{:02x?}", &bytes[at..bytes.len().min(at + 16)]);
        let name =
            if let Owner::Launch(name) = name { (*name).into() } else { format!("{name:?}") };
        Some(format!("{name} changed at byte {at}, from {} to {}", show(before), show(after)))
    })
}

fn normalise(outcome: &mut Outcome, floats: &FloatStores) {
    outcome.iter_mut().for_each(|(&owner, bytes)| floats.make_nans_equal(owner, bytes));
}
