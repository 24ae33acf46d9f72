//! The corrective gain against brute force: dense algebra on every cut of a small table.

use nalgebra::{DMatrix, DVector};
use ndarray::Array2;

use super::grower::Grower;
use super::local::Local;
use super::sketch::{Leaf, Sketch};
use crate::data::Encoded;
use crate::model::Side;
use crate::search::bins::Binned;
use crate::search::sample::Sample;
use crate::{Context, SumParams, Table, Target};

const ROWS: usize = 600;
const LAM: f64 = 3.0;

fn column(left: &[u32], right: &[u32]) -> DVector<f64> {
    let mut column = DVector::zeros(ROWS);
    left.iter().for_each(|&row| column[row as usize] = 0.5);
    right.iter().for_each(|&row| column[row as usize] = -0.5);
    column
}

fn columns(sketch: &Sketch) -> Vec<DVector<f64>> {
    let cut = |cut| column(&sketch.rows(Some((cut, Side::Left))), &sketch.rows(Some((cut, Side::Right))));
    std::iter::once(DVector::repeat(ROWS, 1.0)).chain((0..sketch.len()).map(cut)).collect()
}

/// The Newton step of the penalised log-loss at `point`, and twice the fall that it predicts.
fn newton(
    columns: &[DVector<f64>],
    point: &DVector<f64>,
    labels: &[bool],
    weights: &[f64],
) -> (DVector<f64>, f64) {
    let design = DMatrix::from_columns(columns);
    let p = (&design * point).map(|margin| 1.0 / (1.0 + (-margin).exp()));
    let residuals = DVector::from_fn(ROWS, |row, _| weights[row] * (p[row] - f64::from(labels[row])));
    let weighted = DMatrix::from_fn(ROWS, columns.len(), |row, at| {
        weights[row] * p[row] * (1.0 - p[row]) * design[(row, at)]
    });
    let penalty =
        DMatrix::from_fn(columns.len(), columns.len(), |a, b| if a == b && a > 0 { LAM } else { 0.0 });
    let gradient = design.tr_mul(&residuals) + &penalty * point;
    let step = (design.tr_mul(&weighted) + penalty).lu().solve(&gradient).unwrap();
    let fall = gradient.dot(&step);
    (step, fall)
}

#[test]
fn the_best_cut_and_its_gain_equal_brute_force() {
    let mut compared = 0;
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut x = Array2::from_shape_fn((ROWS, 3), |_| f64::from(random.u8(..9)));
        let odds = |row: usize| (0.5 * x[(row, 0)] - 0.1 * x[(row, 1)] * x[(row, 2)]).exp();
        let labels: Vec<bool> = (0..ROWS).map(|row| random.f64() < odds(row) / (1.0 + odds(row))).collect();
        let weights: Vec<f64> = (0..ROWS).map(|_| f64::from(random.u8(1..=3))).collect();
        x.column_mut(1).iter_mut().step_by(7).for_each(|value| *value = f64::NAN);

        let (table, context) = (Table::from_matrix(x.view()).unwrap(), Context::serial());
        let (target, params) =
            (Target::binary(&labels).with_weights(&weights).unwrap(), SumParams::budget(1));
        let model = params.fit(&table, &target, &context).unwrap();
        let data = Encoded::new(&table, model.schema(), 0..3).unwrap();
        let binned =
            Binned::new(&data, model.schema(), Sample::draw(&target, f64::MAX, 0), 63, 0, &context).unwrap();
        let grower = Grower::new(&model, &target, &binned, &params, 0.0, &context);

        let mut sketch = grower.empty_sketch();
        // Past 13 cuts the slots fill a second block.
        for _ in 0..16 {
            let mut point = DVector::from_vec(sketch.coefficients[0].clone());
            (0..8).for_each(|_| point -= newton(&columns(&sketch), &point, &labels, &weights).0);
            sketch.coefficients[0] = point.iter().copied().collect();
            let mut local = Local::new(&grower, sketch, Some(LAM)).unwrap();
            let (known, point) = (columns(&local.sketch), point.push(0.0));

            let leaves: Vec<Leaf> = local.sketch.leaves().into_iter().map(Some).chain([None]).collect();
            let pairs: Vec<_> =
                leaves.iter().flat_map(|&leaf| (0..3).map(move |feature| (leaf, feature))).collect();
            let candidates = local.candidates(&grower, &pairs).unwrap();
            for candidate in candidates.iter().take(3) {
                let feature = candidate.cut.feature;
                // The gain of a cut, and whether it is new to the model and heavy enough.
                let brute_force = |goes_left: &dyn Fn(u32) -> bool| {
                    let (left, right): (Vec<u32>, Vec<u32>) =
                        candidate.rows.iter().partition(|&&row| goes_left(row));
                    let heavy =
                        |rows: &[u32]| rows.iter().map(|&row| weights[row as usize]).sum::<f64>() >= 20.0;
                    let all = [known.clone(), vec![column(&left, &right)]].concat();
                    let new = DMatrix::from_columns(&all).rank(1e-9) == all.len();
                    (newton(&all, &point, &labels, &weights).1, new && heavy(&left) && heavy(&right))
                };
                let bins = &binned.columns[feature];
                let (own, _) = brute_force(&|row| candidate.cut.goes_left[usize::from(bins[row as usize])]);
                assert!((candidate.gain - own).abs() < 1e-3 * (1.0 + own), "{} is not {own}", candidate.gain);
                for (at, missing_left) in
                    (0..8).flat_map(|at| [(f64::from(at), false), (f64::from(at), true)])
                {
                    let value = |row: u32| x[(row as usize, feature)];
                    let (rival, allowed) =
                        brute_force(&|row| value(row) <= at || missing_left && value(row).is_nan());
                    // A cut on missingness alone pays a smaller charge, so it may win with less gain.
                    let beaten = allowed && rival > own + 1e-3 && candidate.cut.boundary.is_some();
                    assert!(!beaten, "x{feature} <= {at} gains {rival}, more than {own}");
                    compared += usize::from(allowed);
                }
            }
            local.add(&grower, &candidates[0]);
            sketch = local.sketch;
        }
    }
    assert!(compared > 1000);
}
