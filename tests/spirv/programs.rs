//! Programs that only assembly can spell, and the departures from the specification that real
//! producers make.

use spirlift::{Arg, ErrorKind, NdRange, Options, Program, SpecValue};

use crate::assemble::assemble;
use crate::common::{fixture, value, zeros};

const ITEMS: usize = 11;

/// A module whose kernel runs `body` with its `i32` id in `%i`, and stores the `i32` `%result`.
pub fn module(declarations: &str, body: &str) -> Vec<u8> {
    assemble(&format!(
        "OpDecorate %ids BuiltIn GlobalInvocationId; %ids = OpVariable %input_i64x3 Input
         {declarations}
         kernel k %out:global_i32
         %all = OpLoad %i64x3 %ids; %x = OpCompositeExtract %i64 %all 0; %i = OpUConvert %i32 %x
         {body}
         %to = OpInBoundsPtrAccessChain %global_i32 %out %x; OpStore %to %result
         OpReturn; OpFunctionEnd"
    ))
}

#[track_caller]
fn check(declarations: &str, body: &str, expected: impl Fn(i32) -> i32) {
    let range = NdRange::new(&[ITEMS]).with_local(&[ITEMS]);
    let outcome = crate::run(&module(declarations, body), &range, &[zeros::<i32>(ITEMS)]);
    assert_eq!(outcome.buffer::<i32>(0), (0..ITEMS as i32).map(expected).collect::<Vec<_>>());
}

const AGGREGATES: &str = "%row = OpTypeArray %i32 3:i32; %pair = OpTypeStruct %i8 %row
    %digits = OpConstantComposite %row 1:i32 2:i32 3:i32; %one = OpConstantComposite %pair 4:i8 %digits\n";

#[test]
fn aggregate_phis_swap_without_losing_a_value() {
    let body = "%own = OpCompositeInsert %pair %i %one 1 2; OpBranch %loop
        %loop = OpLabel
        %a = OpPhi %pair %own %k.start %b %loop; %b = OpPhi %pair null:pair %k.start %a %loop
        %n = OpPhi %i32 0:i32 %k.start %next %loop
        %next = OpIAdd %i32 %n 1:i32; %again = OpSLessThan %bool %n %i
        OpBranchConditional %again %loop %done
        %done = OpLabel
        %part = OpCompositeExtract %row %a 1; %result = OpCompositeExtract %i32 %part 2";
    check(AGGREGATES, body, |i| if i % 2 == 0 { i } else { 0 });
}

#[test]
fn aggregates_pass_through_calls_selects_and_memory() {
    let function = "function %reverse row %r:row
        %r0 = OpCompositeExtract %i32 %r 0; %r2 = OpCompositeExtract %i32 %r 2
        %reversed = OpCompositeConstruct %row %r2 7:i32 %r0; OpReturnValue %reversed; OpFunctionEnd";
    let body = "%cell = OpVariable %private_row Function %digits
        %before = OpLoad %row %cell; OpStore %cell null:row
        %turned = OpFunctionCall %row %reverse %before
        %low = OpSLessThan %bool %i 5:i32; %chosen = OpSelect %row %low %turned %before
        %copy = OpCopyObject %row %chosen; OpStore %cell %copy
        %index = OpUMod %i32 %i 3:i32; %at = OpAccessChain %private_i32 %cell %index
        %result = OpLoad %i32 %at";
    check(&format!("{AGGREGATES}{function}"), body, |i| {
        (if i < 5 { [3, 7, 1] } else { [1, 2, 3] })[i as usize % 3]
    });
}

#[test]
fn a_large_constant_is_copied_from_a_table() {
    let squares: String = (0..50).map(|n| format!(" {}:i32", n * n)).collect();
    let declarations =
        format!("%big = OpTypeArray %i32 50:i32; %squares = OpConstantComposite %big{squares}");
    let body = "%cell = OpVariable %private_big Function %squares; %other = OpVariable %private_big Function
        OpCopyMemory %other %cell
        %at = OpAccessChain %private_i32 %other %i; %square = OpLoad %i32 %at
        %last = OpCompositeExtract %i32 %squares 49; %result = OpIAdd %i32 %square %last";
    check(&declarations, body, |i| i * i + 49 * 49);
}

#[test]
fn long_structs_and_constants_continue_in_further_instructions() {
    let declarations = "%early = OpConstantComposite %i32x3 1:i32 2:i32 3:i32
        %three = OpTypeStruct %i32; OpTypeStructContinuedINTEL %i32; OpTypeStructContinuedINTEL %i32
        %long = OpConstantComposite %three 1:i32; OpConstantCompositeContinuedINTEL 2:i32 3:i32";
    check(declarations, "%result = OpCompositeExtract %i32 %long 2", |_| 3);
}

