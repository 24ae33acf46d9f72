//! The versioned JSON form of a model.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize, Serializer};

use super::ensemble::{Combine, Link, Model, Parts};
use super::monotone::Direction;
use super::rules::Rule;
use super::split::Split;
use super::text::number;
use super::tree::Tree;
use super::vote::{Decision, Tally, Vote};
use crate::capacity::ensure_memory;
use crate::data::Loss;
use crate::error::{Error, Result, ensure, invalid};
use crate::schema::{Feature, Label, Schema};

const FORMAT: &str = "bettertrees";
const VERSION: u64 = 1;

/// Nobody reads the rules of a model with more cuts, and they would dwarf it.
const MAX_CUTS_WITH_RULES: usize = 2048;
const MAX_JOINT_CUTS_WITH_RULES: usize = 16;
/// Long paths and long lists of levels make even few rules long.
const MAX_RULE_BYTES: usize = 4 << 20;
/// Editors on Windows put this first.
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document<'a, Rules, Trees> {
    format: String,
    version: u64,
    /// For people only: loading ignores it.
    #[serde(default)]
    rules: Rules,
    features: Cow<'a, [Feature]>,
    named: bool,
    classes: Cow<'a, [Label]>,
    link: Link,
    combine: Combine,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    vote: Option<Voting>,
    base: Vec<f64>,
    trees: Trees,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    loss: Option<Loss>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    offset: bool,
    #[serde(default)]
    lam: Option<f64>,
    #[serde(default)]
    monotone: Vec<(usize, Direction)>,
    #[serde(default)]
    edits: Cow<'a, [String]>,
}

type Loaded<'a> = Document<'a, IgnoredAny, Vec<Vec<Node<'a>>>>;

/// Lists the nodes of one tree at a time, so that saving takes little memory.
struct Written<'a>(&'a [Tree]);

impl Serialize for Written<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(nodes))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Voting {
    decision: Decision,
    majority: usize,
    tree_classes: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Node<'a> {
    /// For people only, like the rules.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    n_target: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    n_non_target: Option<u32>,
    value: Cow<'a, [f64]>,
    weight: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    split: Option<Cow<'a, Split>>,
}

impl Model {
    /// The model as JSON. Reading it back gives an equal model, bit for bit.
    #[expect(clippy::expect_used, reason = "JSON is UTF-8, and writing to memory cannot fail")]
    pub fn to_json(&self) -> String {
        let mut bytes = Vec::new();
        self.write_json(&mut bytes).expect("a model is plain data");
        String::from_utf8(bytes).expect("JSON is text")
    }

