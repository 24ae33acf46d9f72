//! Many small trees, scored on sets of rows. A set is 256 bits, so a cut costs a few vector operations
//! for a whole block, and each value is compared with its feature's thresholds once for all trees.

use std::ops::Range;

use super::walk::LEAST_ROWS;
use crate::model::{Condition, Model, Test, Tree};
use crate::schema::Feature;
use crate::simd::{lanewise, vectorized};

/// The rows of one block. Row `r` is bit `r / 32` of byte `r % 32`.
type Set = [u64; 4];

const MOST_ROWS: usize = 256;
/// A node's number must fit a byte.
const MOST_NODES: usize = 256;
/// With fewer cuts in all, per tree or per feature, comparing the values at each cut is as quick.
const LEAST_CUTS: [usize; 3] = [512, 2, 16];
/// The set that stays empty.
const NOBODY: u32 = 0;

/// The sets of one feature: missing values, each level or code, and then the ordinary values above no
/// threshold, above the first, and so on.
#[derive(Clone, Debug)]
struct Column {
    feature: usize,
    missing: usize,
    ordinary: usize,
    thresholds: Vec<f64>,
}

/// The rows that take one branch are the union of some sets.
#[derive(Clone, Debug)]
struct Cut {
    node: u8,
    /// The child that takes the union, and the one that takes the rest.
    children: [u8; 2],
    /// Most cuts need no more sets than these.
    first: [u32; 2],
    more: Range<u32>,
}

#[derive(Clone, Debug)]
struct Plan {
    cuts: Box<[Cut]>,
    more: Box<[u32]>,
    /// For each bit, the leaves whose number has it.
    leaves: [Box<[u8]>; 8],
}

/// A model's cuts in terms of sets.
#[derive(Clone, Debug)]
pub(super) struct SetPlans {
    columns: Vec<Column>,
    n_sets: usize,
    trees: Vec<Plan>,
}

/// The sets of a loaded block.
#[derive(Default)]
pub(super) struct Sets {
    of_values: Vec<Set>,
    of_nodes: Vec<Set>,
}

impl SetPlans {
    /// `None` where this way of scoring does not apply or does not pay. `slots` gives each feature's
    /// position in `used`.
    pub fn new(model: &Model, used: &[usize], slots: &[usize]) -> Option<Self> {
        let (features, trees, cuts) = (&model.schema().features, model.trees(), model.n_cuts());
        let least = LEAST_CUTS[0].max(LEAST_CUTS[1] * trees.len()).max(LEAST_CUTS[2] * used.len());
        if cuts < least || trees.iter().any(|tree| tree.n_nodes() > MOST_NODES) {
            return None;
        }
        let mut thresholds = vec![Vec::new(); used.len()];
        for split in model.splits() {
            if let Test::Threshold { feature, at, .. } = split.test {
                thresholds[slots[feature as usize]].push(at);
            }
        }
        let (mut columns, mut n_sets) = (Vec::new(), NOBODY as usize + 1);
        for (&feature, mut thresholds) in used.iter().zip(thresholds) {
            thresholds.sort_unstable_by(f64::total_cmp);
            thresholds.dedup();
            let listed = features[feature].n_levels().unwrap_or(features[feature].special().len());
            let (missing, ordinary) = (n_sets, n_sets + 1 + listed);
            n_sets = ordinary + 1 + thresholds.len();
            columns.push(Column { feature, missing, ordinary, thresholds });
        }
        let plan = |tree| Plan::new(tree, features, |feature| &columns[slots[feature]]);
        let trees = (n_sets <= 16 * cuts).then(|| trees.iter().map(plan).collect::<Option<_>>())??;
        Some(Self { columns, n_sets, trees })
    }

    /// Whether a block of this many rows is scored on sets.
    pub fn takes(&self, rows: usize) -> bool {
        (LEAST_ROWS..=MOST_ROWS).contains(&rows)
    }

    /// Sorts a block into `sets`. `values` holds a run of rows for each used feature.
    pub fn load(&self, features: &[Feature], values: &[f64], sets: &mut Sets) {
        sets.of_nodes.resize(MOST_NODES, Set::default());
        let sets = &mut sets.of_values;
        sets.clear();
        sets.resize(self.n_sets, Set::default());
        let runs = values.chunks_exact(values.len() / self.columns.len());
        for (Column { feature, missing, ordinary, thresholds }, values) in self.columns.iter().zip(runs) {
            let (is_categorical, special) =
                (features[*feature].n_levels().is_some(), features[*feature].special());
            for (row, &value) in values.iter().enumerate() {
                let set = match special.iter().position(|&code| code == value) {
                    Some(code) => missing + 1 + code,
                    None if value.is_nan() => *missing,
                    None if is_categorical => missing + 1 + value as usize,
                    None => ordinary + thresholds.partition_point(|&at| at < value),
                };
                sets[set][row % 32 / 8] |= 1 << (row % 8 * 8 + row / 32);
            }
            let mut above = Set::default();
            for set in sets[*ordinary..=ordinary + thresholds.len()].iter_mut().rev() {
                above = union(above, *set);
                *set = above;
            }
        }
    }

