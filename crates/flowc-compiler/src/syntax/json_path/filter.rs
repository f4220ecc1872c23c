//! Parses the expression of a JSONPath filter selector, such as `?@.price < 10 && match(@.name, 'A.*')`.
//!
//! RFC 9535 gives every part of a filter one of three types: a value, a logical result or a list of nodes. It also says
//! which type each position needs. The parser first reads a [`Term`] of any type, and then converts it to the type that
//! its position needs, or reports that it cannot.

use std::ops::Range;

use flowc_vm::Value;
use flowc_vm::bytecode::json_path::{Comparable, Query, Test, is_i_regexp};

use super::Cursor;
use crate::diagnostic::{Code, Finding, excerpt, suggest};
use crate::syntax::source::Parsed;

const FUNCTIONS: [&str; 5] = ["length", "count", "value", "match", "search"];

/// A literal, a query or a call, before it is converted to the type that its position needs.
struct Term {
    kind: Kind,
    range: Range<usize>,
}

enum Kind {
    Value(Comparable),
    Logical(Test),
    Nodes(Query),
}

impl Cursor<'_> {
    pub(super) fn test(&mut self) -> Parsed<Test> {
        let conjunction = |cursor: &mut Self| Ok(joined(cursor.separated("&&", Self::basic_test)?, Test::All));
        let test = joined(self.separated("||", conjunction)?, Test::Any);
        for (written, meant) in [("and", "&&"), ("or", "||"), ("&", "&&"), ("|", "||")] {
            self.reject_operator(written, meant)?;
        }
        Ok(test)
    }

    fn basic_test(&mut self) -> Parsed<Test> {
        let is_negated = self.eat("!");
        self.skip_spaces();
        let test = if self.eat("(") {
            let test = self.nested(Self::test)?;
            self.require(")", "`&&`, `||` or `)`")?;
            test
        } else if is_negated {
            let term = self.term()?;
            self.as_test(term)?
        } else {
            self.comparison()?
        };
        Ok(if is_negated { Test::Not(Box::new(test)) } else { test })
    }

    fn comparison(&mut self) -> Parsed<Test> {
        let left = self.term()?;
        self.skip_spaces();
        self.reject_operator("===", "==")?;
        self.reject_operator("!==", "!=")?;
        let Some(operator) = ["==", "!=", "<=", ">=", "<", ">"].into_iter().find(|operator| self.eat(operator)) else {
            if self.rest().starts_with("=~") {
                return Err(self.expected("a comparison").help("write `search(@.name, 'pattern')`").into());
            }
            self.reject_operator("=", "==")?;
            return self.as_test(left);
        };
        let left = self.as_value(left)?;
        self.skip_spaces();
        let right = self.term()?;
        let right = self.as_value(right)?;
        Ok(match operator {
            "==" => Test::Equal(left, right),
            "!=" => Test::Not(Box::new(Test::Equal(left, right))),
            "<" | "<=" => Test::Less { left, right, or_equal: operator == "<=" },
            _ => Test::Less { left: right, right: left, or_equal: operator == ">=" },
        })
    }

    /// Reports an operator from another language, and suggests JSONPath's own.
    fn reject_operator(&self, written: &str, meant: &str) -> Parsed<()> {
        if !self.rest().starts_with(written) {
            return Ok(());
        }
        let range = self.position..self.position + written.len();
        let finding = self.source.error(range.clone(), format!("JSONPath has no operator `{written}`"));
        Err(self.source.offer(finding, range, meant).into())
    }

    fn term(&mut self) -> Parsed<Term> {
        let start = self.position;
        let kind = match self.peek() {
            Some('\'' | '"') => literal(self.string()?.into()),
            Some('-' | '0'..='9') => literal(self.number()?),
            _ if self.eat("@") => Kind::Nodes(self.segments(true)?),
            _ if self.eat("$") => Kind::Nodes(self.segments(false)?),
            _ => self.word()?,
        };
        Ok(Term { kind, range: start..self.position })
    }

    fn word(&mut self) -> Parsed<Kind> {
        let start = self.position;
        let word = self.name();
        let range = start..self.position;
        match word {
            "" => Err(self.expected("a query that starts with `@` or `$`, a literal or a function")),
            "true" | "false" => Ok(literal((word == "true").into())),
            "null" => Ok(literal(Value::NULL)),
            _ if FUNCTIONS.contains(&word) => {
                self.require("(", "`(`")?;
                self.nested(|cursor| cursor.call(word, start))
            }
            _ => {
                let finding = self.source.error(range.clone(), format!("JSONPath has no `{}`", excerpt(word)));
                Err(Box::new(match suggest(word, FUNCTIONS.into_iter().chain(["true", "false", "null"])) {
                    Some(meant) => self.source.offer(finding, range, meant),
                    None if self.eat("(") => finding.help(format!("the functions are `{}`", FUNCTIONS.join("`, `"))),
                    None => finding.help(format!("write `@.{0}` for a key, or `'{0}'` for text", excerpt(word))),
                }))
            }
        }
    }

    fn call(&mut self, function: &str, start: usize) -> Parsed<Kind> {
        self.skip_spaces();
        let arguments = if self.peek() == Some(')') { Vec::new() } else { self.separated(",", Self::term)? };
        self.require(")", "`,` or `)`")?;
        let mut arguments = arguments.into_iter();
        Ok(match (function, [arguments.next(), arguments.next(), arguments.next()]) {
            ("length", [Some(value), None, _]) => Kind::Value(Comparable::Length(Box::new(self.as_value(value)?))),
            ("count", [Some(query), None, _]) => Kind::Value(Comparable::Count(self.as_query(query, function)?)),
            ("value", [Some(query), None, _]) => Kind::Value(Comparable::Only(self.as_query(query, function)?)),
            ("match" | "search", [Some(text), Some(pattern), None]) => {
                self.check_pattern(&pattern);
                let (text, pattern) = (self.as_value(text)?, self.as_value(pattern)?);
                Kind::Logical(Test::Matches { text, pattern, whole: function == "match" })
            }
            _ => {
                let wanted =
                    if matches!(function, "match" | "search") { "a text and a pattern" } else { "one argument" };
                return Err(self.source.error(start..self.position, format!("`{function}` takes {wanted}")).into());
            }
        })
    }

    /// Warns about an invalid pattern. The RFC says that such a query is valid and selects nothing, which the author
    /// cannot have meant.
    fn check_pattern(&mut self, pattern: &Term) {
        if let Kind::Value(Comparable::Literal(value)) = &pattern.kind
            && value.as_str().is_some_and(|pattern| !is_i_regexp(pattern))
        {
            let message = "this pattern is not an I-Regexp, so it never matches";
            let help =
                "there are no flags, lazy repeats or classes such as `\\d` and `\\w`; write `[0-9]` or `[A-Za-z0-9_]`";
            let span = self.source.span(pattern.range.clone());
            self.warnings.push(Finding::new(Code::ImpossibleComparison, span, message).help(help));
        }
    }

    fn as_test(&self, term: Term) -> Parsed<Test> {
        match term.kind {
            Kind::Logical(test) => Ok(test),
            Kind::Nodes(query) => Ok(Test::Exists(query)),
            Kind::Value(_) => self.misplaced(term.range, "a value is not a test", "compare it with `==`, `<` or `>`"),
        }
    }

    fn as_value(&self, term: Term) -> Parsed<Comparable> {
        match term.kind {
            Kind::Value(value) => Ok(value),
            Kind::Nodes(query) if query.is_singular() => Ok(Comparable::Only(query)),
            Kind::Nodes(_) => self.misplaced(
                term.range,
                "one value is needed here, but this query can select several",
                "use only keys and indexes, or put it in `count(…)` or `value(…)`",
            ),
            Kind::Logical(_) => {
                self.misplaced(term.range, "a test is not a value", "write it on its own, or with `!` before it")
            }
        }
    }

    fn as_query(&self, term: Term, function: &str) -> Parsed<Query> {
        match term.kind {
            Kind::Nodes(query) => Ok(query),
            _ => self.misplaced(term.range, &format!("`{function}` takes a query"), "a query starts with `@` or `$`"),
        }
    }

    fn misplaced<T>(&self, range: Range<usize>, message: &str, help: &str) -> Parsed<T> {
        Err(self.source.error(range, message).help(help).into())
    }
}

fn literal(value: Value) -> Kind {
    Kind::Value(Comparable::Literal(value))
}

fn joined(tests: Vec<Test>, join: fn(Box<[Test]>) -> Test) -> Test {
    <[Test; 1]>::try_from(tests).map_or_else(|tests| join(tests.into()), |[test]| test)
}
