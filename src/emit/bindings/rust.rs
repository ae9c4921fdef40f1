//! The bindings for Rust, which need nothing but the standard library.

use std::fmt::{self, Write};

use super::layout::{Field, HostType, Layouts, Record};
use super::names::{Language, Scope};
use super::{comment, cpu_level, local_size_limits};
use crate::emit::symbol;
use crate::ir::{Kernel, Module};
use crate::target::Target;

/// Generated code must not trouble the lints of the crate that includes it.
const ALLOW: &str = "#[allow(dead_code, missing_docs, nonstandard_style, unsafe_code, unused_imports, clippy::all, clippy::pedantic)]";

/// The bindings of the object that a lowered module gives.
pub(crate) fn rust_bindings(module: &Module, target: &Target, prefix: &str) -> String {
    let support = include_str!("support/launch.rs");
    let mut out = format!(
        "// Kernels for {target}. Written by spirlift; do not edit.

{ALLOW}
mod launch {{
{support}}}

{ALLOW}
pub use launch::{{Error, Range}};
"
    );
    let mut functions = Scope::new(Language::Rust, [""]);
    let mut layouts = Layouts::new(Language::Rust, []);
    for kernel in &module.kernels {
        let names = [functions.claim(&kernel.info.name), symbol(prefix, &kernel.info.name)];
        write_kernel(&mut out, kernel, names, &mut layouts, cpu_level(target))
            .expect("a string takes any text");
    }
    out
}

fn write_kernel(
    out: &mut String,
    kernel: &Kernel,
    [name, symbol]: [String; 2],
    layouts: &mut Layouts,
    cpu_level: u32,
) -> fmt::Result {
    let (structs, block) = layouts.arguments(
        &kernel.info,
        &name,
        "Args".into(),
        &["range", "args", "kernel", "entry"],
    );
    for record in &structs {
        write!(out, "\n{ALLOW}\n{}", definition(record))?;
    }
    let [required, most] = local_size_limits(kernel);
    let (group_bytes, item_bytes) = (kernel.group_bytes, kernel.item_bytes);
    let parameters: String = block.members().map(parameter).collect();
    let fields: String = block.fields.iter().map(initialiser).collect();
    let local = block.members().filter(|field| field.ty == HostType::LocalSize);
    let local_sizes = local.map(|field| field.name.as_str()).collect::<Vec<_>>().join(", ");
    let block: String = definition(&block).lines().map(|line| format!("    {line}\n")).collect();
    write!(
        out,
        "
/// Runs `{comment}`.
///
/// # Safety
/// With this range and these arguments, the kernel must stay inside its buffers and arrays.
{ALLOW}
pub unsafe fn {name}(range: Range{parameters}) -> ::core::result::Result<(), Error> {{
{block}    unsafe extern \"C\" {{
        #[link_name = \"{symbol}\"]
        fn entry(args: *const u8, range: *const launch::Raw, first: u64, end: u64, scratch: *mut u8, services: *const u8);
    }}
    let kernel = launch::Kernel {{
        entry,
        cpu_level: {cpu_level},
        group_bytes: {group_bytes},
        item_bytes: {item_bytes},
        required: [{required}],
        most: [{most}],
    }};
    let args = Args {{{fields} }};
    unsafe {{ kernel.run(range, (&raw const args).cast(), &[{local_sizes}]) }}
}}
",
        comment = comment(&kernel.info),
    )
}

fn definition(record: &Record) -> String {
    let Record { name, size, .. } = record;
    let field = |field: &Field| format!("    pub {}: {},\n", field.name, spell(&field.ty));
    let offset = |field: &Field| {
        format!(" && ::core::mem::offset_of!({name}, {}) == {}", field.name, field.offset)
    };
    format!(
        "#[derive(Clone, Copy, Debug)]
#[repr(C{packed})]
pub struct {name} {{
{fields}}}
const _: () = assert!(::core::mem::size_of::<{name}>() == {size}{offsets});
",
        packed = if record.packed { ", packed" } else { "" },
        fields = record.fields.iter().map(field).collect::<String>(),
        offsets = record.members().map(offset).collect::<String>(),
    )
}

/// A buffer is a slice, of any plain type if the module does not say.
fn parameter(Field { name, ty, .. }: &Field) -> String {
    let HostType::Pointer { to, constant } = ty else { return format!(", {name}: {}", spell(ty)) };
    let element = to.as_deref().map_or_else(|| "impl Copy".to_owned(), spell);
    format!(", {name}: &{}[{element}]", if *constant { "" } else { "mut " })
}

fn initialiser(Field { name, ty, is_padding, .. }: &Field) -> String {
    match ty {
        HostType::Array(_, count) if *is_padding => format!(" {name}: [0; {count}],"),
        HostType::Pointer { constant: true, .. } => format!(" {name}: {name}.as_ptr().cast(),"),
        HostType::Pointer { .. } => format!(" {name}: {name}.as_mut_ptr().cast(),"),
        _ => format!(" {name},"),
    }
}

fn spell(ty: &HostType) -> String {
    match ty {
        HostType::Int { bits, signed } => format!("{}{bits}", if *signed { 'i' } else { 'u' }),
        HostType::Float(bits) => format!("f{bits}"),
        HostType::LocalSize => "usize".to_owned(),
        HostType::Array(element, count) => format!("[{}; {count}]", spell(element)),
        HostType::Record { name, .. } => name.clone(),
        HostType::Pointer { to, constant } => {
            let to = to.as_deref().map_or_else(|| "::core::ffi::c_void".to_owned(), spell);
            format!("*{} {to}", if *constant { "const" } else { "mut" })
        }
    }
}
