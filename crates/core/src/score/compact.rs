//! A deep tree in eight bytes a node, numbered as in the model.

use super::key;
use crate::model::{Side, Split, Surrogate, Test, Tree};
use crate::schema::Feature;

/// Missing values go right.
const MISSING_RIGHT: u32 = 1;
/// Missing values ask the next surrogate.
const HAS_SURROGATES: u32 = 2;
/// The bound has a bit per key, set if it goes right.
const ON_LEVELS: u32 = 4;
/// Those bits take several words, and the bound says where they start in [`Compact::level_words`].
const MANY_LEVELS: u32 = 8;
const FLAG_BITS: u32 = 4;

/// A bit that no node number has, to mark the rows whose key does not tell their side.
pub(super) const IN_DOUBT: u32 = 1 << 30;

/// Showing a cut to all rows costs about as much as walking this share of them past it.
const BUSY_SHARE: f64 = 0.1;
const MOST_BUSY_CUTS: usize = 64;
/// With more, a block's keys could not be numbered in 32 bits.
const MOST_SLOTS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Node(u64);

impl Node {
    fn new(bound: u32, link: u32) -> Self {
        Self(u64::from(bound) << 32 | u64::from(link))
    }

    /// Keys above it go right, unless the cut is on levels.
    #[inline(always)]
    fn bound(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// From the top: the left child, the feature's slot and the flags.
    #[inline(always)]
    fn link(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    fn has(self, flag: u32) -> bool {
        self.link() & flag != 0
    }

    #[inline(always)]
    pub fn is_leaf(self) -> bool {
        self.link() == 0
    }

    #[inline(always)]
    pub fn has_many_levels(self) -> bool {
        self.has(MANY_LEVELS)
    }

    /// Whether `key` does not tell the side.
    #[inline(always)]
    pub fn doubts(self, key: u32) -> bool {
        let tied = (key == self.bound()) & !self.has(ON_LEVELS);
        tied | (key == key::CODE) | ((key == key::MISSING) & self.has(HAS_SURROGATES))
    }
}

/// How the bits of a link are shared between the child and the slot.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    child_shift: u32,
}

impl Layout {
    #[inline(always)]
    pub fn slot(self, node: Node) -> u32 {
        (node.link() & ((1 << self.child_shift) - 1)) >> FLAG_BITS
    }

