//! Sentences that say what was done, why an interval is absent, and what would work.

use ci_inference::distribution::normal_quantile;
use ci_inference::{IntervalKind, Shortage, Status};
use ci_report::{count, list};

use super::{Analysis, Entry};
use crate::options::name_of;
use crate::{Method, ModelKind, Options};

const NAMED: usize = 8;
/// Standard errors closer than this ratio agree for any practical purpose.
const LEAST_RATIO: f64 = 1.15;

pub(super) fn notes(analysis: &Analysis, methods: &[Method], options: &Options) -> Vec<String> {
    let mut notes = settings(analysis, methods, options);
    let entries = || analysis.coefficients.iter().chain(&analysis.marginal_effects);
    let mut note = |applies: &dyn Fn(&Entry) -> bool, sentence: &dyn Fn(String) -> String| {
        notes.extend(
            terms(entries().filter(|entry| applies(entry)), analysis.fits.len()).map(sentence),
        );
    };
    let model = analysis.summary.model;
    let firth = if model == ModelKind::Logistic && !options.firth { ", --firth" } else { "" };
    let trusting = match model {
        _ if options.is_dependent() => "More clusters, or a longer series, would help.",
        ModelKind::Quantile => "Merging rare levels, or more rows, would help.",
        ModelKind::Linear => {
            "The hessian interval holds if the noise is normal and even; or merge rare levels."
        }
        ModelKind::Logistic | ModelKind::Poisson => {
            "--method profile works with few rows; or merge rare levels."
        }
    };
    note(&|e| e.status == Status::Aliased, &|terms| {
        format!(
            "Aliased: {terms}. Each is a combination of earlier terms; the rest were fitted without them."
        )
    });
    note(&|e| e.status == Status::Separated, &|terms| {
        let finite =
            if model == ModelKind::Logistic { ", and --firth finite estimates" } else { "" };
        format!(
            "Separated: {terms}. They predict some rows perfectly, so they have no finite estimate; --method profile gives one-sided bounds{finite}."
        )
    });
    note(&|e| matches!(e.shortage, Some(Shortage::Units(_))), &|terms| {
        format!(
            "Too few rows for {terms}: each rests, in effect, on under 5 independent rows, clusters or blocks, too few to measure its own noise. {trusting}"
        )
    });
    note(&|e| matches!(e.shortage, Some(Shortage::Events(_))), &|_| {
        format!(
            "Too few rows: with under 10 events the bootstrap and the sandwich cannot keep their level. Use --method profile{firth}."
        )
    });
    note(&|e| matches!(e.shortage, Some(Shortage::Tail(_))), &|terms| {
        format!(
            "Too few rows for {terms}: too few of the rows that each rests on lie beyond that quantile. Use a more central quantile, fewer terms, or more rows."
        )
    });
    note(&|e| matches!(e.shortage, Some(Shortage::Replicates(_))), &|terms| {
        format!(
            "Too few replicates could estimate {terms}. Raise --replicates, or use --resample exponential, which loses no rows."
        )
    });
    note(&|e| e.status == Status::Tied, &|terms| {
        let remedy = if model == ModelKind::Quantile {
            "Use a quantile away from the tie, or model the tied value with a logistic fit."
        } else {
            "The model fits those rows exactly."
        };
        format!("Tied: {terms}. Equal responses leave no spread to measure. {remedy}")
    });
    note(
        &|e| {
            e.method == Method::Bootstrap
                && e.status == Status::Ok
                && is_unbounded(e, analysis.exponentiated)
        },
        &|terms| {
            format!(
                "So many replicates separate that a bootstrap bound is infinite for {terms}. Try --method profile{firth}, or a commoner reference level with factor(x, ref=...)."
            )
        },
    );
    let counted = |of: fn(&super::ReplicateCounts) -> usize, what: &str| {
        let number = |entry: &Entry| entry.replicates.as_ref().map_or(0, of);
        let most = entries().filter(|e| e.status == Status::Ok).map(number).max()?;
        let terms = terms(entries().filter(|e| e.status == Status::Ok && number(e) > 0), 0)?;
        Some(format!("For {terms}, up to {} {what}.", count(most, "replicate")))
    };
    notes.extend(counted(
        |c| c.replicates_lost,
        "lost the rows that determine the term, and were left out of that interval",
    ));
    notes.extend(counted(
        |c| c.replicates_separated,
        "separated, and count at plus or minus infinity",
    ));
    notes.extend(disagreement(analysis, options));
    notes
}

