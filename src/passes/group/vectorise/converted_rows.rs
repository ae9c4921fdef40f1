//! Converts a row of halves or small integers to floats before the loop that broadcasts them.
//!
//! Known as loop distribution with scalar expansion. In a matrix product, all lanes multiply by one
//! number of a row. A float is broadcast as it is loaded, at no cost to the vector units. A half
//! needs a shuffle and a conversion too, which could as well convert a whole register of the row.
//!
//! ```text
//! again: %h: i16 = load %row[k]           before: for k in steps of 8:
//!        %a = decode_half %h        =>              %floats[k] = decode_half (load %row[k]: i16x8)
//!        ... splat %a                     again:  %a: f32 = load %floats[k]
//! ```
//!
//! The loop has no effects, so the row does not change while it runs. Its iterations are counted,
//! and each makes the load, so nothing is read that the loop would not read.

use super::panels::{MOST_TRIPS, enter_and_walk, plain_loops};
use crate::analysis::counted_loop::CountedLoop;
use crate::analysis::loops::Structure;
use crate::analysis::trips;
use crate::ir::{Builder, Flags, Function, IdMap, Op, Type, Value};
use crate::passes::Context;
use crate::passes::edit::loop_prefix::{self, Iteration};

/// The numbers that are converted at once.
const CHUNK: u64 = 16;

/// A load, and the conversions that lead from it to a float, in order.
type Chain = Vec<Value>;

/// Converts ahead the first such row of a packet that differs between rows, as `is_own` tells.
pub(super) fn convert(packet: &mut Function, is_own: &IdMap<Value, bool>, context: &Context) {
    let structure = Structure::new(packet);
    let plain = plain_loops(packet, &structure);
    let defining_blocks = packet.defining_blocks();
    let found = plain.into_iter().find_map(|id| {
        let counted = CountedLoop::new(packet, &structure, &defining_blocks, id)?;
        let insts = &packet[counted.header].insts;
        if insts.iter().any(|&value| packet[value].has_effect()) {
            return None;
        }
        let mut chains = insts.iter().filter(|&&it| is_own[it]).filter_map(|&it| chain(packet, it));
        let chain = chains.find(|chain| walks_a_row(packet, &counted, chain[0], context))?;
        let trips = trips::count(packet, &structure, id, MOST_TRIPS)?.count as u64;
        (trips >= CHUNK).then_some((counted, chain, trips))
    });
    if let Some((counted, chain, trips)) = found {
        convert_before(packet, &counted, &chain, trips);
    }
}

/// The chain that ends in a value, if that is a float made of a narrower number in memory.
fn chain(packet: &Function, value: Value) -> Option<Chain> {
    let is_conversion = matches!(packet.op(value), Op::DecodeHalf | Op::SToF | Op::UToF);
    if !is_conversion || packet.ty(value) != Type::F32 {
        return None;
    }
    let mut chain = vec![packet[value].args[0], value];
    if matches!(packet.op(chain[0]), Op::SExt | Op::ZExt) {
        chain.insert(0, packet[chain[0]].args[0]);
    }
    let load = &packet[chain[0]];
    let is_plain = matches!(load.op, Op::Load(_)) && !load.flags.contains(Flags::VOLATILE);
    (is_plain && matches!(load.ty, Type::I8 | Type::I16)).then_some(chain)
}

/// Whether each iteration loads the next number. In a small launch, a 32-bit index cannot wrap.
fn walks_a_row(packet: &Function, counted: &CountedLoop, load: Value, context: &Context) -> bool {
    let address = packet[load].args[0];
    let cannot_wrap = |&widening: &Value| {
        context.small_launch && packet.ty(packet[widening].args[0]) == Type::I32
    };
    counted.stride(address) == Some(packet.ty(load).bytes().into())
        && counted.widenings(packet, address).iter().all(cannot_wrap)
}

fn convert_before(packet: &mut Function, counted: &CountedLoop, chain: &[Value], trips: u64) {
    let (load, float) = (packet[chain[0]].clone(), chain[chain.len() - 1]);
    let slot = packet.add_slot(4 * trips, Type::WIDE_BYTES);
    let floats = packet.slot_addr(slot);
    let mut b = Builder::new(packet, counted.preheader);
    b.loc = load.loc;

    // 1. Convert the row in chunks, of which the last may overlap the one before.
    let [zero, chunks] = [0, trips / CHUNK].map(|number| b.constant(Type::I64, number));
    let row = Iteration::new(counted, zero).value(&mut b, load.args[0]);
    let convert_chunk = |b: &mut Builder<'_>, start: Value| {
        let from = loop_prefix::advance(b, row, load.ty.bytes().into(), start);
        let mut chunk = b.inst(Op::Load(1), load.ty.with_lanes(CHUNK as usize), &[from]);
        for &step in &chain[1..] {
            chunk = b.inst(b.function.op(step), b.ty(step).with_lanes(CHUNK as usize), &[chunk]);
        }
        let to = loop_prefix::advance(b, floats, 4, start);
        b.inst(Op::Store(4), Type::VOID, &[to, chunk]);
    };
    b.count(zero, chunks, |b, number| {
        let start = b.binary_imm(Op::Mul, number, CHUNK);
        convert_chunk(b, start);
    });
    if !trips.is_multiple_of(CHUNK) {
        let start = b.constant(Type::I64, trips - CHUNK);
        convert_chunk(&mut b, start);
    }

    // 2. Let the loop walk through the floats.
    let at = enter_and_walk(&mut b, counted, floats, 4);
    packet.overwrite(float, Op::Load(4), Type::F32, &[at]);
}
