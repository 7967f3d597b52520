//! The syntax tree, which is also the arithmetic inside `I()` and in contrasts.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::lexer::{Token, tokens};
use super::parser::Parser;
use crate::error::suggestion;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    AtMost,
    AtLeast,
    Less,
    Greater,
    Plus,
    Minus,
    Times,
    Over,
    Colon,
    Power,
}

use Operator::*;

impl Operator {
    pub const ALL: [Self; 14] = [
        Or, And, Equal, Unequal, AtMost, AtLeast, Less, Greater, Plus, Minus, Times, Over, Colon,
        Power,
    ];

    pub fn symbol(self) -> &'static str {
        ["|", "&", "==", "!=", "<=", ">=", "<", ">", "+", "-", "*", "/", ":", "^"][self as usize]
    }

    pub fn precedence(self) -> u8 {
        match self {
            Or => 0,
            And => 1,
            Equal | Unequal | AtMost | AtLeast | Less | Greater => 2,
            Plus | Minus => 3,
            Times | Over => 4,
            Colon => 5,
            Power => 6,
        }
    }

    pub fn is_logical(self) -> bool {
        self.precedence() < Plus.precedence()
    }

    pub fn apply(self, a: f64, b: f64) -> f64 {
        let truth =
            |holds: bool| if a.is_nan() || b.is_nan() { f64::NAN } else { f64::from(holds) };
        match self {
            Or => truth(a != 0.0 || b != 0.0),
            And => truth(a != 0.0 && b != 0.0),
            Equal => truth(a == b),
            Unequal => truth(a != b),
            AtMost => truth(a <= b),
            AtLeast => truth(a >= b),
            Less => truth(a < b),
            Greater => truth(a > b),
            Plus => a + b,
            Minus => a - b,
            Times | Colon => a * b,
            Over => a / b,
            Power if b == 2.0 => a * a,
            Power => a.powf(b),
        }
    }

    /// The derivative of the result, given each side's value and derivative.
    fn slope(self, (a, da): (f64, f64), (b, db): (f64, f64)) -> f64 {
        match self {
            Plus | Minus => self.apply(da, db),
            Over => (da - a / b * db) / b,
            Power if db == 0.0 => {
                if da == 0.0 {
                    0.0
                } else {
                    b * a.powf(b - 1.0) * da
                }
            }
            Power => a.powf(b) * (db * a.ln() + b * da / a),
            _ => da * b + a * db,
        }
    }
}

/// A function of one number, and its derivative.
pub(crate) type Elementwise = [fn(f64) -> f64; 2];

pub(crate) fn elementwise(name: &str) -> Option<Elementwise> {
    Some(match name {
        "I" => [|x| x, |_| 1.0],
        "log" => [f64::ln, f64::recip],
        "log1p" => [f64::ln_1p, |x| 1.0 / (1.0 + x)],
        "sqrt" => [f64::sqrt, |x| 0.5 / x.sqrt()],
        "exp" => [f64::exp, f64::exp],
        "abs" => [f64::abs, f64::signum],
        _ => return None,
    })
}

/// Arithmetic on named values, in R's notation.
///
/// ```
/// use ci_data::Expr;
///
/// let names = ["g[b]".to_string(), "log(x)".to_string()];
/// let ratio = Expr::arithmetic("100 * g[b] / log(x)", &names)?;
/// let by_the_first = |name: &str| if name == "g[b]" { (3.0, 1.0) } else { (4.0, 0.0) };
/// assert_eq!(ratio.value_and_slope(&by_the_first), (75.0, 25.0));
/// # Ok::<(), ci_data::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Expr {
    /// Where it starts in the text that it came from.
    pub(crate) at: usize,
    pub(crate) node: Node,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Number(f64),
    Text(String),
    Name(String),
    Dot,
    Negated(Box<Expr>),
    Group(Box<Expr>),
    /// Operators of one precedence, from left to right. A long sum is wide, not deep.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    Call(String, Vec<(Option<String>, Expr)>),
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.node == other.node
    }
}

