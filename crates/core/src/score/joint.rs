//! A tree of joint tests, laid out flat and walked by a block of rows at once.

use std::ops::Range;

use crate::model::{Axis, Test, Tree};
use crate::schema::is_unknown_level;

/// Up to this many edges are all compared, which beats a search.
const FEW_EDGES: usize = 4;
/// Levels below this position are looked up directly.
const FEW_LEVELS: usize = 64;

const LEAF: u32 = 1 << 31;

#[derive(Clone, Debug)]
enum Bins {
    /// Padded with infinity.
    Few([f64; FEW_EDGES]),
    /// The bins of the first levels, and that of all others.
    Levels(Box<[u16]>, u32),
    Searched(Box<Axis>),
}

#[derive(Clone, Debug)]
struct Reader {
    slot: usize,
    n_bins: u32,
    bins: Bins,
}

#[derive(Clone, Debug)]
struct Cut {
    readers: Range<usize>,
    /// Where its cells start in `children`.
    first_cell: usize,
}

#[derive(Clone, Debug)]
pub(super) struct JointTree {
    cuts: Vec<Cut>,
    readers: Vec<Reader>,
    /// For each cell of each cut: the child's position in `cuts`, or [`LEAF`] plus its node.
    children: Vec<u32>,
}

impl JointTree {
    /// `None` unless every test is joint. `slots` gives each feature's position among those read.
    pub fn new(tree: &Tree, slots: &[usize]) -> Option<Self> {
        let mut places: Vec<u32> = (LEAF..).take(tree.n_nodes()).collect();
        tree.cuts().zip(0..).for_each(|((node, _), place)| places[node] = place);
        let mut flat = Self { cuts: Vec::new(), readers: Vec::new(), children: Vec::new() };
        for (_, split) in tree.cuts() {
            let Test::Joint { axes, branches, .. } = &split.test else { return None };
            let (first, first_cell) = (flat.readers.len(), flat.children.len());
            flat.readers.extend(axes.iter().map(|axis| Reader::new(axis, slots)));
            let places = &places[split.first_child as usize..];
            flat.children.extend(branches.iter().map(|&branch| places[usize::from(branch)]));
            flat.cuts.push(Cut { readers: first..flat.readers.len(), first_cell });
        }
        Some(flat)
    }

    /// Sets the leaf of each row. `values` has a run of all rows for each slot.
    #[inline(always)]
    pub fn run(&self, values: &[f64], leaves: &mut [u32]) {
        let rows = leaves.len();
        leaves.fill(0);
        let mut active: Vec<u32> = (0..rows as u32).collect();
        // One step for every row in turn, so that the processor overlaps their memory reads.
        while !active.is_empty() {
            let mut kept = 0;
            for at in 0..active.len() {
                let row = active[at] as usize;
                let Some(cut) = self.cuts.get(leaves[row] as usize) else { continue };
                let mut cell = 0;
                for reader in &self.readers[cut.readers.clone()] {
                    cell = cell * reader.n_bins + reader.bin(values[reader.slot * rows + row]);
                }
                leaves[row] = self.children[cut.first_cell + cell as usize];
                active[kept] = row as u32;
                kept += usize::from(leaves[row] < LEAF);
            }
            active.truncate(kept);
        }
        leaves.iter_mut().for_each(|leaf| *leaf %= LEAF);
    }
}

impl Reader {
    fn new(axis: &Axis, slots: &[usize]) -> Self {
        let n_bins = axis.n_bins() as u32;
        let bins = match axis {
            Axis::Edges { edges, .. } if edges.len() <= FEW_EDGES => {
                Bins::Few(std::array::from_fn(|at| edges.get(at).copied().unwrap_or(f64::INFINITY)))
            }
            Axis::Levels { listed, others, .. }
                if listed.iter().all(|level| (level.0 as usize) < FEW_LEVELS) =>
            {
                let levels = 0..listed.last().map_or(0, |last| last.0 + 1);
                Bins::Levels(levels.map(|level| axis.bin(level.into()) as u16).collect(), (*others).into())
            }
            _ => Bins::Searched(Box::new(axis.clone())),
        };
        Self { slot: slots[axis.feature()], n_bins, bins }
    }

    #[inline(always)]
    fn bin(&self, value: f64) -> u32 {
        let present = match &self.bins {
            Bins::Few(edges) => edges.iter().map(|&edge| u32::from(edge < value)).sum(),
            Bins::Levels(_, others) if is_unknown_level(value) => return *others,
            Bins::Levels(bins, others) => {
                bins.get(value as u32 as usize).map_or(*others, |&bin| u32::from(bin))
            }
            Bins::Searched(axis) => return axis.bin(value) as u32,
        };
        std::hint::select_unpredictable(value.is_nan(), self.n_bins - 1, present)
    }
}