#[test]
fn arithmetic_with_two_results() {
    type Wide = fn(u32) -> u64;
    let cases: [(&str, Wide); 4] = [
        ("IAddCarry", |i| u64::from(i) + 0xffff_fffb),
        ("ISubBorrow", |i| u64::from(i.wrapping_sub(0xffff_fffb)) | 1 << 32),
        ("UMulExtended", |i| u64::from(i) * 0xffff_fffb),
        ("SMulExtended", |i| (i64::from(i) * -5) as u64),
    ];
    for (operation, wide) in cases {
        let body = format!(
            "%both = Op{operation} %two %i -5:i32
             %low = OpCompositeExtract %i32 %both 0; %high = OpCompositeExtract %i32 %both 1
             %scaled = OpIMul %i32 %high 1000:i32; %result = OpIAdd %i32 %scaled %low"
        );
        check("%two = OpTypeStruct %i32 %i32", &body, |i| {
            (wide(i as u32) >> 32) as i32 * 1000 + wide(i as u32) as i32
        });
    }
}

#[test]
fn constant_expressions_reach_into_variables_and_aggregates() {
    let declarations = format!(
        "{AGGREGATES}
         %changed = OpSpecConstantOp %pair CompositeInsert 50:i32 %one 1 1
         %length = OpSpecConstantOp %i32 CompositeExtract %one 1 1
         %pairs = OpTypeArray %pair %length; %both = OpSpecConstantComposite %pairs %one %changed
         %table = OpVariable %constant_pairs UniformConstant %both
         %inside = OpSpecConstantOp %constant_i32 InBoundsPtrAccessChain %table 0:i32 1:i32 1:i32 0:i32
         %number = OpSpecConstantOp %i64 ConvertPtrToU %inside
         %further = OpSpecConstantOp %i64 IAdd %number 4:i64
         %pointer = OpSpecConstantOp %constant_i32 ConvertUToPtr %further
         %holder = OpVariable %constant_constant_i32 UniformConstant %pointer"
    );
    let body = "%held = OpLoad %constant_i32 %holder; %fifty = OpLoad %i32 %held
        %distance = OpPtrDiff %i32 %held %inside; %result = OpIAdd %i32 %fifty %distance";
    check(&declarations, body, |_| 51);
}

#[test]
fn a_list_is_built_with_a_forward_pointer_and_decoration_groups() {
    let declarations = "OpDecorate %group CPacked; %group = OpDecorationGroup; OpGroupDecorate %group %node
        OpTypeForwardPointer %link CrossWorkgroup
        %node = OpTypeStruct %i8 %link %i32; %link = OpTypePointer CrossWorkgroup %node
        %last = OpConstantComposite %node 0:i8 null:link 30:i32; %tail = OpVariable %link CrossWorkgroup %last
        %first = OpConstantComposite %node 0:i8 %tail 20:i32; %head = OpVariable %link CrossWorkgroup %first";
    let body =
        "%field = OpInBoundsAccessChain %global_link %head 1:i32; %next = OpLoad %link %field
        %at = OpInBoundsAccessChain %global_i32 %next 2:i32; %thirty = OpLoad %i32 %at
        %size = OpSizeOf %i32 %head; %result = OpIAdd %i32 %thirty %size";
    check(declarations, body, |_| 30 + 13);
}

#[test]
fn untyped_pointers_take_their_types_from_instructions() {
    let body = "%cell = OpUntypedVariableKHR %any Function %row %digits
        %index = OpUMod %i32 %i 3:i32; %at = OpUntypedAccessChainKHR %any %row %cell %index
        %back = OpUntypedInBoundsPtrAccessChainKHR %any %i16 %at 0:i64; %result = OpLoad %i32 %back";
    check(&format!("{AGGREGATES}%any = OpTypeUntypedPointerKHR Function"), body, |i| i % 3 + 1);
}

#[test]
fn a_builtin_variable_has_an_address() {
    let body = "%bytes = OpBitcast %input_i64 %ids; %generic = OpPtrCastToGeneric %generic_i64 %bytes
        %first = OpLoad %i64 %generic; %at = OpInBoundsAccessChain %input_i64 %ids 1:i32
        %second = OpLoad %i64 %at; %sum = OpIAdd %i64 %first %second; %result = OpUConvert %i32 %sum";
    check("", body, |i| i);
}

