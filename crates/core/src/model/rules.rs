//! Each leaf as a rule: the conditions of its path, in words.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::ensemble::Model;
use super::region::Region;
use super::text::{describe_test, sentence};
use super::tree::Tree;
use crate::error::Result;
use crate::schema::Feature;

/// One leaf in words.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rule {
    /// The tree's position.
    pub tree: usize,
    /// The leaf's node number.
    pub node: usize,
    /// What a row must satisfy to reach the leaf: all of them.
    pub conditions: Vec<String>,
    /// The conditions as one sentence, with brackets where `and` meets `or`.
    pub sentence: String,
    /// The leaf's value per output.
    pub value: Vec<f64>,
    /// The leaf's share of the tree's training weight, if the tree has any.
    pub share: Option<f64>,
    /// The footnotes that the conditions cite and no earlier rule did.
    pub footnotes: Vec<String>,
    /// The features that the path's tests read, in the order of the conditions.
    pub features: Vec<usize>,
}

/// Where a rule states the surrogates of its cuts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wording {
    /// In each condition, which then stands on its own.
    Inline,
    /// Once, in a footnote that is numbered as the branch's node.
    Footnoted,
}

impl Model {
    /// Every leaf of every tree in words, from left to right.
    pub fn rules(&self) -> Vec<Rule> {
        self.each_rule().collect()
    }

    pub(super) fn each_rule(&self) -> impl Iterator<Item = Rule> {
        let of_tree = |index| self.tree_rules(index, Wording::Inline).into_iter().flatten();
        (0..self.trees().len()).flat_map(of_tree)
    }

    /// The leaves of one tree from left to right, each put into words only when asked for.
    pub fn tree_rules(&self, index: usize, wording: Wording) -> Result<impl Iterator<Item = Rule>> {
        let mut writer = RuleWriter::new(self, index, wording)?;
        let mut pending = vec![(0, Region::default())];
        Ok(std::iter::from_fn(move || {
            loop {
                let (node, region) = pending.pop()?;
                let Some(split) = writer.tree.split_at(node) else { return Some(writer.rule(node, &region)) };
                let narrowed =
                    |(branch, child)| (child, region.narrowed(node, split, branch, writer.features));
                pending.extend(split.children().enumerate().rev().map(narrowed));
            }
        }))
    }

    /// One leaf in words.
    pub fn rule(&self, tree: usize, leaf: usize, wording: Wording) -> Result<Rule> {
        self.leaf(tree, leaf)?;
        let mut writer = RuleWriter::new(self, tree, wording)?;
        Ok(writer.rule(leaf, &writer.tree.region(leaf, writer.features)))
    }
}

struct RuleWriter<'a> {
    index: usize,
    tree: &'a Tree,
    features: &'a [Feature],
    wording: Wording,
    /// The words of each `(node, branch)` met so far, which all leaves below it share.
    steps: FxHashMap<(usize, usize), String>,
}

impl<'a> RuleWriter<'a> {
    fn new(model: &'a Model, index: usize, wording: Wording) -> Result<Self> {
        let (tree, features) = (model.tree(index)?, &model.schema().features);
        Ok(Self { index, tree, features, wording, steps: FxHashMap::default() })
    }

    fn rule(&mut self, leaf: usize, region: &Region) -> Rule {
        let Self { tree, features, wording, .. } = *self;
        let mut conditions: Vec<_> = region.conditions.iter().map(|each| each.describe(features)).collect();
        let mut tested: Vec<_> = region.conditions.iter().map(|each| each.feature).collect();
        let mut footnotes = Vec::new();
        for &(node, branch) in &region.steps {
            let Some(split) = tree.split_at(node) else { continue };
            let words = self.steps.entry((node, branch)).or_insert_with(|| {
                if wording == Wording::Inline || split.surrogates.is_empty() {
                    return split.describe(branch, features);
                }
                let number = split.first_child as usize + branch;
                let name = split.test.feature().map_or("a value".to_owned(), |at| features[at].label());
                footnotes
                    .push(format!("[{number}] if {name} is missing: {}", split.fallbacks(branch, features)));
                format!("{} [{number}]", describe_test(&split.test, branch, features))
            });
            conditions.push(words.clone());
            let mut read = split.test.features();
            read.retain(|feature| !tested.contains(feature));
            tested.extend(read);
        }
        let share = (tree.weight(0) > 0.0).then(|| (tree.weight(leaf) / tree.weight(0)).min(1.0));
        let (sentence, value) = (sentence(&conditions), tree.value(leaf).to_vec());
        Rule { tree: self.index, node: leaf, conditions, sentence, value, share, footnotes, features: tested }
    }
}
