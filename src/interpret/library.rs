//! Gives `builtin`, `convert`, image accesses and pipe operations the bodies that native code runs.

use rustc_hash::FxHashMap;

use crate::builtins;
use crate::builtins::image::Image;
use crate::error::Result;
use crate::ir::{Builder, Flags, FuncId, Function, Module, Op, Terminator, Type};

type Signature = (Op, Vec<Type>, Type, Flags);

/// A copy of the module in which each library operation is a call to a function that holds its
/// body. Values keep their ids, so messages still name the instructions of the original.
pub(super) fn with_bodies(original: &Module) -> Result<Module> {
    let mut module = original.clone();
    let mut bodies: FxHashMap<Signature, FuncId> = FxHashMap::default();
    for (id, function) in original.functions() {
        for value in function.insts() {
            let inst = &function[value];
            if !matches!(inst.op, Op::Builtin(_) | Op::Convert(..) | Op::Pipe(_))
                && !inst.op.is_image_access()
            {
                continue;
            }
            let operands = inst.args.iter().map(|&arg| function.ty(arg)).collect();
            let signature = (inst.op, operands, inst.ty, inst.flags);
            let body = match bodies.get(&signature) {
                Some(&body) => body,
                None => add_body(&mut module, &signature)?,
            };
            bodies.insert(signature, body);
            module[id][value].op = Op::Call(body);
        }
    }
    Ok(module)
}

fn add_body(module: &mut Module, &(op, ref operands, ty, flags): &Signature) -> Result<FuncId> {
    let mut function = Function::new(op.to_string(), operands, ty);
    let (args, entry) = (function.params().to_vec(), function.add_block());
    let mut b = Builder::new(&mut function, entry);
    let result = match op {
        Op::Builtin(builtin) => builtins::expand(&mut b, module, builtin, ty, &args, flags)?,
        Op::Convert(from, to, rounding) => {
            builtins::convert(&mut b, from, to, rounding, ty, args[0])
        }
        Op::Pipe(op) => builtins::pipe::expand(&mut b, module, op, ty, &args),
        Op::ImageRead(shape) => Image::open(&mut b, args[0], None, false).read(
            &mut b,
            module,
            shape,
            ty,
            args[1],
            &args[2..],
        ),
        Op::ImageWrite(shape) => {
            Image::open(&mut b, args[0], None, false).write(
                &mut b,
                module,
                shape,
                args[1],
                &args[2..],
            );
            b.terminate(Terminator::Return(None));
            return Ok(module.add_function(function));
        }
        _ => unreachable!("{op} is not a library operation"),
    };
    b.terminate(Terminator::Return((!ty.is_void()).then_some(result)));
    Ok(module.add_function(function))
}
