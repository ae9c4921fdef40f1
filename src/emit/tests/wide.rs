//! The emitter for wide code: its table of instructions, its conventions, and each of its steps.

use std::collections::BTreeSet;

use cranelift_module::Module as _;
use iced_x86::Code;

use super::harness::{Suite, lowered};
use super::{cases, programs};
use crate::emit::compile::Job;
use crate::emit::disassemble::reachable;
use crate::emit::object::declare;
use crate::emit::{asm, steps, x64};
use crate::error::ErrorKind;
use crate::ir::{Id, Module, Op, Value, parse};
use crate::target::{Cpu, Target};
use crate::testing::assert_snapshot;

fn avx2(triple: Option<&str>) -> Target {
    assert!(Cpu::X86_64V3.runs_here(), "this test needs a CPU with AVX2");
    Target::new(triple, Some("x86-64-v3")).unwrap()
}

/// The opcodes in the wide functions of a lowered module.
fn opcodes(module: &Module, target: &Target) -> BTreeSet<Code> {
    let (out, symbols) = declare(module, target).unwrap();
    let job = Job { module, target, symbols: &symbols, isa: out.isa(), with_assembly: false };
    let mut allocator = regalloc2::Ctx::default();
    let wide = symbols.functions().iter().filter(|&&id| x64::is_needed(&module[id]));
    let compiled = wide.map(|&id| x64::compile(&job, id, &mut allocator).unwrap());
    compiled.flat_map(|code| reachable(&code.bytes).0).map(|inst| inst.code()).collect()
}

#[test]
fn every_instruction_of_the_table_agrees_with_the_interpreter() {
    let target = avx2(None);
    let all = [cases::every_operation(), cases::shuffles(), cases::chains()].concat();
    let suite = Suite::new(all.into_iter().map(cases::with_wide_load).collect());
    let modules = [suite.check_natively(&target), programs::check(&programs::all(), &target)];
    let mut tested: BTreeSet<Code> = modules.iter().flat_map(|it| opcodes(it, &target)).collect();
    // In this process a callee may be far away, so the calls that ran were through a register.
    tested.insert(Code::Call_rm64);
    let missed: BTreeSet<_> = x64::OPCODES.iter().filter(|code| !tested.contains(code)).collect();
    assert!(missed.is_empty(), "no case has {missed:?}");
}

#[test]
fn calls_follow_the_convention_of_windows() {
    programs::check(&programs::with_calls_and_spills(), &avx2(Some("x86_64-pc-windows-gnu")));
}

/// A loop with an addressing mode, a constant, a fused branch, and a call on a cold path.
const SCALE: &str = r#"
    file "scale.cl"
    function @scale(%p: ptr.global, %n: i64, %by: f32) public {
    start:
      %factor: f32x8 = splat %by
      jump again
    again:
      %i: i64 = phi start: 0, latch: %next
      %offset: i64 = shl %i, 2
      %at: ptr.global = ptr_add %p, %offset
      %x: f32x8 = load.4 %at !0:3:1
      %y: f32x8 = fmul %factor, %x !0:3:9
      %large: boolx8 = fcmp.ogt %y, 100.0:f32x8 !0:4:1
      %some: bool = any %large !0:4:1
      branch %some, rare, latch
    rare: cold
      call @note(%at) !0:5:1
      jump latch
    latch:
      store.4 %at, %y !0:6:1
      %next: i64 = add %i, 8
      %more: bool = icmp.ult %next, %n
      branch %more, again, done
    done:
      return
    }
    function @note(%at: ptr.global) {
    start:
      store.4 %at, 0:i32
      return
    }"#;

#[test]
fn each_step_has_a_printed_form() {
    let target = Target::reference();
    let steps = steps(&lowered(parse(SCALE).unwrap(), &target), &target).unwrap();
    let names: Vec<_> = steps.iter().map(|step| step.name).collect();
    let own = ["select", "allocate", "preserve", "frame", "arrange", "machine code"];
    assert_eq!((names[0], &names[1..]), ("Cranelift IR", &own[..]));
    for step in &steps[1..] {
        let (wide, _) = step.text.split_once("function note").unwrap();
        assert_snapshot(&format!("x64__{}", step.name.replace(' ', "-")), wide);
    }
}

#[test]
fn an_instruction_has_the_origin_that_it_was_made_for_or_none() {
    for bits in [128, 256] {
        let target = Target::reference().with_vector_bits(bits).unwrap();
        let module = lowered(parse(SCALE).unwrap(), &target);
        let function = &module[module.definitions()[0]];
        let text = steps(&module, &target).unwrap().pop().unwrap().text;
        let origins = |mnemonic: &str| -> Vec<Option<(Op, u32)>> {
            let lines = text.lines().take_while(|line| !line.starts_with("function note"));
            let origin = |line: &str| {
                let id = line.strip_prefix('@')?.split(' ').next()?;
                let inst = &function[Value::new(usize::from_str_radix(id, 16).unwrap())];
                Some((inst.op, inst.loc.line))
            };
            lines.filter(|line| line.contains(mnemonic)).map(origin).collect()
        };
        let registers = 256 / bits as usize;
        assert_eq!(origins(" vmulps"), vec![Some((Op::FMul, 3)); registers], "{text}");
        assert_eq!(origins(" vbroadcastss %xmm0"), [Some((Op::Splat, 0))], "{text}");
        assert_eq!((origins(" ret"), origins(" push %rbp")), (vec![None], vec![None]), "{text}");
    }
}

#[test]
fn a_loop_with_work_after_its_test_is_rotated() {
    let text = "function @f(%p: ptr.global, %n: i64) public {
        start:
          jump again
        again:
          %i: i64 = phi start: 0, latch: %next
          %x: i32x8 = load.4 %p
          %more: bool = icmp.ult %i, %n
          branch %more, latch, done
        latch:
          %doubled: i32x8 = add %x, %x
          store.4 %p, %doubled
          %next: i64 = add %i, 1
          jump again
        done:
          %is_last: bool = icmp.eq %i, %n
          store.1 %p, %is_last
          return
        }";
    let target = Target::reference();
    assert_snapshot(
        "x64__rotated",
        &asm(&lowered(parse(text).unwrap(), &target), &target).unwrap(),
    );
}

#[test]
fn wide_code_is_refused_by_name_where_there_is_none() {
    let wide = lowered(parse(SCALE).unwrap(), &Target::reference());
    let narrow = Target::reference().with_vector_bits(128).unwrap();
    let error = asm(&wide, &narrow).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("@scale needs AVX2"), "{error}");
}

/// IR text that was stored before there were wide registers has only narrow ones.
#[test]
fn narrow_code_is_left_to_cranelift_on_a_wide_target() {
    let narrow = Target::reference().with_vector_bits(128).unwrap();
    let stored = lowered(parse(SCALE).unwrap(), &narrow).to_string();
    let module = parse(&stored).unwrap();
    assert_eq!(asm(&module, &Target::reference()).unwrap(), asm(&module, &narrow).unwrap());
    assert!(!asm(&module, &Target::reference()).unwrap().contains("ymm"));
}
