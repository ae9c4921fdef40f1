//! A cursor over one line of IR text, and errors that point into it.

use std::str::FromStr;

use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::ir::Type;

pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-' | '+')
}

/// A function's or variable's name, and which of those with that name it is.
pub(super) type Symbol = (String, u32);

#[derive(Clone, Copy)]
pub(super) struct Line<'t> {
    number: usize,
    text: &'t str,
    rest: &'t str,
}

/// The lines that hold more than space and a comment.
pub(super) fn lines(text: &str) -> Vec<Line<'_>> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    let numbered = lines.flat_map(|line| line.split('\r')).enumerate();
    let all =
        numbered.map(|(index, text)| Line { number: index + 1, text, rest: text.trim_start() });
    all.filter(|line| !line.at_end()).collect()
}

impl<'t> Line<'t> {
    /// An error that shows the line, with a caret at the cursor.
    pub(super) fn error(&self, message: impl std::fmt::Display) -> Error {
        let before = &self.text[..self.text.len() - self.rest.len()];
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let column = indent.len() + 1;
        Error::invalid(format!(
            "line {}, column {column}: {message}\n{}\n{indent}^",
            self.number, self.text
        ))
    }

    fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    pub(super) fn at_end(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with(';')
    }

    pub(super) fn finish(&self) -> Result<()> {
        if self.at_end() { Ok(()) } else { Err(self.error("expected the end of the line")) }
    }

    pub(super) fn sees(&self, mark: &str) -> bool {
        self.rest.starts_with(mark)
    }

    pub(super) fn eat(&mut self, mark: &str) -> bool {
        let seen = self.sees(mark);
        if seen {
            self.advance(mark.len());
        }
        seen
    }

    pub(super) fn expect(&mut self, mark: &str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.error(format!("expected `{mark}`"))) }
    }

    pub(super) fn peek_word(&self) -> &'t str {
        &self.rest[..self.rest.find(|c| !is_word_char(c)).unwrap_or(self.rest.len())]
    }

    /// Takes the next word if `read` makes something of it.
    pub(super) fn eat_with<T>(&mut self, read: impl FnOnce(&'t str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let found = Some(word).filter(|word| !word.is_empty()).and_then(read)?;
        self.advance(word.len());
        Some(found)
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.eat_with(|seen| (seen == word).then_some(())).is_some()
    }

    pub(super) fn read<T>(
        &mut self,
        what: &str,
        read: impl FnOnce(&'t str) -> Option<T>,
    ) -> Result<T> {
        self.eat_with(read).ok_or_else(|| self.error(format!("expected {what}")))
    }

    pub(super) fn word(&mut self) -> Result<&'t str> {
        self.read("a name", Some)
    }

    pub(super) fn number<T: FromStr>(&mut self) -> Result<T> {
        self.read("a number in range", |word| word.parse().ok())
    }

    /// Reads `keyword number`.
    pub(super) fn labelled<T: FromStr>(&mut self, keyword: &str) -> Result<T> {
        self.expect(keyword)?;
        self.number()
    }

    pub(super) fn ty(&mut self) -> Result<Type> {
        self.read("a type", Type::from_name)
    }

    /// Reads a quoted string or a JSON object.
    pub(super) fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut stream = serde_json::Deserializer::from_str(self.rest).into_iter();
        let value = stream.next().ok_or_else(|| self.error("expected more on this line"))?;
        let value = value.map_err(|problem| self.error(problem))?;
        self.advance(stream.byte_offset());
        Ok(value)
    }

    pub(super) fn symbol(&mut self) -> Result<Symbol> {
        self.expect("@")?;
        let name = if self.sees("\"") { self.json()? } else { self.word()?.to_owned() };
        Ok((name, if self.eat("#") { self.number()? } else { 0 }))
    }

    /// Reads items with commas between them, up to and including `close`.
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
