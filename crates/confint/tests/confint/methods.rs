use confint::{Correction, IntervalKind, Level, ModelKind, Scheme};

use super::*;

const MODELS: [(ModelKind, &str); 3] = [
    (ModelKind::Linear, "y ~ x + z"),
    (ModelKind::Logistic, "won ~ x + z"),
    (ModelKind::Poisson, "visits ~ z + offset(log(x))"),
];

#[test]
fn hessian_and_profile() {
    for (model, formula) in MODELS {
        let fit = |method| study(formula, &Options { model: Some(model), ..by(method) });
        let hessian = fit(Method::Hessian);
        assert_r(&each(&hessian, |e| e.estimate), &format!("{model} estimate"), 1e-9);
        assert_r(&each(&hessian, |e| e.std_error), &format!("{model} hessian"), 1e-9);
        assert_r(&each(&hessian, |e| e.p_value), &format!("{model} p"), 1e-7);
        assert_r(&[hessian.fits[0].objective], &format!("{model} objective"), 1e-11);
        assert_r(&bounds(&fit(Method::Profile)), &format!("{model} profile"), 1e-5);
    }
}

#[test]
fn sandwiches() {
    for (model, formula) in MODELS {
        let plain = Options { model: Some(model), ..by(Method::Sandwich) };
        let errors = |options: Options| each(&study(formula, &options), |e| e.std_error);
        for (k, cov) in [Correction::Hc0, Correction::Hc1, Correction::Hc2, Correction::Hc3]
            .into_iter()
            .enumerate()
        {
            let rows = Options { cov: Some(cov), ..plain.clone() };
            assert_r(&errors(rows.clone()), &format!("{model} HC{k}"), 1e-8);
            if model == ModelKind::Linear || k < 2 {
                let clusters =
                    Options { roles: roles(|r| r.cluster = Some("site".into())), ..rows };
                assert_r(&errors(clusters), &format!("{model} cluster HC{k}"), 1e-8);
            }
        }
        assert_r(
            &errors(Options { ordered: true, lags: Some(5), ..plain }),
            &format!("{model} Newey-West"),
            1e-8,
        );
    }
}

#[test]
fn weights_counts_and_trials() {
    let cases = [
        ("weights", roles(|r| r.weights = Some("w".into()))),
        ("zero weights", roles(|r| r.weights = Some("k".into()))),
        ("counts", roles(|r| r.counts = Some("k".into()))),
    ];
    for (name, roles) in cases {
        let fit = |method| study("y ~ x + z", &Options { roles: roles.clone(), ..by(method) });
        assert_r(&bounds(&fit(Method::Hessian)), &format!("{name} hessian"), 1e-9);
        assert_r(&each(&fit(Method::Sandwich), |e| e.std_error), &format!("{name} HC3"), 1e-9);
    }
    let trials =
        Options { roles: roles(|r| r.trials = Some("tries".into())), ..by(Method::Hessian) };
    assert_r(&bounds(&study("hits ~ z", &trials)), "trials", 1e-8);
}

#[test]
fn firth() {
    let fit = study("won ~ z + vip", &Options { firth: true, ..Options::default() });
    assert_r(&each(&fit, |e| e.estimate), "firth estimate", 1e-7);
    assert_r(&bounds(&fit), "firth profile", 1e-6);
}

#[test]
fn quantiles() {
    let fit =
        study("y ~ x + z", &Options { quantiles: vec![0.25, 0.5, 0.8], ..by(Method::Sandwich) });
    assert_r(
        &fit.fits.iter().map(|fit| fit.objective).collect::<Vec<_>>(),
        "quantile objective",
        1e-11,
    );
    assert_r(&each(&fit, |e| e.std_error), "quantile sandwich", 1e-6);
}

#[test]
fn formulas() {
    let formulas = [
        "y ~ log(x) * g + I(z^2)",
        "y ~ 0 + g + h + x",
        "y ~ (x + z + h)^2 - x:z",
        "y ~ g/x",
        "y ~ g * h",
        "y ~ poly(x, 3) + ns(z, 4)",
        "y ~ scale(x) + sqrt(x):h + factor(k)",
        "log(x) ~ ns(z, 1) + I(z > 0)",
    ];
    for formula in formulas {
        assert_r(&each(&study(formula, &by(Method::None)), |e| e.estimate), formula, 1e-9);
    }
}

#[test]
fn contrasts_ratios_and_marginal_effects() {
    let ratio =
        study("y ~ x + z", &Options { contrasts: vec!["x / z".into()], ..by(Method::Hessian) });
    let ratio = ratio.coefficient("x / z", Method::Hessian).unwrap();
    assert_r(&[ratio.estimate.unwrap(), ratio.std_error.unwrap()], "ratio", 1e-9);

    let effects = study("won ~ log(x) * g", &Options { marginal: true, ..by(Method::Hessian) })
        .marginal_effects;
    assert_eq!(effects.iter().map(|e| &*e.term).collect::<Vec<_>>(), ["x", "g[b]", "g[c]"]);
    assert_r(
        &effects[..2]
            .iter()
            .flat_map(|e| [e.estimate.unwrap(), e.std_error.unwrap()])
            .collect::<Vec<_>>(),
        "marginal",
        1e-7,
    );

    let odds = bounds(&study("won ~ x + z", &Options { exp: true, ..by(Method::Profile) }));
    assert_r(&odds.iter().map(|bound| bound.ln()).collect::<Vec<_>>(), "logistic profile", 1e-5);
}

