//! Training rows collapsed into cells: rows that reach the same leaves share a margin.

use rustc_hash::FxHashMap;

use super::basis::{Basis, Child, Term};
use super::design::{BLOCK_SLOTS, Design};
use super::newton::Coefficients;
use super::outcomes::{Outcomes, each_sum, keeps_offsets, unabsorbed_offsets};
use crate::context::Context;
use crate::data::{Encoded, Loss, Target};
use crate::error::{Result, ensure};
use crate::model::{Model, Side};
use crate::score::{BLOCK_ROWS, Block, Scorer};
use crate::simd::{add_scaled, vectorized};

const TASK_ROWS: usize = 65_536;

/// Up to this many nodes, a vector pass for each beats a look-up for each row.
const FEW_NODES: usize = 11;

/// With more cuts than this, few rows share a cell and looking for them costs more than it saves.
/// A cell saves more where it has several outputs.
const MAX_COLLAPSED_CUTS: [usize; 2] = [31, 63];

/// The dense solve grows with the cube of the number of cuts.
pub(super) const MAX_CUTS: usize = 1024;
const MAX_COEFFICIENTS: usize = 3072;

/// The most cuts that the dense solve takes when each has this many steps.
pub(super) fn most_cuts(outputs: usize) -> usize {
    MAX_CUTS.min((MAX_COEFFICIENTS / outputs).saturating_sub(1))
}

/// A model's trees as a linear model.
pub(super) struct Linear {
    /// Cut `k` is stored in slot `k + 1`.
    pub basis: Basis,
    /// Per tree and node, its place in the basis.
    pub nodes: Vec<Vec<Option<Child>>>,
    /// The coefficients that give the model's margins.
    pub coefficients: Coefficients,
}

impl Linear {
    pub fn new(model: &Model) -> Result<Self> {
        let (cuts, most) = (model.n_cuts(), most_cuts(model.base().len()));
        ensure!(cuts <= most, "this handles up to {most} cuts, and the model has {cuts}");
        Self::of_any_size(model)
    }

    /// Without the limit of the dense solve.
    pub fn of_any_size(model: &Model) -> Result<Self> {
        let cuts = model.n_cuts();
        let coefficients = model.base().iter().map(|&base| [vec![base], vec![0.0; cuts]].concat()).collect();
        let mut linear = Self { basis: Basis::default(), nodes: Vec::new(), coefficients };
        for tree in model.trees() {
            let mut nodes = vec![None; tree.n_nodes()];
            let first = linear.basis.size();
            for (node, split) in tree.cuts() {
                ensure!(split.test.n_branches() == 2, "a refit needs cuts with two branches");
                let cut = linear.basis.terms.len();
                linear.basis.terms.push(Term { parent: nodes[node], slot: cut + 1 });
                nodes[split.children()].copy_from_slice(&[Some((cut, Side::Left)), Some((cut, Side::Right))]);
            }
            for (output, coefficients) in linear.coefficients.iter_mut().enumerate() {
                let mut midpoints: Vec<f64> =
                    (0..tree.n_nodes()).map(|node| tree.value(node)[output]).collect();
                for ((node, split), index) in tree.cuts().rev().zip((first..linear.basis.size()).rev()) {
                    let (left, right) =
                        (midpoints[split.children().start], midpoints[split.children().start + 1]);
                    (midpoints[node], coefficients[index]) = (left.midpoint(right), left - right);
                }
                coefficients[0] += midpoints[0];
            }
            linear.nodes.push(nodes);
        }
        Ok(linear)
    }
}

/// The design and outcomes of the cells.
pub(super) struct Cells {
    pub design: Design,
    pub outcomes: Outcomes,
}

/// Rows or cells: their bits, two blocks to a word, and their sums.
struct Part {
    words: Vec<Vec<u32>>,
    /// The sums of [`Outcomes::by_class`], and for numbers last the training weight.
    sums: Vec<Vec<f64>>,
    /// The cell of each signature, when there are at most two words.
    known: FxHashMap<u64, u32>,
}

impl Part {
    fn new(n_words: usize, target: &Target<'_>) -> Self {
        let sums = vec![Vec::new(); target.totals.len() + usize::from(target.loss != Loss::LogLoss)];
        Self { words: vec![Vec::new(); n_words], sums, known: FxHashMap::default() }
    }

    #[inline(always)]
    fn cell(&mut self, signature: [u32; 2]) -> usize {
        let key = u64::from(signature[0]) << 32 | u64::from(signature[1]);
        self.known.get(&key).copied().unwrap_or_else(|| self.new_cell(key, signature)) as usize
    }

    #[cold]
    fn new_cell(&mut self, key: u64, signature: [u32; 2]) -> u32 {
        let cell = self.words[0].len() as u32;
        self.known.insert(key, cell);
        self.words.iter_mut().zip(signature).for_each(|(words, word)| words.push(word));
        self.sums.iter_mut().for_each(|sums| sums.push(0.0));
        cell
    }

    #[inline(always)]
    fn add(&mut self, cell: usize, target: &Target<'_>, row: usize) {
        let weight = target.weight(row);
        each_sum(target, row, weight, |sum, amount| self.sums[sum][cell] += amount);
        if target.loss != Loss::LogLoss {
            self.sums[2][cell] += weight;
        }
    }
}

