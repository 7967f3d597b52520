//! Covariances that trust the model's mean but not its noise: `H⁻¹ (Σ u u') H⁻¹`, where each `u`
//! is the score of one independent unit.

use std::borrow::Cow;

use ci_linalg::faer::{Mat, Side};
use ci_linalg::vector::{add_scaled, dot, norm, update};
use ci_linalg::{BLOCK_ROWS, Cholesky, Columns, Gram, blocks, multiply, sum_over_rows};
use ci_models::{Fit, Linearization, Model, Quantile, QuantileFit, Solution};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::distribution::{normal_density, normal_quantile};
use crate::wald::Spread;
use crate::{Clusters, Result, Units, Wald};

/// A unit that leaves less than this of some direction to the others has no residual in it.
const ALONE: f64 = 1e-10;

/// The small-sample corrections of MacKinnon and White (1985), for rows or for clusters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Correction {
    /// None for rows; `G / (G - 1)` for `G` clusters.
    Hc0,
    /// `n / (n - p)` for rows; `G / (G - 1) · (n - 1) / (n - p)` for clusters.
    Hc1,
    /// Each unit's score is divided by the root of one minus its leverage.
    Hc2,
    /// Each unit's score is divided by one minus its leverage, as if the unit were left out.
    #[default]
    Hc3,
}

/// Robust covariances, as in R's `vcovHC`, `vcovCL` and `NeweyWest`.
///
/// Intervals use t on each target's own degrees of freedom, as the bootstrap does.
///
/// ```
/// use ci_inference::{Correction, Level, Linear, Model, Sandwich, Units, faer::Mat};
///
/// let y = [1.0, 2.0, 3.0, 4.0, 5.0, 9.0];
/// let fit = Linear.fit(Mat::full(6, 1, 1.0).as_ref(), &y)?;
/// let mean = Sandwich::new(Units::Rows).correction(Correction::Hc1).of(&fit)?;
/// let variance = mean.intervals(Level::default())[0].std_error.unwrap().powi(2);
/// assert!((variance - 8.0 / 6.0).abs() < 1e-12);
/// # Ok::<(), ci_inference::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Sandwich {
    units: Units,
    correction: Correction,
}

impl Sandwich {
    /// HC3 for rows or clusters. For blocks of length `L` it is Newey and West's (1987) estimator
    /// with `L - 1` lags, which has no correction.
    pub fn new(units: Units) -> Self {
        Self { units, correction: Correction::default() }
    }

    /// Another correction for rows or clusters.
    pub fn correction(self, correction: Correction) -> Self {
        Self { correction, ..self }
    }

    /// The covariance of a smooth fit.
    pub fn of<'a>(&self, fit: &'a Fit) -> Result<Wald<'a>> {
        self.around(fit.solution(), Cow::Borrowed(fit.linearized()))
    }

    /// The covariance of a quantile fit, by Hendricks and Koenker (1992): each row's density comes
    /// from fits at two nearby quantiles, spaced by Hall and Sheather's (1988) rule. For rows it is
    /// quantreg's `se = "nid"`. Corrections for leverage do not apply.
    pub fn of_quantile<'a>(&self, fit: &'a QuantileFit) -> Result<Wald<'a>> {
        let (data, tau) = (fit.data(), fit.quantile().tau());
        let half_width = hall_sheather(tau, data.size());
        let at = |tau| Quantile::new(tau)?.fit_to(data).map(|fit| fit.fitted());
        let (below, above) = rayon::join(|| at(tau - half_width), || at(tau + half_width));
        let gaps: Vec<f64> =
            above?.iter().zip(below?).map(|(above, below)| above - below).collect();
        let resolution = fit.linearized().resolution();
        let density = |&gap: &f64| if gap > resolution { 2.0 * half_width / gap } else { 0.0 };
        let linearized = fit.with_densities(&gaps.iter().map(density).collect::<Vec<_>>())?;
        if 2 * gaps.iter().filter(|gap| gap.abs() <= resolution).count() > gaps.len() {
            let none = Columns::zeros(data.rank(), 0);
            return Ok(Wald::new(fit.solution(), Cow::Owned(linearized), &none, Spread::Tied));
        }
        self.clone().correction(Correction::Hc0).around(fit.solution(), Cow::Owned(linearized))
    }

    pub(crate) fn around<'a>(
        &self,
        solution: &'a Solution,
        fit: Cow<'a, Linearization>,
    ) -> Result<Wald<'a>> {
        self.units.check(fit.data().rows())?;
        let bread = fit.inverse_root();
        let scaled = |meat: Mat<f64>| bread.view().transpose() * meat * bread.view();
        let meat = match &self.units {
            Units::Rows => scaled(row_meat(&fit, self.correction)),
            Units::Clusters(clusters) => cluster_meat(&fit, clusters, self.correction),
            Units::Blocks(length) => scaled(bartlett_meat(&fit, *length)),
        };
        let meat = Cholesky::with_rank(meat.as_ref(), meat.ncols());
        let root = multiply(bread.view(), meat.root().view());
        Ok(Wald::new(solution, fit, &root, Spread::Observed(self.units.clone())))
    }
}

