//! Held-out errors in order, and the order statistic that gives a band its level.

use std::ops::Range;

use ci_linalg::vector::range;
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

    /// The shifted scores at these places with their copies, as one if they are all tied.
    fn runs(
        &self,
        places: &Range<usize>,
        shift: f64,
    ) -> impl ExactSizeIterator<Item = (f64, usize)> {
        let shifted = move |i: usize| self.sorted[i] + shift;
        let are_tied = places.len() > 1 && shifted(places.start) == shifted(places.end - 1);
        let (count, length) = if are_tied { (1, places.len()) } else { (places.len(), 1) };
        (places.start..places.start + count)
            .map(move |i| (shifted(i), self.before(i + length) - self.before(i)))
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
#[derive(Clone)]
pub(super) struct Selection<'a> {
    lists: Vec<&'a Scores>,
    rank: usize,
    /// The answer when nothing is shifted.
    unshifted: f64,
    /// The places in each list that can matter.
    windows: Vec<Range<usize>>,
}

/// The rank, counted from 1, that gives `level` among `count` scores. It may be past the last.
pub(super) fn rank(level: Level, count: usize) -> usize {
    whole_above(level.get() * (count + 1) as f64).max(1)
}

impl<'a> Selection<'a> {
    pub fn new(lists: Vec<&'a Scores>, level: Level) -> Self {
        let count: usize = lists.iter().map(|list| list.count()).sum();
        let windows = lists.iter().map(|list| 0..list.sorted.len()).collect();
        let mut selection =
            Self { lists, rank: rank(level, count), unshifted: f64::INFINITY, windows };
        if selection.rank <= count {
            let ends = selection.lists.iter().flat_map(|s| [s.sorted.first(), s.sorted.last()]);
            let bracket = range(&ends.flatten().copied().collect::<Vec<_>>());
            selection.unshifted = selection.between(bracket, &vec![0.0; selection.lists.len()]);
        }
        selection
    }

    /// The same for shifts that differ by at most `spread`, which spares searching whole lists.
    pub fn within(&self, spread: f64) -> Self {
        let bracket = (self.unshifted - 2.0 * spread, self.unshifted + 2.0 * spread);
        let is_finite = (bracket.0 + bracket.1).is_finite();
        let windows = if is_finite {
            self.ranges(bracket, &vec![0.0; self.lists.len()])
        } else {
            self.windows.clone()
        };
        Self { windows, ..self.clone() }
    }

    /// The answer lies between the unshifted one plus the least shift and plus the greatest.
    pub fn shifted(&self, shifts: &[f64]) -> f64 {
        let extreme = |pick: fn(f64, f64) -> f64| {
            self.unshifted + shifts.iter().copied().fold(shifts[0], pick)
        };
        let (low, high) = (extreme(f64::min), extreme(f64::max));
        if low == high || !(low + high).is_finite() {
            high
        } else {
            self.between((low, high), shifts)
        }
    }

    /// Bisects on the value, so that a row costs a few binary searches in each list.
    fn between(&self, (mut low, mut high): (f64, f64), shifts: &[f64]) -> f64 {
        let mut ranges = self.ranges((low, high), shifts);
        let mut cuts = vec![0; ranges.len()];
        loop {
            let parts = || self.lists.iter().zip(&ranges).zip(shifts);
            let left: usize = parts().map(|((list, range), &s)| list.runs(range, s).len()).sum();
            let (middle, mut count) = (low.midpoint(high), 0);
            if left <= FEW || !(low < middle && middle < high) {
                return self.among(&ranges, shifts);
            }
            for (((list, range), shift), cut) in parts().zip(&mut cuts) {
                let scores = &list.sorted[range.clone()];
                *cut = range.start + scores.partition_point(|s| s + shift <= middle);
                count += list.before(*cut);
            }
            let is_above = count < self.rank;
            *if is_above { &mut low } else { &mut high } = middle;
            for (range, &cut) in ranges.iter_mut().zip(&cuts) {
                *if is_above { &mut range.start } else { &mut range.end } = cut;
            }
        }
    }

    /// The places in each list whose shifted scores are from `low` to `high`.
    fn ranges(&self, (low, high): (f64, f64), shifts: &[f64]) -> Vec<Range<usize>> {
        let range = |((list, window), shift): ((&&Scores, &Range<usize>), &f64)| {
            let scores = &list.sorted[window.clone()];
            let start = scores.partition_point(|s| s + shift < low);
            window.start + start..window.start + scores.partition_point(|s| s + shift <= high)
        };
        self.lists.iter().zip(&self.windows).zip(shifts).map(range).collect()
    }

    /// The answer, which is known to be within these ranges of the lists.
    fn among(&self, ranges: &[Range<usize>], shifts: &[f64]) -> f64 {
        let (mut candidates, mut count) = (Vec::with_capacity(FEW), 0);
        for ((list, range), &shift) in self.lists.iter().zip(ranges).zip(shifts) {
            count += list.before(range.start);
            candidates.extend(list.runs(range, shift));
        }
        candidates.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let reaches = |&(_, copies): &(f64, usize)| {
            count += copies;
            count >= self.rank
        };
        candidates.into_iter().find(reaches).map_or(f64::INFINITY, |(value, _)| value)
    }
}
