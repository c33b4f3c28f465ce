//! The neighbours that `lldpctl -f json` and `lldpctl -f json0` print.
//!
//! `json0` puts every element in a list, with its name in a field. `json` drops the list around a
//! lone element, and makes an element's name its key. Both are read by the same steps.

use crate::interface_names::{is_mac, kind_of_interface};
use fabtop_model::Neighbour;
use serde_json::Value;

/// Why a text gave no neighbours.
#[derive(Debug, thiserror::Error)]
pub enum LldpError {
    /// It is no JSON.
    #[error("the JSON of lldpctl is cut or damaged ({0})")]
    Damaged(#[from] serde_json::Error),
    /// It is the JSON of something else.
    #[error("it is not the JSON of lldpctl, which has the key \"lldp\"")]
    Foreign,
}

/// A neighbour, with all that helps to place it in a topology.
#[derive(Clone, Debug, PartialEq)]
pub struct Announcement {
    /// Who it is, and where it was heard.
    pub neighbour: Neighbour,
    /// It forwards packets and is no station, as a switch says of itself.
    pub forwards: bool,
    /// The rate of its port in Gb/s, if it says.
    pub gbps: Option<f32>,
}

/// The neighbours of each interface. A far port that has no name is given by its MAC address.
pub fn parse(json: &str) -> Result<Vec<Neighbour>, LldpError> {
    let announcements = announcements(&serde_json::from_str(json)?)?;

    Ok(announcements.into_iter().map(|one| one.neighbour).collect())
}

/// Like [`parse`], with what else the neighbours say of themselves.
pub fn announcements(document: &Value) -> Result<Vec<Announcement>, LldpError> {
    let lldp = document.get("lldp").ok_or(LldpError::Foreign)?;
    let mut found = Vec::new();

    for section in items(lldp) {
        for (name, interface) in named(&section["interface"], "chassis") {
            found.extend(name.and_then(|name| announcement(name, interface)));
        }
    }

    Ok(found)
}

/// The system's own name, from the JSON of `lldpcli show chassis`.
pub fn own_name(document: &Value) -> Option<&str> {
    let chassis = &first(&document["local-chassis"])["chassis"];

    named(chassis, "id").first()?.0
}

fn announcement(interface: &str, entry: &Value) -> Option<Announcement> {
    let &(name, chassis) = named(&entry["chassis"], "id").first()?;
    let port = first(&entry["port"]);

    let is_enabled = |wanted: &str| {
        let capabilities = items(&chassis["capability"]);
        capabilities
            .iter()
            .any(|one| one["type"] == wanted && one["enabled"] == true)
    };

    Some(Announcement {
        neighbour: Neighbour {
            interface: interface.into(),
            system: name.or(text(&chassis["id"]))?.into(),
            port: port_name(port)?.into(),
        },
        forwards: (is_enabled("Bridge") || is_enabled("Router")) && !is_enabled("Station"),
        gbps: text(&first(&port["auto-negotiation"])["current"]).and_then(gbps),
    })
}

/// Linux announces a MAC address and Junos an index, and both give the name as the description.
fn port_name(port: &Value) -> Option<&str> {
    let description = text(&port["descr"]);
    let Some(id) = text(&port["id"]) else {
        return description;
    };

    let Some(description) = description.filter(|text| !text.contains(' ')) else {
        return Some(id);
    };
    let is_index = id.bytes().all(|byte| byte.is_ascii_digit());

    if is_mac(id) || (is_index && kind_of_interface(description).is_some()) {
        Some(description)
    } else {
        Some(id)
    }
}

/// Reads a kind of medium such as `25GbaseSR` or `100GigBaseCR4`.
fn gbps(medium: &str) -> Option<f32> {
    let (figure, _) = medium.split_once('G')?;
    let gbps: u16 = figure.parse().ok()?;

    (gbps > 0).then_some(gbps.into())
}

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        lone => std::slice::from_ref(lone),
    }
}

fn first(value: &Value) -> &Value {
    items(value).first().unwrap_or(&Value::Null)
}

/// A text, which may stand in a list and under `value`.
fn text(value: &Value) -> Option<&str> {
    let value = first(value);
    let text = value.as_str().or(value["value"].as_str())?.trim();

    (!text.is_empty()).then_some(text)
}

/// Each element with its name. One that has `own_field` is not wrapped in its name.
fn named<'a>(value: &'a Value, own_field: &str) -> Vec<(Option<&'a str>, &'a Value)> {
    let mut elements = Vec::new();

    for item in items(value) {
        if item.get(own_field).is_some() {
            elements.push((text(&item["name"]), item));
            continue;
        }

        for (name, element) in item.as_object().into_iter().flatten() {
            let name = Some(name.as_str()).filter(|name| !name.is_empty());
            elements.push((name, element));
        }
    }

    elements
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cables(json: &str) -> Vec<String> {
        let describe = |one: Neighbour| format!("{} {} {}", one.interface, one.system, one.port);
        parse(json).unwrap().into_iter().map(describe).collect()
    }

    #[test]
    fn every_shape_gives_the_same_neighbour() {
        let entry = r#"{"eth2":{"chassis":{"leaf1":{"id":{"type":"mac","value":"a"}}},
            "port":{"id":{"type":"ifname","value":"swp1"},"descr":"to-gpu01"}}}"#;
        let json0 = r#"{"lldp":[{"interface":[{"name":"eth2",
            "chassis":[{"id":[{"type":"mac","value":"a"}],"name":[{"value":"leaf1"}]}],
            "port":[{"id":[{"type":"ifname","value":"swp1"}]}]}]}]}"#;

        for json in [
            format!(r#"{{"lldp":{{"interface":{entry}}}}}"#),
            format!(r#"{{"lldp":{{"interface":[{entry}]}}}}"#),
            json0.to_owned(),
        ] {
            assert_eq!(cables(&json), ["eth2 leaf1 swp1"], "{json}");
        }
    }

    #[test]
    fn an_address_stands_only_for_a_name_that_is_lacking() {
        let json = r#"{"lldp":{"interface":[
            {"swp1":{"chassis":{"gpu01":{"id":{"value":"02:00:00:00:00:01"}}},
                "port":{"id":{"type":"mac","value":"02:00:00:00:00:02"},"descr":"eth2"}}},
            {"swp2":{"chassis":{"id":{"value":"02:00:00:00:00:03"}},
                "port":{"id":{"type":"mac","value":"02:00:00:00:00:04"},"descr":"a NIC"}}},
            {"swp3":{"chassis":{"spine":{"id":{"value":"02:00:00:00:00:05"}}},
                "port":{"id":{"type":"local","value":"531"},"descr":"et-0/0/1"}}}]}}"#;

        assert_eq!(
            cables(json),
            [
                "swp1 gpu01 eth2",
                "swp2 02:00:00:00:00:03 02:00:00:00:00:04",
                "swp3 spine et-0/0/1"
            ]
        );
    }

    #[test]
    fn no_neighbour_is_no_error_but_other_text_is() {
        for json in [r#"{"lldp":{}}"#, r#"{"lldp":[{}]}"#] {
            assert!(cables(json).is_empty());
        }

        assert!(matches!(parse("[1]"), Err(LldpError::Foreign)));
        assert!(matches!(parse(r#"{"lldp":{"#), Err(LldpError::Damaged(_))));
    }

    #[test]
    fn a_medium_gives_its_rate() {
        assert_eq!(gbps("100GigBaseCR4 - 100GBASE-R PCS/PMA"), Some(100.0));
        assert_eq!(gbps("unknown"), None);
    }
}
