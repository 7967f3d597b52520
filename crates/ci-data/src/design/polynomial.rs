//! Orthogonal polynomials, as from R's `poly`.

use serde::{Deserialize, Serialize};

use super::Scaling;

/// The three-term recurrence `next = ((x - centre) · this - previous size · previous) / size`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Polynomial {
    scaling: Scaling,
    constant: f64,
    /// A centre and a size for each degree.
    steps: Vec<(f64, f64)>,
}

impl Polynomial {
    /// `None` if `x` has no more distinct values than `degree`.
    pub fn learn(x: &[f64], copies: &[f64], degree: usize) -> Option<Self> {
        let scaling = Scaling::of(x, copies);
        let x: Vec<f64> = x.iter().map(|&x| scaling.apply(x)).collect();
        let constant = copies.iter().sum::<f64>().sqrt().recip();
        let (mut previous, mut this) = (vec![0.0; x.len()], vec![constant; x.len()]);
        let (mut steps, mut size) = (Vec::new(), 0.0);
        for _ in 0..degree {
            let centre: f64 = (0..x.len()).map(|i| copies[i] * x[i] * this[i] * this[i]).sum();
            let next: Vec<f64> =
                (0..x.len()).map(|i| (x[i] - centre) * this[i] - size * previous[i]).collect();
            size = next.iter().zip(copies).map(|(v, k)| k * v * v).sum::<f64>().sqrt();
            if size < 1e-7 {
                return None;
            }
            steps.push((centre, size));
            previous = std::mem::replace(&mut this, next.iter().map(|v| v / size).collect());
        }
        Some(Self { scaling, constant, steps })
    }

    pub fn width(&self) -> usize {
        self.steps.len()
    }

    pub fn at(&self, x: f64) -> Vec<f64> {
        let x = self.scaling.apply(x);
        let (mut behind, mut this) = (0.0, self.constant);
        let step = |&(centre, size): &(f64, f64)| {
            (behind, this) = (size * this, ((x - centre) * this - behind) / size);
            this
        };
        self.steps.iter().map(step).collect()
    }
}
