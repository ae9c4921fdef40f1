//! Many launches as objects in one C program, for a machine that the tests cannot call into.

use spirlift::{KernelInfo, NdRange, Object, ObjectOptions, Program, Target};

use crate::common::command::Folder;
use crate::common::{Input, Mode};

/// A kernel to run, with three global sizes, local sizes and offsets.
pub struct Launch<'a> {
    pub kernel: &'a str,
    pub dimensions: usize,
    pub sizes: [[usize; 3]; 3],
    pub inputs: &'a [Input],
}

impl Launch<'_> {
    fn range(&self) -> NdRange {
        let [global, local, offset] = self.sizes.each_ref().map(|sizes| &sizes[..self.dimensions]);
        NdRange::new(global).with_local(local).with_offset(offset)
    }
}

/// One launch, and the buffers that it must leave.
struct Job {
    name: String,
    encoded: Vec<u8>,
    expected: Vec<Vec<u8>>,
}

pub struct Batch {
    pub folder: Folder,
    target: Target,
    objects: usize,
    entries: Vec<String>,
    jobs: Vec<Job>,
}

impl Batch {
    pub fn new(triple: &str, cpu: Option<&str>) -> Self {
        let (folder, target) = (Folder::with(&[]), Target::new(Some(triple), cpu).unwrap());
        folder.write("driver.c", include_str!("driver.c"));
        Self { folder, target, objects: 0, entries: Vec::new(), jobs: Vec::new() }
    }

    /// Builds a module, and adds launches of it whose results are the interpreter's.
    pub fn add(&mut self, name: &str, spirv: &[u8], launches: &[Launch<'_>]) {
        let (program, prefix) = (Program::new(spirv).unwrap(), format!("m{}_", self.objects));
        let options = ObjectOptions::new().target(self.target.clone()).prefix(&prefix);
        let object = Object::new(&program, &options).unwrap_or_else(|e| panic!("{name}: {e}"));
        self.folder.write(&format!("m{}.o", self.objects), object.bytes());
        self.objects += 1;
        for launch @ Launch { kernel, inputs, .. } in launches {
            let outcome = Mode::Interpreted.run(&program, kernel, &launch.range(), inputs).unwrap();
            let encoded =
                encode(self.entries.len(), program.kernel(kernel).unwrap().info(), launch);
            self.entries.push(format!("{prefix}{kernel}_entry"));
            self.jobs.push(Job { name: name.to_owned(), encoded, expected: outcome.buffers });
        }
    }

    /// The names of the objects, with spaces between.
    pub fn objects(&self) -> String {
        (0..self.objects).map(|object| format!("m{object}.o ")).collect()
    }

    /// Links the program `driver.exe` with a C compiler, runs it, and checks every buffer.
    pub fn check(&self, compiler: &str, emulator: &str) {
        let declarations: String = self.entries.iter().map(|e| format!("entry {e};\n")).collect();
        let table = self.entries.join(", ");
        self.folder.write("entries.h", format!("{declarations}entry *entries[] = {{{table}}};\n"));
        let mut jobs = (self.jobs.len() as u64).to_le_bytes().to_vec();
        jobs.extend(self.jobs.iter().flat_map(|job| &job.encoded));
        self.folder.write("jobs", jobs);
        self.folder.run(&format!("{compiler} driver.c {} -o driver.exe", self.objects()));
        self.folder.run(&format!("{emulator} ./driver.exe"));

        let results = self.folder.read("results");
        let mut rest = &results[..];
        let mut is_wrong = |job: &&Job| {
            let wrong = job.expected.iter().filter(|expected| {
                let found = rest.split_off(..expected.len()).unwrap();
                !(0..found.len()).all(|at| agree(found, expected, at))
            });
            wrong.count() > 0
        };
        let wrong: Vec<_> = self.jobs.iter().filter(&mut is_wrong).map(|job| &job.name).collect();
        assert!(wrong.is_empty(), "on {}, these give wrong values: {wrong:?}", self.target);
    }
}

/// Whether a byte is right. The bits of a NaN differ between CPUs.
fn agree(found: &[u8], expected: &[u8], at: usize) -> bool {
    let is_nan = |bytes: &[u8], size: usize| match bytes.get(at / size * size..).map(|b| (size, b))
    {
        Some((2, &[a, b, ..])) => half::f16::from_le_bytes([a, b]).is_nan(),
        Some((4, bytes)) => bytes.first_chunk().is_some_and(|b| f32::from_le_bytes(*b).is_nan()),
        Some((8, bytes)) => bytes.first_chunk().is_some_and(|b| f64::from_le_bytes(*b).is_nan()),
        _ => false,
    };
    found[at] == expected[at]
        || [2, 4, 8].into_iter().any(|size| is_nan(found, size) && is_nan(expected, size))
}

/// A job as `driver.c` reads it.
fn encode(entry: usize, info: &KernelInfo, launch: &Launch<'_>) -> Vec<u8> {
    let word = |number: usize| (number as u64).to_le_bytes();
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
    let header = [entry, launch.dimensions].into_iter().chain(launch.sizes.concat()).flat_map(word);
    header.chain(block(&args)).chain(word(buffers.len())).chain(buffers.concat()).collect()
}
