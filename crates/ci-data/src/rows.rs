//! Typed columns for some rows of a table, and arithmetic on them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ci_linalg::task_columns;
use ci_linalg::vector::{first, range};
use polars_buffer::Buffer;
use rayon::prelude::*;

use crate::formula::{Node, elementwise};
use crate::number::boolean;
use crate::{Column, Error, Expr, Result};

/// Complete rows of some columns. Cloning it shares the values.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    /// The rows' numbers for as long as they have not been listed.
    consecutive: Range<usize>,
    listed: Arc<OnceLock<Vec<usize>>>,
    columns: BTreeMap<String, Arc<Scanned>>,
}

/// A column, with its range if it holds numbers and misses none. That one pass answers every check.
#[derive(Debug)]
pub(crate) struct Scanned {
    pub column: Column,
    pub range: Option<(f64, f64)>,
}

impl Scanned {
    pub fn of_numbers((values, range): (Buffer<f64>, (f64, f64))) -> Self {
        Self { column: Column::Numbers(values), range: (!range.0.is_nan()).then_some(range) }
    }
}

impl From<Column> for Scanned {
    fn from(column: Column) -> Self {
        match column {
            Column::Numbers(values) => Self::of_numbers((values.clone(), range(&values))),
            column => Self { column, range: None },
        }
    }
}

impl Rows {
    /// The rows, of `height` in all, in which no column is missing, and each column's missing count.
    pub(crate) fn complete(
        height: usize,
        columns: Vec<(String, Scanned)>,
    ) -> (Self, Vec<(String, usize)>) {
        let (mut is_dropped, mut missing) = (Vec::new(), Vec::new());
        for (name, scanned) in columns.iter().filter(|(_, scanned)| scanned.range.is_none()) {
            let gaps = scanned.column.missing_rows();
            if !gaps.is_empty() {
                is_dropped.resize(height, false);
                gaps.iter().for_each(|&row| is_dropped[row] = true);
                missing.push((name.clone(), gaps.len()));
            }
        }
        let columns = columns.into_iter().map(|(name, column)| (name, Arc::new(column))).collect();
        let all = Self { consecutive: 1..height + 1, listed: Arc::default(), columns };
        (if missing.is_empty() { all } else { all.filter(|row| !is_dropped[row]) }, missing)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.consecutive.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.consecutive.is_empty()
    }

    /// The number in its table, counted from 1, of the row at `place`.
    pub fn number(&self, place: usize) -> usize {
        self.listed.get().map_or(self.consecutive.start + place, |listed| listed[place])
    }

    /// Each row's [`number`](Self::number).
    pub fn numbers(&self) -> &[usize] {
        self.listed.get_or_init(|| self.consecutive.clone().collect())
    }

    /// The rows at these places.
    pub fn select(&self, places: &[usize]) -> Self {
        let numbers: Vec<usize> = places.iter().map(|&i| self.number(i)).collect();
        self.part(0..places.len(), numbers.into(), |column| column.select(places))
    }

    /// The rows whose numbers are within `numbers`, of rows that are in their table's order.
    pub fn within(&self, numbers: Range<usize>) -> Self {
        let Range { start: first, end: last } = self.consecutive;
        let [start, end] = [numbers.start, numbers.end].map(|bound| match self.listed.get() {
            Some(listed) => listed.partition_point(|&number| number < bound),
            None => bound.clamp(first, last) - first,
        });
        let listed = self.listed.get().map_or_default(|listed| listed[start..end].to_vec().into());
        self.part(first + start..first + end, listed, |column| column.slice(start..end))
    }

    fn part(
        &self,
        consecutive: Range<usize>,
        listed: OnceLock<Vec<usize>>,
        pick: impl Fn(&Column) -> Column + Sync,
    ) -> Self {
        let all: Vec<_> = self.columns.iter().collect();
        let columns: Vec<_> = (all.into_par_iter().with_min_len(task_columns(consecutive.len())))
            .map(|(name, scanned)| (name.clone(), Arc::new(pick(&scanned.column).into())))
            .collect();
        Self { consecutive, listed: Arc::new(listed), columns: columns.into_iter().collect() }
    }

    pub(crate) fn filter(&self, keeps: impl Fn(usize) -> bool) -> Self {
        self.select(&(0..self.len()).filter(|&i| keeps(i)).collect::<Vec<_>>())
    }

    /// The same rows with one column replaced.
    pub(crate) fn with(&self, name: &str, column: Column) -> Self {
        let mut rows = self.clone();
        rows.columns.insert(name.into(), Arc::new(column.into()));
        rows
    }

    /// The column called `name`.
    pub fn column(&self, name: &str) -> Result<&Column> {
        let absent = || Error::column(name, "is not among the columns that were read");
        self.columns.get(name).map(|scanned| &scanned.column).ok_or_else(absent)
    }

    /// The least and the greatest value of the column called `name`, if it holds numbers.
    pub(crate) fn range(&self, name: &str) -> Option<(f64, f64)> {
        self.columns.get(name)?.range
    }

    /// The numbers in the column called `name`.
    pub fn values(&self, name: &str) -> Result<&[f64]> {
        Ok(self.shared_values(name)?)
    }

    /// Those [`values`](Self::values), in a form that is cloned without a copy.
    pub fn shared_values(&self, name: &str) -> Result<&Buffer<f64>> {
        match self.column(name)? {
            Column::Numbers(values) => Ok(values),
            Column::Text { levels, codes } => {
                let cell = codes.first().and_then(|code| levels.get((*code)? as usize));
                let row = if self.is_empty() { 1 } else { self.number(0) };
                let problem =
                    "but numbers are needed; use it as a plain term, or compare it with ==";
                Err(Error::cell(name, row, format!("\"{}\"", cell.map_or("", |c| c)), problem))
            }
        }
    }

    /// The finite value of `expr` in each row.
    pub(crate) fn evaluate(&self, expr: &Expr) -> Result<Cow<'_, [f64]>> {
        let values = self.compute(expr)?;
        let is_fine = |value: f64| value.abs() <= 1e100;
        let known = expr.as_name().and_then(|name| self.range(name));
        if known.is_some_and(|(low, high)| is_fine(low) && is_fine(high)) {
            return Ok(values);
        }
        match first(&values, |value| !is_fine(value)) {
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
                Err(Error::cell(expr, self.number(i), value, &problem))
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
