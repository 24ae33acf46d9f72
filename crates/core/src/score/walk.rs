//! Many rows walking down a compact tree together, a level at a time.
//!
//! No row waits for another's loads, and no branch depends on the side that a row takes. Fetching
//! nodes, fetching keys and deciding are separate loops: the short ones keep many loads in flight, and
//! the long one vectorises.

use super::compact::{Compact, IN_DOUBT, Node};
use super::key;
use crate::simd::{moved_on, vectorized};

/// Dropping the rows that have arrived costs about as much as half a level.
const LEVELS_PER_SWEEP: usize = 4;
const LANES: usize = 16;
/// Fewer rows are quicker to walk one by one.
pub(super) const LEAST_ROWS: usize = 4;

/// The rows still on their way, and room for a level's work. It is kept between trees.
#[derive(Default)]
pub(super) struct Walk {
    rows: Vec<u32>,
    /// The number of the node at which each row stands.
    places: Vec<u32>,
    nodes: Vec<Node>,
    keys: Vec<u32>,
}

impl Walk {
    /// Finds the leaf of each row. `keys` holds a run of `leaves.len()` keys per slot, and `settle`
    /// gives the next node for a `(row, node)` whose keys do not tell its side.
    pub fn run(
        &mut self,
        tree: &Compact,
        keys: &[u32],
        leaves: &mut [u32],
        settle: &dyn Fn(usize, usize) -> usize,
    ) {
        let n_rows = leaves.len();
        if n_rows < LEAST_ROWS {
            for (row, leaf) in leaves.iter_mut().enumerate() {
                *leaf = tree.leaf_of(|slot| keys[slot as usize * n_rows + row], |node| settle(row, node));
            }
            return;
        }
        self.rows.clear();
        self.rows.extend(0..n_rows as u32);
        self.places.clear();
        self.places.resize(n_rows, 0);
        self.nodes.resize(n_rows, Node::default());
        self.keys.resize(n_rows, 0);
        vectorized!({
            pass_busy_cuts(tree, keys, &mut self.places);
            while !self.rows.is_empty() {
                for _ in 0..LEVELS_PER_SWEEP {
                    self.fetch(tree, keys, n_rows);
                    if descend(tree, &self.nodes, &self.keys, &mut self.places) {
                        self.settle(tree, keys, n_rows, settle);
                    }
                }
                self.sweep(tree, leaves);
            }
        });
    }

    #[inline(always)]
    fn fetch(&mut self, tree: &Compact, table: &[u32], n_rows: usize) {
        let (nodes, keys) = (&mut self.nodes[..self.rows.len()], &mut self.keys[..self.rows.len()]);
        gather(&tree.nodes, &self.places, nodes);
        let layout = tree.layout;
        for ((key, node), row) in keys.iter_mut().zip(&*nodes).zip(&self.rows) {
            *key = layout.slot(*node) * n_rows as u32 + row;
        }
        let Some(last) = table.len().checked_sub(1) else { return };
        keys.iter_mut().for_each(|key| *key = table[(*key as usize).min(last)]);
        if !tree.level_words.is_empty() {
            for (nodes, keys) in nodes.chunks_mut(LANES).zip(keys.chunks(LANES)) {
                if nodes.iter().fold(false, |any, node| any | node.has_many_levels()) {
                    nodes.iter_mut().zip(keys).for_each(|(node, &key)| *node = tree.narrowed(*node, key));
                }
            }
        }
    }

    #[inline(always)]
    fn settle(
        &mut self,
        tree: &Compact,
        table: &[u32],
        n_rows: usize,
        settle: &dyn Fn(usize, usize) -> usize,
    ) {
        for (chunk, places) in self.places.chunks_mut(LANES).enumerate() {
            let mut doubts =
                places.iter().enumerate().fold(0u32, |bits, (lane, place)| bits | (place / IN_DOUBT) << lane);
            while doubts != 0 {
                let lane = doubts.trailing_zeros() as usize;
                let index = chunk * LANES + lane;
                let (row, place) = (self.rows[index] as usize, (places[lane] - IN_DOUBT) as usize);
                let asked = || tree.ask_surrogates(place, |slot| table[slot as usize * n_rows + row]);
                let by_keys = (self.keys[index] == key::MISSING).then(asked).flatten();
                places[lane] = by_keys.unwrap_or_else(|| settle(row, place) as u32);
                doubts &= doubts - 1;
            }
        }
    }

    /// Notes where each row stands, and keeps those that are not at a leaf.
    #[inline(always)]
    fn sweep(&mut self, tree: &Compact, leaves: &mut [u32]) {
        let count = self.rows.len();
        let (rows, places, nodes) =
            (&mut self.rows[..count], &mut self.places[..count], &mut self.nodes[..count]);
        gather(&tree.nodes, places, nodes);
        let mut kept = 0;
        for index in 0..count {
            let (row, place) = (rows[index], places[index]);
            leaves[row as usize] = place;
            (rows[kept], places[kept]) = (row, place);
            kept += usize::from(!nodes[index].is_leaf());
        }
        self.rows.truncate(kept);
        self.places.truncate(kept);
    }
}

/// Clamping, unlike a bounds check, lets the loop be unrolled or vectorised.
#[inline(always)]
fn gather(table: &[Node], places: &[u32], out: &mut [Node]) {
    let Some(last) = table.len().checked_sub(1) else { return };
    out.iter_mut().zip(places).for_each(|(out, &place)| *out = table[(place as usize).min(last)]);
}

