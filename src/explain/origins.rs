//! Following a value through passes that replace it.
//!
//! Passes hand an instruction's source location on to whatever they make of it. So before the
//! first pass, each instruction is given a line number of its own, its *origin*: its position in
//! the SPIR-V listing if there is one.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::error::Result;
use crate::ir::{Loc, Module};
use crate::runtime::Program;
use crate::spirv::SourceText;
use crate::spirv::listing::Listing;

/// A program whose locations are origins, and what those stand for.
pub(crate) struct Origins {
    pub(super) program: Program,
    listing: Option<Listing>,
    sources: Vec<SourceText>,
}

/// Text that comes before the IR.
#[derive(Debug, Serialize)]
pub(super) struct Input<'a> {
    name: &'a str,
    summary: String,
    /// Each with the origins that belong to it.
    lines: Vec<(&'a str, Vec<u32>)>,
}

impl Origins {
    /// `spirv` is what the program was read from, if that was SPIR-V.
    pub(crate) fn new(
        program: &Program,
        spirv: Option<&[u8]>,
        source: Option<SourceText>,
    ) -> Result<Self> {
        let options = program.options();
        let embedded = program.modules().iter().flat_map(|module| module.sources.iter().cloned());
        let sources = source.map_or_else(|| embedded.collect(), |source| vec![source]);
        let listing = spirv.map(Listing::new).transpose()?;
        let program = match &listing {
            Some(listing) => Program::link(&[&listing.numbered], options)?,
            None => Program::from_ir(numbered(program.to_ir()), options)?,
        };
        Ok(Self { program, listing, sources })
    }

    /// The sources, and the SPIR-V without the functions in which none of these origins lie.
    pub(super) fn inputs(&self, used: &BTreeSet<u32>) -> Vec<Input<'_>> {
        let all = self.listing.as_ref().map_or(&[][..], |listing| &listing.instructions);
        let listed = || (1..).zip(all);
        let mut inputs: Vec<_> = self
            .sources
            .iter()
            .map(|source| {
                let mut lines: Vec<_> =
                    source.text.lines().map(|line| (line, Vec::new())).collect();
                for (origin, inst) in listed().filter(|(origin, _)| used.contains(origin)) {
                    let place =
                        inst.source.as_ref().filter(|(file, _)| same_file(file, &source.file));
                    if let Some(line) =
                        place.and_then(|(_, line)| lines.get_mut((*line as usize).checked_sub(1)?))
                    {
                        line.1.push(origin);
                    }
                }
                Input { name: "source", summary: source.file.clone(), lines }
            })
            .collect();
        if self.listing.is_some() {
            let wanted: BTreeSet<_> = listed()
                .filter(|(origin, _)| used.contains(origin))
                .map(|(_, inst)| inst.function)
                .collect();
            let shown = listed()
                .filter(|(_, inst)| inst.function.is_none() || wanted.contains(&inst.function));
            let lines = shown.map(|(origin, inst)| {
                (inst.text.as_str(), used.get(&origin).copied().into_iter().collect())
            });
            let summary =
                "The module's declarations, and the functions that these kernels use".to_owned();
            inputs.push(Input { name: "SPIR-V", summary, lines: lines.collect() });
        }
        inputs
    }
}

/// Producers differ in how much of a path they keep.
fn same_file(a: &str, b: &str) -> bool {
    a.rsplit(['/', '\\']).next() == b.rsplit(['/', '\\']).next()
}

fn numbered(mut module: Module) -> Module {
    let mut origins = 1..;
    for id in module.definitions() {
        let function = &mut module[id];
        for (inst, line) in function.insts().collect::<Vec<_>>().into_iter().zip(&mut origins) {
            function[inst].loc = Loc { file: 0, line, column: 0 };
        }
    }
    module.files = vec!["input".to_owned()];
    module
}
