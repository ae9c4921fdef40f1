//! Many launches as objects in one C program, for a machine that the tests cannot call into.

use spirlift::{KernelInfo, Object, ObjectOptions, Program, Target};

use crate::common::command::Folder;
use crate::common::{Input, Outcome};

/// A kernel to run, with three global sizes, local sizes and offsets.
pub struct Launch<'a> {
    pub kernel: &'a str,
    pub dimensions: usize,
    pub sizes: [[usize; 3]; 3],
    pub inputs: &'a [Input],
}

/// One launch as `driver.c` reads it, and the judge of what it leaves.
struct Job {
    encoded: Vec<u8>,
    buffer_sizes: Vec<usize>,
    check: Box<dyn Fn(&Outcome)>,
}

pub struct Batch {
    pub folder: Folder,
    target: Target,
    modules: Vec<Program>,
    kernels: Vec<String>,
    jobs: Vec<Job>,
}

impl Batch {
    pub fn new(triple: &str, cpu: Option<&str>) -> Self {
        let (folder, target) = (Folder::with(&[]), Target::new(Some(triple), cpu).unwrap());
        folder.write("driver.c", include_str!("driver.c"));
        Self { folder, target, modules: Vec::new(), kernels: Vec::new(), jobs: Vec::new() }
    }

    /// Builds a module, which the launches that follow belong to.
    pub fn add_module(&mut self, name: &str, program: Program) {
        let stem = format!("m{}", self.modules.len());
        let options = ObjectOptions::new().target(self.target.clone()).prefix(format!("{stem}_"));
        let object = Object::new(&program, &options).unwrap_or_else(|e| panic!("{name}: {e}"));
        self.folder.write(&format!("{stem}.o"), object.bytes());
        self.folder.write(&format!("{stem}.h"), object.c_header());
        self.modules.push(program);
    }

    pub fn add_launch(&mut self, launch: &Launch<'_>, check: impl Fn(&Outcome) + 'static) {
        let module = self.modules.len() - 1;
        let name = format!("m{module}_{}", launch.kernel);
        if self.kernels.last() != Some(&name) {
            self.kernels.push(name);
        }
        let kernel = self.modules[module].kernel(launch.kernel).unwrap();
        self.jobs.push(Job {
            encoded: encode(self.kernels.len() - 1, kernel.info(), launch),
            buffer_sizes: launch.inputs.iter().map(|input| input.contents().len()).collect(),
            check: Box::new(check),
        });
    }

    /// The names of the objects, with spaces between.
    pub fn objects(&self) -> String {
        (0..self.modules.len()).map(|module| format!("m{module}.o ")).collect()
    }

    /// Links the program `driver.exe` with a C compiler, runs it, and checks every launch.
    pub fn check(&self, compiler: &str, emulator: &str) {
        let includes = (0..self.modules.len()).map(|module| format!("#include \"m{module}.h\"\n"));
        let cases =
            self.kernels.iter().enumerate().map(|(at, name)| format!("CASE({at}, {name})\n"));
        self.folder.write("headers.h", includes.collect::<String>());
        self.folder.write("cases.h", cases.collect::<String>());
        let jobs = self.jobs.iter().flat_map(|job| job.encoded.iter().copied());
        self.folder
            .write("jobs", word(self.jobs.len()).into_iter().chain(jobs).collect::<Vec<_>>());
        let objects = self.objects();
        self.folder
            .run(&format!("{compiler} -Wall -Wextra -Werror driver.c {objects} -o driver.exe"));
        self.folder.run(&format!("{emulator} ./driver.exe"));

        let (results, printed) = (self.folder.read("results"), self.folder.read("printed"));
        let (mut rest, mut start) = (&results[..], 0);
        let mut take = |size: usize| rest.split_off(..size).unwrap().to_vec();
        for job in &self.jobs {
            let buffers = job.buffer_sizes.iter().map(|&size| take(size)).collect();
            let end = u64::from_le_bytes(take(8).try_into().unwrap()) as usize;
            let printed = String::from_utf8(printed[start..end].to_vec()).unwrap();
            start = end;
            (job.check)(&Outcome { buffers, printed });
        }
    }
}

fn word(number: usize) -> [u8; 8] {
    (number as u64).to_le_bytes()
}

fn encode(kernel: usize, info: &KernelInfo, launch: &Launch<'_>) -> Vec<u8> {
    let block = |bytes: &[u8]| [&word(bytes.len()), bytes].concat();
    let (mut args, mut buffers) = (Vec::new(), Vec::new());
    for (arg, input) in info.args.iter().zip(launch.inputs) {
        let (size, align) = arg.kind.layout();
        let offset = args.len().next_multiple_of(align as usize);
        args.resize(offset, 0);
        match input {
            Input::Buffer { bytes, .. } => {
                buffers.push([&word(offset)[..], &block(bytes)].concat())
            }
            Input::Value(bytes) => args.extend(bytes),
            Input::Local(size) => args.extend(word(*size)),
        }
        args.resize(offset + size as usize, 0);
    }
    let header =
        [kernel, launch.dimensions].into_iter().chain(launch.sizes.concat()).flat_map(word);
    header.chain(block(&args)).chain(word(buffers.len())).chain(buffers.concat()).collect()
}
