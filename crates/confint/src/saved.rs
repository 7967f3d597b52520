//! Models for new rows, and their file format.

use std::path::Path;

use ci_data::{Blueprint, Scaling};
use ci_inference::Stored;
use ci_models::Solution;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::bands::Bands;
use crate::problem::Problem;
use crate::{Error, Method, ModelKind, Options, Result, write_files};

const FORMAT: &str = "confint-model";
const VERSION: u64 = 1;

/// All that is needed to [`predict`](Self::predict) with intervals, and none of the training rows.
///
/// It comes from [`fit_and_save`](crate::fit_and_save), and predicts bit for bit the same after a
/// trip through its file.
#[derive(Clone, Debug, PartialEq)]
pub struct SavedModel(pub(crate) Contents);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub kind: ModelKind,
    pub formula: String,
    pub response: String,
    pub event: Option<String>,
    pub scaling: Scaling,
    pub design: Blueprint,
    pub quantiles: Vec<f64>,
    /// One for each quantile, or just one.
    pub coefficients: Vec<Solution>,
    pub methods: Vec<SavedMethod>,
    pub bands: Option<Bands>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedMethod {
    pub method: Method,
    pub stored: Option<Stored>,
    /// The terms for which it could not keep its level.
    pub withheld: Vec<usize>,
}

/// The place of the quantile nearest the median, or 0 if there are none.
pub(crate) fn most_central(quantiles: &[f64]) -> usize {
    (0..quantiles.len())
        .min_by_key(|&k| ((quantiles[k] - 0.5).abs() * 1e12).round() as u64)
        .unwrap_or(0)
}

impl SavedModel {
    pub(crate) fn new(
        problem: &mut Problem,
        options: &Options,
        quantiles: Vec<f64>,
        coefficients: Vec<Solution>,
        methods: Vec<SavedMethod>,
    ) -> Result<Self> {
        let kind = problem.summary.model;
        let fit_bands = || {
            let (x, Problem { outcomes, units, .. }) = (problem.take_matrix()?, &*problem);
            Bands::fit(kind, x, outcomes, units, options.level, options.seed)
        };
        let bands = (kind != ModelKind::Logistic).then(fit_bands).transpose()?;
        Ok(Self(Contents {
            kind,
            formula: problem.summary.formula.clone(),
            response: problem.response.clone(),
            event: problem.summary.event.clone(),
            scaling: problem.scaling,
            design: problem.blueprint.clone(),
            quantiles,
            coefficients,
            methods,
            bands,
        }))
    }

    /// The columns that [`predict`](Self::predict) reads: its inputs, and the response if it is there.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.0.design.inputs().chain([self.0.response.as_str()])
    }

    /// The contents of its file.
    pub fn to_json(&self) -> String {
        let model = json!(self.0);
        format!(
            "{{\"format\":\"{FORMAT}\",\"version\":{VERSION},\"checksum\":\"{}\",\"model\":{model}}}\n",
            checksum(&model)
        )
    }

    /// Opens the contents of a file, refusing one that is cut short, edited or too new.
    pub fn from_json(text: &str) -> Result<Self> {
        let fault = |problem: String| {
            Error::ModelFile(format!("{problem}; make it again with `confint fit --save`"))
        };
        let mut file: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(
            |error| match error.is_eof() {
                true => fault("the file is truncated".into()),
                false => fault(format!("the file is not a saved model ({error})")),
            },
        )?;
        match file["version"].as_u64().filter(|_| file["format"] == FORMAT) {
            Some(VERSION) => {}
            Some(version) if version > VERSION => {
                return Err(Error::ModelFile(format!(
                    "it has format version {version}, newer than this release's {VERSION}; upgrade confint"
                )));
            }
            _ => {
                return Err(fault(
                    "the file is not a saved model, or has no known format version".into(),
                ));
            }
        }
        if file["checksum"] != checksum(&file["model"]) {
            return Err(fault(
                "the file was edited or damaged, since its checksum does not match".into(),
            ));
        }
        let contents = Contents::deserialize(file["model"].take())
            .map_err(|error| fault(error.to_string()))?;
        if contents.is_consistent() {
            Ok(Self(contents))
        } else {
            Err(fault("its parts do not fit together".into()))
        }
    }

    /// Writes its file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_files(&[(path.as_ref(), self.to_json())])
    }

    /// Opens its file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let unreadable = |error| Error::ModelFile(format!("{}: {error}", path.as_ref().display()));
        Self::from_json(&std::fs::read_to_string(&path).map_err(unreadable)?)
    }
}

impl Contents {
    fn is_consistent(&self) -> bool {
        if !self.design.is_consistent() {
            return false;
        }
        let terms = self.design.names().len();
        let fits = |saved: &SavedMethod| {
            saved.withheld.iter().all(|&j| j < terms)
                && saved.stored.as_ref().is_none_or(|stored| stored.is_consistent(terms))
        };
        self.coefficients.len() == self.quantiles.len().max(1)
            && self.coefficients.iter().all(|solution| solution.is_consistent(terms))
            && !self.methods.is_empty()
            && self.methods.iter().all(fits)
            && self
                .bands
                .as_ref()
                .is_none_or(|bands| bands.is_consistent(terms, self.design.has_offset()))
    }
}

/// A digest of the values, not of their spelling, so that reformatting the file does no harm.
fn checksum(model: &Value) -> String {
    fn add(hash: &mut Sha256, value: &Value) {
        match value {
            Value::Number(number) => {
                hash.update((number.as_f64().unwrap_or_default() + 0.0).to_le_bytes())
            }
            Value::String(text) => hash.update(text),
            Value::Array(items) => items.iter().for_each(|item| add(hash, item)),
            Value::Object(fields) => {
                for (key, field) in fields.iter().collect::<std::collections::BTreeMap<_, _>>() {
                    hash.update(key);
                    add(hash, field);
                }
            }
            Value::Bool(_) | Value::Null => hash.update(value.to_string()),
        }
        hash.update(";");
    }
    let mut hash = Sha256::new();
    add(&mut hash, model);
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
