//! Which marketing channels pay, and how far ahead can weekly sales be bounded?

mod bands;
mod effects;
mod simulate;
mod weeks;

use std::path::PathBuf;

use anyhow::Result;
use confint::data::{Blueprint, Formula, Sample};
use confint::{Analysis, ModelKind, Options, ReadOptions, Roles, Table};

pub use self::simulate::simulated;
use crate::exhibit::Exhibit;

pub const REAL: &str = "datasets/mktmix.csv";
const SIMULATED: &str = "datasets/mktmix-simulated.csv";
const FORMULA: &str = "NewVolSales ~ .";

/// The weeks that have every value.
struct Marketing {
    table: Table,
    sample: Sample,
    sales: Vec<f64>,
}

impl Marketing {
    fn read(path: PathBuf) -> Result<Self> {
        let table = Table::read(path, &ReadOptions::default())?;
        let sample = Sample::new(&table, &Formula::parse(FORMULA)?, &Roles::default())?;
        Ok(Self { sales: sample.response()?.values, table, sample })
    }

    fn fit(&self, options: &Options) -> Result<Analysis> {
        Ok(confint::fit(self.table.clone(), FORMULA, options)?)
    }

    fn quantiles(&self) -> Result<Analysis> {
        self.fit(&Options {
            model: Some(ModelKind::Quantile),
            standardize: true,
            ..Options::default()
        })
    }

    /// Each week's fitted value, for each fit in an analysis by one method.
    fn fitted(&self, analysis: &Analysis, standardize: bool) -> Result<Vec<Vec<f64>>> {
        let x = Blueprint::learn(&self.sample, standardize)?.matrix(&self.sample.rows)?;
        let estimates: Vec<f64> =
            analysis.coefficients.iter().map(|entry| entry.estimate.unwrap_or_default()).collect();
        Ok(estimates.chunks(x.columns()).map(|coefficients| x.times(coefficients)).collect())
    }
}

pub fn run(path: Option<PathBuf>) -> Result<Exhibit> {
    let path = path
        .or(Some(crate::workspace(REAL)).filter(|real| real.exists()))
        .unwrap_or(crate::workspace(SIMULATED));
    let is_simulated = std::fs::read(&path).is_ok_and(|bytes| bytes == simulated().as_bytes());
    let mut exhibit = Exhibit::new("Marketing", if is_simulated { "(simulated data)" } else { "" });
    if is_simulated {
        exhibit = exhibit.finding(
            "These weeks are simulated. For the real ones, run `cargo xtask fetch-data` first."
                .into(),
        );
    }
    let marketing = Marketing::read(path)?;
    let quantiles = marketing.quantiles()?;
    let exhibit = effects::add(exhibit, &marketing, &quantiles)?;
    let exhibit = weeks::Weeks::new(&marketing, &quantiles)?.add(exhibit);
    bands::add(exhibit, &marketing)
}

#[cfg(test)]
mod tests {
    use confint::{Band, HoldOut};

    use super::*;

    #[test]
    fn the_committed_simulation_is_the_generators() -> Result<()> {
        assert_eq!(std::fs::read_to_string(crate::workspace(SIMULATED))?, simulated());
        Ok(())
    }

    #[test]
    fn exact_fits_pass_through_as_many_weeks_as_they_have_terms() -> Result<()> {
        let marketing = Marketing::read(crate::workspace(SIMULATED))?;
        let quantiles = marketing.quantiles()?;
        assert_eq!((quantiles.summary.rows_used, quantiles.coefficients.len()), (100, 5 * 11));
        assert!(
            (11..=22).contains(&weeks::Weeks::new(&marketing, &quantiles)?.on_the_edge().len())
        );
        Ok(())
    }

    /// The values are quantreg's.
    #[test]
    #[ignore = "needs the real file, named by MARKETING_DATA"]
    fn the_real_file_gives_the_published_values() -> Result<()> {
        let marketing = Marketing::read(std::env::var("MARKETING_DATA")?.into())?;
        let quantiles = marketing.quantiles()?;
        let objectives = [
            3.04636462478004,
            8.33523929423748,
            15.381135035195,
            8.70305097936978,
            3.57969158627358,
        ];
        for (fit, expected) in quantiles.fits.iter().zip(objectives) {
            assert!((fit.objective / expected - 1.0).abs() < 1e-10, "{fit:?}");
        }
        let weeks = weeks::Weeks::new(&marketing, &quantiles)?;
        assert_eq!((weeks.outside().len(), weeks.on_the_edge().len()), (1, 21));
        let left_out = bands::check(&marketing.table, FORMULA, false, HoldOut::Each)?;
        assert!((left_out.bands[Band::Quantile as usize].coverage - 0.79).abs() < 0.021);
        Ok(())
    }
}
