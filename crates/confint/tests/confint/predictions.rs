use confint::polars::df;
use confint::{
    Band, CalibrateOptions, HoldOut, Level, ModelKind, PredictOptions, Predicted, Prediction,
};

use super::*;

fn predict(
    formula: &str,
    options: &Options,
    new: Table,
    wanted: &PredictOptions,
) -> confint::Result<Vec<Prediction>> {
    Ok(confint::fit_and_save(read("study.csv"), formula, options)?
        .1
        .predict(new, wanted)?
        .predictions
        .to_vec())
}

fn means(rows: &[Prediction]) -> Vec<f64> {
    rows.iter()
        .flat_map(|row| [row.prediction, row.mean_lower, row.mean_upper].map(Option::unwrap))
        .collect()
}

fn band(band: Band) -> PredictOptions {
    PredictOptions { band: Some(band), ..PredictOptions::default() }
}

#[test]
fn normal_theory_matches_r_in_the_original_units() {
    for standardize in [false, true] {
        let options = Options { standardize, ..by(Method::Hessian) };
        let rows = predict(
            "y ~ ns(x, 3) + poly(z, 2) + g",
            &options,
            read("new.csv"),
            &band(Band::Normal),
        )
        .unwrap();
        assert_r(&means(&rows), "predict mean", 1e-9);
        assert_r(
            &rows
                .iter()
                .flat_map(|row| [row.lower.unwrap(), row.upper.unwrap()])
                .collect::<Vec<_>>(),
            "predict band",
            1e-9,
        );
        assert_eq!(
            rows.iter().map(|row| row.extrapolated.unwrap()).collect::<Vec<_>>(),
            [false, false, true]
        );
        let rows =
            predict("won ~ x + z", &options, read("new.csv"), &PredictOptions::default()).unwrap();
        assert_r(&means(&rows), "predict probability", 1e-8);
        assert!(rows[0].lower.is_none());
    }
}

#[test]
fn saved_replicates_bound_a_row_as_they_bound_its_contrast() {
    let options = Options {
        interval: Some(confint::IntervalKind::Percentile),
        contrasts: vec!["(Intercept) + 0.5 * x - z".into()],
        ..by(Method::Bootstrap)
    };
    let rows = predict("y ~ x + z", &options, read("new.csv"), &PredictOptions::default()).unwrap();
    assert_close(&means(&rows)[1..3], &bounds(&study("y ~ x + z", &options))[6..], 1e-12, "bounds");
}

#[test]
fn quantiles_never_cross_and_counts_are_whole() {
    let options = Options { quantiles: vec![0.1, 0.5, 0.9], ..Options::default() };
    let far = &predict("y ~ x", &options, text("x\n-50\n"), &band(Band::Quantile)).unwrap()[0];
    assert!(
        far.quantiles.is_sorted() && far.lower < far.upper && far.prediction == far.quantiles[1]
    );

    let options = Options { model: Some(ModelKind::Poisson), ..Options::default() };
    let rows = predict(
        "visits ~ z + offset(log(x))",
        &options,
        read("new.csv"),
        &PredictOptions::default(),
    )
    .unwrap();
    assert!(rows.iter().all(|row| row.lower >= Some(0.0)
        && row.upper.unwrap().fract() == 0.0
        && row.prediction < row.upper));
}

#[test]
fn what_cannot_be_predicted_is_null_or_refused() {
    let (plain, wanted) = (Options::default(), PredictOptions::default());
    let rows = predict("y ~ x + g", &plain, text("x,g\nNA,a\n1,b\n"), &wanted).unwrap();
    assert!(rows[0].prediction.is_none() && rows[1].upper.is_some() && rows[1].row == 2);
    assert!(predict("y ~ x + g", &plain, text("x,g\n"), &wanted).unwrap().is_empty());
    assert_refused(
        predict("y ~ x + g", &plain, text("x,g\n1,a\n1,q\n"), &wanted),
        &["`g`", "\"q\"", "row 2"],
    );
    assert_refused(
        predict("y ~ x", &by(Method::Profile), read("new.csv"), &wanted),
        &["training rows"],
    );
    let other_level = PredictOptions { level: Level::new(0.8).unwrap(), ..band(Band::Quantile) };
    assert_refused(predict("y ~ x", &plain, read("new.csv"), &other_level), &["0.95"]);
    let demanding = PredictOptions { level: Level::new(0.995).unwrap(), ..wanted };
    assert_eq!(
        predict("y ~ x", &plain, read("new.csv"), &demanding).unwrap()[0].upper,
        Some(f64::INFINITY)
    );
}

#[test]
fn leaving_one_out_matches_a_fit_without_that_row() {
    let (lines, formula) = (study_lines(), "y ~ ns(x, 2)");
    let check =
        confint::check(text(&lines[..=50].join("\n")), formula, &Options::default(), HoldOut::Each)
            .unwrap();
    let (_, model) =
        confint::fit_and_save(text(&lines[..50].join("\n")), formula, &by(Method::None)).unwrap();
    for record in &check.bands {
        let last = model
            .predict(text(&format!("{}\n{}", lines[0], lines[50])), &band(record.band))
            .unwrap()
            .predictions[0]
            .clone();
        assert_eq!(Some(record.held_out[49].bounds), last.lower.zip(last.upper));
        assert_eq!(
            record.coverage,
            record.held_out.iter().filter(|row| row.is_held()).count() as f64 / 50.0
        );
    }
}

