//! What the opcode of a base transport header means.

use crate::headers::{
    AETH, ATOMIC_ACK_ETH, ATOMIC_ETH, DETH, FETH, Header, IETH, IMMEDIATE, RDETH, RETH, XRCETH,
};
use std::fmt;

/// An opcode's low bits give the operation, and the others the transport service.
const OPERATION_BITS: u8 = 5;

// Operations that are treated apart.
const READ_REQUEST: u8 = 12;
const READ_RESPONSE_FIRST: u8 = 13;
const READ_RESPONSE_LAST: u8 = 15;
const READ_RESPONSE_ONLY: u8 = 16;
const LAST_RESPONSE: u8 = 18;

// The opcodes of congestion notifications.
const INFINIBAND_CNP: u8 = 0x80;
const ROCE_CNP: u8 = 0x81;

/// A transport service, by its usual abbreviation.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Service {
    Rc,
    Uc,
    Rd,
    Ud,
    Xrc,
}

impl Service {
    fn name(self) -> &'static str {
        match self {
            Service::Rc => "RC",
            Service::Uc => "UC",
            Service::Rd => "RD",
            Service::Ud => "UD",
            Service::Xrc => "XRC",
        }
    }

    fn has_operation(self, operation: u8) -> bool {
        match self {
            Service::Rc | Service::Xrc => matches!(operation, 0..=20 | 22 | 23 | 28 | 29),
            Service::Uc => matches!(operation, 0..=11),
            Service::Rd => matches!(operation, 0..=21 | 28),
            Service::Ud => matches!(operation, 4 | 5),
        }
    }
}

struct Operation {
    name: &'static str,
    /// The headers that it adds to those of its service.
    headers: &'static [&'static Header],
}

