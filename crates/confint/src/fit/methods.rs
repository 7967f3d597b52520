//! Each interval method, for each kind of fit.

use std::sync::Arc;

use ci_inference::{
    Bootstrap, Hessian, Interval, Level, Profile, Replicates, Sandwich, Stored, Target, Units, Wald,
};
use ci_models::{Fit, QuantileFit, Solution};

use crate::{Method, Options, Progress, Result};

pub(super) enum Fitted {
    Smooth(Box<Fit>),
    Quantile(Box<QuantileFit>),
}

pub(super) enum Inference<'a> {
    Bootstrap(Replicates<'a>),
    Wald(Wald<'a>),
    Profile(Profile<'a>),
    None(&'a Solution),
}

impl Fitted {
    pub fn solution(&self) -> &Solution {
        match self {
            Self::Smooth(fit) => fit.solution(),
            Self::Quantile(fit) => fit.solution(),
        }
    }

    pub fn objective(&self) -> super::Objective {
        let (quantile, objective) = match self {
            Self::Smooth(fit) => (None, fit.objective()),
            Self::Quantile(fit) => (Some(fit.quantile().tau()), fit.objective()),
        };
        super::Objective { quantile, objective }
    }

    /// `fits` is how many fits there are in all, for the progress report.
    pub fn infer(
        &self,
        method: Method,
        units: &Units,
        options: &Options,
        fits: usize,
    ) -> Result<Inference<'_>> {
        let sandwich = || Sandwich::new(units.clone()).correction(options.cov.unwrap_or_default());
        let bootstrap = || bootstrap(units, options, fits);
        Ok(match (method, self) {
            (Method::Bootstrap, Self::Smooth(fit)) => {
                Inference::Bootstrap(bootstrap().run(&**fit)?)
            }
            (Method::Bootstrap, Self::Quantile(fit)) => {
                Inference::Bootstrap(bootstrap().run(&**fit)?)
            }
            (Method::Sandwich, Self::Smooth(fit)) => Inference::Wald(sandwich().of(fit)?),
            (Method::Sandwich, Self::Quantile(fit)) => {
                Inference::Wald(sandwich().of_quantile(fit)?)
            }
            (Method::Hessian, Self::Smooth(fit)) => Inference::Wald(Hessian::of(fit)),
            (Method::Profile, Self::Smooth(fit)) => Inference::Profile(Profile::of(fit)),
            (Method::None, _) => Inference::None(self.solution()),
            (Method::Hessian | Method::Profile, Self::Quantile(_)) => {
                unreachable!("refused as unsuited")
            }
        })
    }
}

fn bootstrap(units: &Units, options: &Options, fits: usize) -> Bootstrap {
    let replicates = options.replicates();
    let mut bootstrap = Bootstrap::new(options.resample.unwrap_or_default(), replicates)
        .seed(options.seed)
        .units(units.clone());
    if let Some(kind) = options.interval {
        bootstrap = bootstrap.interval(kind);
    }
    if let Some(Progress(report)) = options.progress.clone() {
        bootstrap = bootstrap.on_progress(Arc::new(move |done| report(done, fits * replicates)));
    }
    bootstrap
}

impl Inference<'_> {
    pub fn intervals(&self, targets: &[&dyn Target], level: Level) -> Result<Vec<Interval>> {
        Ok(match self {
            Self::Bootstrap(replicates) => replicates.intervals_for(targets, level)?,
            Self::Wald(wald) => wald.intervals_for(targets, level),
            Self::Profile(profile) => profile.intervals_for(targets, level)?,
            Self::None(solution) => {
                targets.iter().map(|target| Interval::bare(target.estimate(solution))).collect()
            }
        })
    }

    pub fn stored(&self) -> Option<Stored> {
        match self {
            Self::Bootstrap(replicates) => replicates.stored(),
            Self::Wald(wald) => wald.stored(),
            Self::Profile(_) | Self::None(_) => None,
        }
    }
}
