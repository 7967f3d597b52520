//! Held-out errors in order, and the order statistic that gives a band its level.

use serde::{Deserialize, Serialize};

use crate::Level;
use crate::level::whole_above;

/// Candidates are sorted once there are no more than this.
const FEW: usize = 24;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Scores {
    sorted: Vec<f64>,
    /// The copies up to and including each score, unless all are single.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    totals: Vec<usize>,
}

impl Scores {
    /// From each score and its number of copies.
    pub fn new(mut scores: Vec<(f64, f64)>) -> Self {
        scores.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let running = scores.iter().scan(0, |total, &(_, copies)| {
            *total += copies as usize;
            Some(*total)
        });
        let totals = if scores.iter().all(|s| s.1 == 1.0) { Vec::new() } else { running.collect() };
        Self { sorted: scores.into_iter().map(|(score, _)| score).collect(), totals }
    }

    fn before(&self, place: usize) -> usize {
        if self.totals.is_empty() || place == 0 { place } else { self.totals[place - 1] }
    }

    pub fn count(&self) -> usize {
        self.before(self.sorted.len())
    }

    pub fn is_consistent(&self) -> bool {
        let totals_fit = self.totals.len() == self.sorted.len() && self.totals.is_sorted();
        self.sorted.is_sorted() && (self.totals.is_empty() || totals_fit)
    }
}

/// The `ceil(level · (n + 1))`-th smallest of several lists of scores, each shifted by its own amount.
pub(super) struct Selection<'a> {
    lists: Vec<&'a Scores>,
    rank: usize,
    /// The answer when nothing is shifted.
    pub unshifted: f64,
}

impl<'a> Selection<'a> {
    pub fn new(lists: Vec<&'a Scores>, level: Level) -> Self {
        let count: usize = lists.iter().map(|list| list.count()).sum();
        let rank = whole_above(level.get() * (count + 1) as f64).max(1);
        let mut selection = Self { lists, rank, unshifted: f64::INFINITY };
        if rank <= count {
            let whole: Vec<_> = selection.lists.iter().map(|list| (0, list.sorted.len())).collect();
            selection.unshifted = selection.among(&whole, &vec![0.0; whole.len()]);
        }
        selection
    }

    /// Bisects on the value, which the least and greatest shift bracket, so that a row costs a few
    /// binary searches in each list.
    pub fn shifted(&self, shifts: &[f64]) -> f64 {
        let extreme = |pick: fn(f64, f64) -> f64| {
            self.unshifted + shifts.iter().copied().fold(shifts[0], pick)
        };
        let (mut low, mut high) = (extreme(f64::min), extreme(f64::max));
        if low == high || !(low + high).is_finite() {
            return high;
        }
        let range = |(list, shift): (&&Scores, &f64)| {
            let start = list.sorted.partition_point(|s| s + shift < low);
            (start, start + list.sorted[start..].partition_point(|s| s + shift <= high))
        };
        let mut ranges: Vec<(usize, usize)> = self.lists.iter().zip(shifts).map(range).collect();
        let mut cuts = vec![0; ranges.len()];
        for _ in 0..40 {
            if ranges.iter().map(|(start, end)| end - start).sum::<usize>() <= FEW {
                break;
            }
            let (middle, mut count) = (low.midpoint(high), 0);
            for (k, (list, &(start, end))) in self.lists.iter().zip(&ranges).enumerate() {
                cuts[k] =
                    start + list.sorted[start..end].partition_point(|s| s + shifts[k] <= middle);
                count += list.before(cuts[k]);
            }
            let is_above = count < self.rank;
            *if is_above { &mut low } else { &mut high } = middle;
            for (range, &cut) in ranges.iter_mut().zip(&cuts) {
                *if is_above { &mut range.0 } else { &mut range.1 } = cut;
            }
        }
        self.among(&ranges, shifts)
    }

    /// The answer, which is known to be within these ranges of the lists.
    fn among(&self, ranges: &[(usize, usize)], shifts: &[f64]) -> f64 {
        let (mut candidates, mut count) = (Vec::with_capacity(FEW), 0);
        for ((list, &(start, end)), shift) in self.lists.iter().zip(ranges).zip(shifts) {
            count += list.before(start);
            candidates.extend(
                (start..end).map(|i| (list.sorted[i] + shift, list.before(i + 1) - list.before(i))),
            );
        }
        candidates.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let reaches = |&(_, copies): &(f64, usize)| {
            count += copies;
            count >= self.rank
        };
        candidates.into_iter().find(reaches).map_or(f64::INFINITY, |(value, _)| value)
    }
}
