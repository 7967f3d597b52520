//! The library against R's values (see `reference/make.R`), closed forms and invariances.

mod hard;
mod influence;
mod invariance;
mod methods;
mod predictions;
mod reports;
mod saved;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use confint::{Analysis, Entry, Method, Options, ReadOptions, Roles, Table};

fn reference(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/reference").join(name)
}

fn read(name: &str) -> Table {
    Table::read(reference(name), &ReadOptions::default()).unwrap()
}

fn text(csv: &str) -> Table {
    Table::from_bytes(csv, &ReadOptions::default()).unwrap()
}

/// The lines of the study, header first.
fn study_lines() -> Vec<String> {
    std::fs::read_to_string(reference("study.csv")).unwrap().lines().map(Into::into).collect()
}

fn expected(name: &str) -> &'static [f64] {
    static ALL: LazyLock<HashMap<String, Vec<f64>>> =
        LazyLock::new(|| serde_json::from_str(include_str!("../reference/expected.json")).unwrap());
    &ALL[name]
}

fn by(method: Method) -> Options {
    Options { methods: vec![method], ..Options::default() }
}

fn roles(set: impl FnOnce(&mut Roles)) -> Roles {
    let mut roles = Roles::default();
    set(&mut roles);
    roles
}

fn study(formula: &str, options: &Options) -> Analysis {
    confint::fit(read("study.csv"), formula, options).unwrap()
}

fn each(analysis: &Analysis, field: fn(&Entry) -> Option<f64>) -> Vec<f64> {
    analysis.coefficients.iter().map(|entry| field(entry).unwrap()).collect()
}

fn bounds(analysis: &Analysis) -> Vec<f64> {
    analysis
        .coefficients
        .iter()
        .flat_map(|entry| [entry.lower.unwrap(), entry.upper.unwrap()])
        .collect()
}

#[track_caller]
fn assert_close(found: &[f64], wanted: &[f64], relative: f64, what: &str) {
    let is_close = found.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= relative * b.abs());
    assert!(is_close && found.len() == wanted.len(), "{what}: {found:?} is not {wanted:?}");
}

#[track_caller]
fn assert_r(found: &[f64], name: &str, relative: f64) {
    assert_close(found, expected(name), relative, name);
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: confint::Result<T>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message} lacks one of {words:?}");
}
