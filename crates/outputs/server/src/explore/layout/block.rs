//! Rectangles of placed nodes, from which a map is put together. Hosts lie one unit apart.

use fabtop_model::NodeId;
use serde::Serialize;
use utoipa::ToSchema;

/// The shape of the space that a laptop's screen leaves for the map.
pub const SCREEN_ASPECT: f32 = 1.8;

/// The room between a frame and what it holds, and more above for its label.
const PADDING: f32 = 0.8;
const MIN_LABEL_ROOM: f32 = 1.2;
const LABEL_SHARE_OF_WIDTH: f32 = 0.05;
const MAX_LABEL_ROOM: f32 = 5.0;

/// What the nodes within a frame have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum GroupKind {
    Subnet,
    /// A pod, a group of a Dragonfly+, a plane of a torus, or the nodes without a switch.
    Pod,
    Rail,
    /// A leaf with its hosts.
    Leaf,
    /// Switches whose cables may be drawn as one: spines, cores, or the 12 nodes of a TofuD unit.
    Tier,
}

pub struct Spot {
    pub node: NodeId,
    pub x: f32,
    pub y: f32,
}

pub struct Frame {
    /// The nodes of a tier. It is empty for other kinds.
    pub members: Vec<NodeId>,
    /// The room above its contents, for its label.
    room: f32,
    pub kind: GroupKind,
    pub label: String,
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

/// Nodes and frames, relative to the top left corner. A frame comes after those within it.
#[derive(Default)]
pub struct Block {
    pub width: f32,
    pub height: f32,
    pub spots: Vec<Spot>,
    pub frames: Vec<Frame>,
}

impl Block {
    pub fn sized(width: f32, height: f32) -> Block {
        Block {
            width,
            height,
            ..Block::default()
        }
    }

    pub fn put(&mut self, node: NodeId, x: f32, y: f32) {
        self.spots.push(Spot { node, x, y });
    }

    /// Takes in another block with its corner at this place, and grows to hold it.
    pub fn add(&mut self, other: Block, x: f32, y: f32) {
        self.width = self.width.max(x + other.width);
        self.height = self.height.max(y + other.height);

        for spot in other.spots {
            self.put(spot.node, spot.x + x, spot.y + y);
        }

        for mut frame in other.frames {
            frame.x += x;
            frame.y += y;
            self.frames.push(frame);
        }
    }

    /// Draws a frame along the block's edge.
    pub fn outlined(mut self, kind: GroupKind, label: String) -> Block {
        let mut members = Vec::new();
        if kind == GroupKind::Tier {
            members.extend(self.spots.iter().map(|spot| spot.node));
        }

        self.frames.push(Frame {
            members,
            room: 0.0,
            kind,
            label,
            x: 0.0,
            y: 0.0,
            width: self.width,
            height: self.height,
        });
        self
    }

    /// Draws a frame around the block, with room for its label.
    pub fn framed(self, kind: GroupKind, label: String) -> Block {
        let room = (self.width * LABEL_SHARE_OF_WIDTH).clamp(MIN_LABEL_ROOM, MAX_LABEL_ROOM);

        let mut outer = Block::sized(
            self.width + 2.0 * PADDING,
            self.height + 2.0 * PADDING + room,
        );
        outer.add(self, PADDING, PADDING + room);

        let mut outer = outer.outlined(kind, label);
        if let Some(frame) = outer.frames.last_mut() {
            frame.room = room;
        }
        outer
    }

    /// Mirrors the block, but keeps the room for each label on top.
    fn upside_down(mut self) -> Block {
        let bottom = self.height + self.frames.last().map_or(0.0, |outermost| outermost.room);

        for spot in &mut self.spots {
            spot.y = bottom - spot.y;
        }
        for frame in &mut self.frames {
            frame.y = bottom - frame.y - frame.height - frame.room;
        }

        self
    }
}

/// Blocks above and below a gap, into which the cables of all run without crossing the others.
pub struct Facing {
    /// It is empty if one row will do.
    pub upper: Block,
    pub lower: Block,
}

impl Facing {
    /// Blocks stay in one row until its ratio of width to height exceeds `max_row_aspect`.
    pub fn of(mut blocks: Vec<Block>, gap: f32, max_row_aspect: f32) -> Facing {
        let length: f32 = blocks.iter().map(|block| block.width + gap).sum();
        let height = blocks.iter().map(|block| block.height).fold(0.0, f32::max);

        if blocks.len() < 2 || length <= max_row_aspect * height {
            return Facing {
                upper: Block::default(),
                lower: row(blocks, gap),
            };
        }

        let lower = blocks.split_off(blocks.len().div_ceil(2));
        let upper = blocks.into_iter().map(Block::upside_down).collect();

        // Each half has less than half of the screen's height.
        let aspect = 4.0 * SCREEN_ASPECT;
        Facing {
            upper: pack(upper, gap, aspect),
            lower: pack(lower, gap, aspect),
        }
    }

    pub fn width(&self) -> f32 {
        self.upper.width.max(self.lower.width)
    }

    /// Puts other blocks between the two halves.
    pub fn around(self, mut middle: Vec<Block>, gap: f32) -> Block {
        middle.insert(0, self.upper);
        middle.push(self.lower);
        stack(middle, gap)
    }
}

/// Blocks from left to right.
pub fn row(blocks: impl IntoIterator<Item = Block>, gap: f32) -> Block {
    let mut row = Block::default();
    let mut x = 0.0;

    for block in blocks {
        row.add(block, x, 0.0);
        x = row.width + gap;
    }

    row
}

/// Blocks from top to bottom, each in the middle. Empty ones take no room.
pub fn stack(mut blocks: Vec<Block>, gap: f32) -> Block {
    blocks.retain(|block| !block.spots.is_empty());
    let width = blocks.iter().map(|block| block.width).fold(0.0, f32::max);

    let mut stack = Block::default();
    let mut y = 0.0;

    for block in blocks {
        let x = (width - block.width) / 2.0;
        stack.add(block, x, y);
        y = stack.height + gap;
    }

    stack
}

/// Blocks in reading order, in as many rows as bring the whole near this ratio of width to height.
pub fn pack(blocks: Vec<Block>, gap: f32, aspect: f32) -> Block {
    let length: f32 = blocks.iter().map(|block| block.width + gap).sum();
    let area_of = |block: &Block| (block.width + gap) * (block.height + gap);
    let area: f32 = blocks.iter().map(area_of).sum();

    let row_count = (length / (area * aspect).sqrt()).round().max(1.0);
    let row_length = length / row_count;

    let mut rows = Vec::new();
    let mut current = Vec::new();
    let mut filled = 0.0;

    for block in blocks {
        // A block stays in the row that holds its first quarter, so equal blocks fill rows evenly.
        if !current.is_empty() && filled + block.width / 4.0 > row_length {
            rows.push(row(current.drain(..), gap));
            filled = 0.0;
        }

        filled += block.width + gap;
        current.push(block);
    }

    rows.push(row(current, gap));
    stack(rows, gap)
}
