//! The gradients of many replicates in one pass over the rows.
//!
//! A replicate's gradient is its value at the full fit plus a change, and both are about one
//! standard error in size. Neither cancels, so single precision finds them to about 1e-7 standard
//! errors, at twice the speed.

use ci_linalg::vector::vectorized;
use ci_linalg::{Aligned, Columns, GROUP, Panel};

use super::Fit;
use super::pockets::Pockets;
use crate::{Multipliers, SmoothLoss};

/// The full fit in single precision, in coordinates where its mean Hessian is the identity.
#[derive(Clone, Debug)]
pub(super) struct Baseline {
    /// Takes these coordinates to whitened ones.
    pub root: Columns,
    pub pockets: Option<Pockets>,
    /// Each row's curvature, or zero if it is in a pocket and so left out of everything here.
    pub exact_curvatures: Vec<f64>,
    /// The rank and conditioning of the other rows' Hessian.
    pub shape: (usize, f64),
    total: f64,
    panels: Vec<Panel>,
    /// The loss's own derivative in each row.
    gradients: Vec<f32>,
    /// The weighted derivatives, over the mean curvature.
    scores: Vec<f32>,
    curvatures: Vec<f32>,
}

impl Baseline {
    pub fn of(fit: &Fit) -> Self {
        let (data, linearized) = (fit.data(), &fit.linearization);
        let total: f64 = linearized.curvatures().iter().sum();
        let unit = linearized.inverse_root();
        let root =
            Columns::from_fn(unit.rows(), unit.columns(), |i, j| total.sqrt() * unit.column(j)[i]);
        let relative = |values: &[f64]| {
            values.iter().map(|value| (value * data.rows() as f64 / total) as f32).collect()
        };
        let unweighted = |(score, &w): (&f64, &f64)| if w > 0.0 { (score / w) as f32 } else { 0.0 };
        let pockets = Pockets::of(fit);
        let [scores, curvatures] = [linearized.scores(), linearized.curvatures()].map(|values| {
            let mut values = values.to_vec();
            pockets.iter().flat_map(|pockets| &pockets.rows).for_each(|&i| values[i] = 0.0);
            values
        });
        let rest = pockets.as_ref().map(|pockets| pockets.rest(fit, &curvatures));
        let hessian = rest.as_ref().unwrap_or(&fit.hessian);
        Self {
            panels: Panel::of_product(data.z(), &root),
            gradients: scores.iter().zip(data.weights()).map(unweighted).collect(),
            scores: relative(&scores),
            curvatures: relative(&curvatures),
            exact_curvatures: curvatures,
            shape: (hessian.rank(), hessian.conditioning()),
            pockets,
            total,
            root,
        }
    }

    /// A whitened gradient of the summed loss, as a mean gradient in these coordinates.
    pub fn mean(&self, gradient: &[f64]) -> Vec<f64> {
        self.root.transpose_times(gradient).iter().map(|g| g / self.total).collect()
    }

    /// Each replicate's mean gradient at the full fit.
    pub fn gradients(&self, batch: &[&Multipliers]) -> Vec<Vec<f64>> {
        self.sum(batch, |panel, _, scores| {
            for scores in scores.chunks_exact_mut(panel.height()) {
                scores[..panel.rows().len()].copy_from_slice(&self.scores[panel.rows()]);
            }
        })
    }

    /// How each replicate's mean gradient changes on moving to its position.
    pub fn changes(
        &self,
        loss: &dyn SmoothLoss,
        batch: &[&Multipliers],
        positions: &[&[f64]],
    ) -> Vec<Vec<f64>> {
        let interleave = |group: &[&[f64]]| -> Vec<[f32; GROUP]> {
            let entries =
                |j| std::array::from_fn(|k| group.get(k).map_or(0.0, |p: &&[f64]| p[j] as f32));
            (0..self.root.columns()).map(entries).collect()
        };
        let factors: Vec<_> = positions.chunks(GROUP).map(interleave).collect();
        self.sum(batch, |panel, group, scores| {
            panel.times(&factors[group], scores);
            let (gradients, curvatures) =
                (&self.gradients[panel.rows()], &self.curvatures[panel.rows()]);
            for moves in
                scores.chunks_exact_mut(panel.height()).take(positions.len() - group * GROUP)
            {
                loss.gradient_change(gradients, curvatures, &mut moves[..gradients.len()]);
            }
        })
    }

    /// The mean of `multiplier · score · z` for each replicate, where `fill` writes the scores of
    /// one panel and one group of replicates.
    fn sum(
        &self,
        batch: &[&Multipliers],
        fill: impl Fn(&Panel, usize, &mut [f32]),
    ) -> Vec<Vec<f64>> {
        let mut sums = vec![vec![[0.0; GROUP]; self.root.columns()]; batch.len().div_ceil(GROUP)];
        let mut scratch = Aligned::zeros(GROUP * self.panels[0].height());
        for panel in &self.panels {
            let scores = &mut scratch[..GROUP * panel.height()];
            for (group, replicates) in batch.chunks(GROUP).enumerate() {
                fill(panel, group, scores);
                for (scores, multipliers) in scores.chunks_exact_mut(panel.height()).zip(replicates)
                {
                    match multipliers {
                        Multipliers::Whole(values) => scale(scores, &values[panel.rows()]),
                        Multipliers::Real(values) => scale(scores, &values[panel.rows()]),
                    }
                }
                panel.add_cross(scores, &mut sums[group]);
            }
        }
        let rows = self.scores.len() as f64;
        let mean = |k: usize| sums[k / GROUP].iter().map(|sums| sums[k % GROUP] / rows).collect();
        (0..batch.len()).map(mean).collect()
    }
}

fn scale<T: Copy + Into<f32>>(scores: &mut [f32], multipliers: &[T]) {
    vectorized(
        #[inline(always)]
        || scores.iter_mut().zip(multipliers).for_each(|(score, &m)| *score *= m.into()),
    );
}
