//! A stand-in for the marketing file, with its columns and quirks and none of its rows.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

const HEADER: &str = "NewVolSales,Base_Price,Radio ,InStore,NewspaperInserts,Discount,TV,Stout,Website_Campaign \r\n";

pub fn simulated() -> String {
    let (mut rng, mut text, mut noise) = (Pcg64::seed_from_u64(1), String::from(HEADER), 0.0);
    for week in 0..104 {
        let mut normal =
            |mean: f64, deviation: f64| mean + deviation * rng.sample::<f64, _>(StandardNormal);
        let age = f64::from(week) / 104.0;
        let (price, in_store) = (normal(15.3, 0.5), normal(18.0 + 30.0 * age, 9.0).max(5.0));
        let radio = if week % 13 == 5 { 0.0 } else { normal(280.0, 45.0).round() };
        let (discount, tv) = (normal(-0.01, 0.05).max(0.0), normal(140.0, 43.0).max(30.0));
        let stout = normal(2.1 + 0.9 * age, 0.17);
        noise = normal(0.3 * noise, 620.0);
        let insert = if week % 17 == 9 { "Insert" } else { "" };
        let (campaign, lift) = match week {
            28..32 => ("Facebook", 0.0),
            52..56 => ("Twitter", 0.0),
            80..86 => ("Website Campaign ", -1200.0),
            _ => ("", 0.0),
        };
        let sales = 52_000.0 - 2000.0 * price + 30.0 * in_store + 4000.0 * discount + 5.0 * tv
            - 1200.0 * stout
            + lift
            + noise;
        let radio = if week < 100 { radio } else { f64::NAN };
        text += &format!(
            "{sales:.0},{price:.4},{radio},{in_store:.3},{insert},{discount:.3},{tv:.2},{stout:.4},{campaign}\r\n"
        );
    }
    text
}
