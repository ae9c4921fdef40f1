//! `spirlift install-icd`: tells the OpenCL loader where the driver is.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::output::{note, print};
use crate::error::{Error, ErrorKind, Result};
use crate::object::files::write_files;

/// The one symbol by which a loader knows a driver.
const ENTRY_POINT: &[u8] = b"clIcdGetPlatformIDsKHR";

/// Register the OpenCL driver, so that existing programs find it
#[derive(clap::Args)]
pub(super) struct Args {
    /// The driver [default: libspirlift_icd.so beside this command]
    library: Option<PathBuf>,
    /// Change nothing, and print the shell command that selects the driver for one user
    #[arg(long)]
    user: bool,
    /// Remove the registration
    #[arg(long, visible_alias = "uninstall", conflicts_with = "library")]
    undo: bool,
    /// The folder in which the loader looks for drivers
    #[arg(
        long,
        value_name = "DIR",
        default_value = "/etc/OpenCL/vendors",
        conflicts_with = "user"
    )]
    vendors: PathBuf,
}

impl Args {
    pub(super) fn run(self) -> Result<()> {
        let file = self.vendors.join("spirlift.icd");
        match (self.undo, self.user) {
            (true, true) => print("unset OCL_ICD_VENDORS\n"),
            (true, false) => unregister(&file),
            (false, true) => print(setting(&self.library()?) + "\n"),
            (false, false) => register(&self.library()?, &self.vendors, &file),
        }
    }

    /// The driver's absolute path.
    fn library(&self) -> Result<String> {
        let path = self.library.clone().map_or_else(beside_command, Ok)?;
        let unreadable = |cause| refusal(format!("cannot read {}: {cause}", path.display()));
        let bytes = if path.is_file() || !path.exists() { fs::read(&path) } else { Ok(Vec::new()) };
        let bytes = bytes.map_err(unreadable)?;
        if !bytes.windows(ENTRY_POINT.len()).any(|window| window == ENTRY_POINT) {
            return Err(refusal(format!("{} is not an OpenCL driver library", path.display())));
        }
        // Links are kept, since their targets may change with each release.
        let absolute = std::path::absolute(&path).map_err(unreadable)?;
        let line = absolute.to_str().filter(|text| !text.contains(char::is_control));
        let unfit = || refusal(format!("the loader needs a path of plain text, not {absolute:?}"));
        line.map(String::from).ok_or_else(unfit)
    }
}

fn beside_command() -> Result<PathBuf> {
    let name = format!("{DLL_PREFIX}spirlift_icd{DLL_SUFFIX}");
    let command = std::env::current_exe().unwrap_or_default();
    let prefix = command.ancestors().nth(2).unwrap_or(Path::new("/"));
    let places = [command.with_file_name(&name), prefix.join("lib").join(&name)];
    places.into_iter().find(|place| place.is_file()).ok_or_else(|| {
        refusal(format!(
            "there is no {name} beside {}. Build it in spirlift's source folder:\n  \
             cargo build --release -p spirlift-icd\n  \
             spirlift install-icd target/release/{name}",
            command.display()
        ))
    })
}

fn register(library: &str, vendors: &Path, file: &Path) -> Result<()> {
    let with_advice = |problem: String| {
        let setting = setting(library);
        refusal(format!(
            "{problem}\nRun this as root, or select the driver for yourself:\n  {setting}"
        ))
    };
    let unmade = |cause| with_advice(format!("cannot make {}: {cause}", vendors.display()));
    fs::create_dir_all(vendors).map_err(unmade)?;
    write_files(&[(file, format!("{library}\n").as_bytes())])
        .map_err(|error| with_advice(error.to_string()))?;
    note(format_args!("registered {library} in {}", file.display()));
    Ok(())
}

fn unregister(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Ok(()) => note(format_args!("removed {}", file.display())),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            note(format_args!("there is no {} to remove", file.display()));
        }
        Err(cause) => return Err(refusal(format!("cannot remove {}: {cause}", file.display()))),
    }
    Ok(())
}

fn setting(library: &str) -> String {
    format!("export OCL_ICD_VENDORS='{}'", library.replace('\'', r"'\''"))
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Io, message)
}
