//! One row of a small sum: every cut gives a bit, and each tree looks its value up by its bits.
//!
//! No cut waits for the answer of another, and nothing branches on the row.

use super::plan::{Plan, Probe, Source, Step};
use crate::model::Tree;

/// A table has an entry for each way that its cuts can answer.
const MOST_TABLE_CUTS: usize = 10;

/// Whether `sign * value >= bound`, which NaN never is.
#[derive(Clone, Debug)]
struct Comparison {
    feature: usize,
    sign: f64,
    bound: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Lookup {
    /// From the highest bit to the lowest.
    comparisons: Vec<Comparison>,
    /// The cuts on levels, special codes and sums, each with its bit.
    others: Vec<(usize, Step)>,
    /// From the lowest bits up: each table's number of cuts, and where it starts in `values`.
    tables: Vec<(u32, usize)>,
    values: Vec<f64>,
}

impl Lookup {
    /// `None` unless the trees have one output and steps, and all their cuts fit in a word.
    pub fn new(trees: &[Tree], plans: &[Plan]) -> Option<Self> {
        let mut lookup = Self::default();
        for (tree, plan) in trees.iter().zip(plans) {
            let Plan::Steps(steps) = plan else { return None };
            if tree.width() > 1
                || steps.len() > MOST_TABLE_CUTS
                || lookup.comparisons.len() + steps.len() > 64
            {
                return None;
            }
            steps.iter().for_each(|step| lookup.add(step));
            let values = (0..1 << steps.len()).map(|bits: usize| {
                let take = |node, (index, step): (usize, &Step)| {
                    step.advance(node, (bits >> index & 1 == 1) != is_reversed(step))
                };
                tree.values()[steps.iter().enumerate().fold(0, take) as usize]
            });
            lookup.add_table(steps.len() as u32, values);
        }
        lookup.comparisons.reverse();
        Some(lookup)
    }

    /// The first trees share one table of their sum, which leaves the order of additions as it is.
    fn add_table(&mut self, cuts: u32, values: impl Iterator<Item = f64>) {
        match &mut self.tables[..] {
            [(known, _)] if (*known + cuts) as usize <= MOST_TABLE_CUTS => {
                *known += cuts;
                let sums = values.flat_map(|value| self.values.iter().map(move |sum| sum + value));
                self.values = sums.collect();
            }
            _ => {
                self.tables.push((cuts, self.values.len()));
                self.values.extend(values);
            }
        }
    }

    fn add(&mut self, step: &Step) {
        let (feature, sign, bound) = match (&step.source, &step.probe) {
            (&Source::Feature(feature), Probe::Above(at)) => (feature, 1.0, at.next_up()),
            (&Source::Feature(feature), Probe::NotUpTo(at)) => (feature, -1.0, -at),
            (&Source::Feature(feature), Probe::Present) => (feature, 1.0, f64::NEG_INFINITY),
            _ => {
                self.others.push((self.comparisons.len(), step.clone()));
                (0, 1.0, f64::NAN)
            }
        };
        self.comparisons.push(Comparison { feature, sign, bound });
    }

    /// The sum of the leaves that an encoded row reaches, in the order of the trees.
    #[inline]
    pub fn total(&self, row: &[f64]) -> f64 {
        let answer = |bits: u64, Comparison { feature, sign, bound }: &Comparison| {
            bits << 1 | u64::from(sign * row[*feature] >= *bound)
        };
        // Groups of four do not wait for each other's bits.
        let (fours, rest) = self.comparisons.as_chunks::<4>();
        let bits = fours.iter().fold(0, |bits, four| bits << 4 | four.iter().fold(0, answer));
        let mut bits = rest.iter().fold(bits, answer);
        for (bit, step) in &self.others {
            bits |= u64::from(step.goes_right(row) != is_reversed(step)) << bit;
        }
        let mut total = 0.0;
        for &(cuts, start) in &self.tables {
            total += self.values[start + (bits & !(u64::MAX << cuts)) as usize];
            bits >>= cuts;
        }
        total
    }
}

/// Whether the step's bit is set for the left side, because NaN goes right and never sets a bit.
fn is_reversed(step: &Step) -> bool {
    matches!(step.probe, Probe::NotUpTo(_))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::model::{Side, Split, Test};
    use crate::schema::{Feature, Kind};

    const MARKS: [f64; 7] = [0.0, -0.0, 0.1, -9.0, 5e-324, f64::MAX, f64::MIN];

    fn random_tree(rng: &mut Rng) -> Tree {
        let (mut tree, mut leaves) = (Tree::leaf(&[0.0], 1.0), vec![0]);
        for _ in 0..rng.usize(..=8) {
            let (at, missing) = (MARKS[rng.usize(..MARKS.len())], Side::left_if(rng.bool()));
            let split = match rng.u8(..6) {
                0 => Split::new(Test::IsMissing { feature: rng.u32(..3) }, Side::Left),
                1 => Split::new(Test::Categories { feature: 2, left: [rng.u32(..3)].into() }, missing),
                3 => Split::new(Test::Oblique { terms: [(0, 1.0), (1, -2.5)].into(), at }, missing),
                2 => Split::new(Test::Codes { feature: 1, left: [-9.0].into() }, missing),
                _ => {
                    Split::new(Test::Threshold { feature: rng.u32(..2), at, codes_left: [].into() }, missing)
                }
            };
            let first = tree.split(leaves.swap_remove(rng.usize(..leaves.len())), split);
            leaves.extend([first, first + 1]);
        }
        leaves.into_iter().for_each(|leaf| tree.value_mut(leaf)[0] = rng.f64());
        tree
    }

    #[test]
    fn a_lookup_adds_the_leaves_of_the_reference_router() {
        let number = |special| Kind::Number { special };
        let kinds = [number(vec![]), number(vec![-9.0]), Kind::Code { levels: vec![1.0, 2.0, 3.0] }];
        let features = kinds.map(|kind| Feature::new("x", kind));
        for seed in 0..200 {
            let rng = &mut Rng::with_seed(seed);
            let trees: Vec<Tree> = (0..rng.usize(..=8)).map(|_| random_tree(rng)).collect();
            let plans: Vec<Plan> =
                trees.iter().map(|tree| Plan::new(tree, &features, &[0, 1, 2], 3)).collect();
            let lookup = Lookup::new(&trees, &plans).unwrap();
            for _ in 0..50 {
                let level = [0.0, 1.0, 2.0, f64::NAN][rng.usize(..4)];
                let mut value = || {
                    let mark = MARKS[rng.usize(..MARKS.len())];
                    [mark, mark.next_up(), mark.next_down(), f64::NAN][rng.usize(..4)]
                };
                let row = [value(), value(), level];
                let leaf = |tree: &Tree| tree.values()[tree.route(&features, &|feature| row[feature])];
                assert_eq!(lookup.total(&row), trees.iter().map(leaf).sum::<f64>(), "seed {seed}, {row:?}");
            }
        }
    }
}
