//! Coefficients with intervals.

mod analysis;
mod contrast;
mod figures;
mod methods;
mod notes;
mod report;

use ci_data::{Change, Rows, Table};
use ci_inference::{
    AverageEffect, Coefficient, Estimate, Interval, Model, Quantile, Scenario, Status, Target,
    difference_test,
};
use ci_linalg::Columns;
use rayon::prelude::*;

pub use self::analysis::{Analysis, Draws, Entry, Objective, QuantileTest, ReplicateCounts};
use self::contrast::Contrast;
use self::methods::{Fitted, Inference};
use crate::problem::Problem;
use crate::saved::SavedMethod;
use crate::{Error, Method, ModelKind, Options, Result, SavedModel, suitability};

/// Fits `formula` to `data`, and gives each coefficient an interval by each method.
pub fn fit(data: impl Into<Table>, formula: &str, options: &Options) -> Result<Analysis> {
    let table = data.into();
    // From inside the thread pool, each short parallel pass is spared a sleep and a wake-up.
    if ci_linalg::task_rows(table.height()) < table.height()
        && rayon::current_thread_index().is_none()
    {
        return rayon::scope(|_| fit(table, formula, options));
    }
    let mut problem = Problem::new(table, formula, options)?;
    let x = if options.marginal { problem.matrix()? } else { problem.take_matrix()? };
    let (plan, fits) = (Plan::new(&problem, options)?, fit_all(&problem, x, options)?);
    plan.analyse(&plan.infer(&fits)?)
}

/// As [`fit`], and also makes a model for new rows, whose bands take some thirty more fits.
pub fn fit_and_save(
    data: impl Into<Table>,
    formula: &str,
    options: &Options,
) -> Result<(Analysis, SavedModel)> {
    let mut problem = Problem::new(data.into(), formula, options)?;
    let plan = Plan::new(&problem, options)?;
    let fits = fit_all(&problem, problem.matrix()?, options)?;
    let inferred = plan.infer(&fits)?;
    let analysis = plan.analyse(&inferred)?;

    let quantiles: Vec<f64> = analysis.fits.iter().filter_map(|fit| fit.quantile).collect();
    let (central, inferences) = &inferred[crate::saved::most_central(&quantiles)];
    let saved = |(&method, inference): (&Method, &Inference)| {
        let is_own = |entry: &&Entry| {
            entry.method == method && entry.quantile == central.objective().quantile
        };
        let entries =
            analysis.coefficients.iter().filter(is_own).take(central.solution().values().len());
        let is_withheld = |entry: &Entry| matches!(entry.status, Status::TooFewRows | Status::Tied);
        let withheld =
            entries.enumerate().filter(|(_, entry)| is_withheld(entry)).map(|(j, _)| j).collect();
        SavedMethod { method, stored: inference.stored(), withheld }
    };
    let mut methods: Vec<SavedMethod> = plan.methods.iter().zip(inferences).map(saved).collect();
    if options.methods.is_empty() && plan.methods == [Method::Profile] {
        // The profile cannot be saved, and a model fitted with the defaults should predict.
        methods.insert(
            0,
            saved((&Method::Hessian, &central.infer(Method::Hessian, &problem.units, options, 1)?)),
        );
    }
    let solutions = fits.iter().map(|fit| fit.solution().clone()).collect();
    drop(inferred);
    drop(fits);
    let model = SavedModel::new(&mut problem, options, quantiles, solutions, methods)?;
    Ok((analysis, model))
}

fn fit_all(problem: &Problem, x: Columns, options: &Options) -> Result<Vec<Fitted>> {
    let data = problem.outcomes.dataset(x)?;
    if problem.summary.model != ModelKind::Quantile {
        return Ok(vec![Fitted::Smooth(problem.fit_smooth(&data)?.into())]);
    }
    let at = |tau| Ok(Fitted::Quantile(Quantile::new(tau)?.fit_to(&data)?.into()));
    suitability::quantiles(options).into_par_iter().map(at).collect()
}

/// A fit, with each method ready to give intervals.
type Inferred<'a> = (&'a Fitted, Vec<Inference<'a>>);

/// What is wanted of the fits.
struct Plan<'a> {
    problem: &'a Problem,
    options: &'a Options,
    methods: Vec<Method>,
    /// The terms, then the contrasts.
    names: Vec<String>,
    contrasts: Vec<Contrast>,
}

impl<'a> Plan<'a> {
    fn new(problem: &'a Problem, options: &'a Options) -> Result<Self> {
        let methods = suitability::choose_methods(options, problem.summary.model, problem.is_log)?;
        let (terms, mut contrasts) = (problem.blueprint.names(), Vec::new());
        let mut names = terms.clone();
        for text in &options.contrasts {
            let contrast = Contrast::new(text, &terms)?;
            suitability::check_contrast(options, text, contrast.is_linear())?;
            if !names.contains(text) {
                names.push(text.clone());
                contrasts.push(contrast);
            }
        }
        Ok(Self { problem, options, methods, names, contrasts })
    }

