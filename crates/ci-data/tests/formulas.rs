//! The parser on good, bad and random text.

use ci_data::{Blueprint, Expr, Formula, ReadOptions, Result, Roles, Sample, Table};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn names(formula: &str) -> Result<Vec<String>> {
    let table = Table::from_bytes(
        "y,a,b,unit price,g\n1,2,10,4,u\n2,3,9,1,v\n4,5,2,2,w\n",
        &ReadOptions::default(),
    )?;
    let sample = Sample::new(&table, &Formula::parse(formula)?, &Roles::default())?;
    let blueprint = Blueprint::learn(&sample, false)?;
    blueprint.matrix(&sample.rows).map(|_| blueprint.names())
}

#[test]
fn terms_are_named_and_ordered_as_in_r() {
    let cases = [
        ("y ~ . - g", "(Intercept) a b unit price"),
        ("y > a ~ -1 + .", "b unit price g[u] g[v] g[w]"),
        ("y ~ a:g + a", "(Intercept) a a:g[v] a:g[w]"),
        (
            "y ~ 0 + factor(b) + poly(a,2)",
            "factor(b)[2] factor(b)[9] factor(b)[10] poly(a, 2)[1] poly(a, 2)[2]",
        ),
        (
            "y ~ C(g, ref=\"v\") + log(`unit price`+1)",
            "(Intercept) C(g)[u] C(g)[w] log(`unit price` + 1)",
        ),
        ("y ~ (a + b)^9 + b:a - 1 + 1", "(Intercept) a b a:b"),
    ];
    for (formula, wanted) in cases {
        assert_eq!(names(formula).unwrap().join(" "), wanted);
    }
}

#[test]
fn an_error_points_at_its_place() {
    let message = names("y ~ a + unit_price").unwrap_err().to_string();
    assert_eq!(
        message,
        "`unit_price` is not a column of the data; did you mean `unit price`?\n  y ~ a + unit_price\n          ^"
    );
    let wide =
        format!("y ~ ({})^4", (0..40).map(|k| format!("x{k}")).collect::<Vec<_>>().join("+"));
    let cases = [
        ("y ~ unit price", "backticks"),
        ("y ~ a^2", "I(x^2)"),
        ("y ~ a > 2", "inside I()"),
        ("y = a", "~"),
        ("y ~ a + (1 | g)", "--cluster"),
        ("y ~ log(a - 2)", "row 1"),
        ("y ~ log(g)", "numbers are needed"),
        ("g == 'x' ~ a", "never"),
        (&format!("y ~ {}a", "(".repeat(10_000)), "nested"),
        (&wide, "2000 terms"),
    ];
    for (formula, words) in cases {
        let message = names(formula).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn arithmetic_follows_r_s_precedence() {
    for (text, value) in [
        ("-a^2", -9.0),
        ("2^-a", 0.125),
        ("2^a^2", 512.0),
        ("12 / a / 2", 2.0),
        ("1 - a - 1", -3.0),
        ("1e1 * -a + .5", -29.5),
    ] {
        assert_eq!(
            Expr::arithmetic(text, &["a".into()]).unwrap().value_and_slope(&|_| (3.0, 1.0)).0,
            value,
            "{text}"
        );
    }
}

fn arithmetic() -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(vec!["a", "`b \\` c`", "2", "0.5"]).prop_map(String::from);
    leaf.prop_recursive(4, 24, 2, |inner| {
        let operator = prop::sample::select(vec!["+", " - ", "*", "/", "*-"]);
        let function = prop::sample::select(vec!["", "-", "log1p", "sqrt", "I"]);
        prop_oneof![
            (inner.clone(), operator, inner.clone())
                .prop_map(|(a, operator, b)| format!("{a}{operator}{b}")),
            (function, inner).prop_map(|(function, a)| format!("{function}(1+({a})^2)")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn printing_and_parsing_agree_and_slopes_are_derivatives(text in arithmetic()) {
        let expr = Expr::arithmetic(&text, &["a".into(), "b ` c".into()]);
        prop_assume!(expr.is_ok());
        let expr = expr?;
        prop_assert_eq!(&Expr::try_from(expr.to_string())?, &expr);
        let at = |a: f64| expr.value_and_slope(&|name| if name == "a" { (a, 1.0) } else { (0.7, 0.0) });
        let (value, slope) = at(1.3);
        prop_assert!(((at(1.3 + 1e-6).0 - at(1.3 - 1e-6).0) / 2e-6 - slope).abs() <= 1e-6 * (1.0 + value.abs() + slope.abs()));
    }

    #[test]
    fn any_text_gives_terms_or_a_message(text in r#"(y ?~)?([abgy.01é]|[-+*/:^(),~=<`"' ]|log\(|I\(|ns\(|factor\(|offset\(|\PC){0,12}"#) {
        match names(&text) {
            Ok(_) => prop_assert!(text.contains('~')),
            Err(error) => prop_assert!(error.to_string().len() > 20),
        }
    }
}
