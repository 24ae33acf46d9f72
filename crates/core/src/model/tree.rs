//! One tree, stored flat so that no walk needs recursion.

use super::split::Split;
use super::vote::Tally;
use crate::schema::Feature;

const LEAF: u32 = u32::MAX;

/// A tree whose root is node 0 and whose children always come after their parent.
///
/// Every node, inner or leaf, has a value per output and a training weight.
#[derive(Clone, Debug)]
pub struct Tree {
    /// Each node's position in `splits`; leaves, half of all nodes, pay for no split.
    split_of: Vec<u32>,
    splits: Vec<Split>,
    weights: Vec<f64>,
    values: Vec<f64>,
    width: usize,
    tally: Option<Tally>,
}

impl PartialEq for Tree {
    fn eq(&self, other: &Self) -> bool {
        self.tally == other.tally
            && self.weights == other.weights
            && self.values == other.values
            && self.cuts().eq(other.cuts())
    }
}

impl Tree {
    /// A tree of one leaf.
    pub fn leaf(value: &[f64], weight: f64) -> Self {
        Self::from_nodes(value.len(), [(value.to_vec(), weight, None)])
    }

    /// A tree of exactly these nodes, each with `width` values, for the validator to check.
    pub(super) fn from_nodes(
        width: usize,
        nodes: impl IntoIterator<Item = (Vec<f64>, f64, Option<Split>)>,
    ) -> Self {
        let mut tree =
            Self { split_of: vec![], splits: vec![], weights: vec![], values: vec![], width, tally: None };
        for (value, weight, split) in nodes {
            tree.split_of.push(split.as_ref().map_or(LEAF, |_| tree.splits.len() as u32));
            tree.splits.extend(split);
            tree.weights.push(weight);
            tree.values.extend(value);
        }
        tree
    }

    /// Turns `leaf` into an inner node and returns its first child. The children start with its
    /// value and equal shares of its weight.
    ///
    /// # Panics
    /// If `leaf` is not a leaf of this tree.
    pub fn split(&mut self, leaf: usize, mut split: Split) -> usize {
        assert_eq!(self.split_of[leaf], LEAF, "only a leaf can be split");
        let (first, branches) = (self.n_nodes(), split.test.n_branches());
        for _ in 0..branches {
            self.split_of.push(LEAF);
            self.weights.push(self.weights[leaf] / branches as f64);
            self.values.extend_from_within(leaf * self.width..(leaf + 1) * self.width);
        }
        split.first_child = first as u32;
        self.split_of[leaf] = self.splits.len() as u32;
        self.splits.push(split);
        first
    }

    /// Gives back the memory that growing reserved.
    pub(crate) fn shrink_to_fit(&mut self) {
        self.split_of.shrink_to_fit();
        self.splits.shrink_to_fit();
        self.weights.shrink_to_fit();
        self.values.shrink_to_fit();
    }

    /// The number of nodes.
    pub fn n_nodes(&self) -> usize {
        self.split_of.len()
    }

    /// The number of inner nodes.
    pub fn n_cuts(&self) -> usize {
        self.splits.len()
    }

    /// The most cuts on a path.
    pub fn depth(&self) -> usize {
        let mut depths = vec![0; self.n_nodes()];
        for (node, split) in self.cuts() {
            let below = depths[node] + 1;
            depths[split.children()].fill(below);
        }
        depths.into_iter().max().unwrap_or(0)
    }

    /// The number of values per node.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The class and row counts of a tree that votes.
    pub fn tally(&self) -> Option<&Tally> {
        self.tally.as_ref()
    }

    /// Makes the tree speak for one class.
    pub fn set_tally(&mut self, tally: Tally) {
        self.tally = Some(tally);
    }

    /// The split at `node`, or `None` at a leaf.
    #[inline]
    pub fn split_at(&self, node: usize) -> Option<&Split> {
        self.splits.get(self.split_of[node] as usize)
    }

    pub(crate) fn split_at_mut(&mut self, node: usize) -> Option<&mut Split> {
        self.splits.get_mut(self.split_of[node] as usize)
    }

