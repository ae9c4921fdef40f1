//! Writes into a kernel what its launch knows about the arguments.
//!
//! Known as run-time specialisation (partial evaluation). An integer becomes a constant, which
//! gives loops their counts, rows their strides and divisions their divisors. A buffer that
//! overlaps no other argument becomes `restrict`, so that loads can be hoisted and sums kept in
//! registers. The runtime checks both facts at every launch, and runs this code only when they
//! hold.
//!
//! ```text
//! kernel "k" (global, value 4)                 kernel "k" (restrict global, value 4)
//! %row = mul %y, %width                =>      %row = mul %y, 1920
//! ```

use crate::error::Result;
use crate::ir::{ArgKind, KernelForm, KnownArgument, Module, Qualifier, Replacements, eval};
use crate::passes::{Context, Pass};

pub(crate) const PASS: Pass = Pass::whole_module(
    "specialise-arguments",
    "Use the integers of a launch, and that its buffers do not overlap",
    run,
)
.known_as("run-time specialisation (partial evaluation)");

fn run(module: &mut Module, context: &Context) -> Result<()> {
    let [kernel] = &module.kernels[..] else { return Ok(()) };
    if kernel.form != KernelForm::PerItem || context.known_arguments.is_empty() {
        return Ok(());
    }
    let mut kernel = kernel.clone();
    let function = &mut module[kernel.function];
    let (mut constants, mut values, mut apart) = (Replacements::default(), Vec::new(), Vec::new());
    let arguments = kernel.info.args.iter_mut().zip(&context.known_arguments);
    for (position, (argument, known)) in arguments.enumerate() {
        let (param, name) = (function.params()[position], argument.name.clone());
        let (ty, name) =
            (function.ty(param), name.unwrap_or_else(|| format!("argument {position}")));
        match (known, argument.kind) {
            (&Some(KnownArgument::Integer(bits)), _) if ty.is_int() => {
                let lanes = eval::from_bytes(ty, &bits.to_le_bytes()[..ty.bytes() as usize]);
                constants.insert(param, function.constant_lanes(ty, &lanes));
                let numbers = lanes.iter().map(|&lane| ty.scalar().signed(lane).to_string());
                values.push(format!("{name} = {}", numbers.collect::<Vec<_>>().join(" ")));
            }
            (Some(KnownArgument::Apart | KnownArgument::Tally), ArgKind::Buffer(_))
                if !argument.qualifiers.contains(&Qualifier::Restrict) =>
            {
                argument.qualifiers.push(Qualifier::Restrict);
                apart.push(name);
            }
            _ => {}
        }
    }
    constants.apply(function);
    if !values.is_empty() {
        kernel.remarks.push(format!("this code is for launches with {}", values.join(", ")));
    }
    if !apart.is_empty() {
        let names = apart.join(", ");
        kernel.remarks.push(format!("this code is for launches in which nothing overlaps {names}"));
    }
    module.kernels[0] = kernel;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::parse;
    use crate::pipeline::Pipeline;
    use crate::testing::{assert_snapshot, context};

    /// The interpreter's inputs are random, so it cannot judge this pass. `tests/launches.rs` does.
    #[test]
    fn known_integers_and_buffers_are_written_in_and_floats_stay() {
        let text = "kernel \"k\" @k
            function @k(%a: ptr.global, %b: ptr.global, %n: i32, %scale: f32, %size: i32x2) {
            start:
              store.4 %a, %n
              store.4 %b, %scale
              store.4 %a, %size
              return
            }";
        let (apart, seven) = (Some(KnownArgument::Apart), Some(KnownArgument::Integer(7)));
        let context = Context {
            known_arguments: vec![
                apart,
                None,
                seven,
                seven,
                Some(KnownArgument::Integer(480 << 32 | 640)),
            ],
            ..context()
        };
        let mut module = parse(text).unwrap();
        Pipeline::new(vec![PASS]).run(&mut module, &context).unwrap();
        let remarks = module.kernels[0].remarks.join("\n");
        assert_snapshot("specialise-arguments__known", &format!("{module}\n{remarks}"));
    }
}
