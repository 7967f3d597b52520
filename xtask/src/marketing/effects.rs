//! What each channel does to sales.

use anyhow::{Context, Result};
use ci_report::{Table, number};
use confint::{Analysis, Entry, Method, Options, QuantileTest};

use super::Marketing;
use crate::exhibit::{Exhibit, bounds, names};

pub(super) fn add(
    exhibit: Exhibit,
    marketing: &Marketing,
    quantiles: &Analysis,
) -> Result<Exhibit> {
    let by_bootstrap = Options { methods: vec![Method::Bootstrap], ..Options::default() };
    let (independent, ordered) =
        (marketing.fit(&by_bootstrap)?, marketing.fit(&Options { ordered: true, ..by_bootstrap })?);
    let fitted = marketing.fitted(&independent, false)?.remove(0);
    let residuals: Vec<f64> =
        marketing.sales.iter().zip(fitted).map(|(sales, fitted)| sales - fitted).collect();
    let products =
        |lag: usize| residuals.iter().zip(&residuals[lag..]).map(|(a, b)| a * b).sum::<f64>();

    let pairs = || independent.coefficients.iter().zip(&ordered.coefficients).skip(1);
    let row = |(a, b): (&Entry, &Entry)| {
        [a.term.clone(), a.estimate.map_or(String::new(), number), bounds(a), bounds(b)]
    };
    let effects = Table::new(
        "Mean sales for one more original unit, with 95% bootstrap intervals",
        &["term", "effect", "independent weeks", "ordered weeks"],
    );
    let is_clear = |entry: &Entry| entry.p_value.map(|p| p < 0.05);
    let terms = |applies: fn(Option<bool>, Option<bool>) -> bool| {
        names(pairs().filter(|(a, b)| applies(is_clear(a), is_clear(b))).map(|(a, _)| &a.term))
    };
    let tested = |applies: fn(Option<f64>) -> bool| {
        names(
            quantiles
                .quantile_tests
                .iter()
                .filter(|test: &&QuantileTest| applies(test.p_value))
                .map(|test| &test.term),
        )
    };

    let exhibit = exhibit
        .table("marketing-effects", effects.rows(pairs().map(row)))
        .finding(format!(
            "The residuals' autocorrelation at lag one is {:.2}. Told from zero even with weeks in order: {}. Only if weeks are taken as independent: {}. Not told from zero: {}. Too few weeks, or blocks of weeks, to judge in order: {}.",
            products(1) / products(0),
            terms(|_, ordered| ordered == Some(true)),
            terms(|independent, ordered| independent == Some(true) && ordered != Some(true)),
            terms(|independent, ordered| independent != Some(true) && ordered == Some(false)),
            terms(|_, ordered| ordered.is_none()),
        ))
        .figure("marketing-quantiles", quantiles.paths().context("there are five quantiles")?.caption("In standard deviations of sales."));
    let numbered =
        quantiles.tables().into_iter().zip(quantiles.fits.iter().filter_map(|fit| fit.quantile));
    Ok(numbered
        .fold(exhibit, |exhibit, (table, quantile)| exhibit.table(&format!("marketing-quantile-{quantile}"), table))
        .table("marketing-differences", quantiles.quantile_test_table().context("there are five quantiles")?)
        .finding(format!(
            "Effects that differ across the quantiles, at 5%: {}. No difference shown: {}. Too few weeks to compare quantiles: {}.",
            tested(|p| p.is_some_and(|p| p < 0.05)),
            tested(|p| p >= Some(0.05)),
            tested(|p| p.is_none()),
        ))
        .notes(&quantiles.notes))
}