impl Expr {
    /// Parses smooth arithmetic on some of `names`.
    pub fn arithmetic(text: &str, names: &[String]) -> Result<Self> {
        let expr = Parser::new(text, names)?.whole()?;
        expr.check_arithmetic(text)?;
        let fault = expr.parts().into_iter().find_map(|part| match &part.node {
            Node::Name(name) if !names.contains(name) => Some((
                part.at,
                format!("`{name}` is not a term; {}", suggestion(name, names, "terms")),
            )),
            _ if part.is_comparison() => {
                Some((part.at, "a contrast cannot compare; subtract".into()))
            }
            _ => None,
        });
        fault.map_or(Ok(expr), |(at, problem)| Err(Error::syntax(text, at, problem)))
    }

    /// The value and derivative, given those of each name.
    pub fn value_and_slope(&self, of: &impl Fn(&str) -> (f64, f64)) -> (f64, f64) {
        match &self.node {
            Node::Number(value) => (*value, 0.0),
            Node::Name(name) => of(name),
            Node::Group(inner) => inner.value_and_slope(of),
            Node::Negated(inner) => {
                let (value, slope) = inner.value_and_slope(of);
                (-value, -slope)
            }
            Node::Chain(first, rest) => {
                rest.iter().fold(first.value_and_slope(of), |a, (op, b)| {
                    let b = b.value_and_slope(of);
                    (op.apply(a.0, b.0), op.slope(a, b))
                })
            }
            Node::Call(name, arguments) => {
                let [function, derivative] = elementwise(name).expect("arithmetic is checked");
                let (value, slope) = arguments[0].1.value_and_slope(of);
                (function(value), if slope == 0.0 { 0.0 } else { slope * derivative(value) })
            }
            Node::Text(_) | Node::Dot => (f64::NAN, f64::NAN),
        }
    }

    /// Whether it is a constant plus multiples of its names.
    pub fn is_linear(&self) -> bool {
        let varies = |expr: &Self| !expr.names().is_empty();
        match &self.node {
            Node::Group(inner) | Node::Negated(inner) => inner.is_linear(),
            Node::Chain(first, rest) => {
                let mut so_far = varies(first);
                first.is_linear()
                    && rest.iter().all(|(op, next)| {
                        let stays_linear = match op {
                            Plus | Minus => true,
                            Times => !(so_far && varies(next)),
                            Over => !varies(next),
                            _ => !so_far && !varies(next),
                        };
                        so_far |= varies(next);
                        stays_linear && next.is_linear()
                    })
            }
            Node::Call(..) => !varies(self),
            _ => true,
        }
    }

    /// The names in it, with repeats.
    pub fn names(&self) -> Vec<&str> {
        self.parts().into_iter().filter_map(Self::as_name).collect()
    }

    pub(crate) fn as_name(&self) -> Option<&str> {
        if let Node::Name(name) = &self.node { Some(name) } else { None }
    }

    /// It, and everything inside it.
    pub(crate) fn parts(&self) -> Vec<&Self> {
        let inside: Vec<&Self> = match &self.node {
            Node::Negated(inner) | Node::Group(inner) => vec![inner],
            Node::Chain(first, rest) => {
                [&**first].into_iter().chain(rest.iter().map(|r| &r.1)).collect()
            }
            Node::Call(_, arguments) => arguments.iter().map(|argument| &argument.1).collect(),
            _ => Vec::new(),
        };
        [self].into_iter().chain(inside.into_iter().flat_map(Self::parts)).collect()
    }

    pub(crate) fn is_comparison(&self) -> bool {
        matches!(&self.node, Node::Chain(_, rest) if rest[0].0.is_logical())
    }

    /// The column, the text and whether they are to be equal, for `name == "text"` and the like.
    pub(crate) fn text_comparison(&self) -> Option<(&str, &str, bool)> {
        let Node::Chain(first, rest) = &self.node else { return None };
        let [(op @ (Equal | Unequal), second)] = &rest[..] else { return None };
        match (&first.node, &second.node) {
            (Node::Name(name), Node::Text(text)) | (Node::Text(text), Node::Name(name)) => {
                Some((name, text, *op == Equal))
            }
            _ => None,
        }
    }

