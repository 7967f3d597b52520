//! Whether one effect differs between fits that share their replicates' weights.

use ci_models::Estimate;

/// The p-value against "all are equal", given each fit's estimate and its draws.
///
/// The statistic is the largest gap between two of the fits, in standard deviations of that gap.
/// It is compared with the same statistic in each replicate, measured from the estimates. `None`
/// if there are under two fits, or no replicates in which they differ.
///
/// ```
/// use ci_inference::{Estimate, difference_test};
///
/// let draws = |centre: f64, step: u32| -> Vec<Estimate> {
///     (0..99).map(|b| (centre + f64::from(b * step % 99) / 99.0 - 0.5).into()).collect()
/// };
/// assert_eq!(difference_test(&[(0.0, draws(0.0, 7)), (3.0, draws(3.0, 13))]), Some(0.01));
/// ```
pub fn difference_test(fits: &[(f64, Vec<Estimate>)]) -> Option<f64> {
    let replicates = fits.iter().map(|(_, draws)| draws.len()).min()?;
    let errors = |b: usize| {
        fits.iter().map(|(estimate, draws)| Some(draws[b].finite()? - estimate)).collect()
    };
    let errors: Vec<Vec<f64>> = (0..replicates).filter_map(errors).collect();
    let size = errors.iter().flatten().fold(0.0, |size: f64, error| size.max(error.abs()));
    let (mut observed, mut largest) = (None, vec![0.0_f64; errors.len()]);
    for (j, k) in (0..fits.len()).flat_map(|j| (0..j).map(move |k| (j, k))) {
        let squares: f64 = errors.iter().map(|error| (error[j] - error[k]).powi(2)).sum();
        let spread = (squares / errors.len() as f64).sqrt();
        if spread > 1e-9 * size {
            let ratio = (fits[j].0 - fits[k].0).abs() / spread;
            observed = Some(ratio.max(observed.unwrap_or(0.0)));
            for (largest, error) in largest.iter_mut().zip(&errors) {
                *largest = largest.max((error[j] - error[k]).abs() / spread);
            }
        }
    }
    let observed: f64 = observed?;
    let beyond = largest.iter().filter(|&&ratio| ratio >= observed).count();
    Some((beyond + 1) as f64 / (errors.len() + 1) as f64)
}
