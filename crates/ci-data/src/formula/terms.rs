//! The algebra of terms: `a * b` is `a + b + a:b`.

use std::collections::{BTreeSet, HashSet};

use super::expr::{Expr, Node, Operator};
use crate::{Error, MOST_TERMS, Result};

const MOST_DEGREE: f64 = 50.0;

/// What is done with a variable's values.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Recipe {
    Plain,
    /// With a reference level, if one was named.
    Factor(Option<String>),
    Scale,
    Polynomial(usize),
    Spline(usize),
    Offset,
}

/// One factor of a term.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variable {
    pub name: String,
    pub expr: Expr,
    pub recipe: Recipe,
}

impl Variable {
    pub fn new(whole: &Expr, source: &str) -> Result<Self> {
        let mut name = whole.as_name().map_or_else(|| whole.to_string(), str::to_string);
        let (expr, recipe) = match &whole.node {
            Node::Call(function, arguments) if arguments[0].0.is_none() => {
                let (first, misused) = (&arguments[0].1, |example| {
                    Err(Error::syntax(source, whole.at, format!("write this as in {example}")))
                });
                let second = |key| match &arguments[1..] {
                    [(given, value)] if given.as_deref().is_none_or(|k| k == key) => {
                        Some(&value.node)
                    }
                    _ => None,
                };
                let degree = |key| match second(key) {
                    Some(&Node::Number(d))
                        if d.fract() == 0.0 && (1.0..=MOST_DEGREE).contains(&d) =>
                    {
                        Some(d as usize)
                    }
                    _ => None,
                };
                match (function.as_str(), arguments.len()) {
                    ("factor" | "C", count) => {
                        name = format!("{function}({first})");
                        let reference = match second("ref") {
                            None if count == 1 => None,
                            Some(Node::Text(level)) => Some(level.clone()),
                            Some(Node::Number(level)) => Some(level.to_string()),
                            _ => return misused("factor(x) or factor(x, ref=\"a\")"),
                        };
                        (first, Recipe::Factor(reference))
                    }
                    ("scale", 1) => (first, Recipe::Scale),
                    ("offset", 1) => (first, Recipe::Offset),
                    ("scale" | "offset", _) => return misused(&format!("{function}(x)")),
                    ("poly", _) => match degree("degree") {
                        Some(degree) => (first, Recipe::Polynomial(degree)),
                        None => return misused("poly(x, 2), with a degree from 1 to 50"),
                    },
                    ("ns", _) => match degree("df") {
                        Some(columns) => (first, Recipe::Spline(columns)),
                        None => return misused("ns(x, 3), with 1 to 50 degrees of freedom"),
                    },
                    _ => (whole, Recipe::Plain),
                }
            }
            _ => (whole, Recipe::Plain),
        };
        expr.check_arithmetic(source)?;
        Ok(Self { name, expr: expr.clone(), recipe })
    }
}

/// The places of a term's variables. The intercept has none.
type Term = BTreeSet<usize>;

/// The right side of a formula, multiplied out.
#[derive(Clone, Debug)]
pub(crate) struct Terms {
    pub variables: Vec<Variable>,
    /// Lower orders first, as in R.
    pub terms: Vec<Term>,
    pub offsets: Vec<Expr>,
}

impl Terms {
    pub fn new(right: &Expr, dot: &[&str], source: &str) -> Result<Self> {
        let mut expansion = Expansion { variables: Vec::new(), has_intercept: true, dot, source };
        let mut terms = expansion.expand(right, true)?;
        let Expansion { variables, has_intercept, .. } = expansion;
        let is_offset = |term: &Term| term.iter().any(|&v| variables[v].recipe == Recipe::Offset);
        let mut offsets = Vec::new();
        for term in terms.extract_if(.., |term| is_offset(term)) {
            let [only] = term.into_iter().collect::<Vec<_>>()[..] else {
                return Err(Error::syntax(
                    source,
                    right.at,
                    "an offset cannot interact; add it with +",
                ));
            };
            offsets.push(variables[only].expr.clone());
        }
        terms.extend(has_intercept.then(Term::new));
        terms.sort_by_key(Term::len);
        Ok(Self { variables, terms, offsets })
    }

    /// The variables that are still in some term, with their places.
    pub fn used(&self) -> impl Iterator<Item = (usize, &Variable)> {
        let places: Term = self.terms.iter().flatten().copied().collect();
        places.into_iter().map(|place| (place, &self.variables[place]))
    }
}

struct Expansion<'a> {
    variables: Vec<Variable>,
    has_intercept: bool,
    dot: &'a [&'a str],
    source: &'a str,
}

