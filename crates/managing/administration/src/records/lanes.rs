//! The records of SL2VL and arbitration tables.
//!
//! A large subnet has millions of these, and the manager keeps none. So a request must name one
//! table, which is then read from its port.

use crate::request::{Records, Request};
use crate::view::View;
use crate::wire::{Refusal, TableId};
use fabtop_infiniband::client;
use fabtop_infiniband::wire::{SMP_DATA_BYTES, attribute, port_info};
use fabtop_subnet::{Attribute, PortAt, capability};
use zerocopy::IntoBytes;

const ID_COMPONENTS: [u32; 3] = [0, 1, 2];
const SL2VL_BYTES: usize = 8;
const ENTRIES_PER_BLOCK: u64 = 32;

/// A request that waits for one table of a port.
pub struct TableRead {
    /// The Get that fetches the table.
    pub smp: client::Request,
    pub(crate) request: Request,
    length: usize,
}

impl TableRead {
    pub(crate) fn reply(&self, table: &Attribute) -> Result<Vec<u8>, Refusal> {
        let mut found = Records::new(0);
        add(&self.request, &table[..self.length], &mut found)?;

        self.request.reply(&found)
    }
}

fn add(request: &Request, table: &[u8], found: &mut Records) -> Result<(), Refusal> {
    let id = TableId {
        reserved: 0.into(),
        ..request.record()
    };

    found.add([id.as_bytes(), table].concat().as_slice())
}

/// The port that has the request's LID and this number, which counts only on a switch.
fn named_port(view: &View, request: &Request, number: u8) -> Result<Option<PortAt>, Refusal> {
    if !request.mask().has_all(&ID_COMPONENTS) {
        return Err(Refusal::InsufficientComponents);
    }

    let end = view.find_lid(request.record::<TableId>().lid.get());
    let Some(end) = end.filter(|&end| view.shows(request.requester, end)) else {
        return Ok(None);
    };

    if !view.subnet[end.node].is_switch() {
        return Ok(Some(end));
    }
    Ok(view.subnet.ports_of(end.node).nth(number.into()))
}

pub fn sl2vl(view: &View, request: &Request) -> Result<Option<TableRead>, Refusal> {
    let numbers = request.record::<TableId>().numbers;

    let input = named_port(view, request, numbers[0])?;
    let output = named_port(view, request, numbers[1])?;
    let has_table = |&port: &PortAt| view.subnet.is_capable(port, capability::SL_MAPPING);

    Ok(input.and(output).filter(has_table).map(|port| {
        let is_switch = view.subnet[port.node].is_switch();
        let modifier = if is_switch {
            u16::from_be_bytes(numbers)
        } else {
            0
        };

        TableRead {
            smp: view
                .subnet
                .request(port, attribute::SL2VL_TABLE, modifier.into()),
            request: *request,
            length: SL2VL_BYTES,
        }
    }))
}

pub fn arbitration(
    view: &View,
    request: &Request,
    found: &mut Records,
) -> Result<Option<TableRead>, Refusal> {
    let [number, block] = request.record::<TableId>().numbers;
    let Some(port) = named_port(view, request, number)? else {
        return Ok(None);
    };

    let (capacity, first_entry) = match block {
        1 => (port_info::VL_ARBITRATION_LOW_CAP, 0),
        2 => (port_info::VL_ARBITRATION_LOW_CAP, ENTRIES_PER_BLOCK),
        3 => (port_info::VL_ARBITRATION_HIGH_CAP, 0),
        4 => (port_info::VL_ARBITRATION_HIGH_CAP, ENTRIES_PER_BLOCK),
        _ => return Ok(None),
    };

    // A block beyond the port's table has no entries.
    if view.subnet[port].get(capacity) <= first_entry {
        add(request, &[0; SMP_DATA_BYTES], found)?;
        return Ok(None);
    }

    let modifier = (u32::from(block) << 16) | u32::from(port.number);
    Ok(Some(TableRead {
        smp: view
            .subnet
            .request(port, attribute::ARBITRATION_TABLE, modifier),
        request: *request,
        length: SMP_DATA_BYTES,
    }))
}
