//! Which replicates of a batch keep enough rows to determine every term.
//!
//! If the rows common to a group of replicates determine every term, each of them does. So one
//! small Gram matrix usually clears about eight replicates, and only groups that fail are split.

use ci_linalg::Cholesky;

use super::Fit;
use super::gradients::Baseline;
use crate::Multipliers;

/// A replicate must keep this share of the conditioning of the full fit.
const KEPT_CONDITIONING: f64 = 1e-3;
/// A row with less weight than this is as good as gone.
const FAINT: f32 = 1e-3;
/// If the common rows are many, about this many for each term are tried first.
const SAMPLE_PER_TERM: usize = 100;

pub(super) fn keeps_every_term(fit: &Fit, baseline: &Baseline, group: &[Multipliers]) -> Vec<bool> {
    let rows = common_rows(fit, group);
    let step = rows.len() / (SAMPLE_PER_TERM * fit.rank);
    let clears = |step: usize| {
        determine_every_term(fit, baseline, &Vec::from_iter(rows.iter().copied().step_by(step)))
    };
    let cleared = (step > 1 && clears(step)) || clears(1);
    if cleared || group.len() <= 1 {
        return vec![cleared; group.len()];
    }
    let (left, right) = group.split_at(group.len() / 2);
    [keeps_every_term(fit, baseline, left), keeps_every_term(fit, baseline, right)].concat()
}

fn common_rows(fit: &Fit, group: &[Multipliers]) -> Vec<usize> {
    let mut common = vec![1_u8; fit.data().rows()];
    for multipliers in group {
        match multipliers {
            Multipliers::Whole(values) => {
                common.iter_mut().zip(values).for_each(|(kept, &m)| *kept = m.min(*kept));
            }
            Multipliers::Real(values) => {
                common.iter_mut().zip(values).for_each(|(kept, &m)| *kept &= u8::from(m > FAINT));
            }
        }
    }
    let mut rows = Vec::new();
    for (run, kept) in common.chunks(16).enumerate() {
        if kept.iter().fold(0, |any, kept| any | kept) != 0 {
            rows.extend((0..kept.len()).filter(|&k| kept[k] != 0).map(|k| 16 * run + k));
        }
    }
    rows
}

fn determine_every_term(fit: &Fit, baseline: &Baseline, rows: &[usize]) -> bool {
    let (rank, conditioning) = baseline.shape;
    if rows.len() < rank {
        return false;
    }
    let curvatures: Vec<f64> = rows.iter().map(|&i| baseline.exact_curvatures[i]).collect();
    let gram = fit.data().z().gather(rows).weighted_gram(&curvatures);
    let needed = (KEPT_CONDITIONING * conditioning).max(1e-11);
    Cholesky::with_rank(gram.as_ref(), rank).conditioning() > needed
}
