//! The specification's names for the classes, methods and attributes of MADs.

use fabtop_infiniband::wire::{class, header};
use std::borrow::Cow;

/// Numbers with their names.
type Names = &'static [(u64, &'static str)];

/// The management classes.
const CLASSES: Names = &[
    (0x01, "Subn"),
    (0x81, "Subn"),
    (0x03, "SubnAdm"),
    (0x04, "Perf"),
    (0x05, "BM"),
    (0x06, "DevMgt"),
    (0x07, "ComMgt"),
    (0x21, "CongestionControl"),
];

/// The methods of all classes.
const METHODS: Names = &[
    (0x01, "Get"),
    (0x02, "Set"),
    (0x03, "Send"),
    (0x05, "Trap"),
    (0x06, "Report"),
    (0x07, "TrapRepress"),
    (0x12, "GetTable"),
    (0x15, "Delete"),
    (0x81, "GetResp"),
    (0x86, "ReportResp"),
    (0x92, "GetTableResp"),
];

/// The attributes of subnet management.
const SUBNET_ATTRIBUTES: Names = &[
    (0x02, "Notice"),
    (0x10, "NodeDescription"),
    (0x11, "NodeInfo"),
    (0x12, "SwitchInfo"),
    (0x14, "GUIDInfo"),
    (0x15, "PortInfo"),
    (0x16, "P_KeyTable"),
    (0x17, "SLtoVLMappingTable"),
    (0x18, "VLArbitrationTable"),
    (0x19, "LinearForwardingTable"),
    (0x1b, "MulticastForwardingTable"),
    (0x20, "SMInfo"),
    (0xff90, "MlnxExtPortInfo"),
];

/// The attributes of performance management.
const PERFORMANCE_ATTRIBUTES: Names = &[
    (0x01, "ClassPortInfo"),
    (0x10, "PortSamplesControl"),
    (0x12, "PortCounters"),
    (0x1c, "PortVLXmitWaitCounters"),
    (0x1d, "PortCountersExtended"),
];

/// The attributes of subnet administration.
const ADMINISTRATION_ATTRIBUTES: Names = &[
    (0x01, "ClassPortInfo"),
    (0x03, "InformInfo"),
    (0x11, "NodeRecord"),
    (0x12, "PortInfoRecord"),
    (0x31, "ServiceRecord"),
    (0x35, "PathRecord"),
    (0x38, "MCMemberRecord"),
];

/// The messages of communication management.
const COMMUNICATION_ATTRIBUTES: Names = &[
    (0x10, "REQ"),
    (0x11, "MRA"),
    (0x12, "REJ"),
    (0x13, "REP"),
    (0x14, "RTU"),
    (0x15, "DREQ"),
    (0x16, "DREP"),
];

/// The attributes that all other classes have.
const COMMON_ATTRIBUTES: Names = &[(0x01, "ClassPortInfo")];

/// The class, method and attribute of a MAD. What has no name is given as a number.
pub fn describe(mad: &[u8]) -> String {
    let attributes = match header::CLASS.get(mad) as u8 {
        class::SUBNET | class::DIRECTED => SUBNET_ATTRIBUTES,
        class::PERFORMANCE => PERFORMANCE_ATTRIBUTES,
        class::ADMINISTRATION => ADMINISTRATION_ATTRIBUTES,
        class::COMMUNICATION => COMMUNICATION_ATTRIBUTES,
        _ => COMMON_ATTRIBUTES,
    };

    let class = name(CLASSES, header::CLASS.get(mad));
    let method = name(METHODS, header::METHOD.get(mad));
    let attribute = name(attributes, header::ATTRIBUTE.get(mad));

    format!("{class} {method} {attribute}")
}

fn name(names: Names, number: u64) -> Cow<'static, str> {
    match names.iter().find(|&&(known, _)| known == number) {
        Some(&(_, name)) => name.into(),
        None => format!("{number:#x}").into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(class: u64, method: u64, attribute: u64) -> String {
        let mut mad = [0; 24];
        header::CLASS.set(&mut mad, class);
        header::METHOD.set(&mut mad, method);
        header::ATTRIBUTE.set(&mut mad, attribute);
        describe(&mad)
    }

    #[test]
    fn an_attributes_name_depends_on_the_class() {
        assert_eq!(described(0x81, 0x01, 0x12), "Subn Get SwitchInfo");
        assert_eq!(described(0x04, 0x81, 0x12), "Perf GetResp PortCounters");
    }

    #[test]
    fn what_has_no_name_is_given_as_a_number() {
        assert_eq!(described(0x0a, 0x01, 0x50), "0xa Get 0x50");
    }
}
