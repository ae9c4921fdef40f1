//! An optimisation, written outside the compiler.
//!
//! In C, `x * 0.5` with a `float` x is computed in `double`, which halves the lanes of a vector:
//!
//! ```text
//! %wide: f64 = fresize %x
//! %product: f64 = fmul %wide, 0.5        =>    %result: f32 = fmul %x, 0.5
//! %result: f32 = fresize %product
//! ```
//!
//! A double has more than twice a float's digits, so for one `+`, `-`, `*`, `/` or square root of
//! floats, rounding twice gives what rounding once does. The results do not change at all.

use std::time::{Duration, Instant};

use spirlift::ir::{Builder, Function, Op, Rewrite, Scalar, Type, Value};
use spirlift::passes::{Context, Pass};
use spirlift::{Arg, NdRange, Options, Pipeline, Program, ir};

const NARROW_DOUBLES: Pass =
    Pass::per_function("narrow-doubles", "Compute in float what double would not improve", run);

fn run(function: &mut Function, _: &Context) {
    // What this leaves unused is for `remove-dead-code`.
    function
        .rewrite(|builder, value| narrow(builder, value).map_or(Rewrite::Keep, Rewrite::Replace));
}

fn narrow(builder: &mut Builder<'_>, value: Value) -> Option<Value> {
    let inst = &builder.function[value];
    if inst.op != Op::FResize || inst.ty.scalar() != Scalar::F32 {
        return None;
    }
    let (float, wide) = (inst.ty, builder.function[inst.args[0]].clone());
    let is_basic = matches!(wide.op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Sqrt);
    if !is_basic || wide.ty.scalar() != Scalar::F64 {
        return None;
    }
    let operands = wide.args.iter().map(|&arg| as_float(builder.function, arg, float));
    let operands: Vec<Value> = operands.collect::<Option<_>>()?;
    Some(builder.inst(wide.op, float, &operands))
}

/// The float that a double is exactly equal to, if one is at hand.
fn as_float(function: &mut Function, double: Value, float: Type) -> Option<Value> {
    match function.op(double) {
        Op::FResize => {
            Some(function[double].args[0]).filter(|&source| function.ty(source) == float)
        }
        Op::Const(bits) => {
            let number = f64::from_bits(bits);
            (f64::from(number as f32) == number).then(|| function.float_constant(float, number))
        }
        _ => None,
    }
}

/// `data[i] = data[i] / 3.0`
const KERNEL: &str = r#"
kernel "third" @third
function @third(%data: ptr.global) {
start:
  %i: i64 = query.global_id.0
  %offset: i64 = shl %i, 2
  %at: ptr.global = ptr_add %data, %offset
  %x: f32 = load.4 %at
  %wide: f64 = fresize %x
  %quotient: f64 = fdiv %wide, 3.0
  %result: f32 = fresize %quotient
  store.4 %at, %result
  return
}"#;

#[expect(unsafe_code, reason = "calls native code")]
fn main() -> spirlift::Result<()> {
    let with_pass = Pipeline::standard().insert_after("simplify", NARROW_DOUBLES)?;
    for (name, pipeline) in [("standard", Pipeline::standard()), ("with the pass", with_pass)] {
        let program = Program::from_ir(ir::parse(KERNEL)?, &Options::new().pipeline(pipeline))?;
        let (kernel, mut data) = (program.kernel("third")?, vec![1e10f32; 1 << 20]);
        let mut best = Duration::MAX;
        for _ in 0..20 {
            let start = Instant::now();
            // SAFETY: each work-item touches its own element.
            unsafe { kernel.launch(&NdRange::new(&[data.len()]), &mut [Arg::buffer(&mut data)])? };
            best = best.min(start.elapsed());
        }
        println!("{name}: {} in {best:.0?} a launch", data[0]);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use spirlift::testing::{check, context};

    use super::*;

    /// The text after the pass, which the verifier and the interpreter have checked.
    fn narrowed(text: &str) -> String {
        let passes = [NARROW_DOUBLES, Pipeline::find("remove-dead-code").unwrap()];
        check(&passes, &context(), text).unwrap().to_string()
    }

    #[test]
    fn a_constant_that_a_float_holds_is_narrowed() {
        let text = narrowed(KERNEL);
        assert!(text.contains("f32 = fdiv %x, 3.0") && !text.contains("f64"), "{text}");
    }

    #[test]
    fn any_other_constant_stays_wide() {
        assert!(narrowed(&KERNEL.replace("3.0", "0.1")).contains("f64 = fdiv %wide, 0.1"));
    }

    #[test]
    fn the_example_runs() {
        main().unwrap();
    }
}
