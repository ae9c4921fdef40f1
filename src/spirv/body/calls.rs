//! Calls, and the copies that passing a struct by value takes.
//!
//! The bytes behind a `ByVal` parameter never change while its function runs. A caller passes a
//! fresh copy, or else a parameter of its own that it leaves unchanged; a function that changes
//! its parameter works on a copy. So all work-items can share a kernel's arguments, and a kernel
//! that only reads a large one copies nothing.

use rustc_hash::FxHashSet;

use super::Body;
use crate::error::{Error, Result};
use crate::ir::{Cfg, Function, IdMap, Op, Operands, Replacements, Space, Type, Value};
use crate::spirv::instruction::Instruction;
use crate::spirv::outline::Param;

/// The copy that a call makes of a `ByVal` argument.
pub(super) struct ArgumentCopy {
    inst: Value,
    slot: Value,
    source: Value,
}

impl Body<'_, '_> {
    pub(super) fn call(&mut self, inst: &Instruction<'_>) -> Result<Value> {
        let ([callee], ids) = inst.split()?;
        let number = self.reader.function_number(callee)?;
        let outline = &self.reader.functions[number];
        let signature = outline.signature.as_ref().map_err(Error::clone)?;
        if ids.len() != signature.params.len() {
            let (found, needed) = (ids.len(), signature.params.len());
            return Err(Error::invalid(format!(
                "it has {found} arguments for {needed} parameters"
            )));
        }
        let (callee, result, params) = (outline.lifted, signature.result, signature.params.clone());
        self.reader.types.expect(self.reader.ty(inst.result_type)?, result)?;
        let returned = self.reader.types[result].is_aggregate().then(|| self.temporary(result));
        let returned = returned.transpose()?;
        let mut args = Operands::from_iter(returned);
        for (&id, param) in ids.iter().zip(&params) {
            args.push(self.argument(id, param)?);
        }
        let call = self.b.inst(Op::Call(callee), self.reader.module[callee].result, &args);
        Ok(returned.unwrap_or(call))
    }

    fn argument(&mut self, id: u32, param: &Param) -> Result<Value> {
        let source = self.operand_of_type(id, param.ty)?;
        let Some((ty, align)) = param.by_value else { return Ok(source) };
        let slot = self.slot(ty, align)?;
        let inst = self.copy_bytes(slot, source, self.reader.types[ty].size);
        self.argument_copies.push(ArgumentCopy { inst, slot, source });
        Ok(slot)
    }

    /// Copies the `ByVal` parameters that the function may change, and passes on the others.
    pub(super) fn copy_changed_parameters(&mut self, params: &[Param]) -> Result<()> {
        if params.iter().all(|param| param.by_value.is_none()) {
            return Ok(());
        }
        let values = self.b.function.params().to_vec();
        let values = &values[values.len() - params.len()..];
        let by_value = values.iter().zip(params);
        let by_value: Vec<_> =
            by_value.filter_map(|(&value, param)| Some((value, param.by_value?))).collect();
        let (origins, changed) = trace(self.b.function, by_value.iter().map(|param| param.0));

        let (mut replacements, mut needless) = (Replacements::default(), FxHashSet::default());
        for copy in &self.argument_copies {
            if origins[copy.source].is_some_and(|param| !changed.contains(&param)) {
                replacements.insert(copy.slot, copy.source);
                needless.insert(copy.inst);
            }
        }
        let mut copies = Vec::new();
        for (param, (ty, align)) in by_value.into_iter().filter(|param| changed.contains(&param.0))
        {
            let slot = self.slot(ty, align)?;
            replacements.insert(param, slot);
            copies.push((slot, param, self.reader.types[ty].size));
        }
        for block in self.b.function.blocks().collect::<Vec<_>>() {
            self.b.function[block].insts.retain(|inst| !needless.contains(inst));
        }
        replacements.apply(self.b.function);
        for (slot, param, bytes) in copies {
            self.in_prologue(|body| body.copy_bytes(slot, param, bytes));
        }
        Ok(())
    }
}

/// Finds which of these parameters each pointer comes from, and which of them are used for more
/// than reading.
fn trace(
    function: &Function,
    params: impl Iterator<Item = Value>,
) -> (IdMap<Value, Option<Value>>, FxHashSet<Value>) {
    let mut origins = IdMap::with_capacity(function.value_capacity());
    params.for_each(|param| origins[param] = Some(param));
    let mut changed = FxHashSet::default();
    for &block in Cfg::new(function).order() {
        for &value in &function[block].insts {
            let inst = &function[value];
            for (position, &arg) in inst.args.iter().enumerate() {
                let Some(param) = origins[arg] else { continue };
                match (inst.op, position) {
                    (Op::PtrAdd | Op::Bitcast, 0) if inst.ty == Type::ptr(Space::Private) => {
                        origins[value] = Some(param);
                    }
                    (Op::Load(_), 0) | (Op::Copy, 1) => {}
                    _ => _ = changed.insert(param),
                }
            }
        }
    }
    for data in function.blocks().map(|block| &function[block]) {
        let inputs = data.phis.iter().flat_map(|phi| &phi.incoming).map(|edge| &edge.1);
        changed.extend(inputs.chain(data.terminator.operands()).filter_map(|&used| origins[used]));
    }
    (origins, changed)
}
