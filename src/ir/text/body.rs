//! Text to IR: one function.
//!
//! A first walk numbers the values and blocks, so that they may be used before they are defined.
//! Numbered names keep their order, since passes break ties by it.

use rustc_hash::FxHashMap;

use super::lexer::Line;
use super::parse::Symbols;
use crate::error::Result;
use crate::ir::verify::Part;
use crate::ir::{
    Block, Flags, Function, Id, Inlining, Inst, Linkage, Loc, Op, Phi, Scalar, SlotId, Terminator,
    Type, Unroll, Value, eval,
};

/// Reads the rest of a `function` line and its body, and returns the lines after it.
///
/// The line of each part goes to `parts`, for the verifier's errors.
pub(super) fn parse_function<'l, 't>(
    head: &mut Line<'t>,
    rest: &'l [Line<'t>],
    symbols: &Symbols,
    function: &mut Function,
    parts: &mut Vec<(Part, Line<'t>)>,
) -> Result<&'l [Line<'t>]> {
    head.expect("(")?;
    let params = head.list(")", definition)?;
    if head.eat("->") {
        function.result = head.ty()?;
    }
    function.linkage = head.eat_with(Linkage::from_name).unwrap_or(Linkage::Internal);
    function.inlining = head.eat_with(Inlining::from_name).unwrap_or(Inlining::Auto);
    if head.eat_word("width") {
        function.width = head.read("a width from 1 to 64", |word| {
            word.parse().ok().filter(|width| (1..=64).contains(width))
        })?;
    }
    if head.eat_word("narrower") {
        function.narrower = Some(symbols.function(head)?);
    }
    let (body, after) = if head.eat("{") {
        let end = rest
            .iter()
            .position(|line| line.sees("}"))
            .ok_or_else(|| head.error("this `{` is never closed"))?;
        (&rest[..end], &rest[end + 1..])
    } else {
        (&rest[..0], rest)
    };

    let mut parser = BodyParser::declare(function, symbols, &params, body)?;
    let mut open = None;
    for &(mut line) in body {
        open = parser.line(&mut line, open, parts)?;
        line.finish()?;
    }
    match (open, body.last()) {
        (Some(_), Some(last)) => Err(last.error("the last block has no terminator")),
        _ => Ok(after),
    }
}

/// A name where it is defined.
#[derive(Clone, Copy)]
struct Definition<'t> {
    at: Line<'t>,
    name: &'t str,
    ty: Type,
}

fn definition<'t>(line: &mut Line<'t>) -> Result<Definition<'t>> {
    let at = *line;
    line.expect("%")?;
    let name = line.word()?;
    line.expect(":")?;
    Ok(Definition { at, name, ty: line.ty()? })
}

/// Reads `name:` or `name(parameters):`, if the line starts a block.
fn label<'t>(line: &mut Line<'t>) -> Result<Option<(Definition<'t>, Vec<Definition<'t>>)>> {
    let (at, mut ahead) = (*line, *line);
    let Some(name) = ahead.eat_with(Some).filter(|_| ahead.sees(":") || ahead.sees("(")) else {
        return Ok(None);
    };
    let params = if ahead.eat("(") { ahead.list(")", definition)? } else { Vec::new() };
    ahead.expect(":")?;
    *line = ahead;
    Ok(Some((Definition { at, name, ty: Type::VOID }, params)))
}

/// Gives each name an index, and returns them with the number of indices needed.
///
/// `prefix12` gets 12 unless that would leave the arena mostly empty. Other names come after.
fn assign_indices<'t>(
    names: &[Definition<'t>],
    prefix: &str,
) -> Result<(FxHashMap<&'t str, usize>, usize)> {
    let number = |name: &str| written_number(name, prefix);
    let mut sorted: Vec<_> = names.iter().collect();
    sorted.sort_by_key(|defined| number(defined.name).unwrap_or(usize::MAX));
    let sparsest = 1024 + 32 * names.len();
    let (mut indices, mut next) = (FxHashMap::default(), 0);
    for defined in sorted {
        let index = number(defined.name)
            .filter(|&index| index < sparsest)
            .map_or(next, |index| index.max(next));
        if indices.insert(defined.name, index).is_some() {
            return Err(defined.at.error("this name is defined twice"));
        }
        next = index + 1;
    }
    Ok((indices, next))
}

fn written_number(name: &str, prefix: &str) -> Option<usize> {
    name.strip_prefix(prefix)
        .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?
        .parse()
        .ok()
}

struct BodyParser<'a, 't> {
    function: &'a mut Function,
    symbols: &'a Symbols,
    values: FxHashMap<&'t str, usize>,
    blocks: FxHashMap<&'t str, usize>,
    slots: FxHashMap<&'t str, SlotId>,
}