    /// Writes the leaf of each loaded row in the tree at `index`.
    pub fn leaves(&self, index: usize, Sets { of_values, of_nodes }: &mut Sets, leaves: &mut [u32]) {
        let (plan, Some(nodes)) = (&self.trees[index], of_nodes.first_chunk_mut::<MOST_NODES>()) else {
            return;
        };
        vectorized!({
            nodes[0] = [u64::MAX; 4];
            for Cut { node, children, first, more } in &plan.cuts {
                let mut taken = union(of_values[first[0] as usize], of_values[first[1] as usize]);
                for at in more.clone() {
                    taken = union(taken, of_values[plan.more[at as usize] as usize]);
                }
                let here = nodes[usize::from(*node)];
                nodes[usize::from(children[0])] = lanewise(|word| here[word] & taken[word]);
                nodes[usize::from(children[1])] = lanewise(|word| here[word] & !taken[word]);
            }
            let mut planes = [Set::default(); 8];
            for (plane, leaves) in planes.iter_mut().zip(&plan.leaves) {
                *plane =
                    leaves.iter().fold(Set::default(), |all, &leaf| union(all, nodes[usize::from(leaf)]));
            }
            transpose(&mut planes);
            let mut numbers = [[0; 8]; 32];
            numbers
                .iter_mut()
                .zip(planes.as_flattened())
                .for_each(|(bytes, word)| *bytes = word.to_le_bytes());
            leaves.iter_mut().zip(numbers.as_flattened()).for_each(|(leaf, &number)| *leaf = number.into());
        });
    }
}

impl Plan {
    /// `None` if a cut reads several features.
    fn new<'a>(tree: &Tree, features: &[Feature], column: impl Fn(usize) -> &'a Column) -> Option<Self> {
        let (mut cuts, mut more) = (Vec::new(), Vec::new());
        for (node, split) in tree.cuts() {
            // The left of a threshold is no union of sets. Elsewhere the left often lists fewer.
            let branch = usize::from(matches!(split.test, Test::Threshold { .. }));
            let Condition { feature, interval, codes, levels, missing } =
                Condition::of_branch(split, branch, features)?;
            let (column, special) = (column(feature), features[feature].special());
            let above = interval.and_then(|interval| interval.above);
            let codes = codes.iter().map(|code| special.partition_point(|other| other < code));
            let mut sets = (above
                .map(|low| column.ordinary + column.thresholds.partition_point(|&at| at <= low)))
            .into_iter()
            .chain(missing.then_some(column.missing))
            .chain(codes.chain(levels.iter().map(|&level| level as usize)).map(|at| column.missing + 1 + at))
            .map(|set| set as u32);
            let (first, start) = ([(); 2].map(|()| sets.next().unwrap_or(NOBODY)), more.len() as u32);
            more.extend(sets);
            let children = [branch, 1 - branch].map(|branch| (split.first_child as usize + branch) as u8);
            cuts.push(Cut { node: node as u8, children, first, more: start..more.len() as u32 });
        }
        let having = |bit| tree.leaves().filter(|leaf| leaf >> bit & 1 == 1).map(|leaf| leaf as u8).collect();
        Some(Self { cuts: cuts.into(), more: more.into(), leaves: std::array::from_fn(having) })
    }
}

#[inline(always)]
fn union(a: Set, b: Set) -> Set {
    lanewise(|word| a[word] | b[word])
}

/// Within each byte's place, bit `i` of plane `j` becomes bit `j` of plane `i`.
#[inline(always)]
fn transpose(planes: &mut [Set; 8]) {
    for (span, byte) in [(4, 0x0F), (2, 0x33), (1, 0x55)] {
        for pair in 0..4 {
            let low = pair / span * 2 * span + pair % span;
            let (a, b) = (planes[low], planes[low + span]);
            let differing: Set = lanewise(|word| (a[word] >> span ^ b[word]) & u64::from_ne_bytes([byte; 8]));
            planes[low] = lanewise(|word| a[word] ^ differing[word] << span);
            planes[low + span] = lanewise(|word| b[word] ^ differing[word]);
        }
    }
}
