//! A small assembler for tests. It checks nothing, so it can write invalid modules too.
//!
//! It takes `spirv-as`'s syntax, adds the preamble, sorts the sections, and has these shorthands:
//!
//! | Text | Meaning |
//! |---|---|
//! | `%i32`, `%f32x4`, `%global_i32`, `%private_NAME` | a type, declared at its first use |
//! | `5:i32`, `1,2:f32x2`, `null:NAME` | a constant |
//! | `kernel k %a:global_i32` | an entry point, with its function, parameters and first label |
//! | `function %f i32 %a:i32` | the same without the entry point |
//! | `;` | a new line |

use std::collections::HashMap;

use rspirv::grammar::{INSTRUCTION_TABLE, OPENCL_STD_100_INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{self, Op};

const PREAMBLE: &str = r#"
    OpCapability Kernel; OpCapability Addresses; OpCapability Linkage
    %std = OpExtInstImport "OpenCL.std"
    OpMemoryModel Physical64 OpenCL"#;

const SPACES: [(&str, &str); 6] = [
    ("global_", "CrossWorkgroup"),
    ("constant_", "UniformConstant"),
    ("local_", "Workgroup"),
    ("private_", "Function"),
    ("generic_", "Generic"),
    ("input_", "Input"),
];

pub fn assemble(text: &str) -> Vec<u8> {
    let mut assembler = Assembler::default();
    assembler.text(PREAMBLE);
    assembler.text(text);
    let header = [spirv::MAGIC_NUMBER, 0x0001_0600, 0, assembler.ids.len() as u32 + 1, 0];
    header.iter().chain(assembler.sections.iter().flatten()).flat_map(|w| w.to_le_bytes()).collect()
}

/// The scalar and the number of lanes of a type such as `f32x4`.
pub fn split_type(name: &str) -> Option<(&str, usize)> {
    let (scalar, lanes) = name.split_once('x').unwrap_or((name, "1"));
    let known = ["bool", "i8", "i16", "i32", "i64", "f16", "f32", "f64"].contains(&scalar);
    known.then_some((scalar, lanes.parse().ok()?))
}

/// The bits of a number of a scalar type. Hexadecimal gives the bits themselves.
pub fn encode(number: &str, scalar: &str) -> u64 {
    let float = || number.parse::<f64>().unwrap_or_else(|_| panic!("{number} is no float"));
    let bits = match (number.strip_prefix("0x"), scalar) {
        (Some(hex), _) => u64::from_str_radix(hex, 16).unwrap(),
        (_, "bool") => return (number == "true").into(),
        (_, "f16") => half::f16::from_f64(float()).to_bits().into(),
        (_, "f32") => (float() as f32).to_bits().into(),
        (_, "f64") => float().to_bits(),
        _ => number.parse::<i128>().unwrap_or_else(|_| panic!("{number} is no integer")) as u64,
    };
    bits & u64::MAX >> (64 - scalar[1..].parse::<u32>().unwrap())
}

#[derive(Default)]
struct Assembler {
    ids: HashMap<String, u32>,
    /// The preamble, entry points, modes, debug names, decorations, declarations and functions.
    sections: [Vec<u32>; 7],
    in_function: bool,
}

impl Assembler {
    fn text(&mut self, text: &str) {
        for line in text.split(['\n', ';']) {
            match *line.split_whitespace().collect::<Vec<_>>() {
                [] => {}
                ["kernel", name, ref params @ ..] => {
                    self.text(&format!("OpEntryPoint Kernel %{name} \"{name}\""));
                    self.function(&format!("%{name}"), "void", params);
                }
                ["function", name, result, ref params @ ..] => self.function(name, result, params),
                [result, "=", name, ref operands @ ..] => {
                    self.instruction(name, Some(result), operands)
                }
                [name, ref operands @ ..] => self.instruction(name, None, operands),
            }
        }
    }

    fn function(&mut self, name: &str, result: &str, params: &[&str]) {
        let params: Vec<_> = params.iter().map(|param| param.split_once(':').unwrap()).collect();
        let types: String = params.iter().map(|(_, ty)| format!(" %{ty}")).collect();
        self.text(&format!("{name}.type = OpTypeFunction %{result}{types}"));
        self.text(&format!("{name} = OpFunction %{result} 0 {name}.type"));
        for (param, ty) in params {
            self.text(&format!("{param} = OpFunctionParameter %{ty}"));
        }
        self.text(&format!("{name}.start = OpLabel"));
    }

    fn instruction(&mut self, name: &str, result: Option<&str>, operands: &[&str]) {
        let grammar = INSTRUCTION_TABLE.iter().find(|entry| entry.opname == &name[2..]);
        let grammar = grammar.unwrap_or_else(|| panic!("{name} is no instruction"));
        let mut words: Vec<u32> = operands.iter().flat_map(|text| self.operand(text)).collect();
        if let Some(result) = result {
            let typed = grammar.operands[0].kind == OperandKind::IdResultType;
            words.insert(usize::from(typed), self.number(result));
        }
        self.in_function |= grammar.opcode == Op::Function;
        let section = match grammar.opcode {
            Op::Capability | Op::Extension | Op::ExtInstImport | Op::MemoryModel => 0,
            Op::EntryPoint => 1,
            Op::ExecutionMode | Op::ExecutionModeId => 2,
            Op::String | Op::Source | Op::SourceContinued | Op::Name => 3,
            Op::Decorate | Op::DecorateId | Op::DecorationGroup | Op::GroupDecorate => 4,
            _ => 5 + usize::from(self.in_function),
        };
        self.in_function &= grammar.opcode != Op::FunctionEnd;
        self.sections[section].push((words.len() as u32 + 1) << 16 | grammar.opcode as u32);
        self.sections[section].extend(words);
    }

    fn operand(&mut self, text: &str) -> Vec<u32> {
        if let Some(string) = text.strip_prefix('"') {
            let mut bytes = string.trim_end_matches('"').replace('~', " ").into_bytes();
            bytes.resize(bytes.len() / 4 * 4 + 4, 0);
            return bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        }
        if text.starts_with('%') || text.contains(':') {
            if !self.ids.contains_key(text) {
                self.declare(text);
            }
            return vec![self.number(text)];
        }
        vec![
            text.parse()
                .ok()
                .or_else(|| enumerant(text))
                .unwrap_or_else(|| panic!("what is {text}?")),
        ]
    }

    fn number(&mut self, name: &str) -> u32 {
        let next = self.ids.len() as u32 + 1;
        *self.ids.entry(name.to_owned()).or_insert(next)
    }

    /// Declares a shorthand for a type or constant.
    fn declare(&mut self, name: &str) {
        let definition = match name.split_once(':') {
            Some((numbers, ty)) => Some(constant(numbers, ty)),
            None => type_definition(&name[1..]),
        };
        let in_function = std::mem::take(&mut self.in_function);
        definition.iter().for_each(|definition| self.text(&format!("{name} = {definition}")));
        self.in_function = in_function;
    }
}

fn type_definition(name: &str) -> Option<String> {
    if let Some((prefix, class)) = SPACES.iter().find(|space| name.starts_with(space.0)) {
        return Some(format!("OpTypePointer {class} %{}", &name[prefix.len()..]));
    }
    Some(match split_type(name) {
        None => return (name == "void").then(|| "OpTypeVoid".to_owned()),
        Some(("bool", 1)) => "OpTypeBool".to_owned(),
        Some((int, 1)) if int.starts_with('i') => format!("OpTypeInt {} 0", &int[1..]),
        Some((float, 1)) => format!("OpTypeFloat {}", &float[1..]),
        Some((scalar, lanes)) => format!("OpTypeVector %{scalar} {lanes}"),
    })
}

fn constant(numbers: &str, ty: &str) -> String {
    match (numbers, split_type(ty)) {
        ("null", _) | (_, None) => format!("OpConstantNull %{ty}"),
        ("true", Some((_, 1))) => "OpConstantTrue %bool".to_owned(),
        ("false", Some((_, 1))) => "OpConstantFalse %bool".to_owned(),
        (_, Some((scalar, 1))) => match encode(numbers, scalar) {
            bits if scalar.ends_with("64") => {
                format!("OpConstant %{ty} {} {}", bits as u32, bits >> 32)
            }
            bits => format!("OpConstant %{ty} {bits}"),
        },
        (_, Some((scalar, _))) => {
            let lanes: String =
                numbers.split(',').map(|lane| format!(" {lane}:{scalar}")).collect();
            format!("OpConstantComposite %{ty}{lanes}")
        }
    }
}

/// The number of a named operand. `Kernel` means the same in both places that it can stand.
fn enumerant(name: &str) -> Option<u32> {
    macro_rules! first_of {
        ($($kind:ident)*) => { None$(.or_else(|| name.parse::<spirv::$kind>().ok().map(|e| e as u32)))* };
    }
    let core = || INSTRUCTION_TABLE.iter().find(|entry| entry.opname == name);
    let opencl = || OPENCL_STD_100_INSTRUCTION_TABLE.iter().find(|entry| entry.opname == name);
    let named = first_of!(StorageClass Decoration BuiltIn ExecutionMode FPRoundingMode LinkageType
        FunctionParameterAttribute GroupOperation AddressingModel MemoryModel SourceLanguage);
    named
        .or_else(|| core().map(|entry| entry.opcode as u32))
        .or_else(|| opencl().map(|entry| entry.opcode.into()))
        .or_else(|| first_of!(Capability))
}
