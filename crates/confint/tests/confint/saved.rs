use confint::{ModelKind, PredictOptions, Report, SavedModel};

use super::*;

#[test]
fn a_file_predicts_bit_for_bit_as_the_model_in_memory() {
    let poisson = Options { model: Some(ModelKind::Poisson), ..Options::default() };
    let cases = [
        ("y ~ ns(x, 3) + poly(z, 2) * g", Options { standardize: true, ..Options::default() }),
        ("won ~ z + I(g == 'b' & x > 2)", Options::default()),
        ("won ~ z", Options { firth: true, ..Options::default() }),
        ("visits ~ z + offset(log(x))", poisson),
        ("y ~ x", Options { quantiles: vec![0.2, 0.5], ordered: true, ..Options::default() }),
    ];
    for (formula, options) in cases {
        let (_, model) = confint::fit_and_save(read("study.csv"), formula, &options).unwrap();
        let reopened = SavedModel::from_json(&model.to_json()).unwrap();
        let predict = |model: &SavedModel| {
            model.predict(read("new.csv"), &PredictOptions::default()).unwrap()
        };
        assert!(reopened == model && predict(&reopened) == predict(&model), "{formula}");
    }
}

/// These files are never made again: they stand for those that users have.
#[test]
fn version_1_files_open_and_predict_as_when_they_were_written() {
    for kind in ["linear", "logistic", "poisson", "quantile"] {
        let model = SavedModel::open(reference(&format!("version-1/{kind}.json"))).unwrap();
        let now = text(&model.predict(read("new.csv"), &PredictOptions::default()).unwrap().csv());
        let then = read(&format!("version-1/{kind}.csv"));
        assert_eq!(now.names(), then.names());
        for name in then.names() {
            let present = |table: &Table| {
                table.numbers(name).unwrap().into_iter().filter(|v| !v.is_nan()).collect::<Vec<_>>()
            };
            assert_close(&present(&now), &present(&then), 1e-12, name);
        }
    }
}

#[test]
fn damaged_files_are_refused_and_reformatted_ones_are_not() {
    let file = std::fs::read_to_string(reference("version-1/linear.json")).unwrap();
    assert_refused(SavedModel::from_json(&file[..file.len() / 2]), &["truncated"]);
    assert_refused(
        SavedModel::from_json(&file.replace("\"values\":[", "\"values\":[1,")),
        &["edited"],
    );
    assert_refused(
        SavedModel::from_json(&file.replace("\"version\":1", "\"version\":2")),
        &["newer", "upgrade"],
    );
    assert_refused(SavedModel::from_json("[1]"), &["not a saved model"]);
    let pretty = format!("{:#}", serde_json::from_str::<serde_json::Value>(&file).unwrap());
    assert_eq!(SavedModel::from_json(&pretty).unwrap(), SavedModel::from_json(&file).unwrap());
}
