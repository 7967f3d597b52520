//! Which model and methods suit the options and the response, and why the others are refused.

use ci_data::Response;
use ci_inference::{IntervalKind, Quantile};
use polars_buffer::Buffer;

use crate::{Error, Method, ModelKind, Options, Result};

const DEFAULT_QUANTILES: [f64; 5] = [0.05, 0.15, 0.5, 0.85, 0.95];
const MOST_QUANTILES: usize = 999;

fn refuse<const N: usize>(error: fn(String) -> Error, rules: [(bool, &str); N]) -> Result<()> {
    rules.into_iter().find(|rule| rule.0).map_or(Ok(()), |(_, reason)| Err(error(reason.into())))
}

/// The model that the options settle without the data.
fn implied_model(options: &Options) -> Option<ModelKind> {
    let is_logistic = options.firth || options.roles.trials.is_some();
    (options.model)
        .or((!options.quantiles.is_empty()).then_some(ModelKind::Quantile))
        .or(is_logistic.then_some(ModelKind::Logistic))
}

/// Refuses model options that contradict each other.
pub(crate) fn check_options(options: &Options) -> Result<()> {
    let Options { roles, quantiles, .. } = options;
    let is_not = |kind| implied_model(options) != Some(kind);
    for &tau in quantiles {
        Quantile::new(tau).map_err(|error| Error::Usage(error.to_string()))?;
    }
    refuse(
        Error::Usage,
        [
            (
                !quantiles.is_empty() && is_not(ModelKind::Quantile),
                "--quantiles is for a quantile model; leave out --model",
            ),
            (quantiles.len() > MOST_QUANTILES, "the limit is 999 quantiles; ask for fewer"),
            (
                options.firth && is_not(ModelKind::Logistic),
                "--firth is for a logistic model; leave it out",
            ),
            (
                roles.trials.is_some() && is_not(ModelKind::Logistic),
                "--trials is for a logistic model; for rates use offset(log(...))",
            ),
            (
                options.lags.is_some() && !options.ordered,
                "--lags is for rows in time order; add --ordered",
            ),
            (
                options.ordered && roles.cluster.is_some(),
                "--ordered and --cluster each say how rows depend on each other; give one",
            ),
            (
                options.ordered && roles.counts.is_some(),
                "a row with --counts has no one place in time; leave out --ordered, or use --weights",
            ),
        ],
    )
}

pub(crate) fn choose_model(
    options: &Options,
    response: &Response<Buffer<f64>>,
    has_offset: bool,
) -> Result<ModelKind> {
    let Response { name, values, .. } = response;
    let first = values[0];
    let Some(&second) =
        values.iter().find(|&&v| v != first).or(options.roles.trials.as_ref().map(|_| &first))
    else {
        let value =
            if response.event.is_some() { (first == 1.0).to_string() } else { first.to_string() };
        return Err(Error::Unsuited(format!(
            "the response `{name}` is {value} in all {} rows, so there is nothing to model; check its coding",
            values.len()
        )));
    };
    let (low, high) = (first.min(second), first.max(second));
    match implied_model(options) {
        Some(model) => Ok(model),
        None if has_offset => Err(Error::Unsuited(
            "an offset needs the model to be named; give --model poisson for rates, or another --model".into(),
        )),
        None if values.iter().any(|&v| v != low && v != high) => Ok(ModelKind::Linear),
        None if (low, high) == (0.0, 1.0) => Ok(ModelKind::Logistic),
        None => Err(Error::Unsuited(format!(
            "`{name}` is only ever {low} or {high}; write `{name} == {high} ~ ...` for a logistic model, or give --model linear"
        ))),
    }
}

pub(crate) fn quantiles(options: &Options) -> Vec<f64> {
    let mut quantiles = if options.quantiles.is_empty() {
        DEFAULT_QUANTILES.into()
    } else {
        options.quantiles.clone()
    };
    quantiles.sort_by(f64::total_cmp);
    quantiles.dedup();
    quantiles
}