impl Cells {
    /// Routes every row with the scorer itself, so that training and scoring cannot disagree.
    pub fn new(
        model: &Model,
        linear: &Linear,
        data: &Encoded<'_>,
        target: &Target<'_>,
        context: &Context,
    ) -> Result<Self> {
        let scorer = Scorer::new(model);
        let collapse = model.n_cuts() <= MAX_COLLAPSED_CUTS[usize::from(target.n_outputs() > 1)]
            && !keeps_offsets(target);
        let n_words = linear.basis.size().div_ceil(32);
        let marks: Vec<_> = linear.nodes.iter().map(|nodes| node_bits(&linear.basis, nodes)).collect();
        let rows = data.n_rows();
        let parts = context.map(rows * model.n_cuts(), (0..rows).step_by(TASK_ROWS), |first| {
            let (mut part, mut block) = (Part::new(n_words, target), Block::new(&scorer, data));
            let (mut words, mut cells) = (vec![[0u32; BLOCK_ROWS]; n_words], Vec::new());
            for start in (first..rows.min(first + TASK_ROWS)).step_by(BLOCK_ROWS) {
                let count = BLOCK_ROWS.min(rows - start);
                block.load(start, count);
                words.fill([0; BLOCK_ROWS]);
                words[0].fill(1);
                vectorized!(for (tree, marks) in marks.iter().enumerate() {
                    let leaves = block.leaves(tree);
                    for (word, bits) in marks {
                        mark(&mut words[*word], leaves, bits);
                    }
                });
                if collapse {
                    // Finding all cells first lets the look-ups overlap.
                    let signatures = words[0].iter().zip(&words[n_words - 1]).take(count);
                    cells.clear();
                    cells.extend(signatures.map(|(&first, &last)| part.cell([first, last])));
                    (start..).zip(&cells).for_each(|(row, &cell)| part.add(cell, target, row));
                } else {
                    part.words.iter_mut().zip(&words).for_each(|(all, new)| all.extend(&new[..count]));
                    part.sums.iter_mut().for_each(|sums| sums.resize(start + count - first, 0.0));
                    (start..start + count).for_each(|row| part.add(row - first, target, row));
                }
            }
            part
        })?;
        let merged = parts.into_iter().reduce(|mut all, part| {
            if collapse {
                for (index, (&first, &last)) in part.words[0].iter().zip(&part.words[n_words - 1]).enumerate()
                {
                    let cell = all.cell([first, last]);
                    all.sums.iter_mut().zip(&part.sums).for_each(|(all, new)| all[cell] += new[index]);
                }
            } else {
                all.words.iter_mut().zip(part.words).for_each(|(all, new)| all.extend(new));
                all.sums.iter_mut().zip(part.sums).for_each(|(all, new)| all.extend(new));
            }
            all
        });
        let Part { words, mut sums, .. } = merged.unwrap_or_else(|| Part::new(n_words, target));
        let block =
            |block: usize| words[block / 2].iter().map(|word| (word >> (block % 2 * 16)) as u16).collect();
        let blocks = (0..linear.basis.size().div_ceil(BLOCK_SLOTS)).map(block).collect();
        let mut weights = vec![0.0; words[0].len()];
        match target.loss {
            Loss::LogLoss => sums.iter().for_each(|class| add_scaled(&mut weights, 1.0, class)),
            _ => weights = sums.swap_remove(2),
        }
        let outcomes = Outcomes::new(target.loss, sums, unabsorbed_offsets(target, || 0..rows), weights);
        Ok(Self { design: Design { blocks }, outcomes })
    }

    /// The training weight of each cut's two children, after that of all rows.
    pub fn node_weights(&self, basis: &Basis) -> (f64, Vec<[f64; 2]>) {
        let by_slot = self.design.slot_sums(0..self.design.n_rows(), &self.outcomes.weights);
        let mut children = Vec::new();
        basis.child_sums(|slot| by_slot[slot], |node, left| (node - left).max(0.0), &mut children);
        (by_slot[0], children)
    }
}

/// Sets in each row's word the `bits` of its leaf.
#[inline(always)]
fn mark(words: &mut [u32], leaves: &[u32], bits: &[u32]) {
    if bits.len() > FEW_NODES {
        return words.iter_mut().zip(leaves).for_each(|(word, &leaf)| *word |= bits[leaf as usize]);
    }
    for (node, &bits) in (0..).zip(bits).filter(|(_, bits)| **bits != 0) {
        // A constant here would make this a masked store; see `moved_on`.
        let none = std::hint::black_box(0);
        words
            .iter_mut()
            .zip(leaves)
            .for_each(|(word, &leaf)| *word |= if leaf == node { bits } else { none });
    }
}

/// For each word that a tree touches, the bits that each of its nodes sets there.
fn node_bits(basis: &Basis, nodes: &[Option<Child>]) -> Vec<(usize, Vec<u32>)> {
    let mut words = std::collections::BTreeMap::new();
    for (node, &place) in nodes.iter().enumerate() {
        for (cut, _) in basis.path(place).filter(|child| child.1 == Side::Left) {
            let slot = basis.terms[cut].slot;
            words.entry(slot / 32).or_insert_with(|| vec![0; nodes.len()])[node] |= 1 << (slot % 32);
        }
    }
    words.into_iter().collect()
}
