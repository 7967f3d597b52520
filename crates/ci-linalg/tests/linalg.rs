//! Kernels against plain loops and closed forms.

use ci_linalg::faer::{Mat, mat};
use ci_linalg::vector::{
    Growth, dot, exact_residuals, exp_fraction, first, largest_positive, ln_1p_fraction, range,
};
use ci_linalg::{Cholesky, Columns, GROUP, NonFinite, Panel, Storage, Whitened, project_on_cone};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

fn random(rows: usize, columns: usize, seed: u64) -> Mat<f64> {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    Mat::from_fn(rows, columns, |_, j| if j == 0 { 1.0 } else { rng.random_range(-1.0..1.0) })
}

fn columns(x: &Mat<f64>) -> Columns {
    Columns::from_fn(x.nrows(), x.ncols(), |i, j| x[(i, j)])
}

#[test]
fn products_match_plain_loops_at_every_length() {
    for rows in (1..80).chain([255, 256, 257, 5000]) {
        let (x, v) = (random(rows, 5, rows as u64), [0.5, -1.0, 2.0, 0.25, 3.0]);
        let z = columns(&x);
        let product = z.times(&v);
        for i in 0..rows {
            assert!((product[i] - (0..5).map(|j| x[(i, j)] * v[j]).sum::<f64>()).abs() < 1e-14);
        }
        let plain: f64 = (0..rows).map(|i| x[(i, 3)] * product[i]).sum();
        assert!((z.transpose_times(&product)[3] - plain).abs() < 1e-11);
        let plain: f64 = (0..rows).map(|i| x[(i, 1)] * x[(i, 4)] * product[i]).sum();
        assert!((z.weighted_gram(&product)[(1, 4)] - plain).abs() < 1e-11);
        assert_eq!(first(&product, |v| v < -4.0), product.iter().position(|&v| v < -4.0));
        let extreme = |pick: fn(f64, f64) -> f64| product.iter().copied().reduce(pick).unwrap();
        assert_eq!(range(&product), (extreme(f64::min), extreme(f64::max)));
        let most = (0..rows).max_by(|&a, &b| product[a].total_cmp(&product[b]));
        assert_eq!(largest_positive(&product), most.filter(|&i| product[i] > 0.0));
    }
    assert!(matches!(largest_positive(&[0.0, 2.0, 1.0, 2.0]), Some(1 | 3)));
}

#[test]
fn exp_is_accurate_over_its_range() {
    for step in -70_000..=70_000 {
        let x = f64::from(step) * 0.009_999;
        let (numerator, denominator) = exp_fraction(x);
        assert!((numerator / denominator / x.exp() - 1.0).abs() < 2e-15, "{x}");
    }
}

#[test]
fn exact_residual_survives_cancellation() {
    let near_one = 1.0 + 2.0_f64.powi(-30);
    let residual = exact_residuals(
        &[1.0 + 2.0_f64.powi(-29); 70],
        [(near_one, &[near_one; 70][..])].into_iter(),
    );
    assert_eq!(residual, [-(2.0_f64.powi(-60)); 70]);
}

#[test]
fn whitening_drops_later_columns_in_any_units() {
    for (rows, scale) in [(9, 1.0), (50, 1e-170), (50, 1e170), (7000, 1e9)] {
        let base = random(rows, 4, 1);
        let x = Mat::from_fn(rows, 7, |i, j| match j {
            0 | 1 => base[(i, j)],
            2 => 7.0,
            3 => scale * base[(i, 2)],
            4 => 3.0 * base[(i, 1)] - base[(i, 2)] + 2.0,
            5 => 0.0,
            _ => 1.7e12 + 1e3 * base[(i, 3)],
        });
        let weights: Vec<f64> = (0..rows).map(|i| (i % 5) as f64).collect();
        let whitened = Whitened::new(x.as_ref(), &weights).unwrap();
        assert_eq!(whitened.aliased(), [false, false, true, false, true, true, false]);
        let in_place = Whitened::in_place(columns(&x), &weights).unwrap();
        assert_eq!(in_place.z().view(), whitened.z().view());
        let gram = whitened.z().weighted_gram(&weights) / weights.iter().sum::<f64>();
        assert!((gram - Mat::<f64>::identity(4, 4)).norm_max() < 1e-12);
        let back = &x * whitened.transform().view() - whitened.z().view();
        assert!(back.subcols(0, 3).norm_max() < 1e-12 && back.norm_max() < 1e-5);
    }
}

#[test]
fn ln_1p_is_accurate_from_0_to_1() {
    for x in (1..=10_000).map(|step| f64::from(step) / 1e4).flat_map(|x| [x, x.powi(40)]) {
        assert!((ln_1p_fraction((2.0 * x, 2.0)) / x.ln_1p() - 1.0).abs() < 1e-15, "{x}");
    }
}

