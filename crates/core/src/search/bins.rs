//! A sample of a table as one byte per value.

use fearless_simd::Simd;

use super::edges::Edges;
use super::sample::Sample;
use crate::context::Context;
use crate::data::Encoded;
use crate::error::{Result, ensure};
use crate::schema::{Feature, Kind, Profile, Schema};
use crate::simd::vectorized;

const TASK_ROWS: usize = 8192;
const BLOCK_ROWS: usize = 256;
const OUTLINE_DRAWS: f64 = 2048.0;
const PROFILE_QUANTILES: usize = 32;

/// Each special code takes a bin.
pub(super) const MAX_BINNED_CODES: usize = 32;

/// The weight that pulls a level's mean outcome toward the overall one when levels are ordered.
const LEVEL_PRIOR: f64 = 10.0;

#[derive(Clone, Debug)]
enum Coding {
    Ordered {
        edges: Box<Edges>,
        special: Vec<f64>,
    },
    /// The bin of each level.
    Levels(Vec<u8>),
}

/// The bins of one feature: the regular ones, then one per special code, then one for missing values.
///
/// The regular bins of a categorical feature ascend by mean outcome, and hold a level each while they last.
#[derive(Clone, Debug)]
pub(crate) struct FeatureBins {
    coding: Coding,
    pub n_regular: usize,
    /// The number of levels in each regular bin of a categorical feature.
    pub level_counts: Vec<u32>,
    /// Whether the values are whole numbers, as far as the edges' sample shows.
    pub whole: bool,
}

impl FeatureBins {
    fn ordered(special: &[f64], values: &[f64], max_bins: usize) -> Self {
        let special = special.to_vec();
        let ordinary = values.iter().copied().filter(|value| !value.is_nan() && !special.contains(value));
        let ordinary: Vec<f64> = ordinary.collect();
        let whole = ordinary.iter().all(|&value| value as i64 as f64 == value || value.is_infinite());
        let edges = Box::new(Edges::new(&ordinary, max_bins.min(255 - special.len())));
        Self {
            n_regular: edges.n_bins(),
            coding: Coding::Ordered { edges, special },
            level_counts: vec![],
            whole,
        }
    }

    /// The bins of a column that holds only 0 and 1.
    pub fn flag() -> Self {
        Self::ordered(&[], &[0.0, 1.0], 2)
    }

    fn categorical(n_levels: usize, values: &[f64], sample: &Sample) -> Self {
        let mut sums = vec![[0.0; 2]; n_levels];
        for ((level, outcome), count) in values.iter().zip(&sample.values).zip(&sample.counts) {
            if !level.is_nan() {
                let [weight, sum] = &mut sums[*level as usize];
                (*weight, *sum) = (*weight + count, *sum + count * outcome);
            }
        }
        let [weight, sum] = sums.iter().fold([0.0; 2], |all, one| [all[0] + one[0], all[1] + one[1]]);
        let prior = LEVEL_PRIOR * sum / weight.max(1.0);
        let rate = |level: usize| (sums[level][1] + prior) / (sums[level][0] + LEVEL_PRIOR);
        let mut order: Vec<usize> = (0..n_levels).collect();
        order.sort_by(|&a, &b| rate(a).total_cmp(&rate(b)));
        let n_regular = n_levels.min(255);
        let (mut bins, mut level_counts) = (vec![0; n_levels], vec![0; n_regular]);
        for (rank, level) in order.into_iter().enumerate() {
            bins[level] = (rank * n_regular / n_levels) as u8;
            level_counts[usize::from(bins[level])] += 1;
        }
        Self { coding: Coding::Levels(bins), n_regular, level_counts, whole: true }
    }

    /// The special codes, in the order of their bins.
    pub fn special(&self) -> &[f64] {
        match &self.coding {
            Coding::Ordered { special, .. } => special,
            Coding::Levels(_) => &[],
        }
    }