    /// The inner nodes with their splits, parents first.
    pub fn cuts(&self) -> impl DoubleEndedIterator<Item = (usize, &Split)> {
        (0..self.n_nodes()).filter_map(|node| Some((node, self.split_at(node)?)))
    }

    /// The leaves, by node number.
    pub fn leaves(&self) -> impl Iterator<Item = usize> {
        (0..self.n_nodes()).filter(|&node| self.split_of[node] == LEAF)
    }

    /// Each node with its depth: parents first, and from left to right.
    pub fn walk(&self) -> impl Iterator<Item = (usize, usize)> {
        let mut pending = vec![(0, 0)];
        std::iter::from_fn(move || {
            let (node, depth) = pending.pop()?;
            let children = self.split_at(node).map_or(0..0, Split::children);
            pending.extend(children.rev().map(|child| (child, depth + 1)));
            Some((node, depth))
        })
    }

    /// The leaves from left to right.
    pub fn leaves_in_order(&self) -> Vec<usize> {
        self.walk().map(|(node, _)| node).filter(|&node| self.split_at(node).is_none()).collect()
    }

    /// The node's value for each output.
    #[inline]
    pub fn value(&self, node: usize) -> &[f64] {
        &self.values[node * self.width..][..self.width]
    }

    /// Mutable access to the node's values.
    pub fn value_mut(&mut self, node: usize) -> &mut [f64] {
        &mut self.values[node * self.width..][..self.width]
    }

    /// All values, node after node.
    pub(crate) fn values(&self) -> &[f64] {
        &self.values
    }

    /// The training weight that reached the node.
    pub fn weight(&self, node: usize) -> f64 {
        self.weights[node]
    }

    /// Sets the training weight of the node.
    pub fn set_weight(&mut self, node: usize, weight: f64) {
        self.weights[node] = weight;
    }

    /// Gives each inner node the total weight and the weighted mean value of its children.
    pub fn pool_leaves(&mut self) {
        for node in (0..self.n_nodes()).rev() {
            let Some(children) = self.split_at(node).map(Split::children) else { continue };
            let total: f64 = self.weights[children.clone()].iter().sum();
            let even = 1.0 / children.len() as f64;
            let share = |child: usize| if total > 0.0 { self.weights[child] / total } else { even };
            for output in 0..self.width {
                let part = |child| share(child) * self.values[child * self.width + output];
                self.values[node * self.width + output] = children.clone().map(part).sum();
            }
            self.weights[node] = total;
        }
    }

    /// A copy in which `node` is a leaf. The nodes that remain keep their order.
    pub(crate) fn cut_back(&self, node: usize) -> Self {
        self.reachable(Some(node))
    }

    /// A copy of the nodes that a branch leads to, in their order, with `leaf` made a leaf.
    pub(super) fn reachable(&self, leaf: Option<usize>) -> Self {
        let mut kept = vec![false; self.n_nodes()];
        kept[0] = true;
        for (parent, split) in self.cuts().filter(|cut| Some(cut.0) != leaf) {
            let stays = kept[parent];
            kept[split.children()].fill(stays);
        }
        let survivors: Vec<usize> = (0..self.n_nodes()).filter(|&old| kept[old]).collect();
        let renumbered = |split: &Split| {
            let first_child = survivors.partition_point(|&old| old < split.first_child as usize);
            Split { first_child: first_child as u32, ..split.clone() }
        };
        let nodes = survivors.iter().map(|&old| {
            let split = self.split_at(old).filter(|_| Some(old) != leaf).map(renumbered);
            (self.value(old).to_vec(), self.weights[old], split)
        });
        let tally = self.tally.as_ref().map(|Tally { class, counts }| Tally {
            class: *class,
            counts: survivors.iter().map(|&old| counts[old]).collect(),
        });
        Self { tally, ..Self::from_nodes(self.width, nodes) }
    }

    /// The reference router: the leaf that a row of encoded values reaches.
    #[inline]
    pub(crate) fn route(&self, features: &[Feature], row: &impl Fn(usize) -> f64) -> usize {
        let mut node = 0;
        while let Some(split) = self.split_at(node) {
            node = split.first_child as usize + split.branch(features, row);
        }
        node
    }
}
