//! The values of one feature, in groups that no cut of the model parts.

use rustc_hash::FxHashMap;

use crate::model::{Condition, Interval};
use crate::schema::{Feature, Kind, distinct};
use crate::simd::moved_on;

/// The cells of a feature: its intervals or groups of levels, each special code, and missing values.
#[derive(Clone, Debug)]
pub(super) struct Cells {
    pub feature: usize,
    pub all: Vec<Condition>,
    edges: Vec<f64>,
    codes: Vec<f64>,
    /// The cell of each level; `None` for an ordered feature.
    of_level: Option<Vec<u32>>,
    is_boolean: bool,
}

impl Cells {
    /// The coarsest cells of which each of `conditions` admits all or nothing, but for those that are
    /// always apart: codes and missing values.
    pub fn new(index: usize, feature: &Feature, conditions: &[&Condition]) -> Self {
        let nothing =
            Condition { feature: index, interval: None, codes: vec![], levels: vec![], missing: false };
        let is_boolean = feature.kind == Kind::Boolean;
        let bounds =
            conditions.iter().filter_map(|each| each.interval).flat_map(|each| [each.above, each.up_to]);
        let mut edges = distinct(bounds.flatten());
        if is_boolean {
            edges = vec![edges.into_iter().find(|edge| (0.0..1.0).contains(edge)).unwrap_or(0.0)];
        }
        let of_level = feature.n_levels().map(|count| group_levels(count, conditions));
        let mut all = Vec::new();
        match &of_level {
            Some(groups) => {
                for (level, &group) in groups.iter().enumerate() {
                    all.resize(all.len().max(group as usize + 1), nothing.clone());
                    all[group as usize].levels.push(level as u32);
                }
            }
            None => all.extend((0..=edges.len()).map(|cell| {
                let above = cell.checked_sub(1).map(|lower| edges[lower]);
                Condition {
                    interval: Some(Interval { above, up_to: edges.get(cell).copied() }),
                    ..nothing.clone()
                }
            })),
        }
        let codes = feature.special().to_vec();
        all.extend(codes.iter().map(|&code| Condition { codes: vec![code], ..nothing.clone() }));
        all.push(Condition { missing: true, ..nothing });
        Self { feature: index, all, edges, codes, of_level, is_boolean }
    }

    /// Whether `condition` admits each cell.
    pub fn meeting(&self, condition: &Condition) -> Vec<bool> {
        let meets = |cell: &Condition| match (cell.interval, cell.codes.first(), cell.levels.first()) {
            (Some(Interval { above, up_to }), ..) => {
                let member =
                    if self.is_boolean { f64::from(above.is_some()) } else { up_to.unwrap_or(f64::INFINITY) };
                condition.interval.is_some_and(|interval| interval.contains(member))
            }
            (_, Some(code), _) => condition.codes.contains(code),
            (.., Some(level)) => condition.levels.binary_search(level).is_ok(),
            _ => condition.missing,
        };
        self.all.iter().map(meets).collect()
    }

    /// Writes the cell of each encoded value.
    #[inline(always)]
    pub fn locate(&self, values: &[f64], out: &mut [u32]) {
        let missing = self.all.len() as u32 - 1;
        if let Some(of_level) = &self.of_level {
            for (out, &value) in out.iter_mut().zip(values) {
                let level = if value.is_nan() { usize::MAX } else { value as u32 as usize };
                *out = of_level.get(level).copied().unwrap_or(missing);
            }
            return;
        }
        out.iter_mut().zip(values).for_each(|(out, value)| *out = if value.is_nan() { missing } else { 0 });
        for &edge in &self.edges {
            out.iter_mut().zip(values).for_each(|(out, &value)| *out += u32::from(value > edge));
        }
        for (cell, &code) in (self.edges.len() as u32 + 1..).zip(&self.codes) {
            out.iter_mut().zip(values).for_each(|(out, &value)| *out = moved_on(*out, value == code, cell));
        }
    }

    /// The cell of the feature's value in an encoded row.
    pub fn of_row(&self, row: &[f64]) -> usize {
        let mut cell = [0];
        self.locate(&[row[self.feature]], &mut cell);
        cell[0] as usize
    }
}

fn group_levels(count: usize, conditions: &[&Condition]) -> Vec<u32> {
    let admitted = |level| conditions.iter().map(move |each| each.levels.binary_search(&level).is_ok());
    numbered((0..count as u32).map(|level| admitted(level).collect::<Vec<_>>()))
}

/// A number for each key, the same for equal ones, counting up from 0 in the order of first use.
pub(super) fn numbered<K: Eq + std::hash::Hash>(keys: impl Iterator<Item = K>) -> Vec<u32> {
    let mut numbers = FxHashMap::default();
    let number = |key| {
        let next = numbers.len() as u32;
        *numbers.entry(key).or_insert(next)
    };
    keys.map(number).collect()
}