#[test]
fn whitening_names_a_value_that_is_not_finite() {
    for bad in [f64::NAN, f64::INFINITY] {
        let mut x = random(300, 3, 2);
        x[(271, 2)] = bad;
        let error = Whitened::new(x.as_ref(), &[1.0; 300]).unwrap_err();
        assert_eq!(error, NonFinite { row: 271, column: 2 });
    }
}

#[test]
fn cholesky_solves_and_finds_the_null_space() {
    let gram = mat![[2.0, 1.0, 3.0], [1.0, 2.0, 3.0], [3.0, 3.0, 6.0]];
    let factor = Cholesky::revealing_rank(gram.as_ref());
    assert_eq!(factor.rank(), 2);
    assert!((dot(&factor.null_space()[0], &[1.0, 1.0, -1.0]).abs() - 3.0_f64.sqrt()).abs() < 1e-14);
    let back = columns(&gram).times(&factor.solve(&[1.0, 2.0, 3.0]));
    assert!(back.iter().zip([1.0, 2.0, 3.0]).all(|(a, b)| (a - b).abs() < 1e-14));
    let whole = Cholesky::with_rank(gram.submatrix(0, 0, 2, 2), 2);
    assert!((whole.log_determinant() - 3.0_f64.ln()).abs() < 1e-14);
}

#[test]
fn cone_projection_tells_inside_from_outside() {
    let rays = columns(&mat![[1.0, 0.0], [0.6, 0.8], [0.8, 0.6]]);
    assert!(project_on_cone(&rays, &[2.0, 1.0]).outward.is_none());
    let outward = project_on_cone(&rays, &[0.0, 1.0]).outward.unwrap();
    assert!((outward[0] + 0.8).abs() < 1e-14 && (outward[1] - 0.6).abs() < 1e-14);
}

#[test]
fn a_nan_anywhere_shows_in_the_range() {
    for place in 0..37 {
        let mut values = [f64::INFINITY, -f64::INFINITY, 1.0].repeat(13);
        assert_eq!(range(&values), (-f64::INFINITY, f64::INFINITY));
        values[place] = f64::NAN;
        assert!(range(&values).0.is_nan() && range(&values).1.is_nan());
    }
}

#[test]
fn growth_is_accurate_for_small_moves_and_large() {
    for reach in [1e-6, 0.44, 50.0] {
        let moves: Vec<f32> = (-500..=500).map(|step| step as f32 / 500.0 * reach).collect();
        let mut found = moves.clone();
        Growth::update(&mut found, &moves, &moves, |growth, _, _| growth.excess / growth.below);
        for (found, x) in found.into_iter().map(f64::from).zip(moves.into_iter().map(f64::from)) {
            let allowed = 4e-7 * x.abs().max(1.0) * x.exp_m1().abs();
            assert!((found - x.exp_m1()).abs() <= allowed, "{x}");
        }
    }
}

#[test]
fn panels_match_plain_loops_at_every_width() {
    for (rows, width) in [(1, 1), (33, 2), (512, 3), (700, 4), (100, 41)] {
        let x = random(rows, width, 3);
        let identity = Columns::from_fn(width, width, |i, j| f64::from(i == j));
        let factors: Vec<[f32; GROUP]> =
            (0..width).map(|j| std::array::from_fn(|k| ((j + 3 * k) % 5) as f32 - 2.0)).collect();
        let mut sums = vec![[0.0; GROUP]; width];
        for panel in Panel::of_product(&columns(&x), &identity) {
            let mut products = vec![0.0; GROUP * panel.height()];
            panel.times(&factors, &mut products);
            panel.add_cross(&products, &mut sums);
        }
        let wanted =
            x.transpose() * &x * Mat::from_fn(width, GROUP, |j, k| f64::from(factors[j][k]));
        let error = Mat::from_fn(width, GROUP, |j, k| sums[j][k]) - &wanted;
        assert!(error.norm_max() < 1e-6 * wanted.norm_max(), "{rows} by {width}");
    }
}

#[test]
fn whitening_is_exact_only_when_it_says_so() {
    for (gap, is_exact) in [(1.0, true), (0.3, true), (0.003, false)] {
        let base = random(3000, 7, 4);
        let x = Mat::from_fn(3000, 7, |i, j| {
            if j < 6 { base[(i, j)] } else { base[(i, 1)] + gap * base[(i, 6)] }
        });
        let whitened = Whitened::new(x.as_ref(), &[1.0; 3000]).unwrap();
        let gram = whitened.z().weighted_gram(&[1.0; 3000]) / 3000.0;
        assert_eq!(whitened.is_exact(), is_exact);
        assert_eq!((gram - Mat::<f64>::identity(7, 7)).norm_max() < 2e-14, is_exact);
        let lengths = (0..3000).map(|i| whitened.z().row(i).map(|z| z * z).sum::<f64>().sqrt());
        assert!((lengths.fold(0.0, f64::max) - whitened.longest_row()).abs() < 1e-12);
    }
}

#[test]
fn long_storage_holds_just_its_values() {
    let values: Vec<f64> = (0..600_001).map(f64::from).collect();
    assert!(*Storage::copy_of(&values).clone() == *values);
}