impl Correction {
    /// The power of one minus the leverage that divides a score.
    fn power(self) -> f64 {
        match self {
            Self::Hc0 | Self::Hc1 => 0.0,
            Self::Hc2 => 0.5,
            Self::Hc3 => 1.0,
        }
    }
}

fn hall_sheather(tau: f64, rows: f64) -> f64 {
    let z = normal_quantile(tau);
    let shape = 1.5 * normal_density(z).powi(2) / (2.0 * z * z + 1.0);
    let mut half_width = (normal_quantile(0.975).powi(2) * shape / rows).cbrt();
    while half_width >= tau.min(1.0 - tau) {
        half_width /= 2.0;
    }
    half_width
}

fn row_meat(fit: &Linearization, correction: Correction) -> Mat<f64> {
    let data = fit.data();
    let factor = if correction == Correction::Hc1 {
        data.size() / fit.residual_degrees_of_freedom()
    } else {
        1.0
    };
    let part = |rows| {
        let (mut gram, mut squares) = (Gram::new(data.rank()), [0.0; BLOCK_ROWS]);
        let mut copies = [1.0; BLOCK_ROWS];
        for rows in blocks(rows) {
            let squares = &mut squares[..rows.len()];
            if correction.power() > 0.0 {
                fit.write_leverages(&rows, squares)
            } else {
                squares.fill(0.0)
            }
            let (copies, scores) = (&mut copies[..rows.len()], &fit.scores()[rows.clone()]);
            if let Some(counts) = data.counts() {
                update(copies, &counts[rows.clone()], |_, count| count.max(1.0));
                update(squares, copies, |leverage, copies| leverage / copies);
            }
            update(squares, copies, move |leverage, copies| {
                let left = 1.0 - leverage;
                let divisor = if correction == Correction::Hc3 { left * left } else { left };
                if left > ALONE { factor / (copies * divisor) } else { 0.0 }
            });
            match fit.quantile().map(|tau| tau * (1.0 - tau)) {
                Some(spread) => {
                    update(squares, &data.weights()[rows.clone()], |by, w| by * spread * w * w)
                }
                None => update(squares, scores, |by, score| by * score * score),
            }
            gram.add(data.z().block(&rows), squares);
        }
        gram
    };
    sum_over_rows(data.rows(), part, Gram::merge).finish()
}

/// The meat in coordinates where the Hessian is the identity.
fn cluster_meat(fit: &Linearization, clusters: &Clusters, correction: Correction) -> Mat<f64> {
    let scores = cluster_scores(fit, clusters, correction.power());
    let meat = scores.weighted_gram(&vec![1.0; clusters.count()]);
    let mut has_weight = vec![false; clusters.count()];
    for (&cluster, &weight) in clusters.of_row().iter().zip(fit.data().weights()) {
        has_weight[cluster] |= weight > 0.0;
    }
    let count = has_weight.iter().filter(|&&has| has).count() as f64;
    let few_clusters = count / (count - 1.0).max(1.0);
    meat * match correction {
        Correction::Hc0 => few_clusters,
        Correction::Hc1 => {
            few_clusters * (fit.data().size() - 1.0) / fit.residual_degrees_of_freedom()
        }
        Correction::Hc2 | Correction::Hc3 => 1.0,
    }
}

