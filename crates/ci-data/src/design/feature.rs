//! One variable of a formula, with what it has learned from the data.

use std::borrow::Cow;
use std::collections::HashMap;

use ci_linalg::vector::update;
use serde::{Deserialize, Serialize};

use super::Scaling;
use super::polynomial::Polynomial;
use super::spline::Spline;
use crate::column::level_order;
use crate::error::suggestion;
use crate::formula::{Recipe, Variable};
use crate::{BLANK, Error, Expr, MOST_LEVELS, Result, Rows};

/// Text with more levels than this, and under two rows a level, identifies rows.
const LEAST_IDENTIFIER: usize = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Feature {
    pub name: String,
    pub expr: Expr,
    pub coding: Coding,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Coding {
    Number,
    Scaled(Scaling),
    /// The reference comes first.
    Levels(Vec<String>),
    Polynomial(Polynomial),
    Spline(Spline),
}

/// A feature in some rows.
pub(super) enum Values<'a> {
    Columns(Vec<Cow<'a, [f64]>>),
    Codes(Vec<u32>),
}

impl Values<'_> {
    /// Replaces each `out[i]` by `f(out[i], value)`, with the value of row `i` in column `k`.
    pub fn combine(&self, k: usize, out: &mut [f64], f: impl Fn(f64, f64) -> f64) {
        match self {
            Self::Columns(all) => update(out, &all[k], f),
            Self::Codes(codes) => {
                update(out, codes, |out, code| f(out, (code as usize == k).into()))
            }
        }
    }
}

impl Feature {
    pub fn learn<'a>(
        variable: &Variable,
        rows: &Rows,
        copies: impl Fn() -> &'a [f64],
        standardize: bool,
    ) -> Result<Self> {
        let Variable { name, expr, recipe } = variable;
        let too_few = || {
            Error::column(name, "has too few distinct values, or too many ties; lower its degree")
        };
        let coding = match recipe {
            Recipe::Factor(_) => Coding::Levels(learn_levels(variable, rows, copies())?),
            Recipe::Plain if rows.is_text(expr) => {
                Coding::Levels(learn_levels(variable, rows, copies())?)
            }
            Recipe::Plain | Recipe::Offset if !standardize => Coding::Number,
            Recipe::Plain | Recipe::Offset | Recipe::Scale => {
                Coding::Scaled(Scaling::of(&rows.evaluate(expr)?, copies()))
            }
            &Recipe::Polynomial(degree) => Coding::Polynomial(
                Polynomial::learn(&rows.evaluate(expr)?, copies(), degree).ok_or_else(too_few)?,
            ),
            &Recipe::Spline(width) => Coding::Spline(
                Spline::learn(&rows.evaluate(expr)?, copies(), width).ok_or_else(too_few)?,
            ),
        };
        Ok(Self { name: name.clone(), expr: expr.clone(), coding })
    }

    pub fn levels(&self) -> Option<&[String]> {
        if let Coding::Levels(levels) = &self.coding { Some(levels) } else { None }
    }

    /// Its columns, counting a factor's reference level.
    pub fn width(&self) -> usize {
        match &self.coding {
            Coding::Number | Coding::Scaled(_) => 1,
            Coding::Levels(levels) => levels.len(),
            Coding::Polynomial(polynomial) => polynomial.width(),
            Coding::Spline(spline) => spline.width(),
        }
    }

    pub fn column_name(&self, column: usize) -> String {
        match &self.coding {
            Coding::Number | Coding::Scaled(_) => self.name.clone(),
            Coding::Levels(levels) => format!("{}[{}]", self.name, levels[column]),
            _ => format!("{}[{}]", self.name, column + 1),
        }
    }

    pub fn values<'a>(&self, rows: &'a Rows) -> Result<Values<'a>> {
        let basis = |at: &dyn Fn(f64) -> Vec<f64>| {
            let mut columns = vec![Vec::new(); self.width()];
            for &x in rows.evaluate(&self.expr)?.iter() {
                columns.iter_mut().zip(at(x)).for_each(|(column, value)| column.push(value));
            }
            Ok(columns.into_iter().map(Cow::Owned).collect())
        };
        Ok(Values::Columns(match &self.coding {
            Coding::Levels(levels) => return self.codes(levels, rows).map(Values::Codes),
            Coding::Number => vec![rows.evaluate(&self.expr)?],
            Coding::Scaled(by) => {
                vec![rows.evaluate(&self.expr)?.iter().map(|&v| by.apply(v)).collect()]
            }
            Coding::Polynomial(polynomial) => basis(&|x| polynomial.at(x))?,
            Coding::Spline(spline) => basis(&|x| spline.at(x))?,
        }))
    }

    fn codes(&self, known: &[String], rows: &Rows) -> Result<Vec<u32>> {
        let (levels, codes) = rows.evaluate_column(&self.expr)?.into_levels();
        let places: HashMap<&String, u32> = known.iter().zip(0..).collect();
        let places: Vec<Option<u32>> =
            levels.iter().map(|level| places.get(level).copied()).collect();
        let place = |(i, code): (usize, &Option<u32>)| {
            let code = code.expect("rows are complete") as usize;
            places[code].ok_or_else(|| {
                let hint = suggestion(&levels[code], known, "known levels");
                let problem = format!("a level that the model was not fitted on; {hint}");
                Error::cell(&self.name, rows.number(i), format!("\"{}\"", levels[code]), &problem)
            })
        };
        codes.iter().enumerate().map(place).collect()
    }
}

