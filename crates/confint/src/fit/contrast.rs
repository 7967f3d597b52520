//! Arithmetic on the coefficients, as a target.

use std::collections::BTreeMap;

use ci_data::Expr;
use ci_inference::{Estimate, Target};
use ci_models::Solution;

use crate::{Error, Result};

pub(super) struct Contrast {
    expr: Expr,
    places: BTreeMap<String, usize>,
}

impl Contrast {
    pub fn new(text: &str, terms: &[String]) -> Result<Self> {
        let expr = Expr::arithmetic(text, terms)?;
        let named = expr.names();
        let places: BTreeMap<String, usize> =
            terms.iter().cloned().zip(0..).filter(|(term, _)| named.contains(&&**term)).collect();
        if places.is_empty() {
            return Err(Error::Usage(format!(
                "the contrast `{text}` names no term; write it as in 'TV - Radio'"
            )));
        }
        Ok(Self { expr, places })
    }

    fn along(&self, coefficients: &[f64], term: &str) -> (f64, f64) {
        self.expr
            .value_and_slope(&|name| (coefficients[self.places[name]], f64::from(name == term)))
    }

    /// Refuses a contrast with no value at the fit, such as the log of a negative coefficient.
    pub fn check(&self, solution: &Solution) -> Result<()> {
        let is_estimated =
            self.places.values().all(|&j| solution.coefficient(j).finite().is_some());
        let sum =
            self.value(solution.values()) + self.gradient(solution.values()).iter().sum::<f64>();
        if is_estimated && !sum.is_finite() {
            return Err(Error::Unsuited(format!(
                "the contrast `{}` has no finite value at the estimates; change it",
                self.expr
            )));
        }
        Ok(())
    }
}

impl Target for Contrast {
    fn value(&self, coefficients: &[f64]) -> f64 {
        self.along(coefficients, "").0
    }

    fn gradient(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut gradient = vec![0.0; coefficients.len()];
        self.places.iter().for_each(|(term, &j)| gradient[j] = self.along(coefficients, term).1);
        gradient
    }

    fn is_linear(&self) -> bool {
        self.expr.is_linear()
    }

    /// A curved function of separated coefficients takes its value at their limits.
    fn estimate(&self, solution: &Solution) -> Estimate {
        let mut limits = solution.values().to_vec();
        if self.is_linear() {
            return solution.function(self.value(&limits), &self.gradient(&limits));
        }
        for &j in self.places.values() {
            let coefficient = solution.coefficient(j);
            let Some(limit) = coefficient.limit() else { return coefficient };
            limits[j] = limit;
        }
        // A replicate in which it has no value counts against both bounds.
        Some(self.value(&limits))
            .filter(|value| !value.is_nan())
            .map_or(Estimate::Unsigned, Estimate::from)
    }
}
