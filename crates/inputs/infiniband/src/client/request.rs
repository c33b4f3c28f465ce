//! Requests, and what comes of them.

use super::transaction::Transaction;
use crate::wire::{self, Field, Mad, class, header, method, port_counters};
use fabtop_model::{Lid, NodeId};
use std::sync::Arc;

/// No request fills in more of its attribute than this.
const REQUEST_DATA_BYTES: usize = wire::SMP_DATA_BYTES;

/// A directed route: the port by which to leave each node, from the local one on.
pub type Route = Arc<[u8]>;

/// The attribute in a reply, and the rest of its MAD.
pub type Reply<'a> = Result<&'a [u8], Failure>;

/// Why a request has no answer. The message reads on from the node's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The last attempt timed out.
    #[error("did not answer")]
    Silent,
    /// The last attempt was answered with "busy".
    #[error("stayed busy")]
    Busy,
    /// The reply had this status.
    #[error("refused the request with status {0:#06x}")]
    Refused(u16),
    /// The local port did not take the request.
    #[error("could not be asked: {0}")]
    Unsent(std::io::ErrorKind),
    /// A stop was asked for, which says nothing of the node.
    #[error("was not waited for")]
    Interrupted,
}

/// A request in a batch.
pub struct Job<T> {
    /// The node that is asked, or `None` if it is not known yet.
    pub node: Option<NodeId>,
    /// What it is asked.
    pub request: Request,
    /// What the caller gets back with the reply.
    pub tag: T,
}