const fn operation(name: &'static str, headers: &'static [&'static Header]) -> Operation {
    Operation { name, headers }
}

/// Indexed by an opcode's low bits.
static OPERATIONS: [Operation; 30] = [
    operation("SEND First", &[]),
    operation("SEND Middle", &[]),
    operation("SEND Last", &[]),
    operation("SEND Last with Immediate", &[&IMMEDIATE]),
    operation("SEND Only", &[]),
    operation("SEND Only with Immediate", &[&IMMEDIATE]),
    operation("RDMA WRITE First", &[&RETH]),
    operation("RDMA WRITE Middle", &[]),
    operation("RDMA WRITE Last", &[]),
    operation("RDMA WRITE Last with Immediate", &[&IMMEDIATE]),
    operation("RDMA WRITE Only", &[&RETH]),
    operation("RDMA WRITE Only with Immediate", &[&RETH, &IMMEDIATE]),
    operation("RDMA READ Request", &[&RETH]),
    operation("RDMA READ Response First", &[&AETH]),
    operation("RDMA READ Response Middle", &[]),
    operation("RDMA READ Response Last", &[&AETH]),
    operation("RDMA READ Response Only", &[&AETH]),
    operation("Acknowledge", &[&AETH]),
    operation("ATOMIC Acknowledge", &[&AETH, &ATOMIC_ACK_ETH]),
    operation("CmpSwap", &[&ATOMIC_ETH]),
    operation("FetchAdd", &[&ATOMIC_ETH]),
    operation("RESYNC", &[]),
    operation("SEND Last with Invalidate", &[&IETH]),
    operation("SEND Only with Invalidate", &[&IETH]),
    operation("reserved", &[]),
    operation("reserved", &[]),
    operation("reserved", &[]),
    operation("reserved", &[]),
    operation("FLUSH", &[&FETH, &RETH]),
    operation("ATOMIC WRITE", &[&RETH]),
];

/// A packet's opcode. It prints as its name, such as `RC SEND Only`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode(pub u8);

impl Opcode {
    /// The opcode with which MADs are sent.
    pub(crate) const UD_SEND_ONLY: Opcode = Opcode(0x64);

    #[inline]
    fn operation(self) -> u8 {
        self.0 % (1 << OPERATION_BITS)
    }

    #[inline]
    fn service(self) -> Option<Service> {
        match self.0 >> OPERATION_BITS {
            0 => Some(Service::Rc),
            1 => Some(Service::Uc),
            2 => Some(Service::Rd),
            3 => Some(Service::Ud),
            5 => Some(Service::Xrc),
            _ => None,
        }
    }

    /// The service and the operation, if that service has that operation.
    #[inline]
    fn meaning(self) -> Option<(Service, &'static Operation)> {
        let service = self.service()?;
        if !service.has_operation(self.operation()) {
            return None;
        }

        Some((service, &OPERATIONS[usize::from(self.operation())]))
    }

    pub(crate) fn is_unreliable_datagram(self) -> bool {
        self.service() == Some(Service::Ud)
    }

    pub(crate) fn is_read_request(self) -> bool {
        self.operation() == READ_REQUEST
    }

    pub(crate) fn is_response(self) -> bool {
        (READ_RESPONSE_FIRST..=LAST_RESPONSE).contains(&self.operation())
    }

    pub(crate) fn is_read_response(self) -> bool {
        (READ_RESPONSE_FIRST..=READ_RESPONSE_ONLY).contains(&self.operation())
    }

    pub(crate) fn begins_read_response(self) -> bool {
        matches!(self.operation(), READ_RESPONSE_FIRST | READ_RESPONSE_ONLY)
    }

    pub(crate) fn ends_read_response(self) -> bool {
        matches!(self.operation(), READ_RESPONSE_LAST | READ_RESPONSE_ONLY)
    }

    pub(crate) fn is_congestion_notification(self) -> bool {
        matches!(self.0, INFINIBAND_CNP | ROCE_CNP)
    }

    /// The headers that follow the base transport header, in order.
    pub(crate) fn extended_headers(self) -> impl Iterator<Item = &'static Header> {
        let mut of_service = [None; 2];
        let mut of_operation: &[&Header] = &[];

        if let Some((service, operation)) = self.meaning() {
            of_operation = operation.headers;
            of_service = match service {
                Service::Rd if self.is_response() => [Some(&RDETH), None],
                Service::Rd => [Some(&RDETH), Some(&DETH)],
                Service::Ud => [Some(&DETH), None],
                Service::Xrc if !self.is_response() => [Some(&XRCETH), None],
                _ => [None, None],
            };
        }

        let of_service = of_service.into_iter().flatten();
        of_service.chain(of_operation.iter().copied())
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.meaning() {
            Some((service, operation)) => write!(f, "{} {}", service.name(), operation.name),
            None if self.is_congestion_notification() => f.write_str("CNP"),
            None => write!(f, "opcode {:#04x}", self.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(opcode: u8) -> Vec<&'static str> {
        let headers = Opcode(opcode).extended_headers();
        headers.map(|header| header.name).collect()
    }

    #[test]
    fn an_opcode_is_named_by_its_service_and_operation() {
        assert_eq!(Opcode(0x0a).to_string(), "RC RDMA WRITE Only");
        assert_eq!(Opcode::UD_SEND_ONLY.to_string(), "UD SEND Only");
        assert_eq!(Opcode(0x81).to_string(), "CNP");
    }

    #[test]
    fn an_operation_that_its_service_lacks_has_no_name_and_no_headers() {
        assert_eq!(Opcode(0x2c).to_string(), "opcode 0x2c");
        assert_eq!(headers(0x2c), [""; 0]);
    }

    #[test]
    fn the_headers_of_a_service_come_before_those_of_the_operation() {
        assert_eq!(headers(0x4b), ["rdeth", "deth", "reth", "immediate"]);
        assert_eq!(headers(0xaa), ["xrceth", "reth"]);
    }

    #[test]
    fn responses_name_no_sender_and_no_queue() {
        assert_eq!(headers(0x51), ["rdeth", "aeth"]);
        assert_eq!(headers(0xb1), ["aeth"]);
    }
}
