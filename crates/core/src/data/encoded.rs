//! A table matched to a schema, which yields each feature's values as tests compare them.

use std::collections::HashMap;

use super::table::{Column, ColumnKind, Table};
use crate::capacity::ensure_memory;
use crate::error::{Result, ensure, invalid};
use crate::schema::{Feature, Kind, Schema, Value};

/// How a column's numbers become a feature's values.
enum Recoding<'a> {
    Unchanged,
    /// The feature's level for each of the column's own texts.
    Text(Vec<f64>),
    Numbers(&'a Feature),
}

impl Recoding<'_> {
    fn apply(&self, values: &mut [f64]) {
        match self {
            Self::Unchanged => {}
            Self::Text(levels) => values.iter_mut().for_each(|value| {
                let level = levels.get(*value as i64 as usize).filter(|_| *value >= 0.0);
                *value = level.copied().unwrap_or(f64::NAN);
            }),
            Self::Numbers(feature) => {
                values.iter_mut().for_each(|value| *value = feature.encode_number(*value))
            }
        }
    }
}

/// The wanted features of a table; the others read as missing.
pub(crate) struct Encoded<'a> {
    sources: Vec<Option<(&'a Column<'a>, Recoding<'a>)>>,
    rows: usize,
}

impl<'a> Encoded<'a> {
    /// Finds each `wanted` feature in `table` and checks that the column can stand for it.
    pub fn new(
        table: &'a Table<'a>,
        schema: &'a Schema,
        wanted: impl IntoIterator<Item = usize>,
    ) -> Result<Self> {
        let (given, expected) = (table.n_columns(), schema.features.len());
        let by_name = table.names.as_deref().filter(|_| schema.named).map(positions);
        ensure!(
            by_name.is_some() || given == expected,
            "X has {given} features, but the model is expecting {expected} features as input"
        );
        let mut sources: Vec<_> = schema.features.iter().map(|_| None).collect();
        for index in wanted {
            let feature = &schema.features[index];
            let name = &feature.name;
            let position = match by_name.as_ref().map(|names| names.get(name.as_str())) {
                None => index,
                Some(Some(Some(position))) => *position,
                Some(Some(None)) => return Err(invalid!("two columns are named {name:?}")),
                Some(None) => return Err(invalid!("the model needs a column named {name:?}")),
            };
            let column = &table.columns[position];
            sources[index] = recoding(column, feature)?.map(|recoding| (column, recoding));
        }
        Ok(Self { sources, rows: table.n_rows() })
    }

    pub fn n_rows(&self) -> usize {
        self.rows
    }

    /// Fills `out` with a feature's values from row `start` on.
    pub fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        self.fill(feature, out, |column, out| column.values.read(start, out));
    }

    /// Fills `out` with a feature's values at `rows`.
    pub fn gather(&self, feature: usize, rows: &[u32], out: &mut [f64]) {
        self.fill(feature, out, |column, out| column.values.gather(rows, out));
    }

    /// A feature's values at `rows`.
    pub fn gathered(&self, feature: usize, rows: &[u32]) -> Vec<f64> {
        let mut values = vec![0.0; rows.len()];
        self.gather(feature, rows, &mut values);
        values
    }

    fn fill(&self, feature: usize, out: &mut [f64], load: impl Fn(&Column<'_>, &mut [f64])) {
        match &self.sources[feature] {
            Some((column, recoding)) => {
                load(column, out);
                recoding.apply(out);
            }
            None => out.fill(f64::NAN),
        }
    }
}

impl Schema {
    /// Every feature's values in `table` as tests compare them, feature after feature.
    pub fn encode_columns(&self, table: &Table<'_>) -> Result<Vec<f64>> {
        let (rows, width) = (table.n_rows(), self.features.len());
        let data = Encoded::new(table, self, 0..width)?;
        ensure_memory(rows.saturating_mul(width * size_of::<f64>()), "a copy of the table")?;
        let mut values = vec![0.0; rows * width];
        values.chunks_mut(rows.max(1)).enumerate().for_each(|(feature, out)| data.read(feature, 0, out));
        Ok(values)
    }
}

/// The position of each name; `None` where it is ambiguous.
fn positions(names: &[String]) -> HashMap<&str, Option<usize>> {
    let mut positions = HashMap::with_capacity(names.len());
    for (position, name) in names.iter().enumerate() {
        positions.entry(name.as_str()).and_modify(|found| *found = None).or_insert(Some(position));
    }
    positions
}

/// `None` for a column of the wrong kind that holds nothing: an empty column has no real type.
fn recoding<'a>(column: &Column<'_>, feature: &'a Feature) -> Result<Option<Recoding<'a>>> {
    use ColumnKind as Given;
    Ok(Some(match (&column.kind, &feature.kind) {
        (Given::Text(texts), Kind::Text { .. }) => {
            let levels = texts.iter().map(|text| feature.encode(Value::Text(text)));
            Recoding::Text(levels.collect::<Result<_>>()?)
        }
        (
            Given::Number | Given::Boolean | Given::Code,
            Kind::Number { .. } | Kind::Boolean | Kind::Code { .. },
        )
        | (Given::Date | Given::Timestamp { utc: false }, Kind::Date | Kind::Timestamp { utc: false })
        | (Given::Timestamp { utc: true }, Kind::Timestamp { utc: true }) => {
            if feature.keeps_numbers() {
                Recoding::Unchanged
            } else {
                Recoding::Numbers(feature)
            }
        }
        (given, expected) => {
            let mut values = vec![0.0; column.values.len()];
            column.values.read(0, &mut values);
            let holds = |value: &f64| match given {
                Given::Text(texts) if *value >= 0.0 => {
                    texts.get(*value as usize).map(|text| format!("text such as {text:?}"))
                }
                Given::Text(_) => None,
                _ if value.is_nan() => None,
                Given::Timestamp { utc: true } => Some("times with a time zone".to_owned()),
                Given::Date | Given::Timestamp { .. } => Some("dates or times without a zone".to_owned()),
                _ => Some(format!("numbers such as {value}")),
            };
            let Some(holds) = values.iter().find_map(holds) else { return Ok(None) };
            let expected = match expected {
                Kind::Text { .. } => "text",
                Kind::Boolean => "booleans",
                Kind::Timestamp { utc: true } => "times with a time zone",
                Kind::Date | Kind::Timestamp { .. } => "dates or times without a zone",
                Kind::Number { .. } | Kind::Code { .. } => "numbers",
            };
            let name = &feature.name;
            return Err(invalid!("column {name:?} holds {holds}, but the model expects {expected}"));
        }
    }))
}
