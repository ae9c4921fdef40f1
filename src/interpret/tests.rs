use super::*;
use crate::abi::RawRange;
use crate::error::ErrorKind;
use crate::ir::parse;
use crate::services::CapturedOutput;

fn range(global: u64, local: u64) -> RawRange {
    RawRange {
        work_dim: 1,
        global_size: [global, 1, 1],
        local_size: [local, 1, 1],
        global_offset: [0; 3],
    }
}

/// Launches the first kernel with one buffer of an `i32` per work-item.
fn launch(interpreter: &mut Interpreter, global: u64, local: u64) -> Result<Vec<i32>> {
    let mut out = vec![0i32; global as usize];
    let launch = Launch {
        kernel: 0,
        range: range(global, local),
        arguments: &[Argument::Buffer { index: 0, offset: 0 }],
        services: &CapturedOutput::default(),
    };
    interpreter.launch(&launch, &mut [bytemuck::cast_slice_mut(&mut out)])?;
    Ok(out)
}

/// A kernel whose body may use `%id`, `%lid` and `%at`, and ends by defining `%result`.
fn kernel(prelude: &str, body: &str) -> Interpreter {
    let text = format!(
        r#"{prelude}
        kernel "k" @k per_item
        function @k(%out: ptr.global) {{
        start:
          %id64: i64 = query.global_id.0
          %lid64: i64 = query.local_id.0
          %id: i32 = trunc %id64
          %lid: i32 = trunc %lid64
          %offset: i64 = mul %id64, 4
          %at: ptr.global = ptr_add %out, %offset
          {body}
          store.4 %at, %result
          return
        }}"#
    );
    Interpreter::new(&parse(&text).unwrap_or_else(|error| panic!("{error}"))).unwrap()
}

fn run(body: &str, global: u64, local: u64) -> Vec<i32> {
    launch(&mut kernel("", body), global, local).unwrap()
}

#[test]
fn phis_take_their_values_together() {
    let body = "jump again
        again:
          %a: i32 = phi start: 0, again: %b
          %b: i32 = phi start: 1, again: %sum
          %result: i32 = phi start: 0, again: %a
          %i: i32 = phi start: 0, again: %next
          %sum: i32 = add %a, %b
          %next: i32 = add %i, 1
          %more: bool = icmp.ult %i, %id
          branch %more, again, done
        done:";
    assert_eq!(run(body, 8, 4), [0, 0, 1, 1, 2, 3, 5, 8]);
}

#[test]
fn a_barrier_lets_items_read_their_neighbours_in_uneven_groups() {
    let body = "%mine: i64 = mul %lid64, 4
        %to: ptr.local = ptr_add @tile, %mine
        store.4 %to, %id
        barrier.work_group
        %size: i64 = query.local_size.0
        %end: i64 = mul %size, 4
        %last: i64 = sub %end, 4
        %other: i64 = sub %last, %mine
        %from: ptr.local = ptr_add @tile, %other
        %result: i32 = load.4 %from";
    let mut reverse = kernel("variable @tile local size 16 align 4", body);
    assert_eq!(launch(&mut reverse, 7, 4).unwrap(), [3, 2, 1, 0, 6, 5, 4]);
}

