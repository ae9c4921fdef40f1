//! One instruction at a time, against the values in `tests/fixtures/spirv/*.table`.
//!
//! A row is `OPERATION OPERANDS => RESULT`. An operand `5:i32` is loaded from memory, by each
//! work-item from its own copy; `=5:i32` is a constant; `@Decoration=Operand` decorates the result;
//! anything else is a literal. A lower-case operation is from OpenCL.std. `~>` in place of `=>`
//! allows a float a relative error of 1e-5.

use std::fmt::Write;

use spirlift::NdRange;

use crate::assemble::{assemble, encode, split_type};
use crate::common::{buffer, fixture_path, zeros};

/// The room for each operand and result.
const CELL: usize = 128;
/// Two full vectors, and a rest.
const ITEMS: usize = 19;

struct Row<'t> {
    text: &'t str,
    operation: &'t str,
    operands: Vec<&'t str>,
    numbers: &'t str,
    ty: &'t str,
}

fn rows(table: &str) -> Vec<Row<'_>> {
    fn row(text: &str) -> Row<'_> {
        let words: Vec<_> = text.split_whitespace().collect();
        let [operation, operands @ .., "=>" | "~>", result] = &words[..] else { panic!("{text}") };
        let (numbers, ty) = result.split_once(':').unwrap();
        Row { text, operation, operands: operands.to_vec(), numbers, ty }
    }
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(row).collect()
}

/// The type that holds a type in memory.
fn stored(ty: &str) -> String {
    ty.replace("bool", "i8")
}

fn bytes(numbers: &str, ty: &str) -> Vec<u8> {
    let (scalar, _) = split_type(ty).unwrap();
    let size = stored(scalar)[1..].parse::<usize>().unwrap() / 8;
    numbers
        .split(',')
        .flat_map(|lane| encode(lane, scalar).to_le_bytes().into_iter().take(size))
        .collect()
}

/// Assembly that makes `%{name}` point to a cell of the work-item's part of a buffer.
fn cell(name: &str, buffer: &str, position: usize, ty: &str) -> String {
    format!(
        "%{name}.bytes = OpInBoundsPtrAccessChain %global_i8 %{buffer} {}:i64
         %{name} = OpBitcast %global_{} %{name}.bytes\n",
        position * CELL,
        stored(ty)
    )
}

fn load(name: &str, position: usize, ty: &str) -> String {
    let (address, stored) = (cell(&format!("{name}.at"), "own_in", position, ty), stored(ty));
    if stored == ty {
        return format!("{address}%{name} = OpLoad %{ty} %{name}.at\n");
    }
    format!(
        "{address}%{name}.int = OpLoad %{stored} %{name}.at; %{name} = OpINotEqual %{ty} %{name}.int null:{stored}\n"
    )
}

fn store(name: &str, position: usize, ty: &str) -> String {
    let (address, stored) = (cell(&format!("{name}.to"), "own_out", position, ty), stored(ty));
    if stored == ty {
        return format!("{address}OpStore %{name}.to %{name}\n");
    }
    let ones = vec!["1"; split_type(ty).unwrap().1].join(",");
    format!(
        "{address}%{name}.int = OpSelect %{stored} %{name} {ones}:{stored} null:{stored}; OpStore %{name}.to %{name}.int\n"
    )
}

/// A kernel that computes every row, and one work-item's input. With `folded`, each row is a
/// constant expression.
fn program(rows: &[Row<'_>], folded: bool) -> (Vec<u8>, Vec<u8>) {
    let (mut constants, mut code, mut input) = (String::new(), String::new(), Vec::new());
    for (position, Row { operation, operands, ty, .. }) in rows.iter().enumerate() {
        let mut words = String::new();
        for operand in operands {
            match operand.split_once(':') {
                _ if operand.starts_with('@') => {
                    writeln!(code, "OpDecorate %r{position} {}", operand[1..].replace('=', " "))
                        .unwrap();
                }
                Some((numbers, ty)) if !folded && !numbers.starts_with('=') => {
                    let name = format!("a{}", input.len());
                    code += &load(&name, input.len() / CELL, ty);
                    input.extend(bytes(numbers, ty));
                    input.resize(input.len().next_multiple_of(CELL), 0);
                    write!(words, " %{name}").unwrap();
                }
                _ => write!(words, " {}", operand.trim_start_matches('=')).unwrap(),
            }
        }
        match operation.starts_with(char::is_lowercase) {
            _ if folded => {
                writeln!(constants, "%r{position} = OpSpecConstantOp %{ty} {operation}{words}")
            }
            true => writeln!(code, "%r{position} = OpExtInst %{ty} %std {operation}{words}"),
            false => writeln!(code, "%r{position} = Op{operation} %{ty}{words}"),
        }
        .unwrap();
        code += &store(&format!("r{position}"), position, ty);
    }
    input.resize(input.len().max(CELL), 0);
    let text = format!(
        "{constants}
         OpDecorate %id BuiltIn GlobalLinearId; %id = OpVariable %input_i64 Input
         kernel k %in:global_i8 %out:global_i8
         %item = OpLoad %i64 %id
         %from = OpIMul %i64 %item {}:i64; %own_in = OpInBoundsPtrAccessChain %global_i8 %in %from
         %to = OpIMul %i64 %item {}:i64; %own_out = OpInBoundsPtrAccessChain %global_i8 %out %to
         {code}
         OpReturn; OpFunctionEnd",
        input.len(),
        rows.len() * CELL
    );
    (assemble(&text), input)
}

fn matches(row: &Row<'_>, found: &[u8]) -> bool {
    let expected = bytes(row.numbers, row.ty);
    if !row.text.contains("~>") {
        return found.starts_with(&expected);
    }
    let floats = |bytes: &[u8]| crate::common::elements::<f32>(bytes);
    let close = |(expected, found): (f32, f32)| {
        (expected - found).abs() <= 1e-5 * expected.abs() || (expected.is_nan() && found.is_nan())
    };
    floats(&expected).into_iter().zip(floats(found)).all(close)
}

fn check_rows(rows: &[Row<'_>], folded: bool) {
    let (spirv, input) = program(rows, folded);
    let inputs = [buffer(&input.repeat(ITEMS)), zeros::<u8>(ITEMS * rows.len() * CELL)];
    let outcome = crate::run(&spirv, &NdRange::new(&[ITEMS]).with_local(&[ITEMS]), &inputs);
    let results = rows.iter().cycle().zip(outcome.buffers[1].chunks(CELL));
    let mut wrong: Vec<_> = results
        .filter(|(row, found)| !matches(row, found))
        .map(|(row, found)| {
            format!("{} gave {:02x?}", row.text, &found[..bytes(row.numbers, row.ty).len()])
        })
        .collect();
    wrong.sort();
    wrong.dedup();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn table(name: &str) -> String {
    std::fs::read_to_string(fixture_path(&format!("spirv/{name}.table"))).unwrap()
}

fn check(name: &str) {
    rows(&table(name)).chunks(24).for_each(|rows| check_rows(rows, false));
}

#[test]
fn core_operations() {
    check("core");
}

#[test]
fn operations_that_constant_expressions_share() {
    check("foldable");
}

#[test]
fn constant_expressions() {
    check_rows(&rows(&table("foldable")), true);
}

#[test]
fn opencl_functions() {
    check("opencl");
}
