//! The fuzzing kit: the generator, campaigns, and reduction.

mod common;

use common::command::Folder;
use spirlift::fuzzing::{
    Case, Comparison, Features, Generator, Input, Setting, Symptom, reduce, reduce_module,
};
use spirlift::ir::{Function, Op};
use spirlift::passes::{Context, Pass};
use spirlift::{Pipeline, Program};

/// Writes `k.spv`, and gives the words that name it and its launch.
fn generate(folder: &Folder, options: &str) -> String {
    let printed = folder.run(&format!("spirlift generate {options} -o k.spv"));
    assert_eq!(printed, "spirlift run k.spv $(cat k.launch)\n");
    format!("k.spv {}", String::from_utf8(folder.read("k.launch")).unwrap())
}

#[test]
fn a_generated_kernel_is_always_the_same_and_runs_with_its_launch() {
    let folder = Folder::with(&[]);
    let launch = generate(&folder, "--seed 5 --size 6");
    assert_eq!(folder.read("k.spv"), Generator::new().size(6).from_seed(5).spirv());
    folder.run(&format!("spirlift run {launch}"));
    let agreed = folder.run(&format!("spirlift compare {launch} --width 4 --code general"));
    assert_eq!(agreed, "the results agree\n");
}

#[test]
fn a_launch_with_images_is_saved_and_replayed() {
    let generator = Generator::new().size(4).features(Features::IMAGES);
    let has_images = |&seed: &u64| {
        generator.from_seed(seed).inputs().iter().any(|input| matches!(input, Input::Image(..)))
    };
    let (folder, seeds) = (Folder::with(&[]), (0..200).filter(has_images).take(4));
    let replay = |seed| {
        let launch = generate(&folder, &format!("--seed {seed} --size 4 --with images"));
        folder.run(&format!("spirlift compare {launch} --width 8 --code launch"))
    };
    assert_eq!(seeds.map(replay).collect::<Vec<_>>(), ["the results agree\n"; 4]);
}

#[test]
fn the_checker_finds_no_mistake_in_generated_kernels() {
    let folder = Folder::with(&[]);
    for seed in 0..30 {
        let launch = generate(&folder, &format!("--seed {seed} --without printf"));
        assert_eq!(folder.run(&format!("spirlift check {launch}")), "no mistakes found\n");
    }
}

#[test]
#[ignore = "needs spirv-tools"]
fn generated_kernels_are_valid() {
    let folder = Folder::with(&[]);
    for seed in 0..300 {
        folder.write(&format!("{seed}.spv"), Generator::new().size(30).from_seed(seed).spirv());
        folder.run(&format!("spirv-val {seed}.spv"));
    }
}

#[test]
#[ignore = "needs spirv-tools"]
fn reduced_kernels_are_valid() {
    let folder = Folder::with(&[]);
    // The last two sample images.
    for seed in (0..12).chain([48, 90]) {
        // Any part of the code will do as the fault.
        let case = Generator::new().size(3).from_seed(seed);
        let size = |spirv: &[u8]| Program::new(spirv).unwrap().to_ir().to_string().lines().count();
        let least = size(case.spirv()) / if seed < 12 { 4 } else { 3 };
        let small = reduce_module(case.spirv(), |spirv| Ok(size(spirv) > least)).unwrap();
        assert!(small.len() < case.spirv().len());
        folder.write(&format!("{seed}.spv"), small);
        folder.run(&format!("spirv-val {seed}.spv"));
    }
}

