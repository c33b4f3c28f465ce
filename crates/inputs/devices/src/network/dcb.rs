//! An interface's PFC and DSCP settings, which the kernel gives over route netlink.
#![allow(unsafe_code)]

use fabtop_model::catalogue::PRIORITIES;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};

const RTM_GETDCB: u16 = 78;
const DCB_CMD_IEEE_GET: u8 = 21;

const DCB_ATTR_IFNAME: u16 = 1;
const DCB_ATTR_IEEE: u16 = 13;
const DCB_ATTR_IEEE_PFC: u16 = 2;
const DCB_ATTR_IEEE_APP_TABLE: u16 = 3;
const DCB_ATTR_IEEE_APP: u16 = 1;

/// The selector of an entry that maps a DSCP, and not a protocol or a port.
const APP_SELECTOR_DSCP: u8 = 5;

const NETLINK_HEADER_BYTES: usize = 16;

/// The attributes of a message follow netlink's header and that of DCB.
const HEADERS_BYTES: usize = NETLINK_HEADER_BYTES + 4;

const ATTRIBUTE_HEADER_BYTES: usize = 4;

/// The other bits of an attribute's type are flags.
const ATTRIBUTE_TYPE_BITS: u16 = 0x3fff;

/// The kernel builds its answer in at most this much.
const MAX_ANSWER_BYTES: usize = 8192;

/// What a driver tells of its settings. `None` means that it does not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub pfc_priorities: Option<Vec<u8>>,
    pub dscp_priorities: Option<Vec<(u8, u8)>>,
}

impl Settings {
    /// What holds on all these interfaces, since a bond's traffic may take any of them.
    pub fn of_all(interfaces: &[String]) -> Settings {
        let each = interfaces.iter().map(|name| Settings::of(name));
        each.reduce(Settings::shared_with).unwrap_or_default()
    }

    fn of(interface: &str) -> Settings {
        let settings = exchange(&request(interface)).and_then(|answer| parse(&answer));

        settings.unwrap_or_else(|error| {
            tracing::debug!(?interface, %error, "its PFC and DSCP settings are unknown");
            Settings::default()
        })
    }

    fn shared_with(self, other: Settings) -> Settings {
        Settings {
            pfc_priorities: shared(self.pfc_priorities, other.pfc_priorities),
            dscp_priorities: shared(self.dscp_priorities, other.dscp_priorities),
        }
    }
}

fn shared<T: PartialEq>(ours: Option<Vec<T>>, theirs: Option<Vec<T>>) -> Option<Vec<T>> {
    let mut items = ours?;
    let theirs = theirs?;

    items.retain(|item| theirs.contains(item));
    Some(items)
}

fn request(interface: &str) -> Vec<u8> {
    let attribute_bytes = ATTRIBUTE_HEADER_BYTES + interface.len() + 1;
    let length = HEADERS_BYTES + attribute_bytes.next_multiple_of(4);

    let mut message = Vec::new();
    message.extend((length as u32).to_ne_bytes());
    message.extend(RTM_GETDCB.to_ne_bytes());
    message.extend((libc::NLM_F_REQUEST as u16).to_ne_bytes());
    message.resize(NETLINK_HEADER_BYTES, 0);

    message.extend([libc::AF_UNSPEC as u8, DCB_CMD_IEEE_GET, 0, 0]);
    message.extend((attribute_bytes as u16).to_ne_bytes());
    message.extend(DCB_ATTR_IFNAME.to_ne_bytes());
    message.extend(interface.bytes());
    message.resize(length, 0);
    message
}