impl<T> Job<T> {
    /// A request to a node that is known.
    #[inline]
    pub fn new(node: NodeId, request: Request, tag: T) -> Job<T> {
        Job {
            node: Some(node),
            request,
            tag,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Destination {
    Route(Route),
    Lid(Lid),
}

/// A Get or a Set of one attribute.
#[derive(Clone)]
pub struct Request {
    pub(super) destination: Destination,
    class: u8,
    method: u8,
    pub(super) attribute: u16,
    modifier: u32,
    data: [u8; REQUEST_DATA_BYTES],
    /// The key that goes before the client's.
    pub(super) m_key: Option<u64>,
}

impl Request {
    #[inline]
    fn get(destination: Destination, class: u8, attribute: u16, modifier: u32) -> Request {
        Request {
            destination,
            class,
            method: method::GET,
            attribute,
            modifier,
            data: [0; REQUEST_DATA_BYTES],
            m_key: None,
        }
    }

    /// Gets an attribute of subnet management by directed route, which needs no subnet manager.
    pub fn directed(route: &Route, attribute: u16, modifier: u32) -> Request {
        let destination = Destination::Route(route.clone());
        Request::get(destination, class::DIRECTED, attribute, modifier)
    }

    /// Gets an attribute of subnet management by LID.
    pub fn routed(lid: Lid, attribute: u16, modifier: u32) -> Request {
        Request::get(Destination::Lid(lid), class::SUBNET, attribute, modifier)
    }

    /// Gets an attribute of performance management, for one port of the node at `lid`.
    #[inline]
    pub fn performance(lid: Lid, attribute: u16, port: u8) -> Request {
        let mut request = Request::get(Destination::Lid(lid), class::PERFORMANCE, attribute, 0);
        port_counters::PORT_SELECT.set(&mut request.data, port.into());
        request
    }

    /// Gets an attribute of NVIDIA's vendor class.
    pub fn vendor(lid: Lid, attribute: u16, modifier: u32) -> Request {
        Request::get(Destination::Lid(lid), class::VENDOR, attribute, modifier)
    }

    /// Fills in a field within the first 64 bytes of the attribute.
    pub fn with(mut self, field: Field, value: u64) -> Request {
        field.set(&mut self.data, value);
        self
    }

    /// Makes this a Set of a whole attribute. No port that [`crate::umad::open`] opens sends it.
    pub fn setting(mut self, attribute: &[u8; wire::SMP_DATA_BYTES]) -> Request {
        self.method = method::SET;
        self.data = *attribute;
        self
    }

    /// Sends this M_Key, whichever the client would choose.
    pub fn with_m_key(mut self, m_key: u64) -> Request {
        self.m_key = Some(m_key);
        self
    }

    /// The byte of the MAD at which the attribute starts, in the reply too.
    #[inline]
    pub(super) fn data_start(&self) -> usize {
        match self.class {
            class::VENDOR => wire::VENDOR_DATA,
            _ => wire::DATA,
        }
    }

    /// Whether it is a subnet management packet (SMP).
    #[inline]
    pub(super) fn is_smp(&self) -> bool {
        class::is_subnet_management(self.class)
    }

    /// Whether a subnet manager answers it, and not a port's firmware.
    #[inline]
    pub(super) fn is_for_manager(&self) -> bool {
        self.is_smp() && self.attribute == wire::attribute::SM_INFO
    }

    /// Whether it belongs to the vendor class.
    #[inline]
    pub(super) fn is_vendor(&self) -> bool {
        self.class == class::VENDOR
    }

    /// Makes this the Set that clears the counters for which `select` has a bit in `mask`.
    pub(crate) fn clearing(mut self, select: Field, mask: u64) -> Request {
        self.method = method::SET;
        select.set(&mut self.data, mask);
        self
    }

    /// The LID to which the MAD is sent.
    #[inline]
    pub(super) fn lid(&self) -> u16 {
        match self.destination {
            Destination::Lid(lid) => lid.0,
            Destination::Route(_) => wire::PERMISSIVE_LID,
        }
    }

    pub(super) fn encode(&self, transaction: Transaction, key: u64) -> Mad {
        let mut mad = [0; wire::MAD_BYTES];

        header::BASE_VERSION.set(&mut mad, 1);
        header::CLASS.set(&mut mad, self.class.into());
        header::CLASS_VERSION.set(&mut mad, 1);
        header::METHOD.set(&mut mad, self.method.into());
        header::OWN_TRANSACTION.set(&mut mad, transaction.0.into());
        header::ATTRIBUTE.set(&mut mad, self.attribute.into());
        header::MODIFIER.set(&mut mad, self.modifier.into());
        mad[self.data_start()..][..REQUEST_DATA_BYTES].copy_from_slice(&self.data);

        if self.is_smp() {
            header::M_KEY.set(&mut mad, key);
        } else if self.is_vendor() {
            header::VS_KEY.set(&mut mad, key);
        }

        if let Destination::Route(route) = &self.destination {
            header::HOP_COUNT.set(&mut mad, route.len() as u64);
            header::DR_SLID.set(&mut mad, wire::PERMISSIVE_LID.into());
            header::DR_DLID.set(&mut mad, wire::PERMISSIVE_LID.into());
            mad[wire::INITIAL_PATH + 1..][..route.len()].copy_from_slice(route);
        }

        mad
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::attribute;

    #[test]
    fn a_directed_route_starts_at_the_second_entry_of_the_path() {
        let request = Request::directed(&[1, 7].into(), attribute::NODE_INFO, 0);

        let mad = request.encode(Transaction::default(), 0);

        assert_eq!(mad[..8], [1, 0x81, 1, 1, 0, 0, 0, 2]);
        assert_eq!(mad[128..132], [0, 1, 7, 0]);
        assert_eq!(request.lid(), 0xffff);
    }

    #[test]
    fn a_vendor_attribute_follows_the_vs_key() {
        let request = Request::vendor(Lid(4), 0x51, 0).with(Field::new(0, 8), 9);

        let mad = request.encode(Transaction::default(), 7);

        assert_eq!(mad[..4], [1, 0x0a, 1, 1]);
        assert_eq!(mad[24..33], [0, 0, 0, 0, 0, 0, 0, 7, 9]);
    }

    #[test]
    fn the_m_key_is_not_sent_to_performance_management() {
        let request = Request::performance(Lid(4), attribute::COUNTERS, 3);

        let mad = request.encode(Transaction::default(), 0x5ec2e7);

        assert_eq!(header::M_KEY.get(&mad), 0);
        assert_eq!(mad[wire::DATA + 1], 3);
    }
}
