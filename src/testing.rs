//! What the tests of passes share.

use crate::ir::{Module, parse};
use crate::passes::{Context, Pass};
use crate::pipeline::Pipeline;
use crate::target::Target;

/// The context that snapshots are taken in.
pub(crate) fn context() -> Context {
    Context::new(Target::reference())
}

/// Runs passes on IR text, verifying the module and its text form after each.
#[track_caller]
pub(crate) fn run_passes(passes: &[Pass], context: &Context, text: &str) -> Module {
    let mut module = parse(text).unwrap_or_else(|error| panic!("{error}"));
    let pipeline = Pipeline::new(passes.to_vec()).verifying(true);
    let outcome = pipeline
        .run_observed(&mut module, context, |_, module, _| parse(&module.to_string()).map(drop));
    outcome.unwrap_or_else(|error| panic!("{error}\n{module}"));
    module
}

/// Compares text with `tests/snapshots/{name}.snap`.
#[track_caller]
pub(crate) fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!({
        snapshot_path => "../tests/snapshots",
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!(name, text);
    });
}

/// Runs one pass on IR text, and compares the result with the snapshot `{pass}__{case}`.
#[track_caller]
pub(crate) fn check_pass(pass: Pass, case: &str, text: &str) {
    check_passes(&[pass], &context(), case, text);
}

/// Runs passes on IR text, and compares the result with the snapshot `{last pass}__{case}`.
#[track_caller]
pub(crate) fn check_passes(passes: &[Pass], context: &Context, case: &str, text: &str) {
    let module = run_passes(passes, context, text);
    assert_snapshot(&format!("{}__{case}", passes[passes.len() - 1].name), &module.to_string());
}
