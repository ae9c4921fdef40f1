//! A pass that instruments kernels, to count the bytes that they load and store.
//!
//! It gives each kernel one more argument, a buffer of counters, and adds to those atomically.
//! Counting a whole block at its start takes one addition for each counter, not for each access.

use spirlift::ir::{
    ArgInfo, ArgKind, AtomicOp, Builder, Function, Inst, Module, Op, Order, Space, Type,
};
use spirlift::passes::{Context, Pass, Properties};
use spirlift::{Arg, Error, ErrorKind, NdRange, Options, Pipeline, Program, Result, Target};

const COUNTERS: [&str; 4] = ["global loads", "global stores", "local loads", "local stores"];

const COUNT_ACCESSES: Pass =
    Pass::whole_module("count-accesses", "Count the bytes that kernels load and store", run)
        .requires(Properties::NO_MANGLED_CALLS);

fn run(module: &mut Module, _: &Context) -> Result<()> {
    for position in 0..module.kernels.len() {
        let kernel = &mut module.kernels[position];
        kernel.info.args.push(ArgInfo::new(ArgKind::Buffer(Space::Global)));
        let id = kernel.function;
        if module[id].contains(|op| op.callee().is_some()) {
            let message =
                format!("{} makes calls, whose accesses would go uncounted", module[id].name);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        instrument(&mut module[id]);
    }
    Ok(())
}

fn instrument(function: &mut Function) {
    let counters = function.add_param(Type::ptr(Space::Global));
    for block in function.blocks().collect::<Vec<_>>() {
        let insts = std::mem::take(&mut function[block].insts);
        let mut totals = [0; COUNTERS.len()];
        for (counter, bytes) in insts.iter().filter_map(|&inst| access(function, &function[inst])) {
            totals[counter] += u64::from(bytes);
        }
        let mut builder = Builder::new(function, block);
        for (counter, total) in (0..).zip(totals).filter(|(_, total)| *total > 0) {
            let operands =
                [builder.ptr_offset(counters, 8 * counter), builder.constant(Type::I64, total)];
            builder.inst(Op::Atomic(AtomicOp::Add, Order::Relaxed), Type::I64, &operands);
        }
        function[block].insts.extend(insts);
    }
}

/// The counter that an instruction adds to, and how many bytes.
fn access(function: &Function, inst: &Inst) -> Option<(usize, u32)> {
    let (direction, ty) = match inst.op {
        Op::Load(_) => (0, inst.ty),
        Op::Store(_) => (1, function.ty(inst.args[1])),
        _ => return None,
    };
    match function.ty(inst.args[0]).space()? {
        Space::Global | Space::Constant => Some((direction, ty.bytes())),
        Space::Local => Some((2 + direction, ty.bytes())),
        _ => None,
    }
}

/// Sums 1,024 floats in groups of 64, and gives the counters.
#[expect(unsafe_code, reason = "calls native code")]
fn measure() -> Result<[u64; COUNTERS.len()]> {
    let spirv = include_bytes!("../tests/fixtures/bench/tree_reduce.O0.spv");

    // The pass changes the arguments, which a program must know before it launches anything.
    // So it runs ahead of the usual pipeline, on code that is inlined and has no variables left.
    let mut module = Program::new(spirv)?.to_ir();
    let early = Pipeline::standard().until("simplify")?.insert_after("simplify", COUNT_ACCESSES)?;
    early.run(&mut module, &Context::new(Target::host()))?;
    let kernel = Program::from_ir(module, &Options::new())?.kernel("tree_reduce")?;

    let (input, mut sums, mut counters) = ([1.0f32; 1024], [0.0f32; 16], [0u64; COUNTERS.len()]);
    let args = &mut [
        Arg::input(&input),
        Arg::buffer(&mut sums),
        Arg::local(64 * 4),
        Arg::buffer(&mut counters),
    ];
    // SAFETY: the kernel reads a float for each work-item, and writes one for each group.
    unsafe { kernel.launch(&NdRange::new(&[1024]).with_local(&[64]), args)? };
    assert_eq!(sums, [64.0; 16]);
    Ok(counters)
}

fn main() -> Result<()> {
    for (name, bytes) in COUNTERS.iter().zip(measure()?) {
        println!("{bytes:>6} bytes of {name}");
    }
    Ok(())
}

#[test]
fn a_tree_of_63_additions_loads_twice_and_stores_once_for_each() {
    let per_group = [64, 1, 2 * 63 + 1, 64 + 63];
    assert_eq!(measure().unwrap(), per_group.map(|floats| 16 * 4 * floats));
}
