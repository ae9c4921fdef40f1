//! What is done for a region that is better without packets.

use super::demand::Demand;
use super::lockstep::{self, X, own_values};
use crate::analysis::loops::Structure;
use crate::ir::{Flags, FuncId, Function, IdMap, Module, Op, Operands, Rewrite, Type, Value};
use crate::passes::Context;
use crate::passes::scalar::remove_dead_code;

/// The most instructions of a region that is copied for each work-item.
const LARGEST_REGION: usize = 250;

/// Adds a variant that runs two or four work-items in lockstep, each with its vectors whole.
///
/// A loop over the kernel's own vectors fills the registers by itself, but is one chain of dependent
/// instructions. A second work-item gives the processor something to do meanwhile.
pub(super) fn interleave(module: &mut Module, region: FuncId, context: &Context) -> Option<FuncId> {
    let (source, vectors) = (&module[region], context.target.vectors());
    if source.size() > LARGEST_REGION || !source.used_slots().is_empty() {
        return None;
    }
    let structure = Structure::new(source);
    let (loops, is_own) = (&structure.loops, own_values(source, &structure, X));
    let registers = |value: Value| match source.ty(value) {
        ty if ty.is_vector() && is_own[value] => ty.bytes().div_ceil(vectors.register_bytes),
        _ => 0,
    };
    let carried =
        |id| source[loops[id].header].phis.iter().map(|it| registers(it.value)).sum::<u32>();
    let heaviest = loops.ids().max_by_key(|&id| carried(id)).filter(|&id| carried(id) > 0)?;
    // Half of the registers may hold what is carried, and all of them if latency is the limit.
    let fits = |&count: &usize| count * carried(heaviest) as usize <= vectors.registers / 2;
    let demand = Demand::new(source, loops.blocks(heaviest), |value| registers(value) as f32);
    let count = [4, 2].into_iter().find(fits).unwrap_or(1);
    let count = count.max(demand.chains_to_hide_recurrence(vectors).min(4));
    if count > 1 { lockstep::side_by_side(module, region, count as u8) } else { None }
}

/// Takes apart the vectors that are only loaded to be taken apart, or only built to be stored, as
/// `combine-accesses` leaves them. Without a packet to transpose, scalar accesses are faster.
pub(super) fn separate_accesses(region: &mut Function) {
    let uses = region.use_counts();
    let uncast = |function: &Function, value: Value| match function.op(value) {
        Op::Bitcast if uses[function[value].args[0]] == 1 => function[value].args[0],
        _ => value,
    };
    // An element that only goes into another vector of floats is better shuffled there.
    let mut other_uses = uses.clone();
    for inst in region.insts().map(|value| &region[value]) {
        if inst.op == Op::Build && inst.ty.is_float() {
            inst.args.iter().for_each(|&element| other_uses[element] -= 1);
        }
    }
    // For each load, the type of its elements and the uses that do not extract one.
    let mut loads: IdMap<Value, Option<(Type, u32)>> = IdMap::default();
    for value in region.insts().filter(|&value| matches!(region.op(value), Op::Extract(_))) {
        let vector = region[value].args[0];
        let load = uncast(region, vector);
        if matches!(region.op(load), Op::Load(_))
            && !region.ty(vector).is_bool()
            && other_uses[value] > 0
        {
            loads[load].get_or_insert((region.ty(vector), uses[vector])).1 -= 1;
        }
    }
    let mut elements: IdMap<Value, Operands> = IdMap::default();
    let mut changed = false;
    region.rewrite(|b, value| {
        let inst = b.function[value].clone();
        match inst.op {
            _ if inst.flags.contains(Flags::VOLATILE) => {}
            Op::Load(align) if let Some((ty, 0)) = loads[value] => {
                let size = ty.scalar().bytes();
                let load = |lane: usize| {
                    let at = b.ptr_offset(inst.args[0], lane as i64 * i64::from(size));
                    b.flagged(Op::Load(align.min(size)), ty.element(), &[at], inst.flags)
                };
                elements[value] = (0..ty.lanes()).map(load).collect();
                changed = true;
            }
            Op::Extract(lane) => {
                let loaded = &elements[uncast(b.function, inst.args[0])];
                return loaded
                    .get(usize::from(lane))
                    .map_or(Rewrite::Keep, |&it| Rewrite::Replace(it));
            }
            Op::Store(align) if uses[inst.args[1]] == 1 => {
                let built = b.function[uncast(b.function, inst.args[1])].clone();
                if built.op == Op::Build && built.ty.is_int() {
                    let size = built.ty.scalar().bytes();
                    for (&element, lane) in built.args.iter().zip(0..) {
                        let at = b.ptr_offset(inst.args[0], lane * i64::from(size));
                        b.flagged(
                            Op::Store(align.min(size)),
                            Type::VOID,
                            &[at, element],
                            inst.flags,
                        );
                    }
                    changed = true;
                    return Rewrite::Remove;
                }
            }
            _ => {}
        }
        Rewrite::Keep
    });
    if changed {
        remove_dead_code::run(region);
    }
}
