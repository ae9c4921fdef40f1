//! Objects for other machines give the interpreter's values, and debuggers can follow them.

mod batch;
#[path = "../common/mod.rs"]
mod common;
mod debugging;

use batch::{Batch, Launch};
use common::{Input, benchmarks, cases, fixture, fixture_path};
use spirlift::fuzzing::{self, Generator};

/// How many generated programs each target runs, unless `SPIRLIFT_PROGRAMS` says.
const PROGRAMS: u64 = 20;

fn add_fixture(batch: &mut Batch, name: &str, cases: &[cases::Case]) {
    let three = |sizes: &[usize]| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1));
    let launches = cases.iter().map(|case| Launch {
        kernel: &case.kernel,
        dimensions: case.global.len(),
        sizes: [three(&case.global), three(&case.local), [0; 3]],
        inputs: &case.inputs,
    });
    batch.add(name, &fixture(name), &launches.collect::<Vec<_>>());
}

/// The benchmark kernels and the cases.
fn fixtures(triple: &str, cpu: Option<&str>) -> Batch {
    let mut batch = Batch::new(triple, cpu);
    let files = std::fs::read_dir(fixture_path("bench")).unwrap();
    let mut files: Vec<_> = files.map(|f| f.unwrap().file_name().into_string().unwrap()).collect();
    files.sort();
    for kernel in files.iter().filter_map(|file| file.strip_suffix(".O2.spv")) {
        add_fixture(&mut batch, &format!("bench/{kernel}.O2"), &benchmarks::cases(kernel));
    }
    for name in cases::names() {
        add_fixture(&mut batch, &format!("cases/{name}.O0"), &cases::read(&name));
    }
    batch
}

/// The fixtures, and generated programs.
fn everything(triple: &str, cpu: Option<&str>) -> Batch {
    let mut batch = fixtures(triple, cpu);
    let count = std::env::var("SPIRLIFT_PROGRAMS").map_or(PROGRAMS, |count| count.parse().unwrap());
    let generator = Generator::new();
    for seed in 0..count {
        let case = generator.from_seed(seed);
        let input = |input: &fuzzing::Input| match input {
            fuzzing::Input::Buffer(bytes) => common::buffer(bytes),
            fuzzing::Input::Value(bytes) => Input::Value(bytes.clone()),
            fuzzing::Input::Local(size) => Input::Local(*size as usize),
            other => panic!("seed {seed} has the argument {other:?}"),
        };
        let inputs: Vec<_> = case.inputs().iter().map(input).collect();
        let range = &serde_json::to_value(&case).unwrap()["range"];
        let three = |field| serde_json::from_value(range[field].clone()).unwrap();
        let launch = Launch {
            kernel: case.kernel(),
            dimensions: range["work_dim"].as_u64().unwrap() as usize,
            sizes: ["global_size", "local_size", "global_offset"].map(three),
            inputs: &inputs,
        };
        batch.add(&format!("seed {seed}"), case.spirv(), &[launch]);
    }
    batch
}

#[test]
#[ignore = "needs qemu-user and gcc-aarch64-linux-gnu"]
fn aarch64_objects_give_the_right_values() {
    let batch = everything("aarch64-unknown-linux-gnu", None);
    batch.check("aarch64-linux-gnu-gcc -static", "qemu-aarch64 -cpu cortex-a53");
    batch.folder.run(&format!("aarch64-linux-gnu-gcc -shared -z text -z defs {}", batch.objects()));
}

#[test]
#[ignore = "needs qemu-user"]
fn x86_64_v2_objects_run_without_avx_or_fma() {
    let batch = everything("x86_64-unknown-linux-gnu", Some("x86-64-v2"));
    batch.check("cc", "qemu-x86_64 -cpu Nehalem");
    batch.folder.run(&format!("cc -shared -nostdlib -z text -z defs {}", batch.objects()));
}

#[test]
#[ignore = "needs gcc-mingw-w64-x86-64-win32 and wine"]
fn windows_objects_give_the_right_values() {
    let batch = fixtures("x86_64-pc-windows-gnu", Some("x86-64-v2"));
    let prefix = batch.folder.path("wine");
    batch.check("x86_64-w64-mingw32-gcc", &format!("env WINEPREFIX={} wine", prefix.display()));
}

#[test]
#[ignore = "needs lld"]
fn mach_o_objects_link() {
    let batch = fixtures("aarch64-apple-darwin", None);
    let platform = "-arch arm64 -platform_version macos 11.0 11.0 -fatal_warnings";
    batch.folder.run(&format!("lld -flavor darwin {platform} -dylib {} -o k", batch.objects()));
    let library = batch.folder.read("k");
    assert!(library.windows(14).any(|name| name == b"_m0_arx_hash_e"));
}
