//! The documents of ranks in a single file.

use super::embedding::Embedding;
use super::things::embed_list;
use crate::explore::ranks::{Rank, RankSeries};
use crate::explore::things::Things;
use crate::explore::{Scene, When};
use fabtop_engine::RecentHistory;

/// Adds the list of ranks, and the pages of stragglers and of their hosts.
pub fn embed_ranks(
    scene: &Scene,
    things: &Things,
    history: &RecentHistory,
    embedding: &mut Embedding,
) {
    embed_list("ranks", &scene.ranks, embedding, |rank| {
        things.rank_row(rank)
    });

    for rank in &scene.ranks {
        if rank.finding(&scene.report).is_none() {
            continue;
        }

        let host = things.rank_row(rank).host;
        embed_page(rank, things, embedding);
        embed_charts(rank, history, embedding);
        embedding.add("host", &[("id", &host)], || things.host(&host));
    }
}

/// Adds the page of every rank, for as long as there is room.
pub fn embed_rank_pages(scene: &Scene, things: &Things, embedding: &mut Embedding) {
    for rank in &scene.ranks {
        embed_page(rank, things, embedding);
    }
}

/// Adds the charts of every rank, for as long as there is room.
pub fn embed_rank_charts(scene: &Scene, history: &RecentHistory, embedding: &mut Embedding) {
    for rank in &scene.ranks {
        embed_charts(rank, history, embedding);
    }
}

fn embed_page(rank: &Rank, things: &Things, embedding: &mut Embedding) {
    let make = || Some(things.rank_row(rank));
    embedding.add("rank", &[("id", &rank.id())], make);
}

fn embed_charts(rank: &Rank, history: &RecentHistory, embedding: &mut Embedding) {
    let id = rank.id();
    let make = || Some(RankSeries::of(history, &id, When::default()));
    embedding.add("rank-series", &[("id", &id)], make);
}
