//! Small programs that expand either compile or are refused by name. `tests/spirv` has the limits
//! of the reader.

use spirlift::passes::Context;
use spirlift::{ErrorKind, Object, ObjectOptions, Options, Pipeline, Program, Result, Target, ir};

/// A kernel that calls a function which calls another twice, and so on down to `leaf`.
fn doubling_calls(levels: u32, leaf: &str) -> Result<Object> {
    let mut text = format!(
        "kernel \"k\" @k per_item
         function @k(%p: ptr.global) {{\nstart:\ncall @f{levels}(%p)\nreturn\n}}
         function @f0(%p: ptr.global) {{\nstart:\n{leaf}\nreturn\n}}\n"
    );
    for level in 1..=levels {
        let call = format!("call @f{}(%p)\n", level - 1);
        text += &format!("function @f{level}(%p: ptr.global) {{\nstart:\n{call}{call}return\n}}\n");
    }
    Object::new(&Program::from_ir(ir::parse(&text)?, &Options::new())?, &ObjectOptions::new())
}

/// Runs one pass on a kernel with this body.
fn run_pass(pass: &str, body: &str) -> Result<()> {
    let text =
        format!("kernel \"k\" @k per_item\nfunction @k(%x: f64) {{\nstart:\n{body}return\n}}");
    let pipeline = pass.parse::<Pipeline>().unwrap().verifying(false);
    pipeline.run(&mut ir::parse(&text)?, &Context::new(Target::default()))
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, phrase: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains(phrase), "{error}");
}

#[test]
fn a_doubling_call_tree_stays_calls_where_it_can() {
    let object = doubling_calls(60, "%x: i32 = load.4 %p\n%y: i32 = mul %x, %x\nstore.4 %p, %y");
    assert!(object.unwrap().bytes().len() < 1 << 20);
}

#[test]
fn a_doubling_call_tree_that_must_be_inlined_is_refused() {
    assert_refused(doubling_calls(60, "barrier.work_group"), "instructions after inlining");
}

#[test]
fn too_many_barriers_are_refused() {
    assert_refused(
        run_pass("split-barriers", &"barrier.work_group\n".repeat(10_001)),
        "10001 barriers",
    );
}

#[test]
fn builtins_stop_expanding_at_the_limit() {
    let calls: String = (0..30_000).map(|n| format!("%y{n}: f64 = builtin.pow %x, %x\n")).collect();
    assert_refused(run_pass("expand-builtins", &calls), "limit of 800000 instructions");
}

/// Straight code that applies an operation to a loaded value again and again.
fn chain(op: &str, ty: &str, count: usize) -> String {
    let steps: String =
        (0..count).map(|n| format!("%v{}: {ty} = {op} %v{n}, %v0\n", n + 1)).collect();
    let start = "%id: i64 = query.global_id.0\n%at: ptr.global = ptr_add %p, %id";
    format!("{start}\n%v0: {ty} = load.1 %at\n{steps}store.1 %at, %v{count}")
}

#[test]
fn code_that_later_passes_would_multiply_is_refused_once_it_is_inlined() {
    for (op, ty) in [("sdiv", "i8x16"), ("fadd", "f16x16"), ("shl", "i8x32")] {
        assert_refused(doubling_calls(8, &chain(op, ty, 100)), "in pass inline: the code would");
    }
}

#[test]
fn the_cases_of_a_switch_count_towards_inlining() {
    let cases: Vec<_> = (0..10_000).map(|n| format!("{n}: end")).collect();
    let leaf = format!("%id: i64 = query.global_id.0\nswitch %id, end [{}]\nend:", cases.join(","));
    assert_refused(doubling_calls(12, &leaf), "instructions after inlining");
}

#[test]
fn a_width_that_would_pass_the_limit_is_not_used() {
    let body = chain("sdiv", "i32", 6000);
    let text =
        format!("kernel \"k\" @k\nfunction @k(%p: ptr.global) {{\nstart:\n{body}\nreturn\n}}");
    let mut module = ir::parse(&text).unwrap();
    let mut context = Context::new(Target::default());
    context.width = Some(32);
    let pipeline: Pipeline = "single-exit,split-barriers,vectorise".parse().unwrap();
    pipeline.run(&mut module, &context).unwrap();
    assert!(module.functions().count() == 2 && !module.to_string().contains("x32"));
}