    fn infer<'f>(&self, fits: &'f [Fitted]) -> Result<Vec<Inferred<'f>>> {
        let of_fit = |fit: &'f Fitted| {
            self.contrasts.iter().try_for_each(|contrast| contrast.check(fit.solution()))?;
            let infer =
                |&method: &Method| fit.infer(method, &self.problem.units, self.options, fits.len());
            Ok((fit, self.methods.iter().map(infer).collect::<Result<_>>()?))
        };
        fits.iter().map(of_fit).collect()
    }

    fn analyse(&self, inferred: &[Inferred]) -> Result<Analysis> {
        let terms: Vec<Coefficient> =
            (0..self.names.len() - self.contrasts.len()).map(Coefficient).collect();
        let targets: Vec<&dyn Target> =
            terms.iter().map(|t| t as _).chain(self.contrasts.iter().map(|c| c as _)).collect();
        let exp = self.options.exp;
        let (mut coefficients, mut draws) = (Vec::new(), Vec::new());
        for one in inferred {
            coefficients.extend(self.entries(one, &self.names, &targets, |interval| {
                if exp { interval.exp() } else { interval }
            })?);
            for inference in &one.1 {
                let Inference::Bootstrap(replicates) = inference else { continue };
                let quantile = one.0.objective().quantile;
                let of = |(term, target): (&String, &&dyn Target)| Draws {
                    term: term.clone(),
                    quantile,
                    values: replicates.draws(*target),
                };
                draws.extend(self.names.iter().zip(&targets).map(of));
            }
        }
        let quantile_tests = self.quantile_tests(inferred, &targets, &coefficients, &draws);
        for value in draws.iter_mut().flat_map(|draws| &mut draws.values).filter(|_| exp) {
            *value = value.limit().map_or(*value, |value| Estimate::from(value.exp()));
        }
        let mut analysis = Analysis {
            summary: self.problem.summary.clone(),
            exponentiated: exp,
            fits: inferred.iter().map(|(fit, _)| fit.objective()).collect(),
            coefficients,
            marginal_effects: if self.options.marginal {
                self.marginal_effects(inferred)?
            } else {
                Vec::new()
            },
            quantile_tests,
            notes: self.problem.notes.clone(),
            draws,
        };
        analysis.notes.extend(notes::notes(&analysis, &self.methods, self.options));
        Ok(analysis)
    }

    /// An entry for each target and method, with its interval passed through `shown`.
    fn entries(
        &self,
        (fit, inferences): &Inferred,
        names: &[String],
        targets: &[&dyn Target],
        shown: impl Fn(Interval) -> Interval,
    ) -> Result<Vec<Entry>> {
        let intervals =
            inferences.iter().map(|inference| inference.intervals(targets, self.options.level));
        let (intervals, quantile) =
            (intervals.collect::<Result<Vec<_>>>()?, fit.objective().quantile);
        let cells = (0..targets.len()).flat_map(|t| (0..self.methods.len()).map(move |m| (t, m)));
        Ok(cells
            .map(|(t, m)| Entry::new(&names[t], quantile, self.methods[m], shown(intervals[m][t])))
            .collect())
    }

    fn marginal_effects(&self, inferred: &[Inferred]) -> Result<Vec<Entry>> {
        let Problem { blueprint, sample, outcomes, scaling, .. } = self.problem;
        let copies: Vec<f64> = (0..outcomes.y.len()).map(|i| outcomes.copies(i)).collect();
        let weight =
            |i: usize| copies[i] * outcomes.weights.as_ref().map_or(1.0, |weights| weights[i]);
        let total: f64 = (0..copies.len()).map(weight).sum();
        let scenario = |rows: &Rows| {
            let offset = blueprint.offset(rows)?.unwrap_or_else(|| vec![0.0; rows.len()]);
            Ok::<_, Error>(Scenario {
                x: blueprint.matrix(rows)?,
                offset: offset.iter().map(|o| o / scaling.deviation).collect(),
            })
        };
        let mut entries = Vec::new();
        blueprint.for_each_change(
            &sample.rows,
            &copies,
            self.options.standardize,
            |change: Change| {
                let shares = change
                    .sizes
                    .iter()
                    .enumerate()
                    .map(|(i, size)| weight(i) / (total * size))
                    .collect();
                let loss = Some(self.problem.summary.model.loss());
                let effect = AverageEffect::new(
                    loss,
                    scenario(&change.before)?,
                    scenario(&change.after)?,
                    shares,
                )
                .derivative(change.is_step);
                for one in inferred {
                    let open = effect.open_in(one.0.solution());
                    let names = std::slice::from_ref(&change.name);
                    entries.extend(self.entries(one, names, &[&effect], |interval| {
                        open.map_or(interval, Interval::bare)
                    })?);
                }
                Ok::<_, Error>(())
            },
        )?;
        entries.sort_by(|a, b| a.quantile.unwrap_or(0.0).total_cmp(&b.quantile.unwrap_or(0.0)));
        Ok(entries)
    }

    fn quantile_tests(
        &self,
        inferred: &[Inferred],
        targets: &[&dyn Target],
        entries: &[Entry],
        draws: &[Draws],
    ) -> Vec<QuantileTest> {
        if inferred.len() < 2 || draws.is_empty() {
            return Vec::new();
        }
        let entries: Vec<&Entry> =
            entries.iter().filter(|entry| entry.method == Method::Bootstrap).collect();
        let test = |t: usize| {
            let usable = |(q, (fit, _)): (usize, &Inferred)| {
                let place = q * targets.len() + t;
                let estimate = targets[t]
                    .estimate(fit.solution())
                    .finite()
                    .filter(|_| entries[place].status == Status::Ok)?;
                Some((entries[place].quantile?, (estimate, draws[place].values.clone())))
            };
            let (quantiles, fits): (Vec<f64>, Vec<_>) =
                inferred.iter().enumerate().filter_map(usable).unzip();
            QuantileTest { term: self.names[t].clone(), quantiles, p_value: difference_test(&fits) }
        };
        // The intercept differs by the very meaning of a quantile.
        (0..targets.len())
            .into_par_iter()
            .filter(|&t| self.names[t] != "(Intercept)")
            .map(test)
            .collect()
    }
}
