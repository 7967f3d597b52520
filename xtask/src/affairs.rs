//! Do the Hessian and the bootstrap agree on a large, well-behaved logistic model?

use anyhow::{Context, Result};
use ci_report::{Table, count, number};
use confint::{Analysis, Entry, Method, Options, ReadOptions, Scheme};

use crate::exhibit::{Exhibit, bounds, names};

const FORMULA: &str = "affairs > 0 ~ .";
const FIRST: &str = "rate_marriage";

fn of(analysis: &Analysis, method: Method) -> impl Iterator<Item = &Entry> {
    analysis.coefficients.iter().filter(move |entry| entry.method == method)
}

/// The largest gap between two methods' bounds, in standard errors.
fn largest_gap<'a>(
    first: impl Iterator<Item = &'a Entry>,
    second: impl Iterator<Item = &'a Entry>,
) -> f64 {
    let gap = |(a, b): (&Entry, &Entry)| {
        Some((a.lower? - b.lower?).abs().max((a.upper? - b.upper?).abs()) / a.std_error?)
    };
    first.zip(second).filter_map(gap).fold(0.0, f64::max)
}

pub fn run() -> Result<Exhibit> {
    let data =
        confint::Table::read(crate::workspace("datasets/fair.csv"), &ReadOptions::default())?;
    let fit = |options: Options| confint::fit(data.clone(), FORMULA, &options);
    let poisson = fit(Options::default())?;
    let classical = fit(Options { resample: Some(Scheme::Multinomial), ..Options::default() })?;
    let reseeded = fit(Options { seed: 1, ..Options::default() })?;
    let ratios =
        fit(Options { exp: true, methods: vec![Method::Bootstrap], ..Options::default() })?;
    let fragility = confint::influence(data.clone(), FORMULA, &Options::default(), 0, true)?;

    let bootstrap = || of(&poisson, Method::Bootstrap);
    let row = |((hessian, poisson), classical): ((&Entry, &Entry), &Entry)| {
        let [estimate, error] =
            [hessian.estimate, hessian.std_error].map(|value| value.map_or(String::new(), number));
        [hessian.term.clone(), estimate, error, bounds(hessian), bounds(poisson), bounds(classical)]
    };
    let header = ["term", "estimate", "se", "Hessian", "Poisson weights", "classical resampling"];
    let rows = of(&poisson, Method::Hessian)
        .zip(bootstrap())
        .zip(of(&classical, Method::Bootstrap))
        .map(row);
    let first =
        |method| poisson.coefficient(FIRST, method).context("the survey has its first column");
    let (hessian, weighted) = (first(Method::Hessian)?, first(Method::Bootstrap)?);
    let unclear = ratios
        .coefficients
        .iter()
        .filter(|entry| entry.p_value >= Some(0.05))
        .map(|entry| &entry.term);
    let found = fragility.terms.iter().filter(|term| term.significant == Some(true));
    let weakest =
        found.filter_map(|term| Some((term.rows_to_flip_significance?, &term.term))).min();

    Ok(Exhibit::new("Affairs", "")
        .finding(format!(
            "Logistic regression of {FORMULA} on {}. {FIRST} is {}, with standard error {}: {} by the Hessian, and {} by 1,000 Poisson replicates.",
            count(poisson.summary.rows_used, "answer"),
            number(hessian.estimate.unwrap_or_default()),
            number(hessian.std_error.unwrap_or_default()),
            bounds(hessian),
            bounds(weighted),
        ))
        .finding(format!(
            "Over all terms, the bootstrap's bounds are within {:.2} standard errors of the Hessian's, and within {:.2} of classical resampling's. Another seed alone moves them by up to {:.2}.",
            largest_gap(bootstrap(), of(&poisson, Method::Hessian)),
            largest_gap(bootstrap(), of(&classical, Method::Bootstrap)),
            largest_gap(bootstrap(), of(&reseeded, Method::Bootstrap)),
        ))
        .table("affairs-intervals", Table::new("95% intervals", &header).rows(rows))
        .figure("affairs-histogram", poisson.histograms(|term| term == FIRST).context("there are replicates")?)
        .table("affairs-odds-ratios", ratios.tables().remove(0))
        .finding(format!("Odds ratios that cannot be told from 1: {}.", names(unclear)))
        .table("affairs-influence", fragility.table())
        .finding(weakest.map_or("No significant term was overturned within a tenth of the rows.".into(), |(rows, term)| {
            format!("The most fragile significant term is {term}: it is no longer so without {}.", count(rows, "answer"))
        }))
        .figure("affairs-influence", fragility.figure().context("the paths were traced")?))
}
