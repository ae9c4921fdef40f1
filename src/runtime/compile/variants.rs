//! The native code of one kernel, specialised for the launches that it has met.

use std::sync::{Mutex, OnceLock, PoisonError};

use super::dump;
use super::variables::Variables;
use crate::analysis::traits::KernelTraits;
use crate::emit::{self, Code};
use crate::error::{Error, Result};
use crate::ir::{self, KnownArgument, Module};
use crate::passes::{Context, LocalSize};
use crate::runtime::Options;
use crate::runtime::launch::pace::Pace;
use crate::runtime::launch::schedule::Entry;

/// The most variants for exact local sizes. A program that tries more gets code for any size.
const MOST_EXACT: usize = 8;

/// What a variant's code takes for granted. See [`Context`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Assumptions {
    pub(crate) local_size: LocalSize,
    pub(crate) small_launch: bool,
    /// The axis that the range comes with in the place of x.
    pub(crate) packet_axis: u8,
    /// The local size that the kernel sees, if the runtime makes other groups.
    pub(crate) dissolved: Option<[u32; 3]>,
}

impl Assumptions {
    fn is_for_any_size(self) -> bool {
        self.local_size == LocalSize::Any && self.dissolved.is_none()
    }
}

/// One compiled form of a kernel.
#[derive(Debug)]
pub(crate) struct Variant {
    pub(crate) assumptions: Assumptions,
    pub(crate) entry: Entry,
    /// The kernel as the passes left it, which says how much scratch it needs.
    pub(crate) kernel: ir::Kernel,
    pub(crate) code: Code,
    pub(crate) pace: Pace,
}

impl Variant {
    /// Compiles a module that has one kernel into this process.
    #[expect(unsafe_code, reason = "loads native code")]
    pub(crate) fn compile(
        mut module: Module,
        assumptions: Assumptions,
        known: &[Option<KnownArgument>],
        options: &Options,
        traits: &KernelTraits,
        variables: &Variables,
    ) -> Result<Self> {
        let Assumptions { local_size, small_launch, packet_axis, dissolved } = assumptions;
        let context = Context {
            width: options.width,
            local_size,
            small_launch,
            packet_axis,
            dissolved_groups: dissolved,
            known_arguments: known.to_vec(),
            ..Context::new(options.host()?)
        };
        // Constants are folded in the mode that the code will run in.
        options.float_mode.run(|| options.pipeline.lower(&mut module, &context))?;
        dump::if_wanted(&module, &context.target);
        let code = emit::jit(&module, &context.target, &|id| variables.address(id))?;
        let kernel = module.kernels.swap_remove(0);
        let address =
            code.address(kernel.function).filter(|_| kernel.form == ir::KernelForm::Entry);
        let address =
            address.ok_or_else(|| Error::internal("internal error: the kernel has no entry"))?;
        // SAFETY: a kernel in the entry form has the parameters of the launch ABI, and the variant
        // keeps the code mapped.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(address) };
        Ok(Self { assumptions, entry, kernel, code, pace: Pace::new(traits) })
    }
}

/// A cache that launches read without a lock. Its slots fill in order, and the six spare ones are
/// for the variants for any size.
#[derive(Debug, Default)]
pub(crate) struct Variants {
    slots: [OnceLock<Box<Variant>>; MOST_EXACT + 6],
    /// Keeps two threads from compiling the same variant.
    compiling: Mutex<()>,
}

impl Variants {
    /// A variant that assumes no more than `wanted`, compiled now if need be.
    pub(crate) fn get(
        &self,
        wanted: Assumptions,
        compile: impl FnOnce(Assumptions) -> Result<Variant>,
    ) -> Result<&Variant> {
        if let Some(variant) = self.find(wanted).or_else(|| self.find(self.capped(wanted))) {
            return Ok(variant);
        }
        let _turn = self.compiling.lock().unwrap_or_else(PoisonError::into_inner);
        let capped = self.capped(wanted);
        if let Some(variant) = self.find(wanted).or_else(|| self.find(capped)) {
            return Ok(variant);
        }
        let variant = Box::new(compile(capped)?);
        Ok(self.slots[self.compiled().count()].get_or_init(|| variant))
    }

    fn compiled(&self) -> impl Iterator<Item = &Variant> {
        self.slots.iter().map_while(|slot| slot.get().map(Box::as_ref))
    }

    fn find(&self, assumptions: Assumptions) -> Option<&Variant> {
        self.compiled().find(|variant| variant.assumptions == assumptions)
    }

    fn capped(&self, wanted: Assumptions) -> Assumptions {
        let exact = self.compiled().filter(|variant| !variant.assumptions.is_for_any_size());
        if exact.count() < MOST_EXACT {
            wanted
        } else {
            let packet_axis = if wanted.dissolved.is_none() { wanted.packet_axis } else { 0 };
            Assumptions { local_size: LocalSize::Any, packet_axis, dissolved: None, ..wanted }
        }
    }
}
