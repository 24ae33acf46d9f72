//! Edits that need no data. Each returns a new model, with a line added to its log.

use super::cut::{Cut, branch_share};
use super::ensemble::{Combine, Link, Model, Parts};
use super::region::Region;
use super::split::Split;
use super::text::number;
use super::tree::Tree;
use crate::error::{Result, ensure};

impl Model {
    /// Replaces the cut at an inner node, keeping the subtrees and their values. Its surrogates stay
    /// only when a threshold moves on its feature and the cut names no side for missing values.
    pub fn set_cut(&self, tree: usize, node: usize, cut: &Cut<'_>) -> Result<Self> {
        self.ensure_no_vote("set_cut")?;
        let old = self.inner_node(tree, node)?;
        ensure!(old.test.n_branches() == 2, "node {node} of tree {tree} has more than two branches");
        let features = &self.schema().features;
        let new = cut.split(self.schema(), &self.trees()[tree].region(node, features), Some(old))?;
        let words = format!("{} becomes {}", old.describe(0, features), new.describe(0, features));
        let mut parts = self.logged(format!("set_cut({tree}, {node}): {words}"));
        let gain = if new.test.features() == old.test.features() { old.gain } else { 0.0 };
        if let Some(split) = parts.trees[tree].split_at_mut(node) {
            *split = Split { first_child: old.first_child, order: old.order, gain, ..new };
        }
        self.reshaped(parts, tree, node)
    }

    /// Cuts a leaf in two, which become the tree's last two nodes and start with its value.
    pub fn split_leaf(&self, tree: usize, leaf: usize, cut: &Cut<'_>) -> Result<Self> {
        self.ensure_no_vote("split_leaf")?;
        self.leaf(tree, leaf)?;
        let features = &self.schema().features;
        let split = self.next_split(cut, &self.trees()[tree].region(leaf, features))?;
        let words = split.describe(0, features);
        let mut parts = self.logged(format!("split_leaf({tree}, {leaf}): {words}"));
        parts.trees[tree].split(leaf, split);
        self.reshaped(parts, tree, leaf)
    }

    /// Appends a tree of one cut.
    pub fn add_stump(&self, cut: &Cut<'_>, left: &[f64], right: &[f64]) -> Result<Self> {
        self.ensure_no_shares("add_stump")?;
        self.ensure_sum("add_stump")?;
        let split = self.next_split(cut, &Region::default())?;
        let words = split.describe(0, &self.schema().features);
        let (if_left, otherwise) = (self.checked(left)?, self.checked(right)?);
        let mut parts = self.logged(format!("add_stump: {if_left} when {words}, else {otherwise}"));
        let mut stump = Tree::leaf(left, self.trees().first().map_or(1.0, |tree| tree.weight(0)));
        let first = stump.split(0, split);
        stump.value_mut(first + 1).copy_from_slice(right);
        parts.trees.push(stump);
        self.reshaped(parts, self.trees().len(), 0)
    }

    /// Turns an inner node into a leaf with the weighted mean of its subtree. Later nodes of that
    /// tree move up to fill the gap.
    pub fn prune(&self, tree: usize, node: usize) -> Result<Self> {
        let words = self.inner_node(tree, node)?.describe(0, &self.schema().features);
        let mut parts = self.logged(format!("prune({tree}, {node}): removed {words}"));
        parts.trees[tree].pool_leaves();
        parts.trees[tree] = parts.trees[tree].cut_back(node);
        Self::new(parts)
    }

    /// Removes a tree and its whole contribution. Later trees move up.
    pub fn drop_tree(&self, tree: usize) -> Result<Self> {
        let root = self.tree(tree)?.split_at(0);
        let words = root.map_or("a leaf".to_owned(), |root| root.describe(0, &self.schema().features));
        let class = |tree: &Tree| tree.tally().map(|tally| tally.class);
        let own = class(&self.trees()[tree]);
        let peers = self.trees().iter().filter(|tree| class(tree) == own).count();
        ensure!(own.is_none() || peers > 1, "each class must keep one tree");
        let last_of_mean = self.parts().combine == Combine::Mean && self.trees().len() == 1;
        ensure!(!last_of_mean, "a mean of trees must keep one tree");
        if self.parts().combine == Combine::Sum {
            self.ensure_no_shares("drop_tree")?;
        }
        let mut parts = self.logged(format!("drop_tree({tree}): it began with {words}"));
        parts.trees.remove(tree);
        Self::new(parts)
    }

