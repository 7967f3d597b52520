//! Centring and scaling.

use ci_linalg::vector::sum;
use serde::{Deserialize, Serialize};

/// A mean and a sample standard deviation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// What is subtracted.
    pub mean: f64,
    /// What is then divided by.
    pub deviation: f64,
}

impl Default for Scaling {
    /// The scaling that changes nothing.
    fn default() -> Self {
        Self { mean: 0.0, deviation: 1.0 }
    }
}

impl Scaling {
    /// That of `values`, each repeated as often as `copies` says. A constant is only centred.
    pub fn of(values: &[f64], copies: &[f64]) -> Self {
        let (total, first) = (sum(copies.iter().copied()), values[0]);
        let rows = || values.iter().zip(copies);
        let mean = first + sum(rows().map(|(v, k)| k * (v - first))) / total;
        let deviation = (sum(rows().map(|(v, k)| k * (v - mean).powi(2))) / (total - 1.0)).sqrt();
        Self { mean, deviation: if deviation > 0.0 { deviation } else { 1.0 } }
    }

    /// To standard units.
    pub fn apply(self, value: f64) -> f64 {
        (value - self.mean) / self.deviation
    }

    /// Back to the original units.
    pub fn undo(self, value: f64) -> f64 {
        self.mean + value * self.deviation
    }
}
