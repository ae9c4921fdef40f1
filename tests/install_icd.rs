//! `spirlift install-icd`, on a vendors folder of the test's own.

#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

const DRIVER: &[u8] = b"\x7fELF clIcdGetPlatformIDsKHR";

fn install(folder: &Path, args: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spirlift"));
    command.current_dir(folder).arg("install-icd").args(args).output().unwrap()
}

fn complaint(output: &Output) -> String {
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
fn registers_an_absolute_path_and_undoes_it() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, file) = (folder.path(), folder.path().join("vendors/spirlift.icd"));
    fs::write(folder.join("driver.so"), DRIVER).unwrap();
    assert!(install(folder, &["driver.so", "--vendors", "vendors"]).status.success());
    let library = folder.canonicalize().unwrap().join("driver.so");
    assert_eq!(fs::read_to_string(&file).unwrap(), format!("{}\n", library.display()));
    for _ in 0..2 {
        assert!(install(folder, &["--undo", "--vendors", "vendors"]).status.success());
        assert!(!file.exists());
    }
}

#[test]
fn the_setting_for_one_user_survives_a_shell() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("it's $HOME `x`.so");
    fs::write(&library, DRIVER).unwrap();
    let setting = install(folder.path(), &["--user", library.to_str().unwrap()]).stdout;
    let script = String::from_utf8(setting).unwrap() + r#"printf %s "$OCL_ICD_VENDORS""#;
    let value = Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
    assert_eq!(value, library.as_os_str().as_encoded_bytes());
}

#[test]
fn what_is_not_a_driver_is_not_registered() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("text"), "hello").unwrap();
    for (name, expected) in [("text", "not an OpenCL driver"), ("absent", "cannot read absent")] {
        let message = complaint(&install(folder.path(), &[name, "--vendors", "vendors"]));
        assert!(message.contains(expected), "{message}");
    }
    assert!(!folder.path().join("vendors").exists());
}

#[test]
fn the_library_is_looked_for_beside_the_command() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("bin/spirlift");
    // Copied by another process, so that no child of ours inherits it open for writing.
    let mut copier = Command::new("install");
    assert!(
        copier.arg("-D").arg(env!("CARGO_BIN_EXE_spirlift")).arg(&copy).status().unwrap().success()
    );
    let run = || Command::new(&copy).args(["install-icd", "--user"]).output().unwrap();
    assert!(complaint(&run()).contains("cargo build --release -p spirlift-icd"));
    fs::write(copy.with_file_name("libspirlift_icd.so"), DRIVER).unwrap();
    assert!(run().stdout.ends_with(b"/bin/libspirlift_icd.so'\n"));

    let lib = copy.parent().unwrap().with_file_name("lib");
    fs::create_dir(&lib).unwrap();
    fs::rename(copy.with_file_name("libspirlift_icd.so"), lib.join("libspirlift_icd.so")).unwrap();
    let setting = String::from_utf8(run().stdout).unwrap();
    assert!(
        setting.ends_with("/lib/libspirlift_icd.so'\n") && !setting.contains(".."),
        "{setting}"
    );
}
