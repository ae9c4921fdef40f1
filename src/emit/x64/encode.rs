//! Makes bytes of the instructions. `iced-x86` encodes each one, and this file places them.
//!
//! A jump has a short and a long form, and which one fits depends on the others. That is solved by
//! branch relaxation: all start short, and those that do not reach grow, until none has to.

use cranelift_codegen::binemit::Reloc;
use cranelift_module::{ModuleReloc, ModuleRelocTarget};
use iced_x86::{Code, Encoder, IcedError, Instruction, OpKind, Register};

use super::code::{
    Action, Address, Base, Condition, IMPLIED, INTEGER, Inst, Label, Listing, Operand, Reg, Symbol,
};
use super::table;
use crate::emit::compiled::{Compiled, Origin};
use crate::emit::link::{Storage, Symbols};
use crate::ir::{FuncId, Type};

/// Functions start on a cache line, and hot loops on the half line that is fetched at once.
const FUNCTION_ALIGN: u32 = 64;
const LOOP_ALIGN: u32 = 32;

/// After this many rounds of relaxation all jumps are made long, which bounds the time.
const MOST_ROUNDS: usize = 12;

/// The instruction of each length that does nothing, as Intel's manual recommends it.
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

/// `int3`, between the code and the constants.
const TRAP: u8 = 0xcc;

/// The length of a jump with a displacement of one byte.
const SHORT_JUMP: u32 = 2;

/// What is known of an instruction's bytes before it has a place.
#[derive(Clone, Copy, Default)]
struct Piece {
    length: u32,
    /// Where in it the address of a constant or symbol goes.
    hole: u32,
}

pub(super) fn encode(
    listing: &Listing,
    id: FuncId,
    frame_bytes: u64,
    symbols: &Symbols,
) -> Result<Compiled, IcedError> {
    // Step 1: encode all but the jumps, whose bytes do not depend on where they are.
    let mut encoder = Encoder::try_with_capacity(64, 6 * listing.insts.len())?;
    let pieces = listing.insts.iter().map(|inst| measure(&mut encoder, inst));
    let mut pieces: Vec<Piece> = pieces.collect::<Result<_, _>>()?;
    let encoded = encoder.take_buffer();

    // Step 2: settle the lengths of jumps and of padding.
    let (starts, code_bytes) = relax(listing, &mut pieces);
    let constants = code_bytes.next_multiple_of(Type::WIDE_BYTES);

    // Step 3: put everything in its place.
    let mut out = Compiled {
        id,
        bytes: Vec::with_capacity(constants as usize + listing.constants.len()),
        align: FUNCTION_ALIGN,
        relocations: Vec::new(),
        frame_bytes,
        origins: Vec::new(),
        unwind: Vec::new(),
        assembly: None,
    };
    let mut unplaced = &encoded[..];
    for (inst, piece) in listing.insts.iter().zip(pieces) {
        let start = out.bytes.len() as u32;
        if let Some((condition, to)) = as_jump(inst) {
            let row = condition.map_or(table::JUMP, table::jump);
            let code = row.at(if piece.length == SHORT_JUMP { 1 } else { 4 });
            encoder.set_buffer(out.bytes);
            encoder.encode(&Instruction::with_branch(code, starts[to].into())?, start.into())?;
            out.bytes = encoder.take_buffer();
        } else if let Action::Label(_) = inst.action {
            pad(&mut out.bytes, piece.length as usize);
        } else if let Action::Unwind(rule) = &inst.action {
            out.unwind.push((start, rule.clone()));
        } else {
            let (own, rest) = unplaced.split_at(piece.length as usize);
            out.bytes.extend_from_slice(own);
            unplaced = rest;
            fill_hole(&mut out, inst, start + piece.hole, constants, symbols);
        }
        if let Some(value) = inst.origin {
            out.origins.push(Origin { bytes: start..start + piece.length, value });
        }
    }
    out.bytes.resize(constants as usize, TRAP);
    out.bytes.extend_from_slice(&listing.constants);
    Ok(out)
}

fn as_jump(inst: &Inst) -> Option<(Option<Condition>, Label)> {
    match inst.action {
        Action::Jump(to) => Some((None, to)),
        Action::JumpIf(condition, to) => Some((Some(condition), to)),
        _ => None,
    }
}

fn pad(bytes: &mut Vec<u8>, mut length: usize) {
    while length > 0 {
        let nop = NOPS[length.min(NOPS.len()) - 1];
        bytes.extend_from_slice(nop);
        length -= nop.len();
    }
}

/// Gives jumps and aligned labels their lengths. Returns each label's offset, and the code's size.
fn relax(listing: &Listing, pieces: &mut [Piece]) -> (Vec<u32>, u32) {
    let mut starts = vec![0; listing.labels.len()];
    let mut round = 0;
    loop {
        let mut size = 0u32;
        for (inst, piece) in listing.insts.iter().zip(&mut *pieces) {
            if let Action::Label(label) = inst.action {
                let align = if listing.labels[label].heads_hot_loop { LOOP_ALIGN } else { 1 };
                starts[label] = size.next_multiple_of(align);
                piece.length = starts[label] - size;
            }
            size += piece.length;
        }
        let (mut end, mut has_grown) = (0, false);
        for (inst, piece) in listing.insts.iter().zip(&mut *pieces) {
            end += piece.length;
            let Some((condition, to)) = as_jump(inst) else { continue };
            let reaches = i8::try_from(i64::from(starts[to]) - i64::from(end)).is_ok();
            if piece.length == SHORT_JUMP && (!reaches || round == MOST_ROUNDS) {
                piece.length = if condition.is_some() { 6 } else { 5 };
                has_grown = true;
            }
        }
        if !has_grown {
            return (starts, size);
        }
        round += 1;
    }
}

