//! Typed columns for some rows of a table, and arithmetic on them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use ci_linalg::vector::first;
use rayon::prelude::*;

use crate::formula::{Node, elementwise};
use crate::number::boolean;
use crate::{Column, Error, Expr, Result};

/// Complete rows of some columns. Cloning it shares the values.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    numbers: Arc<[usize]>,
    columns: BTreeMap<String, Arc<Column>>,
}

impl Rows {
    /// The rows, of `height` in all, in which no column is missing, and each column's missing count.
    pub(crate) fn complete(
        height: usize,
        columns: Vec<(String, Column)>,
    ) -> (Self, Vec<(String, usize)>) {
        let gaps: Vec<Vec<usize>> =
            columns.par_iter().map(|(_, column)| column.missing_rows()).collect();
        let mut is_kept = vec![true; height];
        gaps.iter().flatten().for_each(|&row| is_kept[row] = false);
        let counts = columns.iter().zip(&gaps).map(|((name, _), gaps)| (name.clone(), gaps.len()));
        let missing = counts.filter(|(_, count)| *count > 0).collect();
        let columns = columns.into_iter().map(|(name, column)| (name, Arc::new(column))).collect();
        (Self { numbers: (1..=height).collect(), columns }.filter(|row| is_kept[row]), missing)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    /// Each row's number in its table, counted from 1.
    pub fn numbers(&self) -> &[usize] {
        &self.numbers
    }

    /// The rows at these places.
    pub fn select(&self, places: &[usize]) -> Self {
        let select = |(name, column): (&String, &Arc<Column>)| {
            (name.clone(), Arc::new(column.select(places)))
        };
        Self {
            numbers: places.iter().map(|&i| self.numbers[i]).collect(),
            columns: self.columns.par_iter().map(select).collect(),
        }
    }

    pub(crate) fn filter(self, keeps: impl Fn(usize) -> bool) -> Self {
        if (0..self.len()).all(&keeps) {
            return self;
        }
        self.select(&(0..self.len()).filter(|&i| keeps(i)).collect::<Vec<_>>())
    }

    /// The same rows with one column replaced.
    pub(crate) fn with(&self, name: &str, column: Column) -> Self {
        let mut rows = self.clone();
        rows.columns.insert(name.into(), Arc::new(column));
        rows
    }

    /// The column called `name`.
    pub fn column(&self, name: &str) -> Result<&Column> {
        let absent = || Error::column(name, "is not among the columns that were read");
        self.columns.get(name).map(|column| &**column).ok_or_else(absent)
    }

    /// The numbers in the column called `name`.
    pub fn values(&self, name: &str) -> Result<&[f64]> {
        match self.column(name)? {
            Column::Numbers(values) => Ok(values),
            Column::Text { levels, codes } => {
                let cell = codes.first().and_then(|code| levels.get((*code)? as usize));
                let row = self.numbers.first().copied().unwrap_or(1);
                let problem =
                    "but numbers are needed; use it as a plain term, or compare it with ==";
                Err(Error::cell(name, row, format!("\"{}\"", cell.map_or("", |c| c)), problem))
            }
        }
    }

    /// The finite value of `expr` in each row.
    pub(crate) fn evaluate(&self, expr: &Expr) -> Result<Cow<'_, [f64]>> {
        let values = self.compute(expr)?;
        match first(&values, |value| !(-1e100..=1e100).contains(&value)) {
            None => Ok(values),
            Some(i) => {
                let shown =
                    |name: &&str| Some(format!("{name} = {:?}", self.values(name).ok()?[i]));
                let inputs: Vec<String> = expr.names().iter().filter_map(shown).collect();
                let problem = format!(
                    "where {}; mend or drop that row, or change the term",
                    inputs.join(", ")
                );
                let value = if values[i].is_nan() { "undefined" } else { "infinite or over 1e100" };
                Err(Error::cell(expr, self.numbers[i], value, &problem))
            }
        }
    }

    /// The value of `expr` as a column, which is text if it only names a text column.
    pub(crate) fn evaluate_column(&self, expr: &Expr) -> Result<Column> {
        match expr.as_name() {
            Some(name) => self.column(name).cloned(),
            None => Ok(Column::Numbers(self.evaluate(expr)?.into_owned().into())),
        }
    }

    pub(crate) fn is_text(&self, expr: &Expr) -> bool {
        expr.as_name().is_some_and(|name| matches!(self.column(name), Ok(Column::Text { .. })))
    }

    fn compute(&self, expr: &Expr) -> Result<Cow<'_, [f64]>> {
        if let Some((name, text, is_equal)) = expr.text_comparison() {
            return self.compare(name, text, is_equal).map(Cow::Owned);
        }
        let mapped =
            |inner, f: fn(f64) -> f64| Ok(self.compute(inner)?.iter().map(|&v| f(v)).collect());
        match &expr.node {
            Node::Name(name) => self.values(name).map(Cow::Borrowed),
            Node::Number(value) => Ok(vec![*value; self.len()].into()),
            Node::Group(inner) => self.compute(inner),
            Node::Negated(inner) => mapped(inner, |v| -v),
            Node::Call(name, arguments) => {
                mapped(&arguments[0].1, elementwise(name).expect("arithmetic is checked")[0])
            }
            Node::Chain(first, rest) => {
                let mut values = self.compute(first)?.into_owned();
                for (op, next) in rest {
                    values
                        .iter_mut()
                        .zip(&*self.compute(next)?)
                        .for_each(|(a, &b)| *a = op.apply(*a, b));
                }
                Ok(values.into())
            }
            Node::Text(_) | Node::Dot => unreachable!("arithmetic is checked"),
        }
    }

    fn compare(&self, name: &str, text: &str, is_equal: bool) -> Result<Vec<f64>> {
        let truth = |is_same: bool| f64::from(is_same == is_equal);
        match self.column(name)? {
            Column::Text { levels, codes } => {
                let text = if text.trim().is_empty() { crate::BLANK } else { text.trim() };
                let wanted = levels.iter().position(|level| level == text).map(|code| code as u32);
                Ok(codes.iter().map(|&code| truth(code == wanted)).collect())
            }
            Column::Numbers(values) => {
                let never =
                    || Error::column(name, format!("holds numbers, so it is never \"{text}\""));
                let wanted = text.parse().ok().or(boolean(text)).ok_or_else(never)?;
                Ok(values.iter().map(|&value| truth(value == wanted)).collect())
            }
        }
    }
}
