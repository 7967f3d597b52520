//! The quantile fits, week by week.

use anyhow::Result;
use ci_report::{Colour, Figure, Mark, Panel, count};
use confint::Analysis;
use confint::data::Scaling;

use super::Marketing;
use crate::exhibit::{Exhibit, names};

/// Sales closer than this are equal.
const ROUNDING: f64 = 1e-6;

pub struct Weeks<'a> {
    marketing: &'a Marketing,
    /// Fitted sales at each of the five quantiles.
    fitted: Vec<Vec<f64>>,
}

impl<'a> Weeks<'a> {
    pub(super) fn new(marketing: &'a Marketing, quantiles: &Analysis) -> Result<Self> {
        let scaling = Scaling::of(&marketing.sales, &vec![1.0; marketing.sales.len()]);
        let mut fitted = marketing.fitted(quantiles, true)?;
        fitted.iter_mut().flatten().for_each(|value| *value = scaling.undo(*value));
        Ok(Self { marketing, fitted })
    }

    fn those(&self, applies: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.marketing.sales.len()).filter(|&i| applies(i)).collect()
    }

    fn miss(&self, i: usize) -> f64 {
        (self.fitted[0][i] - self.marketing.sales[i])
            .max(self.marketing.sales[i] - self.fitted[4][i])
    }

    pub fn outside(&self) -> Vec<usize> {
        self.those(|i| self.miss(i) > ROUNDING)
    }

    pub fn on_the_edge(&self) -> Vec<usize> {
        self.those(|i| self.miss(i).abs() <= ROUNDING)
    }

    pub fn add(&self, exhibit: Exhibit) -> Exhibit {
        let (sales, numbers) = (&self.marketing.sales, self.marketing.sample.rows.numbers());
        let (all, outside, edge) = (self.those(|_| true), self.outside(), self.on_the_edge());
        let crossed =
            self.those(|i| self.fitted.windows(2).any(|pair| pair[0][i] > pair[1][i] + ROUNDING));
        let points = |weeks: &[usize], values: &[f64]| {
            weeks.iter().map(|&i| (numbers[i] as f64, values[i])).collect::<Vec<_>>()
        };
        let band = |low: usize, high: usize| {
            Mark::band(
                all.iter().map(|&i| (numbers[i] as f64, self.fitted[low][i], self.fitted[high][i])),
            )
        };
        let panel = Panel::new("", "week", "sales")
            .with(band(0, 4).named("5-95% band"))
            .with(band(1, 3).colour(Colour::series(2)).named("15-85% band"))
            .with(Mark::line(points(&all, &self.fitted[2])).dotted().named("median"))
            .with(Mark::points(points(&all, sales)).colour(Colour::BLACK).named("actual sales"))
            .with(Mark::points(points(&edge, sales)).colour(Colour::series(4)).named("on the edge"))
            .with(Mark::points(points(&outside, sales)).colour(Colour::series(1)).named("outside"));
        let weeks = |weeks: &[usize]| names(weeks.iter().map(|&i| numbers[i].to_string()));
        exhibit.figure("marketing-weeks", Figure::new("Weekly sales and their fitted quantiles", vec![panel])).finding(format!(
            "Of {}, the fitted 5-95% band leaves {} outside (week {}) and has {} on its edge. Quantiles cross in {}: {}.",
            count(sales.len(), "week"),
            outside.len(),
            weeks(&outside),
            edge.len(),
            count(crossed.len(), "week"),
            weeks(&crossed),
        ))
    }
}