impl Expansion<'_> {
    /// The terms of `expr`, which `is_added` to the model or else taken from it.
    fn expand(&mut self, expr: &Expr, is_added: bool) -> Result<Vec<Term>> {
        let source = self.source;
        let fault = |problem: &str| Err(Error::syntax(source, expr.at, problem));
        match &expr.node {
            &Node::Number(value) if value == 0.0 || value == 1.0 => {
                self.has_intercept = (value == 1.0) == is_added;
                Ok(Vec::new())
            }
            Node::Number(_) => {
                fault("a number is not a term; put arithmetic inside I(), or a name in backticks")
            }
            Node::Dot => {
                self.check_size(self.dot.len(), expr)?;
                let named = |name: &&str| Expr { at: expr.at, node: Node::Name(name.to_string()) };
                self.dot.iter().map(|name| self.term(&named(name))).collect()
            }
            Node::Group(inner) => self.expand(inner, is_added),
            Node::Negated(inner) => self.expand(inner, !is_added).map(|_| Vec::new()),
            Node::Chain(_, rest) if rest[0].0 == Operator::Or => {
                fault("random effects are not supported; for grouped rows use --cluster")
            }
            Node::Chain(..) if expr.is_comparison() => {
                fault("put a comparison inside I(), as in I(x > 0)")
            }
            Node::Chain(first, rest) => {
                let mut terms = self.expand(first, is_added)?;
                for (op, next) in rest {
                    terms = self.combine(terms, *op, next, is_added)?;
                }
                Ok(terms)
            }
            _ => Ok(vec![self.term(expr)?]),
        }
    }

    fn combine(
        &mut self,
        mut left: Vec<Term>,
        op: Operator,
        next: &Expr,
        is_added: bool,
    ) -> Result<Vec<Term>> {
        if op == Operator::Power {
            let order = match next.node {
                Node::Number(order) if order >= 1.0 && order.fract() == 0.0 && left.len() != 1 => {
                    order
                }
                _ => {
                    let problem = "^ crosses terms, as in (a + b)^2; for a power write I(x^2)";
                    return Err(Error::syntax(self.source, next.at, problem));
                }
            };
            let base = left.clone();
            for _ in 1..(order as usize).min(base.len()) {
                let (before, crossed) = (left.len(), self.products(&left, &base, next)?);
                left = self.distinct(left.into_iter().chain(crossed), next)?;
                if left.len() == before {
                    break;
                }
            }
            return Ok(left);
        }
        if op.precedence() > Operator::Plus.precedence() && matches!(next.node, Node::Number(_)) {
            return Err(Error::syntax(
                self.source,
                next.at,
                "put arithmetic inside I(), as in I(x / 2)",
            ));
        }
        let right = self.expand(next, is_added != (op == Operator::Minus))?;
        let added = match op {
            Operator::Minus => {
                return Ok(left.into_iter().filter(|t| !right.contains(t)).collect());
            }
            Operator::Colon => return self.products(&left, &right, next),
            Operator::Times => {
                [self.products(&left, &right, next)?, right].into_iter().rev().flatten().collect()
            }
            Operator::Over => {
                self.products(&[left.iter().flatten().copied().collect()], &right, next)?
            }
            _ => right,
        };
        let new: Vec<Term> = added.into_iter().filter(|term| !left.contains(term)).collect();
        left.extend(self.distinct(new.into_iter(), next)?);
        self.check_size(left.len(), next).map(|()| left)
    }

    fn products(&self, left: &[Term], right: &[Term], at: &Expr) -> Result<Vec<Term>> {
        self.distinct(left.iter().flat_map(|a| right.iter().map(move |b| a | b)), at)
    }

    fn distinct(&self, terms: impl Iterator<Item = Term>, at: &Expr) -> Result<Vec<Term>> {
        let mut seen = HashSet::new();
        let kept: Vec<Term> =
            terms.filter(|t| seen.insert(t.clone())).take(MOST_TERMS + 1).collect();
        self.check_size(kept.len(), at).map(|()| kept)
    }

    fn check_size(&self, terms: usize, at: &Expr) -> Result<()> {
        if terms > MOST_TERMS {
            let problem =
                format!("this makes more than the limit of {MOST_TERMS} terms; use fewer");
            return Err(Error::syntax(self.source, at.at, problem));
        }
        Ok(())
    }

    fn term(&mut self, expr: &Expr) -> Result<Term> {
        let variable = Variable::new(expr, self.source)?;
        let place = self.variables.iter().position(|known| *known == variable);
        Ok(Term::from([place.unwrap_or_else(|| {
            self.variables.push(variable);
            self.variables.len() - 1
        })]))
    }
}
