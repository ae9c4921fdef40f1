//! The work-items of a launch, as the user states them.

use smallvec::SmallVec;

use crate::abi::MAX_GROUP_SIZE;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::KernelInfo;

type Sizes = SmallVec<[usize; 3]>;

/// A grid of work-items in one, two or three dimensions. It is checked when it is launched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NdRange {
    global: Sizes,
    local: Option<Sizes>,
    offset: Option<Sizes>,
}

impl NdRange {
    /// A range with this many work-items in each dimension. With a size of 0, nothing runs.
    pub fn new(global: &[usize]) -> Self {
        Self { global: global.into(), local: None, offset: None }
    }

    /// Sets the size of a work-group, which the runtime otherwise chooses.
    /// Where it does not divide the global size, the last group is smaller.
    #[must_use]
    pub fn with_local(self, local: &[usize]) -> Self {
        Self { local: Some(local.into()), ..self }
    }

    /// Sets the global id of the first work-item.
    #[must_use]
    pub fn with_offset(self, offset: &[usize]) -> Self {
        Self { offset: Some(offset.into()), ..self }
    }

    /// Checks the range against a kernel's attributes, and fills in the unused dimensions.
    pub(crate) fn check(&self, kernel: &KernelInfo) -> Result<Grid> {
        let dimensions = self.global.len();
        if !(1..=3).contains(&dimensions) {
            return Err(refusal(format!("a range has 1 to 3 dimensions, not {dimensions}")));
        }
        let pad = |what: &str, sizes: &Sizes, filler: u64| {
            if sizes.len() != dimensions {
                let given = sizes.len();
                let problem = format!(
                    "the {what} has {given} dimensions and the global size has {dimensions}"
                );
                return Err(refusal(problem));
            }
            Ok([0, 1, 2].map(|axis| sizes.get(axis).map_or(filler, |&size| size as u64)))
        };
        let global = pad("global size", &self.global, 1)?;
        let offset = self.offset.as_ref().map_or(Ok([0; 3]), |offset| pad("offset", offset, 0))?;
        let given = self.local.as_ref().map(|local| pad("local size", local, 1)).transpose()?;
        let local = given.or(kernel.required_local_size.map(widen));
        local.map_or(Ok(()), |local| check_local(local, kernel))?;

        let ids_fit = (0..3).all(|axis| global[axis].checked_add(offset[axis]).is_some());
        let items = product(global).filter(|&items| ids_fit && items <= i64::MAX as u64);
        let items =
            items.ok_or_else(|| refusal("the range has too many work-items to number".into()))?;
        Ok(Grid { dimensions: dimensions as u64, global, local, offset, items })
    }
}

/// A range that has been checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub(crate) dimensions: u64,
    pub(crate) global: [u64; 3],
    /// What the user gave or the kernel requires.
    pub(crate) local: Option<[u64; 3]>,
    pub(crate) offset: [u64; 3],
    pub(crate) items: u64,
}

impl Grid {
    /// Takes x for another axis, and that one for x.
    pub(crate) fn exchange(&mut self, axis: u8) {
        for sizes in [&mut self.global, &mut self.offset].into_iter().chain(&mut self.local) {
            sizes.swap(0, axis.into());
        }
    }
}

pub(crate) fn widen(sizes: [u32; 3]) -> [u64; 3] {
    sizes.map(u64::from)
}

pub(crate) fn check_local(local: [u64; 3], kernel: &KernelInfo) -> Result<()> {
    let problem = if local.contains(&0) {
        "is empty".to_owned()
    } else if product(local).is_none_or(|items| items > MAX_GROUP_SIZE) {
        format!("has more than {MAX_GROUP_SIZE} work-items")
    } else if let Some(required) = kernel.required_local_size.map(widen)
        && local != required
    {
        format!("is not the {} that the kernel requires", spell(required))
    } else if let Some(most) = kernel.max_local_size.map(widen)
        && (0..3).any(|axis| local[axis] > most[axis])
    {
        format!("is above the kernel's maximum of {}", spell(most))
    } else {
        return Ok(());
    };
    Err(refusal(format!("the local size {} {problem}", spell(local))))
}

fn product(sizes: [u64; 3]) -> Option<u64> {
    sizes.into_iter().try_fold(1, u64::checked_mul)
}

fn spell([x, y, z]: [u64; 3]) -> String {
    format!("{x},{y},{z}")
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Launch, message)
}
