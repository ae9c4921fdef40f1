//! The machine that code is compiled for.

use target_lexicon::Triple;

/// How much of its architecture a CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cpu {
    /// x86-64 with SSE4.2.
    X86_64V2,
    /// x86-64 with AVX2, BMI and FMA.
    X86_64V3,
    /// x86-64 with AVX-512.
    X86_64V4,
    /// AArch64 with NEON.
    Aarch64,
}

/// An operating system, an architecture and a CPU level.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    triple: Triple,
    cpu: Cpu,
}

impl Target {
    /// The number of vector registers.
    pub(crate) fn vector_registers(&self) -> usize {
        if self.cpu == Cpu::Aarch64 { 32 } else { 16 }
    }

    /// Whether the CPU has a fused multiply-add.
    pub(crate) fn has_fma(&self) -> bool {
        self.cpu != Cpu::X86_64V2
    }

    /// Linux on x86-64-v3, whatever the host is, so that snapshots are the same everywhere.
    pub(crate) fn reference() -> Self {
        let triple = "x86_64-unknown-linux-gnu".parse().expect("the triple is well formed");
        Self { triple, cpu: Cpu::X86_64V3 }
    }
}