/// The kernel has answered by the time that `send` returns, so nothing is waited for.
fn exchange(request: &[u8]) -> io::Result<Vec<u8>> {
    let kind = libc::SOCK_RAW | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;

    // SAFETY: the call takes no pointer.
    let descriptor = unsafe { libc::socket(libc::AF_NETLINK, kind, libc::NETLINK_ROUTE) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is open, and has no other owner.
    let mut socket = unsafe { File::from_raw_fd(descriptor) };

    // SAFETY: the pointer and the length are those of one slice.
    let sent = unsafe {
        libc::send(
            socket.as_raw_fd(),
            request.as_ptr().cast(),
            request.len(),
            0,
        )
    };
    if sent < 0 {
        return Err(io::Error::last_os_error());
    }

    let mut answer = vec![0; MAX_ANSWER_BYTES];
    let length = socket.read(&mut answer)?;
    answer.truncate(length);
    Ok(answer)
}

fn parse(answer: &[u8]) -> io::Result<Settings> {
    let Some((headers, body)) = answer.split_first_chunk::<HEADERS_BYTES>() else {
        return Err(io::ErrorKind::InvalidData.into());
    };

    // A refusal has a negative errno in the place of DCB's header.
    let &[_, _, _, _, low, high, .., a, b, c, d] = headers;
    if u16::from_ne_bytes([low, high]) != RTM_GETDCB {
        let errno = i32::from_ne_bytes([a, b, c, d]).wrapping_neg();
        return Err(io::Error::from_raw_os_error(errno));
    }

    let ieee = attribute(body, DCB_ATTR_IEEE).unwrap_or_default();
    Ok(Settings {
        pfc_priorities: attribute(ieee, DCB_ATTR_IEEE_PFC).and_then(pfc_priorities),
        dscp_priorities: attribute(ieee, DCB_ATTR_IEEE_APP_TABLE).map(dscp_priorities),
    })
}

fn pfc_priorities(pfc: &[u8]) -> Option<Vec<u8>> {
    let &[_capability, enabled, ..] = pfc else {
        return None;
    };

    let priorities = (0..PRIORITIES).filter(|priority| enabled & (1 << priority) != 0);
    Some(priorities.collect())
}

fn dscp_priorities(table: &[u8]) -> Vec<(u8, u8)> {
    let mut pairs = Vec::new();

    for (kind, entry) in attributes(table) {
        if kind == DCB_ATTR_IEEE_APP
            && let &[APP_SELECTOR_DSCP, priority, low, high] = entry
            && let Ok(dscp) = u8::try_from(u16::from_ne_bytes([low, high]))
        {
            pairs.push((dscp, priority));
        }
    }

    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

fn attribute(bytes: &[u8], wanted: u16) -> Option<&[u8]> {
    attributes(bytes).find_map(|(kind, value)| (kind == wanted).then_some(value))
}

/// The type and the value of each attribute, up to the first that is cut short.
fn attributes(mut rest: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let &[a, b, c, d] = rest.first_chunk()?;
        let length = usize::from(u16::from_ne_bytes([a, b]));
        let kind = u16::from_ne_bytes([c, d]) & ATTRIBUTE_TYPE_BITS;

        let value = rest.get(ATTRIBUTE_HEADER_BYTES..length)?;
        rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        Some((kind, value))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pausing(priorities: Option<&[u8]>) -> Settings {
        Settings {
            pfc_priorities: priorities.map(Vec::from),
            dscp_priorities: None,
        }
    }

    #[test]
    fn a_driver_without_dcb_has_unknown_settings_and_not_empty_ones() {
        let refusal = parse(&exchange(&request("lo")).unwrap()).unwrap_err();

        assert_eq!(refusal.raw_os_error(), Some(libc::EOPNOTSUPP));
        assert_eq!(Settings::of("lo"), pausing(None));
    }

    #[test]
    fn a_bond_pauses_only_what_all_its_members_pause() {
        let both = |other| pausing(Some(&[3, 4])).shared_with(pausing(other));

        assert_eq!(both(Some(&[3])), pausing(Some(&[3])));
        assert_eq!(both(None), pausing(None));
    }

    proptest::proptest! {
        #[test]
        fn no_answer_causes_a_panic(body: Vec<u8>) {
            let mut answer = request("lo");
            answer.extend(&body);

            proptest::prop_assert!(parse(&answer).is_ok());
            proptest::prop_assert!(dscp_priorities(&body).is_sorted());
        }
    }
}
