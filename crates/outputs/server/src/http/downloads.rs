//! Large responses, and the limit on the memory that their readers keep alive.
//!
//! A response goes out a chunk at a time, as its reader takes it. Until the last chunk, the reader
//! keeps alive what the chunks are made from, such as a frame that is no longer the latest. When
//! all readers together keep too much, the one that has been stalled longest is cut off.

use crate::sync::lock;
use axum::body::Body;
use fabtop_model::Frame;
use fabtop_prometheus::Scrape;
use futures_util::{StreamExt, stream};
use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

/// How much readers may keep alive beyond what the newest of them needs. That is about ten
/// readings of a fabric of 70,000 ports.
const MAX_RETAINED_BYTES: usize = 150_000_000;

/// This many readers are never cut off, however large the fabric.
const PROTECTED_READERS: usize = 3;

const DOCUMENT_CHUNK_BYTES: usize = 64 << 10;

type Chunks = Box<dyn Iterator<Item = Vec<u8>> + Send>;

/// The size of each allocation that is kept alive, by its address, so that each counts once.
type Retained = HashMap<usize, usize>;

/// What a response is made from.
pub struct Content {
    chunks: Chunks,
    retained: Retained,
}

impl Content {
    /// The text of a scrape.
    pub fn scrape(scrape: &Scrape) -> Content {
        let plan = scrape.plan();
        let frame = scrape.frame();

        let mut retained = Retained::new();
        retained.insert(Arc::as_ptr(plan).addr(), plan.size_in_bytes());
        retained.insert(Arc::as_ptr(frame).addr(), frame_bytes(frame));

        let chunks = Box::new(scrape.chunks().map(String::into_bytes));
        Content { chunks, retained }
    }

    /// A document that is already text.
    pub fn document(text: String) -> Content {
        let retained = Retained::from([(text.as_ptr().addr(), text.capacity())]);

        // Each chunk is a copy, so that one in a socket's buffer does not keep the whole alive.
        let starts = (0..text.len()).step_by(DOCUMENT_CHUNK_BYTES);
        let chunks = Box::new(starts.map(move |start| {
            let end = text.len().min(start + DOCUMENT_CHUNK_BYTES);
            text.as_bytes()[start..end].to_vec()
        }));

        Content { chunks, retained }
    }
}

fn frame_bytes(frame: &Frame) -> usize {
    size_of_val(&frame.values[..]) + size_of_val(&frame.present[..]) + size_of_val(&frame.times[..])
}

/// One response that is under way.
struct Download {
    /// It is `None` once the reader has been cut off.
    chunks: Mutex<Option<Chunks>>,
    last_read: Mutex<Instant>,
    retained: Retained,
}

impl Download {
    /// An error makes the server close the connection, so the reader cannot take a part for all.
    fn next_chunk(&self) -> Option<io::Result<Vec<u8>>> {
        *lock(&self.last_read) = Instant::now();

        match &mut *lock(&self.chunks) {
            Some(chunks) => chunks.next().map(Ok),
            None => Some(Err(io::Error::other("the reader was too slow"))),
        }
    }
}

/// Every response that is under way.
#[derive(Default)]
pub struct Downloads {
    under_way: Mutex<Vec<Weak<Download>>>,
}

impl Downloads {
    /// The body of a response.
    pub fn body(&self, mut content: Content) -> Body {
        // Most responses are one chunk. Those go out in one write, and keep nothing alive.
        let first = content.chunks.next().unwrap_or_default();
        let Some(second) = content.chunks.next() else {
            return Body::from(first);
        };

        content.chunks = Box::new([first, second].into_iter().chain(content.chunks));
        let download = self.admit(content);

        let chunks = stream::unfold(download, async |download| {
            // A fast reader must not keep the server's one thread from the other clients.
            tokio::task::yield_now().await;

            let chunk = download.next_chunk()?;
            Some((chunk, download))
        });

        // The compressor polls once more after the end, which only a fused stream allows.
        Body::from_stream(chunks.fuse())
    }

    /// Enters a new download, and cuts off others until there is room for it.
    fn admit(&self, content: Content) -> Arc<Download> {
        let mut under_way = lock(&self.under_way);

        let mut others: Vec<Arc<Download>> = under_way.iter().filter_map(Weak::upgrade).collect();
        others.sort_by_cached_key(|download| *lock(&download.last_read));

        while others.len() >= PROTECTED_READERS
            && bytes_beyond(&content.retained, &others) > MAX_RETAINED_BYTES
        {
            let longest_stalled = others.remove(0);
            *lock(&longest_stalled.chunks) = None;
            tracing::info!("cut off a slow reader, to keep memory bounded");
        }

        let download = Arc::new(Download {
            chunks: Mutex::new(Some(content.chunks)),
            last_read: Mutex::new(Instant::now()),
            retained: content.retained,
        });

        *under_way = others.iter().map(Arc::downgrade).collect();
        under_way.push(Arc::downgrade(&download));
        download
    }
}

/// The memory that the downloads keep alive, apart from what is `needed` anyway.
fn bytes_beyond(needed: &Retained, downloads: &[Arc<Download>]) -> usize {
    let mut retained = Retained::new();
    for download in downloads {
        retained.extend(&download.retained);
    }

    retained.retain(|address, _| !needed.contains_key(address));
    retained.values().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Admits a reader of endless content for each address, at which `megabytes` are kept alive.
    fn admit(downloads: &Downloads, addresses: &[usize], megabytes: usize) -> Vec<Arc<Download>> {
        let content = |&address: &usize| Content {
            chunks: Box::new(std::iter::repeat(vec![0])),
            retained: Retained::from([(address, megabytes * 1_000_000)]),
        };

        let contents = addresses.iter().map(content);
        contents.map(|content| downloads.admit(content)).collect()
    }

    fn can_read(readers: &[Arc<Download>]) -> Vec<bool> {
        let chunks = readers.iter().map(|reader| reader.next_chunk());
        chunks.map(|chunk| chunk.unwrap().is_ok()).collect()
    }

    #[test]
    fn the_reader_that_has_stalled_longest_is_cut_off() {
        let downloads = Downloads::default();
        let readers = admit(&downloads, &[1, 2, 3, 4], 50);
        readers[0].next_chunk();

        let _newest = admit(&downloads, &[5], 50);

        assert_eq!(can_read(&readers), [true, false, true, true]);
    }

    #[test]
    fn readers_that_share_a_frame_count_once() {
        let readers = admit(&Downloads::default(), &[1, 1, 1, 1, 1, 2], 100);

        assert_eq!(can_read(&readers), [true; 6]);
    }

    #[test]
    fn a_few_readers_are_served_however_large_the_fabric() {
        let readers = admit(&Downloads::default(), &[1, 2, 3, 4], 1000);

        assert_eq!(can_read(&readers), [false, true, true, true]);
    }

    #[test]
    fn a_reader_that_has_gone_takes_no_room() {
        let downloads = Downloads::default();
        let stalled = admit(&downloads, &[1], 100);

        for address in 2..10 {
            admit(&downloads, &[address], 100);
        }

        assert_eq!(can_read(&stalled), [true]);
    }

    #[test]
    fn the_chunks_of_a_document_add_up_to_it() {
        let text = "é".repeat(100_001);

        let chunks: Vec<Vec<u8>> = Content::document(text.clone()).chunks.collect();

        assert_eq!(chunks.len(), 4);
        assert_eq!(chunks.concat(), text.as_bytes());
    }
}