/// The levels that `expr` has in these rows, in order, with how often each occurs.
pub(super) fn tally(expr: &Expr, rows: &Rows, copies: &[f64]) -> Result<Vec<(String, f64)>> {
    let (levels, codes) = rows.evaluate_column(expr)?.into_levels();
    let mut tally: Vec<(String, f64)> = levels.into_iter().map(|level| (level, 0.0)).collect();
    codes.iter().flatten().zip(copies).for_each(|(&code, count)| tally[code as usize].1 += count);
    tally.retain(|(_, count)| *count > 0.0);
    if tally.len() <= MOST_LEVELS {
        tally.sort_by(|a, b| level_order(&a.0, &b.0));
    }
    Ok(tally)
}

fn learn_levels(variable: &Variable, rows: &Rows, copies: &[f64]) -> Result<Vec<String>> {
    let Variable { name, expr, recipe } = variable;
    let tally = tally(expr, rows, copies)?;
    let (count, size, example) = (tally.len(), copies.iter().sum::<f64>(), &tally[0].0);
    let remedy = || format!("leave it out with - {expr}, or turn it into numbers");
    if count > MOST_LEVELS {
        let problem =
            format!("has {count} levels, such as \"{example}\", past the limit of {MOST_LEVELS}");
        return Err(Error::column(name, format!("{problem}; {}", remedy())));
    }
    if *recipe == Recipe::Plain && count > LEAST_IDENTIFIER && 2.0 * count as f64 > size {
        let problem = format!("has {count} different texts in {size} rows, such as \"{example}\"");
        let remedy = format!("{}; write factor({expr}) to give each its own term", remedy());
        return Err(Error::column(
            name,
            format!("{problem}, like a date or an identifier; {remedy}"),
        ));
    }
    let most = tally.iter().map(|(_, count)| *count).fold(0.0, f64::max);
    let commonest_blank = tally.iter().position(|(level, count)| level == BLANK && *count == most);
    let mut levels: Vec<String> = tally.into_iter().map(|(level, _)| level).collect();
    let reference = match recipe {
        Recipe::Factor(Some(wanted)) => {
            levels.iter().position(|level| level == wanted).ok_or_else(|| {
                Error::column(
                    name,
                    format!("has no level \"{wanted}\"; {}", suggestion(wanted, &levels, "levels")),
                )
            })?
        }
        _ => commonest_blank.unwrap_or(0),
    };
    levels[..=reference].rotate_right(1);
    Ok(levels)
}
