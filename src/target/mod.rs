//! The machine that code is compiled for.

mod vectors;

use std::fmt;

use target_lexicon::{Architecture, Triple};

pub(crate) use self::vectors::{VectorUnit, latency};
use crate::error::{Error, ErrorKind, Result};

/// The widths of vector register that a user can choose between.
pub(crate) const VECTOR_BITS: [u32; 2] = [128, 256];

/// How much of its architecture a CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cpu {
    /// x86-64 with SSE4.2.
    X86_64V2,
    /// x86-64 with AVX2, BMI, F16C and FMA.
    X86_64V3,
    /// x86-64 with AVX-512. Its wide code is that of the level before.
    X86_64V4,
    /// AArch64 with NEON.
    Aarch64,
}

impl Cpu {
    /// Every level, the older ones of an architecture first.
    pub const ALL: &[Self] = &[Self::X86_64V2, Self::X86_64V3, Self::X86_64V4, Self::Aarch64];

    /// The name that `--cpu` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64V2 => "x86-64-v2",
            Self::X86_64V3 => "x86-64-v3",
            Self::X86_64V4 => "x86-64-v4",
            Self::Aarch64 => "armv8-a",
        }
    }

    /// Whether this machine can run code for the level.
    pub fn runs_here(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            let v2 = has!("ssse3", "sse4.1", "sse4.2", "popcnt");
            let v3 = v2 && has!("avx", "avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt");
            match self {
                Self::X86_64V2 => v2,
                Self::X86_64V3 => v3,
                Self::X86_64V4 => v3 && has!("avx512f", "avx512dq", "avx512vl"),
                Self::Aarch64 => false,
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        {
            self == Self::Aarch64 && cfg!(target_arch = "aarch64")
        }
    }

    /// The highest level that this machine has.
    fn native() -> Option<Self> {
        Self::ALL.iter().copied().rfind(|cpu| cpu.runs_here())
    }

    /// The sets of vector instructions that code for the level can use, the widest last.
    fn vector_units(self) -> &'static [VectorUnit] {
        match self {
            Self::X86_64V2 => &[vectors::SSE],
            Self::X86_64V3 | Self::X86_64V4 => &[vectors::SSE, vectors::AVX2],
            Self::Aarch64 => &[vectors::NEON],
        }
    }

    /// The levels that objects hold unless the user names some: each that has code of its own.
    fn usual(triple: &Triple) -> &'static [Self] {
        match triple.architecture {
            Architecture::Aarch64(_) => &[Self::Aarch64],
            _ => &[Self::X86_64V2, Self::X86_64V3],
        }
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// An operating system, an architecture, and one or more CPU levels.
///
/// An object holds code for each level, and runs the best that the CPU has. The default is what
/// objects are built for: this machine's system, at x86-64-v2 and x86-64-v3 on x86-64.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    triple: Triple,
    /// The best level, which is the one that passes compile for.
    cpu: Cpu,
    /// The other levels, the oldest first.
    older: Vec<Cpu>,
    most_vector_bits: u32,
}

impl Default for Target {
    fn default() -> Self {
        Self::new(None, None).expect("the usual levels suit their triple")
    }
}

impl Target {
    /// The systems that objects can be built for, from any host.
    pub const TRIPLES: &[&str] = &[
        "x86_64-unknown-linux-gnu",
        "aarch64-unknown-linux-gnu",
        "aarch64-apple-darwin",
        "x86_64-pc-windows-gnu",
        "x86_64-unknown-linux-musl",
        "aarch64-unknown-linux-musl",
        "x86_64-apple-darwin",
        "x86_64-pc-windows-msvc",
    ];

    /// This machine, with all that its CPU offers.
    pub fn host() -> Self {
        let usual = Self::default();
        usual.at(Cpu::native().unwrap_or(usual.cpu))
    }

    /// The target that `--target` and `--cpu` name. What is left out is as in the default.
    ///
    /// The triple is one of [`TRIPLES`](Self::TRIPLES). The CPU is a [`Cpu::name`] or `native`, or
    /// several with commas between them.
    ///
    /// # Errors
    /// If a name is unknown, or a CPU is not of the triple's architecture.
    pub fn new(triple: Option<&str>, cpu: Option<&str>) -> Result<Self> {
        let triple = triple.map_or(Ok(Triple::host()), parse_triple)?;
        let usual = Cpu::usual(&triple);
        let named = match cpu {
            Some(list) => list.split(',').map(str::trim).map(parse_cpu).collect::<Result<_>>()?,
            None => usual.to_vec(),
        };
        let is_arm = usual == [Cpu::Aarch64];
        if let Some(cpu) = named.iter().find(|&&cpu| (cpu == Cpu::Aarch64) != is_arm) {
            return Err(Error::unsupported(format!("the CPU {cpu} cannot run code for {triple}")));
        }
        let mut older: Vec<_> = Cpu::ALL.iter().copied().filter(|it| named.contains(it)).collect();
        let cpu = older.pop().expect("a list has at least one name");
        Ok(Self { triple, cpu, older, most_vector_bits: VECTOR_BITS[1] })
    }

    /// The same machine, using at most this many bits of each vector register: 128 or 256.
    ///
    /// Results do not depend on it. With 128, all code is Cranelift's. By default the code uses 256
    /// from x86-64-v3 on, and 128 on other CPUs.
    ///
    /// # Errors
    /// If the number is neither.
    pub fn with_vector_bits(self, bits: u32) -> Result<Self> {
        if !VECTOR_BITS.contains(&bits) {
            let problem = format!("the vector bits are {bits}, and must be 128 or 256");
            return Err(Error::new(ErrorKind::Usage, problem));
        }
        Ok(Self { most_vector_bits: bits, ..self })
    }

