use confint::Status;
use confint::polars::df;

use super::*;

fn status(analysis: &Analysis, term: &str, method: Method) -> Status {
    analysis.coefficient(term, method).unwrap().status
}

fn says(analysis: &Analysis, words: &str) -> bool {
    analysis.notes.iter().any(|note| note.contains(words))
}

fn worst_error(analysis: &Analysis, certified: &[f64]) -> f64 {
    each(analysis, |e| e.estimate)
        .iter()
        .zip(certified)
        .map(|(a, b)| (a / b - 1.0).abs())
        .fold(0.0, f64::max)
}

/// Whole digits. Fractions of one are luck: rounding the second Wampler problem's responses to
/// doubles already moves its exact solution by 6.3e-14.
fn digits(error: f64) -> f64 {
    (-error.log10()).floor()
}

#[test]
fn nist_problems_keep_as_many_digits_as_lm() {
    let longley = confint::fit(read("longley.csv"), "TOTEMP ~ .", &by(Method::None)).unwrap();
    let error = worst_error(&longley, expected("longley certified"));
    assert!(digits(error) >= digits(expected("longley error")[0]), "{error}");
    for base in [1.0_f64, 10.0] {
        let x: Vec<f64> = (0..=20).map(f64::from).collect();
        let y: Vec<f64> = x
            .iter()
            .map(|x| (0..=5).map(|k| x.powi(k) * base.powi(5 - k)).sum::<f64>() / base.powi(5))
            .collect();
        let formula = "y ~ x + I(x^2) + I(x^3) + I(x^4) + I(x^5)";
        let fit =
            confint::fit(df!("x" => x, "y" => y).unwrap(), formula, &by(Method::None)).unwrap();
        let error = worst_error(&fit, &[0, 1, 2, 3, 4, 5].map(|k| 1.0 / base.powi(k)));
        assert!(
            digits(error) >= digits(expected(&format!("wampler error {base}"))[0]),
            "{base}: {error}"
        );
    }
}

#[test]
fn a_separated_term_is_named_and_the_rest_estimated() {
    let options =
        Options { methods: vec![Method::Bootstrap, Method::Profile], ..Options::default() };
    let fit = study("won ~ z + vip", &options);
    let vip = fit.coefficient("vip", Method::Profile).unwrap();
    assert_eq!(
        (vip.status, vip.estimate, vip.upper),
        (Status::Separated, Some(f64::INFINITY), Some(f64::INFINITY))
    );
    assert!(vip.lower.unwrap().is_finite() && says(&fit, "--firth"));
    let others: String = study_lines()
        .iter()
        .filter(|line| !line.ends_with(",1"))
        .map(|line| format!("{line}\n"))
        .collect();
    let without = confint::fit(text(&others), "won ~ z", &by(Method::None)).unwrap();
    assert_close(
        &[fit.coefficient("z", Method::Bootstrap).unwrap().estimate.unwrap()],
        &each(&without, |e| e.estimate)[1..],
        1e-8,
        "z",
    );

    let effects =
        study("won ~ z + vip", &Options { marginal: true, ..Options::default() }).marginal_effects;
    assert_eq!(
        effects.iter().map(|e| e.status).collect::<Vec<_>>(),
        [Status::Ok, Status::Ok, Status::Separated, Status::Separated]
    );
}

#[test]
fn replicates_that_separate_make_a_bound_infinite() {
    let fit = study("won ~ z + I(site == 3)", &by(Method::Bootstrap));
    let rare = &fit.coefficients[2];
    assert!(
        rare.replicates.unwrap().replicates_separated > 25
            && (rare.upper.unwrap() - rare.lower.unwrap()).is_infinite()
    );
    assert!(
        says(&fit, "--method profile")
            && fit.coefficients[1].replicates.unwrap().replicates_separated == 0
    );
}

#[test]
fn separated_replicates_do_not_blow_up_a_marginal_effect() {
    let few = text(&study_lines()[..=45].join("\n"));
    let fit = confint::fit(few, "won ~ z * g", &Options { marginal: true, ..Options::default() })
        .unwrap();
    assert!(says(&fit, "separated"));
    assert!(
        fit.marginal_effects[0].std_error.unwrap()
            < 3.0 * fit.marginal_effects[1].std_error.unwrap()
    );
}

#[test]
fn intervals_that_cannot_keep_their_level_are_withheld() {
    let largest = read("study.csv").numbers("x").unwrap().into_iter().fold(0.0, f64::max);
    let alone = format!("I(x == {largest})");
    let cases = [
        (format!("y ~ z + {alone}"), Options::default(), &*alone),
        ("z > 1.9 ~ x".into(), Options::default(), "x"),
        (
            "y ~ x".into(),
            Options { roles: roles(|r| r.cluster = Some("h".into())), ..Options::default() },
            "x",
        ),
        (
            "y ~ I(site == 1)".into(),
            Options { quantiles: vec![0.85], ..Options::default() },
            "I(site == 1)",
        ),
        (
            "y ~ poly(x, 5) + poly(z, 5)".into(),
            Options { quantiles: vec![0.95], ..Options::default() },
            "(Intercept)",
        ),
    ];
    for (formula, options, term) in cases {
        let fit = study(&formula, &options);
        let entry = fit.coefficient(term, Method::Bootstrap).unwrap();
        assert!(
            entry.status == Status::TooFewRows && entry.estimate.is_some() && entry.lower.is_none(),
            "{formula}"
        );
        assert!(says(&fit, "Too few rows"));
    }
}

#[test]
fn ties_and_aliases_have_their_own_status() {
    let tied = study(
        "vip ~ z",
        &Options {
            quantiles: vec![0.5],
            methods: vec![Method::Bootstrap, Method::Sandwich],
            ..Options::default()
        },
    );
    assert!(tied.coefficients.iter().all(|entry| entry.status == Status::Tied));
    let aliased = study("y ~ x + I(2 * x + 1) + z", &Options::default());
    assert_eq!(status(&aliased, "I(2 * x + 1)", Method::Bootstrap), Status::Aliased);
    assert_r(&[aliased.fits[0].objective], "linear objective", 1e-11);
}

#[test]
fn disagreement_is_reported_only_where_the_noise_is_uneven() {
    assert!(says(&study("I(z * x^2) ~ x", &Options::default()), "more than chance"));
    assert!(!says(&study("z ~ x + w + g", &Options::default()), "more than chance"));
}

#[test]
fn an_effect_that_grows_with_the_quantile_is_told_from_one_that_does_not() {
    let options = Options { quantiles: vec![0.15, 0.5, 0.85], ..Options::default() };
    let tests = study("I(z * x) ~ x + w", &options).quantile_tests;
    assert!(tests[0].p_value < Some(0.01) && tests[1].p_value > Some(0.05), "{tests:?}");
}

/// With 30 terms on 1,000 rows, a slope's interval at 0.99 would cover about half the time.
#[test]
fn many_terms_withhold_the_slopes_of_a_far_tail() {
    let column = |j: i32| {
        let values: Vec<f64> = (0..1000).map(|i| f64::from(i * i * (j + 1) + j).sin()).collect();
        confint::polars::prelude::Column::new(format!("x{j}").into(), values)
    };
    let data =
        confint::polars::prelude::DataFrame::new(1000, (0..30).map(column).collect()).unwrap();
    let options = Options { quantiles: vec![0.99], replicates: Some(39), ..Options::default() };
    let slope =
        |formula| confint::fit(data.clone(), formula, &options).unwrap().coefficients[1].status;
    assert_eq!([slope("x0 ~ ."), slope("x0 ~ x1 + x2")], [Status::TooFewRows, Status::Ok]);
}
