//! Joining the trees of several joint-split forests.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use super::ensemble::{Combine, Link, Model, Parts};
use super::split::{Axis, Test};
use super::tree::Tree;
use super::vote::{Decision, Tally, Vote};
use crate::error::{Result, ensure, invalid};
use crate::schema::{Feature, Kind, Label, Schema, Value};

impl Model {
    /// One forest with the trees of all `models`, each of which routes every row as it did before.
    /// Columns are matched by name. Without a `majority`, the first model's is kept.
    pub fn pool(
        models: &[Self],
        combine: Combine,
        decision: Decision,
        majority: Option<&Label>,
    ) -> Result<Self> {
        let first = models.first().ok_or_else(|| invalid!("there are no models to pool"))?;
        let mut schema = first.schema().clone();
        let (mut usual, mut read) = (None, HashSet::new());
        for (index, model) in models.iter().enumerate() {
            let vote =
                model.parts().vote.ok_or_else(|| invalid!("model {index} is no joint-split forest"))?;
            usual.get_or_insert(&model.schema().classes[vote.majority]);
            add_classes(&mut schema.classes, &model.schema().classes)?;
            add_columns(&mut schema, &mut read, model)?;
        }
        let mut trees = Vec::new();
        for model in models {
            for tree in model.trees() {
                trees.push(translated(tree, model.schema(), &schema)?);
            }
        }
        for (class, label) in schema.classes.iter().enumerate() {
            let speaks = |tree: &Tree| tree.tally().is_some_and(|tally| tally.class == class);
            ensure!(trees.iter().any(speaks), "no model has a tree for the class {label}");
        }
        let majority = majority.or(usual).map_or(Ok(0), |label| position(&schema.classes, label))?;
        let base = vec![0.0; schema.classes.len()];
        let edits = models.iter().flat_map(|model| model.parts().edits.clone()).collect();
        let parts = Parts::sum(Arc::new(schema), trees, base, Link::OneVsRest);
        Self::new(Parts { combine, vote: Some(Vote { decision, majority }), edits, ..parts })
    }
}

/// `None` for labels of different types.
fn compare(a: &Label, b: &Label) -> Option<Ordering> {
    match (a, b) {
        (Label::Boolean(a), Label::Boolean(b)) => Some(a.cmp(b)),
        (Label::Text(a), Label::Text(b)) => Some(a.cmp(b)),
        (Label::Number(a), Label::Number(b)) => match a.as_i128().zip(b.as_i128()) {
            Some((a, b)) => Some(a.cmp(&b)),
            None => a.as_f64().partial_cmp(&b.as_f64()),
        },
        _ => None,
    }
}

fn position(classes: &[Label], label: &Label) -> Result<usize> {
    let found = classes.iter().position(|class| compare(class, label) == Some(Ordering::Equal));
    found.ok_or_else(|| invalid!("{label} is not one of the classes {}", serde_json::json!(classes)))
}

fn add_classes(classes: &mut Vec<Label>, labels: &[Label]) -> Result<()> {
    for label in labels {
        if position(classes, label).is_err() {
            let ours = &classes[0];
            ensure!(compare(ours, label).is_some(), "the classes {ours} and {label} differ in type");
            let place = classes.partition_point(|class| compare(class, label) == Some(Ordering::Less));
            classes.insert(place, label.clone());
        }
    }
    Ok(())
}

/// Gives `schema` the columns and levels of `model` too. `read` has the columns that any tree so far
/// reads: the kind of another one, which may have been empty, binds nobody.
fn add_columns<'a>(schema: &mut Schema, read: &mut HashSet<&'a str>, model: &'a Model) -> Result<()> {
    let (other, used) = (model.schema(), model.used_features());
    ensure!(
        schema.named == other.named && (schema.named || schema.features.len() == other.features.len()),
        "models that were fitted without column names can be pooled only with others of the same columns"
    );
    for (index, theirs) in other.features.iter().enumerate() {
        let is_used = used.binary_search(&index).is_ok();
        let first_use = is_used && read.insert(&theirs.name);
        let same_place = schema.features.get(index).is_some_and(|ours| ours.name == theirs.name);
        let place = if same_place { Some(index) } else { schema.position(&theirs.name).ok() };
        match place.map(|place| &mut schema.features[place]) {
            None => schema.features.push(theirs.clone()),
            Some(ours) if !is_used || ours.kind == theirs.kind => {}
            Some(ours) if first_use => ours.clone_from(theirs),
            Some(ours) => *ours = Feature::new(&theirs.name, joined(ours, theirs)?),
        }
    }
    Ok(())
}

fn joined(ours: &Feature, theirs: &Feature) -> Result<Kind> {
    fn union<T: Clone + PartialOrd>(a: &[T], b: &[T]) -> Vec<T> {
        let mut levels = [a, b].concat();
        levels.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        levels.dedup();
        levels
    }
    match (&ours.kind, &theirs.kind) {
        (Kind::Text { levels: a }, Kind::Text { levels: b }) => Ok(Kind::Text { levels: union(a, b) }),
        (Kind::Code { levels: a }, Kind::Code { levels: b }) => Ok(Kind::Code { levels: union(a, b) }),
        _ => {
            let [a, b] = [ours, theirs].map(|feature| serde_json::json!(feature)["kind"].take());
            Err(invalid!("column {:?} is of the kind {a} in one model and {b} in another", ours.name))
        }
    }
}

/// `tree`, which was grown with the schema `old`, for the wider schema `new`.
fn translated(tree: &Tree, old: &Schema, new: &Schema) -> Result<Tree> {
    let mut tree = tree.clone();
    if let Some(Tally { class, counts }) = tree.tally().cloned() {
        tree.set_tally(Tally { class: position(&new.classes, &old.classes[class])?, counts });
    }
    if old.features == new.features {
        return Ok(tree);
    }
    for node in 0..tree.n_nodes() {
        let Some(split) = tree.split_at_mut(node) else { continue };
        let foreign = || {
            invalid!("a tree with other tests than the forest grows can be pooled only with its own columns")
        };
        let Test::Joint { axes, .. } = &mut split.test else { return Err(foreign()) };
        for axis in axes {
            let before = &old.features[axis.feature()];
            let index = new.position(&before.name)?;
            match axis {
                Axis::Groups { .. } => return Err(foreign()),
                Axis::Edges { feature, .. } => *feature = index as u32,
                Axis::Levels { feature, listed, .. } => {
                    *feature = index as u32;
                    for (level, _) in listed {
                        let value = match &before.kind {
                            Kind::Text { levels } => Value::Text(&levels[*level as usize]),
                            Kind::Code { levels } => Value::Number(levels[*level as usize]),
                            _ => Value::Missing,
                        };
                        *level = new.features[index].encode(value)? as u32;
                    }
                }
            }
        }
    }
    Ok(tree)
}