/// Stores each work-item's id by way of a float, through a pointer to bytes.
const ROUNDABOUT: &str = r#"
OpCapability Addresses
OpCapability Kernel
OpCapability Int8
OpCapability Int64
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %k "k" %ids
OpDecorate %ids BuiltIn GlobalInvocationId
%void = OpTypeVoid
%bool = OpTypeBool
%u8 = OpTypeInt 8 0
%u32 = OpTypeInt 32 0
%u64 = OpTypeInt 64 0
%f32 = OpTypeFloat 32
%v3 = OpTypeVector %u64 3
%input = OpTypePointer Input %v3
%bytes = OpTypePointer CrossWorkgroup %u8
%words = OpTypePointer CrossWorkgroup %u32
%type = OpTypeFunction %void %bytes
%ids = OpVariable %input Input
%k = OpFunction %void None %type
%out = OpFunctionParameter %bytes
%entry = OpLabel
%all = OpLoad %v3 %ids
%id = OpCompositeExtract %u64 %all 0
%real = OpConvertUToF %f32 %id
%value = OpConvertFToU %u32 %real
%cast = OpBitcast %words %out
%place = OpInBoundsPtrAccessChain %words %cast %id
OpStore %place %value
OpReturn
OpFunctionEnd
"#;

#[test]
#[cfg(unix)]
#[ignore = "needs spirv-tools"]
fn a_reduction_cuts_out_casts_and_the_types_that_they_need() {
    let (folder, spirlift) = (Folder::with(&[]), common::command::SPIRLIFT);
    folder.write("k.txt", ROUNDABOUT);
    folder.run("spirv-as --target-env spv1.0 k.txt -o k.spv");
    let launch = "--global 4 --interpret u32:9,9,9,9";
    folder.write("expected", folder.run(&format!("spirlift run k.spv {launch}")));
    folder.write("same.sh", format!("'{spirlift}' run \"$1\" {launch} | cmp -s - expected"));
    folder.run("spirlift reduce k.spv -o small.spv -- sh same.sh");
    folder.run("spirv-val small.spv");
    let text = folder.run("spirv-dis small.spv");
    let left = ["OpUConvert", "OpBitcast", "Int8", "OpTypeFloat"].map(|word| text.contains(word));
    assert_eq!(left, [true, false, false, false], "{text}");
}

#[test]
fn a_quick_campaign_finds_nothing() {
    let folder = Folder::with(&[]);
    let summary = folder.run("spirlift fuzz --count 80 --size 5 --timeout 600");
    assert!(summary.starts_with("80 kernels") && summary.ends_with("findings: 0\n"), "{summary}");
    assert!(folder.files().is_empty());
}

#[test]
fn a_stage_that_does_not_end_in_time_is_saved_as_a_finding() {
    let folder = Folder::with(&[]);
    folder.errors("spirlift fuzz --count 1 --seed 7 --size 200 --timeout 1e-9 -o found", 70);
    let text = String::from_utf8(folder.read("found/7.txt")).unwrap();
    assert!(text.starts_with("seed 7: hang in "), "{text}");
    assert!(text.contains("spirlift compare found/7.spv $(cat found/7.launch) --width"), "{text}");
}

fn shift_in_zeros(function: &mut Function, _: &Context) {
    for inst in function.insts().collect::<Vec<_>>() {
        if function.op(inst) == Op::AShr {
            function[inst].op = Op::LShr;
        }
    }
}

#[test]
fn a_wrong_pass_is_named_and_its_case_reduced() {
    let mut passes = Pipeline::standard().passes()[..6].to_vec();
    passes.insert(4, Pass::per_function("shift-in-zeros", "", shift_in_zeros));
    let (comparison, setting) = (Comparison::new(Pipeline::new(passes)), Setting::from_seed(0));
    let mut cases = (0..300).map(|seed| Generator::new().size(4).from_seed(seed));
    let failure = |case| Some((comparison.interpret(&case, setting).unwrap()?, case));
    let (finding, case) = cases.find_map(failure).expect("the fault shows");
    assert_eq!((finding.symptom(), finding.stage()), (Symptom::WrongResult, "shift-in-zeros"));

    let small = reduce(&case, |case| Ok(comparison.interpret(case, setting)?.is_some())).unwrap();
    let module = Program::new(small.spirv()).unwrap().to_ir();
    let size: usize = module.functions().map(|(_, function)| function.size()).sum();
    assert!(size < 20 && module.to_string().contains("ashr"), "{module}");
    assert!(small.spirv().len() < 700, "{} bytes", small.spirv().len());
}