#[test]
fn program_scope_variables_outlive_a_launch() {
    let body = "%result: i32 = atomic.add.relaxed @count, 1";
    let mut counter = kernel(r#"variable @count global size 4 align 4 bytes "05""#, body);
    assert_eq!(launch(&mut counter, 2, 1).unwrap(), [5, 6]);
    assert_eq!(launch(&mut counter, 2, 2).unwrap(), [7, 8]);
}

#[test]
fn collectives_span_their_scope() {
    let scan = run("%result: i32 = group_combine.work_group.exclusive.add %id", 7, 4);
    assert_eq!(scan, [0, 0, 1, 3, 0, 4, 9]);
    let most = run("%result: i32 = group_combine.sub_group.reduce.smax %id", 10, 10);
    assert_eq!(most, [7, 7, 7, 7, 7, 7, 7, 7, 9, 9]);
    let pairs = run("%result: i32 = group_combine.sub_group.clustered.add %id, 2", 5, 5);
    assert_eq!(pairs, [1, 1, 5, 5, 4]);
    assert_eq!(run("%result: i32 = group_exchange.work_group.read %id, 1", 4, 2), [1, 1, 3, 3]);
}

#[test]
fn a_sub_group_gathers_again_after_a_branch_and_each_iteration() {
    // Odd items vote in the first iteration and even ones in the second, never together.
    let body = "jump again
        again:
          %i: i32 = phi start: 0, latch: %next
          %seen: i32 = phi start: 0, latch: %kept
          %turn: i32 = add %i, %id
          %bit: i32 = and %turn, 1
          %votes: bool = icmp.ne %bit, 0:i32
          branch %votes, vote, latch
        vote:
          %ballot: i32 = group_exchange.sub_group.ballot true
          jump latch
        latch:
          %kept: i32 = phi again: %seen, vote: %ballot
          %next: i32 = add %i, 1
          %more: bool = icmp.ult %next, 2:i32
          branch %more, again, done
        done:
          %all: i32 = group_exchange.sub_group.ballot true
          %high: i32 = shl %all, 8
          %result: i32 = or %high, %kept";
    assert_eq!(run(body, 4, 4), [0xf05, 0xf0a, 0xf05, 0xf0a]);
}

#[test]
fn a_wild_access_names_the_item_the_argument_and_the_line() {
    let body = "%bits: i64 = bitcast %at
        %moved: i64 = add %bits, 8
        %from: ptr.global = bitcast %moved
        %result: i32 = load.4 %from !0:12:5";
    let error = launch(&mut kernel(r#"file "k.cl""#, body), 4, 2).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fault);
    assert_eq!(
        error.to_string(),
        "kernel k: work-item (2) reads 4 bytes at offset 16 of argument 0, which has 16 bytes, \
         at k.cl:12:5 (%result = load.4 in @k)"
    );
}

#[test]
fn endless_loops_and_recursion_reach_a_limit() {
    let mut endless =
        kernel("", "jump again\nagain:\nbranch true, again, done\ndone:\n%result: i32 = add 1, 2");
    endless.set_step_limit(Some(1000));
    assert_eq!(launch(&mut endless, 1, 1).unwrap_err().kind(), ErrorKind::Limit);
    let recursive = "function @f() -> i32 {\nstart:\n%x: i32 = call @f()\nreturn %x\n}";
    let mut bottomless = kernel(recursive, "%result: i32 = call @f()");
    assert_eq!(launch(&mut bottomless, 1, 1).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_row_runs_the_widest_variant_that_fits() {
    let region = |name: &str, attributes: &str, value: &str| {
        format!(
            "function @{name}(%x: i32, %y: i32, %z: i32, %out: ptr.global) {attributes} {{
             start:
               %wide: i64 = zext %x
               %offset: i64 = mul %wide, 4
               %at: ptr.global = ptr_add %out, %offset
               store.4 %at, {value}
               return
             }}\n"
        )
    };
    let text = r#"kernel "k" @k per_group
        function @k(%out: ptr.global) {
        start:
          for_each_item @four(%out)
          return
        }
        "#
    .to_owned()
        + &region("four", "width 4 narrower @one", "4:i32x4")
        + &region("one", "", "1:i32");
    let mut interpreter = Interpreter::new(&parse(&text).unwrap()).unwrap();
    assert_eq!(launch(&mut interpreter, 6, 6).unwrap(), [4, 4, 4, 4, 1, 1]);
}

#[test]
fn printf_reads_the_record_that_it_builds() {
    use crate::ir::{Builder, Space, Type};
    let text = r#"variable @format constant size 16 align 1
        kernel "k" @k per_item
        function @k() {
        start:
          return
        }"#;
    let mut module = parse(text).unwrap();
    let (format, id) = (module.globals().next().unwrap().0, module.kernels[0].function);
    module[format].init = b"%v3hd %.1f %d\n"[..].into();
    let entry = module[id].entry();
    let mut b = Builder::new(&mut module[id], entry);
    let format = b.function.global_addr(format, Space::Constant);
    let shorts = b.function.constant_lanes(Type::I16.with_lanes(3), &[1, 0xffff, 3]);
    let args = [shorts, b.function.float_constant(Type::F32, 2.5), b.constant(Type::BOOL, 1)];
    crate::services::printf::build_call(&mut b, format, &args);

    let services = CapturedOutput::default();
    let launch = Launch { kernel: 0, range: range(2, 1), arguments: &[], services: &services };
    Interpreter::new(&module).unwrap().launch(&launch, &mut []).unwrap();
    assert_eq!(services.take(), b"1,-1,3 2.5 1\n1,-1,3 2.5 1\n");
}
