//! gdb and perf can say where in a kernel a program is.

use std::process::Stdio;

use crate::common::command::Folder;

const MAIN: &str = r#"#include "steps.h"
int main(int argc, char **argv) {
    int32_t data[64] = {0};
    int items = atoi(argv[argc - 1]);
    return steps_launch(spirlift_range_1d(items, items), (void *)data, 3) || data[0] != 7;
}
"#;

fn program() -> Folder {
    let folder = Folder::with(&["debug/steps.clang15-O0"]);
    folder.write("steps.cl", include_str!("../fixtures/debug/steps.cl"));
    folder.write("main.c", format!("#include <stdlib.h>\n{MAIN}"));
    folder.run("spirlift build steps.spv -o steps.o --header steps.h --cpu native");
    folder.run("cc -g main.c steps.o -o main");
    folder
}

#[test]
fn an_object_with_lines_links_and_runs() {
    let folder = program();
    assert!(folder.read("steps.o").windows(11).any(|name| name == b".debug_line"));
    folder.run("./main 64");
}

/// One work-item runs the scalar copy of the line, and many run the vector copy.
#[test]
#[ignore = "needs gdb"]
fn gdb_stops_at_a_line_steps_and_shows_the_callers() {
    let folder = program();
    for items in [1, 64] {
        for line in 4..=7 {
            let script =
                format!("break steps.cl:{line}\nrun {items}\nbacktrace\ndelete\nnext\nframe\n");
            folder.write("script", script);
            let session = folder.run("gdb -nx -batch -x script ./main");
            let frames: Vec<&str> = session.lines().filter(|line| line.starts_with('#')).collect();
            let is_at = |frame: &str, line: u32| {
                frame.contains(" steps (") && frame.ends_with(&format!("steps.cl:{line}"))
            };
            assert!(is_at(frames[0], line), "{session}");
            assert!(frames.iter().any(|frame| frame.contains(" in main (")), "{session}");
            assert!(line == 7 || is_at(frames[frames.len() - 1], line + 1), "{session}");
            assert!(line != 5 || session.contains("int y = x * n;"), "{session}");
        }
    }
}

#[test]
fn perf_is_told_the_names_of_kernels_on_request() {
    let folder = Folder::with(&["debug/steps.clang15-O0"]);
    let map = |setting: &str| {
        let mut command = folder.command("spirlift run steps.spv --global 4 zeros:i32:4 3");
        let command = command.env("SPIRLIFT_PERF_MAP", setting).stdout(Stdio::null());
        let mut child = command.spawn().unwrap();
        assert!(child.wait().unwrap().success());
        let path = format!("/tmp/perf-{}.map", child.id());
        std::fs::read_to_string(&path).ok().inspect(|_| std::fs::remove_file(&path).unwrap())
    };
    assert_eq!(map("0"), None);
    let map = map("1").unwrap();
    let [start, size, "steps"] = map.split_whitespace().collect::<Vec<_>>()[..] else {
        panic!("{map}")
    };
    assert!([start, size].iter().all(|number| u64::from_str_radix(number, 16).unwrap() > 0));
}