    /// Writes what [`Model::to_json`] returns, in small pieces.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        let Parts { schema, trees, base, combine, link, vote, loss, offset, lam, monotone, edits } =
            self.parts();
        let readable = self.n_cuts() <= MAX_CUTS_WITH_RULES;
        let tree_classes = self.tree_classes();
        // A joint test takes a paragraph, which each leaf below it would repeat.
        let worded = readable && (vote.is_none() || self.n_cuts() <= MAX_JOINT_CUTS_WITH_RULES);
        let rules = worded.then(|| self.rule_lines()).flatten().unwrap_or_default();
        let document = Document {
            format: FORMAT.to_owned(),
            version: VERSION,
            rules,
            features: Cow::from(&schema.features),
            named: schema.named,
            classes: Cow::from(&schema.classes),
            link: *link,
            combine: *combine,
            vote: vote.map(|Vote { decision, majority }| Voting { decision, majority, tree_classes }),
            base: base.clone(),
            trees: Written(trees),
            loss: *loss,
            offset: *offset,
            lam: *lam,
            monotone: monotone.clone(),
            edits: Cow::from(edits),
        };
        let write = if readable { serde_json::to_writer_pretty } else { serde_json::to_writer };
        Ok(write(out, &document)?)
    }

    /// A line for each leaf, unless they are too long to read.
    fn rule_lines(&self) -> Option<Vec<String>> {
        let mut bytes = 0;
        let within_limit = |line: String| {
            bytes += line.len();
            (bytes <= MAX_RULE_BYTES).then_some(line)
        };
        self.each_rule().map(|rule| rule_line(&rule)).map(within_limit).collect()
    }

    /// Reads and validates the JSON that [`Model::to_json`] or Python's `save` wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        let json = json.trim_start_matches(BYTE_ORDER_MARK);
        let Header { format, version } = serde_json::from_str(json).map_err(damaged)?;
        ensure!(format == FORMAT, "this is not a bettertrees model: its format is {format:?}");
        ensure!(version == VERSION, "the model has format version {version}; this release reads {VERSION}");
        ensure_memory(json.len().saturating_mul(2), "a model of this size")?;
        let document: Loaded = serde_json::from_str(json).map_err(damaged)?;
        let width = if document.vote.is_some() { 1 } else { document.base.len() };
        ensure!(
            document.trees.iter().flatten().all(|node| node.value.len() == width),
            "every node needs as many values as the base, or one if the trees vote: here {width}"
        );
        let owned = |node: Node| (node.value.into_owned(), node.weight, node.split.map(Cow::into_owned));
        let tree_classes = document.vote.as_ref().map_or(&[][..], |vote| &vote.tree_classes);
        ensure!(
            tree_classes.len() <= document.trees.len(),
            "tree_classes has more entries than there are trees"
        );
        let tree = |(index, nodes): (usize, Vec<Node>)| {
            let counts = nodes.iter().filter_map(|node| Some([node.n_target?, node.n_non_target?])).collect();
            let mut tree = Tree::from_nodes(width, nodes.into_iter().map(owned));
            if let Some(&class) = tree_classes.get(index) {
                tree.set_tally(Tally { class, counts });
            }
            tree
        };
        let (features, classes) = (document.features.into_owned(), document.classes.into_owned());
        Self::new(Parts {
            schema: Arc::new(Schema { features, named: document.named, classes }),
            trees: document.trees.into_iter().enumerate().map(tree).collect(),
            base: document.base,
            combine: document.combine,
            link: document.link,
            vote: document.vote.map(|Voting { decision, majority, .. }| Vote { decision, majority }),
            loss: document.loss,
            offset: document.offset,
            lam: document.lam,
            monotone: document.monotone,
            edits: document.edits.into_owned(),
        })
    }
}

fn damaged(error: serde_json::Error) -> Error {
    invalid!("this is not a valid bettertrees model: {error}")
}

/// Refuses the first bytes of a file that is something else altogether.
pub(super) fn check_start(start: &[u8]) -> Result<()> {
    let start = start.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(start);
    // A model of a later version deserves the message that names it.
    let versioned = start.trim_ascii_start().starts_with(b"{")
        && String::from_utf8_lossy(start).contains(&format!("{FORMAT:?}"));
    match serde_json::from_slice::<Loaded>(start) {
        Err(error) if !error.is_eof() && !versioned => Err(damaged(error)),
        _ => Ok(()),
    }
}

fn nodes(tree: &Tree) -> Vec<Node<'_>> {
    let mut paths = tree.tally().map(|_| tree.paths());
    let node = |node: usize| Node {
        path: paths
            .as_mut()
            .filter(|_| tree.split_at(node).is_none())
            .map(|paths| std::mem::take(&mut paths[node])),
        n_target: tree.tally().map(|tally| tally.counts[node][0]),
        n_non_target: tree.tally().map(|tally| tally.counts[node][1]),
        value: Cow::from(tree.value(node)),
        weight: tree.weight(node),
        split: tree.split_at(node).map(Cow::Borrowed),
    };
    (0..tree.n_nodes()).map(node).collect()
}

fn rule_line(rule: &Rule) -> String {
    let values: Vec<String> = rule.value.iter().copied().map(number).collect();
    format!("tree {}: {} when {}", rule.tree + 1, values.join(", "), rule.sentence)
}
