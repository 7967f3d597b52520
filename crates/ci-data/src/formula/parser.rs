//! Tokens to a syntax tree.

use super::expr::{Expr, Node, Operator};
use super::lexer::{Token, tokens};
use crate::{Error, Result};

const MOST_BYTES: usize = 100_000;
const MOST_DEPTH: usize = 32;

pub(super) struct Parser<'a> {
    text: &'a str,
    /// Those not yet taken, last first.
    tokens: Vec<(usize, Token)>,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, known: &[String]) -> Result<Self> {
        if text.len() > MOST_BYTES {
            let problem = format!("this is over the limit of {MOST_BYTES} bytes; use the dot");
            return Err(Error::syntax(text, 0, problem));
        }
        Ok(Self { text, tokens: tokens(text, known)?.into_iter().rev().collect(), depth: 0 })
    }

    /// An expression that takes up all that is left.
    pub fn whole(&mut self) -> Result<Expr> {
        self.before(&Token::End, "expected an operator such as + here")
    }

    /// An expression and the token that must follow it.
    pub fn before(&mut self, end: &Token, otherwise: &str) -> Result<Expr> {
        let expr = self.expression(0)?;
        if self.take(end) {
            return Ok(expr);
        }
        Err(self.fault(match self.peek() {
            Token::Name(_) | Token::Number(_) => {
                "expected an operator here; put backticks around a name with spaces, as in `unit price`"
            }
            Token::Mark('=') => "write == to compare, or ~ between the response and the predictors",
            _ => otherwise,
        }))
    }

    fn peek(&self) -> &Token {
        self.tokens.last().map_or(&Token::End, |(_, token)| token)
    }

    fn at(&self) -> usize {
        self.tokens.last().map_or(self.text.len(), |(at, _)| *at)
    }

    fn take(&mut self, token: &Token) -> bool {
        self.tokens.pop_if(|(_, next)| next == token).is_some()
    }

    fn fault(&self, problem: &str) -> Error {
        Error::syntax(self.text, self.at(), problem)
    }

    fn operator(&self) -> Option<Operator> {
        if let Token::Operator(op) = self.peek() { Some(*op) } else { None }
    }

    /// An expression whose operators have at least this precedence.
    fn expression(&mut self, least: u8) -> Result<Expr> {
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            return Err(
                self.fault(&format!("this is nested past the limit of {MOST_DEPTH}; simplify it"))
            );
        }
        let mut left = self.operand()?;
        while let Some(level) = self.operator().map(Operator::precedence).filter(|&l| l >= least) {
            let mut rest = Vec::new();
            while let Some(op) = self.operator().filter(|op| op.precedence() == level) {
                self.tokens.pop();
                // Powers group from the right.
                rest.push((op, self.expression(level + u8::from(op != Operator::Power))?));
            }
            left = Expr { at: left.at, node: Node::Chain(Box::new(left), rest) };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expr> {
        while self.take(&Token::Operator(Operator::Plus)) {}
        let at = self.at();
        let node = match self.tokens.pop().map_or(Token::End, |(_, token)| token) {
            Token::Number(value) => Node::Number(value),
            Token::Text(text) => Node::Text(text),
            Token::Name(name) if self.take(&Token::Mark('(')) => {
                Node::Call(name, self.arguments()?)
            }
            Token::Name(name) => Node::Name(name),
            Token::Mark('.') => Node::Dot,
            Token::Mark('(') => {
                Node::Group(Box::new(self.before(&Token::Mark(')'), "expected ) here")?))
            }
            Token::Operator(Operator::Minus) => {
                Node::Negated(Box::new(self.expression(Operator::Power.precedence())?))
            }
            _ => return Err(Error::syntax(self.text, at, "expected a name or a number here")),
        };
        Ok(Expr { at, node })
    }

    fn arguments(&mut self) -> Result<Vec<(Option<String>, Expr)>> {
        let mut arguments = Vec::new();
        loop {
            let first = self.expression(0)?;
            arguments.push(match first.as_name() {
                Some(key) if self.take(&Token::Mark('=')) => {
                    (Some(key.into()), self.expression(0)?)
                }
                _ => (None, first),
            });
            if self.take(&Token::Mark(')')) {
                return Ok(arguments);
            }
            if !self.take(&Token::Mark(',')) {
                return Err(self.fault("expected ) here; put backticks around an odd name"));
            }
        }
    }
}
