//! What the reader finds out about modules and kernels.

use spirlift::{ArgKind, DataType, Program, Qualifier, Space};

use crate::assemble::assemble;
use crate::common::fixture;

fn facts(variant: &str) -> Program {
    Program::new(&fixture(&format!("spirv/facts.{variant}"))).unwrap()
}

/// The lines that the instructions of a program come from, in order of appearance.
fn lines(program: &Program) -> Vec<(String, u32)> {
    let module = program.to_ir();
    let places = module.functions().flat_map(|(_, f)| f.insts().map(move |inst| f[inst].loc));
    let known = places.filter(|loc| loc.line != 0);
    let mut lines: Vec<_> =
        known.map(|loc| (module.files[usize::from(loc.file)].clone(), loc.line)).collect();
    lines.dedup();
    lines
}

#[test]
fn both_producers_describe_a_kernel() {
    for (variant, generator) in [("O0", "LLVM SPIR-V Backend"), ("clang15-O0", "Translator")] {
        let program = facts(variant);
        let module = &program.modules()[0];
        assert!(module.generator.contains(generator), "{}", module.generator);
        assert_eq!(
            (module.source_language.as_deref(), module.source_version.as_deref()),
            (Some("OpenCL C"), Some("1.2"))
        );

        let kernel = program.kernel("described").unwrap();
        let info = kernel.info();
        assert_eq!(
            (info.required_local_size, info.local_size_hint),
            (Some([4, 2, 1]), Some([8, 1, 1]))
        );
        assert_eq!((info.vector_type_hint.as_deref(), info.local_memory), (Some("float4"), 64));
        assert!(info.private_memory >= 40);
        let kinds: Vec<_> = info.args.iter().map(|arg| arg.kind).collect();
        let point = ArgKind::Aggregate { size: 16, align: 8 };
        assert_eq!(
            kinds,
            [ArgKind::Buffer(Space::Global), ArgKind::Local, point, ArgKind::Value(2)]
        );
        let names: Vec<_> = info.args.iter().filter_map(|arg| arg.name.as_deref()).collect();
        assert_eq!(names, ["input", "tile", "origin", "count"]);
        assert!(info.args[0].qualifiers.contains(&Qualifier::Restrict));
        let float3 = DataType::Vector(Box::new(DataType::Float(32)), 3);
        assert_eq!(
            [&info.args[0].data, &info.args[1].data],
            [&Some(DataType::Int(32)), &Some(float3)]
        );
        let Some(DataType::Struct { members, .. }) = &info.args[2].data else { panic!("{info:?}") };
        assert_eq!(
            members[..],
            [(0, DataType::Int(8)), (8, DataType::Vector(Box::new(DataType::Float(32)), 2))]
        );

        let bare = program.kernel("bare").unwrap();
        assert_eq!((bare.info().local_memory, bare.info().private_memory), (0, 0));
    }
}

#[test]
fn llvm_spirv_keeps_type_names_and_lines() {
    let program = facts("clang15-O0");
    let kernel = program.kernel("described").unwrap();
    let args = &kernel.info().args;
    let types: Vec<_> = args.iter().filter_map(|arg| arg.type_name.as_deref()).collect();
    assert_eq!(types, ["uint*", "float3*", "point", "ushort"]);
    assert_eq!(args[0].qualifiers, [Qualifier::Restrict, Qualifier::Const]);
    let lines = lines(&program);
    assert!(
        [9, 10, 16, 17].iter().all(|line| lines
            .iter()
            .any(|found| found.0.ends_with("facts.cl") && found.1 == *line)),
        "{lines:?}"
    );
}

#[test]
fn non_semantic_debug_information_gives_lines_and_source_text() {
    let program = Program::new(&assemble(
        r#"%debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"; %other = OpExtInstImport "NonSemantic.Unheard.Of"
           %name = OpString "k.cl"; %text = OpString "kernel~void~k()"
           %source = OpExtInst %void %debug 35 %name %text
           kernel k %out:global_i32
           %skipped = OpExtInst %i32 %other 1 %not_yet_defined
           %line = OpExtInst %void %debug 103 %source 7:i32 7:i32 1:i32 1:i32; OpStore %out 1:i32
           %none = OpExtInst %void %debug 104; OpStore %out 2:i32
           OpReturn; OpFunctionEnd"#,
    ))
    .unwrap();
    assert_eq!(lines(&program), [("k.cl".to_owned(), 7)]);
    let source = &program.modules()[0].sources[0];
    assert_eq!((&source.file[..], &source.text[..]), ("k.cl", "kernel void k()"));
}

#[test]
fn local_sizes_may_be_constants() {
    let text =
        "OpExecutionModeId %k LocalSizeId 2:i32 3:i32 4:i32; kernel k; OpReturn; OpFunctionEnd";
    let kernel = Program::new(&assemble(text)).unwrap().kernel("k").unwrap();
    assert_eq!(kernel.info().required_local_size, Some([2, 3, 4]));
}
