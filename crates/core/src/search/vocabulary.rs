//! The schema of a training table: each column's kind, and the levels of the categorical ones.

use rustc_hash::FxHashMap;

use crate::capacity::{MAX_COLUMNS, at_most};
use crate::context::Context;
use crate::data::{Column, ColumnKind, Table, Target};
use crate::error::{Result, ensure};
use crate::schema::{Feature, Kind, Schema, distinct};

/// A column with more levels keeps only those of [`MIN_LEVEL_WEIGHT`], so that identifiers neither
/// swell a model nor leak into it.
const MAX_RARE_LEVELS: usize = 255;
const MIN_LEVEL_WEIGHT: f64 = 5.0;

/// `categorical` marks numeric columns whose values are codes; `special` lists each column's
/// special codes.
pub(crate) fn learn_schema(
    table: &Table<'_>,
    target: &Target<'_>,
    categorical: &[usize],
    special: &[(usize, Vec<f64>)],
    context: &Context,
) -> Result<Schema> {
    let width = table.n_columns();
    at_most(MAX_COLUMNS, width, "columns")?;
    for &index in categorical.iter().chain(special.iter().map(|(index, _)| index)) {
        ensure!(index < width, "there is no column {index}: the table has {width}");
    }
    let kind = |(index, column): (usize, &Column<'_>)| match &column.kind {
        ColumnKind::Text(texts) => Kind::Text { levels: text_levels(column, texts, target) },
        ColumnKind::Number if !categorical.contains(&index) => Kind::Number { special: Vec::new() },
        ColumnKind::Number | ColumnKind::Code => Kind::Code { levels: code_levels(column, target) },
        ColumnKind::Boolean => Kind::Boolean,
        ColumnKind::Date => Kind::Date,
        ColumnKind::Timestamp { utc } => Kind::Timestamp { utc: *utc },
    };
    let kinds = context.map(table.n_rows(), table.columns.iter().enumerate(), kind)?;
    let feature = |(index, kind)| Feature::new(table.name(index), kind);
    let mut features: Vec<Feature> = kinds.into_iter().enumerate().map(feature).collect();
    for &index in categorical {
        let Feature { name, kind, .. } = &features[index];
        let dated = matches!(kind, Kind::Date | Kind::Timestamp { .. });
        ensure!(!dated, "{name:?} holds dates; convert them to text to use them as categories");
    }
    for (index, codes) in special {
        let Feature { name, kind, .. } = &mut features[*index];
        ensure!(matches!(kind, Kind::Number { .. }), "special_values: {name:?} is not a numeric column");
        ensure!(codes.iter().all(|code| code.is_finite()), "special_values of {name:?} must be finite");
        *kind = Kind::Number { special: distinct(codes.iter().copied()) };
    }
    let schema = Schema { features, named: table.names.is_some(), classes: target.classes.to_vec() };
    schema.validate()?;
    Ok(schema)
}

fn each_value(column: &Column<'_>, target: &Target<'_>, mut visit: impl FnMut(f64, f64)) {
    let mut buffer = [0.0; 1024];
    for start in (0..target.n_rows()).step_by(buffer.len()) {
        let values = &mut buffer[..(target.n_rows() - start).min(1024)];
        column.values.read(start, values);
        values.iter().zip(start..).for_each(|(&value, row)| visit(value, target.weight(row)));
    }
}

fn text_levels(column: &Column<'_>, texts: &[String], target: &Target<'_>) -> Vec<String> {
    let mut weights = vec![0.0; texts.len()];
    each_value(column, target, |position, weight| {
        if let Some(total) = weights.get_mut(position as i64 as usize).filter(|_| position >= 0.0) {
            *total += weight;
        }
    });
    let mut levels: Vec<String> = common(texts.iter().zip(weights)).cloned().collect();
    levels.sort_unstable();
    levels.dedup();
    levels
}

fn code_levels(column: &Column<'_>, target: &Target<'_>) -> Vec<f64> {
    let mut weights = FxHashMap::<u64, f64>::default();
    each_value(column, target, |code, weight| {
        if code.is_finite() {
            // Adding zero turns -0 into 0.
            *weights.entry((code + 0.0).to_bits()).or_default() += weight;
        }
    });
    distinct(common(weights.into_iter()).map(f64::from_bits))
}

fn common<T>(levels: impl Iterator<Item = (T, f64)>) -> impl Iterator<Item = T> {
    let seen: Vec<_> = levels.filter(|level| level.1 > 0.0).collect();
    let least = if seen.len() > MAX_RARE_LEVELS { MIN_LEVEL_WEIGHT } else { 0.0 };
    seen.into_iter().filter(move |level| level.1 >= least).map(|level| level.0)
}
