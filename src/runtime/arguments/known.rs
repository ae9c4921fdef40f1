//! What a launch knows about its arguments that no compiler could know before.

use std::ops::Range;

use smallvec::SmallVec;

use super::values::{Arg, Passed};
use crate::ir::{Function, KnownArgument, Type};

/// One entry for each argument.
pub(crate) type Known = SmallVec<[Option<KnownArgument>; 16]>;

/// The formats of images, the samplers, and which buffers overlap no other. With the kernel's
/// function, also the values of its integer parameters.
pub(crate) fn known(args: &[Arg<'_>], integers_of: Option<&Function>) -> Known {
    let is_integer = |position: usize| {
        let ty = integers_of.map(|function| function.ty(function.params()[position]));
        ty.is_some_and(|ty| ty.is_int())
    };
    let fact = |(position, arg): (usize, &Arg<'_>)| match &arg.0 {
        Passed::Image(image) => Some(KnownArgument::Image(image.layout.format())),
        Passed::Sampler(sampler) => Some(KnownArgument::Sampler(*sampler)),
        Passed::Value(bytes, _) if is_integer(position) && bytes.len() <= size_of::<u128>() => {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
            Some(KnownArgument::Integer(bits))
        }
        _ => None,
    };
    let mut known: Known = args.iter().enumerate().map(fact).collect();
    mark_buffers_apart(args, &mut known);
    known
}

/// Sweeps the buffers in order of address. Each is apart if it starts after all before it have
/// ended, and ends before the next starts.
fn mark_buffers_apart(args: &[Arg<'_>], known: &mut Known) {
    let buffers =
        args.iter().enumerate().filter_map(|(position, arg)| Some((reach(arg, args)?, position)));
    let mut buffers: SmallVec<[(Range<usize>, usize); 16]> = buffers.collect();
    buffers.sort_unstable_by_key(|buffer| buffer.0.start);
    let mut covered = 0;
    for (rank, (bytes, position)) in buffers.iter().enumerate() {
        let next_start = buffers.get(rank + 1).map_or(usize::MAX, |next| next.0.start);
        if covered <= bytes.start && bytes.end <= next_start {
            known[*position] = Some(KnownArgument::Apart);
        }
        covered = covered.max(bytes.end);
    }
}

/// The size of a buffer that the kernel may write, if its start is aligned for counters of `ty`.
pub(crate) fn size_as_counters(arg: &Arg<'_>, ty: Type) -> Option<usize> {
    let is_writable = matches!(arg.0, Passed::Buffer(_) | Passed::Pointer(..));
    let bytes = is_writable.then(|| reach(arg, &[])).flatten()?;
    (!bytes.is_empty() && bytes.start.is_multiple_of(ty.bytes() as usize)).then_some(bytes.len())
}

/// The addresses that a kernel may reach through a buffer.
fn reach(arg: &Arg<'_>, args: &[Arg<'_>]) -> Option<Range<usize>> {
    let (start, size) = match &arg.0 {
        Passed::Buffer(bytes) => (bytes.as_ptr().addr(), bytes.len()),
        Passed::Input(bytes) => (bytes.as_ptr().addr(), bytes.len()),
        Passed::Pointer(address, _) if address.is_null() => (0, 0),
        Passed::Pointer(address, Some(size)) => (address.addr(), *size),
        Passed::Pointer(_, None) => (0, usize::MAX),
        Passed::Same(earlier) => return reach(&args[*earlier], args),
        // A kernel finds the addresses of these in memory, so passes assume nothing about them.
        Passed::Image(_) | Passed::Pipe(_) => return None,
        Passed::Value(..) | Passed::Local(_) | Passed::Sampler(_) | Passed::Queue(_) => {
            return None;
        }
    };
    Some(start..start.saturating_add(size))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apart(buffers: &[(usize, Option<usize>)]) -> Vec<bool> {
        let pointer = |&(at, size): &_| Arg::pointer(std::ptr::without_provenance_mut(at), size);
        let args: Vec<Arg<'_>> = buffers.iter().map(pointer).collect();
        known(&args, None).iter().map(Option::is_some).collect()
    }

    #[test]
    fn a_buffer_is_apart_only_if_no_other_shares_a_byte() {
        assert_eq!(apart(&[(200, Some(100)), (100, Some(100))]), [true, true]);
        assert_eq!(apart(&[(200, Some(100)), (100, Some(101))]), [false, false]);
        assert_eq!(apart(&[(100, Some(8)), (100, Some(8)), (300, Some(8))]), [false, false, true]);
        assert_eq!(apart(&[(100, Some(900)), (200, Some(8)), (400, Some(8))]), [false; 3]);
    }

    #[test]
    fn a_pointer_with_no_size_may_overlap_anything() {
        assert_eq!(apart(&[(100, Some(8)), (500, None)]), [false, false]);
    }
}
