//! Running the `spirlift` command and other programs in a folder of their own.

use std::path::PathBuf;
use std::process::{Command, Output};

use super::fixture;

pub const SPIRLIFT: &str = env!("CARGO_BIN_EXE_spirlift");

/// A temporary folder that commands run in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    /// A folder with these fixtures, each named as its source is: `bench/saxpy.O2` is `saxpy.spv`.
    pub fn with(fixtures: &[&str]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for name in fixtures {
            let stem = name.rsplit('/').next().unwrap().split('.').next().unwrap();
            folder.write(&format!("{stem}.spv"), fixture(name));
        }
        folder
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(file), bytes).unwrap();
    }

    #[track_caller]
    pub fn read(&self, file: &str) -> Vec<u8> {
        std::fs::read(self.path(file)).unwrap()
    }

    /// The names of its files, in order.
    pub fn files(&self) -> Vec<String> {
        let files = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command for a line of words without quotes.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = match words.next().unwrap() {
            "spirlift" => Command::new(SPIRLIFT),
            local if local.starts_with("./") => Command::new(self.path(local)),
            program => Command::new(program),
        };
        command.args(words).current_dir(self.0.path());
        command
    }

    /// Runs a line that must succeed, and gives its standard output.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        String::from_utf8(self.expect(line, 0).stdout).unwrap()
    }

    /// Runs a line that must exit with this code, and gives its standard error.
    #[track_caller]
    pub fn errors(&self, line: &str, code: i32) -> String {
        String::from_utf8(self.expect(line, code).stderr).unwrap()
    }

    #[track_caller]
    fn expect(&self, line: &str, code: i32) -> Output {
        let output = self.command(line).output().unwrap_or_else(|error| panic!("{line}: {error}"));
        assert_eq!(
            output.status.code(),
            Some(code),
            "{line}\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        output
    }
}