    /// Refuses what has no value as a number. `source` is the text that it came from.
    pub(crate) fn check_arithmetic(&self, source: &str) -> Result<()> {
        let fault = |problem: String| Err(Error::syntax(source, self.at, problem));
        match &self.node {
            _ if self.text_comparison().is_some() => Ok(()),
            Node::Number(_) | Node::Name(_) => Ok(()),
            Node::Text(_) => {
                fault("text can only follow == or !=; put backticks around a name".into())
            }
            Node::Dot => fault("the dot stands for terms, and cannot be used in arithmetic".into()),
            Node::Negated(inner) | Node::Group(inner) => inner.check_arithmetic(source),
            Node::Chain(_, rest) if rest[0].0 == Colon => {
                fault("write * to multiply here, not :".into())
            }
            Node::Chain(_, rest)
                if rest.len() > 1 && rest[0].0.precedence() == Less.precedence() =>
            {
                fault("join two comparisons with &, as in 0 < x & x < 1".into())
            }
            Node::Chain(first, rest) => {
                first.check_arithmetic(source)?;
                rest.iter().try_for_each(|(_, next)| next.check_arithmetic(source))
            }
            Node::Call(name, arguments) => match (elementwise(name), &arguments[..]) {
                (Some(_), [(None, argument)]) => argument.check_arithmetic(source),
                (Some(_), _) => fault(format!("{name}() takes one argument")),
                (None, _) if TERM_FUNCTIONS.contains(&name.as_str()) => {
                    fault(format!("{name}() must be a whole term, not a part of one"))
                }
                (None, _) => {
                    let all = [&["I", "log", "log1p", "sqrt", "exp", "abs"], &TERM_FUNCTIONS[..]]
                        .concat();
                    fault(format!(
                        "`{name}` is not a function; {}",
                        suggestion(name, &all, "functions")
                    ))
                }
            },
        }
    }
}

const TERM_FUNCTIONS: [&str; 6] = ["factor", "C", "scale", "poly", "ns", "offset"];

fn quoted(text: &str, quote: char) -> String {
    format!("{quote}{}{quote}", text.replace('\\', "\\\\").replace(quote, &format!("\\{quote}")))
}

/// A name as it must be written in a formula.
pub(crate) fn written(name: &str) -> String {
    let is_plain = tokens(name, &[]).is_ok_and(|tokens| tokens[0].1 == Token::Name(name.into()));
    if is_plain { name.into() } else { quoted(name, '`') }
}

impl fmt::Display for Expr {
    /// Spaced as R prints it, and such that parsing gives it back.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.node {
            Node::Number(value) => write!(f, "{value}"),
            Node::Text(text) => f.write_str(&quoted(text, '"')),
            Node::Name(name) => f.write_str(&written(name)),
            Node::Dot => f.write_str("."),
            Node::Negated(inner) => write!(f, "-{inner}"),
            Node::Group(inner) => write!(f, "({inner})"),
            Node::Chain(first, rest) => {
                write!(f, "{first}")?;
                rest.iter().try_for_each(|(op, next)| match op {
                    Over | Colon | Power => write!(f, "{}{next}", op.symbol()),
                    _ => write!(f, " {} {next}", op.symbol()),
                })
            }
            Node::Call(name, arguments) => {
                let show = |(key, value): &(Option<String>, Expr)| match key {
                    Some(key) => format!("{} = {value}", written(key)),
                    None => value.to_string(),
                };
                let arguments: Vec<String> = arguments.iter().map(show).collect();
                write!(f, "{}({})", written(name), arguments.join(", "))
            }
        }
    }
}

impl From<Expr> for String {
    fn from(expr: Expr) -> Self {
        expr.to_string()
    }
}

impl TryFrom<String> for Expr {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let expr = Parser::new(&text, &[])?.whole()?;
        expr.check_arithmetic(&text).map(|()| expr)
    }
}
