use confint::ModelKind;

use super::*;

fn without(rows: &[usize], formula: &str, options: &Options) -> Analysis {
    let kept: String = study_lines()
        .iter()
        .enumerate()
        .filter(|(row, _)| !rows.contains(row))
        .map(|(_, line)| format!("{line}\n"))
        .collect();
    confint::fit(
        text(&kept),
        formula,
        &Options { methods: vec![Method::Sandwich], ..options.clone() },
    )
    .unwrap()
}

fn cases() -> [(&'static str, Options); 5] {
    [
        ("y ~ x + w + h", Options::default()),
        ("won ~ z + w", Options::default()),
        ("visits ~ z + w", Options { model: Some(ModelKind::Poisson), ..Options::default() }),
        (
            "hits ~ z + w",
            Options { roles: roles(|r| r.trials = Some("tries".into())), ..Options::default() },
        ),
        (
            "y ~ w + h + k",
            Options { roles: roles(|r| r.cluster = Some("site".into())), ..Options::default() },
        ),
    ]
}

#[test]
fn the_top_row_is_that_of_dfbeta() {
    let top = confint::influence(read("study.csv"), "y ~ x + z", &Options::default(), 1, false)
        .unwrap()
        .rows
        .remove(1);
    assert_r(&[top.row as f64, top.leverage, top.change.unwrap()], "influence", 1e-9);
}

#[test]
fn the_top_rows_are_those_of_leaving_out_each_in_turn() {
    for (formula, options) in cases() {
        let step = if options.roles.cluster.is_some() { 20 } else { 180 };
        let estimates = |rows: &[usize]| each(&without(rows, formula, &options), |e| e.estimate);
        let refits: Vec<Vec<f64>> = (1..=step)
            .map(|first| estimates(&(first..=180).step_by(step).collect::<Vec<_>>()))
            .collect();
        let found = confint::influence(read("study.csv"), formula, &options, 3, false).unwrap();
        for (j, (top, whole)) in found.rows.chunks(3).zip(estimates(&[])).enumerate() {
            let mut changes: Vec<(usize, f64)> =
                (1..).zip(refits.iter().map(|refit| refit[j] - whole)).collect();
            changes.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
            for (row, (number, change)) in top.iter().zip(changes) {
                assert_close(
                    &[row.row as f64, row.change.unwrap()],
                    &[number as f64, change],
                    1e-7,
                    formula,
                );
            }
        }
    }
}

#[test]
fn each_set_overturns_its_conclusion_in_a_fresh_fit() {
    let is_significant = |entry: &Entry| entry.p_value.unwrap() < 0.05;
    let mut confirmed = [0, 0];
    for (formula, options) in cases() {
        let found = confint::influence(read("study.csv"), formula, &options, 0, false).unwrap();
        for (j, term) in found.terms.iter().enumerate() {
            let refit = |rows: &[usize]| without(rows, formula, &options).coefficients.remove(j);
            if let Some(count) = term.rows_to_flip_sign {
                let keeps_sign =
                    |rows| refit(rows).estimate.unwrap() * term.estimate.unwrap() > 0.0;
                assert!(
                    count == term.sign_rows.len() && count <= 18 && !keeps_sign(&term.sign_rows),
                    "{formula} {j}"
                );
                assert!(keeps_sign(
                    &term.sign_rows[..count - if options.roles.cluster.is_some() { 9 } else { 1 }]
                ));
                confirmed[0] += 1;
            }
            if term.rows_to_flip_significance.is_some() {
                assert_ne!(
                    Some(is_significant(&refit(&term.significance_rows))),
                    term.significant,
                    "{formula} {j}"
                );
                confirmed[1] += 1;
            }
        }
    }
    assert!(confirmed.iter().all(|&count| count >= 8), "{confirmed:?}");
}
