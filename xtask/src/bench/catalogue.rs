//! The features that are timed, and the peer for each.

use confint::{Band, Correction, IntervalKind, Method, ModelKind, Options, Roles, Scheme};

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Fit,
    Report,
    Save,
    /// As many new rows as the model was fitted to.
    Predict(Band),
    Check,
    Calibrate,
    Influence,
}

#[derive(Clone)]
pub struct Feature {
    pub name: String,
    pub verb: Verb,
    pub response: &'static str,
    pub options: Options,
    /// The peers' task, if any of them does this work.
    pub peer: Option<&'static str>,
    /// Whether the peer would take minutes on a million rows.
    pub peer_is_slow: bool,
}

impl Feature {
    fn of(model: &str, response: &'static str, options: Options) -> Self {
        let name = model.into();
        Self { name, verb: Verb::Fit, response, options, peer: None, peer_is_slow: false }
    }

    fn with(&self, what: &str, change: impl FnOnce(&mut Options)) -> Self {
        let mut feature = Self { name: format!("{}, {what}", self.name), ..self.clone() };
        change(&mut feature.options);
        feature
    }

    fn by(&self, method: Method) -> Self {
        self.with(&method.to_string(), |options| options.methods = vec![method])
    }

    fn then(&self, what: &str, verb: Verb) -> Self {
        Self { verb, peer: None, ..self.with(what, |_| {}) }
    }

    fn beside(self, task: &'static str) -> Self {
        Self { peer: Some(task), ..self }
    }

    fn beside_slow(self, task: &'static str) -> Self {
        Self { peer_is_slow: true, ..self.beside(task) }
    }

    fn clustered(&self) -> Self {
        self.with("clusters", |options| options.roles.cluster = Some("site".into()))
    }

    fn in_blocks(&self) -> Self {
        self.with("blocks", |options| options.ordered = true)
    }
}

pub fn features() -> Vec<Feature> {
    use Method::*;
    let of_model = |model| Options { model: Some(model), ..Options::default() };
    let linear = Feature::of("linear", "y", Options::default());
    let logistic = Feature::of("logistic", "won", Options::default());
    let poisson = Feature::of("Poisson", "visits", of_model(ModelKind::Poisson));
    let median = Feature::of("median", "y", Options { quantiles: vec![0.5], ..Options::default() });
    let hc0 = |options: &mut Options| options.cov = Some(Correction::Hc0);
    let weights = Roles { weights: Some("w".into()), ..Roles::default() };
    let counts = Roles { counts: Some("copies".into()), ..Roles::default() };

    let mut features = vec![
        linear.by(Hessian).beside("linear_fit"),
        linear.by(Hessian).with("weights", |o| o.roles = weights).beside("linear_weighted"),
        linear.by(Sandwich).beside("linear_hc3"),
        linear
            .by(Sandwich)
            .clustered()
            .with("HC1", |o| o.cov = Some(Correction::Hc1))
            .beside("linear_cluster"),
        linear
            .by(Sandwich)
            .with("Newey-West", |o| (o.ordered, o.lags) = (true, Some(10)))
            .beside("linear_newey_west"),
        logistic.by(Hessian).beside("logistic_fit"),
        logistic
            .by(Hessian)
            .with("counts", |o| o.roles = counts.clone())
            .beside("logistic_counted"),
        logistic.by(Hessian).with("marginal", |o| o.marginal = true).beside("logistic_marginal"),
        logistic.by(Sandwich).with("HC0", hc0).beside("logistic_hc0"),
        logistic.by(Profile).beside_slow("profile"),
        logistic.with("Firth", |o| o.firth = true).beside_slow("firth"),
        poisson.by(Hessian).beside("poisson_fit"),
        poisson.by(Sandwich).with("HC0", hc0).beside("poisson_hc0"),
        poisson.by(Profile).beside_slow("profile_poisson"),
        median.by(Sandwich).beside("quantile_sandwich"),
    ];

    // A peer's refits cost the same whatever their weights are, so one timing serves each model.
    let linear_bootstrap = linear.by(Bootstrap).beside("linear_bootstrap");
    let logistic_bootstrap = logistic.by(Bootstrap).beside("logistic_bootstrap");
    let median_bootstrap = median.by(Bootstrap).beside("quantile_bootstrap");
    let interval = |name, kind| linear_bootstrap.with(name, |o| o.interval = Some(kind));
    let resampled = |name, scheme| linear_bootstrap.with(name, |o| o.resample = Some(scheme));
    features.extend([
        linear_bootstrap.clone(),
        interval("percentile", IntervalKind::Percentile),
        interval("basic", IntervalKind::Basic),
        interval("normal", IntervalKind::Normal),
        interval("BCa", IntervalKind::Bca),
        interval("studentized", IntervalKind::Studentized).beside("linear_studentized"),
        resampled("exponential", Scheme::Exponential),
        resampled("multinomial", Scheme::Multinomial),
        linear_bootstrap.clustered(),
        linear_bootstrap.in_blocks(),
        logistic_bootstrap.clone(),
        logistic_bootstrap.with("counts", |o| o.roles = counts).beside("logistic_bootstrap"),
        poisson.by(Bootstrap).beside("poisson_bootstrap"),
        median_bootstrap.clone(),
        median_bootstrap.clustered(),
        median_bootstrap.in_blocks(),
        linear_bootstrap.then("report", Verb::Report),
        linear.by(Hessian).then("save", Verb::Save),
        linear.by(Hessian).then("predict", Verb::Predict(Band::Normal)).beside("predict"),
        linear_bootstrap.then("predict", Verb::Predict(Band::default())),
        linear.then("check", Verb::Check),
        linear.then("influence", Verb::Influence),
        Feature { name: "calibrate".into(), verb: Verb::Calibrate, ..linear }.beside("calibrate"),
    ]);
    features
}
