//! The data that is sent. It differs by sender, step and position, so that stale, misplaced and
//! missing bytes all show.

use super::memory::Pages;

const CHUNK: usize = 4096;

/// Writes the pattern of a seed.
pub fn fill(pages: &mut Pages, offset: usize, length: usize, seed: u64) {
    for start in (0..length).step_by(CHUNK) {
        let bytes = CHUNK.min(length - start);
        pages.write(offset + start, &chunk(seed, start)[..bytes]);
    }
}

/// Writes zeros, which no pattern holds.
pub fn clear(pages: &mut Pages, offset: usize, length: usize) {
    for start in (0..length).step_by(CHUNK) {
        pages.write(offset + start, &[0; CHUNK][..CHUNK.min(length - start)]);
    }
}

/// Whether the memory holds the pattern of a seed.
pub fn matches(pages: &Pages, offset: usize, length: usize, seed: u64) -> bool {
    let mut found = [0; CHUNK];

    (0..length).step_by(CHUNK).all(|start| {
        let bytes = CHUNK.min(length - start);
        pages.read(offset + start, &mut found[..bytes]);
        found[..bytes] == chunk(seed, start)[..bytes]
    })
}

fn chunk(seed: u64, start: usize) -> [u8; CHUNK] {
    let mut bytes = [0; CHUNK];
    fastrand::Rng::with_seed(seed ^ ((start as u64) << 32)).fill(&mut bytes);

    for byte in &mut bytes {
        if *byte == 0 {
            *byte = u8::MAX;
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_wrong_stale_or_missing_byte_is_found() {
        for length in [1, 7, CHUNK, 3 * CHUNK + 5] {
            let mut pages = Pages::new(5 * CHUNK, Some(0)).unwrap();
            fill(&mut pages, 64, length, 1);
            assert!(matches(&pages, 64, length, 1));
            assert!(!matches(&pages, 64, length, 2));

            for position in [0, length / 2, length - 1] {
                fill(&mut pages, 64, length, 1);
                clear(&mut pages, 64 + position, 1);
                assert!(!matches(&pages, 64, length, 1));
            }
        }
    }
}