/// Shows every row to each busy cut in turn, which reads whole columns and fetches nothing.
#[inline(always)]
fn pass_busy_cuts(tree: &Compact, keys: &[u32], places: &mut [u32]) {
    for &busy in &tree.busy_cuts {
        let (node, layout) = (tree.nodes[busy as usize], tree.layout);
        let column = &keys[layout.slot(node) as usize * places.len()..];
        for (place, &key) in places.iter_mut().zip(column) {
            let moves = (*place == busy) & !node.doubts(key);
            *place = moved_on(*place, moves, layout.child(node, key));
        }
    }
}

/// Moves each row to a child, or marks it as [`IN_DOUBT`]. Returns whether any row is.
#[inline(always)]
fn descend(tree: &Compact, nodes: &[Node], keys: &[u32], places: &mut [u32]) -> bool {
    let (layout, mut marks) = (tree.layout, 0);
    for ((place, &node), &key) in places.iter_mut().zip(nodes).zip(keys) {
        let next = if node.doubts(key) { *place | IN_DOUBT } else { layout.child(node, key) };
        *place = moved_on(*place, !node.is_leaf(), next);
        marks |= *place;
    }
    marks & IN_DOUBT != 0
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::model::{Side, Split, Surrogate, Test, Tree};
    use crate::schema::{Feature, Kind};

    const CODES: [f64; 2] = [-9.0, 0.1];
    const MARKS: [f64; 14] =
        [0.0, -0.0, 1.0, -1.0, 0.1, -0.35, -9.0, 16_777_217.0, 1.7e15, 1e300, -1e300, 5e-324, -1e-50, 3.4e38];

    fn features() -> Vec<Feature> {
        let number = |special: &[f64]| Kind::Number { special: special.to_vec() };
        let levels = |count: u8| Kind::Code { levels: (0..count).map(f64::from).collect() };
        [levels(3), number(&[]), number(&CODES), number(&[]), levels(70), levels(30), levels(31)]
            .map(|kind| Feature::new("x", kind))
            .into()
    }

    /// A mark, or a neighbour of it in single or double precision.
    fn near_a_mark(rng: &mut Rng) -> f64 {
        let mark = MARKS[rng.usize(..MARKS.len())];
        let single = mark as f32;
        let singles = [single, single.next_up(), single.next_down()].map(f64::from);
        [[mark, mark.next_up(), mark.next_down()], singles][rng.usize(..2)][rng.usize(..3)]
    }

    fn random_test(rng: &mut Rng, features: &[Feature]) -> Test {
        let feature = rng.u32(..features.len() as u32);
        let codes = features[feature as usize].special().iter().copied();
        let codes: Box<[f64]> = codes.filter(|_| rng.bool()).collect();
        match features[feature as usize].n_levels() {
            _ if rng.u8(..12) == 0 => Test::IsMissing { feature },
            Some(count) => {
                Test::Categories { feature, left: (0..count as u32).filter(|_| rng.bool()).collect() }
            }
            None if !codes.is_empty() && rng.bool() => Test::Codes { feature, left: codes },
            None => {
                Test::Threshold { feature, at: near_a_mark(rng).clamp(f64::MIN, f64::MAX), codes_left: codes }
            }
        }
    }

    fn random_tree(rng: &mut Rng, features: &[Feature]) -> Tree {
        let (mut tree, mut leaves) = (Tree::leaf(&[0.0], 1.0), vec![0]);
        for _ in 0..rng.usize(..300) {
            let mut split = Split::new(random_test(rng, features), Side::Left);
            if !matches!(split.test, Test::IsMissing { .. }) {
                split.missing = Side::left_if(rng.bool());
                split.surrogates = (0..rng.usize(..3))
                    .map(|_| Surrogate {
                        test: random_test(rng, features),
                        mirror: rng.bool(),
                        association: 0.5,
                    })
                    .collect();
            }
            let first = tree.split(leaves.swap_remove(rng.usize(..leaves.len())), split);
            leaves.extend([first, first + 1]);
        }
        tree
    }

    #[test]
    fn a_walk_reaches_the_leaves_of_the_reference_router() {
        let (features, mut walk) = (features(), Walk::default());
        for seed in 0..300 {
            let rng = &mut Rng::with_seed(seed);
            let (tree, rows) = (random_tree(rng, &features), 1 + rng.usize(..20).pow(2));
            let mut value = |feature: &Feature| match feature.n_levels() {
                _ if rng.u8(..6) == 0 => f64::NAN,
                Some(count) => rng.usize(..count) as f64,
                None => near_a_mark(rng),
            };
            let columns: Vec<Vec<f64>> =
                features.iter().map(|of| (0..rows).map(|_| value(of)).collect()).collect();
            let mut keys = vec![0; rows * features.len()];
            for (slot, keys) in keys.chunks_mut(rows).enumerate() {
                key::fill(&features[slot], &columns[slot], keys);
            }
            let route = |row: usize| tree.route(&features, &|feature| columns[feature][row]) as u32;
            let expected: Vec<u32> = (0..rows).map(route).collect();

            let compact = Compact::new(&tree, &features, &[0, 1, 2, 3, 4, 5, 6], features.len()).unwrap();
            let settle = |row: usize, node| {
                let split = tree.split_at(node).unwrap();
                split.first_child as usize + split.branch(&features, &|feature| columns[feature][row])
            };
            let mut leaves = vec![0; rows];
            walk.run(&compact, &keys, &mut leaves, &settle);
            assert_eq!(leaves, expected, "seed {seed}");
        }
    }
}
