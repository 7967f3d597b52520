//! Which rows are independent of each other.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use crate::error::same_length;
use crate::{Error, Result};

/// The independent pieces of the data: what the bootstrap reweights, the sandwich adds up, and
/// folds keep whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Units {
    /// Each row, or each copy of a row that has a count.
    #[default]
    Rows,
    /// Groups of rows.
    Clusters(Clusters),
    /// Rows in time order, which depend on those fewer than this many places away.
    Blocks(usize),
}

/// The cluster of each row.
#[derive(Clone, Debug, PartialEq)]
pub struct Clusters {
    of_row: Arc<[usize]>,
    count: usize,
}

impl Clusters {
    /// Clusters from one label a row, numbered in order of first appearance.
    pub fn new<L: Hash + Eq>(labels: impl IntoIterator<Item = L>) -> Self {
        let mut numbers = HashMap::with_hasher(foldhash::fast::RandomState::default());
        let number = |label| {
            let next = numbers.len();
            *numbers.entry(label).or_insert(next)
        };
        let of_row = labels.into_iter().map(number).collect();
        Self { of_row, count: numbers.len() }
    }

    /// The number of clusters.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of each row's cluster.
    pub fn of_row(&self) -> &[usize] {
        &self.of_row
    }

    /// The rows of each cluster.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.count];
        self.of_row.iter().enumerate().for_each(|(row, &cluster)| members[cluster].push(row));
        members
    }
}

impl Units {
    /// Blocks of the default length for this many rows in time order: their square root.
    pub fn ordered(rows: usize) -> Self {
        Self::Blocks(((rows as f64).sqrt().round() as usize).max(1))
    }

    /// The number of units among `rows` rows, not counting copies.
    pub fn count(&self, rows: usize) -> usize {
        match self {
            Self::Rows => rows,
            Self::Clusters(clusters) => clusters.count,
            Self::Blocks(length) => ((rows + length / 2) / length).max(1),
        }
    }

    /// The unit of each of `rows` rows. Blocks are of nearly equal length.
    pub(crate) fn labels(&self, rows: usize) -> impl Fn(usize) -> usize + Sync {
        let count = self.count(rows);
        move |row| match self {
            Self::Rows => row,
            Self::Clusters(clusters) => clusters.of_row[row],
            Self::Blocks(_) => row * count / rows,
        }
    }

    pub(crate) fn check(&self, rows: usize) -> Result<()> {
        match self {
            Self::Clusters(clusters) => same_length("cluster labels", clusters.of_row.len(), rows),
            Self::Blocks(0) => Err(Error::Unsuited("a block must have at least one row")),
            _ => Ok(()),
        }
    }
}
