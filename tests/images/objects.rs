//! Images and samplers in objects, from C and from Rust.

use spirlift::{Object, ObjectOptions, Program, Target};

use crate::common::command::Folder;
use crate::common::fixture;

const STRICT: &str = "-Wall -Wextra -Werror -pedantic";

fn folder() -> Folder {
    let program = Program::new(&fixture("images/access.O0")).unwrap();
    let kernels = ["sample_2d", "write_2d", "write_3d"];
    let options = kernels.into_iter().fold(ObjectOptions::new(), ObjectOptions::kernel);
    let object = Object::new(&program, &options.target(Target::host())).unwrap();
    let folder = Folder::with(&[]);
    folder.write("access.o", object.bytes());
    folder.write("access.h", object.c_header());
    folder.write("access.rs", object.rust_bindings());
    folder.write("program.c", include_str!("program.c"));
    folder.write("program.rs", include_str!("program.rs"));
    folder
}

#[test]
fn c_and_rust_pass_images_and_samplers() {
    let folder = folder();
    folder.run(&format!("cc -std=c11 -O2 {STRICT} program.c access.o -o program"));
    folder.run("./program");
    folder.run("rustc --edition 2024 -D warnings program.rs -Clink-arg=access.o");
    folder.run("./program");
}

#[test]
#[ignore = "needs c++"]
fn c_plus_plus_passes_images_and_samplers() {
    let folder = folder();
    folder.run(&format!("c++ -std=c++11 {STRICT} -x c++ program.c -x none access.o -o program"));
    folder.run("./program");
}
