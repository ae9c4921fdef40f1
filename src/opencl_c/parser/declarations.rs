//! Declarations, function definitions and initialisers (C99 6.7, 6.7.8 and 6.9).

use super::declarators::Naming;
use super::scopes::Meaning;
use super::{Parsed, Parser, recovery};
use crate::opencl_c::ast::{
    Attribute, Declaration, DeclarationId, Declarator, Derivation, Designator, ExprKind,
    FunctionDefinition, InitDeclarator, Initializer, InitializerEntry, InitializerList,
    InitializerListId, Item, Specifiers, StaticAssert, Storage,
};
use crate::opencl_c::keywords::Keyword;
use crate::opencl_c::source_map::Span;
use crate::opencl_c::token::Kind;

impl Parser<'_> {
    pub(super) fn translation_unit(&mut self) {
        while self.kind() != Kind::End {
            let item = self.recovering(Self::item).flatten();
            self.ast.items.extend(item);
        }
    }

    fn item(&mut self) -> Parsed<Option<Item>> {
        match self.kind() {
            Kind::Semicolon => {
                self.next();
                Ok(None)
            }
            Kind::CloseBrace => self.fail(self.span(), "extraneous closing brace ('}')"),
            Kind::PragmaStart => Ok(self.pragma_outside_statements()?.map(Item::Pragma)),
            Kind::Keyword(Keyword::StaticAssert) => {
                Ok(Some(Item::StaticAssert(self.static_assert()?)))
            }
            Kind::Identifier | Kind::Keyword(Keyword::Extension) => self.definition().map(Some),
            _ if self.is_at_type(0) || self.is_at_attribute() => self.definition().map(Some),
            _ => Err(self.expected("a declaration")),
        }
    }

    fn definition(&mut self) -> Parsed<Item> {
        let specifiers = self.specifiers(Vec::new())?;
        let first = self.first_declarator(&specifiers)?;
        let Some(declarator) = first else {
            return self.rest_of_declaration(specifiers, None).map(Item::Declaration);
        };
        if !self.is_at_function_body(&declarator) {
            return self.rest_of_declaration(specifiers, Some(declarator)).map(Item::Declaration);
        }
        let body = self.in_scope(|it| {
            it.declare_parameters(&declarator);
            it.compound()
        })?;
        let comment =
            if specifiers.is_kernel { self.comment_before(specifiers.span) } else { None };
        Ok(Item::Function(Box::new(FunctionDefinition { specifiers, declarator, body, comment })))
    }

    fn is_at_function_body(&self, declarator: &Declarator) -> bool {
        self.kind() == Kind::OpenBrace
            && matches!(declarator.derivations.last(), Some(Derivation::Function { .. }))
    }

    /// Reads a declaration in a function, after any attributes that came first.
    pub(super) fn declaration(&mut self, attributes: Vec<Attribute>) -> Parsed<DeclarationId> {
        let specifiers = self.specifiers(attributes)?;
        let first = self.first_declarator(&specifiers)?;
        if first.as_ref().is_some_and(|first| self.is_at_function_body(first)) {
            return self
                .fail(self.span(), "function definition is not allowed here; is a '}' missing?");
        }
        self.rest_of_declaration(specifiers, first)
    }

    fn first_declarator(&mut self, specifiers: &Specifiers) -> Parsed<Option<Declarator>> {
        if self.kind() == Kind::Semicolon {
            return Ok(None);
        }
        self.declared(specifiers).map(Some)
    }

    /// Reads a declarator, whose name is in scope from its end.
    fn declared(&mut self, specifiers: &Specifiers) -> Parsed<Declarator> {
        let declarator = self.declarator(Naming::Required)?;
        if self.kind() == Kind::Keyword(Keyword::Asm) && self.ahead(1).kind == Kind::OpenParen {
            return self.fail(self.span(), "an 'asm' name for a declaration is not supported");
        }
        let meaning = match specifiers.storage {
            Some(Storage::Typedef) => Meaning::Type(self.is_vector(specifiers, &declarator)),
            _ => Meaning::Value,
        };
        if let Some(name) = declarator.name {
            self.scopes.declare(name.symbol, meaning);
        }
        Ok(declarator)
    }

    fn rest_of_declaration(
        &mut self,
        specifiers: Specifiers,
        mut next: Option<Declarator>,
    ) -> Parsed<DeclarationId> {
        let mut declarators = Vec::new();
        while let Some(declarator) = next.take() {
            let initializer = self.eat(Kind::Equal).then(|| self.initializer_or_error());
            declarators.push(InitDeclarator { declarator, initializer });
            if self.eat(Kind::Comma) {
                next = Some(self.declared(&specifiers)?);
            }
        }
        // What was declared is kept after a mistake, or each use of it would be another.
        if self.semicolon("declaration").is_err() {
            self.skip_initializer(self.at);
            self.eat(Kind::Semicolon);
        }
        Ok(self.add(Declaration { specifiers, declarators }))
    }

    fn initializer_or_error(&mut self) -> Initializer {
        let (start, span) = (self.at, self.span());
        self.nested(Self::initializer).unwrap_or_else(|_| {
            self.skip_initializer(start);
            Initializer::Expr(self.expr(ExprKind::Error, span))
        })
    }

    /// Skips to a `;`, or to a `}` that was opened before `start`.
    fn skip_initializer(&mut self, start: usize) {
        let braces = |kind| match kind {
            Kind::OpenBrace | Kind::CloseBrace => recovery::depth_change(kind),
            _ => 0,
        };
        let mut depth: isize = self.tokens[start..self.at].iter().map(|it| braces(it.kind)).sum();
        while !matches!(self.kind(), Kind::Semicolon | Kind::End) {
            depth += braces(self.kind());
            if depth < 0 {
                return;
            }
            self.next();
        }
    }

    fn initializer(&mut self) -> Parsed<Initializer> {
        if self.kind() == Kind::OpenBrace {
            self.initializer_list().map(Initializer::List)
        } else {
            self.assignment().map(Initializer::Expr)
        }
    }

    pub(super) fn initializer_list(&mut self) -> Parsed<InitializerListId> {
        let (span, mut entries) = (self.span(), Vec::new());
        self.between(Kind::OpenBrace, |it| {
            while it.kind() != Kind::CloseBrace {
                let designators = it.designation()?.into();
                entries.push(InitializerEntry { designators, value: it.initializer()? });
                if !it.eat(Kind::Comma) {
                    break;
                }
            }
            Ok(())
        })?;
        Ok(self.add(InitializerList { entries, span }))
    }

    fn designation(&mut self) -> Parsed<Vec<Designator>> {
        // GCC's old form is `member: value`.
        if self.kind() == Kind::Identifier && self.ahead(1).kind == Kind::Colon {
            let member = self.name()?;
            self.next();
            return Ok(vec![Designator::Member(member)]);
        }
        let designators = self.designators()?;
        match designators[..] {
            [] => {}
            // It also lets `[index] value` go without the `=`.
            [Designator::Index(_) | Designator::Range(..)] => drop(self.eat(Kind::Equal)),
            _ => self.expect(Kind::Equal)?,
        }
        Ok(designators)
    }

    pub(super) fn designators(&mut self) -> Parsed<Vec<Designator>> {
        let mut designators = Vec::new();
        loop {
            designators.push(if self.eat(Kind::Dot) {
                Designator::Member(self.name()?)
            } else if self.kind() == Kind::OpenBracket {
                self.between(Kind::OpenBracket, |it| {
                    Ok(match it.range()? {
                        (index, None) => Designator::Index(index),
                        (first, Some(last)) => Designator::Range(first, last),
                    })
                })?
            } else {
                return Ok(designators);
            });
        }
    }

    pub(super) fn static_assert(&mut self) -> Parsed<StaticAssert> {
        let span = self.next().span;
        let (condition, message) = self.in_parens(|it| {
            let condition = it.conditional()?;
            Ok((condition, if it.eat(Kind::Comma) { Some(it.string()?) } else { None }))
        })?;
        self.semicolon("'_Static_assert'")?;
        let message = message.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(StaticAssert { condition, message, span })
    }

    /// The comment that has the lines just above a token to itself, without its markers.
    fn comment_before(&self, span: Span) -> Option<String> {
        let (file, offset) = self.cx.sources.file_and_offset(self.cx.sources.outermost(span))?;
        let above = file.text[..offset].trim_end_matches([' ', '\t']).strip_suffix('\n')?;
        let mut lines: Vec<&str> = Vec::new();
        let is_line_comment = above.rsplit('\n').next()?.trim_start().starts_with("//");
        let block = above.trim_end_matches([' ', '\t']).strip_suffix("*/");
        if let Some(above) = block.filter(|_| !is_line_comment) {
            let (before, comment) = above.rsplit_once("/*")?;
            let before = before.trim_end_matches([' ', '\t']);
            if before.is_empty() || before.ends_with('\n') {
                lines.extend(comment.lines().map(|it| it.trim().trim_matches(['*', '!']).trim()));
            }
        } else {
            let comments = above.rsplit('\n').map_while(|line| line.trim().strip_prefix("//"));
            lines.extend(comments.map(|line| line.trim_start_matches(['/', '!']).trim()));
            lines.reverse();
        }
        let comment = lines.join("\n").replace(|it: char| it != '\n' && it.is_control(), " ");
        Some(comment.trim().to_owned()).filter(|comment| !comment.is_empty())
    }
}
