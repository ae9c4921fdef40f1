//! Everything in the OpenCL environment is implemented, or is on the list in `docs/spirv.md` and
//! gets an error that names it. The environment comes from rspirv's copy of the grammar.

use std::collections::BTreeSet;

use rspirv::grammar::{
    INSTRUCTION_TABLE, Instruction, OPENCL_STD_100_INSTRUCTION_TABLE, OperandKind,
};
use rspirv::spirv::Capability::{self, *};
use rspirv::{dr::Operand, spirv::BuiltIn};
use spirlift::ErrorKind;

use crate::programs::module;

/// What OpenCL 1.2 to 3.0 and the Khronos extensions to them let a module declare.
const ENVIRONMENT: &[Capability] = &[
    Addresses,
    AtomicFloat16AddEXT,
    AtomicFloat16MinMaxEXT,
    AtomicFloat32AddEXT,
    AtomicFloat32MinMaxEXT,
    AtomicFloat64AddEXT,
    AtomicFloat64MinMaxEXT,
    BitInstructions,
    DeviceEnqueue,
    DotProduct,
    DotProductInput4x8Bit,
    DotProductInput4x8BitPacked,
    ExpectAssumeKHR,
    Float16,
    Float16Buffer,
    Float64,
    GenericPointer,
    GroupNonUniform,
    GroupNonUniformArithmetic,
    GroupNonUniformBallot,
    GroupNonUniformClustered,
    GroupNonUniformRotateKHR,
    GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative,
    GroupNonUniformVote,
    GroupUniformArithmeticKHR,
    Groups,
    Image1D,
    ImageBasic,
    ImageBuffer,
    ImageMipmap,
    ImageReadWrite,
    Int8,
    Int16,
    Int64,
    Int64Atomics,
    Kernel,
    Linkage,
    LiteralSampler,
    NamedBarrier,
    PipeStorage,
    Pipes,
    Sampled1D,
    SampledBuffer,
    ShaderClockKHR,
    SubgroupDispatch,
    Vector16,
];

/// Opcodes from here on belong to extensions.
const FIRST_EXTENSION: u32 = 4096;

fn environment() -> impl Iterator<Item = &'static Instruction<'static>> {
    INSTRUCTION_TABLE.iter().filter(|entry| match entry.capabilities {
        [] => (entry.opcode as u32) < FIRST_EXTENSION || entry.opname.ends_with("DecorateString"),
        _ if entry.opname.ends_with("AMD") => false,
        needed => needed.iter().any(|capability| ENVIRONMENT.contains(capability)),
    })
}

/// The text of an instruction before its operands, with `TYPE` for its type, and how many it has.
fn head(entry: &Instruction<'_>) -> (String, usize) {
    let has = |kind| entry.operands.iter().any(|operand| operand.kind == kind);
    match (has(OperandKind::IdResultType), has(OperandKind::IdResult)) {
        (true, _) => (format!("%probe = Op{} %TYPE", entry.opname), entry.operands.len() - 2),
        (_, true) => (format!("%probe = Op{}", entry.opname), entry.operands.len() - 1),
        _ => (format!("Op{}", entry.opname), entry.operands.len()),
    }
}

fn opencl_functions() -> impl Iterator<Item = (String, usize)> {
    let entries = OPENCL_STD_100_INSTRUCTION_TABLE.iter();
    entries.map(|entry| {
        (format!("%probe = OpExtInst %TYPE %std {}", entry.opname), entry.operands.len())
    })
}

pub fn instructions_in_functions() -> impl Iterator<Item = (String, usize)> {
    environment().map(head).chain(opencl_functions())
}

/// Whether a module is refused as unsupported, by an error with all of these words.
fn is_refused(declarations: &str, body: &str, words: &[&str]) -> bool {
    let spirv = module(declarations, &format!("{body}; %result = OpCopyObject %i32 %i"));
    crate::read(&spirv).is_err_and(|error| {
        let message = error.to_string();
        let cause = message.rsplit(": ").next().unwrap();
        let has = |word: &&str| cause.split([' ', '(', ')']).any(|found| found == *word);
        error.kind() == ErrorKind::Unsupported && words.iter().all(has)
    })
}

/// An instruction that is implemented complains of these operands, or of standing in the wrong place.
fn is_opcode_refused(entry: &Instruction<'_>, also_named: &[&str]) -> bool {
    let (head, count) = head(entry);
    let text = head.replace("TYPE", "i32") + &" 2:i32".repeat(count);
    let name = format!("Op{}", entry.opname);
    let words = [&[name.as_str()], also_named].concat();
    let use_it = if head.starts_with('%') { "%use = OpCopyObject %i32 %probe" } else { "" };
    is_refused("", &text, &words) || is_refused(&text, use_it, &words)
}

/// The names in the table under "Not supported".
fn documented() -> BTreeSet<String> {
    let page = include_str!("../../docs/spirv.md");
    let section = page.split("\n## ").find(|section| section.starts_with("Not supported")).unwrap();
    let rows = section.lines().filter(|line| line.starts_with('|'));
    rows.flat_map(|row| row.split('`').skip(1).step_by(2)).map(str::to_owned).collect()
}

#[test]
fn the_list_in_the_manual_is_exactly_what_is_refused() {
    let mut refused = BTreeSet::new();
    for capability in ENVIRONMENT {
        let name = format!("{capability:?}");
        let mut enabled =
            environment().filter(|entry| entry.capabilities == [*capability]).peekable();
        if enabled.peek().is_some() && enabled.all(|entry| is_opcode_refused(entry, &[&name])) {
            refused.insert(name);
        }
    }
    for entry in environment().filter(|entry| is_opcode_refused(entry, &[])) {
        // A capability on the list stands for all of its instructions.
        if !matches!(entry.capabilities, [only] if refused.contains(&format!("{only:?}"))) {
            refused.insert(format!("Op{}", entry.opname));
        }
    }
    assert_eq!(refused, documented());
}

#[test]
fn every_capability_may_be_declared() {
    let declarations: String =
        ENVIRONMENT.iter().map(|&c| format!("OpCapability {}\n", c as u32)).collect();
    let program = crate::read(&module(&declarations, "%result = OpNot %i32 %i")).unwrap();
    let declared = &program.modules()[0].capabilities;
    assert!(ENVIRONMENT.iter().all(|capability| declared.contains(&format!("{capability:?}"))));
}

#[test]
fn every_opencl_function_is_implemented() {
    for (head, count) in opencl_functions() {
        let text = head.replace("TYPE", "f32") + &" 2:f32".repeat(count);
        assert!(!is_refused("", &text, &[]), "{text}");
    }
}

#[test]
fn every_builtin_variable_is_implemented() {
    let is_known = |builtin: BuiltIn| {
        ["i32", "i32x4"].iter().any(|ty| {
            let variable = format!(
                "OpDecorate %v BuiltIn {}; %v = OpVariable %input_{ty} Input",
                builtin as u32
            );
            crate::read(&module(
                &variable,
                &format!("%a = OpLoad %{ty} %v; %result = OpNot %i32 %i"),
            ))
            .is_ok()
        })
    };
    let mut count = 0;
    for builtin in (0..8192).filter_map(BuiltIn::from_u32) {
        let needed = Operand::BuiltIn(builtin).required_capabilities();
        let in_environment = match builtin {
            _ if needed.is_empty() => (builtin as u32) < FIRST_EXTENSION,
            _ => needed.iter().any(|capability| ENVIRONMENT.contains(capability)),
        };
        assert_eq!(is_known(builtin), in_environment, "{builtin:?}");
        count += usize::from(in_environment);
    }
    assert_eq!(count, 22);
}