pub(crate) fn choose_methods(
    options: &Options,
    model: ModelKind,
    is_log: bool,
) -> Result<Vec<Method>> {
    let is_quantile = model == ModelKind::Quantile;
    let mut methods = match (&options.methods[..], options.firth, options.is_dependent()) {
        ([_, ..], ..) => options.methods.clone(),
        _ if is_quantile => vec![Method::Bootstrap],
        (_, true, true) => vec![Method::Bootstrap],
        (_, true, false) => vec![Method::Profile],
        (_, false, true) => vec![Method::Bootstrap, Method::Sandwich],
        (_, false, false) => vec![Method::Bootstrap, Method::Hessian],
    };
    let mut seen = Vec::new();
    methods.retain(|&method| {
        !seen.contains(&method) && {
            seen.push(method);
            true
        }
    });
    let has = |method| methods.contains(&method);
    let has_ratios = matches!(model, ModelKind::Logistic | ModelKind::Poisson);
    let no_ratios = format!(
        "--exp gives ratios, which a {model} model has only if its response is a log; write log(y) ~ ..., or leave it out"
    );
    let no_likelihood = is_quantile && (has(Method::Hessian) || has(Method::Profile));
    let tunes_bootstrap = options.interval.is_some() || options.resample.is_some();
    refuse(
        Error::Usage,
        [
            (
                has(Method::None) && methods.len() > 1,
                "--method none gives estimates alone; do not list others with it",
            ),
            (
                no_likelihood,
                "a quantile model has no Hessian or profile likelihood; use --method bootstrap or sandwich",
            ),
            (
                options.firth && has(Method::Sandwich),
                "the sandwich does not allow for Firth's penalty; use --method profile or bootstrap",
            ),
            (
                tunes_bootstrap && !has(Method::Bootstrap),
                "--interval and --resample are for the bootstrap; add it to --method",
            ),
            (
                options.cov.is_some() && options.ordered,
                "--ordered uses Newey-West in place of --cov; leave out --cov, and see --lags",
            ),
            (
                options.cov.is_some() && is_quantile,
                "a quantile model's sandwich has no leverage correction; leave out --cov",
            ),
            (
                options.cov.is_some() && !has(Method::Sandwich),
                "--cov is for the sandwich; add --method sandwich",
            ),
        ],
    )?;
    let is_studentized = options.interval == Some(IntervalKind::Studentized);
    let bends = options.marginal && has_ratios && has(Method::Profile);
    refuse(
        Error::Unsuited,
        [
            (
                is_studentized && model != ModelKind::Linear,
                "--interval studentized is for linear models; use bca or the default",
            ),
            (options.exp && !has_ratios && !is_log, &no_ratios),
            (
                options.exp && !has_ratios && options.standardize,
                "--standardize rescales the log response, so --exp would not give ratios; use scale() on the predictors",
            ),
            (
                bends,
                "the profile is for coefficients, not marginal effects; use --method bootstrap or hessian",
            ),
        ],
    )?;
    if has(Method::Bootstrap) {
        options
            .level
            .check_replicates(options.replicates())
            .map_err(|error| Error::Usage(format!("{error} (--replicates)")))?;
    }
    Ok(methods)
}

pub(crate) fn check_contrast(options: &Options, text: &str, is_linear: bool) -> Result<()> {
    let reason = format!(
        "--exp of `{text}` is not a ratio; leave out --exp, and write exp() in the contrast if you need it"
    );
    refuse(Error::Usage, [(options.exp && !is_linear, &reason)])
}

pub(crate) fn check_influence(options: &Options, model: ModelKind) -> Result<()> {
    refuse(
        Error::Unsuited,
        [
            (
                model == ModelKind::Quantile,
                "influence is for linear, logistic and Poisson models; a quantile fit moves in jumps",
            ),
            (
                options.firth,
                "influence is judged by the sandwich, which does not allow for --firth; leave it out",
            ),
        ],
    )
}
