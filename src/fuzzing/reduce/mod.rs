//! Shrinks a module while it stays valid and still shows a fault.
//!
//! Each round tries deleting runs of instructions, deciding branches and replacing values. An edit
//! need not keep the module valid, only often does. After each, whatever it left unused or
//! unreachable goes too. Rounds go on until one gains nothing.

mod control;
mod declarations;
mod edits;
mod listing;
mod parameters;
mod tidy;

use super::case::Case;
use super::compare::close;
use crate::check::Checker;
use crate::error::Result;
use listing::Listing;

/// The most steps that a case may take, to be reduced.
const STEP_LIMIT: u64 = 1 << 28;

/// Gives the smallest module that was found for which `still_fails` holds.
///
/// `still_fails` is shown only modules that spirlift reads without error. An error from it ends
/// the reduction.
///
/// # Errors
/// If the module cannot be parsed, or what `still_fails` returns.
pub fn reduce_module(
    spirv: &[u8],
    mut still_fails: impl FnMut(&[u8]) -> Result<bool>,
) -> Result<Vec<u8>> {
    let is_readable = |spirv: &[u8]| {
        let program = crate::Program::new(spirv);
        program.and_then(|program| crate::ir::verify(program.module())).is_ok()
    };
    // A module that the reader itself fails on can only be reduced blindly.
    let was_readable = is_readable(spirv);
    let mut judge = |spirv: &[u8]| Ok((!was_readable || is_readable(spirv)) && still_fails(spirv)?);
    let mut reducer = Reducer { best: Listing::parse(spirv)?, judge: &mut judge };
    reducer.run()?;
    Ok(reducer.best.bytes())
}

/// As [`reduce_module`], and keeps the launch working: `still_fails` is shown only cases that end,
/// and that gain no kind of mistake, nor of arithmetic whose result SPIR-V leaves open.
///
/// # Errors
/// If the case cannot be run, or what `still_fails` returns.
pub fn reduce(case: &Case, mut still_fails: impl FnMut(&Case) -> Result<bool>) -> Result<Case> {
    let mistakes = |case: &Case, step_limit| {
        let mut checker = Checker::default();
        let (_, steps) = case.interpret(&close(&case.lift()?)?, step_limit, &mut checker)?;
        Ok::<_, crate::Error>((checker, steps))
    };
    let (known, steps) = mistakes(case, STEP_LIMIT)?;
    let with = |spirv: &[u8]| Case { spirv: spirv.to_vec(), ..case.clone() };
    let spirv = reduce_module(&case.spirv, |spirv| {
        let candidate = with(spirv);
        let found = mistakes(&candidate, 2 * steps + 1000);
        let is_sound = found.is_ok_and(|(checker, _)| !checker.saw_more_than(&known));
        Ok(is_sound && still_fails(&candidate)?)
    })?;
    Ok(with(&spirv))
}

/// The number of instructions in the functions of a module, and in all of it.
pub(crate) fn count_instructions(spirv: &[u8]) -> Result<(usize, usize)> {
    let listing = Listing::parse(spirv)?;
    Ok((listing.code().len(), listing.insts.len()))
}

struct Reducer<'a> {
    best: Listing,
    judge: &'a mut dyn FnMut(&[u8]) -> Result<bool>,
}

impl Reducer<'_> {
    fn run(&mut self) -> Result<()> {
        self.attempt(edits::without_debug_information(&self.best))?;
        loop {
            let before = self.best.cost();
            self.delete_runs(Listing::effects)?;
            self.try_each(control::decided_branches)?;
            self.delete_runs(Listing::values)?;
            self.try_each(edits::replaced_values)?;
            self.try_each(edits::plain_conditions)?;
            self.try_each(control::inlined_call)?;
            // These gain little each, so they wait until the module is small.
            if self.best.cost() == before {
                self.try_each(edits::shared_values)?;
                self.try_each(edits::shortened_chains)?;
                self.try_each(control::bypassed_block)?;
                self.try_each(parameters::retyped)?;
                self.shrink_declarations()?;
            }
            if self.best.cost() == before {
                return Ok(());
            }
        }
    }

    /// Keeps a candidate if it is smaller and still fails.
    fn attempt(&mut self, mut candidate: Listing) -> Result<bool> {
        tidy::run(&mut candidate);
        let is_better = candidate.cost() < self.best.cost() && (self.judge)(&candidate.bytes())?;
        if is_better {
            self.best = candidate;
        }
        Ok(is_better)
    }

    /// Deletes ever shorter runs of the instructions at some positions, from the end backwards.
    fn delete_runs(&mut self, positions: fn(&Listing) -> Vec<usize>) -> Result<()> {
        let mut length = positions(&self.best).len().div_ceil(2);
        while length > 0 {
            let mut kept = 0;
            loop {
                let all = positions(&self.best);
                let Some(run) = all[..all.len().saturating_sub(kept)].rchunks(length).next() else {
                    break;
                };
                if !self.attempt(edits::deleted(&self.best, run))? {
                    kept += length;
                }
            }
            length /= 2;
        }
        Ok(())
    }

    /// Tries the candidates that an edit gives for each instruction, from the end backwards.
    fn try_each<C: IntoIterator<Item = Listing>>(
        &mut self,
        edit: fn(&Listing, usize) -> C,
    ) -> Result<()> {
        let mut from_end = 1;
        while from_end <= self.best.code().len() {
            if !self.keep_one(edit(&self.best, self.best.insts.len() - from_end))? {
                from_end += 1;
            }
        }
        Ok(())
    }

    fn shrink_declarations(&mut self) -> Result<()> {
        let mut position = 0;
        while position < self.best.code().start {
            if !self.keep_one(declarations::shrunk(&self.best, position))? {
                position += 1;
            }
        }
        Ok(())
    }

    /// Keeps the first candidate that is smaller and still fails, and says whether there was one.
    fn keep_one(&mut self, candidates: impl IntoIterator<Item = Listing>) -> Result<bool> {
        for candidate in candidates {
            if self.attempt(candidate)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