/// The [`unit_score`] of each cluster, one a row.
fn cluster_scores(fit: &Linearization, clusters: &Clusters, power: f64) -> Columns {
    let (z, root) = (fit.data().z(), fit.inverse_root());
    if power > 0.0 {
        let scores: Vec<Vec<f64>> =
            clusters.members().par_iter().map(|rows| unit_score(fit, rows, power)).collect();
        return Columns::from_fn(scores.len(), root.columns(), |g, j| scores[g][j]);
    }
    // Plain sums can go down each column, which spares gathering a cluster's scattered rows.
    let mut sums = Columns::zeros(clusters.count(), z.columns());
    sums.columns_mut().enumerate().par_bridge().for_each(|(j, sums)| {
        for ((&cluster, z), score) in clusters.of_row().iter().zip(z.column(j)).zip(fit.scores()) {
            sums[cluster] += z * score;
        }
    });
    multiply(sums.view(), root.view())
}

/// The summed score of `rows` times `(I - A)^-power`, where `A` is their part of the Hessian, in
/// coordinates where the whole is `I`. At power 1 it is the Newton step on leaving them out.
pub(crate) fn unit_score(fit: &Linearization, rows: &[usize], power: f64) -> Vec<f64> {
    let pick = |values: &[f64]| rows.iter().map(|&i| values[i]).collect::<Vec<f64>>();
    let z = multiply(fit.data().z().gather(rows).view(), fit.inverse_root().view());
    let mut score = z.transpose_times(&pick(fit.scores()));
    let curvatures = pick(fit.curvatures());
    let squares = |j| z.column(j).iter().zip(&curvatures).map(|(z, h)| z * z * h).sum::<f64>();
    if (0..z.columns()).map(squares).sum::<f64>() < 0.25 {
        // Nearly all units have so little leverage that the binomial series ends in a few terms.
        let mut term = score.clone();
        for k in 1..40 {
            let mut along = z.times(&term);
            let factor = (power + f64::from(k - 1)) / f64::from(k);
            update(&mut along, &curvatures, move |along, h| along * h * factor);
            term = z.transpose_times(&along);
            add_scaled(&mut score, 1.0, &term);
            if norm(&term) <= 1e-13 * norm(&score) {
                break;
            }
        }
        return score;
    }
    let parts = z.weighted_gram(&curvatures).self_adjoint_eigen(Side::Lower);
    let parts = parts.expect("a finite symmetric matrix has eigenvalues");
    let mut corrected = vec![0.0; score.len()];
    for (vector, value) in parts.U().col_iter().zip(parts.S().column_vector().iter()) {
        let vector: Vec<f64> = vector.iter().copied().collect();
        if 1.0 - value > ALONE {
            add_scaled(&mut corrected, dot(&vector, &score) / (1.0 - value).powf(power), &vector);
        }
    }
    corrected
}

/// Bartlett's weights are the overlaps of windows, so the meat is a Gram matrix of moving sums,
/// at a cost that does not grow with the lags.
fn bartlett_meat(fit: &Linearization, length: usize) -> Mat<f64> {
    let (z, scores) = (fit.data().z(), fit.scores());
    let length = length.min(z.rows());
    let mut gram = Gram::new(z.columns());
    let mut sums = vec![0.0; z.columns()];
    for ends in blocks(0..z.rows() + length - 1) {
        let mut windows = Columns::zeros(ends.len(), z.columns());
        for (j, sum) in sums.iter_mut().enumerate() {
            let score = |i: usize| z.column(j).get(i).map_or(0.0, |z| z * scores[i]);
            for (out, end) in windows.column_mut(j).iter_mut().zip(ends.clone()) {
                *sum += score(end) - end.checked_sub(length).map_or(0.0, score);
                *out = *sum;
            }
        }
        gram.add(windows.view(), &vec![1.0 / length as f64; ends.len()]);
    }
    gram.finish()
}