    /// The child for a key that is not in doubt, at a node without many levels.
    #[inline(always)]
    pub fn child(self, node: Node, key: u32) -> u32 {
        let side = if node.has(ON_LEVELS) {
            node.bound().wrapping_shr(key) & 1
        } else {
            u32::from(key > node.bound())
        };
        (node.link() >> self.child_shift)
            + if key == key::MISSING { node.link() & MISSING_RIGHT } else { side }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Compact {
    pub nodes: Box<[Node]>,
    pub layout: Layout,
    pub level_words: Box<[u32]>,
    /// The cuts that much of the training weight passed, parents first.
    pub busy_cuts: Box<[u32]>,
    /// The surrogates of all cuts. In place of a child, each has 1 if it is mirrored.
    stand_ins: Box<[Node]>,
    /// Where each node's surrogates start; empty in a tree without any.
    first_stand_in: Box<[u32]>,
}

impl Compact {
    /// `None` if a test reads several features, or a link has no room for the tree's numbers.
    /// `slots` gives each feature's position among the `n_slots` that are read.
    pub fn new(tree: &Tree, features: &[Feature], slots: &[usize], n_slots: usize) -> Option<Self> {
        let child_shift = FLAG_BITS + n_slots.next_power_of_two().ilog2();
        if n_slots > MOST_SLOTS || tree.n_nodes() > (u32::MAX >> child_shift) as usize {
            return None;
        }
        let (mut level_words, mut busy_cuts) = (Vec::new(), Vec::new());
        let mut pack = |test: &Test, child: u32, flags: u32| {
            let feature = test.feature()?;
            let (bound, kind) = match test {
                Test::Threshold { at, .. } => (key::bound(*at), 0),
                Test::Categories { left, .. } => {
                    level_bound(features[feature].n_levels()?, left, &mut level_words)?
                }
                // Tests on codes or missingness send every ordinary value right.
                _ => (key::CODE, 0),
            };
            Some(Node::new(bound, child << child_shift | (slots[feature] as u32) << FLAG_BITS | kind | flags))
        };
        let mut nodes = vec![Node::default(); tree.n_nodes()];
        let (mut stand_ins, mut first_stand_in) = (Vec::new(), Vec::new());
        for (node, Split { test, surrogates, missing, first_child, .. }) in tree.cuts() {
            let missing_right = *missing == Side::Right;
            let flags =
                if surrogates.is_empty() { MISSING_RIGHT * u32::from(missing_right) } else { HAS_SURROGATES };
            nodes[node] = pack(test, *first_child, flags)?;
            if !surrogates.is_empty() {
                first_stand_in.resize(tree.n_nodes(), 0);
                first_stand_in[node] = u32::try_from(stand_ins.len()).ok()?;
            }
            for (rank, Surrogate { test, mirror, .. }) in surrogates.iter().enumerate() {
                let flags = match test {
                    Test::IsMissing { .. } => 0,
                    _ if rank + 1 < surrogates.len() => HAS_SURROGATES,
                    _ => MISSING_RIGHT * u32::from(missing_right != *mirror),
                };
                stand_ins.push(pack(test, u32::from(*mirror), flags)?);
            }
            let busy = tree.weight(node) > BUSY_SHARE * tree.weight(0) && !nodes[node].has_many_levels();
            if busy && busy_cuts.len() < MOST_BUSY_CUTS {
                busy_cuts.push(node as u32);
            }
        }
        Some(Self {
            nodes: nodes.into(),
            layout: Layout { child_shift },
            level_words: level_words.into(),
            busy_cuts: busy_cuts.into(),
            stand_ins: stand_ins.into(),
            first_stand_in: first_stand_in.into(),
        })
    }

    /// The leaf of one row. `key_in` gives its key in a slot, and `settle` the next node where that is in doubt.
    #[inline]
    pub fn leaf_of(&self, key_in: impl Fn(u32) -> u32, settle: impl Fn(usize) -> usize) -> u32 {
        let mut place = 0;
        while let Some(&node) = self.nodes.get(place as usize).filter(|node| !node.is_leaf()) {
            let key = key_in(self.layout.slot(node));
            place = if node.doubts(key) { settle(place as usize) as u32 } else { self.child(node, key) };
        }
        place
    }

    /// The child at any node, for a key that is not in doubt.
    #[inline(always)]
    fn child(&self, node: Node, key: u32) -> u32 {
        self.layout.child(if node.has_many_levels() { self.narrowed(node, key) } else { node }, key)
    }

    /// The child that the surrogates choose for a row that lacks the value at `place`, unless a key
    /// leaves that in doubt. `key_in` gives the row's key in a slot.
    #[inline(always)]
    pub fn ask_surrogates(&self, place: usize, key_in: impl Fn(u32) -> u32) -> Option<u32> {
        let left = self.nodes[place].link() >> self.layout.child_shift;
        for &node in &self.stand_ins[*self.first_stand_in.get(place)? as usize..] {
            let key = key_in(self.layout.slot(node));
            if !node.doubts(key) {
                return Some(left + self.child(node, key) % 2);
            }
            if key != key::MISSING {
                break;
            }
        }
        None
    }

    /// `node`, with the one word of its levels that holds the bit of `key` if it has many.
    #[inline(always)]
    pub fn narrowed(&self, node: Node, key: u32) -> Node {
        let many = node.has_many_levels();
        let word = self.level_words
            [std::hint::select_unpredictable(many, node.bound().wrapping_add(key / 32), 0) as usize];
        Node::new(std::hint::select_unpredictable(many, word, node.bound()), node.link())
    }
}

/// The bound and flags of a cut on levels, whose bits join `words` if they need more than one.
fn level_bound(n_levels: usize, left: &[u32], words: &mut Vec<u32>) -> Option<(u32, u32)> {
    let (start, count) = (words.len(), (n_levels + key::FIRST_LEVEL as usize).div_ceil(32));
    words.resize(start + count, u32::MAX);
    for key in left.iter().map(|level| level + key::FIRST_LEVEL) {
        words[start + key as usize / 32] &= !(1 << (key % 32));
    }
    if count == 1 {
        return Some((words.pop()?, ON_LEVELS));
    }
    Some((u32::try_from(words.len()).ok()? - count as u32, ON_LEVELS | MANY_LEVELS))
}
