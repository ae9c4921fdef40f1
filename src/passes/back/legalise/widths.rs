//! Chooses the lane width of the masks that stand for each vector of bools.
//!
//! Any choice is correct. A good one follows the comparison that made the bools, so that a mask
//! is converted only where a consumer needs another width.

use crate::ir::{Cfg, Function, IdMap, Op, Type, Value};

/// The lanes of a mask that is in memory, or crosses a call.
pub(super) const STORED_MASK: Type = Type::I8;

/// The lanes of a mask that no comparison decides, and the width that most consumers want.
const USUAL_MASK: Type = Type::I32;

pub(super) struct MaskWidths(IdMap<Value, Option<Type>>);

impl MaskWidths {
    pub(super) fn new(function: &Function, cfg: &Cfg) -> Self {
        let is_mask = |value: Value| function.ty(value).is_bool() && function.ty(value).is_vector();
        let mut widths = Self(IdMap::with_capacity(function.value_capacity()));
        function.params().iter().for_each(|&param| widths.0[param] = Some(STORED_MASK));
        // The second sweep sees what comes along back edges.
        for _ in 0..2 {
            let mut has_phis = false;
            for &block in cfg.order() {
                for phi in function[block].phis.iter().filter(|phi| is_mask(phi.value)) {
                    widths.0[phi.value] = widths.common(phi.incoming.iter().map(|edge| edge.1));
                    has_phis = true;
                }
                for &value in function[block].insts.iter().filter(|&&value| is_mask(value)) {
                    widths.0[value] = widths.infer(function, value);
                }
            }
            if !has_phis {
                break;
            }
        }
        widths
    }

    /// The type of one lane of a value's masks.
    pub(super) fn of(&self, value: Value) -> Type {
        self.0[value].unwrap_or(USUAL_MASK)
    }

    fn infer(&self, function: &Function, value: Value) -> Option<Type> {
        let args = function[value].args.iter().copied();
        let first = function[value].args.first().map(|&arg| function.ty(arg));
        match (function.op(value), first) {
            (Op::Icmp(_) | Op::Fcmp(_), Some(ty)) if !ty.is_bool() => Some(ty.as_int().element()),
            (Op::Load(_) | Op::Call(_), _) => Some(STORED_MASK),
            (Op::Splat, _) => None,
            (Op::Build, _) => {
                let extracts = args.filter(|&arg| matches!(function.op(arg), Op::Extract(_)));
                self.common(extracts.map(|arg| function[arg].args[0]))
            }
            _ => self.common(args.filter(|&arg| function.ty(arg).is_vector())),
        }
    }

    /// The usual width if one of the values has it, and else the narrowest.
    fn common(&self, values: impl Iterator<Item = Value>) -> Option<Type> {
        let known = values.filter_map(|value| self.0[value]);
        known.min_by_key(|&lane| (lane != USUAL_MASK, lane.lane_bits()))
    }
}