#[test]
fn blocks_may_come_before_their_dominators_and_phis_may_repeat_a_block() {
    let body = "OpBranch %first
        %second = OpLabel; %same = OpPhi %i32 %double %first %double %first %never %dead; OpBranch %last
        %dead = OpLabel; %never = OpIAdd %i32 %never 1:i32; OpBranch %second
        %first = OpLabel; %double = OpIAdd %i32 %i %i; OpSwitch %i %second 3 %second
        %last = OpLabel; %result = OpCopyObject %i32 %same";
    check("", body, |i| 2 * i);
}

#[test]
fn a_vector_may_have_one_component() {
    let body = "%vector = OpCompositeInsert %single %i null:single 0; %twice = OpIAdd %single %vector %vector
        %result = OpCompositeExtract %i32 %twice 0";
    check("%single = OpTypeVector %i32 1", body, |i| 2 * i);
}

#[test]
fn sub_groups_rotate() {
    let body = "%whole = OpGroupNonUniformRotateKHR %i32 3:i32 %i -1:i32
        %pairs = OpGroupNonUniformRotateKHR %i32 3:i32 %i 1:i32 2:i32
        %scaled = OpIMul %i32 %whole 100:i32; %sum = OpIAdd %i32 %scaled %pairs
        %full = OpSLessThan %bool %i 8:i32; %result = OpSelect %i32 %full %sum 0:i32";
    check("", body, |i| if i < 8 { (i + 7) % 8 * 100 + (i ^ 1) } else { 0 });
}

#[test]
fn float_atomics() {
    let body = "%cell = OpVariable %private_f32 Function 2:f32; %number = OpConvertSToF %f32 %i
        %a = OpAtomicFAddEXT %f32 %cell 1:i32 0:i32 %number
        %b = OpAtomicFMinEXT %f32 %cell 1:i32 0:i32 9:f32
        %c = OpAtomicFMaxEXT %f32 %cell 1:i32 0:i32 4:f32
        %end = OpAtomicLoad %f32 %cell 1:i32 0:i32; %result = OpConvertFToS %i32 %end";
    check("", body, |i| (i + 2).clamp(4, 9));
}

/// `(1 + 2^-23) * (1 - 2^-24) - 1` is 0 if the product is rounded, and not if it is fused.
#[test]
fn multiplication_and_addition_fuse_only_where_the_module_allows() {
    let body =
        "%product = OpFMul %f32 0x3f800001:f32 0x3f7fffff:f32; %rest = OpFSub %f32 1:f32 %product
        %result = OpBitcast %i32 %rest";
    let fused = 0xb37f_fffe_u32 as i32;
    check("", body, |_| fused);
    check("OpExecutionMode %k ContractionOff", body, |_| 0);
    check("OpDecorate %rest NoContraction", body, |_| 0);
    let allowed = "OpExecutionMode %k ContractionOff
        OpDecorate %product FPFastMathMode 65536; OpDecorate %rest FPFastMathMode 16";
    check(allowed, body, |_| fused);
}

#[test]
fn each_work_item_changes_its_own_copy_of_an_argument() {
    let text = format!(
        "{AGGREGATES} OpDecorate %ids BuiltIn GlobalLinearId; %ids = OpVariable %input_i64 Input
         OpDecorate %given FuncParamAttr ByVal; OpDecorate %passed FuncParamAttr ByVal
         function %bump i32 %passed:private_row
         %at = OpAccessChain %private_i32 %passed 1:i32; %old = OpLoad %i32 %at
         %new = OpIAdd %i32 %old 1:i32; OpStore %at %new; OpReturnValue %new; OpFunctionEnd
         kernel k %out:global_i32 %given:private_row
         %first = OpFunctionCall %i32 %bump %given; %second = OpFunctionCall %i32 %bump %given
         %sum = OpIAdd %i32 %first %second; %x = OpLoad %i64 %ids
         %to = OpPtrAccessChain %global_i32 %out %x; OpStore %to %sum; OpReturn; OpFunctionEnd"
    );
    let inputs = [zeros::<i32>(ITEMS), value([0, 20, 0])];
    let outcome = crate::run(&assemble(&text), &NdRange::new(&[ITEMS]), &inputs);
    assert_eq!(outcome.buffer::<i32>(0), [42; ITEMS]);
    let ir = Program::new(&assemble(&text)).unwrap().to_ir().to_string();
    assert_eq!(ir.matches("copy ").count(), 1, "only the function that writes makes a copy:\n{ir}");
}

fn interpret(program: &Program) -> i32 {
    let mut out = [0];
    let launch =
        program.kernel("k").unwrap().interpret(&NdRange::new(&[1]), &mut [Arg::buffer(&mut out)]);
    launch.map(|()| out[0]).unwrap()
}

