use confint::ModelKind;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn exact_methods(model: ModelKind) -> (&'static str, Options) {
    let (response, methods) = match model {
        ModelKind::Quantile => ("y", vec![Method::Sandwich]),
        _ => (
            ["y", "won", "visits"][model as usize],
            vec![Method::Hessian, Method::Sandwich, Method::Profile],
        ),
    };
    let quantiles = if model == ModelKind::Quantile { vec![0.43] } else { Vec::new() };
    (response, Options { model: Some(model), quantiles, methods, ..Options::default() })
}

fn model() -> impl Strategy<Value = ModelKind> {
    prop::sample::select(vec![
        ModelKind::Linear,
        ModelKind::Logistic,
        ModelKind::Poisson,
        ModelKind::Quantile,
    ])
}

fn of_term(analysis: &Analysis, term: &str) -> Vec<f64> {
    let entries = analysis.coefficients.iter().filter(|entry| entry.term == term);
    entries
        .flat_map(|entry| [entry.estimate, entry.lower, entry.upper].map(Option::unwrap))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn units_only_scale_their_own_term(model in model(), power in -9..9, shift in -1e4..1e4_f64) {
        let (response, mut options) = exact_methods(model);
        options.methods.push(Method::Bootstrap);
        let (scale, term) = (10_f64.powi(power), format!("I((z + {}) * {})", shift.abs(), 10_f64.powi(power)));
        let plain = study(&format!("{response} ~ w + z"), &options);
        let scaled = study(&format!("{response} ~ w + {term}"), &options);
        assert_close(&of_term(&scaled, "w"), &of_term(&plain, "w"), 1e-5, "the other term");
        let undone: Vec<f64> = of_term(&scaled, &term).iter().map(|value| value * scale).collect();
        assert_close(&undone, &of_term(&plain, "z"), 1e-5, "its own term");
    }

    #[test]
    fn row_order_changes_nothing(model in model(), rows in Just(study_lines().split_off(1)).prop_shuffle()) {
        let (response, options) = exact_methods(model);
        let (formula, shuffled) = (format!("{response} ~ w + z"), format!("{}\n{}", study_lines()[0], rows.join("\n")));
        assert_close(&bounds(&confint::fit(text(&shuffled), &formula, &options)?), &bounds(&study(&formula, &options)), 1e-6, "bounds");
    }

    #[test]
    fn another_reference_level_is_a_contrast(model in model().prop_filter("unique", |&m| m != ModelKind::Quantile), seed: u64) {
        let (response, mut options) = exact_methods(model);
        (options.seed, options.methods) = (seed, [options.methods, vec![Method::Bootstrap]].concat());
        let moved = study(&format!("{response} ~ z + factor(g, ref='b')"), &options);
        options.contrasts = vec!["g[c] - g[b]".into()];
        let plain = study(&format!("{response} ~ z + g"), &options);
        assert_close(&of_term(&moved, "z"), &of_term(&plain, "z"), 1e-5, "the other term");
        assert_close(&of_term(&moved, "factor(g)[c]"), &of_term(&plain, "g[c] - g[b]"), 1e-4, "the level");
    }

    #[test]
    fn counts_equal_repeated_rows(model in model(), counts in prop::collection::vec(0..4_usize, 180), standardize: bool) {
        let (response, options) = exact_methods(model);
        let (lines, options) = (study_lines(), Options { standardize, ..options });
        let rows = || lines[1..].iter().zip(&counts);
        let counted = format!("{},n\n{}", lines[0], rows().map(|(line, n)| format!("{line},{n}\n")).collect::<String>());
        let repeated = format!("{}\n{}", lines[0], rows().map(|(line, &n)| format!("{line}\n").repeat(n)).collect::<String>());
        let formula = format!("{response} ~ ns(z, 2) + poly(w, 2)");
        let by_counts = confint::fit(text(&counted), &formula, &Options { roles: roles(|r| r.counts = Some("n".into())), ..options.clone() })?;
        assert_close(&bounds(&by_counts), &bounds(&confint::fit(text(&repeated), &formula, &options)?), 1e-6, "bounds");
    }
}

#[test]
fn clusters_are_the_same_as_numbers_or_as_text() {
    let errors = |label: fn(i64) -> confint::polars::prelude::AnyValue<'static>| {
        use confint::polars::{df, prelude::Series};
        let labels: Vec<_> = (0..180).map(|i| label(i % 30)).collect();
        let sites = Series::from_any_values("site".into(), &labels, true).unwrap();
        let [x, y] = ["x", "y"].map(|name| read("study.csv").numbers(name).unwrap());
        let options =
            Options { roles: roles(|r| r.cluster = Some("site".into())), ..by(Method::Sandwich) };
        let data = df!("x" => x, "y" => y, "site" => sites).unwrap();
        bounds(&confint::fit(data, "y ~ x", &options).unwrap())
    };
    let wanted =
        errors(|site| confint::polars::prelude::AnyValue::StringOwned(format!("s{site}").into()));
    assert_eq!(errors(|site| site.into()), wanted);
    assert_eq!(errors(|site| (site as f64 / 4.0).into()), wanted);
    // These differ only in digits that a float would lose.
    assert_eq!(errors(|site| ((1 << 60) + site).into()), wanted);
}
