//! Topologies and pairs in messages between processes, as the documents that recordings hold.

/// A topology, for `#[serde(with)]`.
pub mod topology {
    use crate::schema::inventory::{InventoryDocument, TopologyBuilder, describe};
    use fabtop_model::Topology;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    /// Writes its documents as a list.
    pub fn serialize<S: Serializer>(topology: &Topology, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(describe(topology))
    }

    /// Reads that list.
    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Topology, D::Error> {
        let mut builder = TopologyBuilder::default();
        for document in Vec::<InventoryDocument>::deserialize(from)? {
            builder.add(document).map_err(D::Error::custom)?;
        }

        builder.finish().map_err(D::Error::custom)
    }
}

/// A probe's pairs, for `#[serde(with)]`.
pub mod pairs {
    use crate::schema::probe::StoredPair;
    use fabtop_model::Pair;
    use serde::{Deserialize, Deserializer, Serializer};

    /// Writes them as a list.
    pub fn serialize<S: Serializer>(pairs: &[Pair], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(pairs.iter().map(StoredPair::from))
    }

    /// Reads that list.
    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Pair>, D::Error> {
        let stored = Vec::<StoredPair>::deserialize(from)?;
        Ok(stored.into_iter().map(Pair::from).collect())
    }
}