    /// Sets a leaf's value for each output. Class shares must be probabilities that add up to 1.
    pub fn set_leaf_value(&self, tree: usize, leaf: usize, value: &[f64]) -> Result<Self> {
        let (old, new) = (self.checked(self.leaf(tree, leaf)?)?, self.checked(value)?);
        let are_shares = value.iter().all(|share| (0.0..=1.0).contains(share))
            && (value.iter().sum::<f64>() - 1.0).abs() <= 1e-9;
        ensure!(
            are_shares || !self.holds_shares(),
            "class shares must lie between 0 and 1 and add up to 1, unlike {new}"
        );
        let mut parts = self.logged(format!("set_leaf_value({tree}, {leaf}): {old} becomes {new}"));
        parts.trees[tree].value_mut(leaf).copy_from_slice(value);
        parts.trees[tree].pool_leaves();
        Self::new(parts)
    }

    /// Sets the base margin for each output.
    pub fn set_base(&self, base: &[f64]) -> Result<Self> {
        self.ensure_no_vote("a new base")?;
        self.ensure_no_shares("a new base")?;
        let (old, new) = (self.checked(self.base())?, self.checked(base)?);
        Self::new(Parts { base: base.to_vec(), ..self.logged(format!("set_base: {old} becomes {new}")) })
    }

    /// The same model with an empty log, for a learner whose steps are edits.
    pub fn without_edits(&self) -> Result<Self> {
        Self::new(Parts { edits: Vec::new(), ..self.parts().clone() })
    }

    /// The schema, the base and the log alone, for a learner that adds the trees by edits.
    pub fn without_trees(&self) -> Result<Self> {
        Self::new(Parts { trees: Vec::new(), ..self.parts().clone() })
    }

    /// A copy of the contents with one more line in the log.
    pub(crate) fn logged(&self, line: String) -> Parts {
        let mut parts = self.parts().clone();
        parts.edits.push(line);
        parts
    }

    /// Whether the leaves are probabilities themselves, with no link to keep them valid.
    fn holds_shares(&self) -> bool {
        self.parts().link == Link::Identity && !self.schema().classes.is_empty()
    }

    fn ensure_no_shares(&self, edit: &str) -> Result<()> {
        ensure!(
            !self.holds_shares(),
            "the leaves hold class shares, and {edit} would keep them from adding up to 1"
        );
        Ok(())
    }

    pub(super) fn ensure_sum(&self, edit: &str) -> Result<()> {
        self.ensure_no_vote(edit)?;
        ensure!(self.parts().combine == Combine::Sum, "{edit} needs a sum of trees, not a mean");
        Ok(())
    }

    /// A usable value, in words for the log.
    fn checked(&self, value: &[f64]) -> Result<String> {
        let outputs = self.trees().first().map_or(self.base().len(), Tree::width);
        ensure!(value.len() == outputs, "the model needs {outputs} values here, not {}", value.len());
        let words = value.iter().copied().map(number).collect::<Vec<_>>().join(", ");
        ensure!(value.iter().all(|part| part.is_finite()), "a value must be finite, not {words}");
        Ok(words)
    }

    fn next_split(&self, cut: &Cut<'_>, region: &Region) -> Result<Split> {
        let order = self.splits().map(|split| split.order.saturating_add(1)).max().unwrap_or(0);
        Ok(Split { order, ..cut.split(self.schema(), region, None)? })
    }

    /// Finishes an edit that changed the cut at `node`: refuses a branch that no row can take, and
    /// estimates the weights that have changed from the feature profiles.
    fn reshaped(&self, parts: Parts, index: usize, node: usize) -> Result<Self> {
        let mut parts = Self::new(parts)?.parts().clone();
        let features = &self.schema().features;
        let tree = &mut parts.trees[index];
        let regions = tree.regions(features);
        let mut pending = vec![node];
        while let Some(parent) = pending.pop() {
            let Some(split) = tree.split_at(parent).cloned() else { continue };
            let mut shares = Vec::new();
            for (branch, child) in split.children().enumerate() {
                let words = || split.describe(branch, features);
                ensure!(
                    !regions[child].is_empty(),
                    "no row could reach node {child} of tree {index} ({})",
                    words()
                );
                // Below the edited cut, the proportions that training counted remain the best guess.
                let share = if parent == node {
                    let own_test = Split::new(split.test.clone(), split.missing);
                    branch_share(&regions[node], &own_test, branch, features)
                } else {
                    tree.weight(child)
                };
                shares.push(share.max(1e-9));
            }
            let total: f64 = shares.iter().sum();
            for (child, share) in split.children().zip(shares) {
                tree.set_weight(child, tree.weight(parent) * (share / total));
                pending.push(child);
            }
        }
        tree.pool_leaves();
        Self::new(parts)
    }
}