/// Points the instruction that was just placed at its constant, or asks the linker for its symbol.
fn fill_hole(out: &mut Compiled, inst: &Inst, hole: u32, constants: u32, symbols: &Symbols) {
    for operand in &inst.operands {
        let (symbol, kind, addend) = match *operand {
            Operand::Mem(Address { base: Base::Constants, displacement, .. }) => {
                let distance = constants + displacement as u32 - out.bytes.len() as u32;
                out.bytes[hole as usize..][..4].copy_from_slice(&distance.to_le_bytes());
                continue;
            }
            // These count from the end of the instruction, which is the end of the hole.
            Operand::Mem(Address { base: Base::Symbol(symbol), .. }) => {
                (symbol, Reloc::X86PCRel4, -4)
            }
            Operand::Symbol(symbol) if matches!(inst.action, Action::Call(..)) => {
                (symbol, Reloc::X86CallPCRel4, -4)
            }
            Operand::Symbol(symbol) => (symbol, Reloc::Abs8, 0),
            _ => continue,
        };
        let name: ModuleRelocTarget = match symbol {
            Symbol::Function(id) => symbols.function(id).into(),
            Symbol::Variable(id) => match symbols.place(id) {
                Storage::Data(data) => data.into(),
                Storage::Address(_) => unreachable!("a known address is a constant"),
            },
        };
        out.relocations.push(ModuleReloc { offset: hole, kind, name, addend });
    }
}

/// Encodes an instruction, with zeros in its hole. A jump starts short.
fn measure(encoder: &mut Encoder, inst: &Inst) -> Result<Piece, IcedError> {
    let code = match inst.action {
        Action::Plain(code) | Action::Copy(code) | Action::Locked(code) => code,
        Action::Call(code, _) => code,
        Action::Return => table::RETURN.at(0),
        Action::Jump(_) | Action::JumpIf(..) => return Ok(Piece { length: SHORT_JUMP, hole: 0 }),
        _ => return Ok(Piece::default()),
    };
    let instruction = instruction(code, inst)?;
    let length = encoder.encode(&instruction, 0)? as u32;
    let offsets = encoder.get_constant_offsets();
    let hole = match offsets.has_displacement() {
        true => offsets.displacement_offset(),
        false => offsets.immediate_offset(),
    };
    Ok(Piece { length, hole: hole as u32 })
}

fn instruction(code: Code, inst: &Inst) -> Result<Instruction, IcedError> {
    let mut out = Instruction::default();
    out.set_code(code);
    out.set_has_lock_prefix(matches!(inst.action, Action::Locked(_)));
    let encoded = inst.operands.iter().filter(|it| !matches!(it, Operand::Reg(_, IMPLIED, _)));
    for (position, &operand) in (0..).zip(encoded) {
        match operand {
            Operand::Reg(name, bytes, _) => out.set_op_register(position, register(name, bytes)),
            Operand::Again => out.set_op_register(position, out.op0_register()),
            Operand::Mem(address) => {
                out.set_op_kind(position, OpKind::Memory);
                set_address(&mut out, address);
            }
            Operand::Imm(kind, number) => {
                out.set_op_kind(position, kind);
                out.try_set_immediate_i64(position, number)?;
            }
            // It calls the next instruction until it is linked.
            Operand::Symbol(_) if matches!(inst.action, Action::Call(..)) => {
                out.set_op_kind(position, OpKind::NearBranch64);
                out.set_near_branch64(5);
            }
            Operand::Symbol(_) => out.set_op_kind(position, OpKind::Immediate64),
        }
    }
    Ok(out)
}

fn set_address(out: &mut Instruction, Address { base, index, displacement }: Address) {
    let Base::Reg(base) = base else {
        // Counted from offset 0, this makes a displacement of 0 in the one instruction that takes a
        // symbol: a `lea` of seven bytes. Some object formats add what is in the hole.
        out.set_memory_base(Register::RIP);
        out.set_memory_displ_size(8);
        return out.set_memory_displacement64(7);
    };
    out.set_memory_base(register(base, 8));
    if let Some(index) = index {
        out.set_memory_index(register(index.register, index.vector_bytes.max(8).into()));
        out.set_memory_index_scale(index.scale.into());
    }
    // The encoder makes a displacement of one byte longer if it must.
    out.set_memory_displ_size((displacement != 0).into());
    out.set_memory_displacement64(i64::from(displacement) as u64);
}

/// The name of so many bytes of a real register.
pub(super) fn register(register: Reg, bytes: u32) -> Register {
    let Reg::Real(real) = register else { unreachable!("registers are allocated") };
    let number = real.hw_enc() as u32;
    match (real.class() == INTEGER, bytes) {
        (true, 1) if number < 4 => Register::AL + number,
        (true, 1) => Register::SPL + (number - 4),
        (true, 2) => Register::AX + number,
        (true, 4) => Register::EAX + number,
        (true, _) => Register::RAX + number,
        (false, Type::WIDE_BYTES) => Register::YMM0 + number,
        (false, _) => Register::XMM0 + number,
    }
}
