//! Macros that keep builtins away from faults in the front ends.
//!
//! Most of these faults give a valid module that holds no trace of what was meant, so the repair
//! has to come before it. `scripts/routes.py` looks for them.
//!
//! A builtin that is called under a disguised name stays an import, which `demangle` expands. The
//! real one is then named inside `sizeof`, so that clang still checks the call.

use std::fmt::Write;

use crate::passes::front::demangle::DISGUISE;

const INTEGERS: [&str; 8] = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"];
const LANES: [&str; 6] = ["", "2", "3", "4", "8", "16"];
const ROUNDINGS: [&str; 5] = ["", "_rtz", "_rte", "_rtp", "_rtn"];

const SYSTEM_HEADER: &str = "#pragma clang system_header\n";

/// clang 22 gives this the stride of `vload_half3`.
const ALIGNED_HALF_LOAD: &str =
    "#define vloada_half3(offset, pointer) vload_half3(0, (pointer) + 4 * (size_t)(offset))\n";

/// The header for clang's own back end.
pub(super) fn for_direct_route() -> String {
    [SYSTEM_HEADER, ALIGNED_HALF_LOAD, &conversions(), &predicates(), &exchanges()].concat()
}

/// The header for llvm-spirv.
pub(super) fn for_translated_route() -> String {
    [SYSTEM_HEADER, &exchanges()].concat()
}

/// clang 22 takes the signedness of an integer conversion from its result and not its operand, so
/// `convert_int(char)` extends with zeros and `convert_char_sat(int)` reads its operand as unsigned.
fn conversions() -> String {
    let mut text = format!(
        r"#define __convert(name, type, ...) __extension__ ({{ \
    __auto_type __operand = (__VA_ARGS__); \
    (void)sizeof((name)(__operand)); \
    type __attribute__((overloadable, const)) {DISGUISE}##name(__typeof__(__operand)); \
    {DISGUISE}##name(__operand); }})
"
    );
    for (integer, lanes) in INTEGERS.iter().flat_map(|ty| LANES.map(|lanes| (ty, lanes))) {
        let ty = format!("{integer}{lanes}");
        for (saturation, rounding) in ["", "_sat"].iter().flat_map(|s| ROUNDINGS.map(|r| (*s, r))) {
            let name = format!("convert_{ty}{saturation}{rounding}");
            let body = match (saturation, rounding, lanes) {
                ("", "" | "_rtz", "") => format!("(({ty})(__VA_ARGS__))"),
                ("", "" | "_rtz", _) => format!("__builtin_convertvector((__VA_ARGS__), {ty})"),
                _ => format!("__convert({name}, {ty}, __VA_ARGS__)"),
            };
            let _ = writeln!(text, "#define {name}(...) {body}");
        }
    }
    text
}

/// clang 22 keeps only the lowest bit of a constant predicate, so `work_group_all(2)` is false.
fn predicates() -> String {
    let define =
        |name: &str| format!("#define {name}(p, ...) {name}((int)(p) != 0, ##__VA_ARGS__)\n");
    let mut text = String::new();
    for vote in ["all", "any", "non_uniform_all", "non_uniform_any", "ballot"] {
        text += &define(&format!("sub_group_{vote}"));
    }
    let ways =
        ["reduce", "scan_inclusive", "scan_exclusive"].map(|way| format!("non_uniform_{way}"));
    for way in ways.iter().map(String::as_str).chain(["clustered_reduce"]) {
        for operation in ["and", "or", "xor"] {
            text += &define(&format!("sub_group_{way}_logical_{operation}"));
        }
    }
    text + &from_version_2(&["work_group_all", "work_group_any"].map(define).concat())
}

/// A compare-and-exchange of floats gives an invalid module in clang 22, and stops llvm-spirv 15.
/// The orders and scope can be dropped, since every such exchange is compiled as the strongest.
fn exchanges() -> String {
    let mut text = format!(
        r"#define __exchange(name, object, expected, desired, ...) __extension__ ({{ \
    __auto_type __object = (object); \
    __auto_type __expected = (expected); \
    __typeof__(+*__expected) __desired = (desired); \
    (void)sizeof((name)(__object, __expected, __desired, ##__VA_ARGS__)); \
    bool __attribute__((overloadable)) {DISGUISE}##name( \
        __typeof__(__object), __typeof__(__expected), __typeof__(__desired)); \
    {DISGUISE}##name(__object, __expected, __desired); }})
"
    );
    for form in ["strong", "weak", "strong_explicit", "weak_explicit"] {
        let name = format!("atomic_compare_exchange_{form}");
        let _ = writeln!(text, "#define {name}(...) __exchange({name}, __VA_ARGS__)");
    }
    from_version_2(&text)
}

/// A program in an older OpenCL C may have its own functions with these names.
fn from_version_2(macros: &str) -> String {
    format!("#if __OPENCL_C_VERSION__ >= 200\n{macros}#endif\n")
}