#[test]
fn forward_bands_do_not_see_the_future() {
    let bands = |last: f64| {
        let (x, mut y) =
            (read("study.csv").numbers("x").unwrap(), read("study.csv").numbers("y").unwrap());
        y[171..].fill(last);
        let options = Options { ordered: true, ..Options::default() };
        let check =
            confint::check(df!("x" => x, "y" => y).unwrap(), "y ~ x", &options, HoldOut::Folds(10))
                .unwrap();
        check
            .bands
            .iter()
            .flat_map(|record| &record.held_out)
            .map(|row| (row.row, row.bounds))
            .collect::<Vec<_>>()
    };
    assert_eq!(bands(0.0), bands(1000.0));
    assert_eq!((bands(0.0)[0].0, bands(0.0).len()), (91, 4 * 90));
}

#[test]
fn a_logistic_check_counts_every_trial() {
    let options =
        Options { roles: roles(|r| r.trials = Some("tries".into())), ..Options::default() };
    let bins = confint::check(read("study.csv"), "hits ~ z", &options, HoldOut::Folds(5))
        .unwrap()
        .calibration;
    let total = |name| read("study.csv").numbers(name).unwrap().iter().sum::<f64>();
    let sums = [
        bins.iter().map(|b| b.rows as f64).sum(),
        bins.iter().map(|b| b.rows as f64 * b.observed).sum(),
    ];
    assert_close(&sums, &[total("tries"), total("hits")], 1e-12, "totals");
    assert!(bins.is_sorted_by(|a, b| a.predicted < b.predicted));
}

#[test]
fn calibration_takes_the_exact_rank_in_each_slice_and_group() {
    // Errors are 1 to 200 around 0, and ten times that around 5,000.
    let past: String = (1..=200).map(|e| format!("{e},0,a\n{},5000,b\n", 5000 - 10 * e)).collect();
    let bands = |by: Option<&str>| {
        let predicted = Predicted::Point("guess".into());
        let options = CalibrateOptions {
            actual: "y".into(),
            predicted,
            by: by.map(Into::into),
            level: Level::new(0.9).unwrap(),
            keep: Vec::new(),
        };
        let new = text("guess,g\n0,b\n5000,a\n,a\n0,c\n");
        let rows = confint::calibrate(text(&format!("y,guess,g\n{past}")), new, &options)
            .unwrap()
            .predictions;
        rows.iter().map(|row| row.upper).collect::<Vec<_>>()
    };
    assert_eq!(bands(None), [Some(181.0), Some(6810.0), None, Some(181.0)]);
    assert_eq!(bands(Some("g")), [Some(1810.0), Some(5181.0), None, Some(f64::INFINITY)]);
}

/// More rows than one stretch takes, with gaps at its ends and a stretch that is all gaps.
#[test]
fn many_rows_are_predicted_as_each_is_alone() {
    let options =
        Options { quantiles: vec![0.25, 0.5, 0.75], replicates: Some(39), ..Options::default() };
    let model = confint::fit_and_save(read("study.csv"), "y ~ x + g", &options).unwrap().1;
    let wanted = PredictOptions { keep: vec!["id".into()], ..band(Band::Normal) };
    let cells = |i: usize| match i {
        8191 | 8192 | 16_384..24_576 => "NA,a".into(),
        _ => format!("{},{}", (i % 7) as f64 * 9.5 - 19.0, ["a", "b"][i % 2]),
    };
    let file: String = (0..25_000).map(|i| format!("{i},{}\n", cells(i))).collect();
    let all = model.predict(text(&format!("id,x,g\n{file}")), &wanted).unwrap();
    for i in (0..14).chain(8185..8200).chain([16_383, 16_384, 24_575, 24_576, 24_999]) {
        let alone = model.predict(text(&format!("id,x,g\n{i},{}\n", cells(i))), &wanted).unwrap();
        let (found, alone) = (&all.predictions[i], &alone.predictions[0]);
        let numbers = |row: &Prediction| {
            let own = [row.prediction, row.mean_lower, row.mean_upper, row.lower, row.upper];
            own.iter().chain(&row.quantiles).flatten().copied().collect::<Vec<_>>()
        };
        assert_close(&numbers(found), &numbers(alone), 1e-12, "a row");
        assert_eq!(
            (found.row, &found.kept, found.extrapolated),
            (i + 1, &alone.kept, alone.extrapolated)
        );
    }
    let frame = confint::Report::frame(&all);
    assert_eq!(frame["upper"].null_count(), 8194);
    assert_eq!(frame["quantile_0.75"].f64().unwrap().get(9), all.predictions[9].quantiles[2]);
    assert!(all.notes.iter().any(|note| note.starts_with("8,194 rows: a value is missing")));
    assert_refused(
        model.predict(text(&format!("id,x,g\n{file}1,1,q\n")), &wanted),
        &["\"q\"", "row 25001"],
    );
}
