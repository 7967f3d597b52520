//! Design matrices.

mod changes;
mod feature;
mod polynomial;
mod response;
mod scaling;
mod spline;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use ci_linalg::vector::add;
use ci_linalg::{Columns, task_columns};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::changes::Change;
use self::feature::{Feature, Values};
pub use self::response::Response;
pub use self::scaling::Scaling;
use crate::{BLANK, Column, Error, Expr, Kind, MOST_TERMS, Result, Rows, Sample, Table};

/// The most entries of a design matrix: 8 GB of them.
const MOST_ENTRIES: usize = 1_000_000_000;

/// How to turn rows into a design matrix. It holds what the terms learned, and no rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blueprint {
    inputs: Vec<Input>,
    features: Vec<Feature>,
    /// Each column is a product of columns of features, given as (feature, its column).
    columns: Vec<Vec<(usize, usize)>>,
    offsets: Vec<Expr>,
}

/// A column that new rows must have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Input {
    name: String,
    kind: Kind,
    range: Option<(f64, f64)>,
}

impl Blueprint {
    /// Learns levels, means and knots. With `standardize`, each variable that is a number gets
    /// mean 0 and standard deviation 1, after any function and before any interaction.
    pub fn learn(sample: &Sample, standardize: bool) -> Result<Self> {
        Self::learn_with(sample, standardize, None)
    }

    /// Learns again from part of the sample, keeping the levels so that the rest can be predicted.
    pub fn relearn(&self, part: &Sample, standardize: bool) -> Result<Self> {
        Self::learn_with(part, standardize, Some(self))
    }

    fn learn_with(sample: &Sample, standardize: bool, whole: Option<&Self>) -> Result<Self> {
        let (rows, offsets) = (&sample.rows, sample.terms.offsets.clone());
        let copies = LazyLock::new(|| sample.copies().unwrap_or_else(|| vec![1.0; rows.len()]));
        let (places, variables): (Vec<usize>, Vec<_>) = sample.terms.used().unzip();
        let learn = |(f, variable)| match whole.map(|whole| -> &Feature { &whole.features[f] }) {
            Some(known) if known.levels().is_some() => Ok(known.clone()),
            _ => Feature::learn(variable, rows, || &copies, standardize),
        };
        let features: Vec<Result<Feature>> = variables
            .into_par_iter()
            .with_min_len(task_columns(rows.len()))
            .enumerate()
            .map(learn)
            .collect();
        let features = features.into_iter().collect::<Result<Vec<_>>>()?;
        let renumbered = |term: &BTreeSet<usize>| {
            term.iter().map(|v| places.partition_point(|p| p < v)).collect()
        };
        let terms: Vec<BTreeSet<usize>> = sample.terms.terms.iter().map(renumbered).collect();
        let columns = columns_of(&terms, &features)?;

        let exprs = features.iter().map(|feature| &feature.expr).chain(&offsets);
        let needed: BTreeSet<&str> = exprs.flat_map(Expr::names).collect();
        let input = |(name, kind): &(String, Kind)| Input {
            name: name.clone(),
            kind: *kind,
            range: rows.range(name),
        };
        let inputs =
            sample.kinds.iter().filter(|(name, _)| needed.contains(&**name)).map(input).collect();
        Ok(Self { inputs, features, columns, offsets })
    }

    /// The name of each column of the matrix.
    pub fn names(&self) -> Vec<String> {
        let name = |parts: &Vec<(usize, usize)>| {
            let parts: Vec<String> =
                parts.iter().map(|&(f, k)| self.features[f].column_name(k)).collect();
            if parts.is_empty() { "(Intercept)".into() } else { parts.join(":") }
        };
        self.columns.iter().map(name).collect()
    }

    /// Each factor that is compared with a reference level, and that level.
    pub fn references(&self) -> Vec<(&str, &str)> {
        let has_reference = |&(f, _): &(usize, &Feature)| !self.columns.contains(&vec![(f, 0)]);
        let factors = self.features.iter().enumerate().filter(has_reference);
        factors.filter_map(|(_, f)| Some((f.name.as_str(), f.levels()?[0].as_str()))).collect()
    }

    /// Each text column with blank cells in `rows`, and their number.
    pub fn blanks(&self, rows: &Rows) -> Vec<(&str, usize)> {
        let count = |name| {
            let Ok(Column::Text { levels, codes }) = rows.column(name) else { return None };
            let blank = levels.iter().position(|level| level == BLANK)? as u32;
            Some((name, codes.iter().filter(|&&code| code == Some(blank)).count()))
                .filter(|c| c.1 > 0)
        };
        self.inputs.iter().filter_map(|input| count(input.name.as_str())).collect()
    }

