//! The `spirlift` command.

fn main() -> std::process::ExitCode {
    spirlift::cli::main()
}