#[test]
fn specialisation_constants_set_values_and_array_lengths() {
    let declarations = r#"OpDecorate %length SpecId 7; OpDecorate %scale SpecId 8; OpDecorate %on SpecId 9
        OpName %length "length"
        %length = OpSpecConstant %i8 3; %scale = OpSpecConstant %f32 1065353216; %on = OpSpecConstantTrue %bool
        %row = OpTypeArray %i32 %length"#;
    let body = "%cell = OpVariable %private_row Function; %bytes = OpSizeOf %i32 %cell
        %factor = OpConvertFToS %i32 %scale; %product = OpIMul %i32 %bytes %factor
        %result = OpSelect %i32 %on %product -1:i32";
    let spirv = module(declarations, body);
    let with = |id, value: &str| {
        Program::link(&[&spirv], &Options::new().spec_constant(id, value.parse().unwrap()))
    };
    let plain = Program::new(&spirv).unwrap();
    assert_eq!(interpret(&plain), 12);
    for (id, value, expected) in [
        (7, "200", 800),
        (7, "0x10", 64),
        (8, "-2.5f", -24),
        (8, "3", 36),
        (9, "false", -1),
        (9, "0", -1),
    ] {
        assert_eq!(interpret(&with(id, value).unwrap()), expected, "{id}={value}");
    }
    let bytes = Options::new().spec_constant(8, SpecValue::Bytes(4f32.to_le_bytes().to_vec()));
    assert_eq!(interpret(&Program::link(&[&spirv], &bytes).unwrap()), 48);
    for (id, value) in [(7, "256"), (7, "1.5"), (8, "true"), (9, "2")] {
        let error = with(id, value).unwrap_err();
        assert!(
            error
                .to_string()
                .contains(&format!("{value} does not fit specialisation constant {id}")),
            "{error}"
        );
    }
    let first = &plain.modules()[0].spec_constants[0];
    assert_eq!(
        (first.id, first.name.as_deref(), first.size, &first.default),
        (7, Some("length"), 1, &SpecValue::Int(3))
    );
}

#[test]
fn modules_link_through_functions_and_variables() {
    let main = module(
        r#"OpDecorate %next LinkageAttributes "_Z4nexti" Import; OpDecorate %step LinkageAttributes "step" Export
           %step = OpVariable %constant_i32 UniformConstant 40:i32
           %type = OpTypeFunction %i32 %i32; %next = OpFunction %i32 0 %type; %p = OpFunctionParameter %i32; OpFunctionEnd"#,
        "%result = OpFunctionCall %i32 %next 2:i32",
    );
    let library = assemble(
        r#"OpDecorate %next LinkageAttributes "_Z4nexti" Export; OpDecorate %step LinkageAttributes "step" Import
           %step = OpVariable %constant_i32 UniformConstant
           function %next i32 %p:i32; %by = OpLoad %i32 %step; %sum = OpIAdd %i32 %p %by
           OpReturnValue %sum; OpFunctionEnd"#,
    );
    assert_eq!(interpret(&Program::link(&[&library, &main], &Options::new()).unwrap()), 42);
    assert_eq!(crate::read(&library).unwrap().kernels().len(), 0);
    let error = crate::read(&main).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(error.to_string().contains("unresolved import: k calls next(int)"), "{error}");
}

#[test]
fn either_byte_order_and_any_alignment_give_the_same_program() {
    let spirv = fixture("spirv/language.O2");
    let swapped: Vec<u8> = spirv.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    let shifted = [&[0], &spirv[..]].concat();
    let ir = |bytes: &[u8]| Program::new(bytes).unwrap().to_ir().to_string();
    assert!(ir(&swapped) == ir(&spirv) && ir(&shifted[1..]) == ir(&spirv));
}

#[test]
fn ids_may_be_far_apart() {
    let mut spirv = module("", "%result = OpIAdd %i32 %i 77:i32");
    let words: &mut [[u8; 4]] = spirv.as_chunks_mut().0;
    // The constant's id stands just before its value, and last in the addition.
    let value = words.iter().position(|&word| word == 77u32.to_le_bytes()).unwrap();
    let addition = words.iter().rposition(|&word| word == words[value - 1]).unwrap();
    for (position, word) in [(3, u32::MAX), (value - 1, u32::MAX - 1), (addition, u32::MAX - 1)] {
        words[position] = word.to_le_bytes();
    }
    assert_eq!(interpret(&Program::new(&spirv).unwrap()), 77);
}