    /// How many bits of each vector register the code uses.
    pub fn vector_bits(&self) -> u32 {
        8 * self.vectors().register_bytes
    }

    /// The best CPU level.
    pub fn cpu(&self) -> Cpu {
        self.cpu
    }

    /// The same system at each of its levels alone, the oldest first.
    pub(crate) fn levels(&self) -> Vec<Self> {
        self.older.iter().chain([&self.cpu]).map(|&cpu| self.at(cpu)).collect()
    }

    /// The same system at its best level alone.
    pub(crate) fn best(&self) -> Self {
        self.at(self.cpu)
    }

    fn at(&self, cpu: Cpu) -> Self {
        Self { triple: self.triple.clone(), cpu, older: Vec::new(), ..*self }
    }

    /// Whether this machine can run the target's code at some level.
    pub fn runs_here(&self) -> bool {
        self.triple == Triple::host() && self.older.first().unwrap_or(&self.cpu).runs_here()
    }

    pub(crate) fn triple(&self) -> &Triple {
        &self.triple
    }

    /// Whether the architecture is x86-64. The only other one is AArch64.
    pub(crate) fn is_x86(&self) -> bool {
        self.cpu != Cpu::Aarch64
    }

    /// The vector registers and instructions that the code uses.
    pub(crate) fn vectors(&self) -> &'static VectorUnit {
        let mut units = self.cpu.vector_units().iter();
        let widest = units.rfind(|unit| 8 * unit.register_bytes <= self.most_vector_bits);
        widest.expect("every CPU has 128-bit vectors")
    }

    /// The error for IR text that was lowered for wide vectors, when this target has none.
    pub(crate) fn lacks_avx2(&self, what: impl fmt::Display) -> Error {
        Error::unsupported(format!(
            "{what} needs AVX2 with 256-bit vectors, and the target is {self} with {} bits; \
             lower the IR for this target from an earlier stage",
            self.vector_bits()
        ))
    }

    /// Whether the CPU has a fused multiply-add.
    pub(crate) fn has_fma(&self) -> bool {
        self.cpu != Cpu::X86_64V2
    }

    /// Linux on x86-64-v3, whatever the host is, so that snapshots are the same everywhere.
    pub(crate) fn reference() -> Self {
        Self::new(Some(Self::TRIPLES[0]), None).expect("the triple is listed").best()
    }
}

/// Shows the triple and the levels, as in `x86_64-unknown-linux-gnu (x86-64-v3)`.
impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let older: String = self.older.iter().map(|cpu| format!("{cpu}, ")).collect();
        write!(out, "{} ({older}{})", self.triple, self.cpu)
    }
}

fn parse_triple(name: &str) -> Result<Triple> {
    // A build script passes on whatever Cargo calls the host, which need not be in the list.
    let known = |triple: &Triple| Target::TRIPLES.contains(&name) || *triple == Triple::host();
    name.parse().ok().filter(known).ok_or_else(|| {
        let choices = Target::TRIPLES.join(", ");
        Error::unsupported(format!("unknown target {name:?}; the targets are {choices}"))
    })
}

fn parse_cpu(name: &str) -> Result<Cpu> {
    if name == "native" {
        return Cpu::native().ok_or_else(|| {
            Error::unsupported("this machine's CPU is neither x86-64-v2 or later nor AArch64")
        });
    }
    Cpu::ALL.iter().copied().find(|cpu| cpu.name() == name).ok_or_else(|| {
        let choices = Cpu::ALL.iter().map(|cpu| cpu.name()).collect::<Vec<_>>().join(", ");
        Error::unsupported(format!("unknown CPU {name:?}; the CPUs are {choices} and native"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_architecture_has_a_usual_level() {
        let cpu = |triple| Target::new(Some(triple), None).unwrap().cpu();
        assert_eq!(cpu("x86_64-pc-windows-gnu"), Cpu::X86_64V3);
        assert_eq!(cpu("aarch64-apple-darwin"), Cpu::Aarch64);
    }

    #[test]
    fn levels_are_put_in_order() {
        let target = Target::new(Some(Target::TRIPLES[0]), Some("x86-64-v4, x86-64-v2,x86-64-v4"));
        assert_eq!(target.unwrap().to_string(), "x86_64-unknown-linux-gnu (x86-64-v2, x86-64-v4)");
    }

    #[test]
    fn vectors_are_as_wide_as_the_level_and_the_user_allow() {
        let bits = |most: u32| {
            ["x86-64-v2", "x86-64-v3", "x86-64-v4"].map(|cpu| {
                let target = Target::new(Some(Target::TRIPLES[0]), Some(cpu)).unwrap();
                target.with_vector_bits(most).unwrap().vector_bits()
            })
        };
        assert_eq!((bits(128), bits(256)), ([128; 3], [128, 256, 256]));
        assert_eq!(Target::reference().vector_bits(), 256);
        let refusal = Target::reference().with_vector_bits(512).unwrap_err().to_string();
        assert!(refusal.ends_with("must be 128 or 256"), "{refusal}");
    }

    #[test]
    fn a_wrong_name_gets_the_choices() {
        let refusal = |triple, cpu| Target::new(triple, cpu).unwrap_err().to_string();
        assert!(refusal(Some("riscv64gc-unknown-linux-gnu"), None).contains("aarch64-apple"));
        assert!(refusal(None, Some("pentium")).contains("x86-64-v2, x86-64-v3"));
        assert!(refusal(Some("aarch64-apple-darwin"), Some("x86-64-v2")).contains("cannot run"));
    }
}