impl<'a, 't> BodyParser<'a, 't> {
    fn declare(
        function: &'a mut Function,
        symbols: &'a Symbols,
        params: &[Definition<'t>],
        body: &[Line<'t>],
    ) -> Result<Self> {
        let (mut defined, mut labels) = (params.to_vec(), Vec::new());
        for &(mut line) in body {
            if line.sees("%") {
                defined.push(definition(&mut line)?);
            } else if let Some((block, params)) = label(&mut line)? {
                labels.push(block);
                defined.extend(params);
            }
        }

        let (values, value_count) = assign_indices(&defined, "")?;
        for _ in 0..value_count {
            function.add_inst(Inst::new(Op::Phi, Type::VOID, &[]));
        }
        for Definition { name, ty, .. } in defined {
            let value = Value::new(values[name]);
            function[value].ty = ty;
            if written_number(name, "").is_none() {
                function.value_names.insert(value, name.into());
            }
        }
        function.set_params(params.iter().map(|param| Value::new(values[param.name])).collect());

        let (blocks, block_count) = assign_indices(&labels, "b")?;
        let mut unnamed: Vec<_> = (0..block_count).map(|_| Some(function.add_block())).collect();
        for (position, Definition { name, .. }) in labels.into_iter().enumerate() {
            let block = Block::new(blocks[name]);
            unnamed[block.index()] = None;
            if position == 0 {
                function.set_entry(block);
            }
            if written_number(name, "b").is_none() {
                function.block_names.insert(block, name.into());
            }
        }
        for block in unnamed.into_iter().flatten() {
            function.remove_block(block);
        }
        Ok(Self { function, symbols, values, blocks, slots: FxHashMap::default() })
    }

    /// Reads a line, and returns the block that is open after it.
    fn line(
        &mut self,
        line: &mut Line<'t>,
        open: Option<Block>,
        parts: &mut Vec<(Part, Line<'t>)>,
    ) -> Result<Option<Block>> {
        let start = *line;
        if let Some((label, params)) = label(line)? {
            if open.is_some() {
                return Err(label.at.error("the block before this one has no terminator"));
            }
            let block = Block::new(self.blocks[label.name]);
            self.function[block].params =
                params.iter().map(|param| Value::new(self.values[param.name])).collect();
            self.function[block].cold = line.eat_word("cold");
            self.function[block].unroll = unroll_hint(line)?;
            parts.push((Part::Label(block), start));
            return Ok(Some(block));
        }
        if line.eat_word("slot") {
            line.expect("$")?;
            let (at, name) = (*line, line.word()?);
            let slot = self.function.add_slot(line.labelled("size")?, line.labelled("align")?);
            return match self.slots.insert(name, slot) {
                Some(_) => Err(at.error("this name is defined twice")),
                None => Ok(open),
            };
        }
        let block = open.ok_or_else(|| line.error("expected a block label"))?;
        if let Some(terminator) = self.terminator(line)? {
            self.function[block].terminator = terminator;
            parts.push((Part::Terminator(block), start));
            return Ok(None);
        }
        parts.push((Part::Value(self.inst(line, block)?), start));
        Ok(open)
    }

    fn inst(&mut self, line: &mut Line<'t>, block: Block) -> Result<Value> {
        let value = if line.sees("%") {
            let defined = definition(line)?;
            line.expect("=")?;
            Value::new(self.values[defined.name])
        } else {
            self.function.add_inst(Inst::new(Op::Phi, Type::VOID, &[]))
        };
        let ty = self.function.ty(value);
        let op =
            line.read("an operation", |word| Op::from_name(word).filter(|op| !op.is_floating()))?;
        if op == Op::Phi {
            let incoming = self.operands(line, |parser, line| {
                let from = parser.block(line)?;
                line.expect(":")?;
                Ok((from, parser.operand(line, ty)?))
            })?;
            self.function[block].phis.push(Phi { value, incoming: incoming.into() });
            return Ok(value);
        }

        let mut inst = Inst::new(op, ty, &[]);
        if line.eat("[") {
            let flags = line.list("]", |line| {
                line.read("a flag", |word| Flags::from_name(&word.to_uppercase()))
            })?;
            inst.flags = flags.into_iter().collect();
        }
        if op.callee().is_some() {
            let callee = self.symbols.function(line)?;
            inst.op =
                if matches!(op, Op::Call(_)) { Op::Call(callee) } else { Op::ForEachItem(callee) };
            line.expect("(")?;
            inst.args = line.list(")", |line| self.operand(line, ty))?.into();
        } else {
            let mut implied = ty;
            let operands = self.operands(line, |parser, line| {
                let operand = parser.operand(line, implied)?;
                implied = match op {
                    Op::PtrAdd => Type::I64,
                    Op::Icmp(_) | Op::Fcmp(_) => parser.function.ty(operand),
                    _ => ty,
                };
                Ok(operand)
            });
            inst.args = operands?.into();
        }
        if line.eat("!") {
            inst.loc = Loc {
                identity: 0,
                file: line.number()?,
                line: line.labelled(":")?,
                column: line.labelled(":")?,
            };
        }
        self.function[value] = inst;
        self.function[block].insts.push(value);
        Ok(value)
    }

    fn operands<T>(
        &mut self,
        line: &mut Line<'t>,
        mut item: impl FnMut(&mut Self, &mut Line<'t>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut more = !(line.at_end() || line.sees("!"));
        while more {
            items.push(item(self, line)?);
            more = line.eat(",");
        }
        Ok(items)
    }

    fn terminator(&mut self, line: &mut Line<'t>) -> Result<Option<Terminator>> {
        Ok(Some(if line.eat_word("jump") {
            let to = self.block(line)?;
            if line.eat("(") {
                Terminator::JumpWith(to, line.list(")", |line| self.operand(line, Type::VOID))?)
            } else {
                Terminator::Jump(to)
            }
        } else if line.eat_word("branch") {
            Terminator::Branch(
                self.operand(line, Type::BOOL)?,
                self.next_block(line)?,
                self.next_block(line)?,
            )
        } else if line.eat_word("switch") {
            let (selector, default) = (self.operand(line, Type::VOID)?, self.next_block(line)?);
            let ty = self.function.ty(selector).scalar();
            line.expect("[")?;
            let cases = line.list("]", |line| {
                let bits = line.read("a case", |word| literal(ty, word))?;
                line.expect(":")?;
                Ok((bits, self.block(line)?))
            })?;
            Terminator::Switch(selector, cases, default)
        } else if line.eat_word("return") {
            Terminator::Return(if line.at_end() {
                None
            } else {
                Some(self.operand(line, self.function.result)?)
            })
        } else if line.eat_word("unreachable") {
            Terminator::Unreachable
        } else {
            return Ok(None);
        }))
    }

    fn block(&self, line: &mut Line<'t>) -> Result<Block> {
        line.read("a block of this function", |name| self.blocks.get(name).copied().map(Block::new))
    }

    fn next_block(&self, line: &mut Line<'t>) -> Result<Block> {
        line.expect(",")?;
        self.block(line)
    }

    fn operand(&mut self, line: &mut Line<'t>, implied: Type) -> Result<Value> {
        if line.eat("%") {
            return line.read("a value of this function", |name| {
                self.values.get(name).copied().map(Value::new)
            });
        }
        if line.eat("$") {
            let slot =
                line.read("a slot of this function", |name| self.slots.get(name).copied())?;
            return Ok(self.function.slot_addr(slot));
        }
        if line.sees("@") {
            let (global, space) = self.symbols.global(line)?;
            return Ok(self.function.global_addr(global, space));
        }
        let start = *line;
        let words = if line.eat("<") {
            line.list(">", Line::word)?
        } else {
            vec![line.read("an operand", Some)?]
        };
        let ty = match words[..] {
            _ if line.eat(":") => line.ty()?,
            ["true" | "false"] => Type::BOOL,
            _ => implied,
        };
        let lanes: Option<Vec<u64>> = words.iter().map(|word| literal(ty.scalar(), word)).collect();
        match lanes {
            _ if ty.is_void() => Err(start.error("this constant needs a type, as in `1:i32`")),
            Some(lanes) if lanes.len() == 1 || lanes.len() == ty.lanes() => {
                Ok(self.function.constant_lanes(ty, &lanes))
            }
            _ => Err(start.error(format!("this is not a constant of type {ty}"))),
        }
    }
}

fn literal(ty: Scalar, word: &str) -> Option<u64> {
    if let Some(digits) = word.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok().filter(|&bits| bits <= ty.mask());
    }
    match ty {
        Scalar::Bool => word.parse::<bool>().ok().map(u64::from),
        Scalar::F16 | Scalar::F32 | Scalar::F64 => {
            word.parse().ok().map(|number| eval::encode_float(ty, number))
        }
        _ => {
            let most = i128::from(ty.mask());
            let number = word
                .parse::<i128>()
                .ok()
                .filter(|number| (-most / 2 - 1..=most).contains(number))?;
            Some(number as u64 & ty.mask())
        }
    }
}

fn unroll_hint(line: &mut Line<'_>) -> Result<Option<Unroll>> {
    let hint = |word: &str| match word {
        "never" => Some(Unroll::Never),
        "fully" => Some(Unroll::Fully),
        _ => word.parse().ok().map(Unroll::by),
    };
    line.eat_word("unroll").then(|| line.read("never, fully or a factor", hint)).transpose()
}