    /// The bin of each level, or `None` for an ordered feature.
    pub fn level_bins(&self) -> Option<&[u8]> {
        match &self.coding {
            Coding::Ordered { .. } => None,
            Coding::Levels(bins) => Some(bins),
        }
    }

    pub fn missing_bin(&self) -> usize {
        self.n_regular + self.special().len()
    }

    pub fn n_bins(&self) -> usize {
        self.missing_bin() + 1
    }

    #[inline(always)]
    fn assign<S: Simd>(&self, simd: S, values: &[f64], out: &mut [u8]) {
        let missing = self.missing_bin() as u8;
        match &self.coding {
            Coding::Levels(bins) => {
                for (out, &value) in out.iter_mut().zip(values) {
                    *out = if value.is_nan() { missing } else { bins[value as u32 as usize] };
                }
            }
            Coding::Ordered { edges, special } => {
                for (out, &value) in out.iter_mut().zip(values) {
                    // No edge is below NaN.
                    *out = edges.bin(simd, value) + u8::from(value.is_nan()) * missing;
                }
                for (&code, bin) in special.iter().zip(self.n_regular..) {
                    for (out, &value) in out.iter_mut().zip(values) {
                        *out = if value == code { bin as u8 } else { *out };
                    }
                }
            }
        }
    }
}

/// The sampled rows of a table, binned.
pub(crate) struct Binned<'a> {
    pub data: &'a Encoded<'a>,
    pub sample: Sample,
    /// Fewer rows still, as positions in `sample`: enough for quantiles.
    pub outline: Sample,
    pub features: Vec<FeatureBins>,
    pub columns: Vec<Vec<u8>>,
}

impl<'a> Binned<'a> {
    /// Bins `sample`, with at most `max_bins` regular bins per ordered feature.
    pub fn new(
        data: &'a Encoded<'a>,
        schema: &Schema,
        sample: Sample,
        max_bins: usize,
        seed: u64,
        context: &Context,
    ) -> Result<Self> {
        for feature in &schema.features {
            let (name, count) = (&feature.name, feature.special().len());
            ensure!(
                count <= MAX_BINNED_CODES,
                "{name:?} has {count} special codes; the limit is {MAX_BINNED_CODES}"
            );
        }
        let outline = sample.thin(OUTLINE_DRAWS, seed);
        let edge_rows: Vec<u32> = outline.draws().map(|index| sample.rows[index as usize]).collect();
        let work = sample.len() * schema.features.len();
        let features = context.map(work, schema.features.iter().enumerate(), |(index, feature)| {
            match feature.n_levels() {
                Some(levels) => {
                    FeatureBins::categorical(levels, &data.gathered(index, &sample.rows), &sample)
                }
                None => {
                    let bins =
                        FeatureBins::ordered(feature.special(), &data.gathered(index, &edge_rows), max_bins);
                    // A flag that is almost never set can escape the outline.
                    let all = || {
                        FeatureBins::ordered(feature.special(), &data.gathered(index, &sample.rows), max_bins)
                    };
                    if bins.n_regular > 1 { bins } else { all() }
                }
            }
        })?;
        let mut columns: Vec<Vec<u8>> = features.iter().map(|_| vec![0; sample.len()]).collect();
        let mut tasks: Vec<_> = sample.rows.chunks(TASK_ROWS).map(|rows| (rows, Vec::new())).collect();
        for column in &mut columns {
            tasks.iter_mut().zip(column.chunks_mut(TASK_ROWS)).for_each(|(task, part)| task.1.push(part));
        }
        context.map(work, tasks, |(rows, mut parts)| {
            let mut buffer = [0.0; BLOCK_ROWS];
            // Block by block, so that the rows of a row-major matrix are fetched from memory once.
            for (block, rows) in rows.chunks(BLOCK_ROWS).enumerate() {
                let values = &mut buffer[..rows.len()];
                for (index, (bins, part)) in features.iter().zip(&mut parts).enumerate() {
                    data.gather(index, rows, values);
                    vectorized!(simd => bins.assign(simd, values, &mut part[block * BLOCK_ROWS..]));
                }
            }
        })?;
        Ok(Self { data, sample, outline, features, columns })
    }