/// Each bound must be within four of its own Monte Carlo errors, which are about 0.001; the kinds
/// differ from each other by 0.005 to 0.02.
#[test]
fn bootstrap_intervals() {
    use IntervalKind::*;
    for (kind, name) in [
        (Normal, "normal"),
        (Basic, "basic"),
        (Studentized, "student"),
        (Percentile, "percent"),
        (Bca, "bca"),
    ] {
        let options = Options {
            interval: Some(kind),
            resample: Some(Scheme::Multinomial),
            replicates: Some(40_000),
            ..by(Method::Bootstrap)
        };
        let fit = study("x ~ 1", &options);
        let noise = each(&fit, |e| e.replicates?.monte_carlo_error)[0];
        assert!(noise < 0.002);
        assert_r(&bounds(&fit), &format!("boot {name}"), 4.0 * noise / bounds(&fit)[0]);
    }
}

/// The bootstrap's standard error tends to the uncorrected sandwich's, whatever the weights' law.
#[test]
fn every_scheme_and_unit_spreads_as_the_sandwich() {
    let clusters =
        Options { roles: roles(|r| r.cluster = Some("site".into())), ..by(Method::Bootstrap) };
    let blocks = Options { ordered: true, lags: Some(5), ..by(Method::Bootstrap) };
    let counts = Options { roles: roles(|r| r.counts = Some("k".into())), ..by(Method::Bootstrap) };
    for (options, name) in [
        (by(Method::Bootstrap), "linear HC0"),
        (clusters, "linear cluster HC0"),
        (blocks, "linear Newey-West"),
        (counts, "counts HC3"),
    ] {
        for scheme in [Scheme::Poisson, Scheme::Exponential, Scheme::Multinomial] {
            let fit = study(
                "y ~ x + z",
                &Options { resample: Some(scheme), replicates: Some(4000), ..options.clone() },
            );
            assert_r(&each(&fit, |e| e.std_error), name, 0.15);
        }
    }
}

#[test]
fn a_bootstrap_interval_reaches_zero_at_its_p_value() {
    use IntervalKind::*;
    for kind in [Expanded, Percentile, Basic, Normal, Bca, Studentized] {
        let at = |level| {
            let options = Options {
                interval: Some(kind),
                level: Level::new(level).unwrap(),
                ..by(Method::Bootstrap)
            };
            study("y ~ w", &options).coefficients.remove(1)
        };
        let holds_zero = |entry: Entry| entry.lower <= Some(0.0) && Some(0.0) <= entry.upper;
        let p = at(0.95).p_value.unwrap();
        assert!(holds_zero(at(1.0 - 0.99 * p)) && !holds_zero(at(1.0 - 1.01 * p)), "{kind:?}");
    }
}

#[test]
fn the_monte_carlo_error_is_the_spread_over_seeds() {
    let fits: Vec<Entry> = (0..100)
        .map(|seed| {
            study("won ~ z", &Options { seed, ..by(Method::Bootstrap) }).coefficients.remove(1)
        })
        .collect();
    let spread = |field: fn(&Entry) -> Option<f64>| {
        confint::data::Scaling::of(
            &fits.iter().map(|e| field(e).unwrap()).collect::<Vec<_>>(),
            &[1.0; 100],
        )
    };
    let larger = spread(|e| e.lower).deviation.max(spread(|e| e.upper).deviation);
    assert_close(&[spread(|e| e.replicates?.monte_carlo_error).mean], &[larger], 0.25, "the error");
}

#[test]
fn senseless_options_are_refused_with_the_reason() {
    let median = || Options { quantiles: vec![0.5], ..Options::default() };
    let cases = [
        ("y ~ x", Options { methods: vec![Method::Hessian], ..median() }, "no Hessian"),
        ("y ~ x", Options { model: Some(ModelKind::Linear), ..median() }, "--quantiles"),
        (
            "y ~ x",
            Options { cov: Some(Correction::Hc1), ..Options::default() },
            "--method sandwich",
        ),
        ("y ~ x", Options { lags: Some(2), ..Options::default() }, "--ordered"),
        ("y ~ x", Options { exp: true, ..Options::default() }, "log"),
        ("y ~ x", Options { replicates: Some(38), ..Options::default() }, "at least 39"),
        (
            "y ~ x",
            Options { roles: roles(|r| r.weights = Some("z".into())), ..Options::default() },
            "negative",
        ),
        (
            "y ~ x",
            Options { roles: roles(|r| r.counts = Some("w".into())), ..Options::default() },
            "row 1,",
        ),
        ("y ~ x", Options { contrasts: vec!["xx - 1".into()], ..Options::default() }, "not a term"),
        (
            "y ~ x",
            Options { model: Some(ModelKind::Poisson), ..Options::default() },
            "whole number",
        ),
        (
            "won ~ x",
            Options { interval: Some(IntervalKind::Studentized), ..Options::default() },
            "linear",
        ),
        ("won ~ x", Options { firth: true, ..by(Method::Sandwich) }, "Firth"),
        (
            "tries ~ x",
            Options { roles: roles(|r| r.trials = Some("k".into())), ..Options::default() },
            "successes",
        ),
        ("visits ~ offset(x)", Options::default(), "--model"),
        ("won + 1 ~ x", Options::default(), "--model linear"),
    ];
    for (formula, options, words) in cases {
        assert_refused(confint::fit(read("study.csv"), formula, &options), &[words]);
    }
}