    /// Whether the formula has an offset.
    pub fn has_offset(&self) -> bool {
        !self.offsets.is_empty()
    }

    /// The columns that new data must have.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().map(|input| input.name.as_str())
    }

    /// The complete rows of new data, read as the training data were.
    pub fn bind(&self, table: &Table) -> Result<Rows> {
        let columns: Vec<_> = self.inputs.iter().map(|input| (&*input.name, input.kind)).collect();
        table.complete_rows(&columns)
    }

    /// The design matrix of `rows`.
    pub fn matrix(&self, rows: &Rows) -> Result<Columns> {
        let (height, width) = (rows.len(), self.columns.len());
        if height * width > MOST_ENTRIES {
            return Err(Error::Size(format!(
                "{height} rows of {width} terms are past the limit of {MOST_ENTRIES} values; use fewer of either"
            )));
        }
        let share = task_columns(height);
        let values: Vec<Result<Values>> =
            self.features.par_iter().with_min_len(share).map(|f| f.values(rows)).collect();
        let values = values.into_iter().collect::<Result<Vec<_>>>()?;
        let mut matrix = Columns::zeros(height, width);
        let outs: Vec<&mut [f64]> = matrix.columns_mut().collect();
        outs.into_par_iter().zip(&self.columns).with_min_len(share).for_each(|(out, parts)| {
            let Some((&(f, k), others)) = parts.split_first() else { return out.fill(1.0) };
            values[f].combine(k, out, |_, value| value);
            others.iter().for_each(|&(f, k)| values[f].combine(k, out, |out, value| out * value));
        });
        Ok(matrix)
    }

    /// The sum of the offsets in each row, if there are any.
    pub fn offset(&self, rows: &Rows) -> Result<Option<Vec<f64>>> {
        let each = self.offsets.iter().map(|offset| Ok(rows.evaluate(offset)?.into_owned()));
        Ok(each.collect::<Result<Vec<_>>>()?.into_iter().reduce(add))
    }

    /// Whether each row has a number outside the range that its column had in training.
    pub fn extrapolated(&self, rows: &Rows) -> Vec<bool> {
        let mut flags = vec![false; rows.len()];
        for input in &self.inputs {
            if let Some(((low, high), (least, most))) = input.range.zip(rows.range(&input.name))
                && (least < low || most > high)
                && let Ok(values) = rows.values(&input.name)
            {
                flags.iter_mut().zip(values).for_each(|(flag, &v)| *flag |= v < low || v > high);
            }
        }
        flags
    }

    /// Whether the parts fit together. Check this after deserialising.
    pub fn is_consistent(&self) -> bool {
        let exists = |&(f, k): &(usize, usize)| self.features.get(f).is_some_and(|f| k < f.width());
        self.features.iter().all(|f| f.width() > 0) && self.columns.iter().flatten().all(exists)
    }
}

/// Multiplies terms out into columns. As in R, a factor drops its reference level when the rest of
/// its term is part of an earlier one.
fn columns_of(terms: &[BTreeSet<usize>], features: &[Feature]) -> Result<Vec<Vec<(usize, usize)>>> {
    let mut columns = Vec::new();
    let mut spans_constant = terms.first().is_some_and(BTreeSet::is_empty);
    for (place, term) in terms.iter().enumerate() {
        let mut products = vec![Vec::new()];
        for &f in term {
            let (feature, rest) = (&features[f], term - &BTreeSet::from([f]));
            let drops_reference = feature.levels().is_some()
                && match rest.is_empty() {
                    true => std::mem::replace(&mut spans_constant, true),
                    false => terms[..place].iter().any(|earlier| rest.is_subset(earlier)),
                };
            // A factor of one level keeps it, and is then reported as aliased.
            let own = usize::from(drops_reference && feature.width() > 1)..feature.width();
            if columns.len() + products.len() * own.len() > MOST_TERMS {
                let problem = format!(
                    "takes the model past the limit of {MOST_TERMS} terms; use fewer levels or interactions"
                );
                return Err(Error::column(&feature.name, problem));
            }
            products = own
                .flat_map(|k| products.iter().map(move |p| [p, &[(f, k)][..]].concat()))
                .collect();
        }
        columns.extend(products);
    }
    Ok(columns)
}
