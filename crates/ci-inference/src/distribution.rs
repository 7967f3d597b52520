//! The normal and t distributions, accurate at any degrees of freedom.

use std::f64::consts::{PI, SQRT_2};

use statrs::distribution::{Continuous, ContinuousCDF, StudentsT};
use statrs::function::erf::{erfc, erfc_inv};

/// From here on, series around the normal are more exact than the incomplete beta function.
const NEARLY_NORMAL: f64 = 1e5;

/// The standard normal density.
pub fn normal_density(z: f64) -> f64 {
    (-0.5 * z * z).exp() / (2.0 * PI).sqrt()
}

/// The standard normal probability below `z`.
pub fn normal_cdf(z: f64) -> f64 {
    0.5 * erfc(-z / SQRT_2)
}

/// The inverse of [`normal_cdf`].
pub fn normal_quantile(probability: f64) -> f64 {
    -SQRT_2 * erfc_inv(2.0 * probability)
}

fn student(degrees: f64) -> StudentsT {
    StudentsT::new(0.0, 1.0, degrees).expect("degrees of freedom are positive")
}

/// The probability above `t`, for positive and possibly infinite degrees of freedom.
pub fn t_tail(t: f64, degrees: f64) -> f64 {
    if degrees < NEARLY_NORMAL {
        return student(degrees).sf(t);
    }
    if degrees.is_infinite() {
        return normal_cdf(-t);
    }
    // Hill's (1970) normalising transformation.
    let a = degrees - 0.5;
    let w = (a * (t * t / degrees).ln_1p()).sqrt();
    normal_cdf(-(w * (1.0 + (w * w + 3.0) / (48.0 * a * a))).copysign(t))
}

/// The `t` with probability `tail`, at most one half, above it.
///
/// ```
/// use ci_inference::distribution::t_critical;
///
/// assert!((t_critical(0.025, 10.0) - 2.228138852).abs() < 1e-9);
/// ```
pub fn t_critical(tail: f64, degrees: f64) -> f64 {
    let z = -normal_quantile(tail);
    let first = (z.powi(3) + z) / 4.0;
    let second = (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / 96.0;
    let mut t = z + (first + second / degrees) / degrees;
    if degrees >= NEARLY_NORMAL || t <= 0.0 {
        return t;
    }
    // statrs's own inverse is inexact, and hangs at many degrees of freedom. Against log t the
    // log tail is concave and nearly straight, so Newton's method takes few steps.
    let law = student(degrees);
    for _ in 0..50 {
        let above = law.sf(t);
        let step = (above / tail).ln() * above / (t * law.pdf(t));
        t *= step.clamp(-5.0, 5.0).exp();
        if step.abs() < 1e-9 {
            break;
        }
    }
    t
}