    /// The bins and the binned column of numbers that were computed for `rows` of the sample, and are
    /// missing elsewhere.
    pub fn derived(&self, values: &[f64], rows: &[u32], max_bins: usize) -> (FeatureBins, Vec<u8>) {
        let outline: Vec<f64> = self.outline.draws().map(|index| values[index as usize]).collect();
        let bins = FeatureBins::ordered(&[], &outline, max_bins);
        let own: Vec<f64> = rows.iter().map(|&row| values[row as usize]).collect();
        let (mut codes, mut column) = (vec![0; rows.len()], vec![bins.missing_bin() as u8; values.len()]);
        vectorized!(simd => bins.assign(simd, &own, &mut codes));
        rows.iter().zip(codes).for_each(|(&row, code)| column[row as usize] = code);
        (bins, column)
    }

    /// The raw values of a feature at these positions of the sample.
    pub fn values(&self, feature: usize, positions: &[u32]) -> Vec<f64> {
        let rows: Vec<u32> = positions.iter().map(|&index| self.sample.rows[index as usize]).collect();
        self.data.gathered(feature, &rows)
    }

    /// `schema` with an outline of each feature's training values.
    pub fn profiled(&self, schema: &Schema, context: &Context) -> Result<Schema> {
        let total = (0..self.outline.len()).map(|draw| self.outline.weight(draw)).sum::<f64>().max(1.0);
        let work = self.outline.len() * schema.features.len();
        let features = context.map(work, schema.features.iter().enumerate(), |(index, feature)| Feature {
            profile: Some(self.profile(index, feature, total)),
            ..feature.clone()
        })?;
        Ok(Schema { features, named: schema.named, classes: schema.classes.clone() })
    }

    fn profile(&self, index: usize, feature: &Feature, total: f64) -> Profile {
        let (bins, column) = (&self.features[index], &self.columns[index]);
        let share = |weight: f64| (weight / total * 1e4).round().min(1e4) / 1e4;
        if let Some(levels) = feature.n_levels() {
            let mut weights = vec![0.0; levels + 1];
            for (draw, level) in self.values(index, &self.outline.rows).into_iter().enumerate() {
                weights[if level.is_nan() { levels } else { level as usize }] += self.outline.weight(draw);
            }
            let shares = weights[..levels].iter().copied().map(share).collect();
            return Profile { missing: share(weights[levels]), shares, quantiles: Vec::new() };
        }
        let (mut weights, mut examples) = ([0.0; 256], [0; 256]);
        for (draw, &position) in self.outline.rows.iter().enumerate() {
            let bin = usize::from(column[position as usize]);
            weights[bin] += self.outline.weight(draw);
            examples[bin] = position;
        }
        let regular = &weights[..bins.n_regular];
        let slice = regular.iter().sum::<f64>() / PROFILE_QUANTILES as f64;
        let (mut positions, mut passed) = (Vec::new(), 0.0);
        for (weight, example) in regular.iter().zip(examples) {
            passed += weight;
            positions.resize((passed / slice).round() as usize, example);
        }
        let mut quantiles = self.values(index, &positions);
        quantiles.retain(|value| value.is_finite());
        // Three digits of the range: enough to plot, and no one's exact value.
        if let (Kind::Number { .. }, Some(low), Some(high)) =
            (&feature.kind, quantiles.first(), quantiles.last())
        {
            let blur = (high / 2.0 - low / 2.0) / 1000.0;
            for value in quantiles.iter_mut().filter(|value| !bins.whole && **value - blur < **value) {
                *value = super::decimal::shortest_between(*value - blur, *value + blur);
            }
            quantiles.sort_by(f64::total_cmp);
        }
        let shares = weights[bins.n_regular..bins.missing_bin()].iter().copied().map(share).collect();
        Profile { missing: share(weights[bins.missing_bin()]), shares, quantiles }
    }
}