fn is_unbounded(entry: &Entry, is_ratio: bool) -> bool {
    entry
        .bounds()
        .is_some_and(|(lower, upper)| (upper - lower).is_infinite() || (is_ratio && lower == 0.0))
}

/// The terms of these entries, with their quantiles unless they have all `fits` of them.
fn terms<'a>(entries: impl Iterator<Item = &'a Entry>, fits: usize) -> Option<String> {
    let mut terms: Vec<(&str, Vec<String>)> = Vec::new();
    for entry in entries {
        let place = terms.iter().rposition(|(term, _)| *term == entry.term).unwrap_or_else(|| {
            terms.push((&entry.term, Vec::new()));
            terms.len() - 1
        });
        let quantiles = &mut terms[place].1;
        quantiles.extend(entry.quantile.map(|q| q.to_string()).filter(|q| !quantiles.contains(q)));
    }
    let named = |(term, quantiles): &(&str, Vec<String>)| match quantiles.len() {
        some if (1..fits).contains(&some) => format!("{term} (at {})", list(quantiles, 4)),
        _ => term.to_string(),
    };
    (!terms.is_empty()).then(|| list(&terms.iter().map(named).collect::<Vec<_>>(), NAMED))
}

fn settings(analysis: &Analysis, methods: &[Method], options: &Options) -> Vec<String> {
    let (model, has) = (analysis.summary.model, |method| methods.contains(&method));
    let is_quantile = model == ModelKind::Quantile;
    let interval = options.interval.unwrap_or(if is_quantile {
        IntervalKind::Percentile
    } else {
        IntervalKind::Expanded
    });
    let sandwich = match (is_quantile, options.ordered) {
        (true, _) => "Hendricks-Koenker".into(),
        (_, true) => "Newey-West".into(),
        _ => name_of(options.cov.unwrap_or_default()).to_uppercase(),
    };
    let ratios = match model {
        ModelKind::Logistic => "odds ratios",
        ModelKind::Poisson => "rate ratios",
        ModelKind::Linear => "ratios of geometric means",
        ModelKind::Quantile => "ratios of quantiles",
    };
    let (replicates, scheme) =
        (count(options.replicates(), "replicate"), name_of(options.resample.unwrap_or_default()));
    let ignores_dependence =
        options.is_dependent() && (has(Method::Hessian) || has(Method::Profile));
    let notes = [
        (options.firth, "The fit is Firth's, whose penalty reduces bias and keeps estimates finite.".into()),
        (has(Method::Bootstrap), format!("Bootstrap: {replicates} with {scheme} weights, {} intervals, seed {}.", name_of(interval), options.seed)),
        (has(Method::Sandwich), format!("Sandwich: {sandwich}.")),
        (ignores_dependence, "The hessian and profile intervals treat rows as independent, so they are for comparison only.".into()),
        (options.exp, format!("Coefficients are {ratios}: 1 means no effect.")),
    ];
    notes.into_iter().filter(|note| note.0).map(|note| note.1).collect()
}

/// Where the bootstrap's standard error is further from the Hessian's than chance would put it.
fn disagreement(analysis: &Analysis, options: &Options) -> Option<String> {
    let of = |method| analysis.coefficients.iter().filter(move |entry| entry.method == method);
    let critical = -normal_quantile(0.005 / of(Method::Hessian).count().max(1) as f64);
    let differing = |(bootstrap, hessian): (&Entry, &Entry)| {
        let counts = bootstrap.replicates.filter(|counts| counts.replicates_separated == 0)?;
        let ratio = bootstrap.std_error? / hessian.std_error?;
        let chance = critical * (0.5 / counts.units + 0.5 / counts.replicates_used as f64).sqrt();
        (ratio.is_finite() && ratio.ln().abs() > chance.max(LEAST_RATIO.ln()))
            .then(|| format!("{} ({ratio:.2} times)", hessian.term))
    };
    let terms: Vec<String> =
        of(Method::Bootstrap).zip(of(Method::Hessian)).filter_map(differing).collect();
    let cause = match analysis.summary.model {
        _ if options.is_dependent() => "the rows do depend on each other",
        ModelKind::Poisson => "the counts vary more, or less, than a Poisson law allows",
        ModelKind::Logistic => "the model's shape is off, or a few rows have much leverage",
        _ => "the noise is uneven, or the model's shape is off",
    };
    (!terms.is_empty()).then(|| {
        format!("The bootstrap's standard error differs from the Hessian's by more than chance for {}. That usually means {cause}. Trust the bootstrap, which assumes less.", list(&terms, NAMED))
    })
}
