//! A sum while it grows: its cuts, and which sampled rows each one sends left.

use crate::fit::basis::{Basis, Child, Term};
use crate::fit::design::Design;
use crate::fit::newton::Coefficients;
use crate::model::{Direction, Region, Side, Split, Tree, ordered_leaves};
use crate::schema::Feature;
use crate::search::placement::Placed;
use crate::simd::add_scaled;

/// A leaf, or `None` for the root of a new tree.
pub(super) type Leaf = Option<Child>;

#[derive(Clone, Debug)]
pub(super) struct Grown {
    pub split: Split,
    /// What the cut had to gain to be worth the search that found it.
    pub charge: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Sketch {
    pub design: Design,
    pub basis: Basis,
    pub cuts: Vec<Grown>,
    pub coefficients: Coefficients,
    /// The last estimate of the [`dispersions`](super::dispersion::dispersions).
    pub dispersions: [f64; 2],
}

impl Sketch {
    pub fn new(rows: usize, intercepts: Vec<f64>) -> Self {
        Self {
            design: Design::new(rows),
            basis: Basis::default(),
            cuts: Vec::new(),
            coefficients: intercepts.into_iter().map(|intercept| vec![intercept]).collect(),
            dispersions: [f64::INFINITY; 2],
        }
    }

    pub fn len(&self) -> usize {
        self.cuts.len()
    }

    pub fn n_trees(&self) -> usize {
        self.basis.terms.iter().filter(|term| term.parent.is_none()).count()
    }

    pub fn uses(&self, feature: usize) -> bool {
        self.cuts.iter().any(|cut| cut.split.test.feature() == Some(feature))
    }

    pub fn depth(&self, leaf: Leaf) -> usize {
        self.basis.path(leaf).count()
    }

    /// For each cut, whether each of its children is a leaf.
    fn open_children(&self) -> Vec<[bool; 2]> {
        let mut open = vec![[true; 2]; self.len()];
        self.basis
            .terms
            .iter()
            .filter_map(|term| term.parent)
            .for_each(|(cut, side)| open[cut][side as usize] = false);
        open
    }

    /// The leaves of all trees.
    pub fn leaves(&self) -> Vec<Child> {
        let open = self.open_children();
        let children = (0..self.len()).flat_map(|cut| [(cut, Side::Left), (cut, Side::Right)]);
        children.filter(|&(cut, side)| open[cut][side as usize]).collect()
    }

    /// The cuts whose children are both leaves.
    pub fn terminal_cuts(&self) -> Vec<usize> {
        let open = self.open_children();
        (0..self.len()).filter(|&cut| open[cut] == [true; 2]).collect()
    }

    pub fn rows(&self, leaf: Leaf) -> Vec<u32> {
        // A left child's slot already says everything about the path above it.
        let mut settled = false;
        let needed =
            self.basis.path(leaf).take_while(|child| !std::mem::replace(&mut settled, child.1 == Side::Left));
        self.design.rows_where(needed.map(|(cut, side)| (self.basis.terms[cut].slot, side == Side::Left)))
    }

    /// Adds a cut with coefficient 0, stored in the first slot that is neither in use nor `reserved`.
    pub fn push(&mut self, leaf: Leaf, placed: Placed, charge: f64, reserved: impl Fn(usize) -> bool) {
        let mut taken: Vec<bool> =
            (0..=self.design.n_slots()).map(|slot| Design::is_permanent(slot) || reserved(slot)).collect();
        self.basis.terms.iter().for_each(|term| taken[term.slot] = true);
        let slot = taken.iter().take_while(|&&taken| taken).count();
        self.design.assign(slot, &placed.left_rows);
        self.basis.terms.push(Term { parent: leaf, slot });
        self.cuts.push(Grown { split: placed.split, charge });
        self.coefficients.iter_mut().for_each(|own| own.push(0.0));
    }

    /// Removes a terminal cut.
    pub fn remove(&mut self, cut: usize) {
        self.cuts.remove(cut);
        for own in &mut self.coefficients {
            own.remove(cut + 1);
        }
        self.basis.terms.remove(cut);
        for (parent, _) in self.basis.terms.iter_mut().filter_map(|term| term.parent.as_mut()) {
            *parent -= usize::from(*parent > cut);
        }
    }

    /// The pairs of leaves whose first value must not exceed the second.
    pub fn ordered_leaves(
        &self,
        monotone: &[(usize, Direction)],
        features: &[Feature],
    ) -> Vec<(Child, Child)> {
        if monotone.is_empty() {
            return Vec::new();
        }
        let (everything, mut regions) = (Region::default(), Vec::<[Region; 2]>::new());
        for (term, grown) in self.basis.terms.iter().zip(&self.cuts) {
            let region = term.parent.map_or(&everything, |(cut, side)| &regions[cut][side as usize]);
            let children =
                [0, 1].map(|branch| region.narrowed(regions.len(), &grown.split, branch, features));
            regions.push(children);
        }
        let mut by_tree = vec![Vec::new(); self.len()];
        for (cut, side) in self.leaves() {
            let root = self.basis.path(Some((cut, side))).last().map_or(cut, |child| child.0);
            by_tree[root].push(((cut, side), &regions[cut][side as usize]));
        }
        by_tree.iter().flat_map(|leaves| ordered_leaves(leaves, monotone, features)).collect()
    }

    /// The trees, with the values that the coefficients times `scale` give them.
    pub fn trees(&self, scale: f64) -> Vec<Tree> {
        let mut trees = Vec::new();
        let mut first_children: Vec<(usize, usize)> = Vec::new();
        for (cut, (term, grown)) in self.basis.terms.iter().zip(&self.cuts).enumerate() {
            let (tree, node) = match term.parent {
                Some((parent, side)) => (first_children[parent].0, first_children[parent].1 + side as usize),
                None => {
                    trees.push(Tree::leaf(&vec![0.0; self.coefficients.len()], 1.0));
                    (trees.len() - 1, 0)
                }
            };
            let first = trees[tree].split(node, Split { order: cut as u32, ..grown.split.clone() });
            let steps: Vec<f64> = self.coefficients.iter().map(|own| own[cut + 1]).collect();
            add_scaled(trees[tree].value_mut(first), scale / 2.0, &steps);
            add_scaled(trees[tree].value_mut(first + 1), -scale / 2.0, &steps);
            first_children.push((tree, first));
        }
        trees
    }
}
