//! The printed form of machine code before it is encoded.
//!
//! It follows AT&T's order, as the final listing does: the destination is last. A virtual register
//! is `%r` for integers, `%x` for up to 128 bits and `%y` for 256, with its number. `%r5=%r4` starts
//! as a copy of `%r4`, `%r5:rax` must be in `rax`, and operands in braces are not encoded.

use iced_x86::Code;

use super::code::{
    Action, Address, Base, Condition, IMPLIED, INTEGER, Inst, Listing, Operand, Reg, Role, Symbol,
};
use super::{encode, table};
use crate::emit::steps::Line;
use crate::ir::{Module, Type};

pub(super) fn lines(listing: &Listing, module: &Module) -> Vec<Line> {
    let printer = Printer { listing, module };
    let line = |inst: &Inst| Line { text: printer.inst(inst), origin: inst.origin };
    let mut lines: Vec<Line> = listing.insts.iter().map(line).collect();
    for (row, bytes) in listing.constants.chunks(32).enumerate() {
        let word = |bytes: &[u8]| bytes.iter().rev().map(|byte| format!("{byte:02x}")).collect();
        let words: Vec<String> = bytes.chunks(4).map(word).collect();
        lines.push(Line::plain(format!("{}(constants): {}", 32 * row, words.join(" "))));
    }
    lines
}

struct Printer<'a> {
    listing: &'a Listing,
    module: &'a Module,
}

fn mnemonic(code: Code) -> String {
    format!("{:?}", code.mnemonic()).to_lowercase()
}

fn jump(condition: Condition) -> String {
    mnemonic(table::jump(condition).at(1))
}

fn register(register: Reg, bytes: u32) -> String {
    match register {
        Reg::Real(_) => format!("%{:?}", encode::register(register, bytes)).to_lowercase(),
        Reg::Virtual(it) if it.class() == INTEGER => format!("%r{}", it.vreg()),
        Reg::Virtual(it) if bytes == Type::WIDE_BYTES => format!("%y{}", it.vreg()),
        Reg::Virtual(it) => format!("%x{}", it.vreg()),
    }
}

impl Printer<'_> {
    fn inst(&self, inst: &Inst) -> String {
        let mut operands: Vec<_> = inst.operands.iter().map(|it| self.operand(it, inst)).collect();
        let passed = match operands.is_empty() {
            true => String::new(),
            false => format!("({})", operands.join(", ")),
        };
        let name = match &inst.action {
            &Action::Label(label) => {
                let note = if self.listing.labels[label].is_cold { " cold" } else { "" };
                return format!("L{label}{passed}:{note}");
            }
            Action::Jump(to) => return format!("    jmp L{to}{passed}"),
            &Action::JumpIf(condition, to) => format!("{} L{to}", jump(condition)),
            &Action::Branch(condition, yes, no) => format!("{} L{yes} else L{no}", jump(condition)),
            &Action::Plain(code) | &Action::Copy(code) | &Action::Call(code, _) => mnemonic(code),
            &Action::Locked(code) => format!("lock {}", mnemonic(code)),
            Action::Enter => "enter".to_owned(),
            Action::Return => "ret".to_owned(),
            Action::Unwind(rule) => format!(".unwind {rule:?}"),
        };
        operands.reverse();
        format!("    {name} {}", operands.join(", ")).trim_end().to_owned()
    }

    fn operand(&self, operand: &Operand, inst: &Inst) -> String {
        match *operand {
            Operand::Reg(name, bytes, role) => {
                let constraint = match (name, role) {
                    (Reg::Real(_), _) => String::new(),
                    (_, Role::Update(before)) => format!("={}", register(before, bytes)),
                    (_, Role::ReadFrom(real) | Role::WriteTo(real)) => {
                        register(Reg::Real(real), bytes).replace('%', ":")
                    }
                    _ => String::new(),
                };
                let text = register(name, bytes) + &constraint;
                if bytes == IMPLIED { format!("{{{text}}}") } else { text }
            }
            Operand::Again => self.operand(&inst.operands[0], inst),
            Operand::Mem(address) => self.address(address),
            Operand::Imm(_, number) => format!("${number}"),
            Operand::Symbol(symbol) => self.symbol(symbol),
        }
    }

    fn address(&self, Address { base, index, displacement }: Address) -> String {
        let base = match base {
            Base::Reg(name) => register(name, 8),
            Base::Slot(slot) => slot.to_string(),
            Base::Spills => "spills".to_owned(),
            Base::Constants => "constants".to_owned(),
            Base::Symbol(symbol) => self.symbol(symbol),
        };
        let index = index.map_or(String::new(), |index| {
            format!(", {}, {}", register(index.register, index.vector_bytes.into()), index.scale)
        });
        format!("{displacement}({base}{index})")
    }

    fn symbol(&self, symbol: Symbol) -> String {
        let name = match symbol {
            Symbol::Function(id) => &self.module[id].name,
            Symbol::Variable(id) => &self.module[id].name,
        };
        format!("@{}", name.escape_debug())
    }
}
