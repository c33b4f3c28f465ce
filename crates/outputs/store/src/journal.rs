//! Frames of one layout, one after another. Each is its checksum, its time, each owner's time, each value, and a bit
//! for each value that is present, all little-endian.

use fabtop_model::{Frame, Layout};
use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::Arc;

pub fn encode(frame: &Frame, bytes: &mut Vec<u8>) {
    bytes.clear();
    bytes.extend([0; 4]);
    [frame.time]
        .iter()
        .chain(&frame.times)
        .for_each(|time| bytes.extend(time.to_le_bytes()));
    frame
        .values
        .iter()
        .for_each(|value| bytes.extend(value.to_le_bytes()));
    bytes.extend(frame.present.chunks(8).map(|flags| {
        flags
            .iter()
            .rev()
            .fold(0, |byte, &flag| byte << 1 | u8::from(flag))
    }));
    let checksum = crc32fast::hash(&bytes[4..]);
    bytes[..4].copy_from_slice(&checksum.to_le_bytes());
}

/// From what follows the checksum.
pub fn decode(bytes: &[u8], layout: &Arc<Layout>) -> Option<Frame> {
    let (words, flags) = bytes.split_at_checked(8 * (1 + layout.owners.len() + layout.series()))?;
    let (mut words, mut frame) = (
        words
            .as_chunks::<8>()
            .0
            .iter()
            .map(|&word| u64::from_le_bytes(word)),
        Frame::empty(layout.clone(), 0),
    );
    [&mut frame.time]
        .into_iter()
        .chain(&mut frame.times)
        .zip(&mut words)
        .for_each(|(time, word)| *time = word as i64);
    frame.values = words.collect();
    frame.present = (0..layout.series())
        .map(|slot| Some(flags.get(slot / 8)? >> (slot % 8) & 1 == 1))
        .collect::<Option<_>>()?;
    Some(frame)
}

/// Also returns how many frames were damaged. A frame that was still being written is not one of them.
pub fn read(path: &Path, layout: &Arc<Layout>) -> std::io::Result<(Vec<Frame>, usize)> {
    let (mut file, mut frames, mut damaged) =
        (BufReader::new(std::fs::File::open(path)?), Vec::new(), 0);
    let mut bytes =
        vec![0; 4 + 8 * (1 + layout.owners.len() + layout.series()) + layout.series().div_ceil(8)];
    while file.read_exact(&mut bytes).is_ok() {
        let frame = decode(&bytes[4..], layout)
            .filter(|_| bytes[..4] == crc32fast::hash(&bytes[4..]).to_le_bytes());
        damaged += usize::from(frame.is_none());
        frames.extend(frame);
    }
    Ok((frames, damaged))
}
