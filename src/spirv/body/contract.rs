//! Fuses multiplications with the additions that use them, where the module allows it.
//!
//! ```text
//! %p = fmul [contract] %a, %b       %n = fneg %c
//! %r = fsub [contract] %p, %c   =>  %r = fma %a, %b, %n
//! ```
//!
//! It happens here, once, so that the result depends on no target and no later pass.

use crate::ir::{Builder, Flags, Function, IdMap, Inst, Op, Rewrite, Value};

pub(super) fn fuse(function: &mut Function) {
    let may_fuse = |inst: &Inst| inst.flags.contains(Flags::CONTRACT);
    if !function.insts().any(|value| function.op(value) == Op::FMul && may_fuse(&function[value])) {
        return;
    }
    // A product with other uses stays whole, so that all of them see one value.
    let uses = function.use_counts();
    let mut fused: IdMap<Value, bool> = IdMap::with_capacity(function.value_capacity());
    let mut sides: IdMap<Value, Option<usize>> = IdMap::with_capacity(function.value_capacity());
    for value in function.insts() {
        let inst = &function[value];
        if matches!(inst.op, Op::FAdd | Op::FSub) && may_fuse(inst) {
            let is_product = |&arg: &Value| {
                function.op(arg) == Op::FMul && may_fuse(&function[arg]) && uses[arg] == 1
            };
            sides[value] = inst.args.iter().position(is_product);
            if let Some(side) = sides[value] {
                fused[inst.args[side]] = true;
            }
        }
    }
    function.rewrite(|b, value| match sides[value] {
        _ if fused[value] => Rewrite::Remove,
        Some(side) => Rewrite::Replace(multiply_add(b, value, side)),
        None => Rewrite::Keep,
    });
}

/// The `fma` for a sum or difference whose operand at `side` is the product.
fn multiply_add(b: &mut Builder<'_>, sum: Value, side: usize) -> Value {
    let Inst { op, ty, args, flags, .. } = b.function[sum].clone();
    let product = &b.function[args[side]];
    let (mut x, y, mut addend) = (product.args[0], product.args[1], args[1 - side]);
    let flags = flags & product.flags;
    match (op, side) {
        (Op::FSub, 0) => addend = b.unary(Op::FNeg, addend),
        (Op::FSub, _) => x = b.unary(Op::FNeg, x),
        _ => {}
    }
    b.flagged(Op::Fma, ty, &[x, y, addend], flags)
}