#[test]
fn a_reduction_brings_in_no_division_by_zero() {
    let text = |case: &Case| Program::new(case.spirv()).unwrap().to_ir().to_string();
    let divides = |case: &Case| text(case).contains(" = urem ");
    let cases =
        (0..300).map(|seed| Generator::new().size(2).features(Features::empty()).from_seed(seed));
    let reduced = cases.filter(divides).take(4).map(|case| reduce(&case, |case| Ok(divides(case))));
    let by_zero = |line: &str| line.contains(" = urem ") && line.ends_with(", 0");
    let found: Vec<_> = reduced.map(|case| text(&case.unwrap()).lines().any(by_zero)).collect();
    assert_eq!(found, [false; 4]);
}

#[test]
#[cfg(unix)]
fn a_users_command_decides_what_a_reduction_keeps() {
    let folder = Folder::with(&["bench/tree_reduce.O2"]);
    let spirlift = common::command::SPIRLIFT;
    folder.write(
        "has-barrier.sh",
        format!("'{spirlift}' opt --passes prune \"$1\" | grep -q ' barrier'"),
    );
    folder.run("spirlift reduce tree_reduce.spv -o small.spv -- sh has-barrier.sh");
    let module = Program::new(&folder.read("small.spv")).unwrap().to_ir();
    let ops =
        module.functions().flat_map(|(_, function)| function.insts().map(|inst| function.op(inst)));
    let ops: Vec<_> = ops.filter(|op| op.callee().is_none()).collect();
    assert!(ops.len() <= 3 && module.to_string().contains("barrier"), "{module}");

    let refusal = folder.errors("spirlift reduce tree_reduce.spv -o never.spv -- false", 1);
    assert!(refusal.contains("does not exit with 0 for the module as it is"), "{refusal}");
}

#[test]
fn there_is_nothing_to_reduce_when_the_results_agree() {
    let folder = Folder::with(&["bench/saxpy.O2"]);
    let launch = "saxpy.spv --global 4 zeros:f32:4 zeros:f32:4 zeros:f32:4 f32:2 i32:4 --width 4";
    let refusal = folder.errors(&format!("spirlift reduce {launch} -o small.spv"), 1);
    assert!(refusal.contains("nothing to reduce") && folder.files() == ["saxpy.spv"], "{refusal}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn comparing_unaligned_vectors_does_not_fault_without_avx() {
    let folder = Folder::with(&["fuzzing/unaligned_compare.O2"]);
    let launch =
        "unaligned_compare.spv --global 16 --local 16 zeros:f32:17 zeros:f64:17 zeros:i32:16";
    let agreed = folder.run(&format!("spirlift compare {launch} --cpu x86-64-v2 --width 8"));
    assert_eq!(agreed, "the results agree\n");
}

#[test]
fn a_pass_is_named_before_it_can_crash_a_real_launch() {
    let store_to_null = Pass::per_function("store-to-null", "", |function, _| {
        for inst in function.insts().collect::<Vec<_>>() {
            if matches!(function.op(inst), Op::Store(_)) {
                function[inst].args[0] = function.constant(function.ty(function[inst].args[0]), 0);
            }
        }
    });
    let mut passes = Pipeline::standard().passes().to_vec();
    passes.insert(4, store_to_null);
    let launch = Setting::all().into_iter().find(|it| it.to_string().ends_with("launch")).unwrap();
    let case = Generator::new().size(1).from_seed(0);
    #[expect(unsafe_code, reason = "calls native code")]
    // SAFETY: the interpreter finds the stray store first, which is what this tests.
    let finding = unsafe { Comparison::new(Pipeline::new(passes)).run(&case, launch) };
    assert_eq!(finding.unwrap().unwrap().stage(), "store-to-null");
}
