//! A model's structure as JSON, from which Python builds its read-only views.

use bettertrees_core::model::{Condition, Rule, Split, Test, Tree};
use bettertrees_core::schema::Feature;
use bettertrees_core::{Alternative, Model};
use serde::Serialize;
use serde_json::{Value, json};

/// Everything but the trees.
pub fn header(model: &Model) -> Value {
    let (parts, schema) = (model.parts(), model.schema());
    json!({
        "features": schema.features,
        "labels": schema.features.iter().map(Feature::label).collect::<Vec<_>>(),
        "named": schema.named,
        "classes": schema.classes,
        "link": parts.link,
        "combine": parts.combine,
        "vote": parts.vote.map(|vote| json!({
            "decision": vote.decision,
            "majority": vote.majority,
            "tree_classes": model.tree_classes(),
            "youden": parts.trees.iter().map(Tree::youden_threshold).collect::<Vec<_>>(),
        })),
        "base": parts.base,
        "loss": model.loss(),
        "offset": parts.offset,
        "lam": parts.lam,
        "monotone": parts.monotone,
        "edits": parts.edits,
        "spread": parts.trees.first().map_or(0.0, spread),
        "n_trees": parts.trees.len(),
        "n_cuts": model.n_cuts(),
        "n_leaves": parts.trees.iter().map(|tree| tree.n_nodes() - tree.n_cuts()).sum::<usize>(),
        "has_surrogates": model.splits().any(|split| !split.surrogates.is_empty()),
        "used": model.used_features(),
    })
}

/// How far a node's value gets from the root's.
fn spread(tree: &Tree) -> f64 {
    (0..tree.n_nodes())
        .map(|node| (tree.value(node)[0] / 2.0 - tree.value(0)[0] / 2.0).abs() * 2.0)
        .fold(0.0, f64::max)
        .min(f64::MAX)
}

#[derive(Serialize)]
struct Node<'a> {
    value: &'a [f64],
    weight: f64,
    split: Option<Described<'a>>,
}

/// A split with the words and the condition of each branch.
#[derive(Serialize)]
pub struct Described<'a> {
    #[serde(flatten)]
    split: &'a Split,
    words: Vec<String>,
    conditions: Vec<Condition>,
}

pub fn nodes(tree: &Tree, features: &[Feature]) -> String {
    let node = |node: usize| Node {
        value: tree.value(node),
        weight: tree.weight(node),
        split: tree.split_at(node).map(|inner| split(inner, features)),
    };
    serde_json::to_string(&(0..tree.n_nodes()).map(node).collect::<Vec<_>>()).unwrap_or_default()
}

/// For each node below a joint test, the boxes of its branch; `null` for the others.
pub fn boxes(tree: &Tree, features: &[Feature]) -> String {
    let mut boxes = vec![None; tree.n_nodes()];
    for (_, split) in tree.cuts().filter(|(_, split)| matches!(split.test, Test::Joint { .. })) {
        for (branch, child) in split.children().enumerate() {
            boxes[child] = Some(split.test.boxes(branch, features));
        }
    }
    serde_json::to_string(&boxes).unwrap_or_default()
}

/// A line of an indented tree: the node, its depth, its branch's words, its weight and a leaf's value.
pub type Line = (usize, usize, String, f64, Option<Vec<f64>>);

pub fn outline(tree: &Tree, features: &[Feature]) -> Vec<Line> {
    let mut words = vec![String::new(); tree.n_nodes()];
    for (_, split) in tree.cuts() {
        split
            .children()
            .enumerate()
            .for_each(|(branch, child)| words[child] = split.describe(branch, features));
    }
    let line = |(node, depth)| {
        let value = tree.split_at(node).is_none().then(|| tree.value(node).to_vec());
        (node, depth, std::mem::take(&mut words[node]), tree.weight(node), value)
    };
    tree.walk().map(line).collect()
}

/// What a split's test, and then each surrogate, sends to the node's left and right.
pub fn sides(split: &Split, features: &[Feature]) -> Value {
    let pair = |test, mirror: bool| {
        [0, 1].map(|side| Condition::of_test(test, side ^ usize::from(mirror), features))
    };
    let stand_ins = split.surrogates.iter().map(|surrogate| pair(&surrogate.test, surrogate.mirror));
    json!(std::iter::once(pair(&split.test, false)).chain(stand_ins).collect::<Vec<_>>())
}

/// Every threshold on a feature, those of surrogates included.
pub fn thresholds(model: &Model, feature: usize) -> Vec<f64> {
    let on_feature = |test: &Test| match *test {
        Test::Threshold { at, .. } if test.feature() == Some(feature) => Some(at),
        _ => None,
    };
    model.splits().flat_map(Split::tests).filter_map(on_feature).collect()
}

pub fn split<'a>(split: &'a Split, features: &[Feature]) -> Described<'a> {
    let branches = 0..split.test.n_branches();
    let words = branches.clone().map(|branch| split.describe(branch, features)).collect();
    let conditions = branches.filter_map(|branch| Condition::of_branch(split, branch, features)).collect();
    Described { split, words, conditions }
}

pub fn alternatives(found: &[Alternative], features: &[Feature]) -> Value {
    let entry = |one: &Alternative| {
        let cut = split(&one.split, features);
        json!({"split": cut, "loss": one.loss, "delta": one.delta, "current": one.current})
    };
    found.iter().map(entry).collect()
}

/// Each node's path and row counts, in a tree that votes.
pub fn tally(tree: &Tree) -> Vec<(String, [u32; 2])> {
    let counts = tree.tally().into_iter().flat_map(|tally| tally.counts.clone());
    tree.paths().into_iter().zip(counts).collect()
}

/// The fields of the Python side's `Rule`.
pub type RuleFields = (usize, usize, Vec<String>, String, Vec<f64>, Option<f64>, Vec<String>, Vec<usize>);

pub fn rule(rule: Rule) -> RuleFields {
    let Rule { tree, node, conditions, sentence, value, share, footnotes, features } = rule;
    (tree, node, conditions, sentence, value, share, footnotes, features)
}
