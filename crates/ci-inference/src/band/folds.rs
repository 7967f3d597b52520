//! Ways to hold rows out.

use rand::seq::SliceRandom;

use crate::bootstrap::generator;
use crate::error::same_length;
use crate::{Error, Result, Units};

/// A division of the rows into parts that are held out in turn.
///
/// Independent rows and whole clusters are dealt out at random; the copies of a counted row are
/// dealt out one by one. Of rows in time order, the second half is cut into stretches, and each is
/// predicted from the rows before it.
#[derive(Clone, Debug)]
pub struct Folds {
    count: usize,
    /// The cards that each row takes from the deck, or its stretch if rows are in order.
    starts: Vec<Option<u64>>,
    copies: Option<Vec<f64>>,
    deals_copies: bool,
    is_forward: bool,
}

/// One part of the rows held out.
#[derive(Clone, Debug)]
pub struct Fold {
    /// The share of each row that is left to train on.
    pub training: Vec<f64>,
    /// The rows held out, each with its number of copies.
    pub held_out: Vec<(usize, f64)>,
}

impl Folds {
    /// At most `count` folds of `rows` rows, each of which stands for its number of `copies`.
    pub fn new(
        count: usize,
        rows: usize,
        units: &Units,
        copies: Option<&[f64]>,
        seed: u64,
    ) -> Result<Self> {
        units.check(rows)?;
        copies.map_or(Ok(()), |copies| same_length("counts", copies.len(), rows))?;
        let shuffled = |count: usize| {
            let mut order: Vec<usize> = (0..count).collect();
            order.shuffle(&mut generator(seed, u64::MAX));
            order
        };
        let (mut starts, is_forward) = (vec![None; rows], matches!(units, Units::Blocks(_)));
        let available = match units {
            Units::Rows => shuffled(rows).into_iter().fold(0, |dealt, row| {
                starts[row] = Some(dealt as u64);
                dealt + copies.map_or(1, |copies| copies[row] as usize)
            }),
            Units::Clusters(clusters) => {
                let order = shuffled(clusters.count());
                starts =
                    clusters.of_row().iter().map(|&cluster| Some(order[cluster] as u64)).collect();
                order.len()
            }
            Units::Blocks(_) => {
                let later = rows - rows / 2;
                let stretch = |k: usize| Some((k * count.min(later) / later) as u64);
                starts[rows / 2..]
                    .iter_mut()
                    .enumerate()
                    .for_each(|(k, start)| *start = stretch(k));
                later
            }
        };
        if count.min(available) < 2 {
            return Err(Error::Unsuited(
                "holding out needs at least two folds, and two rows or clusters",
            ));
        }
        let (copies, deals_copies) = (copies.map(<[f64]>::to_vec), *units == Units::Rows);
        Ok(Self { count: count.min(available), starts, copies, deals_copies, is_forward })
    }

    /// The number of folds.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The fold at `index`.
    pub fn get(&self, index: usize) -> Fold {
        let (count, index) = (self.count as u64, index as u64);
        let dealt_before = |card: u64| (card + count - 1 - index) / count;
        let mut fold = Fold { training: vec![1.0; self.starts.len()], held_out: Vec::new() };
        for (row, start) in self.starts.iter().enumerate() {
            let Some(start) = *start else { continue };
            let copies = self.copies.as_ref().map_or(1.0, |copies| copies[row]);
            let held = match self.deals_copies && copies != 1.0 {
                true => (dealt_before(start + copies as u64) - dealt_before(start)) as f64,
                false => copies * f64::from(start % count == index),
            };
            if held > 0.0 {
                fold.held_out.push((row, held));
                fold.training[row] = 1.0 - held / copies;
            } else if self.is_forward && start > index {
                fold.training[row] = 0.0;
            }
        }
        fold
    }
}
